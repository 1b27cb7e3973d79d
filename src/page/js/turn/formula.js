// Finds the TeX of a formula, or writes it from the formula's MathML.

import { collapseSpaces } from '../core/dom.js';
import { childrenOf, contentOf, firstWithin, nodesOf } from '../core/tree.js';

/** @type {Record<string, string | undefined>} */
const SIGNS = {
  '{': '\\{',
  '}': '\\}',
  '%': '\\%',
  '#': '\\#',
  '&': '\\&',
  $: '\\$',
  _: '\\_',
  '\\': '\\backslash ',
  '−': '-',
};
/** @type {Record<string, string | undefined>} */
const ACCENTS = {
  '^': 'hat',
  ˆ: 'hat',
  '~': 'tilde',
  '˜': 'tilde',
  ˉ: 'bar',
  '¯': 'bar',
  '‾': 'overline',
  '⃗': 'vec',
  '→': 'vec',
  '˙': 'dot',
  '¨': 'ddot',
};
/** @type {Record<string, string | undefined>} */
const STYLES = { bold: 'mathbf', 'double-struck': 'mathbb', script: 'mathcal', fraktur: 'mathfrak' };

/** @type {(tex: string) => string} */
const group = (tex) => (Array.from(tex).length === 1 ? tex : `{${tex}}`);

/**
 * @param {Element} element
 * @returns {string}
 */
function texOfMathMl(element) {
  const parts = Array.from(childrenOf(element))
    .filter((child) => !child.matches('annotation, annotation-xml'))
    .map(texOfMathMl);
  const [first = '', second = '', third = ''] = parts;
  // These stand for an unwritten function call or product.
  const text = collapseSpaces(contentOf(element))
    .replace(/[\u2061-\u2064]/g, '')
    .replace(/./g, (sign) => SIGNS[sign] ?? sign);
  const style = STYLES[element.getAttribute('mathvariant') ?? ''];
  switch (element.localName) {
    case 'mi':
      return style ? `\\${style}{${text}}` : /^[a-z]{2,}$/i.test(text) ? `\\operatorname{${text}}` : text;
    case 'mn':
    case 'mo':
      return parts.length > 0 ? parts.join('') : text;
    case 'mtext':
      return text
        ? `\\text{${/^\s/.test(contentOf(element)) ? ' ' : ''}${text}${/\s$/.test(contentOf(element)) ? ' ' : ''}}`
        : '\\ ';
    case 'mspace':
      return element.hasAttribute('linebreak')
        ? ' \\\\ '
        : parseFloat(element.getAttribute('width') ?? '0') >= 1
          ? '\\quad '
          : '\\,';
    case 'menclose':
      return `\\${/strike/.test(element.getAttribute('notation') ?? '') ? 'cancel' : 'boxed'}{${parts.join('')}}`;
    case 'msup':
      return `${first}^${group(second)}`;
    case 'mover':
      return ACCENTS[second] ? `\\${ACCENTS[second]}{${first}}` : `\\overset{${second}}{${first}}`;
    case 'msub':
    case 'munder':
      return `${first}_${group(second)}`;
    case 'msubsup':
    case 'munderover':
      return `${first}_${group(second)}^${group(third)}`;
    case 'mfrac':
      return parseFloat(element.getAttribute('linethickness') ?? '1') === 0
        ? `{${first} \\atop ${second}}`
        : `\\frac{${first}}{${second}}`;
    case 'msqrt':
      return `\\sqrt{${parts.join('')}}`;
    case 'mroot':
      return `\\sqrt[${second}]{${first}}`;
    case 'mtable':
      return `\\begin{matrix}${parts.join(' \\\\ ')}\\end{matrix}`;
    case 'mtr':
      return parts.join(' & ');
    case 'mphantom':
      return '';
    default:
      return parts.join('');
  }
}

/**
 * @param {Element} formula
 * @returns {string | undefined} undefined if it is drawn with nothing that says how its parts belong together
 */
export function texOf(formula) {
  const annotation = contentOf(firstWithin(formula, 'annotation[encoding="application/x-tex"]'));
  if (annotation) return annotation;
  const math = formula.matches('math') ? formula : firstWithin(formula, 'math');
  if (!math) return firstWithin(formula, '.vlist') ? undefined : collapseSpaces(contentOf(formula));
  // A sanitiser that removes the annotation's tag may leave its text.
  const loose = Array.from(nodesOf(firstWithin(math, 'semantics') ?? math)).filter((node) => node instanceof Text);
  return (
    loose
      .map((node) => node.data)
      .join('')
      .trim() || texOfMathMl(math)
  );
}
