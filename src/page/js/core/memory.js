// What the scripts remember for as long as the document lasts, across web-ai processes.

/** @import { Recording } from '../learn/recorder.js' */
/** @import { Floating } from '../turn/floating.js' */
/** @import { Notice } from './notices.js' */

/**
 * A user turn that appeared unanswered after the click, with each id that it has had and the id of the turn above it.
 * @typedef {{ ids: string[], previousId: string | undefined, isMounted: boolean }} Arrival
 *
 * @typedef {object} Click
 * @property {string} sessionId
 * @property {number} at
 * @property {string} path of the chat that it went into
 * @property {Map<Element, string | null>} alerts those that showed before it, with their text
 * @property {Set<string>} seen the ids of all user turns so far
 * @property {Arrival[]} arrivals
 * @property {string | null} panel the mark of the document that was open before it
 * @property {boolean} hasAnswer
 * @property {boolean} hasSeenSign the page has shown that it is working on the answer
 * @property {boolean} hasLeft the tab has gone to another chat since
 *
 * @typedef {object} Memory
 * @property {Click} [click] the latest one
 * @property {AlertLog} [alertLog]
 * @property {Recording[]} [recordings] of the test turns, oldest first
 * @property {AbortController} [clickListeners]
 * @property {AbortController} [stopListeners]
 * @property {Map<string, 'writing' | 'ended'>} stops the state of each turn in which Stop was pressed
 * @property {Set<string>} watched the turns that were seen unfinished in this document
 */

/**
 * @typedef {object} AlertLog
 * @property {Map<string, { notice: Notice, at: number | null, goneAt?: number }>} seen by text, with no time for one that is not about the turn
 * @property {number} grewAt when an answer's text last changed
 * @property {number} changedAt when anything but an alert last changed
 * @property {MutationObserver} observer
 * @property {Floating} floating what floated above the page before the click
 */

/**
 * The scripts' one global. It is in our isolated world, which the page cannot see and which lasts as long as the document.
 * @returns {Memory}
 */
export const memory = () => (/** @type {{ webAi?: Memory }} */ (globalThis).webAi ??= { stops: new Map(), watched: new Set() });

/** @type {(sessionId: string | null) => Click | undefined} */
export const clickOf = (sessionId) => (memory().click?.sessionId === sessionId ? memory().click : undefined);

/** @type {(sessionId: string | null) => Element[]} */
export const alertsBeforeClick = (sessionId) => Array.from(clickOf(sessionId)?.alerts ?? []).flatMap(([alert, text]) => (alert.textContent === text ? [alert] : []));

/** @type {(id: string) => string[] | undefined} */
export const idsSinceClick = (id) => memory().click?.arrivals.find(({ ids }) => ids.includes(id))?.ids;

/** Whether our latest click has yet to be followed by a streaming sign. It leaves no global behind, so `doctor` may ask. */
export function awaitsSign() {
  const click = /** @type {{ webAi?: Memory }} */ (globalThis).webAi?.click;
  return click !== undefined && !click.hasSeenSign && !click.hasLeft;
}
