// Writes the selectors for what is inside the turns: their text, their code, and what is not text.

import { BUTTONS, ancestry, anyOf, isRendered, outermost, textOf } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { closest, contains, contentOf, firstWithin, nextOf, parentOf, precedes, within } from '../core/tree.js';
import { RANK, hooksOf } from '../locate/hooks.js';
import { CODE_SOURCES } from '../turn/code.js';
import { findExchange } from '../turn/find-exchange.js';
import { blockOf, boxesApart, kindsOf } from './kinds.js';
import { best, favouring, turnHooks, withStatesLast } from './options.js';
import { LABEL_LETTERS, PROSE, addsNothing, outlineOf } from './outline.js';
import { lettersIn, lettersOf, textNodesIn } from './prompt.js';
import { recordingOf } from './recorder.js';
import { exchangeOf } from './timeline.js';
/** @import { Hook } from '../locate/hooks.js' */
/** @import { Outline } from './outline.js' */
/** @import { Recording } from './recorder.js' */
/** @import { TurnKey } from '../generated/rust.js' */

const BODY_WORDS = /markdown|prose|content|body|text/i;

/**
 * The text's holder and the boxes that add nothing to it.
 * @param {Element} text
 * @param {Element} turn
 * @returns {Hook[]}
 */
function textOptions(text, turn) {
  // A turn reads nothing in a button, so text that stands in one is named from within.
  const boxes = ancestry(text).filter((box) => contains(turn, box) && addsNothing(box, text) && !box.matches(BUTTONS));
  return boxes.flatMap((box, distance) => {
    const children = turnHooks(parentOf(box) ?? box)
      .slice(0, 3)
      .map((outer) => ({ selector: `${outer.selector} > ${box.localName}`, rank: outer.rank + RANK.class }));
    return favouring([...turnHooks(box), ...children], BODY_WORDS).map((hook) => ({
      ...hook,
      rank: hook.rank + distance / 4,
    }));
  });
}

/**
 * @param {Scene} scene
 * @param {Outline} outline
 * @param {Element[]} turns the answers to the recorded prompts
 * @param {Recording} recording of the first
 */
function bodySelector(scene, { answers, prompts }, turns, recording) {
  const turnOf = (/** @type {Element} */ text) => turns.find((turn) => contains(turn, text)) ?? text;
  const bodiesBy = (/** @type {string} */ selector) =>
    turns.flatMap((turn) => (turn.matches(selector) ? [turn] : outermost(within(turn, selector)).filter(isRendered)));
  /** @param {string} selector */
  const isRight = (selector) => {
    const [first, second] = [true, false].map((isFirst) =>
      bodiesBy(selector).filter((body) => (prompts.length === 1 || precedes(body, prompts[1])) === isFirst),
    );
    const isExact = (/** @type {Element} */ body) =>
      textOf(body, '', 1) === '' || answers.some((answer) => contains(body, answer) && addsNothing(body, answer));
    return (
      (prompts.length === 1 || second.length > 0) &&
      first.every(isExact) &&
      answers.every((answer) => first.some((body) => contains(body, answer)))
    );
  };
  const options = withStatesLast(textOptions(answers[0], turnOf(answers[0])), recording);
  const turnSelector = scene.layout.selectors['response-feed']?.find((selector) => turns[0].matches(selector));
  const scoped = turnSelector
    ? options.map((hook) => ({ selector: `${turnSelector} ${hook.selector}`, rank: hook.rank + 1.5 }))
    : [];
  // Whatever else it matched would pass for an answer that has lost its turn.
  const isOnlyInTurns = (/** @type {string} */ selector) =>
    scene
      .live(selector)
      .every((body) => closest(body, scene.selector('response-feed')) !== null && !scene.isInPrompt(body));
  return (
    best([...options, ...scoped], (selector) => isRight(selector) && isOnlyInTurns(selector)) ?? best(options, isRight)
  );
}

/**
 * The box around a block of code that also holds its language or its Copy button.
 * @param {Scene} scene
 * @param {Element[]} bodies
 */
