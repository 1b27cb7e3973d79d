// Finds the button that begins a new chat, and the one that opens the composer's tools.

import { BUTTONS, DIALOGS, isDisabled, isInside, isVisible, textOf } from '../core/dom.js';
import { within } from '../core/tree.js';
import { boxContenders } from './find-controls.js';
import { wordsOf } from './words.js';
/** @import { Contender } from './find-controls.js' */
/** @import { Scene } from '../core/scene.js' */

const NEW_CHAT =
  /\b(new|neue[rs]?|nouve(lle|au)|nuev[ao]|nov[ao]|nuov[ao]) (chat|conversa\w*|thread|session|dialog|discussion|unterhaltung|task|topic)\b|新(建|的)?(对话|聊天|会话)|新しい(チャット|会話)|새 (채팅|대화)|новый чат/;
const TOOLS = /tool|outil|werkzeug|herramient|ferrament|工具|ツール|도구/i;

/** @type {(element: Element) => string} */
const labelOf = (element) =>
  [element.getAttribute('aria-label'), element.getAttribute('title'), textOf(element, '', 40)].join(' ');

/**
 * A chat that has no title yet is often listed as "New chat", so only the first control of that name counts.
 * @param {Scene} scene
 * @returns {Contender[]}
 */
export function newChatContenders(scene) {
  const isNamed = (/** @type {string} */ names) => NEW_CHAT.test(wordsOf(names).join(' '));
  const named = scene
    .live(`${BUTTONS}, a[href]`)
    .filter((control) => !isInside(control, `${DIALOGS}, ${scene.selector('response-feed') || DIALOGS}`))
    .map((element) => {
      const hooks = ['id', 'class', 'data-testid'].map((name) => element.getAttribute(name)).join(' ');
      const isListed = /\d{4}|[\da-f]{8}/.test(element.getAttribute('href') ?? '');
      return { element, clues: { label: isNamed(labelOf(element)) && !isListed, hook: isNamed(hooks) } };
    })
    .filter(({ element, clues }) => (clues.label || clues.hook) && isVisible(element) && !isDisabled(element));
  return named.slice(0, 1);
}

/**
 * Most sites keep their tools in the menu that also attaches files.
 * @param {Scene} scene
 * @param {Element | undefined} box
 * @returns {Contender[]}
 */
export function toolMenuContenders(scene, box) {
  const contenders = within(box, BUTTONS).length > 0 ? boxContenders(scene, 'upload', box, undefined) : [];
  const named = contenders.filter(({ element }) => TOOLS.test(labelOf(element)));
  return named.length === 1 ? [{ element: named[0].element, clues: { label: true } }] : contenders;
}
