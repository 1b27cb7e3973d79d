// Writes the selectors for an answer's text and its Copy button, once the turns are found.

import { ancestry, isCodeButton, outermost } from '../core/dom.js';
import { between } from '../core/scene.js';
import { closest, contains, contentOf, precedes, within } from '../core/tree.js';
import { iconOf } from './find-controls.js';
import { RANK, hooksOf, positionalSelectors, selectorsFor, verified } from './hooks.js';
import { extentOf } from './turn-sets.js';
import { purposesOf } from './words.js';
/** @import { Sides } from './turn-sets.js' */
/** @import { Pattern, Transcript } from './find-turns.js' */

/** A name for one piece of the text would lose the lists and the code of the next answer. */
const PIECE_NAME = /paragraph|heading|(?<![a-z])(block|line|span|item)(?![a-z])|markdown-text/i;

/**
 * @param {Transcript} transcript
 * @param {Pattern} pattern
 */
export function bodySelectors(transcript, pattern) {
  const { selector: turnSelector, turns } = pattern.answer;
  const written = turns.flatMap((turn) => {
    const body = transcript.bodyOf(turn);
    return body ? [{ turn, body, bar: transcript.barOf(pattern, turn) }] : [];
  });
  const newest = written.at(-1);
  if (!newest) return [];
  const boxes = ancestry(newest.body).filter(
    (box) => contains(newest.turn, box) && !box.matches('p, pre, ul, ol, table, blockquote, span'),
  );
  const hooks = boxes.flatMap((box, distance) =>
    hooksOf(box).map((hook) => ({
      ...hook,
      rank: hook.rank + distance / 2 - (/markdown|prose/i.test(hook.selector) ? 2 : 0),
    })),
  );
  const named = hooks
    .filter(
      (hook) =>
        hook.rank < RANK.utility &&
        !hook.selector.startsWith('#') &&
        !(PIECE_NAME.test(hook.selector) && !/message/i.test(hook.selector)),
    )
    .toSorted((a, b) => a.rank - b.rank);
  return verified(
    named.flatMap((hook) => [hook, { ...hook, selector: `${turnSelector} ${hook.selector}` }]),
    (selector) => {
      const matches = outermost(transcript.scene.live(selector));
      const holdsOnlyText = (/** @type {(typeof written)[number]} */ { turn, body, bar }) => {
        const own = matches.filter((match) => contains(turn, match) && contentOf(match).trim());
        return own.length === 1 && contains(own[0], body) && !bar.some((button) => contains(own[0], button));
      };
      return matches.every((match) => closest(match, turnSelector)) && written.every(holdsOnlyText);
    },
  );
}

/**
 * A selector for Copy also serves as the finished marker, so within an exchange it finds nothing before the bar.
 * @param {Transcript} transcript
 * @param {Sides} sides
 * @param {Element} button
 */
export function copySelectors(transcript, sides, button) {
  const bars = sides.answer.turns.map((turn) => transcript.barOf(sides, turn));
  const looks = (/** @type {Element} */ other) =>
    `${iconOf(other)} ${within(other, '*').length} ${[...purposesOf(other.getAttribute('aria-label') ?? '')]}`;
  const prompts = sides.user.turns.map((turn) => ({ turn, extent: extentOf(transcript, sides, turn) }));
  const isOfPrompt = (/** @type {Element} */ match) =>
    prompts.some(({ turn, extent }) => contains(extent, match) && precedes(turn, match));
  /** @type {(selector: string, ignored: Set<Element>) => boolean} */
  const isRight = (selector, ignored) => {
    const matches = between(transcript.scene.live(selector), prompts[0].extent).filter((match) => !ignored.has(match));
    const owners = matches.map((match) => bars.find((bar) => bar.includes(match)));
    return (
      matches.includes(button) &&
      !owners.includes(undefined) &&
      new Set(owners).size === matches.length &&
      matches.every((match) => looks(match) === looks(button))
    );
  };
  const inTurn = closest(button, sides.answer.selector)
    ? hooksOf(button).map((hook) => ({ selector: `${sides.answer.selector} ${hook.selector}`, rank: hook.rank + 0.5 }))
    : [];
  const options = [...selectorsFor(button), ...inTurn].toSorted((a, b) => a.rank - b.rank);
  const strict = verified(options, (selector) => isRight(selector, new Set()));
  if (strict.length > 0) return strict;
  // A turn leaves out the buttons of prompts and of code by itself.
  const ignored = new Set(
    between(transcript.buttons, prompts[0].extent).filter((other) => isOfPrompt(other) || isCodeButton(other)),
  );
  const lenient = verified(options, (selector) => isRight(selector, ignored));
  return lenient.length > 0
    ? lenient
    : verified(positionalSelectors(button), (selector) => isRight(selector, new Set()));
}
