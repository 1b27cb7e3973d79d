//! Listing, showing and pruning stored sessions.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Result, Sent};
use crate::base::part::Tool;
use crate::base::timing::PRUNE_PAUSE;
use crate::base::warning::WarningCode;
use crate::prompt::context_files::Summary;
use crate::prompt::replay::question_in;
use crate::store::{self, AnswerSource, Database, SavedFile, Session, Source, Store, Text};
use crate::turn::SendOptions;

pub use crate::store::{Filter, Status};

const LISTED_CHARS: usize = 80;

/// A session as every command gives it.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionView {
    pub status: Status,
    pub session_id: String,
    pub vendor: String,
    /// What began it. `learn` stands for the test turns of `repair` too.
    pub source: Source,
    pub conversation_url: Option<String>,
    pub conversation: Option<String>,
    pub sent: Sent,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "String")]
    pub deadline_at: Timestamp,
    /// The label that was read back from the picker.
    pub model: Option<String>,
    pub effort: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Tool>,
    /// The site does not keep its chat.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub temporary: bool,
    /// The images and files of the answer.
    pub files: Vec<SavedFile>,
    /// Of the latest failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    /// What was asked: all of it from `sessions show`, and its first 80 characters in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// From `sessions show`, if more than the prompt was typed: a transcript or system instructions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed_text: Option<String>,
    /// From `sessions search`: one line from around a word that was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// Of a large prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_tokens: Option<usize>,
    /// The whole answer, in Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_text: Option<String>,
    /// With `-x`, its first code block. With `--schema`, its JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extracted_text: Option<String>,
    /// `stream` and `copy` are the model's own text. `drawn` is rebuilt from the page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_source: Option<AnswerSource>,
    /// The model's label as the page showed it, also if none was chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_by: Option<String>,
    /// `--allow-partial` took a text that is in doubt. It is in `partialText`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Summary>,
    /// From `mcp`: what the caller should do next, or tell the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// The message of the latest failure, for a person.
    #[serde(skip)]
    pub failure_message: Option<String>,
}

impl SessionView {
    /// Of a session whose id was promised, and whose prompt is still on its way in or was stopped on that way.
    pub fn unstored(session_id: &str, vendor: Option<String>, status: Status) -> Self {
        let created_at = store::now();
        Self {
            sent: if status.is_open() { Sent::Unknown } else { Sent::No },
            status,
            session_id: session_id.to_owned(),
            vendor: vendor.unwrap_or_default(),
            created_at,
            deadline_at: created_at + SendOptions::default().lifetime,
            ..Self::default()
        }
    }

    pub fn of(session: &Session) -> Self {
        Self {
            conversation_url: session.chat.url.clone(),
            conversation: session.asked.conversation.clone(),
            sent: session.sent,
            source: session.asked.source,
            created_at: session.created_at,
            deadline_at: session.deadline_at,
            model: session.asked.model.clone(),
            effort: session.asked.effort.clone(),
            tool: session.asked.tool,
            temporary: session.asked.is_temporary,
            files: session.answer.files.clone(),
            answer_source: (session.status == Status::Complete).then_some(session.answer.source),
            answered_by: session
                .asked
                .model
                .clone()
                .or(session.seen.picker_label.clone())
                .filter(|_| session.status == Status::Complete),
            error_code: session.failure.as_ref().map(|failure| failure.code.to_string()),
            failure_message: session.failure.as_ref().map(|failure| failure.to_error().statement()),
            ..Self::unstored(&session.id, Some(session.vendor.clone()), session.status)
        }
    }

    /// The answer, or what `--allow-partial` has taken in its place.
    pub fn text(&self) -> Option<&str> {
        if self.partial { self.partial_text.as_deref() } else { self.answer_text.as_deref() }
    }

    pub(super) fn with_texts(session: &Session, database: &Database) -> Result<Self> {
        let typed = database.prompt(&session.id)?;
        let prompt = question_in(&typed).to_owned();
        let typed_text = (typed != prompt).then_some(typed);
        let answer_text = database.text(&session.id, Text::Answer)?;
        let partial_text = database.text(&session.id, Text::Partial)?.filter(|_| answer_text.is_none());
        Ok(Self { prompt: Some(prompt), typed_text, answer_text, partial_text, ..Self::of(session) })
    }

