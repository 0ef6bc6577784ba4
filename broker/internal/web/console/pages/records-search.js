// Fills one page of the console, with as many requests as a search takes.
/** @import {LogRecord, RecordPage} from '../types.js' */
/** @import {Values} from '../view.js' */
import { call } from '../api.js';

const pageRecords = 50;
// Asking for this many at a time keeps the progress moving.
const scanRecords = 50_000;

export class Search {
  /** @type {LogRecord[]} oldest first */
  records = [];
  hidden = { aborted: 0, open: 0 };
  /** @type {string[]} the partitions that some request left out */
  gaps = [];
  scanned = 0;
  remaining = 0;
  topicId = '';
  /** The cursors on either side of the records, which are empty where the log ends. */
  older = '';
  newer = '';
  done = false;
  /** @type {RecordPage | undefined} */
  #latest;

  /**
   * @param {string} route
   * @param {Values} picked
   * @param {Values} start
   * @param {boolean} backward
   */
  constructor(route, picked, start, backward) {
    this.route = route;
    this.picked = picked;
    this.start = start;
    this.backward = backward;
  }

  /**
   * Makes the next request. One that fails changes nothing, so it can be made again.
   * @param {AbortSignal} signal
   */
  async step(signal) {
    const { backward } = this;
    const before = this.#latest;
    const place = before ? { cursor: backward ? before.previous : before.next } : this.start;
    const query = { ...this.picked, ...place, direction: backward ? 'backward' : 'forward', limit: pageRecords - this.records.length, scan: scanRecords };
    /** @type {RecordPage} */
    const page = await call(this.route, { query, signal });
    signal.throwIfAborted();
    this.#latest = page;
    this.records = backward ? [...page.records, ...this.records] : [...this.records, ...page.records];
    this.hidden = { aborted: this.hidden.aborted + page.hidden.aborted, open: this.hidden.open + page.hidden.open };
    this.gaps = page.gaps ?? this.gaps;
    this.scanned += page.scanned;
    this.remaining = page.remaining;
    this.topicId = page.topicId;
    if (!before || backward || before.seeking) this.older = page.earlier ? page.previous : '';
    if (!before || !backward) this.newer = page.more ? page.next : '';
    this.done = this.records.length === pageRecords || page.remaining === 0;
  }
}
