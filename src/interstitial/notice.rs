//! Reads a notice whose words the profile does not list, by its role, its hooks and what its buttons offer.
//!
//! A message can say anything, but a button has one of a few labels in each language.

use std::sync::LazyLock;

use regex::Regex;

use crate::page::facts::{Activity, Notice, NoticePlace};

const RETRY: &str = "retry,try again,erneut,wiederholen,nochmal,réessayer,reintentar,de nuevo,riprova,novamente,\
    opnieuw,försök igen,prøv igen,prøv igjen,uudelleen,ponów,ponownie,znovu,tekrar dene,yeniden dene,coba lagi,thử lại,повторить,снова,ещё раз,\
    повторити,ще раз,重试,重試,再试,再試,やり直,다시 시도,재시도,إعادة المحاولة,फिर से,ลองอีกครั้ง";
const CONTINUE: &str = "continue,resume generating,resume response,keep going,weiter,fortsetzen,fortfahren,continuer,poursuivre,continuar,\
    seguir,continua,doorgaan,verdergaan,fortsätt,fortsett,fortsæt,jatka,kontynuuj,pokračovat,devam,lanjutkan,\
    tiếp tục,продолжить,продовжити,继续,繼續,続け,続行,続き,계속,متابعة,استمر,जारी,ต่อ";
/// Parts of the words that may go with one of those. "Continue with Google" has none.
const GENERATING: &str = "gener,génér,gerar,gerando,geraç,respo,respu,répon,rispo,answer,antwo,writ,tạo,oluştur,\
    генер,ответ,生成,回答,생성";
const ALLOW: &str = "allow,approve,confirm,zulassen,erlauben,bestätigen,autoriser,confirmer,permitir,confirmar,\
    consenti,toestaan,разрешить,允许,允許,許可,허용";
const DENY: &str = "deny,decline,reject,ablehnen,verweigern,refuser,denegar,rechazar,negar,recusar,rifiuta,weigeren,\
    отклонить,запретить,拒绝,拒絕,拒否,거부";
/// Parts of words that say that something was cut short.
const CUT_SHORT: &str = "interrupted,stopped,aborted,cancelled,canceled,failed,unterbrochen,abgebrochen,gestoppt,angehalten,\
    fehlgeschlagen,interromp,arrêté,échoué,interrumpid,detenid,interrott,onderbroken,прерван,остановлен,中断,已停止,停止しました,\
    失败,失敗,중단,중지됨,실패";
const FAILURE: &str = "error,exception,failure,timed out,timeout,went wrong,incomplete,truncated,cut off,connection lost,\
    disconnected,unable to,could not,couldn't,fehler,erreur,errore,erro ,ошибк,错误,錯誤,出错,エラー,오류";
const GOOD_NEWS: &str = "saved,copied,updated,renamed,upgrade,success,gespeichert,kopiert,enregistré,copié,guardad,copiad,\
    salvat,сохран,已保存,已复制,保存しました,저장";
const EARLIER: &str = "earlier,older,previous,load more,loading,frühere,ältere,vorherige,précédent,plus ancien,anterior,\
    antigu,precedent,eerdere,oudere,предыдущ,ранн,更早,较早,加载更多,以前の,過去の,이전";
const GOOD_NEWS_HOOKS: [&str; 4] = ["success", "info", "upsell", "promo"];
/// As long as a phrase of a profile may be.
const LONGEST_SHAPE: usize = 120;
const ERROR_HOOKS: [&str; 7] = ["error", "retry", "failed", "failure", "danger", "destructive", "interrupted"];
const APPROVAL_HOOKS: [&str; 2] = ["approval", "permission"];
/// Beyond these it is an answer whose markup we do not know, or a suggested question.
const LONGEST_MESSAGE: usize = 400;
const LONGEST_LABEL: usize = 4;

/// Chinese, Japanese, Korean and Thai, which do not set each word apart.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// In those scripts, a word is taken to be three characters.
fn word_count(text: &str) -> usize {
    let words = text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
    words.max(text.chars().filter(|&c| is_unspaced(c)).count().div_ceil(3))
}

fn says(label: &str, phrases: &str) -> bool {
    let label = label.to_lowercase();
    let words = format!(" {} ", label.replace(|c: char| c.is_ascii_punctuation() || c == '…', " "));
    let is_in = |phrase: &str| {
        words.contains(&format!(" {phrase} ")) || (phrase.contains(is_unspaced) && label.contains(phrase))
    };
    word_count(&label) <= LONGEST_LABEL && phrases.split(',').any(is_in)
}