    /// Gives the view for a list. `typed` is the session's stored prompt.
    pub(super) fn listed(session: &Session, typed: &str) -> Self {
        Self { prompt: Some(question_in(typed).chars().take(LISTED_CHARS).collect()), ..Self::of(session) }
    }
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Listing {
    pub sessions: Vec<SessionView>,
}

#[derive(Serialize, JsonSchema)]
pub struct Pruned {
    pub pruned: usize,
}

impl Service {
    /// Newest first.
    pub async fn list_sessions(
        &self,
        caller: &Caller,
        selection: &Selection,
        filter: Filter,
        limit: usize,
    ) -> Result<Listing> {
        let hides_temporary = selection.source != Source::Cli;
        let filter = Filter { vendor: self.vendor_filter(selection)?, hides_temporary, ..filter };
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Ok(Listing::default()) };
        let sessions = store.read(move |database| {
            let listed = |session: &Session| Ok(SessionView::listed(session, &database.prompt(&session.id)?));
            database.list(&filter, limit)?.iter().map(listed).collect()
        });
        Ok(Listing { sessions: sessions.await? })
    }

    pub async fn show_session(&self, caller: &Caller, selection: &Selection, id: &str) -> Result<SessionView> {
        let (store, session) = self.named_session(caller, selection, id).await?;
        caller.warn_all(session.warnings.clone());
        store.read(move |database| SessionView::with_texts(&session, database)).await
    }

    /// Active sessions stay, and so do those that a conversation ends on. Files go with them, unless they are elsewhere.
    pub async fn prune_sessions(
        &self,
        caller: &Caller,
        selection: &Selection,
        status: Option<Status>,
        older_than: Duration,
    ) -> Result<Pruned> {
        let filter = Filter { vendor: self.vendor_filter(selection)?, status, ..Filter::default() };
        if Store::if_present(&self.home, caller).await?.is_none() {
            return Ok(Pruned { pruned: 0 });
        }
        // Opened as for a turn, so that a damaged store is found before anything in it is deleted.
        let (store, _lease) = Store::open(&self.home, caller).await?;
        let (cutoff, mut after, mut pruned) = (store::now() - older_than, String::new(), 0);
        loop {
            caller.check().map_err(|error| error.evidence(json!({ "pruned": pruned })))?;
            let ids = store.read(move |database| database.created_before(cutoff, &after)).await?;
            let Some(last) = ids.last() else { break };
            let filter = filter.clone();
            after = last.clone();
            let deleted = store.write(move |database| database.prune(&ids, &filter)).await?;
            deleted.iter().for_each(|id| self.delete_files_of(caller, id));
            pruned += deleted.len();
            tokio::time::sleep(PRUNE_PAUSE).await;
        }
        if let Err(error) = caller.bounded(store.compact()).await {
            caller.warn(WarningCode::SpaceNotFreed.because(format!("The store's file was not shrunk. {error}")));
        }
        Ok(Pruned { pruned })
    }

    pub(super) fn delete_files_of(&self, caller: &Caller, id: &str) {
        let (folder, is_plain_name) = (self.home.files_of(id), !id.is_empty() && id.chars().all(char::is_alphanumeric));
        if is_plain_name
            && let Err(cause) = std::fs::remove_dir_all(&folder)
            && cause.kind() != std::io::ErrorKind::NotFound
        {
            caller.warn(WarningCode::SpaceNotFreed.because(format!("{} was not deleted ({cause}).", folder.display())));
        }
    }

    /// By an id, the beginning of one, or `last`.
    pub(super) async fn named_session(
        &self,
        caller: &Caller,
        selection: &Selection,
        name: &str,
    ) -> Result<(Store, Session)> {
        let vendor = self.vendor_filter(selection)?;
        let store = Store::if_present(&self.home, caller).await?.ok_or_else(|| store::no_session(name))?;
        let session = store.named_session(name, vendor).await?;
        // A server's client gets no temporary chat but one that a client began.
        let is_hidden =
            session.asked.is_temporary && selection.source != Source::Cli && session.asked.source != selection.source;
        if is_hidden { Err(store::no_session(name)) } else { Ok((store, session)) }
    }

    pub(super) async fn stored_session(&self, caller: &Caller, id: &str) -> Result<(Store, Session)> {
        let store = Store::if_present(&self.home, caller).await?.ok_or_else(|| store::no_session(id))?;
        store.session(id).await.map(|session| (store, session))
    }
}
