//! A web chat as a model: from a whole transcript with tools to the assistant's next message.
//!
//! | Step | File |
//! |---|---|
//! | A retry takes up the session of its first try | `retry.rs` |
//! | A transcript goes on in the chat that holds its beginning | `held_chat.rs` |
//! | What that chat lacks becomes one prompt | `prompt.rs`, `files.rs` |
//! | The answer becomes text and tool calls, or gets one correcting turn | `reply.rs`, `schemas.rs` |

mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod held_chat;
mod prompt;
mod reply;
pub mod request;
pub mod retry;
mod schemas;

use serde_json::json;

use self::files::Files;
use self::prompt::Held;
use self::reply::Problem;
use self::request::{Message, ModelRequest, Role, ToolChoice};
use self::schemas::Schemas;
use crate::base::caller::Progress;
use crate::base::error::{Code, Error, Result, Sent};
use crate::base::home::Home;
use crate::base::part::Tool;
use crate::base::remedy::Command;
use crate::base::warning::Warning;
use crate::profile::Profile;
use crate::prompt::Transcript;
use crate::prompt::replay::{Content, Lines};
use crate::store::{self, AnswerSource, Event, Served, Session, Source, Text};
use crate::turn::context::TurnContext;
use crate::turn::{self, Destination, FollowOptions, FollowUp, SendOptions, ServedAs, Until, failure};

/// A request that has been checked.
pub struct Completion {
    request: ModelRequest,
    /// The label to choose in the model picker.
    label: Option<String>,
    tool: Option<Tool>,
    schemas: Schemas,
    files: Files,
    lines: Lines,
    /// See [`ModelRequest::prefix_digests`].
    prefixes: Vec<String>,
    /// Equal for a request and its retries.
    pub identity: String,
    /// The same unless the client has given a key, which it may wrongly use for another request too.
    pub content: String,
    pub input_tokens: usize,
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
            files: Files::save(&request, home)?,
            lines: Lines::of(profile),
            prefixes,
            label,
            tool,
            request,
        })
    }

    /// Gives the assistant's message and the session that it is from.
    pub async fn run(&self, context: &TurnContext) -> Result<(Message, Session)> {
        let result = self.answer(context).await;
        if let Err(error) = &result
            && let Some(session) = error.session.as_ref().filter(|_| error.is_about_one_turn())
            && let Err(unstored) = retry::note_failure(&context.store, &session.id).await
        {
            context.caller.warn(Warning::from(&unstored));
        }
        result
    }

    async fn answer(&self, context: &TurnContext) -> Result<(Message, Session)> {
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
            // A failure that is known already can still get its own HTTP status.
            if !session.status.has_ended_without_answer() {
                caller.report(Progress::Admitted { session_id: session.id.clone() });
            }
            return turn::resume(context, session, FollowOptions::default()).await;
        }
        let session_id = store::new_session_id();
        let held = caller.bounded(held_chat::find(context, self)).await.map_err(failure::without_session)?;
        let request = self.turn(&self.request.messages, held.as_ref().map(|(last, count)| (last, *count)), &session_id);
        request.check_size().map_err(Error::before_sending)?;
        caller.report(Progress::Admitted { session_id });
        turn::take(context, &request, Until::Answered).await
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
        let request = self.turn(&messages, Some((&session, messages.len() - 1)), &store::new_session_id());
        turn::take(context, &request, Until::Answered).await
    }

    /// `last` is the last session of a chat, with the number of `messages` that this chat holds.
    fn turn(&self, messages: &[Message], last: Option<(&Session, usize)>, session_id: &str) -> turn::TurnRequest {
        let content = |held| {
            let prompt = store::Message::new("user", prompt::write(&self.request, messages, held));
            let transcript = Transcript { system: String::new(), messages: vec![prompt] };
            Content { transcript, lines: self.lines, ..Content::default() }
        };
        let destination = last.map_or(Destination::NewChat, |(session, count)| {
            let held = Held { messages: count, tools: session.served.as_ref().map(|served| served.tools.as_str()) };
            let files = self.files.of(&messages[count..]);
            Destination::After(FollowUp { session_id: session.id.clone(), content: content(held), files })
        });
        let record = Served {
            identity: self.identity.clone(),
            content: self.content.clone(),
            tools: self.request.tools_digest(),
            is_correction: messages.len() > self.request.messages.len(),
            reply: None,
            is_delivered: false,
            failed_at: None,
        };
        turn::TurnRequest {
            content: content(Held::NOTHING),
            destination,
            follows_newest: false,
            files: self.files.of(messages),
            // Retries have been dealt with, by other rules than those of the command line.
            send: SendOptions {
                model: self.label.clone(),
                tool: self.tool.filter(|_| !record.is_correction),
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
    async fn read(&self, context: &TurnContext, session: Session) -> Result<Result<(Message, Session), Rejected>> {
        let answer =
            context.store.text(&session.id, Text::Answer).await?.ok_or_else(|| store::no_session(&session.id))?;
        let is_drawn_text = session.answer.source == AnswerSource::Drawn && self.schemas.format.is_none();
        let reply = match reply::read(&answer, &session.id, &self.request, &self.schemas) {
            // A client parses the text, and does not draw it.
            Ok(reply) if is_drawn_text => Message { text: crate::markdown::as_typed(&reply.text), ..reply },
            Ok(reply) => reply,
            Err(problem) => return Ok(Err(Rejected { session: Box::new(session), answer, problem })),
        };
        context.store.apply(&session.id, Event::Replied(reply.digest())).await.map(|session| Ok((reply, session)))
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
    let asks = |message: &Message| match message.role {
        Role::User => !message.text.trim().is_empty() || !message.files.is_empty(),
        role => role == Role::Tool,
    };
    if !request.unanswered().iter().any(asks) {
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
