// The cluster and its brokers.
/** @import {Column} from '../table.js' */
/** @import {Broker, Disk} from '../types.js' */
import { watch } from '../api.js';
import { h, patch } from '../dom.js';
import { count, size } from '../format.js';
import { badge, figures, heading, well } from '../parts.js';
import { table } from '../table.js';

/** @type {Column<Broker>[]} */
const columns = [
  { title: 'Broker', value: (b) => b.id },
  { title: 'State', value: (b) => b.state, cell: (b) => (b.state === 'up' ? well('Up') : b.state === 'down' ? badge('Down', 'critical') : badge('Stopping', 'warning')) },
  { title: 'Listeners', value: (b) => b.listeners.join(), cell: (b) => h('div', {}, ...b.listeners.map((listener) => h('div', {}, h('code', {}, listener)))) },
  { title: 'Rack', value: (b) => b.rack || '–' },
  { title: 'Leaders', numeric: true, value: (b) => b.leaders },
  { title: 'Replicas', numeric: true, value: (b) => b.replicas },
  { title: 'Out of sync', numeric: true, value: (b) => b.outOfSync },
  {
    title: 'Disk', numeric: true, value: (b) => Math.min(...b.disks.map((disk) => disk.usableBytes)),
    cell: (b) => h('div', {}, ...b.disks.map((disk) => h('div', { title: disk.path }, ...space(disk)))),
  },
];

/** @param {Disk} disk */
function space({ usableBytes, totalBytes }) {
  if (totalBytes <= 0) return [h('span', { className: 'faint' }, 'unknown')];
  const used = h('span');
  used.style.width = `${100 * (1 - usableBytes / totalBytes)}%`;
  return [`${size(usableBytes)} free of ${size(totalBytes)}`, h('span', { className: 'meter', ariaHidden: 'true' }, used)];
}

/** @param {AbortSignal} signal */
export function brokersPage(signal) {
  const about = h('span');
  const summary = h('div');
  const list = table(columns, { name: '', none: 'No broker has registered.' });
  watch('brokers', signal, (/** @type {{clusterId: string, node: number, principal: string, brokers: Broker[]}} */ { clusterId, node, principal, brokers }) => {
    /** @param {'leaders' | 'replicas' | 'outOfSync'} key */
    const total = (key) => count(brokers.reduce((sum, b) => sum + b[key], 0));
    const up = brokers.filter((b) => b.state === 'up').length;
    patch(about, `Cluster ${clusterId}, seen from broker ${node} as ${principal}`);
    patch(summary, figures({
      'Brokers up': h('span', { className: up < brokers.length ? 'critical' : '' }, `${up} of ${brokers.length}`),
      'Partitions led': total('leaders'), Replicas: total('replicas'), 'Out of sync': total('outOfSync'),
    }));
    list.show(brokers);
  });
  return h('div', {}, heading('Brokers', { about }), summary, list.element);
}
