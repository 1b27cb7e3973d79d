//! From gathered signals to a verdict. Nothing here knows about time or about a browser.

use super::{Kind, Settled, TabState, Verdict};
use crate::error::Warning;
use crate::page::facts::{Bare, Notice, NoticePlace, Signals};
use crate::part::Part;
use crate::profile::{Behaviour, Place, Profile, Wording};
use crate::redact;

const SHORT_CHALLENGE: usize = 600;
const SHORT_SHELL: usize = 500;
const FULL_SHELL_BUTTONS: usize = 30;
const CHALLENGE_TITLES: [&str; 3] = ["Just a moment", "Attention Required", "Один момент"];
const CHALLENGE_WORDING: [&str; 9] = [
    "Just a moment",
    "Performing security verification",
    "Verify you are human",
    "Verifying you are human",
    "Verification successful. Waiting for",
    "Checking if the site connection is secure",
    "Checking your browser",
    "needs to review the security of your connection",
    "Enable JavaScript and cookies to continue",
];
const CAPTCHA_WORDING: [&str; 2] = ["unusual traffic from your computer", "I'm not a robot"];
const SIGN_IN_WORDING: [&str; 4] = ["Sign in", "Log in", "Sign up", "Create an account"];
/// The evidence for an error that is known by its structure alone.
const UNLISTED_ERROR: &str = "an error notice ends the turn";

struct Finding {
    kind: Kind,
    evidence: String,
    settled: Settled,
    in_turn: bool,
    is_unlisted: bool,
    is_chat_missing: bool,
}

fn found(kind: Kind, evidence: impl Into<String>, settled: Settled) -> Finding {
    Finding { kind, evidence: evidence.into(), settled, in_turn: false, is_unlisted: false, is_chat_missing: false }
}

impl Finding {
    fn at(self, url: &str) -> Verdict {
        let Self { kind, evidence, settled, in_turn, is_unlisted, is_chat_missing } = self;
        let (evidence, url, retry_hint) = (redact::shorten(&evidence, 120), redact::url(url), kind.remedy().0);
        Verdict { kind, evidence, url, retry_hint, settled, in_turn, is_unlisted, is_chat_missing }
    }
}

pub fn crashed(url: &str) -> Verdict {
    found(Kind::Crashed, "the tab is crashed or discarded", Settled::Yes).at(url)
}

pub fn unresponsive(url: &str) -> Verdict {
    found(Kind::Unresponsive, "no answer from the page", Settled::UnlessNew).at(url)
}

pub fn classify(profile: &Profile, behaviour: &Behaviour, url: &str, state: TabState) -> Verdict {
    let place = profile.place(url);
    let finding = match state {
        TabState::Crashed => return crashed(url),
        TabState::Unresponsive => return unresponsive(url),
        TabState::Navigating => Some(found(Kind::Loading, "a navigation is under way", Settled::No)),
        TabState::Responded(_) if place == Place::Foreign => None,
        TabState::Responded(signals) => Case { profile, behaviour, place, signals }.first_finding(),
    };
    finding.unwrap_or_else(|| found(Kind::None, "", Settled::Yes)).at(url)
}

/// All wording that a verdict can rest on.
pub fn known_phrases(profile: &Profile) -> Vec<&str> {
    let general = CHALLENGE_TITLES.into_iter().chain(CHALLENGE_WORDING).chain(CAPTCHA_WORDING).chain(SIGN_IN_WORDING);
    profile.all_wording().chain(general.map(|phrase| -> &str { phrase })).collect()
}

/// The first phrase that stands in `text` as whole words, whatever the case or the apostrophes.
pub fn phrase_in<'a>(text: &str, phrases: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| text.to_lowercase().replace('’', "'");
    let text = fold(text);
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    phrases.into_iter().find(|phrase| {
        let mut hits =
            text.match_indices(&fold(phrase)).map(|(at, hit)| (at, at + hit.len())).collect::<Vec<_>>().into_iter();
        hits.any(|(start, end)| !text[..start].ends_with(is_letter) && !text[end..].starts_with(is_letter))
    })
}

/// A notice that the chat goes on, with another model, may also mention the limit.
pub fn says_chat_goes_on(profile: &Profile, notice: &Notice) -> bool {
    phrase_in(&notice.text, profile.wording(Wording::Downgrade)).is_some()
}

