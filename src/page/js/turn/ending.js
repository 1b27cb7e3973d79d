// What an exchange itself shows of how it has ended, besides its notices. Rust judges which of these are healthy.

import {
  BUTTONS,
  FORMULAS,
  WRITTEN_BLOCKS,
  ancestry,
  anyOf,
  collapseSpaces,
  isInside,
  isRendered,
  outermost,
  textOf,
} from '../core/dom.js';
import { blocksAfter } from '../core/notices.js';
import { childrenOf, contains, contentOf, firstWithin, parentOf, precedes, within } from '../core/tree.js';
import { CODE_SOURCES } from './code.js';
/** @import { Exchange } from '../core/exchange.js' */
/** @import { Notice, NoticePlace } from '../generated/rust.js' */
/** @import { Scene } from '../core/scene.js' */

const NAME_CHARS = 40;
const LOOSE_CHARS = 600;
const FAILED =
  /(^|[-_ ])(error(ed)?|fail(ed|ure)?|danger|interrupted|aborted|incomplete|cancell?ed|truncated)($|[-_ ])/i;
/** `cursor-pointer` and its like are styles. */
const CURSOR_NAME = /(^|[-_])(cursor|caret)$/i;
/** A text with further such signs is a drawing. */
const CURSOR_SIGN = /^[^▀-▟]*[▌▍▋▊]\s*$/;

/** @type {(place: NoticePlace, text: string) => Notice} */
const sign = (place, text) => ({ text, place, buttons: [] });

/**
 * The name above a message.
 * @param {Scene} scene
 * @param {Element} answer
 */
function speakerOf(scene, answer) {
  const [body] = scene.bodiesOf(answer);
  const isName = (/** @type {Element} */ element) =>
    childrenOf(element).length === 0 &&
    precedes(element, body) &&
    !isInside(element, `${BUTTONS}, time, summary`) &&
    element.getBoundingClientRect().width > 1;
  const text =
    body && body !== answer
      ? collapseSpaces(
          within(answer, '*')
            .slice(0, 200)
            .filter(isName)
            .map((element) => textOf(element, '', NAME_CHARS))
            .join(' '),
        )
      : '';
  return text.length < NAME_CHARS ? text : '';
}

/**
 * The classes and attributes by which a box says that it has failed.
 * @param {Element} box
 */
function failedStates(box) {
  // A class with a colon or a bracket holds only under some condition.
  const classes = Array.from(box.classList).filter(
    (name) => FAILED.test(name) && !/[:[]|oundary|(^|[-_])no[-_]/.test(name),
  );
  const attributes = Array.from(box.attributes).filter(({ name, value }) => {
    if (name === 'aria-invalid') return value === 'true';
    return (
      name.startsWith('data-') &&
      (FAILED.test(name)
        ? !/^(false|0|none|null|undefined)$/.test(value)
        : /^[\w-]{1,30}$/.test(value) && FAILED.test(value))
    );
  });
  return [...classes, ...attributes.map(({ name, value }) => `${name}=${value.slice(0, 60)}`)];
}

/**
 * @param {Scene} scene
 * @param {Element} answer
 * @param {Element | undefined} body
 */
function hasCursor(scene, answer, body) {
  const learned = scene.selector('cursor');
  const isCursor = (/** @type {Element} */ element) =>
    Array.from(element.classList).some((name) => CURSOR_NAME.test(name)) &&
    childrenOf(element).length === 0 &&
    !/[\p{L}\p{N}]/u.test(contentOf(element)) &&
    !isInside(element, `${BUTTONS}, summary, .cm-editor, table`);
  const cursors = [
    ...within(answer, learned),
    ...within(answer, '[class*="cursor" i], [class*="caret" i]').filter(isCursor),
  ];
  return isInside(answer, learned) || cursors.some(isRendered) || CURSOR_SIGN.test(contentOf(body).slice(-2000));
}

/**
 * The texts after a body's last written block. Markdown puts every sentence in a paragraph, so these are the site's.
 * @param {Scene} scene
 * @param {Element | undefined} body
 */
function looseTexts(scene, body) {
  if (!body || !firstWithin(body, 'p')) return [];
  const last = outermost(
    within(body, `p, h4, h5, h6, dl, figure, details, code, ${WRITTEN_BLOCKS}, ${FORMULAS}, ${CODE_SOURCES}`),
  ).at(-1);
  // What stands beside code or a table, in its own wrapper, may be its output or its caption.
  const boxes = ancestry(last ?? body).filter(
    (at) => at !== body && contains(body, at) && firstWithin(parentOf(at), 'p'),
  );
  const following = boxes.flatMap((box) =>
    Array.from(childrenOf(parentOf(box))).filter((other) => precedes(box, other) && other !== box),
  );
  const skip = anyOf(BUTTONS, 'a[href]', scene.selector('not-text', 'citation', 'artifact'));
  return following
    .filter((block) => isRendered(block) && !block.matches(skip))
    .slice(0, 10)
    .map((block) => textOf(block, skip, LOOSE_CHARS))
    .filter(Boolean);
}

/**
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @returns {Notice[]}
 */
export function endingSigns(scene, { user, answers, next }) {
  const last = answers.at(-1);
  if (!last) return [];
  const body = scene.bodiesOf(last).at(-1);
  // Above these, a box is shared with other turns.
  const isOwn = (/** @type {Element} */ box) =>
    box !== scene.feed &&
    contains(scene.feed, box) &&
    !scene.userTurns.some((other) => other !== user && contains(box, other));
  const states = ancestry(body ?? last)
    .filter(isOwn)
    .flatMap(failedStates);
  const speakers = answers.map((answer) => speakerOf(scene, answer)).filter(Boolean);
  const buttons = blocksAfter(scene, body ?? last, next).flatMap((block) =>
    block.matches(BUTTONS) ? [block] : outermost(within(block, BUTTONS)).slice(0, 30),
  );
  const labels = buttons
    .filter(isRendered)
    .map((button) => textOf(button, scene.selector('not-text'), 100))
    .filter(Boolean);
  return [
    ...speakers.map((name) => sign('speaker', name)),
    ...states.map((state) => sign('state', state)),
    ...(hasCursor(scene, last, body) ? [sign('cursor', 'cursor')] : []),
    ...looseTexts(scene, body).map((text) => sign('loose', text)),
    ...labels.slice(0, 10).map((label) => sign('button', label)),
  ];
}
