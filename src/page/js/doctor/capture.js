// Saves the page's structure and visibility with all text masked, for bug reports.

import { BUTTONS, EDITORS, anyOf, collapseSpaces, isInside, isVisible } from '../core/dom.js';
import { allSelectors } from '../core/profile.js';
import { Scene } from '../core/scene.js';
import { gatherSignals } from '../core/signals.js';
import { contains, nodesOf, parentOf } from '../core/tree.js';
import { FEATURES } from '../generated/parts.js';
import { TEST_ID, forgetPageWords, isConstant } from '../locate/constants.js';
import { quoted } from '../locate/hooks.js';
import { isStockLabel, isVocabulary, looksGenerated, vocabularyPrefix } from '../locate/words.js';
import { featureOf } from './probe.js';

const VOID_TAGS = /^(area|br|col|embed|hr|img|input|source|track|wbr)$/;
const DROPPED_TAGS = /^(script|style|link|meta|noscript|template|base|title)$/;
const PLAIN_ATTRIBUTES =
  /^(role|type|contenteditable|tabindex|dir|start|aria-(haspopup|hidden|modal|disabled|busy|checked|pressed|expanded|multiline|live))$/;

/** @type {(text: string) => string} */
const escapeHtml = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/**
 * Whether an attribute's value is plainly the programmer's.
 * @param {string} name
 * @param {string} value
 */
function isPublic(name, value) {
  if (PLAIN_ATTRIBUTES.test(name)) return /^[a-z\d-]{1,20}$/.test(value);
  if (name === 'aria-label') return isStockLabel(value);
  if (TEST_ID.test(name)) return isConstant(name, value);
  return /^(id|data-.*)$/.test(name) && isVocabulary(value);
}

/**
 * @param {string[]} phrases the wording by which blockers are recognised
 * @param {string} url already masked
 */
export function capture(phrases, url) {
  const scene = new Scene();
  forgetPageWords();
  const signals = gatherSignals(scene, scene.newest);
  const selectors = allSelectors().join(' ');
  const literals = [
    ...new Set(Array.from(selectors.matchAll(/"([^"]+)"|[#.]([\w-]+)/g), (match) => match[1] ?? match[2])),
  ];
  const covered = new Set(
    FEATURES.flatMap((feature) => featureOf(scene, feature).usable.slice(0, 1)).filter(
      (element) => !contains(scene.feed, element) && isVisible(element) && scene.isCovered(element),
    ),
  );
  const announced = [signals.title, signals.bare?.text, ...signals.notices.map((notice) => notice.text)].join(' ');
  const fold = (/** @type {string} */ text) => text.toLowerCase().replaceAll('’', "'");
  const shownPhrases = phrases.filter((phrase) => fold(announced).includes(fold(phrase)));

  /** @type {(text: string, origin: { isWritten: boolean }) => string} */
  const maskText = (text, { isWritten }) => {
    const plain = collapseSpaces(text);
    const kept = isWritten ? '' : shownPhrases.filter((phrase) => fold(plain).includes(fold(phrase))).join(' ');
    return escapeHtml(
      plain
        ? `${kept}${kept && plain.length > kept.length ? ' ' : ''}`.padEnd(Math.min(plain.length, 2000), 'xxxxxxx ')
        : text.slice(0, 1),
    );
  };
  /** @type {Map<string, number>} */
  const numbers = new Map();
  /** @type {(name: string, value: string) => string} */
  const maskValue = (name, value) => {
    if (value === '' || /^(true|false)$/.test(value) || literals.includes(value)) return value;
    if (name === 'class')
      return value
        .split(/\s+/)
        .filter((word) => literals.includes(word) || !looksGenerated(word) || isVocabulary(word.replace('group/', '')))
        .join(' ');
    if (isPublic(name, value)) return value;
    // Equal values stay equal, and the piece that a selector looks for stays in place.
    if (!numbers.has(value)) numbers.set(value, numbers.size);
    const mask = `x${numbers.get(value)}`;
    const piece = literals
      .filter(
        (literal) =>
          value.includes(literal) &&
          selectors.includes(`=${quoted(literal)}`) &&
          new RegExp(`\\[${CSS.escape(name)}[$^*]=`).test(selectors),
      )
      .toSorted((a, b) => b.length - a.length)[0];
    if (!piece)
      return name === 'id' && vocabularyPrefix(value)
        ? vocabularyPrefix(value) + numbers.get(value)
        : mask + (/:(user|assistant)$/.exec(value)?.[0] ?? '');
    return value.startsWith(piece) ? piece + mask : mask + piece;
  };
  const written = anyOf(EDITORS, scene.selector('answer-body', 'user-text'));

  /** @type {(node: Node) => string} */
  const serialise = (node) => {
    if (node instanceof Text)
      return maskText(node.data, {
        isWritten: [parentOf(node)].every((parent) => !parent || isInside(parent, written)),
      });
    if (!(node instanceof Element) || DROPPED_TAGS.test(node.localName) || !/^[a-z][\w-]*$/i.test(node.localName))
      return '';
    const isIcon = node instanceof SVGElement && isInside(node, BUTTONS);
    const attributes = Array.from(node.attributes)
      .filter(
        ({ name }) => /^[a-z][a-z-]{0,60}$/i.test(name) && !/^(on|style$|src|poster$|action$|value$|inert$)/.test(name),
      )
      .map(
        ({ name, value }) =>
          ` ${name}="${escapeHtml(isIcon && /^(d|x|y|width|height|viewBox|r|cx|cy|rx)$/.test(name) ? value : maskValue(name, value))}"`,
      );
    const style = getComputedStyle(node);
    const isCollapsed = node.matches(`${BUTTONS}, ${EDITORS}`) && style.display !== 'contents' && !isVisible(node);
    const size = node.matches(`${BUTTONS}, ${EDITORS}`) ? ';min-width:8px;min-height:8px' : '';
    const inert = covered.has(node) || node.hasAttribute('inert') ? ' inert' : '';
    const open = `<${node.localName}${attributes.join('')}${inert} style="display:${isCollapsed ? 'none' : style.display};visibility:${style.visibility};position:static${size}">`;
    if (VOID_TAGS.test(node.localName)) return open;
    return `${open}${node instanceof HTMLTextAreaElement ? maskText(node.value, { isWritten: true }) : Array.from(nodesOf(node), serialise).join('')}</${node.localName}>`;
  };
  const language = /^[a-z-]{2,12}$/i.exec(document.documentElement.lang)?.[0] ?? '';
  const challenge = signals.bare?.challengeScript
    ? '<script type="text/plain" src="/challenge-platform/chl_page/"></script>'
    : '';
  const head = `<head><meta charset="utf-8"><title>${maskText(signals.title, { isWritten: false })}</title>${challenge}</head>`;
  return `<!DOCTYPE html>\n<!-- saved from url=(${String(url.length).padStart(4, '0')})${url} -->\n<html lang="${language}">${head}${serialise(document.body)}</html>\n`;
}
