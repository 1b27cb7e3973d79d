// Finds the turns of a conversation by their repetition and alternation, without knowing any of its hooks.

import { BUTTONS, DIALOGS, EDITORS, NEVER_TEXT, SIDEBARS, ancestry, isInside, isRendered, outermost, precedes, textOf } from '../core/dom.js';
import { between } from '../core/scene.js';
import { isFilled } from './find-controls.js';
import { ANSWER_WORDS, RANK, USER_WORDS, hooksOf, selectorsFor } from './hooks.js';
/** @import { Scene } from '../core/scene.js' */

export const PROSE = 'p, ul, ol, pre, blockquote, table';
const FURNITURE = `${BUTTONS}, ${EDITORS}, ${SIDEBARS}, ${DIALOGS}, ${NEVER_TEXT}, h1, h2, h3, h4, h5, h6, header, footer, time, a, label, [role="status"], [role="alert"], [role="separator"], [role="note"], [role="tooltip"], [aria-hidden="true"]`;
/** Enough blocks to tell a pattern from chance; the final selector is verified against all of them. */
export const SAMPLED_BLOCKS = 40;

/**
 * @typedef {{ element: Element, isProse: boolean }} Block a stretch of text, such as a prompt or an answer's body
 * @typedef {{ user: Block, answer: Block, fork: Element, roleOf: (block: Block) => 'user' | 'answer' | null, clues: Record<string, boolean> }} Pattern
 */

export class Transcript {
  /**
   * @param {Scene} scene
   * @param {Element | undefined} box the composer's; the conversation comes before it
   */
  constructor(scene, box) {
    this.scene = scene;
    /** @type {Block[]} */
    this.blocks = [];
    /** @type {Map<Element, Set<string>>} */
    this.traitCache = new Map();
    let isPastBox = false;
    /** @param {Element} element */
    const visit = (element) => {
      isPastBox ||= element === box && this.blocks.length > 0;
      if (isPastBox || element === box || element.matches(FURNITURE) || scene.stale.includes(element) || !isRendered(element)) return;
      const isProse = Array.from(element.children).some((child) => child.matches(PROSE) && !child.matches(FURNITURE));
      const hasText = Array.from(element.childNodes).some((child) => child instanceof Text && child.data.trim() !== '');
      if ((isProse && element !== document.body && !element.contains(box ?? null)) || hasText) {
        if (element.textContent?.trim()) this.blocks.push({ element, isProse });
      } else {
        for (let child = element.firstElementChild; child; child = child.nextElementSibling) visit(child);
      }
    };
    visit(document.body);
    this.buttons = scene.live(BUTTONS).filter((button) => !box?.contains(button));
    this.end = box;
  }

  /**
   * Everything that marks an element or its ancestors, generated names included: they tell roles apart just as well.
   * @param {Element | null} element
   * @returns {Set<string>}
   */
  traits(element) {
    if (!element) return new Set();
    let traits = this.traitCache.get(element);
    if (!traits) {
      traits = new Set([...this.traits(element.parentElement), element.localName, ...Array.from(element.classList, (name) => `.${name}`)]);
      for (const { name, value } of element.attributes) {
        if (name.startsWith('data-')) traits.add(name).add(`${name}=${value.replace(/.*\d.*?(:[a-z]+)?$/, '$1')}`);
      }
      this.traitCache.set(element, traits);
    }
    return traits;
  }

  /**
   * The icon buttons after a block, up to the next one.
   * @param {Block} block
   */
  barAfter(block) {
    const next = this.blocks.slice(this.blocks.indexOf(block) + 1).find((other) => other.isProse || textOf(other.element, '', 30).length > 20)?.element ?? this.end;
    const buttons = between(this.buttons, block.element, next && precedes(block.element, next) ? next : undefined);
    return buttons.filter((button) => !block.element.contains(button) && button.getAttribute('aria-hidden') !== 'true' && textOf(button, '', 13).length < 13);
  }

  /** @returns {Pattern[]} ways of reading the blocks as prompts and answers */
  patterns() {
    const sample = this.blocks.slice(-SAMPLED_BLOCKS);
    const isIn = (/** @type {Block} */ block, /** @type {string} */ part) => isInside(block.element, this.scene.selector(part));
    /** @type {Pattern[]} */
    const patterns = [];
    for (const answer of sample.filter((block) => block.isProse && !isIn(block, 'user-turn')).slice(-5).toReversed()) {
      for (const user of sample.slice(0, sample.indexOf(answer)).filter((block) => !isIn(block, 'response-feed')).slice(-8).toReversed()) {
        const isKnown = patterns.some(({ roleOf }) => roleOf(user) === 'user' && roleOf(answer) === 'answer');
        const pattern = isKnown ? null : this.pattern(user, answer, sample);
        if (pattern) patterns.push({ ...pattern, clues: { ...pattern.clues, known: isIn(user, 'user-turn') || isIn(answer, 'response-feed') || isIn(answer, 'answer-body') } });
      }
    }
    return patterns;
  }

