//! `send`, `query` and `render`, which all begin by reading and checking the same request.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Reply, Selection, Service};
use crate::caller::Caller;
use crate::chrome::BrowserId;
pub use crate::controls::composer::OtherDraft;
use crate::controls::upload::Attachment;
use crate::error::{Code, Error, Result};
use crate::profile::{Profile, web_url};
pub use crate::store::new_session_id;
use crate::store::{Conversation, Store};
pub use crate::transcript::context::Summary;
pub use crate::transcript::input::Input;
use crate::transcript::replay::{self, Lines, Plan, StoredChat};
use crate::turn::{self, FollowOptions, Until};
pub use crate::turn::{Destination, SendOptions};

#[derive(Debug, Clone)]
pub struct Request {
    pub input: Input,
    pub files: Vec<PathBuf>,
    pub destination: Destination,
    pub send: SendOptions,
    pub follow: FollowOptions,
}

#[derive(Serialize, JsonSchema)]
pub struct Rendered {
    /// Exactly what `send` would type.
    pub text: String,
    bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Summary>,
}

/// A request with all of its input read and checked.
struct Checked {
    request: turn::Request,
    /// What would be typed as things stand. A conversation's turn that is under way may yet change it.
    plan: Result<Plan>,
    summary: Option<Summary>,
    profile: Arc<Profile>,
    bound_browser: Option<BrowserId>,
}

/// A destination with what the store and the profiles say about it.
struct Resolved {
    destination: Destination,
    profile: Arc<Profile>,
    /// The browser of the session or conversation that is continued.
    bound_browser: Option<BrowserId>,
    conversation: Option<Conversation>,
}

impl Service {
    /// Sends a prompt, and returns once it is on the page.
    pub async fn send(&self, caller: &Caller, selection: &Selection, request: Request) -> Result<Reply> {
        self.take_turn(caller, selection, request, Until::OnPage).await
    }

    /// Sends a prompt and waits for its answer.
    pub async fn query(&self, caller: &Caller, selection: &Selection, request: Request) -> Result<Reply> {
        self.take_turn(caller, selection, request, Until::Answered).await
    }

    /// What [`Self::send`] would type. It neither writes anything nor touches a browser.
    pub async fn render(&self, caller: &Caller, selection: &Selection, request: Request) -> Result<Rendered> {
        let Checked { plan, summary, .. } = self.check(caller, selection, request).await?;
        plan.map(|Plan { text, .. }| Rendered { bytes: text.len(), text, context: summary })
    }

    async fn take_turn(&self, caller: &Caller, selection: &Selection, request: Request, until: Until) -> Result<Reply> {
        let checked = self.check(caller, selection, request).await.map_err(Error::before_sending)?;
        let browser_id = self.browser_id(selection, checked.bound_browser.as_ref()).map_err(Error::before_sending)?;
        let context = self.begin_turn(caller, checked.profile, browser_id).await.map_err(Error::before_sending)?;
        let reply = match turn::take(&context, &checked.request, until).await {
            Ok(session) if until == Until::Answered => Reply::with_answer(&context.store, &session).await,
            sent => sent.map(|session| Reply::without_answer(&session)),
        };
        turn::clean_up(context).await;
        let mut reply = reply?;
        reply.session.context = checked.summary;
        Ok(reply)
    }

    async fn check(&self, caller: &Caller, selection: &Selection, request: Request) -> Result<Checked> {
        let Request { input, files, destination, send, follow } = request;
        let Resolved { destination, profile, bound_browser, conversation } =
            self.resolve(caller, selection, destination).await?;
        let lines = Lines::of(&profile);
        let read = caller.blocking(move || {
            let mut warnings = Vec::new();
            let (content, summary) = input.read(lines, &mut warnings)?;
            Ok((content, summary, Attachment::check_all(&files)?, warnings))
        });
        let (content, summary, files, warnings) = read.await?;
        caller.warn_all(warnings);
        let plan = match replay::plan(&content, conversation.as_ref(), StoredChat::Trusted) {
            Err(error) if conversation.is_none() || error.code != Code::InputTooLarge => return Err(error),
            plan => plan,
        };
        let request = turn::Request { content, destination, files, send, follow, served: None };
        Ok(Checked { request, plan, summary, profile, bound_browser })
    }

    async fn resolve(&self, caller: &Caller, selection: &Selection, destination: Destination) -> Result<Resolved> {
        let profile_of = |vendor: Option<&str>| self.profile(caller, selection, vendor);
        let unbound = |destination, profile| Resolved { destination, profile, bound_browser: None, conversation: None };
        Ok(match destination {
            Destination::NewChat | Destination::After(_) => unbound(destination, profile_of(None)?),
            Destination::Url(url) => {
                let profile = profile_of(self.vendor_at(selection, Some(&url))?.as_deref())?;
                unbound(Destination::Url(chat_url(&profile, &url)?), profile)
            }
            Destination::Session(id) => {
                let (_, session) = self.stored_session(caller, &id).await?;
                let profile = profile_of(Some(&session.vendor))?;
                Resolved { bound_browser: Some(session.browser), ..unbound(Destination::Session(session.id), profile) }
            }
            Destination::Conversation(name) => {
                let conversation = self.stored_conversation(caller, name.clone()).await?;
                let profile = profile_of(conversation.as_ref().map(|stored| stored.vendor.as_str()))?;
                let bound_browser = conversation.as_ref().map(|stored| stored.browser.clone());
                Resolved { destination: Destination::Conversation(name), profile, bound_browser, conversation }
            }
        })
    }

    async fn stored_conversation(&self, caller: &Caller, name: String) -> Result<Option<Conversation>> {
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Ok(None) };
        store.read(move |database| database.conversation(&name)).await
    }
}

/// For a conversation's name, and for a label in a picker.
pub fn check_name(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.trim().is_empty() && text.len() <= 200 && !text.contains(char::is_control);
    is_valid.then(|| text.to_owned()).ok_or("expected one line of 1 to 200 bytes")
}

fn chat_url(profile: &Profile, url: &str) -> Result<String> {
    let refuse = |why: String| Code::InputInvalid.because(format!("--url {why}; give the address of a chat."));
    match profile.lasting_url(url) {
        None if web_url(url).is_none() => Err(refuse("does not start with https://".into())),
        Some(url) if profile.layouts_at(&url).iter().all(|layout| layout.behaviour.read_only) => {
            Err(refuse("is on a site whose turns cannot be told apart, so only doctor and status work there".into()))
        }
        lasting => lasting.ok_or_else(|| refuse(format!("is not the lasting address of a {} chat", profile.title))),
    }
}