/// The profile's phrases that stand in a notice, each with whether that is in the turn.
fn worded<'a>(profile: &'a Profile, signals: &'a Signals, wording: Wording) -> impl Iterator<Item = (&'a str, bool)> {
    // What follows a prompt may be an answer that the profile does not find, and answers can quote anything.
    let is_the_sites = |notice: &&Notice| {
        matches!(notice.place, NoticePlace::Page | NoticePlace::Dialog | NoticePlace::Turn) || notice.names_a_failure()
    };
    let notices = signals.notices.iter().filter(is_the_sites).filter(|notice| !says_chat_goes_on(profile, notice));
    notices.filter_map(move |notice| Some((phrase_in(&notice.text, profile.wording(wording))?, notice.is_in_turn())))
}

/// The notice has wording that the profile lists for an error.
pub fn has_error_wording(profile: &Profile, notice: &Notice) -> bool {
    phrase_in(&notice.text, profile.wording(Wording::Error).chain(profile.wording(Wording::Interrupted))).is_some()
}

/// The site says that it has lost the answer's stream, and not that the answer has failed.
pub fn is_reconnecting(profile: &Profile, signals: &Signals) -> bool {
    signals.mark(Part::Interrupted).is_some() || worded(profile, signals, Wording::Interrupted).next().is_some()
}

struct Case<'a> {
    profile: &'a Profile,
    behaviour: &'a Behaviour,
    place: Place,
    signals: &'a Signals,
}

impl Case<'_> {
    /// In the order of precedence.
    fn first_finding(&self) -> Option<Finding> {
        let bare = self.signals.bare.as_ref();
        let offline = || found(Kind::Offline, "navigator.onLine is false", Settled::Yes);
        None.or_else(|| bare?.error_code.as_ref().map(|code| found(Kind::NetworkError, code.trim(), Settled::Yes)))
            .or_else(|| (!self.signals.online).then(offline))
            .or_else(|| self.announced(Kind::Offline, Part::Offline, Wording::Offline))
            .or_else(|| self.challenge(bare?))
            .or_else(|| (self.place == Place::BotCheck).then(|| found(Kind::BotCheck, "a bot-check URL", Settled::Yes)))
            .or_else(|| self.login())
            .or_else(|| self.announced(Kind::ApprovalRequired, Part::Approval, Wording::Approval))
            .or_else(|| self.shaped(Kind::ApprovalRequired, "a permission card in the turn", Notice::asks_for_approval))
            .or_else(|| self.announced(Kind::RateLimited, Part::RateLimit, Wording::RateLimit))
            .or_else(|| self.announced(Kind::ErrorBanner, Part::Error, Wording::Error))
            .or_else(|| self.announced(Kind::ErrorBanner, Part::Error, Wording::MissingChat))
            .or_else(|| self.announced(Kind::ErrorBanner, Part::Interrupted, Wording::Interrupted))
            .or_else(|| {
                self.shaped(Kind::ErrorBanner, UNLISTED_ERROR, |notice| {
                    notice.ends_turn_in_error(&self.signals.activity)
                })
            })
            .or_else(|| self.marked(Kind::Loading, Part::Loading, Settled::No))
            .or_else(|| self.marked(Kind::Loading, Part::StandIn, Settled::No).filter(|_| !self.signals.editor))
            .or_else(|| self.unfinished(bare?))
    }

    fn marked(&self, kind: Kind, part: Part, settled: Settled) -> Option<Finding> {
        self.signals.mark(part).map(|mark| Finding { in_turn: mark.in_turn, ..found(kind, &mark.selector, settled) })
    }

    fn announced(&self, kind: Kind, part: Part, wording: Wording) -> Option<Finding> {
        self.marked(kind, part, Settled::Yes).or_else(|| {
            let (phrase, in_turn) = worded(self.profile, self.signals, wording).min_by_key(|(_, in_turn)| *in_turn)?;
            let is_chat_missing = self.profile.wording(Wording::MissingChat).any(|missing| missing == phrase);
            Some(Finding { in_turn, is_chat_missing, ..found(kind, phrase, Settled::Yes) })
        })
    }

    /// A notice in the turn that is known by its structure.
    fn shaped(&self, kind: Kind, evidence: &str, fits: impl Fn(&Notice) -> bool) -> Option<Finding> {
        let is_there =
            self.signals.notices.iter().any(|notice| fits(notice) && !says_chat_goes_on(self.profile, notice));
        is_there.then(|| Finding { in_turn: true, is_unlisted: true, ..found(kind, evidence, Settled::Yes) })
    }

    fn challenge(&self, bare: &Bare) -> Option<Finding> {
        let is_short = bare.text_length < SHORT_CHALLENGE;
        let wording = |phrases: &[&'static str]| phrase_in(&bare.text, phrases.iter().copied()).filter(|_| is_short);
        let strong = CHALLENGE_TITLES
            .into_iter()
            .find(|title| self.signals.title.starts_with(title))
            .or(bare.challenge_script.then_some("the chl_page script"))
            .or(bare.challenge_frame.then_some("the challenge's frame"))
            .or(wording(&CHALLENGE_WORDING));
        // Ordinary sign-in forms embed these widgets.
        let is_widget_alone = is_short && !bare.sign_in_form && self.place != Place::SignIn;
        let weak = (is_widget_alone && bare.challenge_widget).then_some("a challenge widget");
        let captcha = wording(&CAPTCHA_WORDING).or((is_widget_alone && bare.captcha).then_some("a CAPTCHA widget"));
        None.or(strong.map(|evidence| found(Kind::CloudflareChallenge, evidence, Settled::UnlessNew)))
            .or(weak.map(|evidence| found(Kind::CloudflareChallenge, evidence, Settled::No)))
            .or(captcha.map(|evidence| found(Kind::BotCheck, evidence, Settled::Yes)))
    }

    fn login(&self) -> Option<Finding> {
        if self.place == Place::SignIn {
            return Some(found(Kind::LoginRequired, "a sign-in URL", Settled::Yes));
        }
        self.marked(Kind::LoginRequired, Part::SignInModal, Settled::Yes).or_else(|| {
            // A stand-in promises a composer, and signed-out pages can work.
            let bare = self.signals.bare.as_ref().filter(|_| self.signals.mark(Part::StandIn).is_none())?;
            let phrase = phrase_in(&bare.text, self.profile.wording(Wording::SignIn).chain(SIGN_IN_WORDING));
            let evidence = phrase.or(bare.sign_in_form.then_some("a sign-in form"));
            self.marked(Kind::LoginRequired, Part::SignedOut, Settled::UnlessNew)
                .or(evidence.map(|evidence| found(Kind::LoginRequired, evidence, Settled::UnlessNew)))
        })
    }

    fn unfinished(&self, bare: &Bare) -> Option<Finding> {
        let lacks_shell = self.signals.mark(Part::FullShell).is_none();
        if lacks_shell && self.place == Place::Stripped {
            return Some(found(Kind::StrippedView, "no switcher and no composer", Settled::No));
        }
        let title = without_unread_count(&self.signals.title);
        let has_loading_title = self.profile.wording(Wording::LoadingTitle).any(|loading| loading == title);
        if lacks_shell && has_loading_title && bare.buttons < FULL_SHELL_BUTTONS {
            return Some(found(Kind::Loading, "a partial load", Settled::No));
        }
        let settled = if self.behaviour.empty_shell_grace { Settled::No } else { Settled::UnlessNew };
        (bare.text_length < SHORT_SHELL).then(|| found(Kind::EmptyShell, "no composer and no turns", settled))
    }
}

