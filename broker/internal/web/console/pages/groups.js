// The list of groups, those with findings first.
/** @import {Column} from '../table.js' */
/** @import {Finding, Group, Report} from '../types.js' */
import { watch } from '../api.js';
import { h, patch } from '../dom.js';
import { count, duration, plural, rate } from '../format.js';
import { badge, catchUp, empty, figure, groupState, heading, lagCell, link } from '../parts.js';
import { compare, table } from '../table.js';

/** @typedef {Group & {findings: Finding[]}} Row */

/** @param {Row} group */
function troubles({ findings, offline }) {
  return findings.length + Number(offline > 0);
}

/** @type {Column<Row>[]} */
const columns = [
  { title: 'Group', value: (g) => g.group, cell: (g) => link('groups', g.group) },
  { title: 'State', value: (g) => g.state, cell: (g) => groupState(g.state) },
  { title: 'Members', numeric: true, value: (g) => g.members },
  { title: 'Lag', numeric: true, vital: true, value: (g) => g.lag ?? Number.MAX_VALUE, cell: (g) => lagCell(g.lag) },
  { title: 'Behind by', numeric: true, value: (g) => g.lagSeconds ?? Number.MAX_VALUE, cell: (g) => figure(duration(g.lagSeconds)) },
  { title: 'Produced', numeric: true, value: (g) => g.produceRate ?? -1, cell: (g) => figure(rate(g.produceRate)) },
  { title: 'Consumed', numeric: true, value: (g) => g.consumeRate ?? -1, cell: (g) => figure(rate(g.consumeRate)) },
  { title: 'Catches up', numeric: true, value: (g) => (typeof g.catchUpSeconds === 'number' ? g.catchUpSeconds : Number.MAX_VALUE), cell: (g) => catchUp(g.catchUpSeconds) },
  {
    title: 'Findings', vital: true, value: (g) => -troubles(g),
    cell: (g) => troubles(g) > 0 && h('span', { className: 'badges' }, g.offline > 0 && badge(`${plural(g.offline, 'partition')} offline`, 'critical'),
      ...[...Map.groupBy(g.findings, (finding) => finding.kind)].map(([kind, [worst]]) => badge(kind, worst.severity))),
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
  const unseen = empty({ title: 'No group can be seen', hint: 'There may be some on the brokers that do not answer.' });
  unseen.hidden = true;
  watch('groups', signal, (/** @type {Report} */ { groups, findings, gaps }) => {
    const about = Map.groupBy(findings.filter((finding) => finding.group), (finding) => finding.group);
    const rows = groups.map((g) => ({ ...g, findings: about.get(g.group) ?? [] }));
    const ailing = rows.filter(troubles).length;
    patch(total, plural(groups.length, 'group'), gaps && ' that can be seen', ailing > 0 && `, ${count(ailing)} with findings`);
    list.element.hidden = Boolean(gaps) && !groups.length;
    unseen.hidden = !list.element.hidden;
    // Sorting by the lag itself would have healthy groups change places at every commit.
    list.show(rows.sort((a, b) => troubles(b) - troubles(a) || compare(a.group, b.group)));
  });
  return h('div', {}, heading('Groups', { about: total }), list.element, unseen);
}
