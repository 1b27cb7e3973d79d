//! `poll` and `stop`, and the reply that they share with `send` and `query`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::sessions::SessionView;
use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Error, Result, Sent};
use crate::base::remedy::{Argument, Command, Remedy};
use crate::base::warning::WarningCode;
use crate::browser::BrowserId;
use crate::profile::Profile;
use crate::store::{self, Event, Session, Store, Text};
use crate::turn::answer::{files, output_folder};
use crate::turn::context::{Healing, TurnContext};
use crate::turn::{self, FollowOptions, Following, StoredSession, failure};

/// Where a session stands after a request.
#[derive(Clone)]
pub struct Reply {
    pub session: SessionView,
    /// There is one if this reply tells how the session ended.
    pub receipt: Option<Receipt>,
}

/// A front end hands this to [`Service::confirm_delivery`] once its reader really has the result.
///
/// Until then, the same request joins the session and sends nothing.
#[derive(Clone)]
pub struct Receipt {
    pub(super) session_ids: Vec<String>,
}

impl Receipt {
    fn of(session: &Session) -> Self {
        Self { session_ids: vec![session.id.clone()] }
    }

    /// Gives one if the error tells how a prompt that went out has ended.
    pub fn of_failure(error: &Error) -> Option<Self> {
        let session =
            error.session.as_ref().filter(|session| !session.settles.is_empty() && error.sent != Some(Sent::No))?;
        Some(Self { session_ids: session.settles.clone() })
    }
}

fn erased() -> Error {
    Code::SessionNotFound.because("That chat was temporary, so its answer is no longer stored.")
}

impl Reply {
    pub(super) fn without_answer(session: &Session) -> Self {
        let has_no_answer = session.status.has_ended_without_answer();
        Self { session: SessionView::of(session), receipt: has_no_answer.then(|| Receipt::of(session)) }
    }

    pub(super) async fn with_answer(store: &Store, session: &Session) -> Result<Self> {
        let gone = || match session.asked.is_temporary {
            true => erased(),
            false => store::no_session(&session.id),
        };
        let answer = store.text(&session.id, Text::Answer).await.and_then(|answer| answer.ok_or_else(gone));
        let answer = answer.map_err(|mut error| {
            (error.session, error.sent) = (Some(session.note()), Some(session.sent));
            error
        })?;
        let receipt = Some(Receipt::of(session));
        Ok(Self { session: SessionView { answer_text: Some(answer), ..SessionView::of(session) }, receipt })
    }

    /// Turns a failed turn that left some text into a reply, if the caller allows that.
    pub(super) async fn or_partial(
        result: Result<Self>,
        store: &Store,
        caller: &Caller,
        options: FollowOptions,
    ) -> Result<Self> {
        let error = match result {
            Err(error) if options.allows_partial && error.code == Code::TurnFailed => error,
            result => return result,
        };
        let (Some(note), Some(text)) = (&error.session, error.partial_text.clone().filter(|text| !text.is_empty()))
        else {
            let is_erased = match &error.session {
                Some(note) => {
                    store.session(&note.id).await.map(|session| session.asked.is_temporary && session.delivered)?
                }
                None => false,
            };
            return Err(if is_erased { erased() } else { error });
        };
        let session =
            SessionView { partial: true, partial_text: Some(text), ..SessionView::of(&store.session(&note.id).await?) };
        let receipt = Receipt::of_failure(&error);
        caller.warn(WarningCode::Partial.because(error.statement()));
        Ok(Self { session, receipt })
    }

    /// The answer may have been collected before its caller named a folder.
    pub(super) async fn with_files_in(mut self, caller: &Caller, folder: Option<PathBuf>) -> Result<Self> {
        let (Some(folder), false) = (folder, self.session.files.is_empty()) else { return Ok(self) };
        let its_caller = caller.clone();
        let copy = move || {
            let SessionView { files, answer_text, .. } = &mut self.session;
            its_caller.warn_all(answer_text.iter_mut().flat_map(|text| files::copy_into(&folder, files, text)));
            self
        };
        let failed =
            |cause| Code::StateIo.because(format!("The files could not be copied ({cause})")).remedy(Remedy::Repeat);
        tokio::task::spawn_blocking(copy).await.map_err(failed)
    }
}