function codeBlockSelector(scene, bodies) {
  const isCodeBox = (/** @type {Element} */ box) =>
    outermost(within(box, CODE_SOURCES)).length === 1 &&
    textOf(box, `${CODE_SOURCES}, ${BUTTONS}`, 30).length < 30 &&
    within(box, PROSE).every((block) => closest(block, CODE_SOURCES) !== null);
  const [code] = bodies.flatMap((body) => outermost(within(body, CODE_SOURCES)));
  const boxes = code
    ? ancestry(code)
        .slice(1)
        .filter(
          (box) => !bodies.some((body) => contains(box, body)) && isCodeBox(box) && textOf(box, CODE_SOURCES, 1) !== '',
        )
    : [];
  const options = boxes
    .slice(0, 1)
    .flatMap(hooksOf)
    .filter((hook) => hook.rank < RANK.utility && !hook.selector.startsWith('#'));
  return best(options, (selector) => scene.live(selector).every(isCodeBox));
}

/**
 * Selectors for the paragraphs that a turn has beside its text, such as thinking or a name. Unlisted, they would be
 * reported as missing from every answer.
 * @param {Element[]} turns
 * @param {string} body
 * @param {boolean} isProven two healthy turns have them, so that one after the text is no error
 */
function besideText(turns, body, isProven) {
  const paragraphs = turns
    .flatMap((turn) =>
      within(turn, 'p, pre, table, li').filter((block) => isProven || precedes(block, firstWithin(turn, body) ?? turn)),
    )
    .filter((block) => !closest(block, `${body}, ${BUTTONS}`) && textOf(block, '', 1) !== '');
  return paragraphs.flatMap((paragraph) => {
    const boxes = ancestry(paragraph).filter((box) => !firstWithin(box, body));
    const hooks = favouring(boxes.flatMap(turnHooks), /think|thought|reason/i).filter(
      (hook) => hook.rank !== RANK.plain || hook.selector === 'details',
    );
    // It must never match an answer's text, or a box around that.
    const options = hooks.map((hook) =>
      hook.rank <= RANK.vague ? hook : { ...hook, selector: `${hook.selector}:not(${body} *)` },
    );
    const isApart = (/** @type {Element} */ match) => !closest(match, body) && !firstWithin(match, body);
    return best(options, (selector) => within(document, selector).every(isApart)) ?? [];
  });
}

/**
 * What the profile still needs, once it finds the recorded turns.
 * @param {string[]} ids
 * @param {number | null} kind
 */
