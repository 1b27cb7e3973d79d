//! Finds the session of an identical request, so that running a command again does not send its prompt again.

use super::destination::chat_of;
use crate::base::error::{Result, Sent};
use crate::prompt::replay::{self, StoredChat};
use crate::store::{self, Conversation, Event, Message, Session, Status, Text};
use crate::turn::context::TurnContext;
use crate::turn::{Destination, StoredSession, TurnRequest, conversation};

/// What became of the same request before.
pub enum Earlier {
    None,
    /// This session serves the request, so nothing is to be sent.
    Joinable(Box<Session>),
    /// It went out as this session, which is past its deadline and was never delivered.
    Expired {
        session_id: String,
    },
}

pub async fn find(context: &TurnContext, request: &TurnRequest) -> Result<Earlier> {
    if request.send.again {
        return Ok(Earlier::None);
    }
    let digest = request.digest(&context.profile.name);
    let undelivered = same_request(context, request, &digest).await?.filter(Session::awaits_delivery);
    let mut joined = undelivered.clone().filter(|session| session.deadline_at > store::now());
    if let Some(stored) = conversation::of_request(context, request).await? {
        let last = context.store.session(&stored.last_session).await?;
        joined = match joined.or(is_repeat(request, &digest, &stored, &last).then_some(last)) {
            Some(session) if session.asked.conversation.is_none() => {
                Some(adopt(context, request, stored, session).await?)
            }
            joined => joined,
        };
    }
    Ok(match (joined, undelivered) {
        (Some(session), _) => Earlier::Joinable(Box::new(session)),
        (None, Some(expired)) => Earlier::Expired { session_id: expired.id.clone() },
        (None, None) => Earlier::None,
    })
}

/// A transcript says by itself whether it is new, so it needs no second answer even after delivery.
fn is_repeat(request: &TurnRequest, digest: &str, stored: &Conversation, last: &Session) -> bool {
    let transcript = &request.content.transcript;
    let holds_our_answer =
        Message::digest_of(&transcript.messages) == stored.synced_digest && stored.system == transcript.system;
    let is_answered = last.status == Status::Complete && !stored.is_new_fork(last);
    request.content.is_whole && is_answered && (last.asked.digest == digest || holds_our_answer)
}

/// The prompt went into the conversation's chat by its address, and belongs in the transcript all the same.
async fn adopt(
    context: &TurnContext,
    request: &TurnRequest,
    stored: Conversation,
    session: Session,
) -> Result<Session> {
    let plan = replay::plan(&request.content, Some(&stored), StoredChat::Trusted)?;
    let mut session = StoredSession::new(&context.store, &context.caller, session);
    let adopted = session.transaction(move |database, session| {
        session.apply(Event::JoinedConversation(stored.name));
        conversation::add_question(database, session, &plan)?;
        let answer = database.text(&session.id, Text::Answer)?;
        answer.map_or(Ok(()), |answer| conversation::add_answer(database, session, &answer))
    });
    adopted.await.map(|()| session.clone())
}

/// The newest session that put the same content into the same chat of the same browser.
async fn same_request(context: &TurnContext, request: &TurnRequest, digest: &str) -> Result<Option<Session>> {
    let chat = chat_of(context, request).await?.key(&context.profile);
    let named_at = match &request.destination {
        Destination::Session(id) if !request.follows_newest => Some(context.store.session(id).await?.created_at),
        _ => None,
    };
    let digests = [digest.to_owned()];
    for session in context.store.read(move |database| database.of_request(&digests)).await? {
        let is_follow_up = !session.chat.preceding_turns.is_empty();
        let is_in_chat = is_follow_up && chat.as_ref().is_some_and(|chat| session.is_in(chat, &context.profile));
        let is_same_destination = match &request.destination {
            Destination::NewChat => !is_follow_up && session.asked.conversation.is_none(),
            // The caller means to follow the named session up, so only a newer one can be this request.
            Destination::Session(_) => is_in_chat && Some(session.created_at) > named_at,
            Destination::Url(_) | Destination::After(_) => is_in_chat,
            Destination::Conversation(name) => {
                session.asked.conversation.as_ref().map_or(is_in_chat, |its| its == name)
            }
        };
        if is_same_destination && session.sent != Sent::No && context.is_browser_of(&session).await? {
            return Ok(Some(session));
        }
    }
    Ok(None)
}
