// Sorts the text of a turn by the kind of box that it stands in. Thinking, an answer and a notice each have their own,
// whatever the page calls them.

import { FORMULAS, ancestry } from '../core/dom.js';
import { contains, firstWithin, parentOf, precedes } from '../core/tree.js';
import { CODE_SOURCES } from '../turn/code.js';

const PARAGRAPHS = 'p, ul, ol, blockquote, h1, h2, h3, h4, h5, h6';

/** @type {(element: Element) => string} */
const markupOf = (element) => `${element.localName} ${element.getAttribute('class')} ${element.getAttributeNames()}`;

/** @param {Text} node */
export function blockOf(node) {
  const chain = ancestry(parentOf(node) ?? document.body);
  return chain.find((at) => !/^(inline|contents)$/.test(getComputedStyle(at).display)) ?? chain[0];
}

/**
 * Code, tables and formulas are left out, since sites wrap each in boxes of its own.
 * @param {Text[]} nodes in document order
 * @param {Element} limit no box is sought at or above it
 * @returns {Text[][]} in the order in which each kind first appears
 */
export function kindsOf(nodes, limit) {
  const branchOf = (/** @type {Element} */ element) =>
    ancestry(element).filter((at) => at !== limit && contains(limit, at));
  // A feed may be a list, and its messages are then no paragraphs.
  const isParagraph = (/** @type {Element} */ at) =>
    at.matches(PARAGRAPHS) && !firstWithin(at, ':scope > div, :scope > li > div > :is(p, div)');
  const placed = nodes.flatMap((node) => {
    const branch = branchOf(parentOf(node) ?? limit);
    if (branch.some((at) => at.matches(`table, ${FORMULAS}, ${CODE_SOURCES}`))) return [];
    return [{ node, box: parentOf(branch.findLast(isParagraph)) ?? blockOf(node) }];
  });
  const boxes = Array.from(
    Map.groupBy(placed, ({ box }) => box),
    ([box, [{ node }]]) => ({ box, first: node }),
  );
  /** @type {(box: Element) => Element} a box amid the paragraphs of another belongs to that */
  const ownerOf = (box) =>
    boxes.find((outer) => contains(outer.box, box) && (precedes(outer.first, box) || !firstWithin(box, 'p')))?.box ??
    box;
  const kinds = new Map(boxes.map(({ box }) => [box, branchOf(ownerOf(box)).map(markupOf).join()]));
  return Array.from(Map.groupBy(placed, ({ box }) => kinds.get(box)).values(), (kind) => kind.map(({ node }) => node));
}

/**
 * The outermost boxes around `others` that hold nothing of `kept`.
 * @param {Text[]} others
 * @param {Node[]} kept in document order
 */
export function boxesApart(others, kept) {
  const isApart = (/** @type {Element} */ box) => !kept.some((node) => contains(box, node));
  return [...new Set(others.flatMap((node) => ancestry(parentOf(node) ?? document.body).findLast(isApart) ?? []))];
}
