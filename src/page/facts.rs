//! Facts about a page as a whole, as `doctor` and the classifier need them. The judging happens elsewhere.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::activity::Activity;
use crate::base::part::Part;

/// Facts that include the page's [`Signals`], and so can be classified.
pub trait HasSignals {
    fn signals(&self) -> &Signals;
}

impl HasSignals for Signals {
    fn signals(&self) -> &Signals {
        self
    }
}

impl HasSignals for Probe {
    fn signals(&self) -> &Signals {
        &self.signals
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Signals {
    pub url: String,
    pub title: String,
    pub online: bool,
    /// Of the browser's time zone, in which a site names a time.
    pub minutes_from_utc: i32,
    pub layout: usize,
    /// The composer, or any other visible multi-line editor that is no stand-in.
    pub editor: bool,
    pub turns: bool,
    pub activity: Activity,
    /// The profile's parts that tell the page's state, such as `loading` or `rate-limit`, that are on show.
    pub marks: Vec<StateSign>,
    pub notices: Vec<Notice>,
    /// Gathered only when there is neither an editor nor a turn.
    pub bare: Option<Bare>,
}

impl Signals {
    pub fn mark(&self, part: Part) -> Option<&StateSign> {
        self.marks.iter().find(|mark| mark.part == part)
    }

    /// Leaves out what the page says outside the exchange.
    pub fn of_turn_only(&self) -> Self {
        let mut signals = self.clone();
        signals.notices.retain(Notice::is_in_turn);
        signals.marks.retain(|mark| mark.in_turn);
        signals
    }

    /// The notices outside the conversation.
    pub fn page_notices(&self) -> impl Iterator<Item = &Notice> {
        self.notices.iter().filter(|notice| !notice.is_in_turn())
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StateSign {
    pub part: Part,
    pub selector: String,
    pub in_turn: bool,
    pub text: String,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    pub text: String,
    pub place: NoticePlace,
    /// Their labels.
    pub buttons: Vec<String>,
    #[serde(default)]
    pub is_alert: bool,
    #[serde(default)]
    pub is_status: bool,
    /// Classes and test ids, between spaces.
    #[serde(default)]
    pub hooks: String,
    #[serde(default)]
    pub tag: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NoticePlace {
    #[default]
    Page,
    Dialog,
    /// Anywhere in the exchange, outside what anyone wrote.
    Turn,
    /// After the answer's last text, or after the prompt if no answer is found.
    Ending,
    /// The same, in or beside the action bar.
    Bar,
    /// The last block inside the answer's text.
    Body,
    /// Further down in the feed, where the page's small print may be.
    Below,
    /// The name above a message. This and the next four are only among a turn's ending signs.
    Speaker,
    /// A class or an attribute of the answer's box.
    State,
    Cursor,
    /// The label of a button after the answer's last text.
    Button,
    /// Bare text that follows the last paragraph inside the answer's text.
    Loose,
}

impl Notice {
    pub fn is_in_turn(&self) -> bool {
        !matches!(self.place, NoticePlace::Page | NoticePlace::Dialog)
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bare {
    pub text_length: usize,
    pub text: String,
    pub buttons: usize,
    pub sign_in_form: bool,
    pub challenge_script: bool,
    pub challenge_frame: bool,
    pub challenge_widget: bool,
    pub captcha: bool,
    /// Chrome's own error page shows this code.
    pub error_code: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    pub signals: Signals,
    pub language: String,
    pub has_draft: bool,
    pub user_turns: usize,
    pub answer_has_body: bool,
    pub is_answer_an_image: bool,
    /// Gathered only when no turn is found.
    pub prose: Prose,
    /// Gathered only when a feature is ambiguous.
    pub lacks_styles: bool,
    /// An answer's body on a page where no answer was found.
    pub stray_answer: bool,
    pub has_tool_menu: bool,
    /// They stand in the order of [`Part::FEATURES`].
    pub features: [FeatureFacts; 7],
    pub interactive: Vec<Token>,
    /// A page may change its Copy button for a moment after we have pressed it.
    pub ms_since_copy: Option<u64>,
}

/// How many of each part the page has.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub composers: usize,
    /// `None` without a Send button.
    pub is_send_enabled: Option<bool>,
    pub prompts: usize,
    pub answers: usize,
    pub is_stop_visible: bool,
    pub file_inputs: usize,
    pub attachments: usize,
    pub uploads_under_way: usize,
}

/// The running text of a page, outside its frame and controls.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Prose {
    pub has_code_or_table: bool,
    pub blocks: usize,
    pub chars: usize,
}

impl Probe {
    pub fn facts_of(&self, feature: Part) -> &FeatureFacts {
        &self.features[feature.feature() as usize]
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct FeatureFacts {
    pub matches: Vec<SelectorMatch>,
    pub count: usize,
    pub usable: bool,
    pub fallback: bool,
    pub ambiguous: bool,
    pub covered: bool,
    pub disabled: bool,
    pub markup: Option<Vec<Token>>,
    pub snippet: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SelectorMatch {
    pub selector: String,
    pub matched: usize,
    pub visible: bool,
}

/// An element's depth, tag and attributes.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Token(pub usize, pub String, pub Vec<(String, String)>);

impl FeatureFacts {
    /// One element was found, and by a proper selector.
    pub fn is_sound(&self) -> bool {
        self.usable && !self.fallback && !self.ambiguous
    }
}

calls! {
    pub fn signals() -> Signals = inspect "signals";
    pub fn probe(with_snippets: bool) -> Probe = inspect "probe";
    pub fn counts() -> Counts = inspect "counts";
    /// Says what the page loaded each of these URLs as, such as `script`.
    pub fn resource_types(urls: &[&str]) -> Vec<String> = inspect "resourceTypes";
    /// Gives the page as HTML, with all text masked but `phrases`, and with `url` noted as its address.
    pub fn capture(phrases: &[&str], url: &str) -> String = read "capture";
}
