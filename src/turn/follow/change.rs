//! What following a turn learns about its session, as values that `watch.rs` and `find_prompt.rs` can return.

use jiff::Timestamp;

use crate::base::error::{Result, Sent, Warning};
use crate::store::{DraftSummary, Session, Status};
use crate::turn::StoredSession;
use crate::turn::tabs::OwnTab;

#[derive(Debug, Clone)]
pub enum Change {
    /// Our prompt has this id on the page.
    TurnId(String),
    /// Our prompt is on the page, so it has been sent.
    Seen {
        answer_id: Option<String>,
        is_end_seen: bool,
        composer: Option<DraftSummary>,
    },
    /// The chat's first lasting address.
    Address(String),
    StopPressed,
    /// See [`Session::unfinished_letters`].
    Unfinished(Option<usize>),
    /// See [`Session::stalled`].
    Stalled(Option<(String, Timestamp)>),
    Warning(Warning),
}

impl Change {
    pub fn apply(self, session: &mut Session) {
        match self {
            Self::TurnId(id) => (session.turn_id, session.answer_id) = (Some(id), None),
            Self::Seen { answer_id, is_end_seen, composer } => {
                if session.status.is_open() {
                    (session.status, session.failure) = (Status::Polling, None);
                }
                (session.sent, session.is_end_seen, session.composer_after) = (Sent::Yes, is_end_seen, composer);
                session.answer_id = session.answer_id.take().or(answer_id);
            }
            // Only its tab has that address.
            Self::Address(_) if session.is_temporary => {}
            Self::Address(url) => session.conversation_url = session.conversation_url.take().or(Some(url)),
            Self::Unfinished(letters) => session.unfinished_letters = letters,
            Self::StopPressed => session.is_stop_pressed = true,
            Self::Stalled(stalled) => session.stalled = stalled,
            Self::Warning(warning) => session.add_warning(warning),
        }
    }
}

/// Stores `changes` in one transaction. A new address is also where the session's tab now belongs.
pub async fn store(session: &mut StoredSession, tab: &OwnTab, changes: Vec<Change>) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let token = tab.token.clone();
    session
        .transaction(move |database, session| {
            for change in changes {
                if let Change::Address(url) = &change {
                    database.set_tab_url(&token, url)?;
                }
                if matches!(change, Change::Seen { .. }) && session.sent != Sent::Yes {
                    database.end_draft(&database.prompt(&session.id)?)?;
                }
                change.apply(session);
            }
            Ok(())
        })
        .await
}
