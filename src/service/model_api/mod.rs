//! A web chat as a model: from a whole transcript with tools to the assistant's next message.
//!
//! | Step | File |
//! |---|---|
//! | A retry takes up the session of its first try | `retry.rs` |
//! | A transcript goes on in the chat that holds its beginning | `held_chat.rs`, `history.rs` |
//! | What that chat lacks becomes one prompt | `prompt.rs`, `changes.rs`, `files.rs` |
//! | The answer becomes text and tool calls, or gets one correcting turn | `reply.rs`, `calls.rs`, `schemas.rs` |

mod blocks;
mod calls;
mod changes;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod held_chat;
mod history;
mod prompt;
mod reply;
pub mod request;
pub mod retry;
mod schemas;

use serde_json::json;

pub(super) use prompt::json_instruction;
pub(super) use reply::checked_json;
pub(super) use schemas::compile_schema;

use self::calls::Problem;
use self::changes::Versions;
use self::files::Files;
use self::history::{History, Lacking};
use self::prompt::{Known, Prompt};
use self::request::{Message, ModelRequest, Role, ToolChoice};
use self::schemas::Schemas;
use crate::base::caller::Progress;
use crate::base::error::{Code, Error, Result, Sent};
use crate::base::home::Home;
use crate::base::part::Tool;
use crate::base::redact::shorten;
use crate::base::remedy::Command;
use crate::base::warning::{Warning, WarningCode};
use crate::profile::Profile;
use crate::prompt::Transcript;
use crate::prompt::replay::{Content, Lines};
use crate::store::{self, AnswerSource, Event, Served, Session, Source, Text};
use crate::turn::context::TurnContext;
use crate::turn::{self, Destination, FollowOptions, FollowUp, SendOptions, ServedAs, Until, UsualModel, failure};

/// A request that has been checked.
pub struct Completion {
    request: ModelRequest,
    pub usual: UsualModel,
    /// The label to choose in the model picker.
    label: Option<String>,
    tool: Option<Tool>,
    schemas: Schemas,
    files: Files,
    lines: Lines,
    /// See [`ModelRequest::prefix_digests`].
    prefixes: Vec<String>,
    history: History,
    /// Equal for a request and its retries.
    pub identity: String,
    /// The same unless the client has given a key, which it may wrongly use for another request too.
    pub content: String,
    pub input_tokens: usize,
}

/// The assistant's message, and the session that it is from.
pub struct Answered {
    pub message: Message,
    /// The text was cut before this.
    pub stop_sequence: Option<String>,
    pub session: Session,
}

/// An answer that could not be used, with its session.
struct Rejected {
    session: Box<Session>,
    answer: String,
    problem: Problem,
}

impl Completion {
    /// It blocks, since it compiles schemas and writes files.
    pub fn new(
        request: ModelRequest,
        home: &Home,
        profile: &Profile,
        label: Option<String>,
        tool: Option<Tool>,
    ) -> Result<Self> {
        check(&request)?;
        let prefixes = request.prefix_digests(&profile.name);
        let choice =
            tool.map_or(label.clone(), |tool| Some(format!("{}:{tool}", label.as_deref().unwrap_or_default())));
        let content = request.content_digest(&profile.name, choice.as_deref(), &prefixes[request.messages.len()]);
        Ok(Self {
            identity: request.idempotency_key.as_ref().map_or_else(|| content.clone(), |key| store::digest([key])),
            content,
            input_tokens: request.estimated_tokens(),
            schemas: Schemas::of(&request)?,
            usual: UsualModel::default(),
            files: Files::save(&request, home)?,
            lines: Lines::of(profile),
            history: History::of(&request),
            prefixes,
            label,
            tool,
            request,
        })
    }

    pub async fn run(&self, context: &TurnContext) -> Result<Answered> {
        if !self.request.hosted_tools.is_empty() {
            let message = format!(
                "A web chat cannot run these tools, so they were left out: {}.",
                self.request.hosted_tools.join(", ")
            );
            context.caller.warn(WarningCode::ToolsIgnored.because(shorten(&message, 300)));
        }
        let result = self.answer(context).await;
        if let Err(error) = &result
            && let Some(session) = error.session.as_ref().filter(|_| error.is_about_one_turn())
            && let Err(unstored) = retry::note_failure(&context.store, &session.id).await
        {
            context.caller.warn(Warning::from(&unstored));
        }
        result
    }

    async fn answer(&self, context: &TurnContext) -> Result<Answered> {
        let rejected = match self.read(context, self.first_turn(context).await?).await? {
            Ok(reply) => return Ok(reply),
            Err(rejected) if is_correction(&rejected.session) => return Err(invalid_reply(&rejected)),
            Err(rejected) => rejected,
        };
        // Whatever becomes of the correction, the request's own prompt has gone out.
        let session = self.correcting_turn(context, rejected).await.map_err(|mut error| {
            error.sent = Some(Sent::Yes);
            error
        })?;
        self.read(context, session).await?.map_err(|rejected| invalid_reply(&rejected))
    }

