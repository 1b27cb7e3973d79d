//! The first stage: a request waits until nothing else is under way in its chat, or joins an identical one.

use std::time::Duration;

use tokio::time::timeout;

use super::destination::chat_of;
use super::join::{self, Earlier};
use crate::base::caller::Progress;
use crate::base::error::Result;
use crate::base::poller::Poller;
use crate::base::remedy::Remedy;
use crate::base::timing::{EXPIRED_TURN_TIMEOUT, QUEUE_INTERVAL};
use crate::base::warning::WarningCode;
use crate::profile::ChatKey;
use crate::store::{self, Session};
use crate::turn::context::TurnContext;
use crate::turn::{Destination, Following, TurnRequest, Until, conversation};

pub enum Admission<'a> {
    /// The same request was sent before, as this session.
    Joined(Box<Session>),
    First(Queued<'a>),
}

/// A request that is first in its chat's queue. It keeps that place until [`leave`], or until its lease ends.
pub struct Queued<'a> {
    pub context: &'a TurnContext,
    pub request: &'a TurnRequest,
    /// The session of an identical request that is past its deadline.
    pub sent_before: Option<String>,
}

pub async fn enter<'a>(context: &'a TurnContext, request: &'a TurnRequest) -> Result<Admission<'a>> {
    let mut earlier = join::find(context, request).await?;
    if !matches!(earlier, Earlier::Joinable(_)) {
        await_first_place(context, request).await?;
        // Whoever was ahead of us may have sent the same request.
        earlier = join::find(context, request).await?;
    }
    if !matches!(earlier, Earlier::Joinable(_)) {
        await_previous_turns(context, request).await?;
    }
    // A transcript that was sent before has its answer by now.
    if request.content.is_whole && matches!(earlier, Earlier::Expired { .. }) {
        earlier = join::find(context, request).await?;
    }
    Ok(match earlier {
        Earlier::Joinable(session) => {
            let message = "The same request was already sent, so it was not sent again.";
            context.caller.warn(WarningCode::JoinedSession.because(message).remedy(Remedy::SendAnew));
            Admission::Joined(session)
        }
        Earlier::Expired { session_id } => Admission::First(Queued { context, request, sent_before: Some(session_id) }),
        Earlier::None => Admission::First(Queued { context, request, sent_before: None }),
    })
}

pub async fn leave(context: &TurnContext) -> Result<()> {
    let lease_id = context.lease_id();
    context.store.write(move |database| database.leave_queues(&lease_id)).await
}

/// Waits until no other copy of a request is about to be sent. The place is kept as that of a [`Queued`] is.
pub async fn exclude_copies(context: &TurnContext, digest: &str) -> Result<()> {
    wait_in(context, format!("request {digest}")).await
}

async fn await_first_place(context: &TurnContext, request: &TurnRequest) -> Result<()> {
    let profile = &context.profile;
    match &request.destination {
        // Only so that two copies of one request do not both find that nothing has been sent yet.
        Destination::NewChat if !request.send.again => exclude_copies(context, &request.digest(&profile.name)).await?,
        Destination::Conversation(name) => wait_in(context, format!("conversation {name}")).await?,
        _ => {}
    }
    match chat_of(context, request).await?.key(profile) {
        Some(chat) => wait_in(context, format!("{} {chat}", profile.name)).await,
        None => Ok(()),
    }
}

async fn wait_in(context: &TurnContext, queue: String) -> Result<()> {
    let place = || (queue.clone(), context.lease_id());
    let (name, lease_id) = place();
    context.store.write(move |database| database.enqueue(&name, &lease_id)).await?;
    let is_first = || {
        let (name, lease_id) = place();
        context.store.read(move |database| database.is_first_in(&name, &lease_id))
    };
    if is_first().await? {
        return Ok(());
    }
    context.share_approval().await?;
    context.caller.report(Progress::Queued);
    Poller::every(QUEUE_INTERVAL).until(is_first, |&is_first| is_first).await.map(drop)
}

/// Follows the chat's open turns to their end, storing their answers on the way.
async fn await_previous_turns(context: &TurnContext, request: &TurnRequest) -> Result<()> {
    let mut for_others = context.clone();
    for_others.caller = context.caller.without_warnings();
    for previous in open_turns(context, request).await? {
        let limit = if previous.deadline_at > store::now() { Duration::MAX } else { EXPIRED_TURN_TIMEOUT };
        let mut following = Following::new(&for_others, previous, request.follow);
        // How that turn ended is for its own caller to learn. A fault of the page will show again in ours.
        if let Ok(Err(error)) = timeout(limit, following.follow(Until::Answered)).await
            && !error.is_about_one_turn()
        {
            return Err(error);
        }
        following.remove_tool().await?;
    }
    Ok(())
}

async fn open_turns(context: &TurnContext, request: &TurnRequest) -> Result<Vec<Session>> {
    let (location, profile) = (chat_of(context, request).await?, &context.profile);
    // A turn in the same tab may not have stored its address yet.
    let keys = [location.key(profile), location.tab_id.map(ChatKey::Tab)];
    let last_of_conversation = conversation::of_request(context, request).await?.map(|stored| stored.last_session);
    let mut open = context.store.read(|database| database.active()).await?;
    // Past its deadline a session holds nobody up, but the transcript still needs its answer.
    if let Some(id) = last_of_conversation.as_ref().filter(|id| open.iter().all(|session| session.id != **id)) {
        open.push(context.store.session(id).await?);
    }
    open.retain(|session| {
        let is_same_chat = keys.iter().flatten().any(|chat| session.is_in(chat, profile))
            || last_of_conversation.as_ref() == Some(&session.id);
        is_same_chat
            && session.status.is_open()
            && session.vendor == profile.name
            && session.chat.browser.is_same(&context.browser_id)
    });
    Ok(open)
}
