// Finds the turns of a conversation by how they look and alternate, without knowing any of its hooks.

import { BUTTONS, ancestry, isCodeButton, isInside, precedes } from '../core/dom.js';
import { between } from '../core/scene.js';
import { blocksOf, isBarButton } from './blocks.js';
import { isFilled } from './find-controls.js';
import { RANK, hooksOf, lastResortHooks } from './hooks.js';
import { isNamedFurniture, isNamedThinking, namedRole, statedRole } from './names.js';
import { avatarsBeside, branchOf, extentOf, inside, sidesOf } from './turn-sets.js';
/** @import { Scene } from '../core/scene.js' */
/** @import { Block } from './blocks.js' */
/** @import { Sides } from './turn-sets.js' */

/** How many of the last blocks are tried as an answer, and how many before each as its prompt. */
const TRIED_ANSWERS = 6;
const TRIED_PROMPTS = 6;
/** The utility classes of a bubble, which say on a saved page what its missing style sheets would. */
const BUBBLE_CLASS = /(^| )(bg-(?!transparent)|whitespace-pre|self-end|items-end|justify-end|ml-auto|ms-auto)/;

/** @typedef {Sides & { clues: Record<string, boolean> }} Pattern one way to read the page as prompts and answers */

/** @type {(a: Element, b: Element) => Element} */
const forkOf = (a, b) => ancestry(a).find((at) => at.contains(b)) ?? document.body;

/** @type {(element: Element) => string[]} */
const namingHooks = (element) => [...hooksOf(element), ...lastResortHooks(element)].filter((hook) => hook.rank <= RANK.vague || hook.rank === RANK.generated).map((hook) => hook.selector);

/** @param {Element} element */
function isBubble(element) {
  const style = getComputedStyle(element);
  return isFilled(element) || style.whiteSpace.startsWith('pre-') || /end/.test(style.alignSelf + style.justifyContent) || BUBBLE_CLASS.test(element.getAttribute('class') ?? '');
}

/** @type {(bubble: Element, answer: Element) => boolean} */
function isToTheRight(bubble, answer) {
  const [own, other] = [bubble.getBoundingClientRect(), answer.getBoundingClientRect()];
  return own.left > other.left + 80 && own.right >= other.right - 40;
}

export class Transcript {
  /**
   * @param {Scene} scene
   * @param {Element | undefined} box the composer's
   */
  constructor(scene, box) {
    this.scene = scene;
    this.box = box;
    this.blocks = blocksOf(scene, box);
    this.elements = this.blocks.map((block) => block.element);
    this.byElement = new Map(this.blocks.map((block) => [block.element, block]));
    this.blocksByContainer = new Map(this.blocks.map((block) => [block.element, [block]]));
    this.buttons = scene.live(BUTTONS).filter((button) => !box?.contains(button));
  }

  /**
   * @param {Element} container
   * @returns {Block[]}
   */
  blocksIn(container) {
    let blocks = this.blocksByContainer.get(container);
    if (!blocks) {
      blocks = inside(this.elements, container).flatMap((element) => this.byElement.get(element) ?? []);
      this.blocksByContainer.set(container, blocks);
    }
    return blocks;
  }

  /** @param {Element} element */
  isBeforeComposer(element) {
    return !this.box || precedes(element, this.box) || precedes(this.box, this.elements[0]);
  }

  /** @param {Element} container */
  barButtonsIn(container) {
    return inside(this.buttons, container).filter(isBarButton);
  }

  /**
   * The blocks of an answer from its first paragraph to its last, without its thinking, labels and notes.
   * @param {Element} turn
   */
  textBlocksOf(turn) {
    const said = this.blocksIn(turn).filter((block) => !branchOf(block.element, turn).some(isNamedThinking));
    const [first, last] = [said.findIndex((block) => block.isProse), said.findLastIndex((block) => block.isProse)];
    return first >= 0 ? said.slice(first, last + 1) : said.toSorted((a, b) => b.length - a.length).slice(0, 1);
  }

  /**
   * The innermost element around all of an answer's text.
   * @param {Element} turn
   * @returns {Element | undefined}
   */
  bodyOf(turn) {
    const blocks = this.textBlocksOf(turn);
    return blocks.length > 0 ? forkOf(blocks[0].element, blocks[blocks.length - 1].element) : undefined;
  }

