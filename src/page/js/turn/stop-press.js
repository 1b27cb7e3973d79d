// Notices when anybody presses Stop in our tab.

import { buttonAround } from '../core/dom.js';
import { activityOf } from '../core/exchange.js';
import { Scene } from '../core/scene.js';
import { idsSinceClick, memory } from '../core/memory.js';
import { identifyUserTurns, siteId } from './turn-ids.js';

/** Escape may only have closed a menu. If Stop still shows this much later, it stopped nothing. */
const ESCAPE_MS = 1500;

/** Whether these scripts, with their present selectors, are the ones that listen for Stop. */
let isWatchingStop = false;

/** Many sites mark a stopped answer just as they mark a whole one, so the press itself is the only evidence. */
export function watchStop() {
  if (isWatchingStop) return;
  isWatchingStop = true;
  memory().stopListeners?.abort();
  const options = { capture: true, signal: (memory().stopListeners = new AbortController()).signal };
  const stopButtons = (/** @type {Scene} */ scene) => scene.control('streaming-indicator').usable;
  /** @param {Scene} scene */
  const notePress = (scene) => {
    const { finished, busy, typing } = activityOf(scene, scene.newest);
    const ids = [identifyUserTurns(scene).at(-1)?.id, ...scene.newest.answers.map((answer) => siteId(scene.layout, answer))];
    const added = ids.filter((id) => typeof id === 'string').filter((id) => !memory().stops.has(id));
    for (const id of added) memory().stops.set(id, finished && !busy && !typing ? 'ended' : 'writing');
    return added;
  };
  /** @param {MouseEvent} event */
  const onPress = ({ target, button }) => {
    if (!(target instanceof Element) || button !== 0) return;
    const scene = new Scene();
    if (stopButtons(scene).some((stop) => buttonAround(stop).contains(target))) notePress(scene);
  };
  addEventListener('pointerdown', onPress, options);
  addEventListener('click', onPress, options);
  addEventListener('keydown', ({ key }) => {
    if (key !== 'Escape' || stopButtons(new Scene()).length === 0) return;
    const added = notePress(new Scene());
    setTimeout(() => stopButtons(new Scene()).length > 0 && added.forEach((id) => memory().stops.delete(id)), ESCAPE_MS);
  }, options);
}

/**
 * @param {(string | null)[]} ids of a prompt and its answer
 */
export function stopPressIn(ids) {
  const all = ids.filter((id) => id !== null).flatMap((id) => idsSinceClick(id) ?? [id]);
  return all.map((id) => memory().stops.get(id)).find(Boolean) ?? null;
}
