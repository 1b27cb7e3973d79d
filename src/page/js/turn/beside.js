// Searches an exchange for what is not its text.

import { isA, isInside, isRendered } from '../core/dom.js';
import { blocksAfter } from '../core/notices.js';
import { within } from '../core/tree.js';
/** @import { Exchange } from '../core/exchange.js' */
/** @import { Scene } from '../core/scene.js' */

/**
 * A search of all that an exchange shows after its prompt, but for code, citations and the site's own furniture.
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @returns {(selector: string) => Element[]}
 */
export function findBeside(scene, { user, answers, next }) {
  const furniture = scene.selector('not-text', 'citation', 'code-block');
  const blocks = user
    ? blocksAfter(scene, user, next)
    : [...answers.slice(0, 1), ...blocksAfter(scene, answers[0], next)];
  return (selector) =>
    blocks
      .flatMap((block) => (isA(block, selector) ? [block] : within(block, selector)))
      .filter((element) => isRendered(element) && !isInside(element, furniture) && !scene.isInPrompt(element));
}
