// The registry's subjects, and one subject's versions.
/** @import {Column} from '../table.js' */
/** @import {Version} from './schema-form.js' */
import { call, messageOf, path, watch } from '../api.js';
import { field } from '../dialog.js';
import { h, patch } from '../dom.js';
import { plural } from '../format.js';
import { button, empty, figures, heading, link } from '../parts.js';
import { layOut } from '../record-layout.js';
import { table } from '../table.js';
import { href, parameter, remember } from '../view.js';
import { addVersion, languages, levelOf, registry, subjectRoute } from './schema-form.js';

// The registry gives a subject's latest version only with its text, so a long list has them for its start alone.
const detailedSubjects = 500;

/** @param {AbortSignal} signal */
export function schemasPage(signal) {
  /** @type {Map<string, Version>} */
  let latest = new Map();
  /** @type {string[] | undefined} */
  let subjects;
  /** @param {string} subject */
  const language = (subject) => (latest.has(subject) ? languages[latest.get(subject)?.schemaType ?? 'AVRO'] : '–');
  /** @type {Column<string>[]} */
  const columns = [
    { title: 'Subject', value: (subject) => subject, cell: (subject) => link('schemas', subject) },
    { title: 'Language', value: language, vital: true },
    { title: 'Version', numeric: true, value: (subject) => latest.get(subject)?.version ?? -1 },
  ];
  const total = h('span');
  const list = table(columns, {
    name: '',
    none: { title: 'There are no schemas yet', hint: 'Add one here, or have a producer register its own.', command: 'klamm schemas add orders-value order.avsc' },
    filter: 'Filter subjects',
  });
  watch(`${registry}subjects`, signal, (/** @type {string[]} */ names) => {
    patch(total, plural(names.length, 'subject'));
    list.show((subjects = names));
  });
  watch(`${registry}schemas?subjectPrefix=:*:&latestOnly=true&limit=${detailedSubjects}`, signal, (/** @type {Version[]} */ versions) => {
    latest = new Map(versions.map((version) => [version.subject, version]));
    if (subjects) list.show(subjects);
  });
  return h('div', {}, heading('Schemas', { about: total, actions: [button('Add subject', () => addVersion(), 'primary')] }), list.element);
}

/**
 * @param {string} subject
 * @param {AbortSignal} signal
 */
export function subjectPage(subject, signal) {
  /** @type {number[]} */
  let numbers = [];
  let turns = 0;
  /** @param {HTMLSelectElement} select */
  function choose(select) {
    remember({ version: version.value, [select.name]: select.value }, { step: true });
    show();
  }
  const version = h('select', { name: 'version', onchange: () => choose(version) });
  const from = h('select', { name: 'from', onchange: () => choose(from) });
  const bar = h('div', { className: 'bar', hidden: true }, field('Version', version), field('Changes since', from));
  const about = h('span');
  const body = h('div');
  const add = Object.assign(button('New version', () => {}, 'primary'), { disabled: true });

  async function show() {
    const turn = ++turns;
    const [wanted, earlier] = [parameter('version') || String(numbers.at(-1)), parameter('from')];
    const options = () => numbers.toReversed().map((number) => h('option', { value: String(number) }, number, number === numbers.at(-1) && ' (latest)'));
    patch(version, ...options());
    patch(from, h('option', { value: '' }, '–'), ...options());
    [version.value, from.value] = [wanted, earlier];
    try {
      /** @type {[Version, string, {diff: string} | '']} */
      const [shown, level, compared] = await Promise.all([
        call(subjectRoute('subjects', subject, 'versions', wanted), { signal }), levelOf(subject),
        earlier && call(path('schemas', 'diff'), { query: { subject, from: earlier, to: wanted }, signal }),
      ]);
      if (turn !== turns) return;
      Object.assign(add, { disabled: false, onclick: () => addVersion({ ...shown, subject, schema: h('pre', {}, laidOut(shown)).textContent }) });
      patch(body,
        figures({ Language: languages[shown.schemaType ?? 'AVRO'], Id: shown.id, Compatibility: level }),
        ...references(shown),
        compared ? diffCard(compared.diff) : h('pre', { className: 'card source' }, laidOut(shown)));
    } catch (error) {
      if (turn === turns) patch(body, empty(messageOf(error)));
    }
  }

  watch(subjectRoute('subjects', subject, 'versions'), signal, (/** @type {number[]} */ versions) => {
    numbers = versions;
    bar.hidden = false;
    patch(about, plural(versions.length, 'version'));
    show();
  }, (failure) => {
    bar.hidden = add.disabled = true;
    patch(about);
    patch(body, empty(failure.message));
  });
  return h('div', {}, heading(subject, { about, actions: [add] }), bar, body);
}

/** @param {Version} version */
function laidOut({ schemaType, schema }) {
  return layOut({ format: schemaType === 'PROTOBUF' ? 'text' : 'json', text: schema, size: schema.length });
}

/** @param {Version} version */
function references({ subject: parent, references: all = [] }) {
  // A reference that names no context is in that of its schema.
  const context = parent.match(/^:\.[^:]*:/)?.[0] ?? '';
  return all.map(({ name, subject, version }) => h('p', { className: 'reference' }, 'Refers to ', h('code', {}, name), ' in ',
    h('a', { href: href(['schemas', subject.startsWith(':.') ? subject : context + subject], { version }) }, `${subject}, version ${version}`)));
}

/** @param {string} diff a unified one */
function diffCard(diff) {
  if (!diff) return empty('The two versions have the same schema.');
  /** @param {string} line */
  const tone = (line) => (/^(@@|--- |\+\+\+ )/.test(line) ? 'faint' : { '+': 'added good', '-': 'removed critical' }[line[0]] ?? '');
  const card = h('pre', { className: 'card source diff' });
  for (const line of diff.trimEnd().split('\n')) card.append(h('div', { className: tone(line) }, line));
  return card;
}
