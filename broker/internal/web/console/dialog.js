// Forms that change something, and the notice that says that they did.
/** @import {Child} from './dom.js' */
import { messageOf } from './api.js';
import { byId, h } from './dom.js';
import { button } from './parts.js';

let noticeTimer = 0;

/**
 * The dialog stays open with the error if act fails. Otherwise a sentence that
 * act returns is announced, and an element takes the form's place.
 *
 * Enter in a field acts only with onEnter, which is for a form that is harmless or has the user type a confirmation.
 * @param {{title: string, verb: string, danger?: boolean, onEnter?: boolean, act: () => Promise<string | HTMLElement>}} purpose
 * @param {...Child} content
 */
export function openDialog({ title, verb, danger, onEnter, act }, ...content) {
  const problem = h('p', { className: 'problem critical', role: 'alert', hidden: true });
  const cancel = button('Cancel', () => dialog.close());
  const submit = h('button', { type: 'submit', className: danger ? 'primary danger' : 'primary' }, verb);
  const form = h('form', {}, h('h2', {}, title), ...content, problem, h('div', { className: 'bar' }, cancel, submit));
  const dialog = h('dialog', { ariaLabel: title, onclose: () => dialog.open || dialog.remove() }, form);

  function open() {
    if (dialog.open) return;
    document.body.append(dialog);
    dialog.showModal();
  }
  /**
   * A request that has left cannot be taken back, so nothing offers to.
   * @param {boolean} acting
   */
  function setActing(acting) {
    submit.disabled = cancel.disabled = acting;
    submit.textContent = acting ? 'Working…' : verb;
    dialog.setAttribute('closedby', acting ? 'none' : 'closerequest');
  }
  dialog.addEventListener('cancel', (event) => cancel.disabled && event.preventDefault());
  form.oninput = () => (problem.hidden = true);
  form.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && !onEnter && event.target instanceof Element && event.target.matches('input, select')) event.preventDefault();
  });
  form.onsubmit = async (event) => {
    event.preventDefault();
    setActing(true);
    const outcome = await act().catch((error) => new Error(messageOf(error)));
    setActing(false);
    if (typeof outcome === 'string') {
      announce(outcome);
      return dialog.close();
    }
    // Leaving the page closes the dialog, but must not hide how the action ended.
    open();
    if (outcome instanceof Error) {
      Object.assign(problem, { hidden: false, textContent: outcome.message });
      return submit.focus();
    }
    const done = button('Done', () => dialog.close(), 'primary');
    form.replaceChildren(h('h2', {}, title), outcome, h('div', { className: 'bar' }, done));
    done.focus();
  };
  open();
  return form;
}

/** @param {...Child} fields */
export function sideBySide(...fields) {
  return h('div', { className: 'side-by-side' }, ...fields);
}

/** @param {string} text */
export function announce(text) {
  byId('notice').textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byId('notice').replaceChildren(), 5000);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return h('label', {}, label, control);
}

/**
 * @param {string} name
 * @param {Record<string, string>} options labels by value
 */
export function choice(name, options) {
  return h('select', { name }, ...Object.entries(options).map(([value, label]) => h('option', { value }, label)));
}

/**
 * Reads lines of NAME=value.
 * @param {HTMLTextAreaElement} area
 * @returns {[string, string][]}
 */
export function pairs(area) {
  return area.value.split('\n').filter((line) => line.trim()).map((line) => {
    const at = line.indexOf('=');
    if (at < 0) throw new Error(`"${line}" is not NAME=value.`);
    return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
  });
}

/**
 * An empty box is left out of the request, so that the broker's default applies.
 * @param {HTMLInputElement} input
 */
export function optionalNumber(input) {
  return input.value === '' ? undefined : input.valueAsNumber;
}

/**
 * Returns the fields for an offset and a time, of which only the one that a choice names is shown.
 * @param {HTMLSelectElement} chosen
 */
export function placeFields(chosen) {
  const offset = h('input', { name: 'offset', type: 'number', min: '0', value: '0', required: true });
  const time = h('input', { name: 'time', type: 'datetime-local', step: '1', required: true });
  const fields = [field('Offset', offset), field('Local time', time)];
  const follow = () => [offset, time].forEach((input, i) => (fields[i].hidden = input.disabled = input.name !== chosen.value));
  chosen.addEventListener('change', follow);
  follow();
  return { fields, offset, timeMs: () => String(new Date(time.value).getTime()) };
}
