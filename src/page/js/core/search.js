// Searches of the whole document. Each walk of a long chat costs milliseconds, so selectors share them.

import { outermost } from './dom.js';
import { testIdAttribute } from './profile.js';
import { firstWithin, precedes, within } from './tree.js';

/** Most selectors of a profile ask for one of these, or for something in a form. One walk finds them all. */
const indexedAttributes = () => ['role', 'aria-modal', testIdAttribute];
const INDEX_KEY = /^(?:form|dialog)(?=[\s[:.#,>+~]|$)|^\[([\w-]+)(?:(?:="[^"\\]*")?]|(?=[=~^$*]))/;
const INSIDE_FORM = /^form(?:\[[\w-]+]|:not\(\[[\w-]+]\))* +[\w[.#]/;
/** Comparing the positions of more elements takes longer than a walk. */
const MOST_SORTED = 12;
/** An escape, a comment, a whole attribute selector, a string, a bracket or a separator. */
const SELECTOR_TOKENS =
  /\\.|\/\*.*?\*\/|\[[^\]"'\\/]*(?:"[^"\\]*")?]|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[[\]()\s>+~,]/gs;

/** @typedef {{ selector: string, key: string }} Selector `key` lists all of its matches in the index, unless it is empty */

/** @param {string} text */
function keyAtStartOf(text) {
  const [key = '', attribute] = INDEX_KEY.exec(text) ?? [];
  if (!attribute) return key;
  if (!indexedAttributes().includes(attribute)) return '';
  return key.endsWith(']') ? key : `[${attribute}]`;
}

/**
 * The selectors of a comma-separated list.
 * @param {string} list
 * @returns {Selector[]}
 */
function splitSelectors(list) {
  const selectors = [];
  let [start, depth, key] = [0, 0, keyAtStartOf(list)];
  for (const { 0: token, index } of `${list},`.matchAll(SELECTOR_TOKENS)) {
    if (depth === 0 && token === ',') {
      selectors.push({ selector: list.slice(start, index).trimStart(), key });
      start = index + 1;
    }
    if (depth === 0 && token.length === 1 && !'[]()'.includes(token)) key = keyAtStartOf(list.slice(index + 1));
    if (depth === 0 && token[0] === '[') key ||= keyAtStartOf(list.slice(index));
    if (token === '(' || token === '[') depth += 1;
    if (token === ')' || token === ']') depth -= 1;
  }
  return selectors;
}

/** Remembers its results, so it must not outlive the call that made it. */
export class Search {
  /** @type {Map<string, Element[]>} */
  results = new Map();
  /** @type {Map<string, Element[]> | undefined} */
  index;

  /**
   * The elements with an indexed tag, `[attribute]` or `[attribute="value"]`, in document order.
   * @param {string} key
   */
  indexed(key) {
    if (!this.index) {
      const index = (this.index = new Map());
      /** @type {(key: string, element: Element) => unknown} */
      const add = (its, element) => index.get(its)?.push(element) ?? index.set(its, [element]);
      const attributes = indexedAttributes();
      for (const element of within(document, `form, dialog, [${attributes.join('], [')}]`)) {
        add(element.localName, element);
        for (const name of attributes) {
          const value = element.getAttribute(name);
          if (value === null) continue;
          add(`[${name}]`, element);
          add(`[${name}="${value}"]`, element);
        }
      }
    }
    return this.index.get(key) ?? [];
  }

  /**
   * The matches of a selector that needs no walk of its own.
   * @param {Selector} wanted
   */
  known({ selector, key }) {
    if (this.results.has(selector)) return this.results.get(selector);
    if (selector === key) return this.indexed(key);
    // An invalid selector must still throw.
    if (!(key || INSIDE_FORM.test(selector)) || !isSelector(selector)) return undefined;
    const found = key
      ? this.indexed(key).filter((element) => element.matches(selector))
      : outermost(this.indexed('form')).flatMap((form) => within(form, selector));
    this.results.set(selector, found);
    return found;
  }

  /** @param {Selector} wanted */
  one(wanted) {
    const found = this.known(wanted) ?? within(document, wanted.selector);
    this.results.set(wanted.selector, found);
    return found;
  }

  /**
   * As `querySelectorAll`, for which Chrome would try every selector of the list on every element.
   * @param {string} list
   */
  all(list) {
    const hits = splitSelectors(list)
      .map((wanted) => this.one(wanted))
      .filter((found) => found.length > 0);
    if (hits.length < 2) return hits[0] ?? [];
    const [each, most] = [new Set(hits.flat()), hits.reduce((a, b) => (b.length > a.length ? b : a))];
    if (each.size === most.length) return most;
    return each.size <= MOST_SORTED ? [...each].toSorted((a, b) => (precedes(a, b) ? -1 : 1)) : within(document, list);
  }

  /**
   * Whether any match passes a test. The first one mostly does, and the walk then ends there.
   * @param {string} list
   * @param {(element: Element) => boolean} test
   */
  some(list, test) {
    return splitSelectors(list).some((wanted) => {
      if (!this.known(wanted)) {
        const first = firstWithin(document, wanted.selector);
        if (!first) this.results.set(wanted.selector, []);
        else if (test(first)) return true;
      }
      return this.one(wanted).some(test);
    });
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
