// Attaches files that Chrome cannot read itself, as when it runs in WSL's Windows, a container or a snap.

/** @type {HTMLInputElement | undefined} */
let probe;
/** @type {Blob[]} */
let pieces = [];
/** @type {File[]} */
let files = [];

/** An input outside the page, on which Rust tries the paths first. The site hears nothing of it. */
export function probeInput() {
  probe = Object.assign(document.createElement('input'), { type: 'file', multiple: true });
  [pieces, files] = [[], []];
  return probe;
}

/** What Chrome finds at those paths. A snap may see a file's size, and still be refused its content. */
export function probedFiles() {
  const canRead = (/** @type {File} */ file) =>
    file
      .slice(-1)
      .arrayBuffer()
      .then(
        ({ byteLength }) => byteLength === 1,
        () => false,
      );
  return Promise.all(
    Array.from(probe?.files ?? [], async (file) => ({
      size: file.size,
      modifiedMs: file.lastModified,
      isReadable: await canRead(file),
    })),
  );
}

/** @param {string} base64 the next bytes of the file that is being handed over */
export function addFilePiece(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index += 1) bytes[index] = text.charCodeAt(index);
  pieces.push(new Blob([bytes]));
}

/**
 * @param {string} name
 * @param {string} mediaType
 * @returns {Promise<number>} its size, or 0 if Chrome had no room for it
 */
export function endFile(name, mediaType) {
  const file = new File(pieces.splice(0), name, { type: mediaType });
  files.push(file);
  return file
    .slice(-1)
    .arrayBuffer()
    .then(
      () => file.size,
      () => 0,
    );
}

/**
 * Does what a file chooser does when it closes.
 * @param {HTMLInputElement} input
 */
export function chooseFiles(input) {
  const transfer = new DataTransfer();
  for (const file of files.splice(0)) transfer.items.add(file);
  input.files = transfer.files;
  for (const type of ['input', 'change'])
    input.dispatchEvent(new Event(type, { bubbles: true, composed: type === 'input' }));
}
