// Finds the elements that hold a recorded prompt and its answer. That is what lies between two test prompts, or else the
// new text after the only one.

import { BUTTONS, WRITTEN_BLOCKS, ancestry } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { childrenOf, closest, contains, firstWithin, parentOf, precedes, within } from '../core/tree.js';
import { hooksOf } from '../locate/hooks.js';
import { CODE_SOURCES } from '../turn/code.js';
import { blockOf, boxesApart, kindsOf } from './kinds.js';
import { commonAncestor, copiesOf, isAfter, isForScreenReaders, lettersIn, lettersOf, textNodesIn } from './prompt.js';
import { recordingOf } from './recorder.js';
/** @import { Recording } from './recorder.js' */

export const PROSE = `p, li, h4, h5, h6, tr, td, th, thead, tbody, code, ${WRITTEN_BLOCKS}`;
const THINKING = /think|thought|reasoning/i;
/** Names, times and captions are shorter. */
export const LABEL_LETTERS = 28;
/** A feed needs this long to mount what has scrolled into view. */
const MOUNT_MS = 500;

/**
 * @typedef {object} Outline
 * @property {Element} feed holds the turns
 * @property {Element[]} prompts the element around the text of each
 * @property {Element[]} answers the same for each message of the first answer
 * @property {Text[]} secondAnswer all text after the second prompt
 * @property {Element[]} leftOut the boxes of the other kinds of text
 * @property {number} kinds how many kinds of text the first answer's turn has
 * @property {Element[]} asides thinking, labels and hidden captions inside `answers`
 * @property {(element: Element) => Element[]} branchOf it and its ancestors that hold nothing of the other side
 */

/** @type {(element: Element) => string} */
const tagPath = (element) =>
  ancestry(element)
    .map((at) => at.localName)
    .join();

/**
 * The outermost element around a text that makes it no part of the answer.
 * @param {Text} node
 * @param {Element[]} branch
 */
function asideAround(node, branch) {
  const isThinking = (/** @type {Element} */ at) =>
    hooksOf(at).some((hook) => THINKING.test(hook.selector)) || at.matches('details');
  const holdsAll = (/** @type {Element} */ at) =>
    lettersIn(textNodesIn(at)).length + LABEL_LETTERS > lettersIn(textNodesIn(branch[branch.length - 1])).length;
  // A whole turn may be marked as one that has thinking in it.
  return branch.findLast((at) => contains(at, node) && (isForScreenReaders(at) || (isThinking(at) && !holdsAll(at))));
}

/**
 * A paragraph is one of many in a longer text, so the holder is the box around it.
 * @param {Element} element
 * @param {Element[]} branch
 */
const holderIn = (element, branch) =>
  branch.find((at) => contains(at, element) && !closest(at, PROSE)?.matches('p, pre, table') && !at.matches(PROSE)) ??
  element;

/**
 * The element that holds these texts and the short paragraphs beside them.
 * @param {Text[]} nodes
 * @param {Element[]} branch
 */
function textHolder(nodes, branch) {
  const holder = holderIn(commonAncestor(nodes), branch);
  const around = branch.slice(branch.indexOf(holder) + 1);
  const isOneBlock = nodes.every((node) => blockOf(node) === holder);
  // Some sites make paragraphs of `div`, and wrap a list or a block of code in one.
  const isParagraph = (/** @type {Element} */ other) =>
    other.localName === holder.localName && other.className === holder.className;
  const isWrapper =
    within(holder, 'p, h1, h2, h3').every((block) => closest(block, 'li, blockquote, table') !== null) &&
    firstWithin(holder, WRITTEN_BLOCKS) !== null;
  const box = around.find((at) => textNodesIn(at).some((node) => !contains(holder, node)));
  const others = Array.from(childrenOf(box)).filter(
    (child) => !contains(child, holder) && textNodesIn(child).length > 0,
  );
  if (
    box &&
    others.some(
      (other) =>
        (isWrapper && other.matches(`p, ${WRITTEN_BLOCKS}`)) ||
        (isOneBlock && isParagraph(other) && holder.className !== ''),
    )
  )
    return box;
  return isOneBlock && around.length > 0 && addsNothing(around[0], holder) ? around[0] : holder;
}

