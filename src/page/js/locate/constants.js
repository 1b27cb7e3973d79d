// Tells a programmer's constant, which may be shown, from a value made of something that a person wrote.

import { isInterfaceWord, isVocabulary, looksGenerated, wordsOf } from './words.js';
import { firstNodeOf, within } from '../core/tree.js';

const PRIVATE_NAME =
  /title|name|label|text|tooltip|placeholder|content|value|user|mail|account|token|secret|session|auth(?!or)|key|slug|url|href|src|query|prompt|language|(^|-)ids?$/;
export const TEST_ID = /^data-(test-?id|test|qa|cy)$/;
const PAGE_TEXT_CHARS = 200000;

/**
 * The page's text as lower-case words between spaces, with a bar between its separate pieces.
 * @type {string | undefined}
 */
let pageWords;

/** The page may have changed since its words were read. */
export function forgetPageWords() {
  pageWords = undefined;
}

/** Hidden text counts too: it is as private as the rest, and asking what is rendered is slow. */
function readPageWords() {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const code = new Set(
    ['script', 'style'].flatMap((tag) => within(document.body, tag)).map((element) => firstNodeOf(element)),
  );
  const pieces = new Set([document.title]);
  let length = 0;
  for (let node = walker.nextNode(); node && length < PAGE_TEXT_CHARS; node = walker.nextNode()) {
    const piece = node.nodeValue?.slice(0, PAGE_TEXT_CHARS).trim();
    if (piece && !pieces.has(piece) && !code.has(/** @type {ChildNode} */ (node))) {
      pieces.add(piece);
      length += piece.length;
    }
  }
  return `| ${Array.from(pieces, (piece) => wordsOf(piece).join(' ')).join(' | ')} |`;
}

/**
 * Whether the value holds words of the page: all of its words, two in a row, or a whole title or name.
 * @param {string} value
 */
function quotesPage(value) {
  const words = wordsOf(value);
  const isStock = words.map(isInterfaceWord);
  if (isStock.every(Boolean)) return false;
  const text = (pageWords ??= readPageWords());
  const isTitle = (/** @type {string} */ word, /** @type {number} */ index) =>
    !isStock[index] && text.includes(`| ${word} |`);
  const endsPair = (/** @type {string} */ word, /** @type {number} */ index) =>
    index > 0 && !(isStock[index - 1] && isStock[index]) && text.includes(` ${words[index - 1]} ${word} `);
  return text.includes(` ${words.join(' ')} `) || words.some(isTitle) || words.some(endsPair);
}

/**
 * @param {string} name
 * @param {string} value
 */
export function isConstant(name, value) {
  if (looksGenerated(value) || /^(true|false)$/.test(value)) return false;
  if (isVocabulary(value)) return true;
  return (TEST_ID.test(name) || (!PRIVATE_NAME.test(name) && value.length <= 32)) && !quotesPage(value);
}
