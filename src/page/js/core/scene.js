// Which layout the page has, and which elements each part of the profile means.

import {
  BUTTONS,
  CREDENTIALS,
  DIALOGS,
  EDITORS,
  ONE_LINE_INPUTS,
  ancestry,
  anyOf,
  buttonAround,
  containerOf,
  isA,
  isCodeButton,
  isInside,
  isRendered,
  isVisible,
  outermost,
  textOf,
} from './dom.js';
import { layouts } from './profile.js';
import { Search } from './search.js';
import { matchesIn, surroundingsOf } from './surroundings.js';
import { closest, contains, elementAt, precedes, within } from './tree.js';
/** @import { Part } from '../generated/rust.js' */

/** Below this, a walk of the whole page costs less than leaving the earlier turns out. */
const FEWEST_TURNS_SKIPPED = 30;

/** One look at the page. Results are cached, so a scene must not outlive the call that made it. */
export class Scene {
  /**
   * @param {Element[]} [roots] where to search instead of the whole document, in document order
   * @param {number} [layoutIndex] when it is already known
   */
  constructor(roots, layoutIndex) {
    this.roots = roots;
    this.search = new Search();
    /** @type {Element[]} alerts that were on the page before our click, and so are about no turn of ours */
    this.oldAlerts = [];
    /** @type {Map<string, any>} */
    this.cache = new Map();
    this.stale = this.query([...new Set(layouts.flatMap((layout) => layout.selectors.stale ?? []))].join());
    this.layoutIndex = layoutIndex ?? this.recognise();
    this.layout = layouts[this.layoutIndex];
  }

  /**
   * @template T
   * @param {string} key
   * @param {() => T} compute
   * @returns {T}
   */
  once(key, compute) {
    if (!this.cache.has(key)) this.cache.set(key, compute());
    return this.cache.get(key);
  }

  /**
   * @param {string} selector
   * @returns {Element[]}
   */
  query(selector) {
    if (!selector) return [];
    if (!this.roots) return this.search.all(selector);
    return this.roots.flatMap((root) => (root.matches(selector) ? [root] : []).concat(within(root, selector)));
  }

  /**
   * Matches in the live region: stale chats that stay mounted do not count.
   * @param {string} selector
   * @returns {Element[]}
   */
  live(selector) {
    return this.once(`live ${selector}`, () => this.withoutStale(this.query(selector)));
  }

  /** @param {Element[]} elements */
  withoutStale(elements) {
    return this.stale.length === 0
      ? elements
      : elements.filter((element) => !this.stale.some((region) => contains(region, element)));
  }

  /**
   * As `live`, for a caller that has no use for what is between the chat's first prompt and `start`.
   * @param {Element | undefined} start
   * @param {string} selector
   */
  liveFrom(start, selector) {
    const [first] = this.userTurns;
    const isWorthIt =
      start && selector && !this.roots && this.userTurns.length >= FEWEST_TURNS_SKIPPED && precedes(first, start);
    const pieces = isWorthIt && surroundingsOf(first, start);
    return pieces ? this.withoutStale(matchesIn(pieces, selector)) : this.live(selector);
  }

  /**
   * As `live`, for notices. One in an earlier turn is about that turn, unless a dialog is there too.
   * @param {Element | undefined} start
   * @param {string} selector
   */
  noticesFrom(start, selector) {
    const { feed } = this;
    const touchesFeed = (/** @type {Element} */ element) => contains(feed, element) || contains(element, feed ?? null);
    const isPlain = this.once(
      'plain feed',
      () => contains(feed, this.userTurns[0] ?? null) && ![...this.live(DIALOGS), ...this.oldAlerts].some(touchesFeed),
    );
    return this.liveFrom(isPlain ? start : undefined, selector);
  }

  /**
   * Whether a click on the element would land on something outside its own container.
   * @param {Element} element
   */
  isCovered(element) {
    if (isInside(element, '[inert]')) return true;
    const box = element.getBoundingClientRect();
    const hit = elementAt(box.left + box.width / 2, box.top + box.height / 2);
    if (hit && !contains(hit, element)) return !contains(element, hit) && !contains(containerOf(element), hit);
    // Off screen, or unreachable by the pointer: only a modal says that something is in the way.
    const modals = this.search.all('dialog:modal, [aria-modal="true"]').filter(isVisible);
    return modals.length > 0 && !modals.some((modal) => contains(modal, element));
  }

  /** The layout with the most parts on show; a tie goes to the newer one, and no match to the union. */
  recognise() {
    let best = { index: layouts.length - 1, score: 0 };
    for (const [index, layout] of layouts.entries()) {
      const weight = (/** @type {Part} */ part) => (part === 'landmark' ? 3 : 1);
      const parts = /** @type {Part[]} */ (Object.keys(layout.identifying)).toSorted((a, b) => weight(b) - weight(a));
      // Counting down from the most it could score, a layout is dropped as soon as it cannot win.
      let score = parts.reduce((sum, part) => sum + weight(part), 0);
      for (const part of parts) {
        const counts = (/** @type {Element} */ element) =>
          (part === 'upload' || isRendered(element)) && this.withoutStale([element]).length > 0;
        if (score > best.score && !layout.identifying[part]?.some((selector) => this.search.some(selector, counts)))
          score -= weight(part);
      }
      if (score > best.score) best = { index, score };
    }
    return best.index;
  }

