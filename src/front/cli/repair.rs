use super::output::Outcome;
use super::{Invocation, doctor, source};
use crate::base::error::Result;
use crate::service::repair::{Mode, Proposal, RepairRequest, Repaired, Supplied};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: source::Args,
    /// Save the proposals in your profile, then run `doctor` again
    #[arg(long)]
    apply: bool,
    /// Type a probe in a tab of web-ai's own to see Send; with --apply, also send up to five test prompts
    #[arg(long, conflicts_with_all = ["html", "tab"])]
    pub exercise: bool,
    /// Supply a selector yourself; it is verified on the page first (repeatable)
    #[arg(long, value_name = "FEATURE=SELECTOR", value_parser = Supplied::parse)]
    set: Vec<Supplied>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Outcome> {
    let mode = if args.apply { Mode::Apply } else { Mode::DryRun };
    let request = RepairRequest { source: args.source.into(), mode, exercise: args.exercise, supplied: args.set };
    let repaired = invocation.service.repair(&invocation.caller, &invocation.selection, request).await?;
    let repaired = invocation.audience().repaired(repaired);
    let text = text(&repaired);
    Ok(if repaired.unresolved.is_empty() {
        invocation.success(repaired, text)
    } else {
        invocation.finding(repaired, text)
    })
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
        for alike in gaps.chunk_by(|one, other| one.why == other.why) {
            let features: Vec<String> = alike.iter().map(|gap| gap.feature.to_string()).collect();
            text += &format!("{heading}: {}; {}\n", features.join(", "), alike[0].why);
        }
    }
    if let Some(report) = repaired.doctor.as_ref().filter(|_| repaired.applied) {
        text += &format!("Saved. The page now:\n{}", doctor::text(&doctor::findings(report)));
    }
    text + &format!("Next: {}\n", repaired.next)
}
