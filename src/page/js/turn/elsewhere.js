// Finds what an exchange holds that is not its text: images, frames, cards, and a rival answer.

import { BUTTONS, EMBEDS, isInside, isRendered, within } from '../core/dom.js';
import { TOGGLES } from '../core/notices.js';
import { findBeside } from './beside.js';
import { CODE_SOURCES } from './code.js';
/** @import { Exchange } from '../core/exchange.js' */
/** @import { Scene } from '../core/scene.js' */

export const ICON_PIXELS = 48;
export const FILE_NAME = /\S\.[a-z\d]{1,5}$/i;

/** @param {HTMLImageElement} image */
export function isIcon(image) {
  const { width, height } = image.getBoundingClientRect();
  const isSmall = Math.max(width, height) <= ICON_PIXELS;
  // An image that has not loaded is small too, so smallness must be the site's doing.
  const isScaled = image.hasAttribute('width') || (image.naturalWidth > 0 ? image.naturalWidth !== Math.round(width) : width === height && image.alt !== '');
  return isSmall && (isScaled || image.getAttribute('alt') === '' || isInside(image, 'a'));
}

/**
 * A button that stands for a document has a title and a description. One that merely acts has a label.
 * @param {Element} button
 */
function isCard(button) {
  const hasOwnText = (/** @type {Element} */ element) => Array.from(element.childNodes).some((node) => node instanceof Text && /\p{L}/u.test(node.data));
  return !button.matches(TOGGLES) && !isInside(button, 'p, li, td, th, pre') && within(button, '*').filter((element) => hasOwnText(element) && isRendered(element)).length > 1;
}

/**
 * The card of a file shows its name, perhaps without the extension, and has all of it as a title.
 * @param {Element} titled
 */
function isFileName(titled) {
  const [title, shown] = [titled.getAttribute('title') ?? '', titled.textContent?.trim() ?? ''];
  return FILE_NAME.test(title) && shown !== '' && title.startsWith(shown) && !isInside(titled, 'a[href], code');
}

/**
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @param {Element[]} handled what has been fetched, or is reported in another way
 * @returns {string[]} each kind once, in words that fit "The answer lacks …"
 */
export function contentElsewhere(scene, exchange, handled = []) {
  const findAll = findBeside(scene, exchange);
  const find = (/** @type {string} */ selector) => findAll(selector).filter((element) => !handled.some((other) => other.contains(element) || element.contains(other)));
  const isDrawn = (/** @type {Element} */ element) => element.getBoundingClientRect().width > 1 || element.matches('audio');
  const kinds = [
    (find(scene.selector('artifact')).length > 0 || find(BUTTONS).some(isCard)) && 'a document that opens from a card',
    (find(['a[download][href]', scene.selector('file')].filter(Boolean).join()).length > 0 || find('[title]').some(isFileName)) && 'a file',
    find('img').some((image) => image instanceof HTMLImageElement && !isIcon(image)) && 'an image',
    find('svg:has(text, foreignObject)').some((drawing) => !isInside(drawing, `${BUTTONS}, a[download]`)) && 'a diagram',
    find(scene.selector('unrendered')).some((element) => !isInside(element, CODE_SOURCES)) && 'content that is not drawn',
    find('[aria-rowcount]').some((table) => Number(table.getAttribute('aria-rowcount')) > within(table, 'tr, [role="row"]').length) && 'rows of a table that are not drawn',
    ...find(EMBEDS).filter(isDrawn).map((embed) => `embedded content (${embed.localName})`),
  ];
  return [...new Set(kinds.filter((kind) => kind !== false))];
}

/**
 * Whether the site offers two answers to choose from. They stand side by side, where parts of one answer stand in a column.
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
export function hasRivals(scene, { user, answers, next }) {
  const start = user ?? answers[0];
  const marked = start ? scene.marksOf('rival', start, next).filter(isRendered) : [];
  const bodies = answers.flatMap((answer) => scene.bodiesOf(answer));
  const boxes = bodies.map((body) => body.getBoundingClientRect()).filter((box) => box.width > 0);
  const isSideBySide = boxes.some((box, index) => index > 0 && box.left >= boxes[index - 1].right && box.top < boxes[index - 1].bottom);
  return marked.length > 1 || (isSideBySide && bodies.every((body) => getComputedStyle(body).display !== 'inline'));
}
