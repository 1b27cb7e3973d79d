//! Finds the chat that already holds the beginning of a transcript.

use super::Completion;
use super::request::Role;
use crate::base::error::Result;
use crate::store::Session;
use crate::turn::context::TurnContext;

/// The last session of that chat, and how many of the messages end with its answer.
///
/// A session is stored under the digest of the messages that it answered, and notes the digest of its reply. A chat
/// that another request has gone on in is passed over, so that callers whose transcripts fork stay apart.
pub async fn find(context: &TurnContext, completion: &Completion) -> Result<Option<(Session, usize)>> {
    let messages = completion.request.messages.iter().enumerate();
    let answers = messages.filter(|(_, message)| message.role == Role::Assistant).rev();
    let answers: Vec<(usize, String, String)> =
        answers.map(|(index, answer)| (index, completion.prefixes[index].clone(), answer.digest())).collect();
    if answers.is_empty() {
        return Ok(None);
    }
    let requests: Vec<String> = answers.iter().map(|(_, request, _)| request.clone()).collect();
    let sessions = context.store.read(move |database| database.of_request(&requests)).await?;
    for (index, request, reply) in &answers {
        let gave_reply = |session: &&Session| {
            session.asked.digest == *request
                && session.served.as_ref().is_some_and(|its| its.reply.as_ref() == Some(reply))
        };
        for session in sessions.iter().filter(gave_reply) {
            let candidate = session.clone();
            let is_followed_up = context.store.read(move |database| database.is_followed_up(&candidate)).await?;
            if !is_followed_up && context.is_browser_of(session).await? {
                return Ok(Some((session.clone(), index + 1)));
            }
        }
    }
    Ok(None)
}
