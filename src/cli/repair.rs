use schemars::JsonSchema;
use serde::Serialize;

use super::output::Outcome;
use super::source::{self, Source};
use super::{Context, poll};
use crate::doctor::{self, Options, Report};
use crate::error::{Code, Result};
use crate::page::Page;
use crate::part::Part;
use crate::repair::{Gap, Proposal, Repair, Supplied, diff};
use crate::store::Store;
use crate::turn::Driver;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: source::Args,
    /// Save the proposals in your profile, then run `doctor` again
    #[arg(long)]
    apply: bool,
    /// Type a probe in a tab of web-ai's own to see Send; with --apply, also send one short test turn
    #[arg(long, conflicts_with_all = ["html", "tab"])]
    exercise: bool,
    /// Supply a selector yourself; it is verified on the page first (repeatable)
    #[arg(long, value_name = "FEATURE=SELECTOR", value_parser = Supplied::parse)]
    set: Vec<Supplied>,
}

#[derive(Serialize, JsonSchema)]
pub struct Repaired {
    vendor: String,
    proposals: Vec<Proposal>,
    /// Broken, with no proposal.
    unresolved: Vec<Gap>,
    /// Not visible in the page's state, so not judged.
    unseen: Vec<Gap>,
    applied: bool,
    diff: String,
    /// A command or a sentence.
    next: String,
    /// The report after applying.
    doctor: Option<Report>,
}

pub async fn run(args: Args, context: &Context) -> Result<Outcome> {
    let Args { source, apply, exercise, set } = args;
    let mut source = Source::resolve(source, context).await?;
    if source.is_vendor_assumed {
        return Err(Code::Usage.because("The file names no known site; add --vendor to say whose profile to repair."));
    }
    let is_manual = !set.is_empty() && !exercise;
    let mut repair = Repair::new(&context.home, source.profile.clone(), set, !is_manual);
    let report = if exercise {
        let mut driver =
            Driver::new(&context.home, Store::open(&context.home)?, source.profile.clone(), source.browser_id.clone());
        let options = source.options(context);
        let result = context.bounded(async {
            repair.exercise(&mut driver, &options, apply).await?;
            let report = conclude(&repair, driver.page()?, &options, apply).await?;
            driver.leave_seat(true).await.map(|()| report)
        });
        let result = result.await;
        poll::wind_down(&mut driver, result, context).await?
    } else {
        let result = context.bounded(async {
            let mut page = source.open(context).await?;
            let options = source.options(context);
            // What a session saw when it failed may be gone by now: Send leaves with the draft.
            let broken = source.session.as_ref().and_then(|session| session.failure.as_ref()?.broken.as_ref());
            if let Some(broken) = broken.filter(|broken| {
                !is_manual && broken.part == Part::SendButton && broken.tried == page.any_layout().tried(broken.part)
            }) {
                broken.candidates.first().map_or(Ok(()), |candidate| repair.propose(broken.part, candidate.clone()))?;
            }
            repair.scan(&mut page, &options).await?;
            conclude(&repair, &mut page, &options, apply).await
        });
        let result = result.await;
        source.close().await;
        result?
    };

    let before = source.profile.user_file.as_ref().map_or("", |(_, text)| text);
    let diff =
        repair.profile.user_file.as_ref().map(|(path, after)| diff::unified(path, before, after)).unwrap_or_default();
    let applied = apply && !repair.proposals.is_empty();
    let next = source.advice(next(&repair, &source, applied, exercise && apply, is_manual));
    let report = report.map(|report| Report { next: source.advice(report.next), ..report });
    let Repair { proposals, unresolved, unseen, .. } = repair;
    let repaired = Repaired {
        vendor: source.profile.name.clone(),
        proposals,
        unresolved,
        unseen,
        applied,
        diff,
        next,
        doctor: report,
    };
    let text = text(&repaired);
    Ok(context.outcome(repaired.unresolved.is_empty(), repaired, text))
}

async fn conclude(repair: &Repair<'_>, page: &mut Page, options: &Options<'_>, apply: bool) -> Result<Option<Report>> {
    repair.require_supplied(false)?;
    if !apply {
        return Ok(None);
    }
    repair.save()?;
    let (mut report, _) = doctor::examine(page, options).await?;
    doctor::fit(&mut report, false);
    Ok(Some(report))
}

fn next(repair: &Repair, source: &Source, applied: bool, was_exercised: bool, is_manual: bool) -> String {
    let flags = &source.flags;
    let failed_on = source.session.as_ref().and_then(|session| Some(session.failure.as_ref()?.broken.as_ref()?.part));
    // A page that has changed this much has probably changed where we could not look, too.
    let is_redesign = repair.is_unfamiliar
        || (repair.proposals.len() > 1 && repair.proposals.iter().any(|found| found.feature == Part::Composer));
    let is_suspect = |gap: &Gap| (is_redesign && gap.feature.is_required()) || Some(gap.feature) == failed_on;
    let is_dry_exercise = repair.has_exercised && !repair.proposals.is_empty();
    let needs_exercise =
        !was_exercised && !is_manual && !source.is_saved() && (is_dry_exercise || repair.unseen.iter().any(is_suspect));
    match (&source.session, repair.unresolved.first()) {
        _ if needs_exercise => {
            format!("web-ai repair {} --exercise --apply", flags.split(" --tab ").next().unwrap_or(flags))
        }
        _ if is_manual && !applied => "Add --apply to save this.".into(),
        _ if !applied && !repair.proposals.is_empty() => format!("web-ai repair {flags} --apply"),
        (Some(session), _) if applied && session.status.is_open() => format!("web-ai poll --session {}", session.id),
        (_, Some(gap)) => {
            format!("Find it in the page, then run `web-ai repair {flags} --set {}=SELECTOR --apply`.", gap.feature)
        }
        _ if applied => "Run your command again.".into(),
        _ => "Nothing to do.".into(),
    }
}

fn text(repaired: &Repaired) -> String {
    let mut text = format!("Vendor: {}\n{}", repaired.vendor, repaired.diff);
    for Proposal { feature, candidate } in &repaired.proposals {
        text += &format!(
            "Found {feature}: {} ({:.2})\n",
            candidate.why.as_deref().unwrap_or_default(),
            candidate.confidence
        );
    }
    for (heading, gaps) in [("Broken", &repaired.unresolved), ("Not seen", &repaired.unseen)] {
        text.extend(gaps.iter().map(|gap| format!("{heading}: {}; {}\n", gap.feature, gap.why)));
    }
    if let Some(report) = repaired.doctor.as_ref().filter(|_| repaired.applied) {
        let report = super::doctor::text(report);
        text += &format!(
            "Saved. The page now:\n{}",
            report.rsplit_once("Next: ").map_or(report.as_str(), |(rows, _)| rows)
        );
    }
    text + &format!("Next: {}\n", repaired.next)
}
