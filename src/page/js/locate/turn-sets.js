// From one prompt and its answer to the selectors that find all prompts and all answers.

import { SIDEBARS, ancestry, isRendered, outermost } from '../core/dom.js';
import { between } from '../core/scene.js';
import { closest, contains, firstWithin, nextOf, parentOf, precedes, within } from '../core/tree.js';
import { RANK, hooksOf, lastResortHooks, quoted } from './hooks.js';
import { isAvatarOf, isNamedThinking, namesRole, statedRole } from './names.js';
import { vocabularyPrefix, wordsOf } from './words.js';
/** @import { Block } from './blocks.js' */
/** @import { Transcript } from './find-turns.js' */
/** @import { Hook } from './hooks.js' */
/** @import { Role } from './names.js' */

/** @typedef {Hook & { turns: Element[], own: Element }} TurnSet `own` is the turn around the block that it was made from */
/** @typedef {{ user: TurnSet, answer: TurnSet, exchanges: number, strays: number, isShifted: boolean }} Sides */

/** The newest turns tell a pattern from chance as well as all would. */
const SAMPLED_TURNS = 20;
const SETS_PER_SIDE = 12;

/** @type {(a: Element, b: Element) => Element} the innermost element around both */
export const forkOf = (a, b) => ancestry(a).find((at) => contains(at, b)) ?? document.body;

/** @type {(element: Element, fork: Element) => Element[]} from the fork's child down to the element */
export const branchOf = (element, fork) =>
  ancestry(element)
    .filter((at) => at !== fork && contains(fork, at))
    .toReversed();

/** @type {(branch: Element[], role: Role) => Element[]} */
export const avatarsBeside = (branch, role) =>
  within(branch[0], '[class*="avatar" i], [data-testid*="avatar" i]')
    .slice(0, 4)
    .filter((avatar) => isAvatarOf(avatar, role));

/**
 * An id could only ever match one turn, but the ids of turns may start alike.
 * @param {Element} element
 * @returns {Hook[]}
 */
function turnHooks(element) {
  const start = vocabularyPrefix(element.id);
  const byId = start ? [{ selector: `[id^=${quoted(start)}]`, rank: RANK.class }] : [];
  const isOfOneTurn = (/** @type {Hook} */ hook) =>
    hook.selector.startsWith('#') || /[\da-f]{8}-[\da-f]{4}|[\da-f]{12}/.test(hook.selector);
  return [...byId, ...hooksOf(element), ...lastResortHooks(element)]
    .filter((hook) => !isOfOneTurn(hook))
    .toSorted((a, b) => a.rank - b.rank);
}

/**
 * Whether two elements come from one template, by their classes and the names of their attributes.
 * @param {Element} a
 * @param {Element} b
 */
function areAlike(a, b) {
  const [these, those] = [a, b].map((element) => new Set([...element.classList, ...element.getAttributeNames()]));
  return (
    a.localName === b.localName &&
    2 * [...these].filter((name) => those.has(name)).length >=
      Math.min(these.size, those.size) + Math.abs(these.size - those.size) / 2
  );
}

/** @type {(a: Hook, b: Hook) => number} a utility class is on too many elements alone, but may tell two named ones apart */
const jointRank = (a, b) =>
  Math.max(a.rank, b.rank) +
  (Math.min(a.rank, b.rank) <= RANK.vague && Math.max(a.rank, b.rank) === RANK.utility ? -1 : 0.6);

/**
 * An attribute that states the role is on every turn of that side. Other names for it may be on long or new turns only.
 * @param {string} selector
 * @param {Role} role
 */
