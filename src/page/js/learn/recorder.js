// Records what a page does during a test turn: how its text grows, and when each selector begins and ceases to match.

import { BUTTONS, buttonAround, isRendered, pageUrl } from '../core/dom.js';
import { memory } from '../core/memory.js';
import { Scene } from '../core/scene.js';
import { gatherSignals } from '../core/signals.js';
import { contains, observe, precedes } from '../core/tree.js';
import { composerBox } from '../locate/find-controls.js';
import { copiesOf, isAfter, lettersIn, nodesAfter, textNodesIn } from './prompt.js';
import { statesOfPage } from './states.js';
/** @import { TestPrompt } from './prompt.js' */
/** @import { Appearance, Part } from '../generated/rust.js' */

const ENDING_PARTS = /** @type {const} */ (['streaming-indicator', 'busy', 'working', 'finished']);
const AT_REST = /="false"|^\[[\w-]+]$|not-?(running|busy|loading)/i;
const BUSY_NAME = /stop|running|busy|loading|streaming|pending|generating|spin|progress|typing|thinking|\[disabled]$/i;
/** Sampling may take this share of the page's time. */
const SAMPLING_SHARE = 0.25;
const SAME_MOMENT_MS = 300;
const MOST_LETTERS = 20000;

/**
 * The times at which a selector matched, in milliseconds since the click. An open span has no end.
 * @typedef {{ from: number, to: number | null }} Span
 *
 * @typedef {object} Track
 * @property {string} selector
 * @property {number} rank
 * @property {Part | null} part the part of the profile that it is known as
 * @property {boolean} isStop all that it ever matched was one Stop button, outside the conversation
 * @property {Span[]} anywhere
 * @property {Span[]} afterPrompt on an element that follows our prompt or is around it
 */

export class Recording {
  /** @param {TestPrompt} prompt */
  constructor(prompt) {
    this.prompt = prompt;
    const [editor] = new Scene().control('composer').usable;
    this.composerRect = (editor ?? document.body).getBoundingClientRect();
    /** An inert copy of the page before the turn, in which a greeting can be sought later. */
    this.pageBefore = document.implementation.createHTMLDocument().importNode(document.body, true);
    /** @type {Map<string, number>} */
    this.stopSelectors = new Map();
    const shownBefore = Array.from(statesOfPage(undefined, new Map()).matches).filter(([, { elements }]) =>
      elements.some(isRendered),
    );
    this.before = new Set(shownBefore.map(([selector]) => selector));
    /** A footer below the turns is no part of an answer. */
    this.oldTexts = new Map(textNodesIn(document.body).map((node) => [node, node.data]));
    /** @type {Map<string, Track>} */
    this.tracks = new Map();
    /** @type {{ at: number, letters: string }[]} what followed the prompt, each time that it changed */
    this.texts = [];
    this.startedAt = performance.now();
    this.changedAt = 0;
    this.nextSampleAt = 0;
    this.isSampleDue = false;
    this.isOver = false;
    /** @type {string[]} an address may last for less time than lies between two looks at the tab */
    this.addresses = [];
    /** @type {{ navigation?: EventTarget }} */ (window.top ?? window).navigation?.addEventListener(
      'currententrychange',
      () => this.addresses.push(pageUrl()),
    );
    this.observer = observe(
      document.documentElement,
      { childList: true, subtree: true, attributes: true, characterData: true },
      () => this.requestSample(),
    );
  }

  get now() {
    return Math.round(performance.now() - this.startedAt);
  }

  get promptElement() {
    return copiesOf(this.prompt, this.composerRect).at(0);
  }

  requestSample() {
    if (this.isSampleDue) return;
    this.isSampleDue = true;
    // The page finishes the change that it is making first.
    setTimeout(() => {
      this.isSampleDue = false;
      if (!this.isOver) this.sample();
    }, this.nextSampleAt - this.now);
  }

  sample() {
    const at = this.now;
    const prompt = this.promptElement;
    const letters =
      prompt &&
      lettersIn(
        nodesAfter(prompt)
          .flatMap((node) => textNodesIn(node))
          .filter((node) => this.oldTexts.get(node) !== node.data),
      ).slice(0, MOST_LETTERS);
    if (letters !== undefined && letters !== this.texts.at(-1)?.letters) {
      this.texts.push({ at, letters });
      this.changedAt = at;
    }
    const seen = this.matchesNow(prompt);
    for (const [key, { selector, rank, part, isStop }] of seen) {
      const track = this.tracks.get(key) ?? { selector, rank, part, isStop, anywhere: [], afterPrompt: [] };
      this.tracks.set(key, { ...track, isStop: track.isStop && isStop });
    }
    for (const [key, track] of this.tracks) {
      const elements = seen.get(key)?.elements ?? [];
      const isMark = (/** @type {Element} */ element) =>
        prompt !== undefined && (contains(element, prompt) || isAfter(prompt, element));
      const hasChanged = extend(track.anywhere, elements.some(isRendered), at);
      extend(track.afterPrompt, elements.some(isMark), at);
      if (hasChanged && this.saysBusy(track)) this.changedAt = at;
    }
    this.nextSampleAt = at + (this.now - at) / SAMPLING_SHARE;
  }

