//! What is to be sent, and where.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::context::TurnContext;
use super::controls::composer::OtherDraft;
use super::controls::effort::Level;
use super::controls::upload::Attachment;
use crate::base::error::Result;
use crate::base::part::Tool;
use crate::base::timing::DEFAULT_GRACE;
use crate::profile::Profile;
use crate::prompt::Transcript;
use crate::prompt::replay::{self, Content, Plan, StoredChat};
use crate::store::{self, Asked, Conversation, Event, Message, Served, Session, Source};

#[derive(Debug, Clone)]
pub enum Destination {
    NewChat,
    /// The chat of an earlier session.
    Session(String),
    Url(String),
    Conversation(String),
    /// The chat of a session as long as it ends with that session, and otherwise a new one.
    After(FollowUp),
}

/// What stands in for a request's content and files in a chat that holds their beginning.
#[derive(Debug, Clone)]
pub struct FollowUp {
    pub session_id: String,
    pub content: Content,
    pub files: Vec<Attachment>,
}

/// How context and replayed history reach the site.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ContextAs {
    Paste,
    File,
}

/// What a new chat with one vendor gets unless the request says otherwise.
#[derive(Debug, Clone, Default)]
pub struct UsualModel {
    pub model: Option<String>,
    pub effort: Option<String>,
}

/// How a prompt is sent.
#[derive(Debug, Clone)]
pub struct SendOptions {
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Without `effort`, the site's level that is nearest to this is chosen, if it has one.
    pub effort_level: Option<Level>,
    /// It is no part of the request's digest, so a repeated request finds its session whatever the defaults are by then.
    pub usual: UsualModel,
    /// Without it, the profile and the length of the text decide.
    pub context_as: Option<ContextAs>,
    pub tool: Option<Tool>,
    pub is_temporary: bool,
    /// Where a new chat begins, instead of the vendor's usual page.
    pub start_url: Option<String>,
    pub output_dir: Option<PathBuf>,
    /// Send it even if an identical request is under way or undelivered.
    pub again: bool,
    pub other_draft: OtherDraft,
    /// Send it even if the page is in a mode that was not asked for.
    pub as_is: bool,
    pub source: Source,
    /// How long the session counts as active.
    pub lifetime: Duration,
    pub upload_timeout: Duration,
    /// A caller may name the session before it exists. The name goes unused if the request joins another.
    pub session_id: Option<String>,
}

impl Default for SendOptions {
    fn default() -> Self {
        Self {
            model: None,
            effort: None,
            effort_level: None,
            usual: UsualModel::default(),
            context_as: None,
            tool: None,
            is_temporary: false,
            start_url: None,
            output_dir: None,
            again: false,
            other_draft: OtherDraft::Refuse,
            as_is: false,
            source: Source::Cli,
            lifetime: Duration::from_secs(2 * 3600),
            upload_timeout: Duration::from_secs(5 * 60),
            session_id: None,
        }
    }
}

impl SendOptions {
    /// The labels of the model and the reasoning level to choose. A chat that has begun keeps its own.
    pub(super) fn labels(&self, is_new_chat: bool) -> (Option<&str>, Option<&str>) {
        let usual = is_new_chat.then_some(&self.usual);
        let model = self.model.as_deref().or(usual.and_then(|usual| usual.model.as_deref()));
        // The usual level goes with the usual model, and another may not offer it.
        let is_for_model = |usual: &&UsualModel| {
            usual.model.as_deref().is_none_or(|its| model.is_some_and(|model| model.eq_ignore_ascii_case(its)))
        };
        let usual = usual.filter(|_| self.effort_level.is_none()).filter(is_for_model);
        (model, self.effort.as_deref().or(usual.and_then(|usual| usual.effort.as_deref())))
    }
}

/// How a page is waited for and an answer is read.
#[derive(Debug, Clone, Copy)]
pub struct FollowOptions {
    /// How long an empty or loading page may take.
    pub grace: Duration,
    /// Take the answer from the page's Copy button.
    pub copy_fallback: bool,
    /// Take a text that is in doubt, instead of failing.
    pub allows_partial: bool,
    /// Fail unless the answer has a code block, and give the first.
    pub extracts_code: bool,
}

