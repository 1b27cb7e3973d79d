// The search for new selectors: Rust asks for a part's contenders, ranks them, and has the winner's selectors written.

import { BUTTONS, isDisabled, isRendered, isVisible } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { contains, within } from '../core/tree.js';
import { bodySelectors, copySelectors } from './answer-selectors.js';
import { forgetPageWords } from './constants.js';
import {
  boxContenders,
  buttonHooks,
  composerBox,
  composerContenders,
  copyContenders,
  pickerContenders,
  uploadContenders,
} from './find-controls.js';
import { newChatContenders, toolMenuContenders } from './find-openers.js';
import { Transcript } from './find-turns.js';
import { RANK, hooksOf, lastResortHooks, positionalSelectors, selectorsFor, verified } from './hooks.js';
import { forgetNames } from './names.js';
import { extentOf } from './turn-sets.js';
import { purposesOf } from './words.js';
/** @import { Contender } from './find-controls.js' */
/** @import { Pattern } from './find-turns.js' */
/** @import { Hook } from './hooks.js' */
/** @import { Sides, TurnSet } from './turn-sets.js' */
/** @import { Part } from '../generated/rust.js' */

/** @type {{ scene: Scene, box?: Element, transcript?: Transcript, pattern?: Pattern, patterns?: Pattern[], offered: Contender[] }} */
let survey;
/** @type {Set<string> | undefined} */
let earlierHooks;

export function beginSurvey() {
  const scene = new Scene();
  const [composer] = scene.control('composer').usable;
  forgetPageWords();
  forgetNames();
  survey = { scene, box: composer && composerBox(composer), offered: [] };
  return { composer: composer !== undefined };
}

/** Notes the buttons beside the composer, so that one which appears later stands out. */
export function rememberButtons() {
  beginSurvey();
  const buttons = survey.box
    ? within(survey.box, BUTTONS).filter((button) => isVisible(button) && !isDisabled(button))
    : [];
  earlierHooks = new Set([...(earlierHooks ?? []), ...buttons.flatMap(buttonHooks)]);
}

const transcriptOf = () => (survey.transcript ??= new Transcript(survey.scene, survey.box));

/**
 * Turns may form no pattern by their looks, and yet be known to the profile.
 * @returns {Sides | undefined}
 */
function sidesForCopy() {
  const { scene, pattern } = survey;
  if (pattern) return pattern;
  /** @type {(part: Part, turns: Element[]) => TurnSet} */
  const setOf = (part, turns) => ({
    selector: `:is(${scene.selector(part)})`,
    rank: 0,
    turns,
    own: turns[turns.length - 1],
  });
  const [user, answer] = [setOf('user-turn', scene.userTurns), setOf('response-feed', scene.answerTurns)];
  return user.own && answer.own
    ? { user, answer, exchanges: user.turns.length, strays: 0, isShifted: false }
    : undefined;
}

/**
 * @param {Part} part
 * @returns {Contender[]}
 */
function findContenders(part) {
  const { scene, box, pattern } = survey;
  switch (part) {
    case 'composer':
      return composerContenders(scene);
    case 'send-button':
    case 'streaming-indicator':
      return boxContenders(scene, part, box, earlierHooks);
    case 'upload':
      return uploadContenders(scene, box);
    case 'tool-menu':
      return toolMenuContenders(scene, box);
    case 'new-chat-button':
      return newChatContenders(scene);
    case 'model-picker':
      return pickerContenders(scene, box, scene.userTurns[0] ?? (pattern && scene.live(pattern.user.selector)[0]));
    case 'copy-fallback': {
      const [transcript, sides] = [transcriptOf(), sidesForCopy()];
      if (!sides) return [];
      const bar =
        sides.answer.turns.map((turn) => transcript.barOf(sides, turn)).findLast((buttons) => buttons.length > 0) ?? [];
      const inAnswers = sides.answer.turns
        .flatMap((turn) => transcript.textBlocksOf(turn))
        .flatMap((block) => within(block.element, BUTTONS));
      const others = [...transcript.barButtonsIn(extentOf(transcript, sides, sides.user.own)), ...inAnswers];
      return copyContenders(scene, bar, others);
    }
    default:
      survey.patterns = transcriptOf().patterns();
      return survey.patterns.map(({ answer, clues }) => ({ element: answer.own, clues }));
  }
}

/** @param {Part} part */
export function contenders(part) {
  survey.offered = findContenders(part).slice(0, 100);
  return survey.offered.map(({ clues }) => Object.keys(clues).filter((name) => clues[name]));
}

/**
 * Takes a contender as the answer, for the parts that are found through it, and writes selectors for it if asked.
 * @param {Part} part
 * @param {number | null} index without one, the turns that were adopted before are meant
 * @param {boolean} write
 * @returns {string[]} verified on this page, the most durable first
 */
export function adopt(part, index, write) {
  const element = index === null ? undefined : survey.offered[index].element;
  if (part === 'composer' && element) survey.box = composerBox(element);
  if (part === 'response-feed' && index !== null) survey.pattern = survey.patterns?.[index];
  if (!write) return [];
  const { scene, pattern } = survey;
  if (part === 'response-feed' || part === 'user-turn')
    return pattern ? [pattern[part === 'user-turn' ? 'user' : 'answer'].selector] : [];
  if (part === 'answer-body') return pattern ? bodySelectors(transcriptOf(), pattern) : [];
  if (!element) return [];
  if (part === 'copy-fallback') {
    const sides = sidesForCopy();
    return sides ? copySelectors(transcriptOf(), sides, element) : [];
  }
  const isOnlyMatch = (/** @type {string} */ selector) => {
    // Responsive layouts keep a hidden twin of a button.
    const matches = scene
      .live(selector)
      .filter((match) => match === element || !['model-picker', 'new-chat-button'].includes(part) || isRendered(match));
    return matches.length === 1 && matches[0] === element;
  };
  if (part !== 'send-button' && part !== 'streaming-indicator')
    return verified([...selectorsFor(element), ...positionalSelectors(element)], isOnlyMatch);
  // Send, Stop and the voice button take turns in one place, so neither place nor looks may identify them.
  /** @param {Hook} hook */
  const isOwn = ({ selector, rank }) => {
    const purposes = purposesOf(selector);
    if (earlierHooks?.has(selector) && !([RANK.testId, RANK.label].includes(rank) && purposes.has(part))) return false;
    const isNamed =
      rank !== RANK.id &&
      purposes.has(part) &&
      (part === 'streaming-indicator' || !purposes.has('streaming-indicator'));
    return (
      isNamed ||
      [RANK.testId, RANK.label, RANK.icon].includes(rank) ||
      (earlierHooks !== undefined && rank <= RANK.vague)
    );
  };
  return verified(selectorsFor(element, isOwn), isOnlyMatch);
}

/** @param {number} index of a contender */
export function anySelectors(index) {
  const { element } = survey.offered[index];
  const icons = within(element, '*')
    .slice(0, 6)
    .flatMap(hooksOf)
    .filter((hook) => hook.rank <= RANK.vague);
  const options = [...selectorsFor(element), ...icons, ...lastResortHooks(element), ...positionalSelectors(element)];
  return verified(
    options,
    (selector) => survey.scene.live(selector).length === 1 && contains(element, survey.scene.live(selector)[0]),
  );
}
