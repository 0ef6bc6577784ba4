// One topic: its records, partitions and settings, and the forms that produce to it and delete it.
/** @import {Column} from '../table.js' */
/** @import {Partition, Setting, Topic} from '../types.js' */
import { call, path, watch } from '../api.js';
import { choice, field, openDialog, optionalNumber, pairs, sideBySide } from '../dialog.js';
import { h, patch } from '../dom.js';
import { count, duration, rate, size } from '../format.js';
import { badge, button, figure, figures, heading, topicHealth } from '../parts.js';
import { table } from '../table.js';
import { recordBrowser } from './records.js';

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

/** @type {Column<Setting>[]} */
const settingColumns = [
  { title: 'Setting', value: (s) => s.name },
  { title: 'Value', value: (s) => s.value ?? '', cell: (s) => h('span', { className: 'badges' }, h('code', {}, s.value), h('span', { className: 'faint' }, inWords(s))) },
  { title: 'Source', value: (s) => Number(!s.own), cell: (s) => (s.own ? badge('this topic', 'good') : h('span', { className: 'faint' }, 'inherited')) },
];

/**
 * Says a long number of milliseconds or bytes as a person would.
 * @param {Setting} setting
 */
function inWords({ name, value }) {
  const amount = Number(value);
  if (amount > Number.MAX_SAFE_INTEGER || (amount === -1 && name.startsWith('retention.'))) return 'no limit';
  if (name.endsWith('.ms') && amount >= 1000) return duration(amount / 1000);
  return name.endsWith('.bytes') && amount >= 1024 ? size(amount) : '';
}

/**
 * @param {string} name
 * @param {string} tab
 * @param {AbortSignal} signal
 */
export function topicPage(name, tab, signal) {
  const route = path('topics', name);
  const health = h('span');
  const about = h('span');
  const summary = h('div');
  const partitions = table(partitionColumns, { name: '', none: 'The topic has no partitions.' });
  const settings = table(settingColumns, { name: '', none: 'You may not see this topic’s settings.', filter: 'Filter settings' });
  const records = tab === 'records' ? recordBrowser(name, signal) : undefined;
  const remove = button('Delete', () => deleteTopic(name), 'danger');
  const produce = button('Produce', () => produceTo(name, () => Promise.all([refresh(), records?.reload()])), 'primary');
  const refresh = watch(route, signal, (/** @type {Topic} */ topic) => {
    remove.hidden = produce.hidden = topic.internal;
    patch(health, topicHealth(topic));
    patch(about, `${topic.internal ? 'An internal topic' : 'A topic'} with the id ${topic.id}`);
    patch(summary, figures({
      Partitions: count(topic.partitionCount), Replicas: topic.replicas, Records: count(topic.records), Produced: rate(topic.produceRate), Size: size(topic.sizeBytes),
    }));
    partitions.show(topic.partitions);
    settings.show((topic.settings ?? []).sort((a, b) => Number(b.own) - Number(a.own)));
  });
  const tabs = Object.entries({ records: 'Records', partitions: 'Partitions', settings: 'Settings' })
    .map(([id, label]) => h('a', { href: `#/${route}/${id}`, ariaCurrent: id === tab ? 'page' : null }, label));
  return h('div', {}, heading(name, { state: health, about, actions: [remove, produce] }), summary, h('nav', { ariaLabel: 'Topic' }, ...tabs),
    (records ?? (tab === 'settings' ? settings : partitions)).element);
}

/**
 * @param {string} name
 * @param {() => Promise<unknown>} refresh
 */
function produceTo(name, refresh) {
  const key = h('input', { name: 'key', placeholder: 'None', autocomplete: 'off' });
  const value = h('textarea', { name: 'value', rows: 6, placeholder: 'None, which is a tombstone' });
  const headers = h('textarea', { name: 'headers', rows: 2, placeholder: 'name=value' });
  const encoding = choice('encoding', { text: 'Text', hex: 'Hex' });
  const partition = h('input', { name: 'partition', type: 'number', min: '0', placeholder: 'By the key’s hash' });
  async function act() {
    const body = {
      key: key.value || null, value: value.value || null, encoding: encoding.value, partition: optionalNumber(partition),
      headers: pairs(headers).map((pair) => ({ key: pair[0], value: pair[1] })),
    };
    const written = await call(path('topics', name, 'records'), { method: 'POST', body });
    await refresh();
    return `Produced to partition ${written.partition} at offset ${written.offset}.`;
  }
  openDialog({ title: `Produce to ${name}`, verb: 'Produce', act },
    field('Key', key), field('Value', value), field('Headers, one a line', headers), sideBySide(field('Written as', encoding), field('Partition', partition)));
}

/** @param {string} name */
function deleteTopic(name) {
  const confirmation = h('input', { name: 'confirmation', required: true, autocomplete: 'off' });
  async function act() {
    if (confirmation.value !== name) throw new Error('That is not the topic’s name.');
    await call(path('topics', name), { method: 'DELETE' });
    location.hash = '#/topics';
    return `Deleted ${name}.`;
  }
  openDialog({ title: `Delete ${name}?`, verb: 'Delete', danger: true, onEnter: true, act },
    h('p', {}, 'Its records are deleted with it, for good.'), field('Type its name to confirm', confirmation));
}
