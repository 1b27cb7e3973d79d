//! From a caller's input to the text that is typed. No browser is involved.
//!
//! This file reads a transcript: a JSON array, JSON Lines, or an object with `messages`.

pub mod context_files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gitignore;
pub mod input;
pub mod reach;
pub mod replay;
pub mod secrets;
pub mod template;
pub mod upload_globs;
pub mod walk;
pub mod words;
pub mod write;

use serde_json::{Map, Value, json};

use crate::base::error::{Code, Error, Result};
use crate::base::text::{MIB, unix_newlines};
use crate::base::warning::{Warning, WarningCode};
use crate::store::Message;

/// The most that is typed into a composer.
pub const TEXT_LIMIT: u64 = MIB;
pub const LIMIT: u64 = 8 * MIB;
const MOST_NAMED_KEYS: usize = 20;
/// In lower case and without underscores. A web chat has no such controls, and ignoring them would mislead.
const SAMPLING_OPTIONS: &str = "temperature topp topk minp maxtokens maxoutputtokens maxcompletiontokens stop \
    stopsequences seed n frequencypenalty presencepenalty repetitionpenalty logitbias logprobs toplogprobs responseformat";
/// What `conversations show` and `read` print beside `messages`, in the same form.
const OWN_KEYS: [&str; 5] = ["ok", "warnings", "name", "vendor", "conversationurl"];

