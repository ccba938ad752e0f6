// The profile, and the user's choice of its rows. Nothing here touches the page.

/** @import { Profile } from './profile.js' */
/** @typedef {'process' | 'series' | 'op' | 'level' | 'object' | 'interval'} FilterName */
/** @typedef {'samples' | 'weight' | 'latency'} Measure */

export const ANY = -1;

/** What some rows add up to. */
export class Sum {
  samples = 0;
  weight = 0;
  latency = 0;
  timed = 0;
  /** In the chosen measure, like `byLevel`. */
  amount = 0;
  /** @type {number[]} sparse */
  byLevel = [];
}

/**
 * Each row's stack as frame indices, root first: `frames[starts[row] ... ends[row]]`.
 * @param {Profile} profile
 */
function flattenStacks({ nodes, rows }) {
  const nodeStarts = new Int32Array(nodes.depth.length).fill(-1);
  let length = 0;
  for (const node of rows.node) {
    if (nodeStarts[node] >= 0) continue;
    nodeStarts[node] = length;
    length += nodes.depth[node];
  }
  const frames = new Int32Array(length);
  const path = [];
  for (let node = 1; node < nodes.depth.length; node++) {
    const depth = nodes.depth[node];
    path[depth - 1] = nodes.frame[node];
    if (nodeStarts[node] < 0) continue;
    for (let i = 0; i < depth; i++) frames[nodeStarts[node] + i] = path[i];
  }
  const starts = Int32Array.from(rows.node, (node) => nodeStarts[node]);
  const ends = starts.map((start, row) => start + nodes.depth[rows.node[row]]);
  const chargedEnds = starts.map((start, row) => start + rows.charged[row]);
  return { frames, starts, ends, chargedEnds };
}

export class Model {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.stacks = flattenStacks(profile);
    /** @type {Record<FilterName, number>} */
    this.filters = { process: ANY, series: 0, op: ANY, level: ANY, object: ANY, interval: ANY };
    /** @type {Measure} */
    this.measure = profile.measure;
    this.hasLatency = profile.rows.timed.some(Boolean);
    /** The rows that pass all filters. */
    this.rows = this.rowsIgnoring();
    this.total = this.sum(this.rows);
    this.onChange = () => {};
  }

  /** Each row's amount in the chosen measure. */
  get amounts() {
    return this.profile.rows[this.measure];
  }

  get measureName() {
    return this.measure === 'weight' ? this.series.weighs : this.measure;
  }

  get series() {
    return this.profile.series[this.filters.series];
  }

  /** Whether frames are coloured by their rows' levels, or states. */
  get isStriped() {
    return this.profile.memory || this.series.waits;
  }

  /**
   * A view that sets a filter ignores it, so that the other choices stay in sight.
   * @param {FilterName} [ignored]
   */
  rowsIgnoring(ignored) {
    const { rows } = this.profile;
    let kept = Array.from(rows.node.keys());
    for (const [name, wanted] of Object.entries(this.filters)) {
      const column = rows[/** @type {FilterName} */ (name)];
      if (name !== ignored && wanted !== ANY) kept = kept.filter((row) => column[row] === wanted);
    }
    return kept;
  }

  /** @param {Partial<Record<FilterName, number>>} filters */
  choose(filters, measure = this.measure) {
    const { waits } = this.series;
    Object.assign(this.filters, filters);
    if (waits !== this.series.waits) this.filters.level = ANY;
    this.measure = this.series.waits ? 'weight' : measure;
    this.rows = this.rowsIgnoring();
    this.total = this.sum(this.rows);
    this.onChange();
  }

  /**
   * @param {FilterName} name
   * @param {number} value
   */
  toggle(name, value) {
    this.choose({ [name]: this.filters[name] === value ? ANY : value });
  }

  /**
   * @param {Sum} sum
   * @param {number} row
   */
  add(sum, row) {
    const { samples, weight, latency, timed, level } = this.profile.rows;
    const amount = this.amounts[row];
    sum.samples += samples[row];
    sum.weight += weight[row];
    sum.latency += latency[row];
    sum.timed += timed[row];
    sum.amount += amount;
    sum.byLevel[level[row]] = (sum.byLevel[level[row]] ?? 0) + amount;
  }

  /** @param {number[]} rows */
  sum(rows) {
    const sum = new Sum();
    for (const row of rows) this.add(sum, row);
    return sum;
  }

  /**
   * @template Key
   * @param {number[]} rows
   * @param {(row: number) => Key} keyOf
   */
  sumBy(rows, keyOf) {
    /** @type {Map<Key, Sum>} */
    const sums = new Map();
    for (const row of rows) {
      const key = keyOf(row);
      const sum = sums.get(key) ?? new Sum();
      if (sum.samples === 0) sums.set(key, sum);
      this.add(sum, row);
    }
    return sums;
  }

  /**
   * The frame that the row is charged to, or -1.
   * @param {number} row
   */
  leafOf(row) {
    const { frames, starts, chargedEnds } = this.stacks;
    return chargedEnds[row] > starts[row] ? frames[chargedEnds[row] - 1] : -1;
  }

  /** @param {number} frame */
  kindOf(frame) {
    return this.profile.kinds[this.profile.frames.kind[frame]];
  }

  /** Each frame's amount with all that it calls; a recursive one counts once for each stack. */
  totalsByFrame() {
    const { frames, starts, chargedEnds: ends } = this.stacks;
    const { amounts } = this;
    const totals = new Float64Array(this.profile.frames.name.length);
    const lastRow = new Int32Array(totals.length).fill(-1);
    for (const row of this.rows) {
      for (let at = starts[row]; at < ends[row]; at++) {
        if (lastRow[frames[at]] !== row) totals[frames[at]] += amounts[row];
        lastRow[frames[at]] = row;
      }
    }
    return totals;
  }

  /**
   * The amount of the stacks that hold one of the frames.
   * @param {Uint8Array} isWanted by frame
   */
  amountThrough(isWanted) {
    const { frames, starts, ends } = this.stacks;
    const { amounts } = this;
    let amount = 0;
    for (const row of this.rows) {
      let at = starts[row];
      while (at < ends[row] && !isWanted[frames[at]]) at++;
      if (at < ends[row]) amount += amounts[row];
    }
    return amount;
  }
}
