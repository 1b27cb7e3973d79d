// Searches of the whole document. Each walk of a long chat costs milliseconds, so selectors share them.

import { within } from './dom.js';

const SELECTOR_TOKENS = /\\.|\/\*.*?\*\/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\[\s*[\w-]*|[\]()\s>+~,]/gs;

/**
 * The selectors of a comma-separated list, each with an attribute that all of its matches have, if it names one.
 * @param {string} list
 */
function splitSelectors(list) {
  const selectors = [];
  let [start, depth, attribute] = [0, 0, ''];
  for (const { 0: token, index } of `${list},`.matchAll(SELECTOR_TOKENS)) {
    if (depth === 0 && token === ',') {
      selectors.push({ selector: list.slice(start, index).trimStart(), attribute });
      start = index + 1;
    }
    if (depth === 0 && /^[\s>+~,]$/.test(token)) attribute = '';
    if (depth === 0 && /^\[[a-z][\w-]*$/.test(token) && /[\]=~^$*]/.test(list[index + token.length])) attribute = token.slice(1);
    if (token === '(' || token.startsWith('[')) depth += 1;
    if (token === ')' || token === ']') depth -= 1;
  }
  return selectors;
}

/** Remembers its results, so it must not outlive the call that made it. */
export class Search {
  /** @type {Map<string, Element[]>} */
  results = new Map();

  /**
   * @param {string} selector
   * @param {string} [attribute] one that every match has
   * @returns {Element[]}
   */
  one(selector, attribute = '') {
    let found = this.results.get(selector);
    if (!found) {
      // Many selectors of a profile ask for these attributes. An invalid one must still throw.
      const isShared = /^(role|data-test-?id)$/.test(attribute) && isSelector(selector);
      found = isShared ? this.one(`[${attribute}]`).filter((element) => element.matches(selector)) : within(document, selector);
      this.results.set(selector, found);
    }
    return found;
  }

  /**
   * As `querySelectorAll`, for which Chrome would try every selector of the list on every element.
   * @param {string} list
   */
  all(list) {
    const hits = splitSelectors(list).map(({ selector, attribute }) => this.one(selector, attribute)).filter((found) => found.length > 0);
    const most = hits.reduce((a, b) => (b.length > a.length ? b : a), []);
    return hits.length < 2 || new Set(hits.flat()).size === most.length ? most : this.one(list);
  }
}

/** @param {string} selector */
export function isSelector(selector) {
  try {
    document.createDocumentFragment().querySelector(selector);
    return true;
  } catch {
    return false;
  }
}
