// Talks to the broker.
import { byId } from './dom.js';

const refreshMs = 2000;

/**
 * Joins a path from names, which may hold anything.
 * @param {...string} names
 */
export function path(...names) {
  return names.map(encodeURIComponent).join('/');
}

/**
 * The address is relative, so the console works below a proxy's prefix, and
 * leaves out the password that the page's own address may hold.
 * @param {string} route
 */
export function address(route) {
  return new URL(`api/v1/${route}`, location.origin + location.pathname);
}

/**
 * @param {string} route
 * @param {{method?: string, body?: object, signal?: AbortSignal}} [options]
 * @returns {Promise<any>}
 */
export async function call(route, { method = 'GET', body, signal } = {}) {
  const response = await fetch(address(route), { method, signal, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error('The broker does not answer.');
  });
  const answer = await response.json().catch(() => ({ error: `${response.status} ${response.statusText}` }));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Shows what is wrong above the page; an empty message clears it.
 * @param {string} message
 */
export function report(message) {
  const banner = byId('trouble');
  if (banner.textContent !== message) banner.textContent = message;
  banner.hidden = !message;
}

/**
 * Shows a route's answer now, and whenever it changes, until the page is left.
 * It rests while the tab is hidden or text is selected.
 * @param {string} route
 * @param {AbortSignal} signal
 * @param {(answer: any) => void} show
 * @returns {() => Promise<void>} what refreshes at once
 */
export function watch(route, signal, show) {
  let shown = '';
  async function refresh() {
    try {
      const answer = await call(route, { signal });
      report(answer.gaps?.join('; ') ?? '');
      const text = JSON.stringify(answer);
      if (text !== shown) show(answer);
      shown = text;
    } catch (error) {
      if (!signal.aborted) report(messageOf(error));
    }
  }
  (async () => {
    while (!signal.aborted) {
      const began = performance.now();
      if (!shown || (!document.hidden && getSelection()?.isCollapsed)) await refresh();
      // A large cluster is asked less often.
      await new Promise((resolve) => setTimeout(resolve, Math.max(refreshMs, 5 * (performance.now() - began))));
    }
  })();
  return refresh;
}
