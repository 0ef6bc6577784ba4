// A list of records. The address names the one that is open, which is shown apart if the list lacks it.
/** @import {Source} from './record.js' */
/** @import {LogRecord} from './types.js' */
import { messageOf } from './api.js';
import { fill, h } from './dom.js';
import { placeOf, recordLine, recordTitles, wholeRecord } from './record.js';
import { parameter, remember } from './view.js';

/** @param {Source} source */
export function recordList(source) {
  const rows = h('div', { id: 'records' });
  const none = h('p', { className: 'empty' });
  const apart = h('div', { id: 'record-apart', className: 'card records', hidden: true });
  /** @type {Map<LogRecord, HTMLDetailsElement>} */
  let lines = new Map();
  let apartPlace = '';
  // Back and Reload return to their own scroll position.
  let reveal = history.state?.scrollY === undefined;

  /** @param {LogRecord} record */
  function lineOf(record) {
    const place = placeOf(record);
    const line = recordLine(source, record);
    line.open = place === parameter('open');
    line.addEventListener('toggle', () => {
      if (line.isConnected && (line.open || place === parameter('open'))) remember({ open: line.open ? place : '' });
    });
    return line;
  }

  /** @param {string} place empty for none */
  async function showApart(place) {
    if (place === apartPlace) return;
    apartPlace = place;
    apart.hidden = true;
    if (!place) return fill(apart);
    const content = await wholeRecord(source, place).then(lineOf, (error) => h('p', { className: 'empty warning' }, messageOf(error)));
    if (place !== apartPlace) return;
    fill(apart, h('p', { className: 'faint' }, 'The record that is open is not in the list below.'), content);
    apart.hidden = false;
  }

  /**
   * A record keeps its line for as long as it is the same object, and with it the focus and any selected text.
   * @param {LogRecord[]} records
   * @param {...import('./dom.js').Child} otherwise
   */
  function show(records, ...otherwise) {
    const before = lines;
    lines = new Map(records.map((record) => [record, before.get(record) ?? lineOf(record)]));
    for (const [record, line] of before) if (!lines.has(record)) line.remove();
    let next = rows.firstChild;
    for (const line of lines.values()) {
      if (line === next) next = line.nextSibling;
      else rows.insertBefore(line, next);
    }
    none.hidden = records.length > 0;
    fill(none, ...otherwise);

    if (!source.topicId) return;
    const place = parameter('open');
    const open = records.find((record) => placeOf(record) === place);
    showApart(open ? '' : place);
    if (open && reveal) requestAnimationFrame(() => lines.get(open)?.scrollIntoView({ block: 'center' }));
    reveal = false;
  }

  return { element: h('div', {}, apart, h('div', { className: 'card records' }, recordTitles(), rows, none)), show };
}
