// The list of groups, those with findings first.
/** @import {Column} from '../table.js' */
/** @import {Finding, Group} from '../types.js' */
import { watch } from '../api.js';
import { h, patch } from '../dom.js';
import { count, duration, plural, rate } from '../format.js';
import { badge, catchUp, figure, groupState, heading, link } from '../parts.js';
import { compare, table } from '../table.js';

/** @type {Column<Group & {findings: Finding[]}>[]} */
const columns = [
  { title: 'Group', value: (g) => g.group, cell: (g) => link('groups', g.group) },
  { title: 'State', value: (g) => g.state, cell: (g) => groupState(g.state) },
  { title: 'Members', numeric: true, value: (g) => g.members },
  { title: 'Lag', numeric: true, value: (g) => g.lag },
  { title: 'Behind by', numeric: true, value: (g) => g.lagSeconds, cell: (g) => figure(duration(g.lagSeconds)) },
  { title: 'Produced', numeric: true, value: (g) => g.produceRate, cell: (g) => figure(rate(g.produceRate)) },
  { title: 'Consumed', numeric: true, value: (g) => g.consumeRate, cell: (g) => figure(rate(g.consumeRate)) },
  { title: 'Catches up', numeric: true, value: (g) => (g.catchUpSeconds === 'never' ? Number.MAX_VALUE : g.catchUpSeconds), cell: (g) => catchUp(g.catchUpSeconds) },
  {
    title: 'Findings', vital: true, value: (g) => -g.findings.length,
    cell: (g) => h('span', { className: 'badges' }, ...g.findings
      .filter((finding, i) => g.findings.findIndex((other) => other.kind === finding.kind) === i)
      .map((finding) => badge(finding.kind, finding.severity))),
  },
];

/** @param {AbortSignal} signal */
export function groupsPage(signal) {
  const total = h('span');
  const list = table(columns, {
    name: '',
    none: { title: 'There are no groups yet', hint: 'One appears when a consumer joins it or commits.', command: 'klamm consume orders --group billing' },
    filter: 'Filter groups',
  });
  watch('groups', signal, (/** @type {{groups: Group[], findings: Finding[]}} */ { groups, findings }) => {
    const rows = groups.map((g) => ({ ...g, findings: findings.filter((finding) => finding.group === g.group) }));
    const ailing = rows.filter((g) => g.findings.length).length;
    patch(total, plural(groups.length, 'group'), ailing > 0 && `, ${count(ailing)} with findings`);
    // Sorting by the lag itself would have healthy groups change places at every commit.
    list.show(rows.sort((a, b) => b.findings.length - a.findings.length || compare(a.group, b.group)));
  });
  return h('div', {}, heading('Groups', { about: total }), list.element);
}
