// Typing, attaching and pressing Send.

import {
  choiceOf,
  containerOf,
  draftOf,
  draftState,
  isDisabled,
  isRendered,
  isSpinning,
  outermost,
  pageUrl,
} from '../core/dom.js';
import { pillSelector } from '../core/profile.js';
import { Scene } from '../core/scene.js';
import { gatherSignals } from '../core/signals.js';
import { contentOf, firstWithin, lastChildOf, within } from '../core/tree.js';
import { watchClick } from '../turn/click.js';
import { activeTools, showsTemporary } from './modes.js';
import { guardRealInput, press, pressButton, settle } from './press.js';
/** @import { Expected, Insert, Part, Press, Typed } from '../generated/rust.js' */

/** Sites turn a longer paste into an attachment. */
const PASTE_CHARS = 4000;

/**
 * @param {Scene} scene
 * @param {Part} part
 */
function controlState(scene, part) {
  const { usable, fallback } = scene.control(part);
  return usable.length === 1
    ? { covered: scene.isCovered(usable[0]), disabled: isDisabled(usable[0]), fallback }
    : null;
}

/** @type {(scene: Scene) => Element[]} */
const attachmentsOf = (scene) => outermost(scene.shown('attachment')).filter((chip) => !scene.isInPrompt(chip));

/** @type {(scene: Scene) => string | null} */
const pickerLabel = (scene) => scene.control('model-picker').usable.map(choiceOf)[0] ?? null;

export function composerState() {
  const scene = new Scene();
  const editor = scene.control('composer').usable[0];
  const progress = editor ? within(containerOf(editor), '[role="progressbar"], progress') : [];
  const chips = attachmentsOf(scene);
  const isBusy = (/** @type {Element} */ chip) =>
    chip.matches('[aria-busy="true"]') ||
    firstWithin(chip, '[role="progressbar"], [aria-busy="true"]') !== null ||
    isSpinning(chip);
  return {
    signals: gatherSignals(scene, scene.newest),
    composer: controlState(scene, 'composer'),
    draft: editor ? draftState(editor) : null,
    send: controlState(scene, scene.layout.submit === 'enter' ? 'composer' : 'send-button'),
    attachments: chips.length,
    uploading: [...progress, ...scene.all('attachment-busy')].some(isRendered) || chips.some(isBusy),
    picker: pickerLabel(scene),
    tools: activeTools(scene),
  };
}

/** @type {(editor: Element) => editor is HTMLTextAreaElement | HTMLInputElement} */
const isField = (editor) => editor instanceof HTMLTextAreaElement || editor instanceof HTMLInputElement;

/** Focuses the composer and selects all of it. */
function focusComposer() {
  const editor = new Scene().control('composer').usable[0];
  if (!(editor instanceof HTMLElement)) return undefined;
  editor.focus({ preventScroll: true });
  if (isField(editor)) editor.select();
  else getSelection()?.selectAllChildren(editor);
  return editor;
}

export const selectDraft = () => void focusComposer();

/** @param {string} line */
function paragraph(line) {
  const block = document.createElement('p');
  block.append(line || document.createElement('br'));
  return block;
}

/** A write takes several steps, and stops when a later one begins, such as the one that takes it back. */
let latestWrite = 0;

/**
 * Replaces the draft. No key is ever pressed, since Enter sends.
 * @param {string} text
 * @param {Insert} method
 */
export async function writeDraft(text, method) {
  const editor = focusComposer();
  if (!editor) return;
  const write = ++latestWrite;
  const announce = () =>
    editor.dispatchEvent(new InputEvent('input', { bubbles: true, composed: true, inputType: 'insertText' }));
  if (isField(editor)) {
    // This world has the native setter, whatever the page's framework has put in its place.
    editor.value = text;
    announce();
    return;
  }
  if (draftOf(editor) !== '' || within(editor, pillSelector()).length > 0) {
    editor.replaceChildren(paragraph(''));
    await settle();
  }
  if (write !== latestWrite) return;
  if (method === 'paste') await pasteInto(editor, text, write);
  else if (method === 'line-breaks') replaceWithBreaks(editor, text);
  else if (text !== '') await replaceWithLines(editor, text);
  announce();
  await settle();
}

