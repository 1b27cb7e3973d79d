// Keeps track of the copy of a prompt that our click has put on a page, among others with the same words.

import { SIDEBARS, draftState, isInside } from '../core/dom.js';
import { copiesOf, isTestPrompt, isTitle, opensAs } from './prompt.js';
/** @import { RecordedPrompt } from '../generated/rust.js' */

/** An answer that is drawn anew keeps this share of its text. Its status lines and buttons may change. */
const REDRAWN_SHARE = 0.6;

export class OwnPrompt {
  /**
   * @param {RecordedPrompt} prompt
   * @param {DOMRect} composerRect
   * @param {boolean} isFirstTurn
   */
  constructor(prompt, composerRect, isFirstTurn) {
    this.prompt = prompt;
    this.composerRect = composerRect;
    this.isFirstTurn = isFirstTurn;
    /** The same words may have been sent before. */
    this.earlierCopies = isTestPrompt(prompt) ? [] : copiesOf(prompt, composerRect);
    /** Somebody has sent the same words again, so a copy of them on the page may be theirs. */
    this.isRepeated = false;
    /** @type {{ copy: Element, texts: string[] } | undefined} what followed our copy once an ending had been seen */
    this.answered = undefined;
  }

  /**
   * @param {(copy: Element) => Text[]} textsAfter
   * @param {() => boolean} isWriting
   * @returns {Element | undefined}
   */
  find(textsAfter, isWriting) {
    if (this.isRepeated) return undefined;
    const fresh = copiesOf(this.prompt, this.composerRect).filter((copy) => !this.earlierCopies.includes(copy));
    // A page that draws its turns anew has replaced the earlier copies by others.
    const replaced = this.earlierCopies.filter((copy) => !copy.isConnected && !isInside(copy, SIDEBARS)).length;
    const copy = fresh.at(this.isFirstTurn ? 0 : replaced);
    if (!copy || !this.answered || copy === this.answered.copy) return copy;
    // Such a page draws the answer again too. One that drops old turns shows a later prompt there, and writes another.
    if (holdsMostOf(textsAfter(copy), this.answered.texts)) return copy;
    this.isRepeated = isWriting();
    return undefined;
  }

  /** @param {EventTarget | null | undefined} editor */
  noteTyping(editor) {
    // Test prompts open alike, and are told apart by their last word.
    if (isTestPrompt(this.prompt)) return;
    this.isRepeated ||= editor instanceof Element && opensAs(draftState(editor).text, this.prompt);
  }

  /**
   * @param {Element} copy
   * @param {Text[]} nodes the texts that follow it
   */
  noteAnswer(copy, nodes) {
    if (!isTestPrompt(this.prompt) && nodes.length > 0) this.answered = { copy, texts: nodes.map(withoutSpaces) };
  }

  /** Takes the last copy in the chat for ours, where the prompt was sent before the recording began. */
  takeLastCopy() {
    const last = this.earlierCopies.findLast(
      (copy) => !isTitle(copy, this.composerRect) && !isInside(copy, `${SIDEBARS}, header`),
    );
    this.earlierCopies = this.earlierCopies.filter((copy) => copy !== last);
    this.isFirstTurn = false;
  }
}

/** @type {(node: Text) => string} */
const withoutSpaces = (node) => node.data.replace(/\s+/g, '');

/**
 * @param {Text[]} nodes
 * @param {string[]} texts
 */
function holdsMostOf(nodes, texts) {
  const shown = nodes.map(withoutSpaces).join('');
  return texts.filter((text) => shown.includes(text)).join('').length >= REDRAWN_SHARE * texts.join('').length;
}
