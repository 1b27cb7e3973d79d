// For sites that are built of open shadow roots. The DOM's ways of walking a page stop at each root, so this makes them
// follow the tree as it is drawn. It changes our isolated world only, and the other scripts need not know of it.
//
// A selector is still matched within one root. `:host(.name) > p` names a root's children by their host.

/** @type {(prototype: object, name: string) => (node: Node) => any} */
const nativeGetter = (prototype, name) => {
  const get = Object.getOwnPropertyDescriptor(prototype, name)?.get;
  return (node) => get?.call(node);
};

/** @type {(prototype: object, getters: Record<string, (node: any) => unknown>) => void} */
function defineGetters(prototype, getters) {
  for (const [name, get] of Object.entries(getters)) {
    Object.defineProperty(prototype, name, { get() { return get(this); } });
  }
}

/** @type {(node: Node) => Node | null} */
function drawnParent(node) {
  const parent = (node instanceof Element || node instanceof Text ? node.assignedSlot : null) ?? node.parentNode;
  return parent instanceof ShadowRoot ? parent.host : parent;
}

/** @param {Node} node */
function drawnPath(node) {
  const path = [];
  for (let at = /** @type {Node | null} */ (node); at; at = drawnParent(at)) path.push(at);
  return path;
}

/** @type {(node: Node) => node is Element} */
const isElement = (node) => node instanceof Element;

/**
 * @param {Node} root
 * @param {Element[]} found
 * @returns {Element[]} in document order
 */
function descendants(root, found = []) {
  for (const child of root.childNodes) {
    if (!isElement(child)) continue;
    found.push(child);
    descendants(child, found);
  }
  return found;
}

function redefineRelations() {
  const [ownChildren, ownText] = [nativeGetter(Node.prototype, 'childNodes'), nativeGetter(Node.prototype, 'textContent')];
  /** @type {(node: Node) => Node[]} */
  const nodesOf = (node) => {
    if (isElement(node) && node.shadowRoot) return nodesOf(node.shadowRoot).filter((child) => child.nodeName !== 'STYLE');
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return assigned.length > 0 ? assigned : Array.from(ownChildren(node));
  };
  /** @type {(node: Node) => Node[]} */
  const elementsOf = (node) => nodesOf(node).filter(isElement);
  /** @type {(native: (node: Node) => Node | null, list: (node: Node) => Node[], step: number) => (node: Node) => Node | null} */
  const sibling = (native, list, step) => (node) => {
    const parent = drawnParent(node);
    if (!parent || parent === node.parentNode) return native(node);
    const [siblings, wanted] = [nodesOf(parent), new Set(list(parent))];
    const index = siblings.indexOf(node);
    return (step > 0 ? siblings.slice(index + 1) : siblings.slice(0, Math.max(index, 0)).toReversed()).find((other) => wanted.has(other)) ?? null;
  };
  defineGetters(Node.prototype, {
    childNodes: nodesOf,
    firstChild: (node) => nodesOf(node)[0] ?? null,
    nextSibling: sibling(nativeGetter(Node.prototype, 'nextSibling'), nodesOf, 1),
    parentElement: (node) => [drawnParent(node)].find((parent) => parent && isElement(parent)) ?? null,
    textContent: (node) => (isElement(node) ? nodesOf(node).map((child) => (child instanceof Comment ? '' : child.textContent)).join('') : ownText(node)),
  });
  defineGetters(Element.prototype, {
    children: elementsOf,
    childElementCount: (node) => elementsOf(node).length,
    firstElementChild: (node) => elementsOf(node)[0] ?? null,
    lastElementChild: (node) => elementsOf(node).at(-1) ?? null,
    nextElementSibling: sibling(nativeGetter(Element.prototype, 'nextElementSibling'), elementsOf, 1),
    previousElementSibling: sibling(nativeGetter(Element.prototype, 'previousElementSibling'), elementsOf, -1),
  });
  // Within one root, the browser's own ways give the same result, many times faster.
  const { contains, compareDocumentPosition } = Node.prototype;
  Node.prototype.contains = function (other) {
    return other !== null && (other.getRootNode() === this.getRootNode() ? contains.call(this, other) : drawnPath(other).includes(this));
  };
  // Only whether `other` follows is of use to us.
  Node.prototype.compareDocumentPosition = function (other) {
    if (other.getRootNode() === this.getRootNode()) return compareDocumentPosition.call(this, other);
    const [ours, theirs] = [drawnPath(this).toReversed(), drawnPath(other).toReversed()];
    const fork = theirs.findIndex((at, depth) => at !== ours[depth]);
    const siblings = fork > 0 ? nodesOf(theirs[fork - 1]) : [];
    return fork > 0 && siblings.indexOf(ours[fork]) < siblings.indexOf(theirs[fork]) ? Node.DOCUMENT_POSITION_FOLLOWING : 0;
  };
}

