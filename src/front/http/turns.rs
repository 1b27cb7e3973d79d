//! The turns that are running. Each is a task that outlives its connection, so that a retry can join it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::timeout;

use super::refusal::Refusal;
use super::{App, MOST_WAITING};
use crate::base::caller::{Caller, Interrupt, Progress, lock};
use crate::base::error::{Code, Result};
use crate::service::complete::{Completed, Prepared};

/// A turn that has had no client for this long is stopped.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);
/// For pressing Stop, or storing a delivery.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Turns(Mutex<Running>);

#[derive(Default)]
struct Running {
    by_identity: HashMap<String, Turn>,
    is_shutting_down: bool,
}

#[derive(Clone)]
struct Turn {
    caller: Caller,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    session_id: Option<String>,
    progress: Option<Progress>,
    outcome: Option<Result<Completed, Refusal>>,
    clients: usize,
    is_delivered: bool,
    /// It takes no more clients. The same request waits until it is over, and then asks the store.
    is_closing: bool,
    is_over: bool,
}

pub fn too_many() -> Refusal {
    let message = format!("{MOST_WAITING} requests are waiting already; try again when one has ended.");
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, "http.too-many-requests", message).retry_after(Duration::from_secs(5))
}

impl Turns {
    pub async fn join_or_start(
        &self,
        app: &Arc<App>,
        prepared: Prepared,
        caller: Caller,
        progress: UnboundedReceiver<Progress>,
        place: OwnedSemaphorePermit,
    ) -> Result<Client, Refusal> {
        loop {
            let closing = {
                let mut running = lock(&self.0);
                match running.by_identity.get(&prepared.identity()) {
                    _ if running.is_shutting_down => return Err(Code::Interrupted.because("").into()),
                    Some(turn) if turn.state.borrow().is_closing => turn.clone(),
                    Some(turn) => return Ok(Client::of(turn, place)),
                    // Turns whose clients have left count too.
                    None if running.by_identity.len() >= MOST_WAITING => return Err(too_many()),
                    None => {
                        let turn = Turn { caller, state: watch::Sender::default() };
                        let (client, identity) = (Client::of(&turn, place), prepared.identity());
                        running.by_identity.insert(identity.clone(), turn.clone());
                        tokio::spawn(Task { app: app.clone(), identity, turn }.run(prepared, progress));
                        return Ok(client);
                    }
                }
            };
            closing.until(|state| state.is_over).await;
        }
    }

    /// Ends every wait, and leaves the turns themselves to go on.
    pub async fn interrupt_all(&self) {
        let turns: Vec<Turn> = {
            let mut running = lock(&self.0);
            running.is_shutting_down = true;
            running.by_identity.values().cloned().collect()
        };
        turns.iter().for_each(|turn| turn.caller.interrupt(Interrupt::User));
        for turn in turns {
            turn.until(|state| state.is_over).await;
        }
    }
}

impl Turn {
    async fn until(&self, condition: impl Fn(&State) -> bool) {
        // It fails only without a sender, and this is one.
        self.state.subscribe().wait_for(condition).await.ok();
    }

    async fn until_abandoned(&self) {
        loop {
            self.until(|state| state.clients == 0).await;
            if timeout(ABANDONED_AFTER, self.until(|state| state.clients > 0)).await.is_err() {
                return;
            }
        }
    }
}

/// A request that waits for a turn. It is dropped when its connection closes.
pub struct Client {
    turn: Turn,
    _place: OwnedSemaphorePermit,
}

impl Client {
    fn of(turn: &Turn, place: OwnedSemaphorePermit) -> Self {
        turn.state.send_modify(|state| state.clients += 1);
        Self { turn: turn.clone(), _place: place }
    }

    /// Fails if the turn does before it has a session.
    pub async fn session_id(&mut self) -> Result<String, Refusal> {
        self.turn.until(|state| state.session_id.is_some() || state.outcome.is_some()).await;
        let known = self.turn.state.borrow().session_id.clone();
        match known {
            Some(session_id) => Ok(session_id),
            None => self.outcome().await.map(|completed| completed.session_id),
        }
    }

    pub async fn outcome(&mut self) -> Result<Completed, Refusal> {
        self.turn.until(|state| state.outcome.is_some() || state.is_over).await;
        let lost = || Refusal::from(Code::Uncertain.because("The turn was lost").then_run("web-ai sessions list"));
        self.turn.state.borrow().outcome.clone().unwrap_or_else(|| Err(lost()))
    }

    pub fn progress(&self) -> Progress {
        self.turn.state.borrow().progress.clone().unwrap_or(Progress::Loading)
    }

    /// From now on the same request is a new turn.
    pub fn confirm_delivery(&self) {
        self.turn.state.send_modify(|state| (state.is_delivered, state.is_closing) = (true, true));
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.turn.state.send_modify(|state| state.clients -= 1);
    }
}

/// Runs one turn. However it ends, dropping it takes the turn off the list.
struct Task {
    app: Arc<App>,
    identity: String,
    turn: Turn,
}

impl Task {
    async fn run(self, prepared: Prepared, progress: UnboundedReceiver<Progress>) {
        let (options, state) = (&self.app.options, &self.turn.state);
        let outcome = self.follow(prepared, progress).await;
        let is_abandoned = state.borrow().is_closing;
        (options.log)(&match &outcome {
            Ok(completed) => format!("answered by session {}", completed.session_id),
            Err(_) if is_abandoned => "leaving a turn whose client has left".to_owned(),
            Err(error) => format!("failed: {}", error.code),
        });
        state.send_modify(|state| {
            state.is_closing |= outcome.is_err();
            state.outcome = Some(outcome.clone().map_err(Refusal::from));
        });
        self.turn.until(|state| state.clients == 0 || state.is_delivered).await;
        state.send_modify(|state| state.is_closing = true);

        let (is_delivered, (caller, _)) = (state.borrow().is_delivered, Caller::new(CLOSING_TIMEOUT));
        let closed = match outcome {
            Ok(completed) if is_delivered => options.service.confirm_completion(&caller, &completed.session_id).await,
            Err(error) => match error.session.as_ref().filter(|session| is_abandoned && session.is_open) {
                Some(session) => options.service.abandon(&caller, &session.id).await,
                None => Ok(()),
            },
            Ok(_) => Ok(()),
        };
        if let Err(error) = closed {
            (options.log)(&format!("warning: {error}"));
        }
    }

    async fn follow(&self, prepared: Prepared, mut progress: UnboundedReceiver<Progress>) -> Result<Completed> {
        let Turn { caller, state } = &self.turn;
        let mut work = Box::pin(self.app.options.service.complete(caller, prepared));
        let mut abandoned = Box::pin(self.turn.until_abandoned());
        loop {
            let is_closing = state.borrow().is_closing;
            tokio::select! {
                biased;
                Some(progress) = progress.recv() => self.publish(progress),
                outcome = &mut work => return outcome,
                () = &mut abandoned, if !is_closing => {
                    state.send_modify(|state| state.is_closing = true);
                    caller.interrupt(Interrupt::User);
                }
            }
        }
    }

    fn publish(&self, progress: Progress) {
        if progress == Progress::AwaitingApproval {
            (self.app.options.log)(&progress.to_string());
        }
        self.turn.state.send_modify(|state| match progress {
            Progress::Admitted { session_id } => state.session_id = Some(session_id),
            progress => state.progress = Some(progress),
        });
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        lock(&self.app.turns.0).by_identity.remove(&self.identity);
        self.turn.state.send_modify(|state| state.is_over = true);
    }
}
