// The facts from which Rust decides whether something stands in the way.

import {
  BUTTONS,
  CREDENTIALS,
  SIDEBARS,
  isA,
  isDisabled,
  isInside,
  isRendered,
  isVisible,
  pageUrl,
  textOf,
} from './dom.js';
import { activityOf, regionOf } from './exchange.js';
import { STATE_PARTS } from '../generated/parts.js';
import { notices } from './notices.js';
import { contentOf, firstWithin, within } from './tree.js';
/** @import { Exchange } from './exchange.js' */
/** @import { Scene } from './scene.js' */

/**
 * @param {Scene} scene
 * @param {Exchange} exchange the one whose notices and activity count
 */
export function gatherSignals(scene, exchange) {
  const composer = scene.control('composer').usable.length > 0;
  const turns =
    scene.userTurns.length + scene.answerTurns.length > 0 || scene.control('streaming-indicator').usable.length > 0;
  const editor =
    composer ||
    scene.editors.some((found) => !isA(found, scene.selector('stand-in'))) ||
    (!scene.selector('composer') && scene.oneLineEditors.length > 0);
  return {
    url: pageUrl(),
    title: document.title.slice(0, 200),
    online: navigator.onLine,
    minutesFromUtc: -new Date().getTimezoneOffset(),
    layout: scene.layoutIndex,
    editor,
    turns,
    activity: activityOf(scene, exchange),
    marks: blockerMarks(scene, exchange),
    notices: notices(scene, exchange),
    bare: editor || turns ? null : barePage(),
  };
}

/** What matters only on a page with neither composer nor turns. */
function barePage() {
  const text = document.body ? textOf(document.body, '', 5000) : '';
  const has = (/** @type {string} */ selector) => firstWithin(document, selector) !== null;
  return {
    textLength: text.length,
    // Chat titles in a sidebar can say anything.
    text: document.body ? textOf(document.body, SIDEBARS, 2000) : '',
    buttons: within(document, BUTTONS).length,
    signInForm: within(document, CREDENTIALS).some(isVisible),
    challengeScript: has('script[src*="/challenge-platform/"][src*="/chl_page/"]'),
    challengeFrame: has(
      '.main-wrapper[role="main"] > .main-content, #challenge-form, #challenge-running, #cf-challenge-running',
    ),
    challengeWidget: has(
      'input[name="cf-turnstile-response"], .cf-turnstile, iframe[src^="https://challenges.cloudflare.com/"]',
    ),
    captcha: has('#captcha-form, .g-recaptcha, .h-captcha, iframe[src*="/recaptcha/"], iframe[src*="hcaptcha.com/"]'),
    errorCode: location.protocol === 'chrome-error:' ? contentOf(firstWithin(document, '.error-code')) : null,
  };
}

/**
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
function blockerMarks(scene, exchange) {
  const present = scene.noticesFrom(exchange.user, scene.selector(...STATE_PARTS)).filter(isRendered);
  return STATE_PARTS.flatMap((part) => {
    // An open approval holds up the chat wherever it stands.
    for (const element of part === 'approval'
      ? scene.shown(part)
      : present.filter((candidate) => isA(candidate, scene.selector(part)))) {
      const where = regionOf(scene, exchange, element);
      const isEmptyNotice =
        ['rate-limit', 'downgrade', 'error', 'offline'].includes(part) && textOf(element, '', 1) === '';
      // A decided card stays on the page with its buttons disabled.
      const isDecided = part === 'approval' && within(element, BUTTONS).every(isDisabled);
      const isLingering = part === 'stand-in' && !isVisible(element);
      const isQuoted =
        ['signed-out', 'work-mode'].includes(part) &&
        (isInside(element, scene.selector('answer-body')) || scene.isInPrompt(element));
      if ((where || part === 'approval') && !isEmptyNotice && !isDecided && !isLingering && !isQuoted) {
        return [
          {
            part,
            selector: scene.layout.selectors[part]?.find((selector) => element.matches(selector)) ?? '',
            inTurn: where === 'turn',
            text: textOf(element, BUTTONS, 300),
          },
        ];
      }
    }
    return [];
  });
}
