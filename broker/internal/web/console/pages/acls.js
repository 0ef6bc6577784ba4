// The ACLs, and the forms that add, change and delete them.
/** @import {Tab} from './access.js' */
import { call } from '../api.js';
import { choice, field, openDialog, sideBySide } from '../dialog.js';
import { fill, h } from '../dom.js';
import { plural } from '../format.js';
import { badge, button, empty } from '../parts.js';
import { table } from '../table.js';
import { guarded } from './guarded.js';

/** @typedef {{principal: string, permission: string, operation: string, resourceType: string, resourceName: string, patternType: string, host: string}} Acl */

/** @type {Record<string, {noun: string, operations: string}>} */
const resourceTypes = {
  TOPIC: { noun: 'topic', operations: 'READ WRITE CREATE DELETE ALTER DESCRIBE DESCRIBE_CONFIGS ALTER_CONFIGS' },
  GROUP: { noun: 'group', operations: 'READ DELETE DESCRIBE DESCRIBE_CONFIGS ALTER_CONFIGS' },
  CLUSTER: { noun: 'cluster', operations: 'CREATE ALTER DESCRIBE CLUSTER_ACTION DESCRIBE_CONFIGS ALTER_CONFIGS IDEMPOTENT_WRITE' },
  TRANSACTIONAL_ID: { noun: 'transactional id', operations: 'WRITE DESCRIBE TWO_PHASE_COMMIT' },
  DELEGATION_TOKEN: { noun: 'delegation token', operations: 'DESCRIBE' },
  USER: { noun: 'user', operations: 'CREATE_TOKENS DESCRIBE_TOKENS' },
};

/** @param {Acl} acl */
function resource({ resourceType, resourceName, patternType }) {
  const { noun } = resourceTypes[resourceType];
  if (resourceType === 'CLUSTER') return 'the cluster';
  if (patternType === 'PREFIXED') return `${noun}s that begin with ${resourceName}`;
  return resourceName === '*' ? `every ${noun}` : `${noun} ${resourceName}`;
}

/** @param {Acl} acl */
function sentence(acl) {
  return `${acl.principal} is ${acl.permission === 'ALLOW' ? 'allowed' : 'denied'} ${acl.operation} on ${resource(acl)}, from ${acl.host === '*' ? 'any host' : acl.host}`;
}

/**
 * @param {AbortSignal} signal
 * @returns {Tab}
 */
export function aclsTab(signal) {
  const list = table([
    { title: 'Principal', value: (/** @type {Acl} */ a) => a.principal },
    {
      title: 'Operation', vital: true, value: (a) => `${a.permission} ${a.operation}`,
      cell: (a) => h('span', { className: 'badges' }, a.permission === 'ALLOW' ? badge('allow', 'good') : badge('deny', 'critical'), a.operation),
    },
    { title: 'Resource', vital: true, value: resource },
    { title: 'Host', value: (a) => a.host, cell: (a) => (a.host === '*' ? h('span', { className: 'faint' }, 'any') : a.host) },
    {
      title: '', vital: true, value: () => '',
      cell: (a) => h('span', { className: 'row-actions' }, button('Change', () => editAcl(refresh, a)), button('Delete', () => deleteAcl(refresh, a), 'danger')),
    },
  ], {
    name: '', filter: 'Filter ACLs', key: (a) => `${sentence(a)} ${a.permission}`,
    none: { title: 'There are no ACLs yet', hint: 'Add one here, or with a command.', command: 'klamm acls allow alice --producer -t orders' },
  });
  const off = empty({
    title: 'ACLs are off', hint: 'Whoever can connect may do anything. To switch them on, give every broker this setting, and name its super.users.',
    command: 'authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer',
  });
  const action = button('Add ACL', () => editAcl(refresh), 'primary');
  const { element, refresh } = guarded('acls', signal, {
    what: 'the ACLs', content: [off, list.element], actions: [action],
    show(/** @type {{enforced: boolean, acls: Acl[]}} */ { enforced, acls }) {
      off.hidden = enforced;
      list.element.hidden = action.hidden = !enforced;
      list.show(acls);
    },
  });
  return { element, action, about: 'What each principal may do. A denial outweighs any ACL that allows.' };
}

/**
 * @param {() => Promise<void>} refresh
 * @param {Acl} [old] the one to replace
 */
function editAcl(refresh, old) {
  const principal = h('input', { name: 'principal', required: true, autocomplete: 'off', placeholder: 'User:alice' });
  const permission = choice('permission', { ALLOW: 'Allow', DENY: 'Deny' });
  const type = choice('resourceType', Object.fromEntries(Object.entries(resourceTypes).map(([id, { noun }]) => [id, noun[0].toUpperCase() + noun.slice(1)])));
  const pattern = choice('patternType', { LITERAL: 'Literal: this name', PREFIXED: 'Prefixed: all that begin so' });
  const name = h('input', { name: 'resourceName', required: true, autocomplete: 'off', placeholder: 'A name, or * for all' });
  const host = h('input', { name: 'host', autocomplete: 'off', placeholder: 'Any, or an IP address or range' });
  const named = sideBySide(field('Match', pattern), field('Name', name));
  const ticks = h('div', { className: 'ticks', role: 'group', ariaLabel: 'Operations' });
  const ticked = () => [...ticks.querySelectorAll('input')].filter((tick) => tick.checked).map((tick) => tick.name);

  /** @param {string[]} chosen */
  function follow(chosen) {
    named.hidden = name.disabled = type.value === 'CLUSTER';
    fill(ticks, ...['ALL', ...resourceTypes[type.value].operations.split(' ')].map((operation) => (
      h('label', { className: 'tick' }, h('input', { type: 'checkbox', name: operation, checked: chosen.includes(operation) }), operation))));
  }
  if (old) {
    for (const control of [principal, permission, type, pattern, name, host]) control.value = old[/** @type {keyof Acl} */ (control.name)];
  }
  type.onchange = () => follow(ticked());
  follow(old ? [old.operation] : []);

  async function act() {
    /** @param {HTMLInputElement} input */
    const text = (input) => (input.value === old?.[/** @type {keyof Acl} */ (input.name)] ? input.value : input.value.trim());
    const on = named.hidden ? {} : { resourceName: text(name), patternType: pattern.value };
    const body = { principal: text(principal), permission: permission.value, resourceType: type.value, ...on, host: text(host) || '*', operations: ticked(), replaces: old };
    const { acls } = await call('acls', { method: 'POST', body });
    refresh();
    return acls.length === 1 ? `${sentence(acls[0])}.` : `Added ${plural(acls.length, 'ACL')}.`;
  }
  openDialog({ title: old ? 'Change an ACL' : 'Add ACLs', verb: old ? 'Change' : 'Add', act },
    sideBySide(field('Principal', principal), field('Permission', permission)), sideBySide(field('Resource', type), field('From host', host)), named,
    h('div', { className: 'part' }, h('span', { className: 'part-title' }, 'Operations'), ticks),
    h('p', { className: 'faint' }, 'A producer needs WRITE on its topics. A consumer needs READ on its topics and on its group.'));
}

/**
 * @param {() => Promise<void>} refresh
 * @param {Acl} acl
 */
function deleteAcl(refresh, acl) {
  async function act() {
    await call('acls', { method: 'DELETE', query: acl });
    refresh();
    return 'Deleted the ACL.';
  }
  openDialog({ title: 'Delete this ACL?', verb: 'Delete', danger: true, act }, h('p', {}, `${sentence(acl)}.`),
    h('p', { className: 'faint' }, 'The change holds at once, also for clients that are connected.'));
}
