// Notes what happens in our tab from our click on, also while no web-ai process is attached. `click.rs` judges it.

import { draftState, textOf } from '../core/dom.js';
import { activityOf } from '../core/exchange.js';
import { ALERTS } from '../core/notices.js';
import { answerTextSelector, anyLayout } from '../core/profile.js';
import { Scene } from '../core/scene.js';
import { watchAlerts } from './alerts.js';
import { panelMark } from './documents.js';
import { progressOf } from './find-exchange.js';
import { clickOf, memory } from '../core/memory.js';
import { closest, contentOf, firstWithin, observe, targetOf } from '../core/tree.js';
import { stopLookalikes, watchStop } from './stop-press.js';
import { identifyUserTurns, promptLines } from './turn-ids.js';
/** @import { Click } from '../core/memory.js' */

/** A prompt of ours is among the last few that are mounted with it. */
const MOST_FRESH = 5;
/** Scrolling through a long chat mounts prompts without end. Past this many events, only the latest is kept. */
const MOST_EVENTS = 100;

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
  const alerts = new Map(
    scene
      .live(ALERTS)
      .filter((alert) => textOf(alert, '', 1) !== '')
      .map((alert) => [alert, contentOf(alert)]),
  );
  /** @type {Click} */
  const click = {
    sessionId,
    at: Date.now(),
    path: pathOf(location.href),
    isNewChat: scene.userTurns.length === 0,
    hadStop: stopLookalikes(scene).length > 0,
    alerts,
    panel: panelMark(scene),
    events: [],
    awaitsSign: true,
  };
  memory().click = click;
  watchPrompts(scene, click, signal);
  watchNavigation(click, prompt, signal);
  if (scene.layout.finishedBy === 'sign-end') watchForSign(click, signal);
  watchStop();
  watchAlerts();
}

/**
 * @param {Scene} before
 * @param {Click} click
 * @param {AbortSignal} signal
 */
function watchPrompts(before, click, signal) {
  const [seen, reported] = [new Set(identifyUserTurns(before).map(({ id }) => id)), new Set()];
  let [hasTextCome, lastSight] = [false, ''];
  const note = () => {
    const scene = new Scene();
    const turns = identifyUserTurns(scene).map((found, index, all) => ({
      ...found,
      previousId: all[index - 1]?.id,
      isLast: index === all.length - 1,
    }));
    const isFull = click.events.length >= MOST_EVENTS;
    const fresh = isFull
      ? []
      : turns
          .filter(({ id }) => !seen.has(id))
          .slice(-MOST_FRESH)
          .map(({ turn, ...facts }) => ({ ...facts, state: stateOf(scene, turn) }));
    for (const { id } of turns) seen.add(id);
    for (const { id } of fresh) reported.add(id);
    const [path, shown] = [pathOf(location.href), turns.map(({ id }) => id).filter((id) => reported.has(id))];
    for (const writing of memory().seenWriting.values()) writing.isRemounted = true;
    const sight = JSON.stringify([path, shown]);
    if (sight === lastSight) return;
    if (isFull && click.events.at(-1)?.kind === 'prompts') click.events.pop();
    click.events.push({ kind: 'prompts', path, shown, fresh, hasTextCome });
    [hasTextCome, lastSight] = [false, sight];
  };
  const { selectors, fallbacks, turnId } = anyLayout();
  const userTurn = [selectors['user-turn'] ?? [], fallbacks['user-turn'] ?? []].flat().join();
  const answerText = answerTextSelector();
  const observer = observe(
    document.body,
    { childList: true, subtree: true, attributeFilter: turnId.map(({ attribute }) => attribute) },
    (changes) => {
      const changed = changes
        .flatMap((change) => (change.type === 'attributes' ? [change.target] : Array.from(change.addedNodes)))
        .filter((node) => node instanceof Element);
      const brings = (/** @type {string} */ selector) =>
        selector !== '' && changed.some((element) => element.matches(selector) || firstWithin(element, selector));
      if (brings(userTurn)) note();
      hasTextCome ||= brings(answerText);
    },
  );
  signal.addEventListener('abort', () => observer.disconnect());
}

/**
 * @param {Click} click
 * @param {string} prompt
 * @param {AbortSignal} signal
 */
function watchNavigation(click, prompt, signal) {
  /** @param {Event} event */
  const onClick = (event) => {
    const target = targetOf(event);
    if (!(target instanceof Element) || closest(target, 'a[href]:not([target="_blank"])') === null) return;
    click.events.push({ kind: 'link' });
    click.awaitsSign = false;
  };
  /** @param {NavigateEvent} event */
  const onNavigate = ({ navigationType: way, destination: { url } }) => {
    if (url.split('#')[0] === location.href.split('#')[0] && pathOf(url) === pathOf(location.href)) return;
    const scene = new Scene();
    const isUnsent = scene.control('composer').usable.some((editor) => draftState(editor).text === prompt);
    click.events.push({
      kind: 'navigation',
      path: pathOf(url),
      way,
      afterMs: Date.now() - click.at,
      isUnsent,
      last: lastState(scene),
    });
    click.awaitsSign &&= way !== 'traverse';
  };
  addEventListener('click', onClick, { capture: true, signal });
  navigation.addEventListener('navigate', onNavigate, { signal });
}

/**
 * A short answer can begin and end between two polls, or while nobody polls.
 * @param {Click} click
 * @param {AbortSignal} signal
 */
function watchForSign(click, signal) {
  const observer = observe(document.documentElement, { childList: true, subtree: true, attributes: true }, () => {
    const scene = new Scene();
    const { stop, busy } = activityOf(scene, scene.newest);
    click.awaitsSign &&= !stop && !busy;
    if (!click.awaitsSign) observer.disconnect();
  });
  signal.addEventListener('abort', () => observer.disconnect());
}

/**
 * @param {Scene} scene
 * @param {Element} user
 */
function stateOf(scene, user) {
  const exchange = { user, ...scene.answersTo(user) };
  return { activity: activityOf(scene, exchange), hasText: progressOf(scene, exchange.answers).chars > 0 };
}

const lastState = (/** @type {Scene} */ scene) => scene.userTurns.slice(-1).map((user) => stateOf(scene, user))[0];

/**
 * @param {Click | undefined} click
 * @param {string} sessionId
 */
export const logOf = (click, sessionId) =>
  click && {
    isOurs: click.sessionId === sessionId,
    sessionId: click.sessionId,
    path: click.path,
    isNewChat: click.isNewChat,
    events: click.events,
  };

/**
 * The user turns, and what this document saw of the session's click.
 * @param {string} sessionId
 */
export function turnsSinceClick(sessionId) {
  const scene = new Scene();
  const turns = identifyUserTurns(scene).map(({ id, turn }) => ({ id, lines: promptLines(scene, turn) }));
  return { turns, last: lastState(scene), click: logOf(clickOf(sessionId), sessionId) };
}
