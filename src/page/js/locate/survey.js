// The search for new selectors: Rust asks for a part's contenders, ranks them, and has the winner's selectors written.

import { BUTTONS, EDITORS, ONE_LINE_INPUTS, ancestry, isDisabled, isRendered, isVisible, within } from '../core/dom.js';
import { Scene, between } from '../core/scene.js';
import { isSelector } from '../core/search.js';
import { forgetPageWords } from './constants.js';
import { boxContenders, buttonHooks, composerBox, composerContenders, copyContenders, iconOf, pickerContenders, uploadContenders } from './find-controls.js';
import { PROSE, SAMPLED_BLOCKS, Transcript } from './find-turns.js';
import { RANK, hooksOf, lastResortHooks, positionalSelectors, selectorsFor } from './hooks.js';
import { purposesOf } from './words.js';
/** @import { Contender } from './find-controls.js' */
/** @import { Pattern } from './find-turns.js' */
/** @import { Hook } from './hooks.js' */

/** @type {{ scene: Scene, box?: Element, transcript?: Transcript, pattern?: Pattern, patterns?: Pattern[], offered: Contender[] }} */
let survey;
/** @type {Set<string> | undefined} */
let earlierHooks;

export function beginSurvey() {
  const scene = new Scene();
  const [composer] = scene.control('composer').usable;
  forgetPageWords();
  survey = { scene, box: composer && composerBox(composer), offered: [] };
  return { composer: composer !== undefined };
}

/** Notes the buttons beside the composer, so that one which appears later stands out. */
export function rememberButtons() {
  beginSurvey();
  const buttons = survey.box ? within(survey.box, BUTTONS).filter((button) => isVisible(button) && !isDisabled(button)) : [];
  earlierHooks = new Set([...(earlierHooks ?? []), ...buttons.flatMap(buttonHooks)]);
}

const transcriptOf = () => (survey.transcript ??= new Transcript(survey.scene, survey.box));

/**
 * @param {string} part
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
    case 'model-picker':
      return pickerContenders(scene, box, scene.userTurns[0] ?? (pattern && transcriptOf().blocks.find(pattern.roleOf)?.element));
    case 'copy-fallback': {
      if (!pattern) return [];
      const transcript = transcriptOf();
      const answers = transcript.blocks.slice(-SAMPLED_BLOCKS).filter((block) => pattern.roleOf(block) === 'answer');
      const bar = answers.map((block) => transcript.barAfter(block)).findLast((buttons) => buttons.length > 0) ?? [];
      const others = [...transcript.barAfter(pattern.user), ...answers.flatMap((block) => within(block.element, BUTTONS))];
      return copyContenders(scene, bar, others);
    }
    default:
      survey.patterns = transcriptOf().patterns();
      return survey.patterns.map(({ answer, clues }) => ({ element: answer.element, clues }));
  }
}

/** @param {string} part */
export function contenders(part) {
  survey.offered = findContenders(part).slice(0, 100);
  return survey.offered.map(({ clues }) => Object.keys(clues).filter((name) => clues[name]));
}

/**
 * Takes a contender as the answer, for the parts that are found through it, and writes selectors for it if asked.
 * @param {{ part: string, index: number | null, write: boolean }} choice no index reuses the turns adopted before
 * @returns {string[]} verified on this page, the most durable first
 */
export function adopt({ part, index, write }) {
  const element = index === null ? undefined : survey.offered[index].element;
  if (part === 'composer' && element) survey.box = composerBox(element);
  if (part === 'response-feed' && index !== null) survey.pattern = survey.patterns?.[index];
  if (!write) return [];
  const { scene, pattern } = survey;
  if (part === 'response-feed' || part === 'user-turn') return pattern ? transcriptOf().turnSelectors(pattern, part === 'user-turn' ? 'user' : 'answer') : [];
  if (part === 'answer-body') return pattern ? bodySelectors(pattern) : [];
  if (!element) return [];
  if (part === 'copy-fallback') return pattern ? copySelectors(element, pattern) : [];
  const isOnlyMatch = (/** @type {string} */ selector) => {
    // Responsive layouts keep a hidden twin of a button.
    const matches = scene.live(selector).filter((match) => match === element || part !== 'model-picker' || isRendered(match));
    return matches.length === 1 && matches[0] === element;
  };
  if (part !== 'send-button' && part !== 'streaming-indicator') return verified([...selectorsFor(element), ...positionalSelectors(element)], isOnlyMatch);
  // Send, Stop and the voice button take turns in one place, so neither place nor looks may identify them.
  /** @param {Hook} hook */
  const isOwn = ({ selector, rank }) => {
    const purposes = purposesOf(selector);
    if (earlierHooks?.has(selector) && !([RANK.testId, RANK.label].includes(rank) && purposes.has(part))) return false;
    const isNamed = rank !== RANK.id && purposes.has(part) && (part === 'streaming-indicator' || !purposes.has('streaming-indicator'));
    return isNamed || [RANK.testId, RANK.label, RANK.icon].includes(rank) || (earlierHooks !== undefined && rank <= RANK.vague);
  };
  return verified(selectorsFor(element, isOwn), isOnlyMatch);
}

