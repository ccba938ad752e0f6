// Where accesses were served: the legend, the level tables, and the columns that other tables share.

import { CHANGE_COLORS } from './change.js';
import { rowsWhere } from './dataset.js';
import { make, part, swatch, toggle } from './dom.js';
import { countText, countedText, percentText } from './format.js';
import { ANY } from './model.js';
import { countColumn, plainTable, shareColumn } from './table.js';

/** @import { Model, Sum } from './model.js' */
/** @import { Histogram, Profile } from './profile.js' */
/** @import { Column } from './table.js' */

const BARS_PER_DOUBLING = 4;

/**
 * @param {Model} model
 * @param {number} level
 * @param {number} op in a table of one kind of access, it chooses that too; or ANY
 * @param {string} key for keepingFocus
 * @param {string} [suffix]
 */
function levelButton(model, level, op, key, suffix = '') {
  const { profile, filters, choices } = model;
  const { name, color } = profile.levels[level];
  const isOn = filters.level === level && (op === ANY || filters.op === op);
  const also = op === ANY ? null : { op: isOn ? '' : profile.ops[op] };
  const choose = () => choices.set({ ...also, [model.levelChoice]: isOn ? '' : name });
  return toggle(`${key} ${name}`, isOn, choose, swatch(color), name + suffix);
}

/** @param {Model} model */
export function showLegend(model) {
  const { kinds, frames } = model.profile;
  if (model.baseline) {
    const { grew, shrank, same } = CHANGE_COLORS;
    const colors = Object.entries({ grew: grew[2], shrank: shrank[2], 'no clear change': same });
    part('legend').replaceChildren(
      make('span', 'hint', 'Per second, against the baseline:'),
      ...colors.map(([name, color]) => make('span', '', swatch(color), name)),
    );
    return;
  }
  if (!model.isStriped) {
    const used = new Set(frames.kind);
    const shown = kinds.filter((_, kind) => used.has(kind));
    part('legend').replaceChildren(
      ...shown.map(({ color, name }) => make('span', '', swatch(color), name)),
    );
    return;
  }
  const { byLevel, amount } = model.sum(model.rowsIgnoring('level'));
  const title = model.series.estimate ? 'Estimated level:' : 'Served by:';
  part('legend').replaceChildren(
    make('span', 'hint', model.series.waits ? 'State:' : title),
    ...byLevel.flatMap((own, level) =>
      levelButton(model, level, ANY, 'legend', ` ${percentText(own, amount)}`),
    ),
  );
}

/**
 * For a table of a memory profile: each row's levels as one bar, and its latency.
 * @template {{ sum: Sum }} Row
 * @param {Model} model
 * @param {Sum} whole
 * @returns {Column<Row>[]}
 */
export function memoryColumns(model, whole) {
  const { levels } = model.profile;
  if (!model.isStriped) return [];
  const mix = (/** @type {Row} */ { sum }) => {
    const bar = make('span', 'mix');
    const words = sum.byLevel.flatMap((amount, level) => {
      const stripe = bar.appendChild(make('span', ''));
      stripe.style.background = levels[level].color;
      stripe.style.width = `${(100 * amount) / sum.amount}%`;
      return `${levels[level].name} ${percentText(amount, sum.amount)}`;
    });
    bar.role = 'img';
    bar.title = bar.ariaLabel = words.join(', ');
    return sum.amount ? bar : '';
  };
  const mixColumn = { title: model.series.waits ? 'States' : 'Levels', kind: '', show: mix };
  return model.data.hasLatency ? [mixColumn, ...latencyColumns(whole)] : [mixColumn];
}

/**
 * @template {{ sum: Sum }} Row
 * @param {Sum} whole
 * @returns {Column<Row>[]}
 */
function latencyColumns(whole) {
  return [
    countColumn('Mean latency', ({ sum }) => sum.latency / sum.timed, 'In cycles'),
    shareColumn(
      'Share of latency',
      ({ sum }) => sum.latency,
      whole.latency,
      'Of the sampled latency',
    ),
  ];
}

/**
 * Bars on a logarithmic axis that all the histograms share.
 * @param {Profile} profile
 * @param {Histogram[]} histograms
 * @returns {Column<{ level: number }>}
 */
function histogramColumn({ latencyFloors, levels }, histograms) {
  const barOf = (/** @type {number} */ bucket) =>
    Math.floor(Math.log2(Math.max(latencyFloors[bucket], 1)) * BARS_PER_DOUBLING);
  const used = histograms.flatMap(({ counts }) =>
    counts.flatMap((count, bucket) => (count ? barOf(bucket) : [])),
  );
  const firstPower = Math.floor(Math.min(...used) / BARS_PER_DOUBLING);
  const doublings = Math.floor(Math.max(...used) / BARS_PER_DOUBLING) - firstPower + 1;
  const tick = (/** @type {number} */ power) =>
    power < 10 ? `${2 ** power}` : `${2 ** (power - 10)}K`;
  const axis = make(
    'div',
    'ticks',
    ...Array.from({ length: doublings }, (_, i) => make('span', '', tick(firstPower + i))),
  );

  const show = (/** @type {{ level: number }} */ { level }) => {
    const histogram = histograms.find((each) => each.level === level);
    if (!histogram) return '';
    const bars = Array.from({ length: doublings * BARS_PER_DOUBLING }, () => ({
      count: 0,
      from: Infinity,
    }));
    histogram.counts.forEach((count, bucket) => {
      const bar = count && bars[barOf(bucket) - firstPower * BARS_PER_DOUBLING];
      if (bar)
        Object.assign(bar, {
          count: bar.count + count,
          from: Math.min(bar.from, latencyFloors[bucket]),
        });
    });
    const tallest = Math.max(...bars.map(({ count }) => count));
    const chart = make('div', 'histogram');
    for (const { count, from } of bars) {
      const bar = chart.appendChild(make('span', ''));
      if (!count) continue;
      bar.style.height = `max(1px, ${(100 * count) / tallest}%)`;
      bar.style.background = levels[level].color;
      bar.title = `${countedText(count, 'sample')} from ${countText(from)} cycles`;
    }
    chart.role = 'img';
    chart.ariaLabel = `Latency histogram of ${levels[level].name}`;
    return chart;
  };
  return { title: 'Latency in cycles', axis, kind: 'chart', show };
}

