// What happens in our tab from our click on, also while no web-ai process is attached.

/** A site that takes a prompt may change its address first, but does so at once. */
const ADDRESS_CHANGE_MS = 1000;
/** Escape may only have closed a menu. If Stop still shows this much later, it stopped nothing. */
const ESCAPE_MS = 1500;

/**
 * A user turn that appeared unanswered after the click, with each id that it has had and the id of the turn above it.
 * @typedef {{ ids: string[], below: string | undefined, isMounted: boolean }} Arrival
 *
 * @typedef {object} Click
 * @property {string} sessionId
 * @property {number} at
 * @property {string} path of the chat that it went into
 * @property {Map<Element, string | null>} alerts those that showed before it, with their text
 * @property {Set<string>} seen the ids of all user turns so far
 * @property {Arrival[]} arrivals
 * @property {boolean} hasAnswer
 * @property {boolean} hasLeft the tab has gone to another chat since
 *
 * @typedef {object} Memory
 * @property {Click} [click] the latest one
 * @property {AlertLog} [alerts]
 * @property {AbortController} [clickListeners]
 * @property {AbortController} [stopListeners]
 * @property {Map<string, 'writing' | 'ended'>} stops the state of each turn in which Stop was pressed
 * @property {Set<string>} watched the turns that were seen unfinished in this document
 */

/**
 * The scripts' one global. It is in our isolated world, which the page cannot see and which lasts as long as the document.
 * @returns {Memory}
 */
const memory = () => (/** @type {{ webAi?: Memory }} */ (globalThis).webAi ??= { stops: new Map(), watched: new Set() });

/** @type {(sessionId: string | null) => Click | undefined} */
const clickOf = (sessionId) => (memory().click?.sessionId === sessionId ? memory().click : undefined);

/**
 * Called just before the click on Send.
 * @param {Scene} scene
 * @param {string} sessionId
 * @param {string} prompt
 */
function watchClick(scene, sessionId, prompt) {
  memory().clickListeners?.abort();
  const { signal } = (memory().clickListeners = new AbortController());
  const alerts = new Map(scene.live(ALERTS).filter((alert) => textOf(alert, '', 1) !== '').map((alert) => [alert, alert.textContent]));
  /** @type {Click} */
  const click = { sessionId, at: Date.now(), path: location.pathname, seen: new Set(identifyUserTurns(scene).map(({ id }) => id)), arrivals: [], hasAnswer: false, hasLeft: false, alerts };
  memory().click = click;

  const { selectors, fallbacks, turnId } = plan[plan.length - 1];
  const userTurn = [selectors['user-turn'] ?? [], fallbacks['user-turn'] ?? []].flat().join();
  const answerText = (selectors['answer-body'] ?? selectors['response-feed'] ?? []).join();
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
    const isElsewhere = destination.url.split('#')[0] !== location.href.split('#')[0];
    click.hasLeft ||= isElsewhere && (navigationType === 'traverse' || (Date.now() - click.at > ADDRESS_CHANGE_MS && isUnsent()));
    // A new chat gets its address before its answer has ended, and may have it replaced.
    const isItsOwn = () => navigationType === 'replace' || (awaitsAddress && !new Scene().userTurns.slice(-1).some((user) => isAnswered(new Scene(), user)));
    if (isElsewhere && isItsOwn()) click.path = new URL(destination.url).pathname;
    awaitsAddress &&= !isElsewhere;
  }, { signal });
  watchStop();
  watchAlerts();
}

/** @type {(sessionId: string | null) => Element[]} */
const alertsBeforeClick = (sessionId) => Array.from(clickOf(sessionId)?.alerts ?? []).flatMap(([alert, text]) => (alert.textContent === text ? [alert] : []));

/** @param {Click} click */
function noteUserTurns(click) {
  const scene = new Scene();
  const turns = identifyUserTurns(scene);
  const ids = turns.map(({ id }) => id);
  const answerChars = (/** @type {Element} */ user) => progressOf(scene, scene.answersTo(user).answers).chars;
  const isOnShow = (/** @type {Arrival} */ arrival) => arrival.ids.some((id) => ids.includes(id));
  click.hasLeft = click.arrivals.length > 0 && !click.arrivals.some(isOnShow) && location.pathname !== click.path;
  if (click.hasLeft) return;
  // Sites swap a provisional id for a lasting one. A later prompt that takes the same place comes with no answer.
  for (const arrival of click.arrivals.filter((known) => known.isMounted && !isOnShow(known))) {
    const renamed = turns.find(({ id }, index) => ids[index - 1] === arrival.below && !click.seen.has(id));
    arrival.isMounted = renamed !== undefined && (!click.hasAnswer || answerChars(renamed.turn) > 0);
    if (renamed && arrival.isMounted) {
      arrival.ids.push(renamed.id);
      click.seen.add(renamed.id);
    }
  }
  // History that is still loading comes with its answers.
  const last = turns.at(-1);
  if (last && !click.seen.has(last.id) && !isAnswered(scene, last.turn)) click.arrivals.push({ ids: [last.id], below: ids.at(-2), isMounted: true });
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

/** @type {(id: string) => string[] | undefined} */
const idsSinceClick = (id) => memory().click?.arrivals.find(({ ids }) => ids.includes(id))?.ids;

/**
 * The user turns, and what this document saw of the session's click.
 * @param {string} sessionId
 */
function turnsSinceClick(sessionId) {
  const scene = new Scene();
  const click = clickOf(sessionId);
  const turns = identifyUserTurns(scene).map(({ id, turn }) => ({ id, lines: promptLines(scene, turn), idsSinceClick: (click && idsSinceClick(id)) ?? [] }));
  const last = scene.userTurns.at(-1);
  return { turns, isLastAnswered: last !== undefined && isAnswered(scene, last), click: click ? { hasLeft: click.hasLeft, arrivals: click.arrivals.length } : null };
}

/** Whether these scripts, with their present selectors, are the ones that listen for Stop. */
let isWatchingStop = false;

/** Many sites mark a stopped answer just as they mark a whole one, so the press itself is the only evidence. */
function watchStop() {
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
    if (stopButtons(scene).some((stop) => stop.contains(target))) notePress(scene);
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
function stopPressIn(ids) {
  const all = ids.filter((id) => id !== null).flatMap((id) => idsSinceClick(id) ?? [id]);
  return all.map((id) => memory().stops.get(id)).find(Boolean) ?? null;
}
