// Runs in the page's own world, apart from the other scripts.

/** Sites ask their server for a file's address first. */
const WAIT_MS = 20_000;

/** @typedef {{ url: string, name: string, blob: Blob | undefined }} Caught */

/**
 * Presses a button, and takes the download that it starts, so that Chrome saves nothing. Null means that none came.
 * A late one is held back too, until a person uses the page.
 * @param {HTMLElement} button
 * @returns {Promise<Caught | null>}
 */
export function catchDownload(button) {
  const ENDS = 'web-ai-download-ends';
  dispatchEvent(new Event(ENDS));
  const hooks = new AbortController();
  const { signal } = hooks;
  const anchors = HTMLAnchorElement.prototype;
  const [{ open }, { createObjectURL }, { click, dispatchEvent: dispatch }] = [window, URL, anchors];
  /** @type {Map<string, Blob>} */
  const blobs = new Map();
  /** @type {PromiseWithResolvers<Caught | null>} */
  const { promise, resolve } = Promise.withResolvers();
  /** @type {(url: string, name: string) => void} */
  const take = (url, name) => {
    resolve({ url, name, blob: blobs.get(url) });
    setTimeout(() => hooks.abort());
  };
  const isFile = (/** @type {string} */ url) => /^(https?|blob|data):/.test(url) && !url.startsWith(`${location.href.split('#')[0]}#`);
  /** @param {HTMLAnchorElement} link */
  const takes = (link) => {
    if (isFile(link.href)) take(link.href, link.download);
    return isFile(link.href);
  };

  URL.createObjectURL = (source) => {
    const url = createObjectURL(source);
    if (source instanceof Blob) blobs.set(url, source);
    return url;
  };
  anchors.click = function () {
    if (!takes(this)) click.call(this);
  };
  anchors.dispatchEvent = function (event) {
    return (event.type !== 'click' || this === button || !takes(this)) && dispatch.call(this, event);
  };
  window.open = (url) => {
    if (url) take(new URL(url, location.href).href, '');
    return null;
  };
  navigation.addEventListener('navigate', (event) => {
    if (event.destination.sameDocument) return;
    event.preventDefault();
    if (isFile(event.destination.url)) take(event.destination.url, event.downloadRequest ?? '');
  }, { signal });
  // The site's own handler runs first. A link such as `sandbox:` that it has left alone must not start another program.
  addEventListener('click', (event) => event.isTrusted || !button.closest('a[href]') || event.preventDefault(), { signal });
  const frames = new MutationObserver((changes) => {
    const added = changes.flatMap((change) => [change.target, ...change.addedNodes]).filter((node) => node instanceof HTMLIFrameElement);
    for (const frame of added.filter((hidden) => isFile(hidden.src) && hidden.clientWidth <= 1)) {
      take(frame.src, '');
      frame.remove();
    }
  });
  frames.observe(document.documentElement, { childList: true, subtree: true, attributeFilter: ['src'] });

  signal.addEventListener('abort', () => {
    [window.open, URL.createObjectURL] = [open, createObjectURL];
    for (const name of ['click', 'dispatchEvent']) Reflect.deleteProperty(anchors, name);
    frames.disconnect();
  });
  for (const type of [ENDS, 'pointerdown', 'keydown']) addEventListener(type, (event) => (event.isTrusted || type === ENDS) && hooks.abort(), { capture: true, signal });
  setTimeout(() => resolve(null), WAIT_MS);
  button.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, composed: true }));
  return promise;
}
