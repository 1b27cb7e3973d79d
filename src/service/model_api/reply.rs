//! Reads an answer as text and tool calls, and checks it against what the request asked for.

use std::sync::LazyLock;

use jsonschema::Validator;
use regex::Regex;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::blocks::{self, Block};
use super::calls::{self, Problem, WrittenCall};
use super::request::{Message, ModelRequest, Role, ToolCall, ToolChoice};
use super::schemas::{Schemas, misfit};
use crate::base::redact::shorten;

/// The assistant's message for the client. The ids of its calls are made from `session_id`.
pub fn read(answer: &str, session_id: &str, request: &ModelRequest, schemas: &Schemas) -> Result<Message, Problem> {
    let (text, written) = match request.may_call_tools() {
        true => calls::take_out(answer, request)?,
        false => (answer.to_owned(), Vec::new()),
    };
    let calls = written.into_iter().zip(1..).map(|(call, place)| {
        let arguments = checked_arguments(&call, request, schemas)?;
        Ok(ToolCall { id: ToolCall::own_id(session_id, place), name: call.name, arguments })
    });
    let calls: Vec<ToolCall> = calls.collect::<Result<_, Problem>>()?;
    check_choice(&calls, request)?;
    let text = match &schemas.format {
        Some(schema) if calls.is_empty() => checked_json(&text, schema)?,
        _ if calls.is_empty() && text.trim().is_empty() => return Err("it has neither text nor a tool call".into()),
        _ => text,
    };
    Ok(Message { calls, ..Message::new(Role::Assistant, text) })
}

/// They are given as the model wrote them, since parsing would round a large number.
fn checked_arguments(call: &WrittenCall, request: &ModelRequest, schemas: &Schemas) -> Result<String, Problem> {
    let name = shorten(&call.name, 64);
    let known = request.tools.iter().zip(&schemas.tools).find(|(tool, _)| tool.name == call.name);
    let (_, schema) = known.ok_or_else(|| {
        let names: Vec<&str> = request.tools.iter().map(|tool| tool.name.as_str()).collect();
        format!("there is no tool `{name}`, only {}", json!(names))
    })?;
    let written = call.arguments.as_deref().map_or("{}", RawValue::get);
    // Models know arguments in a string from OpenAI's API.
    let text: String = serde_json::from_str(written).unwrap_or_else(|_| written.to_owned());
    let arguments: Map<String, Value> =
        serde_json::from_str(&text).map_err(|_| format!("the arguments for `{name}` are not a JSON object"))?;
    match schema.as_ref().and_then(|schema| misfit(schema, &Value::Object(arguments))) {
        Some(why) => Err(format!("the arguments for `{name}` do not fit its schema ({why})")),
        None => Ok(without_spacing(&text)),
    }
}

fn without_spacing(json: &str) -> String {
    static STRING_OR_SPACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")|\s+"#).expect("it is valid"));
    STRING_OR_SPACE.replace_all(json, "$1").into_owned()
}

/// Cuts the text before its first stop sequence. Gives that sequence, and whether the model went on after it.
pub fn cut_at_stop<'a>(text: &mut String, stop: &'a [String]) -> Option<(&'a String, bool)> {
    let (at, sequence) = stop.iter().filter_map(|sequence| Some((text.find(sequence)?, sequence))).min()?;
    let goes_on = !text.split_off(at)[sequence.len()..].trim().is_empty();
    Some((sequence, goes_on))
}

fn check_choice(calls: &[ToolCall], request: &ModelRequest) -> Result<(), Problem> {
    match &request.tool_choice {
        _ if request.is_one_call_only && calls.len() > 1 => Err("it has more than one tool call".into()),
        ToolChoice::Required if calls.is_empty() => Err("it must have a tool call".into()),
        ToolChoice::Named(name) if calls.is_empty() || calls.iter().any(|call| call.name != *name) => {
            Err(format!("it must have a call of `{}` and of no other tool", shorten(name, 64)))
        }
        _ => Ok(()),
    }
}

