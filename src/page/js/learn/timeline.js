// Reads the recordings again, now that the profile knows the turns and so the text of each answer.

import { BUTTONS, isRendered, textOf } from '../core/dom.js';
import { memory } from '../core/memory.js';
import { Scene, between } from '../core/scene.js';
import { closest, contains, contentOf, parentOf } from '../core/tree.js';
import { purposesOf } from '../locate/words.js';
import { lettersIn, textNodesIn } from './prompt.js';
import { recordingOf } from './recorder.js';
/** @import { TestPrompt } from './prompt.js' */

/** Enough to tell an answer's opening and ending from other text. */
const SAMPLE_LETTERS = 16;

/**
 * A test turn as the profile sees it, if it sees it rightly.
 * @param {Scene} scene
 * @param {TestPrompt} prompt
 */
export function exchangeOf(scene, prompt) {
  const [editor] = scene.control('composer').usable;
  const user = scene.userTurns.findLast((turn) => contentOf(turn).includes(prompt.marker));
  if (!user || contains(user, editor ?? null)) return undefined;
  const { answers, next } = scene.answersTo(user);
  const isRight =
    answers.length > 0 && answers.every((answer) => !contains(user, answer) && !contains(answer, editor ?? null));
  const hasBodies = scene.selector('answer-body') !== '';
  return isRight
    ? { user, next, answers, bodies: hasBodies ? answers.flatMap((answer) => scene.bodiesOf(answer)) : answers }
    : undefined;
}

/**
 * Whether a selector marks this answer in the way that the profile's `finished` must, and is no part of its text.
 * @param {Scene} scene
 * @param {NonNullable<ReturnType<typeof exchangeOf>>} exchange
 * @param {string} selector
 */
function marksOf(scene, { answers, bodies, next }, selector) {
  const last = answers[answers.length - 1];
  const around = closest(last, selector);
  if (around && scene.userTurns.filter((turn) => contains(around, turn)).length > 1) return [];
  const marks = [...(around ? [around] : []), ...between(scene.live(selector), last, next)];
  const isInText = (/** @type {Element} */ mark) =>
    bodies.some((body) => body !== mark && body !== last && contains(body, mark));
  return marks.filter(
    (mark) =>
      (isRendered(mark) || mark.matches(BUTTONS)) &&
      !scene.isInPrompt(mark) &&
      !scene.isOnCode(mark) &&
      !isInText(mark),
  );
}

/**
 * @param {TestPrompt} prompt
 * @returns {import('../generated/rust.js').Recording | null} null if the profile does not find the turn, or finds no text in its answer
 */
export function timeline(prompt) {
  const scene = new Scene();
  const recording = recordingOf(prompt);
  const exchange = exchangeOf(scene, prompt);
  const notText = scene.selector('not-text');
  const nodes =
    exchange?.bodies
      .flatMap((body) => textNodesIn(body))
      .filter((node) => !notText || !closest(parentOf(node), notText)) ?? [];
  const answer = lettersIn(nodes);
  if (!exchange || answer === '') return null;
  recording.stop();
  const { texts, tracks, before } = recording;
  const finalLength = texts.at(-1)?.letters.length ?? 0;
  const shareOf = (/** @type {string} */ letters) => 1 - Math.max(0, finalLength - letters.length) / answer.length;
  const begun = texts.filter(({ letters }) => letters.includes(answer.slice(0, SAMPLE_LETTERS)));
  const whole = begun.findIndex(
    ({ letters }) =>
      letters.includes(answer.slice(-SAMPLE_LETTERS)) && (letters.includes(answer) || shareOf(letters) > 0.9),
  );
  const growth = begun
    .slice(0, whole + 1)
    .map(({ at, letters }, index) => ({ at, share: index === whole ? 1 : shareOf(letters) }));
  const isCopy = (/** @type {Element} */ mark) =>
    purposesOf(
      ['aria-label', 'title', 'class', 'data-testid'].map((name) => mark.getAttribute(name)).join(' ') +
        textOf(mark, '', 20),
    ).has('copy-fallback');
  const signs = Array.from(tracks.values()).filter(
    (track) =>
      track.anywhere.length > 0 &&
      track.anywhere.at(-1)?.to !== null &&
      track.part !== 'finished' &&
      (track.part !== null || !before.has(track.selector)),
  );
  const markers = Array.from(tracks.values())
    .filter((track) => track.afterPrompt.at(-1)?.to === null && [null, 'finished'].includes(track.part))
    .flatMap((track) => {
      const marks = marksOf(scene, exchange, track.selector);
      const [isButton, since] = [
        marks.every((mark) => mark.matches(BUTTONS)),
        track.afterPrompt[track.afterPrompt.length - 1].from,
      ];
      const { selector, rank, part } = track;
      return marks.length > 0
        ? [
            {
              selector,
              rank,
              part,
              since,
              firstAt: track.afterPrompt[0].from,
              isButton,
              isCopy: isButton && marks.some(isCopy),
            },
          ]
        : [];
    });
  const { click } = memory();
  // The click was watched with a profile that did not know these signs yet.
  if (click && signs.length > 0) click.awaitsSign = false;
  return {
    growth,
    signs: signs.map((track) => ({
      selector: track.selector,
      rank: track.rank,
      part: track.part,
      isStop: track.isStop,
      isInTurn: track.afterPrompt.length > 0,
      saysBusy: recording.saysBusy(track),
      spans: track.anywhere.flatMap(({ from, to }) => (to === null ? [] : [{ from, to }])),
    })),
    markers,
  };
}
