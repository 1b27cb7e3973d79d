//! A profile file as it is written. The comments of its keys are the rows of docs/profile-keys.md.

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
    /// Always 1.
    pub format: Option<i64>,
    /// The name that messages use.
    pub title: Option<Name>,
    /// The address of a new chat.
    pub new_chat: Option<WebUrl>,
    /// The site's hosts, each with an optional port and path prefix.
    pub hosts: Vec<Route>,
    /// Built-in selectors, or whole layouts by name, to leave out.
    pub disable: Vec<String>,
    /// [What kind of page an address is](#routes).
    pub routes: Routes,
    /// [Phrases that the site uses](#wording).
    pub wording: BTreeMap<Wording, Vec<Phrase>>,
    /// `interval`, `burst` and `per-minute`: limits on sending, which all processes share.
    pub pace: Option<Pace>,
    /// [Where the answer stands in what the page receives](#stream).
    pub stream: Option<StreamRule>,
    /// [How the site behaves](#settings).
    pub settings: Settings,
    /// For each [part](#parts), a list of CSS selectors of at most 512 bytes each.
    pub selectors: Selectors,
    /// Generic selectors for the features and `user-turn`, used with a warning when no proper one matches.
    pub fallbacks: Selectors,
    /// Selectors of a button or its icon that help `repair` recognise it.
    pub hints: Selectors,
    /// Each has `name`, `evidence`, `hosts`, `unsupported` (a list of features), and its own `settings`, `selectors`,
    /// `fallbacks` and `hints`. One with a built-in name extends that layout.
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
    /// The addresses of a chat.
    pub conversation: Vec<Route>,
    /// The new-chat pages of projects, custom assistants and other accounts.
    pub start: Vec<Route>,
    /// A chat that has no lasting address yet.
    pub transient: Vec<Route>,
    /// Sign-in pages.
    pub sign_in: Vec<Route>,
    /// CAPTCHA pages.
    pub bot_check: Vec<Route>,
    /// Pages that may come up as a [`stripped-view`](report.md#interstitials).
    pub stripped: Vec<Route>,
    /// Query values by which a sign-in host names this vendor instead of giving a return URL.
    pub return_names: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wording {
    /// A demand to sign in.
    SignIn,
    /// A notice that there is no network.
    Offline,
    /// A notice of a limit.
    RateLimit,
    /// A notice that a smaller model answers.
    Downgrade,
    /// An error.
    Error,
    /// A lost connection, after which the answer may still come.
    Interrupted,
    /// A notice that the prompt or the chat is too long.
    TooLong,
    /// The whole text of what healthy answers end with too, such as a disclaimer.
    Usual,
    /// A notice that the chat does not exist.
    MissingChat,
    /// The title of a page that is still loading.
    LoadingTitle,
    /// A request for a permission.
    Approval,
    /// The whole text or label of what marks a temporary chat.
    Temporary,
    /// The label of the button that starts a research plan.
    ResearchPlan,
    /// The site's message that research has begun.
    ResearchStarted,
    /// The same that it goes on.
    ResearchRunning,
    /// The same that it is done.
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
    /// The path of the answer's text.
    pub path: String,
    /// `join` if each frame has the next piece, or `last` if it has all of the text so far.
    pub take: Take,
    /// A `PATH=VALUE` that the answer's frames have, and those of its reasoning lack.
    pub when: Option<String>,
    #[serde(default)]
    /// Each `PATH=VALUE` that follows the last text of a whole answer.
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
    /// How long a finished answer must be unchanged. Built-in layouts use 250 ms where the marker covers the whole
    /// turn, and 4 s for Muse. The default is `700ms`.
    pub quiet: Option<Written>,
    /// How long a finished answer must be unchanged while a `typing` mark shows; with Stop showing too, the wait goes
    /// on. The default is `15s`.
    pub typing_quiet: Option<Written>,
    /// How long an answer may show neither writing nor an ending. The default is `60s`.
    pub stall: Option<Written>,
    /// How long the prompt may take to appear after the click. The default is `12s`.
    pub turn_wait: Option<Written>,
    /// How late a progress mark may appear. The default is `3s`.
    pub upload_settle: Option<Written>,
    /// Ways to type, tried in order until one reads back exactly; `line-breaks` is for editors that merge paragraphs.
    /// The default is `["replace", "paste", "line-breaks", "insert-text"]`.
    pub insert: Option<Vec<Insert>>,
    /// `{selector, attribute}` of the turn or an ancestor; without one, turns are known by their text.
    pub turn_id: Vec<TurnId>,
    /// The attribute that holds TeX, if it is not in a KaTeX annotation.
    pub math_attribute: Option<String>,
    /// For one button that is Stop while its label equals this attribute.
    pub stop_label_attribute: Option<String>,
    /// Stop may be absent in the middle of an answer.
    pub stop_vanishes: Option<bool>,
    /// Stop may stay after the answer has ended.
    pub stop_lingers: Option<bool>,
    /// Whether `doctor` waits for an empty page. The default is `true`.
    pub empty_shell_grace: Option<bool>,
    /// `response-feed` matches a marker, and the answer is its nearest ancestor with text.
    pub climb_to_answer: Option<bool>,
    /// The layout takes no prompts.
    pub read_only: Option<bool>,
    /// The layout's selectors hold in this language only.
    pub language: Option<Name>,
    /// `click` by a script, `mouse` as a real click, or `enter`. The default is `click`.
    pub submit: Option<Submit>,
    /// What ends an answer: the `finished` marker, `sign-end` when Stop, `busy` or `working` has gone, the end marks of
    /// the `stream`, or `quiet` alone. The default is `marker`.
    pub finished_by: Option<FinishedBy>,
    /// The composer takes no line breaks.
    pub one_line: Option<bool>,
    /// Look inside open shadow roots. The default is `false`, or `true` with no `composer` selector.
    pub shadow_roots: Option<bool>,
    /// The selector of the frame that holds the chat.
    pub frame: Option<Selector>,
    /// An answer above the first prompt is the site's greeting.
    pub greeting: Option<bool>,
    /// A tool that is on shows only in its menu, which is then opened before each prompt.
    pub hides_tool: Option<bool>,
    /// Copy is on the page only while the pointer is on its answer.
    pub copy_on_hover: Option<bool>,
    /// Regular expressions for what the site adds to the text of Copy or the stream. Their matches are removed.
    pub private_text: Vec<Pattern>,
    /// How many characters are pasted before [context goes as a file](input.md#large-context).
    pub paste_limit: Option<NonZeroUsize>,
    /// The model gets all of an attached text file. Without this, context is attached only on request.
    pub reads_files_whole: Option<bool>,
    /// The tokens that `serve` tells agents a chat holds. No site states this, so lower it if the model forgets. The
    /// default is 128000.
    pub context_window: Option<NonZeroUsize>,
    /// `{selector, text}` of the name that marks a prompt, where both sides have the same markup.
    pub user_label: Option<UserLabel>,
    /// `{feed, answer}` of a list whose markup has the newest turn first: its selector, and whether an answer stands
    /// `before` or `after` its prompt there.
    pub feed_order: Option<FeedOrder>,
    /// How long the composer may take to appear, if that is more than `--grace`.
    pub load_wait: Option<Written>,
    /// How long after its composer the `new-chat` address may draw an earlier chat. The default is `2s`.
    pub history_wait: Option<Written>,
    /// Those of `upload`, `model-picker` and `tool-menu` that have not been used since a redesign.
    pub unproven: Vec<Part>,
    /// The attribute of a `citation` that counts into the `source-link` list, from 1.
    pub citation_attribute: Option<String>,
    /// The address of a new temporary chat.
    pub temporary_chat: Option<WebUrl>,
    /// For `search`, `research` and `image`, `{label, row, pill, submenu}`: how its row begins; optional selectors of
    /// its row and its pill; the label of a row that it may be behind.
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
