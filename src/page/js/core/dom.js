// What "visible", "covered" and "text" mean, for every other script.

import { pillSelector } from './profile.js';
import {
  childrenOf,
  closest,
  contains,
  firstNodeOf,
  firstWithin,
  nextNodeOf,
  nextOf,
  nodesOf,
  parentOf,
  precedes,
  within,
} from './tree.js';

/** It stands for a pill while a draft is read. No text holds a noncharacter. */
const PILL = '\ufdd0';
export const BUTTONS = 'button, [role="button"]';
export const EDITORS = 'textarea, [contenteditable]:not([contenteditable="false"])';
export const ONE_LINE_INPUTS = 'input[type="text"], input:not([type])';
export const CREDENTIALS = 'input[type="password"], input[type="email"], input[autocomplete="username"]';
export const DIALOGS = 'dialog, [role="dialog"], [role="alertdialog"], [aria-modal="true"]';
export const SIDEBARS = 'nav, aside, [role="navigation"], [role="complementary"]';
export const NEVER_TEXT = 'script, style, noscript, template, svg, textarea';
export const WRITTEN_BLOCKS = 'pre, table, ul, ol, h1, h2, h3, blockquote';
/** What an editor draws in place of a draft. */
const PLACEHOLDERS =
  '[contenteditable="false"]:is([aria-hidden="true"], [class*="placeholder" i], [data-slate-placeholder])';
export const FORMULAS = '.katex, .katex-display, math';
export const EMBEDS = 'iframe, canvas, video, audio, object, embed';

/** @type {(...selectors: string[]) => string} a profile may have no selector for a part, which is then empty */
export const anyOf = (...selectors) => selectors.filter(Boolean).join();

/** @type {(element: Element, selector: string) => boolean} */
export const isA = (element, selector) => selector !== '' && element.matches(selector);

/** @type {(element: Element, selector: string) => boolean} */
export const isInside = (element, selector) => selector !== '' && closest(element, selector) !== null;

/** @type {(text: string) => string} */
export const collapseSpaces = (text) => text.replace(/\s+/g, ' ').trim();

/**
 * Without case, closing punctuation and the glyphs of icon fonts, which are in the private use area.
 * @type {(text: string) => string}
 */
export const plainLabel = (text) =>
  collapseSpaces(text.replace(/\p{Co}/gu, ''))
    .toLowerCase()
    .replaceAll('’', "'")
    .replace(/[.!…]+$/, '');

/** @type {(text: string, label: string) => boolean} */
export const isLabel = (text, label) => plainLabel(text) === plainLabel(label);

/** The tab's address, also for scripts that run in a frame. */
export const pageUrl = () => (window.top ?? window).location.href;

/**
 * A selector may name a button by its icon.
 * @type {(element: Element) => Element}
 */
export const buttonAround = (element) => closest(element, BUTTONS) ?? element;

/**
 * Not hidden by `display` or `visibility`. Opacity does not count: hover-only buttons are usable.
 * @param {Element} element
 * @returns {boolean}
 */
export function isRendered(element) {
  if (element.checkVisibility({ visibilityProperty: true })) return true;
  if (getComputedStyle(element).display !== 'contents') return false;
  const parent = parentOf(element);
  return parent !== null && isRendered(parent);
}

/** @type {(element: Element | null) => boolean} */
export const keepsSpaces = (element) => element !== null && /^(pre|break)/.test(getComputedStyle(element).whiteSpace);

/** @param {Element} element */
export function isVisible(element) {
  if (!isRendered(element)) return false;
  const box = element.getBoundingClientRect();
  return box.width > 0 && box.height > 0;
}

/** @param {Element} element */
export function isDisabled(element) {
  return element.matches(':disabled, [readonly]') || isInside(element, '[aria-disabled="true"], button:disabled');
}

/**
 * The element and its ancestors below the body, innermost first.
 * @param {Element} element
 */
export function ancestry(element) {
  const chain = [];
  for (let at = /** @type {Element | null} */ (element); at && at !== document.body; at = parentOf(at)) chain.push(at);
  return chain;
}

/**
 * @param {Element[]} elements in document order
 * @returns {Element[]} those that are not inside another
 */
export function outermost(elements) {
  /** @type {Element | undefined} */
  let kept;
  return elements.filter((element) => !contains(kept, element) && (kept = element));
}

/**
 * The box that holds a control and its companions.
 * @param {Element} element
 */
