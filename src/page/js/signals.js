// The facts from which Rust decides whether something stands in the way.

const BLOCKER_PARTS = ['sign-in-modal', 'signed-out', 'stand-in', 'loading', 'history-loading', 'full-shell', 'offline', 'approval', 'rate-limit', 'downgrade', 'error'];
const NOTICE_CHARS = 600;

/**
 * @param {Scene} scene
 * @param {Exchange} exchange the one whose notices and activity count
 */
function gatherSignals(scene, exchange) {
  const composer = scene.control('composer').usable.length > 0;
  const turns = scene.userTurns.length + scene.answerTurns.length > 0 || scene.control('streaming-indicator').usable.length > 0;
  const editor = composer || scene.editors.some((found) => !isA(found, scene.selector('stand-in')));
  return {
    url: location.href,
    title: document.title.slice(0, 200),
    online: navigator.onLine,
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
  const has = (/** @type {string} */ selector) => document.querySelector(selector) !== null;
  return {
    textLength: text.length,
    // Chat titles in a sidebar can say anything.
    text: document.body ? textOf(document.body, SIDEBARS, 2000) : '',
    buttons: within(document, BUTTONS).length,
    signInForm: within(document, 'input[type="password"], input[type="email"], input[autocomplete="username"]').some(isVisible),
    challengeScript: has('script[src*="/challenge-platform/"][src*="/chl_page/"]'),
    challengeFrame: has('.main-wrapper[role="main"] > .main-content, #challenge-form, #challenge-running, #cf-challenge-running'),
    challengeWidget: has('input[name="cf-turnstile-response"], .cf-turnstile, iframe[src^="https://challenges.cloudflare.com/"]'),
    captcha: has('#captcha-form, .g-recaptcha, .h-captcha, iframe[src*="/recaptcha/"], iframe[src*="hcaptcha.com/"]'),
    errorCode: location.protocol === 'chrome-error:' ? (document.querySelector('.error-code')?.textContent ?? '') : null,
  };
}

/** @typedef {{ user: Element | undefined, answers: Element[], next?: Element }} Exchange */

/**
 * Where an element stands: outside the conversation, in this exchange, or in another turn or someone's words.
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @param {Element} element
 * @returns {'page' | 'turn' | null}
 */
function standing(scene, { user, answers, next }, element) {
  if (isInside(element, scene.selector('user-text')) || isInside(element, 'nav')) return null;
  const start = user ?? answers[0];
  if (!start || !scene.feed?.contains(element) || isInside(element, DIALOGS)) return 'page';
  if (between([element], start, next).length > 0) return 'turn';
  // A banner above the first turn is no part of any turn.
  const first = scene.userTurns[0] ?? scene.answerTurns[0];
  return precedes(element, first) && !element.contains(first) ? 'page' : null;
}

/**
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
function blockerMarks(scene, exchange) {
  const present = scene.live(scene.selector(...BLOCKER_PARTS)).filter(isRendered);
  return BLOCKER_PARTS.flatMap((part) => {
    for (const element of present.filter((candidate) => isA(candidate, scene.selector(part)))) {
      const where = standing(scene, exchange, element);
      const isEmptyNotice = ['rate-limit', 'downgrade', 'error', 'offline'].includes(part) && textOf(element, '', 1) === '';
      // A decided card stays on the page with its buttons disabled.
      const isDecided = part === 'approval' && within(element, BUTTONS).every(isDisabled);
      const isLingering = part === 'stand-in' && !isVisible(element);
      const isQuoted = part === 'signed-out' && isInside(element, scene.selector('answer-body', 'user-turn'));
      if ((where || part === 'approval') && !isEmptyNotice && !isDecided && !isLingering && !isQuoted) {
        return [{ part, selector: scene.layout.selectors[part]?.find((selector) => element.matches(selector)), inTurn: where === 'turn' }];
      }
    }
    return [];
  });
}

/**
 * Short texts in which a site announces trouble: dialogs, alerts, and the exchange outside what anyone wrote.
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
function notices(scene, exchange) {
  const words = scene.selector('answer-body', 'user-text', 'not-text');
  const regions = [DIALOGS, '[role="alert"]', scene.selector('notice')].filter(Boolean).join();
  // Dialogs list chat titles as links and options.
  const skip = ['a[href], [role="option"], nav', EDITORS, words].filter(Boolean).join();
  const found = scene.live(regions).flatMap((region) => {
    const where = isRendered(region) && !isInside(region, words) && standing(scene, exchange, region);
    return where ? [{ text: textOf(region, skip, NOTICE_CHARS + 1), inTurn: where === 'turn' }] : [];
  });
  const margins = marginsOf(scene, exchange, `${skip}, ${BUTTONS}`).map((text) => ({ text, inTurn: true }));
  return [...found, ...margins].filter(({ text }) => text !== '' && text.length <= NOTICE_CHARS).slice(-20);
}

/**
 * The text in and beside an exchange's answers that is not the answer.
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @param {string} skip
 */
function marginsOf(scene, { user, answers, next }, skip) {
  const start = user ?? answers[0];
  if (!start) return [];
  // Without a body, an answer's words cannot be told from a notice, except by a notice's brevity and its Retry button.
  const isUnclear = (/** @type {Element} */ block) => !within(block, BUTTONS).some((button) => textOf(button, '', 1) !== '') || textOf(block, '', 200).length === 200;
  const blocks = (user ? [] : [start]).concat(blocksAfter(scene, start, next));
  const isLost = answers.length === 0 && scene.marksOf('finished', start, next).length > 0;
  return blocks
    .filter((block) => {
      const inside = answers.filter((answer) => block.contains(answer));
      const hasBodies = inside.every((answer) => scene.bodiesOf(answer).length > 0);
      return !isA(block, skip) && !isLost && ((answers.length > 0 && hasBodies) || !isUnclear(block) || (inside.length === 0 && block.querySelector('p, li, pre') === null));
    })
    .map((block) => textOf(block, skip, NOTICE_CHARS + 1));
}

/**
 * Everything in the feed that follows `start` and comes before `next`, as whole subtrees.
 * @param {Scene} scene
 * @param {Element} start
 * @param {Element} [next]
 */
function blocksAfter(scene, start, next) {
  const blocks = [];
  for (const at of lineage(start).filter((ancestor) => ancestor !== scene.feed && scene.feed?.contains(ancestor))) {
    for (let block = at.nextElementSibling; block && !block.contains(next ?? null); block = block.nextElementSibling) blocks.push(block);
    if (next && at.parentElement?.contains(next)) break;
  }
  return blocks;
}
