// Talks to the broker, and says so in a banner when the page no longer shows the present.
/** @import {Values} from './view.js' */
import { byId } from './dom.js';

const refreshMs = 2000;
const slowMs = 4000;
// Each denial is an event, and an open page must not crowd out the others.
const deniedMs = 20_000;
// A change may take as long as the broker gives its own requests, and a little more.
const timeoutsMs = { read: 10_000, change: 30_000 };

/** A request that failed. Without a status no answer came, and a change may have been made even so. */
export class Failure extends Error {
  /**
   * @param {string} message
   * @param {number} [status]
   * @param {any} [answer]
   */
  constructor(message, status, answer) {
    super(message);
    this.status = status;
    this.answer = answer;
  }
}

/**
 * Joins a path from names.
 * @param {...(string | number)} names
 */
export function path(...names) {
  return names.map(encodeURIComponent).join('/');
}

/**
 * Returns the route of something whose name may be anything. A few names cannot be part of a path.
 * @param {string} collection
 * @param {string} name
 * @param {...(string | number)} below
 */
export function named(collection, name, ...below) {
  return ['', '.', '..', '/'].includes(name) ? `${path(collection, '-', ...below)}?name=${path(name)}` : path(collection, name, ...below);
}

/**
 * The address is relative, so the console works below a proxy's prefix, and
 * leaves out the password that the page's own address may hold.
 * @param {string} route
 * @param {Values} [query] empty values are left out
 */
export function address(route, query = {}) {
  const url = new URL(`api/v1/${route}`, location.origin + location.pathname);
  for (const [name, value] of Object.entries(query)) if ((value ?? '') !== '') url.searchParams.set(name, String(value));
  return url;
}

/**
 * @param {string} route
 * @param {{method?: string, query?: Values, body?: object, headers?: Record<string, string>, signal?: AbortSignal, changes?: boolean}} [options] changes is false for a dry run
 * @returns {Promise<any>}
 */
export async function call(route, { method = 'GET', query, body, headers, signal, changes = method !== 'GET' } = {}) {
  const timeout = AbortSignal.timeout(method === 'GET' ? timeoutsMs.read : timeoutsMs.change);
  let response, answer;
  try {
    response = await fetch(address(route, query), { method, headers, signal: AbortSignal.any(signal ? [signal, timeout] : [timeout]), body: body && JSON.stringify(body) });
    answer = await response.json();
  } catch {
    // What is not JSON comes from a proxy, which may have passed the request on.
    const cause = response && !response.ok ? `The answer was ${response.status}, and not the broker’s.` : 'The broker does not answer.';
    throw new Failure(changes ? `${cause} The change may have been made even so.` : cause);
  }
  if (!response.ok) throw new Failure(answer.error ?? answer.message, response.status, answer);
  return answer;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @type {Map<unknown, {message: string, stale: boolean}>} */
const troubles = new Map();

/**
 * Shows what is wrong above the page, until the same source reports an empty message.
 * @param {unknown} source
 * @param {string} message
 * @param {boolean} [stale] fades the page, since it shows the past
 */
export function report(source, message, stale = false) {
  if (message) troubles.set(source, { message, stale });
  else troubles.delete(source);
  const all = [...troubles.values()];
  const text = [...new Set(all.map((trouble) => trouble.message))].join(' ');
  const banner = byId('trouble');
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = !text;
  document.body.classList.toggle('stale', all.some((trouble) => trouble.stale));
}

/**
 * Shows a route's answer now, and whenever it changes, until the page is left. It rests while the tab is hidden.
 * @param {string} route
 * @param {AbortSignal} signal
 * @param {(answer: any) => void} show
 * @param {(failure: Failure) => void} [refused] shows that the thing is forbidden or gone, which the banner otherwise does
 * @returns {() => Promise<void>} what refreshes at once
 */
export function watch(route, signal, show, refused) {
  let shown = '';
  let shownAt = '';
  let latest = 0;
  let timer = 0;
  /** @param {string} message */
  const fail = (message) => report(refresh, shown ? `${message.replace(/\.?$/, '.')} This is how things stood at ${shownAt}.` : message, true);

  async function refresh() {
    if (signal.aborted) return;
    const began = performance.now();
    const turn = ++latest;
    clearTimeout(timer);
    timer = setTimeout(fail, slowMs, 'The broker does not answer.');
    const answer = await call(route, { signal }).catch((/** @type {Failure} */ failure) => failure);
    if (signal.aborted || turn !== latest) return;
    clearTimeout(timer);
    // A large cluster is asked less often, but one that has hung is not.
    const tookMs = performance.now() - began;
    const pauseMs = tookMs < slowMs ? Math.max(refreshMs, 2 * tookMs) : refreshMs / 4;
    timer = setTimeout(() => document.hidden || refresh(), answer instanceof Failure && answer.status === 403 ? deniedMs : pauseMs);
    if (!(answer instanceof Failure)) return take(answer);
    if (!refused || (answer.status !== 403 && answer.status !== 404)) return fail(answer.message);
    shown = '';
    report(refresh, '');
    refused(answer);
  }

  /** @param {any} answer */
  function take(answer) {
    const text = JSON.stringify(answer);
    report(refresh, answer.gaps?.join('; ') ?? '');
    if (text !== shown) show(answer);
    shown = text;
    shownAt = new Date().toLocaleTimeString();
  }

  signal.addEventListener('abort', () => {
    clearTimeout(timer);
    report(refresh, '');
  });
  // Charts are drawn for the window's width.
  addEventListener('resize', () => shown && show(JSON.parse(shown)), { signal });
  document.addEventListener('visibilitychange', () => document.hidden || refresh(), { signal });
  refresh();
  return refresh;
}
