// The form that says which records to show, and what the API is asked for a view in the address.
/** @import {Values} from '../view.js' */
import { choice, field, placeFields } from '../dialog.js';
import { h } from '../dom.js';
import { time } from '../format.js';
import { parameter } from '../view.js';

/** @type {Record<string, string>} */
const examples = { text: 'Text in the key, the value or a header', field: 'customer.id=42, or total>100', key: 'The whole key', header: 'name, or name=value' };

/** @returns {Values} the parameters that pick records, wherever reading begins */
export function pickedBy() {
  const kind = parameter('in');
  return { [kind !== 'text' && Object.hasOwn(examples, kind) ? kind : 'filter']: parameter('filter'), topicId: parameter('topicId') };
}

/** @returns {Values} the parameters that say where the first page begins */
export function startingPlace() {
  const from = parameter('from');
  return { partition: parameter('partition'), offset: from === 'oldest' ? 0 : from === 'offset' ? parameter('offset') || 0 : '', time: from === 'time' ? parameter('time') : '' };
}

/**
 * @param {(view: Values) => void} submit
 * @param {HTMLElement} live the button that starts a tail
 */
export function recordsForm(submit, live) {
  const from = choice('from', { newest: 'Newest', oldest: 'Oldest', offset: 'An offset', time: 'A time' });
  from.value = parameter('from') || 'newest';
  const place = placeFields(from);
  const partition = h('input', { name: 'partition', type: 'number', min: '0', placeholder: 'All', value: parameter('partition') });
  const kind = choice('in', { text: 'Any text', field: 'JSON field', key: 'Key', header: 'Header' });
  kind.value = parameter('in') || 'text';
  const filter = h('input', { name: 'filter', type: 'search', value: parameter('filter'), placeholder: examples[kind.value], autocapitalize: 'off', spellcheck: false });
  const element = h('form', { className: 'bar records-form' }, field('From', from), ...place.fields, field('Partition', partition), field('Filter by', kind),
    h('label', { className: 'grow' }, 'Filter', filter), h('button', { type: 'submit' }, 'Show'), live);
  place.offset.value = parameter('offset') || '0';
  if (parameter('time')) /** @type {HTMLInputElement} */ (element.elements.namedItem('time')).value = time(Number(parameter('time'))).slice(0, 19);

  /** @returns {Values} */
  const view = () => ({
    from: from.value === 'newest' ? '' : from.value, offset: from.value === 'offset' ? place.offset.value : '', time: from.value === 'time' ? place.timeMs() : '',
    partition: partition.value, in: kind.value === 'text' ? '' : kind.value, filter: filter.value,
  });
  element.onsubmit = (event) => {
    event.preventDefault();
    submit(view());
  };
  from.addEventListener('change', (event) => event.isTrusted && from.value !== 'time' && element.requestSubmit());
  kind.onchange = () => (filter.placeholder = examples[kind.value]);

  /** Sets the form to the newest records, and returns that view. */
  function newest() {
    from.value = 'newest';
    from.dispatchEvent(new Event('change'));
    return view();
  }
  return { element, newest };
}
