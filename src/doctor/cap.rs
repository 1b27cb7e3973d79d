//! Keeps the report under its size limit by shedding the least telling detail first.

use super::Detail;
use super::report::{Feature, Report};
use crate::base::escape::json_line;
use crate::base::redact::shorten;

const NORMAL: usize = 4096;
const FULL: usize = 16_384;

/// The end of a timeline says more than a healthy feature's selector does.
const KEPT_MOMENTS: usize = 10;

type FeatureStep = fn(&mut Feature);

const EARLY: [FeatureStep; 4] = [
    |feature| feature.selectors_tried.retain(|_| feature.next.is_some()),
    |feature| feature.candidates.truncate(1),
    |feature| feature.candidates.iter_mut().for_each(|candidate| candidate.why = None),
    |feature| feature.selector_matches.truncate(1),
];

const LATE: [FeatureStep; 4] = [
    |feature| feature.selectors_tried.clear(),
    |feature| feature.snippet = None,
    |feature| feature.selector_matches.retain(|_| feature.candidates.is_empty()),
    |feature| feature.selector_matches.retain(|_| feature.next.is_some()),
];

const LAST: [FeatureStep; 2] = [|feature| feature.selector_matches.clear(), |feature| feature.candidates.clear()];

impl Report {
    /// A front end calls this once it has worded the advice.
    pub fn fitted(mut self) -> Self {
        fit(&mut self);
        self
    }
}

fn fit(report: &mut Report) {
    let limit = if report.detail == Detail::WithSnippets { FULL } else { NORMAL };
    let is_over = |report: &Report| json_line(report).len() >= limit;
    if !is_over(report) {
        return;
    }
    report.truncated = true;
    let shed = |report: &mut Report, steps: &[FeatureStep]| {
        for step in steps {
            for index in (0..report.features.len()).rev() {
                if !is_over(report) {
                    return;
                }
                step(&mut report.features[index]);
            }
        }
    };
    shed(report, &EARLY);
    shed(report, &LATE[..1]);
    while is_over(report) && drop_moment(report, KEPT_MOMENTS) {}
    while is_over(report) && (drop_debug_entry(report) || report.copy_fallback.visible_copy_refs.pop().is_some()) {}
    shed(report, &LATE[1..]);
    if is_over(report) {
        shorten_prose(report);
    }
    while is_over(report) && drop_moment(report, 0) {}
    shed(report, &LAST);
    while is_over(report) && report.warnings.pop().is_some() {}
}

/// Drops the oldest line of the timeline, unless only `kept` are left.
fn drop_moment(report: &mut Report, kept: usize) -> bool {
    let timeline = report.last_session.as_mut().map(|last| &mut last.timeline);
    timeline.filter(|lines| lines.len() > kept).map(|lines| lines.remove(0)).is_some()
}

/// Drops the oldest entry of the longer log.
fn drop_debug_entry(report: &mut Report) -> bool {
    let logs = report.debug.iter_mut().flat_map(|debug| [&mut debug.console_errors, &mut debug.network_failures]);
    logs.flatten().filter(|log| !log.is_empty()).max_by_key(|log| log.len()).map(|log| log.remove(0)).is_some()
}

fn shorten_prose(report: &mut Report) {
    let drafts = report.last_session.iter_mut().flat_map(|last| [&mut last.composer_before, &mut last.composer_after]);
    let messages = report.warnings.iter_mut().map(|warning| &mut warning.message);
    for text in drafts.flatten().chain(messages).chain([&mut report.interstitial.evidence]) {
        *text = shorten(text, 40);
    }
    // Half a command is worse than one without its paths.
    if json_line(&report.next).len() > 600 {
        report.next = "Run `web-ai repair` on the same page.".into();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::part::Candidate;
    use crate::base::warning::WarningCode;
    use crate::doctor::compose::{Findings, compose};
    use crate::interstitial::{TabState, classify};
    use crate::page::facts::{Probe, SelectorMatch};

    /// A report in which the features marked in `found` match all of `selectors`, and the others fail.
    fn report(selectors: &[String], found: [bool; 7], url: &str) -> Report {
        let profile = crate::profile::for_test("grok", None);
        let layout = profile.layouts_at(url).remove(0);
        let mut probe = Probe::default();
        probe.signals.online = true;
        for (facts, _) in probe.features.iter_mut().zip(found).filter(|(_, found)| *found) {
            facts.usable = true;
            facts.matches =
                selectors.iter().map(|s| SelectorMatch { selector: s.clone(), matched: 1, visible: true }).collect();
        }
        let verdict = classify(&profile, &layout.behaviour, url, TabState::Responded(&probe.signals));
        let mut report = compose(&Findings {
            profile: &profile,
            layout: &layout,
            probe: Some(&probe),
            verdict: &verdict,
            url,
            tab_id: "T",
            origin: Default::default(),
            has_unmatched_turns: false,
        });
        for feature in &mut report.features {
            feature.selectors_tried = selectors.to_vec();
            let candidate = |s: &String| Candidate { selector: s.clone(), confidence: 0.9, why: Some("why".into()) };
            feature.candidates =
                selectors.iter().take(if feature.is_flagged() { 3 } else { 0 }).map(candidate).collect();
        }
        report
    }

    #[test]
    fn healthy_detail_goes_before_a_failure_loses_any() {
        let selectors = vec!["s".repeat(66); 3];
        let mut report = report(&selectors, [false, true, true, true, false, false, false], "https://grok.com/");
        fit(&mut report);
        assert!(report.truncated && report.features[6].selectors_tried.is_empty());
        assert_eq!((report.features[0].selectors_tried.len(), report.features[0].candidates.len()), (3, 3));
    }

    proptest! {
            #![proptest_config(ProptestConfig { cases: 24, ..crate::seeded() })]
            #[test]
            fn nothing_pushes_a_report_over_its_cap(
                selectors in prop::collection::vec("[\"😀\u{9b}a]{1,128}", 0..8),
                found in any::<[bool; 7]>(),
                prose in "[\u{1}😀]{0,900}",
                full in any::<bool>(),
            ) {
                let mut report = report(&selectors, found, &format!("https://grok.com/{}", "é/".repeat(900)));
                report.next = prose.clone();
                report.interstitial.evidence = prose.clone();
                report.warnings = vec![WarningCode::Partial.because(prose); 4];
                report.detail = if full { Detail::WithSnippets } else { Detail::Brief };
    fit(&mut report);
                let limit = if full { FULL } else { NORMAL };
                prop_assert!(json_line(&report).len() < limit);
                prop_assert_eq!(report.features.len(), 7);
            }
        }
}