fn without_unread_count(title: &str) -> &str {
    title.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(title, |(_, rest)| rest).trim()
}

/// What is worth knowing about a page that works.
pub fn warnings(profile: &Profile, signals: &Signals) -> Vec<Warning> {
    let message = "A tool such as research or image creation is switched on in the composer.";
    let tool = signals.mark(Part::ActiveTool).map(|_| Warning::new("tool-active", message));
    account_warnings(profile, signals).into_iter().chain(tool).collect()
}

/// The same without a word on tools, for a turn, which may have switched one on itself.
pub fn account_warnings(profile: &Profile, signals: &Signals) -> Vec<Warning> {
    let mut worded_by_site = signals.notices.iter().filter(|notice| notice.place != NoticePlace::Body);
    let is_downgraded =
        signals.mark(Part::Downgrade).is_some() || worded_by_site.any(|notice| says_chat_goes_on(profile, notice));
    let is_guest = signals.mark(Part::SignedOut).is_some() && signals.bare.is_none();
    let all = [
        is_guest.then(|| Warning::new("signed-out", "The page works, but nobody is signed in.")),
        is_downgraded
            .then(|| Warning::new("limit-notice", "The account is near or at a limit; a smaller model may answer.")),
        signals
            .mark(Part::WorkMode)
            .map(|_| Warning::new("work-mode", "The page is in Work mode, which spends another quota than chats do.")),
    ];
    all.into_iter().flatten().collect()
}