/// The JSON of an answer's only code block, or of an answer that is plain text throughout.
pub fn checked_json(answer: &str, schema: &Validator) -> Result<String, Problem> {
    let (code, prose): (Vec<Block>, Vec<Block>) = blocks::of(answer).into_iter().partition(|block| block.is_code);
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
    fn a_block_of_any_language_becomes_calls() {
        let as_string = r#"{ "tool_calls": [{"id":"x","name":"read","arguments":"{\"path\":\"a\\\\b\"}"}] }"#;
        for block in
            [fenced(CALL), format!("~~~~\n{CALL}\n~~~~"), format!("```python\n{CALL}\n```\n"), fenced(as_string)]
        {
            let message = reply(&format!("Let me look.\n\n{block}"), &request()).unwrap();
            let call = ToolCall { id: "call_S_1".into(), name: "read".into(), arguments: r#"{"path":"a\\b"}"#.into() };
            assert_eq!((message.text.as_str(), message.calls), ("Let me look.", vec![call]));
        }
    }

    #[test]
    fn the_block_may_end_a_list() {
        let message = reply(&format!("1. I read it:\n\n   ```\n   {CALL}\n   ```"), &request()).unwrap();
        assert_eq!((message.text.as_str(), message.calls.len()), ("1. I read it:", 1));
    }

    #[test]
    fn every_block_is_run_in_order_and_the_text_around_is_kept() {
        let answer =
            format!("First:\n\n{}\n\nThen:\n{}\nThat should do.", fenced(CALL), fenced(&CALL.replace("read", "write")));
        let message = reply(&answer, &request()).unwrap();
        let calls: Vec<(&str, &str)> =
            message.calls.iter().map(|call| (call.id.as_str(), call.name.as_str())).collect();
        assert_eq!(calls, [("call_S_1", "read"), ("call_S_2", "write")]);
        assert_eq!(message.text, "First:\n\nThen:\n\nThat should do.");
    }

    #[test]
    fn no_call_after_a_stop_sequence_is_run() {
        let request = ModelRequest { stop: vec!["Seen:".into()], ..request() };
        let mut message = reply(&format!("{0}\n\nSeen: made up\n\n{0}", fenced(CALL)), &request).unwrap();
        cut_at_stop(&mut message.text, &request.stop);
        assert_eq!((message.text.as_str(), message.calls.len()), ("", 1));
    }

    #[test]
    fn numbers_keep_their_digits() {
        let arguments = r#"{"path":"a b","id":123456789012345678901234567890,"x":0.10}"#;
        let block = format!(r#"{{"tool_calls":[{{"name":"read","arguments":{}}}]}}"#, arguments.replace(',', ",\n  "));
        assert_eq!(reply(&fenced(&block), &request()).unwrap().calls[0].arguments, arguments);
    }

    #[test]
    fn a_call_that_is_only_shown_is_text() {
        let quoting = ModelRequest { messages: vec![Message::new(Role::Tool, format!("1: {CALL}"))], ..request() };
        for (answer, request) in [
            (fenced(&CALL.replace("tool_", "example_")), request()),
            (fenced(&format!("calls = [\n    {CALL}\n]")), request()),
            (r#"Write `{"tool_calls":[…]}`, as in {"name":"Ann","input":1}."#.into(), request()),
            (fenced(r#"{"name":"read","description":"Reads","parameters":{}}"#), request()),
            (
                fenced(CALL),
                ModelRequest { messages: vec![Message::new(Role::User, format!("What is {CALL}?"))], ..request() },
            ),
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
            (fenced(&CALL.replace("read", "erase")), request(), r#"no tool `erase`, only ["read","write"]"#),
            (fenced(r#"{"name":"erase","arguments":{}}"#), request(), "unknown field `name`"),
            (fenced(&format!(" {}", &CALL[..40])), request(), "not valid"),
            (CALL.replace("read", "erase"), request(), "not in a code block"),
            (fenced(r#"{"type":"tool_use","id":"x","name":"read","input":{}}"#), request(), "not valid"),
            (fenced(r#"[{"type":"function","function":{"name":"read","arguments":"{}"}}]"#), request(), "not valid"),
            (
                "So <invoke name=\"read\">{}</invoke>".into(),
                ModelRequest { messages: vec![Message::new(Role::User, "{}")], ..request() },
                "not in a code block",
            ),
            (fenced(r#"{"arguments":{},"name":"read"}"#), request(), "not valid"),
            (r#"I will call {"name": "read", "arguments": {}} now."#.into(), request(), "not in a code block"),
            (format!("- Step one\n- Run {CALL}"), request(), "not in a code block"),
            (
                "<tool_call>\n{\"name\":\"read\",\"arguments\":{}}\n</tool_call>".into(),
                request(),
                "not in a code block",
            ),
            (fenced("<invoke name=\"read\"></invoke>"), request(), "not valid"),
            (fenced(&format!("// The call\n{CALL}")), request(), "not valid"),
            (fenced(&CALL.replace("a\\\\b", "Run\n```\nls\n```\nit")), request(), "a backtick as"),
            (format!("{}\n\n{}", fenced(CALL), fenced(&CALL[..30])), request(), "not valid"),
            (fenced(&CALL.replace("path", "file")), request(), r#""path" is a required property"#),
            (fenced(r#"{"tool_calls":[{"name":"read","arguments":[1]}]}"#), request(), "not a JSON object"),
            (fenced(r#"{"tool_calls":[]}"#), request(), "neither text nor"),
            ("No.".into(), choosing(ToolChoice::Required), "must have a tool call"),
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
