// Chooses among selectors that may fit.

import { RANK, hooksOf, lastResortHooks } from '../locate/hooks.js';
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

/**
 * A hook that came only once the answer was under way, as `message-success` does, names a state. An answer that is
 * still being written, or has failed, would lack it.
 * @param {Hook[]} options
 * @param {import('./recorder.js').Recording | undefined} recording
 */
export function withStatesLast(options, recording) {
  const whole = recording?.texts.at(-1)?.length ?? 0;
  const halfAt = recording?.texts.find(({ length }) => length >= whole / 2)?.at ?? Infinity;
  const late = Array.from(recording?.tracks.values() ?? []).filter(({ afterPrompt }) => afterPrompt[0]?.from > halfAt);
  const hasLate = (/** @type {string} */ option) =>
    late.some(({ selector }) =>
      option
        .split(selector)
        .slice(1)
        .some((rest) => !/^[\w-]/.test(rest)),
    );
  return options.map((hook) => (hasLate(hook.selector) ? { ...hook, rank: hook.rank + RANK.generated } : hook));
}
