//! Watching test turns on a page whose parts are not known, and reading selectors off them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::{HasSignals, Signals};
use crate::base::part::Part;

/// A prompt that ends in a random word, by which it is found on the page.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TestPrompt {
    pub text: String,
    pub marker: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComposerKind {
    /// An editable element with no paragraphs in it, and so with no editor library behind it.
    pub is_plain: bool,
    pub is_one_line: bool,
    pub is_in_shadow_root: bool,
}

/// How far a test turn has come.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnProgress {
    pub signals: Signals,
    pub has_prompt: bool,
    /// The new text below the prompt has this many letters.
    pub letters: usize,
    pub quiet_ms: u64,
    pub state: Appearance,
    /// Each that the tab has had since the last look.
    pub addresses: Vec<String>,
}

impl HasSignals for TurnProgress {
    fn signals(&self) -> &Signals {
        &self.signals
    }
}

/// What a page seems to say of a turn, before any of its signs is proved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Appearance {
    ShowsStop,
    /// Something new on the page has a name such as `loading`.
    Busy,
    /// Such a thing, or Stop, has gone with the last of the text.
    Ended,
    /// Something has gone with the last of the text, and nothing says what it means.
    MayHaveEnded,
    Silent,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum TurnSearch {
    Missing { missing: Part },
    Found(TurnSelectors),
}

/// A selector is `None` where the profile's own are right.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnSelectors {
    pub user_turn: Option<String>,
    pub response_feed: Option<String>,
    pub user_label: Option<Label>,
    pub has_greeting: bool,
    /// The profile's selectors that match something else.
    pub wrong: Vec<(Part, String)>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Label {
    pub selector: String,
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TextSelectors {
    /// The profile's own selectors find all of the answers' text.
    pub has_body: bool,
    pub answer_body: Option<String>,
    pub user_text: Option<String>,
    pub not_text: Vec<String>,
    pub code_block: Option<String>,
    /// An attribute that seems to hold a turn's id.
    pub id_attribute: Option<String>,
    pub is_in_shadow_root: bool,
}

/// What happened in one turn. Times are in milliseconds since its click.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Recording {
    /// It runs from the answer's first words to its last, and is empty if the last came after the recording.
    pub growth: Vec<Growth>,
    pub signs: Vec<WritingSign>,
    pub markers: Vec<EndSign>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
pub struct Growth {
    pub at: i64,
    /// How much of the answer was there by then, up to 1.
    pub share: f64,
}

/// A selector that came to match during the turn, and no longer does.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WritingSign {
    pub selector: String,
    /// Lower lasts longer.
    pub rank: f64,
    /// What the profile has it as, if it has it.
    pub part: Option<Part>,
    pub is_stop: bool,
    /// It showed below the prompt.
    pub is_in_turn: bool,
    pub says_busy: bool,
    pub spans: Vec<Span>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
pub struct Span {
    pub from: i64,
    pub to: i64,
}

/// A selector that came to match beside or around the answer, and still does.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndSign {
    pub selector: String,
    pub rank: f64,
    pub part: Option<Part>,
    pub first_at: i64,
    /// It has matched without a break since then.
    pub since: i64,
    pub is_button: bool,
    pub is_copy: bool,
}

calls! {
    /// Gives a selector for the frame that holds the chat, if one does.
    pub fn chat_frame() -> Option<String> = read "chatFrame";
    pub fn describe_composer(selector: &str) -> ComposerKind = read "describeComposer";
    /// It is called just before the click, and ends the recording of the turn before.
    pub fn begin_recording(prompt: &TestPrompt) -> () = read "beginRecording";
    pub fn turn_progress(prompt: &TestPrompt) -> TurnProgress = read "turnProgress";
    pub fn turn_selectors(prompts: &[TestPrompt]) -> TurnSearch = read "turnSelectors";
    pub fn reveal_first_answer(prompts: &[TestPrompt]) -> () = act "revealFirstAnswer";
    /// Gives `None` if the profile does not find both turns.
    pub fn text_selectors(prompts: &[TestPrompt]) -> Option<TextSelectors> = read "textSelectors";
    /// Gives `None` if the profile does not find the turn and the text of its answer.
    pub fn recording(prompt: &TestPrompt) -> Option<Recording> = read "timeline";
}
