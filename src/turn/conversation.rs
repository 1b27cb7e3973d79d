//! Keeps a named conversation's transcript in step with its sessions.

use super::replay::Plan;
use super::{Destination, Driver, Request};
use crate::error::{Code, Result, Sent};
use crate::store::{self, Conversation, Message, Session, Status};

impl Driver {
    pub(super) fn stored_conversation(&self, request: &Request) -> Result<Option<Conversation>> {
        let Destination::Conversation(name) = &request.destination else { return Ok(None) };
        // Another process may have begun it while we waited in line.
        match self.store.conversation(name)? {
            Some(stored) if stored.vendor != self.profile.name => {
                Err(Code::Usage.because(format!("That conversation is with {}; choose another name.", stored.vendor)))
            }
            Some(stored) if !stored.browser.is_same(&self.browser_id) => Err(stored.browser.refuse(&self.browser_id)),
            stored => Ok(stored),
        }
    }

    /// Makes `session` the conversation's last turn. What its chat was known to hold is kept, for as long as it is the chat.
    pub(super) fn add_question(&self, name: &str, plan: &Plan, session: &Session) -> Result<()> {
        let same_chat = self.store.conversation(name)?.filter(|_| plan.url.is_some());
        let (synced_count, synced_digest) =
            same_chat.map(|before| (before.synced_count, before.synced_digest)).unwrap_or_default();
        self.store.save_conversation(&Conversation {
            name: name.to_owned(),
            vendor: session.vendor.clone(),
            browser: session.browser.clone(),
            chrome_profile: session.chrome_profile.clone(),
            url: session.conversation_url.clone(),
            ready: false,
            system: plan.transcript.system.clone(),
            system_digest: store::digest([&plan.transcript.system]),
            messages: plan.transcript.messages.clone(),
            synced_count,
            synced_digest,
            last_session: session.id.clone(),
            updated_at: store::now(),
        })
    }

    pub(super) fn add_answer(&self, session: &Session, answer: &str) -> Result<()> {
        let stored = session.conversation.as_ref().map(|name| self.store.conversation(name)).transpose()?.flatten();
        let Some(mut stored) = stored.filter(|stored| stored.last_session == session.id) else { return Ok(()) };
        stored.messages.push(Message::new("assistant", answer));
        (stored.synced_count, stored.synced_digest) = (stored.messages.len(), Message::digest_of(&stored.messages));
        (stored.ready, stored.url, stored.updated_at) =
            (session.conversation_url.is_some(), session.conversation_url.clone(), store::now());
        self.store.save_conversation(&stored)
    }

    /// The recorded prompt did not go out after all, so its conversation is put back as it was.
    pub(super) fn record_unsent(&mut self) -> Result<()> {
        let before = self.conversation_before.take();
        self.session = Some(self.store.atomically(|| {
            let session = self.current()?;
            match (&before, &session.conversation) {
                (Some(before), _) => self.store.save_conversation(before)?,
                (None, Some(name)) => self.store.forget_conversation(name).map(drop)?,
                (None, None) => {}
            }
            self.store.update(&session.id, |session| (session.status, session.sent) = (Status::Failed, Sent::No))
        })?);
        Ok(())
    }
}
