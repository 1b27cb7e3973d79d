// Records what a page does during a turn: how its text grows, and when each selector begins and ceases to match.

import { BUTTONS, DIALOGS, SIDEBARS, buttonAround, isInside, isRendered, pageUrl } from '../core/dom.js';
import { memory } from '../core/memory.js';
import { Scene } from '../core/scene.js';
import { gatherSignals } from '../core/signals.js';
import { chooseTree, closest, contains, firstWithin, observe, parentOf, precedes, targetOf } from '../core/tree.js';
import { composerBox, looksLikeStop } from '../locate/find-controls.js';
import { feedOrderOf } from './feed-order.js';
import { OwnPrompt } from './own-prompt.js';
import { isAfter, isTestPrompt, lettersIn, nodesAfter, textNodesIn } from './prompt.js';
import { statesOfPage } from './states.js';
/** @import { Appearance, Part, RecordedPrompt } from '../generated/rust.js' */

const ENDING_PARTS = /** @type {const} */ (['streaming-indicator', 'busy', 'working', 'finished']);
const AT_REST = /="false"|^\[[\w-]+]$|not-?(running|busy|loading)/i;
const BUSY_NAME = /stop|running|busy|loading|streaming|pending|generating|spin|progress|typing|thinking|\[disabled]$/i;
/** Sampling may take this share of the page's time. */
const SAMPLING_SHARE = 0.25;
/** The same once the profile is seen to follow the answer, so that only its ending may yet be lost. */
const FOLLOWED_SHARE = 0.03;
/** Such a turn is sampled only on request once a sample takes this long. */
const SLOW_SAMPLE_MS = 50;
/** For this long after the click, every change is sampled until the prompt shows, since a quick answer's Stop is brief. */
const OPENING_MS = 3000;
/** A profile that finds this many turns in a chat needs no recording, which would be slow there. */
const PROVEN_TURNS = 10;
const SAME_MOMENT_MS = 300;
export const MOST_LETTERS = 20000;
const ENDING_LETTERS = 400;

/**
 * The times at which a selector matched, in milliseconds since the click. An open span has no end.
 * @typedef {{ from: number, to: number | null }} Span
 *
 * @typedef {object} Track
 * @property {string} selector
 * @property {number} rank
 * @property {Part | null} part the part of the profile that it is known as
 * @property {boolean} isStop all that it ever matched was one Stop button, outside the conversation
 * @property {Element} [stop] that button, while it matches
 * @property {Span[]} anywhere
 * @property {Span[]} afterPrompt on an element that follows our prompt or is around it
 */

export class Recording {
  /**
   * @param {RecordedPrompt} prompt
   * @param {Scene} scene
   */
  constructor(prompt, scene) {
    this.prompt = prompt;
    const [editor] = scene.control('composer').usable;
    this.composerRect = (editor ?? document.body).getBoundingClientRect();
    this.isFirstTurn = scene.userTurns.length === 0;
    /** An inert copy of a new chat's page, in which a greeting can be sought later. */
    this.pageBefore = this.isFirstTurn
      ? document.implementation.createHTMLDocument().importNode(document.body, true)
      : null;
    this.ownPrompt = new OwnPrompt(prompt, this.composerRect, this.isFirstTurn);
    this.isInOrder = chooseTree();
    /** @type {Set<number>} those that the new text before the prompt has had */
    this.lengthsBefore = new Set();
    this.isFollowed = false;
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
    /** @type {{ at: number, letters: string, length: number }[]} what followed the prompt, without the middle if long */
    this.texts = [];
    this.startedAt = performance.now();
    this.changedAt = 0;
    this.nextSampleAt = 0;
    this.isSampleDue = false;
    this.isPaused = false;
    this.isOver = false;
    /** @type {string[]} an address may last for less time than lies between two looks at the tab */
    this.addresses = [];
    /** @type {{ navigation?: EventTarget }} */ (window.top ?? window).navigation?.addEventListener(
      'currententrychange',
      () => this.addresses.push(pageUrl()),
    );
    this.listeners = new AbortController();
    addEventListener('input', (event) => this.texts.length > 0 && this.ownPrompt.noteTyping(targetOf(event)), {
      capture: true,
      signal: this.listeners.signal,
    });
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
    return this.ownPrompt.find(
      (copy) => this.textsAfter(copy),
      () => ['shows-stop', 'busy'].includes(this.state),
    );
  }

