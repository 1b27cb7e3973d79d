//! Searching a page for parts that the profile's selectors no longer find.

use serde::Deserialize;
use serde_json::json;

use super::{Page, PageResult};
use crate::base::part::Part;

#[derive(Deserialize)]
pub struct SurveyStart {
    /// The profile still finds the composer.
    pub composer: bool,
}

/// What a selector matches.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Matches {
    pub matched: usize,
    pub shown: usize,
    /// All that are shown are text editors.
    pub editors: bool,
    /// All that are shown are buttons.
    pub buttons: bool,
    pub holds_composer: bool,
}

/// How the matches of another selector lie to ours.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Relation {
    pub is_matched: bool,
    /// One of them is, holds or lies in one of ours.
    pub overlaps: bool,
    /// None of them reaches beyond ours.
    pub is_within: bool,
}

impl Page {
    pub async fn begin_survey(&self) -> PageResult<SurveyStart> {
        self.read("beginSurvey", ()).await
    }

    /// The traits of each element that may be `part`.
    pub async fn contenders(&self, part: Part) -> PageResult<Vec<Vec<String>>> {
        self.read("contenders", part).await
    }

    /// Takes one of the last contenders for `part`, so that other parts can be sought in relation to it.
    pub async fn adopt(&self, part: Part, contender: usize) -> PageResult<()> {
        let input = json!({ "part": part, "index": contender, "write": false });
        self.read::<Vec<String>>("adopt", input).await.map(drop)
    }

    /// Verified selectors for one of the last contenders, or with `None`, for a part of the adopted turns.
    pub async fn write_selectors(&self, part: Part, contender: Option<usize>) -> PageResult<Vec<String>> {
        self.read("adopt", json!({ "part": part, "index": contender, "write": true })).await
    }

    /// Selectors that match one of the last contenders and nothing else now, however soon they may break.
    pub async fn any_selectors(&self, contender: usize) -> PageResult<Vec<String>> {
        self.read("anySelectors", contender).await
    }

    /// Notes the composer's buttons, so that a later survey can tell which one is new.
    pub async fn remember_buttons(&self) -> PageResult<()> {
        self.read("rememberButtons", ()).await
    }

    /// `None` if Chrome does not accept the selector.
    pub async fn verify_selector(&self, selector: &str) -> PageResult<Option<Matches>> {
        self.read("verifySelector", selector).await
    }

    pub async fn compare_selectors(&self, selector: &str, others: &[String]) -> PageResult<Vec<Relation>> {
        self.read("compareSelectors", json!({ "selector": selector, "others": others })).await
    }
}
