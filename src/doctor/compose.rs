//! Turns one look at a page into a report. No browser is involved.

use super::grade::{self, Circumstances, Grader, Origin, Phase, Reason, State};
use super::report::{CopyCounts, CopyFallback, Dom, Feature, LastSession, Overall, Report};
use super::{Detail, Options, hash};
use crate::base::error::Code;
use crate::base::part::Part;
use crate::base::redact;
use crate::base::remedy::{Advice, Command, PageChoice, Remedy, RepairCommand};
use crate::base::warning::{Warning, WarningCode};
use crate::interstitial::{self, Kind, Verdict};
use crate::page::facts::{FeatureFacts, Probe};
use crate::profile::{Layout, Place, Profile};
use crate::store::{self, AnswerSource, DraftSummary, Session, Status, StoredFailure};

pub struct Findings<'a> {
    pub profile: &'a Profile,
    pub layout: &'a Layout,
    pub probe: Option<&'a Probe>,
    pub verdict: &'a Verdict,
    pub url: &'a str,
    pub tab_id: &'a str,
    pub origin: Origin,
    /// The page has turns, although the profile finds none.
    pub has_unmatched_turns: bool,
}

/// The report, short of its overall state and next step, which [`conclude`] adds.
pub fn compose(
    &Findings { profile, layout, probe, verdict, url, tab_id, origin, has_unmatched_turns }: &Findings,
) -> Report {
    let place = profile.place(url);
    let turn_failed = verdict.kind != Kind::None;
    let grader = probe.filter(|_| verdict.kind.shows_the_chat()).map(|probe| {
        Grader::new(
            probe,
            layout,
            Circumstances { origin, is_chat: place.is_chat() || has_unmatched_turns, turn_failed },
        )
    });
    let nothing = FeatureFacts::default();
    let facts_of = |feature| probe.map_or(&nothing, |probe| probe.facts_of(feature));

    let copy = facts_of(Part::CopyFallback);
    let copy_status = match () {
        () if grader.is_none() || !layout.supports(Part::CopyFallback) => "unavailable",
        () if copy.usable => "ready",
        () => "no-button",
    };
    let features = Part::FEATURES.map(|feature| {
        let unseen = if layout.supports(feature) { State::Unknown } else { State::Unsupported };
        let grade = grader.as_ref().map_or((unseen, None), |grader| grader.grade(feature));
        let seen = facts_of(feature);
        Feature {
            feature,
            state: grade.0,
            reason: grade.1,
            next: grade::hint(feature, grade),
            intercept_status: (feature == Part::CopyFallback).then_some(copy_status),
            selectors_tried: layout.tried(feature),
            selector_matches: seen.matches.clone(),
            dom_hash: hash::dom_hash(seen.markup.as_deref()),
            candidates: Vec::new(),
            snippet: seen.snippet.as_deref().map(redact::snippet),
        }
    });

    let mut warnings = probe.map(|probe| interstitial::warnings(profile, &probe.signals)).unwrap_or_default();
    if place == Place::Foreign {
        warnings
            .push(WarningCode::ForeignUrl.because(format!("This page is not on one of {}'s hosts.", profile.title)));
    }
    if probe.is_some_and(|probe| probe.signals.mark(Part::HistoryLoading).is_some()) {
        warnings.push(WarningCode::HistoryLoading.because("The conversation is still loading."));
    }
    if grader.as_ref().is_some_and(Grader::lacks_styles) {
        let message =
            "The page was saved without its styles, so controls that it hides cannot be told from the real ones.";
        warnings.push(WarningCode::StylesMissing.because(message));
    }
    warnings.extend(unproven_warning(profile));
    let has_menu = probe.is_none_or(|probe| probe.has_tool_menu || !probe.facts_of(Part::Composer).usable);
    let tools = layout.tools.keys().filter(|&&tool| layout.offers(tool) && has_menu).map(ToString::to_string);
    let is_copy_broken =
        features.iter().any(|feature| feature.feature == Part::CopyFallback && feature.state == State::Fail);
    let witnesses = [
        profile.stream().map(|_| AnswerSource::Stream),
        (layout.supports(Part::CopyFallback) && !is_copy_broken).then_some(AnswerSource::Copy),
        Some(AnswerSource::Drawn),
    ];
    Report {
        witnesses: witnesses.into_iter().flatten().collect(),
        modes: tools.chain(layout.offers_temporary_chat().then(|| Part::Temporary.to_string())).collect(),
        schema_version: 1,
        ok: true,
        state: Overall::Ok,
        vendor: profile.name.clone(),
        layout: layout.name.clone(),
        user_profile: profile.user_file.is_some(),
        phase: grader.map_or(Phase::Unknown, |grader| grader.phase),
        url: redact::url(url),
        tab_id: redact::shorten(tab_id, 64),
        captured_at: store::now(),
        next: String::new(),
        advice: Advice::default(),
        detail: Detail::Brief,
        interstitial: verdict.clone(),
        features: features.into(),
        dom: Dom {
            interactive_hash: probe
                .map_or_else(|| hash::dom_hash(None), |probe| hash::interactive_hash(&probe.interactive)),
            selector_counts: Part::FEATURES
                .iter()
                .map(|&feature| (feature.to_string(), facts_of(feature).count.into()))
                .collect(),
        },
        copy_fallback: CopyFallback {
            intercepted_copy_status: copy_status,
            visible_copy_refs: copy
                .matches
                .iter()
                .filter(|_| copy.usable)
                .take(3)
                .map(|found| found.selector.clone())
                .collect(),
            selector_counts: CopyCounts { tried: layout.tried(Part::CopyFallback).len(), matched: copy.matches.len() },
        },
        last_session: None,
        debug: None,
        snapshot: (),
        warnings,
        truncated: false,
    }
}

