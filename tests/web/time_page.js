// time_page.js PAGE: prints "ACTION MILLISECONDS" for what a user does first, each until it is drawn.

const assert = require('node:assert/strict');
const { launch, openTab } = require('./browser.js');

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
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    console.log(name, Math.round(performance.now() - start));
  }
  assert.match((await page.textContent('#matched')) ?? '', /^[1-9].* matched$/);
  assert.deepEqual(faults, []);
  await browser.close();
}

main();
