// Cuts a page into blocks of text, such as a prompt, an answer's paragraphs or a title.

import { BUTTONS, DIALOGS, EDITORS, NEVER_TEXT, SIDEBARS, ancestry, isRendered, textOf } from '../core/dom.js';
import { childrenOf, contains, contentOf, firstChildOf, firstWithin, nextOf, nodesOf } from '../core/tree.js';
import { isNamedProse } from './names.js';
/** @import { Scene } from '../core/scene.js' */

export const PROSE = 'p, ul, ol, pre, blockquote, table';
const ROLES_WITHOUT_MESSAGES = ['status', 'alert', 'separator', 'note', 'tooltip', 'banner', 'menu', 'tablist']
  .map((role) => `[role="${role}"]`)
  .join();
const FOR_SCREEN_READERS = '.sr-only, [class*="visually-hidden"]';
const NEVER_A_MESSAGE = `${BUTTONS}, ${EDITORS}, ${SIDEBARS}, ${DIALOGS}, ${NEVER_TEXT}, ${ROLES_WITHOUT_MESSAGES}, ${FOR_SCREEN_READERS}, h4, h5, h6, header, footer, time, a, label, [aria-hidden="true"]`;
/** Boxes with paragraphs of their own, which may be messages, as may the items of a list. */
const INNER_BOXES = `:scope > :not(${PROSE}, details, li) p, :scope:is(ul, ol) > :is(div, article, li:has(> div)), :scope > :is(ul, ol) > :is(div, article, li:has(> div))`;

/** @typedef {{ element: Element, isProse: boolean, length: number }} Block `length` is counted up to 400 */

/** @type {(element: Element) => boolean} */
const hasOwnText = (element) =>
  Array.from(nodesOf(element)).some((child) => child instanceof Text && child.data.trim() !== '');

/** @type {(element: Element) => boolean} as text for screen readers is */
const isClipped = (element) =>
  element instanceof HTMLElement && element.offsetWidth === 1 && element.offsetHeight === 1;

/**
 * @param {Scene} scene
 * @param {Element | undefined} box the composer's; the conversation comes before it
 * @returns {Block[]} in document order
 */
export function blocksOf(scene, box) {
  /** @type {Block[]} */
  const blocks = [];
  let isPastBox = false;
  /** @param {Element} element */
  const visit = (element) => {
    isPastBox ||= element === box && blocks.length > 0;
    if (
      isPastBox ||
      element === box ||
      element.matches(NEVER_A_MESSAGE) ||
      scene.stale.includes(element) ||
      !isRendered(element)
    )
      return;
    const hasProse = Array.from(childrenOf(element)).some(
      (child) => child.matches(PROSE) && !child.matches(NEVER_A_MESSAGE),
    );
    const isWhole =
      (hasProse || element.matches(PROSE) || hasOwnText(element)) &&
      element !== document.body &&
      !contains(element, box ?? null) &&
      !firstWithin(element, INNER_BOXES);
    if (!isWhole) {
      for (let child = firstChildOf(element); child; child = nextOf(child)) visit(child);
      return;
    }
    const length = Math.min(contentOf(element).trim().length, 400);
    if (length > 0 && !isClipped(element))
      blocks.push({
        element,
        isProse: hasProse || element.matches(PROSE) || ancestry(element).slice(0, 3).some(isNamedProse),
        length,
      });
  };
  visit(document.body);
  return blocks;
}

/** @type {(button: Element) => boolean} a button of an action bar, which has an icon or a short word */
export const isBarButton = (button) =>
  !button.matches('[aria-hidden="true"], [aria-expanded]:not([aria-haspopup])') &&
  textOf(button, FOR_SCREEN_READERS, 13).length < 13;