fn unproven_warning(profile: &Profile) -> Option<Warning> {
    profile.unproven_notice().map(|notice| WarningCode::Unproven.because(notice))
}

impl Report {
    /// For a report that was made before `profile` was saved.
    pub fn note_unproven(&mut self, profile: &Profile, options: &Options) {
        self.warnings.retain(|warning| !warning.is(WarningCode::Unproven));
        self.warnings.extend(unproven_warning(profile));
        conclude(self, options);
    }
}

pub fn add_last_session(report: &mut Report, session: &Session, options: &Options) {
    let detail = options.detail;
    let describe = |draft: &Option<DraftSummary>| {
        draft
            .as_ref()
            .map(|draft| if detail == Detail::WithSnippets { draft.describe_with_text() } else { draft.describe() })
    };
    report.last_session = Some(LastSession {
        session_id: session.id.clone(),
        status: session.status,
        deadline_at: session.deadline_at,
        composer_before: describe(&session.seen.composer_before),
        composer_after: describe(&session.seen.composer_after),
        timeline: options.session.map(Session::timeline_lines).unwrap_or_default(),
    });
    if let Some(captured) = session.answer.copy_captured {
        report.copy_fallback.intercepted_copy_status = if captured { "captured" } else { "missed" };
    }
}

/// Marks the feature that a session failed on, unless its selectors have been changed since.
pub fn add_session_failure(report: &mut Report, session: &Session, layout: &Layout) {
    let Some(broken) = session.failure.as_ref().and_then(|failure| failure.broken.as_ref()) else { return };
    if broken.tried != layout.tried(broken.part) {
        return;
    }
    for feature in report.features.iter_mut().filter(|feature| feature.feature == broken.part.feature()) {
        (feature.state, feature.reason, feature.next) = (State::Fail, Some(Reason::LastSend), Some("repair"));
        if broken.part == feature.feature {
            feature.candidates.clone_from(&broken.candidates);
        }
    }
}

/// What to do about a session that has no answer although its page is sound.
fn advice_on(session: &Session) -> Option<Advice> {
    let error = session.failure.as_ref().map(StoredFailure::to_error);
    let sound = |more: &str| Advice::saying(format!("The page is sound{more}."));
    Some(match (&session.status, error.as_ref().map(|error| error.code)) {
        (Status::Stopped, _) => sound("; the session was stopped, so send the prompt again if you want its answer"),
        (Status::Uncertain, _) => sound("").remedy(Remedy::LookBeforeSendingAnew),
        (Status::Complete, _) | (_, None) => return None,
        _ if session.answer.is_answered_on_page => sound("; the answer is not text, so see it in the tab"),
        (Status::Polling, _) if error.as_ref().is_some_and(|error| error.needs_person) => {
            sound("; the turn needs a person's choice in the tab").remedy(Remedy::PollAgain)
        }
        (Status::Sending | Status::Polling, _) => sound("").then_run(Command::Poll(session.id.clone())),
        (_, Some(Code::ModelMismatch)) => sound("").remedy(Remedy::ChooseListedModel),
        (_, Some(Code::DraftPresent)) => sound(", but it holds a draft").remedy(Remedy::ReplaceDraft),
        (_, Some(Code::ChatMissing)) => sound("; the chat is gone, so start a new one"),
        (_, Some(Code::AttachmentFailed)) => sound(", so the upload may work another time").remedy(Remedy::InlineFile),
        _ => sound("").remedy(Remedy::RepeatWhatFailed),
    })
}

pub fn conclude(report: &mut Report, Options { page, session, detail, .. }: &Options<'_>) {
    report.detail = *detail;
    let features = &report.features;
    let any = |reason| features.iter().any(|feature| feature.reason == Some(reason));
    report.state = match features.iter().map(|feature| feature.state).min() {
        _ if report.interstitial.kind != Kind::None => Overall::Blocked,
        Some(State::Fail) => Overall::Fail,
        Some(State::Warn) => Overall::Warn,
        _ => Overall::Ok,
    };
    report.ok = matches!(report.state, Overall::Ok | Overall::Warn);
    let repair = RepairCommand { vendor: report.vendor.clone(), page: page.clone(), ..RepairCommand::default() };
    let run = |repair| Advice::default().then_run(Command::Repair(repair));
    report.advice = match report.state {
        Overall::Blocked => Advice::saying(report.interstitial.kind.advice()),
        Overall::Ok => session.and_then(advice_on).unwrap_or_else(|| {
            let unproven = report.warnings.iter().find(|warning| warning.is(WarningCode::Unproven));
            Advice::saying(unproven.map_or("Nothing to do.", |warning| &warning.message))
        }),
        // Only a turn shows what is lacking, and a turn takes a tab of its own.
        Overall::Fail if any(Reason::NotInProfile) && matches!(page, PageChoice::OfVendor | PageChoice::Session(_)) => {
            run(RepairCommand { exercise: true, apply: true, ..repair })
        }
        Overall::Fail => run(repair),
        Overall::Warn if any(Reason::Covered) => Advice::saying("Close the dialog or overlay in the tab."),
        Overall::Warn if any(Reason::Undetermined) => {
            Advice::saying("Look again once the answer has ended").remedy(Remedy::IfItStays(Command::Repair(repair)))
        }
        Overall::Warn if features.iter().any(Feature::needs_selector) => run(repair),
        Overall::Warn => Advice::saying("A control is disabled: wait, or look at the tab."),
    };
}
