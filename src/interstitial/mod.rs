//! Names what stands between a command and the chat.

mod classify;
mod grace;
mod notice;
mod observe;
mod reset_time;

pub use classify::{
    TabState, account_warnings, classify, has_error_wording, is_harmless, is_limit, is_reconnecting, known_phrases,
    phrase_in, warnings,
};
pub use grace::observe_with_grace;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::base::error::{Cause, Code, Error};

pub use notice::{offers_earlier_turns, offers_to_continue};
pub use observe::{Observation, check_blockers, observe, verdict_on};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Crashed,
    Unresponsive,
    NetworkError,
    Offline,
    CloudflareChallenge,
    BotCheck,
    LoginRequired,
    ApprovalRequired,
    RateLimited,
    ErrorBanner,
    Loading,
    StrippedView,
    EmptyShell,
    #[default]
    None,
}

impl Kind {
    /// The `retryHint`, and the same advice as a sentence.
    fn remedy(self) -> (&'static str, &'static str) {
        match self {
            Self::Crashed => ("reload", "The tab has crashed or was discarded: reload it"),
            Self::Unresponsive => ("ask-user", "The tab does not answer: close its dialog, or wait until it is idle"),
            Self::NetworkError => ("reload", "The page did not load: check the network and reload the tab"),
            Self::Offline => ("wait-and-retry", "The browser is offline: wait for the connection"),
            Self::CloudflareChallenge => {
                ("wait-and-retry", "Cloudflare is checking the browser: wait, or pass the check yourself")
            }
            Self::BotCheck => ("ask-user", "The site asks for a CAPTCHA: answer it yourself in the tab"),
            Self::LoginRequired => ("login", "The site wants you to sign in: do so in the browser"),
            Self::ApprovalRequired => {
                ("ask-user", "The site is waiting for an approval: decide it yourself in the tab")
            }
            Self::RateLimited => ("wait-and-retry", "The account has hit a limit: wait until it resets"),
            Self::ErrorBanner => ("reload", "The site reports an error: reload the tab"),
            Self::Loading => ("wait-and-retry", "The page has not finished loading: wait, then reload the tab"),
            Self::StrippedView => ("navigate", "The page shows a stripped view: go back to the main chat"),
            Self::EmptyShell => ("wait-and-retry", "The page is empty: wait, then reload the tab"),
            Self::None => ("none", "Nothing stands in the way"),
        }
    }

    pub fn advice(self) -> &'static str {
        self.remedy().1
    }

    fn needs_person(self) -> bool {
        matches!(self, Self::Unresponsive | Self::BotCheck | Self::ApprovalRequired)
    }

    /// The chat is still there to be looked at.
    pub fn shows_the_chat(self) -> bool {
        matches!(self, Self::None | Self::RateLimited | Self::ErrorBanner)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub kind: Kind,
    /// A selector, a phrase from the profile or a fixed description; never the page's own words.
    pub evidence: String,
    pub url: String,
    pub retry_hint: &'static str,
    /// The evidence is the shape of a notice, whose words the profile does not list.
    #[serde(skip)]
    pub is_unlisted: bool,
    /// The site says that it no longer has the chat.
    #[serde(skip)]
    pub is_chat_missing: bool,
    #[serde(skip)]
    pub settled: Settled,
    /// The evidence is in the exchange itself, so it says nothing about the next one.
    #[serde(skip)]
    pub in_turn: bool,
    /// What the notice says, for the error of a turn. No report may hold it.
    #[serde(skip)]
    pub site_text: String,
    /// The site says that the prompt or the chat is too long.
    #[serde(skip)]
    pub is_too_long: bool,
    #[serde(skip)]
    pub minutes_from_utc: i32,
}

/// Whether waiting could change a verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Settled {
    #[default]
    Yes,
    /// Except in a tab that has just been opened.
    UnlessNew,
    No,
}

impl Verdict {
    /// A notice in the last turn was about that turn.
    pub fn allows_sending(&self) -> bool {
        self.kind == Kind::None || (self.in_turn && self.kind.shows_the_chat())
    }

    /// The same page under another verdict, for what only a sequence of events can show.
    pub fn recast(&self, kind: Kind, evidence: &str) -> Self {
        Self { kind, evidence: evidence.to_owned(), retry_hint: kind.remedy().0, ..self.clone() }
    }

    pub fn to_error(&self) -> Error {
        let message = format!("{} ({}).", self.kind.advice(), crate::base::wire_name(&self.kind));
        let mut error = self.as_evidence_for(Code::Interstitial.because(message).hint(self.retry_hint));
        error.needs_person = self.kind.needs_person();
        error
    }

    pub fn as_evidence_for(&self, error: Error) -> Error {
        if self.is_too_long {
            return too_long(&self.site_text);
        }
        let cause = match self.kind {
            Kind::RateLimited => Cause::Limit,
            Kind::Loading | Kind::EmptyShell | Kind::NetworkError | Kind::Offline => Cause::NotLoaded,
            Kind::Crashed => Cause::Crashed,
            _ => Cause::Notice,
        };
        let mut evidence = json!(self);
        let is_limit = self.kind == Kind::RateLimited;
        if let Some(time) =
            reset_time::named_in(&self.site_text, Timestamp::now(), self.minutes_from_utc).filter(|_| is_limit)
        {
            evidence["retryAt"] = format!("{time:.0}").into();
        }
        error.evidence(evidence).caused_by(cause).quoting(&self.site_text)
    }
}

fn too_long(site_text: &str) -> Error {
    let error =
        Code::InputTooLarge.because("The site finds the prompt or its chat too long; send less, or begin a new chat.");
    error.evidence(json!({ "limit": "site" })).caused_by(Cause::TooLong).quoting(site_text)
}