  /** @param {...Part} parts */
  selector(...parts) {
    return parts.flatMap((part) => this.layout.selectors[part] ?? []).join();
  }

  /** @param {Part} part */
  all(part) {
    return this.live(this.selector(part));
  }

  /** @param {Part} part */
  shown(part) {
    return this.all(part).filter(isRendered);
  }

  /**
   * The matches of a part that `accept` takes. Fallbacks serve only when no proper selector finds anything usable.
   * @param {Part} part
   * @param {(elements: Element[]) => Element[]} accept
   * @param {(element: Element) => boolean} isUsable
   * @param {Element} [start] nothing before it is accepted
   * @returns {Found}
   */
  locate(part, accept, isUsable, start) {
    const tiers = [this.layout.selectors, this.layout.fallbacks].map((lists) => lists[part] ?? []);
    /** @type {Found} */
    let found = { selectors: [], matches: [], usable: [], fallback: false };
    for (const selectors of tiers) {
      const matches = accept(start ? this.liveFrom(start, selectors.join()) : this.live(selectors.join()));
      const usable = matches.filter(isUsable);
      if (usable.length > 0 || (matches.length > 0 && found.matches.length === 0)) {
        found = { selectors, matches, usable, fallback: selectors === tiers[1] };
      }
      if (usable.length > 0) break;
    }
    return found;
  }

  /**
   * A control outside the conversation: editors and buttons inside turns or approval cards are decoys.
   * @param {Part} part
   * @returns {Found}
   */
  control(part) {
    return this.once(`control ${part}`, () => {
      const decoys = this.selector('user-turn', 'approval', 'stand-in');
      const answers = this.layout.climbToAnswer ? '' : this.selector('response-feed');
      const stopLabel = this.layout.stopLabelAttribute;
      /** @param {Element} element */
      const isGenuine = (element) => {
        if (isInside(element, decoys) || isInside(element, answers)) return false;
        if (part === 'composer') return element.getAttribute('aria-hidden') !== 'true';
        if (!stopLabel || !element.hasAttribute(stopLabel)) return true;
        return (
          (element.getAttribute(stopLabel) === element.getAttribute('aria-label')) === (part === 'streaming-indicator')
        );
      };
      // A wrapper and its button may both match, and the button is the one to press.
      const accept = (/** @type {Element[]} */ elements) =>
        elements.filter(isGenuine).filter((element, index, kept) => !contains(element, kept[index + 1] ?? null));
      const found = this.locate(
        part,
        accept,
        (element) => element.matches('input[type="file"]') || isVisible(buttonAround(element)),
      );
      // Selectors are ranked, so two elements are rivals only when the same selector finds both.
      const best = found.selectors.find((selector) => found.usable.some((element) => element.matches(selector)));
      return { ...found, usable: found.usable.filter((element) => isA(element, best ?? '')) };
    });
  }

  /** @returns {Found} */
  get answers() {
    /** @param {Element[]} matches */
    const accept = (matches) => {
      const [body, notText] = [this.selector('answer-body'), this.selector('not-text')];
      // A selector for the text itself may also match thinking that is drawn alike.
      const isAside = (/** @type {Element} */ turn) => isA(turn, body) && isInside(turn, notText);
      const turns = outermost(matches).filter(
        (turn) => !isAside(turn) && !(this.layout.userLabel && this.hasUserLabel(turn)),
      );
      if (!this.layout.greeting) return turns;
      return this.userTurns.length > 0 ? between(turns, this.userTurns[0]) : [];
    };
    return this.once('answers', () => this.locate('response-feed', accept, isRendered));
  }

  /** @returns {Element[]} */
  get answerTurns() {
    if (!this.layout.climbToAnswer) return this.answers.usable;
    const climb = (/** @type {Element} */ marker) =>
      ancestry(marker).find((at) => textOf(at, BUTTONS, 1) !== '') ?? marker;
    return this.once('climbed', () => [...new Set(this.answers.usable.map(climb))]);
  }

  /** @returns {Element[]} */
  get userTurns() {
    const accept = (/** @type {Element[]} */ matches) => outermost(matches).filter((turn) => this.hasUserLabel(turn));
    return this.once('users', () => this.locate('user-turn', accept, isRendered).usable);
  }

  /**
   * On some sites, only a name tells a prompt from an answer.
   * @param {Element} turn
   */
  hasUserLabel(turn) {
    const label = this.layout.userLabel;
    return (
      !label ||
      within(turn, label.selector)
        .slice(0, 1)
        .some((name) => textOf(name) === label.text)
    );
  }