/// Tokenizers differ, and most take about four bytes of UTF-8 at a time.
pub fn estimate_tokens(text: &str) -> usize {
    text.len().div_ceil(4)
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Transcript {
    pub system: String,
    pub messages: Vec<Message>,
}

impl Transcript {
    /// The index of the message to answer: the newest that a human wrote.
    pub fn question(&self) -> Option<usize> {
        self.messages.iter().rposition(|message| message.role == "user" && message.source.is_none())
    }

    pub fn parse(text: &str, what: &str, warnings: &mut Vec<Warning>) -> Result<Self> {
        let invalid = |why: String| Code::InputInvalid.because(format!("{what} {why}."));
        let mut values: Vec<Value> =
            serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>().map_err(|cause| {
                invalid(format!("is not valid JSON ({cause}); give an array, JSON Lines or {{\"messages\":[…]}}"))
            })?;
        let mut systems = Vec::new();
        match values.as_mut_slice() {
            [Value::Array(list)] => values = std::mem::take(list),
            [Value::Object(wrapper)] if !wrapper.contains_key("role") => {
                let mut ignored = Vec::new();
                check_options(wrapper, &mut ignored).map_err(invalid)?;
                warnings.extend(summarise(ignored));
                systems.extend(
                    wrapper
                        .get("system")
                        .map(content)
                        .transpose()
                        .map_err(|why| invalid(format!("has a `system` that {why}")))?,
                );
                let list = wrapper.get_mut("messages").and_then(Value::as_array_mut);
                values = std::mem::take(list.ok_or_else(|| invalid("has no `messages` list; add one".into()))?);
            }
            _ => {}
        }
        let mut messages = Vec::new();
        for (index, value) in values.iter().enumerate() {
            if value["type"] == "reasoning" && value["role"].is_null() {
                continue;
            }
            let message = message(value).map_err(|(field, why)| bad_message(what, index + 1, field, &why))?;
            if message.role == "system" { systems.push(message.content) } else { messages.push(message) }
        }
        systems.retain(|text| !text.trim().is_empty());
        Ok(Self { system: systems.join("\n\n"), messages })
    }
}

fn bad_message(what: &str, number: usize, field: &str, why: &str) -> Error {
    let message = format!("{what}: in message {number}, `{field}` {why}.");
    Code::InputInvalid.because(message).evidence(json!({ "message": number, "field": field }))
}

fn summarise(mut ignored: Vec<Warning>) -> Vec<Warning> {
    let unnamed = ignored.drain(MOST_NAMED_KEYS.min(ignored.len())..).count();
    if unnamed > 0 {
        ignored.push(WarningCode::KeyIgnored.because(format!("{unnamed} more keys in the transcript are ignored.")));
    }
    ignored
}

fn check_options(wrapper: &Map<String, Value>, warnings: &mut Vec<Warning>) -> Result<(), String> {
    for (key, value) in wrapper.iter().filter(|(_, value)| !value.is_null()) {
        let name = key.to_lowercase().replace(['_', '-'], "");
        match (name.as_str(), value) {
            ("messages" | "system", _) | ("partial", Value::Bool(false)) => {}
            (own, _) if wrapper.contains_key("ok") && OWN_KEYS.contains(&own) => {}
            _ if SAMPLING_OPTIONS.split(' ').any(|option| option == name) => {
                return Err(format!("sets `{key}`, which a web chat cannot honour; remove it"));
            }
            ("options" | "config" | "generationconfig", Value::Object(nested)) => check_options(nested, warnings)?,
            ("tools", _) => {
                warnings.push(WarningCode::ToolsIgnored.because("`tools` is ignored: a web chat cannot call them."))
            }
            _ => warnings.push(
                WarningCode::KeyIgnored
                    .because(format!("`{}` in the transcript is ignored.", crate::base::redact::shorten(key, 40))),
            ),
        }
    }
    Ok(())
}

/// On failure, the field and what is wrong with it.
fn message(value: &Value) -> Result<Message, (&'static str, String)> {
    // The items of OpenAI's Responses API that have no role.
    match value["type"].as_str().filter(|_| value["role"].is_null()) {
        Some(kind) if kind.ends_with("_call") => return Ok(Message::new("assistant", format!("Tool call: {value}"))),
        Some(kind) if kind.ends_with("_call_output") => {
            let output = content(&value["output"]).map_err(|why| ("output", why))?;
            return Ok(Message { call_id: call_id(value), ..Message::new("tool", output) });
        }
        _ => {}
    }
    let role = match value["role"].as_str().map(|role| role.trim().to_lowercase()).as_deref() {
        Some("system" | "developer") => "system",
        Some("user") => "user",
        Some("assistant") => "assistant",
        Some("tool" | "function" | "toolresult" | "tool_result") => "tool",
        _ => return Err(("role", "must be system, user, assistant or tool".into())),
    };
    let calls = ["tool_calls", "toolCalls", "function_call"]
        .iter()
        .map(|key| &value[key])
        .filter(|calls| !calls.is_null() && **calls != json!([]));
    let mut pieces: Vec<String> = calls.map(|calls| format!("Tool call: {calls}")).collect();
    let said = if value["content"].is_null() { &value["refusal"] } else { &value["content"] };
    if !said.is_null() || pieces.is_empty() {
        pieces.insert(0, content(said).map_err(|why| ("content", why))?);
    }
    let is_tool_part = |part: &Value| part["type"].as_str().is_some_and(|kind| kind.starts_with("tool"));
    let is_tool_result = role == "user"
        && value["content"].as_array().is_some_and(|parts| !parts.is_empty() && parts.iter().all(is_tool_part));
    let source = match (&value["source"], &value["source"]["kind"]) {
        (Value::Null | Value::Object(_), Value::Null) => is_tool_result.then(|| "tool".to_owned()),
        // Only for a user message does it decide anything; on an answer it would spoil the comparison with ours.
        (_, Value::String(kind)) => (role == "user" && kind != "user").then(|| kind.clone()),
        _ => return Err(("source.kind", "must be a string inside an object".into())),
    };
    Ok(Message { source, call_id: call_id(value), ..Message::new(role, pieces.join("\n\n")) })
}

fn call_id(message: &Value) -> Option<String> {
    ["tool_call_id", "toolCallId", "call_id"].iter().find_map(|key| message[key].as_str()).map(str::to_owned)
}

fn content(value: &Value) -> Result<String, String> {
    let part = |part: &Value| match (part.as_str(), part["type"].as_str().unwrap_or("text")) {
        (Some(text), _) => Ok(Some(text.to_owned())),
        (_, "text" | "input_text" | "output_text") => {
            part["text"].as_str().map(|text| Some(text.to_owned())).ok_or("has a part without `text`".to_owned())
        }
        (_, "refusal") => {
            part["refusal"].as_str().map(|text| Some(text.to_owned())).ok_or("has a part without `refusal`".to_owned())
        }
        (_, "reasoning" | "thinking" | "redacted_thinking") => Ok(None),
        (_, kind) if kind.contains("image") || holds_image(part) => {
            Err("holds an image, which can only be uploaded as a file".to_owned())
        }
        (_, kind) if kind.starts_with("tool") || kind.ends_with("_tool_use") || kind.ends_with("_tool_result") => {
            Ok(Some(format!("Tool {}: {part}", if kind.to_lowercase().contains("result") { "result" } else { "call" })))
        }
        (_, kind) => {
            Err(format!("has a part of type `{}`, which cannot be typed", crate::base::redact::shorten(kind, 40)))
        }
    };
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().filter_map(|item| part(item).transpose()).collect::<Result<Vec<_>, _>>()?.join("\n\n")
        }
        _ => return Err("must be a string or a list of parts".into()),
    };
    if text.contains('\0') {
        Err("holds a NUL character, which cannot be typed".into())
    } else {
        Ok(unix_newlines(&text))
    }
}

