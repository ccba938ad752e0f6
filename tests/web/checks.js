// What the browser tests share. tests/e2e/pictures.bats makes their files, in $PICTURES.

const assert = require('node:assert/strict');
const { after, before, it } = require('node:test');
const { launch, openTab } = require('./browser.js');

/** @import { Browser, BrowserContextOptions, Page } from 'playwright-core' */

/** What make_profile.c and pictures.bats put after names, as it must be shown. */
const MARKUP = '</script><img src=x onerror=alert(1)>]]><!--&amp;"\'\ufffd[31m\ufffd';
/** A frame holds no semicolon. */
const FRAME_MARKUP = MARKUP.replace(';', ':');

/** @type {Browser} */
let browser;
/** @type {Awaited<ReturnType<typeof openTab>>} A new tab costs more than most tests. */
let usualTab;
/** How many suites have yet to end. They share one browser, and the last one closes it. */
let suites = 0;

/**
 * Call it inside `describe`. It returns a function that declares a test of one file, which may have a
 * fragment. The test also fails on any error, dialog or request.
 */
function browserTests() {
  suites++;
  before(async () => {
    browser ??= await launch();
    usualTab ??= await openTab(browser);
  });
  after(async () => {
    if (--suites === 0) await browser.close();
  });

  /**
   * @param {string} title
   * @param {string} file
   * @param {(page: Page) => Promise<void>} check
   * @param {BrowserContextOptions} [options]
   */
  function test(title, file, check, options) {
    it(title, async () => {
      const tab = options ? await openTab(browser, options) : usualTab;
      try {
        await tab.load(`${process.env.PICTURES}/${file}`);
        await check(tab.page);
      } finally {
        if (options) await tab.page.close();
        assert.deepEqual(tab.faults.splice(0), []);
      }
    });
  }
  return test;
}

/**
 * @param {Page} page
 * @param {...string} keys
 */
async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/**
 * @param {number} value
 * @param {number} expected
 * @param {number} tolerance
 */
function assertNear(value, expected, tolerance) {
  assert.ok(Math.abs(value - expected) <= tolerance, `${value} is not near ${expected}`);
}

/**
 * WCAG's contrast ratio.
 * @param {...string} colors two, as "#rrggbb" or "rgb(r, g, b)"
 */
function contrast(...colors) {
  const [darker, lighter] = colors
    .map((color) => {
      const [red, green, blue] = linearRgb(color);
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    })
    .sort((one, other) => one - other);
  return (lighter + 0.05) / (darker + 0.05);
}

/** @param {string} color "#rrggbb" or "rgb(r, g, b)" */
function linearRgb(color) {
  const isHex = color.startsWith('#');
  return (color.match(isHex ? /\w\w/g : /\d+/g) ?? []).map((digits) => {
    const value = parseInt(digits, isHex ? 16 : 10) / 255;
    return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
  });
}

module.exports = { FRAME_MARKUP, MARKUP, assertNear, browserTests, contrast, linearRgb, press };
