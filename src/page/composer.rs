//! The composer: reading it, typing into it, and pressing Send.

use chromiumoxide::cdp::browser_protocol::input::InsertTextParams;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::{HasSignals, Signals};
use super::real_input::Press;
use super::{Page, PageResult};
use crate::base::part::{Part, Tool};
use crate::base::redact;
use crate::profile::Insert;
use crate::store::DraftSummary;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComposerState {
    pub signals: Signals,
    /// `None` unless there is exactly one.
    pub composer: Option<Control>,
    pub draft: Option<PageDraft>,
    pub send: Option<Control>,
    pub attachments: usize,
    pub uploading: bool,
    /// The label on the model picker.
    pub picker: Option<String>,
    /// The tools that have a pill; `None` for one that the profile does not know.
    pub tools: Vec<Option<Tool>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Control {
    pub covered: bool,
    pub disabled: bool,
    pub fallback: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct PageDraft {
    element: String,
    pub text: String,
}

/// What we have put into a composer, and all that may be taken out of it again.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Typed {
    pub url: String,
    /// As it was read back; `None` until then, when an editor may have made anything of it.
    pub text: Option<String>,
}

/// What the page must still show at the moment of the click.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Expected<'a> {
    pub session_id: &'a str,
    pub url: &'a str,
    pub text: &'a str,
    pub attachments: usize,
    /// The model picker's label, if a choice was made.
    pub picker: Option<&'a str>,
    pub tools: &'a [Option<Tool>],
    /// The page must say that its chat is temporary.
    pub is_temporary: bool,
    /// The page must show no prompt yet.
    pub is_new_chat: bool,
}

impl HasSignals for ComposerState {
    fn signals(&self) -> &Signals {
        &self.signals
    }
}

impl ComposerState {
    pub fn text(&self) -> &str {
        self.draft.as_ref().map_or("", |draft| &draft.text)
    }

    pub fn can_send(&self) -> bool {
        self.send.as_ref().is_some_and(Control::is_usable)
    }
}

impl Control {
    pub fn is_usable(&self) -> bool {
        !self.disabled && !self.covered
    }
}

impl PageDraft {
    pub fn summary(&self) -> DraftSummary {
        let opening = &self.text[..self.text.floor_char_boundary(2000)];
        DraftSummary {
            element: redact::shorten(&self.element, 40),
            chars: self.text.chars().count(),
            snippet: redact::snippet(opening),
        }
    }
}

calls! {
    pub fn composer_state() -> ComposerState = read "composerState";
    fn write_by_script(text: &str, method: Insert) -> () = act "writeDraft";
    fn select_draft() -> () = act "selectDraft";
    /// Clears the composer. Gives false if a person has added to it or taken the tab elsewhere, and it was left alone.
    pub fn take_back(typed: &Typed) -> bool = act "takeBack";
    pub fn remove_attachments() -> () = act "removeAttachments";
    fn begin_send(expected: &Expected<'_>) -> Press = act "pressSend";
    fn begin_press(part: Part) -> Press = act "pressPart";
    /// Drops the page's listeners before a navigation. One for `beforeunload` would raise a dialog.
    pub fn release() -> () = act "releasePage";
}

impl Page {
    /// Replaces the composer's text.
    pub async fn write_draft(&self, text: &str, method: Insert) -> PageResult<()> {
        if method != Insert::Native {
            return self.write_by_script(text, method).await;
        }
        self.select_draft().await?;
        self.command(InsertTextParams::new(text)).await.map(drop)
    }

    /// Checks and clicks in one step. False if the page was not as expected, and nothing was clicked.
    pub async fn press_send(&self, expected: &Expected<'_>) -> PageResult<bool> {
        self.complete_press(self.begin_send(expected).await?).await
    }

    /// Gives false if the part is not on the page.
    pub async fn press(&self, part: Part) -> PageResult<bool> {
        self.complete_press(self.begin_press(part).await?).await
    }
}
