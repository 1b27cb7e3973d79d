//! Everything that can happen to a session, and what each does to its record.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::failure::StoredFailure;
use super::session::{DraftSummary, SavedFile, Session, Status, ToolSign};
use super::{AnswerSource, Served};
use crate::base::error::Sent;
use crate::base::timeline::Timeline;
use crate::base::warning::{Warning, WarningCode};
use crate::browser::ChromeProfile;
use crate::profile::patch::Patch;

#[derive(Debug, Clone)]
pub enum Event {
    /// The page is ready for the prompt, with this model and effort chosen.
    Composed {
        preceding_turns: Vec<String>,
        chrome_profile: ChromeProfile,
        model: Option<String>,
        effort: Option<String>,
    },
    /// The page shows these as Send is about to be clicked.
    Typed {
        composer: Option<DraftSummary>,
        picker_label: Option<String>,
    },
    InTab(String),
    /// It is certain that the prompt has not gone out.
    NotSent,
    /// Nobody is watching for the prompt of the click any more.
    SenderLeft,
    /// Our prompt has this id on the page.
    TurnId(String),
    /// Our prompt is on the page, so it has been sent.
    Seen {
        answer_id: Option<String>,
        is_end_seen: bool,
        composer: Option<DraftSummary>,
    },
    /// The chat has this lasting address.
    Address(String),
    Patched(Option<Patch>),
    StopPressed,
    Unfinished(Option<usize>),
    Stalled(Option<(String, Timestamp)>),
    ToolLeftOn(Option<ToolSign>),
    /// Copy was pressed, and gave no text.
    CopyMissed,
    /// The site has answered with something that is not text.
    AnsweredOnPage,
    Answered {
        source: AnswerSource,
        composer: Option<DraftSummary>,
        files: Vec<SavedFile>,
        fetched_so_far: Option<BTreeMap<String, String>>,
    },
    /// One wait has failed, and a later one may not.
    WaitFailed(StoredFailure),
    /// No answer can come any more.
    Failed(StoredFailure),
    Stopped,
    /// The press on Stop did not happen, so the session has its earlier status again.
    StopTakenBack(Status),
    Warning(Warning),
    WarningWithdrawn(WarningCode),
    Delivered,
    JoinedConversation(String),
    OutputDir(PathBuf),
    ServedAs(Served),
    /// `serve` has read the answer as a reply with this digest.
    Replied(String),
    ReplyFailed,
    ReplyDelivered,
    /// Its texts are being erased, and the record must not quote them.
    Erased,
    Noted(Timeline),
}

impl Session {
    /// A session that has ended keeps the failure that ended it.
    pub fn takes_failure(&self) -> bool {
        self.status.is_open() || (self.failure.is_none() && self.status != Status::Complete)
    }

    pub fn apply(&mut self, event: Event) {
        let (before, takes_failure, record) = (self.status, self.takes_failure(), &mut self.0);
        match event {
            Event::Composed { preceding_turns, chrome_profile, model, effort } => {
                (record.chat.preceding_turns, record.chat.chrome_profile) = (preceding_turns, Some(chrome_profile));
                (record.asked.model, record.asked.effort) = (model, effort);
            }
            Event::Typed { composer, picker_label } => {
                (record.seen.composer_before, record.seen.picker_label) = (composer, picker_label)
            }
            Event::InTab(id) => record.chat.tab_id = Some(id),
            Event::NotSent => (record.status, record.sent) = (Status::Failed, Sent::No),
            Event::SenderLeft if before == Status::Sending => record.status = Status::Uncertain,
            Event::TurnId(id) => (record.chat.turn_id, record.chat.answer_id) = (Some(id), None),
            Event::Seen { answer_id, is_end_seen, composer } => {
                if before.is_open() {
                    (record.status, record.failure) = (Status::Polling, None);
                }
                (record.sent, record.seen.is_end_seen, record.seen.composer_after) = (Sent::Yes, is_end_seen, composer);
                record.chat.answer_id = record.chat.answer_id.take().or(answer_id);
            }
            // Only its tab has the address of a temporary chat.
            Event::Address(url) if !record.asked.is_temporary => drop(record.chat.url.get_or_insert(url)),
            Event::Patched(patch) => record.patch = patch,
            Event::StopPressed => record.seen.is_stop_pressed = true,
            Event::Unfinished(letters) => record.seen.unfinished_letters = letters,
            Event::Stalled(stalled) => record.seen.stalled = stalled,
            Event::ToolLeftOn(sign) => record.seen.tool_left_on = sign,
            Event::CopyMissed => record.answer.copy_captured = Some(false),
            Event::AnsweredOnPage => record.answer.is_answered_on_page = true,
            Event::Answered { source, composer, files, fetched_so_far } => {
                (record.status, record.failure, record.seen.composer_after) = (Status::Complete, None, composer);
                (record.answer.files, record.answer.fetched_so_far) = (files, fetched_so_far);
                (record.answer.source, record.answer.is_answered_on_page) = (source, false);
                record.answer.copy_captured =
                    (source == AnswerSource::Copy).then_some(true).or(record.answer.copy_captured);
            }
            Event::WaitFailed(failure) if takes_failure => record.failure = Some(failure),
            Event::Failed(failure) if takes_failure && before != Status::Stopped => {
                (record.status, record.failure) = (Status::Failed, Some(failure))
            }
            Event::Stopped if before.is_open() => (record.status, record.failure) = (Status::Stopped, None),
            Event::StopTakenBack(status) => record.status = status,
            Event::Warning(warning) if !record.warnings.contains(&warning) => {
                record.timeline.note(format!("warning {}", warning.code()));
                record.warnings.push(warning);
            }
            Event::WarningWithdrawn(code) => record.warnings.retain(|warning| !warning.is(code)),
            Event::Delivered => record.delivered = true,
            Event::JoinedConversation(name) => record.asked.conversation = Some(name),
            Event::OutputDir(folder) => record.asked.output_dir = Some(folder),
            Event::ServedAs(served) => record.served = Some(served),
            Event::Replied(digest) => {
                record.served = record.served.take().map(|its| Served { reply: Some(digest), failed_at: None, ..its })
            }
            Event::ReplyFailed => {
                record.delivered |= before.has_ended();
                record.served.iter_mut().for_each(|served| served.failed_at = served.failed_at.or(Some(super::now())));
            }
            Event::ReplyDelivered => {
                record.delivered = true;
                record.served.iter_mut().for_each(|served| served.is_delivered = true);
            }
            Event::Erased => {
                (record.seen.composer_before, record.seen.composer_after) = (None, None);
                record.warnings.retain(|warning| !warning.is(WarningCode::ContentMissing));
                record.failure = record.failure.take().map(StoredFailure::without_quotes);
            }
            Event::Noted(moments) => record.timeline.add(moments),
            // These come too late, since another turn has changed the session first, or bring nothing new.
            Event::SenderLeft
            | Event::Address(_)
            | Event::WaitFailed(_)
            | Event::Failed(_)
            | Event::Stopped
            | Event::Warning(_) => {}
        }
        if self.status != before {
            self.0.timeline.note(format!("status {}", crate::base::wire_name(&self.status)));
        }
    }
}
