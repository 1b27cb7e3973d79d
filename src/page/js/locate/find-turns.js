// Finds the turns of a conversation by how they look and alternate, without knowing any of its hooks.

import { BUTTONS, ancestry, isCodeButton, isInside } from '../core/dom.js';
import { between } from '../core/scene.js';
import { contains, parentOf, precedes } from '../core/tree.js';
import { blocksOf, isBarButton } from './blocks.js';
import { isNamedThinking, namedRole } from './names.js';
import { cluesOf } from './turn-clues.js';
import { branchOf, extentOf, forkOf, inside, sidesOf } from './turn-sets.js';
/** @import { Scene } from '../core/scene.js' */
/** @import { Block } from './blocks.js' */
/** @import { Sides } from './turn-sets.js' */

/** How many of the last blocks are tried as an answer, and how many before each as its prompt. */
const TRIED_ANSWERS = 6;
const TRIED_PROMPTS = 6;

/** @typedef {Sides & { clues: Record<string, boolean> }} Pattern one way to read the page as prompts and answers */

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
    this.buttons = scene.live(`${BUTTONS}, div[type="button"]`).filter((button) => !contains(box, button));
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
    const next = [...sides.user.turns, ...sides.answer.turns]
      .filter((other) => precedes(turn, other))
      .toSorted((a, b) => (precedes(a, b) ? -1 : 1))[0];
    const end = next ? extentOf(this, sides, next) : this.box && precedes(turn, this.box) ? this.box : undefined;
    const buttons = between(this.buttons, last, end).filter(
      (button) => !contains(last, button) && isBarButton(button) && !isCodeButton(button),
    );
    const extent = extentOf(this, sides, turn);
    return buttons.some((button) => contains(extent, button))
      ? buttons.filter((button) => contains(extent, button))
      : buttons;
  }

  /**
   * The blocks that could be the prompt of an answer: the last and the longest of each box before it.
   * @param {Block} answer
   */
  promptsFor(answer) {
    const index = this.blocks.lastIndexOf(answer);
    const earlier = this.blocks
      .slice(Math.max(0, index - 400), index)
      .filter((block) => !isInside(block.element, this.scene.selector('response-feed')));
    const boxes = Map.groupBy(earlier.toReversed(), (block) =>
      ancestry(block.element).findLast((at) => !contains(at, answer.element)),
    );
    // What stands beside the answer's text is more of that text.
    const apart = [...boxes].filter(
      ([box, blocks]) =>
        !(
          parentOf(box) === parentOf(answer.element) &&
          blocks[0].isProse === answer.isProse &&
          box?.matches('p, pre, ul, ol, table, blockquote')
        ),
    );
    const byFork = Map.groupBy(apart, ([box]) => parentOf(box));
    const nearest = [...byFork.values()].flatMap((siblings) => siblings.slice(0, 3)).slice(0, 2 * TRIED_PROMPTS);
    return nearest.flatMap(([, blocks]) => [
      ...new Set([blocks.slice(0, 8).toSorted((a, b) => b.length - a.length)[0], blocks[0]]),
    ]);
  }

  /** @returns {Pattern[]} */
  patterns() {
    const isAnswerLike = (/** @type {Block} */ block) =>
      block.isProse ||
      ancestry(block.element)
        .slice(0, 8)
        .some((at) => namedRole(at) === 'answer');
    const possible = this.blocks
      .slice(-200)
      .filter((block) => isAnswerLike(block) && !isInside(block.element, this.scene.selector('user-turn')));
    // One block of each box will do.
    const answers = [...Map.groupBy(possible.toReversed(), (block) => parentOf(parentOf(block.element))).values()]
      .map(([block]) => block)
      .slice(0, TRIED_ANSWERS);
    /** @type {Pattern[]} */
    const patterns = [];
    const holds = (/** @type {Element[]} */ turns, /** @type {Block} */ block) =>
      turns.some((turn) => contains(turn, block.element));
    for (const answer of answers) {
      for (const user of this.promptsFor(answer)) {
        if (patterns.some((known) => holds(known.user.turns, user) && holds(known.answer.turns, answer))) continue;
        const fork = forkOf(user.element, answer.element);
        const sides = sidesOf(this, user, answer, fork);
        if (sides) patterns.push({ ...sides, clues: cluesOf(this, sides, user.element, answer.element) });
      }
    }
    return this.distinct(patterns);
  }

  /**
   * Of readings that differ only in which piece of each turn they take, the one with the most text.
   * @param {Pattern[]} patterns
   */
  distinct(patterns) {
    const readings = patterns
      .map((pattern) => {
        const turns = [...pattern.user.turns, ...pattern.answer.turns];
        const length = turns.flatMap((turn) => this.blocksIn(turn)).reduce((sum, block) => sum + block.length, 0);
        return { pattern, length, extents: turns.map((turn) => extentOf(this, pattern, turn)) };
      })
      .toSorted((a, b) => b.length - a.length);
    const isSame = (/** @type {Element[]} */ these, /** @type {Element[]} */ those) =>
      these.length === those.length && these.every((extent, index) => extent === those[index]);
    return readings
      .filter((reading, index) => !readings.slice(0, index).some((fuller) => isSame(fuller.extents, reading.extents)))
      .map(({ pattern }) => pattern);
  }
}