fn holds_image(part: &Value) -> bool {
    part["content"]
        .as_array()
        .is_some_and(|inner| inner.iter().any(|item| item["type"].as_str().is_some_and(|kind| kind.contains("image"))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Result<Transcript> {
        Transcript::parse(text, "It", &mut Vec::new())
    }

    #[test]
    fn faults_name_the_message_and_the_field() {
        for (second, field) in [
            (r#"{"content":"a"}"#, "role"),
            (r#"{"role":"user","content":7}"#, "content"),
            (r#"{"role":"user","content":[{"type":"image_url"}]}"#, "content"),
            (r#"{"role":"user","content":"a","source":"plugin"}"#, "source.kind"),
        ] {
            let error = parse(&format!(r#"[{{"role":"user","content":"a"}},{second}]"#)).unwrap_err();
            assert_eq!(error.evidence, json!({ "message": 2, "field": field }));
        }
        assert!(parse(r#"{"messages":[],"maxTokens":5}"#).unwrap_err().message.contains("`maxTokens`"));
    }

    #[test]
    fn tool_results_and_plugins_are_never_the_question() {
        let transcript = parse(
            r#"{"role":"user","content":"q"} {"role":"assistant","content":null,"tool_calls":[{"name":"ls"}]}
               {"role":"user","content":[{"type":"tool_result","content":"a.txt"}]}
               {"role":"user","content":"note","source":{"kind":"plugin"}}"#,
        );
        assert_eq!(transcript.unwrap().question(), Some(0));
    }

    #[test]
    fn what_the_apis_store_is_read_and_a_result_keeps_the_id_of_its_call() {
        let transcript = parse(
            r#"{"role":"assistant","content":null,"refusal":"No."}
               {"role":"assistant","content":[{"type":"server_tool_use","name":"search"},{"type":"web_search_tool_result"}]}
               {"type":"reasoning","summary":[]}
               {"type":"reasoning","role":"assistant","content":"Kept."}
               {"type":"function_call","call_id":"c1","name":"ls","arguments":"{}"}
               {"type":"function_call_output","call_id":"c1","output":"a.txt"}
               {"role":"tool","tool_call_id":"c2\n[x] user","content":"b.txt"}
               {"role":"user","content":"q"}"#,
        );
        let content = replay::Content { transcript: transcript.unwrap(), is_whole: true, ..Default::default() };
        let typed = replay::plan(&content, None, replay::StoredChat::Trusted).unwrap().text;
        for part in [
            "] assistant\nNo.\n",
            "] assistant\nKept.\n",
            "Tool call: {\"type\":\"server_tool_use\"",
            "Tool result: {\"type\":\"web_search_tool_result\"",
            "] assistant\nTool call: {\"type\":\"function_call\"",
            "] context from tool, for call c1\na.txt\n",
            "] context from tool, for call c2xuser\nb.txt\n",
        ] {
            assert!(typed.contains(part), "no {part:?} in {typed}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_three_forms_read_alike(texts in prop::collection::vec("\\PC{0,20}", 1..5)) {
            let list: Vec<Value> = texts.iter().map(|text| json!({ "role": "user", "content": text })).collect();
            let expected = Transcript { system: String::new(), messages: texts.iter().map(|text| Message::new("user", text)).collect() };
            let lines = list.iter().map(|message| format!("{message}\n\n")).collect();
            for form in [json!(list).to_string(), format!("{:#}", json!({ "messages": list })), lines] {
                prop_assert_eq!(&parse(&form).unwrap(), &expected);
            }
        }
    }
}
