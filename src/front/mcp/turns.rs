//! `ask`, `wait` and `stop`. Each turn is followed by a task of its own, and a call only watches that for a while.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::arguments::{Ask, OneSession};
use super::call::{Call, Output, usage};
use crate::base::error::{Code, Result, Sent};
use crate::base::wire_name;
use crate::service::running::Task;
use crate::service::send::{self, Destination, Input, SendOptions, SendRequest, Spec};
use crate::service::sessions::{SessionView, Status};
use crate::service::{FollowOptions, Reply};

/// Enough to find a mistake in the request, and to read an answer that is stored.
const SHORTEST_WAIT: Duration = Duration::from_millis(250);
/// How often a call passes on the progress of its task.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// If an `ask` is dropped with this in it, its prompt is held back.
struct Cancellation<'a>(Option<&'a Task<Reply>>);

impl Drop for Cancellation<'_> {
    fn drop(&mut self) {
        self.0.into_iter().for_each(Task::cancel_sending);
    }
}

impl Call<'_> {
    pub(super) async fn ask(&self, arguments: Ask) -> Result<Output> {
        let Ask { prompt, vendor, conversation, model, effort, tool, temporary, context, files, again } = arguments;
        for (argument, name) in [("conversation", &conversation), ("model", &model), ("effort", &effort)] {
            name.as_deref().map(send::check_name).transpose().map_err(|why| usage(argument, why).before_sending())?;
        }
        let private = self.within_reach(|reach| {
            files.iter().try_for_each(|file| reach.check_file(file))?;
            reach.check_context(&context).map(|()| reach.private().to_vec())
        });

        let request = SendRequest {
            input: Input {
                text: Some(prompt),
                private: private.await?,
                context: context.iter().map(Spec::named).collect(),
                ..Input::default()
            },
            files,
            destination: Some(conversation.map_or(Destination::NewChat, Destination::Conversation)),
            send: SendOptions {
                model,
                effort,
                tool,
                is_temporary: temporary,
                again,
                as_is: self.server.options.as_is,

                ..SendOptions::default()
            },
            follow: FollowOptions::default(),
        };
        let (id, task) = self.server.turns.ask(self.selection(vendor), request).await?;
        let mut cancellation = Cancellation(Some(&task));
        let output = self.watch(&id, &task).await;
        cancellation.0 = None;
        output
    }

    pub(super) async fn wait(&self, OneSession { session_id }: OneSession) -> Result<Output> {
        let task = self.server.turns.wait(self.selection(None), session_id.clone()).await?;
        self.watch(&session_id, &task).await
    }

    pub(super) async fn stop(&self, OneSession { session_id }: OneSession) -> Result<Output> {
        let task = self.server.turns.stop(self.selection(None), session_id.clone()).await?;
        self.watch(&session_id, &task).await
    }

    /// Running out of time is no failure.
    async fn watch(&self, id: &str, task: &Task<Reply>) -> Result<Output> {
        let deadline = Instant::now() + self.caller.time_left().max(SHORTEST_WAIT);
        while Instant::now() < deadline {
            let outcome = timeout_at(deadline.min(Instant::now() + PROGRESS_INTERVAL), task.outcome()).await;
            task.caller.progress().into_iter().for_each(|progress| self.caller.report(progress));
            task.caller.vendor().into_iter().for_each(|vendor| self.caller.set_vendor(vendor));
            let Ok((result, warnings)) = outcome else { continue };
            self.caller.warn_all(warnings);
            match result {
                Err(error) if error.code == Code::Timeout && error.sent == Some(Sent::Yes) => break,
                result => return result.map(|reply| self.output(reply)),
            }
        }
        let unstored = || SessionView::unstored(id, task.caller.vendor(), Status::Polling);
        let session = match task.session_id() {
            Some(id) => self.service().show_session(&self.caller, &self.selection(None), &id).await?,
            None => unstored(),
        };
        Ok(self.output(Reply {
            session: SessionView { status: Status::Polling, answer_text: None, ..session },
            receipt: None,
        }))
    }

    fn output(&self, Reply { session, receipt }: Reply) -> Output {
        let (id, status) = (&session.session_id, wire_name(&session.status));
        let advice = format!("Call `wait` with the sessionId {id}, and do not ask again.");
        let mut text = match (&session.answer_text, &session.status, session.sent) {
            (Some(answer), ..) => answer.clone(),
            (None, Status::Polling, Sent::Yes) => format!("The answer is not finished. {advice}"),
            (None, Status::Polling, _) => format!("The prompt is still on its way to the page. {advice}"),
            (None, ..) => format!("Session {id} is {status}."),
        };
        let skipped =
            session.context.iter().flat_map(|context| &context.skipped).filter(|file| file.reason == "secret");
        text.extend(
            skipped.take(10).map(|file| format!("\n\nWarning: {} is a secret file, and was not sent.", file.path)),
        );
        let envelope = self.envelope(session);
        text.extend(envelope.warnings.iter().map(|warning| format!("\n\nWarning: {}", warning.message)));
        Output { structured: json!(envelope), text, receipt }
    }
}