export function textSelectors(ids, kind) {
  const [scene, outline] = [new Scene(), outlineOf(ids, kind)];
  const recordings = ids.flatMap((id) => recordingOf(id) ?? []);
  const exchanges = recordings.flatMap((recording) => exchangeOf(scene, recording) ?? []);
  if (typeof outline === 'string' || exchanges.length < ids.length) return null;
  const turns = exchanges.flatMap((exchange) => exchange.answers);
  const known = turns.flatMap((turn) => scene.bodiesOf(turn));
  const isRead = (/** @type {Text} */ node) =>
    [...known, ...outline.asides].some((body) => contains(body, node)) ||
    closest(parentOf(node), scene.selector('not-text') || ':not(*)');
  const hasBody = known.length > 0 && outline.answers.flatMap((answer) => textNodesIn(answer)).every(isRead);

  const users = exchanges.map((exchange) => exchange.user);
  const isBare = users.every(
    (user, index) =>
      !closest(outline.prompts[index], BUTTONS) &&
      lettersIn(textNodesIn(user)) === lettersOf(recordings[index].prompt.text) &&
      addsNothing(user, outline.prompts[index]),
  );
  const isPromptText = (/** @type {string} */ selector) =>
    users.every((user, index) => {
      const pieces = outermost(within(user, selector));
      return (
        pieces.length === 1 &&
        contains(pieces[0], outline.prompts[index]) &&
        addsNothing(pieces[0], outline.prompts[index])
      );
    });
  const hasUserText =
    scene.selector('user-text') !== '' && users.every((user) => within(user, scene.selector('user-text')).length > 0);

  const isAside = (/** @type {string} */ selector) =>
    outline.answers
      .flatMap((answer) => within(answer, selector))
      .every((match) => outline.asides.some((aside) => contains(aside, match))) &&
    !outline.answers.some((answer) => closest(answer, selector)) &&
    !outline.prompts.some((prompt) => closest(prompt, selector));
  const isCode = (/** @type {Element} */ aside) =>
    closest(aside, CODE_SOURCES) ||
    nextOf(aside)?.matches(CODE_SOURCES) ||
    (firstWithin(parentOf(aside), CODE_SOURCES) && !outline.answers.some((answer) => answer === parentOf(aside)));
  const asides = hasBody ? [] : outline.asides.filter((aside) => !isCode(aside));
  const answerBody = hasBody ? null : bodySelector(scene, outline, turns, recordings[0]);
  const inText = asides.flatMap(
    (aside) =>
      best(
        hooksOf(aside).filter((hook) => hook.rank < RANK.utility || hook.selector === 'details'),
        isAside,
      ) ?? [],
  );
  return {
    hasBody,
    answerBody,
    userText: isBare || hasUserText ? null : best(textOptions(outline.prompts[0], users[0]), isPromptText),
    notText: [...new Set([...inText, ...(answerBody ? besideText(turns, answerBody, ids.length > 1) : [])])],
    codeBlock: scene.all('code-block').length > 0 ? null : codeBlockSelector(scene, outline.answers),
    idAttribute: users.length > 1 ? idAttributeOf(users) : null,
    isInShadowRoot: [...users, ...turns, ...outline.answers].some(
      (element) =>
        element.getRootNode() instanceof ShadowRoot ||
        [element, ...within(element, '*')].some((inner) => contentOf(inner.shadowRoot).trim()),
    ),
  };
}

/**
 * An attribute that has a long, random value for each turn. A counter would repeat in the next chat.
 * @param {Element[]} users
 */
function idAttributeOf(users) {
  const isRandom = (/** @type {string | null | undefined} */ value) => /(?=\w*\d)[\w-]{16}/.test(value ?? '');
  for (const { name } of ancestry(users[0])
    .filter((at) => !contains(at, users[1]))
    .flatMap((at) => Array.from(at.attributes))) {
    const values = /^data-[a-z-]*(id|key)$/.test(name)
      ? users.map((user) => closest(user, `[${name}]`)?.getAttribute(name))
      : [];
    if (values.length > 0 && values.every(isRandom) && values[0] !== values[1]) return name;
  }
  return null;
}

/**
 * Selectors for the text of another kind that an answer's turn opens with, which may be thinking that no earlier turn
 * had. Only a second witness can tell.
 * @param {TurnKey} key
 */
export function leadSelectors(key) {
  const { scene, exchange } = findExchange(key);
  if (!exchange?.user || !scene.feed) return [];
  const skip = anyOf(scene.selector('not-text'), 'details, a');
  const nodes = exchange.answers
    .flatMap((answer) => textNodesIn(answer))
    .filter((node) => !closest(parentOf(node), skip));
  const isWritten = (/** @type {Text[]} */ block) =>
    closest(blockOf(block[0]), PROSE) !== null || lettersIn(block).length >= LABEL_LETTERS;
  const kinds = kindsOf(Array.from(Map.groupBy(nodes, blockOf).values()).filter(isWritten).flat(), scene.feed);
  const last = kinds.at(-1) ?? [];
  const lead = kinds.slice(0, -1).flat();
  const boxes = boxesApart(lead, [exchange.user, ...last]);
  const isApart = (/** @type {Element} */ match) =>
    !scene.isInPrompt(match) && !last.some((node) => contains(match, node)) && !closest(parentOf(match), PROSE);
  return boxes.flatMap((box) => {
    const hooks = [box, ...within(box, '*').filter((inner) => addsNothing(box, inner))].flatMap(turnHooks);
    const named = hooks.filter((hook) => hook.rank < RANK.utility || hook.rank === RANK.generated);
    return best(named, (selector) => scene.live(selector).every(isApart)) ?? [];
  });
}
