//! Reads an answer as text and tool calls, and checks it against what the request asked for.

use jsonschema::Validator;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::request::{Message, ModelRequest, Role, ToolCall, ToolChoice};
use super::schemas::{Schemas, misfit};
use crate::base::redact::shorten;

/// Why an answer cannot be used, in words for the model.
pub type Problem = String;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallBlock {
    tool_calls: Vec<WrittenCall>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCall {
    name: String,
    arguments: Option<Value>,
    // Models copy these two from a transcript. Any other key may be the arguments under a wrong name.
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
    #[serde(rename = "type")]
    _type: Option<IgnoredAny>,
}

/// A block of an answer that is inside no other but a list.
struct Block {
    start: usize,
    is_code: bool,
    /// Markdown's escapes are taken out of it.
    text: String,
    /// It has emphasis or a link, so the page has dropped some of the characters that the model wrote.
    has_markup: bool,
}

fn blocks(answer: &str) -> Vec<Block> {
    let (mut blocks, mut depth): (Vec<Block>, usize) = (Vec::new(), 0);
    for (event, range) in Parser::new(answer).into_offset_iter() {
        if matches!(event, Event::Start(Tag::List(_) | Tag::Item) | Event::End(TagEnd::List(_) | TagEnd::Item)) {
            continue;
        }
        let is_code = matches!(event, Event::Start(Tag::CodeBlock(_)));
        match (blocks.last_mut().filter(|_| depth > 0), &event) {
            (None, _) => blocks.push(Block { start: range.start, is_code, text: String::new(), has_markup: false }),
            (Some(block), Event::Text(text)) => block.text += text,
            (Some(block), Event::SoftBreak | Event::HardBreak) => block.text.push('\n'),
            (Some(_), Event::End(_)) => {}
            (Some(block), _) => block.has_markup = true,
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    blocks
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Also true of a broken one, which must not pass for text.
fn is_call_block(block: &Block, request: &ModelRequest) -> bool {
    let names_a_tool = |call: &Value| request.tools.iter().any(|tool| call["name"] == tool.name);
    let has_call = |value: Value| value["tool_calls"].as_array().is_some_and(|calls| calls.iter().any(names_a_tool));
    without_spaces(&block.text).replace(['"', '\'', '“', '”'], "").starts_with("{tool_calls:")
        || serde_json::from_str(&block.text).is_ok_and(has_call)
}

/// A model that shows a file to the user does not mean to make the calls that the file holds.
fn quotes_a_result(block: &Block, request: &ModelRequest) -> bool {
    // A result that is JSON itself holds the block with escapes.
    let plain = |text: &str| {
        without_spaces(
            &["\\n", "\\r", "\\t", "\\"].iter().fold(text.to_owned(), |text, escape| text.replace(escape, "")),
        )
    };
    let quoted = plain(&block.text);
    request.messages.iter().any(|message| message.role == Role::Tool && plain(&message.text).contains(&quoted))
}

/// The assistant's message for the client. The ids of its calls are made from `session_id`.
pub fn read(answer: &str, session_id: &str, request: &ModelRequest, schemas: &Schemas) -> Result<Message, Problem> {
    let is_call =
        |block: &Block| request.may_call_tools() && is_call_block(block, request) && !quotes_a_result(block, request);
    let (text, written) = match blocks(answer).pop().filter(is_call) {
        Some(block) => (answer[..block.start].trim_end(), parse_calls(&block)?),
        None => (answer, Vec::new()),
    };
    let calls = written.into_iter().zip(1..).map(|(call, place)| {
        let arguments = checked_arguments(&call, request, schemas)?;
        Ok(ToolCall { id: format!("call_{session_id}_{place}"), name: call.name, arguments })
    });
    let calls: Vec<ToolCall> = calls.collect::<Result<_, Problem>>()?;
    check_choice(&calls, request)?;
    let text = match &schemas.format {
        Some(schema) if calls.is_empty() => checked_json(text, schema)?,
        _ if calls.is_empty() && text.trim().is_empty() => return Err("it has neither text nor a tool call".into()),
        _ => text.to_owned(),
    };
    Ok(Message { calls, ..Message::new(Role::Assistant, text) })
}

fn parse_calls(block: &Block) -> Result<Vec<WrittenCall>, Problem> {
    // Outside a code block the page drops backslashes, which would change the arguments.
    if !block.is_code {
        return Err("the tool calls are not in a code block".into());
    }
    let parsed: Result<CallBlock, _> = serde_json::from_str(&block.text);
    let invalid = |cause| format!("the block of tool calls is not valid ({})", shorten(&format!("{cause}"), 200));
    parsed.map(|block| block.tool_calls).map_err(invalid)
}

fn checked_arguments(call: &WrittenCall, request: &ModelRequest, schemas: &Schemas) -> Result<Value, Problem> {
    let name = shorten(&call.name, 64);
    let known = request.tools.iter().zip(&schemas.tools).find(|(tool, _)| tool.name == call.name);
    let (_, schema) = known.ok_or_else(|| format!("there is no tool `{name}`"))?;
    let arguments: Result<Map<String, Value>, _> = match &call.arguments {
        None => Ok(Map::new()),
        // Models know this form from OpenAI's API.
        Some(Value::String(text)) => serde_json::from_str(text),
        Some(other) => Map::deserialize(other),
    };
    let arguments = Value::Object(arguments.map_err(|_| format!("the arguments for `{name}` are not a JSON object"))?);
    match misfit(schema, &arguments) {
        Some(why) => Err(format!("the arguments for `{name}` do not fit its schema ({why})")),
        None => Ok(arguments),
    }
}

fn check_choice(calls: &[ToolCall], request: &ModelRequest) -> Result<(), Problem> {
    match &request.tool_choice {
        _ if request.is_one_call_only && calls.len() > 1 => Err("it has more than one tool call".into()),
        ToolChoice::Required if calls.is_empty() => Err("it must end with a tool call".into()),
        ToolChoice::Named(name) if calls.is_empty() || calls.iter().any(|call| call.name != *name) => {
            Err(format!("it must end with a call of `{}` and of no other tool", shorten(name, 64)))
        }
        _ => Ok(()),
    }
}

/// The JSON of an answer's only code block, or of an answer that is plain text throughout.
fn checked_json(answer: &str, schema: &Validator) -> Result<String, Problem> {
    let (code, prose): (Vec<Block>, Vec<Block>) = blocks(answer).into_iter().partition(|block| block.is_code);
    let text = match (code.as_slice(), prose.as_slice()) {
        ([block], _) => block.text.trim(),
        ([], [block]) if !block.has_markup && !block.text.contains('\\') => block.text.trim(),
        _ => return Err("it is not one code block of JSON".into()),
    };
    let value = serde_json::from_str(text).map_err(|cause| format!("it is not valid JSON ({cause})"))?;
    misfit(schema, &value).map_or(Ok(text.to_owned()), |why| Err(format!("its JSON does not fit the schema ({why})")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::request::{Format, Tool};
    use super::super::schemas::MOST_OBJECTS;
    use super::*;

    const CALL: &str = r#"{"tool_calls":[{"name":"read","arguments":{"path":"a\\b"}}]}"#;

    fn request() -> ModelRequest {
        let parameters =
            json!({ "type": "object", "properties": { "path": { "type": "string" } }, "required": ["path"] });
        let tool = |name: &str| Tool { name: name.into(), description: String::new(), parameters: parameters.clone() };
        ModelRequest { tools: vec![tool("read"), tool("write")], ..ModelRequest::default() }
    }

    fn fenced(code: &str) -> String {
        format!("```json\n{code}\n```")
    }

    fn reply(answer: &str, request: &ModelRequest) -> Result<Message, Problem> {
        read(answer, "S", request, &Schemas::of(request).unwrap())
    }

    #[test]
    fn a_last_block_of_any_language_becomes_calls() {
        let as_string = r#"{ "tool_calls": [{"id":"x","name":"read","arguments":"{\"path\":\"a\\\\b\"}"}] }"#;
        for block in
            [fenced(CALL), format!("~~~~\n{CALL}\n~~~~"), format!("```python\n{CALL}\n```\n"), fenced(as_string)]
        {
            let message = reply(&format!("Let me look.\n\n{block}"), &request()).unwrap();
            let call = ToolCall { id: "call_S_1".into(), name: "read".into(), arguments: json!({ "path": "a\\b" }) };
            assert_eq!((message.text.as_str(), message.calls), ("Let me look.", vec![call]));
        }
    }

    #[test]
    fn the_block_may_end_a_list() {
        let message = reply(&format!("1. I read it:\n\n   ```\n   {CALL}\n   ```"), &request()).unwrap();
        assert_eq!((message.text.as_str(), message.calls.len()), ("1. I read it:", 1));
    }

    #[test]
    fn anywhere_else_such_a_block_is_text() {
        let quoting = ModelRequest { messages: vec![Message::new(Role::Tool, format!("1: {CALL}"))], ..request() };
        for (answer, request) in [
            (format!("{}\n\nThat is how a call looks.", fenced(CALL)), request()),
            (fenced(&format!(r#"{{"message":{CALL}}}"#)), request()),
            (fenced(CALL), ModelRequest::default()),
            (fenced(CALL), ModelRequest { tool_choice: ToolChoice::None, ..request() }),
            (format!("The file says:\n\n{}", fenced(&CALL.replace(':', ": "))), quoting),
        ] {
            assert_eq!(reply(&answer, &request), Ok(Message::new(Role::Assistant, answer)));
        }
    }

    #[test]
    fn a_block_is_quoted_also_from_a_result_that_is_json() {
        let answer = fenced(&CALL.replace(':', ":\n\t"));
        let once = json!({ "body": answer }).to_string();
        for result in [json!([once]).to_string(), once] {
            let request = ModelRequest { messages: vec![Message::new(Role::Tool, result)], ..request() };
            assert_eq!(reply(&answer, &request), Ok(Message::new(Role::Assistant, &answer)));
        }
    }

    #[test]
    fn a_call_that_cannot_be_made_is_a_problem() {
        let choosing = |tool_choice| ModelRequest { tool_choice, ..request() };
        let twice = CALL.replace("}}]", r#"}},{"name":"read","arguments":{"path":"c"}}]"#);
        for (answer, request, words) in [
            (fenced(&CALL[..CALL.len() - 1]), request(), "not valid"),
            (fenced(&CALL.replace('"', "'")), request(), "not valid"),
            (CALL.replace('_', "\\_"), request(), "not in a code block"),
            (fenced(&CALL.replace("arguments", "parameters")), request(), "unknown field `parameters`"),
            (fenced(&CALL.replacen('{', r#"{"thought":"x","#, 1)), request(), "unknown field `thought`"),
            (fenced(&CALL.replace("read", "erase")), request(), "no tool `erase`"),
            (fenced(&CALL.replace("path", "file")), request(), r#""path" is a required property"#),
            (fenced(r#"{"tool_calls":[{"name":"read","arguments":[1]}]}"#), request(), "not a JSON object"),
            (fenced(r#"{"tool_calls":[]}"#), request(), "neither text nor"),
            ("No.".into(), choosing(ToolChoice::Required), "must end with a tool call"),
            (fenced(CALL), choosing(ToolChoice::Named("write".into())), "call of `write`"),
            (fenced(&twice), ModelRequest { is_one_call_only: true, ..request() }, "more than one"),
        ] {
            let problem = reply(&answer, &request).unwrap_err();
            assert!(problem.contains(words), "{answer}: {problem}");
        }
    }

    #[test]
    fn json_is_given_without_its_fence_and_only_if_it_fits() {
        let request = ModelRequest { format: Format::Json(json!({ "required": ["a_b"] })), ..ModelRequest::default() };
        let text = |answer: &str| reply(answer, &request).map(|message| message.text);
        assert_eq!(text(&format!("Here:\n\n{}", fenced(r#"{"a_b":1}"#))).unwrap(), r#"{"a_b":1}"#);
        assert_eq!(text(r#"{"a\_b":\[1\]}"#).unwrap(), r#"{"a_b":[1]}"#);
        for answer in [fenced("{}"), fenced("{"), r#"{"a_b":"*x*"}"#.into(), [fenced("1"), fenced("2")].join("\n\n")] {
            assert!(text(&answer).is_err(), "{answer}");
        }
    }

    #[test]
    fn a_schema_can_name_no_file_or_address_and_cannot_loop() {
        let format = |schema| ModelRequest { format: Format::Json(schema), ..ModelRequest::default() };
        for target in ["file:///nowhere/schema.json", "https://schemas.invalid/a.json"] {
            assert!(Schemas::of(&format(json!({ "$ref": target }))).is_err());
        }
        let looping =
            json!({ "$defs": { "a": { "allOf": [{ "$ref": "#" }] } }, "$ref": "#/$defs/a", "type": "object" });
        assert!(reply(&fenced("1"), &format(looping)).is_err());
        let chain = move |length: usize| {
            let link = |at: usize| (at.to_string(), json!({ "allOf": [{ "$ref": format!("#/$defs/{}", at + 1) }] }));
            let links: Map<String, Value> = (0..length).map(link).chain([(length.to_string(), json!(true))]).collect();
            format(json!({ "$ref": "#/$defs/0", "$defs": links }))
        };
        assert!(Schemas::of(&chain(MOST_OBJECTS)).is_err());
        // A test's thread has less stack than the one that validates.
        let longest = std::thread::Builder::new()
            .stack_size(8 << 20)
            .spawn(move || reply(&fenced("1"), &chain(MOST_OBJECTS / 2 - 1)));
        assert!(longest.unwrap().join().unwrap().is_ok());
    }
}
