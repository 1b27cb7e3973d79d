// The one pass of `doctor` and `status`. It only reads.

import {
  BUTTONS,
  DIALOGS,
  EDITORS,
  SIDEBARS,
  WRITTEN_BLOCKS,
  anyOf,
  draftOf,
  isDisabled,
  isInside,
  isVisible,
  outermost,
  textOf,
} from '../core/dom.js';
import { FEATURES } from '../generated/parts.js';
import { msSinceCopy } from '../core/memory.js';
import { Scene } from '../core/scene.js';
import { gatherSignals } from '../core/signals.js';
import { firstWithin, within } from '../core/tree.js';
import { interactiveOf, markupOf } from './markup.js';
/** @import { Found } from '../core/scene.js' */
/** @import { Part } from '../generated/rust.js' */

export function signals() {
  const scene = new Scene();
  return gatherSignals(scene, scene.newest);
}

/** @param {boolean} snippets */
export function probe(snippets) {
  const scene = new Scene();
  const exchange = scene.newest;
  const answer = scene.answerTurns.at(-1);
  const editor =
    scene.control('composer').usable[0] ?? scene.editors.findLast((found) => found.getAttribute('tabindex') !== '-1');
  const features = FEATURES.map((feature) => {
    const found = featureOf(scene, feature);
    const element =
      feature === 'response-feed' ? (answer ?? found.matches.at(-1)) : (found.usable[0] ?? found.matches[0]);
    return describeFeature(scene, feature, found, element, snippets);
  });
  return {
    signals: gatherSignals(scene, exchange),
    language: document.documentElement.lang,
    hasDraft: editor !== undefined && draftOf(editor).trim() !== '',
    userTurns: scene.userTurns.length,
    // One message of several may be empty, or an image.
    answerHasBody: [...exchange.answers, ...scene.answerTurns.slice(-1)].some(
      (message) => scene.bodiesOf(message).length > 0,
    ),
    isAnswerAnImage:
      answer !== undefined &&
      firstWithin(answer, 'img, canvas') !== null &&
      firstWithin(answer, `p, ${WRITTEN_BLOCKS}`) === null,
    prose:
      scene.userTurns.length + scene.answerTurns.length === 0
        ? proseOnPage(scene)
        : { blocks: 0, chars: 0, hasCodeOrTable: false },
    lacksStyles: features.some((feature) => feature.ambiguous) && lacksStyles(),
    strayAnswer:
      answer === undefined &&
      scene
        .shown('answer-body')
        .some(
          (body) => !isInside(body, scene.selector('not-text')) && !scene.isInPrompt(body) && !scene.layout.greeting,
        ),
    features,
    hasToolMenu: scene.control('tool-menu').usable.length === 1,
    interactive: interactiveOf(scene),
    msSinceCopy: msSinceCopy(),
  };
}

export function counts() {
  const scene = new Scene();
  const [send] = scene.control('send-button').usable;
  return {
    composers: scene.control('composer').usable.length,
    isSendEnabled: send ? !isDisabled(send) : null,
    prompts: scene.userTurns.length,
    answers: scene.answerTurns.length,
    isStopVisible: scene.control('streaming-indicator').usable.length > 0,
    fileInputs: scene.control('upload').matches.filter((control) => control.matches('input[type="file"]')).length,
    attachments: outermost(scene.shown('attachment')).filter((chip) => !scene.isInPrompt(chip)).length,
    uploadsUnderWay: scene.shown('attachment-busy').length,
  };
}

/**
 * How much running text the page has outside its frame and controls. A new chat has next to none.
 * @param {Scene} scene
 */
function proseOnPage(scene) {
  const frame = anyOf(SIDEBARS, DIALOGS, BUTTONS, EDITORS, 'a, form, header, footer', scene.selector('stale'));
  const blocks = scene
    .live('p, pre, li, td')
    .slice(-200)
    .filter((block) => !isInside(block, frame) && textOf(block, frame, 1) !== '');
  return {
    blocks: blocks.length,
    hasCodeOrTable: blocks.some((block) => block.matches('pre, td')),
    chars: document.body ? textOf(document.body, frame, 5000).length : 0,
  };
}

/** Without its style sheets, a page shows the twins that it keeps for other screen sizes. */
function lacksStyles() {
  const isMissing = (/** @type {Element} */ link) =>
    link instanceof HTMLLinkElement &&
    !Array.from(document.styleSheets).some((sheet) => sheet.ownerNode === link && hasRules(sheet));
  const hasRules = (/** @type {CSSStyleSheet} */ sheet) => {
    try {
      return sheet.cssRules.length > 0;
    } catch {
      // The rules of a sheet that failed to load cannot be read.
      return false;
    }
  };
  const showsHidden = within(document, '[class="hidden"], .sr-only').some(
    (element) => element.getBoundingClientRect().width > 1,
  );
  // A capture carries each element's visibility in its own style.
  return (
    !document.body.style.display &&
    (document.styleSheets.length === 0 || showsHidden || within(document, 'link[rel="stylesheet"]').some(isMissing))
  );
}

/**
 * @param {Scene} scene
 * @param {Part} feature
 */
export function featureOf(scene, feature) {
  if (feature === 'response-feed') return scene.answers;
  if (feature !== 'copy-fallback') return scene.control(feature);
  const { user, answers } = scene.newest;
  // While the newest prompt waits for its answer, the answer before it still shows whether Copy can be found.
  return scene.copyButtons(scene.answerTurns.at(-1), answers.length === 0 ? user : undefined);
}

/**
 * @param {Scene} scene
 * @param {Part} feature
 * @param {Found} found
 * @param {Element | undefined} element the one that stands for the feature
 * @param {boolean} withSnippet
 */
function describeFeature(scene, feature, found, element, withSnippet) {
  const isInConversation = feature === 'response-feed' || feature === 'copy-fallback';
  const usable = new Set(found.usable);
  const isHiddenByDesign = feature === 'upload' || feature === 'copy-fallback';
  const matches = found.selectors.flatMap((selector) => {
    const matched =
      found.selectors.length === 1 ? found.matches : found.matches.filter((match) => match.matches(selector));
    const visible = matched.some((match) => usable.has(match) && (!isHiddenByDesign || isVisible(match)));
    return matched.length > 0 ? [{ selector, matched: matched.length, visible }] : [];
  });
  const isControl =
    element !== undefined && usable.has(element) && !isInConversation && !element.matches('input[type="file"]');
  return {
    matches,
    count: found.usable.length || found.matches.length,
    usable: usable.size > 0,
    fallback: found.fallback,
    ambiguous: isControl && usable.size > 1,
    covered: isControl && scene.isCovered(element),
    disabled: element !== undefined && feature !== 'response-feed' && isDisabled(element),
    markup: element ? markupOf(scene, feature, element) : null,
    snippet: element && withSnippet ? snippetOf(feature, element) : null,
  };
}

/** @type {(feature: Part, element: Element) => string} */
const snippetOf = (feature, element) =>
  feature === 'composer'
    ? draftOf(element).slice(0, 1000)
    : textOf(element, '', 1000) || (element.getAttribute('aria-label') ?? '').slice(0, 1000);

/**
 * What kind of request each URL was, as far as the page's timing buffer remembers.
 * @param {string[]} urls
 */
export function resourceTypes(urls) {
  return urls.map(
    (url) =>
      /** @type {PerformanceResourceTiming | undefined} */ (performance.getEntriesByName(url)[0])?.initiatorType ??
      'other',
  );
}
