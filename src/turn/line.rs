//! Before a send: wait until it is this request's turn.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::{CHECK_INTERVAL, Destination, Driver, Request, Until};
use crate::error::Result;
use crate::store;

/// A turn that is past its deadline and has not ended by then may be stuck for good.
const EXPIRED_TIMEOUT: Duration = Duration::from_secs(20);

impl Driver {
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
        let mut open = self.store.active()?;
        // Past its deadline a session holds nobody up, but the transcript still needs its answer.
        if let Some(id) = last_of_conversation.as_ref().filter(|id| open.iter().all(|session| session.id != **id)) {
            open.extend(Some(self.store.session(id)?).filter(|session| session.status.is_open()));
        }
        for previous in open {
            let is_same_chat = (chat.is_some()
                && previous.conversation_url.as_ref().and_then(|url| self.profile.chat_id(url)) == chat)
                || (tab.is_some() && previous.tab_id == tab)
                || last_of_conversation.as_ref() == Some(&previous.id);
            if is_same_chat && previous.vendor == self.profile.name && previous.browser.is_same(&self.browser_id) {
                let patience = if previous.deadline_at > store::now() { Duration::MAX } else { EXPIRED_TIMEOUT };
                let warnings = std::mem::take(&mut self.warnings);
                (self.session, self.is_waiting_in_line) = (Some(previous), true);
                // How that turn ended is for its own caller to hear; a fault of the page will be met again.
                let outcome = timeout(patience, self.follow(Until::Answered))
                    .await
                    .unwrap_or(Ok(()))
                    .or_else(|error| if matches!(error.code.exit_status(), 1 | 5) { Ok(()) } else { Err(error) });
                (self.session, self.seat, self.broken, self.obstacle) = (None, None, None, None);
                (self.is_waiting_in_line, self.warnings) = (false, warnings);
                outcome?;
            }
        }
        Ok(())
    }
}
