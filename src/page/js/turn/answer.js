// Reduces an answer to a plain tree, which Rust turns into Markdown.

import { BUTTONS, EMBEDS, FORMULAS, NEVER_TEXT, WRITTEN_BLOCKS, ancestry, isA, isInside, isRendered, textOf, within } from '../core/dom.js';
import { CODE_SOURCES, LANGUAGE_NAME, codeHeader, codeSource, declaredLanguage, drawnCode, isCodeHeader, isLineNumbers, isWindowed, windowedEditors } from './code.js';
import { contentElsewhere, isIcon } from './elsewhere.js';
import { findExchange, progressOf } from './find-exchange.js';
/** @import { Scene } from '../core/scene.js' */
/** @import { TurnKey } from './find-exchange.js' */

/** @type {Record<string, string | undefined>} */
const MARKS = { strong: 'strong', b: 'strong', em: 'em', i: 'em', del: 'del', s: 'del', strike: 'del', sub: 'sub', sup: 'sup' };
const HEADINGS = 'h1, h2, h3, h4, h5, h6';
/** Rust's JSON reader stops at 128 levels, and a table takes four. What is nested deeper stays as text. */
const MOST_LEVELS = 28;

/** @typedef {{ kind: string, [field: string]: unknown }} TreeNode */

/** @type {(text: string) => TreeNode} */
const textNode = (text) => ({ kind: 'text', text });

/**
 * Some sites draw bold and italics as a styled span.
 * @param {Element} element
 */
function styledMark(element) {
  if (element.localName !== 'span' || !element.parentElement) return undefined;
  const [own, around] = [getComputedStyle(element), getComputedStyle(element.parentElement)];
  if (own.display !== 'inline') return undefined;
  if (Number(own.fontWeight) >= 600 && Number(around.fontWeight) < 600) return 'strong';
  return own.fontStyle === 'italic' && around.fontStyle !== 'italic' ? 'em' : undefined;
}

/** @param {TurnKey & { editorTexts?: (string | null)[] }} input with the whole text of each windowed editor, where it could be had */
export function answerTree(input) {
  const { scene, exchange } = findExchange(input);
  const answers = exchange?.answers ?? [];
  const lost = exchange ? contentElsewhere(scene, exchange) : [];
  const reducer = new Reducer(scene, new Map(windowedEditors(answers).map((editor, index) => [editor, input.editorTexts?.[index]])));
  const hasText = (/** @type {Element} */ answer) => textOf(answer, `${reducer.skip}, ${BUTTONS}, ${scene.selector('error', 'interrupted', 'artifact') || BUTTONS}`, 1) !== '';
  // The caption of a generated image is no answer whose body has gone missing.
  const isCaption = (/** @type {Element} */ answer) => lost.length > 0 && answer.querySelector(`p, ${WRITTEN_BLOCKS}`) === null && answer.querySelector(`img, ${EMBEDS}`) !== null;
  const written = answers.filter((answer) => (scene.bodiesOf(answer).length > 0 || (hasText(answer) && !isCaption(answer))));
  const blocks = written.flatMap((answer) => (scene.bodiesOf(answer).length > 0 ? scene.bodiesOf(answer) : [answer]));
  const tree = blocks.map((block) => ({ kind: 'box', children: reducer.children(block, 0) }));
  const isLeftOut = (/** @type {Element} */ block) => !blocks.some((body) => body.contains(block)) && !isInside(block, `${reducer.skip}, ${BUTTONS}`) && textOf(block, '', 1) !== '';
  if (written.some((answer) => within(answer, 'p, pre, table, li').some(isLeftOut))) reducer.lost.add('text outside the answer body');
  return {
    ...progressOf(scene, answers),
    tree,
    visibleText: blocks.map((block) => reducer.visibleText(block)).join(' '),
    messages: written.length,
    bodyless: written.filter((answer) => scene.bodiesOf(answer).length === 0).length,
    lost,
    lostText: [...reducer.lost],
    isCodeCut: reducer.isCodeCut,
  };
}

