// The form that checks a schema against a subject's versions as it is typed, and registers it.
import { call, path } from '../api.js';
import { choice, field, openDialog, pairs, sideBySide } from '../dialog.js';
import { h } from '../dom.js';
import { showPreview } from '../preview.js';
import { href } from '../view.js';

/** @typedef {{name: string, subject: string, version: number}} Reference */
/** @typedef {{subject: string, version: number, id: number, schemaType?: string, schema: string, references?: Reference[]}} Version */

/** The registry's own API, from that of the console. */
export const registry = '../../registry/';
/** @type {Record<string, string>} */
export const languages = { AVRO: 'Avro', PROTOBUF: 'Protobuf', JSON: 'JSON Schema' };
const json = { 'Content-Type': 'application/json' };

/**
 * A browser drops the segments . and .. from a path, but not once they name the default context.
 * @param {string} collection
 * @param {string} subject
 * @param {...string} below
 */
export function subjectRoute(collection, subject, ...below) {
  return `${registry}${collection}/${path(/^\.\.?$/.test(subject) ? `:.:${subject}` : subject, ...below)}`;
}

/**
 * @param {string} subject
 * @returns {Promise<string>} the compatibility level that is in force
 */
export async function levelOf(subject) {
  return (await call(subjectRoute('config', subject), { query: { defaultToGlobal: 'true' } })).compatibilityLevel;
}

/**
 * @param {HTMLTextAreaElement} area
 * @returns {Reference[]}
 */
function readReferences(area) {
  return pairs(area).map(([name, target]) => {
    const [, subject, version] = target.match(/^(.+):(\d+)$/) ?? [];
    if (!subject) throw new Error(`The reference ${name} needs a subject and a version, as in ${name}=address-value:1.`);
    return { name, subject, version: Number(version) };
  });
}

/** @param {Version} [base] the version to begin with; without it, the form asks for a subject */
export function addVersion(base) {
  const subject = h('input', { name: 'subject', required: true, autocomplete: 'off', placeholder: 'orders-value', value: base?.subject ?? '' });
  const language = Object.assign(choice('language', languages), { value: base?.schemaType ?? 'AVRO' });
  const text = h('textarea', { name: 'schema', required: true, rows: 14, spellcheck: false, value: base?.schema ?? '' });
  const lines = (base?.references ?? []).map((reference) => `${reference.name}=${reference.subject}:${reference.version}`);
  const references = h('textarea', { name: 'references', rows: 2, spellcheck: false, placeholder: 'com.example.Address=address-value:1', value: lines.join('\n') });
  const name = () => base?.subject ?? subject.value.trim();
  const submission = () => ({ method: 'POST', headers: json, body: { schemaType: language.value, schema: text.value, references: readReferences(references) } });

  async function check() {
    /** @type {[{is_compatible: boolean, messages: string[]}, string]} */
    const [verdict, level] = await Promise.all([
      call(subjectRoute('compatibility/subjects', name(), 'versions'), { ...submission(), query: { verbose: 'true' }, changes: false }), levelOf(name()),
    ]);
    if (verdict.is_compatible) {
      return [h('p', { className: 'problem good' }, level === 'NONE' ? 'It is valid. Under the level NONE it is compared with no other version.' : `It is valid, and meets the level ${level}.`)];
    }
    // What is in braces is for tools.
    const against = verdict.messages.join('\n').match(/^\{oldSchemaVersion: (\d+)\}$/m)?.[1];
    const reasons = verdict.messages.filter((message) => !message.startsWith('{'))
      .map((reason) => reason.replace(/\{errorType:.*?, description:['"](.*?)['"](, additionalInfo:.*)?\}$/s, '$1'));
    throw new Error([...(against ? [`It breaks the level ${level}, against version ${against}:`] : []), ...reasons].join('\n'));
  }

  async function act() {
    const { version, id } = await call(subjectRoute('subjects', name(), 'versions'), submission());
    location.hash = href(['schemas', name()], { version });
    return `It is version ${version} of ${name()}, with the id ${id}.`;
  }

  const form = openDialog({ title: base ? `A new version of ${base.subject}` : 'Add a subject', verb: 'Register', act },
    sideBySide(!base && field('Subject', subject), field('Language', language)), field('Schema', text), field('References, one a line, as NAME=SUBJECT:VERSION', references));
  form.classList.add('roomy');
  showPreview(form, check, { needed: true });
}
