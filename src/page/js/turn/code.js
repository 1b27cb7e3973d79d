// Reads a block of code as it was written, whatever highlighter or editor draws it.

import { BUTTONS, EMBEDS, WRITTEN_BLOCKS, ancestry, anyOf, keepsSpaces, outermost, textOf } from '../core/dom.js';
import {
  childrenOf,
  closest,
  contains,
  contentOf,
  firstChildOf,
  firstWithin,
  nextOf,
  nodesOf,
  parentOf,
  precedes,
  within,
} from '../core/tree.js';
import { findExchange } from './find-exchange.js';
/** @import { Scene } from '../core/scene.js' */
/** @import { TurnKey } from '../generated/rust.js' */

export const CODE_SOURCES = 'pre, .cm-editor, .cm-content';
export const LANGUAGE_NAME = /^[\w+#.-]{1,30}$/;
/** In a `pre`, these are part of the text. Any other element may be a frame with a label and buttons. */
const TERMINAL_TEXT = 'code, kbd, samp, var, br';
/** Enough to tell a label that stands loose above a block from a paragraph of one word. */
const COMMON_LANGUAGES =
  /^(plain ?text|text|txt|bash|sh|shell|zsh|powershell|c|cpp|c\+\+|c#|csharp|css|diff|go|html|java|javascript|js|jsx|json|kotlin|markdown|md|php|python|py|ruby|rust|sql|swift|toml|typescript|ts|tsx|xml|yaml|yml)$/i;

const MONOSPACE = /mono|courier|consol|menlo/i;
const RUNNING_TEXT = 'p, li, td, th, dt, dd, summary, h1, h2, h3, h4, h5, h6';

/** @type {(element: Element) => boolean} */
const isBlockLevel = (element) => !/^(inline|contents|none)/.test(getComputedStyle(element).display);

/**
 * Whether the element stands on a line of its own. The children of a row are blocks too, but side by side.
 * @param {Element} element
 */
function isLine(element) {
  if (element.matches('tr')) return true;
  const parent = parentOf(element);
  if (!parent || element.matches('td, th') || !isBlockLevel(element)) return false;
  const { display, flexDirection } = getComputedStyle(parent);
  return !(display.endsWith('flex') && flexDirection.startsWith('row'));
}

/**
 * Whether the element is laid out as a block of code, whatever its tag.
 * @param {Element} element
 */
export function isCodeSource(element) {
  if (element.matches(CODE_SOURCES)) return true;
  const parent = parentOf(element);
  if (!element.matches('code, div, span, samp') || !parent) return false;
  const style = getComputedStyle(element);
  if (!element.matches('code')) {
    const beginsMonospace =
      isBlockLevel(element) && MONOSPACE.test(style.fontFamily) && !MONOSPACE.test(getComputedStyle(parent).fontFamily);
    return (
      beginsMonospace &&
      (keepsSpaces(element) || keepsSpaces(firstChildOf(element))) &&
      !firstWithin(element, `p, code, ${WRITTEN_BLOCKS}`)
    );
  }
  const lines = Array.from(childrenOf(element)).filter(isLine).length;
  if ((keepsSpaces(element) && contentOf(element).trim().includes('\n')) || firstWithin(element, 'br') || lines > 1)
    return true;
  // One line is a block only where it is no part of a sentence.
  const chain = ancestry(element);
  const depth = chain.findIndex((at, index) => index > 0 && isBlockLevel(at));
  const isBesideText = chain
    .slice(1, depth + 1)
    .some((at) => Array.from(nodesOf(at)).some((node) => node instanceof Text && node.data.trim() !== ''));
  return (
    (isLine(element) || lines > 0 || style.whiteSpace === 'pre') &&
    !isBesideText &&
    !chain[depth]?.matches(RUNNING_TEXT)
  );
}

/**
 * Whether the element is the header of the code block that follows it, on a site whose profile does not say.
 * @param {Element} element
 */
export function isCodeHeader(element) {
  const next = nextOf(element);
  if (!next || !element.matches('div, span, header, figcaption')) return false;
  const source = [next, firstWithin(next, `${CODE_SOURCES}, code`), firstChildOf(next)].find(
    (other) => other && isCodeSource(other),
  );
  if (!source || firstWithin(element, `p, ${WRITTEN_BLOCKS}`) || isCodeSource(element) || firstWithin(element, 'code'))
    return false;
  const label = textOf(element, BUTTONS, 40);
  const isRightAbove =
    next === source ||
    textOf(next, `${CODE_SOURCES}, code, ${BUTTONS}`, 40) === '' ||
    contentOf(next) === contentOf(source);
  const hasButton = firstWithin(element, BUTTONS) !== null;
  return (
    isRightAbove &&
    (label === ''
      ? hasButton
      : COMMON_LANGUAGES.test(label) ||
        label.toLowerCase() === declaredLanguage(source) ||
        (hasButton && /^[\w+#-]+$/.test(label)))
  );
}

/**
 * Whether the element is a row with a button above code. Whatever its label says, the model did not write it.
 * @param {Element} element
 */
export function isCodeToolbar(element) {
  const next = element.matches('div') && nextOf(element);
  if (!next || !firstWithin(element, BUTTONS) || firstWithin(element, `p, code, ${WRITTEN_BLOCKS}`)) return false;
  const code = next.matches(CODE_SOURCES) ? next : firstWithin(next, `${CODE_SOURCES}, code`);
  return code !== null && contentOf(code).trim() === contentOf(next).trim() && textOf(element, BUTTONS, 40).length < 40;
}

/**
 * The label that names a language inside the code's own element. A first line that only reads `bash` is drawn like the next.
 * @param {Element} source
 */
export function innerLabel(source) {
  const [first, second] = Array.from(nodesOf(source)).filter(
    (node) => node instanceof Element || (node instanceof Text && node.data.trim() !== ''),
  );
  if (!(first instanceof Element) || !second || isLineNumbers(first)) return undefined;
  const [label, style] = [textOf(first, BUTTONS, 40), getComputedStyle(first)];
  const isFurniture =
    /absolute|sticky/.test(style.position) ||
    style.float !== 'none' ||
    (style.userSelect === 'none' && getComputedStyle(source).userSelect !== 'none') ||
    firstWithin(first, BUTTONS) !== null;
  const isToken = first.matches('.token, [class^="hljs-"]');
  const isNamedSo =
    !isToken &&
    Array.from(first.classList).some((name) =>
      /(^|[-_])(lang|language|code-?header)($|[-_](label|name|tag)$)/i.test(name),
    );
  const isLikeNext =
    second instanceof Element &&
    second.localName === first.localName &&
    (first.className
      ? Array.from(first.classList).some((name) => second.classList.contains(name))
      : !second.className && second.getAttribute('style') === first.getAttribute('style'));
  if (isLikeNext && !isNamedSo) return undefined;
  const isLanguage = COMMON_LANGUAGES.test(label) || label.toLowerCase() === declaredLanguage(source);
  return ((isFurniture || isNamedSo) && /^[a-z][\w+#-]*$/i.test(label)) || (isLine(first) && isLanguage)
    ? first
    : undefined;
}

/** @param {Element} block */
export function declaredLanguage(block) {
  const marked = [...within(block, 'code, .cm-content, pre'), block];
  return marked
    .map((element) => element.getAttribute('data-language') || /(?:^| )language-(\S+)/.exec(element.className)?.[1])
    .find(Boolean)
    ?.toLowerCase();
}

/**
 * The element that holds a block's code and nothing else.
 * @param {Element} block
 * @returns {Element}
 */
export function codeSource(block) {
  // A Markdown renderer may wrap a highlighter's block in one of its own.
  const source = within(block, 'pre code:not(:has(pre)), .cm-content')[0] ?? within(block, 'pre, code').at(-1) ?? block;
  // A `code` may be only one line of its `pre`, or a command beside its output.
  const pre = parentOf(source);
  const isMoreCode = (/** @type {Node} */ node) =>
    node !== source &&
    (node instanceof Text ? node.data.trim() !== '' : node instanceof Element && node.matches(TERMINAL_TEXT));
  const isPart =
    pre?.matches('pre') && Array.from(nodesOf(pre)).some(isMoreCode) && getComputedStyle(source).display === 'inline';
  return pre && isPart ? pre : source;
}

/**
 * The element that names a block's language: the profile's, else whatever text the block has beside its code.
 * @param {Scene} scene
 * @param {Element} block
 * @param {string} skip
 */
export function codeHeader(scene, block, skip) {
  const around = ancestry(codeSource(block)).filter((at) => at !== block && contains(block, at));
  const beside = around.flatMap((at) => Array.from(childrenOf(parentOf(at))).filter((other) => precedes(other, at)));
  return (
    within(block, scene.selector('code-language'))[0] ??
    innerLabel(codeSource(block)) ??
    beside.find((other) => !other.matches(skip) && !isLineNumbers(other) && textOf(other, skip, 1) !== '')
  );
}

/** @param {Element} element */
export function isLineNumbers(element) {
  const text = contentOf(element);
  if (!/^[\d\s]+$/.test(text) || !/\d/.test(text)) return element.matches('.cm-gutters');
  // Code may be a number, in a block whose class says that it has line numbers.
  if (element.matches('code') || firstWithin(element, 'code')) return false;
  const isNamedSo =
    /gutter|line-?n(o|um)|ln-n/i.test(element.getAttribute('class') ?? '') ||
    element.getAttribute('aria-hidden') === 'true';
  const isUnselectable = (/** @type {Element | null} */ at) =>
    at !== null && getComputedStyle(at).userSelect === 'none';
  return isNamedSo || (isUnselectable(element) && !isUnselectable(parentOf(element)));
}

/**
 * Highlighters break lines with `br`, with real line breaks or with a block per line.
 * @param {Element} element
 * @param {Element | undefined} label
 * @returns {string}
 */
function codeText(element, label) {
  let [text, isAfterLine] = ['', false];
  for (const child of nodesOf(element)) {
    if (child instanceof Text) {
      // A line break between two blocks is the markup's own.
      text += isAfterLine ? child.data.replace(/^\n/, '') : child.data;
      isAfterLine &&= child.data === '';
    }
    if (child === label) isAfterLine = true;
    if (!(child instanceof Element) || child === label || child.matches(`${BUTTONS}, svg`) || isLineNumbers(child))
      continue;
    const own = child.matches('br') ? '\n' : codeText(child, label);
    isAfterLine = !child.matches('br') && isLine(child);
    if (isAfterLine && text !== '' && !text.endsWith('\n')) text += '\n';
    text += isAfterLine && !own.endsWith('\n') ? `${own}\n` : own;
  }
  return text;
}

/**
 * @param {Scene} scene
 * @param {Element} source
 * @param {Element | undefined} label
 */
export function drawnCode(scene, source, label) {
  const lines = outermost(within(source, anyOf('.cm-line', scene.selector('code-line')))).filter(
    (line) => line !== label,
  );
  return (lines.length > 0 ? lines : [source]).map((line) => codeText(line, label).replace(/\n$/, '')).join('\n');
}

/**
 * Whether only a window of the code is drawn. Such a block keeps room for the other lines, so that it scrolls right.
 * @param {Scene} scene
 * @param {Element} block
 * @param {string} text what is drawn
 */
export function isWindowed(scene, block, text) {
  if (within(block, anyOf('.cm-gap', scene.selector('unrendered'))).length > 0) return true;
  const source = codeSource(block);
  const style = getComputedStyle(source);
  const lineHeight = parseFloat(style.lineHeight) || 1.3 * parseFloat(style.fontSize);
  const walker = document.createTreeWalker(source, NodeFilter.SHOW_TEXT, (node) =>
    node.nodeValue?.trim() ? NodeFilter.FILTER_ACCEPT : NodeFilter.FILTER_SKIP,
  );
  const boxOf = (/** @type {Node | null} */ node) => {
    const range = new Range();
    if (node) range.selectNodeContents(node);
    return range.getBoundingClientRect();
  };
  const { top } = boxOf(walker.firstChild());
  walker.currentNode = source;
  const drawnHeight = Math.max(boxOf(walker.lastChild()).bottom - top, text.split('\n').length * lineHeight);
  // A box that does not scroll may merely have a least height.
  const spareLines = (/** @type {Element} */ box) => (box.scrollHeight > box.clientHeight + 1 ? 8 : 30);
  const isOnlyAround = (/** @type {Element} */ box) =>
    contains(block, box) ||
    (childrenOf(box).length <= 3 &&
      contentOf(box).trim() === contentOf(block).trim() &&
      !firstWithin(box, `img, ${EMBEDS}`));
  const answer = closest(block, scene.selector('answer-body') || 'body');
  return ancestry(source).some(
    (box) =>
      !contains(box, answer) && isOnlyAround(box) && box.scrollHeight - drawnHeight > spareLines(box) * lineHeight,
  );
}

/** @type {(answers: Element[]) => Element[]} */
export const windowedEditors = (answers) => answers.flatMap((answer) => within(answer, '.cm-content:has(.cm-gap)'));

/**
 * @param {TurnKey} key
 * @param {number} index
 */
export function windowedEditor(key, index) {
  return windowedEditors(findExchange(key).exchange?.answers ?? [])[index];
}
