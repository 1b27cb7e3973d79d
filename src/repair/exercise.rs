//! `--exercise`: brings a tab of our own into the states in which Send, Stop and the turns can be seen.

use std::time::{Duration, Instant};

use super::{Mode, Repair};
use crate::context::TurnContext;
use crate::controls::await_state;
use crate::controls::composer::{self, Draft, OtherDraft};
use crate::doctor::{Options, Report};
use crate::error::Result;
use crate::interstitial::{self, DEFAULT_GRACE};
use crate::locate::Survey;
use crate::page::Page;
use crate::page::composer::ComposerState;
use crate::part::Part;
use crate::poller::Poller;
use crate::tabs::OwnTab;
use crate::turn::{TestTurn, failure, ready};

/// Long enough to show Stop, and with a list, which makes the answer easy to tell from the prompt.
const TEST_PROMPT: &str = "This is a test of the page's layout. Name ten colours in a numbered list.";
const SEND_TIMEOUT: Duration = Duration::from_millis(800);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(90);
const ANSWER_QUIET: Duration = Duration::from_secs(1);
const ANSWER_INTERVAL: Duration = Duration::from_millis(100);

/// How far an exercise got without sending anything.
enum Probed {
    /// No turn is to be sent, or none can be.
    Concluded(Option<Box<Report>>),
    ReadyToSend(Box<Draft>),
}

/// Types a probe and clears it. When applying, saves what was learned, and only then sends one turn.
pub async fn exercise(
    repair: &mut Repair<'_>,
    context: &TurnContext,
    options: &Options<'_>,
    mode: Mode,
) -> Result<Option<Report>> {
    let caller = &context.caller;
    repair.has_exercised = true;
    let opened = caller.bounded(OwnTab::open(context, &context.profile.new_chat, None)).await;
    let mut tab = opened.map_err(failure::without_session)?;
    let draft = match caller.bounded(repair.probe(&mut tab, options, mode)).await {
        Ok(Probed::ReadyToSend(draft)) => *draft,
        Ok(Probed::Concluded(report)) => {
            caller.bounded(tab.close()).await.map_err(failure::without_session)?;
            return Ok(report.map(|report| *report));
        }
        Err(error) => return Err(failure::in_tab(&tab, error).await),
    };
    let mut page = tab.page.clone();
    let mut turn = TestTurn::send(tab, draft, TEST_PROMPT).await?;
    let report = caller.bounded(async {
        repair.watch_answer(&page, &mut turn).await?;
        repair.scan(&mut page, options).await?;
        repair.give_up_supplied();
        turn.collect(&mut page).await?;
        repair.conclude(&page, options, mode).await
    });
    let report = report.await;
    turn.finish(report).await
}

async fn type_probe(tab: &mut OwnTab) -> Result<Draft> {
    let state = ready::await_composer(tab, None, DEFAULT_GRACE).await?;
    let OwnTab { context, page, .. } = &*tab;
    context.caller.warn_all(interstitial::warnings(&page.profile, &state.signals));
    context.caller.warn_all(composer::claim(context, page, TEST_PROMPT, OtherDraft::Refuse).await?);
    page.remember_buttons().await?;
    let draft = composer::type_text(context, page, &state, TEST_PROMPT).await?;
    await_state(page, SEND_TIMEOUT, ComposerState::can_send).await.map(|_| draft)
}

impl Repair<'_> {
    async fn probe(&mut self, tab: &mut OwnTab, options: &Options<'_>, mode: Mode) -> Result<Probed> {
        ready::load_new_chat(tab).await?;
        self.scan(&mut tab.page, options).await?;
        if !self.is_unresolved(Part::Composer) {
            let draft = type_probe(tab).await?;
            self.scan(&mut tab.page, options).await?;
            draft.take_back().await;
        }
        if mode == Mode::DryRun || self.is_unresolved(Part::Composer) || self.is_unresolved(Part::SendButton) {
            return Ok(Probed::Concluded(self.conclude(&tab.page, options, mode).await?.map(Box::new)));
        }
        // The other parts cannot show before a turn.
        self.require_supplied(|part| {
            matches!(part, Part::Composer | Part::SendButton | Part::ModelPicker | Part::Upload)
        })?;
        self.save().await?;
        let draft = type_probe(tab).await?;
        tab.page.remember_buttons().await?;
        Ok(Probed::ReadyToSend(Box::new(draft)))
    }

    fn is_unresolved(&self, part: Part) -> bool {
        self.unresolved.iter().any(|gap| gap.feature == part)
    }

    /// Learns Stop while it shows, and returns once the answer has an ending and Stop is gone.
    async fn watch_answer(&mut self, page: &Page, turn: &mut TestTurn) -> Result<()> {
        let poller = Poller::every(ANSWER_INTERVAL).for_at_most(ANSWER_TIMEOUT);
        let mut running_at = Instant::now();
        while running_at.elapsed() < ANSWER_QUIET && poller.wait().await {
            let signals = page.signals().await?;
            self.verify_supplied(page).await?;
            let (activity, is_streaming) = (&signals.activity, page.is_streaming(&signals));
            let mut survey = Survey::begin(page).await?;
            let stop = if activity.stop {
                None
            } else {
                survey.candidates(Part::StreamingIndicator).await?.into_iter().next()
            };
            let has_ending =
                activity.finished || activity.stray_finish || !survey.candidates(Part::Finished).await?.is_empty();
            if is_streaming || stop.is_some() || !has_ending {
                running_at = Instant::now();
            }
            if is_streaming || stop.is_some() || has_ending {
                turn.record_accepted(&signals.url).await?;
            }
            match stop {
                Some(candidate) => self.propose(Part::StreamingIndicator, candidate)?,
                None if activity.stop => self.settle(Part::StreamingIndicator),
                None => {}
            }
            interstitial::check_blockers(page, &signals)?;
        }
        Ok(())
    }
}
