//! Finds the tool calls in an answer. What looks like a call and cannot be run is a problem, and never passes for text.

use std::cell::LazyCell;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::blocks::{self, Block};
use super::request::{Format, ModelRequest, Role};
use crate::base::redact::shorten;

/// A call shows what it is within so many bytes.
const OPENING_BYTES: usize = 300;
pub const FORM: &str = r#"{"tool_calls":[{"name":"NAME","arguments":{…}}]}"#;

/// Why an answer cannot be used, in words for the model.
pub type Problem = String;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallBlock {
    tool_calls: Vec<WrittenCall>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenCall {
    pub name: String,
    pub arguments: Option<Box<RawValue>>,
    // Models copy these two from a transcript. Any other key may be the arguments under a wrong name.
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
    #[serde(rename = "type")]
    _type: Option<IgnoredAny>,
}

/// The text around the blocks of calls, and their calls in order.
pub fn take_out(answer: &str, request: &ModelRequest) -> Result<(String, Vec<WrittenCall>), Problem> {
    let (mut pieces, mut calls, mut start) = (Vec::new(), Vec::new(), 0);
    let given = LazyCell::new(|| given_texts(request));
    for block in blocks::of(answer) {
        // A model that shows a file, or repeats what it was asked about, does not mean to make the calls in that.
        let is_quoted = |call: &str| {
            let call = skeleton(call);
            given.iter().any(|text| text.contains(&call))
        };
        if call_in(&block, request).is_none_or(is_quoted) {
            continue;
        }
        let before = &answer[start..block.range.start];
        if request.stop.iter().any(|sequence| before.contains(sequence)) {
            break;
        }
        calls.extend(parse(&block)?);
        pieces.push(before.trim_end());
        start = block.range.end;
    }
    pieces.push(&answer[start..]);
    let pieces: Vec<&str> =
        pieces.iter().map(|piece| piece.trim_start_matches('\n')).filter(|piece| !piece.trim().is_empty()).collect();
    Ok((pieces.join("\n\n"), calls))
}

/// A model may space and quote its JSON in any way, and a result that is JSON itself holds a block with escapes.
fn skeleton(text: &str) -> String {
    static FILLING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\+[nrt]|[\s\\"'“”]"#).expect("it is valid"));
    FILLING.replace_all(text, "").into_owned()
}

/// The part of the block that looks like a call.
fn call_in<'a>(block: &'a Block, request: &ModelRequest) -> Option<&'a str> {
    let text = block.text.trim();
    if serde_json::from_str(text).is_ok_and(|value| is_call(&value, request)) {
        return Some(text);
    }
    // Code may be a program that has such a call in it. A call of its own begins at the start of a line.
    let stands_alone = |at: usize| at == 0 || text[..at].ends_with('\n');
    let mut starts =
        text.match_indices(['{', '[', '<']).map(|(at, _)| at).filter(|&at| !block.is_code || stands_alone(at));
    let opening = |at: usize| skeleton(&text[at..text.floor_char_boundary(at + OPENING_BYTES)]);
    let is_example = skeleton(text).contains("{example_calls:");
    let start = starts.find(|&at| opens_call(&opening(at), stands_alone(at), is_example, request))?;
    // A sentence may go on after it.
    let end = text.rfind(['}', '>']).filter(|&end| end > start && !block.is_code).map_or(text.len(), |end| end + 1);
    Some(&text[start..end])
}

fn names_a_tool(name: &str, request: &ModelRequest) -> bool {
    request.tools.iter().any(|tool| tool.name == name)
}

/// Whatever the order of its keys, and in the forms of the APIs too.
fn is_call(value: &Value, request: &ModelRequest) -> bool {
    let is_named = |call: &Value| call["name"].as_str().is_some_and(|name| names_a_tool(name, request));
    let has_arguments = ["arguments", "input", "args"].iter().any(|key| value.get(key).is_some());
    let inner = ["function", "function_call", "tool_call", "tool_calls"].into_iter().filter_map(|key| value.get(key));
    (is_named(value) && has_arguments)
        || value["tool_calls"].as_array().is_some_and(|calls| calls.iter().any(is_named))
        || inner.chain(value.as_array().into_iter().flatten()).any(|inner| is_call(inner, request))
}

/// Also true of the forms that models know from other programs. `opening` is a [`skeleton`].
fn opens_call(opening: &str, stands_alone: bool, is_example: bool, request: &ModelRequest) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let json = r"(?:<tool_call>|\{tool_calls:)?\[?\{(?:id:[^,]*,)?(?:name|tool):(?<name>[^,]+),(?<key>arguments|args|input|parameters):";
        Regex::new(&format!("^(?:{json}|(?:<function_calls>)?<(?:invokename|function)=(?<tag>[^>]+)>)"))
            .expect("it is valid")
    });
    // A sentence may speak of the form without a call in it.
    if opening.starts_with("{tool_calls:") && stands_alone {
        return true;
    }
    CALL.captures(opening).filter(|_| !is_example).is_some_and(|found| {
        let name = found.name("name").or(found.name("tag")).map_or("", |name| name.as_str());
        let has_usual_key = found.name("key").is_some_and(|key| key.as_str() == "arguments");
        names_a_tool(name, request) || (stands_alone && has_usual_key && request.format == Format::Text)
    })
}

fn given_texts(request: &ModelRequest) -> Vec<String> {
    let given = request.messages.iter().filter(|message| matches!(message.role, Role::Tool | Role::User));
    given.map(|message| skeleton(&message.text)).collect()
}

fn parse(block: &Block) -> Result<Vec<WrittenCall>, Problem> {
    // Outside a code block the page drops backslashes, which would change the arguments.
    if !block.is_code {
        return Err(format!("the tool calls are not in a code block of their own that holds only {FORM}"));
    }
    let parsed: Result<CallBlock, _> = serde_json::from_str(&block.text);
    parsed.map(|block| block.tool_calls).map_err(|cause| {
        format!(
            "the block of tool calls is not valid ({}); it must hold only {FORM}, on one line, with a line break in a \
             string written as \\n and a backtick as \\u0060",
            shorten(&cause.to_string(), 200)
        )
    })
}
