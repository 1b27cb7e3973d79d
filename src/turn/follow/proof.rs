//! Proves, from the recording of the user's own turn, a profile that reads its prompt, its answer and its ending.

use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::part::Part;
use crate::base::timing::HEAL_QUIET_WITHOUT_ROW;
use crate::interstitial;
use crate::locate::ending::{self, Shown};
use crate::locate::{Mender, unlearned};
use crate::markdown::agreement::{self, Agreement};
use crate::page::facts::Notice;
use crate::page::turn::{Answer, TurnKey};
use crate::profile::edit::Edit;
use crate::profile::{FinishedBy, StreamRule};
use crate::stream::{Listener, StreamEnding};
use crate::turn::StoredSession;
use crate::turn::answer::reading::{self, Evidence};
use crate::turn::answer::witness;
use crate::turn::identity::echoes;
use crate::turn::tabs::OwnTab;

/// A shorter answer could be found at many places in a stream by chance.
const FEWEST_STREAM_LETTERS: usize = 40;
/// A longer text is no notice.
const NOTICE_LETTERS: usize = 300;

pub enum Proof {
    /// The tab reads the turn with a mended profile, under this id.
    Found(Box<OwnTab>, String),
    /// This is lacking to show that the answer has ended.
    NotEnded(&'static str),
    /// It needs a longer silence.
    TooEarly,
    /// The turn has ended, and this is what cannot be told.
    Unclear(Error),
}

pub struct Turn<'a> {
    pub session: &'a StoredSession,
    pub prompt: &'a str,
    /// How long the page has been still.
    pub quiet: Duration,
    /// Other parts than the answer were missing too.
    pub is_redesigned: bool,
}

impl Turn<'_> {
    /// `tab` is not changed. What it has beyond the session's patch is left out.
    pub async fn prove(&self, tab: &OwnTab) -> Result<Proof> {
        let (mut base, ids) = (tab.clone(), std::slice::from_ref(&self.session.id));
        base.use_patch(self.session.patch.as_ref())?;
        if base.page.recording(&self.session.id).await?.is_some() {
            return self.try_reading(base, None).await;
        }
        let readings = reading::readings(base.page.answer_kinds(ids).await?);
        let mut proof = Proof::NotEnded("no answer");
        for &kind in &readings {
            let tried = match self.try_reading(base.clone(), Some((kind, readings.len() > 1))).await {
                Err(error) if error.broken.is_some() => Proof::Unclear(error),
                tried => tried?,
            };
            match tried {
                Proof::Found(..) | Proof::TooEarly => return Ok(tried),
                _ if matches!(proof, Proof::NotEnded(_)) => proof = tried,
                _ => {}
            }
        }
        Ok(proof)
    }

    /// `reading` is the kind of text to take for the answer, and whether there are others. It is `None` if the profile
    /// finds the answer as it is.
    async fn try_reading(&self, mut tab: OwnTab, reading: Option<(Option<usize>, bool)>) -> Result<Proof> {
        let id = &self.session.id;
        let mut mender = Mender { page: &mut tab.page, draft: &mut tab.draft };
        if let Some((kind, _)) = reading {
            mender.turns_and_text(std::slice::from_ref(id), kind).await?;
        }
        let (page, rules) = (mender.page.clone(), mender.page.any_layout().behaviour.clone());
        let unclear = |part, why| Ok(Proof::Unclear(unlearned(&page, part, why)));
        let Some(turn) = page.recorded_turn(id).await?.filter(|turn| echoes(&turn.lines, self.prompt)) else {
            return unclear(Part::UserTurn, "what was taken for the prompt has other words");
        };
        let Some(recording) = page.recording(id).await? else { return Ok(Proof::NotEnded("no text")) };
        let Some(Shown { ending, needs_witness }) = ending::decide_alone(&recording, &rules) else {
            return Ok(Proof::NotEnded("no sign has come and gone"));
        };
        if needs_witness && self.quiet < HEAL_QUIET_WITHOUT_ROW {
            return Ok(Proof::TooEarly);
        }
        mender.change(|draft| ending::apply(ending, &rules, draft))?;

        let key = TurnKey::new(id, &turn.id);
        let answer = tab.page.drawn_answer(&key).await?;
        let evidence = consult(&mut tab, &key, &answer).await?;
        let has_lost_mark = rules.has_end_mark && evidence.rule.as_ref().is_some_and(|rule| rule.end.is_empty());
        if has_lost_mark && witness::stream_ending(&tab) == StreamEnding::Unknown {
            return unclear(Part::Finished, "the answer's stream has no mark at its end, as it used to have");
        }
        if needs_witness && !evidence.is_confirmed {
            return Ok(Proof::NotEnded("no action row and no witness"));
        }
        if needs_witness && evidence.rule.as_ref().is_some_and(|rule| may_go_on(&tab, rule)) {
            return Ok(Proof::NotEnded("no action row, and its stream has not ended"));
        }
        if let Some((_, has_other_kinds)) = reading {
            let has_grown = recording.growth.len() > 1;
            if has_other_kinds && !evidence.is_confirmed {
                return unclear(
                    Part::AnswerBody,
                    "its turn has several kinds of text, and no witness says which it is",
                );
            }
            let is_witnessed = self.is_redesigned && evidence.is_confirmed && !is_notice(&tab, &answer);
            if !has_grown && !is_witnessed {
                return unclear(Part::AnswerBody, "its text came all at once, as a notice of the site does");
            }
            reading::check(&page, &recording, &answer, &evidence)?;
        }
        Ok(Proof::Found(Box::new(tab), turn.id))
    }
}

