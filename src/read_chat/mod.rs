//! Reads a chat that the user names, from its end to its beginning. It sends nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::base::caller::Progress;
use crate::base::error::{Code, Result};
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::timing::{
    CHAT_LOAD_INTERVAL, END_QUIET, FILL_TIMEOUT, LEFT_TIMEOUT, LOADING_TIMEOUT, NUDGE_INTERVAL, SCROLL_INTERVAL,
    TOP_QUIET,
};
use crate::base::warning::{Warning, WarningCode};
use crate::interstitial::{self, Observation, Settled};
use crate::markdown;
use crate::page::Page;
use crate::page::facts::Notice;
use crate::page::whole_chat::{ListPlace, ListState, PageMessage};
use crate::store::Message;
use crate::turn::answer::collect;
use crate::turn::controls::missing;
use crate::turn::reason::chat_is_gone;
use crate::turn::tabs::OwnTab;

/// How often the same place may be lost before turns are taken across the gap.
const MOST_LOSSES: usize = 3;

/// What has been read so far, which is worth giving also when time runs out.
#[derive(Default)]
pub struct ChatReader {
    /// Newest first.
    messages: Vec<PageMessage>,
    /// Why it may not be whole, in words that follow "The chat is not whole:".
    pub gaps: Vec<&'static str>,
}

impl ChatReader {
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub async fn read(&mut self, tab: &mut OwnTab, url: &str, grace: Duration) -> Result<()> {
        tab.context.caller.report(Progress::Loading);
        tab.load(url).await?;
        let page = &tab.page;
        await_turns(page, url, grace).await?;
        go_to_end(page).await?;
        let signals = page.signals().await?;
        if page.is_streaming(&signals) {
            self.gaps.push("its last answer is still being written");
        }
        let tells_of_failure = |notice: &Notice| {
            notice.ends_turn_in_error(&signals.activity) || (notice.is_remark() && notice.has_failure_words())
        };
        if signals
            .notices
            .iter()
            .any(|notice| tells_of_failure(notice) && !interstitial::is_harmless(&page.profile, notice))
        {
            self.gaps.push("the site says that its last answer failed");
        }
        self.read_upwards(tab).await?;
        if !page.profile.is_same_chat(&page.signals().await?.url, url) {
            return Err(Code::PageChanged.because("The tab went to another page while the chat was read"));
        }
        if !self.messages.iter().any(|message| message.role == "user") {
            return Err(missing(page, Part::UserTurn, "The chat's prompts were not found").await);
        }
        if self.messages.len() > 1 && self.messages.iter().all(|message| message.role == "user") {
            return Err(missing(page, Part::ResponseFeed, "The chat's answers were not found").await);
        }
        if self.messages.last().is_some_and(|first| first.role != "user") {
            self.gaps.push("it begins with an answer");
        }
        Ok(())
    }

    async fn read_upwards(&mut self, tab: &OwnTab) -> Result<()> {
        let page = &tab.page;
        let (mut moved_at, mut nudged_at) = (Instant::now(), Instant::now());
        let (mut losses, mut was_lost, mut is_at_top) = (0, false, false);
        // How many messages there were at the last press for more. A press that brings none is not repeated.
        let mut pressed_with = None;
        loop {
            let state = settled(page).await?;
            let accepts_gap = losses > MOST_LOSSES;
            let taken = page.take_earlier(accepts_gap).await?;
            if taken.is_lost && (!was_lost || !taken.has_moved) {
                losses += 1;
            }
            was_lost = taken.is_lost;
            if !taken.messages.is_empty() {
                self.gaps.extend(accepts_gap.then_some("turns may be missing or repeated in its middle"));
                self.gaps.extend(state.has_blank_turn.then_some("a turn stayed empty"));
                let is_code_cut = taken.messages.iter().any(|message| message.is_code_cut);
                self.gaps.extend(is_code_cut.then_some("the page draws only a part of a block of code"));
                self.messages.extend(taken.messages.into_iter().rev());
                tab.context.caller.report(Progress::Reading { messages: self.messages.len() });
                (losses, is_at_top, moved_at) = (0, false, Instant::now());
            } else if taken.is_lost || (taken.has_moved && !is_at_top) {
                moved_at = Instant::now();
            } else if !taken.has_moved
                && moved_at.elapsed()
                    > if state.is_loading || earlier_button(&state).is_some() { LOADING_TIMEOUT } else { TOP_QUIET }
            {
                let has_more =
                    earlier_button(&state).is_some() || state.controls_above.iter().any(|control| control.is_button);
                self.gaps.extend(state.is_loading.then_some("the site did not finish loading its older turns"));
                self.gaps.extend(has_more.then_some("something above its first turn may stand for older ones"));
                return Ok(());
            } else {
                // From here on, a move may be only the way back from our own nudge.
                is_at_top = true;
                if let Some(index) = earlier_button(&state).filter(|_| pressed_with != Some(self.messages.len())) {
                    page.press_earlier(index).await?;
                    (pressed_with, moved_at) = (Some(self.messages.len()), Instant::now());
                } else if nudged_at.elapsed() > NUDGE_INTERVAL {
                    page.nudge_list(&state).await?;
                    nudged_at = Instant::now();
                }
                sleep(CHAT_LOAD_INTERVAL).await;
            }
            if accepts_gap && losses > 0 {
                self.gaps.push("the page lost its place");
                return Ok(());
            }
        }
    }

