//! Before a send: join the session of an identical request, or wait until it is this request's turn.

use tokio::time::sleep;

use super::{CHECK_INTERVAL, Destination, Driver, Request, Until};
use crate::error::{Code, Result, Warning};
use crate::store::{Conversation, Message, Status};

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

    pub(super) fn join(&mut self, request: &Request, digest: &str) -> Result<bool> {
        if request.again {
            return Ok(false);
        }
        self.session = self.store.joinable(digest)?;
        if let Some(stored) = self.stored_conversation(request)? {
            // A transcript says by itself whether it is new, so it needs no second answer even after delivery.
            let last = self.store.session(&stored.last_session)?;
            let holds_our_answer = Message::digest_of(&request.transcript.messages) == stored.synced_digest
                && stored.system == request.transcript.system;
            let is_repeat =
                request.is_whole && last.status == Status::Complete && (last.request == digest || holds_our_answer);
            self.session = self.session.take().or(is_repeat.then_some(last));
        }
        if self.session.is_some() {
            self.warn(Warning::new(
                "joined-session",
                "The same request was already sent, so it was not sent again; add --again to send it anew.",
            ));
        }
        Ok(self.session.is_some())
    }

    /// The address and the tab of the chat that a request continues, as far as they are known.
    pub(super) fn chat_of(&self, request: &Request) -> Result<(Option<String>, Option<String>)> {
        Ok(match &request.destination {
            Destination::NewChat => (None, None),
            Destination::Url(url) => (Some(url.clone()), None),
            Destination::Session(id) => {
                self.store.session(id).map(|session| (session.conversation_url, session.tab_id))?
            }
            Destination::Conversation(_) => (self.stored_conversation(request)?.and_then(|stored| stored.url), None),
        })
    }

    pub(super) async fn wait_in_line(&mut self, request: &Request, digest: &str) -> Result<()> {
        match &request.destination {
            // Only so that two copies of one request do not both find that nothing has been sent yet.
            Destination::NewChat if !request.again => self.take_turn(format!("request {digest}")).await?,
            Destination::Conversation(name) => self.take_turn(format!("conversation {name}")).await?,
            _ => {}
        }
        match self.chat_of(request)? {
            (Some(url), _) => {
                self.take_turn(format!("chat {} {}", self.profile.name, self.profile.chat_id(&url).unwrap_or(url)))
                    .await
            }
            (None, Some(tab)) => self.take_turn(format!("tab {tab}")).await,
            (None, None) => Ok(()),
        }
    }

    async fn take_turn(&mut self, line: String) -> Result<()> {
        self.store.enqueue(&line)?;
        self.progress.set_message("waiting in line");
        while !self.store.is_first_in(&line)? {
            self.progress.tick();
            sleep(CHECK_INTERVAL).await;
        }
        Ok(())
    }

    /// Sees the chat's open turns to their end, storing their answers on the way.
    pub(super) async fn await_previous_turns(&mut self, request: &Request) -> Result<()> {
        let (url, tab) = self.chat_of(request)?;
        let chat = url.and_then(|url| self.profile.chat_id(&url));
        let last_of_conversation = self.stored_conversation(request)?.map(|stored| stored.last_session);
        for previous in self.store.active()? {
            let is_same_chat = (chat.is_some()
                && previous.conversation_url.as_ref().and_then(|url| self.profile.chat_id(url)) == chat)
                || (tab.is_some() && previous.tab_id == tab)
                || last_of_conversation.as_ref() == Some(&previous.id);
            if is_same_chat && previous.vendor == self.profile.name && previous.browser.is_same(&self.browser_id) {
                let warnings = std::mem::take(&mut self.warnings);
                (self.session, self.is_waiting_in_line) = (Some(previous), true);
                // How that turn ended is for its own caller to hear; a fault of the page will be met again.
                let outcome = self
                    .follow(Until::Answered)
                    .await
                    .or_else(|error| if matches!(error.code.exit_status(), 1 | 5) { Ok(()) } else { Err(error) });
                (self.session, self.seat, self.broken, self.obstacle) = (None, None, None, None);
                (self.is_waiting_in_line, self.warnings) = (false, warnings);
                outcome?;
            }
        }
        Ok(())
    }
}
