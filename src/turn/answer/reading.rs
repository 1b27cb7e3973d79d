//! Checks a reading of a recorded turn: that its text is the one that grew, and what the second witnesses have.

use crate::base::error::Result;
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::timing::{COPY_CONFIRMATION, POLL_INTERVAL};
use crate::locate::{Mender, unlearned};
use crate::markdown::agreement::{self, Agreement};
use crate::page::Page;
use crate::page::copy::{Copied, Diversion};
use crate::page::experiment::Recording;
use crate::page::turn::{Answer, TurnKey};
use crate::profile::StreamRule;
use crate::stream::{self, HeardFrame, TestStream};
use crate::turn::answer::witness;

/// A turn has few kinds of text: thinking, the answer, and a notice or small print.
const MOST_KINDS: usize = 3;

/// The ways to read a turn that has this many kinds of text, best first. Of several, only a witness can choose one.
pub fn readings(kinds: usize) -> Vec<Option<usize>> {
    let each = (0..kinds.min(MOST_KINDS)).filter(|_| kinds > 1).map(Some);
    each.chain([None]).collect()
}

/// What the second witnesses make of a drawn answer.
#[derive(Default)]
pub struct Evidence {
    /// One has the same words.
    pub is_confirmed: bool,
    /// One has the model's own text, so the drawing of its code does not matter.
    pub is_exact: bool,
    /// Copy gives a text, and the drawing is not the whole of that.
    pub is_contradicted: bool,
    /// It gives the answer from what the page has received.
    pub rule: Option<StreamRule>,
}

/// Gives the rule that finds `answer` in the frames of one turn.
pub fn rule_for(page: &Page, frames: &[HeardFrame], answer: &Answer) -> Option<StreamRule> {
    stream::find_rule(&[TestStream { frames, drawing: answer.drawing() }], |text| witness::cleaned(page, text))
}

/// Asks Copy, which is sought and kept in the draft if the profile does not find it.
pub async fn consult(
    mender: &mut Mender<'_>,
    key: &TurnKey<'_>,
    answer: &Answer,
    rule: Option<StreamRule>,
) -> Result<Evidence> {
    let mut evidence =
        Evidence { is_confirmed: rule.is_some(), is_exact: rule.is_some(), is_contradicted: false, rule };
    let (mut page, mut draft) = (mender.page.clone(), mender.draft.clone());
    let Some(text) = copy(&mut Mender { page: &mut page, draft: &mut draft }, key, answer).await? else {
        return Ok(evidence);
    };
    let (text, drawing) = (witness::cleaned(&page, &text), answer.drawing());
    let whole = agreement::compare(&text, &drawing);
    evidence.is_exact |= whole == Agreement::Same;
    evidence.is_confirmed |= whole == Agreement::Same || agreement::compare_letters(&text, &drawing) == Agreement::Same;
    // A line that the site adds to every copy would put every answer in doubt.
    if whole != Agreement::Longer && agreement::is_shown(&text, &drawing) {
        (*mender.page, *mender.draft) = (page, draft);
    } else {
        evidence.is_contradicted = !evidence.is_confirmed && !text.contains(answer.markdown.trim());
    }
    Ok(evidence)
}

/// Only the button that looks most like Copy is pressed, since another could rate the answer or have it written anew.
async fn copy(mender: &mut Mender<'_>, key: &TurnKey<'_>, answer: &Answer) -> Result<Option<String>> {
    if !find_copy(mender).await? {
        mender.page.hover_message(key, 0).await?;
        if !find_copy(mender).await? {
            return Ok(None);
        }
        if !mender.page.any_layout().behaviour.copy_on_hover {
            mender.change(|draft| draft.set("copy-on-hover", true))?;
        }
    }
    let messages = answer.activity.as_ref().map_or(0, |activity| activity.answers);
    let Copied::Text(text) = mender.page.copy_answer(key, messages, Diversion::Early).await? else { return Ok(None) };
    // The button may show a tick for a moment, and the turn is about to need it again.
    Poller::every(POLL_INTERVAL).for_at_most(COPY_CONFIRMATION).until(|| has_copy(mender.page), |has| *has).await?;
    Ok(Some(text))
}

async fn has_copy(page: &Page) -> Result<bool> {
    Ok(page.probe(false).await?.facts_of(Part::CopyFallback).is_sound())
}

async fn find_copy(mender: &mut Mender<'_>) -> Result<bool> {
    Ok(has_copy(mender.page).await? || (mender.guess(Part::CopyFallback).await? && has_copy(mender.page).await?))
}

/// Fails if the answer is not what was seen to arrive, or has lost the layout of its code.
pub fn check(page: &Page, recording: &Recording, answer: &Answer, evidence: &Evidence) -> Result<()> {
    let has_line = |line: &String| answer.markdown.lines().any(|own| own.trim_end().ends_with(line.trim_end()));
    let why = match () {
        () if evidence.is_contradicted => "the page's Copy button gives another text than the one that was found",
        () if !evidence.is_confirmed && !recording.holds_what_grew => {
            "the text that was found is not the one that was seen to arrive"
        }
        () if !evidence.is_exact && !recording.indented_lines.iter().all(has_line) => {
            "its code cannot be read with its lines and their indentation"
        }
        () => return Ok(()),
    };
    Err(unlearned(page, Part::AnswerBody, why))
}
