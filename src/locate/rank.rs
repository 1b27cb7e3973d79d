//! Weighs the clues of each contender, and abstains when no one is clearly ahead.

use crate::base::part::Part;

const FLOOR: f64 = 3.0;
const MARGIN: f64 = 1.0;

/// A clue's name, its weight, and how `why` puts it.
type Weight = (&'static str, f64, &'static str);

const LABELLED: Weight = ("label", 4.0, "labelled as such");
const HINTED: Weight = ("hint", 4.0, "has the known icon");
const NAMED: Weight = ("hook", 2.5, "named as such");
const OTHER_PURPOSE: Weight = ("other", -5.0, "");
const OPENS_MENU: Weight = ("popup", -5.0, "");
const APPEARED: Weight = ("appeared", 2.0, "appeared when expected");

/// The score that every contender starts from, and the weights of its clues.
fn weights(part: Part) -> (f64, &'static [Weight]) {
    match part {
        Part::Composer => (
            1.5,
            &[
                ("textbox", 1.0, "multi-line editor"),
                ("buttons", 1.0, "with buttons beside it"),
                ("last", 1.0, "last on the page"),
                ("line", -0.5, "one-line input"),
                ("low", 1.0, ""),
                ("named", 1.0, "named as such"),
                ("chat", 0.5, ""),
                ("search", -4.0, ""),
                ("form", -4.0, ""),
                ("edit", -4.0, ""),
                ("unfocusable", -4.0, ""),
                ("aside", -3.0, ""),
            ],
        ),
        Part::SendButton => (
            0.0,
            &[
                LABELLED,
                HINTED,
                NAMED,
                APPEARED,
                OTHER_PURPOSE,
                OPENS_MENU,
                ("submit", 3.0, "submits the form"),
                ("last", 1.5, "last button beside the composer"),
                ("filled", 1.5, "highlighted"),
                ("square", -4.0, ""),
                // Beside an empty composer, the button in that place is usually for voice.
                ("empty", -3.0, ""),
            ],
        ),
        Part::StopButton => (
            0.0,
            &[
                LABELLED,
                HINTED,
                NAMED,
                APPEARED,
                OTHER_PURPOSE,
                OPENS_MENU,
                ("square", 2.5, "square icon"),
                ("last", 1.0, "last button beside the composer"),
            ],
        ),
        Part::ModelPicker => (
            -0.5,
            &[
                ("label", 2.5, "labelled as such"),
                ("hook", 1.5, "named as such"),
                HINTED,
                OTHER_PURPOSE,
                ("popup", 1.5, "menu button"),
                ("text", 1.0, ""),
                ("name", 1.5, "shows a model's name"),
                ("near", 1.0, "beside the composer"),
            ],
        ),
        Part::NewChatButton => (0.5, &[LABELLED, NAMED]),
        Part::Upload | Part::ToolMenu => (
            0.0,
            &[
                LABELLED,
                HINTED,
                NAMED,
                OTHER_PURPOSE,
                ("input", 1.0, "file input"),
                ("documents", 3.0, "takes documents"),
                ("near", 1.0, "beside the composer"),
                ("first", 1.5, "first button beside the composer"),
                ("popup", 1.0, "opens a menu"),
            ],
        ),
        Part::CopyFallback => (
            0.0,
            &[
                LABELLED,
                HINTED,
                OTHER_PURPOSE,
                OPENS_MENU,
                ("hook", 3.0, "named as such"),
                ("twin", 2.0, "same icon as other Copy buttons"),
                ("sheets", 1.5, "icon of two sheets"),
                ("first", 1.5, "first button under the answer"),
                ("toggle", -4.0, ""),
            ],
        ),
        _ => (
            0.0,
            &[
                ("known", 2.0, "beside a known part"),
                ("asked", 2.5, "prompts named as such"),
                ("answered", 1.0, "answers named as such"),
                ("repeats", 1.5, "turns alternate"),
                ("peers", 1.0, "items of one list"),
                ("bar", 1.0, "action bar under the answer"),
                ("bubble", 1.0, "a prompt, then prose"),
                ("right", 1.5, ""),
                ("editable", 1.0, ""),
                ("rich", 0.5, ""),
                ("missed", -3.0, ""),
                ("swallowed", -3.0, ""),
                ("furniture", -3.0, ""),
                ("labels", -3.0, ""),
                ("inner", -2.0, ""),
                ("written", -2.5, ""),
                ("reversed", -5.0, ""),
            ],
        ),
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Winner {
    pub index: usize,
    pub confidence: f64,
    pub why: String,
    pub clues: Vec<String>,
}

impl Winner {
    pub fn has_any(&self, clues: &[&str]) -> bool {
        self.clues.iter().any(|clue| clues.contains(&clue.as_str()))
    }
}

/// `contenders` holds each one's clues.
pub fn winner(part: Part, contenders: &[Vec<String>]) -> Option<Winner> {
    let (base, weights) = weights(part);
    let held =
        |index: usize| weights.iter().filter(move |(name, ..)| contenders[index].iter().any(|clue| clue == name));
    let mut scores: Vec<(usize, f64)> =
        (0..contenders.len()).map(|index| (index, base + held(index).map(|clue| clue.1).sum::<f64>())).collect();
    scores.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (index, score) = *scores.first()?;
    let lead = scores.get(1).map_or(score, |runner_up| score - runner_up.1);
    let reasons: Vec<&str> = held(index).map(|clue| clue.2).filter(|why| !why.is_empty()).take(2).collect();
    // An ordering of evidence, not a measured probability.
    let confidence = (0.6 + 0.08 * (score - FLOOR).min(3.0) + 0.04 * lead.min(3.0)).min(0.95);
    (score >= FLOOR && lead >= MARGIN).then(|| Winner {
        index,
        confidence,
        why: reasons.join(", "),
        clues: contenders[index].clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(contenders: &[&str]) -> Option<usize> {
        let clues: Vec<Vec<String>> =
            contenders.iter().map(|clues| clues.split(' ').map(String::from).collect()).collect();
        winner(Part::SendButton, &clues).map(|winner| winner.index)
    }

    #[test]
    fn abstains_below_the_floor_and_without_a_margin() {
        assert_eq!(pick(&["first popup", "last submit"]), Some(1));
        assert_eq!(pick(&["first popup", "last"]), None);
        assert_eq!(pick(&["label", "label"]), None);
        assert_eq!(pick(&["last filled other"]), None);
    }
}