impl Default for FollowOptions {
    fn default() -> Self {
        Self { grace: DEFAULT_GRACE, copy_fallback: false, allows_partial: false, extracts_code: false }
    }
}

/// A request with all of its input read and checked.
#[derive(Debug, Clone)]
pub struct TurnRequest {
    pub content: Content,
    pub destination: Destination,
    pub files: Vec<Attachment>,
    pub send: SendOptions,
    pub follow: FollowOptions,
    pub served: Option<ServedAs>,
    /// Its session was named as the newest, and so may be this very request from a run that was killed.
    pub follows_newest: bool,
}

/// What a session of `serve` is stored with.
#[derive(Debug, Clone)]
pub struct ServedAs {
    /// It takes the place of [`TurnRequest::digest`].
    pub digest: String,
    pub record: Served,
}

impl TurnRequest {
    pub(super) fn plan(&self, conversation: Option<&Conversation>, stored_chat: StoredChat) -> Result<Plan> {
        match (&self.destination, stored_chat) {
            (Destination::After(follow_up), StoredChat::Trusted) => {
                replay::plan(&follow_up.content, None, stored_chat).map(|plan| Plan { is_follow_up: true, ..plan })
            }
            _ => replay::plan(&self.content, conversation, stored_chat),
        }
    }

    /// Fails if what is meant to be typed is too large. A new chat that has to stand in may still find so later.
    pub fn check_size(&self) -> Result<()> {
        self.plan(None, StoredChat::Trusted).map(drop)
    }

    pub(super) fn files_of(&self, plan: &Plan) -> &[Attachment] {
        match &self.destination {
            Destination::After(follow_up) if plan.is_follow_up => &follow_up.files,
            _ => &self.files,
        }
    }

    /// Where its chat begins, if it is a new one.
    pub(super) fn new_chat_url(&self, profile: &Profile) -> String {
        let temporary = || profile.layouts_at(&profile.new_chat).pop()?.behaviour.temporary_chat;
        let special = self.send.start_url.clone().or_else(|| self.send.is_temporary.then(temporary).flatten());
        special.unwrap_or_else(|| profile.new_chat.clone())
    }

    /// The session to store if the request is sent.
    pub(super) fn new_session(&self, context: &TurnContext) -> Session {
        let vendor = &context.profile.name;
        let digest = self.served.as_ref().map_or_else(|| self.digest(vendor), |served| served.digest.clone());
        let SendOptions { tool, is_temporary, output_dir, session_id, source, lifetime, .. } = self.send.clone();
        // The working folder of `serve` says nothing of its clients. One that is gone is no reason to fail.
        let folder = std::env::current_dir().ok().filter(|_| source != Source::Serve);
        let folder = folder.map(|folder| folder.to_string_lossy().into_owned());
        let asked = Asked { digest, source, folder, tool, is_temporary, output_dir, ..Asked::default() };
        let id = session_id.unwrap_or_else(store::new_session_id);
        let mut session = Session::new(id, vendor, &context.browser_id, context.lease_id(), asked, lifetime);
        self.served.iter().for_each(|served| session.apply(Event::ServedAs(served.record.clone())));
        session
    }

    /// Equal for requests with the same content. A browser and a chat have several names, and are compared apart.
    pub fn digest(&self, vendor: &str) -> String {
        let files: Vec<&str> = self.files.iter().map(|file| file.digest.as_str()).collect();
        let Transcript { system, messages } = &self.content.transcript;
        let messages: Vec<Message> =
            messages.iter().map(|message| Message { call_id: None, ..message.clone() }).collect();
        let SendOptions { tool, is_temporary, start_url, .. } = &self.send;
        let modes =
            (tool.is_some() || *is_temporary || start_url.is_some()).then(|| json!([tool, is_temporary, start_url]));
        // Stored sessions are found by this digest, so its form must never change.
        let content =
            json!(["", vendor, self.send.model, self.send.effort, files, null, system, messages, self.content.context]);
        store::digest([content].iter().chain(&modes).map(Value::to_string))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// The turn is on the page and its lasting URL is known, or has been waited for.
    OnPage,
    /// The answer is being written, or has ended.
    Streaming,
    Answered,
}