/** @typedef {{ prompts: Element[], feed: Element, between: Text[], secondAnswer: Text[] }} Turns */

/** @type {(recordings: Recording[]) => Turns | undefined} */
function twoTurns(recordings) {
  const [firsts, [second]] = recordings.map(({ prompt, composerRect }) => copiesOf(prompt, composerRect));
  const earlier = second ? firsts.filter((copy) => precedes(copy, second)) : [];
  const first = earlier.find((copy) => tagPath(copy) === tagPath(second)) ?? earlier[0];
  if (!first) return undefined;
  const feed = commonAncestor([first, second]);
  const texts = textNodesIn(feed);
  return {
    prompts: [first, second],
    feed,
    between: texts.filter((node) => isAfter(first, node) && precedes(node, second) && !contains(second, node)),
    secondAnswer: texts.filter((node) => isAfter(second, node)),
  };
}

/** @type {(recording: Recording) => Turns | undefined} */
function oneTurn(recording) {
  const prompt = recording.promptElement;
  if (!prompt) return undefined;
  const [editor] = new Scene().control('composer').usable;
  const after = recording
    .textsAfter(prompt)
    .filter((node) => !editor || precedes(editor, prompt) || precedes(node, editor));
  const apart = ancestry(prompt).findLast((at) => !contains(at, editor ?? null)) ?? prompt;
  const feed = after.some((node) => contains(apart, node)) ? apart : commonAncestor([prompt, ...after.slice(0, 1)]);
  return { prompts: [prompt], feed, between: after.filter((node) => contains(feed, node)), secondAnswer: [] };
}

/**
 * @param {string[]} ids of one recording or of two
 * @param {number | null} kind which kind of text is the answer, counted from the last; null for all
 * @returns {Outline | 'user-turn' | 'response-feed'} or the part that is not on the page
 */
