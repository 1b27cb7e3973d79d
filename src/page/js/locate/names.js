// What the names that a page gives to an element say about its place in a chat.

import { roleLabel, wordsOf } from './words.js';

/** @typedef {'user' | 'answer'} Role */

const ROLES = {
  user: /^(user|human|query|question|prompt|sent|outgoing)$/,
  answer: /^(assistant|bot|ai|model|agent|answer|response|received|incoming)$/,
};
/** Beside one of these, a role names a control or a decoration, as in `user-menu` or `user-select`. */
const NO_MESSAGE =
  /^(select|selector|selectable|menu|avatar|icon|name|profile|info|id|slug|button|btn|actions?|toolbar|footer|header|picker|input|editor|suggestions?|guide|drag|scalable)$/;
/** A name such as `has-thoughts` says what an element has or does, not what it is. */
const CONDITION = /^(has|with|without|no|not|hide|show|enable|enabled|after|before)$/;
const FURNITURE =
  /^(title|header|heading|breadcrumbs?|sidebar|history|thinking|reasoning|thoughts?|status|steps?|date|time|timestamp|divider|notice|banner|disclaimer|avatar|author|sender|name|sources?|citations?|welcome|greeting|suggestions?)$/;

/** @type {WeakMap<Element, string[][]>} */
let cache = new WeakMap();

/** The page may have changed since its names were read. */
export function forgetNames() {
  cache = new WeakMap();
}

/**
 * The words of the tag, the id, the label, each class and each `data-` attribute.
 * @param {Element} element
 * @returns {string[][]}
 */
function namesOf(element) {
  let names = cache.get(element);
  if (!names) {
    // A class such as `hover:bg-x` or `max-w-[--user-width]` is a style.
    const classes = Array.from(element.classList).filter((name) => !/[:[(]|^(bg|text|border|font)-/.test(name));
    const data = Array.from(element.attributes).filter(({ name }) => name.startsWith('data-'));
    const stated = data.flatMap(({ name, value }) =>
      /^(|true)$/.test(value) ? [name] : value.length <= 60 && !/\s/.test(value) ? [value] : [],
    );
    names = [element.localName, element.id, roleLabel(element.getAttribute('aria-label') ?? ''), ...classes, ...stated]
      .map(wordsOf)
      .filter((words) => !words.some((word) => CONDITION.test(word)));
    cache.set(element, names);
  }
  return names;
}

/**
 * @param {string[]} words of one name
 * @param {Role} role
 */
export const namesRole = (words, role) =>
  words.some((word) => ROLES[role].test(word)) && !words.some((word) => NO_MESSAGE.test(word));

/**
 * The side that an element is named after. A product called "AI" may have that word on both sides.
 * @param {Element} element
 * @returns {Role | null}
 */
export function namedRole(element) {
  const has = (/** @type {Role} */ role) => namesOf(element).some((words) => namesRole(words, role));
  if (has('user'))
    return namesOf(element).some((words) => words.includes('assistant') && !namesRole(words, 'user')) ? null : 'user';
  return has('answer') ? 'answer' : null;
}

/**
 * The same, by words that leave no doubt. A site may call every turn a "response".
 * @param {Element} element
 */
export function statedRole(element) {
  const role = namedRole(element);
  return role &&
    namesOf(element).some(
      (words) => namesRole(words, role) && words.some((word) => /^(user|human|assistant|bot)$/.test(word)),
    )
    ? role
    : null;
}

/** @type {(element: Element, role: Role) => boolean} */
export const isAvatarOf = (element, role) =>
  namesOf(element).some((words) => words.includes('avatar') && words.some((word) => ROLES[role].test(word)));

/** @type {(element: Element) => boolean} named as something that stands near messages and is none */
export const isNamedFurniture = (element) =>
  namesOf(element).some((words) => words.some((word) => FURNITURE.test(word)));

/** @type {(element: Element) => boolean} */
export const isNamedThinking = (element) =>
  element.matches('details') ||
  namesOf(element).some((words) => words.some((word) => /^(think(ing)?|reasoning|thoughts?|collapsible)$/.test(word)));

/** @type {(element: Element) => boolean} named as rendered Markdown, or as a piece of it */
export const isNamedProse = (element) =>
  namesOf(element).some((words) => words.some((word) => /^(markdown|prose|paragraph)$/.test(word)));
