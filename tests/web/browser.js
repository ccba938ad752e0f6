// Headless Chromium for the tests and the benchmark. $CHROMIUM names another than the one on PATH.

const { execFileSync } = require('node:child_process');
const { pathToFileURL } = require('node:url');
const { chromium } = require('playwright-core');

/** @import { Browser, BrowserContextOptions } from 'playwright-core' */

const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 120000);

function launch() {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium']).toString().trim();
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/**
 * An offline tab. `faults` gathers what no page of ours may do: an error, which includes a breach
 * of its security policy, a dialog, or a request.
 * @param {Browser} browser
 * @param {BrowserContextOptions} [options]
 */
async function openTab(browser, options) {
  const viewport = { width: 1280, height: 900 };
  const page = await browser.newPage({
    viewport,
    offline: true,
    timezoneId: 'Europe/Berlin',
    ...options,
  });
  /** @type {string[]} */
  const faults = [];
  let url = '';
  page.setDefaultTimeout(PATIENCE_MS);
  page.on('pageerror', (error) => faults.push(String(error.stack)));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on(
    'request',
    (request) => request.url().split('#')[0] !== url && faults.push(`request: ${request.url()}`),
  );
  page.on('dialog', (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    dialog.dismiss();
  });

  /** @param {string} path and maybe a fragment */
  async function load(path) {
    const [file, fragment] = path.split('#');
    url = pathToFileURL(file).href;
    // A new fragment alone would load nothing.
    if (page.url().startsWith(url)) await page.goto('about:blank');
    // The pointer of an earlier test would hover over the new page.
    await page.mouse.move(0, 0);
    await page.goto(fragment ? `${url}#${fragment}` : url);
  }
  return { page, faults, load };
}

module.exports = { launch, openTab };
