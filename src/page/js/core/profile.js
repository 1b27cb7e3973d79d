// The vendor's profile, as Rust hands it over.

import { holdsRecordedPrompt } from './memory.js';
import { chooseTree } from './tree.js';

/** @import { Layout } from '../generated/rust.js' */

/**
 * The layouts that may appear, and last their union.
 * @type {Layout[]}
 */
export let layouts = [];

/** Sites spell it in two ways. */
export let testIdAttribute = 'data-testid';

/** @param {string} json */
export function setLayouts(json) {
  testIdAttribute = json.includes('[data-testid') ? 'data-testid' : 'data-test-id';
  layouts = JSON.parse(json);
  const { shadowRoots, feedOrder, selectors } = anyLayout();
  const prompts = selectors['user-turn']?.join();
  /** @param {Element} row */
  const holdsPrompt = (row) =>
    prompts ? row.matches(prompts) || row.querySelector(prompts) !== null : holdsRecordedPrompt(row);
  chooseTree(shadowRoots, feedOrder ? { ...feedOrder, holdsPrompt } : undefined);
}

/** @returns {Layout} */
export function anyLayout() {
  return layouts[layouts.length - 1];
}

/** Every selector of the profile's parts. */
export function allSelectors() {
  return layouts.flatMap((layout) => [layout.selectors, layout.fallbacks, layout.hints].flatMap(Object.values)).flat();
}

/** What holds an answer's text, in any layout. */
export function answerTextSelector() {
  const { selectors } = anyLayout();
  return (selectors['answer-body'] ?? selectors['response-feed'] ?? []).join();
}

/** The pill of a tool, in any layout. Some sites put it into the composer's text. */
export const pillSelector = () => anyLayout().selectors['active-tool']?.join() ?? '';
