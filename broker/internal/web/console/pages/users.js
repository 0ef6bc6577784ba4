// The SCRAM users, and the forms that create and delete them and change their passwords.
/** @import {Tab} from './access.js' */
import { call, named } from '../api.js';
import { choice, field, openDialog, sideBySide } from '../dialog.js';
import { h } from '../dom.js';
import { button } from '../parts.js';
import { table } from '../table.js';
import { guarded } from './guarded.js';

/** @typedef {{user: string, credentials: {mechanism: string, iterations: number}[]}} User */

/**
 * @param {AbortSignal} signal
 * @returns {Tab}
 */
export function usersTab(signal) {
  const list = table([
    { title: 'User', value: (/** @type {User} */ u) => u.user },
    { title: 'Mechanisms', vital: true, value: (u) => u.credentials.map((c) => c.mechanism).join(', ') },
    { title: 'Iterations', numeric: true, value: (u) => Math.min(...u.credentials.map((c) => c.iterations)) },
    {
      title: '', vital: true, value: () => '',
      cell: (u) => h('span', { className: 'row-actions' },
        button('Change password', () => changePassword(u.user)), button('Delete', () => deleteUser(refresh, u.user), 'danger')),
    },
  ], { name: '', filter: 'Filter users', none: { title: 'There are no SCRAM users yet', hint: 'Create one here, or with a command.', command: 'klamm users create alice' } });
  const action = button('Create user', () => createUser(refresh), 'primary');
  const { element, refresh } = guarded('users', signal, {
    what: 'the users', content: [list.element], actions: [action], show: (/** @type {{users: User[]}} */ { users }) => list.show(users),
  });
  return { element, action, about: 'Who can log in with SCRAM. Users of PLAIN, OAuth, Kerberos and certificates are not stored here.' };
}

/** The password is asked for twice, since it is never shown. */
function passwordFields() {
  const [first, second] = ['password', 'again'].map((name) => h('input', { name, type: 'password', required: true, autocomplete: 'new-password' }));
  function password() {
    if (first.value !== second.value) throw new Error('The two passwords differ.');
    return first.value;
  }
  return { fields: sideBySide(field('New password', first), field('Once more', second)), password };
}

/** @param {() => Promise<void>} refresh */
function createUser(refresh) {
  const name = h('input', { name: 'user', required: true, autocomplete: 'off' });
  const mechanism = choice('mechanism', { '': 'Both', 'SCRAM-SHA-256': 'SCRAM-SHA-256', 'SCRAM-SHA-512': 'SCRAM-SHA-512' });
  const { fields, password } = passwordFields();
  async function act() {
    const { user } = await call('users', { method: 'POST', body: { user: name.value.trim(), password: password(), mechanism: mechanism.value || undefined } });
    refresh();
    return `Created ${user}.`;
  }
  openDialog({ title: 'Create a user', verb: 'Create', onEnter: true, act }, sideBySide(field('Name', name), field('Mechanism', mechanism)), fields);
}

/** @param {string} user */
function changePassword(user) {
  const { fields, password } = passwordFields();
  async function act() {
    await call(named('users', user, 'password'), { method: 'PUT', body: { password: password() } });
    return `Changed the password of ${user}.`;
  }
  openDialog({ title: `Change the password of ${user}`, verb: 'Change', onEnter: true, act }, fields,
    h('p', { className: 'faint' }, 'Clients that are connected stay so, and need the new password at their next login.'));
}

/**
 * @param {() => Promise<void>} refresh
 * @param {string} user
 */
function deleteUser(refresh, user) {
  async function act() {
    await call(named('users', user), { method: 'DELETE' });
    refresh();
    return `Deleted ${user}.`;
  }
  openDialog({ title: `Delete ${user}?`, verb: 'Delete', danger: true, act },
    h('p', {}, 'The user can no longer log in. Clients that are connected stay so, and the user’s ACLs and quotas are kept.'));
}
