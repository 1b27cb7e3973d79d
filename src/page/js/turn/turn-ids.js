// Gives each user turn an id, and reads the opening of its prompt.

import { BUTTONS, FORMULAS, NEVER_TEXT, anyOf, collapseSpaces, isRendered, outermost, textOf } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { closest, firstNodeOf, nextNodeOf, within } from '../core/tree.js';
/** @import { Layout } from '../generated/rust.js' */

const PROMPT_CHARS = 800;

/** @param {string} text */
export function checksum(text) {
  let sum = 0x811c9dc5;
  for (let index = 0; index < text.length; index += 1) sum = Math.imul(sum ^ text.charCodeAt(index), 0x01000193);
  return `${text.length}.${(sum >>> 0).toString(36)}`;
}

/**
 * @param {Layout} layout
 * @param {Element} turn
 */
export function siteId(layout, turn) {
  return (
    layout.turnId.map(({ selector, attribute }) => closest(turn, selector)?.getAttribute(attribute)).find(Boolean) ??
    null
  );
}

/**
 * Where the site gives no id, a turn is known by its text and by how often that text came before.
 * @param {Scene} scene
 */
export function identifyUserTurns(scene) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  const skip = anyOf(BUTTONS, scene.selector('not-text'));
  /** @param {Element} turn */
  const textId = (turn) => {
    const text = promptBlocks(scene, turn)
      .map((piece) => textOf(piece, skip, 400))
      .join(' ')
      .slice(0, 400);
    seen.set(text, (seen.get(text) ?? 0) + 1);
    return `text:${checksum(text)}:${seen.get(text)}`;
  };
  return scene.userTurns.map((turn) => ({ turn, id: siteId(scene.layout, turn) ?? textId(turn) }));
}

/**
 * @param {Scene} scene
 * @param {Element} turn
 */
export function promptBlocks(scene, turn) {
  const pieces = outermost(within(turn, scene.selector('user-text')));
  return pieces.length > 0 ? pieces.slice(0, 200) : [turn];
}

/**
 * The opening of a prompt as it is drawn, box by box. What a site adds, such as a label or a time, has a box of its own.
 * @param {Scene} scene
 * @param {Element} turn
 */
export function promptLines(scene, turn) {
  const skip = anyOf(BUTTONS, NEVER_TEXT, FORMULAS, scene.selector('not-text'));
  // The label of the tool that it was sent with may stand in the same line.
  const labels = Object.values(scene.layout.tools).flatMap((tool) => tool?.label ?? []);
  let text = '';
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text) text += node.data.slice(0, 8 * PROMPT_CHARS).replace(/\s+/g, ' ');
    if (!(node instanceof Element) || !isRendered(node)) return;
    const edge =
      node.matches('br, time, [contenteditable="false"]') || getComputedStyle(node).display !== 'inline' ? '\n' : '';
    text += edge;
    const isSkipped = node !== turn && node.matches(skip);
    for (let child = firstNodeOf(node); child && !isSkipped && text.length < PROMPT_CHARS; child = nextNodeOf(child))
      visit(child);
    text += edge;
  };
  for (const block of promptBlocks(scene, turn)) {
    visit(block);
    text += '\n';
  }
  const splitOffLabel = (/** @type {string} */ line) => {
    const label = labels.find((its) => line.startsWith(`${its} `));
    return label ? [label, line.slice(label.length + 1)] : [line];
  };
  return text.slice(0, PROMPT_CHARS).split('\n').map(collapseSpaces).filter(Boolean).flatMap(splitOffLabel);
}

export function userTurns() {
  const scene = new Scene();
  return identifyUserTurns(scene).map(({ id, turn }) => ({ id, lines: promptLines(scene, turn) }));
}
