//! Reads a page once and classifies it. A dead or unresponsive tab is an interstitial like any other.

use super::Verdict;
use super::classify::{TabState, classify, crashed, unresponsive};
use crate::base::error::{Code, Error, Result};
use crate::browser::Fault;
use crate::page::facts::{HasSignals, Signals};
use crate::page::{Page, PageError, PageResult};

/// A verdict with the facts behind it, if the page gave any.
pub struct Observation<T> {
    pub verdict: Verdict,
    pub facts: Option<T>,
    /// The unredacted address.
    pub url: String,
}

/// Classifies the outcome of `read`, which is a call to `page`.
pub async fn observe<T: HasSignals>(page: &Page, read: impl Future<Output = PageResult<T>>) -> Result<Observation<T>> {
    let result = read.await;
    let (url, state) = match &result {
        Ok(facts) if facts.signals().url.starts_with("http") => {
            (facts.signals().url.clone(), TabState::Responded(facts.signals()))
        }
        // A new tab shows its first, blank document until the server answers.
        Ok(facts) if facts.signals().url.starts_with("about:") => (page.tab.url().await?, TabState::Navigating),
        Ok(facts) => (page.tab.url().await?, TabState::Responded(facts.signals())),
        Err(PageError::Crashed { url }) => (url.clone(), TabState::Crashed),
        Err(PageError::Unresponsive { url }) if page.tab.is_navigating().await? => (url.clone(), TabState::Navigating),
        Err(PageError::Unresponsive { url }) => (url.clone(), TabState::Unresponsive),
        Err(PageError::Chrome(Fault::Navigated)) => (page.tab.url().await?, TabState::Navigating),
        Err(error) => return Err(error.clone().into()),
    };
    let verdict = classify(&page.profile, &page.any_layout().behaviour, &url, state);
    Ok(Observation { verdict, facts: result.ok(), url })
}

pub fn verdict_on(page: &Page, signals: &Signals) -> Verdict {
    classify(&page.profile, &page.any_layout().behaviour, &signals.url, TabState::Responded(signals))
}

/// Fails if something stands in the way of sending that is not just about the previous turn.
pub fn check_blockers(page: &Page, signals: &Signals) -> Result<()> {
    let verdict = verdict_on(page, signals);
    if verdict.allows_sending() { Ok(()) } else { Err(verdict.to_error()) }
}

impl From<PageError> for Error {
    fn from(error: PageError) -> Self {
        match error {
            PageError::Crashed { url } => crashed(&url).to_error(),
            PageError::Unresponsive { url } => unresponsive(&url).to_error(),
            PageError::Chrome(Fault::Navigated) => {
                Code::PageChanged.because("The page navigated away while it was in use")
            }
            PageError::Chrome(fault) => fault.into(),
            PageError::Script(error) => error,
        }
    }
}
