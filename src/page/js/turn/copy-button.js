// Finds the Copy button of each of an answer's messages.

import { ancestry, buttonAround, textOf } from '../core/dom.js';
import { memory } from '../core/memory.js';
import { purposesOf } from '../locate/words.js';
import { findExchange } from './find-exchange.js';
/** @import { TurnKey } from '../generated/rust.js' */

/** A framework needs about a frame to draw what a hover brings. */
const HOVER_MS = 40;

/**
 * @param {TurnKey} key
 * @param {number} index of the message
 */
export function copyButton(key, index) {
  const { scene, exchange } = findExchange(key);
  const answer = exchange?.answers[index];
  const [button] = answer
    ? scene.copyButtons(answer, exchange.answers[index + 1] ?? exchange.next).usable.map(buttonAround)
    : [];
  // After a redesign, the selector may match a button that rates the answer or writes it anew.
  const purposes =
    button &&
    purposesOf(
      `${button.getAttribute('aria-label') ?? ''} ${button.getAttribute('title') ?? ''} ${textOf(button, '', 30)}`,
    );
  if (!purposes || (purposes.size > 0 && !purposes.has('copy-fallback'))) return undefined;
  memory().copiedAt = Date.now();
  return button;
}

/**
 * Acts as if the pointer had come onto a message, for a site that mounts its buttons only then.
 * @param {TurnKey} key
 * @param {number} index of the message
 */
export async function hoverMessage(key, index) {
  const { scene, exchange } = findExchange(key);
  const answer = exchange?.answers[index];
  if (!answer) return;
  const body = scene.bodiesOf(answer).at(-1) ?? answer;
  for (const type of ['pointerover', 'mouseover', 'pointermove', 'mousemove'])
    body.dispatchEvent(new PointerEvent(type, { bubbles: true, composed: true, pointerType: 'mouse' }));
  for (const around of ancestry(body))
    for (const type of ['pointerenter', 'mouseenter'])
      around.dispatchEvent(new PointerEvent(type, { pointerType: 'mouse' }));
  await new Promise((resolve) => setTimeout(resolve, HOVER_MS));
}