/**
 * An editor takes a change within one paragraph for typing and applies its Markdown rules, and takes a new blank
 * paragraph for Enter. A last line of filler, removed in a second step, makes the change neither.
 * @param {HTMLElement} editor
 * @param {string} text
 */
async function replaceWithLines(editor, text) {
  const lines = document.createDocumentFragment();
  const filler = text.endsWith('x') ? 'y' : 'x';
  for (const line of [...text.split('\n'), filler]) lines.append(paragraph(line));
  editor.replaceChildren(lines);
  await settle();
  if (contentOf(lastChildOf(editor)) === filler) lastChildOf(editor)?.remove();
}

/**
 * For an editor that has no paragraphs.
 * @param {HTMLElement} editor
 * @param {string} text
 */
function replaceWithBreaks(editor, text) {
  // Else the site would read the text without its indentation.
  if (getComputedStyle(editor).whiteSpace === 'normal') editor.style.whiteSpace = 'pre-wrap';
  const lines = document.createDocumentFragment();
  for (const [index, line] of text.split('\n').entries())
    lines.append(...(index > 0 ? [document.createElement('br')] : []), line);
  editor.replaceChildren(lines);
}

/**
 * @param {HTMLElement} editor
 * @param {string} text
 * @param {number} write
 */
async function pasteInto(editor, text, write) {
  for (const piece of text.match(new RegExp(`.{1,${PASTE_CHARS}}`, 'gsu')) ?? []) {
    if (write !== latestWrite) return;
    const clipboardData = new DataTransfer();
    clipboardData.setData('text/plain', piece);
    editor.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
    await settle();
  }
}

/**
 * Checks and clicks in one step, so that nothing can change in between. Real input is checked again as it arrives.
 * @param {Expected} expected
 * @returns {Press}
 */
export function pressSend({ sessionId, url, text, attachments, picker, tools, isTemporary, isNewChat }) {
  const scene = new Scene();
  const [editor] = scene.control('composer').usable;
  const isByEnter = scene.layout.submit === 'enter';
  const buttons = isByEnter ? [editor] : scene.control('send-button').usable;
  const isAsRecorded = () =>
    pageUrl() === url &&
    editor !== undefined &&
    draftState(editor).text === text &&
    attachmentsOf(scene).length === attachments;
  if (
    !isAsRecorded() ||
    (picker !== null && pickerLabel(scene) !== picker) ||
    buttons.length !== 1 ||
    isDisabled(buttons[0])
  )
    return { kind: 'none' };
  if (
    activeTools(scene).join() !== tools.join() ||
    (isTemporary && !showsTemporary()) ||
    (isNewChat && scene.userTurns.length > 0)
  )
    return { kind: 'none' };
  watchClick(scene, sessionId, text);
  if (!isByEnter) return pressButton(scene, buttons[0], isAsRecorded);
  focusComposer();
  // Enter would replace a selection.
  if (isField(editor)) editor.selectionStart = editor.value.length;
  else getSelection()?.collapseToEnd();
  guardRealInput(editor, isAsRecorded);
  return { kind: 'enter' };
}

export function uploadInput() {
  return new Scene().control('upload').usable.find((element) => element.matches('input[type="file"]'));
}

export async function removeAttachments() {
  for (let left = attachmentsOf(new Scene()).length; left > 0; left -= 1) {
    new Scene().all('attachment-remove').slice(-1).forEach(press);
    await settle();
  }
}

/**
 * Clears the composer, unless a person has added to it or taken the tab elsewhere.
 * @param {Typed} typed
 */
export async function takeBack({ url, text }) {
  const [editor] = new Scene().control('composer').usable;
  const now = editor ? draftState(editor).text : '';
  const isSamePage = pageUrl().split(/[?#]/)[0] === url.split(/[?#]/)[0];
  if (!isSamePage || (text !== null && now !== text && now.trim() !== '')) return false;
  await writeDraft('', 'replace');
  await removeAttachments();
  return true;
}

/** Drops the page's listeners. One for `beforeunload` would raise a dialog, and with it our tab, over the person's. */
export function releasePage() {
  document.open();
  document.close();
}
