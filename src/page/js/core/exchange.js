// An exchange is one prompt and its answers: what belongs to it, and what state it is in.

import { BUTTONS, DIALOGS, isInside, isRendered, precedes } from './dom.js';
import { between } from './scene.js';
/** @import { Scene } from './scene.js' */

/** @typedef {{ user: Element | undefined, answers: Element[], next?: Element }} Exchange */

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
  if (!start || !scene.feed?.contains(element) || isInside(element, DIALOGS) || scene.oldAlerts.includes(element)) return 'page';
  if (between([element], start, next).length > 0) return 'turn';
  // A banner above the first turn is no part of any turn.
  const first = scene.userTurns[0] ?? scene.answerTurns[0];
  return precedes(element, first) && !element.contains(first) ? 'page' : null;
}

/**
 * Whether an exchange is still being written, or has ended.
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
export function activityOf(scene, { user, answers, next }) {
  const last = answers.at(-1);
  const start = user ?? last;
  /** @param {string} part */
  const isMarked = (part) => (start ? [...scene.marksOf(part, start, next), ...answers.flatMap((answer) => scene.marksOf(part, answer, next))] : scene.all(part)).some(isRendered);
  // An action bar may be hidden until the pointer is over it.
  const finishedMarks = last ? scene.marksOf('finished', last, next) : [];
  const isOnShow = (/** @type {Element} */ mark) => isRendered(mark) || mark.matches(BUTTONS);
  return {
    answers: answers.length,
    // The page's Stop and typing marks speak of the newest exchange only.
    stop: !next && scene.control('streaming-indicator').usable.length > 0,
    typing: !next && scene.shown('typing').length > 0,
    busy: isMarked('busy'),
    cancelled: isMarked('cancelled'),
    finished: finishedMarks.some(isOnShow),
    strayFinish: last === undefined && isMarked('finished'),
  };
}
