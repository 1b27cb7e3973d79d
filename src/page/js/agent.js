// Entry point: every function that Rust may call. The modules keep their state for as long as Rust holds the agent.

import {
  composerState,
  pressSend,
  releasePage,
  removeAttachments,
  selectDraft,
  takeBack,
  uploadInput,
  writeDraft,
} from './controls/composer.js';
import { addFilePiece, chooseFiles, endFile, probeInput, probedFiles } from './controls/files.js';
import { closeMenus, escapeMenu, menuState, pressItem, stepSlider } from './controls/menus.js';
import { escapeToolMenu, pressTool, showsTemporary, toolState } from './controls/modes.js';
import { pressPart } from './controls/press.js';
import { setLayouts } from './core/profile.js';
import { respond } from './core/respond.js';
import { capture } from './doctor/capture.js';
import { counts, probe, resourceTypes, signals } from './doctor/probe.js';
import { editorPlace, describeComposer, isLoading } from './learn/controls.js';
import { beginRecording, endRecording, recallTurn, turnProgress } from './learn/recorder.js';
import { leadSelectors, textSelectors } from './learn/text-selectors.js';
import { answerKinds, revealFirstAnswer } from './learn/outline.js';
import { turnSelectors } from './learn/turn-selectors.js';
import { recordedTurn, timeline } from './learn/timeline.js';
import { fileChips, modelRows, rememberShown, toolPill, toolRows, uploadRow } from './locate/appeared.js';
import { adopt, anySelectors, beginSurvey, contenders, rememberButtons } from './locate/survey.js';
import { compareSelectors, verifySelector } from './locate/verify.js';
import { answerAssets, answerPiece, answerTree, assetButton } from './turn/answer.js';
import { turnsSinceClick } from './turn/click.js';
import { windowedEditor } from './turn/code.js';
import { copyButton, hoverMessage } from './turn/copy-button.js';
import { answerCard, documentFrame, documentSigns, documentTree, pressCard } from './turn/documents.js';
import { listState, pressEarlier, scrollList, takeEarlier } from './turn/whole-chat.js';
import { scrollBack, turnState } from './turn/turn-state.js';
import { userTurns } from './turn/turn-ids.js';

/** @type {import('./generated/rust.js').Calls} */
const FUNCTIONS = {
  signals,
  probe,
  counts,
  resourceTypes,
  composerState,
  writeDraft,
  selectDraft,

  pressSend,
  pressPart,
  uploadInput,
  probeInput,
  probedFiles,
  addFilePiece,
  endFile,
  removeAttachments,
  takeBack,
  releasePage,
  menuState,
  pressItem,
  closeMenus,
  escapeMenu,
  stepSlider,
  toolState,
  pressTool,
  escapeToolMenu,
  showsTemporary,
  userTurns,
  turnsSinceClick,
  turnState,
  scrollBack,
  listState,
  takeEarlier,
  pressEarlier,
  scrollList,
  answerTree,
  answerPiece,
  answerAssets,
  assetButton,
  documentSigns,
  documentFrame,
  documentTree,
  answerCard,
  pressCard,
  copyButton,
  hoverMessage,
  windowedEditor,
  beginSurvey,
  contenders,
  adopt,
  rememberButtons,
  verifySelector,
  compareSelectors,
  anySelectors,
  capture,
  editorPlace,
  describeComposer,
  beginRecording,
  turnProgress,
  revealFirstAnswer,
  turnSelectors,
  textSelectors,
  timeline,
  isLoading,
  endRecording,
  recallTurn,
  leadSelectors,
  answerKinds,
  recordedTurn,
  rememberShown,
  modelRows,
  toolRows,
  toolPill,
  uploadRow,
  fileChips,
};

/** @param {string} layoutsJson */
export function createAgent(layoutsJson) {
  setLayouts(layoutsJson);
  return {
    /** @type {(name: keyof typeof FUNCTIONS, input: string, notAfter: number | null) => string | Promise<string>} */
    call: (name, input, notAfter) => respond(FUNCTIONS[name], input, notAfter),
    /** @type {(name: keyof typeof FUNCTIONS, input: unknown[]) => unknown} */
    element: (name, input) => Reflect.apply(FUNCTIONS[name], undefined, input),
    chooseFiles,
  };
}
