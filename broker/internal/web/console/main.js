// Shows the page that the address names, and handles the keys and the theme.
import { byId, fill, h } from './dom.js';
import { accessPage } from './pages/access.js';
import { brokersPage } from './pages/brokers.js';
import { doctorPage } from './pages/doctor.js';
import { eventsPage } from './pages/events.js';
import { groupPage } from './pages/group.js';
import { groupsPage } from './pages/groups.js';
import { mirrorsPage } from './pages/mirrors.js';
import { schemasPage, subjectPage } from './pages/schemas.js';
import { topicPage } from './pages/topic.js';
import { topicsPage } from './pages/topics.js';
import { transactionsPage } from './pages/transactions.js';
import { empty, heading } from './parts.js';
import { keepScroll, route } from './view.js';

const main = /** @type {HTMLElement} */ (document.querySelector('main'));
const sections = [...document.querySelectorAll('header nav a')].map((a) => /** @type {HTMLAnchorElement} */ (a));
let leave = new AbortController();

/**
 * Each section's page, given the names that follow it in the address. The signal ends when the page is left.
 * @type {Record<string, (signal: AbortSignal, ...names: string[]) => HTMLElement>}
 */
const pages = {
  topics: (signal, name, tab) => (name ? topicPage(name, tab || 'records', signal) : topicsPage(signal)),
  groups: (signal, name) => (name === undefined ? groupsPage(signal) : groupPage(name, signal)),
  schemas: (signal, name) => (name ? subjectPage(name, signal) : schemasPage(signal)),
  transactions: transactionsPage,
  access: accessPage,
  brokers: brokersPage,
  mirrors: mirrorsPage,
  events: eventsPage,
  doctor: doctorPage,
};

function notFound() {
  return h('div', {}, heading('Not found'), empty({ title: 'The console has no such page', hint: 'Choose one of the sections above.' }));
}

function navigate() {
  leave.abort();
  leave = new AbortController();
  document.querySelector('dialog')?.close();
  const [section, ...names] = route();
  for (const a of sections) a.ariaCurrent = a.hash === `#/${section}` ? 'page' : null;
  fill(main, Object.hasOwn(pages, section) ? pages[section](leave.signal, ...names) : notFound());
  if (!main.contains(document.activeElement)) main.focus({ preventScroll: true });
  keepScroll(main, leave.signal);
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const typing = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = [...main.querySelectorAll('input[type=search]')].find((input) => input.checkVisibility());
  if (event.key === '/' && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
  sections.find((a) => a.ariaKeyShortcuts === event.key)?.click();
}

/** @param {string} theme */
function applyTheme(theme) {
  document.documentElement.dataset.theme = theme;
  Object.assign(byId('theme'), { ariaLabel: `Theme: ${theme}`, title: `Theme: ${theme}` });
}

byId('theme').onclick = () => {
  const themes = ['system', 'light', 'dark'];
  const next = themes[(themes.indexOf(document.documentElement.dataset.theme ?? '') + 1) % themes.length];
  localStorage.setItem('theme', next);
  applyTheme(next);
};
applyTheme(localStorage.getItem('theme') ?? 'system');
addEventListener('hashchange', navigate);
addEventListener('keydown', shortcut);
navigate();
