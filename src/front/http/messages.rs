//! Anthropic's Messages API: `POST /v1/messages`.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::api::{Api, Head, named_event, with_warnings};
use super::json::{self, Field};
use super::refusal::Refusal;
use super::{App, client_tools, content, options};
use crate::base::error::Result;
use crate::service::complete::{Completed, Message, ModelRequest, Role, ToolCall, ToolChoice};

/// Claude Code starts its system text with a line for Anthropic's servers, which may change with each request.
const BILLING_LINE: &str = "x-anthropic-billing-header:";

/// The key under which a call's input is put into the body as it was written.
const WRITTEN_INPUT: &str = "written input";

pub struct Messages;

/// The parts of a body that lead to the inputs of its calls, unparsed.
#[derive(Deserialize)]
struct Written<'a> {
    #[serde(borrow, default)]
    messages: Vec<Written<'a>>,
    content: Option<&'a RawValue>,
    input: Option<&'a RawValue>,
}

/// Parsing rounds a large number. A body of another shape is left as it is, for `parse` to name its fault.
fn keep_inputs_as_written(json: &[u8], body: &mut Value) {
    let Ok(written) = serde_json::from_slice::<Written>(json) else { return };
    for (index, message) in written.messages.iter().enumerate() {
        let Some(Ok(blocks)) = message.content.map(|content| serde_json::from_str::<Vec<Written>>(content.get()))
        else {
            continue;
        };
        for (place, block) in blocks.iter().enumerate() {
            let parsed = body.pointer_mut(&format!("/messages/{index}/content/{place}")).and_then(Value::as_object_mut);
            if let (Some(parsed), Some(input)) =
                (parsed.filter(|parsed| parsed.get("type").is_some_and(|kind| kind == "tool_use")), block.input)
            {
                parsed.insert(WRITTEN_INPUT.into(), input.get().into());
            }
        }
    }
}

fn system(blocks: &Field) -> Result<Option<Message>> {
    let mut system = Message::new(Role::System, "");
    for block in content::parts(blocks)? {
        if !block.value["text"].as_str().is_some_and(|text| text.starts_with(BILLING_LINE) && !text.contains('\n')) {
            add_block(&mut system, &block)?;
        }
    }
    Ok(Some(system).filter(|system| !system.text.is_empty()))
}

/// The results of tools come as blocks of a user's message, and become messages of their own before it.
fn add_message(messages: &mut Vec<Message>, item: &Field) -> Result<()> {
    let (mut message, count_before) = (content::empty_message(item)?, messages.len());
    for block in content::parts(&item.get("content"))? {
        match block.value["type"].as_str() {
            Some("tool_result") => messages.push(tool_result(&block)?),
            _ => add_block(&mut message, &block)?,
        }
    }
    if messages.len() == count_before || !message.text.is_empty() || !message.files.is_empty() {
        messages.push(message);
    }
    Ok(())
}

fn tool_result(block: &Field) -> Result<Message> {
    let mut result = Message::new(Role::Tool, "");
    result.call_id = Some(block.get("tool_use_id").text()?.to_owned());
    result.is_error = block.get("is_error").flag()? == Some(true);
    content::parts(&block.get("content"))?.iter().try_for_each(|inner| add_block(&mut result, inner))?;
    Ok(result)
}

fn add_block(message: &mut Message, block: &Field) -> Result<()> {
    let source = block.get("source");
    match (block.value["type"].as_str(), source.value["type"].as_str()) {
        (Some("tool_use"), _) => {
            let (id, name) = (block.get("id").text()?.to_owned(), block.get("name").text()?.to_owned());
            let arguments = block
                .get(WRITTEN_INPUT)
                .optional_text()?
                .map_or_else(|| block.value["input"].to_string(), str::to_owned);
            message.calls.push(ToolCall { id, name, arguments });
        }
        (Some("document"), Some("text")) => content::add_text(message, source.get("data").text()?),
        (Some("image" | "document"), Some("base64")) => {
            let data = source.get("data");
            message.files.push(content::base64_file(&data, data.text()?, source.get("media_type").text()?, None)?);
        }
        (Some("image" | "document"), _) => {
            return Err(source.invalid("must be base64, since no address or id is fetched"));
        }
        _ => content::add_part(message, block)?,
    }
    Ok(())
}

fn tool_choice(choice: &Field) -> Result<ToolChoice> {
    let Some(choice) = choice.clone().given() else { return Ok(ToolChoice::Auto) };
    match choice.get("type").text()? {
        "auto" => Ok(ToolChoice::Auto),
        "none" => Ok(ToolChoice::None),
        "any" => Ok(ToolChoice::Required),
        "tool" => Ok(ToolChoice::Named(choice.get("name").text()?.to_owned())),
        _ => Err(choice.get("type").invalid("must be auto, any, tool or none")),
    }
}

/// The blocks of the answer. That of a call lacks its input, whose JSON stands beside it.
fn blocks(message: &Message) -> Vec<(Value, Option<&str>)> {
    let text =
        (!message.text.is_empty()).then(|| (json!({ "type": "text", "text": message.text, "citations": null }), None));
    let calls = message.calls.iter().map(|call| {
        let block = json!({ "type": "tool_use", "id": call.id, "name": call.name, "caller": { "type": "direct" } });
        (block, Some(call.arguments.as_str()))
    });
    text.into_iter().chain(calls).collect()
}

