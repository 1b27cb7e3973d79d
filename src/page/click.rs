//! Works out which prompts have come since a click, and whether the tab is still in that chat, from what the tab noted.

use schemars::JsonSchema;
use serde::Deserialize;

use super::activity::Activity;

/// A site that takes a prompt may change its address first, but does so at once.
const ADDRESS_CHANGE_MS: f64 = 1000.0;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClickLog {
    /// It is the click of the session that was asked about.
    is_ours: bool,
    session_id: String,
    path: String,
    is_new_chat: bool,
    events: Vec<ClickEvent>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
enum ClickEvent {
    /// Prompts were mounted, or got other ids.
    Prompts {
        path: String,
        /// These are the ids on the page that were not there at the click.
        shown: Vec<String>,
        /// These are the last few that were never seen before.
        fresh: Vec<FreshPrompt>,
        /// The text of an answer has been mounted since the last such event.
        has_text_come: bool,
    },
    /// Somebody clicked a link that opens in this tab.
    Link,
    Navigation {
        path: String,
        way: Way,
        after_ms: f64,
        /// The prompt is still in the composer.
        is_unsent: bool,
        last: Option<PromptState>,
    },
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Way {
    Push,
    Replace,
    Reload,
    Traverse,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FreshPrompt {
    id: String,
    previous_id: Option<String>,
    is_last: bool,
    state: PromptState,
}

/// What follows a prompt.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PromptState {
    activity: Activity,
    has_text: bool,
}

impl PromptState {
    pub fn is_answered(&self) -> bool {
        self.activity.finished && self.has_text
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(from = "ClickLog")]
#[schemars(with = "ClickLog")]
pub struct Click {
    pub is_ours: bool,
    pub session_id: String,
    /// The tab has gone to another chat since, without loading another document.
    pub has_left: bool,
    pub arrivals: Vec<Arrival>,
}

/// A prompt that appeared unanswered after the click.
#[derive(Debug)]
pub struct Arrival {
    /// It has had each of these ids.
    ids: Vec<String>,
    previous_id: Option<String>,
    is_mounted: bool,
}

impl From<ClickLog> for Click {
    fn from(ClickLog { is_ours, session_id, path: mut own_path, is_new_chat, events }: ClickLog) -> Self {
        let (mut click, mut has_answer, mut awaits_address) =
            (Self { is_ours, session_id, ..Self::default() }, false, is_new_chat);
        // A slow site gives a new chat its address late, and only then takes the prompt out of the composer.
        let mut may_be_slow = false;
        for event in events {
            match event {
                _ if click.has_left => break,
                ClickEvent::Link => click.has_left = true,
                ClickEvent::Navigation { path, way, after_ms, is_unsent, last } => {
                    let is_late = after_ms > ADDRESS_CHANGE_MS && is_unsent;
                    click.has_left = way == Way::Traverse || may_be_slow || (is_late && !awaits_address);
                    may_be_slow = is_late;
                    // A new chat gets its address before its answer has ended, and may have it replaced.
                    if way == Way::Replace || (awaits_address && !last.is_some_and(|last| last.is_answered())) {
                        own_path = path;
                    }
                    awaits_address = false;
                }
                ClickEvent::Prompts { path, shown, fresh, has_text_come } => {
                    has_answer |= has_text_come && !click.arrivals.is_empty();
                    let are_all_gone =
                        !click.arrivals.is_empty() && !click.arrivals.iter().any(|arrival| arrival.is_among(&shown));
                    let begins_chat =
                        matches!(fresh.as_slice(), [only] if only.previous_id.is_none() && !only.state.is_answered());
                    click.has_left =
                        (are_all_gone && path != own_path) || (std::mem::take(&mut may_be_slow) && !begins_chat);
                    if !click.has_left {
                        click.note_prompts(&shown, fresh, has_answer);
                    }
                }
            }
        }
        click.has_left |= may_be_slow;
        click
    }
}

impl Click {
    fn note_prompts(&mut self, shown: &[String], mut fresh: Vec<FreshPrompt>, has_answer: bool) {
        // Sites swap a provisional id for a lasting one. A later prompt that takes the same place comes with no answer.
        for arrival in self.arrivals.iter_mut().filter(|arrival| arrival.is_mounted && !arrival.is_among(shown)) {
            let is_renamed = |prompt: &FreshPrompt| {
                prompt.previous_id == arrival.previous_id && (!has_answer || prompt.state.has_text)
            };
            let renamed = fresh.iter().position(is_renamed).map(|index| fresh.remove(index).id);
            arrival.is_mounted = renamed.is_some();
            arrival.ids.extend(renamed);
        }
        // History that is still loading comes with its answers.
        let new = fresh.pop().filter(|prompt| prompt.is_last && !prompt.state.is_answered());
        self.arrivals.extend(new.map(|FreshPrompt { id, previous_id, .. }| Arrival {
            ids: vec![id],
            previous_id,
            is_mounted: true,
        }));
    }

    /// Gives every id that a prompt has had, if it appeared unanswered after the click.
    pub fn ids_of(&self, id: &String) -> &[String] {
        self.arrivals.iter().find(|arrival| arrival.ids.contains(id)).map_or(&[], |arrival| &arrival.ids)
    }
}

impl Arrival {
    fn is_among(&self, ids: &[String]) -> bool {
        self.ids.iter().any(|id| ids.contains(id))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The page shows one prompt, which is new.
    fn only(path: &str, id: &str, is_answered: bool, has_text_come: bool) -> Value {
        let activity = json!({ "finishedBy": "marker", "answers": 1, "hasPrompt": true, "isFollowed": false, "hasText": false,
            "stop": false, "typing": false, "busy": false, "cancelled": false, "marker": is_answered, "awaitsSign": false });
        let fresh = json!([{ "id": id, "isLast": true, "state": { "activity": activity, "hasText": is_answered } }]);
        json!({ "kind": "prompts", "path": path, "shown": [id], "fresh": fresh, "hasTextCome": has_text_come })
    }

    fn after(events: &[Value]) -> Click {
        serde_json::from_value(
            json!({ "isOurs": true, "sessionId": "", "path": "/", "isNewChat": true, "events": events }),
        )
        .unwrap()
    }

    #[test]
    fn a_new_id_in_the_same_place_is_ours_only_if_it_has_our_answer() {
        let ours = only("/", "new-1", false, false);
        assert_eq!(after(&[ours.clone(), only("/", "1", true, true)]).ids_of(&"1".into()), ["new-1", "1"]);
        assert_eq!(after(&[ours, only("/", "2", false, true)]).ids_of(&"2".into()), ["2"]);
        assert!(after(&[only("/", "old", true, false)]).arrivals.is_empty());
    }

    #[test]
    fn a_chat_is_left_when_its_prompt_goes_with_its_address() {
        let go = |path| json!({ "kind": "navigation", "path": path, "way": "push", "afterMs": 50, "isUnsent": false });
        let begun = [only("/", "1", false, false), go("/c/1")];
        assert!(!after(&[&begun[..], &[only("/c/1", "renamed", true, true)]].concat()).has_left);
        assert!(after(&[&begun[..], &[go("/c/2"), only("/c/2", "other", true, true)]].concat()).has_left);
    }

    #[test]
    fn a_late_address_is_our_chats_only_if_our_prompt_then_begins_it() {
        let late = json!({ "kind": "navigation", "path": "/c/1", "way": "push", "afterMs": 1700, "isUnsent": true });
        let slow = after(&[late.clone(), only("/c/1", "new", false, false), only("/c/1", "1", true, true)]);
        assert!(!slow.has_left && slow.ids_of(&"1".into()) == ["new", "1"]);
        assert!(after(&[late.clone(), only("/c/1", "old", true, true)]).has_left && after(&[late]).has_left);
    }
}
