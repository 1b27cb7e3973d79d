//! From [`Queued`] to [`Opened`]: chooses the tab in which a request will be typed.

use super::destination::{chat_of, session_to_follow};
use super::prepare::{Opened, TargetChat};
use super::queue::Queued;
use crate::base::caller::Progress;
use crate::base::error::{Code, Result};
use crate::page::PageError;
use crate::profile::built_in_source;
use crate::prompt::replay::StoredChat;
use crate::turn::context::{Healing, TurnContext};
use crate::turn::controls::composer::is_a_persons_draft;
use crate::turn::tabs::{ChatLocation, OwnTab, Purpose};
use crate::turn::{Destination, FollowUp, conversation};

impl<'a> Queued<'a> {
    pub async fn open_tab(self) -> Result<Opened<'a>> {
        let Self { context, request, sent_before } = self;
        context.caller.report(Progress::Loading);
        let conversation = conversation::of_request(context, request).await?;
        let followed = session_to_follow(context, request).await?;
        let is_forked = matches!(request.destination, Destination::After(_)) && followed.is_none();
        let plan =
            request.plan(conversation.as_ref(), if is_forked { StoredChat::Replaced } else { StoredChat::Trusted })?;
        let bound_profile = match &request.destination {
            Destination::Session(session_id) | Destination::After(FollowUp { session_id, .. }) => {
                context.store.session(session_id).await?.chat.chrome_profile.clone()
            }
            _ => conversation.as_ref().and_then(|stored| stored.chrome_profile.clone()),
        };
        let chat = match (&request.destination, conversation.as_ref().filter(|_| plan.is_follow_up), followed) {
            (_, Some(stored), _) => TargetChat::holding_transcript(&stored.url, &stored.tab_id, &stored.last_session),
            (_, _, Some(last)) => TargetChat::holding_transcript(&last.chat.url, &last.chat.tab_id, &last.id),
            (Destination::Session(_) | Destination::Url(_), ..) => match chat_of(context, request).await? {
                ChatLocation { url: None, tab_id: None } => TargetChat::New,
                location => TargetChat::Named(location),
            },
            _ => TargetChat::New,
        };
        let new_chat = request.new_chat_url(&context.profile);
        let (resumed, url) = match &chat {
            TargetChat::New => (None, Some(&new_chat)),
            TargetChat::OfConversation { url, .. } => {
                (resume_unless_taken(context, &ChatLocation { url: Some(url.clone()), tab_id: None }).await?, Some(url))
            }
            TargetChat::InTab { tab_id, .. } => {
                let location = ChatLocation { url: None, tab_id: tab_id.clone() };
                (resume_unless_taken(context, &location).await?, Some(&new_chat))
            }
            TargetChat::Named(location) => {
                (OwnTab::resume(context, location, Purpose::Type).await?, location.url.as_ref())
            }
        };
        let mut tab = match (resumed, url) {
            (Some(tab), _) => tab,
            (None, Some(url)) => OwnTab::open(context, url, bound_profile.as_ref()).await?,
            (None, None) => {
                let message = "That session's chat has no lasting address and its tab is gone; start a new chat.";
                return Err(Code::ChatMissing.because(message));
            }
        };
        // A stream that a redesign has changed or brought can prove a healed answer. The built-in vendors have none.
        let may_find_stream = context.healing == Healing::On && built_in_source(&context.profile.name).is_none();
        if context.profile.stream().is_some() || may_find_stream {
            tab.listen().await;
        }
        let session = request.new_session(context);
        Ok(Opened { context, request, tab, session, chat, plan, conversation, bound_profile, sent_before, route: None })
    }
}

/// Our tab on this chat, unless it is dead or holds a person's draft.
async fn resume_unless_taken(context: &TurnContext, location: &ChatLocation) -> Result<Option<OwnTab>> {
    let Some(tab) = OwnTab::resume(context, location, Purpose::Type).await? else { return Ok(None) };
    match tab.page.composer_state().await {
        Ok(state) if is_a_persons_draft(context, &state).await? => tab.leave_to_person().await.map(|()| None),
        Ok(_) => Ok(Some(tab)),
        Err(PageError::Crashed { .. }) => tab.close().await.map(|()| None),
        // A tab that does not answer may be showing the person a dialog, or hold their draft.
        Err(_) => tab.leave_to_person().await.map(|()| None),
    }
}
