//! `--notify`. A notification may show on a locked screen, so it holds nothing of the prompt or the answer.

use std::time::Duration;

use notify_rust::Notification;

use super::Invocation;
use crate::base::error::{Class, Result};
use crate::base::warning::WarningCode;
use crate::service::Reply;

const TIMEOUT: Duration = Duration::from_secs(5);

/// Somebody who has interrupted the wait needs no telling.
pub async fn ended(reply: &Result<Reply>, invocation: &Invocation) {
    let vendor = invocation.caller.vendor();
    let (summary, id) = match reply {
        Ok(Reply { session, .. }) => (format!("{} has answered", session.vendor), Some(&session.session_id)),
        Err(error) if error.code.class() == Class::Interrupted => return,
        Err(error) => {
            let vendor = error.session.as_ref().map(|note| note.vendor.as_str()).or(vendor.as_deref());
            let summary = format!("No answer from {} ({})", vendor.unwrap_or("the site"), error.code);
            (summary, error.session.as_ref().map(|note| &note.id))
        }
    };
    let body = id.map(|id| format!("web-ai poll --session {id}")).unwrap_or_default();
    let body = invocation.with_short_ids(&body).await;
    attempt(invocation, move || Notification::new().appname("web-ai").summary(&summary).body(&body).show().map(drop))
        .await;
}

/// Warns now if a later notification would reach nobody, where the system can say so.
pub async fn check(invocation: &Invocation) {
    attempt(invocation, || {
        #[cfg(all(unix, not(target_os = "macos")))]
        notify_rust::get_server_information()?;
        Ok(())
    })
    .await;
}

async fn attempt(invocation: &Invocation, work: impl FnOnce() -> notify_rust::error::Result<()> + Send + 'static) {
    let work = tokio::task::spawn_blocking(|| work().map_err(|cause| cause.to_string()));
    let cause = match tokio::time::timeout(TIMEOUT, work).await {
        Ok(Ok(Ok(()))) => return,
        Ok(Ok(Err(cause))) => cause,
        Ok(Err(cause)) => cause.to_string(),
        Err(_) => "it does not answer".into(),
    };
    invocation.caller.warn(WarningCode::NotNotified.because(format!("No desktop takes notifications ({cause}).")));
}