    /// The session of an earlier try. Until this turn's prompt is on the page, no other copy of the request is sent.
    async fn earlier_try(&self, context: &TurnContext) -> Result<Option<Session>> {
        turn::exclude_copies(context, &self.identity).await?;
        retry::earlier_session(context, self).await
    }

    async fn first_turn(&self, context: &TurnContext) -> Result<Session> {
        let caller = &context.caller;
        if let Some(session) = caller.bounded(self.earlier_try(context)).await? {
            caller.report(Progress::Admitted { session_id: session.id.clone() });
            return turn::resume(context, session, FollowOptions::default()).await;
        }
        let session_id = store::new_session_id();
        let held = caller.bounded(held_chat::find(context, self)).await.map_err(failure::without_session)?;
        let known = self.known_by(context, held.as_ref()).await.map_err(failure::without_session)?;
        let request = self.turn(&self.request.messages, held.as_ref(), &known, &session_id);
        request.check_size().map_err(Error::before_sending)?;
        caller.report(Progress::Admitted { session_id });
        self.take(context, &request).await
    }

    async fn known_by(&self, context: &TurnContext, held: Option<&(Session, Lacking)>) -> Result<Known> {
        let Some((session, lacking)) = held else { return Ok(Known::default()) };
        let tools = session.served.iter().flat_map(|served| &served.told).flat_map(|told| told.tools.clone()).collect();
        if lacking.renewed.is_empty() && !lacking.has_new_system {
            return Ok(Known { tools, ..Known::default() });
        }
        let damaged = |cause| Code::StateIo.because(format!("Session {} is damaged ({cause}); prune it.", session.id));
        let versions = context.store.text(&session.id, Text::Versions).await?.map(|text| serde_json::from_str(&text));
        Ok(Known { tools, versions: versions.transpose().map_err(damaged)?.unwrap_or_default() })
    }

    /// Takes the turn. Only the last session of a chat keeps the texts that the next request may renew.
    async fn take(&self, context: &TurnContext, request: &turn::TurnRequest) -> Result<Session> {
        let session = turn::take(context, request, Until::Answered).await?;
        let told = session.served.iter().flat_map(|served| &served.told);
        let renewable = told.flat_map(|told| self.history.renewable(told));
        let versions = Versions::of(renewable.map(|index| &self.request.messages[index]));
        let (id, before) = match &request.destination {
            Destination::After(before) => (session.id.clone(), Some(before.session_id.clone())),
            _ => (session.id.clone(), None),
        };
        if !versions.is_empty() {
            let kept = context.store.write(move |database| {
                before.iter().try_for_each(|before| database.delete_text(before, Text::Versions))?;
                database.set_text(&id, Text::Versions, &json!(versions).to_string())
            });
            // The answer is stored, and the next prompt is only longer without them.
            kept.await.unwrap_or_else(|error| context.caller.warn(Warning::from(&error)));
        }
        Ok(session)
    }

    async fn correcting_turn(&self, context: &TurnContext, rejected: Rejected) -> Result<Session> {
        if let Some(sent) = context
            .caller
            .bounded(self.earlier_try(context))
            .await?
            .filter(|sent| is_correction(sent) && sent.id > rejected.session.id)
        {
            return turn::resume(context, sent, FollowOptions::default()).await;
        }
        let Rejected { session, answer, problem } = rejected;
        let mut messages = self.request.messages.clone();
        messages
            .extend([Message::new(Role::Assistant, answer), Message::new(Role::User, prompt::correction(&problem))]);
        let held = (*session, Lacking::all(messages.len() - 1..messages.len()));
        let known = self.known_by(context, Some(&held)).await?;
        self.take(context, &self.turn(&messages, Some(&held), &known, &store::new_session_id())).await
    }

