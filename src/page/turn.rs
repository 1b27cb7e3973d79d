//! One prompt and its answer on the page: finding them, their state, and the answer's text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::composer::PageDraft;
use super::facts::{HasSignals, Notice, Signals};
use super::{Page, PageResult, scripts};
use crate::browser::Fault;
use crate::markdown::{Converter, Node};
use crate::profile::Behaviour;
use crate::store::Session;

/// What the page finds a session's turn by.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnKey<'a> {
    session_id: &'a str,
    turn_id: Option<&'a str>,
    answer_id: Option<&'a str>,
}

impl<'a> TurnKey<'a> {
    pub fn of(session: &'a Session) -> Self {
        Self {
            session_id: &session.id,
            turn_id: session.chat.turn_id.as_deref(),
            answer_id: session.chat.answer_id.as_deref(),
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnState {
    pub signals: Signals,
    pub found: bool,
    pub answer_id: Option<String>,
    /// Changes whenever the answer does.
    pub signature: String,
    pub chars: usize,
    /// The same without white space.
    pub letters: usize,
    pub newest_line: String,
    /// Text follows our prompt without being a recognised answer.
    pub stray_text: bool,
    pub draft: Option<PageDraft>,
    /// This document took the session's click.
    pub was_clicked_here: bool,
    /// Since the click, it has shown another chat.
    pub has_left_chat: bool,
    pub notices_of_turn: Vec<TimedNotice>,
    /// Looked at only once the answer may have ended.
    pub ending_signs: Vec<Notice>,
    pub was_seen_writing: bool,
    pub stop_press: Option<StopPress>,
    /// The page has rendered a frame since the last poll. This is checked only once the answer may have ended.
    pub has_drawn: bool,
    pub has_rivals: bool,
    /// It has no text, but an image, a frame or a card.
    pub has_content_elsewhere: bool,
    /// Looked at only once the answer may have ended.
    pub media: Option<Media>,
    /// It has the frame or the plan of a research turn.
    pub is_research: bool,
    /// Of the buttons between the conversation and the end of the page.
    pub labels_below: Vec<String>,
}

/// The state of an answer's images and files.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Media {
    pub signature: String,
    pub is_loading: bool,
    pub has_preview: bool,
}

/// What has been fetched for an answer, and so is not lost.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fetched {
    /// The link to each asset, by its key. `None` if it could not be saved.
    pub files: BTreeMap<String, Option<String>>,
    pub has_documents: bool,
}

/// A notice that came after the click.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TimedNotice {
    pub notice: Notice,
    pub is_showing: bool,
    pub shown_ms: f64,
    /// For how long the answer went on growing after it came.
    pub grown_since_ms: f64,
    /// The answer still grew after it had gone.
    pub is_outlasted: bool,
}

/// What the turn showed when somebody pressed Stop in its tab.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StopPress {
    Writing,
    Ended,
}

impl HasSignals for TurnState {
    fn signals(&self) -> &Signals {
        &self.signals
    }
}

impl TurnState {
    pub fn is_working(&self, rules: &Behaviour) -> bool {
        let activity = &self.signals.activity;
        activity.is_streaming(rules) || (activity.typing && !activity.finished)
    }

    pub fn shows_an_end(&self, rules: &Behaviour) -> bool {
        self.signals.activity.finished && !self.is_working(rules)
    }

    /// This document has shown the turn without a break since before it ended.
    pub fn was_watched(&self) -> bool {
        (self.was_clicked_here && !self.has_left_chat) || self.was_seen_writing
    }

