// The chosen function's source lines or instructions, with their samples.

import { make, part } from './dom.js';
import { Sum } from './model.js';
import { sumColumns } from './objects.js';
import { plainTable, textColumn } from './table.js';

/** @import { Model } from './model.js' */
/** @import { Instruction, Listing, Place } from './profile.js' */
/** @import { Column } from './table.js' */
/** @typedef {{ where: string, text: string, sum: Sum, style: string }} CodeRow */

/** How many rows without samples are kept on each side of one that has some. */
const CONTEXT_ROWS = 6;

/** @param {Place} place */
export function hasSource({ line, listing }) {
  return line > 0 || listing >= 0;
}

/** @param {Instruction | Place} code */
function lineName({ file, line }) {
  return file && line ? `${file.slice(file.lastIndexOf('/') + 1)}:${line}` : '';
}

/** @param {Instruction | Place} code */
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
  /** The chosen function. */
  frame = -1;
  wantsInstructions = false;

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    part('show-instructions').addEventListener('click', () => {
      this.wantsInstructions = !this.wantsInstructions;
      this.update();
    });
  }

  update() {
    const { model } = this;
    const { frames, listings } = model.profile;
    const rows = model.rows.filter((row) => this.placeOf(row) && this.isOwn(row));
    const sums = model.sumBy(rows, (row) => this.placeOf(row).listing);
    const hottestFirst = Array.from(sums).sort(([, one], [, other]) => other.amount - one.amount);
    const tables = hottestFirst.flatMap(([index]) =>
      index >= 0 ? this.listingTable(index, listings[index]) : this.lineTable(rows),
    );
    const why =
      rows.length > 0
        ? 'The profile has no source for this function.'
        : this.frame < 0
          ? 'Nothing matches.'
          : 'It has no samples of its own.';
    part('source').replaceChildren(...(tables.length > 0 ? tables : [make('p', 'hint', why)]));
    for (const scroller of part('source').querySelectorAll('.scroller')) {
      const hottest = scroller.querySelector('.chosen');
      if (hottest instanceof HTMLElement)
        scroller.scrollTop = hottest.offsetTop - scroller.clientHeight / 2;
    }
    part('source-function').textContent = frames.name[this.frame] ?? '';
    part('show-instructions').hidden = !hottestFirst.some(([index]) =>
      listings[index]?.instructions.some(({ source }) => source),
    );
    part('show-instructions').ariaPressed = String(this.wantsInstructions);
  }

  /** Chooses the hottest function that has something to show, if there is one. */
  chooseHottest() {
    const { model } = this;
    const rows = model.rows.filter((row) => this.placeOf(row) && hasSource(this.placeOf(row)));
    const sums = Array.from(model.sumBy(rows, (row) => model.leafOf(row)));
    this.frame = sums.sort(([, one], [, other]) => other.amount - one.amount)[0]?.[0] ?? -1;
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
   * @param {number[]} ownRows
   */
  lineTable(ownRows) {
    const rows = ownRows.filter(
      (row) => this.placeOf(row).listing < 0 && lineName(this.placeOf(row)),
    );
    const sums = this.model.sumBy(rows, (row) => lineKey(this.placeOf(row)));
    const places = new Map(rows.map((row) => [lineKey(this.placeOf(row)), this.placeOf(row)]));
    const lines = Array.from(places.values())
      .sort(
        (one, other) => String(one.file).localeCompare(String(other.file)) || one.line - other.line,
      )
      .map((place) => ({
        where: lineName(place),
        text: place.file ?? '',
        sum: sums.get(lineKey(place)) ?? new Sum(),
        style: '',
      }));
    return lines.length > 0 ? [this.table('File', lines)] : [];
  }

  /**
   * @param {number} index
   * @param {Listing} listing
   */
  listingTable(index, listing) {
    const { instructions } = listing;
    const rows = this.model.rows.filter((row) => this.placeOf(row)?.listing === index);
    const asInstructions = this.wantsInstructions || !instructions.some(({ source }) => source);
    const code = asInstructions
      ? this.instructionRows(instructions, rows)
      : this.sourceRows(instructions, rows);
    return [
      make('h3', 'hint', `${listing.function} in ${listing.module}`),
      this.table('Code', code),
    ];
  }

  /**
   * @param {Instruction[]} instructions
   * @param {number[]} rows
   * @returns {CodeRow[]}
   */
  sourceRows(instructions, rows) {
    const sums = this.model.sumBy(rows, (row) =>
      lineKey(instructions[this.placeOf(row).instruction]),
    );
    const files = Array.from(new Set(instructions.map(({ file }) => file)));
    return Array.from(new Map(instructions.map((each) => [lineKey(each), each])).values())
      .sort(
        (one, other) =>
          files.indexOf(one.file) - files.indexOf(other.file) || one.line - other.line,
      )
      .map((line) => ({
        where: lineName(line) || '?',
        text: line.source ?? '',
        sum: sums.get(lineKey(line)) ?? new Sum(),
        style: '',
      }));
  }

  /**
   * Each run of instructions comes under its source line.
   * @param {Instruction[]} instructions
   * @param {number[]} rows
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
