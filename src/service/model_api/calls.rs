//! Finds the tool calls in an answer. What looks like a call and cannot be run is a problem, and never passes for text.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::blocks::{self, Block};
use super::reply::Problem;
use super::request::{Format, ModelRequest, Role};
use crate::base::redact::shorten;

const FORM: &str = r#"{"tool_calls":[{"name":"NAME","arguments":{…}}]}"#;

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
    for block in blocks::of(answer).iter().filter(|block| looks_like_call(block, request) && !is_quoted(block, request))
    {
        calls.extend(parse(block)?);
        pieces.push(answer[start..block.range.start].trim_end());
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

fn looks_like_call(block: &Block, request: &ModelRequest) -> bool {
    // Code may be a program that has such a call in it. A call of its own begins at the start of a line.
    let starts = block.text.match_indices(['{', '[', '<']).map(|(at, _)| at);
    let mut starts = starts.filter(|&at| !block.is_code || at == 0 || block.text[..at].ends_with('\n'));
    let opening = |at: usize| skeleton(&block.text[at..block.text.floor_char_boundary(at + 300)]);
    let is_example = skeleton(&block.text).contains("{example_calls:");
    let is_json_call = serde_json::from_str(&block.text).is_ok_and(|value| is_call(&value, request));
    is_json_call || starts.any(|at| opens_call(&opening(at), block.is_code, is_example, request))
}

fn names_a_tool(name: &str, request: &ModelRequest) -> bool {
    request.tools.iter().any(|tool| tool.name == name)
}

/// Whatever the order of its keys.
fn is_call(value: &Value, request: &ModelRequest) -> bool {
    let function = value.get("function").unwrap_or(value);
    let is_named = |call: &Value| call["name"].as_str().is_some_and(|name| names_a_tool(name, request));
    (is_named(function) && function.get("arguments").is_some())
        || value["tool_calls"].as_array().is_some_and(|calls| calls.iter().any(is_named))
}

/// Also true of the forms that models know from other programs. `opening` is a [`skeleton`].
fn opens_call(opening: &str, is_code: bool, is_example: bool, request: &ModelRequest) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let json = r"(?:<tool_call>|\{tool_calls:)?\[?\{(?:id:[^,]*,)?(?:name|tool):(?<name>[^,]+),(?<key>arguments|args|input|parameters):";
        Regex::new(&format!("^(?:{json}|(?:<function_calls>)?<(?:invokename|function)=(?<tag>[^>]+)>)"))
            .expect("it is valid")
    });
    // A sentence may speak of the form without a call in it.
    if opening.starts_with("{tool_calls:") && is_code {
        return true;
    }
    CALL.captures(opening).filter(|_| !is_example).is_some_and(|found| {
        let name = found.name("name").or(found.name("tag")).map_or("", |name| name.as_str());
        let has_usual_key = found.name("key").is_some_and(|key| key.as_str() == "arguments");
        names_a_tool(name, request) || (is_code && has_usual_key && request.format == Format::Text)
    })
}

/// A model that shows a file, or repeats what it was asked about, does not mean to make the calls in that.
fn is_quoted(block: &Block, request: &ModelRequest) -> bool {
    let text = if block.is_code { block.text.as_str() } else { braced(&block.text) };
    let quoted = skeleton(text);
    let mut given = request.messages.iter().filter(|message| matches!(message.role, Role::Tool | Role::User));
    given.any(|message| skeleton(&message.text).contains(&quoted))
}

/// What a sentence has from its first brace to its last.
fn braced(text: &str) -> &str {
    text.find('{').zip(text.rfind('}')).and_then(|(first, last)| text.get(first..=last)).unwrap_or(text)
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
