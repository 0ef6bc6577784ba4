// A table that filters, sorts and pages, so that thousands of rows cost no more than a hundred.
/** @import {Child} from './dom.js' */
/** @import {Absence} from './parts.js' */
import { fill, h } from './dom.js';
import { count } from './format.js';
import { button, empty, figure } from './parts.js';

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
 * @param {{none: Absence, filter?: string}} words what to say with no rows, and in the box that filters by the first column, which otherwise comes only with a second page
 * @returns {{element: HTMLElement, show: (rows: Row[]) => void}}
 */
export function table(columns, { none, filter }) {
  /** @type {Row[]} */
  let rows = [];
  /** @type {Column<Row> | undefined} */
  let sorted;
  let descending = false;
  let page = 0;
  const label = filter ?? `Filter by ${columns[0].title.toLowerCase()}`;
  const search = h('input', { type: 'search', placeholder: label, ariaLabel: label, oninput: () => turnTo(0) });
  const above = h('div', { className: 'pager' });
  const bar = h('div', { className: 'bar', hidden: true }, search, above);
  const body = h('div');

  /** @param {number} wanted */
  function turnTo(wanted) {
    const needle = search.value.toLowerCase();
    const matching = rows.filter((row) => String(columns[0].value(row)).toLowerCase().includes(needle));
    const value = sorted?.value;
    if (value) matching.sort((a, b) => (descending ? -1 : 1) * compare(value(a), value(b)));
    page = Math.max(0, Math.min(wanted, Math.ceil(matching.length / pageRows) - 1));
    const paged = matching.length > pageRows;
    bar.hidden = !rows.length || (!filter && !search.value && rows.length <= pageRows);
    fill(above, ...(paged ? pager(matching.length) : []));
    if (!matching.length) return fill(body, empty(rows.length ? 'Nothing matches.' : none));

    const shown = matching.slice(page * pageRows, (page + 1) * pageRows);
    fill(body,
      h('div', { className: 'card' }, h('table', {}, h('thead', {}, h('tr', {}, ...columns.map(header))), h('tbody', {}, ...shown.map(line)))),
      paged && h('div', { className: 'bar after' }, h('div', { className: 'pager' }, ...pager(matching.length))));
  }

  /** @param {number} total */
  function pager(total) {
    const end = Math.min((page + 1) * pageRows, total);
    return [
      h('span', {}, `${count(page * pageRows + 1)} to ${count(end)} of ${count(total)}`),
      h('button', { type: 'button', onclick: () => turnTo(page - 1), disabled: page === 0 }, 'Previous'),
      h('button', { type: 'button', onclick: () => turnTo(page + 1), disabled: end === total }, 'Next'),
    ];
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
      h('td', { className: numeric ? 'number' : '' }, cell ? cell(row) : numeric ? figure(count(Number(value(row)))) : value(row))));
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
 * Puts names with numbers in them in the order that a person would.
 * @param {string | number} a
 * @param {string | number} b
 */
export function compare(a, b) {
  return typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(String(a), String(b));
}
