// One record: a line that opens to show its JSON laid out, decoded by its schema if it has one, or its bytes as hex.
/** @import {Bytes, LogRecord, Shown} from './types.js' */
import { h } from './dom.js';
import { size, time } from './format.js';

const previewCharacters = 200;
const longKeyCharacters = 48;
const maxIndent = 40;
/** @type {Record<string, string>} */
const languages = { AVRO: 'Avro', PROTOBUF: 'Protobuf', JSON: 'JSON Schema' };

export function recordTitles() {
  return h('div', { className: 'record-line faint' }, ...['Partition', 'Offset', 'Time', 'Key', 'Value'].map((title) => h('span', {}, title)));
}

/** @param {LogRecord} record */
export function recordLine(record) {
  const line = h('details', { className: ((record.key?.decoded ?? record.key)?.text.length ?? 0) > longKeyCharacters ? 'long-key' : '' }, h('summary', { className: 'record-line' },
    h('span', {}, record.partition), h('span', {}, record.offset), h('span', { className: 'faint' }, time(record.timestamp)),
    preview(record.key), preview(record.value)));
  line.addEventListener('toggle', () => line.append(contents(record)), { once: true });
  return line;
}

/** @param {Bytes} bytes */
function preview(bytes) {
  const shown = bytes?.decoded ?? bytes;
  if (!shown?.size) return h('code', { className: 'faint' }, shown ? 'empty' : 'null');
  const start = shown.text.slice(0, previewCharacters);
  return h('code', {}, bytes?.decodeError && h('span', { className: 'critical' }, 'Not decoded: '), shown.format === 'hex' ? `0x${start}` : start);
}

/** @param {Bytes} bytes */
function schemaNotes(bytes) {
  const { schema, decodeError } = bytes ?? {};
  return [
    schema && h('div', { className: 'schema faint' }, `${languages[schema.type]} · ${schema.subject} · version ${schema.version} · id ${schema.id}`),
    decodeError && h('div', { className: 'schema critical' }, `Not decoded: ${decodeError}`),
  ];
}

/** @param {LogRecord} record */
function contents({ key, value, headers, hiddenHeaders, transactional }) {
  /**
   * @param {string} name
   * @param {Bytes} bytes
   */
  const entry = (name, bytes) => {
    const shown = bytes?.decoded ?? bytes;
    return [
      h('dt', {}, name, bytes && ` · ${size(bytes.size)}`, shown?.truncated && ', only the start is shown'),
      h('dd', {}, ...schemaNotes(bytes), shown?.size ? h('pre', {}, layOut(shown)) : preview(bytes)),
    ];
  };
  /** @param {string} text */
  const note = (text) => [h('dt', {}, 'Note'), h('dd', {}, text)];
  return h('dl', {}, ...entry('Key', key), ...entry('Value', value),
    ...headers.flatMap((header) => entry(`Header ${header.key?.text}`, header.value)),
    ...(hiddenHeaders ? note(`${hiddenHeaders} more headers are not shown.`) : []),
    ...(transactional ? note('Written in a transaction, which may be open or aborted.') : []));
}

/** @param {Shown} shown */
function layOut({ format, text }) {
  return format === 'json' ? layOutJSON(text) : format === 'hex' ? hexDump(text) : text;
}

/**
 * Works on the tokens, since parsing would round large numbers and reorder names.
 * @param {string} text valid JSON
 */
function layOutJSON(text) {
  const tokens = text.match(/"(?:[^"\\]+|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:]+/g) ?? [];
  const laidOut = new DocumentFragment();
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(Math.min(depth, maxIndent))}`;
  tokens.forEach((token, i) => {
    if (token === '{' || token === '[') {
      depth++;
      laidOut.append(token + newLine());
    } else if (token === '}' || token === ']') {
      depth--;
      laidOut.append(newLine() + token);
    } else if (token === ',' || token === ':') {
      laidOut.append(token + (token === ',' ? newLine() : ' '));
    } else {
      laidOut.append(h('span', { className: tokens[i + 1] === ':' ? 'json-name' : token[0] === '"' ? 'json-string' : 'json-literal' }, token));
    }
  });
  return laidOut;
}

/** @param {string} hex */
function hexDump(hex) {
  return (hex.match(/.{1,32}/g) ?? []).map((row, i) => {
    const pairs = row.match(/../g) ?? [];
    const letters = pairs.map((pair) => parseInt(pair, 16)).map((code) => (code >= 32 && code < 127 ? String.fromCharCode(code) : '.'));
    return `${(16 * i).toString(16).padStart(6, '0')}  ${pairs.join(' ').padEnd(47)}  ${letters.join('')}`;
  }).join('\n');
}
