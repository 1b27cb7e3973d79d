//! Taking a turn: put a prompt in at most once, and bring the whole answer back.
//!
//! A turn goes through four stages. Each is a type that holds only what exists by then.
//!
//! | Stage | Holds | File |
//! |---|---|---|
//! | `Queued` | the first place in its chat's queue | `queue.rs` |
//! | `Opened` | a tab | `open.rs`, `show_chat.rs`, `prepare.rs` |
//! | `Composed` | a draft in that tab, ready for Send | `submit.rs` |
//! | [`Following`] | a stored session | `following.rs` |
//!
//! Any future here may be dropped at any await. What cleaning up needs is in the store or in a guard.

pub mod answer;
pub mod context;
pub mod controls;
mod conversation;
pub mod failure;
pub mod follow;
pub mod identity;
pub mod reason;
mod request;
pub mod send;
mod stored;
pub mod tabs;
mod test_turn;

use self::context::TurnContext;
use self::send::context_file::Route;
use self::send::queue::{self, Admission};
use crate::base::caller::Progress;
use crate::base::error::Result;
use crate::base::timing::TAB_CLEANUP_TIMEOUT;
use crate::base::warning::WarningCode;
use crate::store::{Session, Status};

pub use follow::following::Following;
pub use follow::stop::already_ended;

pub use request::{
    ContextAs, Destination, FollowOptions, FollowUp, SendOptions, ServedAs, TurnRequest, Until, UsualModel,
};

pub use send::modes::check_offered;
pub use send::queue::exclude_copies;
pub use stored::StoredSession;
pub use test_turn::TestTurn;

/// Sends a request and follows it. The session may be an earlier one, if the same request has been sent before.
pub async fn take(context: &TurnContext, request: &TurnRequest, until: Until) -> Result<Session> {
    let mut route = None;
    let error = match take_once(context, request, until, &mut route).await {
        Err(error) if request.send.context_as.is_none() => error,
        outcome => return outcome,
    };
    let Some(other) = route.as_ref().and_then(|route| route.instead(&error)) else { return Err(error) };
    // The first try's draft must be gone before the second is typed.
    context.caller.await_cleanups().await;
    let mut request = request.clone();
    request.send.context_as = Some(other);
    request.send.session_id.take_if(|_| error.session.is_some());
    take_once(context, &request, until, &mut route).await
}

async fn take_once(
    context: &TurnContext,
    request: &TurnRequest,
    until: Until,
    route: &mut Option<Route>,
) -> Result<Session> {
    follow(context, submit(context, request, route).await?, until).await
}

/// Follows a session that has been sent before, to its answer.
pub async fn resume(context: &TurnContext, session: Session, options: FollowOptions) -> Result<Session> {
    queue::leave(context).await?;
    follow(context, Following::new(context, session, options), Until::Answered).await
}

/// Waits for a session's answer. Of one that has its answer, it tries the missing files again.
pub async fn poll(context: &TurnContext, session: Session, options: FollowOptions) -> Result<Session> {
    let mut following = Following::new(context, session, options);
    following.is_fetching_again = following.session.status == Status::Complete;
    let followed = context.caller.bounded(following.follow(Until::Answered)).await;
    following.finish(followed).await
}

async fn follow(context: &TurnContext, mut following: Following, until: Until) -> Result<Session> {
    let followed = async {
        let caller = &context.caller;
        // The next in the queue needs this turn's address, so we keep our place until the page has given one.
        caller.bounded(following.follow(Until::OnPage)).await?;
        // Not bounded, since a menu must not be left half worked. It has a time limit of its own.
        following.remove_tool_if_due().await?;
        caller.bounded(queue::leave(context)).await?;
        caller.report(Progress::Sent { session_id: following.session.id.clone() });
        if until == Until::OnPage { Ok(()) } else { caller.bounded(following.follow(until)).await }
    };
    let followed = followed.await;
    following.finish(followed).await
}

/// Takes a request through the stages up to its click. Each stage words its own failure.
async fn submit(context: &TurnContext, request: &TurnRequest, route: &mut Option<Route>) -> Result<Following> {
    let caller = &context.caller;
    let queued = match caller.bounded(queue::enter(context, request)).await.map_err(failure::without_session)? {
        Admission::Joined(session) => return Ok(Following::new(context, *session, request.follow)),
        Admission::First(queued) => queued,
    };
    let mut opened = caller.bounded(queued.open_tab()).await.map_err(failure::without_session)?;
    let composed = caller.bounded(opened.compose()).await;
    *route = opened.route.take();
    match composed {
        Ok(composed) => composed.record_and_click(opened.tab, opened.session, request.follow).await,
        Err(error) => Err(opened.fail(error).await),
    }
}

/// Ends a turn's use of the browser, however the turn went: its draft is taken back, and idle tabs are closed.
pub async fn clean_up(context: TurnContext) {
    context.caller.await_cleanups().await;
    if context.caller.time_left().is_zero() {
        return;
    }
    // Tabs that are left over now are closed after the next turn.
    if let Ok(Err(error)) = tokio::time::timeout(TAB_CLEANUP_TIMEOUT, tabs::close_unused(&context)).await {
        context.caller.warn(WarningCode::TabsNotClosed.because(&error.message));
    }
    // One of them may be half closed.
    tokio::time::timeout(TAB_CLEANUP_TIMEOUT, context.caller.await_cleanups()).await.ok();
}