class Reducer {
  /**
   * @param {Scene} scene
   * @param {Map<Element, string | null | undefined>} editorTexts
   */
  constructor(scene, editorTexts) {
    this.scene = scene;
    this.editorTexts = editorTexts;
    this.skip = [NEVER_TEXT, scene.selector('not-text')].filter(Boolean).join();
    /** @type {Set<string>} what could not be carried over */
    this.lost = new Set();
    /** @type {Set<Element>} labels, toolbars and formulas, whose words are left out on purpose */
    this.replaced = new Set();
    this.isCodeCut = false;
  }

  /**
   * All that a reader sees, gathered apart from the tree so that Rust can check the one against the other.
   * @param {Node} node
   * @returns {string}
   */
  visibleText(node) {
    if (node instanceof Text) return node.data;
    if (!(node instanceof Element) || this.replaced.has(node) || node.matches(this.skip) || !isRendered(node)) return '';
    const isDrawn = (/** @type {Node} */ child) => child instanceof Element || !node.matches(`${EMBEDS}, details:not([open])`);
    return Array.from(node.shadowRoot && !this.scene.layout.shadowRoots ? node.shadowRoot.childNodes : node.childNodes).filter(isDrawn).map((child) => this.visibleText(child)).join(' ');
  }

  /** @type {(parent: Element, level: number) => TreeNode[]} */
  children = (parent, level) => Array.from(parent.childNodes).flatMap((child) => this.node(child, level));

  /**
   * @param {Node} node
   * @param {number} level how many nodes of the tree are around it
   * @returns {TreeNode[]}
   */
  node(node, level) {
    if (node instanceof Text) {
      const keepsBreaks = /\S\s*\n\s*\S/.test(node.data) && node.parentElement && getComputedStyle(node.parentElement).whiteSpace.startsWith('pre');
      return keepsBreaks ? node.data.split('\n').flatMap((line) => [{ kind: 'break' }, textNode(line)]).slice(1) : [textNode(node.data)];
    }
    if (!(node instanceof Element) || !(isRendered(node) || node.matches('details > *'))) return [];
    const is = (/** @type {string} */ part) => isA(node, this.scene.selector(part));
    if (is('citation')) return this.citation(node);
    if (node.matches(this.skip) || node.matches(EMBEDS)) return [];
    if (is('artifact') || isCodeHeader(node)) return this.leaveOut(node);
    if (node.matches(BUTTONS)) return this.button(node, level);
    if (is('code-block') || node.matches(CODE_SOURCES)) return this.code(node);
    if (is('inline-code') || node.matches('code')) return [{ kind: 'code', text: node.textContent ?? '' }];
    if (level >= MOST_LEVELS) return [...this.children(node, level), textNode(' ')];
    if (is('bold')) return [{ kind: 'marked', mark: 'strong', children: this.children(node, level + 1) }];
    return this.math(node) ?? this.ordinary(node, level);
  }

  /**
   * @param {Element} element
   * @returns {TreeNode[]}
   */
  leaveOut(element) {
    this.replaced.add(element);
    return [];
  }

  /**
   * @param {Element} element
   * @param {number} level
   * @returns {TreeNode[]}
   */
  ordinary(element, level) {
    const tag = element.localName;
    const holding = (/** @type {TreeNode} */ node) => [{ ...node, children: this.children(element, level + 1) }];
    if (element instanceof HTMLImageElement) return this.image(element);
    if (element instanceof HTMLInputElement) return element.type === 'checkbox' ? [{ kind: 'task', done: element.checked }] : [];
    if (element.matches('a[href^="#"]') && isInside(element, HEADINGS) && !/[\p{L}\p{N}]/u.test(element.textContent ?? '')) return this.leaveOut(element);
    if (element instanceof HTMLAnchorElement && /^(https?|mailto):/.test(element.href)) return holding({ kind: 'link', url: element.href });
    if (element instanceof HTMLTableElement) return this.table(element, level + 1);
    if (tag === 'ul' || tag === 'ol') return [this.list(element, level + 1)];
    if (tag === 'br' || tag === 'hr') return [{ kind: tag === 'br' ? 'break' : 'rule' }];
    if (tag === 'p' || tag === 'blockquote') return holding({ kind: tag === 'p' ? 'paragraph' : 'quote' });
    if (/^h[1-6]$/.test(tag)) return holding({ kind: 'heading', level: Number(tag[1]) });
    const mark = MARKS[tag] ?? styledMark(element);
    if (mark) return holding({ kind: 'marked', mark });
    // A wrapper must not split a paragraph. Its edges are marked beside its content, so that wrappers add no levels.
    const isBlock = /^(block|flex|grid|list-item|flow-root|table|table-row)$/.test(getComputedStyle(element).display) && !isInside(element, 'p');
    const edge = isBlock ? [{ kind: 'box', children: [] }] : [];
    return [...edge, ...this.children(element, level), ...edge];
  }

