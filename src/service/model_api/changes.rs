//! Writes a new version of a long message as its changes, since a chat that is told everything again soon fills up.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::blocks;
use super::history::{BEGINNING_CHARS, beginning_of};
use super::request::{Message, Role};

/// A shorter message is typed whole.
const SHORTEST: usize = 1000;
/// Past this, the changes come out longer than they need be.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

/// The long messages of a transcript that a client may renew, by their beginnings.
#[derive(Default, Serialize, Deserialize)]
pub struct Versions(BTreeMap<String, Option<String>>);

impl Versions {
    /// A beginning that several messages share would not tell the model which is meant, so it has no text.
    pub fn of<'a>(messages: impl Iterator<Item = &'a Message>) -> Self {
        let mut texts = BTreeMap::new();
        for message in messages.filter(|message| message.role != Role::Assistant && message.text.len() >= SHORTEST) {
            texts.entry(beginning_of(message)).and_modify(|text| *text = None).or_insert(Some(message.text.clone()));
        }
        Self(texts)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` unless there is an earlier version, and the changes are much shorter than the message.
    pub fn changes_to(&self, message: &Message) -> Option<String> {
        let old = self.0.get(&beginning_of(message))?.as_ref().filter(|_| message.files.is_empty())?;
        let opening = serde_json::json!(
            message.text.trim_start().lines().next()?.chars().take(BEGINNING_CHARS).collect::<String>()
        );
        if *old == message.text {
            return Some(format!("The earlier message that begins with {opening} stands as it was."));
        }
        let (old, new) = (format!("{old}\n"), format!("{}\n", message.text));
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&old, &new);
        let mut changes = format!("The earlier message that begins with {opening} is now as this diff makes it.\n");
        let headings = code_headings(&new);
        for hunk in diff.unified_diff().context_radius(2).iter_hunks() {
            let line = hunk.ops().iter().find(|op| op.tag() != similar::DiffTag::Equal)?.new_range().start;
            let heading = headings.iter().find(|(lines, _)| lines.contains(&line)).map_or("", |(_, heading)| heading);
            changes += &hunk.to_string().replacen(" @@\n", &format!(" @@ {heading}\n"), 1);
        }
        (2 * changes.len() < new.len()).then_some(changes)
    }
}

/// The lines of each block of code, with the line above it, which is where a file's name stands.
fn code_headings(text: &str) -> Vec<(std::ops::Range<usize>, &str)> {
    let starts: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_of = |byte: usize| starts.partition_point(|&end| end < byte);
    let code = blocks::of(text).into_iter().filter(|block| block.is_code).map(|block| block.range);
    code.map(|range| {
        (line_of(range.start)..line_of(range.end) + 1, text[..range.start].lines().next_back().unwrap_or_default())
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_named_by_its_message_and_its_file() {
        let files = |value: &str| {
            let code: String = (0..200).map(|line| format!("x{line} = 0\n")).collect();
            Message::new(Role::User, format!("The files:\n\na.py\n```\n{code}```\n\nb.py\n```\n{code}y = {value}\n```"))
        };
        let changes = Versions::of([files("1")].iter()).changes_to(&files("2")).unwrap();
        assert!(
            changes.contains("\"The files:\"") && changes.contains("@@ b.py\n x198 = 0\n x199 = 0\n-y = 1\n+y = 2\n"),
            "{changes}"
        );
        assert_eq!(Versions::of([files("1"), files("3")].iter()).changes_to(&files("2")), None);
        assert_eq!(Versions::of([files("1")].iter()).changes_to(&files(&"2\n".repeat(5000))), None);
    }
}
