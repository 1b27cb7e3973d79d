// What the scripts remember for as long as the document lasts, across web-ai processes.

import { contentOf } from './tree.js';
/** @import { AlertArrival, ClickEvent, StopPress } from '../generated/rust.js' */
/** @import { Recording } from '../learn/recorder.js' */
/** @import { Floating } from '../turn/floating.js' */

/**
 * @typedef {object} Click
 * @property {string} sessionId
 * @property {number} at
 * @property {string} path of the chat that it went into
 * @property {boolean} isNewChat
 * @property {boolean} hadStop something looked like Stop before it
 * @property {Map<Element, string | null>} alerts those that showed before it, with their text
 * @property {string | null} panel the mark of the document that was open before it
 * @property {ClickEvent[]} events
 * @property {boolean} awaitsSign the page has not shown that it is working on the answer, and nobody has left it
 *
 * @typedef {object} AlertLog
 * @property {Map<string, AlertArrival | null>} seen by text, with null for one that was there before
 * @property {number} grewAt when an answer's text last changed
 * @property {number} changedAt when anything but an alert last changed
 * @property {MutationObserver} observer
 * @property {Floating} floating what floated above the page before the click
 *
 * @typedef {object} Memory
 * @property {Click} [click] the latest one
 * @property {AlertLog} [alertLog]
 * @property {number} [copiedAt] when we last pressed Copy
 * @property {Recording[]} [recordings] of the test turns or of the latest turn, oldest first
 * @property {boolean} [hasMessageButtons] a test prompt was drawn as paragraphs in a button
 * @property {WeakSet<Element>} [shownBefore] what the page showed before a press or an upload
 * @property {AbortController} [clickListeners]
 * @property {AbortController} [stopListeners]
 * @property {Set<StopPress>} stopPresses
 * @property {Map<string, { isRemounted: boolean }>} seenWriting by the ids of the turns
 */

const world = /** @type {{ webAiMemory?: Memory }} */ (globalThis);

/**
 * It is in our isolated world, which the page cannot see and which lasts as long as the document.
 * @returns {Memory}
 */
export const memory = () => (world.webAiMemory ??= { stopPresses: new Set(), seenWriting: new Map() });

/** @type {(sessionId: string | null) => Click | undefined} */
export const clickOf = (sessionId) => (memory().click?.sessionId === sessionId ? memory().click : undefined);

/** @type {(sessionId: string | null) => Element[]} */
export const alertsBeforeClick = (sessionId) =>
  Array.from(clickOf(sessionId)?.alerts ?? []).flatMap(([alert, text]) => (contentOf(alert) === text ? [alert] : []));

/** These three leave no global behind, so `doctor` may ask. */
export const awaitsSign = () => world.webAiMemory?.click?.awaitsSign ?? false;

export const msSinceCopy = () => (world.webAiMemory?.copiedAt ? Date.now() - world.webAiMemory.copiedAt : null);

/** @type {(row: Element) => boolean} */
export const holdsRecordedPrompt = (row) =>
  world.webAiMemory?.recordings?.some(({ prompt }) => row.textContent.includes(prompt.id)) ?? false;
