//! Which chat a request goes into, and so which vendor and browser it is bound to.

use std::sync::Arc;

use super::{Selection, Service};
use crate::base::caller::{Caller, Progress};
use crate::base::error::{Code, Result};
use crate::base::redact::shorten;
use crate::base::remedy::{Argument, Remedy};
use crate::browser::BrowserId;
use crate::profile::{self, Profile, web_url};
use crate::prompt::input::Input;
use crate::prompt::replay::question_in;
use crate::store::{Conversation, Session, Store};
use crate::turn::Destination;

/// A destination with what the store and the profiles say about it.
pub(super) struct Resolved {
    pub destination: Destination,
    pub profile: Arc<Profile>,
    /// The browser of the session or conversation that is continued.
    pub bound_browser: Option<BrowserId>,
    pub conversation: Option<Conversation>,
    pub start_url: Option<String>,
    /// Whether the chat of the session that is continued is a temporary one.
    pub is_temporary: Option<bool>,
}

impl Service {
    pub(super) async fn resolve(
        &self,
        caller: &Caller,
        selection: &Selection,
        destination: Option<&Destination>,
        input: &Input,
    ) -> Result<Resolved> {
        let profile_of = |vendor: Option<&str>| self.profile(caller, selection, vendor);
        let unbound = |destination, profile| Resolved {
            destination,
            profile,
            bound_browser: None,
            conversation: None,
            start_url: None,
            is_temporary: None,
        };
        let destination = match destination {
            Some(Destination::Session(id)) => {
                self.chat_of_session(caller, self.named_session(caller, selection, id).await?.1, input).await?
            }
            Some(named) => named.clone(),
            None => self.chat_of_session(caller, self.newest_session(caller, selection).await?, input).await?,
        };
        Ok(match destination {
            Destination::NewChat | Destination::After(_) => unbound(destination, profile_of(None)?),
            Destination::Url(url) => {
                let profile = profile_of(self.vendor_at(selection, Some(&url))?.as_deref())?;
                match start_url(&profile, &url)? {
                    None => unbound(Destination::Url(chat_url(&profile, &url)?), profile),
                    start_url => Resolved { start_url, ..unbound(Destination::NewChat, profile) },
                }
            }
            Destination::Session(id) => {
                let (_, session) = self.named_session(caller, selection, &id).await?;
                let profile = profile_of(Some(&session.vendor))?;
                Resolved {
                    bound_browser: Some(session.chat.browser.clone()),
                    is_temporary: Some(session.asked.is_temporary),
                    ..unbound(Destination::Session(session.id.clone()), profile)
                }
            }
            Destination::Conversation(name) => {
                let conversation = self.stored_conversation(caller, name.clone()).await?;
                let profile = profile_of(conversation.as_ref().map(|stored| stored.vendor.as_str()))?;
                let bound_browser = conversation.as_ref().map(|stored| stored.browser.clone());
                Resolved {
                    bound_browser,
                    conversation,
                    is_temporary: Some(false),
                    ..unbound(Destination::Conversation(name), profile)
                }
            }
        })
    }

    async fn newest_session(&self, caller: &Caller, selection: &Selection) -> Result<Session> {
        let vendor = self.vendor_filter(selection)?;
        let model = selection.model.clone();
        let names: Vec<&str> = vendor.iter().chain(&model).map(String::as_str).collect();
        let with = if names.is_empty() { String::new() } else { format!(" with {}", names.join("/")) };
        let none = Code::SessionNotFound
            .because(format!("You have begun no chat{with} yet"))
            .remedy(Remedy::LeaveOut(Argument::Continue));
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Err(none) };
        let (session, prompt) = store
            .read(move |database| {
                let session = database.newest_of_person(vendor.as_deref(), model.as_deref())?.ok_or(none)?;
                database.prompt(&session.id).map(|prompt| (session, prompt))
            })
            .await?;
        let opening = question_in(&prompt).lines().next().unwrap_or_default();
        let place = session.chat.url.clone().unwrap_or_else(|| format!("session {}", session.id));
        let after = if opening.is_empty() { String::new() } else { format!(", after “{}”", shorten(opening, 60)) };
        caller.report(Progress::Continuing { chat: format!("{place}{after}") });
        Ok(session)
    }

    /// A session's conversation stands for it, or its transcript would fall behind its chat.
    async fn chat_of_session(&self, caller: &Caller, session: Session, input: &Input) -> Result<Destination> {
        let conversation = match session.asked.conversation.clone().filter(|_| input.messages.is_none()) {
            Some(name) => self.stored_conversation(caller, name).await?,
            None => None,
        };
        let profile = profile::load(&self.home, &session.vendor)?;
        let is_in_its_chat = |stored: &Conversation| {
            let chat = profile.chat_key(stored.url.as_deref(), stored.tab_id.as_deref());
            stored.last_session == session.id || chat.is_some_and(|chat| session.is_in(&chat, &profile))
        };
        let conversation = conversation.filter(|stored| stored.vendor == session.vendor && is_in_its_chat(stored));
        Ok(conversation
            .map_or(Destination::Session(session.id.clone()), |stored| Destination::Conversation(stored.name)))
    }

    pub(super) async fn stored_conversation(&self, caller: &Caller, name: String) -> Result<Option<Conversation>> {
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Ok(None) };
        store.read(move |database| database.conversation(&name)).await
    }
}

/// `url`, if it is the new-chat page of a project, a custom assistant or another account.
fn start_url(profile: &Profile, url: &str) -> Result<Option<String>> {
    let Some(mut start) = web_url(url).filter(|_| profile.is_start_page(url)) else { return Ok(None) };
    // A query can choose an account or a tool, or even send a prompt.
    if start.query().is_some() {
        return Err(
            Code::InputInvalid.because("The address has a query; give only what comes before its question mark.")
        );
    }
    start.set_fragment(None);
    Ok(Some(start.into()))
}

pub(super) fn chat_url(profile: &Profile, url: &str) -> Result<String> {
    let refuse = |why: String| Code::InputInvalid.because(format!("The address {why}; give the address of a chat."));
    match profile.lasting_url(url) {
        None if web_url(url).is_none() => Err(refuse("does not start with https://".into())),
        None if !profile.owns(url) => {
            let message = format!("The address is not on {}'s site; correct it or the vendor", profile.title);
            Err(Code::InputInvalid.because(message).remedy(Remedy::LearnSite))
        }
        Some(url) if profile.layouts_at(&url).iter().all(|layout| layout.behaviour.read_only) => {
            Err(refuse("is on a site whose turns cannot be told apart, so only doctor and status work there".into()))
        }
        lasting => lasting.ok_or_else(|| refuse(format!("is not the lasting address of a {} chat", profile.title))),
    }
}