  /**
   * A button's label is text in a sentence, and furniture on a toolbar. Any other is left for the check of the words.
   * @param {Element} button
   * @param {number} level
   */
  button(button, level) {
    const isBesideText = Array.from(button.parentElement?.childNodes ?? []).some((node) => node instanceof Text && node.data.trim() !== '');
    if (isBesideText || isInside(button, `p, li, td, th, ${HEADINGS}`)) {
      if (!this.isOnToolbar(button)) return this.children(button, level);
    }
    const images = Array.from(button.querySelectorAll('img')).flatMap((image) => this.image(image));
    return this.isOnToolbar(button) || images.length > 0 ? [...images, ...this.leaveOut(button)] : [];
  }

  /** @param {Element} button */
  isOnToolbar(button) {
    const wrappers = ancestry(button).slice(1, 6);
    const end = wrappers.findIndex((at) => at.matches('p, li, td, th') || isA(at, this.scene.selector('answer-body', 'response-feed')));
    return wrappers.slice(0, end < 0 ? undefined : end).some((at) => at.querySelector(`table, ${CODE_SOURCES}`) !== null && at.querySelector(':scope > p') === null);
  }

  /**
   * @param {Element} list
   * @param {number} level
   * @returns {TreeNode}
   */
  list(list, level) {
    /** @type {TreeNode[][]} */
    const items = [];
    /** @param {Node} node */
    const add = (node) => {
      if (node instanceof HTMLLIElement) items.push(...(isRendered(node) && !node.matches(this.skip) ? [this.children(node, level)] : []));
      else if (node instanceof Element && !node.matches('ul, ol') && node.querySelector(':scope > li')) node.childNodes.forEach(add);
      // A list straight inside a list belongs to the item before it.
      else if (!(node instanceof Comment) && textOf(node, this.skip, 1) !== '') items.push([...(items.pop() ?? []), ...this.node(node, level)]);
    };
    list.childNodes.forEach(add);
    const start = list instanceof HTMLOListElement ? (list.querySelector(':scope > li:first-of-type[value]')?.getAttribute('value') ?? list.start) : null;
    if (list.matches('ol[reversed]')) this.lost.add('the numbers of a list that counts down');
    return { kind: 'list', start: start === null ? null : Math.min(Math.max(Math.trunc(Number(start)) || 0, 0), 1e8), items };
  }

  /**
   * Markdown has no merged cells, so the places that one covers stay empty.
   * @param {HTMLTableElement} table
   * @param {number} level
   * @returns {TreeNode[]}
   */
  table(table, level) {
    const rows = Array.from(table.rows).filter(isRendered);
    /** @type {TreeNode[][][]} */
    const grid = rows.map(() => []);
    for (const [index, row] of rows.entries()) {
      let column = 0;
      for (const cell of Array.from(row.cells).filter(isRendered)) {
        while (grid[index][column]) column += 1;
        const span = Math.min(cell.colSpan, 50);
        for (const covered of grid.slice(index, index + (cell.rowSpan || 1))) for (let offset = 0; offset < span; offset += 1) covered[column + offset] = [];
        grid[index][column] = this.children(cell, level);
      }
    }
    const align = Array.from(rows[0]?.cells ?? [], (cell) => /center|right/.exec(cell.getAttribute('align') ?? cell.style.textAlign)?.[0] ?? 'none');
    const caption = table.caption ? this.node(table.caption, level) : [];
    return [...caption, { kind: 'table', rows: grid.map((cells) => Array.from(cells, (cell) => cell ?? [])), align }];
  }

