// The form that resets a group's offsets: it shows what would move, and then what did.
/** @import {Column} from '../table.js' */
/** @import {Move, Place, Reset} from '../types.js' */
import { call, messageOf, path } from '../api.js';
import { choice, field, openDialog, optionalNumber, placeFields, sideBySide } from '../dialog.js';
import { h, patch } from '../dom.js';
import { count, plural } from '../format.js';
import { empty } from '../parts.js';
import { table } from '../table.js';

const typingPauseMs = 200;

/** @type {Column<Move>[]} */
const columns = [
  { title: 'Partition', value: (m) => m.partition },
  { title: 'From', numeric: true, value: (m) => m.from ?? -1 },
  { title: 'To', numeric: true, value: (m) => m.offset },
  { title: 'Effect', numeric: true, value: (m) => m.offset - (m.from ?? m.offset), cell: effect },
  { title: 'Offsets left', numeric: true, value: (m) => m.end - m.offset },
];

/** @param {Move} move */
function effect({ from, offset }) {
  if (from === null || from === offset) return h('span', { className: 'faint' }, from === null ? 'starts here' : 'none');
  return offset > from ? h('span', { className: 'warning' }, `skips ${count(offset - from)}`) : `replays ${count(from - offset)}`;
}

/** @param {Move[]} moves */
function movesTable(moves) {
  const list = table(columns, { name: null, none: 'The topic has no partitions.' });
  list.show(moves);
  return list.element;
}

/**
 * @param {string} group
 * @param {Place[]} places
 * @param {() => Promise<void>} refresh
 */
export function resetOffsets(group, places, refresh) {
  const topic = h('input', { name: 'topic', required: true, value: places[0]?.topic ?? '', autocomplete: 'off' });
  topic.setAttribute('list', 'read-topics');
  const topics = h('datalist', { id: 'read-topics' }, ...[...new Set(places.map((p) => p.topic))].map((value) => h('option', { value })));
  const partition = h('input', { name: 'partition', type: 'number', min: '0', placeholder: 'All' });
  const to = choice('to', { earliest: 'The oldest record', latest: 'The end, skipping the backlog', offset: 'An offset', time: 'A time' });
  const place = placeFields(to);
  const preview = h('div', { id: 'preview', ariaLive: 'polite' });
  const obstacle = h('p', { className: 'problem warning', hidden: true });

  /**
   * @param {boolean} dryRun
   * @returns {Promise<Reset>}
   */
  const ask = (dryRun) => call(path('groups', group, 'offsets'), {
    method: 'POST',
    body: {
      topic: topic.value, partitions: partition.value === '' ? [] : [partition.valueAsNumber], to: to.value, dryRun,
      offset: to.value === 'offset' ? optionalNumber(place.offset) : undefined, time: to.value === 'time' ? place.timeMs() : undefined,
    },
  });

  /** Counts changes to the form, so that a slow answer does not replace a later one. */
  let changes = 0;
  /** @param {number} change */
  async function showPreview(change) {
    if (change !== changes) return;
    if (!form.checkValidity()) return patch(preview, empty('Complete the form to see what would move.'));
    const plan = await ask(true).catch(messageOf);
    if (change !== changes) return;
    if (typeof plan === 'string') return patch(preview, empty(plan));
    patch(preview, movesTable(plan.offsets));
    obstacle.hidden = !plan.members;
    patch(obstacle, `The group has ${plural(plan.members, 'member')}. Only a group with none can be reset.`);
  }

  async function act() {
    obstacle.hidden = true;
    const done = await ask(false);
    await refresh();
    return h('div', {}, h('p', { className: 'problem good', role: 'status' }, `Reset ${plural(done.offsets.length, 'partition')} of ${done.topic}.`),
      h('div', { className: 'after' }, movesTable(done.offsets)));
  }

  const form = openDialog({ title: `Reset the offsets of ${group}`, verb: 'Reset', danger: true, act },
    sideBySide(field('Topic', topic), field('Partition', partition)), topics, sideBySide(field('Move to', to), ...place.fields), preview, obstacle);
  form.addEventListener('input', () => setTimeout(showPreview, typingPauseMs, ++changes));
  showPreview(changes);
}
