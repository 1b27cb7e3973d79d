// Notes when each notice came and went, also while no web-ai process was attached. `alerts.rs` judges them.

import { DIALOGS, EDITORS, ancestry, isA, isInside } from '../core/dom.js';
import { activityOf } from '../core/exchange.js';
import { ALERTS, regionNotices } from '../core/notices.js';
import { answerTextSelector, anyLayout } from '../core/profile.js';
import { Scene } from '../core/scene.js';
import { alertsBeforeClick, memory } from '../core/memory.js';
import { contentOf, firstWithin, observe, parentOf, within } from '../core/tree.js';
import { Floating, floats } from './floating.js';
/** @import { Notice } from '../generated/rust.js' */
/** @import { AlertLog } from '../core/memory.js' */

/** The same for a banner whose time or count has moved on. */
const alertKey = (/** @type {{ text: string }} */ { text }) => text.replace(/\P{L}/gu, '');

/** @type {(notice: Notice) => boolean} */
const isOutsideTurn = ({ place }) => place === 'page' || place === 'dialog';

/** @type {(scene: Scene) => Notice[]} */
const pageNotices = (scene) => regionNotices(scene, scene.newest).filter(isOutsideTurn);

/** Starts afresh: whatever shows now was there before. */
export function watchAlerts() {
  memory().alertLog?.observer.disconnect();
  const { selectors } = anyLayout();
  const regions = [ALERTS, DIALOGS, ...(selectors.notice ?? [])].join();
  const answerText = answerTextSelector();
  const observer = observe(document.body, { childList: true, characterData: true, subtree: true }, (changes) => {
    let hasAlert = false;
    for (const { target, addedNodes, removedNodes } of changes) {
      const touched = [target instanceof Element ? target : parentOf(target)].filter((element) => element !== null);
      const added = Array.from(addedNodes).filter((node) => node instanceof Element);
      const concerns = (/** @type {string} */ selector) =>
        touched.some((element) => isInside(element, selector)) ||
        added.some((element) => isA(element, selector) || within(element, selector).length > 0);
      if (concerns(answerText)) log.grewAt = Date.now();
      const isToast = (/** @type {Element} */ element) =>
        contentOf(element).trim() &&
        ancestry(element)
          .filter(floats)
          .slice(0, 1)
          .some((box) => !firstWithin(box, `${EDITORS}, ${answerText || EDITORS}`));
      const mayBeToast = !concerns(answerText) && [...log.seen.values()].some((arrival) => arrival && !arrival.goneAt);
      const hasLostAlert = Array.from(removedNodes).some(
        (node) => node instanceof Element && (mayBeToast || isA(node, regions)),
      );
      if (hasLostAlert || concerns(regions) || (!concerns(answerText) && added.some(isToast))) hasAlert = true;
      else log.changedAt = Date.now();
    }
    if (!hasAlert) return;
    const scene = new Scene();
    noteAlerts(log, pageNotices(scene), log.floating.newNotices(scene));
  });
  const before = new Scene();
  before.oldAlerts = alertsBeforeClick(memory().click?.sessionId ?? null);
  /** @type {AlertLog} */
  const log = {
    seen: new Map(pageNotices(before).map((notice) => [alertKey(notice), null])),
    grewAt: Date.now(),
    changedAt: Date.now(),
    observer,
    floating: new Floating(before),
  };

  return (memory().alertLog = log);
}

/**
 * @param {AlertLog} log
 * @param {Notice[]} notices
 * @param {Notice[]} toasts those that are known to be new, even if an earlier one had the same words
 */
function noteAlerts(log, notices, toasts) {
  const isListed = (/** @type {Notice} */ toast) =>
    notices.some(
      (notice) =>
        log.seen.get(alertKey(notice)) !== null && alertKey(toast).includes(alertKey(notice)) && notice.text !== '',
    );
  const shown = new Map([
    ...notices.map((notice) => /** @type {const} */ ([alertKey(notice), notice])),
    ...toasts
      .filter((toast) => !isListed(toast))
      .map((toast) => /** @type {const} */ ([`new ${alertKey(toast)}`, toast])),
  ]);
  for (const [key, notice] of shown) {
    const earlier = log.seen.get(key);
    // One that comes for a second time in the turn is judged by that time.
    if (earlier === null || (earlier && !earlier.goneAt)) continue;
    const scene = new Scene();
    log.seen.set(key, {
      notice,
      at: Date.now(),
      activity: activityOf(scene, scene.newest),
      stillMs: Date.now() - log.changedAt,
    });
  }
  for (const [key, arrival] of log.seen) if (arrival && !shown.has(key)) arrival.goneAt ??= Date.now();
}

/**
 * The notices that came during the turn, whether or not they are still there.
 * @param {Scene} scene
 * @param {Notice[]} shown all that show now
 * @param {boolean} isNewest no later turn follows, whose notices these could be
 */
export function alertsOfTurn(scene, shown, isNewest) {
  const log = memory().alertLog ?? watchAlerts();
  const inTurn = shown.filter(({ place }) => isNewest && (place === 'ending' || place === 'bar'));
  noteAlerts(log, [...shown.filter(isOutsideTurn), ...inTurn], log.floating.newNotices(scene));
  const arrivals = [...log.seen.values()].filter((arrival) => arrival !== null);
  return {
    arrivals: arrivals.filter(({ notice }) => isNewest || isOutsideTurn(notice)).slice(-20),
    grewAt: log.grewAt,
    copiedAt: memory().copiedAt,
  };
}
