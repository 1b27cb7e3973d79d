// An exchange's answer: its text as a tree, and its images and files.

import { BUTTONS, EMBEDS, WRITTEN_BLOCKS, isInside, outermost, textOf } from '../core/dom.js';
import { activityOf } from '../core/exchange.js';
import { ALERTS, DOCUMENTS } from '../core/notices.js';
import { contains, firstWithin, precedes, within } from '../core/tree.js';
import { assetsOf, previewsOf } from './assets.js';
import { windowedEditors } from './code.js';
import { findBeside } from './beside.js';
import { contentElsewhere } from './elsewhere.js';
import { findExchange, progressOf } from './find-exchange.js';
import { Reducer, TEX, UNLINKED_CITATIONS, box } from './reducer.js';
/** @import { TreeNode } from './reducer.js' */
/** @import { Exchange } from '../core/exchange.js' */
/** @import { Scene } from '../core/scene.js' */
/** @import { Fetched, TurnKey } from '../generated/rust.js' */

/** A large answer would take many times its size in Rust if it came in one piece. */
const PIECE_CHARS = 1 << 18;
/** Less is a label or a caption. */
const PROSE_CHARS = 80;

/**
 * The tree of the last answer that was read.
 * @type {TreeNode[][]}
 */
let pieces = [];

/**
 * @param {TurnKey} key
 * @param {Fetched | null} fetched
 */
export function answerTree(key, fetched) {
  const { scene, exchange } = findExchange(key);
  const { tree, ...facts } = treeOf(scene, exchange, fetched ?? {});
  pieces = inPieces(tree.flatMap(splitLong));
  return { ...facts, activity: exchange && activityOf(scene, exchange), tree: pieces[0] ?? [], pieces: pieces.length };
}

/**
 * @template T
 * @param {T[]} values
 */
function inPieces(values) {
  /** @type {T[][]} */
  const groups = [];
  let room = 0;
  for (const value of values) {
    if (room <= 0) [groups[groups.length], room] = [[], PIECE_CHARS];
    groups[groups.length - 1].push(value);
    room -= JSON.stringify(value).length;
  }
  return groups;
}

/**
 * A long list or table as several nodes, which Rust joins again.
 * @param {TreeNode} node
 * @returns {TreeNode[]}
 */
function splitLong(node) {
  if (node.kind === 'list')
    return inPieces(node.items).map((items, index) =>
      index === 0 ? { ...node, items } : { kind: 'more-items', items },
    );
  if (node.kind === 'table')
    return inPieces(node.rows).map((rows, index) => (index === 0 ? { ...node, rows } : { kind: 'more-rows', rows }));
  return [node];
}

/** @type {(index: number) => TreeNode[] | undefined} */
export const answerPiece = (index) => pieces[index];

/**
 * Whether the exchange has written text after its first body that is in none of `blocks`. Before that, it may be thinking.
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @param {Element[]} blocks
 */
function hasProseBeside(scene, exchange, blocks) {
  const furniture = `a, ${BUTTONS}, ${ALERTS}`;
  const isLeftOut = (/** @type {Element} */ element) =>
    precedes(blocks[0], element) && !isInside(element, furniture) && !blocks.some((block) => contains(block, element));
  const left = outermost(findBeside(scene, exchange, 'p, li, pre, table, h1, h2, h3').filter(isLeftOut));
  const isWritten = left.length > 1 || left.some((element) => element.matches('pre, table'));
  return (
    isWritten && left.reduce((sum, element) => sum + textOf(element, furniture, PROSE_CHARS).length, 0) >= PROSE_CHARS
  );
}

/**
 * The answers that a site offers to a question.
 * @param {Scene} scene
 * @param {Element} answer
 */
function choicesIn(scene, answer) {
  const labels = within(answer, scene.selector('choice')).map((choice) => textOf(choice));
  return labels.filter((label) => /[\p{L}\p{N}]/u.test(label));
}

/** @type {(labels: string[]) => TreeNode[]} */
const listOf = (labels) =>
  labels.length > 0 ? [{ kind: 'list', start: null, items: labels.map((text) => [{ kind: 'text', text }]) }] : [];

/**
 * @param {Scene} scene
 * @param {Exchange | null} exchange
 * @param {Partial<Fetched>} fetched
 */
