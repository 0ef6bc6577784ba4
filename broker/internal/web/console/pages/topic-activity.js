// Who reads a topic, and how fast it is written and read.
/** @import {Column} from '../table.js' */
/** @import {Group} from '../types.js' */
import { path, watch } from '../api.js';
import { rateChart } from '../chart.js';
import { h, patch } from '../dom.js';
import { rate } from '../format.js';
import { catchUp, figure, groupState, lagCell, link } from '../parts.js';
import { table } from '../table.js';

/** @type {Column<Group>[]} */
const groupColumns = [
  { title: 'Group', value: (g) => g.group, cell: (g) => link('groups', g.group) },
  { title: 'State', value: (g) => g.state, cell: (g) => groupState(g.state) },
  { title: 'Members', numeric: true, value: (g) => g.members },
  { title: 'Lag here', numeric: true, value: (g) => g.lag ?? Number.MAX_VALUE, cell: (g) => lagCell(g.lag), vital: true },
  { title: 'Consumed', numeric: true, value: (g) => g.consumeRate ?? -1, cell: (g) => figure(rate(g.consumeRate)) },
  { title: 'Catches up', numeric: true, value: (g) => (typeof g.catchUpSeconds === 'number' ? g.catchUpSeconds : Number.MAX_VALUE), cell: (g) => catchUp(g.catchUpSeconds), vital: true },
];

/**
 * @param {string} topic
 * @param {AbortSignal} signal
 */
export function groupsTab(topic, signal) {
  const list = table(groupColumns, { name: '', none: 'No group that you may see is known to read this topic.' });
  watch(path('topics', topic, 'groups'), signal, ({ groups }) => list.show(groups), () => list.show([]));
  return list.element;
}

/**
 * @param {string} topic
 * @param {AbortSignal} signal
 */
export function ratesTab(topic, signal) {
  const region = h('div');
  /** @type {{ageSeconds: number, produceRate: ?number, consumeRate: ?number}[]} */
  let rates = [];
  /** @param {'produceRate' | 'consumeRate'} which */
  const points = (which) => rates.map((point) => ({ ageSeconds: point.ageSeconds, value: point[which] }));
  const draw = () => patch(region,
    h('h2', {}, 'Records produced a second'), rateChart('Producing', points('produceRate')),
    h('h2', {}, 'Records consumed a second, by its groups’ commits'), rateChart('Consuming', points('consumeRate')));
  watch(path('topics', topic, 'rates'), signal, (answer) => {
    ({ rates } = answer);
    draw();
  }, () => patch(region));
  addEventListener('resize', draw, { signal });
  return region;
}
