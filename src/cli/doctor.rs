use std::path::PathBuf;

use super::output::{Ending, Outcome, table};
use super::{Context, source};
use crate::error::Result;
use crate::part::Part;
use crate::service::doctor::{Detail, Diagnosis, Feature, Kind, Report, Request};
use crate::{redact, wire_name};

const MOST_LINES: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: source::Args,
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

pub async fn run(args: Args, context: &Context) -> Result<Outcome> {
    let Args { source, feature, full, include_console, include_network, capture } = args;
    let detail = if full { Detail::WithSnippets } else { Detail::Brief };
    let request = Request {
        source: source.into(),
        feature,
        detail,
        include_console,
        include_network,
        include_counts: false,
        capture,
    };
    let Diagnosis { report, whole_report, capture, .. } =
        context.service.doctor(&context.caller, &context.selection, request).await?;
    let note = capture.map(|path| format!("Wrote {}.\n", path.display())).unwrap_or_default();
    let mut lines = findings(&whole_report);
    lines.push(format!("Next: {}", whole_report.next));
    let ending = if report.ok { Ending::Success } else { Ending::Finding };
    Ok(Outcome::whole(ending, &report, text(&lines)).with_note(&note))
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
    lines
}
