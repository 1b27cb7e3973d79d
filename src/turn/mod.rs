//! Taking a turn: put a prompt in at most once, and bring the whole answer back.

mod account;
mod attach;
mod collect;
mod completion;
mod conversation;
mod copy;
mod echo;
mod follow;
mod identity;
mod join;
mod line;
mod look;
pub mod models;
mod objection;
mod ready;
pub mod replay;
mod request;
mod search;
mod seat;
mod send;
mod slider;
mod stop;
mod sweep;
mod typing;

use std::rc::Rc;
use std::time::Duration;

pub use attach::Attachment;
pub use follow::Until;
use indicatif::{ProgressBar, ProgressStyle};
pub use request::{Destination, Request};
use seat::Seat;
use serde_json::json;

use crate::chrome::{Browser, BrowserId, ChromeProfile, Fault};
use crate::error::{Code, Error, Result, Sent, Warning};
use crate::home::Home;
use crate::interstitial::{DEFAULT_GRACE, Kind};
use crate::locate::Survey;
use crate::page::Page;
use crate::page::facts::{Notice, Signals};
use crate::part::{Broken, Part};
use crate::profile::Profile;
use crate::store::{self, Conversation, Failure, Session, Status, Store};

const CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// How long a control may take to appear after what brings it about.
const CONTROL_TIMEOUT: Duration = Duration::from_secs(3);

/// One command's dealings with one vendor in one browser.
///
/// Any of its futures may be dropped by a timeout or a signal, so what [`Driver::explain`] needs is kept in fields.
pub struct Driver {
    home: Home,
    pub store: Store,
    pub profile: Rc<Profile>,
    browser_id: BrowserId,
    browser: Option<Browser>,
    /// The Chrome profile that the turn to be sent is bound to.
    chrome_profile: Option<ChromeProfile>,
    seat: Option<Seat>,
    pub session: Option<Session>,
    /// The session to store if the send fails before it has one.
    unsent: Option<Session>,
    /// The conversation as it was before the session was recorded, in case the prompt is refused.
    conversation_before: Option<Conversation>,
    /// The session of an identical request that is past its deadline.
    sent_before: Option<String>,
    /// We are waiting out somebody else's turn.
    is_waiting_in_line: bool,
    typed: Option<typing::Typed>,
    broken: Option<Broken>,
    /// Why we are waiting, in case time runs out.
    obstacle: Option<Error>,
    pub warnings: Vec<Warning>,
    pub grace: Duration,
    pub copy_fallback: bool,
    progress: ProgressBar,
}

impl Driver {
    pub fn new(home: &Home, store: Store, profile: Rc<Profile>, browser_id: BrowserId) -> Self {
        // indicatif draws only when standard error is a terminal.
        let progress = ProgressBar::new_spinner();
        progress.set_style(ProgressStyle::with_template("{spinner} {elapsed} {msg}").expect("the template is valid"));
        Self {
            home: home.clone(),
            store,
            profile,
            browser_id,
            browser: None,
            chrome_profile: None,
            seat: None,
            session: None,
            unsent: None,
            conversation_before: None,
            sent_before: None,
            is_waiting_in_line: false,
            typed: None,
            broken: None,
            obstacle: None,
            warnings: Vec::new(),
            grace: DEFAULT_GRACE,
            copy_fallback: false,
            progress,
        }
    }

    pub fn page(&mut self) -> Result<&mut Page> {
        self.seat.as_mut().map(|seat| &mut seat.page).ok_or_else(|| Fault::Closed.into())
    }

    fn current(&self) -> Result<&Session> {
        self.session.as_ref().ok_or_else(|| Store::no_session(""))
    }

    fn update(&mut self, change: impl FnOnce(&mut Session)) -> Result<()> {
        self.session = Some(self.store.update(&self.current()?.id, change)?);
        Ok(())
    }

    async fn read<T: serde::de::DeserializeOwned>(&mut self, name: &str, input: impl serde::Serialize) -> Result<T> {
        let result = self.page()?.read(name, input).await;
        self.judge_fault(result).await
    }

