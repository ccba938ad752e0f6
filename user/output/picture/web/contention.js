// The cache lines that threads fight over, and who touches what in the chosen one.

import { make, part, toggle } from './dom.js';
import { countText } from './format.js';
import { ANY } from './model.js';
import { SortedTable, countColumn, textColumn } from './table.js';

/** @import { Model } from './model.js' */
/** @import { ContendedLine, LineAccess } from './profile.js' */
/** @import { Column } from './table.js' */

const HITM_HELP = "Samples served from a line that another core's cache had modified";

export class ContentionTable {
  /** @type {ContendedLine | undefined} */
  chosen;

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {SortedTable<ContendedLine>} */
    this.lines = new SortedTable(part('contended-lines'), model.choices, ['HITM']);
    /** @type {SortedTable<LineAccess>} */
    this.accesses = new SortedTable(part('line-accesses'), model.choices, []);
  }

  /** Lines follow the task and the object. Their verdicts rest on all levels and the whole run. */
  update() {
    const { profile, filters, passesTask, choices } = this.model;
    const passes = (/** @type {LineAccess} */ { task, object }) =>
      passesTask[task] && [ANY, object].includes(filters.object);
    const lines = profile.contendedLines.filter(({ accesses }) => accesses.some(passes));
    this.chosen = lines.find(({ address }) => address === choices.get('line')) ?? lines[0];

    part('contention-note').textContent = this.note();
    part('contended-lines').hidden = profile.contendedLines.length === 0;
    part('line-detail').hidden = !this.chosen;
    this.lines.show(this.lineColumns(), lines, (line) => line === this.chosen);
    if (this.chosen) this.showAccesses(this.chosen);
  }

  note() {
    const { reportsHitm, contendedLines, contendedLineCount, filtered } = this.model.profile;
    if (filtered && reportsHitm && contendedLineCount === 0)
      return 'Cannot tell: the options that made this page left samples out, and none of the rest is contended.';
    if (!reportsHitm)
      return 'Cannot tell: this source does not report when a load finds its line modified by another core.';
    if (contendedLineCount === 0)
      return 'None seen: no sampled load found its line modified by another core.';
    const cut = `The first ${countText(contendedLines.length)} of ${countText(contendedLineCount)}. `;
    const counts = filtered
      ? 'Counts are of the whole run, but only of the samples that the options kept.'
      : 'Counts are of all levels and the whole run.';
    return (contendedLineCount > contendedLines.length ? cut : '') + counts;
  }

  /** @returns {Column<ContendedLine>[]} */
  lineColumns() {
    const { objects, contendedLines } = this.model.profile;
    const link = (/** @type {ContendedLine} */ line) => {
      const choose = () => this.model.choices.set({ line: line.address });
      return toggle(
        `line ${contendedLines.indexOf(line)}`,
        line === this.chosen,
        choose,
        line.address,
      );
    };
    const data = (/** @type {ContendedLine} */ { accesses }) =>
      Array.from(new Set(accesses.map(({ object }) => objects[object].name))).join(', ');
    return [
      { title: 'Line', kind: 'code', show: link, order: ({ address }) => address.padStart(18) },
      textColumn('Data', 'wide code', data),
      textColumn('Verdict', 'text', ({ verdict }) => verdict),
      countColumn('Threads', ({ threads }) => threads),
      countColumn('Samples', ({ samples }) => samples),
      ...this.hitmColumns(),
    ];
  }

  /** @returns {Column<{ hitm: number }>[]} */
  hitmColumns() {
    return this.model.profile.reportsHitm
      ? [countColumn('HITM', ({ hitm }) => hitm, HITM_HELP)]
      : [];
  }

  /** @param {ContendedLine} line */
  showAccesses({ address, verdict, reason, accesses }) {
    const { objects } = this.model.profile;
    /** @type {Column<LineAccess>[]} */
    const columns = [
      countColumn('Offset', ({ offset }) => offset),
      textColumn('Data', 'wide code', ({ field, object }) => field ?? objects[object].name),
      textColumn('Thread', 'text', ({ thread }) => thread),
      textColumn('Code', 'wide code', ({ code }) => code),
      countColumn('Reads', ({ reads }) => reads),
      countColumn('Writes', ({ writes }) => writes),
      ...this.hitmColumns(),
    ];
    part('line-verdict').replaceChildren(`${address}: ${verdict} `, make('span', 'hint', reason));
    this.accesses.show(columns, accesses, () => false);
  }
}
