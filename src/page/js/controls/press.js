// Presses elements as a pointer would.

import { buttonAround } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { contains, targetOf } from '../core/tree.js';
import { stopButtons } from '../turn/stop-press.js';
/** @import { Part } from '../generated/rust.js' */

/** Lets the editor's own observers run. Timers would be slower, and throttled in a background tab. */
export const settle = () =>
  new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.addEventListener('message', resolve);
    channel.port1.start();
    channel.port2.postMessage(null);
  });

/**
 * One click. Menus open on the press and buttons act on the click, so the whole sequence is played.
 * @param {Element} element
 */
export function press(element) {
  const init = { bubbles: true, cancelable: true, composed: true, pointerType: 'mouse', isPrimary: true };
  for (const type of ['pointermove', 'pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click']) {
    element.dispatchEvent(new PointerEvent(type, { ...init, buttons: type.endsWith('down') ? 1 : 0 }));
  }
}

/**
 * What came of a press: nothing, the click itself, or the real input that Rust is now to send.
 * @typedef {{ kind: 'none' | 'done' | 'enter' } | { kind: 'mouse', x: number, y: number }} Press
 */

const REAL_INPUT_MS = 3000;
const INPUT_EVENTS = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'keydown', 'keypress'];

/**
 * Real input arrives a moment after our check. It is held back from the page if it would hit anything else by then.
 * @param {Element} target
 * @param {() => boolean} isStillRight
 */
export function guardRealInput(target, isStillRight) {
  /** @type {boolean | undefined} */
  let isAllowed;
  /** @param {Event} event */
  const check = (event) => {
    if (!event.isTrusted) return;
    const hit = targetOf(event);
    isAllowed ??= hit instanceof Node && contains(target, hit) && isStillRight();
    if (isAllowed) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  for (const type of INPUT_EVENTS)
    addEventListener(type, check, { capture: true, signal: AbortSignal.timeout(REAL_INPUT_MS) });
}

/**
 * Presses a button in the way that the site needs.
 * @param {Scene} scene
 * @param {Element} element
 * @param {() => boolean} isStillRight
 * @returns {Press}
 */
export function pressButton(scene, element, isStillRight) {
  // A real click would open the browser's own list, outside the page.
  if (scene.layout.submit === 'click' || element instanceof HTMLSelectElement) {
    press(element);
    return { kind: 'done' };
  }
  const button = buttonAround(element);
  button.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  guardRealInput(button, isStillRight);
  const box = button.getBoundingClientRect();
  const point = { x: box.left + box.width / 2, y: box.top + box.height / 2 };
  if (frameElement) {
    const frame = frameElement.getBoundingClientRect();
    point.x += frame.left + frameElement.clientLeft;
    point.y += frame.top + frameElement.clientTop;
  }
  return { kind: 'mouse', ...point };
}

/**
 * Presses a part of which there is exactly one.
 * @param {Part} part
 * @returns {Press}
 */
export function pressPart(part) {
  const scene = new Scene();
  const usable = part === 'streaming-indicator' ? stopButtons(scene) : scene.control(part).usable;
  return usable.length === 1 ? pressButton(scene, usable[0], () => true) : { kind: 'none' };
}
