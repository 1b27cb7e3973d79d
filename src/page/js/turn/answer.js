// An exchange's answer: its text as a tree, its images and files, and its Copy button.

import { BUTTONS, EMBEDS, WRITTEN_BLOCKS, isInside, textOf, within } from '../core/dom.js';
import { assetsOf, previewsOf } from './assets.js';
import { windowedEditors } from './code.js';
import { findBeside } from './beside.js';
import { contentElsewhere } from './elsewhere.js';
import { findExchange, progressOf } from './find-exchange.js';
import { Reducer } from './reducer.js';
/** @import { Exchange } from '../core/exchange.js' */
/** @import { Scene } from '../core/scene.js' */
/** @import { TurnKey } from './find-exchange.js' */

/**
 * What Rust has fetched for an answer.
 * @typedef {object} Fetched
 * @property {(string | null)[]} [editorTexts] the whole text of each windowed editor, where it could be had
 * @property {Record<string, string | null>} [files] the link to each, by the asset's key; null if it was not saved
 * @property {boolean} [hasDocuments] its cards and its research frame have been dealt with
 */

/** @param {TurnKey & Fetched} input */
export function answerTree(input) {
  const { scene, exchange } = findExchange(input);
  return treeOf(scene, exchange, input);
}

/**
 * @param {Scene} scene
 * @param {Exchange | null} exchange
 * @param {Fetched} fetched
 */
export function treeOf(scene, exchange, { editorTexts, files, hasDocuments }) {
  const answers = exchange?.answers ?? [];
  const reducer = new Reducer(scene, new Map(windowedEditors(answers).map((editor, index) => [editor, editorTexts?.[index]])));
  const assets = exchange && files ? assetsOf(scene, exchange).filter(({ key }) => key in files) : [];
  for (const { key, elements } of assets) for (const element of elements) reducer.assets.set(element, files?.[key] ?? null);
  const previews = exchange ? previewsOf(scene, exchange) : [];
  reducer.previews = new Set(previews);
  const documents = exchange && hasDocuments ? findBeside(scene, exchange)(scene.selector('artifact', 'research', 'research-plan')) : [];
  const lost = exchange ? contentElsewhere(scene, exchange, [...reducer.assets.keys(), ...previews, ...documents]) : [];
  if (previews.length > 0) lost.push('an image of which the page shows only a preview');
  const hasText = (/** @type {Element} */ answer) => textOf(answer, `${reducer.skip}, ${BUTTONS}, ${scene.selector('error', 'interrupted', 'artifact') || BUTTONS}`, 1) !== '';
  // The caption of a generated image or a file is no answer whose body has gone missing.
  const isCaption = (/** @type {Element} */ answer) => lost.length + assets.length + documents.length > 0 && answer.querySelector(`p, ${WRITTEN_BLOCKS}`) === null && answer.querySelector(`img, a[download], ${EMBEDS}`) !== null;
  const written = answers.filter((answer) => (scene.bodiesOf(answer).length > 0 || (hasText(answer) && !isCaption(answer))));
  const blocks = written.flatMap((answer) => (scene.bodiesOf(answer).length > 0 ? scene.bodiesOf(answer) : [answer]));
  const tree = blocks.map((block) => ({ kind: 'box', children: reducer.children(block, 0) }));
  const isLeftOut = (/** @type {Element} */ block) => !blocks.some((body) => body.contains(block)) && !isInside(block, `${reducer.skip}, ${BUTTONS}`) && textOf(block, '', 1) !== '';
  if (written.some((answer) => within(answer, 'p, pre, table, li').some(isLeftOut))) reducer.lost.add('text outside the answer body');
  return {
    ...progressOf(scene, answers),
    tree,
    visibleText: blocks.map((block) => reducer.visibleText(block)).join(' '),
    messages: written.length,
    bodyless: written.filter((answer) => scene.bodiesOf(answer).length === 0).length,
    lost,
    lostText: [...reducer.lost],
    isCodeCut: reducer.isCodeCut,
  };
}

/** @param {TurnKey} key */
export function answerAssets(key) {
  const { scene, exchange } = findExchange(key);
  return (exchange ? assetsOf(scene, exchange) : []).map((asset) => ({ key: asset.key, kind: asset.kind, name: asset.name, url: asset.url, isReduced: asset.isReduced }));
}

/** @param {TurnKey & { asset: string }} input */
export function assetButton(input) {
  const { scene, exchange } = findExchange(input);
  return exchange ? assetsOf(scene, exchange).find(({ key }) => key === input.asset)?.button : undefined;
}

/**
 * The exchange's Copy button, if one button copies all of it.
 * @param {TurnKey} key
 */
export function copyButton(key) {
  const { scene, exchange } = findExchange(key);
  const buttons = exchange?.answers.map((answer, index, all) => scene.copyButtons(answer, all[index + 1] ?? exchange.next).usable[0]) ?? [];
  return buttons.filter(Boolean).length === 1 ? buttons.at(-1) : undefined;
}
