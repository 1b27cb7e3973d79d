//! Finds the session of an identical request, so that running a command again does not send its prompt again.

use super::{Destination, Driver, Request, replay};
use crate::chrome::BrowserId;
use crate::error::{Result, Sent, Warning};
use crate::store::{self, Message, Session, Status};

impl Driver {
    /// True if `self.session` is now an earlier session that serves the request.
    pub(super) async fn join(&mut self, request: &Request) -> Result<bool> {
        if request.again {
            return Ok(false);
        }
        let digests =
            [request.digest(&self.profile.name), request.first_release_digest(&self.browser_id, &self.profile.name)];
        let earlier = self.earlier_session(request, &digests).await?.filter(Session::awaits_delivery);
        let is_expired = earlier.as_ref().is_some_and(|session| session.deadline_at <= store::now());
        self.session = earlier.clone().filter(|_| !is_expired);
        if let Some(stored) = self.stored_conversation(request)? {
            // A transcript says by itself whether it is new, so it needs no second answer even after delivery.
            let last = self.store.session(&stored.last_session)?;
            let holds_our_answer = Message::digest_of(&request.transcript.messages) == stored.synced_digest
                && stored.system == request.transcript.system;
            let is_repeat = request.is_whole
                && last.status == Status::Complete
                && (digests.contains(&last.request) || holds_our_answer);
            self.session = self.session.take().or(is_repeat.then_some(last));
            if self.session.as_ref().is_some_and(|session| session.conversation.is_none()) {
                self.adopt(&stored.name, &replay::plan(request, Some(&stored), true)?)?;
            }
        }
        if self.session.is_some() {
            self.warn(Warning::new(
                "joined-session",
                "The same request was already sent, so it was not sent again; add --again to send it anew.",
            ));
        }
        self.sent_before = earlier.filter(|_| is_expired).map(|session| session.id);
        Ok(self.session.is_some())
    }

    /// The prompt went into the conversation's chat by its address, and belongs in the transcript all the same.
    fn adopt(&mut self, name: &str, plan: &replay::Plan) -> Result<()> {
        self.session = Some(self.store.atomically(|| {
            let session = self.store.update(&self.current()?.id, |session| session.conversation = Some(name.into()))?;
            self.add_question(name, plan, &session)?;
            self.store.text(&session.id, "answer")?.map_or(Ok(()), |answer| self.add_answer(&session, &answer))?;
            Ok(session)
        })?);
        Ok(())
    }

    /// The newest session that put the same content into the same chat of the same browser.
    async fn earlier_session(&mut self, request: &Request, digests: &[String; 2]) -> Result<Option<Session>> {
        let (url, tab) = self.chat_of(request)?;
        let chat = url.and_then(|url| self.profile.chat_id(&url));
        let named_at = match &request.destination {
            Destination::Session(id) => Some(self.store.session(id)?.created_at),
            _ => None,
        };
        for session in self.store.of_request(digests)? {
            let is_follow_up = !session.preceding_turns.is_empty();
            let its_chat = session.conversation_url.as_ref().and_then(|url| self.profile.chat_id(url));
            let is_in_chat =
                is_follow_up && if chat.is_some() { its_chat == chat } else { tab.is_some() && session.tab_id == tab };
            let is_same_destination = match &request.destination {
                Destination::NewChat => !is_follow_up && session.conversation.is_none(),
                // Whoever names a session has seen it go out, and all before it, and means to follow it up.
                Destination::Session(_) => is_in_chat && Some(session.created_at) > named_at,
                Destination::Url(_) => is_in_chat,
                Destination::Conversation(name) => session.conversation.as_ref().map_or(is_in_chat, |its| its == name),
            };
            if is_same_destination && session.sent != Sent::No && self.is_browser_of(&session).await? {
                return Ok(Some(session));
            }
        }
        Ok(None)
    }

    /// One browser can go by its folder, by its port of the day, and by the address of a tunnel.
    async fn is_browser_of(&mut self, session: &Session) -> Result<bool> {
        let is_named_so = session.browser.is_same(&self.browser_id);
        let Some(profile) = session.chrome_profile.as_ref().filter(|_| !is_named_so) else { return Ok(is_named_so) };
        if matches!(&self.browser_id, BrowserId::DataDir(folder) if profile.is_in(folder)) {
            return Ok(true);
        }
        Ok(self.browser().await?.open_contexts().await?.contains(&profile.context))
    }
}
