//! Finds the chat that a request continues.

use crate::base::error::Result;
use crate::store::Session;
use crate::turn::tabs::ChatLocation;
use crate::turn::{Destination, FollowUp, TurnContext, TurnRequest, conversation};

/// The chat that a request continues, as far as it is known.
pub async fn chat_of(context: &TurnContext, request: &TurnRequest) -> Result<ChatLocation> {
    Ok(match &request.destination {
        Destination::NewChat => ChatLocation::default(),
        Destination::Url(url) => ChatLocation { url: Some(url.clone()), tab_id: None },
        Destination::Session(id) => ChatLocation::of(&context.store.session(id).await?),
        Destination::Conversation(_) => {
            let stored = conversation::of_request(context, request).await?;
            stored.map(|stored| ChatLocation { url: stored.url, tab_id: stored.tab_id }).unwrap_or_default()
        }
        Destination::After(_) => {
            session_to_follow(context, request).await?.as_ref().map(ChatLocation::of).unwrap_or_default()
        }
    })
}

/// The session of a [`Destination::After`], unless another request has gone on from it first.
pub async fn session_to_follow(context: &TurnContext, request: &TurnRequest) -> Result<Option<Session>> {
    let Destination::After(FollowUp { session_id, .. }) = &request.destination else { return Ok(None) };
    let id = session_id.clone();
    context
        .store
        .read(move |database| {
            let session = database.session(&id)?;
            Ok((!database.is_followed_up(&session)?).then_some(session))
        })
        .await
}
