//! The parts of a page that a profile can name, and the tools that it can describe.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Composer,
    SendButton,
    ModelPicker,
    Upload,
    ResponseFeed,
    CopyFallback,
    #[serde(rename = "streaming-indicator")]
    StopButton,
    Landmark,
    Stale,
    UserTurn,
    UserText,
    AnswerBody,
    Finished,
    Busy,
    Working,
    Typing,
    Cancelled,
    Cursor,

    NotText,
    CodeBlock,
    CodeLanguage,
    CodeLine,
    InlineCode,
    Bold,
    Italic,
    Choice,
    Citation,
    Unrendered,
    Rival,

    Image,
    ImagePreview,
    ImageDownload,
    File,
    Artifact,
    Panel,
    SourceLink,
    Research,
    ResearchPlan,
    ResearchBusy,

    UploadItem,
    Attachment,
    AttachmentBusy,
    AttachmentRemove,
    ModelItem,
    ModelLabel,
    ModelLocked,
    ModelSubmenu,
    EffortMenu,
    EffortItem,
    EffortSlider,
    ToolMenu,
    ToolItem,
    ToolSubmenu,
    TemporaryButton,
    Temporary,
    NewChatButton,

    SignInModal,
    SignedOut,
    StandIn,
    Loading,
    HistoryLoading,
    FullShell,
    Offline,
    Approval,
    Notice,
    RateLimit,
    Downgrade,
    Error,
    Interrupted,
    WorkMode,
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
