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
 * Replaces a region's content.
 * @param {Element} region
 * @param {...Child} children
 */
export function fill(region, ...children) {
  region.replaceChildren(...nodes(children));
}

/**
 * Makes a region look like children, and changes only what differs, so that focus, selected text and
 * scrolling survive. The children may serve only as a pattern: keep no reference to them.
 * @param {Element} region
 * @param {...Child} children
 */
export function patch(region, ...children) {
  const spare = Map.groupBy([...region.childNodes].reverse(), identity);
  const wanted = nodes(children).map((pattern) => {
    const twin = spare.get(identity(pattern))?.pop();
    if (twin) imitate(twin, pattern);
    return twin ?? pattern;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  const focused = document.activeElement;
  let next = region.firstChild;
  for (const node of wanted) {
    // To move an element ends a selection in it, so the others move round that one. The focus can be given back.
    const ahead = next && node.parentNode === region && next.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (node === next || (ahead && isInUse(node))) next = node.nextSibling;
    else region.insertBefore(node, next);
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * Reports whether a node has selected text or, if none is selected, the focus.
 * @param {Node} node
 */
function isInUse(node) {
  const selection = getSelection();
  return selection?.isCollapsed === false ? selection.containsNode(node, true) : node.contains(document.activeElement);
}

/**
 * Names an element among its siblings, so that patch follows it when their order changes.
 * @param {string | number} key
 * @param {HTMLElement} element
 */
export function keyed(key, element) {
  element.dataset.key = String(key);
  return element;
}

/** @param {Node} node */
function identity(node) {
  return node instanceof HTMLElement ? `${node.localName} ${node.dataset.key}` : node.nodeName;
}

/**
 * @param {Node} node
 * @param {Node} pattern
 */
function imitate(node, pattern) {
  if (!(node instanceof HTMLElement || node instanceof SVGElement) || !(pattern instanceof HTMLElement || pattern instanceof SVGElement)) {
    if (node.nodeValue !== pattern.nodeValue) node.nodeValue = pattern.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...pattern.getAttributeNames()])) {
    const value = pattern.getAttribute(name);
    // What is unfolded is the reader's choice.
    if (name === 'open' || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    // The content security policy forbids the attribute, but not the property.
    else if (name === 'style') node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  node.onclick = pattern.onclick;
  patch(node, ...pattern.childNodes);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
