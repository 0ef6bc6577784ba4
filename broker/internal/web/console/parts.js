// Small parts that several pages share.
/** @import {Child} from './dom.js' */
/** @import {Finding, Topic} from './types.js' */
import { path } from './api.js';
import { h } from './dom.js';

/**
 * @param {string} text
 * @param {'good' | 'warning' | 'critical' | 'faint'} tone
 */
export function badge(text, tone) {
  return h('span', { className: `badge ${tone}` }, text);
}

/**
 * @param {'topics' | 'groups'} section
 * @param {string} name
 */
export function link(section, name) {
  return h('a', { href: `#/${path(section, name)}` }, name);
}

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {string} [className]
 */
export function button(label, onclick, className = '') {
  return h('button', { type: 'button', className, onclick }, label);
}

/**
 * @param {string} title
 * @param {...Child} rest
 */
export function heading(title, ...rest) {
  document.title = `${title} · Klamm`;
  return h('div', { className: 'bar' }, h('h1', {}, title), ...rest);
}

/** @param {string} text */
export function empty(text) {
  return h('p', { className: 'card empty' }, text);
}

/** @param {Record<string, Child>} values */
export function figures(values) {
  const cards = Object.entries(values).map(([label, value]) => h('div', { className: 'card' }, h('dt', {}, label), h('dd', {}, value)));
  return h('dl', { className: 'figures' }, ...cards);
}

/** @param {Topic} topic */
export function topicHealth({ offline, underReplicated }) {
  if (offline) return badge(`${offline} offline`, 'critical');
  return underReplicated ? badge(`${underReplicated} under-replicated`, 'warning') : badge('in sync', 'good');
}

/** @param {string} state */
export function groupState(state) {
  return badge(state, state === 'Stable' ? 'good' : state === 'Empty' ? 'faint' : 'warning');
}

/** @param {Finding} finding */
export function findingCard({ kind, severity, group, topic, partition, evidence, advice }) {
  /** @param {...Child} words */
  const subject = (...words) => h('span', { className: 'faint' }, ...words);
  return h('article', { className: `card finding ${severity}` },
    h('div', { className: 'badges' }, h('strong', {}, kind), badge(severity, severity),
      group && subject('group ', link('groups', group)),
      topic && subject('topic ', link('topics', topic)),
      partition !== null && subject(`partition ${partition}`)),
    h('p', {}, `${evidence}.`),
    h('p', { className: 'faint' }, advice));
}
