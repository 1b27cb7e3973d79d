// Finds the composer and the buttons by what they are. Each contender comes with named clues, which Rust weighs.

import {
  BUTTONS,
  DIALOGS,
  EDITORS,
  ONE_LINE_INPUTS,
  SIDEBARS,
  ancestry,
  choiceOf,
  containerOf,
  draftOf,
  isA,
  isDisabled,
  isInside,
  isVisible,
  textOf,
} from '../core/dom.js';
import { anyLayout } from '../core/profile.js';
import { between } from '../core/scene.js';
import { contains, firstWithin, within } from '../core/tree.js';
import { useClues } from './editor-use.js';
import { UTILITY_CLASS, hooksOf } from './hooks.js';
import { purposesOf } from './words.js';
/** @import { Scene } from '../core/scene.js' */
/** @import { Part } from '../generated/rust.js' */

const MODEL_NAME = /\d|\b(auto|fast|flash|pro|expert|thinking|instant|mini|max|medium|high|low)\b/i;

const CHOOSERS = 'select, [role="combobox"]:not(textarea, [contenteditable])';

/** @type {(control: Element) => Element} */
const labelOf = (control) =>
  (control instanceof HTMLSelectElement || control instanceof HTMLInputElement ? control.labels?.[0] : null) ?? control;

/** @typedef {{ element: Element, clues: Record<string, boolean> }} Contender */

/**
 * What a button's label, hooks and icon say about one purpose.
 * @param {Scene} scene
 * @param {Element} button
 * @param {Part} purpose
 */
function purposeClues(scene, button, purpose) {
  const label = purposesOf(
    ['aria-label', 'title'].map((name) => button.getAttribute(name)).join(' ') + textOf(labelOf(button), '', 30),
  );
  const controls = `${BUTTONS}, ${EDITORS}`;
  const wrappers = ancestry(button)
    .slice(0, 4)
    .filter((at) => (at === button || firstWithin(at, controls) === button) && within(at, controls).length <= 1);
  const names = [...wrappers, ...within(button, '*').slice(0, 12)].flatMap((element) => [
    element.localName,
    ...Array.from(element.attributes, ({ name, value }) =>
      /^(id|href|fonticon|data-.*)$/.test(name) ? `${name} ${value}` : '',
    ),
    ...Array.from(element.classList).filter((name) => /^[\w-]+$/.test(name) && !UTILITY_CLASS.test(name)),
  ]);
  const hooks = purposesOf(
    names
      .join(' ')
      .replace(/tooltip/gi, '')
      .replace(/plus/gi, 'attach'),
  );
  // Send and Stop are often one button, whose other name stays among its hooks.
  const isStopping = purpose === 'send-button' && hooks.has('streaming-indicator');
  // "Voice mode" and "Copy link" are other things, but "Files and tools" does upload, unlike a chip named after a file.
  const isMixed =
    purpose === 'upload' ? /\S\.\w{2,4}\b/.test(button.getAttribute('aria-label') ?? '') : label.has('other');
  const icon = (scene.layout.hints[purpose] ?? []).concat(anyLayout().hints[purpose] ?? []).join();
  return {
    label: label.has(purpose),
    hook: hooks.has(purpose),
    hint: isA(button, icon) || within(button, icon).length > 0,
    other:
      isStopping || isMixed || (!label.has(purpose) && (label.size > 0 || (hooks.size > 0 && !hooks.has(purpose)))),
    popup: button.matches(`[aria-haspopup]:not([aria-haspopup="false"]), ${CHOOSERS}`),
  };
}

/**
 * @param {Scene} scene
 * @returns {Contender[]}
 */
export function composerContenders(scene) {
  const isOutsideTurns = (/** @type {Element} */ editor) =>
    !isInside(editor, scene.selector('stand-in', 'user-turn', 'response-feed'));
  const multiLine = scene.editors.filter(isOutsideTurns);
  const oneLine = multiLine.every((editor) => isInside(editor, `${DIALOGS}, ${SIDEBARS}`))
    ? scene.oneLineEditors.filter(isOutsideTurns)
    : [];
  const editors = [...multiLine, ...oneLine];
  const nameOf = (/** @type {Element} */ input) =>
    ['id', 'name', 'class', 'placeholder', 'aria-label'].map((name) => input.getAttribute(name)).join(' ');
  const last = editors.findLast((editor) => editor.getAttribute('tabindex') !== '-1');
  return editors.map((element) => ({
    element,
    clues: {
      textbox: element.matches('textarea, [role="textbox"], [role="combobox"], [aria-multiline="true"]'),
      buttons: within(containerOf(element), BUTTONS).length > 0,
      last: element === last,
      line: oneLine.includes(element),
      low: oneLine.includes(element) && element.getBoundingClientRect().top > innerHeight / 2,
      named: oneLine.includes(element) && /message|chat|prompt|ask|question/i.test(nameOf(element)),
      ...useClues(element),
      unfocusable: element.getAttribute('tabindex') === '-1' || isDisabled(element),
      aside: isInside(element, `${DIALOGS}, ${SIDEBARS}`),
    },
  }));
}

/**
 * The composer with all the buttons that go with it.
 * @param {Element} editor
 */
export function composerBox(editor) {
  const near = containerOf(editor);
  const holdsProse = (/** @type {Element} */ at) =>
    within(at, 'p, li, pre, h1, h2').some((block) => !contains(editor, block));
  if (near.matches('form, fieldset')) return near;
  return (
    ancestry(near)
      .slice(1, 4)
      .findLast(
        (at) => !at.matches('main') && !holdsProse(at) && textOf(at, `${BUTTONS}, ${EDITORS}`, 80).length < 80,
      ) ?? near
  );
}

