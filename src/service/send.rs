//! `send`, `query` and `render`, which all begin by reading and checking the same request.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::timeout;

use super::destination::Resolved;
use super::extract::AnswerSchema;
use super::{Reply, Selection, Service};
use crate::base::caller::{Caller, Progress};
use crate::base::error::{Code, Error, Result};
use crate::base::remedy::{Argument, Remedy};
use crate::base::timing::SLOW_INPUT;
use crate::browser::BrowserId;
use crate::profile::Profile;
use crate::prompt::input::Read;
use crate::prompt::replay::{self, Lines, Plan, StoredChat};
use crate::prompt::{estimate_tokens, secrets};
use crate::store;
use crate::turn::answer::output_folder;
use crate::turn::controls::upload::Attachment;
use crate::turn::send::context_file::Route;
use crate::turn::{self, FollowOptions, Until};

pub use crate::prompt::TEXT_LIMIT;
pub use crate::prompt::context_files::Summary;
pub use crate::prompt::input::Input;
pub use crate::prompt::upload_globs::expand as expand_globs;
pub use crate::prompt::walk::Spec;

pub use crate::turn::controls::composer::OtherDraft;
pub use crate::turn::{ContextAs, Destination, SendOptions, UsualModel};

const LARGE_PROMPT_TOKENS: usize = 4000;

#[derive(Debug, Clone)]
pub struct SendRequest {
    pub input: Input,
    pub files: Vec<PathBuf>,
    /// The file of a JSON Schema that the answer must fit.
    pub schema: Option<PathBuf>,
    /// `None` for the chat of the newest prompt from the command line.
    pub destination: Option<Destination>,
    pub send: SendOptions,
    pub follow: FollowOptions,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rendered {
    /// Exactly what `send` would type, or attach.
    pub text: String,
    /// It would go as a file, where the page can take one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub attached: bool,
    bytes: usize,
    pub estimated_tokens: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Summary>,
}

/// A request with all of its input read and checked.
pub(super) struct Checked {
    pub request: turn::TurnRequest,
    /// What would be typed as things stand. A conversation's turn that is under way may yet change it.
    plan: Result<Plan>,
    pub summary: Option<Summary>,
    schema: Option<AnswerSchema>,
    pub profile: Arc<Profile>,
    bound_browser: Option<BrowserId>,
}

/// What a request has named, read once for any number of vendors.
pub(super) struct Gathered {
    read: Read,
    files: Vec<Attachment>,
    schema: Option<AnswerSchema>,
}

impl Service {
    /// Sends a prompt and waits for its answer.
    pub async fn query(&self, caller: &Caller, selection: &Selection, request: SendRequest) -> Result<Reply> {
        let checked = self.check(caller, selection, request).await.map_err(Error::before_sending)?;
        self.take_checked(caller, selection, checked, Until::Answered).await
    }

    /// What a request would type. It neither writes anything nor touches a browser.
    pub async fn render(&self, caller: &Caller, selection: &Selection, request: SendRequest) -> Result<Rendered> {
        let Checked { request, plan, summary, profile, .. } = self.check(caller, selection, request).await?;
        let plan = plan?;
        let route = |layout| Route::choose(request.send.context_as, &plan, layout, request.files.len());
        let attached =
            profile.layouts_at(&profile.new_chat).iter().any(|layout| route(layout).context_as == ContextAs::File);
        let text = plan.text;
        Ok(Rendered { attached, bytes: text.len(), estimated_tokens: estimate_tokens(&text), text, context: summary })
    }

    pub(super) async fn take_checked(
        &self,
        caller: &Caller,
        selection: &Selection,
        checked: Checked,
        until: Until,
    ) -> Result<Reply> {
        let (schema, send, follow) = (checked.schema.clone(), checked.request.send.clone(), checked.request.follow);
        let reply = self.take_turn(caller, selection, checked, until).await;
        match schema {
            _ if until != Until::Answered => reply,
            Some(schema) => Box::pin(self.with_json(caller, selection, reply, &schema, send, follow)).await,
            None if follow.extracts_code => reply?.with_code(),
            None => reply,
        }
    }

