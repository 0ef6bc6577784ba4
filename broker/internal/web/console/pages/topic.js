// One topic: its figures, and the tabs for its records, partitions, groups, rates and settings.
/** @import {Column} from '../table.js' */
/** @import {Partition, Topic} from '../types.js' */
import { path, watch } from '../api.js';
import { h, patch } from '../dom.js';
import { count, rate, size } from '../format.js';
import { badge, button, empty, figure, figures, heading, topicHealth } from '../parts.js';
import { table } from '../table.js';
import { href, parameter } from '../view.js';
import { produceTo } from './produce.js';
import { recordBrowser } from './records.js';
import { groupsTab, ratesTab } from './topic-activity.js';
import { addPartitions, deleteTopic, emptyTopic } from './topic-changes.js';
import { settingsTab } from './topic-settings.js';

const tabs = { records: 'Records', partitions: 'Partitions', groups: 'Groups', rates: 'Rates', settings: 'Settings' };

/** @type {Column<Partition>[]} */
const partitionColumns = [
  { title: 'Partition', value: (p) => p.partition },
  { title: 'Leader', value: (p) => p.leader, cell: (p) => (p.leader < 0 ? badge('none', 'critical') : p.leader) },
  { title: 'Replicas', value: (p) => p.replicas.join(', ') },
  { title: 'In sync', value: (p) => p.isr.length, cell: (p) => h('span', { className: p.isr.length < p.replicas.length ? 'warning' : '' }, p.isr.join(', ')) },
  { title: 'First offset', numeric: true, value: (p) => p.start ?? -1 },
  { title: 'End offset', numeric: true, value: (p) => p.end ?? -1 },
  { title: 'Segments', numeric: true, value: (p) => p.segments ?? -1 },
  { title: 'Size', numeric: true, value: (p) => p.sizeBytes ?? -1, cell: (p) => figure(size(p.sizeBytes)) },
];

/**
 * @param {string} name
 * @param {string} tab
 * @param {AbortSignal} signal
 */
export function topicPage(name, tab, signal) {
  let partitionCount = 0;
  const health = h('span', { className: 'badges' });
  const about = h('span');
  const summary = h('div');
  const partitions = table(partitionColumns, { name: '', none: 'The topic has no partitions.' });
  const records = tab === 'records' ? recordBrowser(name, signal) : undefined;
  const done = () => Promise.all([refresh(), records?.reload()]);
  const grow = button('Add partitions', () => addPartitions(name, partitionCount, done));
  const remove = button('Delete', () => deleteTopic(name), 'danger');
  const actions = [button('Empty', () => emptyTopic(name, done), 'danger'), remove, button('Produce', () => produceTo(name, { done }), 'primary')];
  /** @param {boolean} offered */
  const offerChanges = (offered) => [grow, ...actions].forEach((action) => (action.hidden = !offered));

  function content() {
    if (tab === 'groups') return groupsTab(name, signal);
    if (tab === 'rates') return ratesTab(name, signal);
    if (tab === 'settings') return settingsTab(name, signal);
    return records?.element ?? h('div', {}, partitions.element, h('div', { className: 'bar after' }, grow));
  }
  const links = Object.entries(tabs).map(([id, label]) => h('a', { href: href(['topics', name, id]), ariaCurrent: id === tab ? 'page' : null }, label));
  const body = h('div', {}, h('nav', { ariaLabel: 'Topic' }, ...links), content());

  const refresh = watch(path('topics', name), signal, (/** @type {Topic} */ topic) => {
    partitionCount = topic.partitionCount;
    body.hidden = false;
    offerChanges(!topic.internal && !topic.mirror);
    remove.hidden = topic.internal;
    body.classList.toggle('mirrored', Boolean(topic.mirror));
    patch(health, topicHealth(topic), topic.mirror && badge('mirrored', 'faint'));
    patch(about, `${topic.internal ? 'An internal topic' : 'A topic'} with the id ${topic.id}`,
      topic.mirror && h('span', {}, '. The mirror ', h('a', { href: href(['mirrors']) }, topic.mirror), ' alone writes to it.'));
    patch(summary, figures({
      Partitions: count(topic.partitionCount), Replicas: topic.replicas, Records: count(topic.records),
      Produced: rate(topic.produceRate), Size: size(topic.sizeBytes),
    }));
    partitions.show(topic.partitions);
    records?.topicIs(topic);
  }, (failure) => {
    // A tail waits for its topic to come back, and says so.
    body.hidden = !(failure.status === 404 && parameter('live'));
    offerChanges(false);
    [health, about].forEach((region) => patch(region));
    patch(summary, empty({ title: failure.status === 404 ? 'There is no such topic' : 'You may not see this topic', hint: failure.message }));
  });
  offerChanges(false);
  return h('div', {}, heading(name, { state: health, about, actions }), summary, body);
}