fn mentions(text: &str, parts: &str) -> bool {
    let text = format!("{} ", text.to_lowercase().replace('’', "'"));
    parts.split(',').any(|part| text.contains(part))
}

/// The words of a text, without those that change from turn to turn, such as a time.
pub(super) fn shape(text: &str) -> String {
    let words = text.split_whitespace().filter(|word| !word.contains(char::is_numeric));
    let shape = words.collect::<Vec<_>>().join(" ").to_lowercase().replace(char::is_control, "");
    shape[..shape.floor_char_boundary(LONGEST_SHAPE)].trim_end().to_owned()
}

pub fn offers_earlier_turns(label: &str) -> bool {
    mentions(label, EARLIER) && word_count(label) <= 6 && !mentions(label, "chats,conversations,delete,clear,remove")
}

pub fn offers_to_continue(label: &str) -> bool {
    let names_the_answer = GENERATING.split(',').any(|part| label.to_lowercase().contains(part));
    says(label, CONTINUE) && (names_the_answer || word_count(label) <= 2)
}

impl Notice {
    fn has_hook(&self, words: &[&str]) -> bool {
        // `aria-invalid:border-danger` and `error-boundary` are on healthy elements too.
        let hooks = self.hooks.split(' ').filter(|hook| !hook.contains([':', '[']) && !hook.contains("oundary"));
        hooks.flat_map(|hook| hook.split(['-', '_', '/'])).any(|word| words.contains(&word.to_lowercase().as_str()))
    }

    fn is_sentence(&self) -> bool {
        let words = word_count(&self.text);
        self.is_short() && (words >= 3 || (words > 0 && self.text.ends_with(['.', '!', '。'])))
    }

    pub fn offers_retry(&self) -> bool {
        // An action bar offers it under every answer, and a row of bare buttons holds suggested prompts.
        let is_usual = word_count(&self.text) < 2 && self.place == NoticePlace::Bar;
        let is_suggestion = self.text.is_empty() && self.buttons.len() > 1;
        let is_retry = |label: &String| says(label, RETRY) && (word_count(label) <= 2 || !self.text.is_empty());
        !is_usual && !is_suggestion && self.is_short() && self.buttons.iter().any(is_retry)
    }

    /// It says that something failed, and not merely that something is the case.
    pub fn names_a_failure(&self) -> bool {
        self.offers_retry() || self.has_hook(&ERROR_HOOKS)
    }

    pub fn has_failure_words(&self) -> bool {
        self.is_short() && (mentions(&self.text, CUT_SHORT) || mentions(&self.text, FAILURE))
    }

    /// For the label of a button, which may also be a suggested prompt about errors.
    pub fn says_cut_short(&self) -> bool {
        let is_command = mentions(&self.text, "fix ,show ,explain ,why ,retry ,list ,debug ");
        mentions(&self.text, CUT_SHORT) && word_count(&self.text) <= LONGEST_LABEL && !is_command
    }

    /// Sites give the role of an alert to good news too.
    pub fn looks_like_error(&self) -> bool {
        let is_good_news =
            self.has_hook(&GOOD_NEWS_HOOKS) || (mentions(&self.text, GOOD_NEWS) && !mentions(&self.text, "not ,n't "));
        self.names_a_failure() || self.has_failure_words() || (self.is_alert && !is_good_news)
    }

    /// How a profile notes that healthy answers have a notice with these words.
    pub fn wording(&self) -> String {
        shape(&self.text)
    }

    /// The same for one whose words differ from answer to answer.
    pub fn markup(&self) -> String {
        shape(&format!("<{}> {}", self.tag, self.hooks))
    }

