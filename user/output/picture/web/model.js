// The profiles, and which of their rows the user's choices leave. Nothing here touches the page.

import { Clock, coveredMs, holds, parseSpan } from './clock.js';
import { rowsWhere } from './dataset.js';
import { countText, countedText, searchTest, timeText } from './format.js';

/** @import { Choices } from './choices.js' */
/** @import { Dataset } from './dataset.js' */
/** @import { Series } from './profile.js' */
/** @typedef {'op' | 'level' | 'object'} FilterName */
/** @typedef {'samples' | 'weight' | 'latency'} Measure */
/** @typedef {{ kind: string, data: Dataset, series: Series, index: number }} Source */

export const ANY = -1;
/** A name was chosen that this profile does not have. */
const ABSENT = -2;
/** As a baseline: all the time that is not chosen. */
export const THE_REST = 'rest';

/** What some rows add up to. */
export class Sum {
  samples = 0;
  weight = 0;
  latency = 0;
  timed = 0;
  /** In the chosen measure, like `byLevel`. */
  amount = 0;
  /** @type {number[]} sparse; empty unless the model is striped */
  byLevel = [];
}

/** The rows of some time. */
export class Selection {
  /**
   * @param {Model} model
   * @param {Uint8Array | null} inTime by interval; null for all times
   */
  constructor(model, inTime) {
    const { intervals, rows: columns } = model.profile;
    const rows = inTime
      ? rowsWhere(model.untimedRows, columns.interval, inTime)
      : model.untimedRows;
    this.inTime = inTime;
    this.rows = rows;
    this.total = model.sum(this.rows);
    this.ms = coveredMs(inTime ? intervals.filter((_, index) => inTime[index]) : intervals);

    // Rows of one stack are neighbours. Whoever walks stacks takes them as one.
    const { starts, chargedEnds } = model.stacks;
    const { amounts } = model;
    const firsts = new Int32Array(this.rows.length);
    this.stackAmounts = new Float64Array(firsts.length);
    let last = -1;
    for (let at = 0; at < firsts.length; at++) {
      const row = rows[at];
      const first = last < 0 ? row : firsts[last];
      if (last < 0 || starts[first] !== starts[row] || chargedEnds[first] !== chargedEnds[row])
        firsts[++last] = row;
      this.stackAmounts[last] += amounts[row];
    }
    this.stackRows = firsts.subarray(0, last + 1);
  }
}

/**
 * @param {string} cgroup
 * @param {string} ancestor
 */
function isInCgroup(cgroup, ancestor) {
  return cgroup === ancestor || cgroup.startsWith(ancestor === '/' ? '/' : `${ancestor}/`);
}

export class Model {
  /** @type {Record<FilterName, number>} */
  filters = { op: ANY, level: ANY, object: ANY };
  /** @type {Measure} */
  measure = 'samples';
  isStriped = false;
  /** @type {number[]} each row's amount in the chosen measure */
  amounts = [];
  passesTask = new Uint8Array();
  /** @type {Int32Array} those of the event, whatever the filters */
  seriesRows = new Int32Array();
  /** @type {Int32Array} those that pass all filters but time */
  untimedRows = new Int32Array();
  /** @type {Selection | null} while two times are compared */
  baseline = null;
  /** @type {Uint8Array | null} by frame, during a search */
  matches = null;
  /** The chosen function, or -1. */
  frame = -1;
  /** @type {Record<string, string>} what each part was last worked out from */
  #inputs = {};

  /**
   * @param {Dataset[]} datasets
   * @param {Choices} choices
   * @param {string} firstKind to show if none is chosen
   */
  constructor(datasets, choices, firstKind) {
    this.datasets = datasets;
    this.choices = choices;
    this.firstKind = firstKind;
    /** @type {Source[]} */
    this.sources = datasets.flatMap((data) =>
      data.profile.series.map((series, index) => {
        const kind = data.profile.memory ? 'memory' : series.waits ? 'waits' : 'stacks';
        return { kind, data, series, index };
      }),
    );
    this.source = this.sources[0];
    this.selection = new Selection(this, null);
  }

  get data() {
    return this.source.data;
  }

  get profile() {
    return this.source.data.profile;
  }

  get stacks() {
    return this.source.data.stacks;
  }

  get series() {
    return this.source.series;
  }

  /** Those that pass all filters. */
  get rows() {
    return this.selection.rows;
  }

  get total() {
    return this.selection.total;
  }

  get measureName() {
    return this.measure === 'weight' ? this.series.weighs : this.measure;
  }

