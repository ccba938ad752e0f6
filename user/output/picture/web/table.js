// Tables that sort by a click on a heading, and show their first rows until asked for more.

import { button, make } from './dom.js';
import { countText, percentText, timeText } from './format.js';

/** @import { Choices } from './choices.js' */
/** @import { Model, Sum } from './model.js' */

const FIRST_ROWS = 12;
/** A table with more columns than this folds each row in a narrow window. */
const FEW_COLUMNS = 5;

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
 * @param {string} [title]
 * @param {(row: Row) => Sum} [sumOf]
 * @returns {Column<Row>}
 */
export function amountColumn(model, help, title, sumOf = ({ sum }) => sum) {
  if (!model.series.waits)
    return countColumn(title ?? 'Samples', (row) => sumOf(row).samples || NaN, help);
  const order = (/** @type {Row} */ row) => sumOf(row).weight;
  const show = (/** @type {Row} */ row) => (order(row) ? timeText(order(row)) : '');
  return { title: title ?? 'Time', help, kind: 'number', show, order };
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
    const heading = make('th', kind.replace(/muted|code/g, ''), title, axis ?? '');
    heading.scope = 'col';
    if (help) heading.title = help;
    return heading;
  });
  const body = make('tbody', '');
  for (const row of rows) {
    body.append(make('tr', classOf(row), ...columns.map((column) => tableCell(column, row))));
  }
  const head = make('thead', '', make('tr', '', ...headings));
  return make(
    'div',
    'scroller',
    make('table', columns.length > FEW_COLUMNS ? 'many' : '', head, body),
  );
}

/** @template Row */
export class SortedTable {
  /** To the right. Asking the element would make the browser lay out the page for each table. */
  scrolled = 0;

  /**
   * @param {HTMLElement} container
   * @param {Choices} choices
   * @param {string[]} usualSorts titles; at first it sorts by the first of them that it has
   * @param {number} [limit] of the rows that it shows at first
   */
  constructor(container, choices, usualSorts, limit = FIRST_ROWS) {
    this.container = container;
    this.choices = choices;
    this.usualSorts = usualSorts;
    this.limit = limit;
    /** Its value is a title, after a minus if the largest comes first. */
    this.choice = `sort-${container.id}`;
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   * @param {(row: Row) => boolean} isChosen such a row is shown even if it is not among the first
   * @param {string} [ifEmpty]
   */
  show(columns, rows, isChosen, ifEmpty = 'Nothing matches.') {
    const { container, limit } = this;
    if (rows.length === 0) {
      container.replaceChildren(make('p', 'hint', ifEmpty));
      return;
    }
    const sort = [
      this.choices.get(this.choice),
      ...this.usualSorts.map((title) => `-${title}`),
    ].find((each) => columns.some(({ title, order }) => order && title === each.replace(/^-/, '')));
    const first = this.sorted(columns, rows, sort ?? '').filter(
      (row, at) => at < limit || isChosen(row),
    );
    const table = plainTable(columns, first, (row) => (isChosen(row) ? 'chosen' : ''));
    table.querySelectorAll('th').forEach((heading, index) => {
      if (columns[index].order) this.makeSortable(heading, columns[index], sort ?? '');
    });
    table.addEventListener('scroll', () => (this.scrolled = table.scrollLeft));
    container.replaceChildren(table);
    if (this.scrolled) table.scrollLeft = this.scrolled;
    if (rows.length <= limit) return;

    const showMore = () => {
      this.limit *= 4;
      this.show(columns, rows, isChosen);
      const added = container.querySelectorAll('tbody tr')[limit];
      if (!(added instanceof HTMLElement)) return;
      added.tabIndex = -1;
      (added.querySelector('button') ?? added).focus();
    };
    const label = `Show more (${countText(limit)} of ${countText(rows.length)})`;
    container.append(make('p', 'more', button(`${container.id} more`, showMore, label)));
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   * @param {string} sort
   */
  sorted(columns, rows, sort) {
    const order = columns.find(({ title }) => title === sort.replace(/^-/, ''))?.order;
    const sign = sort.startsWith('-') ? -1 : 1;
    if (!order) return rows;
    return rows
      .map((row) => ({ row, key: order(row) }))
      .sort((one, other) => (one.key === other.key ? 0 : one.key > other.key ? sign : -sign))
      .map(({ row }) => row);
  }

  /**
   * @param {HTMLElement} heading
   * @param {Column<Row>} column
   * @param {string} sort the present one
   */
  makeSortable(heading, { title, kind }, sort) {
    const [usual, reverse] = /number|share/.test(kind)
      ? [`-${title}`, title]
      : [title, `-${title}`];
    const choose = () => this.choices.set({ [this.choice]: sort === usual ? reverse : usual });
    heading.replaceChildren(button(`${this.container.id} by ${title}`, choose, title));
    if (sort === usual || sort === reverse)
      heading.ariaSort = sort === title ? 'ascending' : 'descending';
  }
}
