// Writes the most durable selector for an element, from hooks that are neither generated nor private.

import { BUTTONS, ancestry, collapseSpaces } from '../core/dom.js';
import { childrenOf, firstWithin, parentOf, within } from '../core/tree.js';
import { TEST_ID, isConstant } from './constants.js';
import { isInterfaceWord, isStockLabel, looksGenerated, purposesOf, roleLabel, wordsOf } from './words.js';

export const STATE_NAME =
  /(^|[-_])(state|status|active|selected|open|closed|focus(ed)?|hover|empty|blank|busy|loading|disabled|enabled|checked|expanded|collapsed|hidden|visible|complete(d)?|success(ful)?|done|finished|pending|streaming|latest|last|first|has|ng|animated?|gramm|index|position|count|layout|rows|start|end)($|[-_])/i;
/** A bug's leftover, the person's theme, or the name of something that the element is not. */
const ACCIDENTAL_NAME =
  /^(undefined|null|true|false)$|(^|[-_])(light|dark|theme)($|[-_])|(^|[-_])(no|not|non|with|without)[-_]/i;
export const UTILITY_CLASS =
  /^-?([pm][xytblrse]?|[wh]|min|max|text|bg|gap|flex|grid|items|self|justify|rounded|border|font|overflow|shrink|grow|z|top|inset|opacity|transition|cursor|select|whitespace|break|leading|relative|absolute|sticky|inline|block|group|contents|size|mat|mdc|outline|pointer|duration|col|row|ring|shadow|space|ease|animate|aspect|bottom|left|right|fill|stroke|tracking|truncate|fixed|order|translate|appearance|underline|resize|align|cdk)(-|$)/;

/** What a programmer wrote of a class that a build has numbered or hashed, as in `botMsg-102` or `Chat_user__x3fA2`. */
const WRITTEN_STEM = /^_?[a-z][a-z_-]{3,}?[a-z](__|[-_](?=[a-z]*\d))/i;

/** How long a kind of hook tends to last; lower is better. */
export const RANK = {
  testId: 0,
  id: 1,
  data: 2,
  tag: 2,
  class: 3,
  vague: 3.9,
  meaning: 4,
  label: 5,
  icon: 6,
  utility: 7,
  plain: 8,
  generated: 9,
};
export const USER_WORDS = /user|human|query|prompt|question/i;
export const ANSWER_WORDS = /assistant|model|answer|response|agent|(?<![a-z])(bot|ai)(?![a-z])/i;

/** @typedef {{ selector: string, rank: number }} Hook */

/** @type {(value: string) => string} */
export const quoted = (value) => `"${value.replace(/["\\]/g, '\\$&')}"`;

/** @type {(name: string, rank: number) => number} a name that says nothing about a chat may be on any element */
const rankOfName = (name, rank) => (wordsOf(name).some(isInterfaceWord) ? rank : RANK.vague);

/**
 * @param {Element} element
 * @returns {Hook[]} best first
 */
export function hooksOf(element) {
  const tag = CSS.escape(element.localName);
  const hooks = [{ selector: tag, rank: tag.includes('-') ? RANK.tag : tag === 'textarea' ? RANK.label : RANK.plain }];
  for (const { name, value } of element.attributes) {
    const exact = `[${name}=${quoted(value)}]`;
    if (name.startsWith('data-') && !looksGenerated(name) && !STATE_NAME.test(name) && !ACCIDENTAL_NAME.test(name)) {
      const role = /:(user|assistant)$/.exec(value)?.[0];
      if (role) hooks.push({ selector: `[${name}$=${quoted(role)}]`, rank: RANK.data });
      else if (isConstant(name, value))
        hooks.push({ selector: exact, rank: TEST_ID.test(name) ? RANK.testId : RANK.data });
      if (!TEST_ID.test(name)) hooks.push({ selector: `[${name}]`, rank: rankOfName(name, RANK.data + 0.5) });
    } else if (/^is[-_]?(user|human|assistant|bot)$/.test(name) && /^(true|false)$/.test(value)) {
      hooks.push({ selector: exact, rank: RANK.data });
    } else if (name === 'id' && isConstant('hook', value)) {
      hooks.push({ selector: `#${value}`, rank: RANK.id });
    } else if (
      /^(role|type|contenteditable|aria-haspopup|aria-multiline)$/.test(name) &&
      /^[a-z-]{1,20}$/.test(value)
    ) {
      hooks.push({ selector: tag + exact, rank: value === 'button' ? RANK.plain : RANK.meaning });
    } else if (name === 'aria-label' && isStockLabel(value)) {
      hooks.push({ selector: tag + exact, rank: RANK.label });
    } else if (name === 'aria-label' && roleLabel(value)) {
      hooks.push({ selector: `[aria-label^=${quoted(roleLabel(value))}]`, rank: RANK.class });
    }
  }
  for (const name of element.classList) {
    // Tailwind lets a programmer name a group, as in `group/query`.
    const group = /^group\/([a-z-]{1,30})$/.exec(name)?.[1];
    if (group) hooks.push({ selector: `[class~=${quoted(name)}]`, rank: rankOfName(group, RANK.class + 0.5) });
    const isUtility = UTILITY_CLASS.test(name);
    if (looksGenerated(name) || ACCIDENTAL_NAME.test(name) || (!isUtility && STATE_NAME.test(name))) continue;
    hooks.push({ selector: `.${name}`, rank: isUtility ? RANK.utility : rankOfName(name, RANK.class) });
  }
  if (element.matches('input[type="file"]:not([accept])'))
    hooks.push({ selector: 'input[type="file"]:not([accept])', rank: RANK.meaning - 0.5 });
  const outline = element.matches(BUTTONS) ? firstWithin(element, 'path[d]')?.getAttribute('d') : null;
  const iconNames = element.matches(BUTTONS)
    ? within(element, 'svg, i, span')
        .slice(0, 3)
        .flatMap((icon) => Array.from(icon.classList))
    : [];
  const iconName = iconNames.find(
    (name) => !looksGenerated(name) && [...purposesOf(name)].some((purpose) => purpose !== 'other'),
  );
  if (iconName) hooks.push({ selector: `${tag}:has(.${iconName})`, rank: RANK.icon });
  if (outline)
    hooks.push({ selector: `${tag}:has(path[d^=${quoted(collapseSpaces(outline).slice(0, 24))}])`, rank: RANK.icon });
  return hooks.toSorted((a, b) => a.rank - b.rank);
}

