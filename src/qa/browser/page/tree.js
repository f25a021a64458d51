// The page as it is drawn: shadow roots, closed ones too, with slotted content in its place.

/** @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();
/** @type {WeakRef<ShadowRoot>[]} */
const closedRootList = [];
/** @type {Map<unknown, Map<Node, unknown>>} */
const memos = new Map();

/**
 * Remembers `compute`'s results until the page can next have changed.
 * @template T
 * @param {(element: Element) => T} compute
 * @returns {(element: Element) => T}
 */
export function memoized(compute) {
  return (element) => {
    let known = memos.get(compute);
    if (!known) memos.set(compute, (known = new Map()));
    if (!known.has(element)) known.set(element, compute(element));
    return known.get(element);
  };
}

export function forgetMemos() {
  memos.clear();
}

export const styleOf = memoized((element) => getComputedStyle(element));
export const displayOf = memoized((element) => styleOf(element).display);
export const boxOf = memoized((element) => element.getBoundingClientRect());

/** @param {Node} inside A node that CDP found in a closed root. */
export function adoptClosedRoot(inside) {
  for (let root = inside.getRootNode(); root.host; root = root.host.getRootNode()) {
    if (root.mode !== 'closed' || closedRoots.has(root.host)) continue;
    closedRoots.set(root.host, root);
    closedRootList.push(new WeakRef(root));
  }
}

/** @returns {number} */
export function countClosedRoots() {
  return closedRootList.filter((root) => root.deref()?.isConnected).length;
}

/** @param {Element} element @returns {ShadowRoot | undefined} */
export function shadowOf(element) {
  return element.shadowRoot ?? closedRoots.get(element);
}

/** @param {Element} element @returns {Node[]} */
export function childrenOf(element) {
  if (element.localName === 'slot' && element.assignedNodes().length) return element.assignedNodes();
  const children = [];
  for (let child = (shadowOf(element) ?? element).firstChild; child; child = child.nextSibling) {
    children.push(child);
  }
  return children;
}

/** @param {Node} node @returns {Element | null} */
export function parentOf(node) {
  if (node.assignedSlot) return node.assignedSlot;
  const closed = node.parentElement && closedRoots.get(node.parentElement);
  const slots = closed ? [...closed.querySelectorAll('slot')] : [];
  const slot = slots.find((each) => each.assignedNodes().includes(node));
  return slot ?? node.parentElement ?? node.parentNode?.host ?? null;
}

/** @param {Element | null} start @param {(element: Element) => unknown} test @returns {Element | null} */
export function closest(start, test) {
  let element = start;
  while (element && !test(element)) element = parentOf(element);
  return element;
}

/** @param {Element} outer @param {Element | null} inner @returns {boolean} */
export function holds(outer, inner) {
  return closest(inner, (element) => element === outer) !== null;
}

/** @param {string} css @param {Document | Element | ShadowRoot} root @returns {Element[]} */
export function queryDeep(css, root = document) {
  let found = [...root.querySelectorAll(css)];
  for (const element of [root, ...root.querySelectorAll('*')]) {
    const shadow = shadowOf(element);
    if (shadow) found = found.concat(queryDeep(css, shadow));
  }
  return found;
}

/** @param {number} x @param {number} y @returns {Element | null} */
export function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  while (element) {
    const inner = shadowOf(element)?.elementsFromPoint(x, y)[0];
    if (!inner || inner === element || !holds(element, inner)) break;
    element = inner;
  }
  return element;
}

/** @returns {Element | null} */
export function focusedElement() {
  let element = document.activeElement;
  while (element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
  return element;
}

/** @param {Element} element @param {string} attribute @returns {Element[]} */
export function referencedBy(element, attribute) {
  const ids = element.getAttribute(attribute)?.split(/\s+/) ?? [];
  return ids.map((id) => element.getRootNode().getElementById?.(id)).filter(Boolean);
}