    pub(super) async fn take_turn(
        &self,
        caller: &Caller,
        selection: &Selection,
        mut checked: Checked,
        until: Until,
    ) -> Result<Reply> {
        checked.request.send.usual = selection.usual_model(&checked.profile.name);
        checked.request.send.source = selection.source;
        let browser_id = self.browser_id(selection, checked.bound_browser.as_ref()).map_err(Error::before_sending)?;
        let context = self
            .begin_turn(caller, checked.profile, browser_id, selection.healing)
            .await
            .map_err(Error::before_sending)?;
        let reply = match turn::take(&context, &checked.request, until).await {
            Ok(session) if until == Until::Answered => Reply::with_answer(&context.store, &session).await,
            sent => sent.map(|session| Reply::without_answer(&session)),
        };
        let reply = Reply::or_partial(reply, &context.store, caller, checked.request.follow).await;
        turn::clean_up(context).await;
        let mut reply = reply?.with_files_in(caller, checked.request.send.output_dir).await?;
        reply.session.context = checked.summary;
        let tokens = checked.plan.ok().map(|plan| estimate_tokens(&plan.text));
        reply.session.estimated_tokens = tokens.filter(|&tokens| tokens >= LARGE_PROMPT_TOKENS);
        Ok(reply)
    }

    pub(super) async fn check(&self, caller: &Caller, selection: &Selection, request: SendRequest) -> Result<Checked> {
        let resolved = self.resolve(caller, selection, request.destination.as_ref(), &request.input).await?;
        resolved.check(&request, &gather(caller, &request).await?)
    }
}

impl Resolved {
    pub(super) fn check(self, request: &SendRequest, Gathered { read, files, schema }: &Gathered) -> Result<Checked> {
        let Self { destination, profile, bound_browser, conversation, start_url, is_temporary } = self;
        let content = read.content(Lines::of(&profile))?;
        let plan = match replay::plan(&content, conversation.as_ref(), StoredChat::Trusted) {
            Err(error) if conversation.is_none() || error.code != Code::InputTooLarge => return Err(error),
            plan => plan,
        };
        let follows_newest = match &request.destination {
            Some(Destination::Session(name)) => store::is_last(name),
            other => other.is_none(),
        };
        let (files, mut send, follow) = (files.clone(), request.send.clone(), request.follow);
        if send.is_temporary && is_temporary == Some(false) {
            return Err(Code::Usage
                .because("That chat is not a temporary one")
                .remedy(Remedy::LeaveOut(Argument::Temporary)));
        }
        (send.start_url, send.is_temporary) = (start_url, is_temporary.unwrap_or(send.is_temporary));
        turn::check_offered(&profile, &profile.layouts_at(&profile.new_chat), &send)?;
        send.output_dir = send.output_dir.as_deref().map(output_folder::check).transpose()?;
        let request = turn::TurnRequest { content, destination, files, send, follow, served: None, follows_newest };
        Ok(Checked { request, plan, summary: read.summary.clone(), schema: schema.clone(), profile, bound_browser })
    }
}

pub(super) async fn gather(caller: &Caller, request: &SendRequest) -> Result<Gathered> {
    let (SendRequest { mut input, files, schema, .. }, its_caller) = (request.clone(), caller.clone());
    let mut reading = Box::pin(caller.blocking(move || {
        let mut warnings = Vec::new();
        let schema = schema.as_deref().map(AnswerSchema::read).transpose()?;
        input.instruction = schema.as_ref().map(|schema| schema.instruction.clone());
        let read = Gathered { read: input.read(&mut warnings)?, files: Attachment::check_all(&files)?, schema };
        files.iter().filter(|_| !input.allows_secrets).try_for_each(|file| secrets::check_file(file))?;
        its_caller.warn_all(warnings);
        Ok(read)
    }));
    if let Ok(read) = timeout(SLOW_INPUT, &mut reading).await {
        return read;
    }
    // A program may have left its child's standard input open without meaning to write to it.
    let obstacle = caller.obstacle();
    if request.input.takes_piped {
        caller.report(Progress::AwaitingInput);
        let message = "The piped input did not end in time";
        obstacle.set(Some(Code::Timeout.because(message).remedy(Remedy::CloseInput).hint("fix-input").stage("input")));
    }
    reading.await
}

/// For a conversation's name, and for a label in a picker.
pub fn check_name(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.trim().is_empty() && text.len() <= 200 && !text.contains(char::is_control);
    is_valid.then(|| text.to_owned()).ok_or("expected one line of 1 to 200 bytes")
}
