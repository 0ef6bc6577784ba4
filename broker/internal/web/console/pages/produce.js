// The form that produces a record, new or copied from a stored one, and never stores it twice.
/** @import {LogRecord} from '../types.js' */
import { Failure, call, messageOf, path } from '../api.js';
import { announce, field, openDialog, optionalNumber, sideBySide } from '../dialog.js';
import { h } from '../dom.js';
import { button } from '../parts.js';
import { headersEditor, partEditor } from './produce-fields.js';

// These name a dead letter's own topic: in a share group, in Kafka Connect, in Kafka Streams and in Spring.
const originHeaders = ['__dlq.errors.topic', '__connect.errors.topic', '__streams.errors.topic', 'kafka_dlt-original-topic'];

/**
 * @param {string} topic
 * @param {{record?: () => Promise<LogRecord>, done?: () => unknown}} [options] what fetches the record of that topic to send again, and what to call after a write
 */
export async function produceTo(topic, { record, done } = {}) {
  try {
    const original = await record?.();
    // A second click may have come while the record was being fetched.
    if (!document.querySelector('dialog[open]')) openForm(topic, original, done);
  } catch (error) {
    announce(messageOf(error));
  }
}

/**
 * @param {string} source
 * @param {LogRecord} [original]
 * @param {() => unknown} [done]
 */
function openForm(source, original, done) {
  /** @type {HTMLInputElement} */
  const topic = h('input', { name: 'topic', required: true, autocomplete: 'off', value: source, oninput: () => aimAt(topic.value) });
  const partition = h('input', { name: 'partition', type: 'number', min: '0', placeholder: 'By the key’s hash', defaultValue: String(original?.partition ?? '') });
  const target = () => topic.value.trim();
  const parts = [partEditor('key', target, original), partEditor('value', target, original)];
  const headers = headersEditor(original);
  const origin = original?.headers.findLast(({ key }) => originHeaders.includes(key?.text ?? ''))?.value?.text;
  const fields = h('fieldset', {},
    ...parts.map((part) => part.element), headers.element, sideBySide(original && field('To the topic', topic), field('Partition', partition)),
    origin && h('div', {}, button('Choose the topic that it came from', () => aimAt(origin))));

  /**
   * The original's partition means nothing in another topic.
   * @param {string} name
   */
  function aimAt(name) {
    topic.value = name;
    if (partition.value === partition.defaultValue) partition.value = partition.defaultValue = String(target() === source ? original?.partition : '');
  }

  /** @type {{route: string, body: object, key: string} | undefined} a write whose outcome is unknown */
  let unsettled;

  async function prepare() {
    const route = path('topics', target(), 'records');
    const copyOf = original && { topic: source, partition: original.partition, offset: original.offset, timestamp: original.timestamp };
    const body = Object.assign({ copyOf, partition: optionalNumber(partition), headers: headers.read() }, ...parts.map((part) => part.read()));
    const planned = await call(route, { method: 'POST', body: { ...body, dryRun: true }, changes: false });
    return { route, body, key: planned.idempotencyKey };
  }

  async function act() {
    fields.disabled = true;
    try {
      const { partition: index, offset } = await send(unsettled ?? await prepare());
      done?.();
      return `Produced to partition ${index}${target() === source ? '' : ` of ${target()}`} at offset ${offset}.`;
    } finally {
      // A changed record would need a new key, under which it could be stored beside the first.
      fields.disabled = Boolean(unsettled);
    }
  }

  /** @param {NonNullable<typeof unsettled>} write */
  async function send(write) {
    try {
      return await call(write.route, { method: 'POST', body: write.body, headers: { 'Idempotency-Key': write.key } });
    } catch (error) {
      const { status, answer } = /** @type {Failure} */ (error);
      // A refusal says nothing of an earlier attempt.
      if (!unsettled && status && answer?.outcome !== 'unknown') throw error;
      unsettled = write;
      const advice = status === 409 ? '' : ' Send it again to find out: it will not be stored twice.';
      throw new Failure(`It is unknown whether the record was stored.${advice} (${status ? messageOf(error) : 'No answer came.'})`);
    }
  }

  openDialog(original
    ? { title: `Send offset ${original.offset} of ${source}-${original.partition} again`, verb: 'Send', act }
    : { title: `Produce to ${source}`, verb: 'Produce', act }, fields);
  fields.querySelector('textarea')?.focus();
}
