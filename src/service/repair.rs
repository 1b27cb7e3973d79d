//! `repair`: finds new selectors for a redesigned page, and saves them in the user's profile.

use schemars::JsonSchema;
use serde::Serialize;

use super::source::CheckedSource;
use super::{PageSource, Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::part::{Broken, Part};
use crate::base::remedy::{Advice, Argument, Command, PageChoice, Remedy, RepairCommand};
use crate::doctor::Report;
use crate::learn::repair::{self, Gap, Repair, Scope, diff};
use crate::locate::ProfileDraft;
use crate::turn;
use crate::turn::context::Healing;

pub use crate::learn::repair::Mode;
pub use crate::locate::{Proposal, Supplied};

#[derive(Debug, Clone)]
pub struct RepairRequest {
    pub source: PageSource,
    pub mode: Mode,
    /// Type in a tab of our own and, when applying, send test turns.
    pub exercise: bool,
    /// Selectors given by hand.
    pub supplied: Vec<Supplied>,
}

#[derive(Serialize, JsonSchema)]
pub struct Repaired {
    pub vendor: String,
    pub proposals: Vec<Proposal>,
    /// Broken, with no proposal.
    pub unresolved: Vec<Gap>,
    /// Not visible in the page's state, so not judged.
    pub unseen: Vec<Gap>,
    pub applied: bool,
    pub diff: String,
    /// A command or a sentence.
    pub next: String,
    /// A front end words this as `next`.
    #[serde(skip)]
    pub advice: Advice,
    /// The report after applying.
    pub doctor: Option<Report>,
}

impl Service {
    pub async fn repair(&self, caller: &Caller, selection: &Selection, request: RepairRequest) -> Result<Repaired> {
        let RepairRequest { source, mode, exercise, supplied } = request;
        let source = self.check_source(caller, selection, source).await?;
        if source.is_vendor_assumed {
            return Err(Code::Usage
                .because("The file names no known site, and so no profile to repair")
                .remedy(Remedy::Add(Argument::Vendor)));
        }
        let scope = if supplied.is_empty() || exercise { Scope::WholePage } else { Scope::SuppliedOnly };
        let mut repair = Repair::new(ProfileDraft::new(&self.home, source.profile.clone(), supplied), scope);
        let report = if exercise {
            let context =
                self.begin_turn(caller, source.profile.clone(), source.browser_id.clone(), Healing::Off).await?;
            let report = repair::exercise(&mut repair, &context, &source.options(), mode).await;
            turn::clean_up(context).await;
            report?
        } else {
            scan_as_it_is(&mut repair, caller, &source, mode).await?
        };

        let before = source.profile.user_file.as_ref().map_or("", |(_, text)| text);
        let diff = repair.draft.profile.user_file.as_ref().map(|(path, after)| diff::unified(path, before, after));
        let advice = next_step(&repair, &source, mode);
        let Repair { draft, unresolved, unseen, is_saved, .. } = repair;
        Ok(Repaired {
            vendor: source.profile.name.clone(),
            applied: is_saved,
            proposals: draft.proposals,
            unresolved,
            unseen,
            diff: diff.unwrap_or_default(),
            next: String::new(),
            advice,
            doctor: report,
        })
    }
}

/// The part that the source's session could not find.
fn broken_part<'a>(source: &'a CheckedSource) -> Option<&'a Broken> {
    source.session.as_ref()?.failure.as_ref()?.broken.as_ref()
}

/// Repairs from a page without changing it.
async fn scan_as_it_is(
    repair: &mut Repair,
    caller: &Caller,
    source: &CheckedSource<'_>,
    mode: Mode,
) -> Result<Option<Report>> {
    let mut shown = caller.bounded(source.show()).await?;
    let report = caller.bounded(async {
        let (page, options) = (&mut shown.page, source.options());
        // What a session saw when it failed may be gone by now: Send leaves with the draft.
        if let Some(Broken { part: Part::SendButton, tried, candidates }) = broken_part(source)
            && let Some(candidate) = candidates.first()
            && repair.scope == Scope::WholePage
            && *tried == page.any_layout().tried(Part::SendButton)
        {
            repair.draft.propose(Part::SendButton, candidate.clone())?;
        }
        repair.scan(page, &options).await?;
        repair.conclude(page, &options, mode).await
    });
    let report = report.await;
    shown.close().await;
    report
}

fn next_step(repair: &Repair, source: &CheckedSource, mode: Mode) -> Advice {
    let (is_manual, is_applied) = (repair.scope == Scope::SuppliedOnly, repair.is_saved);
    let apply = RepairCommand {
        vendor: source.profile.name.clone(),
        page: source.page.clone(),
        apply: true,
        ..RepairCommand::default()
    };
    let run = |command| Advice::default().then_run(command);
    // A page that has changed this much has probably changed where we could not look, too.
    let is_redesign = repair.is_unfamiliar
        || (repair.draft.proposals.len() > 1
            && repair.draft.proposals.iter().any(|found| found.feature == Part::Composer));
    let failed_on = broken_part(source).map(|broken| broken.part);
    let is_suspect = |gap: &Gap| (is_redesign && gap.feature.is_required()) || Some(gap.feature) == failed_on;
    let may_exercise = !(is_manual || source.is_saved() || (repair.has_exercised && mode == Mode::Apply));
    let is_dry_exercise = repair.has_exercised && !repair.draft.proposals.is_empty();
    match (&source.session, repair.unresolved.first()) {
        _ if may_exercise && (is_dry_exercise || repair.unseen.iter().any(is_suspect)) => {
            // An exercise opens a tab of its own.
            let page = if source.tab.is_some() { PageChoice::OfVendor } else { source.page.clone() };
            run(Command::Repair(RepairCommand { page, exercise: true, ..apply }))
        }
        _ if is_manual && !is_applied => Advice::saying("This is not saved yet").remedy(Remedy::Add(Argument::Apply)),
        _ if mode == Mode::DryRun && repair.draft.is_changed() => run(Command::Repair(apply)),
        (Some(session), _) if is_applied && session.status.is_open() => run(Command::Poll(session.id.clone())),
        (_, Some(Gap { feature, .. })) => Advice::saying("Find it in the page")
            .then_run(Command::Repair(RepairCommand { set: Some(*feature), ..apply })),
        _ if is_applied => Advice::default().remedy(Remedy::RepeatWhatFailed),
        _ => Advice::saying(repair.draft.profile.unproven_notice().unwrap_or_else(|| "Nothing to do.".into())),
    }
}