  /** @param {Text} node */
  isNew(node) {
    const parent = parentOf(node);
    return this.oldTexts.get(node) !== node.data && parent !== null && !isInside(parent, '[role="tooltip"]');
  }

  /** @param {Element} prompt */
  textsAfter(prompt) {
    const isBeside = (/** @type {Node} */ node) => node instanceof Element && node.matches(`${DIALOGS}, ${SIDEBARS}`);
    return nodesAfter(prompt)
      .filter((node) => !isBeside(node))
      .flatMap((node) => textNodesIn(node))
      .filter((node) => this.isNew(node));
  }

  requestSample() {
    if (this.isSampleDue || this.isPaused) return;
    this.isSampleDue = true;
    // The page finishes the change that it is making first.
    setTimeout(() => {
      this.isSampleDue = false;
      if (!this.isOver) this.sample();
    }, this.nextSampleAt - this.now);
  }

  sample() {
    const at = this.now;
    if (chooseTree() !== this.isInOrder) {
      // Until now, something else has followed the prompt.
      [this.isInOrder, this.texts] = [true, []];
      for (const track of this.tracks.values()) track.afterPrompt = [];
    }
    const [prompt, scene] = [this.promptElement, new Scene()];
    memory().hasMessageButtons ||= firstWithin(closest(prompt, BUTTONS), 'p') !== null;
    const answer = prompt ? this.textsAfter(prompt) : [];
    if (prompt) this.noteText(lettersIn(answer), at);
    const seen = this.matchesNow(scene, prompt);
    for (const [key, { selector, rank, part, isStop, elements }] of seen) {
      const track = this.tracks.get(key) ?? { selector, rank, part, isStop, anywhere: [], afterPrompt: [] };
      const stop = isStop && part === null ? buttonAround(elements[0]) : undefined;
      this.tracks.set(key, { ...track, isStop: track.isStop && isStop, stop });
    }
    for (const [key, track] of this.tracks) {
      // What leaves a Stop that still shows, as the ripple of a click does, is no name for it.
      if (!seen.has(key) && track.stop?.isConnected && isRendered(track.stop) && looksLikeStop(track.stop))
        track.isStop = false;
      if (!seen.has(key)) track.stop = undefined;
      const elements = seen.get(key)?.elements ?? [];
      const isMark = (/** @type {Element} */ element) =>
        prompt !== undefined && (contains(element, prompt) || isAfter(prompt, element));
      const hasChanged = extend(track.anywhere, elements.some(isRendered), at);
      extend(track.afterPrompt, elements.some(isMark), at);
      if (hasChanged && this.saysBusy(track)) this.changedAt = at;
    }
    if (prompt && (this.ownPrompt.answered || this.state === 'ended')) this.ownPrompt.noteAnswer(prompt, answer);
    const showsKnownSign = [...seen.values()].some(({ part }) => part !== null && part !== 'finished');
    const hasBody = () => scene.newest.answers.some((answer) => scene.bodiesOf(answer).length > 0);
    this.isFollowed ||=
      !isTestPrompt(this.prompt) && showsKnownSign && contains(scene.newest.user, prompt ?? null) && hasBody();
    this.isPaused = this.isFollowed && this.now - at > SLOW_SAMPLE_MS;
    if (prompt || at > OPENING_MS)
      this.nextSampleAt = at + (this.now - at) / (this.isFollowed ? FOLLOWED_SHARE : SAMPLING_SHARE);
  }

  /**
   * @param {string} all
   * @param {number} at
   */
  noteText(all, at) {
    const letters = all.slice(0, MOST_LETTERS) + all.slice(MOST_LETTERS).slice(-ENDING_LETTERS);
    const last = this.texts.at(-1);
    if (letters === last?.letters && all.length === last.length) return;
    this.texts.push({ at, letters, length: all.length });
    this.changedAt = at;
  }

