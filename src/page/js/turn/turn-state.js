// The state of a prompt and its answers, which Rust polls until the answer has ended.

import { BUTTONS, DIALOGS, NEVER_TEXT, SIDEBARS, ancestry, anyOf, draftState, textOf } from '../core/dom.js';
import { actionLabels, blocksAfter } from '../core/notices.js';
import { Scene } from '../core/scene.js';
import { gatherSignals } from '../core/signals.js';
import { alertsOfTurn } from './alerts.js';
import { mediaState } from './assets.js';
import { findBeside } from './beside.js';
import { logOf } from './click.js';
import { contentElsewhere, hasRivals } from './elsewhere.js';
import { endingSigns } from './ending.js';
import { findExchange, hasPlan, progressOf } from './find-exchange.js';
import { alertsBeforeClick, memory } from '../core/memory.js';
import { nextOf, nodesOf, parentOf } from '../core/tree.js';
import { stopButtons, watchStop } from './stop-press.js';
import { siteId } from './turn-ids.js';
/** @import { TurnKey } from '../generated/rust.js' */

const NEWEST_CHARS = 1500;
const LINES = 'p, li, tr, pre, div, br, h1, h2, h3, h4, h5, h6';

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
  for (let block = nextOf(scene.feed); block; block = nextOf(block)) {
    if (!block.matches(`${DIALOGS}, ${SIDEBARS}`)) labels.push(...actionLabels(scene, block));
  }
  return labels;
}

/**
 * The end of an answer as a person would see it, read backwards so that its length costs nothing.
 * @param {Scene} scene
 * @param {Element | undefined} body
 */
function newestText(scene, body) {
  const skip = anyOf(BUTTONS, NEVER_TEXT, scene.selector('not-text'));
  let text = '';
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text && !parentOf(node)?.matches('tr')) text = node.data.slice(-NEWEST_CHARS) + text;
    if (!(node instanceof Element) || (node !== body && node.matches(skip))) return;
    const endLine = () => (text = node.matches(LINES) && !text.startsWith('\n') ? `\n${text}` : text);
    const children = nodesOf(node);
    endLine();
    if (node.matches('td, th')) text = `  ${text}`;
    for (let index = children.length - 1; index >= 0 && text.length < NEWEST_CHARS; index -= 1) visit(children[index]);
    endLine();
  };
  if (body) visit(body);
  return text
    .slice(-NEWEST_CHARS)
    .replace(/\n\s*\n/g, '\n')
    .trim()
    .toWellFormed();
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
  const hasUnknownStop = !next && !signals.activity.stop && stopButtons(scene).length > 0;
  signals.activity.stop ||= hasUnknownStop;
  const { stop, busy, marker, cancelled } = signals.activity;
  const stopPresses = [...memory().stopPresses];
  // What only an ending needs is not gathered while the page plainly writes.
  const mayHaveEnded = exchange !== null && (marker || cancelled || !(stop || busy));
  if (exchange && (stop || busy) && key.turnId) memory().seenWriting.set(key.turnId, { isRemounted: false });
  const isStray = (/** @type {Element} */ block) => textOf(block, anyOf(BUTTONS, scene.selector('not-text')), 1) !== '';
  const progress = progressOf(scene, answers);
  const hasContentElsewhere = mayHaveEnded && progress.chars === 0 && hasAny(contentElsewhere(scene, exchange));
  return {
    signals,
    found: exchange !== null,
    turnId: key.turnId,
    answerId: answers.length > 0 ? siteId(scene.layout, answers[0]) : null,

    ...progress,
    newestText: newestText(scene, answers.flatMap((answer) => scene.bodiesOf(answer)).at(-1)),
    strayText: user !== undefined && answers.length === 0 && blocksAfter(scene, user, next).some(isStray),
    draft: editor ? draftState(editor) : null,
    click: logOf(memory().click, key.sessionId),
    alerts: exchange ? alertsOfTurn(scene, signals.notices, !next) : { arrivals: [], grewAt: 0 },
    endingSigns: mayHaveEnded ? endingSigns(scene, exchange) : [],
    seenWriting: memory().seenWriting.get(key.turnId ?? ''),
    stopPresses,
    hasUnknownStop,
    lacksCopy: mayHaveEnded && answers.length > 0 && scene.copyButtons(answers[0], next).usable.length === 0,
    hasDrawn: (mayHaveEnded || stopPresses.length > 0) && hasDrawn(),
    hasRivals: mayHaveEnded && hasRivals(scene, exchange),
    hasContentElsewhere,
    media: mayHaveEnded ? mediaState(scene, exchange) : null,
    isResearch:
      mayHaveEnded && (findBeside(scene, exchange, scene.selector('research')).length > 0 || hasPlan(scene, exchange)),
    labelsBelow: mayHaveEnded && !next ? labelsBelowFeed(scene) : [],
  };
}

/** Moves a screen up, so that a list which unmounts distant turns shows earlier ones. */
export function scrollBack() {
  const scene = new Scene();
  const turn = scene.userTurns[0] ?? scene.answerTurns[0];
  const scroller = (turn && ancestry(turn).find((at) => at.scrollTop !== 0)) ?? document.scrollingElement;
  const before = scroller?.scrollTop;
  // A feed that follows its newest text jumps back unless the reader seems to have turned the wheel.
  turn?.dispatchEvent(new WheelEvent('wheel', { deltaY: -100, bubbles: true, composed: true }));
  scroller?.scrollBy({ top: -scroller.clientHeight, behavior: 'instant' });
  return scroller?.scrollTop !== before;
}
