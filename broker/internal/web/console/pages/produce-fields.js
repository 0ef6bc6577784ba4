// The produce form's editors for a key, a value and headers. Each gives only what was changed
// in a copied record: the broker takes the rest from the log, so it keeps its exact bytes.
/** @import {Bytes, LogRecord} from '../types.js' */
import { choice, field, optionalNumber, pairs, sideBySide } from '../dialog.js';
import { h } from '../dom.js';
import { plural } from '../format.js';
import { button } from '../parts.js';

// More than this would stall the page.
const maxEditedCharacters = 1_000_000;
const maxShownHeaders = 200;
const shownHeaderCharacters = 80;

/** @type {Record<string, Record<string, string>>} */
const absences = {
  key: { empty: 'Empty, of 0 bytes', none: 'Null: no key' },
  value: { none: 'Null: a tombstone' },
};

/**
 * Returns how stored bytes are best edited, and their text in that form.
 * @param {Bytes} bytes
 * @param {string} part
 */
function editable(bytes, part) {
  if (!bytes) return { form: part === 'key' ? 'text' : 'none', text: '' };
  if (!bytes.size && part === 'key') return { form: 'empty', text: '' };
  const { format, text } = bytes.decoded ?? bytes;
  const truncated = text.length > maxEditedCharacters;
  return { form: bytes.decoded ? 'original' : format === 'hex' ? 'hex' : 'text', text: truncated ? text.slice(0, 1000) : text, truncated };
}

/**
 * @param {'key' | 'value'} part
 * @param {() => string} topic the one to produce to
 * @param {LogRecord} [original]
 */
export function partEditor(part, topic, original) {
  const title = part === 'key' ? 'Key' : 'Value';
  const stored = original?.[part] ?? null;
  const first = original ? editable(stored, part) : { form: 'text', text: '' };
  const own = stored?.decoded && { original: `JSON, with ${stored.schema?.subject} version ${stored.schema?.version}` };
  const form = Object.assign(choice(`${part}Form`, { text: 'Text', hex: 'Hex', ...own, schema: 'JSON, with a schema…', ...absences[part] }), { value: first.form, ariaLabel: `${title} as` });
  const box = h('textarea', { name: part, ariaLabel: title, rows: part === 'key' ? 1 : 6, spellcheck: false, value: first.text, placeholder: part === 'key' ? 'No key' : 'Empty, of 0 bytes' });
  // The box has made every line end a line feed.
  const unedited = box.value;
  const subject = h('input', { name: `${part}Subject`, autocomplete: 'off' });
  const version = h('input', { name: `${part}Version`, type: 'number', min: '1', placeholder: 'The latest' });
  const message = h('input', { name: `${part}Message`, autocomplete: 'off', placeholder: 'The first' });
  const schema = sideBySide(field('Subject', subject), field('Version', version), field('Protobuf message', message));
  const tooLong = h('p', { className: 'faint' }, 'It is too long to edit here, and is sent whole. ',
    button('Replace it', () => {
      box.value = '';
      follow();
    }));

  function follow() {
    box.readOnly = form.disabled = Boolean(first.truncated) && box.value === unedited;
    tooLong.hidden = !box.readOnly;
    box.hidden = form.value in absences[part];
    schema.hidden = form.value !== 'schema';
    subject.placeholder = `${topic()}-${part}`;
  }
  form.onchange = follow;
  // Enter would otherwise put a line feed, which nobody sees, at the end of the key.
  box.onkeydown = (event) => {
    if (part === 'key' && event.key === 'Enter' && !event.shiftKey) event.preventDefault();
  };
  follow();

  /** @returns {object} the fields of the request */
  function read() {
    if (original && form.value === first.form && box.value === unedited) return {};
    if (form.value === 'empty') return { [part]: '' };
    if (form.value === 'none' || (part === 'key' && !box.value)) return { [part]: null };
    if (form.value === 'original') return { [part]: box.value, [`${part}Schema`]: { original: true } };
    if (form.value === 'schema') {
      return { [part]: box.value, [`${part}Schema`]: { subject: subject.value.trim() || `${topic()}-${part}`, version: optionalNumber(version), message: message.value.trim() } };
    }
    return { [part]: withLineEndsOf(first.text, box.value), [`${part}Encoding`]: form.value };
  }

  return { element: h('div', { className: 'part' }, h('div', { className: 'part-title' }, h('span', {}, title), form), box, tooLong, schema), read };
}

/**
 * Gives edited text the line ends that it had: its own to each line before and after the edit, and the first line's to those between.
 * @param {string} original
 * @param {string} edited has only line feeds
 */
function withLineEndsOf(original, edited) {
  const [old, ends, lines] = [original.split(/\r\n?|\n/), original.match(/\r\n?|\n/g) ?? [], edited.split('\n')];
  const changed = lines.findIndex((line, i) => line !== old[i]);
  const shift = old.length - lines.length;
  return lines.map((line, i) => (i === lines.length - 1 ? line : line + ((changed < 0 || i <= changed ? ends[i] : ends[i + shift]) ?? ends[0] ?? '\n'))).join('');
}

/** @param {LogRecord} [original] */
export function headersEditor(original) {
  const stored = original?.headers.slice(0, maxShownHeaders) ?? [];
  const hidden = (original?.headers.length ?? 0) - stored.length;
  const kept = stored.map(() => h('input', { type: 'checkbox', name: 'keep', checked: true }));
  const added = h('textarea', { name: 'headers', rows: 2, placeholder: 'name=value' });
  /** @param {Bytes} bytes */
  const show = (bytes) => (bytes?.size
    ? `${bytes.format === 'hex' ? '0x' : ''}${bytes.text.slice(0, shownHeaderCharacters)}${bytes.text.length > shownHeaderCharacters ? '…' : ''}`
    : h('span', { className: 'faint' }, bytes ? 'empty' : 'null'));
  const list = stored.length > 0 && h('div', { className: 'part' }, h('div', { className: 'part-title' }, 'Headers to keep'),
    h('div', { className: 'card kept' },
      ...stored.map(({ key, value }, i) => h('label', { className: 'tick' }, kept[i], h('code', {}, show(key), '=', show(value)))),
      hidden > 0 && h('p', { className: 'faint' }, `And ${plural(hidden, 'more header')}.`)));

  function read() {
    const copies = Array.from({ length: stored.length + hidden }, (_, copy) => ({ copy })).filter(({ copy }) => kept[copy]?.checked ?? true);
    const more = pairs(added).map(([key, value]) => ({ key, value }));
    return more.length || copies.length < stored.length + hidden ? [...copies, ...more] : undefined;
  }
  return { element: h('div', { className: 'stack' }, list, field(original ? 'Headers to add, one a line' : 'Headers, one a line', added)), read };
}
