// Tables that sort by a click on a heading, and show their first rows until asked for more.

import { button, keepingFocus, make } from './dom.js';
import { countText, percentText, timeText } from './format.js';

/** @import { Model, Sum } from './model.js' */

const FIRST_ROWS = 12;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [help]
 * @property {Node} [axis] drawn under the title
 * @property {string} kind the class names of its cells
 * @property {(row: Row) => Node | string} show
 * @property {(row: Row) => number | string} [order] what it sorts by, if it does
 * @property {(row: Row) => number} [bar] from 0 to 1, drawn behind the text
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} count NaN leaves the cell empty
 * @param {string} [help]
 * @returns {Column<Row>}
 */
export function countColumn(title, count, help) {
  const show = (/** @type {Row} */ row) => (Number.isNaN(count(row)) ? '' : countText(count(row)));
  return { title, help, kind: 'number', show, order: (row) => count(row) || 0 };
}

/**
 * Each row's samples or, for waits, its time.
 * @template {{ sum: Sum }} Row
 * @param {Model} model
 * @param {string} [help]
 * @returns {Column<Row>}
 */
export function amountColumn(model, help) {
  if (!model.series.waits) return countColumn('Samples', ({ sum }) => sum.samples || NaN, help);
  const show = (/** @type {Row} */ { sum }) => (sum.weight ? timeText(sum.weight) : '');
  return { title: 'Time', help, kind: 'number', show, order: ({ sum }) => sum.weight };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} amount
 * @param {number} whole
 * @param {string} [help]
 * @returns {Column<Row>}
 */
export function shareColumn(title, amount, whole, help) {
  const show = (/** @type {Row} */ row) => (amount(row) ? percentText(amount(row), whole) : '');
  const bar = (/** @type {Row} */ row) => (whole ? amount(row) / whole : 0);
  return { title, help, kind: 'share', show, order: amount, bar };
}

/**
 * @template Row
 * @param {string} title
 * @param {string} kind
 * @param {(row: Row) => string} text
 * @returns {Column<Row>}
 */
export function textColumn(title, kind, text) {
  return { title, kind, show: text, order: text };
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function tableCell(column, row) {
  const content = column.show(row);
  const cell = content ? make('td', column.kind, content) : make('td', column.kind);
  if (column.bar) cell.style.setProperty('--share', `${100 * column.bar(row)}%`);
  // These kinds cut long text.
  if (/wide|muted/.test(column.kind)) cell.title = cell.textContent ?? '';
  return cell;
}

/**
 * The rows in the given order.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => string} [classOf]
 */
export function plainTable(columns, rows, classOf = () => '') {
  const headings = columns.map(({ title, help, axis, kind }) => {
    const heading = make('th', kind.replace(/wide|muted|code/g, ''), title, axis ?? '');
    heading.scope = 'col';
    if (help) heading.title = help;
    return heading;
  });
  const body = make('tbody', '');
  for (const row of rows) {
    body.append(make('tr', classOf(row), ...columns.map((column) => tableCell(column, row))));
  }
  const head = make('thead', '', make('tr', '', ...headings));
  return make('div', 'scroller', make('table', '', head, body));
}

/** @template Row */
export class SortedTable {
  /**
   * @param {HTMLElement} container
   * @param {string} sortTitle of the column to sort by at first
   */
  constructor(container, sortTitle) {
    this.container = container;
    this.sortTitle = sortTitle;
    this.descending = true;
    this.limit = FIRST_ROWS;
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   * @param {(row: Row) => boolean} isChosen
   */
  show(columns, rows, isChosen) {
    if (rows.length === 0) {
      this.container.replaceChildren(make('p', 'hint', 'Nothing matches.'));
      return;
    }
    const again = () => keepingFocus(() => this.show(columns, rows, isChosen));
    const first = this.sorted(columns, rows).slice(0, this.limit);
    const table = plainTable(columns, first, (row) => (isChosen(row) ? 'chosen' : ''));
    table.querySelectorAll('th').forEach((heading, index) => {
      if (columns[index].order) this.makeSortable(heading, columns[index], again);
    });
    this.container.replaceChildren(table);
    if (rows.length <= this.limit) return;

    const showMore = () => {
      this.limit *= 4;
      again();
    };
    const label = `Show more (${countText(this.limit)} of ${countText(rows.length)})`;
    this.container.append(make('p', 'more', button(`${this.container.id} more`, showMore, label)));
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   */
  sorted(columns, rows) {
    const order = columns.find((column) => column.title === this.sortTitle)?.order;
    const sign = this.descending ? -1 : 1;
    if (!order) return rows;
    return rows
      .map((row) => ({ row, key: order(row) }))
      .sort((one, other) => sign * (Number(one.key > other.key) - Number(one.key < other.key)))
      .map(({ row }) => row);
  }

  /**
   * @param {HTMLElement} heading
   * @param {Column<Row>} column
   * @param {() => void} again
   */
  makeSortable(heading, { title, kind }, again) {
    const sort = () => {
      this.descending = title === this.sortTitle ? !this.descending : /number|share/.test(kind);
      this.sortTitle = title;
      again();
    };
    heading.replaceChildren(button(`${this.container.id} by ${title}`, sort, title));
    if (title === this.sortTitle) heading.ariaSort = this.descending ? 'descending' : 'ascending';
  }
}
