// One group: why it is behind, its members and its history, and the form that evicts from it.
/** @import {Column} from '../table.js' */
/** @import {GroupDetail, Member, Place, Rebalance} from '../types.js' */
import { call, path, watch } from '../api.js';
import { lagChart } from '../chart.js';
import { openDialog } from '../dialog.js';
import { h, patch } from '../dom.js';
import { count, duration, plural, rate } from '../format.js';
import { button, catchUp, figure, figures, findingCards, groupState, heading, link } from '../parts.js';
import { table } from '../table.js';
import { resetOffsets } from './reset.js';

const maxFindings = 20;
const maxAssignedTopics = 5;

/** @type {Column<Place>[]} */
const placeColumns = [
  { title: 'Topic', value: (p) => p.topic, cell: (p) => link('topics', p.topic) },
  { title: 'Partition', numeric: true, value: (p) => p.partition, cell: (p) => p.partition },
  { title: 'Committed', numeric: true, value: (p) => p.committed },
  { title: 'Fetched', numeric: true, value: (p) => p.fetched },
  { title: 'End', numeric: true, value: (p) => p.end },
  { title: 'Lag', numeric: true, value: (p) => p.lag },
  { title: 'Behind by', numeric: true, value: (p) => p.lagSeconds, cell: (p) => figure(duration(p.lagSeconds)) },
  { title: 'Member', value: (p) => p.member, cell: (p) => h('code', { className: 'faint' }, p.member || '–') },
];

/** @type {Column<Rebalance>[]} */
const rebalanceColumns = [
  { title: 'When', value: (r) => r.ageSeconds, cell: (r) => `${duration(r.ageSeconds)} ago` },
  { title: 'Generation', value: (r) => r.generation },
  { title: 'Cause', value: (r) => r.cause },
  { title: 'Member', value: (r) => r.member, cell: (r) => h('code', { className: 'faint' }, r.member) },
  { title: 'Reason given', value: (r) => r.reason },
];

/**
 * @param {(member: Member) => void} evict
 * @returns {Column<Member>[]}
 */
function memberColumns(evict) {
  /** @param {Member} member */
  function assigned(member) {
    const topics = Object.entries(member.assigned).map(([topic, partitions]) => `${topic}: ${partitions.sort((a, b) => a - b).join(', ')}`);
    const rest = topics.splice(maxAssignedTopics).length;
    return topics.join('; ') + (rest ? `; and ${plural(rest, 'more topic')}` : '') || 'nothing';
  }
  return [
    { title: 'Member', value: (m) => m.id, cell: (m) => h('code', {}, m.id) },
    { title: 'Client', value: (m) => m.clientId + (m.instanceId && ` (instance ${m.instanceId})`) },
    { title: 'Host', value: (m) => m.host },
    { title: 'Assigned', value: assigned },
    { title: '', numeric: true, value: () => 0, cell: (m) => h('button', { className: 'danger', ariaLabel: `Evict ${m.id}`, onclick: () => evict(m) }, 'Evict') },
  ];
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
export function groupPage(name, signal) {
  /** @type {Place[]} */
  let known = [];
  const state = h('span');
  const about = h('span');
  const summary = h('div');
  const places = table(placeColumns, { name: '', none: 'The group has no partitions and no commits.' });
  const members = table(memberColumns((member) => evict(name, member, refresh)), { name: 'members', none: 'The group has no members.' });
  const rebalances = table(rebalanceColumns, { name: 'rebalances', none: 'The coordinator has seen no rebalance.' });
  const body = h('div', { hidden: true }, summary,
    h('h2', {}, 'Members'), members.element, h('h2', {}, 'Partitions'), places.element, h('h2', {}, 'Rebalances'), rebalances.element);
  const refresh = watch(path('groups', name), signal, (/** @type {GroupDetail} */ group) => {
    known = group.partitions;
    body.hidden = false;
    patch(state, groupState(group.state));
    patch(about, `A ${group.type} group with ${plural(group.members, 'member')}, coordinated by broker ${group.coordinator}`);
    patch(summary,
      figures({
        Lag: count(group.lag), 'Behind by': duration(group.lagSeconds), Produced: rate(group.produceRate), Consumed: rate(group.consumeRate),
        'Catches up': catchUp(group.catchUpSeconds),
      }),
      ...findingCards(group.findings.slice(0, maxFindings)),
      group.findings.length > maxFindings && h('p', { className: 'faint' }, `And ${plural(group.findings.length - maxFindings, 'lesser finding')}.`),
      h('h2', {}, 'Lag in records'), lagChart(group.lagHistory));
    members.show(group.memberList);
    places.show(group.partitions);
    rebalances.show(group.rebalances);
  });
  return h('div', {}, heading(name, { state, about, actions: [button('Reset offsets', () => resetOffsets(name, known, refresh))] }), body);
}

/**
 * @param {string} group
 * @param {Member} member
 * @param {() => Promise<void>} refresh
 */
function evict(group, member, refresh) {
  async function act() {
    await call(path('groups', group, 'members', member.id), { method: 'DELETE' });
    await refresh();
    return `Evicted ${member.id}.`;
  }
  openDialog({ title: 'Evict this member?', verb: 'Evict', danger: true, act }, h('code', {}, member.id),
    h('p', {}, 'Its partitions go to the other members now, without waiting for its session to end. If it is still alive, it joins again.'));
}
