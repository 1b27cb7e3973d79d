// What a site says beside a conversation: dialogs, alerts, and whatever follows an answer's text.

import {
  BUTTONS,
  DIALOGS,
  EDITORS,
  WRITTEN_BLOCKS,
  ancestry,
  anyOf,
  collapseSpaces,
  isA,
  isDisabled,
  isInside,
  isRendered,
  outermost,
  textOf,
} from './dom.js';
import { isUnderPrompt, regionOf } from './exchange.js';
import {
  childrenOf,
  contains,
  contentOf,
  firstWithin,
  lastChildOf,
  nextOf,
  parentOf,
  previousOf,
  within,
} from './tree.js';
/** @import { Exchange } from './exchange.js' */
/** @import { Notice, NoticePlace } from '../generated/rust.js' */
/** @import { Scene } from './scene.js' */

const NOTICE_CHARS = 600;
/** A text of the model's that a site draws beside the message, by the names that sites give one. */
export const DOCUMENTS =
  '[id*="textdoc" i], :is([id*="document" i], [id*="canvas" i], [class*="textdoc" i], [class*="writing-block" i], [role="document"]):has(p, li, pre, table)';
/** Enough to know an answer by its ending. */
const ENDING_LETTERS = 16;
export const ALERTS = '[role="alert"], [role="alertdialog"], [aria-live="assertive"]';
export const ERROR_STYLED = '[class*="error" i], [class*="danger" i]';
/** These open or switch something. They offer no way out of a failure. */
export const TOGGLES = '[aria-haspopup]:not([aria-haspopup="false"]), [aria-expanded], [aria-pressed]';

/**
 * Dialogs list chat titles as links and options.
 * @param {Scene} scene
 */
const notNoticeText = (scene) =>
  anyOf('a[href], [role="option"], nav', EDITORS, DOCUMENTS, scene.selector('answer-body', 'user-text', 'not-text'));

/** A long text is no notice, unless the site says that it is. */
const isNotice = (/** @type {Notice} */ { text, buttons, isAlert }) =>
  (text !== '' || buttons.length > 0) && (text.length <= NOTICE_CHARS || isAlert === true);

/**
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @returns {Notice[]}
 */
export function notices(scene, exchange) {
  /** @type {Notice[]} */
  const margins = marginsOf(scene, exchange, `${notNoticeText(scene)}, ${BUTTONS}`).map((text) => ({
    text,
    place: 'turn',
    buttons: [],
  }));
  return [...regionNotices(scene, exchange), ...margins, ...endingOf(scene, exchange)].filter(isNotice).slice(-20);
}

/**
 * Dialogs, alerts, and the places that the profile names.
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
export function regionNotices(scene, exchange) {
  const words = scene.selector('answer-body', 'user-text', 'not-text');
  const found = scene.noticesFrom(exchange.user, anyOf(DIALOGS, ALERTS, scene.selector('notice'))).flatMap((region) => {
    const where = isRendered(region) && !isInside(region, words) && regionOf(scene, exchange, region);
    return where
      ? [
          describeNotice(
            scene,
            [region],
            where === 'page' && isInside(region, DIALOGS) ? 'dialog' : where,
            notNoticeText(scene),
          ),
        ]
      : [];
  });
  return found.filter(isNotice);
}

/**
 * The labels of the buttons that ask the person to do something.
 * @param {Scene} scene
 * @param {Element} root
 */
export function actionLabels(scene, root) {
  const others = anyOf(
    TOGGLES,
    scene.selector('not-text', 'citation', 'artifact', 'code-block', 'file', 'image-download'),
    'a[download]',
  );
  const buttons = (root.matches(BUTTONS) ? [root] : outermost(within(root, BUTTONS))).slice(0, 30);
  const usable = buttons.filter((button) => !isDisabled(button) && !isInside(button, others));
  return usable.map((button) => textOf(button, scene.selector('not-text'), 60)).filter((label) => /\p{L}/u.test(label));
}

/**
 * @param {Scene} scene
 * @param {Element[]} parts
 * @param {NoticePlace} place
 * @param {string} skip
 * @returns {Notice}
 */
export function describeNotice(scene, parts, place, skip) {
  const inside = parts.flatMap((part) => [part, ...within(part, '*').slice(0, 40)]);
  const speaks = (/** @type {Element} */ element) =>
    !isInside(element, scene.selector('not-text')) && textOf(element, '', 1) !== '';
  // Live regions for screen readers are one pixel wide, and announce good news too.
  const shows = (/** @type {string} */ role) =>
    inside.some((element) => element.matches(role) && element.getBoundingClientRect().width > 1 && speaks(element));
  const hooks = inside
    .filter((element) => element.hasAttributes() && speaks(element))
    .flatMap((element) =>
      ['class', 'data-testid', 'data-test-id'].map((name) => element.getAttribute(name)?.slice(0, 400) ?? ''),
    );
  return {
    text: parts
      .map((part) => (isA(part, `${skip}, ${BUTTONS}`) ? '' : textOf(part, `${skip}, ${BUTTONS}`, NOTICE_CHARS + 1)))
      .join(' ')
      .trim(),
    place,
    buttons: parts.flatMap((part) => actionLabels(scene, part)),
    isAlert: shows(ALERTS),
    isStatus: shows('[role="status"]'),
    hooks: collapseSpaces(hooks.join(' ')),
    tag: parts[0].localName,
  };
}

