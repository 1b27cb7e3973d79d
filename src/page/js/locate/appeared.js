// Writes selectors for what a press or an upload has brought onto the page: a menu's rows, a tool's pill, a file's chip.

import {
  BUTTONS,
  DIALOGS,
  ancestry,
  choiceOf,
  collapseSpaces,
  isInside,
  isLabel,
  isVisible,
  outermost,
  plainLabel,
  textOf,
} from '../core/dom.js';
import { ALERTS } from '../core/notices.js';
import { memory } from '../core/memory.js';
import { Scene } from '../core/scene.js';
import { childrenOf, contains, firstWithin, parentOf, within } from '../core/tree.js';
import { composerBox } from './find-controls.js';
import { RANK, hooksOf, lastResortHooks, positionalSelectors, quoted, selectorsFor, verified } from './hooks.js';
import { looksGenerated, purposesOf } from './words.js';
/** @import { Hook } from './hooks.js' */
/** @import { Tool } from '../generated/rust.js' */

const ROW_ROLES = ['menuitemradio', 'option', 'menuitemcheckbox', 'menuitem'].map((role) => `[role="${role}"]`);
const CHOSEN = '[aria-checked="true"], [aria-selected="true"], [aria-pressed="true"]';
/** Sites shorten a file's name, but keep this much of its beginning. */
const NAME_CHARS = 4;

/** @param {Scene} scene */
function shownOutsideTurns(scene) {
  const turns = new Set([...scene.userTurns, ...scene.answerTurns]);
  /** @type {(element: Element) => Element[]} */
  const walk = (element) => (turns.has(element) ? [] : [element, ...Array.from(childrenOf(element)).flatMap(walk)]);
  return walk(document.body).filter(isVisible);
}

export function rememberShown() {
  memory().shownBefore = new WeakSet(shownOutsideTurns(new Scene()));
}

/** @type {(scene: Scene) => Element[]} */
const appeared = (scene) => shownOutsideTurns(scene).filter((element) => !memory().shownBefore?.has(element));

/**
 * A selector for all of `wanted`, and for nothing else but what `isAllowed`.
 * @param {Scene} scene
 * @param {Element[]} wanted
 * @param {Hook[]} options
 * @param {(other: Element) => boolean} [isAllowed]
 */
function selectorOfAll(scene, wanted, options, isAllowed = () => false) {
  const isRight = (/** @type {string} */ selector) => {
    const matches = scene.live(selector).filter(isVisible);
    return (
      wanted.every((own) => matches.includes(own)) && matches.every((own) => wanted.includes(own) || isAllowed(own))
    );
  };
  return verified(
    options.toSorted((a, b) => a.rank - b.rank),
    isRight,
  ).at(0);
}

/** @type {(element: Element) => Hook[]} */
function optionsFor(element) {
  const children = [...hooksOf(parentOf(element) ?? element), ...lastResortHooks(parentOf(element) ?? element)]
    .filter((outer) => outer.rank !== RANK.plain)
    .map((outer) => ({ selector: `${outer.selector} > ${element.localName}`, rank: outer.rank + 3 }));
  const own = [...selectorsFor(element), ...lastResortHooks(element)];
  return [...own.filter((hook) => hook.selector !== element.localName), ...children];
}

/** @type {(element: Element) => string} */
const firstLineOf = (element) =>
  (element instanceof HTMLElement ? element.innerText.split('\n') : []).map(plainLabel).find(Boolean) ?? '';

/**
 * The row of a menu that shows an element, with the rows beside it.
 * @param {Element} inner
 * @param {Element[]} fresh
 */
function rowsAround(inner, fresh) {
  const alike = (/** @type {Element} */ row) =>
    Array.from(childrenOf(parentOf(row))).filter(
      (other) => other.localName === row.localName && fresh.includes(other) && textOf(other, '', 1) !== '',
    );
  const branch = ancestry(inner).filter((at) => fresh.includes(at));
  const row =
    branch.find((at) => at.matches(`${BUTTONS}, li, ${ROW_ROLES}`)) ??
    branch.find((at) => at !== inner && alike(at).length > 1) ??
    inner;
  return { row, rows: alike(row) };
}

/** The rows of the picker's menu. One of them must be the model that the picker shows, or be marked as chosen. */
export function modelRows() {
  const scene = new Scene();
  const [picker] = scene.control('model-picker').usable;
  if (picker instanceof HTMLSelectElement) return `:is(${scene.selector('model-picker')}) option`;
  const fresh = appeared(scene).filter((element) => !contains(picker, element));
  const isCurrent = (/** @type {Element} */ row) =>
    row.matches(CHOSEN) || (picker !== undefined && isLabel(firstLineOf(row), choiceOf(picker)));
  const byRole = ROW_ROLES.map((role) => `${role}:not([aria-haspopup])`).find((role) =>
    fresh.some((row) => row.matches(role) && isCurrent(row)),
  );
  if (byRole) return byRole;
  const current = fresh.findLast((element) => firstLineOf(element) !== '' && isCurrent(element));
  if (!current) return undefined;
  const { row, rows } = rowsAround(current, fresh);
  // A dialog's title may say what the picker says, and the boxes beside it are then no models.
  const isChoice = (/** @type {Element} */ other) =>
    (other.matches(BUTTONS) || getComputedStyle(other).cursor === 'pointer') && !firstWithin(other, 'h1, h2, input');
  if (!rows.every(isChoice)) return undefined;
  return selectorOfAll(scene, rows, optionsFor(row));
}

/**
 * The rows of the menu that has a tool.
 * @param {Tool} name
 */