  /**
   * The buttons after an answer's text and before the next turn.
   * @param {Sides} sides
   * @param {Element} turn
   */
  barOf(sides, turn) {
    const last = this.textBlocksOf(turn).at(-1)?.element;
    if (!last) return [];
    const next = [...sides.user.turns, ...sides.answer.turns].filter((other) => precedes(turn, other)).toSorted((a, b) => (precedes(a, b) ? -1 : 1))[0];
    const end = next ? extentOf(this, sides, next) : this.box && precedes(turn, this.box) ? this.box : undefined;
    const buttons = between(this.buttons, last, end).filter((button) => !last.contains(button) && isBarButton(button) && !isCodeButton(button));
    const extent = extentOf(this, sides, turn);
    return buttons.some((button) => extent.contains(button)) ? buttons.filter((button) => extent.contains(button)) : buttons;
  }

  /**
   * The blocks that could be the prompt of an answer: the last and the longest of each box before it.
   * @param {Block} answer
   */
  promptsFor(answer) {
    const index = this.blocks.lastIndexOf(answer);
    const earlier = this.blocks.slice(Math.max(0, index - 400), index).filter((block) => !isInside(block.element, this.scene.selector('response-feed')));
    const boxes = Map.groupBy(earlier.toReversed(), (block) => ancestry(block.element).findLast((at) => !at.contains(answer.element)));
    // What stands beside the answer's text is more of that text.
    const apart = [...boxes].filter(([box, blocks]) => !(box?.parentElement === answer.element.parentElement && blocks[0].isProse === answer.isProse && box?.matches('p, pre, ul, ol, table, blockquote')));
    const byFork = Map.groupBy(apart, ([box]) => box?.parentElement);
    const nearest = [...byFork.values()].flatMap((siblings) => siblings.slice(0, 3)).slice(0, 2 * TRIED_PROMPTS);
    return nearest.flatMap(([, blocks]) => [...new Set([blocks.slice(0, 8).toSorted((a, b) => b.length - a.length)[0], blocks[0]])]);
  }

  /** @returns {Pattern[]} */
  patterns() {
    const isAnswerLike = (/** @type {Block} */ block) => block.isProse || ancestry(block.element).slice(0, 8).some((at) => namedRole(at) === 'answer');
    const possible = this.blocks.slice(-200).filter((block) => isAnswerLike(block) && !isInside(block.element, this.scene.selector('user-turn')));
    // One block of each box will do.
    const answers = [...Map.groupBy(possible.toReversed(), (block) => block.element.parentElement?.parentElement).values()].map(([block]) => block).slice(0, TRIED_ANSWERS);
    /** @type {Pattern[]} */
    const patterns = [];
    const holds = (/** @type {Element[]} */ turns, /** @type {Block} */ block) => turns.some((turn) => turn.contains(block.element));
    for (const answer of answers) {
      for (const user of this.promptsFor(answer)) {
        if (patterns.some((known) => holds(known.user.turns, user) && holds(known.answer.turns, answer))) continue;
        const fork = forkOf(user.element, answer.element);
        const sides = sidesOf(this, user, answer, fork);
        if (sides) patterns.push({ ...sides, clues: this.cluesOf(sides, branchOf(user.element, fork), branchOf(answer.element, fork)) });
      }
    }
    return this.distinct(patterns);
  }

  /**
   * Of readings that differ only in which piece of each turn they take, the one with the most text.
   * @param {Pattern[]} patterns
   */
  distinct(patterns) {
    const readings = patterns.map((pattern) => {
      const turns = [...pattern.user.turns, ...pattern.answer.turns];
      const length = turns.flatMap((turn) => this.blocksIn(turn)).reduce((sum, block) => sum + block.length, 0);
      return { pattern, length, extents: turns.map((turn) => extentOf(this, pattern, turn)) };
    }).toSorted((a, b) => b.length - a.length);
    const isSame = (/** @type {Element[]} */ these, /** @type {Element[]} */ those) => these.length === those.length && these.every((extent, index) => extent === those[index]);
    return readings.filter((reading, index) => !readings.slice(0, index).some((fuller) => isSame(fuller.extents, reading.extents))).map(({ pattern }) => pattern);
  }

