//! Finds the chat that already holds the beginning of a transcript.

use super::Completion;
use super::history::Lacking;
use super::request::{Role, ToolCall};
use crate::base::error::Result;
use crate::store::Session;
use crate::turn::context::TurnContext;

/// The answers that are looked for, from the newest back.
const MOST_ANSWERS: usize = 200;

/// One of the transcript's answers, and what its session would be known by.
struct Answer {
    index: usize,
    /// The digest of the messages before it.
    request: String,
    reply: String,
    session_id: Option<String>,
}

/// The last session of that chat, and what the chat lacks.
///
/// A chat that another request has gone on in is passed over, so that callers whose transcripts fork stay apart.
pub async fn find(context: &TurnContext, completion: &Completion) -> Result<Option<(Session, Lacking)>> {
    let messages = completion.request.messages.iter().enumerate();
    let answers = messages.filter(|(_, message)| message.role == Role::Assistant).rev().take(MOST_ANSWERS);
    let answers: Vec<Answer> = answers
        .map(|(index, answer)| Answer {
            index,
            request: completion.prefixes[index].clone(),
            reply: answer.digest(),
            session_id: answer.calls.first().and_then(|call| ToolCall::session_of(&call.id)).map(str::to_owned),
        })
        .collect();
    if answers.is_empty() {
        return Ok(None);
    }
    let requests: Vec<String> = answers.iter().map(|answer| answer.request.clone()).collect();
    let replies: Vec<String> = answers.iter().map(|answer| answer.reply.clone()).collect();
    let ids: Vec<String> = answers.iter().filter_map(|answer| answer.session_id.clone()).collect();
    // The sessions that answered these very messages come first.
    let sessions = context
        .store
        .read(move |database| Ok([database.of_request(&requests)?, database.of_reply(&ids, &replies)?].concat()));
    let sessions = sessions.await?;
    for answer in &answers {
        let mut has_own_session = false;
        for session in sessions.iter().filter(|session| session.vendor == context.profile.name) {
            let Some(lacking) = lacking_after(session, answer, completion) else { continue };
            // Once the answer's own session is known, one that only gave the same answer is another caller's.
            let is_own = session.asked.digest == answer.request;
            if has_own_session && !is_own {
                continue;
            }
            has_own_session = is_own;
            let candidate = session.clone();
            let is_followed_up = context.store.read(move |database| database.is_followed_up(&candidate)).await?;
            if !is_followed_up && context.is_browser_of(session).await? {
                return Ok(Some((session.clone(), lacking)));
            }
        }
    }
    Ok(None)
}

/// `None` unless the session gave that answer to the same dialogue.
fn lacking_after(session: &Session, answer: &Answer, completion: &Completion) -> Option<Lacking> {
    let served = session.served.as_ref()?;
    let gave_it =
        answer.session_id.as_ref().map_or(served.reply.as_ref() == Some(&answer.reply), |id| *id == session.id);
    match &served.told {
        _ if !gave_it => None,
        Some(told) => completion.history.compare(told, answer.index),
        None => (session.asked.digest == answer.request).then(|| completion.history.after(answer.index)),
    }
}
