//! Takes an answer off the page and into the store.

use std::time::Duration;

use serde::Deserialize;

use super::follow::Look;
use super::typing::PageDraft;
use super::{Driver, markdown};
use crate::error::{Code, Result, Warning};
use crate::store::{self, Message, Status};
use crate::vendor::Part;

const PARTIAL_PATIENCE: Duration = Duration::from_millis(300);

#[derive(Debug, Deserialize)]
struct Extract {
    signature: String,
    html: String,
    messages: usize,
    bodyless: usize,
    lost: Vec<String>,
}

impl Driver {
    /// Stores the answer, unless it has changed since `look`.
    pub(super) async fn collect(&mut self, look: &Look) -> Result<()> {
        let extract: Extract = self.read("answerHtml", self.key()?).await?;
        if extract.signature != look.signature {
            return Ok(());
        }
        let knows_body = self.page()?.layout(look.signals.layout).supports(Part::AnswerBody);
        let copied = if self.copy_fallback { self.copy_answer().await? } else { None };
        let mut warnings = Vec::new();
        let answer = match copied {
            Some(copied) => copied,
            None if knows_body && extract.bodyless > 0 && extract.bodyless == extract.messages => {
                return Err(self
                    .missing(Part::AnswerBody, "The answer's text cannot be told from the rest of its turn")
                    .await);
            }
            None => {
                let off_screen = (knows_body && extract.bodyless > 0)
                    .then(|| "the formatting of a message that is not drawn".to_owned());
                let lost: Vec<String> = extract.lost.into_iter().chain(off_screen).collect();
                warnings.extend((!lost.is_empty()).then(|| {
                    Warning::new("content-missing", format!("The text of the answer lacks {}.", lost.join(", ")))
                }));
                markdown::convert(&extract.html)?
            }
        };
        if answer.trim().is_empty() {
            warnings.into_iter().for_each(|warning| self.warn(warning));
            return Err(self.end(Status::Failed, Code::EmptyResponse.because("The turn ended without any text"))?);
        }
        if look.signals.activity.typing {
            warnings.push(Warning::new("still-working", "The page still shows activity, so more messages may follow."));
        }
        self.store_answer(&answer, look.draft.as_ref(), warnings)
    }

    /// The answer, the session and its conversation change together or not at all.
    fn store_answer(&mut self, answer: &str, draft: Option<&PageDraft>, warnings: Vec<Warning>) -> Result<()> {
        self.store.atomically(|| {
            let mut session = self.store.session(&self.current()?.id)?;
            if !session.status.is_open() {
                return Ok(());
            }
            (session.status, session.failure, session.warnings) = (Status::Complete, None, warnings);
            session.composer_after = draft.map(PageDraft::summary);
            self.store.set_text(&session.id, "answer", answer)?;
            let stored = session.conversation.as_ref().map(|name| self.store.conversation(name)).transpose()?.flatten();
            if let Some(mut stored) = stored.filter(|stored| stored.last_session == session.id) {
                stored.messages.push(Message::new("assistant", answer));
                (stored.synced_count, stored.synced_digest) =
                    (stored.messages.len(), Message::digest_of(&stored.messages));
                (stored.ready, stored.url, stored.updated_at) =
                    (session.conversation_url.is_some(), session.conversation_url.clone(), store::now());
                self.store.save_conversation(&stored)?;
            }
            self.store.save(&session)
        })
    }

    /// What there is of the answer: from the page if it responds at once, else as last stored.
    pub(super) async fn partial_text(&mut self) -> Result<Option<String>> {
        let (id, key) = (self.current()?.id.clone(), self.key()?);
        if let Ok(page) = self.page() {
            page.patience = PARTIAL_PATIENCE;
            if let Ok(extract @ Extract { messages: 1.., .. }) = page.read("answerHtml", key).await {
                self.store.set_text(&id, "partial", &markdown::convert(&extract.html)?)?;
            }
        }
        self.store.text(&id, "partial")
    }
}