  /**
   * @param {HTMLImageElement} image
   * @returns {TreeNode[]}
   */
  image(image) {
    // Sites draw emoji as images.
    if (/^\p{Extended_Pictographic}\P{L}*$/u.test(image.alt)) return [textNode(image.alt)];
    return image.src.startsWith('http') && !isIcon(image) ? [{ kind: 'image', url: image.src, alt: image.alt }] : [];
  }

  /**
   * @param {Element} citation
   * @returns {TreeNode[]}
   */
  citation(citation) {
    const link = citation.matches('a[href]') ? citation : citation.querySelector('a[href]');
    const label = textOf(citation, this.scene.selector('not-text'), 200) || 'source';
    this.leaveOut(citation);
    return link instanceof HTMLAnchorElement ? [textNode(' '), { kind: 'link', url: link.href, children: [textNode(label)] }] : [textNode(` (${label})`)];
  }

  /**
   * @param {Element} element
   * @returns {TreeNode[] | undefined}
   */
  math(element) {
    const attribute = this.scene.layout.mathAttribute;
    const isFormula = element.matches(FORMULAS);
    const tex = (attribute && element.getAttribute(attribute)) || (isFormula && element.querySelector('annotation[encoding="application/x-tex"]')?.textContent);
    if (isFormula && !tex) this.lost.add('the TeX of a formula');
    if (!tex) return undefined;
    this.leaveOut(element);
    const blocks = '.katex-display, [display="block"]';
    const formula = { kind: 'math', tex: tex.trim(), display: element.matches(`${blocks}, div`) || element.querySelector(blocks) !== null };
    return [formula.display && !isInside(element, 'p') ? { kind: 'box', children: [formula] } : formula];
  }

  /**
   * @param {Element} block the code with its header and buttons
   * @returns {TreeNode[]}
   */
  code(block) {
    const source = codeSource(block);
    const whole = this.editorTexts.get(source);
    const text = whole ?? drawnCode(this.scene, source);
    this.isCodeCut ||= typeof whole !== 'string' && isWindowed(this.scene, block, text);
    const skip = `${this.skip}, ${BUTTONS}`;
    const above = ancestry(block).slice(0, 4).map((at) => at.previousElementSibling).find(Boolean);
    const header = codeHeader(this.scene, block, skip) ?? (above && isCodeHeader(above) ? above : undefined);
    const label = header ? textOf(header, skip, 200) : '';
    const name = label.toLowerCase().replace(/^(\S+) (\S+)$/, '$1$2');
    // A header may give a file name or a title instead.
    const isTitle = !LANGUAGE_NAME.test(name) || /\w\.\w/.test(name);
    const language = declaredLanguage(block) ?? (isTitle ? '' : name);
    const furniture = within(block, '*').filter((element) => element === header || element.matches(BUTTONS) || isLineNumbers(element));
    for (const element of furniture) this.leaveOut(element);
    const title = isTitle && label !== '' ? [{ kind: 'box', children: [textNode(label)] }] : [];
    return [...title, { kind: 'code-block', language: LANGUAGE_NAME.test(language) ? language : '', text: text.replace(/\r\n?/g, '\n') }];
  }
}

/**
 * The exchange's Copy button, if one button copies all of it.
 * @param {TurnKey} key
 */
export function copyButton(key) {
  const { scene, exchange } = findExchange(key);
  const buttons = exchange?.answers.map((answer, index, all) => scene.copyButtons(answer, all[index + 1] ?? exchange.next).usable[0]) ?? [];
  return buttons.filter(Boolean).length === 1 ? buttons.at(-1) : undefined;
}
