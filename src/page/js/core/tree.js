// The scripts' ways through the page. The DOM's own stop at each shadow root, so on a site that is built of open ones,
// these follow the tree as it is drawn. They also put a feed that has its newest turn first into the order of the chat.
//
// A selector is still matched within one root. `:host(.name) > p` names a root's children by their host.

/** @typedef {Node | null | undefined} MaybeNode */

/** @typedef {import('../generated/rust.js').FeedOrder & { holdsPrompt: (row: Element) => boolean }} Order */

let isFollowing = false;
/** @type {Order | undefined} */
let order;

/**
 * What is asked for holds for as long as the document lasts, and for the scripts that are already watching it.
 * @param {boolean} [followsRoots]
 * @param {Order} [feedOrder]
 * @returns {boolean} whether a feed is put in order
 */
export function chooseTree(followsRoots, feedOrder) {
  const world = /** @type {{ webAiFollowsRoots?: boolean, webAiFeedOrder?: Order }} */ (globalThis);
  if (followsRoots) world.webAiFollowsRoots = true;
  if (feedOrder) world.webAiFeedOrder = feedOrder;
  order = world.webAiFeedOrder;
  isFollowing = world.webAiFollowsRoots === true || order !== undefined;
  return order !== undefined;
}

/** @type {(node: MaybeNode) => node is Element} */
const isElement = (node) => node instanceof Element;

/** @type {(node: Node) => Node | null} */
function drawnParent(node) {
  const parent = (node instanceof Element || node instanceof Text ? node.assignedSlot : null) ?? node.parentNode;
  return parent instanceof ShadowRoot ? parent.host : parent;
}

/** @type {(node: Node) => boolean} */
const isOutOfOrder = (node) => order !== undefined && isElement(node) && node.matches(order.feed);

/** @type {(rows: Node[]) => Node[]} */
function oldestFirst(rows) {
  /** @type {Node[][]} */
  const groups = [];
  for (const row of rows) {
    const beginsGroup = order?.answer === 'before' || (isElement(row) && order?.holdsPrompt(row));
    if (beginsGroup || groups.length === 0) groups.unshift([]);
    groups[0].push(row);
  }
  return groups.flat();
}

/** @type {(node: Node) => Node[]} */
function drawnNodes(node) {
  const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  const own = assigned.length > 0 ? assigned : Array.from(node.childNodes);
  const nodes =
    isElement(node) && node.shadowRoot
      ? drawnNodes(node.shadowRoot).filter((child) => child.nodeName !== 'STYLE')
      : own;
  return isOutOfOrder(node) ? oldestFirst(nodes) : nodes;
}

/** @param {Node} node */
function drawnPath(node) {
  const path = [];
  for (let at = /** @type {Node | null} */ (node); at; at = drawnParent(at)) path.push(at);
  return path;
}

/** @type {(root: Node, found?: Element[]) => Element[]} */
function drawnDescendants(root, found = []) {
  for (const child of drawnNodes(root).filter(isElement)) {
    found.push(child);
    drawnDescendants(child, found);
  }
  return found;
}

/**
 * The nodes drawn before and after a node, or nothing if those are its siblings in the DOM.
 * @param {Node} node
 */
function drawnNeighbours(node) {
  const parent = isFollowing ? drawnParent(node) : null;
  if (!parent || (parent === node.parentNode && !isOutOfOrder(parent))) return undefined;
  const all = drawnNodes(parent);
  return { before: all.slice(0, Math.max(all.indexOf(node), 0)), after: all.slice(all.indexOf(node) + 1) };
}

/** @type {(node: MaybeNode) => ArrayLike<Node> & Iterable<Node>} */
export const nodesOf = (node) => (node && isFollowing ? drawnNodes(node) : (node?.childNodes ?? []));

/** @type {(element: Element | null | undefined) => ArrayLike<Element> & Iterable<Element>} */
export const childrenOf = (element) =>
  element && isFollowing ? drawnNodes(element).filter(isElement) : (element?.children ?? []);

/** @type {(node: Node) => Node | null} */
export const firstNodeOf = (node) => (isFollowing ? (drawnNodes(node)[0] ?? null) : node.firstChild);

/** @type {(element: Element | null | undefined) => Element | null} */
export const firstChildOf = (element) => childrenOf(element)[0] ?? null;

/** @type {(element: Element | null | undefined) => Element | null} */
export const lastChildOf = (element) =>
  (isFollowing ? Array.from(childrenOf(element)).at(-1) : element?.lastElementChild) ?? null;

/** @type {(node: MaybeNode) => Element | null} */
export const parentOf = (node) =>
  (node && isFollowing ? [drawnParent(node)].find(isElement) : node?.parentElement) ?? null;

/** @type {(node: Node) => Node | null} */
export function nextNodeOf(node) {
  const drawn = drawnNeighbours(node);
  return drawn ? (drawn.after[0] ?? null) : node.nextSibling;
}

