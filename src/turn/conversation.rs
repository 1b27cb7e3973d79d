//! Keeps a named conversation's transcript in step with its sessions.

use std::path::Path;

use super::context::TurnContext;
use super::controls::upload::{Attachment, MOST_FILES};
use super::{Destination, TurnRequest};
use crate::base::error::{Code, Result};
use crate::base::warning::{Warning, WarningCode};
use crate::prompt::replay::Plan;
use crate::store::{self, Conversation, Database, Message, Session, Upload};

/// The request's conversation as it is now. Another turn may have begun it while we were queued.
pub async fn of_request(context: &TurnContext, request: &TurnRequest) -> Result<Option<Conversation>> {
    let Destination::Conversation(name) = request.destination.clone() else { return Ok(None) };
    match context.store.read(move |database| database.conversation(&name)).await? {
        Some(stored) if stored.vendor != context.profile.name => {
            Err(Code::Usage.because(format!("That conversation is with {}; choose another name.", stored.vendor)))
        }
        Some(stored) if !stored.browser.is_same(&context.browser_id) => Err(stored.browser.refuse(&context.browser_id)),
        stored => Ok(stored),
    }
}

/// The files to upload: the request's own, and in a fresh chat also those of the earlier prompts, if they are unchanged.
/// A file that cannot go again is named, both to the model and in the warning.
pub async fn files_to_upload(
    context: &TurnContext,
    plan: &mut Plan,
    own: &[Attachment],
    can_upload: bool,
) -> Result<(Vec<Attachment>, Option<Warning>)> {
    let earlier = if plan.is_follow_up { Vec::new() } else { plan.uploads.clone() };
    own.iter().for_each(|file| plan.add_upload(&file.path, &file.digest));
    let mut files = own.to_vec();
    let gather = move || {
        let mut lost = Vec::new();
        for Upload { path, digest, .. } in earlier {
            match Attachment::check(Path::new(&path)) {
                _ if files.iter().any(|file| file.digest == digest) => {}
                Ok(file) if file.digest == digest && can_upload && files.len() < MOST_FILES => files.push(file),
                _ => lost.push(Path::new(&path).file_name().unwrap_or_default().to_string_lossy().into_owned()),
            }
        }
        Ok((files, lost))
    };
    let (files, lost) = context.caller.blocking(gather).await?;
    if lost.is_empty() {
        return Ok((files, None));
    }
    let names = serde_json::json!(lost);
    plan.text += &format!(" (These files were attached earlier, and are no longer available: {names})");
    let message =
        format!("The fresh chat lacks these earlier attachments, which have changed or cannot be uploaded: {names}.");
    Ok((files, Some(WarningCode::AttachmentsLost.because(message))))
}

/// Makes `session` the last turn of its conversation, if it has one. What the chat is known to hold stays, unless
/// the plan is for a fresh chat.
pub fn add_question(database: &Database, session: &Session, plan: &Plan) -> Result<()> {
    let Some(name) = &session.asked.conversation else { return Ok(()) };
    let same_chat = database.conversation(name)?.filter(|_| plan.is_follow_up);
    let (synced_count, synced_digest) =
        same_chat.map(|before| (before.synced_count, before.synced_digest)).unwrap_or_default();
    database.save_conversation(&Conversation {
        name: name.to_owned(),
        vendor: session.vendor.clone(),
        browser: session.chat.browser.clone(),
        chrome_profile: session.chat.chrome_profile.clone(),
        url: session.chat.url.clone(),
        tab_id: tab_of_chat(session),
        ready: false,
        system: plan.transcript.system.clone(),
        system_digest: store::digest([&plan.transcript.system]),
        messages: plan.transcript.messages.clone(),
        synced_count,
        synced_digest,
        last_session: session.id.clone(),
        updated_at: store::now(),
        uploads: plan.uploads.clone(),
    })
}

pub fn add_answer(database: &Database, session: &Session, answer: &str) -> Result<()> {
    let stored = session.asked.conversation.as_ref().map(|name| database.conversation(name)).transpose()?.flatten();
    let Some(mut stored) = stored.filter(|stored| stored.last_session == session.id) else { return Ok(()) };
    stored.messages.push(Message::new("assistant", answer));
    (stored.synced_count, stored.synced_digest) = (stored.messages.len(), Message::digest_of(&stored.messages));
    (stored.url, stored.tab_id) = (session.chat.url.clone(), tab_of_chat(session));
    (stored.ready, stored.updated_at) = (stored.has_chat(), store::now());
    database.save_conversation(&stored)
}

/// Where a chat has no address, the tab is the chat.
fn tab_of_chat(session: &Session) -> Option<String> {
    session.chat.tab_id.clone().filter(|_| session.chat.url.is_none())
}

/// The session's prompt did not go out after all, so its conversation is put back as it was `before`.
pub fn take_back_question(database: &Database, session: &Session, before: Option<&Conversation>) -> Result<()> {
    match (before, &session.asked.conversation) {
        (Some(before), _) => database.save_conversation(before),
        (None, Some(name)) => database.forget_conversation(name).map(drop),
        (None, None) => Ok(()),
    }
}
