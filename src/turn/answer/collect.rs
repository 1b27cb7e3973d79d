//! Takes an answer off the page and into the store.

use std::mem::take;
use std::time::Duration;

use serde_json::json;

use super::documents::Documents;
use super::files::{self, Saved};
use super::witness::{self, Testimony, Witnesses};
use crate::base::error::{Cause, Code, Error, Result};
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::redact;
use crate::base::remedy::{Command, Remedy};
use crate::base::timing::{LONGEST_PARTIAL_TIMEOUT, NOTICE_WAIT, PARTIAL_TIMEOUT, POLL_INTERVAL};
use crate::base::warning::{Warning, WarningCode};
use crate::page::Page;
use crate::page::composer::PageDraft;
use crate::page::document::Document;
use crate::page::turn::{Answer, Fetched, TurnKey, TurnState};
use crate::profile::FinishedBy;
use crate::store::{AnswerSource, Event, SavedFile, Session, Status, Text};
use crate::stream::StreamEnding;
use crate::turn::reason::Reason;
use crate::turn::tabs::OwnTab;
use crate::turn::{StoredSession, conversation};
use crate::{locate, markdown};

/// What an answer lacks, in words that fit "The answer lacks …".
struct Lost {
    /// Without these the text is not the answer.
    words: Vec<String>,
    /// Pictures and files, which the text names.
    media: Vec<String>,
}

/// Stores the answer and completes the session, unless the answer has changed since `state` was read.
pub async fn collect(
    session: &mut StoredSession,
    tab: &OwnTab,
    state: &TurnState,
    documents: Documents,
    witnesses: Witnesses,
) -> Result<()> {
    let (page, context) = (&tab.page, &tab.context);
    let folder = session.asked.output_dir.clone().unwrap_or_else(|| context.home.files_of(&session.id));
    let Saved { files, links, lost: lost_files, mut warnings, paths, addresses, was_interrupted } =
        files::save_all(&context.caller, page, session, &folder).await?;
    let is_second_try = session.status == Status::Complete;
    if is_second_try && files.len() <= session.answer.files.len() {
        return Ok(());
    }
    let fetched = Fetched { files: links, has_documents: !documents.each.is_empty(), editor_texts: Vec::new() };
    let mut answer = page.whole_answer(&TurnKey::of(session), fetched).await?;
    if answer.signature != state.signature {
        return Ok(());
    }
    let stream = if witnesses == Witnesses::None { StreamEnding::Unknown } else { witness::check_stream(tab, &answer) };
    // The text that had ended was not this answer's, so the wait goes on.
    if matches!(stream, StreamEnding::Open | StreamEnding::Broken) {
        return Ok(());
    }
    let has_documents = !documents.each.is_empty() || !answer.lost_documents.is_empty();
    let testimony =
        witness::ask(session, tab, &answer, if documents.replace_text { Witnesses::None } else { witnesses }).await?;
    let fetched_so_far = (!lost_files.is_empty()).then_some(paths);
    let mut lost = Lost { words: take(&mut answer.lost_documents), media: lost_files };
    let (mut text, source) = match testimony {
        Testimony::Text(text, source) => {
            let is_checked = witnesses == Witnesses::Checked;
            lost.words.extend(answer.lost_text.into_iter().filter(|_| is_checked && !answer.has_only_tex_lost));
            lost.media.splice(..0, answer.lost_media.into_iter().filter(|_| !answer.has_only_diagrams_lost));
            (files::relink(&text, &files), source)
        }
        // A site may copy a document together with the message.
        Testimony::Longer(text) if !has_documents => return await_rest(session, page, state, text).await,
        _ => (
            drawn_text(session, page, state, answer, documents.replace_text, witnesses, &mut lost).await?,
            AnswerSource::Drawn,
        ),
    };
    add_documents(&mut text, documents.each, &mut lost);
    let is_written_by_model = |file: &&SavedFile| {
        let is_linked = addresses.get(&file.path).is_some_and(|url| text.contains(url));
        source != AnswerSource::Drawn && (is_linked || (file.name.ends_with(".svg") && markdown::has_diagram(&text)))
    };
    let unlinked: Vec<SavedFile> = files.iter().filter(|file| !is_written_by_model(file)).cloned().collect();
    files::link_all(&mut text, &unlinked);
    warnings.extend(documents.warning);
    if text.trim().is_empty() {
        return Err(without_text(session, [lost.words, lost.media].concat(), warnings, was_interrupted).await?);
    }
    if !lost.words.is_empty() {
        return Err(content_missing(lost.words, text));
    }
    warnings.extend((!lost.media.is_empty()).then(|| lacks(&lost.media)));
    if state.signals.activity.typing {
        warnings.push(WarningCode::StillWorking.because("The page still shows activity, so more messages may follow."));
    }
    match page.layout(state.signals.layout).finished_by {
        _ if stream == StreamEnding::Ended || is_second_try => {}
        FinishedBy::Stream if witnesses != Witnesses::None => {
            let error = Reason::EndNotSeen
                .doubt("This site ends an answer only in its stream, which was not heard from the click on");
            return Err(session.end_failed(error).await?);
        }
        FinishedBy::Quiet => {
            let message = "This site does not show when an answer ends, so one that paused may have been cut off.";
            warnings.push(WarningCode::CompletionUnproven.because(message));
        }
        _ => {}
    }
    if !session.seen.is_end_seen && !documents.is_report && !is_second_try {
        let message = "The answer was found finished after its page was loaded anew, so it may have been cut off.";
        warnings.push(WarningCode::EndNotSeen.because(message));
    }
    let composer = state.draft.as_ref().map(PageDraft::summary);
    // The answer, the session and its conversation change together or not at all.
    session
        .transaction(move |database, session| {
            if !session.status.is_open() && !is_second_try {
                return Ok(());
            }
            session.apply(Event::WarningWithdrawn(WarningCode::ContentMissing));
            warnings.into_iter().for_each(|warning| session.apply(Event::Warning(warning)));
            session.apply(Event::Answered { source, composer, files, fetched_so_far });
            database.set_text(&session.id, Text::Answer, &text)?;
            if is_second_try { Ok(()) } else { conversation::add_answer(database, session, &text) }
        })
        .await
}

