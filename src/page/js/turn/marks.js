// Tells which emphasis an element draws.

import { parentOf } from '../core/tree.js';
/** @import { Mark } from '../generated/rust.js' */

/** @type {Record<string, Mark | undefined>} */
const MARKS = {
  strong: 'strong',
  b: 'strong',
  em: 'em',
  i: 'em',
  del: 'del',
  s: 'del',
  strike: 'del',
  sub: 'sub',
  sup: 'sup',
};

/**
 * Some sites draw bold and italics as a styled span.
 * @param {Element} element
 */
function styledMark(element) {
  const parent = parentOf(element);
  if (element.localName !== 'span' || !parent) return undefined;
  const [own, around] = [getComputedStyle(element), getComputedStyle(parent)];
  if (own.display !== 'inline') return undefined;
  if (Number(own.fontWeight) >= 600 && Number(around.fontWeight) < 600) return 'strong';
  return own.fontStyle === 'italic' && around.fontStyle !== 'italic' ? 'em' : undefined;
}

/** @type {(element: Element) => Mark | undefined} */
export const markOf = (element) => MARKS[element.localName] ?? styledMark(element);
