//! `ask`, `wait` and `stop`. Each turn is followed by a task of its own, and a call only watches that for a while.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::arguments::{Ask, OneSession};
use super::call::{Call, Output, usage};
use crate::base::caller::{Caller, Interrupt, Progress, lock};
use crate::base::error::{Code, Result, Sent, Warning};
use crate::base::wire_name;
use crate::service::send::{self, Destination, Input, SendOptions, SendRequest, Spec};
use crate::service::sessions::{SessionView, Status};
use crate::service::{FollowOptions, Reply};

/// Enough to find a mistake in the request, and to read an answer that is stored.
const SHORTEST_WAIT: Duration = Duration::from_millis(250);
/// How often a call passes on the progress of its task.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// By session id. `ask` promises that id before there is a session, and a task stays here after its end if the store
/// has none by that id.
#[derive(Clone, Default)]
pub struct Tasks(Arc<Mutex<HashMap<String, Task>>>);

#[derive(Clone)]
struct Task {
    caller: Caller,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    /// Set once the prompt is on the page. It is not the promised one if the request has joined an identical one.
    session_id: Option<String>,
    outcome: Option<(Result<Reply>, Vec<Warning>)>,
}

impl Task {
    fn new(timeout: Duration, session_id: Option<String>) -> Self {
        Self { caller: Caller::new(timeout).0, state: watch::Sender::new(State { session_id, outcome: None }) }
    }

    fn session_id(&self) -> Option<String> {
        self.state.borrow().session_id.clone()
    }

    fn end(&self, result: Result<Reply>) {
        let stored_id = result.as_ref().err().and_then(|error| error.session.as_ref()).map(|its| its.id.clone());
        self.state.send_modify(|state| {
            state.session_id = state.session_id.take().or(stored_id);
            state.outcome = Some((result, self.caller.take_warnings()));
        });
    }

    async fn outcome(&self) -> (Result<Reply>, Vec<Warning>) {
        let mut states = self.state.subscribe();
        loop {
            if let Some(outcome) = states.borrow_and_update().outcome.clone() {
                return outcome;
            }
            // It fails only without a sender, and this is one.
            states.changed().await.ok();
        }
    }
}

/// If an `ask` is dropped with this in it, its prompt is held back, unless Send has been clicked.
struct Cancellation<'a>(Option<&'a Task>);

impl Drop for Cancellation<'_> {
    fn drop(&mut self) {
        let Some(task) = self.0.filter(|task| task.session_id().is_none()) else { return };
        if !matches!(
            task.caller.progress(),
            Some(Progress::Sending { .. } | Progress::Thinking | Progress::Writing { .. })
        ) {
            task.caller.interrupt(Interrupt::User);
        }
    }
}

impl Tasks {
    fn get(&self, id: &str) -> Option<Task> {
        lock(&self.0).get(id).cloned()
    }

    /// The id by which the store knows a session.
    pub fn stored_id(&self, id: String) -> String {
        self.get(&id).and_then(|task| task.session_id()).unwrap_or(id)
    }

    fn spawn(&self, id: &str, task: &Task, work: impl Future<Output = Result<Reply>> + Send + 'static) {
        let (tasks, id, task) = (self.clone(), id.to_owned(), task.clone());
        lock(&tasks.0).insert(id.clone(), task.clone());
        tokio::spawn(async move {
            task.end(work.await);
            if task.session_id().as_ref() == Some(&id) {
                lock(&tasks.0).remove(&id);
            }
        });
    }

    /// Ends every wait, and leaves the turns that are on a page to go on.
    pub async fn interrupt_all(&self) {
        let tasks: Vec<Task> = lock(&self.0).values().cloned().collect();
        tasks.iter().for_each(|task| task.caller.interrupt(Interrupt::User));
        for task in tasks {
            drop(task.outcome().await);
        }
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
        let id = send::new_session_id();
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
                session_id: Some(id.clone()),
                ..SendOptions::default()
            },
            follow: FollowOptions::default(),
        };
        let (service, selection) = (self.service().clone(), self.selection(vendor));
        let task = Task::new(self.server.options.timeout, None);
        let (Task { caller, state }, promised_id) = (task.clone(), id.clone());
        self.server.tasks.spawn(&id, &task, async move {
            let sent = match service.send(&caller, &selection, request).await {
                Err(error) if error.code == Code::Interrupted && error.session.is_none() => {
                    let session = SessionView::unstored(&promised_id, caller.vendor(), Status::Stopped);
                    return Ok(Reply { session, receipt: None });
                }
                sent => sent?.session,
            };
            state.send_modify(|state| state.session_id = Some(sent.session_id.clone()));
            let reply =
                service.poll(&caller, &selection, Some(&sent.session_id), FollowOptions::default(), None).await?;
            Ok(Reply { session: SessionView { context: sent.context, ..reply.session }, ..reply })
        });
        let mut cancellation = Cancellation(Some(&task));
        let output = self.watch(&id, &task).await;
        cancellation.0 = None;
        output
    }

    pub(super) async fn wait(&self, OneSession { session_id }: OneSession) -> Result<Output> {
        let tasks = &self.server.tasks;
        // Once a task has ended, the store knows more of its session than the task does.
        let is_current = |task: &Task| task.state.borrow().outcome.is_none() || task.session_id().is_none();
        if let Some(task) = tasks.get(&session_id).filter(is_current) {
            return self.watch(&session_id, &task).await;
        }
        let id = tasks.stored_id(session_id);
        let task = tasks.get(&id).unwrap_or_else(|| {
            let task = Task::new(self.server.options.timeout, Some(id.clone()));
            let (service, selection) = (self.service().clone(), self.selection(None));
            let (caller, its_id) = (task.caller.clone(), id.clone());
            tasks.spawn(&id, &task, async move {
                service.poll(&caller, &selection, Some(&its_id), FollowOptions::default(), None).await
            });
            task
        });
        self.watch(&id, &task).await
    }

    pub(super) async fn stop(&self, OneSession { session_id }: OneSession) -> Result<Output> {
        let (service, selection, tasks) = (self.service().clone(), self.selection(None), self.server.tasks.clone());
        let task = Task::new(self.server.options.timeout, Some(tasks.stored_id(session_id.clone())));
        let (its_task, id) = (task.clone(), session_id.clone());
        tokio::spawn(async move {
            if let Some(sending) = tasks.get(&id).filter(|sending| sending.session_id().is_none()) {
                sending.caller.interrupt(Interrupt::User);
                let (outcome, _) = sending.outcome().await;
                if sending.session_id().is_none() {
                    return its_task.end(outcome);
                }
            }
            its_task.end(service.stop(&its_task.caller, &selection, Some(&tasks.stored_id(id))).await);
        });
        self.watch(&session_id, &task).await
    }

    /// Running out of time is no failure.
    async fn watch(&self, id: &str, task: &Task) -> Result<Output> {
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
