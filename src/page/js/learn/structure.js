// Writes the selectors for the turns and their text. Each is kept only if it reads both test turns rightly.

import { BUTTONS, ancestry, isRendered, outermost, precedes, textOf, within } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { ANSWER_WORDS, RANK, USER_WORDS, hooksOf, lastResortHooks, selectorsFor } from '../locate/hooks.js';
import { CODE_SOURCES } from '../turn/code.js';
import { PROSE, addsNothing, outlineOf } from './outline.js';
import { isAfter, lettersIn, lettersOf, textNodesIn } from './prompt.js';
import { recordingOf } from './recorder.js';
import { exchangeOf } from './timeline.js';
/** @import { Hook } from '../locate/hooks.js' */
/** @import { Outline } from './outline.js' */
/** @import { TestPrompt } from './prompt.js' */

const BODY_WORDS = /markdown|prose|content|body|text/i;
const LONGEST_SELECTOR = 200;

/** @type {(element: Element) => Hook[]} an id could only ever match one turn */
const turnHooks = (element) => [...hooksOf(element), ...lastResortHooks(element)].filter((hook) => !hook.selector.startsWith('#'));

/** @type {(hooks: Hook[], words: RegExp) => Hook[]} */
const favouring = (hooks, words) => hooks.map((hook) => (words.test(hook.selector) ? { ...hook, rank: hook.rank - 1.5 } : hook));

/** @type {(options: Hook[], isRight: (selector: string) => boolean) => string | null} */
const best = (options, isRight) => [...new Set(options.toSorted((a, b) => a.rank - b.rank).map((hook) => hook.selector))].find((selector) => selector.length <= LONGEST_SELECTOR && isRight(selector)) ?? null;

/**
 * Ways to name the turn around a text: by a hook of its own, or by that of an avatar or a name in it.
 * @param {Element} text
 * @param {Element[]} branch
 * @returns {Hook[]}
 */