fn lacks(lost: &[String]) -> Warning {
    WarningCode::ContentMissing.because(format!("The answer lacks {}.", lost.join(", ")))
}

/// The session stays open, since Copy or a person at the tab may still bring the rest.
fn content_missing(missing: Vec<String>, text: String) -> Error {
    let message = format!("The answer lacks {}: see it in the tab", missing.join(", "));
    let mut error =
        Code::TurnFailed.because(message).ask_user().remedy(Remedy::AllowPartial).caused_by(Cause::ContentMissing);
    error.partial_text = Some(text);
    error.evidence(json!({ "reason": Reason::ContentMissing, "missing": missing }))
}

fn add_documents(text: &mut String, documents: Vec<Option<Document>>, lost: &mut Lost) {
    for document in documents {
        let Some(document) = document else {
            lost.words.push("a document that opens from a card".into());
            continue;
        };
        *text =
            format!("{}\n\n{}", text.trim_end(), markdown::convert(&document.tree)).trim_start_matches('\n').to_owned();
        lost.words.extend(document.lost_text);
        lost.media.extend(document.lost_media);
    }
    lost.words.dedup();
    lost.media.dedup();
}

/// Gives the Markdown that was rebuilt from the page, and notes what that lacks.
async fn drawn_text(
    session: &Session,
    page: &Page,
    state: &TurnState,
    mut answer: Answer,
    is_replaced: bool,
    witnesses: Witnesses,
    lost: &mut Lost,
) -> Result<String> {
    lost.media.splice(..0, take(&mut answer.lost_media));
    if is_replaced {
        return Ok(String::new());
    }
    check_body(page, state, &mut answer).await?;
    if answer.is_code_cut {
        return Err(code_not_drawn(&session.id, witnesses));
    }
    lost.words
        .extend(answer.lost_text.into_iter().chain(missing_words(&take(&mut answer.visible_text), &answer.markdown)));
    Ok(answer.markdown)
}

