//! A profile file as it is written. Every key here is documented in docs/profiles.md.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroUsize};

use schemars::JsonSchema;
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};

use super::css;
use super::route::Route;
use crate::base::duration::Written;
use crate::base::part::{Part, Tool};

pub const FORMAT: i64 = 1;

pub type Selectors = BTreeMap<Part, Vec<Selector>>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProfileFile {
    pub format: Option<i64>,
    pub title: Option<Name>,
    pub new_chat: Option<WebUrl>,
    pub hosts: Vec<Route>,
    /// Built-in selectors, or whole layouts by name, to leave out.
    pub disable: Vec<String>,
    pub routes: Routes,
    pub wording: BTreeMap<Wording, Vec<Phrase>>,
    pub pace: Option<Pace>,
    pub stream: Option<StreamRule>,
    pub settings: Settings,
    pub selectors: Selectors,
    pub fallbacks: Selectors,
    pub hints: Selectors,
    pub layouts: Vec<LayoutFile>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LayoutFile {
    pub name: Name,
    #[serde(default)]
    pub evidence: String,
    #[serde(default)]
    pub hosts: Vec<Route>,
    #[serde(default)]
    pub unsupported: Vec<Part>,
    #[serde(default)]
    pub settings: Settings,
    #[serde(default)]
    pub selectors: Selectors,
    #[serde(default)]
    pub fallbacks: Selectors,
    #[serde(default)]
    pub hints: Selectors,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Routes {
    pub conversation: Vec<Route>,
    /// The new-chat pages of projects, custom assistants and other accounts.
    pub start: Vec<Route>,
    pub transient: Vec<Route>,
    pub sign_in: Vec<Route>,
    pub bot_check: Vec<Route>,
    pub stripped: Vec<Route>,
    /// Query values by which a sign-in host names this vendor instead of giving a return URL.
    pub return_names: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wording {
    SignIn,
    Offline,
    RateLimit,
    Downgrade,
    Error,
    Interrupted,
    TooLong,
    /// What a healthy answer may end with.
    Usual,
    MissingChat,
    LoadingTitle,
    Approval,
    Temporary,
    ResearchPlan,
    ResearchStarted,
    ResearchRunning,
    ResearchDone,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Pace {
    pub interval: Written,
    pub burst: NonZeroU16,
    pub per_minute: NonZeroU16,
}

/// Where the answer's text stands in what the page receives. A tag is `PATH=VALUE`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StreamRule {
    pub path: String,
    pub take: Take,
    /// Only frames with this tag have the answer's text.
    pub when: Option<String>,
    /// All of these tags follow the last text of a whole answer.
    #[serde(default)]
    pub end: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Take {
    /// Each frame has the next piece.
    Join,
    /// Each frame has all of the text so far.
    Last,
}

/// Each is optional here, so that a user's file, a layout and the vendor's defaults can be stacked.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub quiet: Option<Written>,
    pub typing_quiet: Option<Written>,
    pub stall: Option<Written>,
    pub turn_wait: Option<Written>,
    pub upload_settle: Option<Written>,
    pub insert: Option<Vec<Insert>>,
    pub turn_id: Vec<TurnId>,
    pub math_attribute: Option<String>,
    pub stop_label_attribute: Option<String>,
    pub stop_vanishes: Option<bool>,
    pub stop_lingers: Option<bool>,
    pub empty_shell_grace: Option<bool>,
    pub climb_to_answer: Option<bool>,
    pub read_only: Option<bool>,
    pub language: Option<Name>,
    pub submit: Option<Submit>,
    pub finished_by: Option<FinishedBy>,
    pub one_line: Option<bool>,
    pub shadow_roots: Option<bool>,
    pub frame: Option<Selector>,
    pub greeting: Option<bool>,
    pub hides_tool: Option<bool>,
    pub copy_on_hover: Option<bool>,
    pub private_text: Vec<Pattern>,
    pub paste_limit: Option<NonZeroUsize>,
    pub reads_files_whole: Option<bool>,
    pub context_window: Option<NonZeroUsize>,
    pub user_label: Option<UserLabel>,
    pub feed_order: Option<FeedOrder>,
    pub load_wait: Option<Written>,
    pub history_wait: Option<Written>,
    pub unproven: Vec<Part>,
    pub citation_attribute: Option<String>,
    pub temporary_chat: Option<WebUrl>,
    pub tools: BTreeMap<Tool, ToolRow>,
}

/// How a tool is found in the composer's menu, and known to be on.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolRow {
    /// How its row begins, and what its pill says.
    pub label: Phrase,
    /// Its row, or something in it, in any language.
    pub row: Option<Selector>,
    /// Its pill, in any language.
    pub pill: Option<Selector>,
    /// The label of the row behind which it may be.
    pub submenu: Option<Phrase>,
}

/// How a prompt is sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Submit {
    /// A script presses Send, in one step with the last check.
    Click,
    /// Chrome presses Send as a real mouse does.
    Mouse,
    Enter,
}

/// What says that an answer has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FinishedBy {
    Marker,
    /// A streaming sign that was seen after our click has gone.
    SignEnd,
    /// The end mark of the page's stream.
    Stream,
    /// Nothing but unchanged text.
    Quiet,
}

impl FinishedBy {
    /// Whether the drawn page says anything about an answer's end.
    pub fn is_drawn(self) -> bool {
        matches!(self, Self::Marker | Self::SignEnd)
    }
}

/// A list of turns whose markup has the newest first.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeedOrder {
    pub feed: Selector,
    pub answer: AnswerPlace,
}

/// Where an answer stands to its prompt in the markup.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AnswerPlace {
    Before,
    After,
}

/// The name by which a prompt differs from an answer, where their markup is the same.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UserLabel {
    pub selector: Selector,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Insert {
    Replace,
    Paste,
    LineBreaks,
    #[serde(rename = "insert-text")]
    Native,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TurnId {
    pub selector: Selector,
    pub attribute: String,
}

/// Checks a string inside the visitor. After it, an error would carry the line of the list and not of the entry.
struct Checked<T>(fn(&str) -> Result<T, String>);

impl<T> Visitor<'_> for Checked<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}

impl<'de> Deserialize<'de> for Route {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Checked(|text| Self::try_from(text.to_owned())))
    }
}

/// A regular expression.
#[derive(Debug, Clone)]
pub struct Pattern(pub regex::Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer
            .deserialize_str(Checked(|text| regex::Regex::new(text).map(Self).map_err(|cause| cause.to_string())))
    }
}

macro_rules! checked_string {
    ($name:ident, $check:expr) => {
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
        pub struct $name(pub String);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                const CHECK: fn(&str) -> Result<(), String> = $check;
                deserializer.deserialize_str(Checked(|text| CHECK(text).map(|()| Self(text.to_owned()))))
            }
        }
    };
}

checked_string!(Selector, css::check);
checked_string!(Name, |text| check_length(text, 40));
checked_string!(Phrase, |text| check_length(text, 120));
checked_string!(WebUrl, |text| super::web_url(text).map(drop).ok_or("expected an http or https URL".to_owned()));

fn check_length(text: &str, limit: usize) -> Result<(), String> {
    if text.trim().is_empty() || text.len() > limit || text.contains(char::is_control) {
        return Err(format!("expected one line of 1 to {limit} bytes"));
    }
    Ok(())
}
