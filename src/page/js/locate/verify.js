// Checks selectors that were given by hand against the page.

import { BUTTONS, EDITORS, ONE_LINE_INPUTS, isRendered, outermost } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { isSelector } from '../core/search.js';
import { contains } from '../core/tree.js';

/** The newest turns show an overlap as well as all would. */
const COMPARED_TURNS = 5;

/** @param {string} selector */
export function verifySelector(selector) {
  if (!isSelector(selector)) return null;
  const scene = new Scene();
  const matches = scene.live(selector);
  const shown = matches.filter((element) => isRendered(element) || element.matches('input[type="file"]'));
  const composer = scene.control('composer').usable[0] ?? scene.editors.at(-1) ?? null;
  return {
    matched: matches.length,
    shown: shown.length,
    editors: shown.every((element) => element.matches(`${EDITORS}, ${ONE_LINE_INPUTS}`)),
    buttons: shown.every((element) => element.matches(`${BUTTONS}, input, [aria-haspopup]`)),
    holdsComposer: shown.some((element) => contains(element, composer)),
  };
}

/**
 * How the matches of each of `others` lie to those of `selector`.
 * @param {string} selector
 * @param {string[]} others
 */
export function compareSelectors(selector, others) {
  const scene = new Scene();
  const shown = (/** @type {string} */ wanted) =>
    isSelector(wanted) ? outermost(scene.live(wanted)).filter(isRendered) : [];
  const ours = shown(selector);
  return others.map((other) => {
    const theirs = shown(other).slice(-COMPARED_TURNS);
    const isHeld = (/** @type {Element} */ element) => ours.some((own) => contains(own, element));
    return {
      isMatched: theirs.length > 0,
      overlaps: theirs.some((element) => isHeld(element) || ours.some((own) => contains(element, own))),
      isWithin: theirs.every(isHeld),
    };
  });
}
