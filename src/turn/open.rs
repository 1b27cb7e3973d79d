//! From [`Queued`] to [`Opened`]: chooses the tab in which a request will be typed.

use super::prepare::{Chat, Opened};
use super::queue::{self, Queued};
use super::{Destination, conversation};
use crate::caller::Progress;
use crate::context::TurnContext;
use crate::controls::composer::is_a_persons_draft;
use crate::error::{Code, Result};
use crate::store::{Conversation, Session};
use crate::tabs::{ChatLocation, OwnTab, Purpose};
use crate::transcript::replay::{self, StoredChat};

impl<'a> Queued<'a> {
    pub async fn open_tab(self) -> Result<Opened<'a>> {
        let Self { context, request, sent_before } = self;
        context.caller.report(Progress::Loading);
        let conversation = conversation::of_request(context, request).await?;
        let plan = replay::plan(&request.content, conversation.as_ref(), StoredChat::Trusted)?;
        let bound_profile = match &request.destination {
            Destination::Session(id) => context.store.session(id).await?.chrome_profile,
            _ => conversation.as_ref().and_then(|stored| stored.chrome_profile.clone()),
        };
        let chat = match (&request.destination, conversation.as_ref().filter(|_| plan.is_follow_up)) {
            (_, Some(Conversation { url: Some(url), last_session, .. })) => {
                Chat::OfConversation { url: url.clone(), last_session: last_session.clone() }
            }
            (_, Some(Conversation { tab_id, last_session, .. })) => {
                Chat::InTab { tab_id: tab_id.clone(), last_session: last_session.clone() }
            }
            (Destination::Session(_) | Destination::Url(_), _) => match queue::chat_of(context, request).await? {
                ChatLocation { url: None, tab_id: None } => Chat::New,
                location => Chat::Named(location),
            },
            _ => Chat::New,
        };
        let (resumed, url) = match &chat {
            Chat::New => (None, Some(&context.profile.new_chat)),
            Chat::OfConversation { url, .. } => {
                (resume_unless_taken(context, &ChatLocation { url: Some(url.clone()), tab_id: None }).await?, Some(url))
            }
            Chat::InTab { tab_id, .. } => {
                let location = ChatLocation { url: None, tab_id: tab_id.clone() };
                (resume_unless_taken(context, &location).await?, Some(&context.profile.new_chat))
            }
            Chat::Named(location) => (OwnTab::resume(context, location, Purpose::Type).await?, location.url.as_ref()),
        };
        let tab = match (resumed, url) {
            (Some(tab), _) => tab,
            (None, Some(url)) => OwnTab::open(context, url, bound_profile.as_ref()).await?,
            (None, None) => {
                let message = "That session's chat has no lasting address and its tab is gone; start a new chat.";
                return Err(Code::ChatMissing.because(message));
            }
        };
        let (vendor, lifetime) = (&context.profile.name, request.send.lifetime);
        let session = Session::new(vendor, &context.browser_id, context.lease_id(), request.digest(vendor), lifetime);
        Ok(Opened { context, request, tab, session, chat, plan, conversation, bound_profile, sent_before })
    }
}

/// Our tab on this chat, unless it is dead or holds a person's draft.
async fn resume_unless_taken(context: &TurnContext, location: &ChatLocation) -> Result<Option<OwnTab>> {
    let Some(tab) = OwnTab::resume(context, location, Purpose::Type).await? else { return Ok(None) };
    match tab.page.composer_state().await {
        Ok(state) if is_a_persons_draft(context, &state).await? => tab.leave_to_person().await.map(|()| None),
        Ok(_) => Ok(Some(tab)),
        Err(_) => tab.close().await.map(|()| None),
    }
}