export function treeOf(scene, exchange, { editorTexts, files, hasDocuments }) {
  const answers = exchange?.answers ?? [];
  const reducer = new Reducer(
    scene,
    new Map(windowedEditors(answers).map((editor, index) => [editor, editorTexts?.[index]])),
  );
  const assets = exchange && files ? assetsOf(scene, exchange).filter(({ key }) => key in files) : [];
  for (const { key, elements } of assets)
    for (const element of elements) reducer.assets.set(element, files?.[key] ?? null);
  const previews = exchange ? previewsOf(scene, exchange) : [];
  reducer.previews = new Set(previews);
  const opened =
    exchange && hasDocuments
      ? findBeside(scene, exchange, scene.selector('artifact', 'research', 'research-plan'))
      : [];
  const { media, documents, undrawn } = exchange
    ? contentElsewhere(scene, exchange, [...reducer.assets.keys(), ...previews, ...opened])
    : { media: new Map(), documents: [], undrawn: [] };
  for (const preview of previews) media.set(preview, 'an image of which the page shows only a preview');
  const hasText = (/** @type {Element} */ answer) =>
    textOf(
      answer,
      `${reducer.skip}, ${BUTTONS}, ${scene.selector('error', 'interrupted', 'artifact') || BUTTONS}`,
      1,
    ) !== '';
  // The caption of a generated image or a file is no answer whose body has gone missing.
  const isCaption = (/** @type {Element} */ answer) =>
    media.size + documents.length + assets.length + opened.length > 0 &&
    firstWithin(answer, `p, ${WRITTEN_BLOCKS}`) === null &&
    firstWithin(answer, `img, a[download], ${EMBEDS}`) !== null;
  const written = answers.filter(
    (answer) => scene.bodiesOf(answer).length > 0 || (hasText(answer) && !isCaption(answer)),
  );
  const bodies = written.flatMap((answer) => (scene.bodiesOf(answer).length > 0 ? scene.bodiesOf(answer) : [answer]));
  const beside = exchange
    ? findBeside(scene, exchange, DOCUMENTS).filter(
        (found) =>
          !bodies.some((body) => contains(body, found) || contains(found, body)) &&
          !opened.some((card) => contains(card, found)),
      )
    : [];
  const blocks = [...bodies, ...outermost(beside)].toSorted((a, b) => (precedes(a, b) ? -1 : 1));
  for (const button of [...outermost(beside), ...media.keys()].flatMap((found) => within(found, BUTTONS)))
    reducer.leaveOut(button);

  const progress = progressOf(scene, answers);
  // An answer that is nothing but a lost picture must not pass for a text.
  if (files && (progress.chars > 0 || Object.values(files).some(Boolean))) {
    const failed = assets.filter(({ key }) => files[key] === null);
    reducer.unsaved = new Map([
      ...media,
      ...failed.map(
        ({ elements, kind, name }) =>
          /** @type {const} */ ([elements[0], name || (kind === 'image' ? 'an image' : 'a file')]),
      ),
    ]);
  }
  const edge = box([]);
  const choicesAfter = (/** @type {Element} */ block) =>
    written
      .filter((answer) => blocks.findLast((last) => contains(answer, last)) === block)
      .flatMap((answer) => choicesIn(scene, answer));
  const tree = blocks.flatMap((block) => [...reducer.children(block, 0), edge, ...listOf(choicesAfter(block))]);
  for (const element of Array.from(reducer.unsaved.keys())) tree.push(...reducer.nameUnsaved(element), edge);

  const isLeftOut = (/** @type {Element} */ block) =>
    !blocks.some((body) => contains(body, block)) &&
    !isInside(block, `${reducer.skip}, ${BUTTONS}`) &&
    textOf(block, '', 1) !== '';
  const isInAnswer = (/** @type {Element} */ block) =>
    isLeftOut(block) &&
    (!block.matches('p') ||
      precedes(block, blocks[blocks.length - 1]) ||
      textOf(block, '', PROSE_CHARS).length === PROSE_CHARS);
  if (
    written.some((answer) => within(answer, 'p, pre, table, li').some(isInAnswer)) ||
    (exchange && blocks.length > 0 && !hasDocuments && hasProseBeside(scene, exchange, blocks))
  )
    reducer.lost.add('text outside the answer body');
  return {
    ...progress,
    tree,
    visibleText: blocks.map((block) => [reducer.visibleText(block), ...choicesAfter(block)].join(' ')).join(' '),
    citations: reducer.citations,
    hasOnlyDiagramsLost: !reducer.hasUnlinkedCitation && [...media.keys()].every((lost) => lost instanceof SVGElement),
    messages: written.length,
    bodyless: written.filter((answer) => scene.bodiesOf(answer).length === 0).length,
    lostMedia: [...new Set(media.values()), ...(reducer.hasUnlinkedCitation ? [UNLINKED_CITATIONS] : [])],
    lostDocuments: [...new Set(documents)],
    lostText: [...undrawn, ...reducer.lost],
    hasOnlyTexLost: undrawn.length === 0 && [...reducer.lost].every((lost) => lost === TEX),
    isCodeCut: reducer.isCodeCut,
  };
}

/** @param {TurnKey} key */
export function answerAssets(key) {
  const { scene, exchange } = findExchange(key);
  return (exchange ? assetsOf(scene, exchange) : []).map((asset) => ({
    key: asset.key,
    kind: asset.kind,
    name: asset.name,
    url: asset.url,
    isReduced: asset.isReduced,
  }));
}

/**
 * @param {TurnKey} turn
 * @param {string} asset
 */
export function assetButton(turn, asset) {
  const { scene, exchange } = findExchange(turn);
  return exchange ? assetsOf(scene, exchange).find(({ key }) => key === asset)?.button : undefined;
}
