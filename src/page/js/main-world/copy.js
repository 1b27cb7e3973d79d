// Keeps what a Copy button copies from the clipboard, and gives it to us. Runs in the page's own world.
//
// The diversion stays for as long as the document, and passes each call on unless we have pressed Copy.

const IS_DIVERTED = 'web-ai-is-diverted';
const IS_EARLY = 'web-ai-is-early';
const COPIED = 'web-ai-copied';
const PRESSED = 'web-ai-pressed';
/** A page may fetch or convert the text first. */
const WAIT_MS = 2000;

/**
 * A page can take the clipboard's functions from a frame, so all frames of one origin report to the outermost.
 * @param {Window} inner
 * @returns {Window}
 */
const outermostWindow = (inner) => (inner.frameElement ? outermostWindow(inner.parent) : inner);

/** @type {(question: string) => boolean} an earlier run of this script says yes by cancelling the event */
const holds = (question) => !dispatchEvent(new Event(question, { cancelable: true }));

/**
 * What `execCommand('copy')` would copy: what the page's listeners give, or else the selection.
 * @param {Document} owner
 */
function selectedText(owner) {
  let focused = owner.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  const clipboardData = new DataTransfer();
  const init = { clipboardData, bubbles: true, cancelable: true, composed: true };
  if (!(focused ?? owner).dispatchEvent(new ClipboardEvent('copy', init))) return clipboardData.getData('text/plain');
  if (!(focused instanceof HTMLTextAreaElement)) return String(owner.getSelection());
  return focused.value.slice(focused.selectionStart, focused.selectionEnd);
}

/** @param {ClipboardItem[]} items */
async function itemsText(items) {
  const type = ['text/markdown', 'text/plain'].find((wanted) => items[0].types.includes(wanted));
  return type ? (await items[0].getType(type)).text() : '';
}

/**
 * @param {any} prototype
 * @param {string} name
 * @param {(self: any, inputs: any[]) => (() => unknown) | undefined} readerOf gives nothing for a call that copies nothing
 * @param {() => unknown} success what the call returns when it has worked
 */
function divert(prototype, name, readerOf, success) {
  prototype[name] = new Proxy(prototype[name], {
    apply(original, self, inputs) {
      const detail = readerOf(self, inputs);
      const isTaken =
        detail && !outermostWindow(window).dispatchEvent(new CustomEvent(COPIED, { detail, cancelable: true }));
      return isTaken ? success() : Reflect.apply(original, self, inputs);
    },
  });
}

export function divertClipboard() {
  if (holds(IS_DIVERTED)) return;
  addEventListener(IS_DIVERTED, (event) => event.preventDefault());
  if (document.readyState === 'loading') addEventListener(IS_EARLY, (event) => event.preventDefault());
  divert(
    Document.prototype,
    'execCommand',
    (owner, [command]) => (/^copy$/i.test(command) ? () => selectedText(owner) : undefined),
    () => true,
  );
  // A page without HTTPS has no such object.
  if (!isSecureContext) return;
  divert(
    Clipboard.prototype,
    'writeText',
    (_, [text]) =>
      () =>
        String(text),
    () => Promise.resolve(),
  );
  divert(
    Clipboard.prototype,
    'write',
    (_, [items]) =>
      () =>
        itemsText(items),
    () => Promise.resolve(),
  );
}

/**
 * Presses Copy if no script of the page can have got hold of the real clipboard.
 * @param {Element} button
 */
export const pressCopyIfEarly = (button) => (holds(IS_EARLY) ? pressCopy(button) : undefined);

/**
 * A late copy is held back too, until a person uses the page.
 * @param {Element} button
 * @returns {Promise<string | null>} null if the press copied nothing
 */
export function pressCopy(button) {
  const [home, listeners] = [outermostWindow(window), new AbortController()];
  const options = { capture: true, signal: listeners.signal };
  home.dispatchEvent(new Event(PRESSED));
  for (const target of [home, window])
    for (const type of [PRESSED, 'pointerdown', 'keydown'])
      target.addEventListener(type, (event) => (event.isTrusted || type === PRESSED) && listeners.abort(), options);
  // A page that says "Copied" in a dialog would stand still until somebody closed it.
  const { alert } = window;
  window.alert = () => {};
  listeners.signal.addEventListener('abort', () => (window.alert = alert));
  return new Promise((resolve) => {
    /** @param {Event} event */
    const take = (event) => {
      event.preventDefault();
      Promise.resolve(/** @type {CustomEvent} */ (event).detail()).then(resolve, () => resolve(null));
    };
    home.addEventListener(COPIED, take, options);
    setTimeout(() => resolve(null), WAIT_MS);
    button.dispatchEvent(new PointerEvent('click', { bubbles: true, cancelable: true, composed: true }));
  });
}
