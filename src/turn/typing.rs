//! Gets a text into the composer exactly, and takes it out again on failure.

use std::time::{Duration, Instant};

use chromiumoxide::cdp::browser_protocol::input::InsertTextParams;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::sleep;

use super::{CHECK_INTERVAL, CONTROL_TIMEOUT, Driver};
use crate::error::{Code, Result, Warning};
use crate::page::facts::Signals;
use crate::part::Part;
use crate::profile::Insert;
use crate::redact;
use crate::store::{Draft, Status};

/// Beyond this, `Input.insertText` keeps a page busy for many seconds.
const INSERT_TEXT_LINES: usize = 200;
const READ_BACK_TIMEOUT: Duration = Duration::from_millis(400);
const CLEANUP_TIMEOUT: Duration = Duration::from_millis(1000);

#[derive(Debug, Deserialize)]
pub struct ComposerState {
    pub signals: Signals,
    /// `None` unless there is exactly one.
    pub composer: Option<Control>,
    pub draft: Option<PageDraft>,
    pub send: Option<Control>,
    pub attachments: usize,
    pub uploading: bool,
    pub picker: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Control {
    pub covered: bool,
    pub disabled: bool,
    pub fallback: bool,
}

#[derive(Debug, Deserialize)]
pub struct PageDraft {
    element: String,
    pub text: String,
}

/// What we have put into a composer, and all that may be taken out of it again.
#[derive(Serialize)]
pub struct Typed {
    pub url: String,
    /// As it was read back; `None` until then, when an editor may have made anything of it.
    pub text: Option<String>,
}

impl PageDraft {
    pub fn summary(&self) -> Draft {
        let opening = &self.text[..self.text.floor_char_boundary(2000)];
        Draft {
            element: redact::shorten(&self.element, 40),
            chars: self.text.chars().count(),
            snippet: redact::snippet(opening),
        }
    }
}

impl ComposerState {
    pub fn text(&self) -> &str {
        self.draft.as_ref().map_or("", |draft| &draft.text)
    }

    pub fn can_send(&self) -> bool {
        self.send.as_ref().is_some_and(|send| !send.disabled && !send.covered)
    }
}

/// Editors swap spaces and no-break spaces, and drop a last line break.
pub fn reads_as(draft: &str, text: &str) -> bool {
    draft.trim_end_matches('\n') == text.replace('\u{a0}', " ").trim_end_matches('\n')
}

impl Driver {
    /// Looks at the composer until `is_done`, or for `patience`, and gives the last look.
    pub async fn await_state(
        &mut self,
        patience: Duration,
        is_done: impl Fn(&ComposerState) -> bool,
    ) -> Result<ComposerState> {
        let started = Instant::now();
        loop {
            let state: ComposerState = self.read("composerState", ()).await?;
            if is_done(&state) || started.elapsed() >= patience {
                return Ok(state);
            }
            sleep(CHECK_INTERVAL).await;
        }
    }

    pub(super) fn is_a_persons_draft(&self, state: &ComposerState) -> Result<bool> {
        Ok(if state.text().trim().is_empty() {
            state.attachments > 0
        } else {
            !self.store.is_our_draft(state.text())?
        })
    }

    /// The session whose click has had no effect so far, if the draft is its prompt.
    fn session_of_draft(&self, draft: &str) -> Result<Option<String>> {
        for session in self.store.active()? {
            let is_unaccounted = session.status == Status::Uncertain && session.vendor == self.profile.name;
            if is_unaccounted && self.store.text(&session.id, "prompt")?.is_some_and(|prompt| reads_as(draft, &prompt))
            {
                return Ok(Some(session.id));
            }
        }
        Ok(None)
    }

