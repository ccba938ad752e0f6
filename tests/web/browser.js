// Headless Chromium for the tests and the benchmark. $CHROMIUM names another than the one on PATH.

const { execFileSync } = require('node:child_process');
const { pathToFileURL } = require('node:url');
const { chromium } = require('playwright-core');

/** @import { Browser, BrowserContextOptions } from 'playwright-core' */

function launch() {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium']).toString().trim();
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/**
 * Opens a file offline. `faults` gathers what no page of ours may do: an error, which includes a
 * breach of its security policy, a dialog, or a request.
 * @param {Browser} browser
 * @param {string} path
 * @param {BrowserContextOptions} [options]
 */
async function openFile(browser, path, options) {
  const url = pathToFileURL(path).href;
  const page = await browser.newPage({
    viewport: { width: 1280, height: 900 },
    offline: true,
    ...options,
  });
  /** @type {string[]} */
  const faults = [];
  page.on('pageerror', (error) => faults.push(String(error.stack)));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on(
    'request',
    (request) => request.url() !== url && faults.push(`request: ${request.url()}`),
  );
  page.on('dialog', (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  await page.goto(url);
  return { page, faults };
}

module.exports = { launch, openFile };