  /** @param {Element} element */
  isInPrompt(element) {
    const turn = this.selector('user-turn') ? closest(element, this.selector('user-turn')) : null;
    return turn !== null && this.hasUserLabel(turn);
  }

  /**
   * The turns that follow a user turn and come before the next one.
   * @param {Element} user
   */
  answersTo(user) {
    const next = this.userTurns[this.userTurns.indexOf(user) + 1];
    return { next, answers: between(this.answerTurns, user, next) };
  }

  /** The last user turn and the answers to it; without user turns, the last answer. */
  get newest() {
    const user = this.userTurns.at(-1);
    return { user, answers: user ? this.answersTo(user).answers : this.answerTurns.slice(-1) };
  }

  /**
   * The marks of a part that belong to `turn`: around it, in it, or after it and before `next`.
   * Sites put action bars in all three places, so document order is the one rule that fits them all.
   * @param {Part} part
   * @param {Element} turn
   * @param {Element} [next]
   */
  marksOf(part, turn, next) {
    const selector = this.selector(part);
    const around = selector ? closest(turn, selector) : null;
    const after = between(this.liveFrom(next ? undefined : turn, selector), turn, next).filter(
      (mark) => !this.isInPrompt(mark),
    );
    return around ? [around, ...after] : after;
  }

  /**
   * Copy buttons of answers, not of user turns or code blocks.
   * @param {Element | undefined} answer
   * @param {Element} [next]
   */
  copyButtons(answer, next) {
    /** @param {Element[]} buttons */
    const accept = (buttons) =>
      (answer ? between(buttons, answer, next) : buttons.slice(-1)).filter(
        (button) => !this.isInPrompt(button) && !this.isOnCode(button),
      );
    // Sites show action bars on hover in every way there is, and a hidden button still takes a click.
    return this.locate(
      'copy-fallback',
      accept,
      (button) => answer !== undefined || ancestry(button).slice(0, 4).some(isRendered),
      next ? undefined : answer,
    );
  }

  /**
   * Whether a button belongs to a block of code, and not to the answer as a whole.
   * @param {Element} element
   */
  isOnCode(element) {
    return (
      isInside(element, anyOf('pre', this.selector('code-block'))) ||
      (isInside(element, BUTTONS) && isCodeButton(buttonAround(element)))
    );
  }

  /**
   * The blocks of an answer that hold its text.
   * @param {Element} answer
   */
  bodiesOf(answer) {
    const selector = this.selector('answer-body');
    // A site may draw its own notice as it draws an answer.
    const skip = this.selector('not-text', 'error', 'interrupted');
    return isA(answer, selector)
      ? [answer]
      : outermost(within(answer, selector).filter((body) => !isInside(body, skip) && isRendered(body)));
  }

  /** Every visible multi-line editor, whatever the profile says. */
  get editors() {
    return this.once('editors', () =>
      outermost(this.live(EDITORS)).filter(
        (editor) => editor.getAttribute('aria-hidden') !== 'true' && isVisible(editor),
      ),
    );
  }

  /** The visible one-line inputs that are not for searching or signing in. */
  get oneLineEditors() {
    const isForSearch = (/** @type {Element} */ input) =>
      isInside(input, 'search, [role="search"], [role="combobox"], [role="searchbox"]');
    return this.live(CREDENTIALS).some(isVisible)
      ? []
      : this.live(ONE_LINE_INPUTS).filter((input) => isVisible(input) && !isForSearch(input));
  }

  /**
   * The element that holds the conversation and not the composer.
   * @returns {Element | undefined}
   */
  get feed() {
    return this.once('feed', () => {
      const turn = this.userTurns.at(-1) ?? this.answerTurns.at(-1);
      const composer = this.control('composer').usable[0] ?? this.editors.at(-1) ?? null;
      const chain = turn ? ancestry(turn) : [];
      return chain.findLast(
        (at, index) => !contains(at, composer) && !at.matches('main') && !chain[index - 1]?.matches('main'),
      );
    });
  }
}

/**
 * @typedef {object} Found
 * @property {string[]} selectors the tier that matched
 * @property {Element[]} matches
 * @property {Element[]} usable
 * @property {boolean} fallback
 */

/**
 * The elements inside or after `start` and before `end`. Comparing positions is slow in long lists, least so near their
 * end, so this steps back from there and then bisects.
 * @param {Element[]} elements in document order
 * @param {Element} start
 * @param {Element} [end]
 */
export function between(elements, start, end) {
  /** @param {Element} bound */
  const firstAfter = (bound) => {
    let [low, high] = [0, elements.length];
    for (let step = 1; low === 0 && high > step; step *= 2) {
      if (precedes(bound, elements[high - step])) high -= step;
      else low = high - step + 1;
    }
    while (low < high) {
      const middle = (low + high) >> 1;
      if (precedes(bound, elements[middle])) high = middle;
      else low = middle + 1;
    }
    return low;
  };
  return elements.slice(firstAfter(start), end && firstAfter(end)).filter((element) => !end || !contains(element, end));
}
