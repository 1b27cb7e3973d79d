// Finds a prompt on a page of which nothing is known: a test prompt by its random last word, any other by its text.

import {
  BUTTONS,
  EDITORS,
  NEVER_TEXT,
  SIDEBARS,
  WRITTEN_BLOCKS,
  ancestry,
  isInside,
  isRendered,
  isVisible,
  outermost,
} from '../core/dom.js';
import { memory } from '../core/memory.js';
import { childrenOf, contains, contentOf, firstWithin, nodesOf, parentOf, precedes } from '../core/tree.js';

/** @import { RecordedPrompt } from '../generated/rust.js' */

const OPENING_LETTERS = 20;
/** A folded prompt shows at least this much. */
const FOLDED_LETTERS = 40;

/**
 * Texts are compared by their letters and emoji, with `0` for any number: Markdown changes signs and spaces, and
 * clocks change digits.
 * @type {(text: string | null) => string}
 */
export const lettersOf = (text) =>
  (text ?? '').replace(/\d+/g, '0').replace(/[^\p{L}\p{Extended_Pictographic}0]+/gu, '');

/**
 * The innermost visible elements that hold a word.
 * @param {Element} root
 * @param {string} word
 * @returns {Element[]}
 */
function holdersOf(root, word) {
  if (root.matches(`${NEVER_TEXT}, ${EDITORS}`) || !contentOf(root).includes(word) || !isRendered(root)) return [];
  const inner = Array.from(childrenOf(root)).filter((child) => contentOf(child).includes(word));
  return inner.length > 0 ? inner.flatMap((child) => holdersOf(child, word)) : [root].filter(isVisible);
}

/**
 * Sites also show a prompt as the chat's title, in a sidebar or above the turns.
 * @param {Element} element
 * @param {DOMRect} composer
 */
export function isTitle(element, composer) {
  const box = element.getBoundingClientRect();
  const isBeside = box.right < composer.left || box.left > composer.right + composer.width;
  const isCutOff = ancestry(element)
    .slice(0, 3)
    .some((at) => getComputedStyle(at).textOverflow === 'ellipsis' && at.scrollWidth > at.clientWidth);
  return isBeside || isCutOff || isInside(element, 'a[href], [role="option"], [role="tab"], [role="menuitem"]');
}

/**
 * The innermost box around an element that scrolls and is much taller than a message of a few lines.
 * @param {Element} element
 */
function scrollerOf(element) {
  const isTall = (/** @type {Element} */ box) =>
    box.clientHeight > Math.max(innerHeight / 3, 4 * element.getBoundingClientRect().height);
  return ancestry(element).find((box) => /auto|scroll/.test(getComputedStyle(box).overflowY) && isTall(box));
}

/**
 * How many letters of these texts are those of a prompt, in its order.
 * @param {Text[]} nodes
 * @param {string} wanted the letters of the prompt
 */
function lettersFrom(nodes, wanted) {
  let [place, count] = [0, 0];
  for (const letters of nodes.map((node) => lettersOf(node.data))) {
    // A site drops some of the Markdown, and may end a folded text with words of its own.
    const found = wanted.indexOf(letters.slice(0, FOLDED_LETTERS), place);
    if (found >= 0) [place, count] = [found + Math.min(letters.length, FOLDED_LETTERS), count + letters.length];
  }
  return count;
}

/**
 * The elements that open as a prompt does, each with as much of it as the page shows there.
 * @param {string} wanted the letters of the prompt
 */
function holdersOfText(wanted) {
  const opens = (/** @type {string} */ letters) =>
    letters !== '' && wanted.slice(0, 2 * FOLDED_LETTERS).includes(letters.slice(0, OPENING_LETTERS));
  const openings = textNodesIn(document.body).filter((node) => opens(lettersOf(node.data.slice(0, 2000))));
  const holders = openings.flatMap((opening) => {
    let best = { element: parentOf(opening) ?? document.body, count: 0 };
    for (const element of ancestry(best.element)) {
      const nodes = textNodesIn(element);
      const count = lettersFrom(nodes, wanted);
      if (count < 0.8 * lettersIn(nodes).length || best.count >= wanted.length) break;
      if (count > best.count) best = { element, count };
    }
    return best.count >= Math.min(0.6 * wanted.length, FOLDED_LETTERS) ? [best.element] : [];
  });
  return outermost([...new Set(holders)]).filter(isVisible);
}