/**
 * Of the loads that reached a cache, the share served beyond it.
 * @param {Profile} profile
 * @param {Map<number, Sum>} sums by level
 * @returns {Column<{ level: number }>}
 */
function missedColumn({ levels }, sums) {
  const weigh = (/** @type {number[]} */ some) =>
    some.reduce((sum, level) => sum + (sums.get(level)?.weight ?? 0), 0);
  const show = (/** @type {{ level: number }} */ { level }) => {
    const { reachedBy, missedBy } = levels[level];
    return weigh(reachedBy) ? percentText(weigh(missedBy), weigh(reachedBy)) : '';
  };
  return {
    title: 'Missed this level',
    help: 'Of the loads that reached it, the share served beyond it',
    kind: 'number',
    show,
  };
}

/**
 * @param {Model} model
 * @param {number} op or ANY
 * @param {Int32Array} rows all of that op
 */
function levelTable(model, op, rows) {
  const { profile, filters } = model;
  const whole = model.sum(rows);
  const sums = model.sumBy(rows, (row) => profile.rows.level[row]);
  const histograms = profile.histograms.filter((each) => each.op === op);
  const percentiles = (/** @type {{ level: number }} */ { level }) => {
    const histogram = histograms.find((each) => each.level === level);
    return histogram ? `${countText(histogram.median)} / ${countText(histogram.p99)}` : '';
  };
  /** @type {Column<{ level: number, sum: Sum }>[]} */
  const columns = [
    { title: 'Level', kind: '', show: ({ level }) => levelButton(model, level, op, `op ${op}`) },
    countColumn('Samples', ({ sum }) => sum.samples),
    shareColumn(`Share of ${model.series.weighs}`, ({ sum }) => sum.weight, whole.weight),
  ];
  const hasCaches = Array.from(sums.keys()).some(
    (level) => profile.levels[level].reachedBy.length > 0,
  );
  if (profile.ops[op] === 'load' && hasCaches) columns.push(missedColumn(profile, sums));
  if (whole.timed) columns.push(...latencyColumns(whole));
  if (histograms.length > 0) {
    columns.push(
      { title: 'p50 / p99', kind: 'number', show: percentiles },
      histogramColumn(profile, histograms),
    );
  } else {
    columns.push({ title: '', kind: 'chart', show: () => '' });
  }
  const sorted = Array.from(sums, ([level, sum]) => ({ level, sum })).sort(
    (one, other) => one.level - other.level,
  );
  return plainTable(columns, sorted, ({ level }) =>
    level === filters.level && (op === ANY || [ANY, op].includes(filters.op)) ? 'chosen' : '',
  );
}

/**
 * Loads and stores are sampled apart, so each has a table. Shares of time add up across them.
 * @param {Model} model
 * @param {Int32Array} rows
 */
function levelTables(model, rows) {
  const { profile } = model;
  if (rows.length === 0) return [make('p', 'hint', 'Nothing matches.')];
  if (model.series.estimate) return [levelTable(model, ANY, rows)];
  const titles = {
    load: 'Loads',
    store: 'Stores',
    unknown: 'Accesses of unknown kind',
    none: 'Not memory accesses',
  };
  return Object.entries(titles).flatMap(([name, title]) => {
    const op = profile.ops.indexOf(name);
    const own = rowsWhere(
      rows,
      profile.rows.op,
      profile.ops.map((each) => +(each === name)),
    );
    return own.length > 0 ? [make('h3', '', title), levelTable(model, op, own)] : [];
  });
}

/** @param {Model} model */
export function showLevels(model) {
  const { profile, filters } = model;
  // The one table of estimates has both kinds of access, so it follows that filter.
  const rows = model.series.estimate
    ? model.rowsIgnoring('level')
    : model.rowsIgnoring('level', 'op');
  part('levels').replaceChildren(...levelTables(model, rows));

  const narrowed = filters.object !== ANY || model.selection.inTime || model.passesTask.includes(0);
  const notes = ['Choose one to filter the other views.'];
  if (model.series.estimate) notes.unshift('Estimated from timer samples.');
  if (narrowed && profile.histograms.length > 0)
    notes.push('Histograms and percentiles are of the whole run.');
  part('levels-note').textContent = notes.join(' ');
}
