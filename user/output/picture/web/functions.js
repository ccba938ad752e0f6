// The table of functions.

import { Change } from './change.js';
import { make, part, swatch, toggle } from './dom.js';
import { NAME_COLUMNS, shortenTemplates } from './format.js';
import { memoryColumns } from './levels.js';
import { Sum } from './model.js';
import { SortedTable, amountColumn, shareColumn, textColumn } from './table.js';

/** @import { Model, Selection } from './model.js' */
/** @import { Column } from './table.js' */
/** @typedef {{ frame: number, sum: Sum, total: number, before: Sum, totalBefore: number }} FunctionRow */

/**
 * A button that chooses the function.
 * @param {Model} model
 * @param {number} frame
 * @param {string} place where on the page it is
 */
export function functionButton(model, frame, place) {
  const name = model.profile.frames.name[frame];
  const choose = () => model.choices.toggle('function', model.data.keys[frame]);
  const text =
    shortenTemplates(name, NAME_COLUMNS) + (model.kindOf(frame).inlined ? ' (inlined)' : '');
  const made = toggle(`${place} ${frame}`, frame === model.frame, choose, text);
  made.title = name;
  return made;
}

export class FunctionTable {
  /** @type {FunctionRow[]} */
  rows = [];
  /** @type {Selection | null} what the rows are of */
  selection = null;

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {SortedTable<FunctionRow>} */
    this.table = new SortedTable(part('functions'), model.choices, ['Change', 'Self']);
  }

  findRows() {
    const { model } = this;
    const { leaves } = model.data;
    const [now, then] = [model.selection, model.baseline].map(
      (selection) =>
        selection && {
          own: model.sumBy(selection.rows, (row) => leaves[row]),
          totals: model.totalsByFrame(selection),
        },
    );
    const nothing = new Sum();
    this.selection = model.selection;
    this.rows = [];
    now?.totals.forEach((total, frame) => {
      const [sum, before] = [now.own.get(frame) ?? nothing, then?.own.get(frame) ?? nothing];
      const totalBefore = then?.totals[frame] ?? 0;
      if ((total || totalBefore) && (model.kindOf(frame).code || sum.samples || before.samples))
        this.rows.push({ frame, sum, total, before, totalBefore });
    });
    this.rows.sort((one, other) => other.total - one.total);
  }

  /** The function with the most of its own, or -1. */
  get hottest() {
    const most = this.rows.reduce((all, { sum }) => Math.max(all, sum.amount), 0);
    return this.rows.find(({ sum }) => most && sum.amount === most)?.frame ?? -1;
  }

  /**
   * @param {Selection} baseline
   * @returns {Column<FunctionRow>[]}
   */
  changeColumns(baseline) {
    const { model } = this;
    /** @type {(title: string, help: string, change: (row: FunctionRow) => Change) => Column<FunctionRow>} */
    const column = (title, help, change) => ({
      title,
      help,
      kind: 'number',
      order: (row) => change(row).rate,
      show(row) {
        const { text, color, isClear, sentence } = change(row);
        const cell = make('span', isClear ? '' : 'hint', isClear ? swatch(color) : '', text);
        cell.title = sentence;
        return cell;
      },
    });
    return [
      amountColumn(
        model,
        'In the function itself, during the baseline',
        'Baseline',
        (row) => row.before,
      ),
      column(
        'Change',
        'Per second, in the function itself. Without a colour it may be noise',
        (row) => new Change(model, baseline, row.before.amount, row.sum.amount),
      ),
      column(
        'Change of total',
        'Per second, with all that it calls',
        (row) => new Change(model, baseline, row.totalBefore, row.total),
      ),
    ];
  }

  update() {
    const { model } = this;
    const { total, measureName, matches, baseline } = model;
    const { modules, keys } = model.data;
    if (this.selection !== model.selection) this.findRows();
    /** @type {Column<FunctionRow>[]} */
    const columns = [
      {
        title: 'Function',
        kind: 'wide code',
        show: ({ frame }) => functionButton(model, frame, 'function'),
        order: ({ frame }) => keys[frame],
      },
      ...(modules.some(Boolean) && !baseline
        ? [
            textColumn(
              'Module',
              'muted minor',
              (/** @type {FunctionRow} */ row) => modules[row.frame] ?? '',
            ),
          ]
        : []),
      amountColumn(model, 'In the function itself'),
      shareColumn(
        'Self',
        ({ sum }) => sum.amount,
        total.amount,
        `Share of ${measureName} in the function itself`,
      ),
      shareColumn(
        'Total',
        (row) => row.total,
        total.amount,
        `Share of ${measureName} with all that it calls`,
      ),
      ...(baseline ? this.changeColumns(baseline) : memoryColumns(model, total)),
    ];
    const rows = matches ? this.rows.filter(({ frame }) => matches[frame]) : this.rows;
    this.table.show(columns, rows, ({ frame }) => frame === model.frame);
  }
}