export function containerOf(element) {
  const near = ancestry(element).slice(1, 12);
  const end = near.findIndex((at) => at.matches('main, [role="main"]'));
  const inside = end < 0 ? near : near.slice(0, end);
  const hasCompanion = (/** @type {Element} */ at) =>
    within(at, `${BUTTONS}, ${EDITORS}`).some((other) => other !== element && other.matches(BUTTONS));
  return inside.find((at) => at.matches('form, fieldset')) ?? inside.find(hasCompanion) ?? inside[0] ?? element;
}

/**
 * The rendered text under `root`, leaving out what matches `skip`. It stops soon after `limit` characters.
 * @param {Node} root
 * @param {string} skip
 * @param {number} limit
 */
export function textOf(root, skip = '', limit = Infinity) {
  let text = '';
  /** @param {Node} node */
  const visit = (node) => {
    // The markup's own indentation must not use up the limit.
    const isAtGap = text === '' || text.endsWith(' ');
    if (node instanceof Text)
      text += (isAtGap ? node.data.trimStart() : node.data).slice(0, limit * 4).replace(/\s+/g, ' ');
    if (
      !(node instanceof Element) ||
      node.matches(NEVER_TEXT) ||
      (node !== root && isA(node, skip)) ||
      !isRendered(node)
    )
      return;
    for (let child = firstNodeOf(node); child && text.length < limit * 2; child = nextNodeOf(child)) visit(child);
    if (!node.matches('span, a, b, i, em, strong, code') && text !== '' && !text.endsWith(' ')) text += ' ';
  };
  visit(root);
  return collapseSpaces(text).slice(0, limit);
}

/**
 * An editor's text, with one line for each of its paragraphs.
 * @param {Element} editor
 * @returns {string}
 */
function linesOf(editor) {
  const BLOCKS = 'p, div, li, ul, ol, pre, blockquote, h1, h2, h3';
  let text = '';
  let afterBlock = false;
  for (const node of nodesOf(editor)) {
    if (node instanceof Element && node.matches(PLACEHOLDERS)) continue;
    if (node instanceof Element && isA(node, pillSelector())) {
      text += PILL;
      continue;
    }
    const isBlock = node instanceof Element && node.matches(BLOCKS);
    // White space between paragraphs is the markup's indentation.
    if (node instanceof Text && !node.data.trim() && (afterBlock || nextOf(node)?.matches(BLOCKS))) continue;
    if (afterBlock || (isBlock && text)) text += '\n';
    afterBlock = isBlock;
    if (node instanceof Text) text += node.data;
    else if (node instanceof HTMLBRElement) text += nextNodeOf(node) || !editor.matches(BLOCKS) ? '\n' : '';
    else if (node instanceof Element) text += linesOf(node);
  }
  return text;
}

/**
 * An editor's text, without the pill of a tool and the space that a site puts beside that.
 * @param {Element} editor
 */
export function draftOf(editor) {
  if (editor instanceof HTMLTextAreaElement || editor instanceof HTMLInputElement) return editor.value;
  return linesOf(editor).replace(new RegExp(`\\ufeff?${PILL}\\ufeff?[ \\u00a0]?`, 'g'), '');
}

/** @param {Element} editor */
export function draftState(editor) {
  return {
    element: editor.localName + (editor.hasAttribute('contenteditable') ? '[contenteditable]' : ''),
    text: draftOf(editor).replaceAll('\u00a0', ' '),
  };
}

/**
 * Whether a button stands in or above a block of code, in a box that holds nothing else. An action bar comes after it.
 * @param {Element} button
 */
export function isCodeButton(button) {
  const CODE = 'pre, .cm-editor, div > code';
  // A box of many things is no such box, and a search of the whole chat would be slow.
  const isLarge = (/** @type {Element} */ at) => !at.matches('pre') && childrenOf(at)[20] !== undefined;
  const box = ancestry(button)
    .slice(0, 6)
    .find((at) => at.matches('pre') || isLarge(at) || firstWithin(at, CODE) !== null);
  if (!box || isLarge(box)) return false;
  const code = firstWithin(box, CODE);
  return !code || (precedes(button, code) && textOf(box, `${CODE}, ${BUTTONS}`, 40).length < 40);
}

/**
 * What a closed picker shows as chosen.
 * @param {Element} picker
 */
export function choiceOf(picker) {
  if (picker instanceof HTMLSelectElement) return collapseSpaces(picker.selectedOptions[0]?.label ?? '');
  return picker instanceof HTMLInputElement ? picker.value : textOf(picker, '[aria-hidden="true"]', 200);
}

/** @type {(element: Element) => boolean} something in it moves without end, as a spinner does */
export const isSpinning = (element) =>
  element
    .getAnimations({ subtree: true })
    .some((motion) => motion.playState === 'running' && motion.effect?.getTiming().iterations === Infinity);
