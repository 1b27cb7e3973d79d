// Runs a function for Rust, and wraps its result or its exception.

import { allSelectors, layouts } from './profile.js';
import { isSelector } from './search.js';

/**
 * Runs one exported function and wraps its result for Rust. One string avoids CDP's limits on nesting and surrogates.
 * @param {(...inputs: any[]) => unknown} action
 * @param {string} input its arguments, as a JSON array
 * @param {number | null} notAfter a command that timed out still reaches the page later, and must then do nothing
 */
export function respond(action, input, notAfter) {
  /** @param {object} outcome */
  const wrap = (outcome) =>
    JSON.stringify({ now: Date.now(), ...outcome }, (_, value) =>
      typeof value === 'string' ? value.toWellFormed() : value,
    );
  /** @param {unknown} error */
  const wrapError = (error) => {
    const selectors = [...allSelectors(), ...layouts.flatMap((layout) => layout.turnId.map((id) => id.selector))];
    // The error's message could quote the page.
    return wrap({
      badSelector: selectors.find((selector) => !isSelector(selector)),
      failure: error instanceof Error ? error.name : 'Error',
    });
  };
  if (notAfter !== null && Date.now() > notAfter) return wrap({ isLate: true });
  try {
    const value = action(...JSON.parse(input));
    return value instanceof Promise
      ? value.then((result) => wrap({ value: result ?? null }), wrapError)
      : wrap({ value: value ?? null });
  } catch (error) {
    return wrapError(error);
  }
}
