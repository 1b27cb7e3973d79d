// The page without the earlier turns of its chat, which is the same size however long the chat is.

import { within } from './dom.js';

/** With more subtrees than this, one walk of the whole page is quicker. */
const MOST_SUBTREES = 60;

/** @typedef {{ element: Element, isWhole: boolean }} Piece an element, alone or with all that is in it */

/**
 * All of the page, in document order, but for some of what comes after `first` and before `start`.
 * @param {Element} first
 * @param {Element} start
 * @returns {Piece[] | undefined}
 */
export function surroundingsOf(first, start) {
  const pieces = [{ element: start, isWhole: true }];
  for (let at = start; at.parentElement; at = at.parentElement) {
    /** @type {Piece[]} */
    const before = [{ element: at.parentElement, isWhole: false }];
    for (let other = at.parentElement.firstElementChild; other && other !== at; other = other.nextElementSibling) {
      before.push({ element: other, isWhole: true });
      if (other.contains(first) || before.length > MOST_SUBTREES) break;
    }
    pieces.unshift(...before);
    for (let other = at.nextElementSibling; other && pieces.length <= MOST_SUBTREES; other = other.nextElementSibling) {
      pieces.push({ element: other, isWhole: true });
    }
    if (pieces.length > MOST_SUBTREES) return undefined;
  }
  return pieces;
}

/** @type {(pieces: Piece[], selector: string) => Element[]} */
export const matchesIn = (pieces, selector) =>
  pieces.flatMap(({ element, isWhole }) => (element.matches(selector) ? [element] : []).concat(isWhole ? within(element, selector) : []));
