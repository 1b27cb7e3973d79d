//! Tells a client's retry from a new request, by what the store says. So it holds across processes and restarts.

use jiff::Timestamp;

use super::Completion;
use crate::base::error::{Code, Result, Sent};
use crate::base::timing::{FAILURE_MEMORY, KEY_MEMORY};
use crate::store::{self, Event, Session, Status, Store};
use crate::turn::context::TurnContext;

/// The session that answers for this request, if its prompt must not be sent again.
pub async fn earlier_session(context: &TurnContext, completion: &Completion) -> Result<Option<Session>> {
    let (identity, request, now) = (completion.identity.clone(), &completion.request, store::now());
    let has_key = request.idempotency_key.is_some();
    let since = if has_key { now - KEY_MEMORY } else { now };
    for session in context.store.read(move |database| database.served_as(&identity, since)).await? {
        let is_remembered = session.created_at > now - KEY_MEMORY && session.sent != Sent::No;
        if !is_remembered || !context.is_browser_of(&session).await? {
            continue;
        }
        if has_key && session.served.as_ref().is_some_and(|served| served.content != completion.content) {
            let message = "That Idempotency-Key was used for another request; give each request its own.";
            return Err(Code::InputInvalid.because(message).before_sending());
        }
        return Ok(takes_retries(&session, has_key || request.is_retry, now).then_some(session));
    }
    Ok(None)
}

/// A reply that was written to a connection may never have been read. Only the client can say so.
fn takes_retries(session: &Session, is_known_retry: bool, now: Timestamp) -> bool {
    session.served.as_ref().is_some_and(|served| match served.failed_at {
        Some(failed_at) if now < failed_at + FAILURE_MEMORY => true,
        // An answer has come after all.
        Some(_) => session.status == Status::Complete && !session.delivered,
        None => is_known_retry || !served.is_delivered,
    })
}

/// Starts the time for which retries get this session's failure.
pub async fn note_failure(store: &Store, session_id: &str) -> Result<()> {
    store.apply(session_id, Event::ReplyFailed).await.map(drop)
}

/// From now on the same request is a new turn, unless its client says that it is a retry.
pub async fn note_delivery(store: &Store, session_id: &str) -> Result<()> {
    store.apply(session_id, Event::ReplyDelivered).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Served;
    use std::time::Duration;

    use serde_json::json;

    #[test]
    fn a_failure_is_repeated_for_ten_minutes_and_an_answer_until_it_is_delivered() {
        let now = store::now();
        let takes = |status: Status, delivered: bool, is_delivered, failed_minutes_ago: Option<u64>| {
            let served = Served {
                identity: String::new(),
                content: String::new(),
                told: None,
                is_correction: false,
                reply: None,
                is_delivered,
                failed_at: failed_minutes_ago.map(|minutes| now - Duration::from_secs(60 * minutes)),
            };
            let mut record = serde_json::json!(Session::for_test());
            (record["status"], record["delivered"], record["served"]) =
                (json!(status), json!(delivered), json!(served));
            takes_retries(&serde_json::from_value(record).unwrap(), false, now)
        };
        assert!(takes(Status::Polling, false, false, None));
        assert!(takes(Status::Complete, true, false, None), "only polled");
        assert!(!takes(Status::Complete, true, true, None));
        for status in [Status::Failed, Status::Stopped, Status::Uncertain, Status::Complete] {
            assert!(takes(status, true, false, Some(9)) && !takes(status, true, false, Some(11)));
        }
        assert!(takes(Status::Complete, false, false, Some(11)), "a late answer");
    }
}
