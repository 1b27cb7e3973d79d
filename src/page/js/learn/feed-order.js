// Notices a feed whose markup has the newest turn first, as one that is drawn with `column-reverse` does.

import { DIALOGS, SIDEBARS, isInside } from '../core/dom.js';
import { contains, parentOf, precedes, within } from '../core/tree.js';
import { lastResortHooks, positionalSelectors, selectorsFor } from '../locate/hooks.js';
import { best } from './options.js';
import { commonAncestor, isTitle, lettersIn, lettersOf, textNodesIn } from './prompt.js';
/** @import { Recording } from './recorder.js' */
/** @import { FeedOrder } from '../generated/rust.js' */

/** A title or a line of status is shorter. */
const ANSWER_LETTERS = 40;
const GROWTH_STEPS = 3;

/** @param {Element} feed */
function selectorOf(feed) {
  const options = [...selectorsFor(feed), ...lastResortHooks(feed), ...positionalSelectors(feed)];
  return best(options, (selector) => within(document, selector).every((match) => match === feed));
}

/**
 * @param {Recording} recording
 * @param {Element} prompt its element
 * @param {Recording} first the oldest that the page has
 * @returns {FeedOrder | null}
 */
export function feedOrderOf(recording, prompt, first) {
  const earlier = first === recording ? undefined : first.promptElement;
  if (earlier && precedes(prompt, earlier) && !isTitle(prompt, recording.composerRect)) {
    const feed = selectorOf(commonAncestor([prompt, earlier]));
    return feed ? { feed, answer: 'after' } : null;
  }
  if (earlier || !recording.isFirstTurn || (recording.texts.at(-1)?.length ?? 0) >= ANSWER_LETTERS / 2) return null;
  const ownLetters = lettersOf(recording.prompt.text);
  /** @param {Text} node */
  const mayBeAnswer = (node) => {
    const parent = parentOf(node) ?? prompt;
    const isElsewhere = isInside(parent, `${SIDEBARS}, ${DIALOGS}, header`) || isTitle(parent, recording.composerRect);
    return !isElsewhere && !ownLetters.startsWith(lettersOf(node.data).slice(0, 20));
  };
  const before = textNodesIn(document.body).filter(
    (node) => recording.isNew(node) && precedes(node, prompt) && !contains(prompt, node) && mayBeAnswer(node),
  );
  if (lettersIn(before).length < ANSWER_LETTERS) return null;
  const list = commonAncestor([prompt, before.toSorted((a, b) => b.length - a.length)[0]]);
  // A note that the page puts above a first prompt does not grow.
  const lengths = recording.lengthsBefore.add(lettersIn(before).length);
  if (getComputedStyle(list).flexDirection !== 'column-reverse' && lengths.size < GROWTH_STEPS) return null;
  const holdsComposer = within(list, 'textarea, [contenteditable="true"]').some((editor) => !precedes(editor, prompt));
  const feed = holdsComposer ? null : selectorOf(list);
  return feed ? { feed, answer: 'before' } : null;
}
