// The mirrors, and how far each of their topics is behind its source.
/** @import {Column} from '../table.js' */
import { h } from '../dom.js';
import { duration, plural } from '../format.js';
import { badge, heading, lagCell, link, well } from '../parts.js';
import { table } from '../table.js';
import { guarded } from './guarded.js';

/** @typedef {{name: string, state: string, trouble?: string, lagRecords: ?number, lagSeconds: ?number}} Copy */
/** @typedef {{name: string, reason: string}} LeftOut */
/** @typedef {Copy & {from: string, topics: (Copy & {missed?: number})[], leftTopics: LeftOut[], leftGroups: LeftOut[]}} Mirror */

/** @param {Copy} copy */
function stateOf({ state, trouble }) {
  const shown = state === 'copying' && !trouble ? well(state) : badge(state, state === 'stopped' ? 'critical' : state === 'promoted' ? 'faint' : 'warning');
  return h('div', {}, shown, trouble && h('div', { className: 'wraps faint' }, trouble));
}

/**
 * @template {Copy} Row
 * @returns {Column<Row>[]}
 */
function progressColumns() {
  return [
    { title: 'State', vital: true, value: (c) => c.state, cell: stateOf },
    { title: 'Lag', numeric: true, vital: true, value: (c) => c.lagRecords ?? -1, cell: (c) => c.state === 'copying' && lagCell(c.lagRecords) },
    {
      title: 'Behind by', numeric: true, vital: true, value: (c) => c.lagSeconds ?? -1,
      cell: (c) => c.state === 'copying' && c.lagSeconds !== null && h('span', {}, h('span', { className: 'narrow faint' }, 'behind by '), duration(c.lagSeconds)),
    },
  ];
}

/** @param {AbortSignal} signal */
export function mirrorsPage(signal) {
  /** @type {Column<Mirror>[]} */
  const mirrorColumns = [
    { title: 'Mirror', value: (m) => m.name },
    { title: 'Source', value: (m) => m.from, cell: (m) => h('div', {}, ...m.from.split(',').map((address) => h('div', { className: 'nowrap' }, h('code', {}, address)))) },
    { title: 'Topics', numeric: true, value: (m) => m.topics.length },
    ...progressColumns(),
  ];
  /** @type {Column<Copy & {mirror: string, missed?: number}>[]} */
  const topicColumns = [
    { title: 'Topic', value: (t) => t.name, cell: (t) => h('span', { className: 'badges' }, link('topics', t.name), t.missed ? badge(`${plural(t.missed, 'record')} missed`, 'warning') : '') },
    { title: 'Mirror', value: (t) => t.mirror },
    ...progressColumns(),
  ];
  const mirrors = table(mirrorColumns, {
    name: 'mirrors',
    none: { title: 'There are no mirrors', hint: 'A mirror copies topics from another cluster, at their offsets.', command: 'klamm mirror create old --from kafka-1:9092' },
  });
  const topics = table(topicColumns, { name: '', none: 'No topic is being copied.', filter: 'Filter topics' });
  const left = table([
    { title: 'Name', value: (/** @type {LeftOut & {kind: string, mirror: string}} */ l) => `${l.kind} ${l.name}` },
    { title: 'Mirror', value: (l) => l.mirror },
    { title: 'Reason', vital: true, value: (l) => l.reason, cell: (l) => h('span', { className: 'wraps' }, l.reason) },
  ], { name: 'left', none: 'Nothing is left out.', key: (l) => `${l.mirror} ${l.kind} ${l.name}` });
  const topicsPart = h('div', {}, h('h2', {}, 'Topics'), topics.element);
  const leftPart = h('div', {}, h('h2', {}, 'Left out'), left.element);

  /** @param {{mirrors: Mirror[]}} answer */
  function show({ mirrors: all }) {
    const leftOut = all.flatMap(({ name: mirror, leftTopics, leftGroups }) => [
      ...leftTopics.map((l) => ({ ...l, mirror, kind: 'topic' })), ...leftGroups.map((l) => ({ ...l, mirror, kind: 'group' }))]);
    mirrors.show(all);
    topics.show(all.flatMap((m) => m.topics.map((t) => ({ ...t, mirror: m.name }))).sort((a, b) => Number(!a.trouble) - Number(!b.trouble)));
    left.show(leftOut);
    topicsPart.hidden = all.length === 0;
    leftPart.hidden = leftOut.length === 0;
  }
  const { element } = guarded('mirrors', signal, { what: 'the mirrors', show, content: [mirrors.element, topicsPart, leftPart] });
  return h('div', {}, heading('Mirrors', { about: 'A mirrored topic can be read, and takes writes once it is promoted.' }), element);
}
