// Who may log in, what they may do, and how much.
import { h } from '../dom.js';
import { heading } from '../parts.js';
import { href } from '../view.js';
import { aclsTab } from './acls.js';
import { quotasTab } from './quotas.js';
import { usersTab } from './users.js';

/** @typedef {{element: HTMLElement, about: string, action: HTMLButtonElement}} Tab */

/** @type {{id: string, label: string, open: (signal: AbortSignal) => Tab}[]} */
const tabs = [
  { id: 'acls', label: 'ACLs', open: aclsTab },
  { id: 'users', label: 'Users', open: usersTab },
  { id: 'quotas', label: 'Quotas', open: quotasTab },
];

/**
 * @param {AbortSignal} signal
 * @param {string} [id]
 */
export function accessPage(signal, id) {
  const shown = tabs.find((tab) => tab.id === id) ?? tabs[0];
  const { element, about, action } = shown.open(signal);
  const links = tabs.map((tab) => h('a', { href: href(['access', tab.id]), ariaCurrent: tab === shown ? 'page' : null }, tab.label));
  return h('div', {}, heading('Access', { about, actions: [action] }), h('nav', { ariaLabel: 'Access' }, ...links), element);
}
