// Reduces an answer to plain, standard HTML, which Rust turns into Markdown.

const KEPT_TAGS = new Set('p h1 h2 h3 h4 h5 h6 ul ol li blockquote table thead tbody tr th td strong b em i hr br del s sub sup'.split(' '));
const UNREADABLE = 'iframe, canvas, video, audio, object, embed';

/** @type {(text: string) => string} */
const escapeHtml = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** @param {TurnKey} key */
function answerHtml(key) {
  const { scene, exchange } = findExchange(key);
  const answers = exchange?.answers ?? [];
  const reducer = new Reducer(scene);
  let bodyless = 0;
  const messages = answers.map((answer) => {
    const bodies = scene.bodiesOf(answer);
    const html = (bodies.length > 0 ? bodies : [answer]).map((block) => `<div>${reducer.children(block)}</div>`).join('');
    if (bodies.length === 0 && textOf(answer, reducer.skip, 1) !== '') bodyless += 1;
    const isLeftOut = (/** @type {Element} */ block) => !bodies.some((body) => body.contains(block)) && !isInside(block, reducer.skip) && isRendered(block);
    if (bodies.length > 0 && within(answer, 'p, pre, table, li').some(isLeftOut)) reducer.lost.add('text outside the answer body');
    return html;
  });
  return { ...progressOf(scene, answers), html: messages.join(''), messages: answers.length, bodyless, lost: [...reducer.lost] };
}

