// A topic's settings, and the form that changes or unsets one.
/** @import {Column} from '../table.js' */
import { call, path } from '../api.js';
import { field, openDialog } from '../dialog.js';
import { h } from '../dom.js';
import { badge, button } from '../parts.js';
import { showPreview } from '../preview.js';
import { table } from '../table.js';
import { guarded } from './guarded.js';

/** @typedef {{name: string, value: ?string, own: boolean, meaning?: string, doc?: string, followed?: boolean}} Setting */

/** @param {Setting} setting */
function shownValue({ value, meaning }) {
  return h('span', { className: 'badges' }, h('code', {}, value), h('span', { className: 'faint' }, meaning));
}

/**
 * Says what a setting would be.
 * @param {Setting} setting
 */
export function settingPreview({ name, value, own, meaning, doc }) {
  return h('p', {}, h('code', {}, `${name}=${value ?? ''}`), meaning && h('strong', {}, ` (${meaning})`), !own && ', inherited', h('br'), h('span', { className: 'faint' }, doc));
}

/**
 * @param {string} topic
 * @param {AbortSignal} signal
 */
export function settingsTab(topic, signal) {
  const route = path('topics', topic, 'settings');
  /** @type {Column<Setting>[]} */
  const columns = [
    { title: 'Setting', value: (s) => s.name, cell: (s) => h('span', { title: s.doc ?? '' }, s.name) },
    { title: 'Value', value: (s) => s.value ?? '', cell: shownValue, vital: true },
    { title: 'Source', value: (s) => Number(!s.own), cell: (s) => (s.followed ? badge('the mirror', 'faint') : s.own ? badge('this topic', 'good') : h('span', { className: 'faint' }, 'inherited')), vital: true },
    { title: '', numeric: true, value: () => '', cell: (s) => !s.followed && Object.assign(button('Edit', () => editSetting(route, refresh, s)), { ariaLabel: `Edit ${s.name}` }) },
  ];
  const list = table(columns, { name: '', none: 'The topic has no settings.', filter: 'Filter settings' });
  const { element, refresh } = guarded(route, signal, {
    what: 'this topic’s settings',
    content: [list.element, h('div', { className: 'bar after' }, button('Set one that is not listed', () => editSetting(route, refresh)))],
    show: (/** @type {{settings: Setting[]}} */ { settings }) => list.show(settings.sort((a, b) => Number(b.own) - Number(a.own))),
  });
  return element;
}

/**
 * @param {string} route
 * @param {() => unknown} refresh
 * @param {Setting} [setting]
 */
function editSetting(route, refresh, setting) {
  const name = h('input', { name: 'name', required: true, autocomplete: 'off', value: setting?.name ?? '', placeholder: 'klamm.schema.validation' });
  const value = h('input', { name: 'value', autocomplete: 'off', value: setting?.value ?? '' });
  const unset = h('input', { name: 'unset', type: 'checkbox', oninput: () => (value.disabled = unset.checked) });
  /**
   * @param {boolean} dryRun
   * @returns {Promise<{settings: Setting[], warnings: string[]}>}
   */
  const change = (dryRun) => call(route, { method: 'POST', body: { settings: { [name.value.trim()]: unset.checked ? null : value.value.trim() }, dryRun }, changes: !dryRun });
  async function act() {
    await change(false);
    refresh();
    return `${unset.checked ? 'Unset' : 'Saved'} ${name.value}.`;
  }
  const example = name.value.endsWith('.ms') ? ', such as 90s, 12h or 1d' : name.value.endsWith('.bytes') ? ', such as 64 MiB or 10 GB' : '';
  const form = openDialog({ title: setting ? `Edit ${setting.name}` : 'Set a setting', verb: 'Save', act },
    !setting && field('Setting', name), field(`Value${example}`, value), setting?.own && h('label', { className: 'tick' }, unset, 'Unset it, so that the topic inherits it'));
  showPreview(form, async () => {
    const { settings, warnings } = await change(true);
    form.querySelector('[type=submit]')?.classList.toggle('danger', warnings.length > 0);
    return [...settings.map(settingPreview), ...warnings.map((warning) => h('p', { className: 'problem warning' }, warning))];
  }, { needed: true });
}
