use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::output::{Exit, Outcome, error_line, table};
use super::{Invocation, source};
use crate::base::error::{Code, Result};
use crate::base::part::Part;
use crate::base::redact;
use crate::base::wire_name;
use crate::front::envelope::Failed;
use crate::service::doctor::{Detail, Diagnosis, DoctorRequest, Feature, Kind, Report};

const MOST_LINES: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: source::Args,
    /// Report on every vendor that has a tab
    #[arg(long, conflicts_with_all = ["tab", "session", "html", "capture"])]
    all: bool,
    /// Report on one feature only
    #[arg(long, visible_alias = "stage", value_name = "NAME", value_parser = Part::parse_feature)]
    feature: Option<Part>,
    /// Add masked snippets of page text, and raise the size limit from 4 KB to 16 KB
    #[arg(long)]
    full: bool,
    /// Add past console errors, masked
    #[arg(long)]
    include_console: bool,
    /// Add past failed requests, as host, status and type
    #[arg(long)]
    include_network: bool,
    /// Save the page's structure with all text masked, for a bug report
    #[arg(long, value_name = "FILE")]
    capture: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
pub struct Reports {
    reports: Vec<Report>,
    /// One for each vendor whose tab could not be looked at.
    errors: Vec<Failed>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Outcome> {
    let Args { source, all, feature, full, include_console, include_network, capture } = args;
    let detail = if full { Detail::WithSnippets } else { Detail::Brief };
    let request = DoctorRequest {
        source: source.into(),
        feature,
        detail,
        include_console,
        include_network,
        include_counts: false,
        capture,
    };
    if all {
        return run_all(request, invocation).await;
    }
    let Diagnosis { report, capture, .. } =
        invocation.service.doctor(&invocation.caller, &invocation.selection, request).await?;
    let report = invocation.audience().report(report);
    let note = capture.map(|path| format!("Wrote {}.\n", path.display())).unwrap_or_default();
    let ending = if report.ok { Exit::Success } else { Exit::Finding };
    Ok(Outcome::whole(ending, &report.clone().fitted(), describe(&report)).naming_sessions().with_note(&note))
}

async fn run_all(request: DoctorRequest, invocation: &Invocation) -> Result<Outcome> {
    if invocation.selection.vendor.is_some() {
        return Err(Code::Usage.because("--all looks at every vendor; leave --vendor out."));
    }
    let diagnoses = invocation.service.doctor_all(&invocation.caller, &invocation.selection, request).await?;
    let (audience, mut all) = (invocation.audience(), Reports { reports: Vec::new(), errors: Vec::new() });
    let (mut texts, mut notes, mut endings) = (Vec::new(), String::new(), Vec::new());
    for (vendor, diagnosis) in diagnoses {
        match diagnosis.map(|diagnosis| audience.report(diagnosis.report)) {
            Ok(report) => {
                endings.extend((!report.ok).then_some(Exit::Finding));
                texts.push(describe(&report));
                all.reports.push(report.fitted());
            }
            Err(error) => {
                endings.push(Exit::Failure(error.code.class()));
                notes += &error_line(Some(&vendor), &error, &audience);
                all.errors.push(Failed::of(&error, Some(vendor), &audience));
            }
        }
    }
    let ending = endings.first().copied().unwrap_or(Exit::Success);
    Ok(Outcome::new(ending, all, texts.join("\n"), invocation.warnings()).naming_sessions().with_note(&notes))
}

fn describe(report: &Report) -> String {
    text(&[findings(report), vec![format!("Next: {}", report.next)]].concat())
}

pub fn text(lines: &[String]) -> String {
    lines.iter().map(|line| line.replace('\n', " ") + "\n").collect()
}

/// The lines of a report, but for its next step.
pub fn findings(report: &Report) -> Vec<String> {
    let layout = report.layout.as_deref().unwrap_or("unknown");
    let own = if report.user_profile { ", your profile" } else { "" };
    let state = wire_name(&report.state).to_uppercase();
    let mut lines = vec![format!(
        "{state}  {} (layout {layout}, {}{own})  {}",
        report.vendor,
        wire_name(&report.phase),
        report.url
    )];
    if report.interstitial.kind != Kind::None {
        lines.push(format!("In the way: {} ({})", wire_name(&report.interstitial.kind), report.interstitial.evidence));
    }
    let mut features: Vec<&Feature> = report.features.iter().collect();
    features.sort_by_key(|feature| feature.state);
    let rows = features.iter().map(|feature| {
        let candidate = feature.candidates.first().map(|candidate| format!("try {}", candidate.selector));
        let matched = feature.selector_matches.first().map(|found| redact::shorten(&found.selector, 70));
        let details = [
            feature.reason.map(|reason| format!("{}:", wire_name(&reason))),
            candidate.or(matched),
            feature.snippet.as_ref().map(|text| format!("{text:?}")),
        ];
        let details = details.into_iter().flatten().collect::<Vec<_>>().join(" ");
        vec![
            format!("  {}", wire_name(&feature.state)),
            feature.feature.to_string(),
            details.trim_end_matches(':').to_owned(),
        ]
    });
    lines.extend(table(rows).lines().map(str::to_owned));
    lines.push(format!("Witnesses: {}", report.witnesses.iter().map(wire_name).collect::<Vec<_>>().join(", ")));
    lines.extend((!report.modes.is_empty()).then(|| format!("Modes: {}", report.modes.join(", "))));
    lines.extend(
        report
            .last_session
            .iter()
            .map(|last| format!("Last session: {} ({})", last.session_id, wire_name(&last.status))),
    );
    lines.extend(report.warnings.iter().map(|warning| format!("Warning: {}", warning.message)));
    for (name, log) in
        report.debug.iter().flat_map(|debug| [("Console", &debug.console_errors), ("Network", &debug.network_failures)])
    {
        let newest = log.iter().flatten().rev().take(6);
        lines.extend(newest.map(|entry| format!("{name}: {} {}", entry.host.as_deref().unwrap_or("-"), entry.text)));
    }
    lines.truncate(MOST_LINES - 1);
    let timeline = report.last_session.as_ref().map_or(&[][..], |last| &last.timeline);
    lines.extend((!timeline.is_empty()).then(|| "Timeline:".into()));
    lines.extend(timeline.iter().map(|moment| format!("  {moment}")));
    lines
}
