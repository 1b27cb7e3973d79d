// What the words of a label or a hook say about its element.

/** Word stems by which labels and hooks say what a button is for. Stems in scripts without spaces match anywhere. */
const PURPOSES = {
  'send-button':
    'send submit envoy envia enviar senden absenden invia verzend verstuur skicka wyślij gönder kirim gửi отправ надісл 发送 傳送 提交 送信 보내 전송 إرسال भेज',
  'streaming-indicator':
    'stop arrêt deten parar interromp anhalten beenden zatrzymaj durdur hentikan dừng останов зупин 停止 중지 정지 إيقاف रोक',
  'copy-fallback': 'copy copi kopi kopya salin chép копир копію скопир 复制 複製 コピー 복사 نسخ कॉपी',
  'model-picker': 'model modèle modell modo modus модел режим 模型 模式 モデル モード 모델 نموذج मॉडल',
  upload:
    'attach upload file joindre fichier adjunt archivo anex arquivo datei anhäng hochlad allega файл прикреп 上传 附件 文件 添付 ファイル 파일 첨부',
  other:
    'voice dictat microphone speech record audio aloud vocal voz sprach diktat mikro голос 语音 音声 음성 share partag compart teilen 分享 공유 edit modifi bearbeit 编辑 편집 retry regenerat redo like dislike thumb feedback reply react setting search tool outil herramient werkzeug 工具 remove close scroll link table profile account more',
};

const INTERFACE_WORDS = new Set(
  `user human assistant model agent bot ai chat conversation turn message messages msg prompt query question response answer
  composer input editor textbox textarea text field button btn menu item action actions bar toolbar footer header new content body markdown prose bubble
  row role sent received`.split(/\s+/),
);
const VOCABULARY = new Set([
  ...INTERFACE_WORDS,
  ...'system reply thread list container wrapper part send submit stop copy area box main'.split(' '),
]);

const LABEL_FILLER =
  'message prompt response answer generating streaming select the a le la el de réponse respuesta mensaje nachricht antwort';

/** @type {(text: string) => string[]} */
export const wordsOf = (text) =>
  text
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^\p{L}\p{M}]+/u)
    .filter(Boolean);

/** @type {(word: string, stem: string) => boolean} */
const hasStem = (word, stem) =>
  stem.charCodeAt(0) > 0x500 ? word.includes(stem) : word === stem || (stem.length > 3 && word.startsWith(stem));

const STEMS = Object.entries(PURPOSES).map(([purpose, stems]) => ({ purpose, stems: stems.split(' ') }));
/** @type {Map<string, string[]>} filled as words are met, since a page repeats few words very often */
const purposesByWord = new Map([
  ['mic', ['other']],
  ['add', ['upload']],
  ['mode', ['model-picker']],
]);

/** @param {string} word */
function purposesOfWord(word) {
  const purposes =
    purposesByWord.get(word) ??
    STEMS.filter(({ stems }) => stems.some((stem) => hasStem(word, stem))).map(({ purpose }) => purpose);
  purposesByWord.set(word, purposes);
  return purposes;
}

/** @type {(text: string) => Set<string>} */
export const purposesOf = (text) => new Set(wordsOf(text).flatMap(purposesOfWord));

/** @type {(word: string) => boolean} a word that programmers use for the parts of a chat */
export const isInterfaceWord = (word) => INTERFACE_WORDS.has(word) || purposesOf(word).size > 0;

/** @type {(name: string) => boolean} a name such as `ai-message` or `userInput`, which can hold nothing of a person's */
export const isVocabulary = (name) =>
  /^[a-z][A-Za-z_-]{1,47}$/.test(name) && wordsOf(name).every((word) => VOCABULARY.has(word));

/**
 * The `message-` of `message-4f1c`, or nothing.
 * @param {string} id
 */
export function vocabularyPrefix(id) {
  const prefix = /^((?:[a-z]+[-_])+)[a-f]*\d/.exec(id)?.[1] ?? '';
  return isVocabulary(prefix) ? prefix : '';
}

/**
 * A label made of nothing but interface words, so that it cannot name a file, a chat or a person.
 * @param {string} label
 */
export function isStockLabel(label) {
  const isStock = (/** @type {string} */ word) =>
    LABEL_FILLER.split(' ').includes(word) || (word.length <= 10 && purposesOf(word).size > 0);
  return label.length <= 40 && /^[\p{L}\p{M} ]+$/u.test(label) && wordsOf(label).every(isStock);
}

/** @type {(label: string) => string} the start of a label that says whose message this is, or nothing */
export const roleLabel = (label) =>
  /^((user|assistant|bot|ai) (message|response)|(chat )?message from (user|assistant|bot|ai))\b/i.exec(label)?.[0] ??
  '';

/**
 * Build tools and id generators leave runs of digits, digits amid letters, or a tail of mixed case.
 * @param {string} name
 */
export function looksGenerated(name) {
  const isHash = (/** @type {string} */ piece) =>
    /^[a-f]{8,}$|^[A-Za-z]{5,6}$/.test(piece) &&
    /[A-Z]{2}|^[a-f]{8}|[a-z][A-Z].*[a-z][A-Z]|^.[A-Z]|[A-Z].?$/.test(piece);
  return (
    !/^[a-z_][\w-]{0,47}$/i.test(name) ||
    /\d\d|\d[a-z]|-\d+$|_r_|^(css|sc|jsx|radix|svelte)-/i.test(name) ||
    name.split(/[-_]/).some(isHash)
  );
}
