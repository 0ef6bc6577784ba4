// The quotas, and the forms that set and remove them.
/** @import {Tab} from './access.js' */
import { call } from '../api.js';
import { choice, field, openDialog, sideBySide } from '../dialog.js';
import { h } from '../dom.js';
import { size } from '../format.js';
import { button } from '../parts.js';
import { table } from '../table.js';
import { guarded } from './guarded.js';

/**
 * A part of an entity is a name, or null for the default.
 * @typedef {{entity: Record<string, ?string>, quotas: Record<string, number>}} Quota
 */

const entityNouns = { user: 'user', 'client-id': 'client', ip: 'IP address' };

/** @param {number} bytes */
const byteRate = (bytes) => `${size(bytes)}/s`;

/** @type {{key: string, title: string, hint: string, words: (value: number) => string, forIp?: boolean}[]} */
const kinds = [
  { key: 'producer_byte_rate', title: 'Produce', hint: 'Bytes a second, such as 10 MiB', words: byteRate },
  { key: 'consumer_byte_rate', title: 'Consume', hint: 'Bytes a second', words: byteRate },
  { key: 'request_percentage', title: 'Request time', hint: 'Percent of one core', words: (value) => `${value}%` },
  { key: 'controller_mutation_rate', title: 'Partition changes', hint: 'Created or deleted a second', words: (value) => `${value}/s` },
  { key: 'connection_creation_rate', title: 'Connections', hint: 'New ones a second', words: (value) => `${value}/s`, forIp: true },
];

/** @param {Quota} quota */
function subject({ entity }) {
  return Object.entries(entityNouns).filter(([type]) => type in entity)
    .map(([type, noun]) => (entity[type] === null ? `each ${noun}` : `${noun} ${entity[type]}`)).join(', ');
}

/**
 * @param {AbortSignal} signal
 * @returns {Tab}
 */
export function quotasTab(signal) {
  const list = table([
    { title: 'For', value: subject },
    {
      title: 'Quotas', vital: true, value: (q) => Object.keys(q.quotas).join(),
      cell: (q) => h('span', { className: 'pairs' }, ...kinds.filter(({ key }) => key in q.quotas).map(({ key, title, words }) => (
        h('span', { title: `${key}=${q.quotas[key]}` }, h('span', { className: 'faint' }, `${title} `), words(q.quotas[key]))))),
    },
    {
      title: '', vital: true, value: () => '',
      cell: (q) => h('span', { className: 'row-actions' }, button('Change', () => editQuotas(refresh, q)), button('Delete', () => deleteQuotas(refresh, q), 'danger')),
    },
  ], { name: '', filter: 'Filter quotas', none: { title: 'There are no quotas yet', hint: 'Add one here, or with a command.', command: 'klamm quotas set user=alice --produce 10MB' } });
  const action = button('Add quota', () => editQuotas(refresh), 'primary');
  const { element, refresh } = guarded('quotas', signal, {
    what: 'the quotas', content: [list.element], actions: [action], show: (/** @type {{quotas: Quota[]}} */ { quotas }) => list.show(quotas),
  });
  return { element, action, about: 'How much a client may ask of each broker. The most specific quota applies.' };
}

/** An entity's name is typed only where the choice asks for one, so an empty box never means everyone. */
function entityFields() {
  const parts = Object.entries(entityNouns).map(([type, noun]) => ({
    type, noun,
    which: choice(`${type}-which`, { '': 'Not set', named: 'This one', default: 'Each one (the default)' }),
    name: h('input', { name: type, required: true, autocomplete: 'off' }),
  }));
  const [user, client, ip] = parts;
  user.which.value = 'named';
  const fields = parts.map(({ noun, which, name }) => sideBySide(field(noun[0].toUpperCase() + noun.slice(1), which), field(noun === 'IP address' ? 'Address' : 'Name', name)));
  function follow() {
    for (const { which, name } of parts) name.disabled = which.value !== 'named';
  }
  for (const part of parts) {
    part.which.onchange = () => {
      // A quota is for an address, or else for a user and a client.
      for (const other of part === ip ? [user, client] : [ip]) if (part.which.value) other.which.value = '';
      follow();
    };
  }
  follow();
  const entity = () => Object.fromEntries(parts.filter(({ which }) => which.value).map(({ type, name }) => [type, name.disabled ? null : name.value.trim()]));
  return { fields, entity };
}

/**
 * @param {() => Promise<void>} refresh
 * @param {Quota} [old]
 */
function editQuotas(refresh, old) {
  const { fields, entity } = old ? { fields: [], entity: () => old.entity } : entityFields();
  const inputs = kinds.map(({ key, hint }) => h('input', { name: key, defaultValue: String(old?.quotas[key] ?? ''), placeholder: hint, autocomplete: 'off' }));
  const labels = kinds.map(({ title }, i) => field(title, inputs[i]));
  const follow = () => kinds.forEach(({ forIp = false }, i) => (labels[i].hidden = inputs[i].disabled = forIp !== 'ip' in entity()));
  async function act() {
    const changed = inputs.filter((input) => !input.disabled && input.value.trim() !== input.defaultValue);
    if (!changed.length) throw new Error(old ? 'Nothing has been changed.' : 'Fill in at least one quota.');
    const body = { entity: entity(), quotas: Object.fromEntries(changed.map((input) => [input.name, input.value.trim() || null])) };
    const set = await call('quotas', { method: 'POST', body });
    refresh();
    return `Changed the quotas of ${subject(set)}.`;
  }
  openDialog({ title: old ? `Quotas of ${subject(old)}` : 'Add quotas', verb: 'Save', act }, ...fields, h('div', { className: 'two-up' }, ...labels),
    old && h('p', { className: 'faint' }, 'Empty a box to remove its quota.')).addEventListener('change', follow);
  follow();
}

/**
 * @param {() => Promise<void>} refresh
 * @param {Quota} quota
 */
function deleteQuotas(refresh, quota) {
  async function act() {
    await call('quotas', { method: 'POST', body: { entity: quota.entity, quotas: Object.fromEntries(Object.keys(quota.quotas).map((key) => [key, null])) } });
    refresh();
    return `Deleted the quotas of ${subject(quota)}.`;
  }
  openDialog({ title: `Delete the quotas of ${subject(quota)}?`, verb: 'Delete', danger: true, act },
    h('p', {}, 'The next most specific quota then applies, or none.'));
}
