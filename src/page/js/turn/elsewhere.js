// Finds what an exchange holds that is not its text: images, frames, cards, and a rival answer.

import { BUTTONS, EMBEDS, ancestry, anyOf, isA, isInside, isRendered, outermost, textOf } from '../core/dom.js';
import { TOGGLES } from '../core/notices.js';
import {
  childrenOf,
  contains,
  contentOf,
  firstWithin,
  nextOf,
  nodesOf,
  parentOf,
  precedes,
  previousOf,
  within,
} from '../core/tree.js';
import { findBeside } from './beside.js';
import { CODE_SOURCES } from './code.js';
/** @import { Exchange } from '../core/exchange.js' */
/** @import { Scene } from '../core/scene.js' */

/** Unlike a canvas or a video, these may hold words. */
const FRAMES = 'iframe, object, embed';
const PROSE = 'p, li, pre, table, h1, h2, h3, h4';
const CARD_LABEL_CHARS = 30;
export const ICON_PIXELS = 48;
const PORTRAIT_PIXELS = 96;
export const FILE_NAME = /\S\.[a-z\d]{1,5}$/i;

/** @param {HTMLImageElement} image */
export function isIcon(image) {
  const { width, height } = image.getBoundingClientRect();
  const isSmall = Math.max(width, height) <= ICON_PIXELS;
  // An image that has not loaded is small too, so smallness must be the site's doing.
  const isScaled =
    image.hasAttribute('width') ||
    (image.naturalWidth > 0 ? image.naturalWidth !== Math.round(width) : width === height && image.alt !== '');
  return isSmall && (isScaled || image.getAttribute('alt') === '' || isInside(image, 'a'));
}

/**
 * An icon, or a small picture before an answer's text and outside it, which shows who is speaking.
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @param {HTMLImageElement} image
 */
export function isDecoration(scene, { answers }, image) {
  if (isIcon(image)) return true;
  const { width, height } = image.getBoundingClientRect();
  if (width === 0 || Math.max(width, height) > PORTRAIT_PIXELS) return false;
  const bodies = answers.flatMap((answer) => scene.bodiesOf(answer));
  return !bodies.some((body) => contains(body, image)) && bodies.some((body) => precedes(image, body));
}

/**
 * A button that stands for a document has a title and a description. One that merely acts has a label.
 * @param {Element} button
 */
function isCard(button) {
  const hasOwnText = (/** @type {Element} */ element) =>
    Array.from(nodesOf(element)).some((node) => node instanceof Text && /\p{L}/u.test(node.data));
  return (
    !button.matches(TOGGLES) &&
    !isInside(button, 'p, li, td, th, pre') &&
    within(button, '*').filter((element) => hasOwnText(element) && isRendered(element)).length > 1
  );
}

/**
 * Suggested prompts can have two lines too. They come several at a time, and have no icon.
 * @param {Element} card
 */
const isSuggestion = (card) =>
  !firstWithin(card, 'svg, img') &&
  [previousOf(card), nextOf(card)].some((other) => other?.matches(BUTTONS) && isCard(other));

/**
 * The card of a file shows its name, perhaps without the extension, and has all of it as a title.
 * @param {Element} titled
 */
function isFileName(titled) {
  const [title, shown] = [titled.getAttribute('title') ?? '', contentOf(titled).trim()];
  return FILE_NAME.test(title) && shown !== '' && title.startsWith(shown) && !isInside(titled, 'a[href], code');
}

/**
 * The whole card around a file's name, with its type and its buttons.
 * @param {Scene} scene
 * @param {Element} name
 */
function fileCard(scene, name) {
  const isCardOnly = (/** @type {Element} */ box) =>
    !isA(box, scene.selector('answer-body', 'response-feed')) &&
    !isInside(box, PROSE) &&
    !firstWithin(box, PROSE) &&
    textOf(box).length <= textOf(name).length + CARD_LABEL_CHARS &&
    within(box, '[title]').filter(isFileName).length === 1;
  return ancestry(name).slice(1, 3).findLast(isCardOnly) ?? name;
}

/**
 * What an exchange holds besides its text, each in words that fit "The answer lacks …".
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @param {Element[]} handled what has been fetched, or is reported in another way
 * @returns {{ media: Map<Element, string>, documents: string[], undrawn: string[] }}
 */
export function contentElsewhere(scene, exchange, handled = []) {
  const find = (/** @type {string} */ selector) =>
    findBeside(scene, exchange, selector).filter(
      (element) => !handled.some((other) => contains(other, element) || contains(element, other)),
    );
  const isDrawn = (/** @type {Element} */ element) =>
    element.getBoundingClientRect().width > 1 || element.matches('audio');
  const lacksRows = (/** @type {Element} */ table) => {
    const all = Number(table.getAttribute('aria-rowcount'));
    // A table that does not know how many rows it has says -1.
    return all === -1 || all > within(table, 'tr, [role="row"]').length;
  };
  /** @type {(name: string, elements: Element[]) => [Element, string][]} */
  const named = (name, elements) => elements.map((element) => [element, name]);
  const embeds = find(EMBEDS).filter(isDrawn);
  const media = new Map([
    ...named(
      'a file',
      outermost([
        ...find(anyOf('a[download][href]', scene.selector('file'))),
        ...find('[title]')
          .filter(isFileName)
          .map((name) => fileCard(scene, name)),
      ]),
    ),
    ...named(
      'an image',
      find('img').filter((image) => image instanceof HTMLImageElement && !isDecoration(scene, exchange, image)),
    ),
    ...named(
      'a diagram',
      find('svg:has(text, foreignObject)').filter((drawing) => !isInside(drawing, `${BUTTONS}, a[download]`)),
    ),
    ...embeds
      .filter((embed) => !embed.matches(FRAMES))
      .flatMap((embed) => named(`embedded content (${embed.localName})`, [embed])),
  ]);
  const bodies = exchange.answers.flatMap((answer) => scene.bodiesOf(answer));
  const cards = find(BUTTONS).filter(
    (button) =>
      isCard(button) &&
      !bodies.some((body) => contains(button, body)) &&
      !isSuggestion(button) &&
      ![...media].some(
        ([element, name]) => name === 'a file' && (contains(button, element) || contains(element, button)),
      ),
  );
  const documents = [
    (find(scene.selector('artifact')).length > 0 || cards.length > 0) && 'a document that opens from a card',
    ...embeds.filter((embed) => embed.matches(FRAMES)).map((frame) => `embedded content (${frame.localName})`),
  ];
  const undrawn = [
    find(scene.selector('unrendered')).some((element) => !isInside(element, CODE_SOURCES)) &&
      'content that is not drawn',
    find('[aria-rowcount]').some(lacksRows) && 'rows of a table that are not drawn',
    find('[aria-setsize]').some(
      (item) =>
        item.matches('li, [role="listitem"]') &&
        Number(item.getAttribute('aria-setsize')) > (childrenOf(parentOf(item)).length ?? 0),
    ) && 'items of a list that are not drawn',
  ];
  return {
    media,
    documents: documents.filter((kind) => kind !== false),
    undrawn: undrawn.filter((kind) => kind !== false),
  };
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
  const isSideBySide = boxes.some(
    (box, index) => index > 0 && box.left >= boxes[index - 1].right && box.top < boxes[index - 1].bottom,
  );
  return marked.length > 1 || (isSideBySide && bodies.every((body) => getComputedStyle(body).display !== 'inline'));
}
