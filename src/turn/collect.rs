//! Takes an answer off the page and into the store.

use std::time::Duration;

use serde_json::json;

use super::documents::Documents;
use super::files::{self, Saved};
use super::{FollowOptions, StoredSession, conversation};
use crate::error::{Code, Error, Result, Warning};
use crate::page::Page;
use crate::page::composer::PageDraft;
use crate::page::document::Document;
use crate::page::turn::{Answer, Copied, Fetched, TurnKey, TurnState};
use crate::part::Part;
use crate::store::{Status, Text};
use crate::tabs::OwnTab;
use crate::text_file::unix_newlines;
use crate::{locate, markdown, redact};

const PARTIAL_TIMEOUT: Duration = Duration::from_millis(300);

/// Stores the answer and completes the session, unless the answer has changed since `state` was read.
pub async fn collect(
    session: &mut StoredSession,
    tab: &OwnTab,
    state: &TurnState,
    documents: Documents,
    options: FollowOptions,
) -> Result<()> {
    let (page, context) = (&tab.page, &tab.context);
    let folder = session.output_dir.clone().unwrap_or_else(|| context.home.files_of(&session.id));
    let Saved { files, links, mut lost, mut warnings } =
        files::save_all(&context.caller, page, &TurnKey::of(session), &folder).await?;
    let fetched = Fetched { files: links, has_documents: !documents.each.is_empty() };
    let mut answer = page.whole_answer(&TurnKey::of(session), &fetched).await?;
    if answer.signature != state.signature {
        return Ok(());
    }
    answer.lost.append(&mut lost);
    let copied = if options.copy_fallback && !documents.replace_text { copy(session, page).await? } else { None };
    let mut text = match copied {
        Some(copied) => copied,
        None if documents.replace_text => String::new(),
        None => {
            check_body(page, state, &mut answer).await?;
            if answer.is_code_cut {
                return Err(code_not_drawn(&session.id, options));
            }
            to_markdown(&mut answer)
        }
    };
    add_documents(&mut text, documents.each, &mut answer.lost);
    files::link_all(&mut text, &files);
    warnings.extend(documents.warning);
    if !answer.lost.is_empty() {
        warnings.push(Warning::new("content-missing", format!("The answer lacks {}.", answer.lost.join(", "))));
    }
    if text.trim().is_empty() {
        return Err(end_without_text(session, &answer.lost, warnings).await?);
    }
    if state.signals.activity.typing {
        warnings.push(Warning::new("still-working", "The page still shows activity, so more messages may follow."));
    }
    if page.layout(state.signals.layout).behaviour.is_end_unproven {
        let message = "This site does not show when an answer ends, so one that paused may have been cut off.";
        warnings.push(Warning::new("completion-unproven", message));
    }
    if !session.is_end_seen && !documents.is_report {
        let message = "The answer was found finished after its page was loaded anew, so it may have been cut off.";
        warnings.push(Warning::new("end-not-seen", message));
    }
    let composer = state.draft.as_ref().map(PageDraft::summary);
    // The answer, the session and its conversation change together or not at all.
    session
        .transaction(move |database, session| {
            if !session.status.is_open() {
                return Ok(());
            }
            (session.status, session.failure, session.composer_after) = (Status::Complete, None, composer);
            session.files = files;
            warnings.into_iter().for_each(|warning| session.add_warning(warning));
            database.set_text(&session.id, Text::Answer, &text)?;
            conversation::add_answer(database, session, &text)
        })
        .await
}

fn add_documents(text: &mut String, documents: Vec<Option<Document>>, lost: &mut Vec<String>) {
    for document in documents {
        let Some(mut document) = document else {
            lost.push("a document that opens from a card".into());
            continue;
        };
        *text =
            format!("{}\n\n{}", text.trim_end(), markdown::convert(&document.tree)).trim_start_matches('\n').to_owned();
        lost.append(&mut document.lost);
    }
    lost.dedup();
}

/// The text that the page's Copy button gives. `None`, with a warning, if it gives none.
async fn copy(session: &mut StoredSession, page: &Page) -> Result<Option<String>> {
    match page.copy_answer(&TurnKey::of(session)).await? {
        Copied::NoButton => {
            let message = "No single Copy button covers this answer, so it was read from the page.";
            session.warn(Warning::new("copy-unavailable", message)).await.map(|()| None)
        }
        Copied::Missed => {
            session.update(|session| session.copy_captured = Some(false)).await?;
            let message = "Copy could not be intercepted and may have overwritten the system clipboard; the answer was read from the page.";
            session.warn(Warning::new("copy-missed", message)).await.map(|()| None)
        }
        Copied::Text(text) => {
            session.update(|session| session.copy_captured = Some(true)).await?;
            Ok(Some(unix_newlines(&text)))
        }
    }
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
    answer.lost.push("the formatting of a message that is not drawn".into());
    Ok(())
}

fn code_not_drawn(session_id: &str, options: FollowOptions) -> Error {
    let error = Code::TurnFailed.because("The page draws only a part of the answer's code");
    let error = error.evidence(json!({ "reason": "code-not-drawn" }));
    if options.copy_fallback {
        return error.ask_user();
    }
    error.hint("copy-fallback").then_run(format!("web-ai poll --session {session_id} --allow-copy-markdown-fallback"))
}

/// Adds to `answer.lost` whatever else the Markdown turns out to lack.
fn to_markdown(answer: &mut Answer) -> String {
    answer.lost.append(&mut answer.lost_text);
    let text = markdown::convert(&answer.tree);
    let missing = markdown::missing_words(&answer.visible_text, &text);
    if !missing.is_empty() {
        answer.lost.push(format!("words that the page shows ({})", redact::shorten(&missing.join(" "), 80)));
    }
    text
}

async fn end_without_text(session: &mut StoredSession, lost: &[String], warnings: Vec<Warning>) -> Result<Error> {
    if lost.is_empty() {
        return session.end_failed(Code::EmptyResponse.because("The turn ended without any text")).await;
    }
    let mark_answered = session.update(|session| {
        session.is_answered_on_page = true;
        warnings.into_iter().for_each(|warning| session.add_warning(warning));
    });
    mark_answered.await?;
    let error =
        Code::EmptyResponse.because(format!("The answer has no text, only {}: see it in the tab", lost.join(", ")));
    session.end_failed(error.ask_user().evidence(json!({ "reason": "content-missing", "missing": lost }))).await
}

/// What there is of the answer: from the page if it responds at once, else as last stored.
pub async fn partial_text(session: &StoredSession, page: Option<&Page>) -> Result<Option<String>> {
    if let Some(page) = page.map(|page| page.with_timeout(PARTIAL_TIMEOUT))
        && let Some(answer @ Answer { messages: 1.., .. }) =
            page.briefly(page.drawn_answer(&TurnKey::of(session))).await
    {
        let (id, text) = (session.id.clone(), markdown::convert(&answer.tree));
        return session
            .store
            .write(move |database| database.set_text(&id, Text::Partial, &text).map(|()| Some(text)))
            .await;
    }
    session.store.text(&session.id, Text::Partial).await
}
