//! A request to a model, as every API's request is translated into it.

use serde::Serialize;
use serde_json::{Value, json};

use crate::prompt::estimate_tokens;
use crate::store;
use crate::turn::ContextAs;
use crate::turn::controls::effort::Level;

#[derive(Debug, Clone, Default)]
pub struct ModelRequest {
    /// The whole transcript.
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    pub tool_choice: ToolChoice,
    /// An answer may hold one tool call at most.
    pub is_one_call_only: bool,
    pub format: Format,
    /// The answer's text ends before the first of these.
    pub stop: Vec<String>,
    pub effort: Option<Level>,
    /// How much the model is to write: `low`, `medium` or `high`.
    pub verbosity: Option<String>,
    /// It asks for the site's own web search.
    pub wants_search: bool,
    /// The types of the tools that only an API's own servers could run.
    pub hosted_tools: Vec<String>,
    /// The caller's own name for the request, which then tells its retries.
    pub idempotency_key: Option<String>,
    /// The client says that it has sent this request before, and had no usable reply.
    pub is_retry: bool,
    pub as_is: bool,
    pub context_as: Option<ContextAs>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    #[default]
    User,
    Assistant,
    Tool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Message {
    pub role: Role,
    pub text: String,
    /// Who wrote it, if not the role's usual author: a plugin, say.
    pub source: Option<String>,
    /// It tells the speakers of one role apart.
    pub name: Option<String>,
    pub calls: Vec<ToolCall>,
    /// The call whose result it is.
    pub call_id: Option<String>,
    /// That call failed.
    pub is_error: bool,
    pub files: Vec<File>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// A JSON text, so that its numbers keep their digits.
    pub arguments: String,
}

impl ToolCall {
    pub(super) fn own_id(session_id: &str, place: usize) -> String {
        format!("call_{session_id}_{place}")
    }

    /// The session whose answer made the call with this id, if the id is one of ours.
    pub(super) fn session_of(id: &str) -> Option<&str> {
        let (session_id, _) = id.strip_prefix("call_")?.split_once('_')?;
        ulid::Ulid::from_string(session_id).is_ok().then_some(session_id)
    }

