// Reading and reaching the parts of the page.

const assert = require('node:assert/strict');

/** @import { Page } from 'playwright-core' */

const ROW_PIXELS = 19;

/**
 * The rows of the tables in an element, each as its cells that are not empty.
 * @param {Page} page
 * @param {string} selector
 * @param {string} [only] a selector of the rows
 */
function rowsOf(page, selector, only = '') {
  return page.$$eval(`${selector} tbody tr${only}`, (rows) =>
    rows.map((row) =>
      Array.from(row.children, (cell) => cell.textContent?.trim())
        .filter(Boolean)
        .join(' | '),
    ),
  );
}

/**
 * @param {Page} page
 * @param {string} selector
 * @param {string} [only]
 */
async function namesOf(page, selector, only) {
  return (await rowsOf(page, selector, only)).map((row) => row.split(' | ')[0]);
}

/**
 * @param {Page} page
 * @param {string} selector of a canvas
 * @param {number} across from 0 to 1
 * @param {number} y
 */
async function pointOn(page, selector, across, y) {
  const box = await page.locator(selector).boundingBox();
  return { position: { x: across * (box?.width ?? 0), y } };
}

/**
 * Clicks the flame graph, and returns its status line.
 * @param {Page} page
 * @param {number} across from 0 to 1
 * @param {number} depth
 */
async function clickFrame(page, across, depth) {
  await page.click('#flame', await pointOn(page, '#flame', across, (depth + 0.5) * ROW_PIXELS));
  return page.textContent('#flame-status');
}

/**
 * @param {Page} page
 * @param {string} selector
 * @param {number} across from 0 to 1
 * @param {number} y
 */
function canvasColor(page, selector, across, y) {
  return page.$eval(
    selector,
    (element, at) => {
      const canvas = /** @type {HTMLCanvasElement} */ (element);
      const pixel =
        canvas.getContext('2d')?.getImageData(at.across * canvas.width, at.y, 1, 1).data ?? [];
      return `rgb(${pixel.slice(0, 3).join(', ')})`;
    },
    { across, y },
  );
}

/**
 * At the top of a frame, where its outline is.
 * @param {Page} page
 * @param {number} across from 0 to 1
 * @param {number} depth
 */
function flameColor(page, across, depth) {
  return canvasColor(page, '#flame', across, depth * ROW_PIXELS + 1);
}

/**
 * Presses Tab, or Shift+Tab, until the element has the focus.
 * @param {Page} page
 * @param {string} selector
 */
async function tabTo(page, selector) {
  const target = await page.waitForSelector(selector);
  for (let tabs = 0; tabs < 80; tabs++) {
    const key = await target.evaluate((element) => {
      const focused = document.activeElement ?? document.body;
      const isBefore = focused.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_PRECEDING;
      return focused === element ? '' : isBefore ? 'Shift+Tab' : 'Tab';
    });
    if (!key) return;
    await page.keyboard.press(key);
  }
  assert.fail(`Tab does not reach ${selector}`);
}

module.exports = {
  ROW_PIXELS,
  canvasColor,
  clickFrame,
  flameColor,
  namesOf,
  pointOn,
  rowsOf,
  tabTo,
};
