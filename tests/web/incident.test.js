// Time, kinds of profile, a function's view and the URL, on make_profile.c's spike and shop. Each test
// runs by mouse and by keyboard, and its figures must be those of `hotmap report`.

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { describe } = require('node:test');
const { MARKUP, browserTests, linearRgb, press } = require('./checks.js');
const { canvasColor, flameColor, namesOf, pointOn, rowsOf, tabTo } = require('./page_parts.js');

/** @import { Page } from 'playwright-core' */

const SPIKE = ['--since', '+5', '--until', '+5.2'];
const SPIKE_CHOICE = 'time=1700000005.000..1700000005.200';
const CPU = ['spike.pb.gz', '-e', 'cpu-clock'];
const INTERVALS = 1200;

/**
 * The count of the stacks in the folded text of `report` that match.
 * @param {string[]} args
 */
function reported(...args) {
  const lines = execFileSync(String(process.env.HOTMAP), ['report', '-f', 'folded', ...args], {
    cwd: process.env.PICTURES,
    stdio: 'pipe',
  });
  const stacks = lines
    .toString()
    .trim()
    .split('\n')
    .map((line) => line.split(/ (?=\d+$)/));
  return (pattern = /./) =>
    stacks.reduce((sum, [stack, count]) => sum + (pattern.test(stack) ? Number(count) : 0), 0);
}

/** @param {number} count */
const text = (count) => count.toLocaleString('en-US');
/** @type {(part: number, whole: number) => string} */
const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;

/**
 * @param {Page} page
 * @param {string[]} args that make `report` choose the same samples
 */
async function assertFunctions(page, args) {
  const count = reported(...args);
  const rows = await rowsOf(page, '#functions');
  assert.ok(rows.length > 0);
  assert.match(String(await page.textContent('#chosen')), new RegExp(`^${text(count())} of `));
  for (const row of rows) {
    const name = row.split(' | ')[0];
    const [self, total] = [`;${name}$`, `;${name}(;|$)`].map((each) => count(new RegExp(each)));
    const own = self ? `shop | ${text(self)} | ${percent(self, count())} | ` : '';
    assert.equal(
      row.replace(/ \| shop(?= \| [\d.]+%$)/, ''),
      `${name} | ${own}${percent(total, count())}`,
    );
  }
}

/**
 * @typedef {object} Hands
 * @property {(page: Page, first: number, last: number) => Promise<void>} chooseIntervals
 * @property {(page: Page, selector: string) => Promise<void>} push
 * @property {(page: Page, selector: string, label: string) => Promise<void>} select
 */

/** @type {Record<string, Hands>} */
const HANDS = {
  mouse: {
    async chooseIntervals(page, first, last) {
      await page.locator('#timeline').scrollIntoViewIfNeeded();
      const box = await page.locator('#timeline').boundingBox();
      assert.ok(box);
      await page.mouse.move(box.x + (box.width * first) / INTERVALS, box.y + 40);
      await page.mouse.down();
      await page.mouse.move(box.x + (box.width * (last + 1)) / INTERVALS, box.y + 40, { steps: 2 });
      await page.mouse.up();
    },
    push: (page, selector) => page.click(selector),
    select: async (page, selector, label) => void (await page.selectOption(selector, { label })),
  },
  keyboard: {
    async chooseIntervals(page, first, last) {
      await tabTo(page, '#timeline');
      await press(page, first ? 'p' : 'Home');
      const [pages, steps] = [Math.floor((last - first) / 120), (last - first) % 120];
      await press(
        page,
        ...Array(pages).fill('Shift+PageDown'),
        ...Array(steps).fill('Shift+ArrowRight'),
      );
    },
    async push(page, selector) {
      await tabTo(page, selector);
      await press(page, 'Enter');
    },
    async select(page, selector, label) {
      await tabTo(page, selector);
      const labels = await page.locator(`${selector} option`).allTextContents();
      await press(page, 'Home', ...Array(labels.indexOf(label)).fill('ArrowDown'));
    },
  },
};