export function toolRows(name) {
  const scene = new Scene();
  const [tool, fresh] = [scene.layout.tools[name], appeared(scene)];
  const named = fresh.findLast(
    (element) =>
      tool && ((tool.row && element.matches(tool.row)) || firstLineOf(element).startsWith(plainLabel(tool.label))),
  );
  if (!named) return undefined;
  const { row } = rowsAround(named, fresh);
  return selectorOfAll(
    scene,
    [row],
    optionsFor(row),
    (other) => fresh.includes(other) && !contains(other, row) && !contains(row, other),
  );
}

/**
 * The pill of a tool that is on: in the composer's text, pressed, or new since we chose it.
 * @param {Tool} name
 * @param {boolean} isJustChosen
 */
export function toolPill(name, isJustChosen) {
  const scene = new Scene();
  const [tool, [editor]] = [scene.layout.tools[name], scene.control('composer').usable];
  if (!tool || !editor) return undefined;
  const fresh = isJustChosen ? appeared(scene) : [];
  const says = (/** @type {Element} */ pill) =>
    plainLabel(`${textOf(pill, '', 60)} ${pill.getAttribute('aria-label') ?? ''}`).includes(plainLabel(tool.label));
  const isOn = (/** @type {Element} */ pill) =>
    contains(editor, pill) ? pill.matches('[contenteditable="false"]') : pill.matches(CHOSEN) || fresh.includes(pill);
  const pill = within(composerBox(editor), '*').find(
    (element) => isVisible(element) && isOn(element) && says(element) && !isInside(element, '[role="menu"]'),
  );
  const state = pill?.matches(CHOSEN) ? `:is(${CHOSEN})` : '';
  const options = pill ? optionsFor(pill).map((hook) => ({ ...hook, selector: hook.selector + state })) : [];
  return pill && selectorOfAll(scene, [pill], options);
}

/** The row of an open menu that attaches a file from this machine. */
export function uploadRow() {
  const scene = new Scene();
  const isUpload = (/** @type {Element} */ row) => {
    const label = `${row.getAttribute('aria-label') ?? ''} ${textOf(row, '', 40)}`;
    return purposesOf(label).has('upload') && !/drive|cloud|dropbox|github|url|link/i.test(label);
  };
  const row = appeared(scene).find((element) => element.matches(`${BUTTONS}, ${ROW_ROLES}`) && isUpload(element));
  // The row is the same for everybody, so none of its names can be private.
  const names = Array.from(row?.attributes ?? [])
    .filter(({ name, value }) => name.startsWith('data-') && !looksGenerated(name) && !looksGenerated(value))
    .map(({ name, value }) => ({ selector: `[${name}=${quoted(value)}]`, rank: RANK.vague }));
  return row && selectorOfAll(scene, [row], [...optionsFor(row), ...names, ...positionalSelectors(row)]);
}

/**
 * One chip beside the composer for each of the files that were just chosen, and the button that removes it.
 * @param {string[]} names
 */
export function fileChips(names) {
  const scene = new Scene();
  const [editor] = scene.control('composer').usable;
  if (!editor) return undefined;
  const region =
    ancestry(composerBox(editor))
      .slice(0, 3)
      .findLast((at) => !contains(at, scene.feed ?? null)) ?? editor;
  const fresh = appeared(scene).filter(
    (element) => contains(region, element) && !contains(editor, element) && !isInside(element, `${ALERTS}, ${DIALOGS}`),
  );
  const wordsIn = (/** @type {Element} */ chip) =>
    [chip, ...within(chip, '*')]
      .flatMap((at) => ['aria-label', 'title', 'alt'].map((name) => at.getAttribute(name)))
      .join() + textOf(chip);
  const shows = (/** @type {Element} */ chip) =>
    names.some((name) => wordsIn(chip).includes(collapseSpaces(name).split('.')[0].slice(0, NAME_CHARS))) ||
    firstWithin(chip, 'img:is([src^="blob:"], [src^="data:"])') !== null;
  // A sentence that refuses a file names it too, but has no button to take it out again.
  const holders = fresh.filter((element) => shows(element) && firstWithin(element, BUTTONS) !== null);
  const chips = holders.filter((chip) => !holders.some((inner) => inner !== chip && contains(chip, inner)));
  if (chips.length !== names.length) return undefined;
  // A prompt that has been sent shows its files too, so a chip is named by its place beside the composer if it can be.
  const places = ancestry(editor)
    .filter((at) => contains(at, chips[0]) && contains(region, at))
    .flatMap(hooksOf)
    .filter((hook) => hook.rank <= RANK.vague || /^(form|fieldset)$/.test(hook.selector));
  const removers = chips.map((chip) => outermost(within(chip, BUTTONS)).at(-1) ?? chip);
  const byButton = hooksOf(removers[0]).map((hook) => ({
    selector: `${chips[0].localName}:has(> ${hook.selector})`,
    rank: hook.rank + 3,
  }));
  const own = [...optionsFor(chips[0]), ...byButton];
  const placed = places
    .slice(0, 3)
    .flatMap((place) =>
      own.slice(0, 30).map((hook) => ({ selector: `${place.selector} ${hook.selector}`, rank: hook.rank - 2 })),
    );
  const chip = selectorOfAll(scene, chips, [...placed, ...own]);
  if (!chip) return undefined;
  const inChip = hooksOf(removers[0]).map((hook) => ({ ...hook, selector: `${chip} ${hook.selector}` }));
  return { chip, remove: selectorOfAll(scene, removers, inChip) };
}
