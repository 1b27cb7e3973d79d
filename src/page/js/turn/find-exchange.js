// Finds a session's exchange again by its ids.

import { BUTTONS, ancestry, isLabel, textOf } from '../core/dom.js';
import { layouts } from '../core/profile.js';
import { Scene, between } from '../core/scene.js';
import { contains, contentOf, nextOf, parentOf, previousOf } from '../core/tree.js';
import { findBeside } from './beside.js';
import { checksum, identifyUserTurns, promptLines, siteId } from './turn-ids.js';
/** @import { Exchange } from '../core/exchange.js' */

/** @import { TurnKey } from '../generated/rust.js' */

/**
 * The turn that was found last time, and those of its ancestors that have earlier turns beside them.
 * @type {{ id: string, turn: Element, history: Set<Element>, layoutIndex: number } | null}
 */
let followed = null;

/**
 * All of the page except the turns before ours, so that a look costs the same in a conversation of any length.
 * @param {Element} turn
 * @param {Set<Element>} history
 */
function surroundings(turn, history) {
  const roots = [turn];
  for (const at of ancestry(turn)) {
    if (!history.has(at)) for (let other = previousOf(at); other; other = previousOf(other)) roots.unshift(other);
    for (let other = nextOf(at); other; other = nextOf(other)) roots.push(other);
  }
  return roots;
}

/**
 * Whether an exchange holds a research plan, or the button that starts one.
 * @param {Scene} scene
 * @param {Exchange} exchange
 */
export function hasPlan(scene, exchange) {
  const { planLabels } = scene.layout;
  if (planLabels.length === 0 && scene.selector('research-plan') === '') return false;
  const find = (/** @type {string} */ selector) => findBeside(scene, exchange, selector);
  return (
    find(scene.selector('research-plan')).length > 0 ||
    find(BUTTONS).some((button) =>
      planLabels.some((label) => isLabel(textOf(button, scene.selector('not-text'), 200), label)),
    )
  );
}

/**
 * Starting a research plan posts its button's label as a prompt. What follows that is still the answer to ours.
 * @param {Scene} scene
 * @param {Element} user
 * @returns {Exchange}
 */
function exchangeOf(scene, user) {
  const own = { user, ...scene.answersTo(user) };
  if (!own.next || !hasPlan(scene, own)) return own;
  const posted = promptLines(scene, own.next).join(' ');
  const labels = [
    ...scene.layout.planLabels,
    ...findBeside(scene, own, BUTTONS).map((button) => textOf(button, scene.selector('not-text'), 200)),
  ];
  if (posted === '' || !labels.some((label) => isLabel(posted, label))) return own;
  const { answers, next } = scene.answersTo(own.next);
  return { user, answers: [...own.answers, ...answers], next, isPlanAccepted: true };
}

/**
 * @param {TurnKey} key
 * @returns {{ scene: Scene, exchange: Exchange | null }}
 */
export function findExchange({ turnId, answerId }) {
  if (
    followed?.id === turnId &&
    followed.turn.isConnected &&
    (siteId(layouts[followed.layoutIndex], followed.turn) ?? turnId) === turnId
  ) {
    const scene = new Scene(surroundings(followed.turn, followed.history), followed.layoutIndex);
    if (scene.userTurns.includes(followed.turn)) return { scene, exchange: exchangeOf(scene, followed.turn) };
  }
  const scene = new Scene();
  const turn = turnId === null ? undefined : identifyUserTurns(scene).find(({ id }) => id === turnId)?.turn;
  if (turn && turnId !== null) {
    const earlier = [scene.userTurns[0], scene.userTurns[scene.userTurns.indexOf(turn) - 1]].filter(
      (other) => other && other !== turn,
    );
    const history = new Set(
      ancestry(turn).filter((at) => earlier.some((other) => !contains(at, other) && contains(parentOf(at), other))),
    );
    followed = { id: turnId, turn, history, layoutIndex: scene.layoutIndex };
    return { scene, exchange: exchangeOf(scene, turn) };
  }
  // A long answer can push its own prompt out of a list that unmounts distant rows.
  const first =
    answerId === null ? undefined : scene.answerTurns.find((answer) => siteId(scene.layout, answer) === answerId);
  if (!first) return { scene, exchange: null };
  const [next] = between(scene.userTurns, first);
  return { scene, exchange: { user: undefined, next, answers: [first, ...between(scene.answerTurns, first, next)] } };
}

/**
 * @param {Scene} scene
 * @param {Element[]} answers
 */
export function progressOf(scene, answers) {
  const bodies = answers.map((answer) => scene.bodiesOf(answer));
  const texts = answers.map((answer, index) =>
    (bodies[index].length > 0 ? bodies[index] : [answer]).map((block) => contentOf(block)).join('\n'),
  );
  const text = texts.join('\n');
  // White space differs between a page that has streamed an answer and one that has loaded it.
  let letters = 0;
  for (let index = 0; index < text.length; index += 1) letters += Number(text.charCodeAt(index) > 32);
  return {
    signature: `${answers.length}:${checksum(text)}`,
    letters,
    chars: bodies.flat().reduce((sum, body) => sum + contentOf(body).trim().length, 0),
  };
}
