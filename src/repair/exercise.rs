//! `--exercise`: brings a tab of our own into the states in which Send, Stop and the turns can be seen.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::Repair;
use crate::doctor::Options;
use crate::error::Result;
use crate::locate::Survey;
use crate::page::facts::Signals;
use crate::part::Part;
use crate::turn::Driver;

/// Long enough to show Stop, and with a list, which makes the answer easy to tell from the prompt.
const TEST_PROMPT: &str = "This is a test of the page's layout. Name ten colours in a numbered list.";
const SEND_TIMEOUT: Duration = Duration::from_millis(800);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(90);
const ANSWER_QUIET: Duration = Duration::from_secs(1);
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

impl Repair<'_> {
    /// Types a probe and clears it. With `apply`, saves what was learned, and only then sends one turn.
    pub async fn exercise(&mut self, driver: &mut Driver, options: &Options<'_>, apply: bool) -> Result<()> {
        self.has_exercised = true;
        driver.open_new_chat().await?;
        self.scan(driver.page()?, options).await?;
        if self.unresolved.iter().any(|gap| gap.feature == Part::Composer) {
            return Ok(());
        }
        self.type_probe(driver).await?;
        self.scan(driver.page()?, options).await?;
        driver.take_back_draft().await;
        if !apply || self.unresolved.iter().any(|gap| gap.feature == Part::SendButton) {
            return Ok(());
        }
        self.require_supplied(true)?;
        self.save()?;
        self.type_probe(driver).await?;
        driver.page()?.read::<()>("rememberButtons", ()).await?;
        driver.send_test_turn(TEST_PROMPT).await?;
        self.watch_answer(driver).await?;
        self.scan(driver.page()?, options).await?;
        self.give_up_supplied();
        driver.profile = self.profile.clone();
        driver.end_test_turn().await
    }

    async fn type_probe(&mut self, driver: &mut Driver) -> Result<()> {
        let state = driver.await_composer(None).await?;
        driver.claim_composer(TEST_PROMPT, false).await?;
        driver.page()?.read::<()>("rememberButtons", ()).await?;
        driver.type_text(&state, TEST_PROMPT).await?;
        driver.await_state(SEND_TIMEOUT, |state| state.can_send()).await.map(drop)
    }

    /// Learns Stop while it shows, and returns once the answer has an ending and Stop is gone.
    async fn watch_answer(&mut self, driver: &mut Driver) -> Result<()> {
        let (started, mut running_at) = (Instant::now(), Instant::now());
        while started.elapsed() < ANSWER_TIMEOUT && running_at.elapsed() < ANSWER_QUIET {
            sleep(LOOK_INTERVAL).await;
            let page = driver.page()?;
            let signals: Signals = page.read("signals", ()).await?;
            self.verify_supplied(page).await?;
            let activity = &signals.activity;
            let is_streaming = activity.is_streaming(page.layout(signals.layout).behaviour.stop_lingers);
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
                driver.note_accepted()?;
                driver.note_address(&signals.url)?;
            }
            match stop {
                Some(candidate) => self.propose(Part::StreamingIndicator, candidate)?,
                None if activity.stop => self.settle(Part::StreamingIndicator),
                None => {}
            }
            driver.check_blockers(&signals)?;
        }
        Ok(())
    }
}