  /**
   * Whether a block has two of the signs of a prompt, in the box that parts it from `other`.
   * @param {Block} block
   * @param {Element} other
   */
  looksLikePrompt(block, other) {
    const branch = branchOf(block.element, forkOf(block.element, other));
    if (branch.length === 0 || branch.some((at) => at.matches('pre, table') || isNamedThinking(at)) || branch[0].querySelector('pre, table')) return false;
    if (branch.some((at) => namedRole(at) === 'user')) return true;
    return this.barButtonsIn(branch[0]).length > 0 && (branch.some(isBubble) || block.length > 60);
  }

  /**
   * @param {Sides} sides
   * @param {Element[]} userBranch from the fork down to the prompt's text
   * @param {Element[]} answerBranch likewise
   */
  cluesOf(sides, userBranch, answerBranch) {
    const [prompt, answer] = [userBranch[userBranch.length - 1], answerBranch[answerBranch.length - 1]];
    const is = (/** @type {Element[]} */ branch, /** @type {string} */ role) => branch.some((at) => namedRole(at) === role);
    const states = (/** @type {Element[]} */ branch, /** @type {string} */ role) => branch.some((at) => statedRole(at) === role);
    const isUser = states(userBranch, 'user') || (is(userBranch, 'user') && !is(answerBranch, 'user')) || (avatarsBeside(userBranch, 'user').length > 0 && avatarsBeside(answerBranch, 'answer').length > 0);
    const everywhere = new Set(ancestry(userBranch[0]).slice(1).flatMap(namingHooks));
    const marks = (/** @type {Element[]} */ branch) => branch.slice(0, 3).flatMap(namingHooks).filter((hook) => !everywhere.has(hook));
    const turns = [...sides.user.turns, ...sides.answer.turns];
    const extents = turns.map((turn) => extentOf(this, sides, turn));
    const first = extents.reduce((a, b) => (precedes(a, b) ? a : b));
    const isSampled = this.scene.live(sides.user.selector).length > sides.user.turns.length;
    const outside = this.blocks.slice(-200).filter((block) => !extents.some((extent) => extent.contains(block.element)) && !(isSampled && precedes(block.element, first)));
    const around = ancestry(userBranch[0]).slice(1).filter((at) => !at.contains(this.box ?? null)).slice(0, 6);
    const answerText = this.textBlocksOf(sides.answer.own).at(-1)?.element ?? answer;
    const isEditable = this.barButtonsIn(extentOf(this, sides, sides.user.own)).length > 0;
    const isKnown = (/** @type {Element} */ element, /** @type {string[]} */ ...parts) => isInside(element, this.scene.selector(...parts));
    return {
      known: isKnown(prompt, 'user-turn') || isKnown(answer, 'response-feed', 'answer-body'),
      asked: isUser,
      answered: is(answerBranch, 'answer') && !is(userBranch, 'answer'),
      repeats: sides.exchanges >= 2,
      peers: marks(userBranch).some((mark) => marks(answerBranch).includes(mark)),
      bar: sides.answer.turns.some((turn) => this.barOf(sides, turn).length >= 2),
      bubble: userBranch.some(isBubble),
      right: userBranch.some((at) => isFilled(at) && isToTheRight(at, answer)),
      editable: isEditable,
      rich: sides.answer.own.querySelector('h1, h2, h3, li, pre, table, strong, code, p + p') !== null,
      // A prompt that this reading leaves out, or takes for a part of an answer.
      missed: outside.some((block) => precedes(block.element, answer) && this.looksLikePrompt(block, answer) && !branchOf(block.element, forkOf(block.element, answer)).some((at) => isNamedFurniture(at) && !namedRole(at))),
      swallowed: this.blocksIn(answerBranch[0]).some((block) => precedes(block.element, answerText) && !this.textBlocksOf(sides.answer.own).slice(1).includes(block) && this.looksLikePrompt(block, answerText)),
      furniture: !isUser && userBranch.some((at) => isNamedFurniture(at) || isNamedThinking(at)),
      labels: !isUser && !isEditable && !userBranch.some(isBubble) && sides.user.turns.flatMap((turn) => this.blocksIn(turn)).every((block) => block.length <= 24),
      inner: !isUser && is(around, 'answer'),
      written: !isUser && sides.user.turns.every((turn) => turn.querySelector('pre, table, li, h2 ~ p, h3 ~ p') !== null),
      reversed: sides.isShifted || (!isUser && (states(userBranch, 'answer') || (is(userBranch, 'answer') && !is(answerBranch, 'answer')))) || (is(answerBranch, 'user') && !is(answerBranch, 'answer')),
    };
  }
}