/** @type {(prompt: RecordedPrompt) => boolean} */
export const isTestPrompt = ({ id, text }) => text.endsWith(id);

/** @type {(text: string, prompt: RecordedPrompt) => boolean} */
export const opensAs = (text, prompt) =>
  text.trim() !== '' && lettersOf(text).startsWith(lettersOf(prompt.text).slice(0, FOLDED_LETTERS));

/**
 * The elements that hold the whole prompt and little else, titles last. An answer that repeats it comes after it.
 * @param {RecordedPrompt} prompt
 * @param {DOMRect} composer where it was when the prompt was sent
 */
export function copiesOf(prompt, composer) {
  const wanted = lettersOf(prompt.text);
  const holdsOpening = (/** @type {Element} */ at) =>
    lettersOf(contentOf(at)).includes(wanted.slice(0, OPENING_LETTERS));
  const copies = isTestPrompt(prompt)
    ? holdersOf(document.body, prompt.id).flatMap((end) => ancestry(end).find(holdsOpening) ?? [])
    : holdersOfText(wanted);
  // A title stays in place while the turns scroll below it.
  const isAboveFeed = (/** @type {Element} */ copy) =>
    copies.some(
      (other) =>
        precedes(copy, other) && !isTitle(other, composer) && scrollerOf(other) && !contains(scrollerOf(other), copy),
    );
  // A chat may itself be in a sidebar, so that alone rules nothing out.
  const doubt = (/** @type {Element} */ copy) =>
    2 * Number(isTitle(copy, composer) || isAboveFeed(copy)) + Number(isInside(copy, `${SIDEBARS}, header`));
  return copies.filter((copy) => doubt(copy) < 3).toSorted((a, b) => doubt(a) - doubt(b));
}

/** @param {Element} element */
export function isForScreenReaders(element) {
  const { width, height } = element.getBoundingClientRect();
  return (
    width <= 2 &&
    height <= 2 &&
    getComputedStyle(element).display !== 'contents' &&
    getComputedStyle(element).overflow !== 'visible'
  );
}

/** @type {(element: Element) => boolean} it repeats the prompt or the answer, or says that one is loading */
const isAnnouncer = (element) => element.hasAttribute('aria-live') && isForScreenReaders(element);

/** @type {(element: Element) => boolean} a button, unless the page draws each message in one */
const isControl = (element) =>
  element.matches(BUTTONS) && !(memory().hasMessageButtons && firstWithin(element, `p, ${WRITTEN_BLOCKS}`));

/**
 * The text nodes that a reader sees in `root`, without those of buttons and editors.
 * @param {Node} root
 * @param {Text[]} found
 */
export function textNodesIn(root, found = []) {
  if (root instanceof Text && root.data.trim() !== '') found.push(root);
  if (!(root instanceof Element) || root.matches(`${NEVER_TEXT}, ${EDITORS}`) || isControl(root)) return found;
  if (isRendered(root) && !isAnnouncer(root)) for (const child of nodesOf(root)) textNodesIn(child, found);
  return found;
}

/** @type {(nodes: Text[]) => string} */
export const lettersIn = (nodes) => lettersOf(nodes.map((node) => node.data).join(''));

/**
 * The elements and texts that follow an element, each with all that it holds.
 * @param {Element} element
 */
export function nodesAfter(element) {
  return ancestry(element).flatMap((at) => {
    const siblings = Array.from(nodesOf(parentOf(at)));
    return siblings.slice(siblings.indexOf(at) + 1);
  });
}

/** @type {(element: Element, node: Node) => boolean} */
export const isAfter = (element, node) => !contains(element, node) && precedes(element, node);

/**
 * The innermost element that holds all of the nodes.
 * @param {Node[]} nodes
 */
export function commonAncestor(nodes) {
  const start = nodes[0] instanceof Element ? nodes[0] : parentOf(nodes[0]);
  return (start && ancestry(start).find((at) => nodes.every((node) => contains(at, node)))) ?? document.body;
}
