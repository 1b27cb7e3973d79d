//! Compares a transcript with what a chat has been told, and finds what that chat lacks.
//!
//! Clients rewrite their history: they tidy our calls, empty old results, change the system text, and move or renew
//! the files that they show. None of that needs a new chat. A prompt or an answer that has changed or gone does.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;

use super::request::{Message, ModelRequest, Role, ToolCall, canonical};
use crate::store::{self, Standing, Told, ToldMessage};

/// Two messages that share this many first characters are taken for two versions of one.
pub const BEGINNING_CHARS: usize = 60;
const MOST_DROPPED_PARAGRAPHS: usize = 40;

/// A request's messages, each with the key by which it is known again.
pub struct History {
    /// It is what a fresh chat would be told.
    told: Told,
    /// How many system messages the transcript begins with. `told` has the messages after them.
    start: usize,
}

/// What a chat lacks of a transcript. The numbers are indexes of its messages.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lacking {
    /// The opening system messages are not those that it was told.
    pub has_new_system: bool,
    /// These take the place of messages that it was told.
    pub renewed: BTreeSet<usize>,
    /// All that are to be typed.
    pub messages: Vec<usize>,
    /// These are its own dialogue.
    fixed: BTreeSet<usize>,
}

impl Lacking {
    pub fn all(messages: impl Iterator<Item = usize>) -> Self {
        Self { messages: messages.collect(), ..Self::default() }
    }
}

fn short_digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    store::digest(parts)[..16].to_owned()
}

/// A call of ours and its result are known by our id, whatever the client has made of their content.
fn key_of(message: &Message) -> String {
    let id = message.calls.first().map(|call| &call.id).or(message.call_id.as_ref());
    match id.filter(|id| ToolCall::session_of(id).is_some()) {
        Some(id) => short_digest([&json!(message.role).to_string(), id]),
        None => short_digest([message.digest()]),
    }
}

pub fn beginning_of(message: &Message) -> String {
    short_digest([json!(message.role).to_string(), message.text.trim().chars().take(BEGINNING_CHARS).collect()])
}

/// Aider adds a reminder to its newest prompt, and takes it off the one before.
fn keys_when_shortened(prompt: &Message) -> Vec<String> {
    let ends = prompt.text.rmatch_indices("\n\n").take(MOST_DROPPED_PARAGRAPHS);
    let (name, source) = (&prompt.name, &prompt.source);
    let shortened =
        |end| Message { name: name.clone(), source: source.clone(), ..Message::new(Role::User, &prompt.text[..end]) };
    ends.map(|(end, _)| key_of(&shortened(end))).collect()
}

pub fn tool_digests(request: &ModelRequest) -> impl Iterator<Item = (String, String)> {
    request.tools.iter().map(|tool| (tool.name.clone(), short_digest([canonical(json!(tool))])))
}

impl History {
    pub fn of(request: &ModelRequest) -> Self {
        let messages = &request.messages;
        let start = messages.iter().take_while(|message| message.role == Role::System).count();
        let first_unanswered = messages.len() - request.unanswered().len();
        let last_prompt = messages.iter().rposition(|message| message.role == Role::User);
        let entry = |(index, message): (usize, &Message)| {
            let standing = match message.role {
                Role::System => Standing::Instruction,
                _ if index >= first_unanswered && Some(index) == last_prompt => {
                    Standing::Prompt { shorter: keys_when_shortened(message) }
                }
                role if index >= first_unanswered || role == Role::Tool || !message.calls.is_empty() => Standing::Fixed,
                _ => Standing::Background { beginning: beginning_of(message) },
            };
            ToldMessage { key: key_of(message), standing }
        };
        let told = Told {
            system: short_digest(messages[..start].iter().map(Message::digest)),
            messages: messages.iter().enumerate().skip(start).map(entry).collect(),
            tools: tool_digests(request).collect(),
        };
        Self { told, start }
    }

    /// What a chat has been told once it has been given what it was `lacking`.
    pub fn told_after(&self, lacking: &Lacking) -> Told {
        let mut told = self.told.clone();
        lacking.fixed.iter().for_each(|index| told.messages[index - self.start].standing = Standing::Fixed);
        told
    }

    /// The indexes of the messages that a later transcript may renew, given what the chat was `told`.
    pub fn renewable(&self, told: &Told) -> Vec<usize> {
        let background =
            (self.start..).zip(&told.messages).filter(|(_, its)| matches!(its.standing, Standing::Background { .. }));
        (0..self.start).chain(background.map(|(index, _)| index)).collect()
    }

    /// What a chat lacks that holds exactly the messages up to `answer`.
    pub fn after(&self, answer: usize) -> Lacking {
        Lacking { fixed: [answer].into(), ..Lacking::all(answer + 1..self.start + self.told.messages.len()) }
    }

