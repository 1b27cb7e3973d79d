//! One prompt and its answer on the page: finding them, their state, and the answer's text.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::alerts::AlertLog;
use super::click::{Click, PromptState};
use super::composer::PageDraft;
use super::facts::{HasSignals, Notice, Signals};
use super::{Element, Page, PageResult, scripts};
use crate::browser::Fault;
use crate::markdown::agreement::Drawing;
use crate::markdown::{Converter, Node};
use crate::profile::Behaviour;
use crate::store::Session;

/// What the page finds a session's turn by.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnKey<'a> {
    session_id: &'a str,
    turn_id: Option<&'a str>,
    answer_id: Option<&'a str>,
}

impl<'a> TurnKey<'a> {
    pub fn new(session_id: &'a str, turn_id: &'a str) -> Self {
        Self { session_id, turn_id: Some(turn_id), answer_id: None }
    }

    pub fn of(session: &'a Session) -> Self {
        Self {
            session_id: &session.id,
            turn_id: session.chat.turn_id.as_deref(),
            answer_id: session.chat.answer_id.as_deref(),
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnState {
    pub signals: Signals,
    pub found: bool,
    pub turn_id: Option<String>,
    pub answer_id: Option<String>,
    /// Changes whenever the answer does.
    pub signature: String,
    pub chars: usize,
    /// The same without white space.
    pub letters: usize,
    pub newest_text: String,
    /// Text follows our prompt without being a recognised answer.
    pub stray_text: bool,
    pub draft: Option<PageDraft>,
    /// This is the latest click in this document, whichever session made it.
    pub click: Option<Click>,
    pub alerts: AlertLog,
    /// Looked at only once the answer may have ended.
    pub ending_signs: Vec<Notice>,
    /// This document has shown the turn unfinished.
    pub seen_writing: Option<SeenWriting>,
    pub stop_presses: Vec<StopPress>,
    /// The Stop of its activity is one that the profile does not find.
    pub has_unknown_stop: bool,
    /// Looked at only once the answer may have ended.
    pub lacks_copy: bool,
    /// The page has rendered a frame since the last poll. This is checked only once the answer may have ended.
    pub has_drawn: bool,
    pub has_rivals: bool,
    /// It has no text, but an image, a frame or a card.
    pub has_content_elsewhere: bool,
    /// Looked at only once the answer may have ended.
    pub media: Option<Media>,
    /// It has the frame or the plan of a research turn.
    pub is_research: bool,
    /// These label the buttons between the conversation and the end of the page.
    pub labels_below: Vec<String>,
}

/// The state of an answer's images and files.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Media {
    pub signature: String,
    pub is_loading: bool,
    pub has_preview: bool,
}

/// What has been fetched for an answer, and so is not lost.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fetched {
    /// The link to each asset, by its key. `None` if it could not be saved.
    pub files: BTreeMap<String, Option<String>>,
    pub has_documents: bool,
    pub editor_texts: Vec<Option<String>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SeenWriting {
    /// Prompts have been mounted since, as they are when the tab comes back from another chat.
    is_remounted: bool,
}

/// Somebody pressed Stop in the tab.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct StopPress {
    /// The newest prompt and its answers had these ids then, or the session's if none was found, and this activity.
    pub ids: Vec<String>,
    pub activity: Activity,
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
        self.click.as_ref().is_some_and(|click| click.is_ours && !click.has_left) || self.was_seen_writing()
    }

    pub fn was_clicked_here(&self) -> bool {
        self.click.as_ref().is_some_and(|click| click.is_ours)
    }

    pub fn was_seen_writing(&self) -> bool {
        let has_left = self.click.as_ref().is_some_and(|click| click.has_left);
        self.seen_writing.as_ref().is_some_and(|seen| !(has_left && seen.is_remounted))
    }

