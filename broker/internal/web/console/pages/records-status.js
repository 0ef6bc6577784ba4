// Says what the list of records holds, and what it leaves out.
/** @import {Search} from './records-search.js' */
/** @import {Tail} from './records-tail.js' */
import { h } from '../dom.js';
import { count, plural } from '../format.js';
import { badge } from '../parts.js';

/**
 * @param {Search} search
 * @param {{running: boolean, filtered: boolean, newestFirst: boolean}} how
 */
export function searchStatus({ records, scanned, remaining, done, topicId }, { running, filtered, newestFirst }) {
  const found = plural(records.length, 'record');
  if (!topicId) return [running ? 'Reading…' : ''];
  if (done) return records.length || filtered ? [`${found}${filtered ? ` of ${count(scanned)} searched` : ''}, ${newestFirst ? 'newest' : 'oldest'} first`] : [];
  return [
    h('progress', { value: scanned / (scanned + remaining), ariaLabel: 'Searched' }),
    `${running ? 'Searching' : 'Stopped'}: ${found} of ${count(scanned)} searched, and up to ${count(remaining)} to go`,
  ];
}

/** @param {Tail} tail */
export function tailStatus({ state, reason, notice, dropped }) {
  const [mark, words] = {
    live: [badge('Live', 'good'), 'New records appear at the top.'],
    paused: [badge('Paused', 'faint'), 'Live tail goes on from here.'],
    connecting: [badge('Connecting', 'warning'), reason],
    deleted: [badge('Not live', 'critical'), 'The topic has been deleted. If it is created again, the tail starts afresh.'],
    ended: [badge('Not live', 'critical'), reason],
  }[state];
  return [mark, words, notice && h('span', { className: 'warning' }, ` ${notice}`), dropped > 0 && ` The list is full, so ${plural(dropped, 'record')} moved to the older pages.`];
}

/** @param {{aborted: number, open: number}} hidden */
export function hiddenStatus({ aborted, open }) {
  const parts = [aborted && `${plural(aborted, 'record')} of aborted transactions`, open && `${plural(open, 'record')} of open transactions`].filter(Boolean);
  return parts.length ? `Hidden: ${parts.join(' and ')}.` : '';
}
