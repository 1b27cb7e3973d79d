// What happens in our tab from our click on, also while no web-ai process is attached.

import { draftState, textOf } from '../core/dom.js';
import { activityOf } from '../core/exchange.js';
import { ALERTS } from '../core/notices.js';
import { answerTextSelector, anyLayout } from '../core/profile.js';
import { Scene } from '../core/scene.js';
import { watchAlerts } from './alerts.js';
import { panelMark } from './documents.js';
import { progressOf } from './find-exchange.js';
import { clickOf, idsSinceClick, memory } from '../core/memory.js';
import { watchStop } from './stop-press.js';
import { identifyUserTurns, promptLines } from './turn-ids.js';
/** @import { Arrival, Click } from '../core/memory.js' */

/** A site that takes a prompt may change its address first, but does so at once. */
const ADDRESS_CHANGE_MS = 1000;

/**
 * A fragment with a slash or a value in it is a route, and any other a place in the page.
 * @param {string} url
 */
function pathOf(url) {
  const { pathname, hash } = new URL(url);
  return pathname + (/[/=]/.test(hash) ? hash : '');
}

/**
 * Called just before the click on Send.
 * @param {Scene} scene
 * @param {string} sessionId
 * @param {string} prompt
 */
export function watchClick(scene, sessionId, prompt) {
  memory().clickListeners?.abort();
  const { signal } = (memory().clickListeners = new AbortController());
  const alerts = new Map(scene.live(ALERTS).filter((alert) => textOf(alert, '', 1) !== '').map((alert) => [alert, alert.textContent]));
  /** @type {Click} */
  const click = { sessionId, at: Date.now(), path: pathOf(location.href), seen: new Set(identifyUserTurns(scene).map(({ id }) => id)), arrivals: [], hasAnswer: false, hasSeenSign: false, hasLeft: false, alerts, panel: panelMark(scene) };
  memory().click = click;

  const { selectors, fallbacks, turnId } = anyLayout();
  const userTurn = [selectors['user-turn'] ?? [], fallbacks['user-turn'] ?? []].flat().join();
  const answerText = answerTextSelector();
  const observer = new MutationObserver((changes) => {
    const changed = changes.flatMap((change) => (change.type === 'attributes' ? [change.target] : Array.from(change.addedNodes))).filter((node) => node instanceof Element);
    const brings = (/** @type {string} */ selector) => selector !== '' && changed.some((element) => element.matches(selector) || element.querySelector(selector));
    if (!click.hasLeft && brings(userTurn)) noteUserTurns(click);
    if (click.hasLeft && brings(userTurn)) memory().watched.clear();
    click.hasAnswer ||= click.arrivals.length > 0 && brings(answerText);
  });
  observer.observe(document.body, { childList: true, subtree: true, attributeFilter: turnId.map(({ attribute }) => attribute) });
  signal.addEventListener('abort', () => observer.disconnect());

  const isChatLink = (/** @type {EventTarget | null} */ target) => target instanceof Element && target.closest('a[href]:not([target="_blank"])') !== null;
  addEventListener('click', (event) => (click.hasLeft ||= isChatLink(event.target)), { capture: true, signal });
  const isUnsent = () => new Scene().control('composer').usable.some((editor) => draftState(editor).text === prompt);
  let awaitsAddress = click.seen.size === 0;
  navigation.addEventListener('navigate', ({ navigationType, destination }) => {
    const isElsewhere = destination.url.split('#')[0] !== location.href.split('#')[0] || pathOf(destination.url) !== pathOf(location.href);
    click.hasLeft ||= isElsewhere && (navigationType === 'traverse' || (Date.now() - click.at > ADDRESS_CHANGE_MS && isUnsent()));
    // A new chat gets its address before its answer has ended, and may have it replaced.
    const isItsOwn = () => navigationType === 'replace' || (awaitsAddress && !new Scene().userTurns.slice(-1).some((user) => isAnswered(new Scene(), user)));
    if (isElsewhere && isItsOwn()) click.path = pathOf(destination.url);
    awaitsAddress &&= !isElsewhere;
  }, { signal });
  if (scene.layout.finishedBy === 'sign-end') watchForSign(click, signal);
  watchStop();
  watchAlerts();
}

/**
 * A short answer can begin and end between two polls, or while nobody polls.
 * @param {Click} click
 * @param {AbortSignal} signal
 */
function watchForSign(click, signal) {
  const observer = new MutationObserver(() => {
    const scene = new Scene();
    const { stop, busy } = activityOf(scene, scene.newest);
    click.hasSeenSign ||= stop || busy;
    if (click.hasSeenSign) observer.disconnect();
  });
  observer.observe(document.documentElement, { childList: true, subtree: true, attributes: true });
  signal.addEventListener('abort', () => observer.disconnect());
}

/** @param {Click} click */
function noteUserTurns(click) {
  const scene = new Scene();
  const turns = identifyUserTurns(scene);
  const ids = turns.map(({ id }) => id);
  const answerChars = (/** @type {Element} */ user) => progressOf(scene, scene.answersTo(user).answers).chars;
  const isOnShow = (/** @type {Arrival} */ arrival) => arrival.ids.some((id) => ids.includes(id));
  click.hasLeft = click.arrivals.length > 0 && !click.arrivals.some(isOnShow) && pathOf(location.href) !== click.path;
  if (click.hasLeft) return;
  // Sites swap a provisional id for a lasting one. A later prompt that takes the same place comes with no answer.
  for (const arrival of click.arrivals.filter((known) => known.isMounted && !isOnShow(known))) {
    const renamed = turns.find(({ id }, index) => ids[index - 1] === arrival.previousId && !click.seen.has(id));
    arrival.isMounted = renamed !== undefined && (!click.hasAnswer || answerChars(renamed.turn) > 0);
    if (renamed && arrival.isMounted) {
      arrival.ids.push(renamed.id);
      click.seen.add(renamed.id);
    }
  }
  // History that is still loading comes with its answers.
  const last = turns.at(-1);
  if (last && !click.seen.has(last.id) && !isAnswered(scene, last.turn)) click.arrivals.push({ ids: [last.id], previousId: ids.at(-2), isMounted: true });
  for (const id of ids) click.seen.add(id);
}

/**
 * @param {Scene} scene
 * @param {Element} user
 */
function isAnswered(scene, user) {
  const exchange = { user, ...scene.answersTo(user) };
  return activityOf(scene, exchange).finished && progressOf(scene, exchange.answers).chars > 0;
}

/**
 * The user turns, and what this document saw of the session's click.
 * @param {string} sessionId
 */
export function turnsSinceClick(sessionId) {
  const scene = new Scene();
  const click = clickOf(sessionId);
  const turns = identifyUserTurns(scene).map(({ id, turn }) => ({ id, lines: promptLines(scene, turn), idsSinceClick: (click && idsSinceClick(id)) ?? [] }));
  const last = scene.userTurns.at(-1);
  return { turns, isLastAnswered: last !== undefined && isAnswered(scene, last), click: click ? { hasLeft: click.hasLeft, arrivals: click.arrivals.length } : null };
}
