// What the timeline stacks up: each interval's amount, split so that a change of work shows even
// where the total stays level.

/** @import { Model } from './model.js' */
/**
 * `choice` is what a click on its name chooses.
 * @typedef {{ name: string, color: string, amounts: Float64Array, choice?: Record<string, string> }} Layer
 */

/** Okabe and Ito's, which stay apart under colour blindness. */
const LAYER_COLORS = ['#e69f00', '#56b4e9', '#009e73', '#cc79a7', '#0072b2', '#d55e00'];
const OTHERS_COLOR = '#aab1bd';
/** Where one process has this much, its functions say more than the processes do, */
const SOLE_PROCESS_SHARE = 0.9;
/** unless another at some time reaches this part of its peak. */
const RIVAL_PEAK_PART = 0.25;

/**
 * @param {Model} model
 * @param {Int32Array} rows
 */
function amountsByInterval({ profile, amounts }, rows) {
  const sums = new Float64Array(profile.intervals.length);
  const { interval } = profile.rows;
  for (let at = 0; at < rows.length; at++) sums[interval[rows[at]]] += amounts[rows[at]];
  return sums;
}

/**
 * The keys that reach the most in any one interval, which finds a short spike as well as steady work.
 * @param {Model} model
 * @param {(row: number) => number} keyOf negative for none
 */
function tallestKeys({ profile, amounts, untimedRows }, keyOf) {
  /** @type {number[][]} */
  const byInterval = profile.intervals.map(() => []);
  for (const row of untimedRows)
    if (keyOf(row) >= 0) byInterval[profile.rows.interval[row]].push(row);
  const count = Math.max(profile.frames.name.length, profile.processes.length);
  const [sums, peaks] = [new Float64Array(count), new Float64Array(count)];
  for (const rows of byInterval) {
    for (const row of rows) sums[keyOf(row)] += amounts[row];
    for (const row of rows) {
      const key = keyOf(row);
      peaks[key] = Math.max(peaks[key], sums[key]);
      sums[key] = 0;
    }
  }
  return Array.from(peaks.keys())
    .filter((key) => peaks[key] > 0)
    .sort((one, other) => peaks[other] - peaks[one])
    .slice(0, LAYER_COLORS.length)
    .map((key) => ({ key, peak: peaks[key] }));
}

/**
 * @param {Model} model
 * @param {(row: number) => number} keyOf
 * @param {number[]} keys
 * @returns {Float64Array[]} for each of the keys, the amounts by interval
 */
function amountsOfKeys({ profile, amounts, untimedRows }, keyOf, keys) {
  const all = keys.map(() => new Float64Array(profile.intervals.length));
  for (const row of untimedRows) {
    const index = keys.indexOf(keyOf(row));
    if (index >= 0) all[index][profile.rows.interval[row]] += amounts[row];
  }
  return all;
}

/**
 * The chosen function or the search; else levels or states; else processes; else functions.
 * @param {Model} model
 * @returns {Layer[]}
 */
function namedLayers(model) {
  const { profile, data, untimedRows, frame, matches } = model;
  if (frame >= 0 || matches) {
    const wanted = matches ?? new Uint8Array(data.keys.length).fill(1, frame, frame + 1);
    const amounts = amountsByInterval(model, model.rowsThrough(untimedRows, wanted));
    const name = matches ? 'matches of the search' : profile.frames.name[frame];
    return [{ name, color: LAYER_COLORS[0], amounts }];
  }
  if (model.isStriped) {
    const levels = Object.keys(model.sum(untimedRows).byLevel).map(Number);
    return amountsOfKeys(model, (row) => profile.rows.level[row], levels).map((amounts, at) => {
      const { name, color } = profile.levels[levels[at]];
      return { name, color, amounts, choice: { [model.levelChoice]: name } };
    });
  }
  const processOf = (/** @type {number} */ row) => profile.tasks[profile.rows.task[row]].process;
  const processes = tallestKeys(model, processOf);
  const owns = Array.from(model.sumBy(untimedRows, processOf).values(), ({ amount }) => amount);
  const whole = owns.reduce((sum, own) => sum + own, 0);
  const hasRival = processes.length > 1 && processes[1].peak >= RIVAL_PEAK_PART * processes[0].peak;
  const byProcess = hasRival || owns.every((own) => own < SOLE_PROCESS_SHARE * whole);
  const keyOf = byProcess ? processOf : (/** @type {number} */ row) => data.leaves[row];
  const keys = (byProcess ? processes : tallestKeys(model, keyOf)).map(({ key }) => key);
  return amountsOfKeys(model, keyOf, keys).map((amounts, at) => {
    const name = (byProcess ? profile.processes : profile.frames.name)[keys[at]];
    /** @type {Record<string, string>} */
    const choice = byProcess ? { process: name, thread: '' } : { function: data.keys[keys[at]] };
    return { name, color: LAYER_COLORS[at], amounts, choice };
  });
}

/**
 * From the bottom up, for all filters but time.
 * @param {Model} model
 */
export function findLayers(model) {
  const layers = namedLayers(model);
  const totals = amountsByInterval(model, model.untimedRows);
  const others = totals.map((total, at) =>
    layers.reduce((left, { amounts }) => left - amounts[at], total),
  );
  if (others.some((amount) => amount > 0))
    layers.push({ name: 'others', color: OTHERS_COLOR, amounts: others });
  return { layers, totals };
}
