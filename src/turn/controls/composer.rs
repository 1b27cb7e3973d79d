//! Gets a text into the composer exactly, and takes it out again unless it is sent.

use serde_json::json;

use super::{await_state, missing, tools};
use crate::base::caller::Progress;
use crate::base::error::{Code, Result};
use crate::base::part::{Part, Tool};
use crate::base::remedy::{Command, Remedy, RepairCommand};
use crate::base::timing::{CONTROL_TIMEOUT, READ_BACK_TIMEOUT, TAKE_BACK_TIMEOUT};
use crate::base::warning::{Warning, WarningCode};
use crate::interstitial;
use crate::page::Page;
use crate::page::composer::{ComposerState, Typed};
use crate::profile::Insert;
use crate::store::{Database, Status, ToolSign};
use crate::turn::context::TurnContext;

/// Beyond this, `Input.insertText` keeps a page busy for many seconds.
const INSERT_TEXT_LINES: usize = 200;

/// What to do about a draft in the composer that is not this turn's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OtherDraft {
    Refuse,
    Replace,
}

/// Our text in a composer. Dropping it removes the text and its attachments, which the site would otherwise offer to
/// the person as their draft.
pub struct Draft {
    context: TurnContext,
    page: Page,
    typed: Typed,
    is_kept: bool,
    /// The way of inserting that read back exactly.
    pub method: Option<Insert>,
    /// A tool that was switched on for it, and goes with it.
    pub tool: Option<(Tool, ToolSign)>,
}

impl Draft {
    pub fn new(context: &TurnContext, page: &Page, typed: Typed) -> Self {
        Self {
            context: context.clone(),
            page: page.with_timeout(TAKE_BACK_TIMEOUT),
            typed,
            is_kept: false,
            method: None,
            tool: None,
        }
    }

    /// For a page that is read with a mended profile now.
    pub fn use_page(&mut self, page: &Page) {
        self.page = page.with_timeout(TAKE_BACK_TIMEOUT);
    }

    /// Leaves the text where it is, because it is about to be sent.
    pub fn keep(mut self) -> Typed {
        self.is_kept = true;
        self.typed.clone()
    }

    /// Like dropping it, but waits until the text is gone.
    pub async fn take_back(self) {
        let caller = self.context.caller.clone();
        drop(self);
        caller.await_cleanups().await;
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.is_kept {
            return;
        }
        // The context holds the lease, so no other turn closes the tab before the text is gone.
        let (context, page, typed) = (self.context.clone(), self.page.clone(), self.typed.clone());
        let tool = self.tool;
        self.context.caller.spawn_cleanup(async move {
            if let Some((tool, sign)) = tool {
                context.caller.warn_all(tools::remove(&page, tool, sign).await);
            }
            let why = match page.briefly(page.take_back(&typed)).await {
                Some(true) => {
                    let ended = context
                        .store
                        .write(move |database| typed.text.map_or(Ok(()), |text| database.end_draft(&text)));
                    return context.caller.warn_all(ended.await.err().as_ref().map(Warning::from));
                }
                Some(false) => "Somebody has changed the page or its composer",
                None => "The page did not respond",
            };
            context
                .caller
                .warn(WarningCode::DraftLeft.because(format!("{why}, so the prompt may still be there as a draft.")));
            drop(context);
        });
    }
}

/// Editors swap spaces and no-break spaces, and drop a last line break.
pub fn reads_as(draft: &str, text: &str) -> bool {
    draft.trim_end_matches('\n') == text.replace('\u{a0}', " ").trim_end_matches('\n')
}

pub async fn is_a_persons_draft(context: &TurnContext, state: &ComposerState) -> Result<bool> {
    if state.text().trim().is_empty() {
        return Ok(state.attachments > 0);
    }
    let (text, since) = (state.text().to_owned(), context.began_at);
    Ok(!context.store.read(move |database| database.is_our_draft(&text, since)).await?)
}

/// Whether the draft is a person's, or the prompt of a session whose click the site may yet act on.
pub async fn is_draft_in_use(context: &TurnContext, state: &ComposerState) -> Result<bool> {
    let (vendor, draft) = (context.profile.name.clone(), state.text().to_owned());
    let session = context.store.read(move |database| session_of_draft(database, &vendor, &draft)).await?;
    Ok(session.is_some() || is_a_persons_draft(context, state).await?)
}