impl Service {
    /// Waits for a session's answer. Without `session_id`, the one active session is meant, or else the one uncollected.
    pub async fn poll(
        &self,
        caller: &Caller,
        selection: &Selection,
        session_id: Option<&str>,
        options: FollowOptions,
        output_dir: Option<&Path>,
    ) -> Result<Reply> {
        let output_dir = output_dir.map(output_folder::check).transpose()?;
        let (store, mut session) = match self.find_session(caller, selection, session_id).await {
            Err(none) if session_id.is_none() && none.code == Code::SessionNotFound => {
                let mut ended = self.uncollected(caller, selection).await?;
                ended.retain(|session| session.status.has_ended());
                let waiting = only_one(ended, "uncollected")?.ok_or(none)?;
                self.stored_session(caller, &waiting.id).await?
            }
            found => found?,
        };
        if let Some(folder) = output_dir.clone().filter(|_| session.status.is_open()) {
            session = store.apply(&session.id, Event::OutputDir(folder)).await?;
        }
        let profile = self.profile(caller, selection, Some(&session.vendor))?;
        let follow = async |session: Session| {
            let context = self
                .begin_turn(
                    caller,
                    profile,
                    self.browser_id(selection, Some(&session.chat.browser))?,
                    selection.healing,
                )
                .await?;
            let finished = turn::poll(&context, session, options).await;
            turn::clean_up(context).await;
            finished
        };
        // A session that has ended is answered from the store, with no browser and no need to write.
        let mut stored = StoredSession::new(&store, caller, session.clone());
        let ended = match stored.outcome() {
            Some(Err(error)) => Err(failure::with_session(&mut stored, None, error).await),
            Some(Ok(())) if session.answer.fetched_so_far.is_none() || session.asked.is_temporary => Ok(session),
            Some(Ok(())) => Ok(follow(session.clone()).await.unwrap_or_else(|error| {
                let message = format!("The missing files were not tried again. {}", error.statement());
                caller.warn(WarningCode::ContentMissing.because(message));
                session
            })),
            None => follow(session).await,
        };
        let reply = async {
            let session = ended?;
            caller.warn_all(session.warnings.clone());
            Reply::with_answer(&store, &session).await?.with_files_in(caller, output_dir).await
        };
        let reply = Reply::or_partial(reply.await, &store, caller, options).await?;
        if options.extracts_code { reply.with_code() } else { Ok(reply) }
    }

    /// Presses the page's Stop button for a session. Without `session_id`, the one active session is meant.
    pub async fn stop(&self, caller: &Caller, selection: &Selection, session_id: Option<&str>) -> Result<Reply> {
        let (_, session) = self.find_session(caller, selection, session_id).await?;
        let profile = self.profile(caller, selection, Some(&session.vendor))?;
        if session.status.has_ended() {
            caller.warn(turn::already_ended());
            caller.warn_all(session.warnings.clone());
            return Ok(Reply::without_answer(&session));
        }
        let context = self
            .begin_turn(caller, profile, self.browser_id(selection, Some(&session.chat.browser))?, selection.healing)
            .await?;
        let mut following = Following::new(&context, session, FollowOptions::default());
        let stopped = following.stop().await;
        let finished = following.finish(stopped).await;
        turn::clean_up(context).await;
        Ok(Reply::without_answer(&finished?))
    }

    pub async fn confirm_delivery(&self, caller: &Caller, receipt: Receipt) -> Result<()> {
        for id in &receipt.session_ids {
            let (store, session) = self.stored_session(caller, id).await?;
            StoredSession::new(&store, caller, session).mark_delivered().await?;
        }
        Ok(())
    }

    pub(super) async fn begin_turn(
        &self,
        caller: &Caller,
        profile: Arc<Profile>,
        browser_id: BrowserId,
        healing: Healing,
    ) -> Result<TurnContext> {
        TurnContext::begin(&self.home, &self.pool, caller, profile, browser_id, healing).await
    }

    async fn find_session(&self, caller: &Caller, selection: &Selection, id: Option<&str>) -> Result<(Store, Session)> {
        if let Some(id) = id {
            return self.named_session(caller, selection, id).await;
        }
        let none_active = || Code::SessionNotFound.because("No session is active").then_run(Command::ListSessions);
        let vendor = self.vendor_filter(selection)?;
        let store = Store::if_present(&self.home, caller).await?.ok_or_else(none_active)?;
        let mut active = store.read(|database| database.active()).await?;
        active.retain(|session| vendor.as_ref().is_none_or(|vendor| session.vendor == *vendor));
        Ok((store, only_one(active, "active")?.ok_or_else(none_active)?))
    }
}

/// `sessions` come oldest first, and `kind` says what they all are.
fn only_one(mut sessions: Vec<Session>, kind: &str) -> Result<Option<Session>> {
    if sessions.len() <= 1 {
        return Ok(sessions.pop());
    }
    let ids: Vec<&str> = sessions.iter().rev().take(10).map(|session| session.id.as_str()).collect();
    let candidates: Vec<SessionView> = sessions.iter().rev().take(50).map(SessionView::of).collect();
    Err(Code::TargetAmbiguous
        .because(format!("{} sessions are {kind}: {}", sessions.len(), ids.join(", ")))
        .remedy(Remedy::Add(Argument::Session))
        .evidence(json!({ "candidates": candidates })))
}
