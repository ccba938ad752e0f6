// The table of functions.

import { part, toggle } from './dom.js';
import { NAME_COLUMNS, shortenTemplates } from './format.js';
import { memoryColumns } from './levels.js';
import { Sum } from './model.js';
import { SortedTable, amountColumn, shareColumn, textColumn } from './table.js';

/** @import { Model } from './model.js' */
/** @import { Column } from './table.js' */
/** @typedef {{ frame: number, name: string, module: string, sum: Sum, total: number }} FunctionRow */

export class FunctionTable {
  /** @type {SortedTable<FunctionRow>} */
  table = new SortedTable(part('functions'), 'Self');
  /** @type {FunctionRow[]} */
  rows = [];

  /**
   * @param {Model} model
   * @param {((frame: number) => void) | null} onChoose null if there is nothing more to see
   */
  constructor(model, onChoose) {
    this.model = model;
    this.onChoose = onChoose;
  }

  /** Takes up the model's rows. */
  update() {
    const { model } = this;
    const { frames, places, rows } = model.profile;
    const own = model.sumBy(model.rows, (row) => model.leafOf(row));
    /** @type {Map<number, string>} */
    const modules = new Map();
    for (const row of model.rows) {
      const module = places[rows.place[row]]?.module ?? '';
      const frame = model.leafOf(row);
      modules.set(frame, (modules.get(frame) ?? module) === module ? module : 'several');
    }
    const nothing = new Sum();
    this.rows = [];
    model.totalsByFrame().forEach((total, frame) => {
      if (total === 0 || !(model.kindOf(frame).code || own.has(frame))) return;
      const module = modules.get(frame) ?? '';
      const name =
        shortenTemplates(frames.name[frame], NAME_COLUMNS) +
        (model.kindOf(frame).inlined ? ' (inlined)' : '');
      this.rows.push({ frame, name, module, sum: own.get(frame) ?? nothing, total });
    });
    this.rows.sort((one, other) => other.total - one.total);
  }

  /**
   * @param {number} chosen a frame
   * @param {Uint8Array | null} matches by frame, during a search
   */
  show(chosen, matches) {
    const { model, onChoose } = this;
    const { total, measureName } = model;
    const link = (/** @type {FunctionRow} */ { frame, name }) =>
      onChoose ? toggle(`function ${frame}`, frame === chosen, () => onChoose(frame), name) : name;
    const hasModules = this.rows.some(({ module }) => module);
    /** @type {Column<FunctionRow>[]} */
    const columns = [
      { title: 'Function', kind: 'wide code', show: link, order: ({ name }) => name },
      ...(hasModules
        ? [textColumn('Module', 'muted minor', (/** @type {FunctionRow} */ row) => row.module)]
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
      ...memoryColumns(model, total),
    ];
    const rows = matches ? this.rows.filter(({ frame }) => matches[frame]) : this.rows;
    this.table.show(columns, rows, ({ frame }) => frame === chosen);
  }
}
