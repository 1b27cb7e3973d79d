// Writes the selectors for the turns. Each is kept only if it reads the recorded turns rightly.

import { BUTTONS, isRendered, outermost, textOf } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { closest, contains, parentOf, precedes, within } from '../core/tree.js';
import { ANSWER_WORDS, USER_WORDS, selectorsFor } from '../locate/hooks.js';
import { best, favouring, turnHooks, withStatesLast } from './options.js';
import { outlineOf } from './outline.js';
import { isAfter, lettersOf, textNodesIn } from './prompt.js';
import { recordingOf } from './recorder.js';
/** @import { Hook } from '../locate/hooks.js' */
/** @import { Outline } from './outline.js' */
/** @import { Part } from '../generated/rust.js' */

/**
 * Ways to name the turn around a text: by a hook of its own, or by that of an avatar or a name in it.
 * @param {Element} text
 * @param {Element[]} branch
 * @returns {Hook[]}
 */
function turnOptions(text, branch) {
  return branch.toReversed().flatMap((turn, depth) => {
    const own = turnHooks(turn);
    const companions = within(turn, '*')
      .filter((inner) => !(text !== inner && contains(text, inner)) && !closest(inner, `${BUTTONS}, svg *`))
      .slice(0, 30);
    const having = companions
      .flatMap((inner) => turnHooks(inner).slice(0, 4))
      .flatMap((inner) =>
        own
          .slice(0, 2)
          .map((hook) => ({
            selector: `${hook.selector}:has(${inner.selector})`,
            rank: Math.max(hook.rank, inner.rank) + 2,
          })),
      );
    const scoped = selectorsFor(turn)
      .slice(0, 40)
      .filter((hook) => !/#[\w-]+$/.test(hook.selector));
    const children = turnHooks(parentOf(turn) ?? turn)
      .slice(0, 3)
      .flatMap((list) =>
        own.map((hook) => ({
          selector: `${list.selector} > ${hook.selector}`,
          rank: Math.max(list.rank, hook.rank) + 1,
        })),
      );
    return [...own, ...scoped, ...having, ...children].map((hook) => ({ ...hook, rank: hook.rank + depth / 10 }));
  });
}

/**
 * Ways to name a turn that merely lacks what marks the other side.
 * @param {Element[]} branch
 * @param {string | null} other the other side's selector
 * @returns {Hook[]}
 */
function lacking(branch, other) {
  const marks = other ? [other, `:has(${other})`].filter((mark) => mark.split(':has(').length <= 2) : [];
  return branch
    .flatMap(turnHooks)
    .flatMap(({ selector, rank }) => marks.map((mark) => ({ selector: `${selector}:not(${mark})`, rank: rank + 4 })));
}

/** Judges a set of elements as the prompts or the answers of the recorded turns. Earlier turns may stand above them. */
class Judge {
  /**
   * @param {Scene} scene
   * @param {Outline} outline
   * @param {boolean} isAlone the chat has no turn but the one that was recorded
   */
  constructor(scene, outline, isAlone) {
    this.isAlone = isAlone;
    this.scene = scene;
    this.outline = outline;
    this.editor = scene.control('composer').usable.at(0) ?? null;
  }

  /** @param {string} selector */
  matches(selector) {
    return outermost(this.scene.live(selector)).filter(isRendered);
  }

  /**
   * @param {Element[]} turns
   * @param {Element[]} others the texts of the other side
   */
  isApart(turns, others) {
    return turns.every(
      (turn) =>
        contains(this.outline.feed, turn) &&
        !contains(turn, this.editor) &&
        !others.some((other) => contains(turn, other) || contains(other, turn)),
    );
  }

  /** @param {Element[]} turns */
  arePrompts(turns) {
    const { prompts, answers } = this.outline;
    const ours = this.isAlone ? turns : turns.slice(-prompts.length);
    return (
      this.isApart(turns, answers) &&
      ours.length === prompts.length &&
      ours.every((turn, index) => contains(turn, prompts[index]))
    );
  }

  /** @param {Element[]} turns */
  areAnswers(turns) {
    const { prompts, answers, secondAnswer, leftOut } = this.outline;
    const ours = turns.filter((turn) => isAfter(prompts[0], turn));
    const isBesidePrompt = (/** @type {Element} */ turn) =>
      (prompts.length === 1 || precedes(turn, prompts[1])) &&
      !answers.some((answer) => contains(turn, answer)) &&
      textOf(turn, BUTTONS, 1) === '';
    const hasSecond = prompts.length === 1 || ours.some((turn) => secondAnswer.some((node) => contains(turn, node)));
    return (
      this.isApart(turns, prompts) &&
      hasSecond &&
      !ours.some((turn) => isBesidePrompt(turn) || leftOut.some((box) => contains(box, turn))) &&
      answers.every((answer) => ours.some((turn) => contains(turn, answer)))
    );
  }
}

/**
 * For a site that draws both sides alike: a selector for all turns, and the name that only prompts have.
 * @param {Judge} judge
 */
function labelledTurns(judge) {
  const { prompts, branchOf } = judge.outline;
  const branch = branchOf(prompts[0]);
  const names = textNodesIn(branch.at(-1) ?? prompts[0])
    .filter((node) => lettersOf(node.data) !== '' && node.data.length < 40)
    .flatMap((node) => parentOf(node) ?? []);
  const labels = names
    .flatMap((name) =>
      [name, parentOf(name) ?? name].flatMap(turnHooks).map((hook) => ({ ...hook, text: textOf(name) })),
    )
    .toSorted((a, b) => a.rank - b.rank);
  /** @param {string} selector */
  const labelFor = (selector) =>
    labels.find((label) => {
      const isNamed = (/** @type {Element} */ turn) =>
        within(turn, label.selector)
          .slice(0, 1)
          .some((name) => textOf(name) === label.text);
      const turns = judge.matches(selector);
      return judge.arePrompts(turns.filter(isNamed)) && judge.areAnswers(turns.filter((turn) => !isNamed(turn)));
    });
  const selector = best(
    turnOptions(prompts[0], branch),
    (option) => judge.matches(option).length >= 2 * prompts.length && labelFor(option) !== undefined,
  );
  return selector ? { userTurn: selector, responseFeed: selector, userLabel: labelFor(selector) } : undefined;
}

/**
 * What the profile needs, and what it must lose, to find the recorded turns. A null selector is one that it already has.
 * @param {string[]} ids
 * @param {number | null} kind
 * @returns {import('../generated/rust.js').TurnSearch}
 */
export function turnSelectors(ids, kind) {
  const [outline, recording] = [outlineOf(ids, kind), recordingOf(ids[0])];
  if (typeof outline === 'string') return { missing: outline };
  const scene = new Scene();
  const judge = new Judge(scene, outline, ids.length === 1 && recording?.isFirstTurn === true);
  const { branchOf, answers } = outline;
  const [hasPrompts, hasAnswers] = [judge.arePrompts(scene.userTurns), judge.areAnswers(scene.answerTurns)];
  const userOptions = favouring(turnOptions(outline.prompts[0], branchOf(outline.prompts[0])), USER_WORDS);
  const answerOptions = withStatesLast(
    favouring(turnOptions(answers[0], branchOf(answers[0])), ANSWER_WORDS),
    recording,
  );
  const findsPrompts = (/** @type {string} */ selector) => judge.arePrompts(judge.matches(selector));
  const findsAnswers = (/** @type {string} */ selector) => judge.areAnswers(judge.matches(selector));
  // What stood on the page of a new chat was a greeting, and must not pass for a prompt.
  const isNew = (/** @type {string} */ selector) => within(recording?.pageBefore, selector).length === 0;
  const markedPrompt =
    best(userOptions, (selector) => findsPrompts(selector) && isNew(selector)) ?? best(userOptions, findsPrompts);
  const responseFeed = best([...answerOptions, ...lacking(branchOf(answers[0]), markedPrompt)], findsAnswers);
  const userTurn = markedPrompt ?? best(lacking(branchOf(outline.prompts[0]), responseFeed), findsPrompts);

  const isFound = (hasPrompts || userTurn) && (hasAnswers || responseFeed);
  const found = isFound
    ? { userTurn: hasPrompts ? null : userTurn, responseFeed: hasAnswers ? null : responseFeed, userLabel: undefined }
    : labelledTurns(judge);
  if (!found) return { missing: hasPrompts || userTurn ? 'response-feed' : 'user-turn' };
  /** @type {(part: Part, isRight: (turns: Element[]) => boolean) => [Part, string][]} */
  const wrong = (part, isRight) =>
    (scene.layout.selectors[part] ?? [])
      .filter((selector) => judge.matches(selector).length > 0 && !isRight(judge.matches(selector)))
      .map((selector) => [part, selector]);
  const hasEarlierPrompts = judge.matches(userTurn ?? ':not(*)').length > ids.length;
  const greetings = found.responseFeed
    ? [
        ...judge
          .matches(found.responseFeed)
          .filter((turn) => precedes(turn, outline.prompts[0]) && !contains(turn, outline.prompts[0])),
        ...within(recording?.pageBefore, found.responseFeed),
      ]
    : [];
  return {
    ...found,
    hasGreeting: greetings.length > 0 && !hasEarlierPrompts,
    wrong: [
      ...(found.userTurn ? wrong('user-turn', (turns) => judge.arePrompts(turns)) : []),
      ...(found.responseFeed ? wrong('response-feed', (turns) => judge.areAnswers(turns)) : []),
    ],
  };
}
