// What `learn` must know of the place that a composer is in.

import { BUTTONS, EDITORS, ONE_LINE_INPUTS, isSpinning, isVisible, textOf } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { firstWithin, within } from '../core/tree.js';
import { hooksOf, positionalSelectors } from '../locate/hooks.js';

const TEXT_BOXES = `${EDITORS}, ${ONE_LINE_INPUTS}`;

/** @type {(root: Document | ShadowRoot) => boolean} */
const hasEditorInRoots = (root) =>
  Array.from(root.querySelectorAll('*')).some(
    ({ shadowRoot }) => shadowRoot && (shadowRoot.querySelector(TEXT_BOXES) !== null || hasEditorInRoots(shadowRoot)),
  );

/** Where a page has a text box, if not in this document itself. Only a frame of our own origin counts. */
export function editorPlace() {
  const holdsEditor = (/** @type {Element} */ frame) =>
    frame instanceof HTMLIFrameElement && isVisible(frame) && Boolean(frame.contentDocument?.querySelector(TEXT_BOXES));
  const hasOwn = new Scene().editors.length > 0;
  const frame = hasOwn ? undefined : within(document, 'iframe').find(holdsEditor);
  const options = frame ? [...hooksOf(frame), ...positionalSelectors(frame)] : [];
  return {
    frame: options.find(({ selector }) => within(document, selector).length === 1)?.selector,
    isOutsideFrames: hasOwn && frameElement === null,
    isInShadowRoot: !hasOwn && hasEditorInRoots(document),
  };
}

/** @param {string} selector */
export function describeComposer(selector) {
  const editor = new Scene().live(selector).find(isVisible);
  const isPlain = editor instanceof HTMLElement && editor.isContentEditable && firstWithin(editor, 'p, div') === null;
  return {
    isPlain,
    isOneLine: editor instanceof HTMLInputElement,
    isInShadowRoot: editor?.getRootNode() instanceof ShadowRoot,
  };
}

/** Whether a page that has no composer may yet get one, as a splash screen does. */
export function isLoading() {
  const text = textOf(document.body, '', 200);
  const isBare = text.length < 200 && !within(document.body, `${BUTTONS}, input`).some(isVisible);
  const showsProgress = within(document.body, 'progress, [role="progressbar"], [aria-busy="true"]').some(isVisible);
  return showsProgress || isSpinning(document.body) || (isBare && !/\b[45]0\d\b|not found/i.test(text));
}
