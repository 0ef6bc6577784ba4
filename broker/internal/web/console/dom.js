// Builds elements. A string only ever becomes a text node: no markup is parsed anywhere in the console.

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...nodes(children));
  return element;
}

/** @param {Child[]} children */
function nodes(children) {
  return children.flatMap((child) => (child instanceof Node ? [child] : child || child === 0 ? [new Text(String(child))] : []));
}

/**
 * Replaces a region's content, and leaves the keyboard where it was.
 * @param {Element} region
 * @param {...Child} children
 */
export function fill(region, ...children) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  region.replaceChildren(...nodes(children));
  if (focused) {
    /** @param {Element} element */
    const identity = (element) => element.getAttribute('href') ?? element.ariaLabel ?? element.textContent;
    const twin = [...region.querySelectorAll(focused.localName)].find((element) => identity(element) === identity(focused));
    if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
  }
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