    /// Gives what this turn showed when Stop was first pressed in it, under whichever of its ids.
    pub fn at_stop_press(&self) -> Option<&Activity> {
        let earlier_ids = self.click.iter().zip(&self.turn_id).flat_map(|(click, id)| click.ids_of(id));
        let session_id = self.click.iter().filter(|click| click.is_ours).map(|click| &click.session_id);
        let ids: Vec<&String> =
            self.turn_id.iter().chain(&self.answer_id).chain(earlier_ids).chain(session_id).collect();
        self.stop_presses.iter().find(|press| press.ids.iter().any(|id| ids.contains(&id))).map(|press| &press.activity)
    }

    /// A Stop button that outlasts its answer may be pressed to no effect.
    pub fn was_stopped(&self, rules: &Behaviour) -> bool {
        self.at_stop_press().is_some_and(|then| !rules.stop_lingers || !then.finished || then.busy || then.typing)
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UserTurn {
    pub id: String,
    /// Its opening only.
    pub lines: Vec<String>,
    /// Every id that it has had, if it appeared unanswered after this session's click.
    #[serde(skip)]
    pub ids_since_click: Vec<String>,
}

/// The prompts on the page, and what the page has seen since a session's click.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SinceClick {
    pub turns: Vec<UserTurn>,
    pub last: Option<PromptState>,
    /// `None` in any other document than the one that took the session's click.
    pub click: Option<Click>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub signature: String,
    pub letters: usize,
    /// It is `None` if the turn has left the page.
    pub activity: Option<Activity>,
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
    /// A second witness makes up for these two losses.
    pub has_only_diagrams_lost: bool,
    pub has_only_tex_lost: bool,
    /// These are the addresses that its citations link to.
    pub citations: Vec<String>,
}

impl Answer {
    pub fn drawing(&self) -> Drawing<'_> {
        Drawing {
            visible: &self.visible_text,
            markdown: &self.markdown,
            citations: &self.citations,
            is_code_cut: self.is_code_cut,
        }
    }
}

calls! {
    pub fn turn_state(key: &TurnKey<'_>) -> TurnState = read "turnState";
    pub fn user_turns() -> Vec<UserTurn> = read "userTurns";
    pub fn turns_since_click(session_id: &str) -> SinceClick = read "turnsSinceClick";
    /// Scrolls up to mount older turns. Gives false if the chat is at its top.
    pub fn scroll_back() -> bool = act "scrollBack";
    fn answer_tree(key: &TurnKey<'_>, fetched: Option<&Fetched>) -> Answer = read "answerTree";
    fn answer_piece(index: usize) -> Option<Vec<Node>> = read "answerPiece";
    fn windowed_editor(key: &TurnKey<'_>, index: usize) -> Option<Element> = element "windowedEditor";

}

impl Page {
    /// The answer as far as the page draws it.
    pub async fn drawn_answer(&self, key: &TurnKey<'_>) -> PageResult<Answer> {
        self.read_answer(key, None).await
    }

    /// Each piece of the tree becomes Markdown before the next is fetched.
    async fn read_answer(&self, key: &TurnKey<'_>, fetched: Option<&Fetched>) -> PageResult<Answer> {
        let (mut answer, mut converter) = (self.answer_tree(key, fetched).await?, Converter::default());
        converter.add(&std::mem::take(&mut answer.tree));
        for index in 1..answer.pieces {
            converter.add(&self.answer_piece(index).await?.ok_or(Fault::Navigated)?);
        }
        Ok(Answer { markdown: converter.finish(), ..answer })
    }

    /// The answer, with all the text of each code editor that draws only a part of it.
    pub async fn whole_answer(&self, key: &TurnKey<'_>, mut fetched: Fetched) -> PageResult<Answer> {
        while let Some(editor) = self.windowed_editor(key, fetched.editor_texts.len()).await? {
            fetched.editor_texts.push(self.run_in_main_world(editor, scripts::EDITOR_TEXT).await?);
        }
        self.read_answer(key, Some(&fetched)).await
    }
}
