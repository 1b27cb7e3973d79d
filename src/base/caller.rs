//! Whoever asked for a piece of work: how long they wait, whether they have interrupted it, and what they are told.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, Span};

use super::error::{Code, Error, Result};
use super::remedy::Remedy;
use super::timeline::Timeline;
use super::warning::Warning;

/// What the work is doing now. A front end renders these, as the command line does with its spinner.
#[derive(Debug, Clone, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Progress {
    /// Chrome may be asking the person to allow the connection.
    AwaitingApproval,
    /// `connect` waits for the person to switch debugging on, at this page of this browser.
    AwaitingSwitch {
        browser: &'static str,
        page: &'static str,
    },
    /// A completion has its session, which may be an earlier one or not stored yet.
    Admitted {
        session_id: String,
    },
    /// `--continue` has chosen this chat. It is named to a person only, since it quotes a prompt.
    Continuing {
        chat: String,
    },
    /// Another turn in the same chat goes first.
    Queued,
    Loading,
    /// Something stands between us and the chat, and this is what would clear it.
    Blocked {
        advice: &'static str,
    },
    Typing,
    Uploading,
    /// The vendor's pace allows no further prompt yet.
    Pacing,
    /// `learn` or `repair` is about to send prompts that nobody typed.
    SendingTestTurns {
        at_most: usize,
    },
    /// The session is stored, and Send is about to be clicked.
    Sending {
        session_id: String,
    },
    /// The prompt is on the page as this session, which may be an earlier one.
    Sent {
        session_id: String,
    },
    Thinking,
    Researching,
    /// A chat that the user has named.
    Reading {
        messages: usize,
    },
    /// The images and files of the answer.
    Saving,
    Writing {
        chars: usize,
        /// The end of the answer so far, as plain text.
        newest_text: String,
    },
    /// Standard input has not ended yet.
    AwaitingInput,
    /// Of one of several vendors that are asked side by side.
    OfVendor(String, Box<Progress>),
}

/// A few words for a person, with nothing of the prompt or the answer in them.
impl std::fmt::Display for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::AwaitingApproval => {
                f.write_str("Waiting for Chrome: press Allow in its window to approve the connection.")
            }
            Self::AwaitingSwitch { browser, page } => {
                write!(
                    f,
                    "In {browser}, open {page} and tick \"Allow remote debugging for this browser instance\".\nThen press Allow when it asks."
                )
            }
            Self::SendingTestTurns { at_most } => {
                write!(f, "Sending up to {at_most} short test prompts, which stay in the site's history.")
            }
            Self::Admitted { session_id } => write!(f, "session {session_id}"),
            Self::Continuing { .. } => f.write_str("continuing a chat"),
            Self::Queued => f.write_str("waiting in line"),
            Self::Loading => f.write_str("loading"),
            Self::Blocked { advice } => f.write_str(advice),
            Self::Typing => f.write_str("typing"),
            Self::Uploading => f.write_str("uploading"),
            Self::Pacing => f.write_str("keeping the pace"),
            Self::Sending { session_id } => write!(f, "sending as session {session_id}"),
            Self::Sent { session_id } => write!(f, "sent as session {session_id}"),
            Self::Researching => f.write_str("researching"),
            Self::Reading { messages } => write!(f, "reading, {messages} messages"),
            Self::Saving => f.write_str("saving files"),
            Self::Thinking => f.write_str("thinking"),
            Self::Writing { chars, .. } => write!(f, "writing, {chars} characters"),
            Self::AwaitingInput => f.write_str("Waiting for piped input to end."),
            Self::OfVendor(vendor, progress) => write!(f, "{vendor}: {progress}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interrupt {
    /// Ctrl-C.
    User,
    #[cfg(unix)]
    Terminate,
}

impl Interrupt {
    pub fn code(self) -> Code {
        match self {
            Self::User => Code::Interrupted,
            #[cfg(unix)]
            Self::Terminate => Code::Terminated,
        }
    }
}

