// The vendor's profile, as Rust hands it over.

import { enterShadowRoots } from './shadow-roots.js';

/**
 * @typedef {Record<string, string[] | undefined>} Lists selectors by part
 *
 * @typedef {object} Layout
 * @property {Lists} identifying
 * @property {Lists} selectors
 * @property {Lists} fallbacks
 * @property {Lists} hints
 * @property {{ selector: string, attribute: string }[]} turnId
 * @property {string | null} mathAttribute
 * @property {string | null} stopLabelAttribute
 * @property {boolean} climbToAnswer
 * @property {boolean} shadowRoots
 * @property {boolean} greeting
 * @property {{ selector: string, text: string } | null} userLabel
 * @property {'click' | 'mouse' | 'enter'} submit
 * @property {'marker' | 'sign-end' | 'quiet'} finishedBy
 * @property {string | null} citationAttribute
 * @property {Record<string, ToolRow | undefined>} tools
 * @property {string[]} planLabels
 * @property {string[]} temporaryLabels
 *
 * @typedef {{ label: string, row: string | null, pill: string | null, submenu: string | null }} ToolRow
 */

export const FEATURES = ['composer', 'send-button', 'model-picker', 'upload', 'response-feed', 'copy-fallback', 'streaming-indicator'];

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
  if (anyLayout().shadowRoots) enterShadowRoots();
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
