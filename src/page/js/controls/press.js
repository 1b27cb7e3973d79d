// Presses elements as a pointer would.

import { Scene } from '../core/scene.js';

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
 * Presses a part of which there is exactly one.
 * @param {string} part
 */
export function pressPart(part) {
  const { usable } = new Scene().control(part);
  if (usable.length === 1) press(usable[0]);
  return usable.length === 1;
}
