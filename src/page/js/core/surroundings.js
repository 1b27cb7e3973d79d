// The page without the earlier turns of its chat, which is the same size however long the chat is.

import { contains, firstChildOf, nextOf, parentOf, within } from './tree.js';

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
  for (let at = start, parent = parentOf(at); parent; at = parent, parent = parentOf(at)) {
    /** @type {Piece[]} */
    const before = [{ element: parent, isWhole: false }];
    for (let other = firstChildOf(parent); other && other !== at; other = nextOf(other)) {
      before.push({ element: other, isWhole: true });
      if (contains(other, first) || before.length > MOST_SUBTREES) break;
    }
    pieces.unshift(...before);
    for (let other = nextOf(at); other && pieces.length <= MOST_SUBTREES; other = nextOf(other)) {
      pieces.push({ element: other, isWhole: true });
    }
    if (pieces.length > MOST_SUBTREES) return undefined;
  }
  return pieces;
}

/** @type {(pieces: Piece[], selector: string) => Element[]} */
export const matchesIn = (pieces, selector) =>
  pieces.flatMap(({ element, isWhole }) =>
    (element.matches(selector) ? [element] : []).concat(isWhole ? within(element, selector) : []),
  );