    /// Facts about the answer, such as "model · 6s".
    fn is_footer(&self) -> bool {
        static MEASURE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i-u)\d ?(m?s|secs?|seconds?|min|tok(ens?)?|t/s|words|sources|[ap]m)\b|\d:\d\d")
                .expect("it is valid")
        });
        let has_digit = self.text.contains(|c: char| c.is_ascii_digit());
        !self.text.ends_with(['.', '!', '。'])
            && (self.text.contains(['·', '•', '|']) || (has_digit && MEASURE.is_match(&self.text)))
    }

    fn is_short(&self) -> bool {
        self.text.chars().count() <= LONGEST_MESSAGE
    }

    /// An alert above the text, or a red label while the site works, may be about a step that the answer gets over.
    pub fn ends_turn_in_error(&self, activity: &Activity) -> bool {
        let is_working = activity.stop || activity.busy;
        match self.place {
            NoticePlace::Turn => self.is_alert && (self.offers_retry() || activity.answers == 0),
            NoticePlace::Ending | NoticePlace::Bar | NoticePlace::Body | NoticePlace::Below => {
                self.is_alert || self.offers_retry() || (self.has_hook(&ERROR_HOOKS) && !is_working)
            }
            _ => false,
        }
    }

    pub fn asks_for_approval(&self) -> bool {
        let offers = |phrases| self.buttons.iter().any(|label| says(label, phrases));
        self.is_in_turn()
            && self.buttons.len() > 1
            && (self.has_hook(&APPROVAL_HOOKS) || (offers(ALLOW) && offers(DENY)))
    }

    /// Among several buttons it would be a suggested prompt.
    pub fn offers_to_continue(&self) -> bool {
        let is_offer = self.buttons.iter().any(|label| offers_to_continue(label)) || self.has_hook(&["continue"]);
        self.is_in_turn() && matches!(self.buttons.len(), 1 | 2) && is_offer
    }

    /// The site says something of its own under the answer. A question there asks for feedback.
    pub fn is_remark(&self) -> bool {
        let is_question = self.text.ends_with(['?', '？', '؟']);
        matches!(self.place, NoticePlace::Ending | NoticePlace::Bar)
            && !is_question
            && ((self.is_sentence() && !self.is_footer()) || self.has_failure_words())
    }

    /// A remark that is a status, or that comes with something to do. Limits and errors look so in any language.
    pub fn is_call_to_action(&self) -> bool {
        self.is_remark() && (self.is_status || matches!(self.buttons.len(), 1 | 2))
    }

    /// A menu that has become a dialog has more buttons than this.
    pub fn interrupts(&self) -> bool {
        !self.is_in_turn()
            && (self.is_alert || (self.place == NoticePlace::Dialog && self.is_sentence() && self.buttons.len() <= 2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notice(place: NoticePlace, text: &str, buttons: &[&str], hooks: &str) -> Notice {
        let buttons = buttons.iter().map(|&label| label.into()).collect();
        Notice { text: text.into(), place, buttons, hooks: hooks.into(), ..Notice::default() }
    }

    #[test]
    fn an_offer_to_continue_is_told_from_other_buttons() {
        for label in
            ["Continue", "Continue generating", "Weiter generieren", "Continuer à générer", "继续生成", "生成を続ける"]
        {
            assert!(offers_to_continue(label), "{label}");
        }
        for label in
            ["Continue with Google", "Weitere Informationen", "Continue the story in a darker tone", "Resume.docx"]
        {
            assert!(!offers_to_continue(label), "{label}");
        }
    }

    #[test]
    fn a_footer_is_no_remark_unless_it_tells_of_a_failure() {
        let is_remark = |text| notice(NoticePlace::Ending, text, &[], "").is_remark();
        for footer in ["model · 6s", "Large Reasoning Model · 6s", "Answered by demo model in 6.2 s", "Sent at 8:42 AM"]
        {
            assert!(!is_remark(footer), "{footer}");
        }
        for remark in ["The response was interrupted", "Stopped", "model · Timed out after 30s", "Vastaus jäi kesken"]
        {
            assert!(is_remark(remark), "{remark}");
        }
    }

    #[test]
    fn a_failed_step_is_no_error_while_the_site_works_on() {
        let step = notice(NoticePlace::Ending, "Failed to fetch", &[], "text-danger-000");
        assert!(!step.ends_turn_in_error(&Activity { stop: true, ..Activity::default() }));
    }

    #[test]
    fn what_stands_under_a_whole_answer_is_no_error() {
        for harmless in [
            notice(NoticePlace::Bar, "", &["Retry"], ""),
            notice(NoticePlace::Ending, "", &["Try again with more detail please", "Latest news"], ""),
            notice(
                NoticePlace::Ending,
                "Was this answer useful?",
                &["Yes", "No"],
                "error-boundary invalid:text-danger",
            ),
            notice(NoticePlace::Ending, "", &["Add retry logic"], ""),
            notice(NoticePlace::Ending, "", &["Retry policies", "Latest news"], ""),
            notice(NoticePlace::Below, "It can make mistakes. See", &["Cookie Preferences"], ""),
            notice(NoticePlace::Ending, "1.2s", &["Sources"], ""),
        ] {
            assert!(
                !harmless.ends_turn_in_error(&Activity::default()) && !harmless.is_call_to_action(),
                "{harmless:?}"
            );
        }
        assert!(notice(NoticePlace::Ending, "", &["再試行"], "").ends_turn_in_error(&Activity::default()));
        assert!(notice(NoticePlace::Ending, "Hiba", &[], "chat_error").ends_turn_in_error(&Activity::default()));
    }
}
