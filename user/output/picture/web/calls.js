// A function's view: its figures, its callers and its callees.

import { Change } from './change.js';
import { make, part, setEnabled } from './dom.js';
import { percentText } from './format.js';
import { functionButton } from './functions.js';
import { Sum } from './model.js';
import { SortedTable, amountColumn, shareColumn } from './table.js';

/** @import { Model } from './model.js' */
/** @import { Column } from './table.js' */
/** @typedef {{ frame: number, sum: Sum }} CallRow */

/**
 * The frames next to a function's, each counted once in a stack however often it recurs.
 * @param {Model} model
 * @param {Int32Array} rows those whose stacks hold the function
 * @param {number} frame
 * @param {-1 | 1} side callers or callees
 * @returns {CallRow[]}
 */
function neighbours(model, rows, frame, side) {
  const { frames, starts, ends } = model.stacks;
  /** @type {Map<number, Sum>} */
  const sums = new Map();
  /** @type {Sum[]} those that the present stack adds to */
  const found = [];
  for (let index = 0; index < rows.length; index++) {
    const row = rows[index];
    if (index === 0 || starts[row] !== starts[rows[index - 1]]) {
      found.length = 0;
      for (let at = starts[row] + +(side < 0); at < ends[row] - +(side > 0); at++) {
        if (frames[at] !== frame) continue;
        let sum = sums.get(frames[at + side]);
        if (!sum) sums.set(frames[at + side], (sum = new Sum()));
        if (!found.includes(sum)) found.push(sum);
      }
    }
    for (let at = 0; at < found.length; at++) model.add(found[at], row);
  }
  return Array.from(sums, ([neighbour, sum]) => ({ frame: neighbour, sum }));
}

export class CallsView {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {SortedTable<CallRow>[]} */
    this.tables = ['callers', 'callees'].map(
      (id) => new SortedTable(part(id), model.choices, ['Share'], 6),
    );
    part('clear-function').addEventListener('click', () => model.choices.set({ function: '' }));
  }

  /**
   * @param {number} frame or -1
   */
  show(frame) {
    const { model } = this;
    const { total, baseline, data } = model;
    const chosenKey = model.choices.get('function');
    const isIt = new Uint8Array(data.keys.length).fill(frame < 0 ? 0 : 1, frame, frame + 1);
    const rows = model.rowsThrough(model.rows, isIt);
    const all = model.sum(rows);
    const own = model.sumBy(rows, (row) => data.leaves[row] === frame).get(true) ?? new Sum();
    const figures = (/** @type {Sum} */ sum) =>
      `${model.sizeText(sum)}, ${percentText(sum.amount, total.amount)}`;
    const lines = [`Total ${figures(all)}; self ${figures(own)}`];
    if (baseline) {
      const before = model.sum(model.rowsThrough(baseline.rows, isIt));
      lines.push(
        `Against the baseline: ${new Change(model, baseline, before.amount, all.amount).sentence}`,
      );
    }

    setEnabled(part('clear-function'), chosenKey !== '');
    part('function-heading').textContent = chosenKey ? 'Chosen function' : 'Hottest function';
    part('function-name').textContent = frame < 0 ? chosenKey : model.profile.frames.name[frame];
    part('function-figures').replaceChildren(...lines.map((line) => make('div', '', line)));
    this.tables.forEach((table, index) => {
      const title = index ? 'Calls' : 'Called by';
      /** @type {Column<CallRow>[]} */
      const columns = [
        { title, kind: 'wide code', show: (row) => functionButton(model, row.frame, title) },
        amountColumn(model),
        shareColumn('Share', ({ sum }) => sum.amount, all.amount, "Of the function's total"),
      ];
      const none = index ? 'It calls nothing that was sampled.' : 'No caller was sampled.';
      table.show(columns, neighbours(model, rows, frame, index ? 1 : -1), () => false, none);
    });
  }
}
