//! What a caller can do next, as values. Each front end words them for its own callers, in `front/advice.rs`.

use serde::{Deserialize, Serialize};

use super::part::Part;

/// A change to the request, or a way to go on with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    Repeat,
    RepeatForLonger,
    RepeatWhatFailed,
    PollAgain,
    AllowPartial,
    SendAnew,
    LookBeforeSendingAnew,
    ReplaceDraft,
    /// The draft is the prompt of this session, whose click had no effect.
    SettleDraftOf(String),
    SwitchOffOrSendAsIs,
    SignInOrSendAsIs,
    ChooseListedModel,
    ReplyWithTool,
    InlineFile,
    UploadInstead,
    AllowSecrets,
    /// It lists the largest files of the context.
    ExcludeLargest(String),
    NameEachFile,
    WriteOnOneLine,
    GivePrompt,
    /// A template's parameter of this name needs one.
    GiveValue(String),
    CloseInput,
    ShortenTranscript,
    AllowFolder,
    LearnSite,
    RenameOr(Command),
    AcceptQuiet,
    StartHeadless,
    AcceptHeadless,
    ConnectOrStart,
    UpdateOrOpenPort,
    UseDataFolder(Option<String>),
    UseDataFolderIn(String),
    UsePort,
    UseBrowser {
        is_folder: bool,
        name: String,
    },
    Add(Argument),
    Change(Argument),
    LeaveOut(Argument),
    /// The command is for later, in case waiting does not help.
    IfItStays(Command),
}

/// The parts of a request that a remedy can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Argument {
    Apply,
    Context,
    Continue,
    Limit,
    Name,
    OutputDir,
    Session,
    Temporary,
    Tool,
    Url,
    Vendor,
}

/// Another use case, to be run next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Command {
    OpenVendor(Option<String>),
    OpenUrl(String),
    /// Without a data folder, web-ai's own browser is meant.
    StartBrowser(Option<String>),
    Quit,
    Disconnect,
    Status(String),
    Doctor(String),
    Poll(String),
    PollWithCopy(String),
    ListSessions,
    ShowSession(String),
    ListConversations,
    Stop(String),
    ForgetConversation(String),
    CheckVendor(String),
    Repair(RepairCommand),
    Help,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepairCommand {
    pub vendor: String,
    pub page: PageChoice,
    pub exercise: bool,
    pub apply: bool,
    /// The caller is to give a selector for this part.
    pub set: Option<Part>,
}

/// The page that `doctor` or `repair` was asked to look at.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PageChoice {
    #[default]
    OfVendor,
    Tab(String),
    Session(String),
    /// Browsers name a saved page after its chat, so its path stays out of reports.
    Saved {
        url: Option<String>,
    },
}

/// A statement with what to do about it. Any of the three may be absent.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Advice {
    pub message: String,
    pub remedy: Option<Remedy>,
    pub next: Option<Command>,
}

impl Advice {
    pub fn saying(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    pub fn then_run(self, command: Command) -> Self {
        Self { next: Some(command), ..self }
    }
}
