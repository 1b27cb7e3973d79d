use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Context;
use super::output::{Outcome, table};
use super::source::{self, Source};
use crate::doctor::{self, DebugLog, Feature, Options, Report};
use crate::error::{Code, Result, Warning};
use crate::interstitial::{self, Kind};
use crate::page::Page;
use crate::part::Part;
use crate::{home, redact, text_file, wire_name};

const MOST_LINES: usize = 30;
const NOT_CAPTURED: &str = "not-captured";
const CAPTURE_MARK: &str = "<!-- web-ai capture -->\n";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: source::Args,
    /// Report on one feature only
    #[arg(long, visible_alias = "stage", value_name = "NAME", value_parser = feature)]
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

fn feature(name: &str) -> Result<Part, String> {
    let known = Part::parse(name).filter(|part| Part::FEATURES.contains(part));
    known.ok_or_else(|| format!("expected one of {}", Part::FEATURES.map(|feature| feature.to_string()).join(", ")))
}

pub async fn run(args: Args, context: &Context) -> Result<Outcome> {
    args.capture.as_deref().map_or(Ok(()), check_replaceable)?;
    let mut source = Source::resolve(args.source, context).await?;
    let debug = DebugLog {
        console_errors: args.include_console.then(Vec::new),
        network_failures: args.include_network.then(Vec::new),
    };
    let examined = context.bounded(async {
        let mut page = source.open(context).await?;
        let debug = (args.include_console || args.include_network).then_some(debug);
        let options = Options {
            full: args.full,
            only: args.feature,
            debug,
            session: source.session.as_ref(),
            ..source.options(context)
        };
        let (mut report, url) = doctor::examine(&mut page, &options).await?;
        match (&args.capture, url) {
            (Some(path), Some(url)) if url.starts_with("http") => capture(&mut page, &url, path).await?,
            (Some(_), _) => {
                report.warnings.push(Warning::new(NOT_CAPTURED, "The tab shows no page, so no file was written."))
            }
            (None, _) => {}
        }
        Ok(report)
    });
    let examined = examined.await;
    source.close().await;
    let mut report = examined?;
    if source.is_vendor_assumed {
        let message = format!("The file names no known site, so it was taken for {}.", source.profile.title);
        report.warnings.push(Warning::new("vendor-assumed", message));
        if report.next.starts_with("web-ai ") {
            report.next = "Run this again with --vendor, naming the site that the page is from.".into();
        }
    }
    report.next = source.advice(report.next);
    let is_captured = !report.warnings.iter().any(|warning| warning.code == NOT_CAPTURED);
    let note = args.capture.filter(|_| is_captured).map(|path| format!("Wrote {}.\n", path.display()));
    let text = text(&report);
    doctor::fit(&mut report, args.full);
    Ok(Outcome::whole(report.ok, &report, text).with_note(note.as_deref().unwrap_or_default()))
}

/// Only an earlier capture or an empty file is ever overwritten.
fn check_replaceable(path: &Path) -> Result<()> {
    let what = text_file::describe("file", path);
    let mut opening = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(CAPTURE_MARK.len() as u64).read_to_end(&mut opening));
        read.map_err(|cause| text_file::unreadable(&what, &cause))?;
    }
    if !path.exists() || (path.is_file() && (opening.is_empty() || opening == CAPTURE_MARK.as_bytes())) {
        return Ok(());
    }
    Err(Code::InputInvalid.because(format!("{what} exists and is no capture; choose another path.")))
}

async fn capture(page: &mut Page, url: &str, path: &Path) -> Result<()> {
    let profile = page.profile.clone();
    page.patience = page.patience.max(std::time::Duration::from_secs(30));
    let known = json!({ "phrases": interstitial::known_phrases(&profile), "url": profile.masked_url(url) });
    let html: String = page.read("capture", known).await?;
    home::write_atomically(path, &format!("{CAPTURE_MARK}{html}")).map_err(|cause| {
        let why = if cause.kind() == ErrorKind::NotFound { "no such folder".into() } else { cause.kind().to_string() };
        Code::InputInvalid.because(format!("Cannot write {} ({why}); choose another path.", path.display()))
    })
}

pub fn text(report: &Report) -> String {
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
    lines.push(format!("Next: {}", report.next));
    lines.iter().map(|line| line.replace('\n', " ") + "\n").collect()
}
