// The page, under real clicks and keys. The figures follow from make_profile.c and pictures.bats.

const assert = require('node:assert/strict');
const { describe } = require('node:test');
const { FRAME_MARKUP, MARKUP, browserTests, contrast, linearRgb, press } = require('./checks.js');
const {
  ROW_PIXELS,
  canvasColor,
  clickFrame,
  flameColor,
  namesOf,
  pointOn,
  rowsOf,
  tabTo,
} = require('./page_parts.js');

/** @import { Page } from 'playwright-core' */

/**
 * @param {Page} page
 * @param {string} selector
 * @param {'color' | 'backgroundColor'} property
 */
function styleOf(page, selector, property) {
  return page
    .locator(selector)
    .first()
    .evaluate((element, name) => getComputedStyle(element)[name], property);
}

/**
 * How far apart two colours are for someone without red or green cones, in cube roots of linear
 * RGB, which is close to even in lightness. The projections are Viénot, Brettel and Mollon's (1999).
 * @param {string} one
 * @param {string} other
 */
function dichromatDistance(one, other) {
  const kinds = [
    [0.11238, 0.88762, 0.00401, -0.00401],
    [0.29275, 0.70725, -0.02234, 0.02234],
  ];
  const distances = kinds.map(([a, b, c, d]) => {
    const [first, second] = [one, other]
      .map(linearRgb)
      .map(([red, green, blue]) =>
        [a * red + b * green, c * red + d * green + blue].map(Math.cbrt),
      );
    return Math.hypot(first[0] - second[0], first[1] - second[1]);
  });
  return Math.min(...distances);
}

