//! Recording turns on a page whose parts are not known, and reading selectors off them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::{HasSignals, Signals};
use super::turn::{TurnKey, UserTurn};
use crate::base::part::Part;
use crate::profile::FeedOrder;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RecordedPrompt {
    /// It names the recording. A test prompt ends in it, and is found on the page by it.
    pub id: String,
    pub text: String,
}

/// Where a page has a text box that the scripts do not see as they are set up.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EditorPlace {
    /// The selector of a frame.
    pub frame: Option<String>,
    pub is_outside_frames: bool,
    pub is_in_shadow_root: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComposerKind {
    /// An editable element with no paragraphs in it, and so with no editor library behind it.
    pub is_plain: bool,
    pub is_one_line: bool,
    pub is_in_shadow_root: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct TurnProgress {
    pub signals: Signals,
    /// `None` if this document has no such recording.
    pub recorded: Option<Recorded>,
}

/// How far a recorded turn has come.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recorded {
    pub has_prompt: bool,
    /// The profile finds it too.
    pub is_prompt_known: bool,
    /// When the text or a sign of writing last changed, in milliseconds since the click.
    pub changed_at: u64,
    /// The feed has turned out to have its newest turn first.
    pub feed_order: Option<FeedOrder>,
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
#[serde(rename_all = "camelCase")]
pub struct Recording {
    /// It runs from the answer's first words to its last, and is empty if the last came after the recording.
    pub growth: Vec<Growth>,
    /// The text that the profile finds is the one that was seen to arrive.
    pub holds_what_grew: bool,
    /// Some lines of its code, as a reader sees them.
    pub indented_lines: Vec<String>,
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
    /// It is one of a row of icons.
    pub is_in_row: bool,
    /// It is in or after the composer, whose buttons come back whenever Stop goes, also for a pause.
    pub is_by_composer: bool,
}

calls! {
    pub fn editor_place() -> EditorPlace = read "editorPlace";
    pub fn describe_composer(selector: &str) -> ComposerKind = read "describeComposer";
    pub fn is_loading() -> bool = read "isLoading";
    /// It is called just before the click, and ends the recording of the turn before.
    pub fn begin_recording(prompt: &RecordedPrompt) -> () = read "beginRecording";
    /// Makes a recording, with no times in it, of the last turn that has this prompt.
    pub fn recall_turn(prompt: &RecordedPrompt) -> () = read "recallTurn";
    /// Call it once the profile has the signs of writing that the recorded turn showed.
    pub fn end_recording() -> () = read "endRecording";
    pub fn turn_progress(id: &str) -> TurnProgress = read "turnProgress";
    /// Gives `None` if the profile does not find the prompt.
    pub fn recorded_turn(id: &str) -> Option<UserTurn> = read "recordedTurn";
    pub fn reveal_first_answer(ids: &[String]) -> () = act "revealFirstAnswer";
    /// Counts the kinds of box that hold text in the first answer's turn.
    pub fn answer_kinds(ids: &[String]) -> usize = read "answerKinds";
    /// Only the text of `kind`, counted from the last, is taken for the answer. With `None`, all is.
    pub fn turn_selectors(ids: &[String], kind: Option<usize>) -> TurnSearch = read "turnSelectors";
    /// Gives `None` if the profile does not find the turns.
    pub fn text_selectors(ids: &[String], kind: Option<usize>) -> Option<TextSelectors> = read "textSelectors";
    /// Gives selectors for what an answer's turn opens with, if that is another kind of text than its last.
    pub fn lead_selectors(key: &TurnKey<'_>) -> Vec<String> = read "leadSelectors";
    /// Gives `None` if the profile does not find the turn and the text of its answer.
    pub fn recording(id: &str) -> Option<Recording> = read "timeline";
}