    /// A Stop button that outlasts its answer may be pressed to no effect.
    pub fn was_stopped(&self, rules: &Behaviour) -> bool {
        self.stop_press.is_some_and(|press| press == StopPress::Writing || !rules.stop_lingers)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UserTurn {
    pub id: String,
    /// Its opening only.
    pub lines: Vec<String>,
    /// Every id that it has had, if it appeared unanswered after this session's click.
    #[serde(default)]
    pub ids_since_click: Vec<String>,
}

/// The prompts on the page, and what the page has seen since a session's click.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SinceClick {
    pub turns: Vec<UserTurn>,
    pub is_last_answered: bool,
    /// `None` in any other document than the one that took the session's click.
    pub click: Option<Click>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Click {
    /// The tab has gone to another chat since, without loading another document.
    pub has_left: bool,
    /// How many prompts have appeared since.
    pub arrivals: usize,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub signature: String,
    pub letters: usize,
    pub is_being_written: bool,
    /// The first of its `pieces`.
    tree: Vec<Node>,
    pieces: usize,
    #[serde(skip)]
    pub markdown: String,
    pub visible_text: String,
    pub messages: usize,
    /// How many of the messages have no match for `answer-body`.
    pub bodyless: usize,
    /// Pictures and files that are not among the assets. These three lists fit "The answer lacks …".
    pub lost_media: Vec<String>,
    pub lost_documents: Vec<String>,
    /// Text that the tree lacks, and that Copy would give.
    pub lost_text: Vec<String>,
    /// A block of code has lines that could not be read.
    pub is_code_cut: bool,
}

pub enum Copied {
    NoButton,
    /// The button was pressed, but its text went past us.
    Missed,
    Text(String),
}

impl Page {
    pub async fn turn_state(&self, key: &TurnKey<'_>) -> PageResult<TurnState> {
        self.read("turnState", key).await
    }

    pub async fn user_turns(&self) -> PageResult<Vec<UserTurn>> {
        self.read("userTurns", ()).await
    }

    pub async fn turns_since_click(&self, session_id: &str) -> PageResult<SinceClick> {
        self.read("turnsSinceClick", session_id).await
    }

    /// Scrolls up to mount older turns. False if the chat is at its top.
    pub async fn scroll_back(&self) -> PageResult<bool> {
        self.act("scrollBack", ()).await
    }

    /// The answer as far as the page draws it.
    pub async fn drawn_answer(&self, key: &TurnKey<'_>) -> PageResult<Answer> {
        self.read_answer(key).await
    }

    /// Each piece of the tree becomes Markdown before the next is fetched.
    async fn read_answer(&self, input: impl Serialize) -> PageResult<Answer> {
        let (mut answer, mut converter) = (self.read::<Answer>("answerTree", input).await?, Converter::default());
        converter.add(&std::mem::take(&mut answer.tree));
        for index in 1..answer.pieces {
            let piece: Option<Vec<Node>> = self.read("answerPiece", index).await?;
            converter.add(&piece.ok_or(Fault::Navigated)?);
        }
        Ok(Answer { markdown: converter.finish(), ..answer })
    }

    /// The answer, with all the text of each code editor that draws only a part of it.
    pub async fn whole_answer(&self, key: &TurnKey<'_>, fetched: &Fetched) -> PageResult<Answer> {
        let mut editor_texts = Vec::new();
        let editor_key = |index: usize| json!({ "turnId": key.turn_id, "answerId": key.answer_id, "index": index });
        while let Some(editor) = self.element("windowedEditor", editor_key(editor_texts.len())).await? {
            editor_texts.push(self.run_in_main_world(editor, scripts::EDITOR_TEXT).await?);
        }
        let mut input = json!(key);
        input["editorTexts"] = json!(editor_texts);
        (input["files"], input["hasDocuments"]) = (json!(fetched.files), fetched.has_documents.into());
        self.read_answer(input).await
    }

    /// Presses the answer's Copy button, and takes its text before it reaches the clipboard.
    pub async fn copy_answer(&self, key: &TurnKey<'_>) -> PageResult<Copied> {
        let Some(button) = self.element("copyButton", key).await? else { return Ok(Copied::NoButton) };
        let text = self.run_in_main_world(button, scripts::INTERCEPT_COPY).await?;
        Ok(text.filter(|text| !text.trim().is_empty()).map_or(Copied::Missed, Copied::Text))
    }
}
