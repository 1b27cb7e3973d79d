//! `--exercise`: mends a profile by the experiment that `learn` makes, keeping all of it that still works.

use super::{Gap, Mode, Repair};
use crate::base::error::Result;
use crate::base::part::Part;
use crate::doctor::{Options, Report};
use crate::learn::{Experiment, Site};
use crate::turn::context::TurnContext;

/// Types a prompt and clears it. When applying, sends test turns, and saves what the last of them proves.
pub async fn exercise(
    repair: &mut Repair,
    context: &TurnContext,
    options: &Options<'_>,
    mode: Mode,
) -> Result<Option<Report>> {
    repair.has_exercised = true;
    let mut experiment = Experiment::open(context, Site::Known, None).await?;
    let result = repair.run(&mut experiment, options, mode).await;
    let error = match experiment.finish(result).await {
        Ok(report) => return Ok(report),
        Err(error) => error,
    };
    // A part that cannot be found is what `repair` reports, and no failure of its own.
    let Some(feature) = error.broken.as_ref().map(|broken| broken.part) else { return Err(error) };
    let why = error.evidence["reason"].as_str().unwrap_or(&error.message).to_owned();
    repair.unseen.retain(|gap| !repair.draft.is_proposed(gap.feature));
    repair.settle(feature);
    repair.unresolved.push(Gap { feature, why });
    Ok(None)
}

impl Repair {
    async fn run(&mut self, experiment: &mut Experiment, options: &Options<'_>, mode: Mode) -> Result<Option<Report>> {
        let caller = options.caller;
        caller.bounded(experiment.find_controls(&mut self.draft)).await?;
        self.settle(Part::SendButton);
        caller.bounded(self.scan(experiment.page(), options)).await?;
        if mode == Mode::DryRun {
            return self.draft.require_supplied(|_| true).map(|()| None);
        }
        self.draft.require_supplied(|part| matches!(part, Part::ModelPicker | Part::Upload))?;
        let report = caller.bounded(async {
            experiment.leave_existing_chat(&mut self.draft).await?;
            experiment.study_turns(&mut self.draft).await?;
            self.scan(experiment.page(), options).await?;
            super::report_on(experiment.page(), options).await
        });
        let mut report = report.await?;
        // Once a turn has gone out, a selector that fails is a result and no longer bad input.
        for (feature, why) in self.draft.give_up_supplied() {
            self.settle(feature);
            self.unresolved.push(Gap { feature, why: why.into() });
        }
        self.unseen.retain(|gap| matches!(gap.feature, Part::ModelPicker | Part::Upload));
        if self.draft.is_changed() {
            experiment.prove(&mut self.draft, false).await?;
            self.save(experiment.page()).await?;
            report.note_unproven(&self.draft.profile, options);
        }
        Ok(Some(report))
    }
}
