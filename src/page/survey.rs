//! Searching a page for parts that the profile's selectors no longer find.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::part::{Part, Tool};

#[derive(Deserialize, JsonSchema)]
pub struct SurveyStart {
    /// The profile still finds the composer.
    pub composer: bool,
}

/// What a selector matches.
#[derive(Deserialize, JsonSchema)]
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
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Relation {
    pub is_matched: bool,
    /// One of them is, holds or lies in one of ours.
    pub overlaps: bool,
    /// None of them reaches beyond ours.
    pub is_within: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct ChipSelectors {
    pub chip: String,
    pub remove: Option<String>,
}

calls! {
    /// Notes what the page shows. The next five give selectors for what has appeared since.
    pub fn remember_shown() -> () = read "rememberShown";
    pub fn model_rows() -> Option<String> = read "modelRows";
    pub fn tool_rows(tool: Tool) -> Option<String> = read "toolRows";
    pub fn tool_pill(tool: Tool, is_just_chosen: bool) -> Option<String> = read "toolPill";
    pub fn upload_row() -> Option<String> = read "uploadRow";
    pub fn file_chips(names: &[String]) -> Option<ChipSelectors> = read "fileChips";
    pub fn begin_survey() -> SurveyStart = read "beginSurvey";
    /// Gives the traits of each element that may be `part`.
    pub fn contenders(part: Part) -> Vec<Vec<String>> = read "contenders";
    /// Takes one of the last contenders for `part`, so that other parts can be sought in relation to it. With `None` it
    /// takes a part of the turns that were adopted before. If it is to `write`, it gives verified selectors for that.
    pub fn adopt(part: Part, contender: Option<usize>, write: bool) -> Vec<String> = read "adopt";
    /// Gives selectors that match one of the last contenders and nothing else now, however soon they may break.
    pub fn any_selectors(contender: usize) -> Vec<String> = read "anySelectors";
    /// Notes the composer's buttons, so that a later survey can tell which one is new.
    pub fn remember_buttons() -> () = read "rememberButtons";
    /// Gives `None` if Chrome does not accept the selector.
    pub fn verify_selector(selector: &str) -> Option<Matches> = read "verifySelector";
    pub fn compare_selectors(selector: &str, others: &[String]) -> Vec<Relation> = read "compareSelectors";
}
