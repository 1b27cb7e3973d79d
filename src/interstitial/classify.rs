//! From gathered signals to a verdict. Nothing here knows about time or about a browser.

use jiff::Timestamp;
use url::Host;

use super::{Kind, Settled, Verdict, notice, reset_time};
use crate::base::part::Part;
use crate::base::redact;
use crate::base::warning::{Warning, WarningCode};
use crate::page::facts::{Bare, Notice, NoticePlace, Signals};
use crate::profile::{Behaviour, Place, Profile, Wording, web_url};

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
/// What any site may say, besides the wording of its profile.
const LIMIT_WORDING: [&str; 7] = [
    "Too many requests",
    "rate limit reached",
    "rate limit exceeded",
    "rate limited",
    "quota exceeded",
    "usage cap",
    "reached our limit",
];
/// The evidence for an error that is known by its structure alone.
const UNLISTED_ERROR: &str = "an error notice ends the turn";

/// Gives a verdict that has no address yet.
fn found(kind: Kind, evidence: &str, settled: Settled) -> Verdict {
    Verdict {
        kind,
        evidence: redact::shorten(evidence, 120),
        retry_hint: kind.remedy().0,
        settled,
        ..Verdict::default()
    }
}

impl Verdict {
    fn at(self, url: &str) -> Self {
        Self { url: redact::url(url), ..self }
    }