/// A stream that agrees with the page may only be pausing too. `rule` is the one that gives the page's text.
fn may_go_on(tab: &OwnTab, rule: &StreamRule) -> bool {
    let is_receiving = || tab.listener.as_ref().is_some_and(|listener| listener.is_receiving(rule));
    rule.end.is_empty() && (witness::stream_ending(tab) == StreamEnding::Open || is_receiving())
}

fn is_notice(tab: &OwnTab, answer: &Answer) -> bool {
    let (profile, notice) = (&tab.page.profile, Notice { text: answer.visible_text.clone(), ..Notice::default() });
    let is_worded_so = interstitial::has_error_wording(profile, &notice)
        || interstitial::is_limit(profile, &notice)
        || notice.has_failure_words();
    answer.letters < NOTICE_LETTERS && is_worded_so
}

/// Asks both witnesses, and puts those that have changed into the tab's draft.
pub async fn consult(tab: &mut OwnTab, key: &TurnKey<'_>, answer: &Answer) -> Result<Evidence> {
    let find = |frames: &[_]| reading::rule_for(&tab.page, frames, answer);
    let agrees =
        |text: &str| agreement::compare(&witness::cleaned(&tab.page, text), &answer.drawing()) == Agreement::Same;
    let is_heard = |listener: &Listener| listener.with_tracks(|tracks| tracks.text().is_some_and(agrees)) == Some(true);
    let rule = match &tab.listener {
        Some(listener) if is_heard(listener) && witness::stream_ending(tab) != StreamEnding::Open => {
            tab.page.profile.stream().cloned()
        }
        listener => listener.as_ref().and_then(|listener| listener.with_frames(find)).flatten(),
    };
    let new_rule = rule.clone().filter(|rule| answer.letters >= FEWEST_STREAM_LETTERS && is_better(tab, rule));
    let mut mender = Mender { page: &mut tab.page, draft: &mut tab.draft };
    if new_rule.is_some() {
        mender.change(|draft| draft.edit(Edit::Stream(new_rule)))?;
    }
    reading::consult(&mut mender, key, answer, rule).await
}

/// A rule that misses one of its end marks has either been outdated or heard an answer that was cut off.
fn is_better(tab: &OwnTab, rule: &StreamRule) -> bool {
    let Some(old) = tab.page.profile.stream() else { return true };
    let has_text = tab.listener.as_ref().and_then(|listener| listener.with_tracks(|tracks| tracks.text().is_some()));
    let has_new_mark = rule.end.iter().any(|mark| !old.end.contains(mark));
    match witness::stream_ending(tab) {
        _ if tab.page.any_layout().finished_by == FinishedBy::Stream => false,
        StreamEnding::Open => tab.draft.is_changed() && has_new_mark,
        StreamEnding::Unknown => has_text != Some(true) && (old.end.is_empty() || !rule.end.is_empty()),
        StreamEnding::Ended | StreamEnding::Broken => false,
    }
}
