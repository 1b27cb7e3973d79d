// Notices when anybody presses Stop in our tab.

import { buttonAround } from '../core/dom.js';
import { activityOf } from '../core/exchange.js';
import { Scene } from '../core/scene.js';
import { memory } from '../core/memory.js';
import { contains, targetOf } from '../core/tree.js';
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
    const ids = [
      identifyUserTurns(scene).at(-1)?.id,
      ...scene.newest.answers.map((answer) => siteId(scene.layout, answer)),
    ];
    const press = { ids: ids.filter((id) => typeof id === 'string'), activity: activityOf(scene, scene.newest) };
    memory().stopPresses.add(press);
    return press;
  };
  /** @param {MouseEvent} event */
  const onPress = (event) => {
    const target = targetOf(event);
    if (!(target instanceof Element) || event.button !== 0) return;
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