    /// If another model wrote no JSON there, the arguments stay a string.
    pub fn parsed_arguments(&self) -> Value {
        serde_json::from_str(&self.arguments).unwrap_or_else(|_| json!(self.arguments))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct File {
    /// Safe as the last part of a path.
    name: String,
    bytes: Vec<u8>,
    digest: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Tool {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub enum ToolChoice {
    #[default]
    Auto,
    None,
    Required,
    Named(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub enum Format {
    #[default]
    Text,
    /// JSON that fits this schema.
    Json(Value),
}

impl ModelRequest {
    pub fn may_call_tools(&self) -> bool {
        !self.tools.is_empty() && self.tool_choice != ToolChoice::None
    }

    /// The messages after the assistant's last.
    pub(super) fn unanswered(&self) -> &[Message] {
        self.messages.rsplit(|message| message.role == Role::Assistant).next().unwrap_or_default()
    }

    /// Entry `n` stands for the first `n` messages.
    pub(super) fn prefix_digests(&self, vendor: &str) -> Vec<String> {
        let mut digests = vec![store::digest(["serve", vendor])];
        for (index, message) in self.messages.iter().enumerate() {
            let place = message.call_among(&self.messages[..index]).map_or(0, |(_, place)| place);
            digests.push(store::digest([&digests[index], &message.digest(), &place.to_string()]));
        }
        digests
    }

    fn tools_digest(&self) -> String {
        store::digest([canonical(json!(self.tools))])
    }

    /// Equal for a request and its retries. `transcript` is the last of [`Self::prefix_digests`].
    pub(super) fn content_digest(&self, vendor: &str, label: Option<&str>, transcript: &str) -> String {
        let content = json!([transcript, self.tools_digest(), self.tool_choice, self.is_one_call_only, self.format]);
        let options = json!([self.stop, self.effort.map(|level| level.to_string()), self.verbosity]);
        let options = (options != json!([[], null, null])).then(|| options.to_string());
        store::digest([canonical(json!([vendor, label, content]))].into_iter().chain(options))
    }

    pub fn estimated_tokens(&self) -> usize {
        let tools = self.tools.iter().map(|tool| estimate_tokens(&json!(tool).to_string()));
        self.messages.iter().map(Message::estimated_tokens).chain(tools).sum()
    }
}

impl Message {
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), ..Self::default() }
    }

    /// The call whose result this is, and its place in its message, from 1.
    pub(super) fn call_among<'a>(&self, earlier: &'a [Self]) -> Option<(&'a ToolCall, usize)> {
        let id = self.call_id.as_ref()?;
        earlier.iter().rev().flat_map(|message| message.calls.iter().zip(1..)).find(|(call, _)| call.id == *id)
    }

    /// Clients trim text, reorder the keys of arguments and rename calls before they send an answer back.
    pub(super) fn digest(&self) -> String {
        let calls: Vec<Value> = self.calls.iter().map(|call| json!([call.name, call.parsed_arguments()])).collect();
        let files: Vec<&str> = self.files.iter().map(File::digest).collect();
        let rest = canonical(json!([self.role, self.source, self.is_error, calls, files]));
        // A client may put a name of its own on our answer.
        let name = self.name.as_deref().filter(|_| self.role != Role::Assistant);
        store::digest([self.text.trim(), &rest].into_iter().chain(name))
    }

    pub fn estimated_tokens(&self) -> usize {
        let calls = self.calls.iter().map(|call| estimate_tokens(&format!("{}{}", call.name, call.arguments)));
        estimate_tokens(&self.text) + calls.sum::<usize>()
    }
}

impl File {
    /// Without a usable `name`, one is made from the content and the media type.
    pub fn new(name: Option<&str>, media_type: &str, bytes: Vec<u8>) -> Self {
        let digest = store::digest([&bytes]);
        let plain = |text: &str| -> String {
            let kept: Vec<char> = text.chars().filter(|c| c.is_alphanumeric() || "-_. ".contains(*c)).collect();
            kept[kept.len().saturating_sub(50)..].iter().collect::<String>().trim_matches(['.', ' ']).to_owned()
        };
        let given = name.and_then(|name| name.rsplit(['/', '\\']).next()).map(plain).filter(|name| !name.is_empty());
        let extension = match media_type.split(['/', '+']).nth(1) {
            Some("plain") | None => "txt".to_owned(),
            Some(subtype) => plain(subtype),
        };
        Self { name: given.unwrap_or_else(|| format!("file-{}.{extension}", &digest[..8])), bytes, digest }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn digest(&self) -> &str {
        &self.digest
    }
}

pub(super) fn canonical(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_name_cannot_leave_its_folder() {
        let name = |given| File::new(given, "image/svg+xml", vec![1]).name;
        assert_eq!(name(Some("../../etc/passwd")), "passwd");
        assert_eq!(name(Some("C:\\docs\\Bericht für dich.pdf")), "Bericht für dich.pdf");
        assert_eq!(name(Some("..")), name(None));
        assert!(name(None).starts_with("file-") && name(None).ends_with(".svg"));
        assert!(name(Some(&format!("{}.pdf", "長".repeat(300)))).len() < 255);
    }

    #[test]
    fn a_result_is_told_by_the_place_of_its_call_and_not_by_the_id() {
        let digest = |ids: [&str; 2], answered: &str| {
            let calls = ids.map(|id| ToolCall { id: id.into(), name: "ls".into(), arguments: "{}".into() }).into();
            let result = Message { call_id: Some(answered.into()), ..Message::new(Role::Tool, "Text") };
            let messages = vec![Message { calls, ..Message::new(Role::Assistant, "") }, result];
            ModelRequest { messages, ..ModelRequest::default() }.prefix_digests("grok").pop()
        };
        assert_eq!(digest(["a", "b"], "a"), digest(["x", "y"], "x"));
        assert_ne!(digest(["a", "b"], "a"), digest(["a", "b"], "b"));
    }

    #[test]
    fn an_answer_that_a_client_has_tidied_is_the_same_answer() {
        let answer = |text: &str, id: &str, arguments: &str| {
            let call = ToolCall { id: id.into(), name: "ls".into(), arguments: arguments.into() };
            Message { calls: vec![call], ..Message::new(Role::Assistant, text) }.digest()
        };
        assert_eq!(answer("Yes\n", "a", r#"{"x":1,"y":2}"#), answer("Yes", "b", r#"{"y": 2, "x": 1}"#));
        assert_ne!(answer("Yes", "a", r#"{"x":1}"#), answer("Yes", "a", r#"{"x":2}"#));
    }
}