function turnOptions(text, branch) {
  return branch.toReversed().flatMap((turn, depth) => {
    const own = turnHooks(turn);
    const companions = within(turn, '*').filter((inner) => !(text !== inner && text.contains(inner)) && !inner.closest(`${BUTTONS}, svg *`)).slice(0, 30);
    const having = companions.flatMap((inner) => turnHooks(inner).slice(0, 4)).flatMap((inner) => own.slice(0, 2).map((hook) => ({ selector: `${hook.selector}:has(${inner.selector})`, rank: Math.max(hook.rank, inner.rank) + 2 })));
    const scoped = selectorsFor(turn).slice(0, 40).filter((hook) => !/#[\w-]+$/.test(hook.selector));
    const children = turnHooks(turn.parentElement ?? turn).slice(0, 3).flatMap((list) => own.map((hook) => ({ selector: `${list.selector} > ${hook.selector}`, rank: Math.max(list.rank, hook.rank) + 1 })));
    return [...own, ...scoped, ...having, ...children].map((hook) => ({ ...hook, rank: hook.rank + depth / 10 }));
  });
}

/** Judges a set of elements as the prompts or the answers of the test turns. Earlier turns may stand above them. */
class Judge {
  /**
   * @param {Scene} scene
   * @param {Outline} outline
   */
  constructor(scene, outline) {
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
    return turns.every((turn) => this.outline.feed.contains(turn) && !turn.contains(this.editor) && !others.some((other) => turn.contains(other) || other.contains(turn)));
  }

  /** @param {Element[]} turns */
  arePrompts(turns) {
    const { prompts, answers } = this.outline;
    const ours = turns.slice(-2);
    return this.isApart(turns, answers) && ours.length === 2 && ours.every((turn, index) => turn.contains(prompts[index]));
  }

  /** @param {Element[]} turns */
  areAnswers(turns) {
    const { prompts, answers, secondAnswer } = this.outline;
    const ours = turns.filter((turn) => isAfter(prompts[0], turn));
    const isBesidePrompt = (/** @type {Element} */ turn) => precedes(turn, prompts[1]) && !answers.some((answer) => turn.contains(answer)) && textOf(turn, BUTTONS, 1) === '';
    const hasSecond = ours.some((turn) => secondAnswer.some((node) => turn.contains(node)));
    return this.isApart(turns, prompts) && hasSecond && !ours.some(isBesidePrompt) && answers.every((answer) => ours.some((turn) => turn.contains(answer)));
  }
}

/**
 * For a site that draws both sides alike: a selector for all turns, and the name that only prompts have.
 * @param {Judge} judge
 */
function labelledTurns(judge) {
  const { prompts, branchOf } = judge.outline;
  const branch = branchOf(prompts[0]);
  const names = textNodesIn(branch.at(-1) ?? prompts[0]).filter((node) => lettersOf(node.data) !== '' && node.data.length < 40).flatMap((node) => node.parentElement ?? []);
  const labels = names.flatMap((name) => [name, name.parentElement ?? name].flatMap(turnHooks).map((hook) => ({ ...hook, text: textOf(name) }))).toSorted((a, b) => a.rank - b.rank);
  /** @param {string} selector */
  const labelFor = (selector) => labels.find((label) => {
    const isNamed = (/** @type {Element} */ turn) => within(turn, label.selector).slice(0, 1).some((name) => textOf(name) === label.text);
    const turns = judge.matches(selector);
    return judge.arePrompts(turns.filter(isNamed)) && judge.areAnswers(turns.filter((turn) => !isNamed(turn)));
  });
  const selector = best(turnOptions(prompts[0], branch), (option) => judge.matches(option).length >= 4 && labelFor(option) !== undefined);
  return selector ? { userTurn: selector, responseFeed: selector, userLabel: labelFor(selector) } : undefined;
}

/**
 * What the profile needs, and what it must lose, to find the test turns. A null selector is one that it already has.
 * @param {TestPrompt[]} prompts
 */
export function turnSelectors(prompts) {
  const outline = outlineOf(prompts);
  if (typeof outline === 'string') return { missing: outline };
  const scene = new Scene();
  const judge = new Judge(scene, outline);
  const { branchOf, answers } = outline;
  const [hasPrompts, hasAnswers] = [judge.arePrompts(scene.userTurns), judge.areAnswers(scene.answerTurns)];
  const userOptions = favouring(turnOptions(outline.prompts[0], branchOf(outline.prompts[0])), USER_WORDS);
  const userTurn = best(userOptions, (selector) => judge.arePrompts(judge.matches(selector)));
  const answerOptions = favouring(turnOptions(answers[0], branchOf(answers[0])), ANSWER_WORDS);
  // An answer may be a turn that merely lacks what marks a prompt.
  const byExclusion = userTurn ? branchOf(answers[0]).flatMap(turnHooks).flatMap(({ selector, rank }) => [userTurn, `:has(${userTurn})`].map((prompt) => ({ selector: `${selector}:not(${prompt})`, rank: rank + 4 }))) : [];
  const isNestable = (/** @type {Hook} */ hook) => hook.selector.split(':has(').length <= 2;
  const responseFeed = best([...answerOptions, ...byExclusion.filter(isNestable)], (selector) => judge.areAnswers(judge.matches(selector)));

  const isFound = (hasPrompts || userTurn) && (hasAnswers || responseFeed);
  const found = isFound ? { userTurn: hasPrompts ? null : userTurn, responseFeed: hasAnswers ? null : responseFeed, userLabel: undefined } : labelledTurns(judge);
  if (!found) return { missing: hasPrompts || userTurn ? 'response-feed' : 'user-turn' };
  /** @type {(part: string, isRight: (turns: Element[]) => boolean) => [string, string][]} */
  const wrong = (part, isRight) => (scene.layout.selectors[part] ?? []).filter((selector) => judge.matches(selector).length > 0 && !isRight(judge.matches(selector))).map((selector) => [part, selector]);
  const hasEarlierPrompts = judge.matches(userTurn ?? ':not(*)').length > 2;
  const greetings = found.responseFeed ? [...judge.matches(found.responseFeed).filter((turn) => precedes(turn, outline.prompts[0]) && !turn.contains(outline.prompts[0])), ...within(recordingOf(prompts[0]).pageBefore, found.responseFeed)] : [];
  return {
    ...found,
    hasGreeting: greetings.length > 0 && !hasEarlierPrompts,
    wrong: [...(found.userTurn ? wrong('user-turn', (turns) => judge.arePrompts(turns)) : []), ...(found.responseFeed ? wrong('response-feed', (turns) => judge.areAnswers(turns)) : [])],
  };
}

/**
 * The text's holder and the boxes that add nothing to it.
 * @param {Element} text
 * @param {Element} turn
 * @returns {Hook[]}
 */
function textOptions(text, turn) {
  const boxes = ancestry(text).filter((box) => turn.contains(box) && addsNothing(box, text));
  return boxes.flatMap((box, distance) => {
    const children = turnHooks(box.parentElement ?? box).slice(0, 3).map((outer) => ({ selector: `${outer.selector} > ${box.localName}`, rank: outer.rank + RANK.class }));
    return favouring([...turnHooks(box), ...children], BODY_WORDS).map((hook) => ({ ...hook, rank: hook.rank + distance / 4 }));
  });
}

/**
 * @param {Scene} scene
 * @param {Outline} outline
 * @param {Element[]} turns the answers to both test prompts
 */
function bodySelector(scene, { answers, prompts }, turns) {
  const turnOf = (/** @type {Element} */ text) => turns.find((turn) => turn.contains(text)) ?? text;
  const bodiesBy = (/** @type {string} */ selector) => turns.flatMap((turn) => (turn.matches(selector) ? [turn] : outermost(within(turn, selector)).filter(isRendered)));
  /** @param {string} selector */
  const isRight = (selector) => {
    const [first, second] = [true, false].map((isFirst) => bodiesBy(selector).filter((body) => precedes(body, prompts[1]) === isFirst));
    const isExact = (/** @type {Element} */ body) => textOf(body, '', 1) === '' || answers.some((answer) => body.contains(answer) && addsNothing(body, answer));
    return second.length > 0 && first.every(isExact) && answers.every((answer) => first.some((body) => body.contains(answer)));
  };
  const options = textOptions(answers[0], turnOf(answers[0]));
  const turnSelector = scene.layout.selectors['response-feed']?.find((selector) => turns[0].matches(selector));
  const scoped = turnSelector ? options.map((hook) => ({ selector: `${turnSelector} ${hook.selector}`, rank: hook.rank + 1.5 })) : [];
  // Whatever else it matched would pass for an answer that has lost its turn.
  const isOnlyInTurns = (/** @type {string} */ selector) => scene.live(selector).every((body) => body.closest(scene.selector('response-feed')) !== null && !scene.isInPrompt(body));
  return best([...options, ...scoped], (selector) => isRight(selector) && isOnlyInTurns(selector)) ?? best(options, isRight);
}

/**
 * The box around a block of code that also holds its language or its Copy button.
 * @param {Scene} scene
 * @param {Element[]} bodies
 */
function codeBlockSelector(scene, bodies) {
  const isCodeBox = (/** @type {Element} */ box) => outermost(within(box, CODE_SOURCES)).length === 1 && textOf(box, `${CODE_SOURCES}, ${BUTTONS}`, 30).length < 30 && within(box, PROSE).every((block) => block.closest(CODE_SOURCES) !== null);
  const [code] = bodies.flatMap((body) => outermost(within(body, CODE_SOURCES)));
  const boxes = code ? ancestry(code).slice(1).filter((box) => !bodies.some((body) => box.contains(body)) && isCodeBox(box) && textOf(box, CODE_SOURCES, 1) !== '') : [];
  const options = boxes.slice(0, 1).flatMap(hooksOf).filter((hook) => hook.rank < RANK.utility && !hook.selector.startsWith('#'));
  return best(options, (selector) => scene.live(selector).every(isCodeBox));
}

/**
 * Selectors for the paragraphs that a turn has beside its text, such as thinking or a name. Unlisted, they would be
 * reported as missing from every answer.
 * @param {Element[]} turns
 * @param {string} body
 */
function besideText(turns, body) {
  const paragraphs = turns.flatMap((turn) => within(turn, 'p, pre, table, li')).filter((block) => !block.closest(`${body}, ${BUTTONS}`) && textOf(block, '', 1) !== '');
  return paragraphs.flatMap((paragraph) => {
    const boxes = ancestry(paragraph).filter((box) => !box.querySelector(body));
    const hooks = favouring(boxes.flatMap(turnHooks), /think|thought|reason/i).filter((hook) => hook.rank !== RANK.plain || hook.selector === 'details');
    // It must never match an answer's text, or a box around that.
    const options = hooks.map((hook) => (hook.rank <= RANK.vague ? hook : { ...hook, selector: `${hook.selector}:not(${body} *)` }));
    const isApart = (/** @type {Element} */ match) => !match.closest(body) && !match.querySelector(body);
    return best(options, (selector) => within(document, selector).every(isApart)) ?? [];
  });
}

/**
 * The same for what is inside the turns, once the profile finds those.
 * @param {TestPrompt[]} prompts
 */
export function textSelectors(prompts) {
  const [scene, outline] = [new Scene(), outlineOf(prompts)];
  const exchanges = prompts.flatMap((prompt) => exchangeOf(scene, prompt) ?? []);
  if (typeof outline === 'string' || exchanges.length < 2) return null;
  const turns = exchanges.flatMap((exchange) => exchange.answers);
  const known = turns.flatMap((turn) => scene.bodiesOf(turn));
  const isRead = (/** @type {Text} */ node) => [...known, ...outline.asides].some((body) => body.contains(node)) || node.parentElement?.closest(scene.selector('not-text') || ':not(*)');
  const hasBody = known.length > 0 && outline.answers.flatMap((answer) => textNodesIn(answer)).every(isRead);

  const users = exchanges.map((exchange) => exchange.user);
  const isBare = users.every((user, index) => lettersIn(textNodesIn(user)) === lettersOf(prompts[index].text) && addsNothing(user, outline.prompts[index]));
  const isPromptText = (/** @type {string} */ selector) => users.every((user, index) => {
    const pieces = outermost(within(user, selector));
    return pieces.length === 1 && pieces[0].contains(outline.prompts[index]) && addsNothing(pieces[0], outline.prompts[index]);
  });
  const hasUserText = scene.selector('user-text') !== '' && users.every((user) => within(user, scene.selector('user-text')).length > 0);

  const isAside = (/** @type {string} */ selector) => outline.answers.flatMap((answer) => within(answer, selector)).every((match) => outline.asides.some((aside) => aside.contains(match)))
    && !outline.answers.some((answer) => answer.closest(selector)) && !outline.prompts.some((prompt) => prompt.closest(selector));
  const isCode = (/** @type {Element} */ aside) => aside.closest(CODE_SOURCES) || aside.nextElementSibling?.matches(CODE_SOURCES) || aside.parentElement?.querySelector(CODE_SOURCES) && !outline.answers.includes(aside.parentElement);
  const asides = hasBody ? [] : outline.asides.filter((aside) => !isCode(aside));
  const answerBody = hasBody ? null : bodySelector(scene, outline, turns);
  const inText = asides.flatMap((aside) => best(hooksOf(aside).filter((hook) => hook.rank < RANK.utility || hook.selector === 'details'), isAside) ?? []);
  return {
    hasBody,
    answerBody,
    userText: isBare || hasUserText ? null : best(textOptions(outline.prompts[0], users[0]), isPromptText),
    notText: [...new Set([...inText, ...(answerBody ? besideText(turns, answerBody) : [])])],
    codeBlock: scene.all('code-block').length > 0 ? null : codeBlockSelector(scene, outline.answers),
    idAttribute: idAttributeOf(users),
    isInShadowRoot: [...users, ...turns, ...outline.answers].some((element) => element.getRootNode() instanceof ShadowRoot || [element, ...within(element, '*')].some((inner) => inner.shadowRoot?.textContent?.trim())),
  };
}

/**
 * An attribute that has a long, random value for each turn. A counter would repeat in the next chat.
 * @param {Element[]} users
 */
function idAttributeOf(users) {
  const isRandom = (/** @type {string | null | undefined} */ value) => /(?=\w*\d)[\w-]{16}/.test(value ?? '');
  for (const { name } of ancestry(users[0]).filter((at) => !at.contains(users[1])).flatMap((at) => Array.from(at.attributes))) {
    const values = /^data-[a-z-]*(id|key)$/.test(name) ? users.map((user) => user.closest(`[${name}]`)?.getAttribute(name)) : [];
    if (values.length > 0 && values.every(isRandom) && values[0] !== values[1]) return name;
  }
  return null;
}
