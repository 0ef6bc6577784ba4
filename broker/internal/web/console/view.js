// Keeps the view in the address, as #/SECTION/NAME/TAB?PARAMETERS, and the scroll in the history.
// So Reload and Back return to the same place, and a copied address shows it to another.

/** @typedef {Record<string, string | number | null | undefined>} Values */

/** @returns {string[]} the names in the address, or none if it is malformed */
export function route() {
  try {
    return (location.hash.slice(2).split('?')[0] || 'topics').split('/').map(decodeURIComponent);
  } catch {
    return [];
  }
}

function parameters() {
  return new URLSearchParams(location.hash.replace(/^[^?]*/, ''));
}

/** @param {string} name */
export function parameter(name) {
  return parameters().get(name) ?? '';
}

/**
 * Returns the address of a view. Empty values are left out.
 * @param {string[]} names
 * @param {Values} [values]
 */
export function href(names, values = {}) {
  const query = new URLSearchParams(Object.entries(values).flatMap(([name, value]) => ((value ?? '') === '' ? [] : [[name, String(value)]])));
  return `#/${names.map(encodeURIComponent).join('/')}${query.size ? `?${query}` : ''}`;
}

/**
 * Notes a change that the page has made to itself. It does not show the page again.
 * @param {Values} values
 * @param {{step?: boolean}} [options] step makes it something that Back undoes
 */
export function remember(values, { step } = {}) {
  const address = href(route(), { ...Object.fromEntries(parameters()), ...values });
  if (step && address !== location.hash) history.pushState(null, '', address);
  else history.replaceState(history.state, '', address);
}

/**
 * Returns to where this entry of the history was scrolled, once the page has grown that far.
 * @param {Element} page
 * @param {AbortSignal} signal ends when the page is left
 */
export function keepScroll(page, signal) {
  /** @type {number | undefined} */
  let goal = history.state?.scrollY ?? 0;
  const growth = new ResizeObserver(() => {
    scrollTo(0, goal ?? scrollY);
    if (scrollY + 1 > (goal ?? 0)) settle();
  });
  function settle() {
    goal = undefined;
    growth.disconnect();
  }
  function save() {
    if (goal === undefined) history.replaceState({ scrollY }, '');
  }
  growth.observe(page);
  signal.addEventListener('abort', settle);
  for (const type of ['wheel', 'pointerdown', 'keydown']) addEventListener(type, settle, { signal, passive: true });
  for (const type of ['scrollend', 'click']) addEventListener(type, save, { signal, capture: true });
}

history.scrollRestoration = 'manual';