/**
 * Whether a block is a live region that repeats an answer for screen readers.
 * @param {Element} block
 * @param {Element} body
 */
function readsOut(block, body) {
  if (!block.matches('[aria-live="polite"]')) return false;
  const [said, written] = [block, body].map((element) => contentOf(element).replace(/\P{L}/gu, ''));
  return written !== '' && said.endsWith(written.slice(-ENDING_LETTERS));
}

/**
 * What follows the last text of an exchange, card by card. An error, a limit or an offer to go on stands here.
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
function endingOf(scene, { user, answers, next }) {
  const body = answers.flatMap((answer) => scene.bodiesOf(answer)).at(-1);
  const start = body ?? user;
  if (!start) return [];
  const skip = anyOf('a[href], time', EDITORS, DOCUMENTS, scene.selector('not-text', 'citation', 'artifact', 'typing'));
  const copy = scene.selector('copy-fallback');
  const isIconOnly = (/** @type {Element} */ button) => textOf(button, scene.selector('not-text'), 1) === '';
  const isBar = (/** @type {Element} */ block) =>
    within(block, copy).length > 0 || (!block.matches(ALERTS) && within(block, BUTTONS).filter(isIconOnly).length > 1);
  /** @type {{ parts: Element[], place: NoticePlace }[]} */
  const cards = [];
  /** @type {(block: Element, place: NoticePlace) => void} */
  const add = (block, place) => {
    if (isA(block, skip) || isA(block, copy) || !isRendered(block) || block.matches(WRITTEN_BLOCKS)) return;
    if (body && readsOut(block, body)) return;
    if (isBar(block))
      return Array.from(childrenOf(block)).forEach((child) => add(child, place === 'ending' ? 'bar' : place));
    if (
      (firstWithin(block, WRITTEN_BLOCKS) && !block.matches(ALERTS) && !firstWithin(block, ALERTS)) ||
      textOf(block, skip, 1) === ''
    )
      return;
    // A message and its button may be mere neighbours.
    const previous = cards.at(-1);
    const isButtonsOnly = block.matches(BUTTONS) || textOf(block, `${skip}, ${BUTTONS}`, 1) === '';
    if (isButtonsOnly && previous?.parts.at(-1) === previousOf(block)) previous.parts.push(block);
    else cards.push({ parts: [block], place });
  };
  const closing = lastChildOf(body);
  if (
    closing &&
    (closing.matches(ALERTS) ||
      (!closing.matches('p') && actionLabels(scene, closing).length > 0) ||
      closing.matches(ERROR_STYLED))
  )
    add(closing, 'body');
  // The small print of the page may be in the feed too, but not in the box that a prompt and its answer share.
  const shared = user && body ? ancestry(body).find((at) => contains(at, user)) : undefined;
  for (const block of blocksAfter(scene, start, next).filter(
    (other) => !scene.oldAlerts.some((alert) => contains(other, alert)),
  ))
    add(block, !shared || contains(shared, block) ? 'ending' : 'below');
  return cards.map(({ parts, place }) => describeNotice(scene, parts, place, skip));
}

/**
 * The text in and beside an exchange's answers that is not the answer.
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @param {string} skip
 */
function marginsOf(scene, { user, answers, next }, skip) {
  const start = user ?? answers[0];
  if (!start) return [];
  // Without a body, an answer's words cannot be told from a notice, except by a notice's brevity and its Retry button.
  const isUnclear = (/** @type {Element} */ block) =>
    !within(block, BUTTONS).some((button) => textOf(button, '', 1) !== '') || textOf(block, '', 200).length === 200;
  const blocks = (user ? [] : [start]).concat(blocksAfter(scene, start, next));
  const isLost =
    answers.length === 0 && scene.marksOf('finished', start, next).some((mark) => !isUnderPrompt(mark, start));
  return blocks
    .filter((block) => {
      const inside = answers.filter((answer) => contains(block, answer));
      const hasBodies = inside.every((answer) => scene.bodiesOf(answer).length > 0);
      return (
        !isA(block, skip) &&
        !isLost &&
        ((answers.length > 0 && hasBodies) ||
          !isUnclear(block) ||
          (inside.length === 0 && firstWithin(block, 'p, li, pre') === null))
      );
    })
    .map((block) => textOf(block, skip, NOTICE_CHARS + 1));
}

/**
 * Everything in the feed that follows `start` and comes before `next`, as whole subtrees.
 * @param {Scene} scene
 * @param {Element} start
 * @param {Element} [next]
 */
export function blocksAfter(scene, start, next) {
  const blocks = [];
  for (const at of ancestry(start).filter((ancestor) => ancestor !== scene.feed && contains(scene.feed, ancestor))) {
    for (let block = nextOf(at); block && !contains(block, next ?? null); block = nextOf(block)) blocks.push(block);
    if (next && contains(parentOf(at), next)) break;
  }
  return blocks;
}