/// One per request. Its clones are the same caller.
#[derive(Clone)]
pub struct Caller {
    deadline: Arc<Mutex<Instant>>,
    interrupt: watch::Sender<Option<Interrupt>>,
    progress: mpsc::UnboundedSender<Progress>,
    warnings: Arc<Mutex<Vec<Warning>>>,
    /// The next write to a session takes these along.
    notes: Arc<Mutex<Timeline>>,
    state: Arc<Mutex<State>>,
    /// The session of its prompt, once that is on the page.
    sent: watch::Sender<Option<String>>,
    /// Each running cleanup holds a receiver.
    cleanups: watch::Sender<()>,
    /// This names its vendor if the request asks several.
    one_of_several: Option<String>,
    /// It tells the lines of one request from those of others in the log.
    span: Span,
}

#[derive(Default)]
struct State {
    last_progress: Option<Progress>,
    vendor: Option<String>,
    obstacle: Option<Error>,
}

/// Every value behind these locks is whole between two statements, so a panic elsewhere does not spoil it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Caller {
    /// The receiver may be dropped by a front end that shows no progress.
    pub fn new(timeout: Duration) -> (Self, mpsc::UnboundedReceiver<Progress>) {
        static REQUESTS: AtomicUsize = AtomicUsize::new(1);
        let (progress, events) = mpsc::unbounded_channel();
        let caller = Self {
            deadline: Arc::new(Mutex::new(Instant::now() + timeout)),
            interrupt: watch::Sender::default(),
            progress,
            warnings: Arc::default(),
            notes: Arc::default(),
            state: Arc::default(),
            sent: watch::Sender::default(),
            cleanups: watch::Sender::default(),
            one_of_several: None,
            span: tracing::error_span!("request", number = REQUESTS.fetch_add(1, Ordering::Relaxed)),
        };
        (caller, events)
    }

    /// The same caller, for work on somebody else's session, whose warnings and notes are not theirs.
    pub fn without_warnings(&self) -> Self {
        Self { warnings: Arc::default(), notes: Arc::default(), ..self.clone() }
    }

    /// The same caller, for the part of a request that goes to one of several vendors.
    pub fn for_vendor(&self, vendor: &str) -> Self {
        Self {
            deadline: Arc::new(Mutex::new(self.deadline())),
            state: Arc::default(),
            sent: watch::Sender::default(),
            cleanups: watch::Sender::default(),
            one_of_several: Some(vendor.to_owned()),
            span: tracing::error_span!(parent: &self.span, "vendor", name = vendor),
            ..self.without_warnings()
        }
    }

    fn deadline(&self) -> Instant {
        *lock(&self.deadline)
    }

    /// Lets the work go on for at least this long from now.
    pub fn extend(&self, duration: Duration) {
        let later = self.deadline().max(Instant::now() + duration);
        *lock(&self.deadline) = later;
    }

    pub fn time_left(&self) -> Duration {
        self.deadline().saturating_duration_since(Instant::now())
    }

    /// Ends the work as its deadline would: it cleans up, and its error says where the session stands.
    pub fn interrupt(&self, interrupt: Interrupt) {
        self.interrupt.send_replace(Some(interrupt));
    }

    pub fn check_not_interrupted(&self) -> Result<()> {
        self.interrupt.borrow().map_or(Ok(()), |interrupt| Err(rerun(interrupt.code())))
    }

    /// Fails if the caller waits no longer.
    pub fn check(&self) -> Result<()> {
        self.check_not_interrupted()?;
        if self.time_left().is_zero() { Err(rerun(Code::Timeout)) } else { Ok(()) }
    }

    /// Runs `work` until it ends, the deadline passes or the caller interrupts. In the last two cases it is dropped.
    pub async fn bounded<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = Box::pin(work.instrument(self.span.clone()));
        let mut interrupts = self.interrupt.subscribe();
        loop {
            self.check_not_interrupted()?;
            tokio::select! {
                biased;
                _ = interrupts.changed() => {}
                result = &mut work => return result,
                () = sleep_until(self.deadline()) => if self.time_left().is_zero() {
                    return Err(lock(&self.state).obstacle.take().unwrap_or_else(|| rerun(Code::Timeout)));
                }
            }
        }
    }

    /// Reads input on a thread of its own, since a pipe that never closes must not outlast the deadline.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let task = tokio::task::spawn_blocking(work);
        let failed = |cause| Code::InputInvalid.because(format!("The input could not be read ({cause})."));
        self.bounded(async { task.await.map_err(failed)? }).await
    }

    /// For a wait that knows what it waits for, and so can say more than that time ran out.
    pub fn obstacle(&self) -> Obstacle<'_> {
        Obstacle(self)
    }

    pub fn report(&self, progress: Progress) {
        if let Progress::Sent { session_id } = &progress {
            self.sent.send_replace(Some(session_id.clone()));
        }
        let last = lock(&self.state).last_progress.replace(progress.clone());
        let name: &str = (&progress).into();
        if last.as_ref().map(<&str>::from) != Some(name) {
            self.note(name.into());
        }
        if last.as_ref() != Some(&progress) {
            let progress = match &self.one_of_several {
                Some(vendor) => Progress::OfVendor(vendor.clone(), Box::new(progress)),
                None => progress,
            };
            // Nobody has to listen.
            self.progress.send(progress).ok();
        }
    }

    /// Gives the session's id once a prompt is on the page, which may be never.
    pub async fn await_sent(&self) -> String {
        let id = self.sent.subscribe().wait_for(Option::is_some).await.map(|id| id.clone());
        id.ok().flatten().expect("this caller holds the sender")
    }

    /// Adds a line to the log, and to the timeline of the caller's session.
    pub fn note(&self, what: String) {
        tracing::info!(parent: &self.span, "{what}");
        lock(&self.notes).note(what);
    }

    pub fn take_notes(&self) -> Timeline {
        std::mem::take(&mut lock(&self.notes))
    }

    /// Gives the latest progress that was reported.
    pub fn progress(&self) -> Option<Progress> {
        lock(&self.state).last_progress.clone()
    }

    pub fn warn(&self, warning: Warning) {
        let mut warnings = lock(&self.warnings);
        if !warnings.contains(&warning) {
            tracing::warn!(parent: &self.span, code = warning.code(), "warning");
            warnings.push(warning);
        }
    }

    pub fn warn_all(&self, warnings: impl IntoIterator<Item = Warning>) {
        warnings.into_iter().for_each(|warning| self.warn(warning));
    }

    pub fn take_warnings(&self) -> Vec<Warning> {
        std::mem::take(&mut lock(&self.warnings))
    }

    pub fn set_vendor(&self, vendor: String) {
        lock(&self.state).vendor = Some(vendor);
    }

    /// The vendor that the request turned out to be about, if it got that far.
    pub fn vendor(&self) -> Option<String> {
        lock(&self.state).vendor.clone()
    }

    /// For guards, whose `drop` cannot wait. The cleanup runs to its end even if the request is dropped.
    pub fn spawn_cleanup(&self, cleanup: impl Future<Output = ()> + Send + 'static) {
        // Without a runtime the process is ending, and the connection is gone too.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let running = self.cleanups.subscribe();
            runtime.spawn(async move {
                cleanup.await;
                drop(running);
            });
        }
    }

    pub async fn await_cleanups(&self) {
        self.cleanups.closed().await;
    }
}

/// While it is set, running out of time gives this error instead of a plain timeout.
pub struct Obstacle<'a>(&'a Caller);

impl Obstacle<'_> {
    pub fn set(&self, error: Option<Error>) {
        lock(&self.0.state).obstacle = error;
    }
}

impl Drop for Obstacle<'_> {
    fn drop(&mut self) {
        self.set(None);
    }
}

/// How a sentence about a wait that was cut short begins.
pub fn why_cut_short(code: Code) -> &'static str {
    if code == Code::Timeout { "The timeout ran out" } else { "The wait was interrupted" }
}

/// A turn rewords this, since it knows whether there is a session to poll.
fn rerun(code: Code) -> Error {
    let remedy = if code == Code::Timeout { Remedy::RepeatForLonger } else { Remedy::Repeat };
    code.because(why_cut_short(code)).remedy(remedy).hint("rerun").stage("wait")
}
