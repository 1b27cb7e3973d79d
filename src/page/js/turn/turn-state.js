// The state of a prompt and its answers, which Rust polls until the answer has ended.

import { BUTTONS, DIALOGS, SIDEBARS, ancestry, draftState, textOf } from '../core/dom.js';
import { actionLabels, blocksAfter } from '../core/notices.js';
import { Scene } from '../core/scene.js';
import { gatherSignals } from '../core/signals.js';
import { noticesOfTurn } from './alerts.js';
import { mediaState } from './assets.js';
import { findBeside } from './beside.js';
import { contentElsewhere, hasRivals } from './elsewhere.js';
import { endingSigns } from './ending.js';
import { findExchange, hasPlan, progressOf } from './find-exchange.js';
import { alertsBeforeClick, clickOf, memory } from '../core/memory.js';
import { stopPressIn, watchStop } from './stop-press.js';
import { siteId } from './turn-ids.js';
/** @import { TurnKey } from './find-exchange.js' */

const NEWEST_CHARS = 200;

/** @type {'none' | 'asked' | 'drawn'} */
let frame = 'none';

/** Whether the page has drawn a frame since the last call. It asks for the next one. */
function hasDrawn() {
  const isDrawn = frame === 'drawn';
  if (frame !== 'asked') requestAnimationFrame(() => (frame = 'drawn'));
  frame = 'asked';
  return isDrawn;
}

/**
 * The labels of the buttons below the conversation, where some sites offer to go on with its last answer.
 * @param {Scene} scene
 */
function labelsBelowFeed(scene) {
  const labels = [];
  for (let block = scene.feed?.nextElementSibling; block; block = block.nextElementSibling) {
    if (!block.matches(`${DIALOGS}, ${SIDEBARS}`)) labels.push(...actionLabels(scene, block));
  }
  return labels;
}

/** @param {Element | undefined} body */
function newestLine(body) {
  const block = Array.from(body?.querySelectorAll('p, li, tr, pre, h1, h2, h3, h4') ?? []).at(-1) ?? body;
  return (block?.textContent ?? '').trim().slice(-NEWEST_CHARS).split('\n').at(-1)?.toWellFormed() ?? '';
}

/** @type {(found: ReturnType<typeof contentElsewhere>) => boolean} */
const hasAny = ({ media, documents, undrawn }) => media.size + documents.length + undrawn.length > 0;

/** @param {TurnKey} key */
export function turnState(key) {
  watchStop();
  const { scene, exchange } = findExchange(key);
  const { user, answers, next } = exchange ?? { user: undefined, answers: [], next: undefined };
  const editor = scene.control('composer').usable[0];
  scene.oldAlerts = alertsBeforeClick(key.sessionId);
  // A notice in somebody else's turn is not about ours, and must not pass for one about the whole page.
  const signals = gatherSignals(scene, exchange ?? scene.newest);
  const { stop, busy, finished, strayFinish, cancelled } = signals.activity;
  const answerId = answers.length > 0 ? siteId(scene.layout, answers[0]) : null;
  const stopPress = stopPressIn([key.turnId, answerId]);
  const mayHaveEnded = exchange !== null && (finished || strayFinish || cancelled || !(stop || busy));
  if (exchange && (stop || busy) && key.turnId) memory().watched.add(key.turnId);
  const isStray = (/** @type {Element} */ block) => textOf(block, [BUTTONS, scene.selector('not-text')].filter(Boolean).join(), 1) !== '';
  const progress = progressOf(scene, answers);
  const hasContentElsewhere = mayHaveEnded && progress.chars === 0 && hasAny(contentElsewhere(scene, exchange));
  return {
    signals,
    found: exchange !== null,
    answerId,
    ...progress,
    newestLine: newestLine(answers.flatMap((answer) => scene.bodiesOf(answer)).at(-1)),
    strayText: user !== undefined && answers.length === 0 && blocksAfter(scene, user, next).some(isStray),
    draft: editor ? draftState(editor) : null,
    wasClickedHere: clickOf(key.sessionId) !== undefined,
    hasLeftChat: clickOf(key.sessionId)?.hasLeft ?? false,
    noticesOfTurn: exchange ? noticesOfTurn(scene, signals.notices, !next) : [],
    endingSigns: mayHaveEnded ? endingSigns(scene, exchange) : [],
    wasSeenWriting: memory().watched.has(key.turnId ?? ''),
    stopPress,
    hasDrawn: (finished || strayFinish || cancelled || stopPress !== null || hasContentElsewhere) && hasDrawn(),
    hasRivals: mayHaveEnded && hasRivals(scene, exchange),
    hasContentElsewhere,
    media: mayHaveEnded ? mediaState(scene, exchange) : null,
    isResearch: mayHaveEnded && (findBeside(scene, exchange)(scene.selector('research')).length > 0 || hasPlan(scene, exchange)),
    labelsBelow: mayHaveEnded && !next ? labelsBelowFeed(scene) : [],
  };
}

/** Moves a screen up, so that a list which unmounts distant turns shows earlier ones. */
export function scrollBack() {
  const scene = new Scene();
  const turn = scene.userTurns[0] ?? scene.answerTurns[0];
  const scroller = (turn && ancestry(turn).find((at) => at.scrollTop > 0)) ?? document.scrollingElement;
  const before = scroller?.scrollTop;
  scroller?.scrollBy({ top: -scroller.clientHeight, behavior: 'instant' });
  return scroller?.scrollTop !== before;
}
