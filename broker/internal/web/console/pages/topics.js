// The list of topics, and the form that creates one.
/** @import {Column} from '../table.js' */
/** @import {Topic} from '../types.js' */
import { call, path, watch } from '../api.js';
import { field, openDialog, optionalNumber, pairs, sideBySide } from '../dialog.js';
import { h, patch } from '../dom.js';
import { plural, rate, size } from '../format.js';
import { badge, button, figure, heading, link, topicHealth } from '../parts.js';
import { compare, table } from '../table.js';

/** @type {Column<Topic>[]} */
const columns = [
  { title: 'Topic', value: (t) => t.name, cell: (t) => h('span', { className: 'badges' }, link('topics', t.name), t.internal && badge('internal', 'faint')) },
  { title: 'Partitions', numeric: true, value: (t) => t.partitionCount },
  { title: 'Replicas', numeric: true, value: (t) => t.replicas },
  { title: 'Records', numeric: true, value: (t) => t.records },
  { title: 'Produced', numeric: true, value: (t) => t.produceRate, cell: (t) => figure(rate(t.produceRate)) },
  { title: 'Size', numeric: true, value: (t) => t.sizeBytes ?? -1, cell: (t) => figure(size(t.sizeBytes)) },
  { title: 'Health', numeric: true, value: (t) => 2 * t.offline + t.underReplicated, cell: topicHealth, vital: true },
];

/** @param {AbortSignal} signal */
export function topicsPage(signal) {
  const total = h('span');
  const list = table(columns, {
    name: '',
    none: { title: 'There are no topics yet', hint: 'Create one here, or just produce to it.', command: 'echo hello | klamm produce greetings' },
    filter: 'Filter topics',
  });
  watch('topics', signal, (/** @type {{topics: Topic[]}} */ { topics }) => {
    patch(total, `${plural(topics.length, 'topic')}, ${plural(topics.reduce((sum, t) => sum + t.partitionCount, 0), 'partition')}`);
    list.show(topics.sort((a, b) => Number(a.internal) - Number(b.internal) || compare(a.name, b.name)));
  });
  return h('div', {}, heading('Topics', { about: total, actions: [button('Create topic', createTopic, 'primary')] }), list.element);
}

function createTopic() {
  const name = h('input', { name: 'name', required: true, autocomplete: 'off' });
  const partitions = h('input', { name: 'partitions', type: 'number', min: '1', placeholder: 'The broker’s default' });
  const replicas = h('input', { name: 'replicas', type: 'number', min: '1', placeholder: 'The broker’s default' });
  const settings = h('textarea', { name: 'settings', rows: 3, placeholder: 'retention.ms=86400000' });
  async function act() {
    const body = { name: name.value, partitions: optionalNumber(partitions), replicas: optionalNumber(replicas), settings: Object.fromEntries(pairs(settings)) };
    await call('topics', { method: 'POST', body });
    location.hash = `#/${path('topics', name.value)}`;
    return `Created ${name.value}.`;
  }
  openDialog({ title: 'Create a topic', verb: 'Create', onEnter: true, act },
    field('Name', name), sideBySide(field('Partitions', partitions), field('Replicas', replicas)), field('Settings, one a line', settings));
}