  /** The name of the choice among stripes. */
  get levelChoice() {
    return this.series.waits ? 'state' : 'level';
  }

  get clock() {
    return new Clock(this.choices.get('zone') === 'utc');
  }

  get time() {
    return this.profile.intervals.length > 0 ? parseSpan(this.choices.get('time')) : null;
  }

  /** Takes up the choices, and works out again only what they have changed. */
  refresh() {
    const { choices } = this;
    const kind = choices.get('profile') || this.firstKind;
    const ofKind = this.sources.filter((each) => each.kind === kind);
    this.source =
      ofKind.find(({ series }) => series.name === choices.get('event')) ??
      ofKind[0] ??
      this.sources[0];
    const narrowing = ['process', 'thread', 'cgroup', 'op', 'level', 'state', 'object', 'measure'];
    if (this.#changed('filters', narrowing)) this.#applyFilters();
    if (this.#changed('times', [...narrowing, 'time', 'baseline'])) this.#applyTimes();
    if (this.#changed('search', ['search'])) {
      const { name } = this.profile.frames;
      const test = searchTest(choices.get('search'), name);
      this.matches = choices.get('search') ? Uint8Array.from(name, (each) => +test(each)) : null;
    }
    this.frame = this.data.keys.indexOf(choices.get('function'));
  }

  /**
   * @param {string} part
   * @param {string[]} names of the choices that it depends on
   */
  #changed(part, names) {
    const before = this.#inputs[part];
    this.#inputs[part] = JSON.stringify([
      this.sources.indexOf(this.source),
      ...names.map((name) => this.choices.get(name)),
    ]);
    return before !== this.#inputs[part];
  }

  #applyFilters() {
    const { profile, series, choices, data } = this;
    const { processes, threads, cgroups } = profile;
    const [process, thread, cgroup] = ['process', 'thread', 'cgroup'].map((name) =>
      choices.get(name),
    );
    const indexOf = (/** @type {string} */ name, /** @type {string[]} */ names) =>
      !name ? ANY : names.includes(name) ? names.indexOf(name) : ABSENT;
    const namesOf = (/** @type {{ name: string }[]} */ all) => all.map(({ name }) => name);

    this.isStriped = profile.memory || series.waits;
    this.measure =
      this.measures.find((each) => each === choices.get('measure')) ?? this.measures[0];
    this.amounts = profile.rows[this.measure];
    this.filters = {
      op: profile.memory ? indexOf(choices.get('op'), profile.ops) : ANY,
      level: this.isStriped ? indexOf(choices.get(this.levelChoice), namesOf(profile.levels)) : ANY,
      object: profile.memory ? indexOf(choices.get('object'), namesOf(profile.objects)) : ANY,
    };
    this.passesTask = Uint8Array.from(profile.tasks, (task) =>
      Number(
        (!process || processes[task.process] === process) &&
          (!thread || threads[task.thread] === thread) &&
          (!cgroup || isInCgroup(cgroups[task.cgroup], cgroup)),
      ),
    );
    const inSeries = profile.series.map((each) => +(each === series));
    this.seriesRows = rowsWhere(data.allRows, profile.rows.series, inSeries);
    this.untimedRows = this.#narrow([]);
  }

  /** @param {FilterName[]} ignored */
  #narrow(ignored) {
    const { rows } = this.profile;
    let kept = rowsWhere(this.seriesRows, rows.task, this.passesTask);
    for (const name of /** @type {FilterName[]} */ (Object.keys(this.filters))) {
      const wanted = this.filters[name];
      if (wanted === ANY || ignored.includes(name)) continue;
      const passes = new Uint8Array(Math.max(wanted + 1, 0)).fill(1, wanted);
      kept = rowsWhere(kept, rows[name], passes);
    }
    return kept;
  }

  /** Until a second time is chosen, a baseline is compared with the rest. */
  #applyTimes() {
    const { intervals } = this.profile;
    const wanted = intervals.length > 1 ? this.choices.get('baseline') : '';
    const [chosen, baseline] = [this.time, parseSpan(wanted)].map(
      (span) => span && Uint8Array.from(intervals, (interval) => +holds(span, interval)),
    );
    const others = (/** @type {Uint8Array | null} */ some) => some && some.map((is) => 1 - is);
    const before = wanted === THE_REST ? others(chosen) : baseline;
    this.selection = new Selection(this, chosen ?? others(baseline));
    this.baseline = before && new Selection(this, before);
  }

  /**
   * What shares can be of, the usual one first.
   * @returns {Measure[]}
   */
  get measures() {
    const { profile, data } = this;
    if (this.series.waits) return ['weight'];
    /** @type {Measure[]} */
    const all = profile.measure === 'weight' ? ['weight', 'samples'] : ['samples'];
    if (all.length < 2 && data.hasWeights) all.push('weight');
    return data.hasLatency ? [...all, 'latency'] : all;
  }

  /**
   * A view that sets a filter ignores it, so that the other choices stay in sight.
   * @param {...FilterName} ignored
   */
  rowsIgnoring(...ignored) {
    const { inTime } = this.selection;
    if (ignored.every((name) => this.filters[name] === ANY)) return this.rows;
    const rows = this.#narrow(ignored);
    return inTime ? rowsWhere(rows, this.profile.rows.interval, inTime) : rows;
  }

  /**
   * @param {Sum} sum
   * @param {number} row
   */
  add(sum, row) {
    const { samples, weight, latency, timed, level } = this.source.data.profile.rows;
    const amount = this.amounts[row];
    sum.samples += samples[row];
    sum.weight += weight[row];
    sum.amount += amount;
    if (!this.isStriped) return;
    sum.latency += latency[row];
    sum.timed += timed[row];
    sum.byLevel[level[row]] = (sum.byLevel[level[row]] ?? 0) + amount;
  }

  /** @param {Int32Array} rows */
  sum(rows) {
    const sum = new Sum();
    for (let at = 0; at < rows.length; at++) this.add(sum, rows[at]);
    return sum;
  }

  /**
   * @template Key
   * @param {Int32Array} rows
   * @param {(row: number) => Key} keyOf
   */
  sumBy(rows, keyOf) {
    /** @type {Map<Key, Sum>} */
    const sums = new Map();
    let lastKey;
    let sum;
    for (let at = 0; at < rows.length; at++) {
      const key = keyOf(rows[at]);
      if (key !== lastKey) sum = sums.get(key);
      if (!sum) sums.set(key, (sum = new Sum()));
      lastKey = key;
      this.add(sum, rows[at]);
    }
    return sums;
  }

  /** @param {number} frame */
  kindOf(frame) {
    return this.profile.kinds[this.profile.frames.kind[frame]];
  }

  /**
   * Each frame's amount with all that it calls; a recursive one counts once for each stack.
   * @param {Selection} selection
   */
  totalsByFrame({ stackRows, stackAmounts }) {
    const { frames, starts, chargedEnds } = this.stacks;
    const totals = new Float64Array(this.profile.frames.name.length);
    const lastStack = new Int32Array(totals.length).fill(-1);
    for (let stack = 0; stack < stackRows.length; stack++) {
      const end = chargedEnds[stackRows[stack]];
      const amount = stackAmounts[stack];
      for (let at = starts[stackRows[stack]]; at < end; at++) {
        const frame = frames[at];
        if (lastStack[frame] !== stack) totals[frame] += amount;
        lastStack[frame] = stack;
      }
    }
    return totals;
  }

  /**
   * Those of the rows whose stacks hold one of the frames.
   * @param {Int32Array} rows
   * @param {Uint8Array} isWanted by frame
   */
  rowsThrough(rows, isWanted) {
    const { frames, starts, ends } = this.stacks;
    const kept = new Int32Array(rows.length);
    let count = 0;
    let found = false;
    for (let index = 0; index < rows.length; index++) {
      const row = rows[index];
      if (index === 0 || starts[row] !== starts[rows[index - 1]]) {
        let at = starts[row];
        while (at < ends[row] && !isWanted[frames[at]]) at++;
        found = at < ends[row];
      }
      if (found) kept[count++] = row;
    }
    return kept.subarray(0, count);
  }

  /**
   * Samples or, for waits, time.
   * @param {Sum} sum
   */
  sizeText({ samples, weight }) {
    return this.series.waits ? timeText(weight) : countedText(samples, 'sample');
  }

  /**
   * Time per second is the mean number of CPUs that were busy, or of threads that waited.
   * @param {number} perSecond in the chosen measure
   */
  rateText(perSecond) {
    const isTime = this.measureName === 'time';
    const rate = isTime ? perSecond / 1e9 : perSecond;
    const number = rate >= 100 ? countText(rate) : Number(rate.toPrecision(rate < 1 ? 2 : 3));
    if (isTime) return `${number} ${this.series.waits ? 'threads' : 'CPUs'}`;
    return `${number} ${this.measure === 'latency' ? 'cycles' : this.measureName}/s`;
  }
}
