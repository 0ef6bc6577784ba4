// Follows a topic. It keeps its cursor through a pause or a broken connection, and so misses nothing.
/** @import {Failure} from '../api.js' */
/** @import {LogRecord, Marker, RecordPage} from '../types.js' */
/** @import {Values} from '../view.js' */
import { address, call } from '../api.js';
import { plural } from '../format.js';

const maxRecords = 1000;
const retryMs = 1000;
// The broker sends something every five seconds.
const silenceMs = 12_000;

export class Tail {
  /** @type {LogRecord[]} newest first, with those of aborted and open transactions */
  records = [];
  /** @type {'connecting' | 'live' | 'paused' | 'deleted' | 'ended'} */
  state = 'connecting';
  /** Why it is connecting, or has ended. */
  reason = '';
  /** What has happened to the topic that the records do not show. */
  notice = '';
  topicId = '';
  cursor = '';
  /** How many records have left the bottom of the list. */
  dropped = 0;
  #afresh = false;
  #floor = { cursor: '', earlier: false, raised: /** @type {Map<number, number>} */ (new Map()) };

  /**
   * @param {string} route the topic's
   * @param {Values} picked
   * @param {string} partition
   * @param {() => void} changed
   */
  constructor(route, picked, partition, changed) {
    this.route = route;
    this.picked = picked;
    this.partition = partition;
    this.changed = changed;
  }

  /** The cursor below the last row, or empty. Of two offsets for a partition, the later counts. */
  get older() {
    const { cursor, earlier, raised } = this.#floor;
    return earlier || raised.size ? [cursor, ...[...raised].map((place) => place.join(':'))].join() : '';
  }

  /** @param {AbortSignal} signal pauses it */
  async follow(signal) {
    signal.addEventListener('abort', () => (this.state = 'paused'));
    this.#enter('connecting');
    while (!signal.aborted) {
      try {
        await this.#locate(signal);
        await this.#listen(signal);
        if (!signal.aborted) this.#enter('connecting');
      } catch (error) {
        const { status = 0, message } = /** @type {Failure} */ (error);
        if (signal.aborted) return;
        if (status === 409) this.#startAfresh();
        else if (status === 404) this.#enter('deleted');
        else if (status >= 400 && status < 500) return this.#enter('ended', message);
        else this.#enter('connecting', message);
      }
      await new Promise((resolve) => setTimeout(resolve, retryMs));
    }
  }

  /**
   * @param {Tail['state']} state
   * @param {string} [reason]
   */
  #enter(state, reason = '') {
    this.state = state;
    this.reason = reason;
    this.changed();
  }

  #startAfresh() {
    this.records = [];
    this.cursor = this.topicId = '';
    this.dropped = 0;
    this.#afresh = true;
    this.notice = 'The topic was deleted and created again, so the tail has started afresh.';
    this.#enter('connecting');
  }

  /**
   * Asks for a page first, since an EventSource does not say why it was refused.
   * @param {AbortSignal} signal
   */
  async #locate(signal) {
    const { cursor, partition } = this;
    const newest = !cursor && !this.#afresh;
    const query = newest ? { ...this.picked, partition, scan: 10_000 } : { ...(cursor ? { cursor } : { partition, offset: 0 }), limit: 1, scan: 1 };
    /** @type {RecordPage} */
    const page = await call(`${this.route}/records`, { query, signal });
    signal.throwIfAborted();
    // A tail misses nothing, so it needs a place in every partition.
    if (page.gaps) throw new Error(`It waits until every partition can be read; ${page.gaps.join('; ')}.`);
    if (newest) this.records = page.records.reverse();
    if (!cursor) this.#floor = { cursor: page.previous, earlier: page.earlier, raised: new Map() };
    if (page.expired) this.notice = `${plural(page.expired, 'offset')} left the log before the tail could read that far.`;
    this.cursor = newest ? page.next : page.previous;
    this.topicId = page.topicId;
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<void>} settles when the stream ends, for whatever reason
   */
  #listen(signal) {
    return new Promise((resolve) => {
      const stream = new EventSource(address(`${this.route}/tail`, { ...this.picked, topicId: '', cursor: this.cursor, markers: 'true' }));
      let watchdog = setTimeout(close, silenceMs);
      function close() {
        clearTimeout(watchdog);
        signal.removeEventListener('abort', close);
        stream.close();
        resolve();
      }
      stream.onerror = close;
      signal.addEventListener('abort', close);
      stream.addEventListener('markers', (event) => this.#settle(JSON.parse(event.data)));
      stream.addEventListener('records', (event) => {
        clearTimeout(watchdog);
        watchdog = setTimeout(close, silenceMs);
        this.cursor = event.lastEventId;
        this.#add(JSON.parse(event.data));
        this.#enter('live');
      });
    });
  }

  /**
   * Each record sinks below the later ones of other partitions, and never below one of its own.
   * @param {LogRecord[]} arrived
   */
  #add(arrived) {
    for (const record of arrived) {
      const at = this.records.findIndex((other) => other.partition === record.partition || other.timestamp <= record.timestamp);
      this.records.splice(at < 0 ? this.records.length : at, 0, record);
    }
    for (const { partition, offset } of this.records.splice(maxRecords).reverse()) {
      this.#floor.raised.set(partition, offset + 1);
      this.dropped++;
    }
  }

  /** @param {Marker[]} markers */
  #settle(markers) {
    this.records = this.records.map((record) => {
      const marker = record.transaction === 'open'
        && markers.find(({ partition, producerId, offset }) => partition === record.partition && producerId === record.producerId && offset > record.offset);
      return marker ? { ...record, transaction: marker.transaction } : record;
    });
    this.changed();
  }
}
