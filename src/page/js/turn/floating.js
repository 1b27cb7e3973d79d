// Toasts and modals that have no role, known by floating above the page.

import { BUTTONS, EDITORS, ONE_LINE_INPUTS, SIDEBARS, isRendered, outermost, textOf } from '../core/dom.js';
import { ERROR_STYLED, describeNotice } from '../core/notices.js';
import { childrenOf, contains, firstWithin, within } from '../core/tree.js';
/** @import { Notice } from '../generated/rust.js' */
/** @import { Scene } from '../core/scene.js' */

const FURNITURE = `${SIDEBARS}, header, a, ${BUTTONS}, ${EDITORS}, [role="tooltip"], [role="menu"], [role="listbox"]`;

/** A box with more children is the list of turns itself. */
const MOST_LAYERS = 8;

/** @type {(element: Element) => boolean} */
export const floats = (element) => /fixed|absolute/.test(getComputedStyle(element).position);

/**
 * The boxes with text that float outside the turns and the composer.
 * @param {Scene} scene
 */
function floatingBoxes(scene) {
  const turns = scene.selector('user-turn', 'response-feed') || EDITORS;
  const anchors = [scene.userTurns[0], scene.control('composer').usable[0]].filter((anchor) => anchor !== undefined);
  /** @type {(element: Element) => Element[]} */
  const find = (element) => {
    if (element.matches(FURNITURE) || element.matches(turns) || !isRendered(element)) return [];
    const isOnPath = anchors.some((anchor) => contains(element, anchor));
    const isBox = !isOnPath && floats(element) && !firstWithin(element, `${ONE_LINE_INPUTS}, ${turns}`);
    // In the feed, only what covers the whole list counts, so earlier turns are not searched.
    const isSearched =
      !contains(scene.feed, element) ||
      (isOnPath && childrenOf(element).length <= MOST_LAYERS && contains(element, scene.answerTurns.at(-1) ?? element));
    if (!isBox) return isSearched ? Array.from(childrenOf(element)).flatMap(find) : [];
    // A live region for screen readers is one pixel wide.
    return element.scrollWidth > 1 &&
      element.getBoundingClientRect().width !== 1 &&
      textOf(element, FURNITURE, 1) !== ''
      ? [element]
      : [];
  };
  return Array.from(childrenOf(document.body)).flatMap(find);
}

/** What floats on the page at one moment, to tell later what has come since. */
export class Floating {
  /** @param {Scene} scene */
  constructor(scene) {
    const boxes = floatingBoxes(scene);
    this.elements = new WeakSet(boxes.flatMap((box) => [box, ...within(box, ERROR_STYLED)]));
    this.texts = new Set(boxes.map((box) => textOf(box, FURNITURE, 200)));
  }

  /**
   * A box that was there may be a title bar, or hold an earlier toast, so only an error that is new in it counts.
   * @param {Scene} scene
   * @returns {Notice[]}
   */
  newNotices(scene) {
    const isOld = (/** @type {Element} */ box) => this.elements.has(box) || this.texts.has(textOf(box, FURNITURE, 200));
    const newErrors = (/** @type {Element} */ box) =>
      outermost(within(box, ERROR_STYLED).filter((error) => !this.elements.has(error) && isRendered(error)));
    const fresh = floatingBoxes(scene).flatMap((box) => (isOld(box) ? newErrors(box) : [box]));
    return fresh
      .map((box) => describeNotice(scene, [box], 'page', `${SIDEBARS}, a[href]`))
      .filter(({ text }) => /\p{L}/u.test(text));
  }
}
