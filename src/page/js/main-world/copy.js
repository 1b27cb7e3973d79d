// Runs in the page's own world, apart from the other scripts.

/**
 * Clicks Copy with the clipboard calls diverted, and puts them back. Null means that no call was seen.
 * @param {HTMLElement} button
 * @returns {Promise<string | null>}
 */
export async function interceptCopy(button) {
  const clipboard = Clipboard.prototype;
  const { writeText, write } = clipboard;
  const { execCommand } = Document.prototype;
  try {
    return await new Promise((resolve) => {
      clipboard.writeText = async (text) => resolve(String(text));
      clipboard.write = async (items) => {
        const plain = items.find((item) => item.types.includes('text/plain'));
        resolve(plain ? (await plain.getType('text/plain')).text() : null);
      };
      Document.prototype.execCommand = function (command, ...rest) {
        if (command.toLowerCase() !== 'copy') return execCommand.call(this, command, ...rest);
        const field = this.activeElement;
        const clipboardData = new DataTransfer();
        (field ?? this).dispatchEvent(new ClipboardEvent('copy', { clipboardData, bubbles: true, cancelable: true }));
        resolve(
          clipboardData.getData('text/plain') ||
            (field instanceof HTMLTextAreaElement ? field.value : String(getSelection())),
        );
        return true;
      };
      setTimeout(() => resolve(null), 1500);
      button.click();
    });
  } finally {
    Object.assign(clipboard, { writeText, write });
    Document.prototype.execCommand = execCommand;
  }
}
