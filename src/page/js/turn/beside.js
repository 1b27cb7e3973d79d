// Searches an exchange for what is not its text.

import { isA, isInside, isRendered } from '../core/dom.js';
import { blocksAfter } from '../core/notices.js';
import { within } from '../core/tree.js';
/** @import { Exchange } from '../core/exchange.js' */
/** @import { Scene } from '../core/scene.js' */

/**
 * What matches in an exchange after its prompt, but for code, citations and the site's own furniture.
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @param {string} selector
 */
export function findBeside(scene, { user, answers, next }, selector) {
  const furniture = scene.selector('not-text', 'citation', 'code-block');
  const blocks = user
    ? blocksAfter(scene, user, next)
    : [...answers.slice(0, 1), ...blocksAfter(scene, answers[0], next)];
  return blocks
    .flatMap((block) => (isA(block, selector) ? [block] : within(block, selector)))
    .filter((element) => isRendered(element) && !isInside(element, furniture) && !scene.isInPrompt(element));
}
