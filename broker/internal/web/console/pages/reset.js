// The form that resets a group's offsets: it shows what would move, and then moves exactly that.
/** @import {Column} from '../table.js' */
/** @import {Move, Place, Reset} from '../types.js' */
import { call, Failure, messageOf, named } from '../api.js';
import { choice, field, openDialog, optionalNumber, placeFields, sideBySide } from '../dialog.js';
import { h, patch } from '../dom.js';
import { count, plural } from '../format.js';
import { empty } from '../parts.js';
import { table } from '../table.js';

const typingPauseMs = 200;

/**
 * Returns how many records a move skips, or below zero replays. Without a commit, all in the log count as unread.
 * @param {Move} move
 */
function distance({ from, offset, start, end }) {
  return offset - Math.min(Math.max(from ?? start, start), end);
}

/** @type {Column<Move>[]} */
const columns = [
  { title: 'Partition', value: (m) => `${m.topic}-${m.partition}` },
  { title: 'From', numeric: true, value: (m) => m.from ?? -1, cell: (m) => (m.from === null ? h('span', { className: 'faint' }, 'no commit') : count(m.from)) },
  { title: 'To', numeric: true, value: (m) => m.offset },
  { title: 'Effect', numeric: true, vital: true, value: distance, cell: effect },
  { title: 'Left', numeric: true, value: (m) => m.end - m.offset },
];

/** @param {Move} move */
function effect(move) {
  const moved = distance(move);
  if (moved > 0) return h('span', { className: 'warning' }, `skips ${count(moved)}`);
  if (move.from === null) return `reads ${count(move.end - move.offset)}`;
  return moved ? `replays ${count(-moved)}` : h('span', { className: 'faint' }, 'none');
}

/** @param {Move[]} moves */
function totals(moves) {
  /** @param {number} sign */
  const total = (sign) => moves.reduce((sum, move) => sum + Math.max(sign * distance(move), 0), 0);
  return `In all, the group skips ${plural(total(1), 'record')} and replays ${count(total(-1))}.`;
}

/**
 * @param {string} group
 * @param {Place[]} places
 * @param {() => Promise<void>} refresh
 */
export function resetOffsets(group, places, refresh) {
  const topic = h('input', { name: 'topic', placeholder: 'All of the group’s', autocomplete: 'off' });
  topic.setAttribute('list', 'read-topics');
  const topics = h('datalist', { id: 'read-topics' }, ...[...new Set(places.map((p) => p.topic))].map((value) => h('option', { value })));
  const partition = h('input', { name: 'partition', type: 'number', min: '0', placeholder: 'All' });
  const to = choice('to', { '': 'Choose…', earliest: 'The oldest record', latest: 'The end as it is now', offset: 'An offset', time: 'A time' });
  to.required = true;
  const place = placeFields(to);
  const list = table(columns, { name: null, none: 'There are no partitions.' });
  const summary = h('div', { ariaLive: 'polite' });
  const route = named('groups', group, 'offsets');

  /**
   * What the form shows as it is now filled in, which is all that may be sent.
   * @type {Move[] | undefined}
   */
  let shown;
  /** Counts changes to the form, so that a slow answer does not replace a later one. */
  let changes = 0;

  /** @param {Reset | string} plan or why there is none */
  function show(plan) {
    shown = typeof plan === 'string' ? undefined : plan.offsets;
    list.element.hidden = !shown;
    if (typeof plan === 'string') return patch(summary, empty(plan));
    list.show(plan.offsets);
    patch(summary, h('p', {}, totals(plan.offsets)),
      plan.members > 0 && h('div', { className: 'problem warning after' }, `The group has ${plural(plan.members, 'member')}. Only a group with none can be reset.`));
  }

  /** @param {number} change */
  async function preview(change) {
    if (change !== changes) return;
    if (!form.checkValidity()) return show('Complete the form to see what would move.');
    const body = {
      topic: topic.value.trim(), partitions: partition.value === '' ? [] : [partition.valueAsNumber], to: to.value, dryRun: true,
      offset: to.value === 'offset' ? optionalNumber(place.offset) : undefined, time: to.value === 'time' ? place.timeMs() : undefined,
    };
    const plan = await call(route, { method: 'POST', body, changes: false }).catch(inWords);
    if (change === changes) show(plan);
  }

  /** @param {unknown} error */
  function inWords(error) {
    return messageOf(error).replace(/; a reset creates .*/, '');
  }

  async function act() {
    if (!shown) throw new Error('Nothing was reset, since there is no preview of it yet.');
    /** @type {Reset} */
    const done = await call(route, { method: 'POST', body: { offsets: shown } }).catch(async (error) => {
      if (error instanceof Failure && error.status === 409) await preview(++changes);
      throw new Error(inWords(error));
    });
    refresh();
    list.show(done.offsets);
    const moved = [...new Set(done.offsets.map((move) => move.topic))];
    const outcome = `Reset ${plural(done.offsets.length, 'partition')} of ${moved.length === 1 ? moved[0] : plural(moved.length, 'topic')}. ${totals(done.offsets)}`;
    return h('div', {}, h('p', { className: 'problem good', role: 'status' }, outcome), h('div', { className: 'after' }, list.element));
  }

  const form = openDialog({ title: `Reset the offsets of ${group}`, verb: 'Reset', danger: true, act },
    sideBySide(field('Topic', topic), field('Partition', partition)), topics, sideBySide(field('Move to', to), ...place.fields), list.element, summary);
  form.addEventListener('input', ({ target }) => {
    if (target instanceof Node && list.element.contains(target)) return;
    show('Working out what would move…');
    setTimeout(preview, typingPauseMs, ++changes);
  });
  preview(changes);
}