/// These two write a call's input as it is, so that its numbers keep their digits.
#[derive(Serialize)]
struct Reply<'a> {
    #[serde(flatten)]
    rest: Value,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
struct Block<'a> {
    #[serde(flatten)]
    rest: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<&'a RawValue>,
}

/// Without an answer, as a stream begins.
fn ending(answer: Option<&Completed>) -> Value {
    let reason = |answer: &Completed| match answer.stop_sequence {
        _ if !answer.message.calls.is_empty() => "tool_use",
        Some(_) => "stop_sequence",
        None => "end_turn",
    };
    let sequence = answer.and_then(|answer| answer.stop_sequence.as_ref());
    json!({ "stop_reason": answer.map(reason), "stop_sequence": sequence, "stop_details": null, "container": null })
}

fn usage(head: &Head, answer: Option<&Completed>) -> Value {
    json!({
        "input_tokens": head.input_tokens,
        "output_tokens": answer.map_or(0, |answer| answer.message.estimated_tokens()),
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
        "cache_creation": null,
        "output_tokens_details": null,
        "server_tool_use": null,
        "inference_geo": null,
        "service_tier": null,
        "speed": null,
    })
}

/// It lacks its `content`.
fn assistant(head: &Head, answer: Option<&Completed>) -> Value {
    let message = json!({
        "id": format!("msg_{}", head.session_id),
        "type": "message",
        "role": "assistant",
        "model": head.model,
        "diagnostics": null,
        "usage": usage(head, answer),
    });
    json::merged(message, ending(answer))
}

/// A block starts empty, and gets all of its content in one delta.
fn block_events(index: usize, (mut block, input): (Value, Option<&str>)) -> String {
    let delta = match input {
        None => json!({ "type": "text_delta", "text": std::mem::replace(&mut block["text"], json!("")) }),
        Some(input) => {
            block["input"] = json!({});
            json!({ "type": "input_json_delta", "partial_json": input })
        }
    };
    named_event("content_block_start", json!({ "index": index, "content_block": block }))
        + &named_event("content_block_delta", json!({ "index": index, "delta": delta }))
        + &named_event("content_block_stop", json!({ "index": index }))
}

impl Api for Messages {
    async fn resolve(_: &App, json: &[u8], body: &mut Value) -> Result<()> {
        keep_inputs_as_written(json, body);
        Ok(())
    }

    fn parse(body: &Field) -> Result<(Self, ModelRequest)> {
        let mut messages = Vec::from_iter(system(&body.get("system"))?);
        body.get("messages").items()?.iter().try_for_each(|item| add_message(&mut messages, item))?;
        options::refuse_no_tokens(&body.get("max_tokens"))?;
        options::refuse(&body.get("mcp_servers"), |servers| *servers != json!([]))?;
        options::refuse(&body.get("container"), |_| true)?;
        let (mut tools, mut hosted) = (Vec::new(), Vec::new());
        for declared in body.get("tools").items()? {
            match client_tools::of_anthropic(&declared)? {
                Some(tool) => tools.push(tool),
                None => hosted.push(declared),
            }
        }
        let format = body.get("output_config").get("format").given().unwrap_or(body.get("output_format"));
        let mut request = ModelRequest {
            messages,
            tools,
            tool_choice: tool_choice(&body.get("tool_choice"))?,
            is_one_call_only: body.get("tool_choice").get("disable_parallel_tool_use").flag()? == Some(true),
            format: options::format(&format)?,
            stop: options::stop(&body.get("stop_sequences"))?,
            effort: options::effort(&body.get("output_config").get("effort"))?,
            ..ModelRequest::default()
        };
        options::add_hosted_tools(&mut request, &hosted)?;
        Ok((Self, request))
    }

    fn reply(&self, head: &Head, completed: &Completed) -> Result<String, serde_json::Error> {
        let mut content = Vec::new();
        for (rest, input) in blocks(&completed.message) {
            content.push(Block { rest, input: input.map(serde_json::from_str).transpose()? });
        }
        serde_json::to_string(&Reply { rest: with_warnings(assistant(head, Some(completed)), completed), content })
    }

    fn opening(&mut self, head: &Head) -> String {
        named_event(
            "message_start",
            json!({ "message": json::merged(assistant(head, None), json!({ "content": [] })) }),
        )
    }

    fn keep_alive(&mut self, _: &Head) -> String {
        named_event("ping", json!({}))
    }

    fn closing(&mut self, head: &Head, completed: &Completed) -> String {
        let blocks = blocks(&completed.message).into_iter().enumerate();
        let content: String = blocks.map(|(at, block)| block_events(at, block)).collect();
        let end = json!({ "delta": ending(Some(completed)), "usage": usage(head, Some(completed)) });
        content + &named_event("message_delta", with_warnings(end, completed)) + &named_event("message_stop", json!({}))
    }

    fn too_long(tokens: usize, most: usize) -> String {
        format!("prompt is too long: {tokens} tokens > {most} maximum.")
    }

    fn failure(&mut self, _: &Head, refusal: &Refusal) -> String {
        named_event("error", refusal.body())
    }
}