describe('the page of a stack profile', () => {
  const test = browserTests();

  test('zooms, inverts and searches', 'stacks.html', async (page) => {
    assert.equal(await clickFrame(page, 0.4, 3), 'parse: 600 samples, 60.0% of samples');
    // Zoomed, lex fills the first two thirds and ksys_read the rest, in the order of their names.
    assert.equal(await clickFrame(page, 0.2, 4), 'ksys_read: 200 samples, 20.0% of samples');
    await page.click('#reset-zoom');
    assert.ok(await page.locator('#reset-zoom:focus').count());
    assert.equal(await clickFrame(page, 0.9, 3), 'render: 300 samples, 30.0% of samples');

    await page.click('#invert');
    assert.equal(await clickFrame(page, 0.5, 1), 'walk: 250 samples, 25.0% of samples');
    assert.equal(await clickFrame(page, 0.9, 2), 'render: 50 samples, 5.0% of samples');
    await page.click('#invert');
    await page.click('#clear-function');

    const before = [await flameColor(page, 0.4, 3), await flameColor(page, 0.9, 3)];
    await page.click('#search');
    await page.keyboard.type('^(PARSE|walk)$');
    assert.equal(await page.textContent('#matched'), '85.0% matched');
    assert.deepEqual(await namesOf(page, '#functions'), ['walk', 'parse']);
    assert.equal(await flameColor(page, 0.4, 3), before[0]);
    assert.notEqual(await flameColor(page, 0.9, 3), before[1]);
  });

  test('sorts functions, and counts recursion once', 'stacks.html', async (page) => {
    assert.deepEqual((await rowsOf(page, '#functions')).slice(0, 2), [
      'lex | 400 | 40.0% | 40.0%',
      'walk | 250 | 25.0% | 25.0%',
    ]);
    await page.click('#functions th:has-text("Total") button');
    assert.deepEqual((await namesOf(page, '#functions')).slice(0, 2), ['main', 'parse']);
    await page.click('#functions th:has-text("Function") button');
    assert.equal((await namesOf(page, '#functions'))[0], 'ksys_read');
    await press(page, 'Enter');
    assert.equal((await namesOf(page, '#functions'))[0], 'walk');
    assert.equal(await page.locator('section:visible').count(), 3);
  });

  test('reaches every frame of a large profile', 'many.html', async (page) => {
    await page.fill('#search', '^main$');
    assert.equal(await page.textContent('#matched'), '100.0% matched');
    await page.fill('#search', '');
    await page.click('#functions .more button');
    assert.equal((await rowsOf(page, '#functions')).length, 48);
    assert.ok(await page.locator('#functions tr:nth-child(13) :focus').count());
  });

  test('scrolls a stack of 2,000 frames', 'deep.html', async (page) => {
    await page.hover('#flame');
    await page.mouse.wheel(0, 2100 * ROW_PIXELS);
    // The page's policy forbids the eval with which waitForFunction would try again.
    const scroller = page.locator('#flame-scroller');
    for (let tries = 0; (await scroller.evaluate((node) => node.scrollTop)) <= 37000; tries++) {
      assert.ok(tries < 600, 'the wheel did not scroll the graph');
      await page.waitForTimeout(50);
    }
    const height = (await page.locator('#flame').boundingBox())?.height ?? 0;
    await page.click('#flame', await pointOn(page, '#flame', 0.5, height - 9));
    assert.equal(await page.textContent('#flame-status'), 'f2000: 7 samples, 100.0% of samples');
    await page.click('#invert');
    assert.equal(await clickFrame(page, 0.5, 1), 'f2000: 7 samples, 100.0% of samples');
  });

  test('shows the source of a real run', 'split.html', async (page) => {
    assert.equal(await page.textContent('#source-function'), 'leaf');
    assert.match(
      (await rowsOf(page, '#source')).join('\n'),
      /split\.c:\d+ \| .* \| [\d,]+ \| [\d.]+%/,
    );
  });

  test(
    'shows the source and instructions of C++ under its own names',
    'book.html',
    async (page) => {
      assert.equal((await namesOf(page, '#functions'))[0], 'Book::amend');
      assert.equal(await page.textContent('#source-function'), 'Book::amend');
      assert.match(
        (await rowsOf(page, '#source')).join('\n'),
        /book\.cc:\d+ \| orders\[id\] \+= id;/,
      );
      await page.click('#show-instructions');
      assert.match((await rowsOf(page, '#source')).join('\n'), /0x[0-9a-f]+ +(jne|je) 0x/);
    },
  );

  test('shortens template arguments', 'template.html', async (page) => {
    assert.deepEqual(await namesOf(page, '#functions'), ['std::map<…>::operator<<']);
  });

  test('finds a name as it is shown, and not as a pattern', 'odd.html', async (page) => {
    for (const [name, share] of [
      ['[libc.so.6]', '10.0%'],
      ['operator()', '20.0%'],
      ['std::map<…>::at', '30.0%'],
    ]) {
      await page.fill('#search', name);
      assert.equal(await page.textContent('#matched'), `${share} matched`);
    }
  });

  test('keeps the figures of a long name in sight', 'odd.html', async (page) => {
    await tabTo(page, '#flame');
    await press(page, 'ArrowDown', 'ArrowDown');
    const { x = 0, width = 0 } = (await page.locator('#flame-status .figures').boundingBox()) ?? {};
    assert.equal(
      await page.textContent('#flame-status .figures'),
      ': 400 samples, 40.0% of samples',
    );
    assert.ok(width > 100 && x + width < 1280);
  });

  test('survives an empty profile', 'empty.html', async (page) => {
    assert.match(
      String(await page.textContent('#notes')),
      /no samples: a target gives none while it waits/,
    );
    assert.equal(await clickFrame(page, 0.5, 0), 'No samples to draw.');
  });
});

describe('the page of waits', () => {
  const test = browserTests();

  test('speaks of time, and chooses among states', 'waits.html', async (page) => {
    assert.equal(await clickFrame(page, 0.2, 3), 'lock: 2.00 s, 50.0% of time');
    assert.deepEqual((await namesOf(page, '#functions')).sort(), ['lock', 'main', 'sort']);
    await page.click('#legend button:has-text("sleeping 37.5%")');
    assert.match((await rowsOf(page, '#functions'))[0], /^lock .*1.50 s \| 100.0%/);
  });
});

