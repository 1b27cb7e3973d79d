// Reads the recordings again, now that the profile knows the turns and so the text of each answer.

import { BUTTONS, ancestry, isRendered, textOf } from '../core/dom.js';
import { Scene, between } from '../core/scene.js';
import { closest, contains, parentOf, precedes, within } from '../core/tree.js';
import { purposesOf } from '../locate/words.js';
import { identifyUserTurns, promptLines } from '../turn/turn-ids.js';
import { copiesOf, isTestPrompt, lettersIn, lettersOf, textNodesIn } from './prompt.js';
import { MOST_LETTERS, recordingOf } from './recorder.js';
/** @import { Recording } from './recorder.js' */

/** Enough to tell an answer's opening and ending from other text. */
const SAMPLE_LETTERS = 16;

/** @type {(scene: Scene, recording: Recording) => Element | undefined} */
function userTurnOf(scene, recording) {
  const { prompt, composerRect } = recording;
  const copies = isTestPrompt(prompt) ? copiesOf(prompt, composerRect) : [recording.promptElement ?? null];
  return scene.userTurns.findLast((turn) => copies.some((copy) => contains(turn, copy)));
}

/** @param {string} id */
export function recordedTurn(id) {
  const [scene, recording] = [new Scene(), recordingOf(id)];
  const user = recording && userTurnOf(scene, recording);
  const found = identifyUserTurns(scene).find(({ turn }) => turn === user);
  return found && { id: found.id, lines: promptLines(scene, found.turn) };
}

/**
 * A recorded turn as the profile sees it, if it sees it rightly.
 * @param {Scene} scene
 * @param {Recording} recording
 */
export function exchangeOf(scene, recording) {
  const [editor] = scene.control('composer').usable;
  const user = userTurnOf(scene, recording);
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
 * Whether a button is one of a row of icons, as an answer's actions are and a lone Retry is not.
 * @param {Element} button
 */
function isInRow(button) {
  const row = ancestry(button)
    .slice(0, 5)
    .findLast((at) => textOf(at, '', 1) === '');
  return within(row, BUTTONS).length > 1;
}

/**
 * Whether a mark has more to do with the composer than with `answer`: it is in the composer's own branch of the page, or
 * beyond that.
 * @param {Scene} scene
 * @param {Element} answer
 * @param {Element} mark
 */
function isByComposer(scene, answer, mark) {
  const [editor] = scene.control('composer').usable;
  const branch = editor && ancestry(editor).findLast((at) => !contains(at, answer));
  return branch !== undefined && precedes(answer, branch) && !precedes(mark, branch);
}

/**
 * Whether `answer` holds what was seen to arrive: one of the last long pieces, or the longest.
 * @param {Recording} recording
 * @param {string} answer its letters
 */
function holdsWhatGrew({ texts }, answer) {
  const pieces = texts.map(({ letters }, index) => {
    const before = texts[index - 1]?.letters ?? '';
    let [start, end] = [0, 0];
    while (start < before.length && before[start] === letters[start]) start += 1;
    while (start + end < before.length && before.at(-1 - end) === letters.at(-1 - end)) end += 1;
    return letters.slice(start, letters.length - end);
  });
  const sampleOf = (/** @type {string} */ piece) => piece.slice(piece.length / 2).slice(0, SAMPLE_LETTERS);
  const arrived = pieces.filter((piece) => piece.length > 3);
  const longest = arrived.toSorted((a, b) => b.length - a.length).slice(0, 1);
  const held = [...arrived.slice(-5), ...longest].filter((piece) => answer.includes(sampleOf(piece)));
  const isAllThereIs = answer.length >= (texts.at(-1)?.length ?? 0) / 2;
  return isAllThereIs || (held.length > 0 && answer.length > 2 * SAMPLE_LETTERS);
}

/**
 * The indented lines of an answer's code, as a reader sees them.
 * @param {Element[]} bodies
 */
function indentedLines(bodies) {
  const blocks = bodies.flatMap((body) => within(body, 'pre')).filter((block) => block instanceof HTMLElement);
  const lines = blocks.flatMap((block) => block.innerText.replaceAll('\u00a0', ' ').split('\n'));
  return lines.filter((line) => /^ +\S/.test(line) && lettersOf(line).length > 3).slice(0, 20);
}

/**
 * @param {string} id
 * @returns {import('../generated/rust.js').Recording | null} null if the profile does not find the turn, or finds no text in its answer
 */
export function timeline(id) {
  const [scene, recording] = [new Scene(), recordingOf(id)];
  const exchange = recording && exchangeOf(scene, recording);
  const notText = scene.selector('not-text');
  const nodes =
    exchange?.bodies
      .flatMap((body) => textNodesIn(body))
      .filter((node) => !notText || !closest(parentOf(node), notText)) ?? [];
  const answer = lettersIn(nodes);
  if (!exchange || answer === '') return null;
  if (!recording.isOver) recording.sample();
  const { texts, tracks, before } = recording;
  const finalLength = texts.at(-1)?.length ?? 0;
  const shareOf = (/** @type {number} */ length) => 1 - Math.max(0, finalLength - length) / answer.length;
  const begun = texts.filter(
    ({ letters, length }) => length > MOST_LETTERS || letters.includes(answer.slice(0, SAMPLE_LETTERS)),
  );
  const whole = begun.findIndex(
    ({ letters, length }) =>
      letters.includes(answer.slice(-SAMPLE_LETTERS)) && (letters.includes(answer) || shareOf(length) > 0.9),
  );
  const growth = begun
    .slice(0, whole + 1)
    .map(({ at, length }, index) => ({ at, share: index === whole ? 1 : shareOf(length) }));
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
              isInRow: isButton && marks.some(isInRow),
              isByComposer: marks.some((mark) => isByComposer(scene, exchange.answers[0], mark)),
            },
          ]
        : [];
    });
  return {
    growth,
    holdsWhatGrew: holdsWhatGrew(recording, answer),
    indentedLines: indentedLines(exchange.bodies),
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