    async fn act<T: serde::de::DeserializeOwned>(&mut self, name: &str, input: impl serde::Serialize) -> Result<T> {
        let result = self.page()?.act(name, input).await;
        self.judge_fault(result).await
    }

    /// A dead or silent tab is an interstitial like any other.
    async fn judge_fault<T>(&mut self, result: Result<T, Fault>) -> Result<T> {
        let page = self.page()?;
        let sight = match result {
            Ok(value) => return Ok(value),
            Err(Fault::Crashed) => crate::interstitial::Sight::Crashed,
            Err(Fault::TimedOut) => crate::interstitial::Sight::Silent,
            Err(Fault::Navigated) => return Err(page_changed("The page navigated away")),
            Err(fault) => return Err(page.explain(fault)),
        };
        let url = page.tab.url().await?;
        Err(crate::interstitial::classify(&page.profile, &page.any_layout().behaviour, &url, &sight).to_error())
    }

    fn warn(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// A warning that is stored with the session, so that `poll` and `sessions show` give it too.
    fn warn_about_turn(&mut self, warning: Warning) -> Result<()> {
        self.warn(warning.clone());
        match (&self.session, &mut self.unsent) {
            (Some(session), _) if !session.warnings.contains(&warning) => {
                self.update(|session| session.add_warning(warning))?
            }
            (None, Some(unsent)) => unsent.add_warning(warning),
            _ => {}
        }
        Ok(())
    }

    /// What the page says now against going on. With `before`, a dialog or an alert that has opened since counts too.
    async fn blocker(&mut self, before: Option<&Signals>) -> Result<Option<Error>> {
        let signals: Signals = self.read("signals", ()).await?;
        let verdict = self.verdict_on(&signals)?;
        let is_new =
            |notice: &Notice| before.is_some_and(|before| before.page_notices().all(|old| old.text != notice.text));
        if !verdict.allows_sending() {
            return Ok(Some(verdict.to_error()));
        }
        Ok(signals.notices.iter().any(|notice| notice.interrupts() && is_new(notice)).then(|| {
            let evidence = json!(verdict.recast(Kind::ErrorBanner, "a dialog or an alert that our press raised"));
            let message = "The site answered with a dialog or an alert instead of its menu: read it in the tab";
            Code::Interstitial.because(message).hint("ask-user").evidence(evidence)
        }))
    }

    /// Like [`Self::missing`], for what a press should have opened. `before` is the page as it was until the press.
    async fn not_opened(&mut self, part: Part, what: &str, before: &Signals) -> Error {
        match self.blocker(Some(before)).await {
            Ok(Some(error)) | Err(error) => error,
            Ok(None) => self.missing(part, what).await,
        }
    }

    /// The error for a part that should be on the page, with the candidates of this very moment put aside.
    async fn missing(&mut self, part: Part, what: &str) -> Error {
        // Once a prompt is out, each look at its turn has already heard what the page says.
        if self.session.is_none()
            && let Ok(Some(error)) | Err(error) = self.blocker(None).await
        {
            return error;
        }
        if let Ok(page) = self.page() {
            let tried = page.any_layout().tried(part);
            // The failure stands whether or not the search for candidates succeeds.
            let candidates = async { Survey::begin(page).await?.candidates(part).await }.await.unwrap_or_default();
            self.broken = Some(Broken { part, tried, candidates });
        }
        let code = if part == Part::Composer { Code::ComposerNotVisible } else { Code::FeatureMissing };
        code.because(what)
            .stage(part.feature().to_string())
            .evidence(json!({ "feature": part.feature(), "part": part }))
    }

    /// Completes an error with what a caller must know: the session, whether the prompt went out, what to run.
    pub async fn explain(&mut self, mut error: Error) -> Error {
        self.progress.finish_and_clear();
        if self.is_waiting_in_line {
            (self.session, self.seat) = (None, None);
        }
        if error.code == Code::Timeout {
            error = self.obstacle.take().unwrap_or(error);
        }
        self.take_back_draft().await;
        if error.code == Code::Interstitial
            && let Err(unnoted) = self.note_gate().await
        {
            self.warn(Warning::from(&unnoted));
        }
        if let Err(unstored) = self.record_failure(&mut error).await {
            self.warn(Warning::from(&unstored));
        }
        error.session = self.session.as_ref().map(Session::note);
        error.sent = Some(self.session.as_ref().map_or(Sent::No, |session| session.sent));
        error
    }

    async fn record_failure(&mut self, error: &mut Error) -> Result<()> {
        let is_page_failure = error.code.exit_status() == 1;
        if let (None, true, Some(seat), Some(mut session)) =
            (&self.session, is_page_failure, &self.seat, self.unsent.take())
        {
            (session.status, session.sent, session.tab_id) = (Status::Failed, Sent::No, Some(seat.page.tab.id.clone()));
            self.store.save(&session)?;
            self.session = Some(session);
        }
        let is_cut_short = matches!(error.code, Code::Timeout | Code::Interrupted | Code::Terminated);
        let Some(session) = self.session.clone() else {
            if is_cut_short {
                error.message = format!("{} before anything was sent; run the same command again.", error.message);
                (error.hint, error.stage) = ("rerun".into(), "send".into());
            }
            return Ok(());
        };
        let id = &session.id;
        if session.status == Status::Sending && session.owner == self.store.owner_id() {
            self.update(|session| session.status = Status::Uncertain)?;
        }
        if error.code == Code::Timeout && self.current()?.status == Status::Uncertain {
            *error = Code::Uncertain
                .because("The prompt may have gone out, but it is not on the page yet; do not send it again");
        }
        if error.hint == "send-again" && session.status.is_open() {
            error.hint = "poll".into();
        }
        if error.next.is_none() && !matches!(error.code.exit_status(), 2 | 6) {
            let is_diagnosable = is_page_failure || self.broken.is_some();
            let command = if is_diagnosable { "doctor" } else { "poll" };
            if is_diagnosable || session.status.is_open() {
                *error = error.clone().then_run(format!("web-ai {command} --session {id}"));
            }
        }
        if is_cut_short || (is_page_failure && session.sent == Sent::Yes) {
            error.partial_text = self.partial_text().await?.or((error.code == Code::Timeout).then(String::new));
        }
        let broken = self.broken.take();
        if (is_page_failure || broken.is_some())
            && (session.status.is_open() || session.failure.is_none())
            && session.status != Status::Complete
        {
            self.update(|session| session.failure = Some(Failure::of(error, broken)))?;
        }
        Ok(())
    }

    /// Ends the command's use of the browser: progress goes, and so do tabs that nobody needs.
    pub async fn finish(&mut self) {
        self.progress.finish_and_clear();
        if let Err(error) = self.sweep().await {
            self.warn(Warning::new("tabs-not-closed", &error.message));
        }
    }

    fn new_session(&self, request_digest: String, lifetime: Duration) -> Session {
        let created_at = store::now();
        Session {
            id: ulid::Ulid::generate().to_string(),
            vendor: self.profile.name.clone(),
            browser: self.browser_id.clone(),
            chrome_profile: None,
            status: Status::Sending,
            sent: Sent::Unknown,
            owner: self.store.owner_id().to_owned(),
            created_at,
            deadline_at: created_at + lifetime,
            request: request_digest,
            conversation: None,
            conversation_url: None,
            tab_id: None,
            preceding_turns: Vec::new(),
            turn_id: None,
            answer_id: None,
            model: None,
            effort: None,
            composer_before: None,
            composer_after: None,
            copy_captured: None,
            stalled: None,
            is_end_seen: false,
            is_stop_pressed: false,
            is_answered_on_page: false,
            delivered: false,
            warnings: Vec::new(),
            failure: None,
        }
    }
}

fn page_changed(what: &str) -> Error {
    Code::PageChanged.because(format!("{what} before the prompt was sent"))
}
