// Offers a result as the lines of JSON that klamm produce --json reads.
/** @import {Source} from '../record.js' */
/** @import {LogRecord} from '../types.js' */
/** @import {Values} from '../view.js' */
import { address, path } from '../api.js';
import { copy } from '../clipboard.js';
import { h } from '../dom.js';
import { plural } from '../format.js';
import { button } from '../parts.js';
import { placeOf } from '../record.js';

const copyTimeoutMs = 30_000;

/**
 * @param {Source} source
 * @param {LogRecord[]} records those in the list
 * @param {Values} search the parameters for all that match
 */
export function exportButtons({ topic, topicId }, records, search) {
  if (!records.length) return [];
  const route = path('topics', topic, 'export');
  const listed = address(route, { records: records.map(placeOf).join(), topicId });
  async function lines() {
    const response = await fetch(listed, { signal: AbortSignal.timeout(copyTimeoutMs) });
    if (!response.ok) throw new Error((await response.json()).error);
    return response.text();
  }
  return [
    h('span', { className: 'faint' }, 'As JSON lines'),
    button('Copy these', () => copy(plural(records.length, 'record'), lines)),
    h('a', { className: 'button', href: listed.href, download: '' }, 'Download these'),
    h('a', { className: 'button', href: address(route, { ...search, topicId }).href, download: '' }, 'Download all pages'),
  ];
}
