// The images and files of an exchange, and whether they are final.

import { ancestry, anyOf, isA, isRendered, textOf } from '../core/dom.js';
import { contains, within } from '../core/tree.js';
import { findBeside } from './beside.js';
import { FILE_NAME, isDecoration } from './elsewhere.js';
import { checksum } from './turn-ids.js';
/** @import { Exchange } from '../core/exchange.js' */
/** @import { Scene } from '../core/scene.js' */

const FETCHABLE = /^(https?|blob|data):/;

/**
 * @typedef {object} Asset
 * @property {string} key the same in each look at the page
 * @property {'image' | 'file'} kind
 * @property {string} name what the page calls it, if anything
 * @property {string | null} url null if only a press on `button` gives it
 * @property {Element | undefined} button
 * @property {Element[]} elements all that stand for it
 * @property {boolean} isReduced it is a smaller copy, and the button that gives the original was not found
 */

/** @type {(a: Element, b: Element) => boolean} */
function overlap(a, b) {
  const [first, second] = [a.getBoundingClientRect(), b.getBoundingClientRect()];
  const [x, y] = [first.left + first.width / 2, first.top + first.height / 2];
  return (
    x > second.left &&
    x < second.right &&
    y > second.top &&
    y < second.bottom &&
    first.width * 2 > second.width &&
    second.width * 2 > first.width
  );
}

/** @type {(image: Element) => boolean} */
const isBlurred = (image) =>
  ancestry(image)
    .slice(0, 3)
    .some((at) => /blur\((?!0px)/.test(getComputedStyle(at).filter));

/**
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
function picturesOf(scene, exchange) {
  const find = (/** @type {string} */ selector) => findBeside(scene, exchange, selector);
  const all = find('img').filter((image) => image instanceof HTMLImageElement);
  const isWritten = (/** @type {HTMLImageElement} */ image) =>
    isA(image, scene.selector('image')) || !isDecoration(scene, exchange, image);
  const images = all.filter((image) => FETCHABLE.test(image.currentSrc || image.src) && isWritten(image));
  const marked = find(scene.selector('image-preview'));
  const isUnfinished = (/** @type {Element} */ image) =>
    isBlurred(image) || marked.some((mark) => contains(mark, image) || overlap(mark, image));
  const finals = images.filter((image) => !isUnfinished(image));
  // A site may stack several sizes of one image.
  const isOutdone = (/** @type {HTMLImageElement} */ image) =>
    finals.some((other) => other.naturalWidth > image.naturalWidth && overlap(image, other));
  const previews = [
    ...marked,
    ...images.filter((image) => isUnfinished(image) && !finals.some((other) => overlap(image, other))),
  ];
  return { all, images, finals: finals.filter((image) => !isOutdone(image)), previews };
}

/** @type {(scene: Scene, exchange: Exchange) => Element[]} */
const filesOf = (scene, exchange) =>
  findBeside(scene, exchange, anyOf('a[download][href], video[src], audio[src]', scene.selector('file')));

/**
 * What may still change about an exchange's images and files.
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
export function mediaState(scene, exchange) {
  const { all, images, previews } = picturesOf(scene, exchange);
  // An image has no size until it has loaded, and one that is out of view may never load by itself.
  const loading = all.filter((image) => !image.complete && (images.includes(image) || image.width === 0));
  for (const image of loading) image.loading = 'eager';
  const marks = [
    ...images.map((image) => `${image.complete} ${image.currentSrc.length} ${image.currentSrc.slice(-200)}`),
    filesOf(scene, exchange).length,
  ];
  return { signature: checksum(marks.join()), isLoading: loading.length > 0, hasPreview: previews.length > 0 };
}

/**
 * @param {Scene} scene
 * @param {Exchange} exchange
 * @returns {Asset[]}
 */
export function assetsOf(scene, exchange) {
  /** @type {Map<string, Asset>} */
  const assets = new Map();
  const { images, finals } = picturesOf(scene, exchange);
  const files = filesOf(scene, exchange);
  for (const image of finals.filter(
    (final) => !files.some((file) => contains(file, final) && urlOf(file) !== final.currentSrc),
  )) {
    const url = image.currentSrc || image.src;
    const button = downloadButton(scene, image, finals);
    const isReduced = !button && scene.selector('image-download') !== '' && url.startsWith('blob:');
    const layers = images.filter(
      (other) => other === image || (other.currentSrc || other.src) === url || overlap(other, image),
    );
    assets.set(url, {
      key: checksum(url),
      kind: 'image',
      name: FILE_NAME.test(image.alt) ? image.alt : '',
      url: button ? null : url,
      button,
      elements: layers,
      isReduced,
    });
  }
  for (const [index, element] of files.entries()) {
    const url = urlOf(element);
    const label = textOf(element, scene.selector('not-text'), 200);
    const named = element.getAttribute('href')?.startsWith('sandbox:')
      ? element.getAttribute('href')?.split('/').at(-1)
      : undefined;
    const name =
      element.getAttribute('download') ||
      named ||
      (url === null && FILE_NAME.test(label) ? label.split(' ').at(-1) : '') ||
      '';
    const id = url ?? `${index} ${label}`;
    const known = assets.get(id) ?? {
      key: checksum(id),
      kind: 'file',
      name,
      url,
      button: url ? undefined : element,
      elements: [],
      isReduced: false,
    };
    assets.set(id, { ...known, name: known.name || name, elements: [...known.elements, element] });
  }
  return [...assets.values()];
}

/** @param {Element} file */
function urlOf(file) {
  const url = file instanceof HTMLAnchorElement ? file.href : file instanceof HTMLMediaElement ? file.src : '';
  return FETCHABLE.test(url) && !file.getAttribute('href')?.startsWith('#') ? url : null;
}

/**
 * The one button that gives this image, and no other, in its full size.
 * @param {Scene} scene
 * @param {Element} image
 * @param {Element[]} images
 */
function downloadButton(scene, image, images) {
  const own = ancestry(image).filter(
    (at) =>
      !images.some((other) => other !== image && contains(at, other)) &&
      !scene.userTurns.some((user) => contains(at, user)),
  );
  // It may show only under the pointer, and takes a click all the same.
  const buttons = own.map((at) => within(at, scene.selector('image-download'))).find((found) => found.length > 0) ?? [];
  return buttons.find(isRendered) ?? buttons[0];
}

/**
 * The previews that stand where an image should be.
 * @type {(scene: Scene, exchange: Exchange) => Element[]}
 */
export const previewsOf = (scene, exchange) => picturesOf(scene, exchange).previews;
