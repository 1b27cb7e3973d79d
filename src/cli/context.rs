//! What every command shares: the flags and environment resolved once, the deadline, and signals.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use super::output::{Document, Outcome};
use crate::chrome::BrowserId;
use crate::duration;
use crate::error::{Code, Error, Result, Sent, Warning};
use crate::home::Home;
use crate::profile::{self, Profile};
use crate::store::Store;

const LONG_TIMEOUT: Duration = Duration::from_secs(20 * 60);
const SHORT_TIMEOUT: Duration = Duration::from_secs(5 * 60);

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Globals {
    /// chatgpt, gemini, grok, muse, claude or a profile of your own [default: the session's, else chatgpt]
    #[arg(long, global = true, value_name = "NAME")]
    vendor: Option<String>,
    /// Chrome's debugging address: PORT, HOST:PORT, http://… or ws://… [env: WEB_AI_CDP]
    #[arg(long, global = true, value_name = "ADDRESS")]
    cdp: Option<String>,
    /// Chrome's data folder [env: WEB_AI_USER_DATA_DIR]
    #[arg(long, global = true, value_name = "DIR")]
    user_data_dir: Option<PathBuf>,
    /// Limit for the whole command; never ends a session [default: 20m for open, send, poll and query, else 5m]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration::parse)]
    timeout: Option<Duration>,
    /// Print exactly one JSON object, also on failure
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Context {
    pub home: Home,
    named_vendor: Option<String>,
    named_browser: Option<BrowserId>,
    /// The browser was named by a flag, which a suggested command has to repeat.
    is_browser_flagged: bool,
    deadline: Instant,
    vendor_in_use: RefCell<Option<String>>,
    warnings: RefCell<Vec<Warning>>,
    signals: tokio::sync::Mutex<Option<Signals>>,
}

impl Context {
    pub fn new(globals: Globals, is_long: bool) -> Result<Self> {
        let deadline = Instant::now() + globals.timeout.unwrap_or(if is_long { LONG_TIMEOUT } else { SHORT_TIMEOUT });
        let is_browser_flagged = globals.cdp.is_some() || globals.user_data_dir.is_some();
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let named = match is_browser_flagged {
            true => (globals.cdp, globals.user_data_dir),
            false => (
                variable("WEB_AI_CDP").map(|text| text.to_string_lossy().into_owned()),
                variable("WEB_AI_USER_DATA_DIR").map(PathBuf::from),
            ),
        };
        let named_browser = match named {
            (Some(_), Some(_)) => {
                return Err(Code::Usage.because(
                    "Both a debugging address and a data folder are set; give --cdp or --user-data-dir alone.",
                ));
            }
            (Some(address), _) => Some(BrowserId::from_address(&address)?),
            (_, Some(folder)) => Some(BrowserId::from_data_dir(&folder)?),
            _ => None,
        };
        Ok(Self {
            home: Home::locate()?,
            named_vendor: globals.vendor.map(|name| name.trim().to_lowercase()),
            named_browser,
            is_browser_flagged,
            deadline,
            vendor_in_use: RefCell::default(),
            warnings: RefCell::default(),
            signals: tokio::sync::Mutex::default(),
        })
    }

    pub fn named_vendor(&self) -> Option<&str> {
        self.named_vendor.as_deref()
    }

    /// The vendor to narrow a list to, checked so that a typo does not pass for an empty list.
    pub fn vendor_filter(&self) -> Result<Option<&str>> {
        self.named_vendor().map(|name| profile::user_path(&self.home, name).map(|_| name)).transpose()
    }

    /// `bound` is the vendor of the session or conversation in hand, if there is one.
    pub fn profile(&self, bound: Option<&str>) -> Result<Rc<Profile>> {
        let name = bound.or(self.named_vendor()).unwrap_or(profile::DEFAULT);
        if self.named_vendor().is_some_and(|named| named != name) {
            return Err(
                Code::Usage.because(format!("That session or conversation is with {name}; leave --vendor out."))
            );
        }
        self.vendor_in_use.replace(Some(crate::redact::shorten(name, 40)));
        profile::load(&self.home, name).map(Rc::new)
    }

    /// The vendor whose page `url` is, when none was named.
    pub fn vendor_at(&self, url: Option<&str>) -> Result<Option<String>> {
        let Some(url) = url.filter(|_| self.named_vendor.is_none()) else { return Ok(None) };
        Ok(profile::names(&self.home)?
            .into_iter()
            .find(|name| profile::load(&self.home, name).is_ok_and(|profile| profile.owns(url))))
    }

    /// `bound` is the browser of the session or conversation in hand, and no other may stand in for it.
    pub fn browser(&self, bound: Option<&BrowserId>) -> Result<BrowserId> {
        match (&self.named_browser, bound) {
            (Some(named), Some(bound)) if !named.is_same(bound) => Err(bound.refuse(named)),
            // A folder outlasts a restart, and a port does not.
            (_, Some(folder @ BrowserId::DataDir(_))) => Ok(folder.clone()),
            (Some(browser), _) | (None, Some(browser)) => Ok(browser.clone()),
            (None, None) => BrowserId::default_for(&self.home),
        }
    }

    pub fn named_browser(&self) -> Option<&BrowserId> {
        self.named_browser.as_ref()
    }

    /// The flags that make a suggested command reach the same vendor and browser.
    pub fn flags(&self, vendor: &str) -> String {
        let browser = self.named_browser.as_ref().filter(|_| self.is_browser_flagged);
        format!("--vendor {vendor}{}", browser.map(|browser| format!(" {}", browser.flag())).unwrap_or_default())
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Runs `work` until it ends, time runs out or a signal arrives.
    pub async fn bounded<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut signals = self.signals.lock().await;
        let signals =
            match &mut *signals {
                Some(signals) => signals,
                empty => empty.insert(Signals::listen().map_err(|cause| {
                    Code::StateIo.because(format!("Cannot listen for signals ({cause}); try again."))
                })?),
            };
        tokio::select! {
            biased;
            code = signals.next() => Err(code.because("The command was interrupted")),
            result = Box::pin(work) => result,
            () = sleep_until(self.deadline) => Err(Code::Timeout.because("The timeout ran out")),
        }
    }

    /// Reads input on a thread of its own, since a pipe that never closes must not outlast the timeout.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let task = tokio::task::spawn_blocking(work);
        self.bounded(async {
            task.await.map_err(|cause| Code::InputInvalid.because(format!("The input could not be read ({cause}).")))?
        })
        .await
    }

    pub fn warn(&self, warnings: impl IntoIterator<Item = Warning>) {
        let mut all = self.warnings.borrow_mut();
        for warning in warnings {
            if !all.contains(&warning) {
                all.push(warning);
            }
        }
    }

    /// A command's result, with the warnings gathered so far.
    pub fn outcome(&self, ok: bool, body: impl Serialize, text: String) -> Outcome {
        Outcome::new(ok, body, text, self.warnings.take())
    }

    /// A result that is one text.
    pub fn document(&self, text: String) -> Outcome {
        self.outcome(true, Document { text: text.clone() }, text)
    }

    pub fn failure(&self, error: &Error) -> Outcome {
        let mut error = error.clone();
        // A command that was cut short without a session leaves nothing to poll.
        if error.session.is_none() && error.hint == "poll" {
            let longer = if error.code == Code::Timeout { " with a longer --timeout" } else { "" };
            error.message = format!("{}; run the command again{longer}.", error.message);
            error = error.hint("rerun").stage("wait");
        }
        let outcome = Outcome::failure(&error, self.vendor_in_use.take(), self.warnings.take());
        // Until its caller has heard how a sent prompt ended, running the command again must not send it again.
        let (home, was_sent) = (self.home.clone(), error.sent != Some(Sent::No));
        match error.session.clone().filter(|session| session.has_failed && was_sent) {
            Some(session) => outcome.on_delivery(move || Store::open(&home)?.mark_delivered(&session.id)),
            None => outcome,
        }
    }
}

#[cfg(unix)]
struct Signals(tokio::signal::unix::Signal, tokio::signal::unix::Signal);

#[cfg(unix)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    }

    async fn next(&mut self) -> Code {
        tokio::select! {
            _ = self.0.recv() => Code::Interrupted,
            _ = self.1.recv() => Code::Terminated,
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) -> Code {
        self.0.recv().await;
        Code::Interrupted
    }
}
