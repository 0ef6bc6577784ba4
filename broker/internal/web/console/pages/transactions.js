// The open transactions, the search for hanging ones, and the forms that abort either.
import { call, messageOf, watch } from '../api.js';
import { openDialog } from '../dialog.js';
import { fill, h } from '../dom.js';
import { count, duration, plural, time } from '../format.js';
import { badge, button, empty, heading, link, well } from '../parts.js';
import { table } from '../table.js';

/** @typedef {{transactionalId: string, state: string, producerId: number, coordinator: number, timeoutMs: number, openMs: ?number, startTimestamp: number, partitions: Record<string, number[]>}} Transaction */
/** @typedef {{topic: string, partition: number, producerId: number, startOffset: number, lastTimestamp: number}} Hanging */

/** @param {Transaction} transaction */
function places({ partitions }) {
  return h('span', { className: 'pairs' }, ...Object.entries(partitions).map(([topic, indexes]) => h('span', {}, link('topics', topic), `: ${indexes.join(', ')}`)));
}

/** @param {AbortSignal} signal */
export function transactionsPage(signal) {
  const list = table([
    { title: 'Transactional id', value: (/** @type {Transaction} */ t) => t.transactionalId },
    { title: 'State', value: (t) => t.state, cell: (t) => (t.state === 'Ongoing' ? well(t.state) : badge(t.state, 'warning')) },
    {
      title: 'Open for', numeric: true, vital: true, value: (t) => t.openMs ?? -1,
      cell: (t) => h('span', {}, t.openMs === null ? '–' : duration(t.openMs / 1000), h('span', { className: 'faint' }, ` of ${duration(t.timeoutMs / 1000)}`)),
    },
    { title: 'Partitions', vital: true, value: (t) => Object.keys(t.partitions).join(), cell: places },
    { title: 'Producer', numeric: true, value: (t) => t.producerId, cell: (t) => t.producerId },
    { title: '', vital: true, value: () => '', cell: (t) => t.state === 'Ongoing' && h('span', { className: 'row-actions' }, button('Abort', () => fence(refresh, t), 'danger')) },
  ], { name: '', filter: 'Filter transactions', none: { title: 'No open transaction was found', hint: 'The list has those whose transactional id you have the right DESCRIBE on.' } });
  const refresh = watch('transactions', signal, (/** @type {{transactions: Transaction[]}} */ { transactions }) => (
    list.show(transactions.sort((a, b) => a.startTimestamp - b.startTimestamp))));
  return h('div', {}, heading('Transactions', { about: 'An open transaction holds back read_committed consumers of its partitions.' }), list.element, hangingPart(signal));
}

/**
 * @param {() => Promise<void>} refresh
 * @param {Transaction} transaction
 */
function fence(refresh, transaction) {
  const { transactionalId, startTimestamp, timeoutMs } = transaction;
  async function act() {
    await call('transactions/abort', { method: 'POST', body: { transactionalId, startTimestamp, fence: true } }).finally(refresh);
    return `Aborted the transaction of ${transactionalId}, and fenced its producer.`;
  }
  openDialog({ title: `Abort the transaction of ${transactionalId}?`, verb: 'Abort and fence', danger: true, act },
    h('p', {}, 'What it has written since ', time(startTimestamp), ' is rolled back. Its producer is shut out, and must be restarted.'), places(transaction),
    h('p', { className: 'faint' }, `Left alone, it is aborted once it has been open for ${duration(timeoutMs / 1000)}.`));
}

/**
 * The search asks every partition, so it runs only on request.
 * @param {AbortSignal} signal
 */
function hangingPart(signal) {
  const result = h('div', { role: 'status' });
  const find = button('Find hanging transactions', search);
  const list = table([
    { title: 'Partition', value: (/** @type {Hanging} */ p) => `${p.topic}-${p.partition}`, cell: (p) => h('span', {}, link('topics', p.topic), `: ${p.partition}`) },
    { title: 'Producer', numeric: true, value: (p) => p.producerId, cell: (p) => p.producerId },
    { title: 'From offset', numeric: true, value: (p) => p.startOffset },
    { title: 'Last record', vital: true, value: (p) => time(p.lastTimestamp) },
    { title: '', vital: true, value: () => '', cell: (p) => h('span', { className: 'row-actions' }, button('Abort', () => abort(p.producerId), 'danger')) },
  ], { name: 'hanging', key: (p) => `${p.topic}-${p.partition} ${p.producerId}`, none: 'No hanging transaction was found.' });
  /** @type {Hanging[]} */
  let found = [];
  /** @param {string} text */
  const problem = (text) => h('p', { className: 'problem warning' }, text);

  async function search() {
    fill(result, empty('Searching…'));
    try {
      /** @type {{hanging: Hanging[], gaps?: string[]}} */
      const { hanging, gaps } = await call('transactions/hanging', { signal });
      list.show(found = hanging);
      fill(result, gaps && problem(`The search is incomplete: ${gaps.join('; ')}.`), list.element);
    } catch (error) {
      fill(result, problem(messageOf(error)));
    }
  }

  /** @param {number} producerId */
  function abort(producerId) {
    async function act() {
      const { aborted } = await call('transactions/abort', { method: 'POST', body: { producerId } }).finally(search);
      return `Aborted the transaction of producer ${producerId} in ${plural(aborted.length, 'partition')}.`;
    }
    const where = found.filter((p) => p.producerId === producerId).map((p) => `${p.topic}-${p.partition} from offset ${count(p.startOffset)}`);
    openDialog({ title: `Abort the transaction of producer ${producerId}?`, verb: 'Abort', danger: true, act }, h('p', {}, `Its records are rolled back in ${where.join(', ')}.`));
  }
  return h('div', {}, h('h2', {}, 'Hanging transactions'),
    h('div', { className: 'bar' }, h('span', { className: 'faint grow wraps' }, 'These are open in a partition, and no coordinator will ever end them.'), find), result);
}
