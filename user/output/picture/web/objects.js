// The table of data objects, and the fields of the chosen one.

import { make, part, toggle } from './dom.js';
import { bytesText } from './format.js';
import { memoryColumns } from './levels.js';
import { ANY, Sum } from './model.js';
import {
  SortedTable,
  amountColumn,
  countColumn,
  plainTable,
  shareColumn,
  textColumn,
} from './table.js';

/** @import { Model } from './model.js' */
/** @import { Member } from './profile.js' */
/** @import { Column } from './table.js' */
/** @typedef {{ object: number, name: string, size: number, sum: Sum }} ObjectRow */

/** @type {Column<ObjectRow>} */
const SIZE_COLUMN = {
  title: 'Size',
  kind: 'number',
  show: ({ size }) => (size ? bytesText(size) : ''),
  order: ({ size }) => size,
};

/**
 * @template {{ sum: Sum }} Row
 * @param {Model} model
 * @param {Sum} whole
 * @returns {Column<Row>[]}
 */
export function sumColumns(model, whole) {
  return [
    amountColumn(model),
    shareColumn('Share', ({ sum }) => sum.amount, whole.amount, `Of ${model.measureName}`),
    ...memoryColumns(model, whole),
  ];
}

/**
 * The types that the chosen rows touch, member by member, and then fields of no known layout.
 * @param {Model} model
 */
function fieldTables(model) {
  const { layouts, fields, rows } = model.profile;
  const sums = model.sumBy(model.rows, (row) => rows.field[row]);
  sums.delete(-1);
  const touched = layouts.filter(({ members }) => members.some(({ field }) => sums.has(field)));
  /** @type {Column<Member & { sum: Sum }>[]} */
  const memberColumns = [
    countColumn('Offset', ({ offset }) => offset),
    countColumn('Size', ({ size }) => size),
    textColumn('Type', 'muted code', ({ type }) => type),
    textColumn('Field', 'wide code', ({ name }) => name),
    ...sumColumns(model, model.total),
  ];
  const tables = touched.flatMap(({ type, size, members }) => [
    make('h3', '', `${type}, ${bytesText(size)}`),
    plainTable(
      memberColumns,
      members.map((member) => ({ ...member, sum: sums.get(member.field) ?? new Sum() })),
    ),
  ]);

  for (const { field } of touched.flatMap(({ members }) => members)) sums.delete(field);
  if (sums.size === 0) return tables;
  const others = Array.from(sums, ([field, sum]) => ({ name: fields[field], sum }));
  others.sort((one, other) => other.sum.amount - one.sum.amount);
  /** @type {Column<{ name: string, sum: Sum }>[]} */
  const columns = [
    textColumn('Field', 'wide code', ({ name }) => name),
    ...sumColumns(model, model.total),
  ];
  return [...tables, make('h3', '', 'Fields'), plainTable(columns, others)];
}

export class ObjectTable {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {SortedTable<ObjectRow>} */
    this.table = new SortedTable(part('objects'), model.choices, ['Share']);
  }

  update() {
    const { model } = this;
    const { profile, filters } = model;
    const rows = model.rowsIgnoring('object');
    const sums = model.sumBy(rows, (row) => profile.rows.object[row]);
    const link = (/** @type {ObjectRow} */ { object, name }) =>
      toggle(
        `object ${object}`,
        object === filters.object,
        () => model.choices.toggle('object', name),
        name,
      );
    /** @type {Column<ObjectRow>[]} */
    const columns = [
      { title: 'Object', kind: 'wide code', show: link, order: ({ name }) => name },
      ...(profile.objects.some(({ size }) => size) ? [SIZE_COLUMN] : []),
      ...sumColumns(model, model.sum(rows)),
    ];
    const objects = Array.from(sums, ([object, sum]) => ({
      object,
      ...profile.objects[object],
      sum,
    }));
    this.table.show(columns, objects, ({ object }) => object === filters.object);
    part('fields').replaceChildren(...(filters.object === ANY ? [] : fieldTables(model)));
  }
}
