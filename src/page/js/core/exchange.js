// An exchange is one prompt and its answers: what belongs to it, and what state it is in.

import { BUTTONS, DIALOGS, SIDEBARS, ancestry, isInside, isRendered, textOf } from './dom.js';
import { awaitsSign } from './memory.js';
import { between } from './scene.js';
import { contains, nextOf, precedes, within } from './tree.js';
/** @import { Scene } from './scene.js' */
/** @import { Part } from '../generated/rust.js' */

/** @typedef {{ user: Element | undefined, answers: Element[], next?: Element, isPlanAccepted?: boolean }} Exchange */

/**
 * Where an element stands: outside the conversation, in this exchange, or in another turn or someone's words.
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @param {Element} element
 * @returns {'page' | 'turn' | null}
 */
export function regionOf(scene, { user, answers, next }, element) {
  if (isInside(element, scene.selector('user-text')) || isInside(element, 'nav')) return null;
  const start = user ?? answers[0];
  if (!start || !contains(scene.feed, element) || isInside(element, DIALOGS) || scene.oldAlerts.includes(element))
    return 'page';
  if (between([element], start, next).length > 0) return 'turn';
  // A banner above the first turn is no part of any turn.
  const first = scene.userTurns[0] ?? scene.answerTurns[0];
  return precedes(element, first) && !contains(element, first) ? 'page' : null;
}

/**
 * The signs by which Rust judges whether an exchange is still being written, or has ended.
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
export function activityOf(scene, { user, answers, next }) {
  const last = answers.at(-1);
  const start = user ?? last;
  /** @param {Part} part */
  const isMarked = (part) =>
    (start
      ? [...scene.marksOf(part, start, next), ...answers.flatMap((answer) => scene.marksOf(part, answer, next))]
      : scene.all(part)
    ).some(isRendered);
  // The page's Stop and its other signs speak of the newest exchange only.
  const stop = !next && scene.control('streaming-indicator').usable.length > 0;
  const busy = isMarked('busy') || (!next && isPageWorking(scene));
  const { finishedBy } = scene.layout;
  // An action bar may be hidden until the pointer is over it.
  const isOnShow = (/** @type {Element} */ mark) =>
    (isRendered(mark) || mark.matches(BUTTONS)) && !scene.isOnCode(mark);
  const hasMarker = () => {
    if (last) return scene.marksOf('finished', last, next).some(isOnShow);
    return user
      ? scene.marksOf('finished', user, next).some((mark) => isRendered(mark) && !isUnderPrompt(mark, user))
      : isMarked('finished');
  };
  return {
    finishedBy,
    answers: answers.length,
    hasPrompt: user !== undefined,
    isFollowed: next !== undefined,
    hasText:
      (finishedBy === 'quiet' || finishedBy === 'stream') &&
      answers.flatMap((answer) => scene.bodiesOf(answer)).some((body) => textOf(body, '', 1) !== ''),
    stop,
    typing: !next && scene.shown('typing').length > 0,
    busy,
    cancelled: isMarked('cancelled'),
    marker: finishedBy === 'marker' && hasMarker(),
    awaitsSign: finishedBy === 'sign-end' && awaitsSign(),
  };
}

/**
 * Whether a mark is in the prompt's own row of buttons: right after the prompt, with no text, and in no turn of its own.
 * @param {Element} mark
 * @param {Element} user
 */
export function isUnderPrompt(mark, user) {
  const own = ancestry(user).findLast((at) => !contains(at, mark));
  const next = nextOf(own);
  if (
    !own ||
    !next ||
    !contains(next, mark) ||
    contains(mark, user) ||
    textOf(next, BUTTONS, 20).replace(/\P{L}/gu, '').length > 4
  )
    return false;
  const names = (/** @type {Element} */ row) =>
    row.getAttributeNames().filter((name) => name !== 'class' && name !== 'style');
  return !(next.localName === own.localName && names(own).some((name) => next.hasAttribute(name)));
}

/**
 * This sign may be on any element, also one that is around all the roots of a scene.
 * @param {Scene} scene
 */
export function isPageWorking(scene) {
  // A sidebar shows the same sign beside each other chat that is being answered.
  return within(document, scene.selector('working')).some((sign) => isRendered(sign) && !isInside(sign, SIDEBARS));
}