    /// `held` is the last session of a chat, with what that chat lacks of `messages`.
    fn turn(
        &self,
        messages: &[Message],
        held: Option<&(Session, Lacking)>,
        known: &Known,
        session_id: &str,
    ) -> turn::TurnRequest {
        let content = |lacking: &Lacking, known: &Known| {
            let Prompt { text, question } = prompt::write(&self.request, messages, lacking, known);
            let transcript = Transcript { system: String::new(), messages: vec![store::Message::new("user", text)] };
            Content { transcript, question: Some(question), lines: self.lines, ..Content::default() }
        };

        let destination = held.map_or(Destination::NewChat, |(session, lacking)| {
            let files = self.files.of(lacking.messages.iter().map(|&index| &messages[index]));
            Destination::After(FollowUp { session_id: session.id.clone(), content: content(lacking, known), files })
        });
        let (everything, is_correction) =
            (Lacking::all(0..messages.len()), messages.len() > self.request.messages.len());
        // The client never sees a correction, so its answer stands for the first.
        let corrected = held.filter(|_| is_correction).and_then(|(session, _)| session.served.as_ref()?.told.clone());
        let told =
            corrected.unwrap_or_else(|| self.history.told_after(held.map_or(&everything, |(_, lacking)| lacking)));
        let record = Served {
            identity: self.identity.clone(),
            content: self.content.clone(),
            told: Some(told),
            is_correction,
            reply: None,
            is_delivered: false,
            failed_at: None,
        };
        turn::TurnRequest {
            content: content(&everything, &Known::default()),
            destination,
            follows_newest: false,
            files: self.files.of(messages.iter()),
            // Retries have been dealt with, by other rules than those of the command line.
            send: SendOptions {
                model: self.label.clone(),
                usual: self.usual.clone(),
                tool: self.tool.filter(|_| !record.is_correction),
                effort_level: self.request.effort,
                context_as: self.request.context_as,
                again: true,
                as_is: self.request.as_is,
                source: Source::Serve,
                session_id: Some(session_id.to_owned()),
                ..SendOptions::default()
            },
            follow: FollowOptions::default(),
            served: Some(ServedAs { digest: self.prefixes[self.request.messages.len()].clone(), record }),
        }
    }

    /// Reads a complete session's answer, and notes a good one for `held_chat.rs`.
    async fn read(&self, context: &TurnContext, session: Session) -> Result<Result<Answered, Rejected>> {
        let answer =
            context.store.text(&session.id, Text::Answer).await?.ok_or_else(|| store::no_session(&session.id))?;
        let is_drawn_text = session.answer.source == AnswerSource::Drawn && self.schemas.format.is_none();
        let mut message = match reply::read(&answer, &session.id, &self.request, &self.schemas) {
            // A client parses the text, and does not draw it.
            Ok(reply) if is_drawn_text => Message { text: crate::markdown::as_typed(&reply.text), ..reply },
            Ok(reply) => reply,
            Err(problem) => return Ok(Err(Rejected { session: Box::new(session), answer, problem })),
        };
        self.warn_of_unchecked(context, &message);
        let whole = message.digest();
        let stop = reply::cut_at_stop(&mut message.text, &self.request.stop);
        // A chat in which the model went on past the stop holds more than the client's transcript will.
        let digest = if stop.is_some_and(|(_, goes_on)| goes_on) { whole } else { message.digest() };
        let session = context.store.apply(&session.id, Event::Replied(digest)).await?;
        Ok(Ok(Answered { message, stop_sequence: stop.map(|(sequence, _)| sequence.clone()), session }))
    }

    fn warn_of_unchecked(&self, context: &TurnContext, reply: &Message) {
        for (tool, schema) in self.request.tools.iter().zip(&self.schemas.tools) {
            if schema.is_none() && reply.calls.iter().any(|call| call.name == tool.name) {
                let message = format!(
                    "The schema of `{}` cannot be compiled, so its arguments are unchecked.",
                    shorten(&tool.name, 64)
                );
                context.caller.warn(WarningCode::SchemaUnchecked.because(message));
            }
        }
    }
}

fn is_correction(session: &Session) -> bool {
    session.served.as_ref().is_some_and(|served| served.is_correction)
}

fn invalid_reply(Rejected { session, problem, .. }: &Rejected) -> Error {
    let mut error = Code::InvalidReply
        .because(format!("The answer could not be used, even after one correction: {problem}"))
        .evidence(json!({ "problem": problem }))
        .then_run(Command::ShowSession(session.id.clone()));
    (error.session, error.sent) = (Some(session.note()), Some(session.sent));
    error
}

fn check(request: &ModelRequest) -> Result<()> {
    let invalid = |message: &str| Err(Code::InputInvalid.because(message));
    let asks =
        |message: &Message| message.role == Role::Tool || !message.text.trim().is_empty() || !message.files.is_empty();
    // An empty prompt is a mistake of the caller's, which a system text must not hide.
    let has_prompt = request.unanswered().iter().any(|message| message.role != Role::System);
    if !request.unanswered().iter().filter(|message| !has_prompt || message.role != Role::System).any(asks) {
        return invalid("There is nothing to answer; end the messages with a user's text or a tool's result.");
    }
    match &request.tool_choice {
        ToolChoice::Required if request.tools.is_empty() => invalid("`tool_choice` requires a call; add a tool."),
        ToolChoice::Named(name) if request.tools.iter().all(|tool| tool.name != *name) => {
            invalid("`tool_choice` names a tool that is not in `tools`; add it.")
        }
        _ => Ok(()),
    }
}
