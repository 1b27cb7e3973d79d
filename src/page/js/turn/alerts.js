// When each notice came, also while no web-ai process was attached.

import { DIALOGS, EDITORS, ancestry, isA, isInside, within } from '../core/dom.js';
import { activityOf } from '../core/exchange.js';
import { ALERTS, regionNotices } from '../core/notices.js';
import { answerTextSelector, anyLayout } from '../core/profile.js';
import { Scene } from '../core/scene.js';
import { alertsBeforeClick, memory } from '../core/memory.js';
import { Floating, floats } from './floating.js';
/** @import { Notice } from '../core/notices.js' */
/** @import { AlertLog } from '../core/memory.js' */

/** An alert that comes this long after the page has come to rest with a finished answer is about something else. */
const AT_REST_MS = 5000;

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
  const observer = new MutationObserver((changes) => {
    let hasAlert = false;
    for (const { target, addedNodes, removedNodes } of changes) {
      const touched = [target instanceof Element ? target : target.parentElement].filter((element) => element !== null);
      const added = Array.from(addedNodes).filter((node) => node instanceof Element);
      const concerns = (/** @type {string} */ selector) => touched.some((element) => isInside(element, selector)) || added.some((element) => isA(element, selector) || within(element, selector).length > 0);
      if (concerns(answerText)) log.grewAt = Date.now();
      const isToast = (/** @type {Element} */ element) => element.textContent?.trim() && ancestry(element).find(floats)?.querySelector(`${EDITORS}, ${answerText || EDITORS}`) === null;
      const mayBeToast = !concerns(answerText) && [...log.seen.values()].some(({ at, goneAt }) => at !== null && goneAt === undefined);
      const hasLostAlert = Array.from(removedNodes).some((node) => node instanceof Element && (mayBeToast || isA(node, regions)));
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
  const log = { seen: new Map(pageNotices(before).map((notice) => [alertKey(notice), { notice, at: null }])), grewAt: Date.now(), changedAt: Date.now(), observer, floating: new Floating(before) };
  observer.observe(document.body, { childList: true, characterData: true, subtree: true });
  return (memory().alertLog = log);
}

/**
 * @param {AlertLog} log
 * @param {Notice[]} notices
 * @param {Notice[]} toasts those that are known to be new, even if an earlier one had the same words
 * @returns {Set<string>} the keys of both
 */
function noteAlerts(log, notices, toasts) {
  const isListed = (/** @type {Notice} */ toast) => notices.some((notice) => log.seen.get(alertKey(notice))?.at !== null && alertKey(toast).includes(alertKey(notice)) && notice.text !== '');
  const shown = new Map([...notices.map((notice) => /** @type {const} */ ([alertKey(notice), notice])), ...toasts.filter((toast) => !isListed(toast)).map((toast) => /** @type {const} */ ([`new ${alertKey(toast)}`, toast]))]);
  for (const [key, notice] of shown) {
    const earlier = log.seen.get(key);
    // One that comes for a second time in the turn is judged by that time.
    if (earlier && (earlier.at === null || earlier.goneAt === undefined)) continue;
    const scene = new Scene();
    const { finished, stop, busy } = activityOf(scene, scene.newest);
    const isAtRest = finished && !stop && !busy && Date.now() - log.changedAt > AT_REST_MS;
    log.seen.set(key, { notice, at: isAtRest ? null : Date.now() });
  }
  for (const [key, entry] of log.seen) entry.goneAt = shown.has(key) ? undefined : (entry.goneAt ?? Date.now());
  return new Set(shown.keys());
}

/**
 * The notices that came during the turn, whether or not they are still there.
 * @param {Scene} scene
 * @param {Notice[]} shown all that show now
 * @param {boolean} isNewest no later turn follows, whose notices these could be
 */
export function noticesOfTurn(scene, shown, isNewest) {
  const log = memory().alertLog ?? watchAlerts();
  const inTurn = shown.filter(({ place }) => isNewest && (place === 'ending' || place === 'bar'));
  const showing = noteAlerts(log, [...shown.filter(isOutsideTurn), ...inTurn], log.floating.newNotices(scene));
  const timed = [...log.seen].flatMap(([key, { notice, at, goneAt = Infinity }]) => (at === null ? [] : [{ notice, isShowing: showing.has(key), shownMs: Math.min(goneAt, Date.now()) - at, grownSinceMs: Math.max(0, log.grewAt - at), isOutlasted: log.grewAt > goneAt }]));
  return timed.filter(({ notice }) => isNewest || isOutsideTurn(notice)).slice(-20);
}
