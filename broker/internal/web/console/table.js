// A table that filters, sorts and pages, so that thousands of rows cost no more than a hundred.
/** @import {Child} from './dom.js' */
import { fill, h } from './dom.js';
import { count } from './format.js';
import { button, empty } from './parts.js';

const pageRows = 100;
const collator = new Intl.Collator('en', { numeric: true });

/**
 * value sorts the column, and is what it shows unless there is a cell.
 * @template Row
 * @typedef {{title: string, value: (row: Row) => string | number, cell?: (row: Row) => Child, numeric?: boolean}} Column
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {{none: string, filter?: string}} words what to say with no rows, and in the box that filters by the first column, if there is to be one
 * @returns {{element: HTMLElement, show: (rows: Row[]) => void}}
 */
export function table(columns, { none, filter }) {
  /** @type {Row[]} */
  let rows = [];
  /** @type {Column<Row> | undefined} */
  let sorted;
  let descending = false;
  let page = 0;
  const search = h('input', { type: 'search', placeholder: `${filter} ( / )`, ariaLabel: filter, oninput: () => turnTo(0) });
  const bar = h('div', { className: 'bar', hidden: true }, search);
  const body = h('div');

  /** @param {number} wanted */
  function turnTo(wanted) {
    const needle = search.value.toLowerCase();
    const matching = rows.filter((row) => String(columns[0].value(row)).toLowerCase().includes(needle));
    const value = sorted?.value;
    if (value) matching.sort((a, b) => (descending ? -1 : 1) * compare(value(a), value(b)));
    page = Math.max(0, Math.min(wanted, Math.ceil(matching.length / pageRows) - 1));
    bar.hidden = !filter || !rows.length;
    if (!matching.length) return fill(body, empty(rows.length ? 'Nothing matches.' : none));

    const first = page * pageRows;
    const shown = matching.slice(first, first + pageRows);
    fill(body,
      h('div', { className: 'card' }, h('table', {}, h('thead', {}, h('tr', {}, ...columns.map(header))), h('tbody', {}, ...shown.map(line)))),
      matching.length > pageRows && h('div', { className: 'bar after' },
        h('span', { className: 'faint grow' }, `${count(first + 1)} to ${count(first + shown.length)} of ${count(matching.length)}`),
        h('button', { onclick: () => turnTo(page - 1), disabled: page === 0 }, 'Previous'),
        h('button', { onclick: () => turnTo(page + 1), disabled: first + pageRows >= matching.length }, 'Next')));
  }

  /** @param {Column<Row>} column */
  function header(column) {
    const ariaSort = column === sorted ? (descending ? 'descending' : 'ascending') : null;
    return h('th', { scope: 'col', className: column.numeric ? 'number' : '', ariaSort }, column.title && button(column.title, () => {
      descending = column === sorted ? !descending : Boolean(column.numeric);
      sorted = column;
      turnTo(0);
    }));
  }

  /** @param {Row} row */
  function line(row) {
    return h('tr', {}, ...columns.map(({ value, cell, numeric }) =>
      h('td', { className: numeric ? 'number' : '' }, cell ? cell(row) : numeric ? count(Number(value(row))) : value(row))));
  }

  return {
    element: h('div', {}, bar, body),
    show(latest) {
      rows = latest;
      turnTo(page);
    },
  };
}

/**
 * @param {string | number} a
 * @param {string | number} b
 */
function compare(a, b) {
  return typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(String(a), String(b));
}
