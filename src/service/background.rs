//! Turns that go on between the calls of an MCP client, which knows each by a session id.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;

use super::running::{Client, Running, Task};
use super::send::{SendOptions, SendRequest};
use super::sessions::SessionView;
use super::{FollowOptions, Reply, Selection, Service};
use crate::base::caller::{Caller, Interrupt, Progress};
use crate::base::error::{Code, Result};
use crate::store::{self, Status};

pub struct Background {
    service: Service,
    /// A turn may be followed for this long.
    timeout: Duration,
    pub tasks: Running<Reply>,
}

impl Task<Reply> {
    /// Holds the prompt back, unless Send has been clicked.
    pub fn cancel_sending(&self) {
        let is_clicked = matches!(
            self.caller.progress(),
            Some(Progress::Sending { .. } | Progress::Sent { .. } | Progress::Thinking | Progress::Writing { .. })
        );
        if self.session_id().is_none() && !is_clicked {
            self.caller.interrupt(Interrupt::User);
        }
    }
}

impl Background {
    pub fn new(service: Service, timeout: Duration) -> Self {
        Self { service, timeout, tasks: Running::new(usize::MAX) }
    }

    /// An id is promised before there is a session, and the request may then join a session with another.
    pub fn stored_id(&self, id: String) -> String {
        self.tasks.join(&id).and_then(|task| task.session_id()).unwrap_or(id)
    }

    /// Gives the promised id, and the task that sends the prompt and waits for its answer.
    pub async fn ask(&self, selection: Selection, mut request: SendRequest) -> Result<(String, Client<Reply>)> {
        let id = store::new_session_id();
        request.send.session_id = Some(id.clone());
        let (service, promised_id, (caller, progress)) = (self.service.clone(), id.clone(), Caller::new(self.timeout));
        let work = |task: Task<Reply>| async move {
            let result = query(&service, &task, &selection, request, progress, &promised_id).await;
            if let (None, Some(session)) =
                (task.session_id(), result.as_ref().err().and_then(|error| error.session.as_ref()))
            {
                task.set_session_id(session.id.clone());
            }
            task.end(result);
            // Where the store has no session by the promised id, only this task can answer for it.
            if task.session_id() == Some(promised_id) { Duration::ZERO } else { SendOptions::default().lifetime }
        };
        Ok((id.clone(), self.tasks.start_or_join(id, caller, work).await?))
    }

    pub async fn wait(&self, selection: Selection, id: String) -> Result<Client<Reply>> {
        // Once a task has ended, the store knows more of its session than the task does.
        let is_current = |task: &Client<Reply>| task.state.borrow().outcome.is_none() || task.session_id().is_none();
        if let Some(task) = self.tasks.join(&id).filter(is_current) {
            return Ok(task);
        }
        let (service, id) = (self.service.clone(), self.stored_id(id));
        let work = |task: Task<Reply>| {
            let id = id.clone();
            task.set_session_id(id.clone());
            async move {
                task.end(service.poll(&task.caller, &selection, Some(&id), FollowOptions::default(), None).await);
                Duration::ZERO
            }
        };
        self.tasks.start_or_join(id.clone(), Caller::new(self.timeout).0, work).await
    }

    /// A prompt that is still on its way in is held back instead.
    pub async fn stop(&self, selection: Selection, id: String) -> Result<Client<Reply>> {
        let (service, sending, key) = (self.service.clone(), self.tasks.join(&id), format!("stop {id}"));
        let work = |task: Task<Reply>| {
            task.set_session_id(sending.as_ref().and_then(|sending| sending.session_id()).unwrap_or(id.clone()));
            async move {
                if let Some(sending) = sending.as_ref().filter(|sending| sending.session_id().is_none()) {
                    sending.caller.interrupt(Interrupt::User);
                    let (outcome, _) = sending.outcome().await;
                    if sending.session_id().is_none() {
                        task.end(outcome);
                        return Duration::ZERO;
                    }
                }
                let id = sending.and_then(|sending| sending.session_id()).unwrap_or(id);
                task.end(service.stop(&task.caller, &selection, Some(&id)).await);
                Duration::ZERO
            }
        };
        self.tasks.start_or_join(key, Caller::new(self.timeout).0, work).await
    }
}

/// One turn stays with the page from the click to the end, and so hears all of its stream.
async fn query(
    service: &Service,
    task: &Task<Reply>,
    selection: &Selection,
    request: SendRequest,
    mut progress: UnboundedReceiver<Progress>,
    promised_id: &str,
) -> Result<Reply> {
    let mut work = Box::pin(service.query(&task.caller, selection, request));
    let result = loop {
        tokio::select! {
        biased;
        Some(progress) = progress.recv() => if let Progress::Sent { session_id } = progress {
            task.set_session_id(session_id);
        },
        result = &mut work => break result,
        }
    };
    match result {
        Err(error) if error.code == Code::Interrupted && error.session.is_none() => Ok(Reply {
            session: SessionView::unstored(promised_id, task.caller.vendor(), Status::Stopped),
            receipt: None,
        }),
        result => result.inspect(|reply| task.set_session_id(reply.session.session_id.clone())),
    }
}
