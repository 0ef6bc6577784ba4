// One record: a line that opens to show its key, value and headers, and what can be done with it.
/** @import {Bytes, LogRecord} from './types.js' */
import { address, call, messageOf, path } from './api.js';
import { copy } from './clipboard.js';
import { announce } from './dialog.js';
import { fill, h } from './dom.js';
import { size, time } from './format.js';
import { produceTo } from './pages/produce.js';
import { badge, button } from './parts.js';
import { layOut } from './record-layout.js';
import { href } from './view.js';

/**
 * Where records come from. The id keeps an action from reaching a later topic of the same name.
 * @typedef {{topic: string, topicId: string, sent: () => unknown}} Source
 */

const previewCharacters = 200;
const longKeyCharacters = 48;
const offsetsBefore = 10;
/** @type {Record<string, string>} */
const languages = { AVRO: 'Avro', PROTOBUF: 'Protobuf', JSON: 'JSON Schema' };
const transactionNotes = {
  committed: 'Committed.',
  aborted: 'Aborted: a read_committed consumer never gets this record.',
  open: 'Open: a read_committed consumer gets this record only if it is committed.',
};

/** @param {{partition: number, offset: number}} record */
export function placeOf({ partition, offset }) {
  return `${partition}:${offset}`;
}

/** @param {LogRecord} record */
export function isUncommitted({ transaction }) {
  return transaction === 'aborted' || transaction === 'open';
}

/**
 * @param {Source} source
 * @param {string} place PARTITION:OFFSET
 */
function routeOf({ topic }, place) {
  const [partition, offset] = place.split(':');
  return path('topics', topic, 'partitions', partition, 'records', offset);
}

/**
 * @param {Source} source
 * @param {string} place PARTITION:OFFSET
 * @returns {Promise<LogRecord>} with nothing cut
 */
export function wholeRecord(source, place) {
  return call(routeOf(source, place), { query: { topicId: source.topicId } });
}

export function recordTitles() {
  return h('div', { className: 'record-line faint' }, ...['Partition', 'Offset', 'Time', 'Key', 'Value'].map((title) => h('span', {}, title)));
}

/**
 * @param {Source} source
 * @param {LogRecord} record
 */
export function recordLine(source, record) {
  const { partition, offset, timestamp, key, value, transaction = '' } = record;
  const mark = isUncommitted(record) && badge(transaction, transaction === 'open' ? 'warning' : 'critical');
  const line = h('details', { className: ((key?.decoded ?? key)?.text.length ?? 0) > longKeyCharacters ? 'long-key' : '' }, h('summary', { className: 'record-line' },
    h('span', {}, partition), h('span', {}, offset), h('span', { className: 'faint' }, time(timestamp)),
    h('span', {}, preview(key)), h('span', {}, mark, preview(value))));
  const body = h('div', { className: 'record-body' });
  /** @param {LogRecord} shown */
  const draw = (shown) => fill(body, actions(source, shown, draw), contents(source, shown));
  line.addEventListener('toggle', () => {
    draw(record);
    line.append(body);
  }, { once: true });
  return line;
}

/** @param {Bytes} bytes */
function preview(bytes) {
  const shown = bytes?.decoded ?? bytes;
  if (!shown?.size) return h('code', { className: 'faint' }, shown ? 'empty' : 'null');
  const start = shown.text.slice(0, previewCharacters);
  return h('code', {}, bytes?.decodeError && h('span', { className: 'critical' }, 'Not decoded: '), shown.format === 'hex' ? `0x${start}` : start);
}

/**
 * @param {Source} source
 * @param {LogRecord} record
 * @param {(whole: LogRecord) => void} draw
 */
function actions(source, record, draw) {
  const { partition, offset, key, value, headers, hiddenHeaders } = record;
  const around = href(['topics', source.topic, 'records'], {
    from: 'offset', partition, offset: Math.max(offset - offsetsBefore, 0), open: placeOf(record), topicId: source.topicId, uncommitted: isUncommitted(record) ? 'show' : '',
  });
  const cut = hiddenHeaders || [key, value, ...headers.flatMap((header) => [header.key, header.value])].some((bytes) => (bytes?.decoded ?? bytes)?.truncated);
  return h('div', { className: 'bar' },
    button('Send again', () => produceTo(source.topic, { record: () => wholeRecord(source, placeOf(record)), done: source.sent }), 'writes'),
    h('a', { className: 'button', href: around }, 'Records around it'),
    button('Copy link', () => copy('the link', async () => location.origin + location.pathname + around)),
    Boolean(cut) && button('Show all of it', () => wholeRecord(source, placeOf(record)).then(draw, (error) => announce(messageOf(error)))));
}

/**
 * Copying gives the text that is shown, uncut. Downloading gives the stored bytes.
 * @param {Source} source
 * @param {LogRecord} record
 * @param {'key' | 'value'} part
 */
function transfers(source, record, part) {
  async function text() {
    const bytes = (await wholeRecord(source, placeOf(record)))[part];
    return (bytes?.decoded ?? bytes)?.text ?? '';
  }
  const shown = record[part]?.decoded ?? record[part];
  const stored = address(`${routeOf(source, placeOf(record))}/${part}`, { topicId: source.topicId });
  return shown && h('span', { className: 'transfers' },
    Object.assign(button('Copy', () => copy(`the ${part}${shown.format === 'hex' ? ' as hex' : ''}`, text)), { ariaLabel: `Copy the ${part}` }),
    h('a', { className: 'button', href: stored.href, download: '', ariaLabel: `Download the ${part}` }, 'Download'));
}

/** @param {Bytes} bytes */
function schemaNotes(bytes) {
  const { schema, decodeError } = bytes ?? {};
  return [
    schema && h('div', { className: 'schema faint' }, `${languages[schema.type]} · ${schema.subject} · version ${schema.version} · id ${schema.id}`),
    decodeError && h('div', { className: 'schema critical' }, `Not decoded: ${decodeError}`),
  ];
}

/**
 * @param {Source} source
 * @param {LogRecord} record
 */
function contents(source, record) {
  const { key, value, headers, hiddenHeaders, transaction } = record;
  /**
   * @param {string} name
   * @param {Bytes} bytes
   * @param {?HTMLElement} [buttons]
   */
  const entry = (name, bytes, buttons) => {
    const shown = bytes?.decoded ?? bytes;
    return [
      h('dt', {}, h('span', {}, name, bytes && ` · ${size(bytes.size)}`, shown?.truncated && ', only the start is shown'), buttons),
      h('dd', {}, ...schemaNotes(bytes), shown?.size ? h('pre', { className: shown.format }, layOut(shown)) : preview(bytes)),
    ];
  };
  return h('dl', {}, ...entry('Key', key, transfers(source, record, 'key')), ...entry('Value', value, transfers(source, record, 'value')),
    ...headers.flatMap((header) => entry(`Header ${header.key?.text}`, header.value)),
    ...(hiddenHeaders ? [h('dt', {}, 'Note'), h('dd', {}, `${hiddenHeaders} more headers are not shown.`)] : []),
    ...(transaction ? [h('dt', {}, 'Transaction'), h('dd', {}, transactionNotes[transaction])] : []));
}
