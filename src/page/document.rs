//! Documents that are part of an answer but stand apart from it, in a panel or in frames of any origin.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::turn::TurnKey;
use super::{Element, Page, PageError, PageResult, scripts};
use crate::browser::interception::Interception;
use crate::markdown::Node;

const DEEPEST_FRAME: usize = 3;
const TITLE_CHARS: usize = 200;

/// What a turn shows of its documents and of research.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DocumentFacts {
    pub cards: Vec<Card>,
    /// Tells the document in the open panel from any other.
    pub panel: Option<String>,
    /// That one was open before our click.
    pub is_panel_old: bool,
    pub is_research_marked: bool,
    pub has_research_frame: bool,
    pub has_plan: bool,
    pub is_plan_accepted: bool,
    /// A later prompt is in the chat.
    pub is_followed: bool,
    pub is_research_busy: bool,
    /// The text of an alert in the turn.
    pub alert: Option<String>,
    /// How the last message begins.
    pub opening: String,
    /// The site's own words in the turn: its cards, buttons and status lines.
    pub status: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub is_open: bool,
    /// It is the last of the whole chat.
    pub is_newest: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    pub tree: Vec<Node>,
    pub chars: usize,
    pub signature: String,
    pub opening: String,
    pub labels: Vec<String>,
    pub is_busy: bool,
    /// It has numbered citations, and not yet the list that they count into.
    pub awaits_sources: bool,
    /// The text of an alert in it.
    pub alert: Option<String>,
    pub lost_media: Vec<String>,
    pub lost_text: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "place", rename_all = "kebab-case")]
pub enum Place<'a> {
    Research { key: &'a TurnKey<'a> },
    Panel,
    Frame,
}

calls! {
    /// Gives `None` if the turn has left the page.
    pub fn document_signs(key: &TurnKey<'_>) -> Option<DocumentFacts> = read "documentSigns";
    fn card(key: &TurnKey<'_>, index: usize) -> Option<Element> = element "answerCard";
    fn press_card_only(key: &TurnKey<'_>, index: usize) -> () = act "pressCard";
    fn document_frame(place: &Place<'_>) -> Option<Element> = element "documentFrame";
    fn document_tree(place: &Place<'_>) -> Option<Document> = read "documentTree";
}

impl Page {
    pub async fn press_card(&self, key: &TurnKey<'_>, index: usize) -> PageResult<()> {
        if let Some(card) = self.card(key, index).await? {
            self.run_in_main_world(card, scripts::DROP_DOWNLOADS).await?;
        }
        // A hidden frame begins to load before that script can remove it.
        let _held = Interception::of_documents(&self.tab)?;
        self.press_card_only(key, index).await
    }

    /// The level with the most text, among the element and the frames within it. `None` if there is none yet.
    pub async fn document(&self, mut place: Place<'_>) -> PageResult<Option<Document>> {
        let (mut page, mut levels) = (self.clone(), Vec::new());
        for depth in 0..=DEEPEST_FRAME {
            let inner = match page.level(&place).await {
                Ok((level, inner)) => {
                    levels.extend(level);
                    inner
                }
                // Frames load and go by themselves, which says nothing against the tab.
                Err(PageError::Chrome(_) | PageError::Crashed { .. } | PageError::Unresponsive { .. }) if depth > 0 => {
                    return Ok(None);
                }
                Err(error) => return Err(error),
            };
            let Some(inner) = inner else { break };
            (page, place) = (inner, Place::Frame);
        }
        // A frame that is still empty must not leave the title around it to pass for the document.
        let is_loading = levels.len() > 1 && levels.last().is_some_and(|innermost| innermost.chars == 0);
        let is_busy = levels.iter().any(|level| level.is_busy);
        let alert = levels.iter().find_map(|level| level.alert.clone());
        let labels = levels.iter().flat_map(|level| level.labels.clone()).collect();
        let opening = levels.iter().map(|level| level.opening.as_str()).collect::<Vec<_>>().join(" ");
        let fullest = levels.into_iter().max_by_key(|level| level.chars);
        let fullest = fullest.filter(|level| level.chars > if is_loading { TITLE_CHARS } else { 0 });
        Ok(fullest.map(|level| Document { is_busy, alert, labels, opening, ..level }))
    }

    async fn level(&self, place: &Place<'_>) -> PageResult<(Option<Document>, Option<Self>)> {
        let inner = match self.document_frame(place).await? {
            Some(frame) => self.enter_frame(frame).await?,
            None => None,
        };
        Ok((self.document_tree(place).await?, inner))
    }
}
