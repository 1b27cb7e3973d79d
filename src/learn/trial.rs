//! Sends a test turn, and waits until it seems to have ended.

use std::time::Duration;

use tokio::time::Instant;

use super::{Experiment, MOST_TURNS};
use crate::base::caller::Progress;
use crate::base::error::Result;
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::timing::{NO_EFFECT_TIMEOUT, WATCH_INTERVAL};
use crate::interstitial::{self, Observation};
use crate::locate::{ProfileDraft, unlearned};
use crate::page::experiment::{Appearance, Recorded, RecordedPrompt};
use crate::profile::{Layout, Submit};
use crate::stream::Listener;
use crate::turn::TestTurn;
use crate::turn::controls::composer::reads_as;

/// They ask for what makes an answer long enough to watch, but nothing depends on the model's obeying.
const REQUESTS: [&str; 3] = [
    "Name five colours in a list, with a sentence on each, and then show a Python function of four lines in a code block.",
    "Name five rivers in a list, with a sentence on each, and then show an indented JSON object in a code block.",
    "If an earlier message in this very chat ended in a test word, repeat that word. Then name five trees in a list, with a sentence on each, and show a Python loop in a code block.",
];

/// The marker comes last, where a title that is made of the prompt leaves it out.
pub fn test_prompt(layout: &Layout, index: usize) -> RecordedPrompt {
    let random = ulid::Ulid::generate().random();
    let marker: String = (0..10).map(|place| char::from(b'a' + ((random >> (5 * place)) % 26) as u8)).collect();
    let gap = if layout.behaviour.one_line { " " } else { "\n\n" };
    let request = REQUESTS[index.min(REQUESTS.len() - 1)];
    RecordedPrompt {
        text: format!("This is a test of how this page shows a chat.{gap}{request} Test {marker}"),
        id: marker,
    }
}

/// How long the page must be still before a turn counts as over. The less the page says, the longer that is.
fn quiet_needed(state: Appearance, has_text: bool, accept_quiet: Option<Duration>) -> Duration {
    let seconds = Duration::from_secs;
    match (state, has_text) {
        (Appearance::ShowsStop, _) => Duration::MAX,
        (Appearance::Ended, true) => seconds(1),
        (Appearance::MayHaveEnded, true) => seconds(4).max(accept_quiet.unwrap_or_default()),
        (Appearance::Silent, true) => accept_quiet.unwrap_or(seconds(10)),
        (Appearance::Ended, false) => seconds(10),
        (Appearance::Busy, true) => seconds(30),
        (_, false) => seconds(90),
    }
}

#[derive(PartialEq, Eq)]
enum Effect {
    Taken,
    Ignored,
}

impl Experiment {
    /// If the page ignores the profile's way of submitting, one other is tried.
    pub(super) async fn first_turn(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        self.tab.context.caller.report(Progress::SendingTestTurns { at_most: MOST_TURNS });
        if self.take_turn(draft).await? == Effect::Taken {
            return Ok(());
        }
        let other = match self.tab.page.any_layout().submit {
            Submit::Click => Submit::Mouse,
            Submit::Mouse => Submit::Enter,
            Submit::Enter => return Err(self.not_sent("no button is clearly Send, and Enter does not send")),
        };
        draft.set("submit", crate::base::wire_name(&other))?;
        self.adopt(draft);
        match self.take_turn(draft).await? {
            Effect::Taken => Ok(()),
            Effect::Ignored => Err(self.not_sent("the page kept the prompt in its composer, however it was submitted")),
        }
    }

    /// A chat that has begun may have another composer and another Send than a new one.
    pub(super) async fn second_turn(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        self.find_composer(draft).await?;
        match self.take_turn(draft).await? {
            Effect::Taken => Ok(()),
            Effect::Ignored => Err(self.not_sent("the page took a first prompt, but not a second")),
        }
    }

    fn not_sent(&self, why: &str) -> crate::base::error::Error {
        unlearned(&self.tab.page, Part::SendButton, why)
    }

    async fn take_turn(&mut self, draft: &mut ProfileDraft) -> Result<Effect> {
        let prompt = test_prompt(self.tab.page.any_layout(), self.turns.len());
        let typed = self.type_prompt(draft, &prompt.text).await?;
        let turn = TestTurn::record(&self.tab, typed, &prompt.text).await?;
        self.sessions.push(turn.session_id());
        self.turns.push((prompt.clone(), turn));
        self.tab.page.begin_recording(&prompt).await?;
        if let Some(listener) = &self.tab.listener {
            listener.begin(None, true).await;
        }
        if let Some((_, turn)) = self.turns.last_mut() {
            turn.click().await?;
        }
        let effect = self.watch(draft, &prompt).await?;
        self.frames.extend(self.tab.listener.as_ref().filter(|_| effect == Effect::Taken).map(Listener::take_frames));
        if effect == Effect::Ignored
            && let Some((_, mut turn)) = self.turns.pop()
        {
            turn.take_back(&self.not_sent("the page ignored the prompt")).await;
        }
        Ok(effect)
    }

    async fn watch(&mut self, draft: &mut ProfileDraft, prompt: &RecordedPrompt) -> Result<Effect> {
        let (poller, clicked_at) = (Poller::every(WATCH_INTERVAL), Instant::now());
        let mut recorded_url = self.addresses.last().cloned();
        loop {
            poller.wait().await;
            let page = self.tab.page.clone();
            let Observation { verdict, facts, url } =
                interstitial::observe(&page, page.turn_progress(&prompt.id)).await?;
            if !verdict.allows_sending() && verdict.settled == interstitial::Settled::Yes {
                return Err(verdict.to_error());
            }
            let Some(progress) = facts else { continue };
            let Some(Recorded { has_prompt, letters, quiet_ms, state, addresses, feed_order, .. }) = progress.recorded
            else {
                // The page was loaded anew, and what it does from now on is all that can be had.
                for (prompt, _) in &self.turns {
                    page.begin_recording(prompt).await?;
                }
                continue;
            };
            if let Some(order) = feed_order {
                self.mender(draft).feed_order(&order)?;
                self.adopt(draft);
                continue;
            }
            self.addresses.extend(addresses);
            if recorded_url.as_ref() != Some(&url) {
                self.tab.record_url(&url).await?;
                self.addresses.push(url.clone());
                recorded_url = Some(url.clone());
            }
            draft.verify_supplied(&page).await?;
            if has_prompt && let Some((_, turn)) = self.turns.last_mut() {
                turn.record_accepted(&self.tab, &url).await?;
                let writing = Progress::Writing { chars: letters, newest_text: String::new() };
                let progress = if letters == 0 { Progress::Thinking } else { writing };
                self.tab.context.caller.report(progress);
            }
            let is_unmoved = !has_prompt && state == Appearance::Silent && clicked_at.elapsed() > NO_EFFECT_TIMEOUT;
            if is_unmoved && reads_as(page.composer_state().await?.text(), &prompt.text) {
                return Ok(Effect::Ignored);
            }
            let has_text = letters > 0 || !has_prompt;
            if Duration::from_millis(quiet_ms) >= quiet_needed(state, has_text, self.accept_quiet) {
                return match (has_prompt, letters) {
                    (false, _) if clicked_at.elapsed() < 2 * NO_EFFECT_TIMEOUT => continue,
                    (false, _) => {
                        Err(unlearned(&page, Part::UserTurn, "the page does not show the prompt that was sent"))
                    }
                    (true, 0) => Err(unlearned(&page, Part::ResponseFeed, "no answer appeared below the prompt")),
                    (true, _) => Ok(Effect::Taken),
                };
            }
        }
    }
}
