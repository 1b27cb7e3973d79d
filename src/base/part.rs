//! The parts of a page that a profile can name, and the tools that it can describe.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// Each comment is a row of docs/profile-keys.md. As doc comments, they would go into the output's schemas too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    // The box that a prompt is typed in.
    Composer,
    // Send.
    SendButton,
    // The button that opens the list of models.
    ModelPicker,
    // The control that attaches files.
    Upload,
    // Each assistant turn.
    ResponseFeed,
    // An answer's Copy button.
    CopyFallback,
    // Stop.
    #[serde(rename = "streaming-indicator")]
    StopButton,
    // What identifies a layout.
    Landmark,
    // Chats that stay mounted, and do not count.
    Stale,
    // Each prompt.
    UserTurn,
    // A prompt's words.
    UserText,
    // Each block of an answer's text.
    AnswerBody,
    // A mark around, in or after an answer that has ended.
    Finished,
    // The same for an answer that is being written.
    Busy,
    // A sign anywhere on the page that an answer is being written.
    Working,
    // A sign of more to come, which may outlast the answer.
    Typing,
    // The mark of an answer that was stopped.
    Cancelled,
    // The cursor of an answer that is being written.
    Cursor,

    // What to leave out of an answer.
    NotText,
    // A block of code whose markup is not standard HTML.
    CodeBlock,
    // The name of its language.
    CodeLanguage,
    // Each of its lines.
    CodeLine,
    // Inline code that is no `code`.
    InlineCode,
    // Bold text that is no `b` or `strong`.
    Bold,
    // Italic text that is no `i` or `em`.
    Italic,
    // Each reply that the site offers to the model's question. They end the answer as a list.
    Choice,
    // A citation that is no ordinary link.
    Citation,
    // What stands for content that is not drawn.
    Unrendered,
    // Each of two answers to choose from.
    Rival,

    // A generated image, however small.
    Image,
    // An unfinished one.
    ImagePreview,
    // The button that gives its full size.
    ImageDownload,
    // A link or a button that downloads a file, if it is no link with `download`.
    File,
    // A card that stands for a document.
    Artifact,
    // The element or frame that shows the document after a press. Without it, no card is pressed.
    Panel,
    // Each entry of a report's list of sources.
    SourceLink,
    // What marks a research turn, such as the frame of its report.
    Research,
    // A plan that waits for approval.
    ResearchPlan,
    // A sign that research goes on.
    ResearchBusy,

    // The menu item that opens a file chooser.
    UploadItem,
    // One element for each attached file.
    Attachment,
    // Its progress mark.
    AttachmentBusy,
    // Its remove button.
    AttachmentRemove,
    // Each row of the picker.
    ModelItem,
    // A row's name.
    ModelLabel,
    // A locked row.
    ModelLocked,
    // A row that opens more and has no `aria-haspopup`.
    ModelSubmenu,
    // What opens the reasoning levels.
    EffortMenu,
    // Each level's row.
    EffortItem,
    // Their slider.
    EffortSlider,
    // The button that opens the composer's tools.
    ToolMenu,
    // Each of its rows.
    ToolItem,
    // A row that opens more.
    ToolSubmenu,
    // What makes a chat temporary.
    TemporaryButton,
    // What shows that it is.
    Temporary,
    // What is pressed before each new chat, where the `new-chat` address resumes the last one.
    NewChatButton,

    // A dialog that demands a sign-in.
    SignInModal,
    // What only a guest sees.
    SignedOut,
    // A placeholder for the composer.
    StandIn,
    // A sign of a partial load.
    Loading,
    // A sign that turns are still loading.
    HistoryLoading,
    // What only a fully loaded page has.
    FullShell,
    // The site's sign that it has no network.
    Offline,
    // A request for a permission.
    Approval,
    // Further places to look for `[wording]`, beside dialogs and alerts.
    Notice,
    // A notice of a limit.
    RateLimit,
    // A notice that a smaller model answers.
    Downgrade,
    // An error.
    Error,
    // A lost connection, after which the answer may still come.
    Interrupted,
    // A chosen mode that spends another quota.
    WorkMode,
    // The pill of any tool that is switched on.
    ActiveTool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PartKind {
    /// A page has one, outside its turns.
    Editor,
    /// A page has one, outside its turns.
    Button,
    /// It is the element of a prompt, of an answer or of its text, and all of its selectors count at once.
    Turn,
    /// It says by being on show what state the page is in.
    State,
    Detail,
}

/// What sets a part apart. Most parts are details of the feed, and have no row of their own.
struct Traits {
    kind: PartKind,
    /// A failure of the part is reported under this feature.
    feature: Part,
    /// Its selectors help to recognise a layout.
    identifies_layout: bool,
}

impl Part {
    fn traits(self) -> Traits {
        use Part::*;
        let (kind, feature, identifies_layout) = match self {
            Composer => (PartKind::Editor, self, true),
            SendButton | ModelPicker | Upload | StopButton => (PartKind::Button, self, true),
            ResponseFeed | UserTurn | AnswerBody => (PartKind::Turn, ResponseFeed, true),
            NewChatButton => (PartKind::Button, Composer, false),
            CopyFallback => (PartKind::Detail, self, true),
            Landmark | Finished => (PartKind::Detail, ResponseFeed, true),
            UploadItem | Attachment => (PartKind::Detail, Upload, false),
            ModelItem => (PartKind::Detail, ModelPicker, false),
            SignInModal | SignedOut | StandIn | Loading | HistoryLoading | FullShell | Offline | Approval
            | RateLimit | Downgrade | Error | Interrupted | WorkMode | ActiveTool => {
                (PartKind::State, ResponseFeed, false)
            }
            _ => (PartKind::Detail, ResponseFeed, false),
        };
        Traits { kind, feature, identifies_layout }
    }

    pub fn kind(self) -> PartKind {
        self.traits().kind
    }

    pub fn identifies_layout(self) -> bool {
        self.traits().identifies_layout
    }

    /// What `doctor` reports on, in order.
    pub const FEATURES: [Self; 7] = [
        Self::Composer,
        Self::SendButton,
        Self::ModelPicker,
        Self::Upload,
        Self::ResponseFeed,
        Self::CopyFallback,
        Self::StopButton,
    ];

    /// The controls that a turn uses only on request, and whose menus and chips show only then.
    pub const ON_REQUEST: [Self; 3] = [Self::Upload, Self::ModelPicker, Self::ToolMenu];

    pub fn feature(self) -> Self {
        self.traits().feature
    }

    /// No turn can be taken without it, so having no selector for it is a fault of the profile.
    pub fn is_required(self) -> bool {
        matches!(self, Self::Composer | Self::SendButton | Self::ResponseFeed)
    }

    /// One of [`Self::FEATURES`], or what was expected instead.
    pub fn parse_feature(name: &str) -> Result<Self, String> {
        let known = Self::parse(name).filter(|part| Self::FEATURES.contains(part));
        known.ok_or_else(|| format!("expected one of {}", Self::FEATURES.map(|feature| feature.to_string()).join(", ")))
    }

    pub fn parse(name: &str) -> Option<Self> {
        serde_json::from_value(name.to_lowercase().into()).ok()
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::base::wire_name(self))
    }
}

/// A mode of the composer that a prompt can be sent in.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
    strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
pub enum Tool {
    Search,
    Research,
    Image,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::base::wire_name(self))
    }
}

/// A selector that was verified to match what a part probably is now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub selector: String,
    pub confidence: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

/// The part that could not be found, as things stood at that moment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Broken {
    pub part: Part,
    pub tried: Vec<String>,
    pub candidates: Vec<Candidate>,
}
