//! Takes an answer off the page and into the store.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::Driver;
use super::look::Look;
use super::typing::PageDraft;
use crate::error::{Code, Error, Result, Warning};
use crate::markdown::{self, Node};
use crate::part::Part;
use crate::store::Status;

const PARTIAL_TIMEOUT: Duration = Duration::from_millis(300);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extract {
    signature: String,
    tree: Vec<Node>,
    visible_text: String,
    messages: usize,
    bodyless: usize,
    /// What the answer holds that is not text.
    lost: Vec<String>,
    /// Text that the tree lacks, and that Copy would give.
    lost_text: Vec<String>,
    /// A block of code has lines that could not be read.
    is_code_cut: bool,
}

impl Driver {
    /// Stores the answer, unless it has changed since `look`.
    pub(super) async fn collect(&mut self, look: &Look) -> Result<()> {
        let mut input = self.key()?;
        let editor_texts = self.page()?.windowed_editor_texts(input.clone()).await;
        input["editorTexts"] = json!(self.judge_fault(editor_texts).await?);
        let mut extract: Extract = self.read("answerTree", input).await?;
        if extract.signature != look.signature {
            return Ok(());
        }
        let copied = if self.copy_fallback { self.copy_answer().await? } else { None };
        let answer = match copied {
            Some(copied) => copied,
            None => self.write_markdown(look, &mut extract).await?,
        };
        let mut warnings = Vec::new();
        if !extract.lost.is_empty() {
            warnings.push(Warning::new(
                "content-missing",
                format!("The text of the answer lacks {}.", extract.lost.join(", ")),
            ));
        }
        if answer.trim().is_empty() {
            warnings.into_iter().try_for_each(|warning| self.warn_about_turn(warning))?;
            return Err(self.end_without_text(&extract.lost)?);
        }
        if look.signals.activity.typing {
            warnings.push(Warning::new("still-working", "The page still shows activity, so more messages may follow."));
        }
        if !self.current()?.is_end_seen {
            let message = "The answer was found finished after its page was loaded anew, so it may have been cut off.";
            warnings.push(Warning::new("end-not-seen", message));
        }
        self.store_answer(&answer, look.draft.as_ref(), warnings)
    }

    /// Adds to `extract.lost` whatever else the Markdown turns out to lack.
    async fn write_markdown(&mut self, look: &Look, extract: &mut Extract) -> Result<String> {
        let knows_body = self.page()?.layout(look.signals.layout).supports(Part::AnswerBody);
        if knows_body && extract.bodyless > 0 {
            if extract.bodyless == extract.messages {
                return Err(self
                    .missing(Part::AnswerBody, "The answer's text cannot be told from the rest of its turn")
                    .await);
            }
            extract.lost.push("the formatting of a message that is not drawn".into());
        }
        if extract.is_code_cut {
            let error =
                Code::TurnFailed.because("The page draws only a part of the answer's code").hint("copy-fallback");
            let next = format!("web-ai poll --session {} --allow-copy-markdown-fallback", self.current()?.id);
            let error = error.evidence(json!({ "reason": "code-not-drawn" }));
            return Err(if self.copy_fallback { error.hint("ask-user") } else { error.then_run(next) });
        }
        extract.lost.append(&mut extract.lost_text);
        let answer = markdown::convert(&extract.tree);
        let missing = markdown::missing_words(&extract.visible_text, &answer);
        if !missing.is_empty() {
            extract
                .lost
                .push(format!("words that the page shows ({})", crate::redact::shorten(&missing.join(" "), 80)));
        }
        Ok(answer)
    }

    fn end_without_text(&mut self, lost: &[String]) -> Result<Error> {
        if lost.is_empty() {
            return self.end(Status::Failed, Code::EmptyResponse.because("The turn ended without any text"));
        }
        self.update(|session| session.is_answered_on_page = true)?;
        let error =
            Code::EmptyResponse.because(format!("The answer has no text, only {}: see it in the tab", lost.join(", ")));
        self.end(
            Status::Failed,
            error.hint("ask-user").evidence(json!({ "reason": "content-missing", "missing": lost })),
        )
    }

    /// The answer, the session and its conversation change together or not at all.
    fn store_answer(&mut self, answer: &str, draft: Option<&PageDraft>, warnings: Vec<Warning>) -> Result<()> {
        self.store.atomically(|| {
            let mut session = self.store.session(&self.current()?.id)?;
            if !session.status.is_open() {
                return Ok(());
            }
            (session.status, session.failure) = (Status::Complete, None);
            warnings.into_iter().for_each(|warning| session.add_warning(warning));
            session.composer_after = draft.map(PageDraft::summary);
            self.store.set_text(&session.id, "answer", answer)?;
            self.add_answer(&session, answer)?;
            self.store.save(&session)
        })
    }

    /// What there is of the answer: from the page if it responds at once, else as last stored.
    pub(super) async fn partial_text(&mut self) -> Result<Option<String>> {
        let (id, key) = (self.current()?.id.clone(), self.key()?);
        if let Ok(page) = self.page() {
            page.patience = PARTIAL_TIMEOUT;
            if let Ok(extract @ Extract { messages: 1.., .. }) = page.read("answerTree", key).await {
                self.store.set_text(&id, "partial", &markdown::convert(&extract.tree))?;
            }
        }
        self.store.text(&id, "partial")
    }
}
