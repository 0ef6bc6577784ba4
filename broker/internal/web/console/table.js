// A table that filters, sorts and pages, so that thousands of rows cost no more than a hundred.
/** @import {Child} from './dom.js' */
/** @import {Absence} from './parts.js' */
import { h, keyed, patch } from './dom.js';
import { count } from './format.js';
import { button, empty, figure } from './parts.js';
import { parameter, remember } from './view.js';

const pageRows = 100;
const collator = new Intl.Collator('en', { numeric: true });

/**
 * value sorts the column, and is what it shows unless there is a cell. On a narrow
 * screen, a vital column is shown below the first, where it needs no scrolling.
 * @template Row
 * @typedef {{title: string, value: (row: Row) => string | number, cell?: (row: Row) => Child, numeric?: boolean, vital?: boolean}} Column
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {string | null} name goes before the table's parameters in the address. It is empty for a page's main table, and null in a dialog
 * @property {Absence} none what to say with no rows
 * @property {string} [filter] what to say in the box that filters, which otherwise comes only with a second page
 * @property {(row: Row) => string} [key] what tells a row from the others and is searched, if not the first column
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Options<Row>} options
 * @returns {{element: HTMLElement, show: (rows: Row[]) => void}}
 */
export function table(columns, { name, none, filter, key = (row) => String(columns[0].value(row)) }) {
  /** @type {Row[]} */
  let rows = [];
  const prefix = name ? `${name}.` : '';
  /** @param {string} part */
  const recall = (part) => (name === null ? '' : parameter(prefix + part));
  // sort is a column's title, after a minus if it descends.
  const view = { filter: recall('filter'), sort: recall('sort'), page: recall('page') };
  const label = filter ?? `Filter by ${columns[0].title.toLowerCase()}`;
  const search = h('input', { type: 'search', placeholder: label, ariaLabel: label, value: view.filter, oninput: () => change({ filter: search.value }) });
  const above = h('div', { className: 'pager' });
  const bar = h('div', { className: 'bar', hidden: true }, search, above);
  const body = h('div');

  /** @param {Partial<typeof view>} parts */
  function change(parts) {
    Object.assign(view, { page: '' }, parts);
    if (name !== null) remember(Object.fromEntries(Object.entries(view).map(([part, value]) => [prefix + part, value])));
    draw();
  }

  function draw() {
    const needle = view.filter.toLowerCase();
    const matching = rows.filter((row) => key(row).toLowerCase().includes(needle));
    const sorted = columns.find(order);
    if (sorted) matching.sort((a, b) => order(sorted) * compare(sorted.value(a), sorted.value(b)));
    const page = Math.max(1, Math.min(parseInt(view.page, 10) || 1, Math.ceil(matching.length / pageRows)));
    const paged = matching.length > pageRows;
    bar.hidden = !rows.length || (!filter && !view.filter && rows.length <= pageRows);
    patch(above, ...(paged ? pager(page, matching.length) : []));
    if (!matching.length) return patch(body, empty(rows.length ? 'Nothing matches.' : none));

    const shown = matching.slice((page - 1) * pageRows, page * pageRows);
    patch(body,
      h('div', { className: 'card' }, h('table', {}, h('thead', {}, h('tr', {}, ...columns.map(header))), h('tbody', {}, ...shown.map(line)))),
      paged && h('div', { className: 'bar after' }, h('div', { className: 'pager' }, ...pager(page, matching.length))));
  }

  /**
   * Returns 1 if the rows ascend by a column, -1 if they descend, and otherwise 0.
   * @param {Column<Row>} column
   */
  function order({ title }) {
    return title ? Number(view.sort === title) - Number(view.sort === `-${title}`) : 0;
  }

  /**
   * @param {number} page
   * @param {number} total
   */
  function pager(page, total) {
    const end = Math.min(page * pageRows, total);
    return [
      h('span', {}, `${count((page - 1) * pageRows + 1)} to ${count(end)} of ${count(total)}`),
      h('button', { type: 'button', onclick: () => change({ page: String(page - 1) }), disabled: page === 1 }, 'Previous'),
      h('button', { type: 'button', onclick: () => change({ page: String(page + 1) }), disabled: end === total }, 'Next'),
    ];
  }

  /** @param {Column<Row>} column */
  function header(column) {
    const now = order(column);
    const sort = (now ? now > 0 : column.numeric) ? `-${column.title}` : column.title;
    return h('th', { scope: 'col', className: classOf(column), ariaSort: now ? (now > 0 ? 'ascending' : 'descending') : null },
      column.title && button(column.title, () => change({ sort })));
  }

  /** @param {Row} row */
  function line(row) {
    /** @param {Column<Row>} column */
    const content = ({ value, cell, numeric }) => (cell ? cell(row) : numeric ? figure(count(Number(value(row)))) : value(row));
    const vitals = columns.filter((column) => column.vital).map((column) => h('div', { className: 'narrow' }, content(column)));
    return keyed(key(row), h('tr', {}, ...columns.map((column, i) => h('td', { className: classOf(column) }, content(column), ...(i ? [] : vitals)))));
  }

  return {
    element: h('div', {}, bar, body),
    show(latest) {
      rows = latest;
      draw();
    },
  };
}

/** @param {{numeric?: boolean, vital?: boolean}} column */
function classOf({ numeric, vital }) {
  return [numeric && 'number', vital && 'wide'].filter(Boolean).join(' ');
}

/**
 * Puts names with numbers in them in the order that a person would.
 * @param {string | number} a
 * @param {string | number} b
 */
export function compare(a, b) {
  return typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(String(a), String(b));
}
