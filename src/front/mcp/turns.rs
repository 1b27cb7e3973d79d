//! `ask`, `wait` and `stop`. Each turn is followed by a task of its own, and a call only watches that for a while.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::arguments::{Ask, OneSession};
use super::call::{Call, Output, envelope, usage};
use crate::base::caller::Caller;
use crate::base::error::{Code, Error, Result, Sent};
use crate::base::wire_name;
use crate::front::envelope::Envelope;
use crate::service::comparison::Share;
use crate::service::running::Task;
use crate::service::send::{self, Destination, Input, SendOptions, SendRequest, Spec, Summary};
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
        let Ask { prompt, vendor, conversation, session_id, model, effort, tool, temporary, context, files, again } =
            arguments;
        for (argument, name) in [("conversation", &conversation), ("model", &model), ("effort", &effort)] {
            name.as_deref().map(send::check_name).transpose().map_err(|why| usage(argument, why).before_sending())?;
        }
        let destination = match (conversation, session_id) {
            (Some(_), Some(_)) => {
                return Err(usage("sessionId", "a `conversation` names the chat already").before_sending());
            }
            (Some(name), None) => Destination::Conversation(name),
            (None, Some(id)) => Destination::Session(self.server.turns.stored_id(id)),
            (None, None) => Destination::NewChat,
        };
        let named = context.iter().filter(|spec| !spec.starts_with('!')).map(Path::new);
        let place = self.place_of(&named.chain(files.iter().map(PathBuf::as_path)).collect::<Vec<_>>()).await?;
        let files: Vec<PathBuf> = files.iter().map(|file| place.resolve(file)).collect();
        let context: Vec<String> = context.iter().map(|spec| place.resolve_context(spec)).collect();
        files.iter().try_for_each(|file| place.reach.check_file(file))?;
        place.reach.check_context(&context)?;

        let request = SendRequest {
            input: Input {
                text: Some(prompt),
                private: place.reach.private().to_vec(),
                roots: place.roots,
                context: context.iter().map(Spec::named).collect(),
                ..Input::default()
            },
            files,
            schema: None,
            destination: Some(destination),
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
        let shares = self.service().divide(&self.caller, &self.selection(None), vendor.as_deref(), request).await;
        let mut shares = shares.map_err(Error::before_sending)?;
        match shares.pop_if(|share| share.name.is_none()) {
            Some(only) => Ok(self.output(&self.caller, self.ask_one(&self.caller, only).await?)),
            None => Ok(self.ask_each(shares).await),
        }
    }

    async fn ask_one(&self, caller: &Caller, Share { selection, request, .. }: Share) -> Result<Reply> {
        let (id, task) = self.server.turns.ask(selection, request).await?;
        let mut cancellation = Cancellation(Some(&task));
        let reply = self.watch(caller, &id, &task).await;
        cancellation.0 = None;
        reply
    }

    /// Each vendor has a session of its own, to wait for or to stop.
    async fn ask_each(&self, shares: Vec<Share>) -> Output {
        let each = shares.into_iter().map(|share| async {
            let name = share.name.clone().unwrap_or_default();
            let caller = self.caller.for_vendor(&name);
            share.selection.vendor.iter().for_each(|vendor| caller.set_vendor(vendor.clone()));
            let output = match self.ask_one(&caller, share).await {
                Ok(reply) => self.output(&caller, reply),
                Err(error) => Output::failure(&caller, &error),
            };
            Output { text: format!("# {name}\n\n{}", output.text), ..output }
        });
        let outputs = join_all(each).await;
        let results: Vec<&Value> = outputs.iter().map(|output| &output.structured).collect();
        let ok = results.iter().all(|result| result["ok"] == true);
        Output {
            structured: json!(Envelope { ok, ..self.envelope(json!({ "results": results })) }),
            text: outputs.iter().map(|output| output.text.as_str()).collect::<Vec<_>>().join("\n\n"),
            receipts: outputs.into_iter().flat_map(|output| output.receipts).collect(),
        }
    }

    pub(super) async fn wait(&self, OneSession { session_id }: OneSession) -> Result<Output> {
        let task = self.server.turns.wait(self.selection(None), session_id.clone()).await?;
        Ok(self.output(&self.caller, self.watch(&self.caller, &session_id, &task).await?))
    }

    pub(super) async fn stop(&self, OneSession { session_id }: OneSession) -> Result<Output> {
        let task = self.server.turns.stop(self.selection(None), session_id.clone()).await?;
        Ok(self.output(&self.caller, self.watch(&self.caller, &session_id, &task).await?))
    }

    /// Running out of time is no failure.
    async fn watch(&self, caller: &Caller, id: &str, task: &Task<Reply>) -> Result<Reply> {
        let deadline = Instant::now() + caller.time_left().max(SHORTEST_WAIT);
        while Instant::now() < deadline {
            let outcome = timeout_at(deadline.min(Instant::now() + PROGRESS_INTERVAL), task.outcome()).await;
            task.caller.progress().into_iter().for_each(|progress| caller.report(progress));
            task.caller.vendor().into_iter().for_each(|vendor| caller.set_vendor(vendor));
            let Ok((result, warnings)) = outcome else { continue };
            caller.warn_all(warnings);
            match result {
                Err(error) if error.code == Code::Timeout && error.sent == Some(Sent::Yes) => break,
                result => return result,
            }
        }
        let unstored = || SessionView::unstored(id, task.caller.vendor(), Status::Polling);
        let session = match task.session_id() {
            Some(id) => self.service().show_session(caller, &self.selection(None), &id).await?,
            None => unstored(),
        };
        Ok(Reply { session: SessionView { status: Status::Polling, answer_text: None, ..session }, receipt: None })
    }

    /// Some clients show their model only the text, and some only the structured content, so each has the advice.
    fn output(&self, caller: &Caller, Reply { mut session, receipt }: Reply) -> Output {
        let (id, status) = (&session.session_id, wire_name(&session.status));
        let waiting = format!("Call `wait` with the sessionId {id}, and do not ask again.");
        let state = match (&session.answer_text, &session.status, session.sent) {
            (Some(_), ..) => None,
            (None, Status::Polling, Sent::Yes) => Some(format!("The answer is not finished. {waiting}")),
            (None, Status::Polling, _) => Some(format!("The prompt is still on its way to the page. {waiting}")),
            (None, ..) => Some(format!("Session {id} is {status}.")),
        };
        session.context = session.context.map(Summary::shortened);
        let secrets =
            session.context.iter().flat_map(|context| &context.skipped).filter(|file| file.reason == "secret");
        let secrets = secrets.map(|file| format!("Warning: {} is a secret file, and was not sent.", file.path));
        let advice: Vec<String> = state.into_iter().chain(secrets).collect();
        session.advice = (!advice.is_empty()).then(|| advice.join("\n\n"));
        let envelope = envelope(caller, session);
        let warnings = envelope.warnings.iter().map(|warning| format!("Warning: {}", warning.message));
        let parts: Vec<String> = envelope.body.answer_text.clone().into_iter().chain(advice).chain(warnings).collect();
        Output { structured: json!(envelope), text: parts.join("\n\n"), receipts: Vec::from_iter(receipt) }
    }
}
