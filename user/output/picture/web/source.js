// The chosen function's source lines or instructions, with their samples.

import { rowsWhere } from './dataset.js';
import { make, part } from './dom.js';
import { Sum } from './model.js';
import { sumColumns } from './objects.js';
import { plainTable, textColumn } from './table.js';

/** @import { Model } from './model.js' */
/** @import { Instruction, Line, Listing, Place } from './profile.js' */
/** @import { Column } from './table.js' */
/** @typedef {{ where: string, text: string, sum: Sum, style: string }} CodeRow */

/** How many rows without samples are kept on each side of one that has some. */
const CONTEXT_ROWS = 6;

/** @param {Place} place */
export function hasSource({ lines, listing }) {
  return lines.some(({ line }) => line > 0) || listing >= 0;
}

/** @param {Line} code */
function lineName({ file, line }) {
  return file && line ? `${file.slice(file.lastIndexOf('/') + 1)}:${line}` : '';
}

/** @param {Line} code */
function lineKey({ file, line }) {
  return `${file}:${line}`;
}

/** @param {CodeRow[]} rows */
function withoutColdRuns(rows) {
  const isWarm = rows.map((_, at) =>
    rows
      .slice(Math.max(0, at - CONTEXT_ROWS), at + CONTEXT_ROWS + 1)
      .some(({ sum }) => sum.samples),
  );
  const gap = { where: '', text: '⋮', sum: new Sum(), style: '' };
  return rows.flatMap((row, at) => {
    if (isWarm[at]) return [row];
    return isWarm[at - 1] === false ? [] : [gap];
  });
}