for (const [how, { chooseIntervals, push, select }] of Object.entries(HANDS)) {
  describe(`an incident, by ${how}`, () => {
    const test = browserTests();

    test('chooses 200 ms of a minute', 'incident.html', async (page) => {
      await chooseIntervals(page, 100, 103);
      assert.equal(
        await page.textContent('#chosen-time'),
        'Chosen: 2023-11-14 23:13:25.000 to 23:13:25.200 UTC+01:00 (200 ms, +5 to +5.2 s): 236 samples',
      );
      await assertFunctions(page, [...CPU, ...SPIKE]);
      await push(page, '#use-utc');
      assert.equal(await page.textContent('#when'), '2023-11-14 22:13:20.000 to 22:14:20.000 UTC');
      await push(page, '#whole-time');
      assert.equal(await page.textContent('#chosen'), `${text(reported(...CPU)())} samples`);
    });

    test('compares two times, and one with the rest', 'incident.html', async (page) => {
      const [before, after] = [reported(...CPU, '--until', '+0.15'), reported(...CPU, ...SPIKE)];
      await chooseIntervals(page, 0, 2);
      await push(page, '#set-baseline');
      await chooseIntervals(page, 100, 103);
      const rows = await rowsOf(page, '#functions');
      assert.equal(rows[0], `sort | ${after(/sort$/)} | 59.3% | 59.3% | +0.7 CPUs | +0.7 CPUs`);
      // Its share fell to a quarter, but it did as much in each second.
      assert.ok(rows.includes(`render | ${after(/render$/)} | 5.1% | 5.1% | ${before(/render$/)}`));
      const [indexer, shop] = [await flameColor(page, 0.4, 1), await flameColor(page, 0.95, 1)].map(
        linearRgb,
      );
      assert.ok(indexer[0] > indexer[2] + 0.5 && Math.abs(shop[0] - shop[2]) < 0.1);

      await push(page, '#compare-rest');
      const rest = text(reported(...CPU)() - after());
      assert.match(
        String(await page.textContent('#chosen-time')),
        new RegExp(`rest \\(59.8 s\\): ${rest} samples$`),
      );
    });

    test(
      'keeps the time and filters across CPU, waits and memory',
      'incident.html#time=1700000005..1700000006',
      async (page) => {
        const second = ['--since', '+5', '--until', '+6'];
        await select(page, '#filter-cgroup', '/apps');
        await assertFunctions(page, [...CPU, ...second, '-G', '/apps']);
        await push(page, '#clear-filters');
        assert.ok(await page.locator('#clear-filters:focus').count());
        await page.goBack();
        await select(page, '#filter-cgroup', 'all');
        await select(page, '#filter-process', 'shop-100');
        await select(page, '#filter-thread', 'shop-100');
        const narrowed = [...second, '-p', '100', '-t', '100'];
        await assertFunctions(page, [...CPU, ...narrowed]);

        await push(page, '#tabs button:has-text("Waits")');
        const waits = reported('spike.pb.gz', '-e', 'off-cpu', ...narrowed);
        assert.match(
          (await rowsOf(page, '#functions'))[0],
          new RegExp(
            `^lock .* ${waits(/;lock;/) / 1000} ms \\| ${percent(waits(/;lock;/), waits())}`,
          ),
        );
        await push(page, '#tabs button:has-text("Memory")');
        assert.equal(
          await page.textContent('#chosen'),
          `${reported('shop.pb.gz', ...narrowed)()} of 11,000 samples`,
        );
        assert.equal(await page.inputValue('#filter-thread'), 'shop-100');
      },
    );

    test(
      "shows a function's callers, callees and source",
      `incident.html#${SPIKE_CHOICE}`,
      async (page) => {
        const count = reported(...CPU, ...SPIKE);
        const plain = await flameColor(page, 0.15, 4);
        await push(page, '#functions button:text-is("find_item")');
        const callers = ['rebuild', 'serve'].map((name) => {
          const own = count(new RegExp(`;${name};find_item`));
          return `${name} | ${own} | ${percent(own, count(/;find_item/))}`;
        });
        assert.deepEqual(await rowsOf(page, '#callers'), callers);
        assert.match(
          (await rowsOf(page, '#source')).join('\n'),
          new RegExp(`shop.c:14 \\| return item.* \\| ${count(/;find_item$/)} \\|`),
        );
        // Both of its frames are marked, and its part of the timeline.
        assert.notEqual(await flameColor(page, 0.15, 4), plain);
        assert.equal(await flameColor(page, 0.9, 4), await flameColor(page, 0.15, 4));
        assert.equal(await page.textContent('#timeline-legend'), 'find_itemothers');

        await push(page, '#callers button:text-is("rebuild")');
        assert.deepEqual(await namesOf(page, '#callees'), ['sort', 'find_item']);
        assert.match(
          String(await page.textContent('#function-figures')),
          new RegExp(`^Total ${count(/;rebuild;/)} samples`),
        );
        assert.deepEqual(await namesOf(page, '#functions', '.chosen'), ['rebuild']);
        assert.ok(await page.locator('#function-section :focus').count());
      },
    );

    test('keeps its state through Back, reload and a link', 'incident.html', async (page) => {
      const shown = () =>
        page.evaluate(() =>
          Array.from(
            document.querySelectorAll(
              'output:not(.status), table, select, input, [aria-pressed=true]',
            ),
            (each) => ('value' in each && each.value ? each.value : each.textContent),
          ),
        );
      await chooseIntervals(page, 100, 103);
      const timed = await shown();
      await push(page, '#timeline-legend button:has-text("shop-100")');
      await push(page, '#invert');
      await push(page, '#functions button:text-is("sort")');
      await push(page, '#functions th button:text-is("Total")');
      const [last, link] = [await shown(), page.url()];
      assert.notDeepEqual(last, timed);

      await page.reload();
      assert.deepEqual(await shown(), last);
      await page.goto('about:blank');
      await page.goBack();
      assert.deepEqual(await shown(), last);
      for (let step = 0; step < 4; step++) await page.goBack();
      await page.locator('#filter-process:not(.active)').waitFor();
      assert.deepEqual(await shown(), timed);
      await page.goto('about:blank');
      await page.goto(link);
      assert.deepEqual(await shown(), last);
      await assertFunctions(page, [...CPU, ...SPIKE, '-p', '100']);
    });
  });
}

