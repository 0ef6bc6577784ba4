// The list of topics, and the form that creates one.
/** @import {Column} from '../table.js' */
/** @import {Topic} from '../types.js' */
import { call, path, watch } from '../api.js';
import { field, openDialog, optionalNumber, pairs, sideBySide } from '../dialog.js';
import { h, patch } from '../dom.js';
import { plural, rate, size } from '../format.js';
import { badge, button, figure, heading, link, topicHealth } from '../parts.js';
import { showPreview } from '../preview.js';
import { compare, table } from '../table.js';
import { settingPreview } from './topic-settings.js';

/** @type {Column<Topic>[]} */
const columns = [
  { title: 'Topic', value: (t) => t.name, cell: (t) => h('span', { className: 'badges' }, link('topics', t.name), t.internal && badge('internal', 'faint'), t.mirror && badge('mirrored', 'faint')) },
  { title: 'Partitions', numeric: true, value: (t) => t.partitionCount },
  { title: 'Replicas', numeric: true, value: (t) => t.replicas },
  { title: 'Records', numeric: true, value: (t) => t.records ?? -1 },
  { title: 'Produced', numeric: true, value: (t) => t.produceRate ?? -1, cell: (t) => figure(rate(t.produceRate)) },
  { title: 'Size', numeric: true, value: (t) => t.sizeBytes ?? -1, cell: (t) => figure(size(t.sizeBytes)) },
  { title: 'Health', numeric: true, value: (t) => 2 * (t.offline + (t.unanswered ?? 0)) + t.underReplicated, cell: topicHealth, vital: true },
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
  const settings = h('textarea', { name: 'settings', rows: 3, placeholder: 'retention.ms=1d\nretention.bytes=10 GB' });
  /** @param {boolean} dryRun */
  function create(dryRun) {
    const named = pairs(settings);
    const twice = named.find(([key], i) => named.findIndex(([other]) => other === key) < i);
    if (twice) throw new Error(`${twice[0]} is given twice.`);
    const body = { name: name.value.trim(), partitions: optionalNumber(partitions), replicas: optionalNumber(replicas), settings: Object.fromEntries(named), dryRun };
    return call('topics', { method: 'POST', body, changes: !dryRun });
  }
  async function act() {
    const created = await create(false);
    location.hash = `#/${path('topics', created.name)}`;
    return `Created ${created.name}.`;
  }
  const form = openDialog({ title: 'Create a topic', verb: 'Create', onEnter: true, act },
    field('Name', name), sideBySide(field('Partitions', partitions), field('Replicas', replicas)), field('Settings, one a line', settings));
  showPreview(form, async () => (settings.value.trim() ? (await create(true)).settings.map(settingPreview) : []));
}
