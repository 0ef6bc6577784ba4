// A topic's records: a page from some place, or the live tail.
/** @import {LogRecord} from '../types.js' */
import { address, call, messageOf, path } from '../api.js';
import { choice, field, placeFields } from '../dialog.js';
import { fill, h } from '../dom.js';
import { count, plural } from '../format.js';
import { absence, button } from '../parts.js';
import { recordLine, recordTitles } from '../record.js';

const maxLiveRecords = 300;
const paintMs = 100;

/**
 * @param {string} topic
 * @param {AbortSignal} signal
 */
export function recordBrowser(topic, signal) {
  const route = path('topics', topic);
  const from = choice('from', { newest: 'Newest', oldest: 'Oldest', offset: 'An offset', time: 'A time' });
  const place = placeFields(from);
  const partition = h('input', { name: 'partition', type: 'number', min: '0', placeholder: 'All' });
  const filter = h('input', { name: 'filter', type: 'search', placeholder: 'Text in the key, the value or a header' });
  /** @type {HTMLButtonElement} */
  const live = button('Live tail', () => load(live.ariaPressed !== 'true'));
  live.ariaPressed = 'false';
  const lines = h('div', { id: 'records' });
  const none = h('p', { className: 'empty', hidden: true });
  const status = h('span', { className: 'faint grow' });
  const more = button('More', () => readOn());
  const form = h('form', { className: 'bar' }, field('From', from), ...place.fields, field('Partition', partition),
    h('label', { className: 'grow' }, 'Filter', filter), h('button', { type: 'submit' }, 'Show'), live);

  /** What the lines were asked for with; stop ends that asking. */
  let asked = { stop: new AbortController(), filter: '', newest: true, next: '', scanned: 0 };

  /** @param {Record<string, string>} start */
  async function read(start) {
    const own = asked;
    more.disabled = true;
    try {
      const page = await call(`${route}/records?${new URLSearchParams({ ...start, filter: own.filter })}`, { signal: own.stop.signal });
      const added = /** @type {LogRecord[]} */ (page.records).map(recordLine);
      if (!start.cursor) lines.replaceChildren();
      lines.append(...(own.newest ? added.reverse() : added));
      own.next = page.next;
      own.scanned += page.scanned;
      more.hidden = own.newest || !page.more;
      say(`${plural(lines.childElementCount, 'record')}${own.filter ? ` of ${count(own.scanned)} searched` : ''}, ${own.newest ? 'newest' : 'oldest'} first`
        + (own.newest && page.more ? '; time ran out before every partition was read' : ''));
      return true;
    } catch (error) {
      if (!own.stop.signal.aborted) {
        lines.replaceChildren();
        say('', messageOf(error));
      }
      return false;
    } finally {
      more.disabled = false;
    }
  }

  function readOn() {
    return read({ cursor: asked.next });
  }

  /**
   * @param {string} text
   * @param {string} [problem]
   */
  function say(text, problem) {
    none.hidden = lines.childElementCount > 0;
    none.classList.toggle('critical', Boolean(problem));
    const unwritten = { title: 'There are no records here yet', hint: 'Produce one with the button above, or from a shell.', command: `echo hello | klamm produce ${topic}` };
    fill(none, ...absence(problem ?? (asked.filter ? 'No record matches.' : asked.newest ? unwritten : 'There are no records from there on.')));
    fill(status, lines.childElementCount || asked.filter || live.ariaPressed === 'true' ? text : '');
  }

  /** @param {boolean} tailing */
  async function load(tailing) {
    asked.stop.abort();
    if (!tailing && live.ariaPressed === 'true') {
      // Stopping keeps what is on the page, which is usually why one stops.
      live.ariaPressed = 'false';
      return say('Paused');
    }
    if (tailing) {
      from.value = 'newest';
      from.dispatchEvent(new Event('change'));
    }
    live.ariaPressed = String(tailing);
    more.hidden = true;
    asked = { stop: new AbortController(), filter: filter.value, newest: from.value === 'newest', next: '', scanned: 0 };
    const offset = { oldest: '0', offset: place.offset.value }[from.value] ?? '';
    if (await read({ partition: partition.value, offset, time: from.value === 'time' ? place.timeMs() : '' }) && tailing) tail();
  }

  function tail() {
    const source = new EventSource(address(`${route}/tail?${new URLSearchParams({ cursor: asked.next, filter: asked.filter })}`));
    /** @type {LogRecord[]} */
    let waiting = [];
    const painter = setInterval(() => {
      if (!waiting.length) return;
      lines.prepend(...waiting.splice(0).reverse().map(recordLine));
      while (lines.childElementCount > maxLiveRecords) lines.lastElementChild?.remove();
      none.hidden = true;
    }, paintMs);
    source.addEventListener('records', (event) => (waiting = waiting.concat(JSON.parse(event.data)).slice(-maxLiveRecords)));
    source.onopen = () => say(`Live: new records appear at the top, and the last ${maxLiveRecords} are kept`);
    source.onerror = () => say(source.readyState === EventSource.CLOSED ? 'The broker has ended the tail' : 'Reconnecting…');
    asked.stop.signal.addEventListener('abort', () => {
      source.close();
      clearInterval(painter);
    });
  }

  const reload = () => load(live.ariaPressed === 'true');
  form.onsubmit = (event) => {
    event.preventDefault();
    if (from.value !== 'newest') live.ariaPressed = 'false';
    reload();
  };
  from.addEventListener('change', (event) => event.isTrusted && from.value !== 'time' && form.requestSubmit());
  signal.addEventListener('abort', () => asked.stop.abort());
  reload();
  return { element: h('div', {}, form, h('div', { className: 'card records' }, recordTitles(), lines, none), h('div', { className: 'bar after' }, status, more)), reload };
}
