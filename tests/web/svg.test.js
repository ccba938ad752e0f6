// The SVG flame graphs, under real clicks and keys. pictures.bats has the stacks behind them.

const assert = require('node:assert/strict');
const { describe } = require('node:test');
const { FRAME_MARKUP, MARKUP, assertNear, browserTests, linearRgb, press } = require('./checks.js');

/** @import { Page } from 'playwright-core' */

/**
 * The outline of the first frame of that name.
 * @param {Page} page
 * @param {string} name
 */
function frame(page, name) {
  return page.locator(`xpath=//*[*[local-name()="title"][starts-with(., "${name}\n")]]`).first();
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function box(page, name) {
  const found = await frame(page, name).locator('.edge').boundingBox();
  assert.ok(found, `${name} is not drawn`);
  return found;
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function share(page, name) {
  return (await box(page, name)).width / (await box(page, 'all')).width;
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function click(page, name) {
  const { x, y, width, height } = await box(page, name);
  await page.mouse.click(x + width / 2, y + height / 2);
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function colorOf(page, name) {
  const color = await frame(page, name).locator('rect').first().getAttribute('fill');
  const [red, , blue] = linearRgb(color ?? '');
  return red > blue + 0.2 ? 'red' : blue > red + 0.2 ? 'blue' : 'grey';
}

describe('the SVG', () => {
  const test = browserTests();

  test('has frames as wide as their samples, above their callers', 'stacks.svg', async (page) => {
    assertNear(await share(page, 'parse'), 0.6, 0.005);
    assertNear(await share(page, 'render'), 0.3, 0.005);
    assertNear(await share(page, 'ksys_read'), 0.2, 0.005);
    assert.ok((await box(page, 'parse')).y < (await box(page, 'main')).y);
    assert.equal(await colorOf(page, 'ksys_read'), 'blue');
  });

  test(
    'is whole without its script',
    'stacks.svg',
    async (page) => {
      assertNear(await share(page, 'parse'), 0.6, 0.005);
      assert.equal(await frame(page, 'parse').locator('text').textContent(), 'parse');
      assert.equal(await page.isVisible('#search'), false);
    },
    { javaScriptEnabled: false },
  );

  test('zooms on a click, and back', 'stacks.svg', async (page) => {
    await click(page, 'parse');
    assertNear(await share(page, 'parse'), 1, 0.005);
    assertNear(await share(page, 'ksys_read'), 1 / 3, 0.005);
    assert.equal(await frame(page, 'render').isVisible(), false);
    assert.equal(await page.textContent('#details'), 'parse: 600 samples, 60.00%');
    await page.click('#reset-zoom');
    assertNear(await share(page, 'render'), 0.3, 0.005);
  });

  test('counts each matching stack once', 'stacks.svg', async (page) => {
    await page.click('#search');
    await page.keyboard.type('WALK');
    assert.equal(await page.textContent('#matched'), '25.0% matched');
    assert.equal(await page.locator('.match').count(), 2);
    await page.fill('#search', '^(parse|walk)$');
    assert.equal(await page.textContent('#matched'), '85.0% matched');
    await page.fill('#search', 'operator[');
    assert.equal(await page.textContent('#matched'), '10.0% matched');
  });

  test('works from the keyboard', 'stacks.svg', async (page) => {
    await press(page, 'ArrowUp', 'ArrowUp', 'ArrowUp', 'ArrowRight', 'Enter');
    assert.equal(await page.textContent('#details'), 'render: 300 samples, 30.00%');
    assertNear(await share(page, 'render'), 1, 0.005);
    await press(page, 'Escape', '/', 'l', 'e', 'x');
    assertNear(await share(page, 'render'), 0.3, 0.005);
    assert.equal(await page.textContent('#matched'), '40.0% matched');
  });

  test('says that frames were too narrow to draw or search', 'many.svg', async (page) => {
    assert.ok((await page.locator('#frames svg').count()) < 30000);
    assert.match((await page.textContent('.narrow title')) ?? '', /too narrow to draw/);
    await page.fill('#search', 'parse');
    assert.match((await page.textContent('#matched')) ?? '', /^at least \d+\.\d% matched$/);
  });

  test('colours a memory profile by level, as its legend says', 'shop.svg', async (page) => {
    const names = await page.locator('#legend text').allTextContents();
    const dram = await page
      .locator('#legend rect')
      .nth(names.indexOf('DRAM 18.2%'))
      .getAttribute('fill');
    const stripe = await frame(page, 'serve').locator(`[fill="${dram}"]`).getAttribute('x');
    assert.equal(await frame(page, 'report').locator('rect').first().getAttribute('fill'), dram);
    // Of the 6,000 samples under serve, the last 1,500 are DRAM.
    assertNear(parseFloat(stripe ?? ''), 75, 0.01);
  });

  test('shows a change in red and blue, and noise in grey', 'diff.svg', async (page) => {
    assert.equal(await colorOf(page, 'slower'), 'red');
    assert.equal(await colorOf(page, 'added'), 'red');
    assert.equal(await colorOf(page, 'removed'), 'blue');
    assert.equal(await colorOf(page, 'steady'), 'grey');
    assertNear(await share(page, 'removed'), 0.15, 0.005);
    await click(page, 'slower');
    assert.equal(
      await page.textContent('#details'),
      'slower: +98.7% here, from 20.00% to 39.74%, in all, slower grew by 98.7% (+74% to +127%)',
    );
  });

  test('colours what the table says has changed', 'moved.svg', async (page) => {
    const colors = ['parse', 'hash', 'emit'].map((name) => colorOf(page, name));
    assert.deepEqual(await Promise.all(colors), ['blue', 'grey', 'red']);
  });

  test(
    'colours a function that grew a little under each of many callers',
    'malloc.svg',
    async (page) => {
      assert.equal(await colorOf(page, 'malloc'), 'red');
    },
  );

  test('leaves the search and the zoom on Escape', 'stacks.svg', async (page) => {
    await click(page, 'parse');
    await press(page, '/', 'l', 'Escape', 'Escape');
    assertNear(await share(page, 'parse'), 0.6, 0.005);
    assert.equal(await page.locator(':focus').count(), 0);
  });

  test(
    'keeps the figures of a long name in sight, far from the root',
    'tall.svg',
    async (page) => {
      await page.evaluate(
        () => new Promise((done) => (addEventListener('scroll', done), scrollTo(0, 0))),
      );
      const { x, y } = (await page.locator('#frames > svg').last().boundingBox()) ?? { x: 0, y: 0 };
      await page.mouse.move(x + 9, y + 9);
      const figures = page.locator('#details :last-child');
      assert.equal(await figures.textContent(), ': 7 samples, 100.00%');
      const seen = await figures.boundingBox();
      assert.ok(seen && seen.x + seen.width <= 400 && seen.y + seen.height <= 500);
    },
    { viewport: { width: 400, height: 500 } },
  );

  test(
    'wraps its captions and legend in a small window',
    'names.svg',
    async (page) => {
      const ends = await page.$$eval('.heading, .note', (all) =>
        all.map((each) => each.getBoundingClientRect().right),
      );
      assert.ok(ends.length > 10 && Math.max(...ends) <= 400, String(ends));
    },
    { viewport: { width: 400, height: 500 } },
  );

  test('keeps names as text', 'names.svg', async (page) => {
    const texts = await page.locator('title, .note').allTextContents();
    assert.ok(texts.some((text) => text.startsWith(`find_item${FRAME_MARKUP}\n`)));
    assert.ok(texts.includes(`note${MARKUP}`));
    assert.equal(await page.locator('img').count(), 0);
    await page.fill('#search', '</script>');
    assert.equal(await page.textContent('#matched'), '100.0% matched');
  });

  test('survives an empty profile', 'empty.svg', async (page) => {
    await click(page, 'all');
    await press(page, 'ArrowUp', 'Enter');
    assert.equal(await page.textContent('#details'), 'all: 0 samples');
  });
});
