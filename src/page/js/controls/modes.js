// The composer's tools, and temporary chats.

import {
  BUTTONS,
  EDITORS,
  SIDEBARS,
  anyOf,
  isA,
  isDisabled,
  isInside,
  isLabel,
  isRendered,
  isVisible,
  outermost,
  plainLabel,
  textOf,
} from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { contains, contentOf, firstWithin, within } from '../core/tree.js';
import { pressKey } from './menus.js';
import { press, settle } from './press.js';
/** @import { Tool, ToolRow } from '../generated/rust.js' */

/** @type {(element: Element) => string} */
const wordsOf = (element) => plainLabel(`${textOf(element, '', 200)} ${element.getAttribute('aria-label') ?? ''}`);

/** @type {(element: Element, selector: string | null) => boolean} */
const isOrHolds = (element, selector) =>
  selector !== null && (element.matches(selector) || firstWithin(element, selector) !== null);

/**
 * The pills of the tools that are on. A prompt that was sent with one shows it too.
 * @param {Scene} scene
 */
const pillsOf = (scene) => outermost(scene.shown('active-tool')).filter((pill) => !scene.isInPrompt(pill));

const toolsOf = (/** @type {Scene} */ scene) => /** @type {[Tool, ToolRow][]} */ (Object.entries(scene.layout.tools));

/** @type {(pill: Element, tool: ToolRow) => boolean} */
const isPillOf = (pill, tool) =>
  isOrHolds(pill, tool.pill) ||
  ` ${wordsOf(pill)} `.includes(` ${plainLabel(tool.label)} `) ||
  within(pill, '[aria-label]').some((part) => isPillOf(part, tool));

/**
 * The name of each tool that is on; null for one that the profile does not know.
 * @param {Scene} scene
 */
export function activeTools(scene) {
  return pillsOf(scene).map((pill) => toolsOf(scene).find(([, tool]) => isPillOf(pill, tool))?.[0] ?? null);
}

/**
 * @param {Scene} scene
 * @param {Tool} name
 */
function toolControls(scene, name) {
  const tool = scene.layout.tools[name];
  const rows = scene.all('tool-item').filter(isVisible);
  if (!tool) return { rows };
  // A description follows the label in the same text.
  const byLabel = rows.filter((row) =>
    plainLabel(textOf(row, 'mat-icon, [aria-hidden="true"]', 200)).startsWith(plainLabel(tool.label)),
  );
  const openers = scene
    .live(`${BUTTONS}, [role="menuitem"]`)
    .filter(
      (opener) =>
        tool.submenu !== null &&
        isVisible(opener) &&
        isLabel(textOf(opener, scene.selector('not-text'), 200), tool.submenu),
    );
  return {
    rows,
    row: rows.find((row) => isOrHolds(row, tool.row)) ?? (byLabel.length === 1 ? byLabel[0] : undefined),
    submenu:
      scene.all('tool-submenu').find(isVisible) ??
      openers.find((opener) => !isInside(opener, scene.selector('response-feed'))),
    pill: pillsOf(scene).find((pill) => isPillOf(pill, tool)),
  };
}

/** @param {Tool} name */
export function toolState(name) {
  const scene = new Scene();
  const { rows, row, submenu, pill } = toolControls(scene, name);
  const tick = row?.getAttribute('aria-checked');
  return {
    hasOpener: scene.control('tool-menu').usable.length === 1,
    isOpen:
      rows.length > 0 ||
      submenu !== undefined ||
      scene.control('tool-menu').usable.some((opener) => opener.matches('[aria-expanded="true"]')),
    row: row ? { isTicked: tick ? tick === 'true' : null, isLocked: isDisabled(row) } : null,
    hasSubmenu: submenu !== undefined,
    hasPill: pill !== undefined,
    rowLabels: rows.map(wordsOf),
    ticked: rows
      .filter((its) => its.matches('[aria-checked="true"]'))
      .map((its) => toolsOf(scene).find(([known]) => toolControls(scene, known).row === its)?.[0] ?? null),
  };
}

/**
 * @param {Tool} tool
 * @param {'row' | 'submenu' | 'pill'} control
 */
export async function pressTool(tool, control) {
  const scene = new Scene();
  const element = toolControls(scene, tool)[control];
  if (!element) return;
  const [editor] = scene.control('composer').usable;
  // A pill that goes into the text would replace a selection.
  if (control === 'row' && contains(editor, getSelection()?.anchorNode ?? null)) getSelection()?.collapseToEnd();
  await settle();
  if (control === 'pill' && contains(editor, element)) element.remove();
  else press(control === 'pill' ? (firstWithin(element, BUTTONS) ?? element) : element);
  await settle();
}

/** @param {Tool} name */
export async function escapeToolMenu(name) {
  const { rows, submenu } = toolControls(new Scene(), name);
  pressKey(rows.at(-1) ?? submenu ?? document.body, 'Escape');
  await settle();
}

/** Whether the page says that its chat is temporary. A chat's title or a draft could have the same words. */
export function showsTemporary() {
  const scene = new Scene();
  if (scene.shown('temporary').length > 0) return true;
  const foreign = anyOf(SIDEBARS, EDITORS, scene.selector('user-turn', 'response-feed'));
  const says = (/** @type {Element} */ element) =>
    [element.getAttribute('aria-label'), contentOf(element)].some(
      (text) =>
        text !== null && text.length < 200 && scene.layout.temporaryLabels.some((label) => isLabel(text, label)),
    );
  return scene
    .live('body *')
    .some(
      (element) =>
        !isA(element, 'script, style') &&
        says(element) &&
        isRendered(element) &&
        !isInside(element, foreign) &&
        !firstWithin(element, foreign),
    );
}
