// What speaks for and against one reading of a page as prompts and answers. Rust weighs the clues.

import { ancestry, isInside } from '../core/dom.js';
import { contains, firstWithin, precedes } from '../core/tree.js';
import { isFilled } from './find-controls.js';
import { RANK, hooksOf, lastResortHooks } from './hooks.js';
import { isNamedFurniture, isNamedThinking, namedRole, statedRole } from './names.js';
import { avatarsBeside, branchOf, extentOf, forkOf } from './turn-sets.js';
/** @import { Block } from './blocks.js' */
/** @import { Transcript } from './find-turns.js' */
/** @import { Role } from './names.js' */
/** @import { Sides } from './turn-sets.js' */

/** The utility classes of a bubble, which say on a saved page what its missing style sheets would. */
const BUBBLE_CLASS = /(^| )(bg-(?!transparent)|whitespace-pre|self-end|items-end|justify-end|ml-auto|ms-auto)/;
/** A name, a time or a status is no longer. */
const LABEL_CHARS = 24;

/** @type {(branch: Element[], role: Role) => boolean} */
const isNamed = (branch, role) => branch.some((at) => namedRole(at) === role);

/** @type {(branch: Element[], role: Role) => boolean} */
const isStated = (branch, role) => branch.some((at) => statedRole(at) === role);

/** @param {Element} element */
function namingHooks(element) {
  const hooks = [...hooksOf(element), ...lastResortHooks(element)];
  return hooks.filter((hook) => hook.rank <= RANK.vague || hook.rank === RANK.generated).map((hook) => hook.selector);
}

/**
 * Whether two branches begin with a hook in common, which the elements around them lack.
 * @param {Element[]} these
 * @param {Element[]} those
 */
function arePeers(these, those) {
  const around = new Set(ancestry(these[0]).slice(1).flatMap(namingHooks));
  const [own, others] = [these, those].map((branch) => branch.slice(0, 3).flatMap(namingHooks));
  return own.some((hook) => others.includes(hook) && !around.has(hook));
}

/** @param {Element} element */
function isBubble(element) {
  const style = getComputedStyle(element);
  const isAtTheEnd = /end/.test(style.alignSelf + style.justifyContent);
  return (
    isFilled(element) ||
    style.whiteSpace.startsWith('pre-') ||
    isAtTheEnd ||
    BUBBLE_CLASS.test(element.getAttribute('class') ?? '')
  );
}

/**
 * @param {Element} bubble
 * @param {Element} answer
 */
function isToTheRight(bubble, answer) {
  const [own, other] = [bubble.getBoundingClientRect(), answer.getBoundingClientRect()];
  return own.left > other.left + 80 && own.right >= other.right - 40;
}

/**
 * Whether a block is named as a prompt, or has buttons and a prompt's looks, in the box that parts it from `answer`.
 * @param {Transcript} transcript
 * @param {Block} block
 * @param {Element} answer
 */
function looksLikePrompt(transcript, block, answer) {
  const branch = branchOf(block.element, forkOf(block.element, answer));
  if (branch.length === 0 || !precedes(block.element, answer)) return false;
  if (branch.some((at) => at.matches('pre, table') || isNamedThinking(at)) || firstWithin(branch[0], 'pre, table'))
    return false;
  if (isNamed(branch, 'user')) return true;
  return transcript.barButtonsIn(branch[0]).length > 0 && (branch.some(isBubble) || block.length > 60);
}

/**
 * Whether the reading leaves a prompt out.
 * @param {Transcript} transcript
 * @param {Sides} sides
 * @param {Element} answer
 */
