//! Anthropic's Messages API: `POST /v1/messages`.

use serde_json::{Value, json};

use super::api::{Api, Head, named_event, with_warnings};
use super::content;
use super::json::Field;
use super::refusal::Refusal;
use crate::base::caller::Progress;
use crate::base::error::Result;
use crate::service::complete::{Completed, Message, ModelRequest, Role, ToolCall, ToolChoice};

/// Claude Code starts its system text with a line for Anthropic's servers, which may change with each request.
const BILLING_LINE: &str = "x-anthropic-billing-header:";

pub struct Messages;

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
            message.calls.push(ToolCall { id, name, arguments: block.value["input"].clone() });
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

fn blocks(message: &Message) -> Vec<Value> {
    let text = (!message.text.is_empty()).then(|| json!({ "type": "text", "text": message.text }));
    let call =
        |call: &ToolCall| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments });
    text.into_iter().chain(message.calls.iter().map(call)).collect()
}

fn stop_reason(message: &Message) -> &'static str {
    if message.calls.is_empty() { "end_turn" } else { "tool_use" }
}

/// Without `answer`, as a stream begins.
fn assistant(head: &Head, answer: Option<&Message>) -> Value {
    json!({
        "id": format!("msg_{}", head.session_id),
        "type": "message",
        "role": "assistant",
        "model": head.model,
        "content": answer.map(blocks).unwrap_or_default(),
        "stop_reason": answer.map(stop_reason),
        "stop_sequence": null,
        "usage": { "input_tokens": head.input_tokens, "output_tokens": answer.map_or(0, Message::estimated_tokens) },
    })
}

/// A block starts empty, and gets all of its content in one delta.
fn block_events(index: usize, mut block: Value) -> String {
    let delta = match block["type"] == "text" {
        true => json!({ "type": "text_delta", "text": std::mem::replace(&mut block["text"], json!("")) }),
        false => {
            let input = std::mem::replace(&mut block["input"], json!({}));
            json!({ "type": "input_json_delta", "partial_json": input.to_string() })
        }
    };
    named_event("content_block_start", json!({ "index": index, "content_block": block }))
        + &named_event("content_block_delta", json!({ "index": index, "delta": delta }))
        + &named_event("content_block_stop", json!({ "index": index }))
}

impl Api for Messages {
    fn parse(body: &Field) -> Result<(Self, ModelRequest)> {
        let mut messages = Vec::from_iter(system(&body.get("system"))?);
        body.get("messages").items()?.iter().try_for_each(|item| add_message(&mut messages, item))?;
        // Those without a schema are Anthropic's own.
        let tools = body.get("tools").items()?.into_iter().filter(|tool| !tool.value["input_schema"].is_null());
        let format = body.get("output_config").get("format").given().unwrap_or(body.get("output_format"));
        let request = ModelRequest {
            messages,
            tools: tools.map(|tool| content::tool(&tool, "input_schema")).collect::<Result<_>>()?,
            tool_choice: tool_choice(&body.get("tool_choice"))?,
            is_one_call_only: body.get("tool_choice").get("disable_parallel_tool_use").flag()? == Some(true),
            format: content::format(&format)?,
            ..ModelRequest::default()
        };
        Ok((Self, request))
    }

    fn reply(&self, head: &Head, completed: &Completed) -> Value {
        with_warnings(assistant(head, Some(&completed.message)), completed)
    }

    fn opening(&mut self, head: &Head) -> String {
        named_event("message_start", json!({ "message": assistant(head, None) }))
    }

    fn keep_alive(&mut self, _: &Head, _: &Progress) -> String {
        named_event("ping", json!({}))
    }

    fn closing(&mut self, _: &Head, completed: &Completed) -> String {
        let message = &completed.message;
        let content: String =
            blocks(message).into_iter().enumerate().map(|(at, block)| block_events(at, block)).collect();
        let delta = json!({ "stop_reason": stop_reason(message), "stop_sequence": null });
        let end = json!({ "delta": delta, "usage": { "output_tokens": message.estimated_tokens() } });
        content + &named_event("message_delta", with_warnings(end, completed)) + &named_event("message_stop", json!({}))
    }

    fn failure(&mut self, _: &Head, refusal: &Refusal) -> String {
        named_event("error", refusal.body())
    }
}
