// Chooses among selectors that may fit.

import { hooksOf, lastResortHooks } from '../locate/hooks.js';
/** @import { Hook } from '../locate/hooks.js' */

const LONGEST_SELECTOR = 200;

/** @type {(element: Element) => Hook[]} an id could only ever match one turn */
export const turnHooks = (element) =>
  [...hooksOf(element), ...lastResortHooks(element)].filter((hook) => !hook.selector.startsWith('#'));

/** @type {(hooks: Hook[], words: RegExp) => Hook[]} */
export const favouring = (hooks, words) =>
  hooks.map((hook) => (words.test(hook.selector) ? { ...hook, rank: hook.rank - 1.5 } : hook));

/** @type {(options: Hook[], isRight: (selector: string) => boolean) => string | null} */
export const best = (options, isRight) =>
  [...new Set(options.toSorted((a, b) => a.rank - b.rank).map((hook) => hook.selector))].find(
    (selector) => selector.length <= LONGEST_SELECTOR && isRight(selector),
  ) ?? null;
