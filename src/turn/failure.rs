//! Completes an error with what its caller must know: the session, whether the prompt went out, and what to run next.

use tokio::time::timeout;

use super::StoredSession;
use super::answer::collect;
use super::tabs::OwnTab;
use crate::base::caller::why_cut_short;
use crate::base::error::{Cause, Class, Code, Error, Result, Sent};
use crate::base::remedy::{Command, Remedy};
use crate::base::timing::RECORD_GATE_TIMEOUT;
use crate::base::warning::Warning;
use crate::browser::Fault;
use crate::page::Page;
use crate::store::{Event, Session, Status, StoredFailure};

pub(super) fn page_changed(what: &str) -> Error {
    Code::PageChanged.because(format!("{what} before the prompt was sent"))
}

/// `what` says how the site came to show a chat that has begun, where a new one was asked for.
pub(super) fn existing_chat(what: &str) -> Error {
    page_changed(what).evidence(serde_json::json!({ "existingChat": true })).caused_by(Cause::ExistingChat)
}

/// Completes the error of a turn that failed before it had a session.
pub fn without_session(error: Error) -> Error {
    if !error.code.is_cut_short() {
        return error.before_sending();
    }
    let message = format!("{} before anything was sent", why_cut_short(error.code));
    error.code.because(message).remedy(Remedy::Repeat).hint("rerun").stage("send").before_sending()
}

/// Like [`without_session`], for a turn that had a tab.
pub async fn in_tab(tab: &OwnTab, error: Error) -> Error {
    record_gate(tab, &error).await;
    without_session(error)
}

/// The interstitial may be a sign-in page that the site has sent our tab to.
pub async fn record_gate(tab: &OwnTab, error: &Error) {
    if error.code == Code::Interstitial
        && let Err(unrecorded) =
            timeout(RECORD_GATE_TIMEOUT, tab.record_gate()).await.unwrap_or(Err(Fault::TimedOut.into()))
    {
        tab.context.caller.warn(Warning::from(&unrecorded));
    }
}

/// Also stores a failure of the page in the session, for `doctor --session`. `page` shows the session's turn.
pub async fn with_session(session: &mut StoredSession, page: Option<&Page>, error: Error) -> Error {
    let mut error = with_advice(session, error);
    (error.session, error.sent) = (Some(session.note()), Some(session.sent));
    if let Err(unstored) = store_failure(session, page, &mut error).await {
        session.caller.warn(Warning::from(&unstored));
    }
    session.caller.warn_all(session.warnings.clone());
    error
}

fn with_advice(session: &Session, error: Error) -> Error {
    let can_be_polled = session.status.is_open() || session.status == Status::Complete;
    let mut error = match error.code {
        code if code.is_cut_short() && session.sent == Sent::No => without_session(error),
        Code::Timeout if session.status == Status::Uncertain => {
            Code::Uncertain.because("The prompt may have gone out, but it is not on the page yet; do not send it again")
        }
        code if code.is_cut_short() && can_be_polled => code.because(why_cut_short(code)),
        _ => error,
    };
    match error.code.class() {
        _ if error.next.is_some() => error,
        Class::Input | Class::Store => error,
        _ if is_diagnosable(&error) => error.then_run(Command::Doctor(session.id.clone())),
        // Only a person can find a chat that has neither a tab nor an address.
        _ if error.remedy == Some(Remedy::LookBeforeSendingAnew) => error.ask_user(),
        _ if can_be_polled => {
            // Polling takes the place of repeating, so that the caller is told one thing to do.
            error.remedy.take_if(|remedy| *remedy == Remedy::Repeat);
            error.then_run(Command::Poll(session.id.clone()))
        }
        _ => error,
    }
}

fn is_diagnosable(error: &Error) -> bool {
    error.is_of_page() || error.broken.is_some()
}

async fn store_failure(session: &mut StoredSession, page: Option<&Page>, error: &mut Error) -> Result<()> {
    if error.code.is_cut_short() || (error.is_of_page() && session.sent == Sent::Yes) {
        let partial_text = collect::partial_text(session, page, error.partial_text.take()).await?;
        error.partial_text = partial_text.or((error.code == Code::Timeout).then(String::new));
    }
    let is_news = is_diagnosable(error) && session.takes_failure();
    if !is_news && session.status.has_ended() {
        return Ok(());
    }
    session.caller.note(format!("ends this wait: {}", error.summary()));
    session.apply(is_news.then(|| Event::WaitFailed(StoredFailure::of(error)))).await
}
