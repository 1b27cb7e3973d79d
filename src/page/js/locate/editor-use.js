// What a text box is for. A prompt must never go into one for searching, for feedback or for editing a message.

import { BUTTONS, EDITORS, SIDEBARS, ancestry, containerOf, isInside, isVisible, textOf } from '../core/dom.js';
import { contentOf, firstWithin, within } from '../core/tree.js';
import { wordsOf } from './words.js';

const CHAT =
  /\b(message|chat|prompt|ask|question|reply|compos|talk|type|nachricht|frag|demand|mensaje|pregunt|pergunt)|消息|问|メッセージ|質問|메시지|сообщен|спрос/;
const SEARCH = /\b(search|filter|find|such|recherch|busca|pesquis|cerca|zoek)|搜索|検索|검색|поиск/;
const FORM =
  /\b(feedback|comments?|survey|rating|rate|report|contact|support ticket|newsletter|what you think|tell us|let us know|improve|avis|commentaire|rückmeldung|kommentar|kontakt|comentario|opini[oó]n|system prompt|instructions|notes?)\b|反馈|フィードバック|피드백|отзыв/;
const EDIT = /\b(edit|editing|modifier|bearbeiten|editar|rename)\b|编辑|編集|편집/;
const SAVE_OR_CANCEL = /^(save|update|cancel|enregistrer|annuler|speichern|abbrechen|guardar|cancelar|保存|取消)\b/i;
const OTHER_FIELDS = 'input:is([type="email"], [type="tel"], [type="radio"], [type="password"], [type="text"])';
/** A box with no more text than this is about its editor, and not a page of its own. */
const CAPTION_CHARS = 160;

/** @param {Element} editor */
function namesOf(editor) {
  const attributes = [
    'id',
    'name',
    'class',
    'placeholder',
    'aria-label',
    'aria-placeholder',
    'data-placeholder',
    'data-testid',
  ];
  const labels = editor instanceof HTMLTextAreaElement || editor instanceof HTMLInputElement ? editor.labels : null;
  return [
    ...attributes.map((name) => editor.getAttribute(name)),
    firstWithin(editor, '[data-placeholder]')?.getAttribute('data-placeholder'),
    contentOf(document.getElementById(editor.getAttribute('aria-labelledby') ?? '')),
    ...Array.from(labels ?? [], (label) => contentOf(label)),
  ];
}

/** @type {(texts: (string | null | undefined)[]) => string} */
const spoken = (texts) => wordsOf(texts.join(' ')).join(' ');

/** @param {Element} editor */
export function useClues(editor) {
  const box = containerOf(editor);
  const buttons = within(box, BUTTONS).filter(isVisible);
  const labels = buttons.map((button) => textOf(button, '', 40));
  const own = spoken(namesOf(editor));
  const around = spoken(
    ancestry(editor)
      .slice(1, ancestry(editor).indexOf(box) + 1)
      .flatMap((at) => ['id', 'class', 'aria-label', 'data-testid', 'action'].map((name) => at.getAttribute(name))),
  );
  const caption = spoken([textOf(box, `${EDITORS}, ${BUTTONS}, ${SIDEBARS}, a`, CAPTION_CHARS)]);
  const heading = ancestry(box)
    .slice(0, 3)
    .filter((at) => textOf(at, SIDEBARS, CAPTION_CHARS).length < CAPTION_CHARS)
    .flatMap((at) => within(at, 'h1, h2, h3, h4, legend').map((found) => textOf(found)));
  const hasOtherField = within(box, OTHER_FIELDS).some(
    (field) => field !== editor && isVisible(field) && !field.matches('[role="combobox"], [readonly]'),
  );
  // A composer's caption may be small print that offers to take feedback.
  const isCaptionedAsForm = FORM.test(spoken(heading)) || (caption.length < 60 && FORM.test(caption));
  return {
    chat: CHAT.test(`${own} ${around}`) || labels.includes(''),
    search:
      (SEARCH.test(own) && !CHAT.test(own.replace(/\bchats?\b|\bmessages\b|\btype\b/g, ''))) ||
      isInside(editor, 'search, [role="search"], [role="searchbox"]'),
    form: FORM.test(`${own} ${around} ${spoken(labels)}`) || isCaptionedAsForm || hasOtherField,
    edit: EDIT.test(`${own} ${around}`) || labels.some((label) => SAVE_OR_CANCEL.test(label)),
  };
}