/**
 * Generated classes and inline styles. They may not outlive the site's next build, but some sites have nothing else.
 * @param {Element} element
 * @returns {Hook[]}
 */
export function lastResortHooks(element) {
  const generated = Array.from(element.classList).filter(looksGenerated);
  const classes = generated.map((name) => `.${CSS.escape(name)}`);
  const stems = generated
    .flatMap((name) => WRITTEN_STEM.exec(name)?.[0] ?? [])
    .filter((stem) => !looksGenerated(stem) && !UTILITY_CLASS.test(stem) && !STATE_NAME.test(stem))
    .map((stem) => ({ selector: `[class*=${quoted(stem)}]`, rank: RANK.generated - 0.5 }));
  const rules = (element.getAttribute('style') ?? '')
    .split(';')
    .map((rule) => rule.trim())
    .filter((rule) =>
      /^(align|justify|background|color|text-align|flex-direction|float|margin-(left|right))[\w\s:#(),.%-]{1,60}$/.test(
        rule,
      ),
    );
  const others = [...classes, ...rules.map((rule) => `[style*=${quoted(rule)}]`)];
  return [...stems, ...others.map((selector) => ({ selector, rank: RANK.generated }))];
}

/**
 * Selectors that match the element, the most durable first: one hook, two of its own, or one under an ancestor's.
 * @param {Element} element
 * @param {(hook: Hook) => boolean} [isTelling] each selector must hold a hook that passes this
 * @returns {Hook[]}
 */
export function selectorsFor(element, isTelling = () => true) {
  const own = hooksOf(element).slice(0, 10);
  const above = ancestry(element)
    .slice(1, 12)
    .flatMap((at, distance) =>
      hooksOf(at)
        .slice(0, 4)
        .map((hook) => ({ ...hook, distance })),
    );
  const anchors = above.filter(
    (hook) => hook.rank <= RANK.utility || /^(form|fieldset|main|header)$/.test(hook.selector),
  );
  const options = own.filter(isTelling);
  for (const hook of own) {
    for (const other of own.filter(
      (second) => second !== hook && /^[.#[]/.test(second.selector) && (isTelling(hook) || isTelling(second)),
    )) {
      options.push({ selector: hook.selector + other.selector, rank: Math.max(hook.rank, other.rank) + 0.6 });
    }
    const isWrapper = (/** @type {number} */ distance) =>
      distance < 3 && within(ancestry(element)[distance + 1], BUTTONS).length === 1;
    for (const anchor of anchors.filter(
      (outer) => isTelling(hook) || (isTelling(outer) && isWrapper(outer.distance)),
    )) {
      options.push({
        selector: `${anchor.selector} ${hook.selector}`,
        rank: (anchor.rank + hook.rank) / 2 + 1.2 + anchor.distance / 20 + Math.max(0, anchor.rank - RANK.meaning) / 2,
      });
    }
  }
  return options.toSorted((a, b) => a.rank - b.rank).slice(0, 120);
}

/**
 * The last resort: the path from a durable ancestor, by position.
 * @param {Element} element
 * @returns {Hook[]}
 */
export function positionalSelectors(element) {
  let path = '';
  return ancestry(element)
    .slice(0, 10)
    .flatMap((at) => {
      const anchored = path
        ? hooksOf(at)
            .slice(0, 3)
            .map((hook) => ({ selector: hook.selector + path, rank: RANK.plain }))
        : [];
      path = ` > ${CSS.escape(at.localName)}:nth-child(${Array.from(childrenOf(parentOf(at))).indexOf(at) + 1})${path}`;
      return anchored;
    });
}

/**
 * The first three options that are right.
 * @param {Hook[]} options
 * @param {(selector: string) => boolean} isRight
 */
export function verified(options, isRight) {
  /** @type {string[]} */
  const found = [];
  for (const selector of new Set(options.map((hook) => hook.selector))) {
    // One that only lengthens an earlier one is no alternative.
    if (selector.length <= 160 && !found.some((earlier) => selector.includes(earlier)) && isRight(selector))
      found.push(selector);
    if (found.length === 3) break;
  }
  return found;
}
