// Follows one prompt and its answers.

/**
 * The turn that was found last time, and those of its ancestors that have earlier turns beside them.
 * @type {{ id: string, turn: Element, history: Set<Element>, layoutIndex: number } | null}
 */
let followed = null;

/** @typedef {{ sessionId: string | null, turnId: string | null, answerId: string | null }} TurnKey */

/** @type {TurnKey} that of the latest look */
let lastKey = { sessionId: null, turnId: null, answerId: null };

const PROMPT_CHARS = 800;

/** @type {'none' | 'asked' | 'drawn'} */
let frame = 'none';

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
  /** @param {Element} turn */
  const textId = (turn) => {
    const text = promptBlocks(scene, turn).map((piece) => textOf(piece, skip, 400)).join(' ').slice(0, 400);
    seen.set(text, (seen.get(text) ?? 0) + 1);
    return `text:${checksum(text)}:${seen.get(text)}`;
  };
  return scene.userTurns.map((turn) => ({ turn, id: siteId(scene.layout, turn) ?? textId(turn) }));
}

/**
 * @param {Scene} scene
 * @param {Element} turn
 */
function promptBlocks(scene, turn) {
  const pieces = outermost(within(turn, scene.selector('user-text')));
  return pieces.length > 0 ? pieces.slice(0, 200) : [turn];
}

/**
 * The opening of a prompt as it is drawn, box by box. What a site adds, such as a label or a time, has a box of its own.
 * @param {Scene} scene
 * @param {Element} turn
 */
function promptLines(scene, turn) {
  const skip = [BUTTONS, NEVER_TEXT, FORMULAS, scene.selector('not-text')].filter(Boolean).join();
  let text = '';
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text) text += node.data.slice(0, 8 * PROMPT_CHARS).replace(/\s+/g, ' ');
    if (!(node instanceof Element) || !isRendered(node)) return;
    const edge = node.matches('br, time') || getComputedStyle(node).display !== 'inline' ? '\n' : '';
    text += edge;
    const isSkipped = node !== turn && node.matches(skip);
    for (let child = node.firstChild; child && !isSkipped && text.length < PROMPT_CHARS; child = child.nextSibling) visit(child);
    text += edge;
  };
  for (const block of promptBlocks(scene, turn)) {
    visit(block);
    text += '\n';
  }
  return text.slice(0, PROMPT_CHARS).split('\n').map(squeeze).filter(Boolean);
}

function userTurns() {
  const scene = new Scene();
  return identifyUserTurns(scene).map(({ id, turn }) => ({ id, lines: promptLines(scene, turn) }));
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
  return { signature: `${answers.length}:${checksum(texts.join('\n'))}`, chars: bodies.flat().reduce((sum, body) => sum + (body.textContent?.trim().length ?? 0), 0) };
}

/** Whether the page has drawn a frame since the last call. It asks for the next one. */
function hasDrawn() {
  const isDrawn = frame === 'drawn';
  if (frame !== 'asked') requestAnimationFrame(() => (frame = 'drawn'));
  frame = 'asked';
  return isDrawn;
}

/**
 * The labels of the buttons below the conversation, where some sites offer to go on with its last answer.
 * @param {Scene} scene
 */
function labelsBelowFeed(scene) {
  const labels = [];
  for (let block = scene.feed?.nextElementSibling; block; block = block.nextElementSibling) {
    if (!block.matches(`${DIALOGS}, ${SIDEBARS}`)) labels.push(...actionLabels(scene, block));
  }
  return labels;
}

/** @param {TurnKey} key */
function look(key) {
  lastKey = key;
  watchStop();
  const { scene, exchange } = findExchange(key);
  const { user, answers, next } = exchange ?? { user: undefined, answers: [], next: undefined };
  const editor = scene.control('composer').usable[0];
  scene.oldAlerts = alertsBeforeClick(key.sessionId);
  // A notice in somebody else's turn is not about ours, and must not pass for one about the whole page.
  const signals = gatherSignals(scene, exchange ?? scene.newest);
  const { stop, busy, finished, strayFinish, cancelled } = signals.activity;
  const answerId = answers.length > 0 ? siteId(scene.layout, answers[0]) : null;
  const stopPress = stopPressIn([key.turnId, answerId]);
  const mayHaveEnded = exchange !== null && (finished || strayFinish || cancelled || !(stop || busy));
  if (exchange && (stop || busy) && key.turnId) memory().watched.add(key.turnId);
  const isStray = (/** @type {Element} */ block) => textOf(block, [BUTTONS, scene.selector('not-text')].filter(Boolean).join(), 1) !== '';
  const progress = progressOf(scene, answers);
  const hasContentElsewhere = mayHaveEnded && progress.chars === 0 && contentElsewhere(scene, exchange).length > 0;
  return {
    signals,
    found: exchange !== null,
    answerId,
    ...progress,
    strayText: user !== undefined && answers.length === 0 && blocksAfter(scene, user, next).some(isStray),
    draft: editor ? draftState(editor) : null,
    wasClickedHere: clickOf(key.sessionId) !== undefined,
    hasLeftChat: clickOf(key.sessionId)?.hasLeft ?? false,
    noticesOfTurn: exchange ? noticesOfTurn(signals.notices) : [],
    wasSeenWriting: memory().watched.has(key.turnId ?? ''),
    stopPress,
    hasDrawn: (finished || strayFinish || cancelled || stopPress !== null || hasContentElsewhere) && hasDrawn(),
    hasRivals: mayHaveEnded && hasRivals(scene, exchange),
    hasContentElsewhere,
    labelsBelow: mayHaveEnded && !next ? labelsBelowFeed(scene) : [],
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