/** @type {(element: Element) => boolean} */
export const isFilled = (element) => !/^rgba\(.*, 0\)$/.test(getComputedStyle(element).backgroundColor);

/** @param {Element} button */
export function hasSquareIcon(button) {
  const shapes = within(button, 'svg :is(rect, path, circle, line, polygon, polyline, use)');
  if (shapes.length !== 1 || !(shapes[0] instanceof SVGGeometryElement)) return false;
  const [shape] = shapes;
  const { x, y, width, height } = shape.getBBox();
  const inside = [0.15, 0.5, 0.85].flatMap((across) =>
    [0.15, 0.5, 0.85].map((down) => new DOMPoint(x + across * width, y + down * height)),
  );
  return (
    width > 0 &&
    Math.abs(width - height) < width / 10 &&
    !shape.matches('circle') &&
    inside.every((point) => shape.isPointInFill(point))
  );
}

/** @param {Element} button */
export function looksLikeStop(button) {
  const names = [button, ...within(button, '*').slice(0, 6)].flatMap((at) =>
    Array.from(at.attributes, ({ name, value }) => (/^(id|class|aria-label|title|data-.*)$/.test(name) ? value : '')),
  );
  const purposes = purposesOf([...names, textOf(button, '', 30)].join(' '));
  const isBesideEditor = ancestry(button)
    .slice(1, 6)
    .some((box) => firstWithin(box, `${EDITORS}, ${ONE_LINE_INPUTS}`) !== null);
  return (
    !isDisabled(button) &&
    (purposes.has('streaming-indicator') || (hasSquareIcon(button) && isBesideEditor && !purposes.has('copy-fallback')))
  );
}

/**
 * Send, Stop and the upload button all sit beside the composer.
 * @param {Scene} scene
 * @param {Part} purpose
 * @param {Element | undefined} box
 * @param {Set<string> | undefined} earlier the hooks of the box's buttons in another state of the page
 * @returns {Contender[]}
 */
export function boxContenders(scene, purpose, box, earlier) {
  const buttons = (box ? within(box, BUTTONS) : scene.live('form button')).filter(isVisible);
  const empty = ![...scene.editors, ...scene.oneLineEditors].some(
    (editor) => contains(box, editor) && draftOf(editor).trim() !== '',
  );
  return buttons.map((element, index) => ({
    element,
    clues: {
      ...purposeClues(scene, element, purpose),
      empty,
      first: index === 0 && textOf(element, '', 1) === '',
      last: index === buttons.length - 1,
      submit: element.getAttribute('type') === 'submit',
      filled: isFilled(element) && buttons.length > 1 && !buttons.some((other) => other !== element && isFilled(other)),
      square: hasSquareIcon(element),
      appeared: earlier !== undefined && buttonHooks(element).some((hook) => !earlier.has(hook)),
    },
  }));
}

/** @type {(button: Element) => string[]} */
export const buttonHooks = (button) =>
  ancestry(button)
    .slice(0, 3)
    .flatMap(hooksOf)
    .map((hook) => hook.selector);

/**
 * @param {Scene} scene
 * @param {Element | undefined} box
 * @returns {Contender[]}
 */
export function uploadContenders(scene, box) {
  const takesDocuments = (/** @type {Element} */ input) =>
    (input.getAttribute('accept') ?? '')
      .split(',')
      .some((kind) => !/^\s*(image|video|audio)\/|^\s*\.(png|gif|webp|jpe?g|mpo)/.test(kind));
  const inputs = scene.live('input[type="file"]').filter((input) => !isInside(input, `${DIALOGS}, ${SIDEBARS}`));
  if (inputs.length === 0) return box ? boxContenders(scene, 'upload', box, undefined) : [];
  return inputs.map((element) => ({
    element,
    clues: { input: true, documents: takesDocuments(element), near: contains(box, element) },
  }));
}

/**
 * @param {Scene} scene
 * @param {Element | undefined} box
 * @param {Element | undefined} firstTurn
 * @returns {Contender[]}
 */
export function pickerContenders(scene, box, firstTurn) {
  const buttons = scene.live(`${BUTTONS}, ${CHOOSERS}`);
  const above = firstTurn ? buttons.slice(0, buttons.length - between(buttons, firstTurn).length) : buttons;
  const pool = new Set([
    ...(box ? within(box, `${BUTTONS}, ${CHOOSERS}`) : []),
    ...above.filter((button) => !isInside(button, `${SIDEBARS}, ${DIALOGS}`)).slice(0, 60),
  ]);
  return [...pool].filter(isVisible).map((element) => {
    const text = choiceOf(element).slice(0, 60);
    const clues = { text: text !== '' && text.length < 40, name: MODEL_NAME.test(text), near: contains(box, element) };
    return { element, clues: { ...purposeClues(scene, element, 'model-picker'), ...clues } };
  });
}

/** @type {(button: Element) => string} */
export const iconOf = (button) =>
  within(button, 'svg *')
    .map((shape) => ['d', 'href', 'x', 'y'].map((name) => shape.getAttribute(name)).join())
    .join();

/**
 * @param {Scene} scene
 * @param {Element[]} bar the buttons under the newest answer
 * @param {Element[]} others buttons of the prompt and inside the answer, where Copy is the one that recurs
 * @returns {Contender[]}
 */
export function copyContenders(scene, bar, others) {
  const icons = new Set(others.map(iconOf).filter(Boolean));
  return bar.map((element, index) => ({
    element,
    clues: {
      ...purposeClues(scene, element, 'copy-fallback'),
      first: index === 0,
      twin: icons.has(iconOf(element)),
      sheets: within(element, 'svg rect').length > 0 && within(element, 'svg :is(rect, path)').length === 2,
      toggle: element.hasAttribute('aria-pressed'),
    },
  }));
}
