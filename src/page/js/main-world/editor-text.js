// Runs in the page's own world, apart from the other scripts.

/**
 * All of a CodeMirror editor's text, from the view that it keeps on its content element. Its name changed in 6.39.
 * @param {any} content
 * @returns {string | null}
 */
export function editorText(content) {
  const node = content.cmTile ?? content.cmView;
  return (node?.view ?? node?.root?.view ?? node?.rootView?.view)?.state?.doc?.toString() ?? null;
}
