// The cluster's recent changes and denials, newest first.
/** @import {Column} from '../table.js' */
import { report } from '../api.js';
import { h, patch } from '../dom.js';
import { count, time } from '../format.js';
import { badge, heading } from '../parts.js';
import { table } from '../table.js';
import { href } from '../view.js';
import { guarded } from './guarded.js';

/** @typedef {{time: string, node: number, kind: string, resource: string, outcome: string, principal?: string, address?: string, details?: Record<string, string>, count?: number}} Event */

const limit = 1000;

// The broker picks the kinds, so that a flood of one cannot crowd out the others.
const tabs = [
  { id: 'all', label: 'All', kinds: '' },
  { id: 'denials', label: 'Denials', kinds: 'access,login' },
  { id: 'access', label: 'Access', kinds: 'acl,user,quota,token' },
  { id: 'topics', label: 'Topics', kinds: 'topic,partitions,setting,records,schema,registry' },
  { id: 'groups', label: 'Groups', kinds: 'group,offsets,member,transaction' },
  { id: 'cluster', label: 'Cluster', kinds: 'cluster,broker,controller,voter,leader,isr,reassignment' },
];

/** @type {Column<Event>[]} */
const columns = [
  { title: 'Time', value: (e) => Date.parse(e.time), cell: (e) => h('span', { className: 'nowrap faint' }, time(Date.parse(e.time)).slice(0, -4)) },
  {
    title: 'Event', vital: true, value: (e) => e.kind,
    cell: (e) => h('span', { className: e.outcome === 'denied' ? 'badges nowrap critical' : 'badges nowrap' }, e.kind,
      e.outcome === 'unknown' && badge('outcome unknown', 'warning'), e.count ? badge(`${count(e.count)} times`, 'faint') : ''),
  },
  { title: 'Resource', vital: true, value: (e) => e.resource, cell: (e) => h('div', { className: 'resource' }, e.resource) },
  {
    title: 'By', vital: true, value: (e) => e.principal ?? '',
    cell: (e) => h('span', { className: 'pairs' }, e.principal, e.address && h('span', { className: 'faint' }, e.address)),
  },
  {
    title: 'Details', vital: true, value: (e) => Object.keys(e.details ?? {}).join(),
    cell: (e) => h('span', { className: 'event-details' }, ...Object.entries(e.details ?? {}).flatMap(([name, value]) => [h('span', { className: 'faint' }, `${name}\u00a0`), `${value} `])),
  },
];

/**
 * @param {AbortSignal} signal
 * @param {string} [id]
 */
export function eventsPage(signal, id) {
  const shown = tabs.find((tab) => tab.id === id) ?? tabs[0];
  const about = h('span', {}, 'Changes and denials, newest first.');
  const list = table(columns, {
    name: '', filter: 'Filter events', none: 'No such event has been recorded.',
    key: (e) => [e.time, e.node, e.kind, e.resource, e.principal, e.address, ...Object.entries(e.details ?? {}).flat()].join(' '),
  });
  const links = tabs.map((tab) => h('a', { href: href(['events', tab.id]), ariaCurrent: tab === shown ? 'page' : null }, tab.label));
  const { element } = guarded(`events?limit=${limit}&kind=${shown.kinds}`, signal, {
    what: 'the events', content: [h('nav', { ariaLabel: 'Kinds of event' }, ...links), list.element],
    show(/** @type {{events: Event[], more: boolean, unanswered: {node: number}[]}} */ { events, more, unanswered }) {
      patch(about, more ? `The newest ${count(limit)} changes and denials. klamm events lists older ones.` : 'Changes and denials, newest first.');
      report(list, unanswered.length ? `Events may be missing, since no answer came from node ${unanswered.map(({ node }) => node).join(', ')}.` : '');
      list.show(events.reverse());
    },
  });
  signal.addEventListener('abort', () => report(list, ''));
  return h('div', {}, heading('Events', { about }), element);
}
