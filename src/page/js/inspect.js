// Entry point: all that `doctor` needs of a healthy page, in one call that leaves nothing behind.

import { setLayouts } from './core/profile.js';
import { respond } from './core/respond.js';
import { counts, probe, resourceTypes, signals } from './doctor/probe.js';

const FUNCTIONS = { signals, probe, counts, resourceTypes };

/**
 * @param {string} layoutsJson
 * @param {keyof typeof FUNCTIONS} name
 * @param {string} input JSON
 */
export function callOnce(layoutsJson, name, input) {
  setLayouts(layoutsJson);
  return respond(FUNCTIONS[name], input, null);
}
