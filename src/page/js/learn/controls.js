// What `learn` must know of the place that a composer is in.

import { EDITORS, ONE_LINE_INPUTS, isVisible } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { firstWithin, within } from '../core/tree.js';
import { hooksOf, positionalSelectors } from '../locate/hooks.js';

/** A selector for the frame of our own origin that holds an editor, on a page that has none outside it. */
export function chatFrame() {
  const holdsEditor = (/** @type {Element} */ frame) =>
    frame instanceof HTMLIFrameElement &&
    isVisible(frame) &&
    Boolean(frame.contentDocument?.querySelector(`${EDITORS}, ${ONE_LINE_INPUTS}`));
  const frame = new Scene().editors.length === 0 ? within(document, 'iframe').find(holdsEditor) : undefined;
  const options = frame ? [...hooksOf(frame), ...positionalSelectors(frame)] : [];
  return options.find(({ selector }) => within(document, selector).length === 1)?.selector;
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