describe('an incident', () => {
  const test = browserTests();

  test('has a timeline on which the spike stands out', 'incident.html', async (page) => {
    const blank = await canvasColor(page, '#timeline', 0.5, 10);
    assert.notEqual(await canvasColor(page, '#timeline', 102 / INTERVALS, 10), blank);
    assert.equal(await canvasColor(page, '#timeline', 108 / INTERVALS, 10), blank);
    await page.hover('#timeline', await pointOn(page, '#timeline', 102 / INTERVALS, 10));
    assert.match(String(await page.textContent('#tooltip')), /: 1.18 CPUs91.5% shop-100/);
  });

  test(
    'takes a baseline from a drag with Shift, and zooms',
    `incident.html#${SPIKE_CHOICE}`,
    async (page) => {
      await page.keyboard.down('Shift');
      await HANDS.mouse.chooseIntervals(page, 600, 799);
      await page.keyboard.up('Shift');
      const count = text(reported(...CPU, '--since', '+30', '--until', '+40')());
      assert.match(
        String(await page.textContent('#chosen-time')),
        new RegExp(`Baseline: .*\\+30 to \\+40 s\\): ${count} samples$`),
      );
      await page.click('#zoom-time');
      await page.click('#timeline', await pointOn(page, '#timeline', 0.46, 10));
      assert.match(
        String(await page.textContent('#chosen-time')),
        /50.0 ms, \+5.05 to \+5.1 s\): 59 samples/,
      );
    },
  );

  test(
    'follows a drag in the window, and below it once that ends',
    'incident.html',
    async (page) => {
      const { x = 0, y = 0, width = 0 } = (await page.locator('#timeline').boundingBox()) ?? {};
      await page.mouse.move(x + (width * 100) / INTERVALS, y + 40);
      await page.mouse.down();
      await page.mouse.move(x + (width * 104) / INTERVALS, y + 40);
      await page.locator('#chosen', { hasText: /^236 of / }).waitFor();
      assert.match(String(await page.textContent('#chosen-time')), /: 236 samples$/);
      await page.mouse.up();
      await assertFunctions(page, [...CPU, ...SPIKE]);
    },
    { viewport: { width: 1280, height: 400 } },
  );

  const visit = 'cgroup=/apps/shop&time=1700000035..1700000035.1&baseline=rest';
  test(
    'names a brief process, and takes one sample for no change',
    `incident.html#${visit}`,
    async (page) => {
      assert.equal(await page.textContent('#timeline-legend'), 'shop-100gzip-400');
      assert.deepEqual(await namesOf(page, '#functions', ':has(.swatch)'), ['deflate', 'main']);
      assert.ok((await namesOf(page, '#functions')).includes('flush'));
    },
  );

  test('keeps names as text in the URL', 'names.html', async (page) => {
    await page.selectOption('#filter-process', { index: 1 });
    await page.click('#objects button:has-text("items")');
    await page.fill('#search', MARKUP);
    assert.doesNotMatch(page.url(), /[<>"]/);
    await page.reload();
    assert.equal(await page.inputValue('#filter-object'), `items (heap)${MARKUP}`);
    assert.equal(await page.inputValue('#search'), MARKUP);
    assert.equal(await page.textContent('#chosen'), '3,000 of 11,000 samples');
  });

  const nonsense =
    'profile=x&time=9..1&baseline=%&zoom=;;&function=%3Cimg%3E&process=%3Cimg%3E&sort-functions=-';
  test(
    'says what a link names that the profile lacks',
    `incident.html#${nonsense}`,
    async (page) => {
      assert.equal(await page.textContent('#filter-process :checked'), '<img> (not here)');
      assert.match(
        String(await page.textContent('#flame-status')),
        /^No samples pass these filters/,
      );
      assert.equal(await page.locator('img').count(), 0);
    },
  );
});
