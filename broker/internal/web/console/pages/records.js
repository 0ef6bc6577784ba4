// A topic's records: a page from some place, or the live tail. The address holds all that decides which.
/** @import {Failure} from '../api.js' */
/** @import {Child} from '../dom.js' */
/** @import {LogRecord} from '../types.js' */
/** @import {Values} from '../view.js' */
import { path } from '../api.js';
import { h, keyed, patch } from '../dom.js';
import { absence, button } from '../parts.js';
import { isUncommitted } from '../record.js';
import { recordList } from '../record-list.js';
import { parameter, remember } from '../view.js';
import { exportButtons } from './records-export.js';
import { pickedBy, recordsForm, startingPlace } from './records-form.js';
import { Search } from './records-search.js';
import { hiddenStatus, searchStatus, tailStatus } from './records-status.js';
import { Tail } from './records-tail.js';

const paintMs = 200;
/** What a new search or another page leaves behind. */
const unplaced = { before: '', after: '', open: '', topicId: '', live: '' };

const hides = () => parameter('uncommitted') !== 'show';
const picked = () => ({ ...pickedBy(), uncommitted: hides() ? 'hide' : 'show' });

/**
 * @param {string} topic
 * @param {AbortSignal} signal
 */
export function recordBrowser(topic, signal) {
  const route = path('topics', topic);
  const source = { topic, topicId: '', sent: reload };
  let mirrored = false;
  const list = recordList(source);
  const live = button('Live tail', toggleTail);
  const form = recordsForm((view) => go({ ...view, ...unplaced, live: view.from ? '' : parameter('live') }), live);
  const [status, trouble, footer] = ['records-status', 'records-trouble', 'records-footer'].map((id) => h('div', { id, className: 'bar' }));
  status.role = 'status';

  /** @type {Search | Tail} what the list shows */
  let shown = searchFor(parameter);
  /** Ends the search or the tail that is under way. */
  let work = new AbortController();
  /** @type {{failure: Failure, retry: () => void} | undefined} */
  let failed;
  let painter = 0;

  /** @param {(name: 'before' | 'after') => string} cursor */
  function searchFor(cursor) {
    const [before, after] = [cursor('before'), cursor('after')];
    const start = before || after ? { cursor: before || after } : startingPlace();
    return new Search(`${route}/records`, picked(), start, Boolean(before) || (!after && !parameter('from')));
  }

  function begin() {
    work.abort();
    work = new AbortController();
    failed = undefined;
    return AbortSignal.any([signal, work.signal]);
  }

  /**
   * The list stays as it is until the search has its first answer.
   * @param {Search} search
   * @param {() => void} [arrived] is called then
   */
  async function run(search, arrived) {
    const stop = begin();
    draw();
    try {
      while (!search.done) {
        await search.step(stop);
        if (shown !== search) arrived?.();
        shown = search;
        draw();
      }
    } catch (failure) {
      if (stop.aborted) return;
      failed = { failure: /** @type {Failure} */ (failure), retry: () => run(search, arrived) };
    }
    halt();
    if (failed) trouble.scrollIntoView({ block: 'nearest' });
  }

  function halt() {
    work.abort();
    draw();
  }

  /** Shows what the address says. */
  function load() {
    source.topicId = '';
    if (!parameter('live')) return run((shown = searchFor(parameter)));
    shown = new Tail(route, pickedBy(), parameter('partition'), () => (painter ||= setTimeout(draw, paintMs)));
    return shown.follow(begin());
  }

  /** @param {Values} view */
  function go(view) {
    remember(view, { step: true });
    load();
    draw();
  }

  /** Shows a record that has just been written, unless that would lose the reader's place. */
  function reload() {
    if (shown instanceof Search && !parameter('filter') && !signal.aborted) run(searchFor(parameter));
  }

  /**
   * Drops the records of an earlier topic of the same name. A live tail sees to that itself.
   * @param {{id: string, mirror?: string}} described
   */
  function topicIs({ id, mirror }) {
    if (mirrored !== Boolean(mirror)) {
      mirrored = !mirrored;
      draw();
    }
    if (!shown.topicId || shown.topicId === id || parameter('live')) return;
    remember({ open: '' });
    load();
  }

  /**
   * @param {'before' | 'after'} side
   * @param {string} cursor
   */
  function turn(side, cursor) {
    run(searchFor((name) => (name === side ? cursor : '')), () => {
      remember({ ...unplaced, [side]: cursor }, { step: true });
      if (status.getBoundingClientRect().top < 0) form.element.scrollIntoView();
    });
  }

  function toggleTail() {
    if (!(shown instanceof Tail) || shown.state === 'ended') return go({ ...form.newest(), ...unplaced, live: 1 });
    const resumes = shown.state === 'paused';
    remember({ live: resumes ? 1 : '', before: resumes ? '' : shown.cursor });
    if (!resumes) return halt();
    shown.follow(begin());
    return draw();
  }

  function toggleUncommitted() {
    remember({ uncommitted: hides() ? 'show' : '' }, { step: true });
    return shown instanceof Tail ? draw() : run(searchFor(parameter));
  }

  /** @returns {{records: LogRecord[], hidden: Search['hidden'], words: Child[], none: Parameters<typeof absence>[0]}} */
  function describe() {
    const filtered = Boolean(parameter('filter'));
    if (shown instanceof Tail) {
      const { records } = shown;
      /** @param {string} outcome */
      const hiddenOf = (outcome) => (hides() ? records.filter((record) => record.transaction === outcome).length : 0);
      return {
        records: records.filter((record) => !hides() || !isUncommitted(record)), hidden: { aborted: hiddenOf('aborted'), open: hiddenOf('open') },
        words: tailStatus(shown), none: filtered ? 'No new record has matched yet.' : 'No record has arrived yet.',
      };
    }
    const { records, hidden, gaps, done, older, newer, backward } = shown;
    const newestFirst = !parameter('from');
    const words = searchStatus(shown, { running: !work.signal.aborted, filtered, newestFirst });
    const unwritten = mirrored ? 'No record has been copied yet.' : { title: 'There are no records here yet', hint: 'Produce one with the button above, or from a shell.', command: `echo hello | klamm produce ${topic}` };
    const side = (backward ? newer : older) ? `${backward ? 'older' : 'newer'} ` : '';
    const nothing = `No ${side}${hidden.aborted + hidden.open ? 'committed ' : ''}record ${filtered ? 'matches' : 'is here'}${gaps.length ? ' in the partitions that could be read' : ''}.`;
    const none = !done ? shown.topicId && 'Nothing so far.' : filtered || side || gaps.length || hidden.aborted + hidden.open ? nothing : unwritten;
    return { records: newestFirst ? records.toReversed() : records, hidden, words, none };
  }

  function pager() {
    const [older, newer] = [shown.older, shown instanceof Search ? shown.newer : ''];
    const buttons = [
      Object.assign(button('Older', () => turn('before', older)), { disabled: !older }),
      Object.assign(button('Newer', () => turn('after', newer)), { disabled: !newer }),
    ];
    return (older || newer) && keyed('pager', h('span', { className: 'pager' }, ...(parameter('from') ? buttons : buttons.reverse())));
  }

  function troubles() {
    const afresh = button('Start afresh', () => go(unplaced));
    if (failed) return [h('span', { className: 'problem critical grow', role: 'alert' }, failed.failure.message), failed.failure.status === 409 ? afresh : button('Try again', failed.retry)];
    const gaps = shown instanceof Search ? shown.gaps.join('; ') : '';
    return gaps ? [h('span', { className: 'problem warning grow', role: 'alert' }, `The list is incomplete; ${gaps}.`), afresh] : [];
  }

  function draw() {
    clearTimeout(painter);
    painter = 0;
    if (signal.aborted) return;
    if (source.topicId && source.topicId !== shown.topicId) remember({ open: '' });
    source.topicId = shown.topicId;
    const { records, hidden, words, none } = describe();
    const search = shown instanceof Search && !shown.done && !failed ? shown : undefined;
    const hiding = hiddenStatus(hidden);
    live.ariaPressed = String(shown instanceof Tail && shown.state !== 'paused' && shown.state !== 'ended');
    patch(status, h('span', { className: 'faint' }, ...words),
      search && keyed('search', work.signal.aborted ? button('Search on', () => run(search)) : button('Stop', halt)),
      hiding && keyed('hidden', h('span', { className: 'warning' }, hiding)),
      (hiding || !hides()) && keyed('uncommitted', button(hides() ? 'Show them' : 'Hide aborted and open', toggleUncommitted)), pager());
    patch(trouble, ...troubles());
    list.show(records, ...absence(none));
    patch(footer, ...exportButtons(source, records, { ...picked(), ...startingPlace() }), records.length > 0 && pager());
  }

  load();
  draw();
  return { element: h('div', {}, form.element, trouble, status, list.element, footer), reload, topicIs };
}
