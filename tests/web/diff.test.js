// The page of a comparison. diff.bats has the stacks behind it, and writes the same as JSON.

const assert = require('node:assert/strict');
const { readFileSync } = require('node:fs');
const { describe } = require('node:test');
const { browserTests } = require('./checks.js');

describe('the page of a comparison', () => {
  const test = browserTests();
  const answer = JSON.parse(readFileSync(`${process.env.PICTURES}/diff.json`, 'utf8'));

  test('gives the answer of the JSON, with names as text', 'diff.html', async (page) => {
    assert.equal(await page.textContent('h1'), answer.headline);
    assert.equal(await page.textContent('#gate'), `The gate fails: ${answer.gate.message}.`);
    assert.deepEqual(await page.locator('.grew code').allTextContents(), ['parse<img>']);
    assert.equal(await page.textContent('.grew .growth'), '+100.0%');
    assert.equal(await page.locator('img').count(), 0);
  });

  test('folds away the rows that are noise', 'diff.html', async (page) => {
    const rare = page.locator('tr', { hasText: 'rare' });
    assert.equal(await rare.isVisible(), false);
    await page.click('summary');
    assert.equal(await rare.isVisible(), true);
  });

  test('has a graph whose script runs', 'diff.html', async (page) => {
    const graph = page.frameLocator('iframe');
    await graph.locator('#search').fill('steady');
    await graph.locator('#matched', { hasText: 'matched' }).waitFor();
  });

  test(
    'fits a narrow window',
    'diff.html',
    async (page) => {
      const overflows = await page
        .locator('html, .rows')
        .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).length);
      assert.equal(overflows, 0);
    },
    { viewport: { width: 640, height: 800 } },
  );
});