class Reducer {
  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.skip = [BUTTONS, NEVER_TEXT, scene.selector('not-text')].filter(Boolean).join();
    /** @type {Set<string>} what could not be carried over */
    this.lost = new Set();
  }

  /** @type {(parent: Element) => string} */
  children = (parent) => Array.from(parent.childNodes, (child) => this.node(child)).join('');

  /**
   * @param {Node} node
   * @returns {string}
   */
  node(node) {
    if (node instanceof Text) {
      const keepsBreaks = /\S\s*\n\s*\S/.test(node.data) && node.parentElement && getComputedStyle(node.parentElement).whiteSpace.startsWith('pre');
      return keepsBreaks ? escapeHtml(node.data).replaceAll('\n', '<br>') : escapeHtml(node.data);
    }
    if (!(node instanceof Element) || !isRendered(node)) return '';
    const is = (/** @type {string} */ part) => isA(node, this.scene.selector(part));
    if (is('citation')) return this.citation(node);
    if (node.matches(BUTTONS) && node.querySelector('img[alt]:not([alt=""])')) return within(node, 'img').map((image) => this.image(image)).join('');
    if (node.matches('svg') && node.querySelector('text, foreignObject')) this.lost.add('a diagram');
    if (node.matches(this.skip)) return '';
    if (is('unrendered') || node.matches(UNREADABLE)) this.lost.add(is('unrendered') ? 'content that is not drawn' : `embedded content (${node.localName})`);
    if (is('code-block') || node.matches('pre')) return this.code(node);
    if (is('inline-code') || node.matches('code')) return `<code>${escapeHtml(node.textContent ?? '')}</code>`;
    if (is('bold')) return `<strong>${this.children(node)}</strong>`;
    return this.math(node) ?? this.ordinary(node);
  }

  /** @param {Element} element */
  ordinary(element) {
    const tag = element.localName;
    if (element instanceof HTMLImageElement) return this.image(element);
    if (element instanceof HTMLInputElement) return element.type === 'checkbox' ? `<task-box>${element.checked ? 'x' : 'o'}</task-box>` : '';
    if (element instanceof HTMLAnchorElement && /^(https?|mailto):/.test(element.href)) return `<a href="${escapeHtml(element.href)}">${this.children(element)}</a>`;
    if (element instanceof HTMLOListElement) return `<ol start="${element.start}">${this.children(element)}</ol>`;
    if (tag === 'br' || tag === 'hr') return `<${tag}>`;
    if (KEPT_TAGS.has(tag)) return `<${tag}>${this.children(element)}</${tag}>`;
    // A wrapper must not come between a list or a table and its rows, nor split a paragraph.
    const isBlock = /^(block|flex|grid)$/.test(getComputedStyle(element).display) && !isInside(element, 'p, td, th') && !element.querySelector(':scope > li');
    return isBlock ? `<div>${this.children(element)}</div>` : this.children(element);
  }

  /** @param {Element} image */
  image(image) {
    const source = image instanceof HTMLImageElement ? image.src : '';
    const alt = image.getAttribute('alt');
    // Link icons have an empty description.
    if (alt === '' && isInside(image, 'a')) return '';
    this.lost.add('an image');
    return source.startsWith('http') ? `<img src="${escapeHtml(source)}" alt="${escapeHtml(alt ?? '')}">` : '';
  }

  /** @param {Element} citation */
  citation(citation) {
    const link = citation.matches('a[href]') ? citation : citation.querySelector('a[href]');
    const label = escapeHtml(textOf(citation, this.scene.selector('not-text'), 200) || 'source');
    return link instanceof HTMLAnchorElement ? ` <a href="${escapeHtml(link.href)}">${label}</a>` : ` (${label})`;
  }

  /** @param {Element} element */
  math(element) {
    const attribute = this.scene.layout.mathAttribute;
    const isFormula = element.matches('.katex, .katex-display, math');
    const tex = (attribute && element.getAttribute(attribute)) || (isFormula && element.querySelector('annotation[encoding="application/x-tex"]')?.textContent);
    if (isFormula && !tex) this.lost.add('the TeX of a formula');
    if (!tex) return undefined;
    const display = '.katex-display, [display="block"]';
    const isDisplay = element.matches(`${display}, div`) || element.querySelector(display) !== null;
    return `<span class="math math-${isDisplay ? 'display' : 'inline'}">${escapeHtml(tex.trim())}</span>`;
  }

  /** @param {Element} block the code with its header and buttons */
  code(block) {
    const source = within(block, 'pre code, .cm-content')[0] ?? within(block, 'pre, code').at(-1) ?? block;
    if (within(block, this.scene.selector('unrendered')).length > 0) this.lost.add('lines of code that are not drawn');
    const lines = outermost(within(source, this.scene.selector('code-line')));
    const text = lines.length > 0 ? lines.map((line) => codeText(line).replace(/\n$/, '')).join('\n') : codeText(source).replace(/\n$/, '');
    const language = this.language(block, source).toLowerCase().replaceAll(' ', '');
    return `<pre><code class="language-${/^[\w+#.-]{1,30}$/.test(language) ? language : ''}">${escapeHtml(text)}\n</code></pre>`;
  }

  /**
   * @param {Element} block
   * @param {Element} source
   */
  language(block, source) {
    const marked = [source, ...within(source, 'code'), block];
    const declared = marked.map((element) => element.getAttribute('data-language') ?? /(?:^| )language-(\S+)/.exec(element.className)?.[1]).find(Boolean);
    const header = within(block, this.scene.selector('code-language'))[0];
    if (declared || header) return declared ?? textOf(header, this.skip, 40);
    // Otherwise the header is whatever text the block has beside its code.
    const beside = lineage(source).filter((at) => at !== block && block.contains(at)).flatMap((at) => Array.from(at.parentElement?.children ?? []).filter((other) => other !== at));
    return beside.map((other) => (other.matches(this.skip) ? '' : textOf(other, this.skip, 40))).find(Boolean) ?? '';
  }
}

/**
 * Code as written. Highlighters break lines with `br`, with real line breaks or with a block per line.
 * @param {Node} node
 * @returns {string}
 */
function codeText(node) {
  if (node instanceof Text) return node.data;
  if (!(node instanceof Element) || node.matches(`${BUTTONS}, svg`)) return '';
  if (node.matches('br')) return '\n';
  const text = Array.from(node.childNodes, codeText).join('');
  return node.matches('div') && !text.endsWith('\n') ? `${text}\n` : text;
}

/** The Copy button of the exchange that was last looked at, if one button copies all of it. */
function copyButton() {
  const { scene, exchange } = findExchange({ turnId: followed?.id ?? null, answerId: null });
  const buttons = exchange?.answers.map((answer, index, all) => scene.copyButtons(answer, all[index + 1] ?? exchange.next).usable[0]) ?? [];
  return buttons.filter(Boolean).length === 1 ? buttons.at(-1) : undefined;
}