    /// `None` if the messages before `answer` are not the dialogue that the chat was `told` when it gave that answer.
    pub fn compare(&self, told: &Told, answer: usize) -> Option<Lacking> {
        let own = || (self.start..).zip(&self.told.messages);
        let mut lacking = Lacking { has_new_system: told.system != self.told.system, ..Lacking::default() };
        lacking.messages.extend(0..if lacking.has_new_system { self.start } else { 0 });
        lacking.fixed.insert(answer);

        let (mut earlier, mut loose) = (own().take(answer - self.start), HashMap::<&str, Vec<&Standing>>::new());
        for ToldMessage { key, standing } in &told.messages {
            let shorter = match standing {
                Standing::Fixed => [].as_slice(),
                Standing::Prompt { shorter } => shorter,
                _ => {
                    loose.entry(key).or_default().push(standing);
                    continue;
                }
            };
            let (index, _) = earlier.find(|(_, its)| its.key == *key || shorter.contains(&its.key))?;
            lacking.fixed.insert(index);
        }

        let is_new = |(index, its): &(usize, &ToldMessage)| {
            let may_have_moved = *index < answer || !matches!(its.standing, Standing::Fixed | Standing::Prompt { .. });
            let mut was_told = || loose.get_mut(its.key.as_str()).and_then(Vec::pop).is_some();
            // A new system text cancels all instructions, so those that still stand are given again.
            let is_cancelled = lacking.has_new_system && its.standing == Standing::Instruction;
            !lacking.fixed.contains(index) && (is_cancelled || !(may_have_moved && was_told()))
        };
        let new: Vec<(usize, &ToldMessage)> = own().filter(is_new).collect();
        let mut gone: Vec<&Standing> =
            loose.into_values().flatten().filter(|its| **its != Standing::Instruction).collect();
        for (index, its) in new {
            match gone.iter().position(|old| **old == its.standing) {
                Some(place) => {
                    gone.swap_remove(place);
                    lacking.renewed.insert(index);
                }
                None if index < answer && its.standing != Standing::Instruction => return None,
                None => {}
            }
            lacking.messages.push(index);
        }
        gone.is_empty().then_some(lacking)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: &str = "u:I have added these files to the chat, so that you can go ahead and edit them: ";

    /// `c:` is a call of ours with these arguments, and `t:` its result.
    fn history(lines: &[&str]) -> History {
        let id = ToolCall::own_id("01ARZ3NDEKTSV4RRFFQ69G5FAV", 1);
        let message = |line: &&str| match line.split_once(':').unwrap() {
            ("s", text) => Message::new(Role::System, text),
            ("u", text) => Message::new(Role::User, text),
            ("a", text) => Message::new(Role::Assistant, text),
            ("t", text) => Message { call_id: Some(id.clone()), ..Message::new(Role::Tool, text) },
            (_, text) => {
                let call = ToolCall { id: id.clone(), name: "edit".into(), arguments: text.into() };
                Message { calls: vec![call], ..Message::new(Role::Assistant, "") }
            }
        };
        History::of(&ModelRequest { messages: lines.iter().map(message).collect(), ..ModelRequest::default() })
    }

    /// What is typed of `now` in the chat that answered `before` with "A".
    fn typed<'a>(before: &[&str], now: &[&'a str]) -> Option<Vec<&'a str>> {
        let answer = now.iter().rposition(|line| *line == "a:A").unwrap();
        let lacking = history(now).compare(&history(before).told, answer)?;
        Some(lacking.messages.into_iter().map(|index| now[index]).collect())
    }

    #[test]
    fn what_a_client_rewrites_needs_no_new_chat() {
        let (old, new) = (format!("{FILES} x = 1"), format!("{FILES} x = 2"));
        for (before, now, expected) in [
            (vec!["s:Plan", "u:1"], vec!["s:Build", "u:1", "a:A", "u:2"], vec!["s:Build", "u:2"]),
            (vec!["s:Plan", "u:1", "s:Mind"], vec!["u:1", "s:Mind", "a:A", "u:2"], vec!["s:Mind", "u:2"]),
            (vec!["u:1", "c:{}", "t:Long"], vec!["u:1", "c:{\"all\":false}", "t:Cleared", "a:A", "u:2"], vec!["u:2"]),
            (vec!["u:1\n\nMind\n\nthis"], vec!["u:1", "a:A", "u:2"], vec!["u:2"]),
            (vec!["u:1", "s:Mind"], vec!["u:1", "a:A", "u:2", "s:Mind"], vec!["u:2"]),
            (vec!["u:1", "s:Mind"], vec!["u:1", "s:Mind", "a:A", "u:1", "s:Mind"], vec!["u:1", "s:Mind"]),
            (vec![&old, "a:Ok", "u:1"], vec!["u:1", "a:A", &new, "a:Ok", "u:2"], vec![&new, "u:2"]),
            (vec![&old, "a:Ok", "u:1"], vec![&new, "a:Ok", "u:1", "a:A", "u:2"], vec![&new, "u:2"]),
        ] {
            assert_eq!(typed(&before, &now), Some(expected), "{now:?}");
        }
    }

    #[test]
    fn another_dialogue_needs_a_new_chat() {
        let (one, other) = (format!("{FILES} 1"), format!("{FILES} 2"));
        for (before, now) in [
            (vec!["u:1"], vec!["u:Other", "a:A", "u:2"]),
            (vec![one.as_str()], vec![other.as_str(), "a:A", "u:2"]),
            (vec!["u:1"], vec!["u:Added", "a:Ok", "u:1", "a:A", "u:2"]),
            (vec!["u:Secret", "a:Ok", "u:1"], vec!["u:1", "a:A", "u:2"]),
            (vec!["u:1", "c:{}", "t:Long"], vec!["u:Summary", "c:{}", "t:Long", "a:A", "u:2"]),
        ] {
            assert_eq!(typed(&before, &now), None, "{now:?}");
        }
    }

    #[test]
    fn an_earlier_prompt_of_the_chat_stays_fixed() {
        let (one, other) = (format!("{FILES} 1"), format!("{FILES} 2"));
        let second = history(&[&one, "a:A", "u:2"]);
        let told = second.told_after(&second.compare(&history(&[&one]).told, 1).unwrap());
        assert!(history(&[&one, "a:A", "u:2", "a:B", "u:3"]).compare(&told, 3).is_some());
        assert!(history(&[&other, "a:A", "u:2", "a:B", "u:3"]).compare(&told, 3).is_none());
    }
}
