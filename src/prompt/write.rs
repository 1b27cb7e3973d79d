//! Writes a transcript out: as the JSON that `--messages` reads, and as Markdown.

use schemars::JsonSchema;
use serde::Serialize;

use super::Transcript;
use super::replay::label_word;
use crate::store::Message;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Entry {
    /// `system`, `user`, `assistant` or `tool`.
    pub role: String,
    pub content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Source {
    kind: String,
}

pub fn entries(Transcript { system, messages }: Transcript) -> Vec<Entry> {
    let entry = |Message { role, content, source, call_id }| Entry {
        role,
        content,
        source: source.map(|kind| Source { kind }),
        tool_call_id: call_id,
    };
    let system = (!system.is_empty()).then(|| Message::new("system", system));
    system.into_iter().chain(messages).map(entry).collect()
}

pub fn markdown(entries: &[Entry]) -> String {
    let section = |entry: &Entry| {
        let author = match (&entry.source, entry.role.as_str()) {
            (Some(source), _) => format!("Context from {}", label_word(&source.kind)),
            (None, "system") => "System".into(),
            (None, "user") => "User".into(),
            (None, "tool") => "Tool".into(),
            (None, _) => "Assistant".into(),
        };
        format!("## {author}\n\n{}\n", entry.content.trim_matches('\n'))
    };
    entries.iter().map(section).collect::<Vec<_>>().join("\n")
}