describe('the page of a memory profile', () => {
  const test = browserTests();

  test('has the figures of each view', 'shop.html', async (page) => {
    const levels = await rowsOf(page, '#levels');
    assert.match(levels[0], /^L1 \| 5,000 \| 50.0% \| 50.0% \| 6 \| 3.7% \| 6 \/ 7$/);
    assert.match(levels[2], /^L2 \| 1,500 \| 15.0% \| 66.7% \| 16 \|/);
    assert.match(levels[5], /^DRAM \| 2,000 \| 20.0% \| 320 \| 79.7% \| 3\d\d \/ \d{3}$/);
    assert.equal(levels[6], 'L1 | 800 | 80.0%');
    const bars = await page.$$eval('[aria-label$="of DRAM"] [title]', (all) =>
      all.map((bar) => bar.getAttribute('title')),
    );
    assert.equal(
      bars.reduce((sum, title) => sum + parseInt(title ?? ''), 0),
      2000,
    );
    assert.equal(
      (await rowsOf(page, '#objects'))[1],
      'items (heap) | 64 MiB | 3,000 | 27.3% | 236 | 88.3%',
    );
    assert.deepEqual(await rowsOf(page, '#contended-lines'), [
      '0x500000 | stats | false sharing | 2 | 1,000 | 200',
    ]);
    assert.equal(
      (await rowsOf(page, '#line-accesses'))[1],
      '8 | struct stats.misses | shop-101 | count_miss at shop.c:35 | 100 | 400 | 100',
    );
    assert.match(
      (await rowsOf(page, '#source'))[4],
      /^shop.c:14 \| return item->price < most .* \| 3,000 \| 27.3%/,
    );
    await page.click('#show-instructions');
    assert.match((await rowsOf(page, '#source'))[9], /^0x1138 +cmp \[rax\+0x08\], rbx \| 3,000 \|/);
  });

  test('follows the choice of a level', 'shop.html', async (page) => {
    await page.click('#levels button:has-text("DRAM")');
    assert.equal(await page.textContent('#chosen'), '2,000 of 11,000 samples');
    assert.deepEqual(await namesOf(page, '#objects'), ['items (heap)']);
    assert.deepEqual(await namesOf(page, '#functions'), ['find_item', 'main', 'serve', 'report']);
    assert.equal(
      await flameColor(page, 0.1, 0),
      await styleOf(page, '#legend [aria-pressed=true] .swatch', 'backgroundColor'),
    );
    assert.equal(await clickFrame(page, 0.1, 3), 'report: 500 samples, 25.0% of samples');
    assert.equal(await page.locator('#heat-labels > *').count(), 1);
    assert.equal((await namesOf(page, '#levels')).length, 8);
    await page.click('#clear-filters');
    assert.equal(await page.textContent('#flame-status'), 'report: 500 samples, 4.5% of samples');
  });

  test('follows the choice of an object, a process or a measure', 'shop.html', async (page) => {
    await page.click('#objects button:has-text("items")');
    assert.deepEqual(await namesOf(page, '#levels'), ['LFB', 'L3', 'DRAM']);
    assert.match((await rowsOf(page, '#levels'))[1], /^L3 \| 500 \| 16.7% \| 80.0% \|/);
    assert.match((await page.textContent('#levels-note')) ?? '', /are of the whole run/);
    assert.match(
      (await rowsOf(page, '#fields')).join('\n'),
      /^0 \| 8 \| long \| key\n8 \| 8 \| long \| price \| 3,000 \| 100.0%/,
    );
    assert.deepEqual(await rowsOf(page, '#contended-lines'), []);

    await page.click('#objects button:has-text("items")');
    await page.selectOption('#filter-process', { label: 'backup-200' });
    assert.deepEqual(await namesOf(page, '#functions'), ['match', 'compress', 'main']);
    await page.selectOption('#filter-measure', 'weight');
    // 200 stores of a period 90 times that of the 3,800 loads.
    assert.match((await rowsOf(page, '#functions'))[0], /^compress \| shop \| 500 \| 83.9% \|/);
    await page.selectOption('#filter-measure', 'latency');
    // 300 loads of 48 cycles, beside 3,000 of 6 and 500 of 16.
    assert.match(
      (await rowsOf(page, '#functions'))[1],
      /^compress \| shop \| 500 \| 35.6% \| 100.0% \|/,
    );
  });

  test("takes a level of the loads' table for loads alone", 'shop.html', async (page) => {
    await page.click('#levels button:has-text("L1")');
    assert.equal(await page.textContent('#chosen'), '5,000 of 11,000 samples');
  });

  test('shows the hottest source until a function is chosen', 'shop.html', async (page) => {
    await page.selectOption('#filter-level', 'L1');
    assert.equal(await page.textContent('#source-function'), 'match');
    await page.click('#functions button:text-is("find_item")');
    await page.selectOption('#filter-level', 'L2');
    await page.selectOption('#filter-level', 'L1');
    assert.equal(await page.textContent('#source-function'), 'find_item');
  });

  test(
    'says why stores have no latency to draw',
    'shop.html#op=store&measure=latency',
    async (page) => {
      assert.match(
        String(await page.textContent('#flame-status')),
        /^These 1,000 samples carry no latency, as stores/,
      );
    },
  );

  test('names the levels that it was cut down to', 'L1.html', async (page) => {
    assert.match(String(await page.textContent('#notes')), /by --level: L1\./);
    assert.match(String(await page.textContent('#contention-note')), /^Cannot tell: the options/);
  });

  test(
    'gives an inlined function and its caller their own lines',
    'inlined.html#function=find_item',
    async (page) => {
      const sampled = async () =>
        (await rowsOf(page, '#source')).filter((row) => row.endsWith('%'));
      assert.deepEqual(await sampled(), [
        'shop.c:12 | long slot = index[key % SLOTS]; | 70 | 70.0%',
        'shop.c:13 | struct item *item = &items[slot]; | 30 | 30.0%',
      ]);
      await page.click('#callees td button');
      assert.deepEqual(await sampled(), ['hash.h:7 | return key * PRIME; | 70 | 70.0%']);
    },
  );

  test(
    'can be read and reached in a narrow window',
    'names.html#level=HITM',
    async (page) => {
      for (const width of [800, 640]) {
        await page.setViewportSize({ width, height: 600 });
        const cut = await page.$$eval('html, .scroller, td', (all) =>
          all
            .filter((each) => each.scrollWidth > each.clientWidth + 1)
            .map((each) => each.textContent),
        );
        assert.deepEqual(cut, []);
        await page.focus('#heat');
        for (let tabs = 0; tabs < 25; tabs++) {
          await press(page, 'Shift+Tab');
          const isCovered = await page.$eval(':focus', (focused) => {
            const { x, y, height } = focused.getBoundingClientRect();
            return (
              height < 50 && !focused.contains(document.elementFromPoint(x + 5, y + height / 2))
            );
          });
          assert.equal(isCovered, false);
        }
      }
      await page.focus('#filter-object');
      await press(page, '/');
      assert.ok(await page.locator('#filter-object:focus').count());
    },
    {},
  );

  test(
    'has a cursor on faded frames in the dark',
    'shop.html#search=serve',
    async (page) => {
      const faded = await canvasColor(page, '#flame', 0.5, 2);
      await tabTo(page, '#flame');
      assert.ok(contrast(await canvasColor(page, '#flame', 0.5, 2), faded) > 3);
    },
    { colorScheme: 'dark' },
  );

  test('maps addresses against time', 'shop.html', async (page) => {
    // The buffer is swept from its start to its end.
    await page.hover('#heat', await pointOn(page, '#heat', 0.05, 2));
    assert.match(
      (await page.textContent('#tooltip')) ?? '',
      /^buffer .* at 0x550000000000, 2023-11-14 23:13:20.000 to 23:13:21.000 UTC\+01:00: 200 samples$/,
    );
    await page.hover('#heat', await pointOn(page, '#heat', 0.95, 2));
    assert.match(
      (await page.textContent('#tooltip')) ?? '',
      /29.000 to 23:13:30.000 .*: 0 samples$/,
    );
    await page.click('#heat', await pointOn(page, '#heat', 0.95, 2));
    assert.equal(await page.textContent('#chosen'), '4,000 of 11,000 samples');
    await page.click('#timeline', await pointOn(page, '#timeline', 0.25, 9));
    assert.equal(await page.textContent('#chosen'), '400 of 11,000 samples');
  });

  test('works from the keyboard alone', 'shop.html', async (page) => {
    await press(page, '/', 'f', 'i', 'n', 'd');
    assert.equal(await page.textContent('#matched'), '54.5% matched');
    await press(page, 'Escape');
    await tabTo(page, '#flame');
    await press(page, 'ArrowDown', 'ArrowLeft', 'ArrowDown', 'ArrowDown', 'Enter');
    assert.equal(
      await page.textContent('#flame-status'),
      'compress: 4,000 samples, 36.4% of samples',
    );
    assert.equal(await page.textContent('#source-function'), 'compress');
    await press(page, 'Escape');
    assert.ok(await page.isDisabled('#reset-zoom'));
    await tabTo(page, '[data-key="legend HITM"]');
    await press(page, 'Space');
    assert.deepEqual(await namesOf(page, '#objects'), ['stats']);
    await press(page, 'Space');
    assert.equal((await namesOf(page, '#objects')).length, 4);
    await tabTo(page, '#heat');
    await press(page, 'ArrowRight', 'ArrowDown', 'ArrowDown');
    assert.match(
      (await page.textContent('#heat-status')) ?? '',
      /21.000 to 23:13:22.000 .*: 200 samples$/,
    );
  });

  for (const colorScheme of /** @type {const} */ (['light', 'dark'])) {
    test(
      `is readable in ${colorScheme} on a phone`,
      'shop.html',
      async (page) => {
        const card = await styleOf(page, 'section', 'backgroundColor');
        assert.equal(linearRgb(card)[0] < 0.1, colorScheme === 'dark');
        for (const text of ['h2', '.hint', 'td button', 'th']) {
          assert.ok(contrast(await styleOf(page, text, 'color'), card) >= 4.5, text);
        }
        assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);
      },
      { colorScheme, viewport: { width: 360, height: 740 } },
    );
  }

  test(
    'has colours that carry text, and that the colour-blind tell apart',
    'shop.html',
    async (page) => {
      /** @type {import('../../user/output/picture/web/profile.js').Profile} */
      const { levels, kinds, frames } = JSON.parse(
        (await page.textContent('script.profile')) ?? '',
      );
      for (const color of [...[...levels, ...kinds].map((each) => each.color), ...frames.color]) {
        assert.ok(contrast(color, '#14171c') >= 4.5, color);
      }
      const common = levels.filter(({ name }) =>
        /^(L[123]|LFB|HITM|DRAM|remote-DRAM|unknown)$/.test(name),
      );
      for (const one of common) {
        for (const other of common.slice(common.indexOf(one) + 1)) {
          const distance = dichromatDistance(one.color, other.color);
          assert.ok(distance > 0.08, `${one.name} and ${other.name}: ${distance}`);
        }
      }
    },
  );

  test('keeps names as text', 'names.html', async (page) => {
    await page.click('#objects button:has-text("items")');
    await page.click('#show-instructions');
    await page.hover('#flame', await pointOn(page, '#flame', 0.5, 1.5 * ROW_PIXELS));
    assert.equal(await page.textContent('#tooltip .code'), `shop${FRAME_MARKUP}`);
    for (const view of [
      'summary',
      'notes',
      'filters',
      'objects',
      'fields',
      'source',
      'heat-labels',
    ]) {
      assert.ok((await page.textContent(`#${view}`))?.includes(MARKUP), view);
    }
    await page.click('#clear-filters');
    assert.ok((await page.textContent('#line-accesses'))?.includes(`struct stats.hits${MARKUP}`));
    assert.equal((await namesOf(page, '#functions'))[0], `find_item${FRAME_MARKUP}`);
    assert.equal(await page.locator('img').count(), 0);
  });
});
