// Reads a whole chat from its end to its beginning, where a site mounts only the turns that are in view.

import {
  BUTTONS,
  NEVER_TEXT,
  SIDEBARS,
  WRITTEN_BLOCKS,
  ancestry,
  anyOf,
  isDisabled,
  isInside,
  isRendered,
  keepsSpaces,
  textOf,
} from '../core/dom.js';
import { TOGGLES } from '../core/notices.js';
import { press } from '../controls/press.js';
import { Scene } from '../core/scene.js';
import {
  childrenOf,
  contains,
  contentOf,
  firstWithin,
  nextNodeOf,
  nodesOf,
  parentOf,
  precedes,
  previousOf,
  within,
} from '../core/tree.js';
import { treeOf } from './answer.js';
import { ICON_PIXELS } from './elsewhere.js';
import { Reducer, box } from './reducer.js';
import { checksum, promptBlocks, siteId } from './turn-ids.js';

/** A list may keep a row mounted that is far from the others. */
const NEIGHBOUR_PIXELS = 200;
/** Scrolling stops short of its end by a fraction. */
const SLACK_PIXELS = 2;
/** Enough to know a place by, where turns have no ids and may repeat. */
const REMEMBERED = 50;

/** @typedef {{ element: Element, isUser: boolean, key: string }} Row */

/**
 * The earliest turns that have been taken, oldest first.
 * @type {Row[]}
 */
let taken = [];

/**
 * @param {Scene} scene
 * @returns {Row[]}
 */
function rowsOf(scene) {
  const [users, answers] = [scene.userTurns, scene.answerTurns];
  const rows = [];
  for (let [user, answer] = [0, 0]; user < users.length || answer < answers.length;) {
    const isUser = answer === answers.length || (user < users.length && precedes(users[user], answers[answer]));
    const element = isUser ? users[user++] : answers[answer++];
    rows.push({ element, isUser, key: `${isUser} ${siteId(scene.layout, element) ?? checksum(contentOf(element))}` });
  }
  return rows;
}

/** @param {Row[]} rows */
function scrollerOf(rows) {
  const scrolls = (/** @type {Element} */ at) =>
    at.scrollHeight > at.clientHeight + SLACK_PIXELS && /auto|scroll/.test(getComputedStyle(at).overflowY);
  const holdsAll = (/** @type {Element} */ at) =>
    rows.every(
      (row, index) => (index > 0 && index < rows.length - 1) || (at !== row.element && contains(at, row.element)),
    );
  return (
    (rows[0] && ancestry(rows[0].element).find((at) => holdsAll(at) && scrolls(at))) ??
    document.scrollingElement ??
    document.documentElement
  );
}

/** @type {(scroller: Element) => number} */
const topOf = (scroller) => (scroller === document.scrollingElement ? 0 : scroller.getBoundingClientRect().top);

/** @type {(row: Row, scroller: Element) => boolean} */
const isAbove = (row, scroller) => row.element.getBoundingClientRect().bottom < topOf(scroller);

/** @type {(row: Row) => boolean} */
const isBlank = ({ element }) =>
  contentOf(element).trim() === '' && firstWithin(element, 'img, iframe, canvas') === null;

/**
 * Where the earliest turn that was taken is among the mounted ones; -1 if it is not.
 * @param {Row[]} rows
 */
function anchorIn(rows) {
  if (taken.length === 0) return rows.length;
  const same = rows.findIndex((row) => row.element === taken[0].element && row.key === taken[0].key);
  if (same >= 0) return same;
  const agreement = (/** @type {number} */ start) =>
    [...taken, null].findIndex((row, offset) => rows[start + offset]?.key !== row?.key || row === null);
  const scores = rows.map((_, start) => agreement(start));
  return Math.max(0, ...scores) > 0 ? scores.indexOf(Math.max(...scores)) : -1;
}

/**
 * What the list shows above its first turn.
 * @param {Scene} scene
 * @param {Row[]} rows
 */
function aboveFirst(scene, rows) {
  const blocks = [];
  for (const at of rows[0]
    ? ancestry(rows[0].element).filter((ancestor) => ancestor !== scene.feed && contains(scene.feed, ancestor))
    : []) {
    for (let block = previousOf(at); block; block = previousOf(block)) blocks.push(block);
  }
  // A sidebar's spinner may stay for good.
  return blocks
    .flatMap((block) => [block, ...within(block, '*').slice(0, 50)])
    .filter((element) => isRendered(element) && !isInside(element, `${SIDEBARS}, header`));
}

/** @type {(above: Element[]) => Element[]} */
const controlsAmong = (above) =>
  above.filter(
    (element) =>
      (element.matches(`${BUTTONS}, a`) || (childrenOf(element).length === 0 && !isInside(element, `${BUTTONS}, a`))) &&
      !element.matches(TOGGLES) &&
      /\p{L}/u.test(textOf(element, '', 80)),
  );

/** @param {Element} element */
function isLoader(element) {
  const turnsForEver = element
    .getAnimations()
    .some((animation) => animation.playState === 'running' && animation.effect?.getTiming().iterations === Infinity);
  return (
    turnsForEver ||
    element.matches('progress, [role="progressbar"], [aria-busy="true"]') ||
    Array.from(element.classList).some((name) => /(^|[-_])(spin(ner)?|loader|loading|skeleton)($|[-_])/i.test(name))
  );
}

/** @param {number} index among the `controlsAbove` of `listState` */
export function pressEarlier(index) {
  const scene = new Scene();
  const control = controlsAmong(aboveFirst(scene, rowsOf(scene)))[index];
  if (control && !isDisabled(control)) press(control);
}

