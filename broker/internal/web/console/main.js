// Shows the page that the address names, and handles the keys and the theme.
import { report } from './api.js';
import { byId, fill, h } from './dom.js';
import { brokersPage } from './pages/brokers.js';
import { doctorPage } from './pages/doctor.js';
import { groupPage } from './pages/group.js';
import { groupsPage } from './pages/groups.js';
import { topicPage } from './pages/topic.js';
import { topicsPage } from './pages/topics.js';
import { empty, heading } from './parts.js';

const main = /** @type {HTMLElement} */ (document.querySelector('main'));
const sections = [...document.querySelectorAll('header nav a')].map((a) => /** @type {HTMLAnchorElement} */ (a));
let leave = new AbortController();

/** @returns {string[]} */
function route() {
  try {
    return (location.hash.slice(2) || 'topics').split('/').map(decodeURIComponent);
  } catch {
    return [];
  }
}

/**
 * @param {string[]} names
 * @param {AbortSignal} signal ends when the page is left
 */
function page([section, name, tab], signal) {
  switch (section) {
    case 'topics': return name ? topicPage(name, tab || 'records', signal) : topicsPage(signal);
    case 'groups': return name ? groupPage(name, signal) : groupsPage(signal);
    case 'brokers': return brokersPage(signal);
    case 'doctor': return doctorPage(signal);
    default: return h('div', {}, heading('Not found'), empty({ title: 'The console has no such page', hint: 'Choose one of the sections above.' }));
  }
}

function navigate() {
  leave.abort();
  leave = new AbortController();
  report('');
  document.querySelector('dialog')?.close();
  const names = route();
  for (const a of sections) a.ariaCurrent = a.hash === `#/${names[0]}` ? 'page' : null;
  fill(main, page(names, leave.signal));
  if (!main.contains(document.activeElement)) main.focus({ preventScroll: true });
  scrollTo(0, 0);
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
