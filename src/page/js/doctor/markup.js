// Markup as flat lists, which Rust normalises and hashes.

import { BUTTONS, EDITORS, isA } from '../core/dom.js';
import { childrenOf, contains, firstChildOf, firstWithin, nextOf } from '../core/tree.js';
import { FEATURES } from '../generated/parts.js';
/** @import { Scene } from '../core/scene.js' */
/** @import { Part } from '../generated/rust.js' */

/** Enough elements to fill the 8,192 characters that a hash covers. */
const MARKUP_ELEMENTS = 1200;
const INTERACTIVE = `${BUTTONS}, ${EDITORS}, input, select, a[href], [role="textbox"], [role="combobox"], [role="link"], [role^="menuitem"]`;
/** Links in prose are content, even where the turns around them are not recognised. */
const CONTENT_TAGS = new Set(['svg', 'p', 'pre', 'blockquote', 'table']);

/** @typedef {[depth: number, tag: string, attributes: [string, string][]]} Token */

/** @type {(element: Element, depth: number) => Token} */
const tokenOf = (element, depth) => [
  depth,
  element.localName,
  element.getAttributeNames().map((name) => [name, element.getAttribute(name)?.slice(0, 4000) ?? '']),
];

/**
 * A feature's own markup: no draft, no answer, and no other feature.
 * @param {Scene} scene
 * @param {Part} feature
 * @param {Element} root
 */
export function markupOf(scene, feature, root) {
  const isTurn = feature === 'response-feed';
  const bodies = isTurn ? scene.bodiesOf(root) : [];
  const others = scene.selector(...FEATURES.filter((other) => other !== feature), 'not-text');
  // An action bar is cut out whole, so that the turn's hash holds still whether or not Copy can be found in it.
  const isCut = (/** @type {Element} */ element) =>
    !bodies.some((body) => contains(element, body)) &&
    (isA(element, others) || (isTurn && (element.matches(BUTTONS) || firstWithin(element, BUTTONS) !== null)));
  /** @type {Token[]} */
  const tokens = [];
  /** @type {(element: Element, depth: number) => void} */
  const visit = (element, depth) => {
    tokens.push(tokenOf(element, depth));
    if (feature === 'composer' || bodies.includes(element) || (isTurn && bodies.length === 0)) return;
    for (const child of childrenOf(element)) {
      if (tokens.length < MARKUP_ELEMENTS && !isCut(child)) visit(child, depth + 1);
    }
  };
  visit(root, 0);
  return tokens;
}

/**
 * The controls of the page's frame, outside the conversation and the history list.
 * @param {Scene} scene
 */
export function interactiveOf(scene) {
  const isInFeed = [scene.userTurns, scene.answerTurns].every(
    (turns) => turns.length === 0 || (contains(scene.feed, turns[0]) && contains(scene.feed, turns[turns.length - 1])),
  );
  const excluded = new Set([
    scene.feed,
    ...scene.stale,
    ...(isInFeed ? [] : [...scene.userTurns, ...scene.answerTurns]),
  ]);
  const isChatLink = (/** @type {Element | null} */ link) =>
    link instanceof HTMLAnchorElement && /\/[^/]*\d[^/]*$|\/[^/]{16,}$/.test(link.pathname);
  /** @type {Map<string, Token>} */
  const tokens = new Map();
  /** @param {Element} element */
  const visit = (element) => {
    if (excluded.has(element) || CONTENT_TAGS.has(element.localName) || isChatLink(element)) return;
    if (
      firstChildOf(element) &&
      element.matches('li, [role="listitem"]') &&
      isChatLink(firstWithin(element, 'a[href]'))
    )
      return;
    if (element.matches(INTERACTIVE)) {
      const [, tag, attributes] = tokenOf(element, 0);
      /** @type {Token} */
      const token = [0, tag, attributes.filter(([name]) => /^(role|type|name|id|data-.*)$/.test(name))];
      if (tokens.size < MARKUP_ELEMENTS) tokens.set(String(token), token);
      return;
    }
    for (let child = firstChildOf(element); child; child = nextOf(child)) visit(child);
  };
  if (document.body) visit(document.body);
  return [...tokens.values()];
}
