// Small parts that several pages share.
/** @import {Child} from './dom.js' */
/** @import {Finding, Topic} from './types.js' */
import { h } from './dom.js';
import { count, duration } from './format.js';
import { href } from './view.js';

/**
 * @param {string} text
 * @param {'good' | 'warning' | 'critical' | 'faint'} tone
 */
export function badge(text, tone) {
  return h('span', { className: `badge ${tone}` }, text);
}

/**
 * @param {string} section
 * @param {string} name
 */
export function link(section, name) {
  return h('a', { href: href([section, name]) }, name);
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
 * @param {{state?: Child, about?: Child, actions?: Child[]}} [parts] what goes beside it, below it, and at the far side
 */
export function heading(title, { state, about, actions = [] } = {}) {
  document.title = `${title} · Klamm`;
  return h('div', { className: 'bar heading' },
    h('div', { className: 'grow' }, h('div', { className: 'badges' }, h('h1', {}, title), state), h('p', { className: 'about' }, about)), ...actions);
}

/**
 * A sentence, or for a whole page a title, a hint and a command to try.
 * @typedef {string | {title: string, hint: string, command?: string}} Absence
 */

/** @param {Absence} words */
export function absence(words) {
  return typeof words === 'string' ? [words] : [h('strong', {}, words.title), words.hint, words.command && h('code', {}, words.command)];
}

/**
 * @param {Absence} words
 * @param {string} [className]
 */
export function empty(words, className = '') {
  return h('p', { className: `card empty ${className}` }, ...absence(words));
}

/**
 * Fades a figure that says nothing, so that the others stand out.
 * @param {string} text
 */
export function figure(text) {
  return /^(0|–)($|[ /])/.test(text) ? h('span', { className: 'faint' }, text) : text;
}

/**
 * What is as it should be is a dot, which leaves badges for what is not.
 * @param {string} text
 */
export function well(text) {
  return h('span', { className: 'status faint' }, text);
}

/** @param {Record<string, Child>} values */
export function figures(values) {
  return h('dl', { className: 'card figures' }, ...Object.entries(values).map(([label, value]) => h('div', {}, h('dt', {}, label), h('dd', {}, value))));
}

/**
 * On a narrow screen the figure has no heading above it, and says what it is.
 * @param {?number} lag
 */
export function lagCell(lag) {
  return h('span', {}, h('span', { className: 'narrow faint' }, 'lag '), lag === null ? h('span', { className: 'warning' }, 'unknown') : figure(count(lag)));
}

/** @param {number | 'never' | null} seconds */
export function catchUp(seconds) {
  if (seconds === null) return h('span', { className: 'faint' }, 'unknown');
  if (seconds === 'never') return h('span', { className: 'critical' }, seconds);
  return seconds ? `in ${duration(Math.max(seconds, 1))}` : h('span', { className: 'faint' }, 'caught up');
}

/** @param {Topic} topic */
export function topicHealth({ offline, unanswered, underReplicated }) {
  if (offline) return badge(`${offline} offline`, 'critical');
  if (unanswered) return badge(`${unanswered} not answering`, 'warning');
  return underReplicated ? badge(`${underReplicated} under-replicated`, 'warning') : well('In sync');
}

/** @param {string} state */
export function groupState(state) {
  return state === 'Stable' ? well(state) : state === 'Empty' ? h('span', { className: 'faint' }, state) : badge(state, 'warning');
}

/**
 * Findings that call for the same fix share a card.
 * @param {Finding[]} findings worst first
 */
export function findingCards(findings) {
  /** @type {Map<string, Finding[]>} */
  const alike = new Map();
  for (const finding of findings) {
    const key = `${finding.severity} ${finding.kind} ${finding.advice}`;
    alike.set(key, [...(alike.get(key) ?? []), finding]);
  }
  return [...alike.values()].map(findingCard);
}

/** @param {Finding[]} alike */
function findingCard(alike) {
  const [{ kind, severity, advice }] = alike;
  /** @param {Finding} finding */
  const subject = ({ group, topic, partition }) => h('span', { className: 'subject faint' },
    group && h('span', {}, 'group ', link('groups', group), ' '),
    topic && h('span', {}, 'topic ', link('topics', topic), ' '),
    partition !== null && h('span', {}, `partition ${partition}`));
  /** @param {Finding} finding */
  const seen = ({ evidence }) => h('span', {}, `${evidence[0].toUpperCase()}${evidence.slice(1)}.`);
  const fix = [h('dt', {}, 'Fix'), h('dd', {}, advice)];
  const title = [h('strong', {}, kind), badge(severity, severity)];
  return h('article', { className: `card finding ${severity}` }, ...(alike.length === 1
    ? [h('div', { className: 'badges' }, ...title, subject(alike[0])), h('dl', {}, h('dt', {}, 'Seen'), h('dd', {}, seen(alike[0])), ...fix)]
    : [h('div', { className: 'badges' }, ...title, h('span', { className: 'faint' }, `${alike.length} findings`)),
      h('dl', {}, ...fix, h('dt', {}, 'Seen'), h('dd', {}, h('ul', {}, ...alike.map((finding) => h('li', {}, subject(finding), seen(finding))))))]));
}