  /**
   * @param {Element | undefined} prompt
   * @returns {Map<string, Omit<Track, 'anywhere' | 'afterPrompt'> & { elements: Element[] }>}
   */
  matchesNow(prompt) {
    const scene = new Scene();
    const { matches, stops } = statesOfPage(this.before, this.stopSelectors);
    const [editor] = scene.control('composer').usable;
    const isInTurn = (/** @type {Element} */ stop) =>
      prompt !== undefined &&
      editor !== undefined &&
      precedes(prompt, stop) &&
      precedes(stop, editor) &&
      !contains(composerBox(editor), stop);
    const pressable = stops.filter((stop) => !isInTurn(stop));
    const seen = new Map();
    for (const [selector, { rank, elements }] of matches) {
      const isStop =
        elements.every((element) => pressable.includes(buttonAround(element))) &&
        new Set(elements.map(buttonAround)).size === 1;
      seen.set(selector, { selector, rank, part: null, isStop, elements });
    }
    for (const part of ENDING_PARTS) {
      for (const selector of scene.layout.selectors[part] ?? []) {
        const isMark = (/** @type {Element} */ element) =>
          !scene.isInPrompt(element) && (isRendered(element) || element.matches(BUTTONS)) && !scene.isOnCode(element);
        const elements = (part === 'streaming-indicator' ? scene.control(part).usable : scene.all(part)).filter(
          (element) => element.matches(selector) && isMark(element),
        );
        if (elements.length > 0)
          seen.set(`${part} ${selector}`, {
            selector,
            rank: 0,
            part,
            isStop: part === 'streaming-indicator',
            elements,
          });
      }
    }
    return seen;
  }

  /**
   * Whether a selector came with the turn, and its name or its looks say that the page is working.
   * @param {Track} track
   */
  saysBusy({ selector, part, isStop }) {
    return part === null
      ? !this.before.has(selector) && (isStop || (BUSY_NAME.test(selector) && !AT_REST.test(selector)))
      : part !== 'finished';
  }

  /**
   * What the page seems to say of the turn now. It may be wrong, which the next turn shows.
   * @returns {Appearance}
   */
  get state() {
    const tracks = Array.from(this.tracks.values()).filter(
      (track) => track.anywhere.length > 0 && (track.part !== null || !this.before.has(track.selector)),
    );
    const lengthAt = (/** @type {number} */ time) => this.texts.findLast(({ at }) => at <= time)?.letters.length ?? 0;
    const isOn = (/** @type {Track} */ track) => track.anywhere.at(-1)?.to === null;
    const hasEndedLate = (/** @type {Track} */ track) =>
      !isOn(track) && lengthAt((track.anywhere.at(-1)?.to ?? 0) + SAME_MOMENT_MS) >= lengthAt(Infinity) / 2;
    const busy = tracks.filter((track) => this.saysBusy(track));
    if (busy.some((track) => isOn(track) && track.isStop)) return 'shows-stop';
    if (busy.some((track) => isOn(track) && track.part !== null)) return 'busy';
    // A name such as `thinking` may also be that of something which stays.
    if (busy.some(isOn)) return lengthAt(Infinity) > 0 && busy.some(hasEndedLate) ? 'may-have-ended' : 'busy';
    if (busy.some(hasEndedLate)) return 'ended';
    const isMarked = tracks.some((track) => track.part === 'finished' && track.afterPrompt.at(-1)?.to === null);
    return isMarked || (lengthAt(Infinity) > 0 && tracks.some(hasEndedLate)) ? 'may-have-ended' : 'silent';
  }

  stop() {
    if (!this.isOver) this.sample();
    this.isOver = true;
    this.observer.disconnect();
  }
}

/**
 * @param {Span[]} spans
 * @param {boolean} isOn
 * @param {number} at
 * @returns {boolean} whether that is a change
 */
function extend(spans, isOn, at) {
  const open = spans.at(-1)?.to === null ? spans.at(-1) : undefined;
  if (isOn && !open) spans.push({ from: at, to: null });
  if (!isOn && open) open.to = at;
  return isOn === !open;
}

/** @returns {Recording[]} oldest first */
export const recordings = () => (memory().recordings ??= []);

/** @param {TestPrompt} prompt */
export function beginRecording(prompt) {
  for (const earlier of recordings()) earlier.stop();
  recordings().push(new Recording(prompt));
}

/**
 * A page that is loaded anew forgets its recordings, and what it does from then on is all that can be had.
 * @param {TestPrompt} prompt
 */
export function recordingOf(prompt) {
  if (!recordings().some((recording) => recording.prompt.marker === prompt.marker))
    recordings().push(new Recording(prompt));
  return /** @type {Recording} */ (recordings().find((recording) => recording.prompt.marker === prompt.marker));
}

/** @param {TestPrompt} prompt */
export function turnProgress(prompt) {
  const recording = recordingOf(prompt);
  // Styles change without a mutation.
  if (!recording.isOver && recording.now >= recording.nextSampleAt) recording.sample();
  const scene = new Scene();
  return {
    signals: gatherSignals(scene, scene.newest),
    hasPrompt: recording.promptElement !== undefined,
    letters: recording.texts.at(-1)?.letters.length ?? 0,
    quietMs: recording.now - recording.changedAt,
    state: recording.state,
    addresses: recording.addresses.splice(0),
  };
}
