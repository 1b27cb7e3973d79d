//! `ask`, `wait` and `stop`. A prompt goes in on a task of its own, so that no call has to wait for that.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;
use tokio::sync::watch;
use tokio::time::timeout;

use super::arguments::{Ask, OneSession};
use super::call::{Call, Output};
use super::tools::usage;
use crate::caller::{Caller, Interrupt, lock};
use crate::error::{Code, Result};
use crate::service::send::{self, Destination, Input, Request, SendOptions};
use crate::service::sessions::{Status, View};
use crate::service::{FollowOptions, Reply};
use crate::wire_name;

/// Enough to find a mistake in the request, and to meet the session of an identical one.
const SHORTEST_WAIT: Duration = Duration::from_millis(250);

/// By the session id that was promised for it, each prompt that the store does not know by that id.
#[derive(Default)]
pub struct Sends(Mutex<HashMap<String, Send>>);

#[derive(Clone)]
struct Send {
    caller: Caller,
    /// Its session is another than the promised one if it has joined an identical request.
    outcome: watch::Receiver<Option<Result<View>>>,
}

impl Send {
    async fn outcome(&mut self) -> Result<View> {
        let outcome = self.outcome.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| Err(Code::Uncertain.because("The turn was lost").then_run("web-ai sessions list")))
    }
}

impl Sends {
    fn get(&self, session_id: &str) -> Option<Send> {
        lock(&self.0).get(session_id.trim()).cloned()
    }

    pub async fn interrupt_all(&self) {
        let sends: Vec<Send> = lock(&self.0).values().cloned().collect();
        sends.iter().for_each(|send| send.caller.interrupt(Interrupt::User));
        for mut send in sends {
            // Nobody is left to tell.
            send.outcome().await.ok();
        }
    }
}

impl Call<'_> {
    pub(super) async fn ask(&self, arguments: Ask) -> Result<Output> {
        let Ask { prompt, vendor, conversation, model, effort, context, files } = arguments;
        for (argument, name) in [("conversation", &conversation), ("model", &model), ("effort", &effort)] {
            name.as_deref().map(send::check_name).transpose().map_err(|why| usage(argument, why).before_sending())?;
        }
        let context = self.within_reach(|reach| {
            files.iter().try_for_each(|file| reach.check_file(file))?;
            reach.check_context(&context)
        });
        let promised_id = send::new_session_id();
        let request = Request {
            input: Input { text: Some(prompt), context: context.await?, ..Input::default() },
            files,
            destination: conversation.map_or(Destination::NewChat, Destination::Conversation),
            send: SendOptions { model, effort, session_id: Some(promised_id.clone()), ..SendOptions::default() },
            follow: FollowOptions::default(),
        };
        let (service, selection) = (self.service().clone(), self.selection(vendor));
        let (sender, outcome) = watch::channel(None);
        let send = Send { caller: self.caller.with_timeout(self.server.options.timeout), outcome };
        lock(&self.server.sends.0).insert(promised_id.clone(), send.clone());
        let caller = send.caller.clone();
        tokio::spawn(async move {
            sender.send_replace(Some(service.send(&caller, &selection, request).await.map(|reply| reply.session)));
        });
        self.await_send(&promised_id, send).await
    }

    pub(super) async fn wait(&self, OneSession { session_id }: OneSession) -> Result<Output> {
        match self.server.sends.get(&session_id) {
            Some(send) => self.await_send(&session_id, send).await,
            None => self.await_answer(&session_id).await.map(|reply| self.output(reply)),
        }
    }

    pub(super) async fn stop(&self, OneSession { mut session_id }: OneSession) -> Result<Output> {
        if let Some(mut send) = self.server.sends.get(&session_id) {
            send.caller.interrupt(Interrupt::User);
            session_id = match self.caller.bounded(send.outcome()).await {
                Ok(sent) => sent.session_id,
                Err(error) => match &error.session {
                    Some(session) => session.id.clone(),
                    None if error.code == Code::Interrupted => {
                        let session = View::unstored(&session_id, send.caller.vendor(), Status::Stopped);
                        return Ok(self.output(Reply { session, receipt: None }));
                    }
                    None => return Err(error),
                },
            };
        }
        Ok(self.output(self.service().stop(&self.caller, &self.selection(None), Some(&session_id)).await?))
    }

    async fn await_send(&self, promised_id: &str, mut send: Send) -> Result<Output> {
        let sent = timeout(self.caller.time_left().max(SHORTEST_WAIT), send.outcome()).await;
        self.caller.warn_all(send.caller.take_warnings());
        let Ok(sent) = sent else {
            let session = View::unstored(promised_id, send.caller.vendor(), Status::Polling);
            return Ok(self.output(Reply { session, receipt: None }));
        };
        // From here on the store knows the promised session, and more of it than this outcome does.
        let stored =
            sent.as_ref().map_or_else(|error| error.session.as_ref().map(|its| &its.id), |its| Some(&its.session_id));
        if stored.is_some_and(|id| id == promised_id) {
            lock(&self.server.sends.0).remove(promised_id);
        }
        let View { session_id, context, .. } = sent?;
        let mut reply = self.await_answer(&session_id).await?;
        reply.session.context = context;
        Ok(self.output(reply))
    }

    /// Running out of time is no failure.
    async fn await_answer(&self, session_id: &str) -> Result<Reply> {
        let (service, selection) = (self.service(), self.selection(None));
        match service.poll(&self.caller, &selection, Some(session_id), FollowOptions::default()).await {
            Err(error) if error.code == Code::Timeout => {
                let session = service.show_session(&self.caller, &selection, session_id).await?;
                Ok(Reply { session: View { status: Status::Polling, answer_text: None, ..session }, receipt: None })
            }
            reply => reply,
        }
    }

    fn output(&self, Reply { session, receipt }: Reply) -> Output {
        let (id, status) = (&session.session_id, wire_name(&session.status));
        let mut text = match (&session.answer_text, &session.status) {
            (Some(answer), _) => answer.clone(),
            (None, Status::Polling) => {
                format!("The answer is not finished. Call `wait` with the sessionId {id}, and do not ask again.")
            }
            (None, _) => format!("Session {id} is {status}."),
        };
        let skipped =
            session.context.iter().flat_map(|context| &context.skipped).filter(|file| file.reason == "secret");
        text.extend(skipped.map(|file| format!("\n\nWarning: {} is a secret file, and was not sent.", file.path)));
        let envelope = self.envelope(session);
        text.extend(envelope.warnings.iter().map(|warning| format!("\n\nWarning: {}", warning.message)));
        Output { structured: json!(envelope), text, receipt }
    }
}