/// A page may draw its text more slowly than it has received it. If it stays as it is, the answer is in doubt.
async fn await_rest(session: &Session, page: &Page, state: &TurnState, whole: String) -> Result<()> {
    let (key, has_changed) = (TurnKey::of(session), |now: &TurnState| now.signature != state.signature);
    if has_changed(
        &Poller::every(POLL_INTERVAL).for_at_most(NOTICE_WAIT).until(|| page.turn_state(&key), has_changed).await?,
    ) {
        return Ok(());
    }
    let missing = "the end of the text that the page has received";
    let mut error = content_missing(vec![missing.into()], whole);
    error.message = "The page has received more of the answer than it shows, so neither can be taken for whole".into();
    Err(error)
}

/// Fails if the profile knows what an answer's body is, and no message of this answer has one.
async fn check_body(page: &Page, state: &TurnState, answer: &mut Answer) -> Result<()> {
    if answer.bodyless == 0 || !page.layout(state.signals.layout).supports(Part::AnswerBody) {
        return Ok(());
    }
    if answer.bodyless == answer.messages {
        let error = locate::not_found(Part::AnswerBody, "The answer's text cannot be told from the rest of its turn");
        return Err(locate::with_candidates(page, Part::AnswerBody, error).await);
    }
    answer.lost_text.push("the formatting of a message that is not drawn".into());
    Ok(())
}

fn code_not_drawn(session_id: &str, witnesses: Witnesses) -> Error {
    let error = Reason::CodeNotDrawn.because("The page draws only a part of the answer's code");
    if witnesses == Witnesses::CopyUnchecked {
        return error.ask_user();
    }
    error.hint("copy-fallback").then_run(Command::PollWithCopy(session_id.into()))
}

/// Names the words of `visible` that a reader of the Markdown would not find.
pub fn missing_words(visible: &str, markdown: &str) -> Option<String> {
    let missing = markdown::missing_words(visible, markdown);
    (!missing.is_empty()).then(|| format!("words that the page shows ({})", redact::shorten(&missing.join(" "), 80)))
}

/// If a download `was_interrupted`, the session stays open for `poll` to try it again.
async fn without_text(
    session: &mut StoredSession,
    lost: Vec<String>,
    mut warnings: Vec<Warning>,
    was_interrupted: bool,
) -> Result<Error> {
    if lost.is_empty() {
        return session.end_failed(Code::EmptyResponse.because("The turn ended without any text")).await;
    }
    warnings.push(lacks(&lost));
    session.apply(warnings.into_iter().map(Event::Warning).chain([Event::AnsweredOnPage])).await?;
    let error =
        Code::EmptyResponse.because(format!("The answer has no text, only {}: see it in the tab", lost.join(", ")));
    let error = error.evidence(json!({ "reason": Reason::ContentMissing, "missing": lost }));
    if was_interrupted { Ok(error) } else { session.end_failed(error.ask_user()).await }
}

/// What there is of the answer: `known`, or from the page if it responds at once, or else as last stored.
pub async fn partial_text(
    session: &mut StoredSession,
    page: Option<&Page>,
    mut known: Option<String>,
) -> Result<Option<String>> {
    let time_left = if session.caller.check().is_ok() { session.caller.time_left() } else { Duration::ZERO };
    let (mut letters, patience) = (0, time_left.clamp(PARTIAL_TIMEOUT, LONGEST_PARTIAL_TIMEOUT));
    if let Some(page) = page.filter(|_| known.is_none()).map(|page| page.with_timeout(patience))
        && let Some(answer @ Answer { messages: 1.., .. }) =
            page.briefly(page.drawn_answer(&TurnKey::of(session))).await
    {
        // One that only waits out its quiet time has ended, and must not have to grow any further.
        let is_being_written = answer.activity.is_some_and(|now| (now.stop || now.busy) && !now.finished);
        letters = if is_being_written { answer.letters } else { 0 };
        known = Some(answer.markdown);
    }
    let Some(text) = known else { return session.store.text(&session.id, Text::Partial).await };
    let stored = text.clone();
    let store = session.transaction(move |database, session| {
        session.apply(Event::Unfinished(session.seen.unfinished_letters.map(|before| before.max(letters))));
        database.set_text(&session.id, Text::Partial, &stored)
    });
    store.await.map(|()| Some(text))
}
