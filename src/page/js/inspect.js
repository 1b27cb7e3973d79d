// Entry point: all that `doctor` needs of a healthy page. It changes nothing that the page can see.

import { setLayouts } from './core/profile.js';
import { respond } from './core/respond.js';
import { counts, probe, resourceTypes, signals } from './doctor/probe.js';

const FUNCTIONS = { signals, probe, counts, resourceTypes };

/**
 * Sending and compiling these scripts takes longer than running them, so they stay in our isolated world.
 * @param {string} digest of this bundle and the layouts
 * @param {string} layoutsJson
 */
export function keepInspector(digest, layoutsJson) {
  setLayouts(layoutsJson);
  /** @type {(name: keyof typeof FUNCTIONS, input: string) => string | Promise<string>} */
  const call = (name, input) => respond(FUNCTIONS[name], input, null);
  return (/** @type {{ webAiInspector?: object }} */ (globalThis).webAiInspector = { digest, call });
}
