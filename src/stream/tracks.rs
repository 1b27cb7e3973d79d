//! Follows the text that a `[stream]` names. It knows neither a browser nor a clock.

use super::frame::{Field, Frame};
use crate::markdown::agreement::{self, Agreement, Drawing};
use crate::profile::{StreamRule, Take};

const MOST_TRACKS: usize = 16;
/// Two messages that begin with this much of the same text are two tries at one.
const REPEATED_BYTES: usize = 40;
const ERROR_WORDS: [&str; 6] = ["error", "exception", "fail", "abort", "cancel", "interrupt"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum StreamEnding {
    /// No text was heard, or the profile knows no end mark.
    #[default]
    Unknown,
    /// Text has come, and not yet all of the end marks.
    Open,
    Ended,
    /// An error came with the end, or the connection was lost before it.
    Broken,
}

/// One chat's text on one connection. A page may also be hearing another chat, or a title for ours.
#[derive(Default)]
struct Track {
    connection: String,
    chat: Option<String>,
    text: String,
    /// Where in the text its last message begins. An end mark or an error came before that.
    last_message: usize,
    /// The end marks that have come since the text last changed.
    marks: Vec<String>,
    has_error: bool,
    is_lost: bool,
    /// It is not the answer that the page shows, or is too long.
    is_ignored: bool,
}

pub struct Tracks {
    rule: StreamRule,
    /// The one that was written last is last.
    tracks: Vec<Track>,
}

fn tells_of_error(field: &Field) -> bool {
    let has_word = |text: &str| ERROR_WORDS.iter().any(|word| text.to_lowercase().contains(word));
    let is_set = !["false", "null", "none"].contains(&field.value.to_lowercase().as_str());
    let is_failed_success = field.key() == "success" && field.value == "false";
    (has_word(&field.path) && is_set)
        || (field.tells_the_kind() && field.tag().is_some() && has_word(&field.value))
        || is_failed_success
}

impl Tracks {
    pub fn new(rule: StreamRule) -> Self {
        Self { rule, tracks: Vec::new() }
    }

    /// Gives true if the frame changed a text.
    pub(super) fn hear(&mut self, connection: &str, frame: &Frame) -> bool {
        let has_written = self.write(connection, frame);
        let (chat, has_error) = (frame.chat(), self.has_error(frame));
        let is_concerned = |track: &&mut Track| {
            track.connection == connection && (chat.is_none() || track.chat.is_none() || track.chat.as_deref() == chat)
        };
        for track in self.tracks.iter_mut().filter(is_concerned) {
            let new = self.rule.end.iter().filter(|mark| frame.has(mark) && !track.marks.contains(mark));
            track.marks.extend(new.cloned().collect::<Vec<_>>());
            track.has_error |= has_error;
        }
        has_written
    }

    /// A frame with the text may also list failed steps, dead sources and earlier messages, none of which is the answer.
    fn has_error(&self, frame: &Frame) -> bool {
        let texts: Vec<usize> = (0..frame.0.len()).filter(|&index| frame.0[index].path == self.rule.path).collect();
        let earlier_text = texts.iter().rev().nth(1);
        let is_of_answer = |(index, field): &(usize, &Field)| match field.path.rfind("[]") {
            Some(list_end) if !texts.is_empty() => {
                self.rule.path.starts_with(&field.path[..list_end]) && Some(index) > earlier_text
            }
            _ => true,
        };
        frame.0.iter().enumerate().filter(is_of_answer).any(|(_, field)| tells_of_error(field))
    }

    fn write(&mut self, connection: &str, frame: &Frame) -> bool {
        let mut pieces = frame.0.iter().filter(|field| field.path == self.rule.path).map(|field| field.value.as_str());
        let piece: String =
            if self.rule.take == Take::Join { pieces.collect() } else { pieces.next_back().unwrap_or_default().into() };
        if piece.is_empty() || self.rule.when.as_ref().is_some_and(|tag| !frame.has(tag)) {
            return false;
        }
        let chat = frame.chat().map(str::to_owned);
        let mut track = match self.tracks.iter().position(|track| track.connection == connection && track.chat == chat)
        {
            Some(index) if self.rule.take == Take::Last && self.tracks[index].text == piece => return false,
            Some(index) => self.tracks.remove(index),
            None if self.tracks.len() == MOST_TRACKS => return false,
            None => Track { connection: connection.into(), chat, ..Track::default() },
        };
        match self.rule.take {
            Take::Last => track.text = piece,
            // One message has ended, and another of the same answer begins.
            Take::Join if !track.marks.is_empty() => {
                track.text += "\n\n";
                track.last_message = track.text.len();
                track.text += &piece;
            }
            Take::Join if track.has_error => {
                track.last_message = track.text.len();
                track.text += &piece;
            }
            Take::Join => track.text += &piece,
        }
        // The answer has got over whatever came before this.
        (track.marks, track.has_error) = (Vec::new(), false);
        if track.text.len() > super::LONGEST_TEXT {
            (track.text, track.last_message, track.is_ignored) = (String::new(), 0, true);
        }
        self.tracks.push(track);
        true
    }

    pub(super) fn lose(&mut self, connection: &str) {
        self.tracks.iter_mut().filter(|track| track.connection == connection).for_each(|track| track.is_lost = true);
    }

    /// A socket may be closed after a whole answer, so only a missing end mark makes that a loss.
    pub(super) fn close(&mut self, connection: &str) {
        if !self.rule.end.is_empty() {
            self.lose(connection);
        }
    }

    pub(super) fn ignore(&mut self, connection: &str) {
        self.tracks.iter_mut().filter(|track| track.connection == connection).for_each(|track| track.is_ignored = true);
    }

    fn newest(&self) -> Option<&Track> {
        self.tracks.iter().rfind(|track| !track.is_ignored)
    }

    pub fn text(&self) -> Option<&str> {
        self.newest().map(|track| track.text.as_str())
    }

    /// Gives the connection and the chat of the text.
    pub(super) fn origin(&self) -> Option<(&str, Option<&str>)> {
        self.newest().map(|track| (track.connection.as_str(), track.chat.as_deref()))
    }

    pub fn ending(&self) -> StreamEnding {
        let has_marks = !self.rule.end.is_empty();
        match self.newest() {
            Some(track) if track.has_error => StreamEnding::Broken,
            Some(track) if has_marks && self.rule.end.iter().all(|mark| track.marks.contains(mark)) => {
                StreamEnding::Ended
            }
            Some(track) if track.is_lost => StreamEnding::Broken,
            Some(_) if has_marks => StreamEnding::Open,
            _ => StreamEnding::Unknown,
        }
    }

    /// From now on, a text that the page does not show says nothing about the turn.
    pub fn keep_shown(&mut self, drawing: &Drawing, cleaned: impl Fn(&str) -> String) {
        for track in &mut self.tracks {
            // A server may try again after a failure. Its page then drops the first try, or shows both as one answer.
            let (earlier, last) = track.text.split_at(track.last_message);
            if !earlier.is_empty() && agreement::compare(&cleaned(last), drawing) == Agreement::Same {
                (track.text, track.last_message) = (last.to_owned(), 0);
            } else if last
                .as_bytes()
                .get(..REPEATED_BYTES)
                .is_some_and(|opening| earlier.as_bytes().starts_with(opening))
            {
                track.has_error = true;
            }
            track.is_ignored |= !agreement::is_shown(&cleaned(&track.text), drawing);
        }
        // A title for the chat may be in the answer too. The text that ends as the page does is the one that counts.
        let rank = |track: &Track| {
            (agreement::ends_alike(&cleaned(&track.text), drawing.markdown), track.has_error, track.text.len())
        };
        let best = self.tracks.iter().filter(|track| !track.is_ignored).map(rank).max();
        self.tracks.iter_mut().for_each(|track| track.is_ignored |= Some(rank(track)) != best);
    }
}
