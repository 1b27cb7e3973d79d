// Keeps a download that our press starts from reaching Chrome, which would save it. Runs in the page's own world.

/** Sites ask their server for a file's address first. */
const WAIT_MS = 20_000;
const REPLACED = 'web-ai-download-hooks';

/** @typedef {{ url: string, name: string, blob: Blob | undefined }} Caught */

/** @type {(url: string) => boolean} */
const isFile = (url) => /^(https?|blob|data):/.test(url) && !url.startsWith(`${location.href.split('#')[0]}#`);

/**
 * Diverts the ways in which a script starts a download, until `hooks` is aborted or a person uses the page.
 * @param {Element} button the one that we press
 * @param {AbortController} hooks
 * @param {(caught: Caught) => void} take
 */
function divert(button, hooks, take) {
  dispatchEvent(new Event(REPLACED));
  const { signal } = hooks;
  const anchors = HTMLAnchorElement.prototype;
  const [{ open }, { createObjectURL }, { click, dispatchEvent: dispatch }] = [window, URL, anchors];
  /** @type {Map<string, Blob>} */
  const blobs = new Map();
  /** @type {(url: string, name: string) => boolean} */
  const takes = (url, name) => {
    if (isFile(url)) take({ url, name, blob: blobs.get(url) });
    return isFile(url);
  };

  URL.createObjectURL = (source) => {
    const url = createObjectURL(source);
    if (source instanceof Blob) blobs.set(url, source);
    return url;
  };
  anchors.click = function () {
    if (!takes(this.href, this.download)) click.call(this);
  };
  anchors.dispatchEvent = function (event) {
    return (
      (event.type !== 'click' || this === button || !takes(this.href, this.download)) && dispatch.call(this, event)
    );
  };
  window.open = (url) => {
    if (url) takes(new URL(url, location.href).href, '');
    return null;
  };
  navigation.addEventListener(
    'navigate',
    (event) => {
      if (event.destination.sameDocument || !event.cancelable) return;
      event.preventDefault();
      takes(event.destination.url, event.downloadRequest ?? '');
    },
    { signal },
  );
  // The site's own handler runs first. A link such as `sandbox:` that it has left alone must not start another program.
  addEventListener('click', (event) => event.isTrusted || !button.closest('a[href]') || event.preventDefault(), {
    signal,
  });
  const frames = new MutationObserver((changes) => {
    const added = changes
      .flatMap((change) => [change.target, ...change.addedNodes])
      .filter((node) => node instanceof HTMLIFrameElement);
    const isHidden = (/** @type {HTMLIFrameElement} */ frame) =>
      !frame.checkVisibility() || /^[01](px)?$/.test(frame.style.width || frame.width);
    for (const frame of added.filter(isHidden)) if (takes(frame.src, '')) frame.remove();
  });
  frames.observe(document.documentElement, { childList: true, subtree: true, attributeFilter: ['src'] });

  signal.addEventListener('abort', () => {
    frames.disconnect();
    [window.open, URL.createObjectURL] = [open, createObjectURL];
    for (const name of ['click', 'dispatchEvent']) Reflect.deleteProperty(anchors, name);
  });
  for (const type of [REPLACED, 'pointerdown', 'keydown'])
    addEventListener(type, (event) => (event.isTrusted || type === REPLACED) && hooks.abort(), {
      capture: true,
      signal,
    });
}

/**
 * For a card that should open a panel, and may download its file instead.
 * @param {Element} card
 */
export function dropDownloads(card) {
  const hooks = new AbortController();
  divert(card, hooks, () => {});
  setTimeout(() => hooks.abort(), WAIT_MS);
}

/**
 * Presses a button, and takes the download that it starts. Null means that none came; a late one is still held back.
 * @param {HTMLElement} button
 * @returns {Promise<Caught | null>}
 */
export function catchDownload(button) {
  return new Promise((resolve) => {
    const hooks = new AbortController();
    /** @param {Caught} caught */
    const take = (caught) => {
      resolve(caught);
      // One press may start several.
      setTimeout(() => hooks.abort(), WAIT_MS);
    };
    divert(button, hooks, take);
    setTimeout(() => resolve(null), WAIT_MS);
    button.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, composed: true }));
  });
}
