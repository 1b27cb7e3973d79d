// Reduces what a page draws to a plain tree, which Rust turns into Markdown.

import {
  BUTTONS,
  EMBEDS,
  FORMULAS,
  NEVER_TEXT,
  ancestry,
  anyOf,
  isA,
  isInside,
  isRendered,
  textOf,
} from '../core/dom.js';
import { contentOf, firstWithin, nodesOf, parentOf, previousOf, within } from '../core/tree.js';
import {
  CODE_SOURCES,
  LANGUAGE_NAME,
  codeHeader,
  codeSource,
  declaredLanguage,
  drawnCode,
  isCodeHeader,
  isCodeSource,
  isCodeToolbar,
  isLineNumbers,
  isWindowed,
} from './code.js';
import { isIcon } from './elsewhere.js';
import { texOf } from './formula.js';
import { markOf } from './marks.js';
/** @import { Scene } from '../core/scene.js' */
/** @import { Part } from '../generated/rust.js' */

const HEADINGS = 'h1, h2, h3, h4, h5, h6';
/** Rust's JSON reader stops at 128 levels, and a table takes four. What is nested deeper stays as text. */
const MOST_LEVELS = 28;
export const TEX = 'the TeX of a formula';
export const UNLINKED_CITATIONS = 'the addresses of its citations';

/** @typedef {import('../generated/rust.js').Node} TreeNode */

/** @type {(text: string) => TreeNode} */
const textNode = (text) => ({ kind: 'text', text });

/**
 * A narrow table may hide its head, and repeat the titles beside each cell by a style.
 * @param {Element} table
 */
function hiddenHead(table) {
  const head = table instanceof HTMLTableElement ? table.tHead?.rows[0] : undefined;
  return head && !isRendered(head) ? Array.from(head.cells, (cell) => contentOf(cell)) : [];
}

/** @type {(children: TreeNode[]) => TreeNode} */
export const box = (children) => ({ kind: 'box', children });

export class Reducer {
  /**
   * @param {Scene} scene
   * @param {Map<Element, string | null | undefined>} editorTexts
   */
  constructor(scene, editorTexts) {
    this.scene = scene;
    this.editorTexts = editorTexts;
    this.skip = anyOf(NEVER_TEXT, scene.selector('not-text'));
    /** @type {Set<string>} the text that could not be carried over */
    this.lost = new Set();
    /** @type {Set<Element>} labels, toolbars and formulas, whose words are left out on purpose */
    this.replaced = new Set();
    this.isCodeCut = false;
    /** @type {string[]} their addresses */
    this.citations = [];
    this.hasUnlinkedCitation = false;
    /** @type {Map<Element, string>} the pictures and files that were not saved, and have yet to be named in the tree */
    this.unsaved = new Map();
    /** @type {Map<Element, string | null>} the images and files, with where each was saved */
    this.assets = new Map();
    /** @type {Set<Element>} unfinished images, which are left out */
    this.previews = new Set();
    /** @type {Set<string>} the links of the saved images that are in the tree */
    this.linked = new Set();
  }

  /**
   * All that a reader sees, gathered apart from the tree so that Rust can check the one against the other.
   * @param {Node} node
   * @returns {string}
   */
  visibleText(node) {
    if (node instanceof Text) return node.data;
    if (
      !(node instanceof Element) ||
      this.replaced.has(node) ||
      node.matches(this.skip) ||
      !isRendered(node) ||
      isCodeToolbar(node)
    )
      return '';
    // A reader can scroll to the lines that an editor does not draw.
    const whole = this.editorTexts.get(node);
    if (whole) return whole;
    const isDrawn = (/** @type {Node} */ child) =>
      child instanceof Element || !node.matches(`${EMBEDS}, details:not([open])`);
    const children = Array.from(nodesOf(node.shadowRoot && !this.scene.layout.shadowRoots ? node.shadowRoot : node));
    return [...hiddenHead(node), ...children.filter(isDrawn).map((child) => this.visibleText(child))].join(' ');
  }

  /** @type {(parent: Element, level: number) => TreeNode[]} */
  children = (parent, level) => Array.from(nodesOf(parent)).flatMap((child) => this.node(child, level));