/// The session whose click has had no effect so far, if the draft is its prompt.
fn session_of_draft(database: &Database, vendor: &str, draft: &str) -> Result<Option<String>> {
    for session in database.active()? {
        let is_unaccounted = session.status == Status::Uncertain && session.vendor == vendor;
        if is_unaccounted && reads_as(draft, &database.prompt(&session.id)?) {
            return Ok(Some(session.id.clone()));
        }
    }
    Ok(None)
}

async fn refuse_other_draft(context: &TurnContext, state: &ComposerState, text: &str) -> Result<()> {
    if !state.text().is_empty() && !reads_as(state.text(), text) {
        let (vendor, draft) = (context.profile.name.clone(), state.text().to_owned());
        if let Some(id) = context.store.read(move |database| session_of_draft(database, &vendor, &draft)).await? {
            let message = format!("The composer still holds the prompt of session {id}, whose click had no effect");
            return Err(Code::DraftPresent
                .because(message)
                .remedy(Remedy::SettleDraftOf(id.clone()))
                .evidence(json!({ "sessionId": id })));
        }
    }
    if is_a_persons_draft(context, state).await? {
        let evidence = json!({ "chars": state.text().chars().count(), "attachments": state.attachments });
        let message = "The composer holds a draft that is not web-ai's";
        return Err(Code::DraftPresent.because(message).remedy(Remedy::ReplaceDraft).evidence(evidence));
    }
    Ok(())
}

/// Makes sure that `text` may be typed, and gives a warning if the composer was found only by a fallback.
///
/// Sites restore drafts late, so this reads the composer anew.
pub async fn claim(context: &TurnContext, page: &Page, text: &str, other_draft: OtherDraft) -> Result<Option<Warning>> {
    let state = page.composer_state().await?;
    if other_draft == OtherDraft::Refuse {
        refuse_other_draft(context, &state, text).await?;
    }
    if state.attachments > 0 {
        page.remove_attachments().await?;
    }
    let repair = RepairCommand { vendor: context.profile.name.clone(), ..RepairCommand::default() };
    let warning = WarningCode::FallbackSelector.because("The composer was found only by a fallback selector.");
    Ok(state.composer.filter(|composer| composer.fallback).map(|_| warning.then_run(Command::Repair(repair))))
}

/// Tries the layout's ways of inserting text until one reads back exactly.
pub async fn type_text(context: &TurnContext, page: &Page, before: &ComposerState, text: &str) -> Result<Draft> {
    let remembered = text.to_owned();
    context.store.write(move |database| database.remember_draft(&remembered)).await?;
    let mut draft = Draft::new(context, page, Typed { url: before.signals.url.clone(), text: None });
    context.caller.report(Progress::Typing);
    for &method in &page.layout(before.signals.layout).behaviour.insert {
        if method != Insert::Native || text.lines().count() <= INSERT_TEXT_LINES {
            page.write_draft(text, method).await?;
        }
        let is_exact = |state: &ComposerState| reads_as(state.text(), text);
        let state = await_state(page, READ_BACK_TIMEOUT, is_exact).await?;
        if is_exact(&state) {
            (draft.typed.text, draft.method) = (Some(state.text().to_owned()), Some(method));
            return Ok(draft);
        }
    }
    Err(Code::TypingFailed.because("The composer did not keep the prompt as it was written, so nothing was sent"))
}

pub async fn await_send_button(page: &Page) -> Result<ComposerState> {
    let state = await_state(page, CONTROL_TIMEOUT, ComposerState::can_send).await?;
    match &state.send {
        None => Err(missing(page, Part::SendButton, "No single Send button was found").await),
        Some(send) if send.is_usable() => Ok(state),
        Some(send) => {
            interstitial::check_blockers(page, &state.signals)?;
            let why = if send.covered { "covered" } else { "disabled" };
            let error = Code::FeatureMissing.because(format!("The Send button stays {why}, so nothing was sent"));
            Err(error.ask_user().evidence(json!({ "feature": Part::SendButton, "reason": why })))
        }
    }
}
