// When each alert outside the conversation came, also while no web-ai process was attached.

import { isA, isInside, within } from '../core/dom.js';
import { activityOf } from '../core/exchange.js';
import { ALERTS, regionNotices } from '../core/notices.js';
import { answerTextSelector, anyLayout } from '../core/profile.js';
import { Scene } from '../core/scene.js';
import { alertsBeforeClick, memory } from '../core/memory.js';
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
  memory().alerts?.observer.disconnect();
  const { selectors } = anyLayout();
  const regions = [ALERTS, ...(selectors.notice ?? [])].join();
  const answerText = answerTextSelector();
  const observer = new MutationObserver((changes) => {
    let hasAlert = false;
    for (const { target, addedNodes } of changes) {
      const touched = [target instanceof Element ? target : target.parentElement].filter((element) => element !== null);
      const added = Array.from(addedNodes).filter((node) => node instanceof Element);
      const concerns = (/** @type {string} */ selector) => touched.some((element) => isInside(element, selector)) || added.some((element) => isA(element, selector) || within(element, selector).length > 0);
      if (concerns(answerText)) log.grewAt = Date.now();
      if (concerns(regions)) hasAlert = true;
      else log.changedAt = Date.now();
    }
    if (hasAlert) noteAlerts(log, pageNotices(new Scene()));
  });
  const before = new Scene();
  before.oldAlerts = alertsBeforeClick(memory().click?.sessionId ?? null);
  /** @type {AlertLog} */
  const log = { seen: new Map(pageNotices(before).map((notice) => [alertKey(notice), { notice, at: null }])), grewAt: Date.now(), changedAt: Date.now(), observer };
  observer.observe(document.body, { childList: true, characterData: true, subtree: true });
  return (memory().alerts = log);
}

/**
 * @param {AlertLog} log
 * @param {Notice[]} shown
 */
function noteAlerts(log, shown) {
  for (const notice of shown.filter((other) => !log.seen.has(alertKey(other)))) {
    const scene = new Scene();
    const { finished, stop, busy } = activityOf(scene, scene.newest);
    const isAtRest = finished && !stop && !busy && Date.now() - log.changedAt > AT_REST_MS;
    log.seen.set(alertKey(notice), { notice, at: isAtRest ? null : Date.now() });
  }
}

/**
 * The notices outside the conversation that came during the turn, whether or not they are still there.
 * @param {Notice[]} shown all that show now
 */
export function noticesOfTurn(shown) {
  const log = memory().alerts ?? watchAlerts();
  const outside = shown.filter(isOutsideTurn);
  noteAlerts(log, outside);
  const showing = new Set(outside.map(alertKey));
  return [...log.seen].flatMap(([key, { notice, at }]) => (at === null ? [] : [{ notice, isShowing: showing.has(key), grownSinceMs: Math.max(0, log.grewAt - at) }])).slice(-20);
}
