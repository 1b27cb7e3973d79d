// From one prompt and its answer to the selectors that find all prompts and all answers.

import { SIDEBARS, ancestry, isRendered, outermost, precedes } from '../core/dom.js';
import { between } from '../core/scene.js';
import { RANK, hooksOf, lastResortHooks } from './hooks.js';
import { isNamedThinking, namedRole, namesRole } from './names.js';
import { wordsOf } from './words.js';
/** @import { Block } from './blocks.js' */
/** @import { Transcript } from './find-turns.js' */
/** @import { Hook } from './hooks.js' */
/** @import { Role } from './names.js' */

/** @typedef {Hook & { turns: Element[], own: Element }} TurnSet `own` is the turn around the block that it was made from */
/** @typedef {{ user: TurnSet, answer: TurnSet, exchanges: number, strays: number }} Sides */

/** The newest turns tell a pattern from chance as well as all would. */
const SAMPLED_TURNS = 20;
const SETS_PER_SIDE = 12;

/** @type {(element: Element, fork: Element) => Element[]} from the fork's child down to the element */
export const branchOf = (element, fork) => ancestry(element).filter((at) => at !== fork && fork.contains(at)).toReversed();

/** @type {(element: Element) => Hook[]} an id could only ever match one turn */
const turnHooks = (element) => [...hooksOf(element), ...lastResortHooks(element)].filter((hook) => !hook.selector.startsWith('#') && !/[\da-f]{8}-[\da-f]{4}|[\da-f]{12}/.test(hook.selector));

/**
 * Selectors for the elements of a branch: by a hook, by two, under a parent's, or by lacking a hook of the other side.
 * @param {Element[]} branch
 * @param {Element[]} otherBranch
 * @param {Role} role
 * @returns {Hook[]} the most durable first
 */