  /**
   * Takes two blocks for a prompt and its answer, and sorts all others by which of the two they resemble.
   * @param {Block} user
   * @param {Block} answer
   * @param {Block[]} sample
   * @returns {Pattern | null}
   */
  pattern(user, answer, sample) {
    /** @type {(a: Block, b: Block) => string[]} */
    const distinct = (a, b) => [...this.traits(a.element)].filter((trait) => !this.traits(b.element).has(trait));
    const [userTraits, answerTraits] = [distinct(user, answer), distinct(answer, user)];
    if (userTraits.length + answerTraits.length === 0) return null;
    /** @type {Pattern['roleOf']} */
    const roleOf = ({ element }) => {
      const traits = this.traits(element);
      const [asUser, asAnswer] = [userTraits, answerTraits].map((wanted) => (wanted.length > 0 ? wanted.filter((trait) => traits.has(trait)).length / wanted.length : 0.5));
      if (Math.max(asUser, asAnswer) < 0.5 || asUser === asAnswer) return null;
      return asUser > asAnswer ? 'user' : 'answer';
    };
    const fork = ancestry(user.element).find((at) => at.contains(answer.element)) ?? document.body;
    const roles = sample.map(roleOf);
    const runs = roles.filter(Boolean).filter((role, index, all) => role !== all[index - 1]);
    const branch = ancestry(user.element).filter((at) => !at.contains(answer.element));
    const isMessageLike = (/** @type {Block} */ block) => this.barAfter(block).length > 0 && (block.isProse || textOf(block.element, '', 30).length > 20);
    const first = this.blocks.find(roleOf);
    const clues = {
      opens: first !== undefined && roleOf(first) === 'user',
      repeats: runs.length >= 4,
      // Prompts that each have an action bar, and no answers between them, are one side of a conversation alone.
      unanswered: sample.filter((block, index) => roles[index] === 'user' && isMessageLike(block)).length > runs.length,
      complete: !sample.some((block, index) => roles[index] === null && isMessageLike(block)),
      bar: sample.some((block, index) => roles[index] === 'answer' && this.barAfter(block).length >= 2),
      rich: answer.element.querySelector('h1, h2, h3, li, pre, table, strong, code, p + p') !== null,
      bubble: branch.some((at) => isFilled(at) || /pre-wrap/.test(getComputedStyle(at).whiteSpace + at.className)) || this.barAfter(user).length > 0,
      words: USER_WORDS.test(userTraits.join()) || ANSWER_WORDS.test(answerTraits.join()),
      reversed: !USER_WORDS.test(userTraits.join()) && USER_WORDS.test(answerTraits.join()),
    };
    return { user, answer, fork, roleOf, clues };
  }

  /**
   * Selectors for one side's turns: each such block lies in a match, and no match holds anything of the other side.
   * @param {Pattern} pattern
   * @param {'user' | 'answer'} role
   */
  turnSelectors(pattern, role) {
    const labelled = this.blocks.map((block) => ({ ...block, role: pattern.roleOf(block) })).filter((block) => block.role);
    const runs = labelled.filter((block, index) => block.role === role && labelled[index - 1]?.role !== role).length;
    const branch = ancestry(pattern[role].element).filter((at) => at !== pattern.fork && pattern.fork.contains(at)).toReversed();
    const options = branch.flatMap((at, depth) => hooksOf(at).map((hook) => ({ ...hook, rank: hook.rank + depth / 10 - ((role === 'user' ? USER_WORDS : ANSWER_WORDS).test(hook.selector) ? 1.5 : 0) })));
    const scoped = branch.slice(0, 3).flatMap((at) => selectorsFor(at).slice(0, 25)).map((hook) => ({ ...hook, rank: hook.rank + RANK.plain }));
    /** @param {string} selector */
    const misfit = (selector) => {
      const matches = this.scene.live(selector).filter(isRendered);
      if (matches.length < runs || matches.length > labelled.length + 1 || outermost(matches).length < matches.length) return Infinity;
      const holders = new Set();
      for (const block of labelled) {
        const holder = block.element.closest(selector);
        if (block.role === role ? !holder && block.isProse === pattern[role].isProse : holder) return Infinity;
        if (holder) holders.add(holder);
      }
      // The newest answer may have no text yet.
      const strays = matches.filter((match) => !holders.has(match) && !(role === 'answer' && match === matches.at(-1) && !match.textContent?.trim()));
      return strays.length > 0 ? Infinity : holders.size - runs;
    };
    const fitting = [];
    // An id could only ever match one turn.
    const ranked = [...options, ...scoped].filter((hook) => !/#[\w-]+$/.test(hook.selector)).toSorted((a, b) => a.rank - b.rank);
    for (const selector of new Set(ranked.map((hook) => hook.selector))) {
      const extra = misfit(selector);
      if (extra === 0) return [selector];
      if (extra < Infinity) fitting.push(selector);
    }
    return fitting.slice(0, 1);
  }
}
