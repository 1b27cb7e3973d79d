// Notices when anybody presses Stop in our tab.

import { BUTTONS, buttonAround, containerOf, isVisible } from '../core/dom.js';
import { activityOf } from '../core/exchange.js';
import { Scene } from '../core/scene.js';
import { memory } from '../core/memory.js';
import { contains, targetOf, within } from '../core/tree.js';
import { looksLikeStop } from '../locate/find-controls.js';
import { identifyUserTurns, siteId } from './turn-ids.js';

/** Escape may only have closed a menu. If Stop still shows this much later, it stopped nothing. */
const ESCAPE_MS = 1500;

/** Whether these scripts, with their present selectors, are the ones that listen for Stop. */
let isWatchingStop = false;

/** @param {Scene} scene */
export function stopLookalikes(scene) {
  const boxes = scene.control('composer').usable.map(containerOf);
  return boxes.flatMap((box) => within(box, BUTTONS)).filter((button) => isVisible(button) && looksLikeStop(button));
}

/**
 * The profile's Stop or, after a redesign, what has looked like Stop since our click.
 * @param {Scene} scene
 */
export function stopButtons(scene) {
  const { usable } = scene.control('streaming-indicator');
  return usable.length === 0 && memory().click?.hadStop === false ? stopLookalikes(scene) : usable;
}

/** Many sites mark a stopped answer just as they mark a whole one, so the press itself is the only evidence. */
export function watchStop() {
  if (isWatchingStop) return;
  isWatchingStop = true;
  memory().stopListeners?.abort();
  const options = { capture: true, signal: (memory().stopListeners = new AbortController()).signal };
  /** @param {Scene} scene */
  const notePress = (scene) => {
    const ids = [
      identifyUserTurns(scene).at(-1)?.id,
      ...scene.newest.answers.map((answer) => siteId(scene.layout, answer)),
      // The profile may find none of the turn.
      scene.userTurns.length === 0 ? memory().click?.sessionId : undefined,
    ];
    const press = { ids: ids.filter((id) => typeof id === 'string'), activity: activityOf(scene, scene.newest) };
    memory().stopPresses.add(press);
    return press;
  };
  /** @param {MouseEvent} event */
  const onPress = (event) => {
    const target = targetOf(event);
    // A press of the mouse counts as it begins. By its end, Send may have turned into Stop.
    const isEndOfPress = event.type === 'click' && event.detail > 0;
    if (!(target instanceof Element) || event.button !== 0 || isEndOfPress) return;
    const scene = new Scene();
    if (stopButtons(scene).some((stop) => contains(buttonAround(stop), target))) notePress(scene);
  };
  addEventListener('pointerdown', onPress, options);
  addEventListener('click', onPress, options);
  addEventListener(
    'keydown',
    ({ key }) => {
      if (key !== 'Escape' || stopButtons(new Scene()).length === 0) return;
      const press = notePress(new Scene());
      setTimeout(() => stopButtons(new Scene()).length > 0 && memory().stopPresses.delete(press), ESCAPE_MS);
    },
    options,
  );
}
