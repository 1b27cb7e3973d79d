// Describes the state of a page as the set of selectors that match in it. A sign is a selector that comes and goes.

import { BUTTONS, EDITORS, ONE_LINE_INPUTS, ancestry, isRendered } from '../core/dom.js';
import { firstWithin, within } from '../core/tree.js';
import { looksLikeStop } from '../locate/find-controls.js';
import { RANK, STATE_NAME, hooksOf, lastResortHooks, positionalSelectors, quoted } from '../locate/hooks.js';
import { looksGenerated, purposesOf } from '../locate/words.js';
/** @import { Hook } from '../locate/hooks.js' */

/** @type {WeakMap<Element, { markup: string, hooks: Hook[] }>} */
const known = new WeakMap();

/**
 * The hooks that say what state an element is in, which a selector for the element itself avoids.
 * @param {Element} element
 * @returns {Hook[]}
 */
function stateHooks(element) {
  const hooks = [];
  for (const { name, value } of element.attributes) {
    const isState =
      name === 'aria-busy' ||
      (name.startsWith('data-') && !looksGenerated(name) && (STATE_NAME.test(name) || /^(true|false)$/.test(value)));
    if (isState && /^[a-z_-]{0,24}$/i.test(value))
      hooks.push({ selector: `[${name}=${quoted(value)}]`, rank: RANK.data });
  }
  for (const name of element.classList)
    if (!looksGenerated(name) && STATE_NAME.test(name)) hooks.push({ selector: `.${name}`, rank: RANK.class });
  if (element.matches(`${EDITORS}, ${ONE_LINE_INPUTS}`) && element.matches('[disabled]'))
    hooks.push({ selector: '[disabled]', rank: RANK.meaning });
  return hooks;
}

/**
 * @param {Element} element
 * @returns {Hook[]}
 */
function hooksWithStates(element) {
  const icon = element.matches(BUTTONS) ? firstWithin(element, 'path[d]')?.getAttribute('d') : '';
  const markup =
    Array.from(element.attributes, ({ name, value }) => (name === 'style' ? '' : `${name}=${value}`)).join() + icon;
  const cached = known.get(element);
  if (cached?.markup === markup) return cached.hooks;
  const own = hooksOf(element);
  const states = stateHooks(element);
  // Many elements can be "disabled" or "pending", so a state is also tied to what has it.
  const tied = states.flatMap((state) =>
    own
      .slice(0, 2)
      .map((hook) => ({ selector: hook.selector + state.selector, rank: Math.max(hook.rank, state.rank) - 0.1 })),
  );
  const generated = lastResortHooks(element).filter((hook) => hook.selector.startsWith('.'));
  const hooks = [...own.filter((hook) => hook.rank < RANK.plain), ...states, ...tied, ...generated];
  known.set(element, { markup, hooks });
  return hooks;
}

/**
 * @typedef {object} Match what a selector matches at one moment
 * @property {number} rank
 * @property {Element[]} elements
 */

/**
 * @param {Set<string> | undefined} before the selectors that matched before the prompt was sent
 * @param {Map<string, number>} stopSelectors those that were written for a Stop button so far, with their ranks; it gains any new ones
 * @returns {{ matches: Map<string, Match>, stops: Element[] }} with the buttons that look like Stop
 */
export function statesOfPage(before, stopSelectors) {
  /** @type {Map<string, Match>} */
  const matches = new Map();
  /** @type {(hook: Hook, element: Element) => void} */
  const add = ({ selector, rank }, element) => {
    if (!matches.has(selector)) matches.set(selector, { rank, elements: [] });
    const elements = matches.get(selector)?.elements;
    if (elements?.at(-1) !== element) elements?.push(element);
  };
  // An action bar that is hidden until the pointer is over it still marks an answer.
  const elements = [document.documentElement, document.body, ...within(document.body, '*')].filter(
    (element) => isRendered(element) || element.matches(BUTTONS),
  );
  for (const element of elements) for (const hook of hooksWithStates(element)) add(hook, element);

  const stops = elements.filter((element) => element.matches(BUTTONS) && isRendered(element) && looksLikeStop(element));
  for (const stop of stops) {
    for (const hook of hooksOf(stop).filter(({ rank }) => rank <= RANK.label))
      stopSelectors.set(`${hook.selector}:not([disabled])`, hook.rank + 1);
    for (const hook of positionalSelectors(stop).slice(0, 1)) stopSelectors.set(hook.selector, hook.rank);
    // A button that is Send at other times may differ in its label alone.
    const [verb] = /^\p{L}+/u.exec(stop.getAttribute('aria-label') ?? '') ?? [];
    if (verb && purposesOf(verb).has('streaming-indicator'))
      stopSelectors.set(`${stop.localName}[aria-label^=${quoted(verb)}]`, RANK.icon);
    // A Stop with no hook of its own may come in a box that has one.
    const boxes = ancestry(stop)
      .slice(1, 5)
      .filter((box) => within(box, BUTTONS).length === 1);
    for (const hook of boxes.flatMap(hooksWithStates).filter(({ selector }) => before && !before.has(selector))) {
      stopSelectors.set(`${hook.selector} ${stop.localName}`, hook.rank + 1);
    }
  }
  // Another button may match them too, or take the place of Stop.
  for (const [selector, rank] of stopSelectors)
    for (const element of within(document.body, selector)) add({ selector, rank }, element);
  return { matches, stops };
}