    fn of(self, notice: &Notice) -> Self {
        Self { in_turn: notice.is_in_turn(), site_text: notice.text.clone(), ..self }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum TabState<'a> {
    Crashed,
    Unresponsive,
    Navigating,
    Responded(&'a Signals),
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
    let minutes_from_utc = if let TabState::Responded(signals) = state { signals.minutes_from_utc } else { 0 };
    Verdict { minutes_from_utc, ..finding.unwrap_or_else(|| found(Kind::None, "", Settled::Yes)).at(url) }
}

/// All wording that a verdict can rest on.
pub fn known_phrases(profile: &Profile) -> Vec<&str> {
    let general = CHALLENGE_TITLES.into_iter().chain(CHALLENGE_WORDING).chain(CAPTCHA_WORDING).chain(SIGN_IN_WORDING);
    let general = general.chain(LIMIT_WORDING);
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
fn says_chat_goes_on(profile: &Profile, notice: &Notice) -> bool {
    phrase_in(&notice.text, profile.wording(Wording::Downgrade)).is_some()
}

/// The notice is one that healthy answers have on this site, or says that the chat goes on.
pub fn is_harmless(profile: &Profile, notice: &Notice) -> bool {
    let is_usual = |usual: &str| {
        notice::shape(usual) == notice.wording() || (usual == notice.markup() && !notice.has_failure_words())
    };
    says_chat_goes_on(profile, notice) || profile.wording(Wording::Usual).any(is_usual)
}

/// The notice has wording for a limit, or names a time at which to try again.
pub fn is_limit(profile: &Profile, notice: &Notice) -> bool {
    let phrases = profile.wording(Wording::RateLimit).chain(LIMIT_WORDING);
    phrase_in(&notice.text, phrases).is_some() || names_retry_time(notice)
}

fn names_retry_time(notice: &Notice) -> bool {
    phrase_in(&notice.text, ["try again"]).is_some()
        && reset_time::named_in(&notice.text, Timestamp::UNIX_EPOCH, 0).is_some()
}

/// The notices whose words are the site's own.
fn sites_own<'a>(profile: &'a Profile, signals: &'a Signals) -> impl Iterator<Item = &'a Notice> {
    // What follows a prompt may be an answer that the profile does not find, and answers can quote anything.
    let is_the_sites = |notice: &&Notice| {
        matches!(notice.place, NoticePlace::Page | NoticePlace::Dialog | NoticePlace::Turn) || notice.names_a_failure()
    };
    signals.notices.iter().filter(is_the_sites).filter(|notice| !is_harmless(profile, notice))
}

/// The phrases of one kind that stand in a notice, each with that notice.
fn worded<'a>(
    profile: &'a Profile,
    signals: &'a Signals,
    wording: Wording,
) -> impl Iterator<Item = (&'a str, &'a Notice)> {
    let general: &[&str] = if wording == Wording::RateLimit { &LIMIT_WORDING } else { &[] };
    let phrase_of =
        move |notice: &Notice| phrase_in(&notice.text, profile.wording(wording).chain(general.iter().copied()));
    sites_own(profile, signals).filter_map(move |notice| Some((phrase_of(notice)?, notice)))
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
    /// Tries the rules in their order of precedence.
    fn first_finding(&self) -> Option<Verdict> {
        let bare = self.signals.bare.as_ref();
        let offline = || found(Kind::Offline, "navigator.onLine is false", Settled::Yes);
        None.or_else(|| bare?.error_code.as_ref().map(|code| found(Kind::NetworkError, code.trim(), Settled::Yes)))
            .or_else(|| (!self.signals.online && !is_on_this_machine(&self.signals.url)).then(offline))
            .or_else(|| self.announced(Kind::Offline, Part::Offline, Wording::Offline))
            .or_else(|| self.challenge(bare?))
            .or_else(|| (self.place == Place::BotCheck).then(|| found(Kind::BotCheck, "a bot-check URL", Settled::Yes)))
            .or_else(|| self.login())
            .or_else(|| self.announced(Kind::ApprovalRequired, Part::Approval, Wording::Approval))
            .or_else(|| self.shaped(Kind::ApprovalRequired, "a permission card in the turn", Notice::asks_for_approval))
            .or_else(|| self.too_long())
            .or_else(|| self.announced(Kind::RateLimited, Part::RateLimit, Wording::RateLimit))
            .or_else(|| {
                let notice = sites_own(self.profile, self.signals).find(|notice| names_retry_time(notice))?;
                Some(found(Kind::RateLimited, "a time at which to try again", Settled::Yes).of(notice))
            })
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

    fn marked(&self, kind: Kind, part: Part, settled: Settled) -> Option<Verdict> {
        let mark = self.signals.mark(part)?;
        // The mark may be on a notice's button, which has none of its words.
        let beside = || {
            self.signals.notices.iter().rfind(|notice| mark.in_turn && notice.is_in_turn() && !notice.text.is_empty())
        };
        let site_text =
            Some(&mark.text).filter(|text| !text.is_empty()).or_else(|| beside().map(|notice| &notice.text));
        Some(Verdict {
            in_turn: mark.in_turn,
            site_text: site_text.cloned().unwrap_or_default(),
            ..found(kind, &mark.selector, settled)
        })
    }

    fn announced(&self, kind: Kind, part: Part, wording: Wording) -> Option<Verdict> {
        self.marked(kind, part, Settled::Yes).or_else(|| self.phrased(kind, wording))
    }

    fn phrased(&self, kind: Kind, wording: Wording) -> Option<Verdict> {
        let (phrase, notice) =
            worded(self.profile, self.signals, wording).min_by_key(|(_, notice)| notice.is_in_turn())?;
        let is_chat_missing = self.profile.wording(Wording::MissingChat).any(|missing| missing == phrase);
        Some(Verdict { is_chat_missing, ..found(kind, phrase, Settled::Yes).of(notice) })
    }

    fn too_long(&self) -> Option<Verdict> {
        let in_general_words = || {
            let notice = sites_own(self.profile, self.signals).find(|notice| notice.says_prompt_is_too_long())?;
            Some(found(Kind::ErrorBanner, "the prompt is too long", Settled::Yes).of(notice))
        };
        let finding = self.phrased(Kind::ErrorBanner, Wording::TooLong).or_else(in_general_words)?;
        Some(Verdict { is_too_long: true, ..finding })
    }

    /// A notice in the turn that is known by its structure.
    fn shaped(&self, kind: Kind, evidence: &str, fits: impl Fn(&Notice) -> bool) -> Option<Verdict> {
        let notice = self.signals.notices.iter().find(|notice| fits(notice) && !is_harmless(self.profile, notice))?;
        Some(Verdict { is_unlisted: true, ..found(kind, evidence, Settled::Yes).of(notice) })
    }

    fn challenge(&self, bare: &Bare) -> Option<Verdict> {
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

    fn login(&self) -> Option<Verdict> {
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

    fn unfinished(&self, bare: &Bare) -> Option<Verdict> {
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

/// Such a site needs no network.
fn is_on_this_machine(url: &str) -> bool {
    web_url(url).is_some_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
        None => false,
    })
}

fn without_unread_count(title: &str) -> &str {
    title.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(title, |(_, rest)| rest).trim()
}

/// What is worth knowing about a page that works.
pub fn warnings(profile: &Profile, signals: &Signals) -> Vec<Warning> {
    let message = "A tool such as research or image creation is switched on in the composer.";
    let tool = signals.mark(Part::ActiveTool).map(|_| WarningCode::ToolActive.because(message));
    account_warnings(profile, signals).into_iter().chain(tool).collect()
}

/// The same without a word on tools, for a turn, which may have switched one on itself.
pub fn account_warnings(profile: &Profile, signals: &Signals) -> Vec<Warning> {
    let mut worded_by_site = signals.notices.iter().filter(|notice| notice.place != NoticePlace::Body);
    let is_downgraded =
        signals.mark(Part::Downgrade).is_some() || worded_by_site.any(|notice| says_chat_goes_on(profile, notice));
    let is_guest = signals.mark(Part::SignedOut).is_some() && signals.bare.is_none();
    let all = [
        is_guest.then(|| WarningCode::SignedOut.because("The page works, but nobody is signed in.")),
        is_downgraded.then(|| {
            WarningCode::LimitNotice.because("The account is near or at a limit; a smaller model may answer.")
        }),
        signals.mark(Part::WorkMode).map(|_| {
            WarningCode::WorkMode.because("The page is in Work mode, which spends another quota than chats do.")
        }),
    ];
    all.into_iter().flatten().collect()
}