/** @param {number} index of a contender */
export function anySelectors(index) {
  const { element } = survey.offered[index];
  const icons = within(element, '*').slice(0, 6).flatMap(hooksOf).filter((hook) => hook.rank <= RANK.vague);
  const options = [...selectorsFor(element), ...icons, ...lastResortHooks(element), ...positionalSelectors(element)];
  return verified(options, (selector) => survey.scene.live(selector).length === 1 && element.contains(survey.scene.live(selector)[0]));
}

/**
 * @param {Hook[]} options
 * @param {(selector: string) => boolean} isRight
 */
function verified(options, isRight) {
  /** @type {string[]} */
  const found = [];
  for (const selector of new Set(options.map((hook) => hook.selector))) {
    // One that only lengthens an earlier one is no alternative.
    if (selector.length <= 160 && !found.some((earlier) => selector.includes(earlier)) && isRight(selector)) found.push(selector);
    if (found.length === 3) break;
  }
  return found;
}

/** @param {Pattern} pattern */
function bodySelectors(pattern) {
  const transcript = transcriptOf();
  const [turn] = transcript.turnSelectors(pattern, 'answer');
  if (!turn) return [];
  const own = hooksOf(pattern.answer.element).filter((hook) => hook.rank < RANK.utility);
  const wrappers = ancestry(pattern.answer.element).slice(1, 4).filter((at) => at.closest(turn) && within(at, BUTTONS).every((button) => pattern.answer.element.contains(button)));
  const hooks = [...own, ...wrappers.flatMap(hooksOf).filter((hook) => hook.rank < RANK.utility)];
  const turns = survey.scene.live(turn).filter((answer) => answer.querySelector(PROSE));
  return verified(hooks.flatMap((hook) => [hook, { ...hook, selector: `${turn} ${hook.selector}` }]), (selector) => {
    const matches = survey.scene.live(selector);
    const holders = new Set(matches.map((body) => body.closest(turn)));
    const isProse = (/** @type {Element} */ body) => body.querySelector(`${PROSE}, h1, h2, h3`) !== null || !body.textContent?.trim();
    return pattern.answer.element.closest(selector) !== null && !holders.has(null) && matches.every(isProse) && turns.every((answer) => holders.has(answer));
  });
}

/**
 * @param {Element} button
 * @param {Pattern} pattern
 */
function copySelectors(button, pattern) {
  const transcript = transcriptOf();
  const blocks = transcript.blocks.map(({ element }) => element);
  const looks = (/** @type {Element} */ other) => `${iconOf(other)} ${within(other, '*').length} ${[...purposesOf(other.getAttribute('aria-label') ?? '')]}`;
  /** @type {(selector: string, options: { mayHitPrompts: boolean }) => boolean} */
  const isRight = (selector, { mayHitPrompts }) => {
    const matches = survey.scene.live(selector);
    if (matches.length > blocks.length || !matches.includes(button)) return false;
    const owners = matches.map((match) => transcript.blocks[blocks.length - between(blocks, match).length - 1]);
    return new Set(owners).size === matches.length && matches.every((match, index) => {
      const owner = owners[index];
      if (!owner || owner.element.contains(match)) return false;
      return pattern.roleOf(owner) === 'answer' ? looks(match) === looks(button) : mayHitPrompts && (iconOf(match) === iconOf(button) || looks(match) === looks(button));
    });
  };
  const options = selectorsFor(button);
  const strict = verified(options, (selector) => isRight(selector, { mayHitPrompts: false }));
  // Copy is looked for after each answer, so a selector that also finds the prompts' Copy buttons still works.
  const lenient = strict.length > 0 ? strict : verified(options, (selector) => isRight(selector, { mayHitPrompts: true }));
  return lenient.length > 0 ? lenient : verified(positionalSelectors(button), (selector) => isRight(selector, { mayHitPrompts: false }));
}

/**
 * What a selector given by hand matches.
 * @param {string} selector
 */
export function verifySelector(selector) {
  if (!isSelector(selector)) return null;
  const scene = new Scene();
  const matches = scene.live(selector);
  const shown = matches.filter((element) => isRendered(element) || element.matches('input[type="file"]'));
  const holds = (/** @type {Element[]} */ others) => shown.some((element) => others.some((other) => element.contains(other)));
  return {
    matched: matches.length,
    shown: shown.length,
    editors: shown.every((element) => element.matches(`${EDITORS}, ${ONE_LINE_INPUTS}`)),
    buttons: shown.every((element) => element.matches(`${BUTTONS}, input, [aria-haspopup]`)),
    holdsComposer: holds(scene.editors),
    holdsPrompt: holds(scene.userTurns.slice(-3)),
    holdsAnswer: holds(scene.answerTurns.slice(-3)),
  };
}
