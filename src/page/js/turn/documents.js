// What is part of an answer but stands apart from it: a panel that a card opens, or a frame.

import { BUTTONS, anyOf, isInside, isRendered, isVisible, outermost, textOf } from '../core/dom.js';
import { clickOf } from '../core/memory.js';
import { ALERTS } from '../core/notices.js';
import { Scene } from '../core/scene.js';
import { childrenOf, contentOf, within } from '../core/tree.js';
import { press } from '../controls/press.js';
import { findBeside } from './beside.js';
import { isIcon } from './elsewhere.js';
import { findExchange, hasPlan } from './find-exchange.js';
import { Reducer, UNLINKED_CITATIONS, box } from './reducer.js';
import { checksum } from './turn-ids.js';
/** @import { Exchange } from '../core/exchange.js' */
/** @import { TurnKey } from '../generated/rust.js' */

const STATUS_CHARS = 1000;

/** @type {(scene: Scene, exchange: Exchange) => Element[]} */
const cardsOf = (scene, exchange) => outermost(findBeside(scene, exchange, scene.selector('artifact')));

/** @type {(scene: Scene) => Element | undefined} */
const panelOf = (scene) => outermost(scene.shown('panel')).findLast(isVisible);

/** @type {(root: Element) => string[]} */
const labelsIn = (root) =>
  within(root, BUTTONS)
    .filter(isRendered)
    .slice(0, 50)
    .map((button) => textOf(button, '', 60) || (button.getAttribute('aria-label') ?? ''));

/**
 * The text of the last one that a person can see.
 * @type {(alerts: Element[]) => string | null}
 */
const alertAmong = (alerts) =>
  alerts
    .filter((alert) => alert.getBoundingClientRect().width > 1)
    .map((alert) => textOf(alert, BUTTONS, STATUS_CHARS))
    .findLast(Boolean) ?? null;

/**
 * Tells one document in the panel from another.
 * @param {Scene} scene
 */
export function panelMark(scene) {
  const panel = panelOf(scene);
  return panel
    ? checksum(contentOf(panel) + [panel, ...within(panel, 'iframe')].map((frame) => frame.getAttribute('src')).join())
    : null;
}

/** @param {TurnKey} key */
export function documentSigns(key) {
  const { scene, exchange } = findExchange(key);
  if (!exchange) return null;
  const find = (/** @type {string} */ selector) => findBeside(scene, exchange, selector);
  const cards = cardsOf(scene, exchange);
  const last = exchange.answers.at(-1);
  const panel = panelMark(scene);
  const marks = find(scene.selector('research'));
  const bodies = last ? scene.bodiesOf(last) : [];
  return {
    cards: cards.map((card) => ({
      isOpen: card.matches('[aria-current="true"], [aria-expanded="true"]'),
      isNewest: !exchange.next && card === cards.at(-1),
    })),
    panel,
    isPanelOld: panel !== null && clickOf(key.sessionId)?.panel === panel,
    isResearchMarked: marks.length > 0,
    hasResearchFrame: marks.some((mark) => mark.matches('iframe')),
    hasPlan: hasPlan(scene, exchange),
    isPlanAccepted: exchange.isPlanAccepted === true,
    isFollowed: exchange.next !== undefined,
    isResearchBusy: find(scene.selector('research-busy')).length > 0,
    alert: alertAmong(find(ALERTS)),
    opening: bodies
      .map((body) => textOf(body, '', STATUS_CHARS))
      .join(' ')
      .slice(0, STATUS_CHARS),
    status: [...cards, ...outermost(find(`${BUTTONS}, [role="status"]`))]
      .slice(-20)
      .map((element) => textOf(element, '', 200)),
  };
}

/**
 * @param {TurnKey} key
 * @param {number} index
 */
export function answerCard(key, index) {
  const { scene, exchange } = findExchange(key);
  return exchange ? cardsOf(scene, exchange)[index] : undefined;
}

/**
 * @param {TurnKey} key
 * @param {number} index
 */
export function pressCard(key, index) {
  const [card, { scene }] = [answerCard(key, index), findExchange(key)];
  // A person presses its title, which reaches a handler on any box around that, and no Download button beside it.
  const isTitle = (/** @type {Element} */ element) =>
    childrenOf(element).length === 0 &&
    !isInside(element, scene.selector('not-text')) &&
    /\p{L}/u.test(textOf(element));
  if (card)
    press(
      within(card, '*').find(
        (element) => isTitle(element) && (!element.matches(BUTTONS) || contentOf(element) === contentOf(card)),
      ) ?? card,
    );
}

/**
 * The research frame of a turn, the open panel, or all of the frame that this script runs in.
 * @typedef {{ place: 'research', key: TurnKey } | { place: 'panel' | 'frame' }} Where
 * @param {Where} where
 */
function rootOf(where) {
  if (where.place !== 'research') return where.place === 'panel' ? panelOf(new Scene()) : (document.body ?? undefined);
  const { scene, exchange } = findExchange(where.key);
  return exchange
    ? findBeside(scene, exchange, scene.selector('research')).findLast((mark) => mark.matches('iframe'))
    : undefined;
}

/** @type {WeakSet<Element>} */
const revealed = new WeakSet();

/**
 * The largest frame of a document, which may hold all of it.
 * @param {Where} where
 */
export function documentFrame(where) {
  const root = rootOf(where);
  const area = (/** @type {Element} */ frame) => frame.clientWidth * frame.clientHeight;
  const [frame] = (root?.matches('iframe') ? [root] : root ? within(root, 'iframe') : [])
    .filter(isRendered)
    .toSorted((a, b) => area(b) - area(a));
  // Chrome neither loads nor draws a frame that is far out of view.
  if (frame && !revealed.has(frame)) frame.scrollIntoView({ block: 'nearest', behavior: 'instant' });
  if (frame) revealed.add(frame);
  return frame;
}

/** @param {Where} where */
export function documentTree(where) {
  const root = rootOf(where);
  if (!root) return null;
  const scene = new Scene();
  const written = scene.bodiesOf(root);
  const blocks = written.length > 0 ? written : root.matches('iframe') ? [] : [root];
  const reducer = new Reducer(scene, new Map());
  const tree = blocks.map((block) => box(reducer.children(block, 0)));
  const isPicture = (/** @type {Element} */ image) =>
    image instanceof HTMLImageElement && isRendered(image) && !isIcon(image);
  const hasPictures = blocks.some(
    (block) => within(block, 'canvas').some(isVisible) || within(block, 'img').some(isPicture),
  );
  if (reducer.isCodeCut) reducer.lost.add('lines of code that a document does not draw');
  return {
    tree,
    chars: blocks.reduce((sum, block) => sum + textOf(block, BUTTONS).length, 0),
    signature: checksum(JSON.stringify(tree)),
    opening: root.matches('iframe') ? '' : textOf(root, '', STATUS_CHARS),
    labels: labelsIn(root),
    isBusy: within(root, anyOf('[aria-busy="true"]', scene.selector('research-busy'))).some(isRendered),
    alert: alertAmong(within(root, ALERTS)),
    awaitsSources: reducer.hasUnlinkedCitation,
    lostMedia: [
      ...(hasPictures ? ['the pictures of a document'] : []),
      ...(reducer.hasUnlinkedCitation ? [UNLINKED_CITATIONS] : []),
    ],
    lostText: [...reducer.lost],
  };
}