function optionsFor(branch, otherBranch, role) {
  const otherHooks = otherBranch.flatMap(hooksOf);
  const isShared = (/** @type {Hook} */ hook) => otherHooks.some((other) => other.selector === hook.selector);
  const ownSelectors = new Set(branch.flatMap(hooksOf).map((hook) => hook.selector));
  const lacking = otherHooks.filter((hook) => hook.rank <= RANK.vague && !ownSelectors.has(hook.selector) && !hook.selector.startsWith('#')).toSorted((a, b) => a.rank - b.rank).slice(0, 2);
  const options = branch.flatMap((at, depth) => {
    const own = turnHooks(at).slice(0, 12);
    const pairs = own.slice(0, 5).flatMap((hook, index) => own.slice(0, 5).filter((other, place) => /^[.[]/.test(other.selector) && (place > index || /^[^.[]/.test(hook.selector))).map((other) => ({ selector: hook.selector + other.selector, rank: Math.max(hook.rank, other.rank) + 0.6 })));
    const children = turnHooks(at.parentElement ?? at).slice(0, 3).flatMap((outer) => own.slice(0, 3).map((hook) => ({ selector: `${outer.selector} > ${hook.selector}`, rank: Math.max(outer.rank, hook.rank) + 1 })));
    const excluding = own.filter((hook) => hook.rank <= RANK.vague && isShared(hook)).flatMap((hook) => lacking.flatMap(({ selector }) => [selector, `:has(${selector})`].map((other) => ({ selector: `${hook.selector}:not(${other})`, rank: RANK.icon }))));
    const named = own.map((hook) => (namesRole(wordsOf(hook.selector), role) ? { ...hook, rank: hook.rank - 1.5 } : hook));
    return [...named, ...pairs, ...children, ...excluding].map((hook) => ({ ...hook, rank: hook.rank + depth / 10 }));
  });
  return options.toSorted((a, b) => a.rank - b.rank);
}

/**
 * The sets of elements that could be one side's turns, each under its most durable selector.
 * @param {Transcript} transcript
 * @param {{ block: Block, other: Block, fork: Element, role: Role }} seed
 * @returns {TurnSet[]}
 */
function turnSets(transcript, { block, other, fork, role }) {
  const branch = branchOf(block.element, fork);
  /** @type {TurnSet[]} */
  const sets = [];
  for (const hook of optionsFor(branch, branchOf(other.element, fork), role)) {
    const own = block.element.closest(hook.selector);
    if (!own || !branch.includes(own) || other.element.closest(hook.selector)) continue;
    const matches = transcript.scene.live(hook.selector);
    // A hook that the page nests is one of layout.
    const turns = outermost(matches).length === matches.length ? matches.slice(-SAMPLED_TURNS).filter(isRendered) : [];
    const isKnown = sets.some((set) => set.own === own && set.turns.length === turns.length && set.turns.every((turn, index) => turn === turns[index]));
    if (!isKnown && turns.includes(own) && turns.every((turn, index) => canBeTurn(transcript, turn, role, index === turns.length - 1))) sets.push({ ...hook, turns, own });
    if (sets.length === SETS_PER_SIDE) break;
  }
  return sets;
}

/**
 * A turn holds text, and never the composer, a sidebar, or what is named after the other side.
 * @param {Transcript} transcript
 * @param {Element} turn
 * @param {Role} role
 * @param {boolean} isNewest the newest answer may have no text yet
 */
function canBeTurn(transcript, turn, role, isNewest) {
  const blocks = transcript.blocksIn(turn);
  const isOtherSide = (/** @type {Block} */ block) => {
    const roles = ancestry(block.element).filter((at) => turn.contains(at)).map(namedRole).filter(Boolean);
    // An answer may quote a "query", and the outermost name is the turn's.
    return roles.length > 0 && (role === 'answer' ? roles.at(-1) === 'user' : !roles.includes('user'));
  };
  const holdsSidebar = Array.from(turn.querySelectorAll(SIDEBARS)).some((bar) => blocks.length === 0 || precedes(bar, blocks[0].element));
  const mayBeBlank = (role === 'answer' && isNewest) || turn.querySelector('img') !== null;
  return (blocks.length > 0 || (mayBeBlank && transcript.isBeforeComposer(turn))) && !turn.contains(transcript.box ?? null) && !holdsSidebar && !blocks.some(isOtherSide);
}

/**
 * How well two sets take turns, or null if they overlap. A greeting and an unanswered last prompt are in order.
 * @param {TurnSet} user
 * @param {TurnSet} answer
 * @returns {Sides | null}
 */
function alternation(user, answer) {
  const isSampled = user.turns.length === SAMPLED_TURNS || answer.turns.length === SAMPLED_TURNS;
  const start = precedes(user.turns[0], answer.turns[0]) ? answer.turns[0] : user.turns[0];
  const all = [...user.turns, ...answer.turns].toSorted((a, b) => (precedes(a, b) ? -1 : 1));
  if (new Set(all).size < all.length || outermost(all).length < all.length) return null;
  const order = all.slice(isSampled ? all.indexOf(start) : 0).map((turn) => (user.turns.includes(turn) ? 'u' : 'a')).join('');
  const exchanges = order.split('ua').length - 1;
  return { user, answer, exchanges, strays: order.replace(/^a|u$/g, '').length - 2 * exchanges };
}

/**
 * The two sets that alternate most often, hold the most of their turns, and have the most durable selectors.
 * @param {Transcript} transcript
 * @param {Block} user
 * @param {Block} answer
 * @param {Element} fork the innermost element around both
 * @returns {Sides | undefined}
 */
export function sidesOf(transcript, user, answer, fork) {
  const users = turnSets(transcript, { block: user, other: answer, fork, role: 'user' });
  const answers = users.length > 0 ? turnSets(transcript, { block: answer, other: user, fork, role: 'answer' }) : [];
  /** @type {(set: TurnSet) => number} the paragraphs that stand beside its turn, with no prompt between, and are left out */
  const leftOut = (set) => {
    const [top] = branchOf(set.own, fork);
    const isThinking = (/** @type {Block} */ block) => branchOf(block.element, fork).some(isNamedThinking);
    return transcript.blocksIn(top).some((block) => block.isProse && !set.own.contains(block.element) && !isThinking(block)) ? 1 : 0;
  };
  const cost = new Map([...users, ...answers].map((set) => [set, set.rank + 6 * leftOut(set)]));
  const fit = (/** @type {Sides} */ sides) => sides.exchanges - sides.strays;
  const costOf = (/** @type {Sides} */ sides) => (cost.get(sides.user) ?? 0) + (cost.get(sides.answer) ?? 0);
  const pairs = users.flatMap((prompts) => answers.flatMap((replies) => alternation(prompts, replies) ?? []));
  return pairs.filter((sides) => fit(sides) > 0).toSorted((a, b) => fit(b) - fit(a) || costOf(a) - costOf(b))[0];
}

/**
 * A turn with the boxes around it that hold no other turn: sites put a turn's buttons there.
 * @param {Transcript} transcript
 * @param {Sides} sides
 * @param {Element} turn
 */
export function extentOf(transcript, sides, turn) {
  const others = [...sides.user.turns, ...sides.answer.turns].filter((other) => other !== turn);
  return ancestry(turn).findLast((at) => !at.contains(transcript.box ?? null) && !others.some((other) => at.contains(other))) ?? turn;
}

/** @type {(elements: Element[], container: Element) => Element[]} bisects, as `between` does */
export const inside = (elements, container) => {
  const after = ancestry(container).map((at) => at.nextElementSibling).find(Boolean) ?? undefined;
  return between(elements, container, after).filter((element) => container.contains(element));
};
