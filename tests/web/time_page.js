// time_page.js PAGE: prints "ACTION MILLISECONDS" for what a user does first, each until it is drawn.
// A page with a timeline is dragged across too; those figures are the slowest step's.

const assert = require('node:assert/strict');
const { launch, openTab } = require('./browser.js');

/** @import { Page } from 'playwright-core' */

const DRAG_STEPS = 10;

/** @param {Page} page */
function drawn(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}

/** Runs in the page. The time is from the pointer's event to the end of the frame that follows it. */
function watchNextMove() {
  /** @type {Promise<number>} */
  const ms = new Promise((done) => {
    const watch = (/** @type {PointerEvent} */ { timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
    addEventListener('pointermove', watch, { once: true });
  });
  return { ms };
}

/**
 * Drags from near the start to near the end, and returns the milliseconds of its slowest step.
 * @param {Page} page
 */
async function drag(page) {
  const box = await page.locator('#timeline').boundingBox();
  assert.ok(box);
  let slowest = 0;
  await page.mouse.move(box.x + 0.05 * box.width, box.y + 9);
  await page.mouse.down();
  for (let step = 1; step <= DRAG_STEPS; step++) {
    const before = await page.textContent('#chosen');
    const watch = await page.evaluateHandle(watchNextMove);
    await page.mouse.move(box.x + (0.05 + (0.9 * step) / DRAG_STEPS) * box.width, box.y + 9);
    slowest = Math.max(slowest, await watch.evaluate(({ ms }) => ms));
    assert.notEqual(await page.textContent('#chosen'), before);
  }
  await page.mouse.up();
  return Math.round(slowest);
}

async function main() {
  const browser = await launch();
  const { page, faults, load } = await openTab(browser);
  const actions = {
    open: () => load(process.argv[2]),
    zoom: () => page.click('#flame', { position: { x: 400, y: 85 } }),
    reset: () => page.click('#reset-zoom'),
    search: () => page.fill('#search', 'parse'),
    invert: () => page.click('#invert'),
    sort: () => page.click('#functions th:has-text("Total") button'),
  };
  for (const [name, act] of Object.entries(actions)) {
    const start = performance.now();
    await act();
    await drawn(page);
    console.log(name, Math.round(performance.now() - start));
    if (name === 'open' && (await page.isVisible('#timeline')))
      console.log('drag', await drag(page));
  }
  assert.match((await page.textContent('#matched')) ?? '', /^[1-9].* matched$/);
  if (await page.isVisible('#timeline')) {
    // Only the views in the window follow a drag, and this one holds them all.
    await page.setViewportSize({ width: 1280, height: 2000 });
    await load(process.argv[2]);
    console.log('tall-drag', await drag(page));
  }
  assert.deepEqual(faults, []);
  await browser.close();
}

main();