  /**
   * @param {Node} node
   * @param {number} level how many nodes of the tree are around it
   * @returns {TreeNode[]}
   */
  node(node, level) {
    if (node instanceof Text) {
      const parent = parentOf(node);
      const keepsBreaks =
        /\S\s*\n\s*\S/.test(node.data) && parent && getComputedStyle(parent).whiteSpace.startsWith('pre');
      return keepsBreaks
        ? node.data
            .split('\n')
            .flatMap((line) => [/** @type {TreeNode} */ ({ kind: 'break' }), textNode(line)])
            .slice(1)
        : [textNode(node.data)];
    }
    if (!(node instanceof Element) || !(isRendered(node) || node.matches('details > *'))) return [];
    if (this.replaced.has(node)) return [];
    const is = (/** @type {Part} */ part) => isA(node, this.scene.selector(part));
    if (is('citation')) return this.citation(node);
    if (this.unsaved.has(node) && !this.assets.has(node) && !(node instanceof HTMLImageElement))
      return this.nameUnsaved(node);
    if (node.matches(this.skip) || node.matches(EMBEDS)) return [];
    if (this.assets.has(node) && !(node instanceof HTMLImageElement)) return this.file(node, level);
    if (is('artifact') || isCodeHeader(node)) return this.leaveOut(node);
    if (node.matches(BUTTONS)) return this.button(node, level);
    if (is('code-block') || (!is('inline-code') && isCodeSource(node))) return this.code(node);
    if (is('inline-code') || node.matches('code')) return [{ kind: 'code', text: contentOf(node) }];
    if (level >= MOST_LEVELS) return [...this.children(node, level), textNode(' ')];
    if (is('bold')) return [{ kind: 'marked', mark: 'strong', children: this.children(node, level + 1) }];
    if (is('italic')) return [{ kind: 'marked', mark: 'em', children: this.children(node, level + 1) }];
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
   * @param {TreeNode[]} [link] its own address on the site, which names it too
   * @returns {TreeNode[]}
   */
  nameUnsaved(element, link) {
    const name = this.unsaved.get(element);
    this.unsaved.delete(element);
    if (!link) this.replaced.add(element);
    return link ?? (name ? [textNode(`[${name}: not saved]`)] : []);
  }

  /**
   * @param {Element} element
   * @param {number} level
   * @returns {TreeNode[]}
   */
  ordinary(element, level) {
    const tag = element.localName;
    const inside = () => this.children(element, level + 1);
    if (element instanceof HTMLImageElement) return this.image(element);
    if (element instanceof HTMLInputElement)
      return element.type === 'checkbox' ? [{ kind: 'task', done: element.checked }] : [];
    if (element.matches('a[href^="#"]') && isInside(element, HEADINGS) && !/[\p{L}\p{N}]/u.test(contentOf(element)))
      return this.leaveOut(element);
    if (element instanceof HTMLAnchorElement && /^(https?|mailto):/.test(element.href))
      return [{ kind: 'link', url: element.href, children: inside() }];
    if (element instanceof HTMLTableElement) return this.table(element, level + 1);
    if (tag === 'ul' || tag === 'ol') return this.list(element, level + 1);
    if (tag === 'br' || tag === 'hr') return [{ kind: tag === 'br' ? 'break' : 'rule' }];
    if (tag === 'p' || tag === 'blockquote') return [{ kind: tag === 'p' ? 'paragraph' : 'quote', children: inside() }];
    if (/^h[1-6]$/.test(tag)) return [{ kind: 'heading', level: Number(tag[1]), children: inside() }];
    const mark = markOf(element);
    if (mark) return [{ kind: 'marked', mark, children: inside() }];
    // A wrapper must not split a paragraph. Its edges are marked beside its content, so that wrappers add no levels.
    const isBlock =
      /^(block|flex|grid|list-item|flow-root|table|table-row)$/.test(getComputedStyle(element).display) &&
      !isInside(element, 'p');
    const edge = isBlock ? [box([])] : [];
    return [...edge, ...this.children(element, level), ...edge];
  }

  /**
   * A button's label is text in a sentence, and furniture on a toolbar. Any other is left for the check of the words.
   * @param {Element} button
   * @param {number} level
   */
  button(button, level) {
    const isBesideText = Array.from(nodesOf(parentOf(button))).some(
      (node) => node instanceof Text && node.data.trim() !== '',
    );
    if (isBesideText || isInside(button, `p, li, td, th, ${HEADINGS}`)) {
      if (!this.isOnToolbar(button)) return this.children(button, level);
    }
    const images = within(button, 'img').flatMap((image) =>
      image instanceof HTMLImageElement ? this.image(image) : [],
    );
    return this.isOnToolbar(button) || images.length > 0 ? [...images, ...this.leaveOut(button)] : [];
  }

  /** @param {Element} button */
  isOnToolbar(button) {
    const wrappers = ancestry(button).slice(1, 6);
    const end = wrappers.findIndex(
      (at) => at.matches('p, li, td, th') || isA(at, this.scene.selector('answer-body', 'response-feed')),
    );
    return wrappers
      .slice(0, end < 0 ? undefined : end)
      .some(
        (at) =>
          firstWithin(at, `table, ${CODE_SOURCES}, :scope > code`) !== null && firstWithin(at, ':scope > p') === null,
      );
  }

  /**
   * @param {Element} list
   * @param {number} level
   * @returns {TreeNode[]}
   */
  list(list, level) {
    /** @type {TreeNode[][]} */
    const items = [];
    /** @param {Node} node */
    const add = (node) => {
      if (node instanceof HTMLLIElement)
        items.push(...(isRendered(node) && !node.matches(this.skip) ? [this.children(node, level)] : []));
      else if (node instanceof Element && !node.matches('ul, ol') && firstWithin(node, ':scope > li'))
        Array.from(nodesOf(node)).forEach(add);
      // A list straight inside a list belongs to the item before it.
      else if (!(node instanceof Comment) && textOf(node, this.skip, 1) !== '')
        items.push([...(items.pop() ?? []), ...this.node(node, level)]);
    };
    Array.from(nodesOf(list)).forEach(add);
    const start =
      list instanceof HTMLOListElement
        ? (firstWithin(list, ':scope > li:first-of-type[value]')?.getAttribute('value') ?? list.start)
        : null;
    // Markdown's lists only count up, so these numbers are written as text.
    const highest = list.hasAttribute('start') ? Number(start) : items.length;
    if (list.matches('ol[reversed]'))
      return items.map((item, index) => ({ kind: 'box', children: [textNode(`${highest - index}. `), ...item] }));
    return [
      {
        kind: 'list',
        start: start === null ? null : Math.min(Math.max(Math.trunc(Number(start)) || 0, 0), 1e8),
        items,
      },
    ];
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
        for (const covered of grid.slice(index, index + (cell.rowSpan || 1)))
          for (let offset = 0; offset < span; offset += 1) covered[column + offset] = [];
        grid[index][column] = this.children(cell, level);
      }
    }
    const align = Array.from(
      rows[0]?.cells ?? [],
      (cell) =>
        /** @type {const} */ (['center', 'right']).find((side) =>
          (cell.getAttribute('align') ?? cell.style.textAlign).includes(side),
        ) ?? 'none',
    );
    if (hiddenHead(table).length > 0) grid.unshift(hiddenHead(table).map((title) => [textNode(title)]));
    const caption = table.caption ? this.node(table.caption, level) : [];
    return [...caption, { kind: 'table', rows: grid.map((cells) => Array.from(cells, (cell) => cell ?? [])), align }];
  }

  /**
   * @param {HTMLImageElement} image
   * @returns {TreeNode[]}
   */
  image(image) {
    const saved = this.assets.get(image);
    if (this.previews.has(image) || (saved && this.linked.has(saved))) return this.nameUnsaved(image);
    if (saved) {
      this.linked.add(saved);
      return [{ kind: 'image', url: saved, alt: image.alt || 'image' }];
    }
    // Sites draw emoji as images.
    if (/^\p{Extended_Pictographic}\P{L}*$/u.test(image.alt)) return [textNode(image.alt)];
    return this.nameUnsaved(
      image,
      image.src.startsWith('http') && !isIcon(image) ? [{ kind: 'image', url: image.src, alt: image.alt }] : undefined,
    );
  }

  /**
   * @param {Element} element a link or a button
   * @param {number} level
   * @returns {TreeNode[]}
   */
  file(element, level) {
    const url =
      this.assets.get(element) ??
      (element instanceof HTMLAnchorElement && element.href.startsWith('http') ? element.href : null);
    const label = textOf(element, this.skip, 2000);
    if (label === '') return [...this.children(element, level), ...this.nameUnsaved(element)];
    return url
      ? this.nameUnsaved(element, [{ kind: 'link', url, children: [textNode(label)] }])
      : [textNode(`${label} `), ...this.nameUnsaved(element)];
  }

  /**
   * A citation that is only a number, which counts into a list of sources further down.
   * @param {Element} citation
   * @param {number} number
   * @returns {TreeNode[]}
   */
  numberedCitation(citation, number) {
    const selector = this.scene.selector('source-link');
    const holder = ancestry(citation).find((at) => at.matches('main') || within(at, selector).length > 0);
    const source = holder && within(holder, selector)[number - 1];
    if (source instanceof HTMLAnchorElement)
      return [textNode(' '), { kind: 'link', url: source.href, children: [textNode(String(number))] }];
    this.hasUnlinkedCitation = true;
    return [];
  }

  /**
   * @param {Element} citation
   * @returns {TreeNode[]}
   */
  citation(citation) {
    const link = citation.matches('a[href]') ? citation : firstWithin(citation, 'a[href]');
    const label = textOf(citation, this.scene.selector('not-text'), 200) || 'source';
    this.leaveOut(citation);
    if (link instanceof HTMLAnchorElement) this.citations.push(link.href);
    const number = Number(citation.getAttribute(this.scene.layout.citationAttribute ?? ''));
    // In a chat's turn, the chip beside the number is the citation.
    if (number > 0 && !link)
      return isInside(citation, this.scene.selector('response-feed')) ? [] : this.numberedCitation(citation, number);
    return link instanceof HTMLAnchorElement
      ? [textNode(' '), { kind: 'link', url: link.href, children: [textNode(label)] }]
      : [textNode(` (${label})`)];
  }

  /**
   * @param {Element} element
   * @returns {TreeNode[] | undefined}
   */
  math(element) {
    const attribute = this.scene.layout.mathAttribute;
    const isFormula = element.matches(FORMULAS);
    const tex = (attribute && element.getAttribute(attribute)) || (isFormula && texOf(element));
    if (isFormula && tex === undefined) {
      this.lost.add(TEX);
      this.leaveOut(element);
    }
    if (!tex) return undefined;
    this.leaveOut(element);
    const blocks = '.katex-display, [display="block"]';
    const formula = {
      kind: /** @type {const} */ ('math'),
      tex: tex.trim(),
      display: element.matches(`${blocks}, div`) || firstWithin(element, blocks) !== null,
    };
    return [formula.display && !isInside(element, 'p') ? box([formula]) : formula];
  }

  /**
   * @param {Element} block the code with its header and buttons
   * @returns {TreeNode[]}
   */
  code(block) {
    const source = codeSource(block);
    const whole = this.editorTexts.get(source);
    const skip = `${this.skip}, ${BUTTONS}`;
    const above = ancestry(block)
      .slice(0, 4)
      .map((at) => previousOf(at))
      .find(Boolean);
    const header = codeHeader(this.scene, block, skip) ?? (above && isCodeHeader(above) ? above : undefined);
    const text = whole ?? drawnCode(this.scene, source, header);
    this.isCodeCut ||= typeof whole !== 'string' && isWindowed(this.scene, block, text);
    const label = header ? textOf(header, skip, 200) : '';
    const name = label.toLowerCase().replace(/^(\S+) (\S+)$/, '$1$2');
    // A header may give a file name or a title instead.
    const isTitle = !LANGUAGE_NAME.test(name) || /\w\.\w/.test(name);
    const language = declaredLanguage(block) ?? (isTitle ? '' : name);
    const furniture = within(block, '*').filter(
      (element) => element === header || element.matches(BUTTONS) || isLineNumbers(element),
    );
    for (const element of furniture) this.leaveOut(element);
    const title = isTitle && label !== '' ? [box([textNode(label)])] : [];
    return [
      ...title,
      {
        kind: 'code-block',
        language: LANGUAGE_NAME.test(language) ? language : '',
        text: text.replace(/\r\n?/g, '\n'),
      },
    ];
  }
}