function missesPrompt(transcript, sides, answer) {
  const extents = [...sides.user.turns, ...sides.answer.turns].map((turn) => extentOf(transcript, sides, turn));
  const first = extents.reduce((a, b) => (precedes(a, b) ? a : b));
  const isSampled = transcript.scene.live(sides.user.selector).length > sides.user.turns.length;
  return transcript.blocks.slice(-200).some((block) => {
    if (extents.some((extent) => contains(extent, block.element)) || (isSampled && precedes(block.element, first)))
      return false;
    const isFurniture = branchOf(block.element, forkOf(block.element, answer)).some(
      (at) => isNamedFurniture(at) && !namedRole(at),
    );
    return !isFurniture && looksLikePrompt(transcript, block, answer);
  });
}

/**
 * Whether a prompt stands on the answer's side, as it does when a title is taken for the prompt.
 * @param {Transcript} transcript
 * @param {Sides} sides
 * @param {Element[]} answerBranch
 */
function swallowsPrompt(transcript, sides, answerBranch) {
  const text = transcript.textBlocksOf(sides.answer.own);
  const end = text.at(-1)?.element ?? answerBranch[answerBranch.length - 1];
  return transcript
    .blocksIn(answerBranch[0])
    .some((block) => !text.slice(1).includes(block) && looksLikePrompt(transcript, block, end));
}

/**
 * @param {Transcript} transcript
 * @param {Sides} sides
 * @param {Element} prompt the text from which the prompts were found
 * @param {Element} answer the same for the answers
 */
export function cluesOf(transcript, sides, prompt, answer) {
  const { scene, box } = transcript;
  const fork = forkOf(prompt, answer);
  const [userBranch, answerBranch] = [branchOf(prompt, fork), branchOf(answer, fork)];
  const hasAvatars = avatarsBeside(userBranch, 'user').length > 0 && avatarsBeside(answerBranch, 'answer').length > 0;
  const asked =
    isStated(userBranch, 'user') || (isNamed(userBranch, 'user') && !isNamed(answerBranch, 'user')) || hasAvatars;
  const editable = transcript.barButtonsIn(extentOf(transcript, sides, sides.user.own)).length > 0;
  const bubble = userBranch.some(isBubble);
  const around = ancestry(fork).filter((at) => !contains(at, box ?? null));
  const promptBlocks = sides.user.turns.flatMap((turn) => transcript.blocksIn(turn));
  const isPromptAnAnswer =
    isStated(userBranch, 'answer') || (isNamed(userBranch, 'answer') && !isNamed(answerBranch, 'answer'));
  const isAnswerAPrompt = isNamed(answerBranch, 'user') && !isNamed(answerBranch, 'answer');
  return {
    known:
      isInside(prompt, scene.selector('user-turn')) || isInside(answer, scene.selector('response-feed', 'answer-body')),
    asked,
    answered: isNamed(answerBranch, 'answer') && !isNamed(userBranch, 'answer'),
    repeats: sides.exchanges >= 2,
    peers: arePeers(userBranch, answerBranch),
    bar: sides.answer.turns.some((turn) => transcript.barOf(sides, turn).length >= 2),
    bubble,
    right: userBranch.some((at) => isFilled(at) && isToTheRight(at, answer)),
    editable,
    rich: firstWithin(sides.answer.own, 'h1, h2, h3, li, pre, table, strong, code, p + p') !== null,
    missed: missesPrompt(transcript, sides, answer),
    swallowed: swallowsPrompt(transcript, sides, answerBranch),
    // The next four say that the prompt is really a title, a name, a card in an answer, or a piece of its text.
    furniture: !asked && userBranch.some((at) => isNamedFurniture(at) || isNamedThinking(at)),
    labels: !asked && !editable && !bubble && promptBlocks.every((block) => block.length <= LABEL_CHARS),
    inner: !asked && isNamed(around.slice(0, 6), 'answer'),
    written: !asked && sides.user.turns.every((turn) => firstWithin(turn, 'pre, table, li, h2 ~ p, h3 ~ p') !== null),
    reversed: sides.isShifted || (!asked && isPromptAnAnswer) || isAnswerAPrompt,
  };
}
