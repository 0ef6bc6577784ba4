// One group: why it is behind, its members and its history, and the forms that evict from it and delete it.
/** @import {Column} from '../table.js' */
/** @import {GroupDetail, Member, Place, Rebalance} from '../types.js' */
import { call, named, watch } from '../api.js';
import { lagChart } from '../chart.js';
import { openDialog } from '../dialog.js';
import { h, patch } from '../dom.js';
import { count, duration, plural, rate } from '../format.js';
import { badge, button, catchUp, empty, figure, figures, findingCards, groupState, heading, lagCell, link } from '../parts.js';
import { table } from '../table.js';
import { href, route } from '../view.js';
import { resetOffsets } from './reset.js';

const maxFindings = 20;
const maxAssignedTopics = 5;

/** @type {Column<Place>[]} */
const placeColumns = [
  { title: 'Topic', value: (p) => p.topic, cell: (p) => link('topics', p.topic) },
  { title: 'Partition', numeric: true, value: (p) => p.partition, cell: (p) => p.partition },
  { title: 'Committed', numeric: true, value: (p) => p.committed },
  { title: 'Fetched', numeric: true, value: (p) => p.fetched },
  { title: 'End', numeric: true, value: (p) => p.end ?? -1 },
  { title: 'Lag', numeric: true, vital: true, value: (p) => p.lag ?? Number.MAX_VALUE, cell: (p) => (p.offline ? badge('offline', 'critical') : lagCell(p.lag)) },
  { title: 'Behind by', numeric: true, value: (p) => p.lagSeconds ?? Number.MAX_VALUE, cell: (p) => figure(duration(p.lagSeconds)) },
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

/** @param {Member} member */
function memberName({ id, silentSeconds }) {
  return h('span', { className: 'badges' }, h('code', {}, id), silentSeconds !== undefined && badge(`silent for ${duration(silentSeconds)}`, 'critical'));
}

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
    { title: 'Member', value: (m) => m.id, cell: memberName },
    { title: 'Client', value: (m) => m.clientId + (m.instanceId && ` (instance ${m.instanceId})`) },
    { title: 'Host', value: (m) => m.host },
    { title: 'Assigned', value: assigned },
    { title: '', numeric: true, vital: true, value: () => 0, cell: (m) => h('button', { className: 'danger', ariaLabel: `Evict ${m.id}`, onclick: () => evict(m) }, 'Evict') },
  ];
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
export function groupPage(name, signal) {
  /** @type {GroupDetail | undefined} */
  let known;
  const state = h('span');
  const about = h('span');
  const summary = h('div');
  const absent = h('div');
  const places = table(placeColumns, { name: '', none: 'The group has no partitions and no commits.', key: (p) => `${p.topic}-${p.partition}` });
  const members = table(memberColumns((member) => evict(name, member, refresh)), { name: 'members', none: 'The group has no members.' });
  const rebalances = table(rebalanceColumns, { name: 'rebalances', none: 'The coordinator has seen no rebalance.', key: (r) => `${r.generation} ${r.cause} ${r.member}` });
  const body = h('div', { hidden: true }, summary,
    h('h2', {}, 'Members'), members.element, h('h2', {}, 'Partitions'), places.element, h('h2', {}, 'Rebalances'), rebalances.element);
  const actions = h('div', { className: 'badges', hidden: true },
    button('Reset offsets', () => known && resetOffsets(name, known.partitions, refresh)), button('Delete', () => known && deleteGroup(known), 'danger'));

  /** @param {GroupDetail} group */
  function show(group) {
    known = group;
    body.hidden = actions.hidden = false;
    patch(absent);
    patch(state, groupState(group.state));
    patch(about, `A ${group.type} group with ${plural(group.members, 'member')}, coordinated by broker ${group.coordinator}`);
    patch(summary,
      figures({
        Lag: lagOf(group), 'Behind by': duration(group.lagSeconds), Produced: rate(group.produceRate), Consumed: rate(group.consumeRate),
        'Catches up': catchUp(group.catchUpSeconds),
      }),
      ...findingCards(group.findings.slice(0, maxFindings)),
      group.findings.length > maxFindings && h('p', { className: 'faint' }, `And ${plural(group.findings.length - maxFindings, 'lesser finding')}.`),
      h('h2', {}, 'Lag in records'), lagChart(group.lagHistory));
    members.show(group.memberList);
    places.show(group.partitions);
    rebalances.show(group.rebalances);
  }

  const refresh = watch(named('groups', name), signal, show, ({ status, message }) => {
    body.hidden = actions.hidden = true;
    patch(state);
    patch(about);
    patch(absent, empty(status === 404 ? { title: 'There is no such group', hint: 'It may have been deleted, or its offsets may have expired.' } : message));
  });
  return h('div', {}, heading(name, { state, about, actions: [actions] }), absent, body);
}

/** @param {GroupDetail} group */
function lagOf({ lag, knownLag }) {
  if (lag !== null) return count(lag);
  return h('span', { className: 'warning' }, 'unknown', knownLag > 0 && h('small', { className: 'faint' }, ` ≥\u00a0${count(knownLag)}`));
}

/** @param {GroupDetail} group */
function deleteGroup({ group, members, partitions }) {
  async function act() {
    await call(named('groups', group), { method: 'DELETE' });
    if (route().join() === `groups,${group}`) location.hash = href(['groups']);
    return `Deleted ${group}.`;
  }
  const offsets = partitions.filter((p) => p.committed >= 0).length;
  openDialog({ title: `Delete the group ${group}?`, verb: 'Delete', danger: true, act },
    h('p', {}, `Its offsets in ${plural(offsets, 'partition')} are deleted with it, for good. A consumer that joins it later starts where its reset policy says.`),
    members > 0 && h('p', { className: 'problem warning' }, `The group has ${plural(members, 'member')}. Only a group with none can be deleted.`));
}

/**
 * @param {string} group
 * @param {Member} member
 * @param {() => Promise<void>} refresh
 */
function evict(group, member, refresh) {
  async function act() {
    await call(named('groups', group, 'members', member.id), { method: 'DELETE' });
    await refresh();
    return `Evicted ${member.id}.`;
  }
  openDialog({ title: 'Evict this member?', verb: 'Evict', danger: true, act }, h('code', {}, member.id),
    h('p', {}, 'Its partitions go to the other members now, without waiting for its session to end. If it is still alive, it joins again.'));
}