    /// Refuses a draft that is in use, unless told to replace it. Sites restore drafts late, so this looks anew.
    pub async fn claim_composer(&mut self, text: &str, replace: bool) -> Result<()> {
        let state: ComposerState = self.read("composerState", ()).await?;
        let would_change = !replace && !state.text().is_empty() && !reads_as(state.text(), text);
        if would_change && let Some(id) = self.session_of_draft(state.text())? {
            let message = format!(
                "The composer still holds the prompt of session {id}, whose click had no effect: send it in the tab, \
                 give it up with `web-ai stop --session {id}`, or add --replace-draft"
            );
            return Err(Code::DraftPresent.because(message).evidence(json!({ "sessionId": id })));
        }
        if !replace && self.is_a_persons_draft(&state)? {
            let evidence = json!({ "chars": state.text().chars().count(), "attachments": state.attachments });
            let message = "The composer holds a draft that is not web-ai's: send or clear it, or add --replace-draft";
            return Err(Code::DraftPresent.because(message).evidence(evidence));
        }
        if state.attachments > 0 {
            self.act::<()>("removeAttachments", ()).await?;
        }
        if state.composer.as_ref().is_some_and(|composer| composer.fallback) {
            self.warn_about_turn(Warning::new(
                "fallback-selector",
                format!(
                    "The composer was found only by a fallback selector; run `web-ai repair --vendor {}`.",
                    self.profile.name
                ),
            ))?;
        }
        Ok(())
    }

    /// Tries the layout's ways of inserting text until one reads back exactly.
    pub async fn type_text(&mut self, before: &ComposerState, text: &str) -> Result<()> {
        self.store.remember_draft(text)?;
        self.typed = Some(Typed { url: before.signals.url.clone(), text: None });
        self.progress.set_message("typing");
        for method in self.page()?.layout(before.signals.layout).behaviour.insert.clone() {
            if method != Insert::Native {
                self.act::<()>("writeDraft", json!({ "text": text, "paste": method == Insert::Paste })).await?;
            } else if text.lines().count() <= INSERT_TEXT_LINES {
                self.act::<serde_json::Value>("focusComposer", ()).await?;
                let page = self.page()?;
                let result = page.tab.call(InsertTextParams::new(text), page.patience).await;
                self.judge_fault(result).await?;
            }
            let is_exact = |state: &ComposerState| reads_as(state.text(), text);
            let state = self.await_state(READ_BACK_TIMEOUT, is_exact).await?;
            if is_exact(&state) {
                self.typed.iter_mut().for_each(|typed| typed.text = Some(state.text().to_owned()));
                return Ok(());
            }
        }
        Err(Code::TypingFailed.because("The composer did not keep the prompt as it was written, so nothing was sent"))
    }

    pub async fn await_send_button(&mut self) -> Result<ComposerState> {
        let state = self.await_state(CONTROL_TIMEOUT, ComposerState::can_send).await?;
        match &state.send {
            None => Err(self.missing(Part::SendButton, "No single Send button was found").await),
            Some(_) if state.can_send() => Ok(state),
            Some(send) => {
                self.check_blockers(&state.signals)?;
                let why = if send.covered { "covered" } else { "disabled" };
                let error = Code::FeatureMissing.because(format!("The Send button stays {why}, so nothing was sent"));
                Err(error.hint("ask-user").evidence(json!({ "feature": Part::SendButton, "reason": why })))
            }
        }
    }

    /// Removes what we typed and attached. The site would otherwise offer it to the person as their draft.
    pub async fn take_back_draft(&mut self) {
        let (Some(typed), Ok(page)) = (self.typed.take(), self.page()) else { return };
        let usual = std::mem::replace(&mut page.patience, CLEANUP_TIMEOUT);
        let cleared = page.act::<bool>("takeBack", typed).await;
        page.patience = usual;
        let why = match cleared {
            Ok(true) => return,
            Ok(false) => "Somebody has changed the page or its composer",
            Err(_) => "The page did not respond",
        };
        self.warn(Warning::new("draft-left", format!("{why}, so the prompt may still be there as a draft.")));
    }
}