export function listState() {
  const scene = new Scene();
  const rows = rowsOf(scene);
  const scroller = scrollerOf(rows);
  const anchor = anchorIn(rows);
  const fresh = rows.slice(0, Math.max(anchor, 0));
  const above = aboveFirst(scene, rows);
  const box = scroller.getBoundingClientRect();
  return {
    signature: checksum(
      [
        scroller.scrollTop,
        scroller.scrollHeight,
        ...rows.map((row) => row.key),
        ...fresh.map((row) => contentOf(row.element).length),
      ].join(),
    ),
    hasBlankTurn: fresh.some((row) => isBlank(row) && !isAbove(row, scroller)),
    isLoading: scene.shown('history-loading').length > 0 || above.some(isLoader),
    controlsAbove: controlsAmong(above).map((control) => ({
      label: textOf(control, '', 80),
      isButton: control.matches(BUTTONS),
    })),
    middle: { x: box.left + box.width / 2, y: Math.max(box.top, 0) + scroller.clientHeight / 2 },
  };
}

/** @type {(node: Node | null) => boolean} */
const isBlock = (node) =>
  node instanceof Element && !node.matches('br') && !getComputedStyle(node).display.startsWith('inline');

/**
 * A prompt as it was typed. `innerText` would be empty off screen on some sites.
 * @param {Node} node
 * @param {string} skip
 * @returns {string}
 */
function typedText(node, skip) {
  if (node instanceof Text) return keepsSpaces(parentOf(node)) ? node.data : node.data.replace(/\s+/g, ' ');
  if (!(node instanceof Element)) return '';
  if (node.matches('br')) return nextNodeOf(node) ? '\n' : '';
  const isIndentation = (/** @type {Text} */ text) =>
    text.data.trim() === '' && (isBlock(text.previousSibling) || isBlock(nextNodeOf(text)));
  const children = Array.from(nodesOf(node)).filter((child) =>
    child instanceof Element
      ? !child.matches(skip) && isRendered(child)
      : child instanceof Text && !isIndentation(child),
  );
  const text = children
    .map(
      (child, index) =>
        (index > 0 && (isBlock(child) || isBlock(children[index - 1])) ? '\n' : '') + typedText(child, skip),
    )
    .join('');
  return isBlock(node) && !keepsSpaces(node) ? text.replace(/^ | $/g, '') : text;
}

/**
 * @param {Scene} scene
 * @param {Row} row
 * @param {Row | undefined} next
 */
function messageOf(scene, { element, isUser }, next) {
  if (!isUser)
    return { role: 'assistant', ...treeOf(scene, { user: undefined, answers: [element], next: next?.element }, {}) };
  const blocks = promptBlocks(scene, element);
  const lostMedia = within(element, 'img').some((image) => image.getBoundingClientRect().width > ICON_PIXELS)
    ? ['an image']
    : [];
  const reducer = new Reducer(scene, new Map());
  if (blocks.some((block) => firstWithin(block, `${WRITTEN_BLOCKS}, code`)))
    return { role: 'user', lostMedia, tree: blocks.map((block) => box(reducer.children(block, 0))) };
  const skip = anyOf(BUTTONS, NEVER_TEXT, scene.selector('not-text'));
  return { role: 'user', lostMedia, text: blocks.map((block) => typedText(block, skip)).join('\n') };
}

/**
 * Takes the turns just before those that were taken, and scrolls on up.
 * @param {boolean} acceptsGap
 */
export function takeEarlier(acceptsGap) {
  const scene = new Scene();
  const rows = rowsOf(scene);
  const scroller = scrollerOf(rows);
  const found = anchorIn(rows);
  /** @type {(pixels: number) => boolean} */
  const scroll = (pixels) => {
    const before = scroller.scrollTop;
    scroller.scrollBy({ top: pixels, behavior: 'instant' });
    return Math.abs(scroller.scrollTop - before) > SLACK_PIXELS;
  };
  // Older turns that load above can push our place out of view.
  if (found < 0 && !acceptsGap) return { messages: [], isLost: true, hasMoved: scroll(scroller.clientHeight * 0.8) };
  const anchor = found < 0 ? rows.length : found;
  const boxOf = (/** @type {number} */ index) => rows[index].element.getBoundingClientRect();
  const isNeighbour = (/** @type {number} */ index) =>
    index + 1 === rows.length || boxOf(index + 1).top - boxOf(index).bottom < NEIGHBOUR_PIXELS;
  // A row may get its content only once it is in view.
  const canTake = (/** @type {number} */ index) =>
    !isAbove(rows[index], scroller) || (isNeighbour(index) && !isBlank(rows[index]));
  let first = anchor;
  while (first > 0 && canTake(first - 1)) first -= 1;
  const messages = rows.slice(first, anchor).map((row, offset) => messageOf(scene, row, rows[first + offset + 1]));
  taken = [...rows.slice(first, anchor), ...taken].slice(0, REMEMBERED);
  // The earliest turn goes to the foot of the view, so that the next look still has it.
  const toFoot = rows[first] ? boxOf(first).top - topOf(scroller) - scroller.clientHeight * 0.85 : 0;
  const hasMoved = scroll(messages.length > 0 ? Math.min(toFoot, 0) : Math.min(toFoot, -scroller.clientHeight / 4));
  return { messages, isLost: false, hasMoved };
}

/** @param {'end' | 'off-top'} where */
export function scrollList(where) {
  const scroller = scrollerOf(rowsOf(new Scene()));
  scroller.scrollBy({ top: where === 'end' ? scroller.scrollHeight : 40, behavior: 'instant' });
}