export function outlineOf(ids, kind) {
  const recordings = ids.flatMap((id) => recordingOf(id) ?? []);
  if (recordings.length < ids.length) return 'user-turn';
  const turns = ids.length > 1 ? twoTurns(recordings) : oneTurn(recordings[0]);
  if (!turns) return 'user-turn';
  const { prompts, feed, between, secondAnswer } = turns;
  const apartFrom = (/** @type {Element} */ element, /** @type {Element[]} */ others) =>
    ancestry(element).filter((at) => !others.some((other) => contains(at, other)));
  const rowOf = (/** @type {Text} */ node) => apartFrom(parentOf(node) ?? feed, prompts);

  const asides = new Set(between.flatMap((node) => asideAround(node, rowOf(node)) ?? []));
  const readable = between.filter(
    (node) => rowOf(node).length > 0 && !Array.from(asides).some((aside) => contains(aside, node)),
  );
  const blocks = Array.from(Map.groupBy(readable, blockOf).values());
  const recurring = new Set(Array.from(Map.groupBy(secondAnswer, blockOf).values(), lettersIn));
  /** @param {Text[]} block */
  const isLabel = (block) => {
    const element = blockOf(block[0]);
    const isShort =
      lettersIn(block).length < LABEL_LETTERS &&
      !rowOf(block[0]).some((at) => at.matches(`li, table, blockquote, code, ${CODE_SOURCES}`));
    return isShort && (recurring.has(lettersIn(block)) || !element.matches('p, h1, h2, h3'));
  };
  const longest = blocks.toSorted((a, b) => lettersIn(b).length - lettersIn(a).length).at(0);
  const said = blocks.filter((block) => !isLabel(block) && lettersIn(block) !== '');
  if (!longest || lettersIn(longest) === '') return 'response-feed';
  const kinds = kindsOf(said.flat(), feed);
  const chosen = kind === null ? undefined : kinds.at(-1 - kind);
  const others = chosen ? kinds.filter((other) => other !== chosen).flat() : [];
  const leftOut = boxesApart(others, [...prompts, ...(chosen ?? [])]);
  const content = said.filter((block) => !leftOut.some((box) => contains(box, block[0])));
  // What comes after the answer may be an error, and must stay in sight.
  for (const box of leftOut) if (chosen && precedes(box, chosen[0])) asides.add(box);
  const rows = Map.groupBy((content.length > 0 ? content : [longest]).flat(), (node) => rowOf(node).at(-1));
  const answers = Array.from(rows.values(), (nodes) => textHolder(nodes, rowOf(nodes[0])));
  // What is drawn as the text around it is drawn may be a short paragraph.
  const looksOf = (/** @type {Text[]} */ block) =>
    ['fontSize', 'fontWeight', 'color']
      .map((name) => Reflect.get(getComputedStyle(parentOf(block[0]) ?? feed), name))
      .join();
  const isSetApart = (/** @type {Text[]} */ block) =>
    !closest(blockOf(block[0]), PROSE) && content.every((other) => looksOf(other) !== looksOf(block));
  const labels = blocks.filter((block) => isLabel(block) && isSetApart(block)).map((block) => blockOf(block[0]));
  const isEdgeOf = (/** @type {Element} */ answer, /** @type {Element} */ label) => {
    const inner = content.flat().filter((node) => contains(answer, node));
    return (
      answer !== label &&
      contains(answer, label) &&
      (inner.every((node) => isAfter(label, node)) || inner.every((node) => precedes(node, label)))
    );
  };
  /** @param {Element} element */
  const branchOf = (element) => {
    const otherPrompts = prompts.filter((prompt) => !contains(element, prompt));
    return apartFrom(element, otherPrompts.length < prompts.length ? [...otherPrompts, ...answers] : otherPrompts);
  };
  const ownRow = (/** @type {Element} */ prompt) => branchOf(prompt).slice(0, branchOf(prompts[0]).length);
  return {
    feed,
    leftOut,
    kinds: kinds.length,
    prompts: prompts.map((prompt) => holderIn(prompt, ownRow(prompt))),
    answers,
    secondAnswer,
    asides: [
      ...Array.from(asides).filter((aside) => answers.some((answer) => contains(answer, aside))),
      ...labels.filter((label) => answers.some((answer) => isEdgeOf(answer, label))),
    ],
    branchOf,
  };
}

/**
 * Whether a box holds no text, button or picture besides those of an element in it.
 * @param {Element} box
 * @param {Element} inner
 */
export function addsNothing(box, inner) {
  return (
    textNodesIn(box).every((node) => contains(inner, node) || lettersOf(node.data) === '') &&
    within(box, `${BUTTONS}, img`).every((other) => contains(inner, other))
  );
}

/**
 * Some feeds unmount an answer that has scrolled away. If only a label is left of the first, this scrolls back to it.
 * @param {string[]} ids
 */
export async function revealFirstAnswer(ids) {
  const outline = outlineOf(ids, null);
  if (typeof outline === 'string') return;
  const isLabel = (/** @type {Text[]} */ nodes) => lettersIn(nodes).length < LABEL_LETTERS;
  if (!isLabel(outline.answers.flatMap((answer) => textNodesIn(answer))) || isLabel(outline.secondAnswer)) return;
  // A feed that follows its newest text jumps back unless the reader seems to have turned the wheel.
  outline.prompts[0].dispatchEvent(new WheelEvent('wheel', { deltaY: -100, bubbles: true, composed: true }));
  outline.prompts[0].scrollIntoView({ block: 'start', behavior: 'instant' });
  await new Promise((resolve) => setTimeout(resolve, MOUNT_MS));
}

/** @param {string[]} ids */
export function answerKinds(ids) {
  const outline = outlineOf(ids, null);
  return typeof outline === 'string' ? 0 : outline.kinds;
}