export class SourceView {
  /** The function that is shown. */
  frame = -1;

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    part('show-instructions').addEventListener('click', () =>
      model.choices.toggle('instructions', '1'),
    );
  }

  get wantsInstructions() {
    return this.model.choices.get('instructions') !== '';
  }

  /** @param {number} frame or -1 */
  show(frame) {
    const { model } = this;
    const { frames, listings, places, rows: columns } = model.profile;
    this.frame = frame;
    const placed = rowsWhere(model.rows, columns.place, new Uint8Array(places.length).fill(1));
    const rows = placed.filter((row) => this.isOwn(row));
    const sums = model.sumBy(rows, (row) => this.placeOf(row).listing);
    const hottestFirst = Array.from(sums).sort(([, one], [, other]) => other.amount - one.amount);
    const tables = hottestFirst.flatMap(([index]) => {
      const own = rows.filter((row) => this.placeOf(row).listing === index);
      return index >= 0 ? this.listingTable(listings[index], own) : this.lineTable(own);
    });
    const why =
      rows.length > 0
        ? 'The profile has no source for this function, which takes debug information.'
        : frame < 0
          ? 'Nothing matches.'
          : 'It has no samples of its own.';
    part('source').replaceChildren(...(tables.length > 0 ? tables : [make('p', 'hint', why)]));
    for (const scroller of part('source').querySelectorAll('.scroller')) {
      const hottest = scroller.querySelector('.chosen');
      if (hottest instanceof HTMLElement)
        scroller.scrollTop = hottest.offsetTop - scroller.clientHeight / 2;
    }
    part('source-function').textContent = frames.name[frame] ?? '';
    part('show-instructions').hidden = !hottestFirst.some(([index]) =>
      listings[index]?.instructions.some(({ source }) => source),
    );
    part('show-instructions').ariaPressed = String(this.wantsInstructions);
  }

  /**
   * The function's own line: where it was sampled, or where it calls the inlined code that was.
   * @param {number} row
   * @returns {Line}
   */
  lineOf(row) {
    const { lines } = this.placeOf(row);
    const { frames, chargedEnds } = this.model.stacks;
    const end = chargedEnds[row] - 1;
    let inner = 0;
    while (frames[end - inner] !== this.frame) inner++;
    const name = this.model.profile.frames.name[this.frame];
    const own =
      lines[inner]?.function === name ? lines[inner] : lines.find((each) => each.function === name);
    return own ?? lines[inner] ?? { file: null, line: 0 };
  }

  /** @param {number} row */
  placeOf(row) {
    const { places, rows } = this.model.profile;
    return places[rows.place[row]];
  }

  /**
   * Whether the row was sampled in the function, or in code that was inlined into it.
   * @param {number} row
   */
  isOwn(row) {
    const { frames, starts, chargedEnds: ends } = this.model.stacks;
    for (let at = ends[row] - 1; at >= starts[row]; at--) {
      if (frames[at] === this.frame) return true;
      if (!this.model.kindOf(frames[at]).inlined) break;
    }
    return false;
  }

  /**
   * @param {string} title
   * @param {CodeRow[]} rows
   */
  table(title, rows) {
    /** @type {Column<CodeRow>[]} */
    const columns = [
      textColumn('Line', 'muted code', ({ where }) => where),
      textColumn(title, 'wide code', ({ text }) => text),
      ...sumColumns(this.model, this.model.total),
    ];
    const most = rows.reduce((all, { sum }) => Math.max(all, sum.amount), 0);
    const hottest = rows.find(({ sum }) => sum.amount === most);
    const table = plainTable(
      rows.some(({ where }) => where) ? columns : columns.slice(1),
      withoutColdRuns(rows),
      (row) => (row === hottest ? `${row.style} chosen` : row.style),
    );
    table.tabIndex = 0;
    return table;
  }

  /**
   * For code without a listing: just its sampled lines.
   * @param {Int32Array} rows
   */
  lineTable(rows) {
    const lines = this.sourceRows(
      [],
      rows.filter((row) => lineName(this.lineOf(row))),
    );
    return lines.length > 0 ? [this.table('File', lines)] : [];
  }

  /**
   * @param {Listing} listing
   * @param {Int32Array} rows
   */
  listingTable(listing, rows) {
    const { instructions } = listing;
    const asInstructions = this.wantsInstructions || !instructions.some(({ source }) => source);
    const code = asInstructions
      ? this.instructionRows(instructions, rows)
      : this.sourceRows(instructions, rows);
    const into = this.model.kindOf(this.frame).inlined ? 'inlined into ' : '';
    return [
      make('h3', 'hint', `${into}${listing.function} in ${listing.module}`),
      this.table('Code', code),
    ];
  }

  /**
   * The sampled lines, among the function's others. Of an inlined function, a listing does not say
   * which those are, so they are the ones between its samples.
   * @param {Instruction[]} instructions
   * @param {Int32Array} rows
   * @returns {CodeRow[]}
   */
  sourceRows(instructions, rows) {
    const sums = this.model.sumBy(rows, (row) => lineKey(this.lineOf(row)));
    const sampled = Array.from(new Set(Array.from(rows, (row) => this.lineOf(row))));
    const listed = instructions.flatMap((each) => (each.outer ? [each, each.outer] : each));
    const texts = new Map(listed.map((each) => [lineKey(each), each.source]));
    const isBetween = (/** @type {Line} */ { file, line }) =>
      sampled.some((each) => each.file === file && each.line <= line) &&
      sampled.some((each) => each.file === file && each.line >= line);
    const others = this.model.kindOf(this.frame).inlined
      ? listed.filter(isBetween)
      : instructions.map((each) => each.outer ?? each);
    return Array.from(
      new Map([...others, ...sampled].map((each) => [lineKey(each), each])).values(),
    )
      .sort(
        (one, other) => String(one.file).localeCompare(String(other.file)) || one.line - other.line,
      )
      .map((line) => ({
        where: lineName(line) || '?',
        text: (instructions.length > 0 ? texts.get(lineKey(line)) : line.file) ?? '',
        sum: sums.get(lineKey(line)) ?? new Sum(),
        style: '',
      }));
  }

  /**
   * Each run of instructions comes under its source line.
   * @param {Instruction[]} instructions
   * @param {Int32Array} rows
   * @returns {CodeRow[]}
   */
  instructionRows(instructions, rows) {
    const sums = this.model.sumBy(rows, (row) => this.placeOf(row).instruction);
    return instructions.flatMap((each, at) => {
      const blame =
        each.likelyAccess && sums.has(at) ? `   ← likely waits for ${each.likelyAccess}` : '';
      const own = {
        where: '',
        text: `${each.address}  ${each.text}${blame}`,
        sum: sums.get(at) ?? new Sum(),
        style: lineName(each) ? 'instruction' : '',
      };
      if (!lineName(each) || (at > 0 && lineKey(instructions[at - 1]) === lineKey(each)))
        return [own];
      return [
        { where: lineName(each), text: each.source?.trim() ?? '', sum: new Sum(), style: '' },
        own,
      ];
    });
  }
}
