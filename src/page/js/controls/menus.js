// The model picker's menus.

import { anyOf, choiceOf, collapseSpaces, isA, isDisabled, isInside, isLabel, isVisible } from '../core/dom.js';
import { Scene } from '../core/scene.js';
import { closest, contentOf, within } from '../core/tree.js';
import { press, settle } from './press.js';
/** @import { Part } from '../generated/rust.js' */

const SUBMENUS = '[role="menu"] [role="menuitem"][aria-haspopup]';

/**
 * @param {Scene} scene
 * @param {Part} part
 */
function menuItems(scene, part) {
  const items = part === 'model-submenu' ? scene.live(anyOf(SUBMENUS, scene.selector(part))) : scene.all(part);
  const isEffort = (/** @type {Element} */ item) =>
    part === 'model-submenu' && isA(item, scene.selector('effort-menu'));
  // The options of a native list are never drawn in the page.
  const isShown = (/** @type {Element} */ item) => isVisible(closest(item, 'select') ?? item);
  return items.filter((item) => isShown(item) && !isInside(item, '[inert]') && !isEffort(item));
}

/**
 * A row's name, without the description under it.
 * @param {Scene} scene
 * @param {Element} item
 */
function itemLabel(scene, item) {
  if (item instanceof HTMLOptionElement) return collapseSpaces(item.label);
  const named = within(item, scene.selector('model-label'))[0] ?? item;
  const lines = named instanceof HTMLElement ? named.innerText.split('\n') : [];
  // Icon fonts draw from the private use area.
  return (
    lines.map((line) => collapseSpaces(line.replace(/\p{Co}/gu, ''))).find(Boolean) ??
    item.getAttribute('aria-label') ??
    ''
  ).slice(0, 120);
}

/**
 * A slider may have a bare number, and leave its name to the status that describes it or its menu item.
 * @param {Element} slider
 */
function sliderState(slider) {
  const described = closest(slider, '[aria-describedby]')?.getAttribute('aria-describedby')?.split(/\s+/) ?? [];
  const descriptions = described.flatMap((id) => document.getElementById(id) ?? []);
  const status = descriptions.find((element) => element.matches('[role="status"], [aria-live]')) ?? descriptions[0];
  return {
    value: slider.getAttribute('aria-valuenow'),
    text: slider.getAttribute('aria-valuetext'),
    status: status ? collapseSpaces(contentOf(status)).slice(0, 200) : null,
  };
}

/** @param {Part} part */
export function menuState(part) {
  const scene = new Scene();
  const slider = scene.shown('effort-slider')[0];
  const items = menuItems(scene, part);
  const statesChoice = items.some((item) => item.matches('[aria-checked], [aria-selected], option'));
  const shown = scene.control('model-picker').usable.map(choiceOf);
  return {
    items: items.map((item) => ({
      label: itemLabel(scene, item),
      current: statesChoice
        ? item.matches('[aria-checked="true"], [aria-selected="true"], option:checked')
        : shown.some((choice) => isLabel(choice, itemLabel(scene, item))),
      locked: isDisabled(item) || isA(item, scene.selector('model-locked')),
    })),
    submenus: menuItems(scene, 'model-submenu').length,
    isOpen:
      /** @type {const} */ (['model-item', 'model-submenu', 'effort-menu', 'effort-item']).some(
        (kind) => menuItems(scene, kind).length > 0,
      ) || slider !== undefined,
    slider: slider ? sliderState(slider) : null,
  };
}

/**
 * @param {Part} part
 * @param {number} index
 */
export function pressItem(part, index) {
  const item = menuItems(new Scene(), part).at(index);
  if (item instanceof HTMLOptionElement) {
    item.selected = true;
    for (const type of ['input', 'change']) closest(item, 'select')?.dispatchEvent(new Event(type, { bubbles: true }));
  } else if (item) press(item);
}

/** @type {(target: Element, key: string) => void} */
export const pressKey = (target, key) => {
  for (const type of ['keydown', 'keyup'])
    target.dispatchEvent(new KeyboardEvent(type, { key, code: key, bubbles: true, cancelable: true }));
};

export async function escapeMenu() {
  const menu = within(document, '[role="menu"], [role="listbox"]').findLast(isVisible);
  pressKey(menu ?? document.activeElement ?? document.body, 'Escape');
  await settle();
}

export async function closeMenus() {
  for (let attempt = 0; attempt < 3 && menuState('model-item').isOpen; attempt += 1) await escapeMenu();
}

/** @param {string} key */
export async function stepSlider(key) {
  for (const slider of new Scene().shown('effort-slider').slice(0, 1)) pressKey(slider, key);
  await settle();
}
