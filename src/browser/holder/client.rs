//! A command's side of the holder: finding, starting, joining and stopping it.

use std::fs::File;
use std::future::ready;
use std::path::Path;
use std::pin::pin;

use chromiumoxide::error::CdpError;
use chromiumoxide::types::{CallId, MethodId};
use serde_json::Value;
use tokio::time::timeout;

use super::methods::REVISION;
use super::protocol::{HOLDER, Notice, Purpose, random_word};
use super::record::{Files, Record};
use super::upstream::{Headless, Job};
use crate::base::caller::{Caller, Progress};
use crate::base::error::{Error, Result};
use crate::base::home::{self, Home, state_io};
use crate::base::remedy::{Command, Remedy};
use crate::base::timing::{APPROVAL_NOTE_AFTER, BROWSER_TIMEOUT};
use crate::browser::miss::{Miss, unreachable};
use crate::browser::process::{self, Lifetime};
use crate::browser::transport::{Incoming, Transport, WebSocket};
use crate::browser::{Browser, BrowserId, Fault, Loss, Route};

/// The holder of one data folder, which may not be running.
pub struct Holder<'a> {
    folder: &'a Path,
    files: Files,
}

/// How a holder that was asked to stop has answered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Stopped,
    WasNotRunning,
    InUse,
}

impl<'a> Holder<'a> {
    pub fn of(folder: &'a Path, home: &Home) -> Self {
        Self { folder, files: Files::of(folder, home) }
    }

    /// `None` if it is not running.
    pub fn route(&self) -> Result<Option<Route>> {
        Ok(self.files.read()?.map(|record| record.route))
    }

    pub fn is_connected(&self) -> Result<bool> {
        Ok(self.files.read()?.is_some_and(|record| record.is_connected))
    }

    /// Returns once a holder listens, which may be one that another command has started meanwhile.
    pub async fn start(&self, own_program: &Path, headless: Option<Headless>) -> Result<()> {
        let io = |cause| state_io(&self.files.0, cause);
        home::create_private_dir(&self.files.0)?;
        let start_lock = home::open_private_file(&self.files.start_lock())?;
        home::lock(&start_lock, &self.files.0).await?;
        if self.files.read()?.is_some() {
            return Ok(());
        }
        home::remove_if_present(&self.files.record())?;
        let job = Job { folder: self.folder.to_owned(), files: self.files.0.clone(), headless };
        let (arguments, log) = (job.arguments().map_err(|cause| io(cause.into()))?, self.files.log());
        let not_started = |cause: String| {
            let message = format!("The background process that holds the connection did not start ({cause})");
            unreachable(&self.id(), "holder-not-started", message).ask_user()
        };
        let spawned =
            process::spawn(own_program, &arguments, File::create(&log).map_err(io)?, None, Lifetime::Background);
        let mut child = spawned.map_err(|cause| not_started(format!("{}: {cause}", own_program.display())))?;
        let listening = process::await_start(&mut child, || ready(self.files.record().exists().then_some(()))).await;
        process::reap_later(child);
        listening?.ok_or_else(|| not_started(process::last_words(&log)))
    }

    /// Waits for as long as the holder waits for the person. Gives `None` if there is no holder, or it has just ended.
    pub async fn join(&self, caller: &Caller) -> Result<Option<Browser>> {
        let Some(record) = self.files.read()? else { return Ok(None) };
        if record.revision < REVISION {
            return self.replace(&record).await.map(|()| None);
        }
        let Some(mut held) = self.open(&record, Purpose::Use).await? else { return Ok(None) };
        match self.await_turn(&mut held, &record, caller).await? {
            Some(Notice::Ready) => Ok(Some(Browser::over(held, record.route))),
            Some(Notice::Failed(miss)) => Err(miss.into_error(&self.id())),
            Some(Notice::Ended(Loss::Released)) if !record.is_connected => {
                Err(Fault::Disconnected(Loss::Released).into())
            }
            _ => Ok(None),
        }
    }

    async fn await_turn(&self, held: &mut Held, record: &Record, caller: &Caller) -> Result<Option<Notice>> {
        let mut notice = pin!(held.next_notice());
        if record.is_connected {
            return Ok(timeout(BROWSER_TIMEOUT, notice).await.map_err(|_| Fault::TimedOut)?);
        }
        if record.route == Route::Pipe {
            return Ok(notice.await);
        }
        let obstacle = caller.obstacle();
        obstacle.set(Some(Miss::Unanswered.into_error(&self.id())));
        if let Ok(notice) = timeout(APPROVAL_NOTE_AFTER, &mut notice).await {
            return Ok(notice);
        }
        caller.report(Progress::AwaitingApproval);
        Ok(notice.await)
    }

