//! Learns a chat page by experiment: it sends test turns, watches what the page does, and keeps what a last turn proves.
//!
//! | Step | Finds | File |
//! |---|---|---|
//! | Type a prompt | the composer and Send | `controls.rs` |
//! | Send two turns | how to submit, and a recording of each | `trial.rs` |
//! | Compare them | the turns and their text | `structure.rs` |
//! | Compare what was received with what was drawn | the stream, and later Copy | `witnesses.rs` |
//! | Read the recordings | what says that an answer has ended | `ending.rs` |
//! | Compare their endings | the notices that a healthy answer has | `usual.rs` |
//! | Open the chat anew | its address and the ids of its turns | `address.rs` |
//! | Open the picker, and attach a file | the models and uploads | `options.rs` |
//! | Open the start address again | whether it resumes a chat, and "New chat" | `new_chat.rs` |
//! | Send a turn as `query` does | that all of this works, in a chat that is new | `proof.rs` |

mod address;
mod controls;
mod ending;
pub mod name;
mod new_chat;
mod options;
mod proof;
pub mod repair;
mod structure;
mod trial;
mod usual;
mod witnesses;

use std::time::Duration;

use serde_json::json;

use crate::base::error::{Cause, Code, Result};
use crate::base::part::Part;
use crate::locate::{Mender, ProfileDraft, unlearned};
use crate::page::Page;
use crate::page::experiment::RecordedPrompt;
use crate::stream::HeardFrame;
use crate::turn::context::TurnContext;
use crate::turn::tabs::OwnTab;
use crate::turn::{TestTurn, failure};

/// One that the page ignores, two that are watched, and the proof, which is repeated if its chat was not new.
pub const MOST_TURNS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Site {
    /// It has no profile on disk that could follow a turn.
    New,
    Known,
}

/// A tab of our own in which a profile is tried and extended.
pub struct Experiment {
    tab: OwnTab,
    site: Site,
    /// How long unchanged text may stand for an ending, on a site that shows none.
    accept_quiet: Option<Duration>,
    /// The turns that the page has taken.
    turns: Vec<(RecordedPrompt, TestTurn)>,
    /// What the page received in each of those turns, if we listened.
    frames: Vec<Vec<HeardFrame>>,
    /// The address of the new chat, and then each other one that the tab has had.
    addresses: Vec<String>,
    /// The ids of all sessions so far.
    pub sessions: Vec<String>,
}

impl Experiment {
    pub async fn open(context: &TurnContext, site: Site, accept_quiet: Option<Duration>) -> Result<Self> {
        let opened = context.caller.bounded(OwnTab::open(context, &context.profile.new_chat, None)).await;
        let mut tab = opened.map_err(failure::without_session)?;
        // The large vendors replace their transport too often, or encrypt it.
        if crate::profile::built_in_source(&context.profile.name).is_none() {
            tab.listen().await;
        }
        let (turns, frames, addresses, sessions) = Default::default();
        Ok(Self { tab, site, accept_quiet, turns, frames, addresses, sessions })
    }

    pub fn page(&mut self) -> &mut Page {
        &mut self.tab.page
    }

    /// Makes the tab use the draft as it is now.
    fn adopt(&mut self, draft: &ProfileDraft) {
        let url = self.addresses.last().unwrap_or(&draft.profile.new_chat);
        self.tab.page = self.tab.page.with_profile(&draft.profile, url);
        self.tab.context.profile = draft.profile.clone();
    }

    fn mender<'a>(&'a mut self, draft: &'a mut ProfileDraft) -> Mender<'a> {
        Mender { page: &mut self.tab.page, draft }
    }

    /// Sends one turn, and a second unless the profile as it is reads the first rightly, in its stream too.
    pub async fn study_turns(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        self.first_turn(draft).await?;
        draft.verify_supplied(&self.tab.page).await?;
        self.adopt(draft);
        let (mut id_attribute, is_read_rightly) = (None, self.reads_turns_rightly().await?);
        if !is_read_rightly
            || self.stream_rule().await?.as_ref() != draft.profile.stream().filter(|_| self.tab.listener.is_some())
        {
            self.second_turn(draft).await?;
            self.tab.page.end_recording().await?;
            if !is_read_rightly {
                id_attribute = self.learn_structure(draft).await?;
            }
            self.learn_stream(draft).await?;
            self.learn_ending(draft).await?;
        }
        self.tab.page.end_recording().await?;
        let (mut endings, page) = (Vec::new(), &self.tab.page);
        for (prompt, turn) in &mut self.turns {
            let collected = turn.collect(&self.tab, &prompt.id).await.map_err(|error| match error.cause {
                Some(Cause::ContentMissing) => {
                    let missing = error.evidence["missing"][0].as_str().unwrap_or("a part");
                    unlearned(
                        page,
                        Part::AnswerBody,
                        &format!("a test answer could not be read whole, and lacked {missing}"),
                    )
                }
                _ => error,
            });
            let why = "the answer was still changing when the page seemed to have ended it";
            endings.push(collected?.ok_or_else(|| unlearned(page, Part::Finished, why))?);
        }
        usual::note(draft, &endings)?;
        self.adopt(draft);
        self.check_by_witnesses(draft).await?;
        self.learn_address(draft, id_attribute).await
    }

    fn prompt_ids(&self) -> Vec<String> {
        self.turns.iter().map(|(prompt, _)| prompt.id.clone()).collect()
    }

    /// Closes the tab and ends every session, unless there is something in them for the person or for `poll`.
    pub async fn finish<T>(mut self, result: Result<T>) -> Result<T> {
        let caller = self.tab.context.caller.clone();
        let mut error = match result {
            Ok(value) => return caller.bounded(self.tab.close()).await.map(|()| value),
            Err(error) => error,
        };
        if self.site == Site::Known
            && error.code.is_cut_short()
            && let Some((_, turn)) = self.turns.pop()
        {
            error = turn.leave_for_poll(error).await;
        } else if self.sessions.is_empty() {
            error = failure::in_tab(&self.tab, error).await;
        }
        for (_, turn) in &mut self.turns {
            turn.give_up(&error).await;
        }
        let is_pollable = error.session.as_ref().is_some_and(|session| session.is_open);
        if !is_pollable && error.code != Code::Interstitial {
            caller.await_cleanups().await;
            self.tab.close_briefly().await;
        }
        if !self.sessions.is_empty() && (error.evidence.is_object() || error.evidence.is_null()) {
            error.evidence["sessions"] = json!(self.sessions);
        }
        Err(error)
    }
}