/** @type {(node: Element | CharacterData | null | undefined) => Element | null} */
export function nextOf(node) {
  const drawn = node && drawnNeighbours(node);
  return (drawn ? drawn.after.find(isElement) : node?.nextElementSibling) ?? null;
}

/** @type {(node: Element | CharacterData | null | undefined) => Element | null} */
export function previousOf(node) {
  const drawn = node && drawnNeighbours(node);
  return (drawn ? drawn.before.findLast(isElement) : node?.previousElementSibling) ?? null;
}

/**
 * All text in a node, whether it shows or not.
 * @type {(node: MaybeNode) => string}
 */
export function contentOf(node) {
  if (!isFollowing || !isElement(node)) return node?.textContent ?? '';
  return drawnNodes(node)
    .map((child) => (child instanceof Comment ? '' : contentOf(child)))
    .join('');
}

/** Within one root, the browser's own ways give the same result, many times faster. */
const areApart = (/** @type {Node} */ a, /** @type {Node} */ b) => isFollowing && a.getRootNode() !== b.getRootNode();

/** @type {(outer: MaybeNode, inner: MaybeNode) => boolean} */
export function contains(outer, inner) {
  if (!outer || !inner) return false;
  return areApart(outer, inner) ? drawnPath(inner).includes(outer) : outer.contains(inner);
}

/** @type {(a: Node, b: Node) => boolean} */
export function precedes(a, b) {
  if (!order && !areApart(a, b)) return (a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING) !== 0;
  const [toA, toB] = [drawnPath(a).toReversed(), drawnPath(b).toReversed()];
  const fork = toB.findIndex((at, depth) => at !== toA[depth]);
  const siblings = fork > 0 ? drawnNodes(toB[fork - 1]) : [];
  return siblings.indexOf(toA[fork]) < siblings.indexOf(toB[fork]);
}

/** @type {(element: Element) => boolean} */
const leadsElsewhere = (element) =>
  element.shadowRoot !== null || element instanceof HTMLSlotElement || isOutOfOrder(element);

/** @type {(root: Element) => boolean} */
const holdsRoots = (root) => leadsElsewhere(root) || Array.from(root.querySelectorAll('*')).some(leadsElsewhere);

/**
 * It is kept until our script yields, since the page cannot change before that.
 * @type {boolean | undefined}
 */
let pageHasRoots;

/** @type {(root: Element | Document, selector: string) => boolean} */
function needsWalk(root, selector) {
  if (!isFollowing || selector.startsWith(':scope')) return false;
  if (pageHasRoots === undefined) queueMicrotask(() => (pageHasRoots = undefined));
  pageHasRoots ??= holdsRoots(document.documentElement);
  return pageHasRoots && (root instanceof Document || holdsRoots(root));
}

/** @type {(root: Element | Document | null | undefined, selector: string) => Element[]} */
export function within(root, selector) {
  if (!root || !selector) return [];
  return needsWalk(root, selector)
    ? drawnDescendants(root).filter((element) => element.matches(selector))
    : Array.from(root.querySelectorAll(selector));
}

/** @type {(root: Element | Document | null | undefined, selector: string) => Element | null} */
export const firstWithin = (root, selector) =>
  (root && needsWalk(root, selector) ? within(root, selector)[0] : root?.querySelector(selector)) ?? null;

/** @type {(element: Element | null | undefined, selector: string) => Element | null} */
export function closest(element, selector) {
  if (!element || !isFollowing) return element?.closest(selector) ?? null;
  return (
    drawnPath(element)
      .filter(isElement)
      .find((at) => at.matches(selector)) ?? null
  );
}

/** @type {(x: number, y: number) => Element | null} */
export function elementAt(x, y) {
  /** @type {(hit: Element | null) => Element | null} */
  const innermost = (hit) => {
    const inner = isFollowing && hit?.shadowRoot?.elementFromPoint(x, y);
    return inner && inner !== hit ? innermost(inner) : hit;
  };
  return innermost(document.elementFromPoint(x, y));
}

/** @type {(event: Event) => EventTarget | null} */
export const targetOf = (event) => (isFollowing ? event.composedPath()[0] : undefined) ?? event.target;

/**
 * Starts an observer. It must be told of each shadow root, also of those that come later.
 * @param {Node} target
 * @param {MutationObserverInit} options
 * @param {(changes: MutationRecord[]) => void} onChanges
 */
export function observe(target, options, onChanges) {
  const observer = new MutationObserver((changes) => {
    if (isFollowing) for (const change of changes) change.addedNodes.forEach(observeRootsIn);
    onChanges(changes);
  });
  /** @param {Node} node */
  function observeRootsIn(node) {
    for (const { shadowRoot } of [node, ...drawnDescendants(node)].filter(isElement))
      if (shadowRoot) observer.observe(shadowRoot, options);
  }
  observer.observe(target, options);
  if (isFollowing) observeRootsIn(target);
  return observer;
}