    /// An older holder may refuse what this release sends. It is not stopped under a turn, or with a headless browser.
    async fn replace(&self, record: &Record) -> Result<()> {
        let older = "An older release of web-ai holds this browser";
        if record.route == Route::Pipe {
            return Err(unreachable(&self.id(), "holder-outdated", older.into()).then_run(Command::Quit).ask_user());
        }
        if self.end(record, Purpose::StopIfIdle).await? == Ending::InUse {
            let message = format!("{older}, and is in use; let its turns end, or answer Chrome's dialog");
            return Err(unreachable(&self.id(), "holder-outdated", message)
                .remedy(Remedy::Repeat)
                .hint("wait-and-retry"));
        }
        Ok(())
    }

    /// Ends the connection, whoever is using it. A headless browser then quits.
    pub async fn stop(&self) -> Result<Ending> {
        match self.files.read()? {
            Some(record) => self.end(&record, Purpose::Stop).await,
            None => Ok(Ending::WasNotRunning),
        }
    }

    async fn end(&self, record: &Record, purpose: Purpose) -> Result<Ending> {
        let Some(mut held) = self.open(record, purpose).await? else { return Ok(Ending::WasNotRunning) };
        let notice = timeout(BROWSER_TIMEOUT, held.next_notice()).await.map_err(|_| self.silent(record))?;
        Ok(if notice == Some(Notice::InUse) { Ending::InUse } else { Ending::Stopped })
    }

    /// Nothing is sent until the other side has proved that it is the holder.
    async fn open(&self, record: &Record, purpose: Purpose) -> Result<Option<Held>> {
        let (challenge, purpose): (_, &str) =
            (random_word().map_err(|cause| state_io(&self.files.0, cause))?, purpose.into());
        let url = format!(
            "ws://127.0.0.1:{}/{purpose}/{challenge}/{}",
            record.port,
            record.secret.proof(purpose, &challenge)
        );
        let opening = async {
            let mut held = match WebSocket::open(&url).await {
                Ok(socket) => Held { socket, loss: Loss::HolderEnded },
                Err(CdpError::Ws(cause)) if Miss::of_handshake(&cause) == Miss::Forbidden => {
                    return Err(Miss::Forbidden.into_error(&self.id()));
                }
                Err(_) => return Ok(None),
            };
            let proof = held.next_notice().await;
            let is_holder =
                matches!(proof, Some(Notice::Proof(proof)) if record.secret.accepts(HOLDER, &challenge, &proof));
            Ok(is_holder.then_some(held))
        };
        timeout(BROWSER_TIMEOUT, opening).await.map_err(|_| self.silent(record))?
    }

    fn silent(&self, record: &Record) -> Error {
        let message = format!(
            "The web-ai process that holds this browser does not answer; end process {}, and try again.",
            record.pid
        );
        unreachable(&self.id(), "holder-silent", message).ask_user()
    }

    /// The error for a command that has joined in vain, time after time.
    pub fn out_of_reach(&self) -> Error {
        match self.files.read() {
            Ok(Some(record)) => self.silent(&record),
            Ok(None) => Fault::Disconnected(Loss::HolderEnded).into(),
            Err(error) => error,
        }
    }

    fn id(&self) -> BrowserId {
        BrowserId::DataDir(self.folder.to_owned())
    }
}

/// The connection to a holder.
struct Held {
    socket: WebSocket,
    /// A holder that ends in order says why. One that is killed cannot.
    loss: Loss,
}

impl Held {
    async fn next_notice(&mut self) -> Option<Notice> {
        match self.socket.receive().await? {
            Incoming::Event(event) => Notice::of(&event),
            Incoming::Reply(..) => None,
        }
    }
}

impl Transport for Held {
    fn send(&mut self, session: Option<&str>, method: MethodId, params: Value) -> Result<CallId, Fault> {
        self.socket.send(session, method, params)
    }

    async fn receive(&mut self) -> Option<Incoming> {
        let incoming = self.socket.receive().await?;
        if let Incoming::Event(event) = &incoming
            && let Some(Notice::Ended(loss)) = Notice::of(event)
        {
            self.loss = loss;
            return None;
        }
        Some(incoming)
    }

    fn loss(&self) -> Loss {
        self.loss
    }
}
