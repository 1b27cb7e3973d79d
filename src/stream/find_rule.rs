//! Finds the `[stream]` that gives each test turn's text, and the marks that ended them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;

use super::frame::{Field, Frame};
use super::tracks::{StreamEnding, Tracks};
use crate::markdown::agreement::{self, Agreement, Drawing};
use crate::profile::{StreamRule, Take};

/// What comes later than this after the last text, such as a title for the chat, may not come in every turn.
const MARK_DELAY: Duration = Duration::from_secs(1);
/// A mark must say that something has ended, since a last frame may also name the model or the language.
const ENDING_WORDS: [&str; 10] =
    ["end", "ended", "done", "finish", "finished", "stop", "complete", "completed", "final", "success"];

pub struct HeardFrame {
    pub(super) connection: String,
    pub(super) at: Instant,
    pub(super) frame: Frame,
}

/// What the page received in one test turn, and what it drew.
pub struct TestStream<'a> {
    pub frames: &'a [HeardFrame],
    pub drawing: Drawing<'a>,
}

/// `cleaned` takes out what the profile says that the site adds to a text.
pub fn find_rule(turns: &[TestStream], cleaned: impl Fn(&str) -> String + Copy) -> Option<StreamRule> {
    let proved = candidates(turns.first()?).into_iter().filter_map(|rule| {
        let (lengths, writings): (Vec<usize>, Vec<Vec<usize>>) =
            turns.iter().map(|turn| replay(turn, &rule, cleaned)).collect::<Option<_>>()?;
        let marks = turns.iter().zip(&writings).map(|(turn, writing)| marks_after(turn.frames, writing));
        let end = marks.reduce(|common, its| &common & &its)?.into_iter().collect();
        // A shorter text has lost white space. Among equals, one that grows shows where it was cut, and a tag keeps
        // out reasoning that the test turns did not have.
        let rank = (
            lengths.iter().sum::<usize>(),
            writings[0].len(),
            rule.when.as_ref().is_some_and(|tag| tells_frames_apart(turns[0].frames, tag)),
            rule.when.is_none(),
        );
        Some((rank, StreamRule { end, ..rule }))
    });
    let sound = proved.filter(|(_, rule)| turns.iter().all(|turn| replay(turn, rule, cleaned).is_some()));
    sound.max_by_key(|(rank, _)| *rank).map(|(_, rule)| rule)
}

/// Every path with enough text, alone and with each tag that says what kind its frames are.
fn candidates(turn: &TestStream) -> Vec<StreamRule> {
    let mut paths = BTreeMap::<&str, (usize, BTreeSet<Option<String>>)>::new();
    for HeardFrame { frame, .. } in turn.frames {
        // A frame with a list of messages has several roles, none of which is the frame's.
        let is_only_value = |field: &&Field| frame.0.iter().all(|other| other.path != field.path || other == *field);
        let kinds: Vec<Option<String>> =
            frame.0.iter().filter(|field| field.tells_the_kind()).filter(is_only_value).map(Field::tag).collect();
        for field in &frame.0 {
            let (bytes, tags) = paths.entry(&field.path).or_insert_with(|| (0, BTreeSet::from([None])));
            *bytes += field.value.len();
            tags.extend(kinds.iter().cloned());
        }
    }
    let letters = turn.drawing.visible.chars().filter(|c| c.is_alphanumeric()).count();
    let mut rules = Vec::new();
    for (path, (_, tags)) in paths.into_iter().filter(|(_, (bytes, _))| *bytes >= letters) {
        for when in tags {
            rules.extend([Take::Last, Take::Join].map(|take| StreamRule {
                path: path.into(),
                take,
                when: when.clone(),
                end: Vec::new(),
            }));
        }
    }
    rules
}

/// Gives the length of the text, and the indexes of the frames that wrote it. `None` unless it is whole and as drawn.
fn replay(
    turn: &TestStream,
    rule: &StreamRule,
    cleaned: impl Fn(&str) -> String + Copy,
) -> Option<(usize, Vec<usize>)> {
    let mut tracks = Tracks::new(rule.clone());
    let mut writing: Vec<usize> = (0..turn.frames.len()).collect();
    writing.retain(|&index| tracks.hear(&turn.frames[index].connection, &turn.frames[index].frame));
    tracks.keep_shown(&turn.drawing, cleaned);
    let (text, (connection, chat)) = (cleaned(tracks.text()?), tracks.origin()?);
    writing.retain(|&index| turn.frames[index].connection == connection && turn.frames[index].frame.chat() == chat);
    // Pieces that have lost the spaces between them still have the right letters.
    let words = |text: &str| text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count();
    let has_spaces = 10 * words(&text) >= 9 * words(turn.drawing.markdown);
    let is_whole = matches!(tracks.ending(), StreamEnding::Ended | StreamEnding::Unknown);
    let agrees = agreement::compare(&text, &turn.drawing) == Agreement::Same
        && agreement::has_same_signs(&text, turn.drawing.markdown);
    (is_whole && has_spaces && agrees).then_some((text.len(), writing))
}

fn tells_frames_apart(frames: &[HeardFrame], tag: &str) -> bool {
    let is_another_value =
        |field: &Field| tag.rsplit_once('=').is_some_and(|(path, _)| path == field.path) && !field.is(tag);
    frames.iter().any(|heard| heard.frame.0.iter().any(is_another_value))
}

/// The tags that speak of an end, and came with the last text or just after it, but not while it was written.
fn marks_after(frames: &[HeardFrame], writing: &[usize]) -> BTreeSet<String> {
    let (Some(&first), Some(&last)) = (writing.first(), writing.last()) else { return BTreeSet::new() };
    let is_near =
        |heard: &&HeardFrame| heard.connection == frames[last].connection && heard.at <= frames[last].at + MARK_DELAY;
    let tags_of = |frames: &[HeardFrame]| -> BTreeSet<String> {
        let fields = frames.iter().filter(is_near).flat_map(|heard| &heard.frame.0);
        fields.filter(|field| speaks_of_an_end(field)).filter_map(Field::tag).collect()
    };
    &tags_of(&frames[last..]) - &tags_of(&frames[first..last])
}

fn speaks_of_an_end(field: &Field) -> bool {
    let key = field.path.rsplit('.').next().unwrap_or_default();
    // `isDone`, `RUN_FINISHED` and `turn_end` all have such a word, and `send` has none.
    let mut spaced = String::new();
    for (c, before) in
        format!("{key} {}", field.value).chars().scan(' ', |before, c| Some((c, std::mem::replace(before, c))))
    {
        spaced.extend((c.is_uppercase() && before.is_lowercase()).then_some(' ').into_iter().chain(c.to_lowercase()));
    }
    field.value != "false" && spaced.split(|c: char| !c.is_alphabetic()).any(|word| ENDING_WORDS.contains(&word))
}
