// The forms that add partitions to a topic, empty it and delete it.
/** @import {Column} from '../table.js' */
import { call, messageOf, path } from '../api.js';
import { announce, field, openDialog } from '../dialog.js';
import { h } from '../dom.js';
import { plural } from '../format.js';
import { table } from '../table.js';

/** @typedef {{partition: number, start: number, end: number}} Span */

/** @type {Column<Span>[]} */
const spanColumns = [
  { title: 'Partition', value: (span) => span.partition },
  { title: 'Records', numeric: true, value: (span) => span.end - span.start },
  { title: 'Before offset', numeric: true, value: (span) => span.end },
];

/**
 * @param {string} name
 * @param {number} present
 * @param {() => unknown} done
 */
export function addPartitions(name, present, done) {
  const total = h('input', { name: 'count', type: 'number', required: true, min: String(present + 1), value: String(present + 1) });
  async function act() {
    const { count } = await call(path('topics', name, 'partitions'), { method: 'POST', body: { count: total.valueAsNumber } });
    done();
    return `${name} now has ${plural(count, 'partition')}.`;
  }
  openDialog({ title: `Add partitions to ${name}`, verb: 'Add', act },
    field(`The new total; it has ${present}`, total),
    h('p', { className: 'problem warning' }, 'Partitions cannot be removed again. Most keys will go to another partition than before, so a consumer may read a key’s new records before its old ones.'));
}

/** @param {string} name */
function confirmation(name) {
  const typed = h('input', { name: 'confirmation', required: true, autocomplete: 'off' });
  return {
    element: field('Type its name to confirm', typed),
    check() {
      if (typed.value !== name) throw new Error('That is not the topic’s name.');
    },
  };
}

/**
 * @param {string} name
 * @param {() => unknown} done
 */
export async function emptyTopic(name, done) {
  const route = path('topics', name, 'empty');
  /** @type {{partitions: Span[]}} */
  let plan;
  try {
    plan = await call(route, { method: 'POST', body: { dryRun: true }, changes: false });
  } catch (error) {
    return announce(messageOf(error));
  }
  // A second click may have come while the plan was being made.
  if (document.querySelector('dialog[open]')) return;
  const records = plural(plan.partitions.reduce((sum, span) => sum + span.end - span.start, 0), 'record');
  const list = table(spanColumns, { name: null, none: '' });
  list.show(plan.partitions);
  const confirmed = confirmation(name);
  async function act() {
    confirmed.check();
    await call(route, { method: 'POST', body: plan }).finally(done);
    return `Deleted ${records} from ${name}.`;
  }
  openDialog({ title: `Empty ${name}?`, verb: 'Empty', danger: true, onEnter: true, act },
    h('p', {}, `This deletes ${records} for good. Any that arrive from now on are kept, and so are the topic’s settings.`), confirmed.element, list.element);
}

/** @param {string} name */
export function deleteTopic(name) {
  const confirmed = confirmation(name);
  async function act() {
    confirmed.check();
    await call(path('topics', name), { method: 'DELETE' });
    location.hash = '#/topics';
    return `Deleted ${name}.`;
  }
  openDialog({ title: `Delete ${name}?`, verb: 'Delete', danger: true, onEnter: true, act }, h('p', {}, 'Its records are deleted with it, for good.'), confirmed.element);
}