    /// Oldest first, and whether any of the chat's words are missing. The messages of one answer become one.
    pub fn into_messages(self) -> (Vec<Message>, bool, Vec<Warning>) {
        let (mut messages, mut media) = (Vec::<Message>::new(), BTreeSet::new());
        let mut gaps: BTreeSet<String> = self.gaps.into_iter().map(str::to_owned).collect();
        for page_message in self.messages.into_iter().rev() {
            let PageMessage { role, text, tree, visible_text, lost_media, lost_documents, lost_text, .. } =
                page_message;
            let text = text.unwrap_or_else(|| markdown::convert(&tree)).trim().to_owned();
            let lost = lost_documents.into_iter().chain(lost_text).chain(collect::missing_words(&visible_text, &text));
            gaps.extend(lost.map(|what| format!("it lacks {what}")));
            media.extend(lost_media);
            match messages.last_mut().filter(|last| last.role == role && role != "user") {
                Some(last) => last.content = format!("{}\n\n{text}", last.content).trim().to_owned(),
                None => messages.push(Message::new(&role, text)),
            }
        }
        let (gaps, media) = (Vec::from_iter(gaps), Vec::from_iter(media));
        let warnings = [
            (!gaps.is_empty())
                .then(|| WarningCode::Partial.because(format!("The chat is not whole: {}.", gaps.join("; ")))),
            (!media.is_empty())
                .then(|| WarningCode::ContentMissing.because(format!("The text lacks {}.", media.join(", ")))),
        ];
        (messages, !gaps.is_empty(), warnings.into_iter().flatten().collect())
    }
}

/// Only a label that says so is pressed, since any other button could do anything.
fn earlier_button(state: &ListState) -> Option<usize> {
    state
        .controls_above
        .iter()
        .position(|control| interstitial::offers_earlier_turns(&control.label, control.is_button))
}

/// Unlike a turn, this needs no composer, and a limit does not stand in its way.
async fn await_turns(page: &Page, url: &str, grace: Duration) -> Result<()> {
    let (poller, started, profile) = (Poller::every(CHAT_LOAD_INTERVAL), Instant::now(), &page.profile);
    loop {
        let Observation { verdict, facts, url: shown } = interstitial::observe(page, page.signals()).await?;
        let (has_left, is_late) = (!profile.is_same_chat(&shown, url), started.elapsed() > grace);
        match facts {
            Some(signals) if verdict.is_chat_missing => return Err(chat_is_gone(&signals, &verdict)),
            Some(signals) if signals.turns && !has_left => return Ok(()),
            Some(signals) if verdict.kind.shows_the_chat() => {
                if has_left && (is_late || (signals.editor && started.elapsed() > LEFT_TIMEOUT)) {
                    return Err(chat_is_gone(&signals, &verdict));
                }
                if is_late {
                    return Err(missing(page, Part::UserTurn, "The chat's turns were not found").await);
                }
            }
            _ if verdict.settled != Settled::Yes && !is_late => {}
            _ => return Err(verdict.to_error()),
        }
        poller.wait().await;
    }
}

/// A site may open a chat where it was last read.
async fn go_to_end(page: &Page) -> Result<()> {
    let (poller, mut unchanged) =
        (Poller::every(CHAT_LOAD_INTERVAL).for_at_most(LOADING_TIMEOUT), (String::new(), Instant::now()));
    while unchanged.1.elapsed() < END_QUIET && poller.wait().await {
        page.scroll_list(ListPlace::End).await?;
        let signature = page.list_state().await?.signature;
        if signature != unchanged.0 {
            unchanged = (signature, Instant::now());
        }
    }
    Ok(())
}

/// The list once it looks the same twice, with something in each new turn.
async fn settled(page: &Page) -> Result<ListState> {
    let mut earlier = String::new();
    let is_settled = |state: &ListState| {
        std::mem::replace(&mut earlier, state.signature.clone()) == state.signature && !state.has_blank_turn
    };
    Ok(Poller::every(SCROLL_INTERVAL).for_at_most(FILL_TIMEOUT).until(|| page.list_state(), is_settled).await?)
}
