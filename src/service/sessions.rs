//! Listing, showing and pruning stored sessions.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, Service};
use crate::caller::Caller;
use crate::error::{Result, Sent, Warning};
pub use crate::store::Status;
use crate::store::{self, Filter, Session, Store, Text};
use crate::transcript::context::Summary;
use crate::turn::SendOptions;

/// A session as every command gives it.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct View {
    pub status: Status,
    pub session_id: String,
    pub vendor: String,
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
    /// Of the latest failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    /// The whole answer, in Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Summary>,
    /// The message of the latest failure, for a person.
    #[serde(skip)]
    pub failure_message: Option<String>,
}

impl View {
    /// Of a session whose id was promised, and whose prompt is still on its way in or was stopped on that way.
    pub fn unstored(session_id: &str, vendor: Option<String>, status: Status) -> Self {
        let created_at = store::now();
        Self {
            sent: if status.is_open() { Sent::Unknown } else { Sent::No },
            status,
            session_id: session_id.to_owned(),
            vendor: vendor.unwrap_or_default(),
            conversation_url: None,
            conversation: None,
            created_at,
            deadline_at: created_at + SendOptions::default().lifetime,
            model: None,
            effort: None,
            error_code: None,
            answer_text: None,
            partial_text: None,
            context: None,
            failure_message: None,
        }
    }

    pub fn of(session: &Session) -> Self {
        Self {
            status: session.status.clone(),
            session_id: session.id.clone(),
            vendor: session.vendor.clone(),
            conversation_url: session.conversation_url.clone(),
            conversation: session.conversation.clone(),
            sent: session.sent,
            created_at: session.created_at,
            deadline_at: session.deadline_at,
            model: session.model.clone(),
            effort: session.effort.clone(),
            error_code: session.failure.as_ref().map(|failure| failure.code.to_string()),
            answer_text: None,
            partial_text: None,
            context: None,
            failure_message: session.failure.as_ref().map(|failure| failure.message.clone()),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    pub sessions: Vec<View>,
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
        status: Option<Status>,
        limit: usize,
    ) -> Result<Listing> {
        let filter = Filter { vendor: self.vendor_filter(selection)?, status };
        let sessions = match Store::if_present(&self.home, caller).await? {
            Some(store) => store.read(move |database| database.list(&filter, limit)).await?,
            None => Vec::new(),
        };
        Ok(Listing { sessions: sessions.iter().map(View::of).collect() })
    }

    pub async fn show_session(&self, caller: &Caller, selection: &Selection, id: &str) -> Result<View> {
        self.vendor_filter(selection)?;
        let (store, session) = self.stored_session(caller, id).await?;
        let answer_text = store.text(&session.id, Text::Answer).await?;
        let partial_text = store.text(&session.id, Text::Partial).await?.filter(|_| answer_text.is_none());
        caller.warn_all(session.warnings.clone());
        Ok(View { answer_text, partial_text, ..View::of(&session) })
    }

    /// Active sessions stay, and so do those that a conversation ends on.
    pub async fn prune_sessions(
        &self,
        caller: &Caller,
        selection: &Selection,
        status: Option<Status>,
        older_than: Duration,
    ) -> Result<Pruned> {
        let filter = Filter { vendor: self.vendor_filter(selection)?, status };
        if Store::if_present(&self.home, caller).await?.is_none() {
            return Ok(Pruned { pruned: 0 });
        }
        // Opened as for a turn, so that a damaged store is found before anything in it is deleted.
        let (store, _lease) = Store::open(&self.home, caller).await?;
        let its_caller = caller.clone();
        let pruned = store.write(move |database| {
            let pruned = database.prune(store::now() - older_than, &filter)?;
            its_caller.check_not_interrupted().map(|()| pruned)
        });
        let pruned = pruned.await?;
        if let Err(error) = caller.bounded(store.compact()).await {
            caller.warn(Warning::new("space-not-freed", format!("The store's file was not shrunk. {error}")));
        }
        Ok(Pruned { pruned })
    }

    pub(super) async fn stored_session(&self, caller: &Caller, id: &str) -> Result<(Store, Session)> {
        let store = Store::if_present(&self.home, caller).await?.ok_or_else(|| store::no_session(id))?;
        store.session(id).await.map(|session| (store, session))
    }
}