  /**
   * @param {Scene} scene
   * @param {Element | undefined} prompt
   * @returns {Map<string, Omit<Track, 'anywhere' | 'afterPrompt'> & { elements: Element[] }>}
   */
  matchesNow(scene, prompt) {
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
    const lengthAt = (/** @type {number} */ time) => this.texts.findLast(({ at }) => at <= time)?.length ?? 0;
    const isOn = (/** @type {Track} */ track) => track.anywhere.at(-1)?.to === null;
    const hasEndedLate = (/** @type {Track} */ track) =>
      !isOn(track) && lengthAt((track.anywhere.at(-1)?.to ?? 0) + SAME_MOMENT_MS) >= lengthAt(Infinity) / 2;
    const busy = tracks.filter((track) => this.saysBusy(track));
    if (busy.some((track) => isOn(track) && track.isStop)) return 'shows-stop';
    if (busy.some((track) => isOn(track) && track.part !== null)) return 'busy';
    // A name such as `thinking` may also be that of something which stays.
    if (busy.some(isOn)) return lengthAt(Infinity) > 0 && busy.some(hasEndedLate) ? 'may-have-ended' : 'busy';
    // Dots that go with the first words are followed by a run of pieces, and then perhaps by a pause.
    const isOutrun = (/** @type {Track} */ track) =>
      this.texts.filter(({ at }) => at > (track.anywhere.at(-1)?.to ?? 0)).length > Math.max(2, this.texts.length / 2);
    if (busy.some((track) => hasEndedLate(track) && !isOutrun(track))) return 'ended';
    const isMarked = tracks.some((track) => track.part === 'finished' && track.afterPrompt.at(-1)?.to === null);
    return isMarked || (lengthAt(Infinity) > 0 && tracks.some(hasEndedLate)) ? 'may-have-ended' : 'silent';
  }

  stop() {
    if (!this.isOver && isTestPrompt(this.prompt)) this.sample();
    this.isOver = true;
    this.observer.disconnect();
    this.listeners.abort();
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

/** @type {(id: string) => Recording | undefined} a page that is loaded anew forgets its recordings */
export const recordingOf = (id) => recordings().find((recording) => recording.prompt.id === id);

/**
 * Test turns are compared with each other later, so their recordings are kept.
 * @param {RecordedPrompt} prompt
 */
export function beginRecording(prompt) {
  for (const earlier of recordings()) earlier.stop();
  const scene = new Scene();
  if (!isTestPrompt(prompt)) {
    memory().recordings = [];
    const last = scene.newest.answers.at(-1);
    const isProven = last && scene.bodiesOf(last).length > 0 && scene.marksOf('finished', last).length > 0;
    if (scene.userTurns.length >= PROVEN_TURNS || isProven) return;
  }
  recordings().push(new Recording(prompt, scene));
}

/** @param {RecordedPrompt} prompt */
export function recallTurn(prompt) {
  for (const earlier of recordings()) earlier.stop();
  const recording = new Recording(prompt, new Scene());
  recording.stop();
  recording.ownPrompt.takeLastCopy();
  recording.oldTexts.clear();
  recording.isFirstTurn = false;
  memory().recordings = [recording];
}

/** Ends the recordings, whose signs the profile now knows. The click was watched with one that did not. */
export function endRecording() {
  for (const recording of recordings()) recording.stop();
  const { click } = memory();
  if (click) click.awaitsSign = false;
}

/** @param {string} id */
export function turnProgress(id) {
  const [recording, scene] = [recordingOf(id), new Scene()];
  const signals = gatherSignals(scene, scene.newest);
  if (!recording) return { signals, recorded: null };
  // Styles change without a mutation.
  const isDue = recording.isFollowed || recording.now >= recording.nextSampleAt;
  if (isDue && !recording.isOver) recording.sample();
  const prompt = recording.promptElement;
  const recorded = {
    hasPrompt: prompt !== undefined,
    isPromptKnown: scene.userTurns.some((turn) => contains(turn, prompt ?? null)),
    letters: recording.texts.at(-1)?.length ?? 0,
    changedAt: recording.changedAt,
    quietMs: recording.now - recording.changedAt,
    state: recording.state,
    addresses: recording.addresses.splice(0),
    feedOrder: prompt && !recording.isInOrder ? feedOrderOf(recording, prompt, recordings()[0]) : null,
  };
  return { signals, recorded };
}