function redefineSearches() {
  const { querySelectorAll } = Element.prototype;
  /** @type {(element: Element) => boolean} */
  const leadsElsewhere = (element) => element.shadowRoot !== null || element instanceof HTMLSlotElement;
  /** @type {(root: Element) => boolean} */
  const holdsRoots = (root) => leadsElsewhere(root) || Array.prototype.some.call(querySelectorAll.call(root, '*'), leadsElsewhere);
  /** @type {boolean | undefined} kept until our script yields, since the page cannot change before that */
  let pageHasRoots;
  /** @type {(root: Element, selector: string) => Element[]} */
  const search = (root, selector) => {
    if (pageHasRoots === undefined) queueMicrotask(() => (pageHasRoots = undefined));
    pageHasRoots ??= holdsRoots(document.documentElement);
    const isPlain = selector.startsWith(':scope') || !pageHasRoots || !holdsRoots(root);
    return isPlain ? Array.from(querySelectorAll.call(root, selector)) : descendants(root).filter((element) => element.matches(selector));
  };
  const searches = {
    /** @type {(this: Element | Document, selector: string) => Element[]} */
    querySelectorAll(selector) {
      return search(this instanceof Document ? this.documentElement : this, selector);
    },
    /** @type {(this: Element, selector: string) => Element | null} */
    querySelector(selector) {
      return this.querySelectorAll(selector)[0] ?? null;
    },
  };
  Object.assign(Document.prototype, searches);
  Object.assign(Element.prototype, searches);
  Element.prototype.closest = function (/** @type {string} */ selector) {
    return drawnPath(this).filter(isElement).find((at) => at.matches(selector)) ?? null;
  };
  const { elementFromPoint } = Document.prototype;
  Document.prototype.elementFromPoint = function (x, y) {
    /** @type {(hit: Element | null) => Element | null} */
    const innermost = (hit) => {
      const inner = hit?.shadowRoot?.elementFromPoint(x, y);
      return inner && inner !== hit ? innermost(inner) : hit;
    };
    return innermost(elementFromPoint.call(this, x, y));
  };
}

function redefineEvents() {
  const ownTarget = nativeGetter(Event.prototype, 'target');
  defineGetters(Event.prototype, { target: (event) => event.composedPath()[0] ?? ownTarget(event) });
  // An observer must be told of each root, also of those that come later.
  globalThis.MutationObserver = class extends MutationObserver {
    /** @param {MutationCallback} callback */
    constructor(callback) {
      super((changes, observer) => {
        for (const change of changes) change.addedNodes.forEach((node) => this.observeRootsIn(node));
        callback(changes, observer);
      });
    }

    /** @type {MutationObserver['observe']} */
    observe(target, options) {
      this.options = options;
      super.observe(target, options);
      this.observeRootsIn(target);
    }

    /** @param {Node} node */
    observeRootsIn(node) {
      for (const { shadowRoot } of [node, ...descendants(node)].filter(isElement)) if (shadowRoot) super.observe(shadowRoot, this.options);
    }
  };
}

/** It lasts as long as the document. */
export function enterShadowRoots() {
  const world = /** @type {{ webAiEntersShadowRoots?: boolean }} */ (globalThis);
  if (world.webAiEntersShadowRoots) return;
  world.webAiEntersShadowRoots = true;
  redefineRelations();
  redefineSearches();
  redefineEvents();
}
