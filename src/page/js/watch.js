// Follows one prompt and its answers.

/**
 * The turn that was found last time, and those of its ancestors that have earlier turns beside them.
 * @type {{ id: string, turn: Element, history: Set<Element>, layoutIndex: number } | null}
 */
let followed = null;

/** @param {string} text */
function checksum(text) {
  let sum = 0x811c9dc5;
  for (let index = 0; index < text.length; index += 1) sum = Math.imul(sum ^ text.charCodeAt(index), 0x01000193);
  return `${text.length}.${(sum >>> 0).toString(36)}`;
}

/**
 * @param {Layout} layout
 * @param {Element} turn
 */
function siteId(layout, turn) {
  return layout.turnId.map(({ selector, attribute }) => turn.closest(selector)?.getAttribute(attribute)).find(Boolean) ?? null;
}

/**
 * Where the site gives no id, a turn is known by its text and by how often that text came before.
 * @param {Scene} scene
 */
function identifyUserTurns(scene) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  const skip = [BUTTONS, scene.selector('not-text')].filter(Boolean).join();
  return scene.userTurns.map((turn) => {
    const pieces = outermost(within(turn, scene.selector('user-text')));
    const text = (pieces.length > 0 ? pieces : [turn]).slice(0, 200).map((piece) => textOf(piece, skip, 400)).join(' ').slice(0, 400);
    seen.set(text, (seen.get(text) ?? 0) + 1);
    return { turn, text, id: siteId(scene.layout, turn) ?? `text:${checksum(text)}:${seen.get(text)}` };
  });
}

function userTurns() {
  return identifyUserTurns(new Scene()).map(({ id, text }) => ({ id, text }));
}

/**
 * All of the page except the turns before ours, so that a look costs the same in a conversation of any length.
 * @param {Element} turn
 * @param {Set<Element>} history
 */
function surroundings(turn, history) {
  const roots = [turn];
  for (const at of lineage(turn)) {
    if (!history.has(at)) for (let other = at.previousElementSibling; other; other = other.previousElementSibling) roots.unshift(other);
    for (let other = at.nextElementSibling; other; other = other.nextElementSibling) roots.push(other);
  }
  return roots;
}

/**
 * @typedef {{ turnId: string | null, answerId: string | null }} TurnKey
 * @param {TurnKey} key
 * @returns {{ scene: Scene, exchange: Exchange | null }}
 */
function findExchange({ turnId, answerId }) {
  if (followed?.id === turnId && followed.turn.isConnected && (siteId(plan[followed.layoutIndex], followed.turn) ?? turnId) === turnId) {
    const scene = new Scene(surroundings(followed.turn, followed.history), followed.layoutIndex);
    if (scene.userTurns.includes(followed.turn)) return { scene, exchange: { user: followed.turn, ...scene.answersTo(followed.turn) } };
  }
  const scene = new Scene();
  const turn = turnId === null ? undefined : identifyUserTurns(scene).find(({ id }) => id === turnId)?.turn;
  if (turn && turnId !== null) {
    const earlier = [scene.userTurns[0], scene.userTurns[scene.userTurns.indexOf(turn) - 1]].filter((other) => other && other !== turn);
    const history = new Set(lineage(turn).filter((at) => earlier.some((other) => !at.contains(other) && at.parentElement?.contains(other))));
    followed = { id: turnId, turn, history, layoutIndex: scene.layoutIndex };
    return { scene, exchange: { user: turn, ...scene.answersTo(turn) } };
  }
  // A long answer can push its own prompt out of a list that unmounts distant rows.
  const first = answerId === null ? undefined : scene.answerTurns.find((answer) => siteId(scene.layout, answer) === answerId);
  if (!first) return { scene, exchange: null };
  const [next] = between(scene.userTurns, first);
  return { scene, exchange: { user: undefined, next, answers: [first, ...between(scene.answerTurns, first, next)] } };
}

/**
 * @param {Scene} scene
 * @param {Element[]} answers
 */
function progressOf(scene, answers) {
  const bodies = answers.map((answer) => scene.bodiesOf(answer));
  const texts = answers.map((answer, index) => (bodies[index].length > 0 ? bodies[index] : [answer]).map((block) => block.textContent).join('\n'));
  return { signature: `${answers.length}:${checksum(texts.join('\n'))}`, chars: bodies.flat().reduce((sum, body) => sum + (body.textContent?.length ?? 0), 0) };
}

/** @param {TurnKey} key */
function look(key) {
  const { scene, exchange } = findExchange(key);
  const { user, answers, next } = exchange ?? { user: undefined, answers: [], next: undefined };
  const editor = scene.control('composer').usable[0];
  return {
    // A notice in somebody else's turn is not about ours, and must not pass for one about the whole page.
    signals: gatherSignals(scene, exchange ?? scene.newest),
    found: exchange !== null,
    answerId: answers.length > 0 ? siteId(scene.layout, answers[0]) : null,
    ...progressOf(scene, answers),
    strayText: user !== undefined && answers.length === 0 && blocksAfter(scene, user, next).some((block) => textOf(block, BUTTONS, 1) !== ''),
    draft: editor ? draftState(editor) : null,
  };
}

/** Moves a screen up, so that a list which unmounts distant turns shows earlier ones. */
function scrollBack() {
  const scene = new Scene();
  const turn = scene.userTurns[0] ?? scene.answerTurns[0];
  const scroller = (turn && lineage(turn).find((at) => at.scrollTop > 0)) ?? document.scrollingElement;
  const before = scroller?.scrollTop;
  scroller?.scrollBy({ top: -scroller.clientHeight, behavior: 'instant' });
  return scroller?.scrollTop !== before;
}