function credit(selector, role) {
  if (!namesRole(wordsOf(selector), role)) return 0;
  return /=":?[a-z]+"]$/.test(selector) ? 4 : 1.5;
}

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
  const lacking = otherHooks
    .filter((hook) => hook.rank <= RANK.vague && !ownSelectors.has(hook.selector) && !hook.selector.startsWith('#'))
    .toSorted((a, b) => a.rank - b.rank)
    .slice(0, 2);
  const avatars = avatarsBeside(branch, role);
  const options = branch.flatMap((at, depth) => {
    const own = turnHooks(at).slice(0, 16);
    const pairs = own.slice(0, 3).flatMap((hook, index) =>
      own
        .slice(index + 1)
        .filter((other) => /^[.[]/.test(other.selector))
        .map((other) => ({ selector: hook.selector + other.selector, rank: jointRank(hook, other) })),
    );
    const children = turnHooks(parentOf(at) ?? at)
      .slice(0, 3)
      .flatMap((outer) =>
        own
          .slice(0, 3)
          .map((hook) => ({ selector: `${outer.selector} > ${hook.selector}`, rank: jointRank(outer, hook) + 0.4 })),
      );
    const excluding = own
      .filter((hook) => hook.rank <= RANK.vague && isShared(hook))
      .flatMap((hook) =>
        lacking.flatMap(({ selector }) =>
          [selector, `:has(${selector})`].map((other) => ({
            selector: `${hook.selector}:not(${other})`,
            rank: RANK.icon,
          })),
        ),
      );
    const named = own.map((hook) => ({ ...hook, rank: hook.rank - credit(hook.selector, role) }));
    const having = avatars
      .filter((avatar) => at !== avatar && contains(at, avatar))
      .flatMap((avatar) => turnHooks(avatar).slice(0, 2))
      .flatMap((inner) =>
        own
          .slice(0, 2)
          .map((hook) => ({
            selector: `${hook.selector}:has(${inner.selector})`,
            rank: Math.max(hook.rank, inner.rank) + 2,
          })),
      );
    return [...named, ...having, ...pairs, ...children, ...excluding].map((hook) => ({
      ...hook,
      rank: hook.rank + depth / 10,
    }));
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
    const own = closest(block.element, hook.selector);
    if (!own || !branch.includes(own) || closest(other.element, hook.selector)) continue;
    const matches = transcript.scene.live(hook.selector);
    // A hook that the page nests is one of layout.
    const turns = outermost(matches).length === matches.length ? matches.slice(-SAMPLED_TURNS).filter(isRendered) : [];
    const isKnown = sets.some(
      (set) =>
        set.own === own && set.turns.length === turns.length && set.turns.every((turn, index) => turn === turns[index]),
    );
    if (
      !isKnown &&
      turns.includes(own) &&
      turns.every((turn, index) => areAlike(turn, own) && canBeTurn(transcript, turn, role, index === turns.length - 1))
    )
      sets.push({ ...hook, turns, own });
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
    const roles = ancestry(block.element)
      .filter((at) => contains(turn, at))
      .map(statedRole)
      .filter(Boolean);
    // An answer may quote the user, and the outermost name is the turn's.
    return roles.length > 0 && (role === 'answer' ? roles.at(-1) === 'user' : !roles.includes('user'));
  };
  const holdsSidebar = within(turn, SIDEBARS).some((bar) => blocks.length === 0 || precedes(bar, blocks[0].element));
  const mayBeBlank = (role === 'answer' && isNewest) || firstWithin(turn, 'img') !== null;
  return (
    (blocks.length > 0 || (mayBeBlank && transcript.isBeforeComposer(turn))) &&
    !contains(turn, transcript.box ?? null) &&
    !holdsSidebar &&
    !blocks.some(isOtherSide)
  );
}

/**
 * How well two sets take turns, or null if they overlap. A greeting and an unanswered last prompt are in order.
 * @param {Transcript} transcript
 * @param {TurnSet} user
 * @param {TurnSet} answer
 * @returns {Sides | null}
 */
function alternation(transcript, user, answer) {
  const isSampled = user.turns.length === SAMPLED_TURNS || answer.turns.length === SAMPLED_TURNS;
  const start = precedes(user.turns[0], answer.turns[0]) ? answer.turns[0] : user.turns[0];
  const all = [...user.turns, ...answer.turns].toSorted((a, b) => (precedes(a, b) ? -1 : 1));
  if (new Set(all).size < all.length || outermost(all).length < all.length) return null;
  /** @type {(turn: Element) => string} a capital stands for a turn with text */
  const letterOf = (turn) => (user.turns.includes(turn) ? 'uU' : 'aA')[Math.min(1, transcript.blocksIn(turn).length)];
  const order = all
    .slice(isSampled ? all.indexOf(start) : 0)
    .map(letterOf)
    .join('');
  const exchanges = order.match(/U[Aa]|uA/g)?.length ?? 0;
  return {
    user,
    answer,
    exchanges,
    strays: order.replace(/^A|U$/g, '').length - 2 * exchanges,
    isShifted: !isSampled && /^A.*U$/.test(order),
  };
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
  /** @type {(set: TurnSet) => number} 1 if it leaves out text that belongs to its turn */
  const leftOut = (set) => {
    const [top] = branchOf(set.own, fork);
    const isThinking = (/** @type {Block} */ block) => branchOf(block.element, fork).some(isNamedThinking);
    const isText = (/** @type {Block} */ block) => (users.includes(set) ? block.length > user.length : block.isProse);
    return transcript
      .blocksIn(top)
      .some((block) => isText(block) && !contains(set.own, block.element) && !isThinking(block))
      ? 1
      : 0;
  };
  const cost = new Map([...users, ...answers].map((set) => [set, set.rank + 6 * leftOut(set)]));
  const fit = (/** @type {Sides} */ sides) => sides.exchanges - sides.strays;
  const costOf = (/** @type {Sides} */ sides) => (cost.get(sides.user) ?? 0) + (cost.get(sides.answer) ?? 0);
  const pairs = users.flatMap((prompts) =>
    answers.flatMap((replies) => alternation(transcript, prompts, replies) ?? []),
  );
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
  return (
    ancestry(turn).findLast(
      (at) => !contains(at, transcript.box ?? null) && !others.some((other) => contains(at, other)),
    ) ?? turn
  );
}

/** @type {(elements: Element[], container: Element) => Element[]} bisects, as `between` does */
export const inside = (elements, container) => {
  const after =
    ancestry(container)
      .map((at) => nextOf(at))
      .find(Boolean) ?? undefined;
  return between(elements, container, after).filter((element) => contains(container, element));
};
