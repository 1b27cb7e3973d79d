//! A server's turns. Each is a task that outlives the request that began it, so that a later request can join it.
//!
//! This is at most once within a process. Across processes the store decides, in `turn/send/join.rs` for commands and
//! in `model_api/retry.rs` for `serve`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;

use crate::base::caller::{Caller, Interrupt, lock};
use crate::base::error::{Cause, Code, Result};
use crate::base::remedy::Command;
use crate::base::warning::Warning;

/// The running turns, by a key that a request shares with those that are to join it.
pub struct Running<T> {
    tasks: Arc<Mutex<Tasks<T>>>,
    most: usize,
}

struct Tasks<T> {
    by_key: HashMap<String, Task<T>>,
    is_shutting_down: bool,
}

#[derive(Clone)]
pub struct Task<T> {
    pub caller: Caller,
    pub(super) state: watch::Sender<State<T>>,
}

pub(super) struct State<T> {
    pub session_id: Option<String>,
    pub outcome: Option<(Result<T>, Vec<Warning>)>,
    /// The prompt is on the page.
    pub is_sent: bool,
    pub clients: usize,
    pub is_delivered: bool,
    /// It takes no more clients. The same request waits until it is over, and then asks the store.
    pub is_closing: bool,
    pub is_over: bool,
}

/// A request that waits for a task. Dropping it leaves the task running.
pub struct Client<T>(Task<T>);

impl<T: Clone + Send + Sync + 'static> Running<T> {
    pub fn new(most: usize) -> Self {
        Self { tasks: Arc::new(Mutex::new(Tasks { by_key: HashMap::new(), is_shutting_down: false })), most }
    }

    pub(super) fn join(&self, key: &str) -> Option<Client<T>> {
        lock(&self.tasks).by_key.get(key).map(Client::of)
    }

    /// Joins the task of `key`, or starts `work` as that task. It gives the time for which the key stays after its end.
    pub(super) async fn start_or_join<F: Future<Output = Duration> + Send + 'static>(
        &self,
        key: String,
        caller: Caller,
        work: impl FnOnce(Task<T>) -> F,
    ) -> Result<Client<T>> {
        loop {
            let closing = {
                let mut tasks = lock(&self.tasks);
                match tasks.by_key.get(&key) {
                    _ if tasks.is_shutting_down => return Err(Code::Interrupted.because("The server is shutting down")),
                    Some(task) if task.state.borrow().is_closing => task.clone(),
                    Some(task) => return Ok(Client::of(task)),
                    None if tasks.by_key.len() >= self.most => {
                        return Err(Code::Usage.because("Too many turns are running").caused_by(Cause::TooManyTurns));
                    }
                    None => {
                        let (session_id, outcome, is_sent, clients, is_delivered, is_closing, is_over) =
                            Default::default();
                        let state = State { session_id, outcome, is_sent, clients, is_delivered, is_closing, is_over };
                        let task = Task { caller, state: watch::Sender::new(state) };
                        tasks.by_key.insert(key.clone(), task.clone());
                        let (client, work) = (Client::of(&task), work(task.clone()));
                        tokio::spawn(Listed { tasks: self.tasks.clone(), key, task }.run(work));
                        return Ok(client);
                    }
                }
            };
            closing.until(|state| state.is_over).await;
        }
    }

    /// Ends every wait, and leaves the turns that are on a page to go on.
    pub async fn interrupt_all(&self) {
        let running: Vec<Task<T>> = {
            let mut tasks = lock(&self.tasks);
            tasks.is_shutting_down = true;
            tasks.by_key.values().cloned().collect()
        };
        running.iter().for_each(|task| task.caller.interrupt(Interrupt::User));
        for task in running {
            task.until(|state| state.is_over).await;
        }
    }
}

/// However its work ends, dropping this takes the task off the list.
struct Listed<T> {
    tasks: Arc<Mutex<Tasks<T>>>,
    key: String,
    task: Task<T>,
}

impl<T> Listed<T> {
    async fn run(self, work: impl Future<Output = Duration>) {
        let memory = work.await;
        if !memory.is_zero() {
            self.task.state.send_modify(|state| state.is_over = true);
            tokio::time::sleep(memory).await;
        }
    }
}

impl<T> Drop for Listed<T> {
    fn drop(&mut self) {
        lock(&self.tasks).by_key.remove(&self.key);
        self.task.state.send_modify(|state| state.is_over = true);
    }
}

impl<T: Clone> Task<T> {
    pub(super) async fn until(&self, condition: impl Fn(&State<T>) -> bool) {
        // It fails only without a sender, and this is one.
        self.state.subscribe().wait_for(condition).await.ok();
    }

    pub fn session_id(&self) -> Option<String> {
        self.state.borrow().session_id.clone()
    }

    pub(super) fn set_session_id(&self, id: String) {
        self.state.send_modify(|state| state.session_id = Some(id));
    }

    /// A correction is sent later, and does not rename the task.
    pub(super) fn set_sent(&self, id: String) {
        self.state.send_if_modified(|state| {
            let is_first = !std::mem::replace(&mut state.is_sent, true);
            if is_first {
                state.session_id = Some(id);
            }
            is_first
        });
    }

    /// Returns once the prompt is on the page or the task has ended.
    pub async fn await_sending(&self) {
        self.until(|state| state.is_sent || state.outcome.is_some() || state.is_over).await;
    }

    pub(super) fn end(&self, result: Result<T>) {
        self.state.send_modify(|state| state.outcome = Some((result, self.caller.take_warnings())));
    }

    pub async fn outcome(&self) -> (Result<T>, Vec<Warning>) {
        self.until(|state| state.outcome.is_some() || state.is_over).await;
        let lost = || (Err(Code::Uncertain.because("The turn was lost").then_run(Command::ListSessions)), Vec::new());
        self.state.borrow().outcome.clone().unwrap_or_else(lost)
    }

    /// Gives `None` if the task ends before it has a session.
    pub async fn await_session_id(&self) -> Option<String> {
        self.until(|state| state.session_id.is_some() || state.outcome.is_some() || state.is_over).await;
        self.session_id()
    }
}

impl<T: Clone> Client<T> {
    fn of(task: &Task<T>) -> Self {
        task.state.send_modify(|state| state.clients += 1);
        Self(task.clone())
    }

    /// From now on the same request is a new turn.
    pub fn confirm_delivery(&self) {
        self.state.send_modify(|state| (state.is_delivered, state.is_closing) = (true, true));
    }
}

impl<T> std::ops::Deref for Client<T> {
    type Target = Task<T>;
    fn deref(&self) -> &Task<T> {
        &self.0
    }
}

impl<T> Drop for Client<T> {
    fn drop(&mut self) {
        self.state.send_modify(|state| state.clients -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_task_is_joined_while_it_is_remembered_and_is_then_forgotten() {
        let (running, minute) = (Running::new(1), Duration::from_secs(60));
        let start = async |key: &str, answer: u8| {
            let work = move |task: Task<u8>| async move {
                task.end(Ok(answer));
                minute
            };
            running.start_or_join(key.into(), Caller::new(minute).0, work).await?.outcome().await.0
        };
        assert_eq!((start("a", 1).await.unwrap(), start("a", 2).await.unwrap()), (1, 1));
        assert_eq!(start("b", 3).await.unwrap_err().cause, Some(Cause::TooManyTurns));
        tokio::time::sleep(2 * minute).await;
        assert!(running.join("a").is_none());
    }
}
