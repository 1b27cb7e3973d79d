//! OpenAI's Responses API: `POST /v1/responses`. Nothing is kept for a client, so each request has all of its history.

use std::collections::HashMap;

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::api::{Api, Head, named_event, with_warnings};
use super::content;
use super::json::Field;
use super::refusal::Refusal;
use crate::base::caller::Progress;
use crate::base::error::Result;
use crate::service::complete::{Completed, Message, ModelRequest, Role, Tool, ToolCall};

#[derive(Default)]
pub struct Responses {
    /// How the client declared each tool, by the name that the model knows it by.
    declared: HashMap<String, Declared>,
    events_sent: usize,
}

struct Declared {
    namespace: Option<String>,
    name: String,
    /// It takes free text, which the model passes as the argument `input`.
    is_custom: bool,
}

fn full_name(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}.{name}"))
}

fn add_item(messages: &mut Vec<Message>, item: &Field) -> Result<()> {
    let mut message = Message::new(Role::Assistant, "");
    match item.get("type").optional_text()?.unwrap_or("message") {
        "message" => {
            message = content::empty_message(item)?;
            content::add_content(&mut message, &item.get("content"))?;
        }
        kind @ ("function_call" | "custom_tool_call") => {
            let mut call = content::tool_call(&item.get("call_id"), item)?;
            call.name = full_name(item.get("namespace").optional_text()?, &call.name);
            if kind == "custom_tool_call" {
                call.arguments = json!({ "input": item.get("input").text()? });
            }
            message.calls.push(call);
        }
        "function_call_output" | "custom_tool_call_output" => {
            (message.role, message.call_id) = (Role::Tool, Some(item.get("call_id").text()?.to_owned()));
            content::add_content(&mut message, &item.get("output"))?;
        }
        "reasoning" => return Ok(()),
        // What a hosted tool did in an earlier answer.
        kind if kind.ends_with("_call") => message.text = item.value.to_string(),
        kind if kind.ends_with("_output") => message = Message::new(Role::Tool, item.value.to_string()),
        _ => return Err(item.get("type").invalid("names an item that only OpenAI can read; send its content")),
    }
    // One answer is several items here.
    match messages.last_mut().filter(|last| last.role == Role::Assistant && message.role == Role::Assistant) {
        Some(answer) => {
            content::add_text(answer, &message.text);
            answer.calls.append(&mut message.calls);
        }
        None => messages.push(message),
    }
    Ok(())
}

impl Responses {
    /// Hosted tools are left out.
    fn add_tools(&mut self, tools: &mut Vec<Tool>, list: &Field, namespace: Option<&str>) -> Result<()> {
        for item in list.items()? {
            match item.get("type").text()? {
                "namespace" => self.add_tools(tools, &item.get("tools"), Some(item.get("name").text()?))?,
                kind @ ("function" | "custom") => {
                    let (mut tool, is_custom) = (content::tool(&item, "parameters")?, kind == "custom");
                    if is_custom {
                        let grammar = item.get("format").get("definition").optional_text()?.unwrap_or("Free text");
                        let input = json!({ "type": "string", "description": grammar });
                        tool.parameters =
                            json!({ "type": "object", "properties": { "input": input }, "required": ["input"] });
                    }
                    let declared = Declared { namespace: namespace.map(str::to_owned), name: tool.name, is_custom };
                    tool.name = full_name(namespace, &declared.name);
                    self.declared.insert(tool.name.clone(), declared);
                    tools.push(tool);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn call_item(&self, call: &ToolCall) -> Value {
        let declared = self.declared.get(&call.name);
        let mut item = match declared.is_some_and(|declared| declared.is_custom) {
            true => json!({ "type": "custom_tool_call", "input": call.arguments["input"] }),
            false => json!({ "type": "function_call", "arguments": call.arguments.to_string() }),
        };
        (item["id"], item["call_id"]) = (format!("fc_{}", call.id).into(), call.id.as_str().into());
        (item["name"], item["status"]) = (json!(declared.map_or(&call.name, |its| &its.name)), "completed".into());
        if let Some(namespace) = declared.and_then(|declared| declared.namespace.as_deref()) {
            item["namespace"] = namespace.into();
        }
        item
    }

    fn output(&self, head: &Head, message: &Message) -> Vec<Value> {
        let text = (!message.text.is_empty()).then(|| {
            let (id, part) = (format!("msg_{}", head.session_id), text_part(&message.text));
            json!({ "type": "message", "id": id, "role": "assistant", "status": "completed", "content": [part] })
        });
        text.into_iter().chain(message.calls.iter().map(|call| self.call_item(call))).collect()
    }

    fn event(&mut self, name: &str, mut data: Value) -> String {
        data["sequence_number"] = self.events_sent.into();
        self.events_sent += 1;
        named_event(&format!("response.{name}"), data)
    }

    /// An item is added empty, gets all of its content in one delta, and is then given whole.
    fn item_events(&mut self, index: usize, item: &Value) -> String {
        let (mut empty, text) = (item.clone(), &item["content"][0]["text"]);
        let filling = match item["type"].as_str() {
            Some("message") => {
                empty["content"] = json!([]);
                vec![
                    ("content_part.added", json!({ "content_index": 0, "part": text_part("") })),
                    ("output_text.delta", json!({ "content_index": 0, "delta": text, "logprobs": [] })),
                    ("output_text.done", json!({ "content_index": 0, "text": text, "logprobs": [] })),
                    ("content_part.done", json!({ "content_index": 0, "part": item["content"][0] })),
                ]
            }
            Some("function_call") => {
                empty["arguments"] = "".into();
                vec![
                    ("function_call_arguments.delta", json!({ "delta": item["arguments"] })),
                    ("function_call_arguments.done", json!({ "name": item["name"], "arguments": item["arguments"] })),
                ]
            }
            _ => Vec::new(),
        };
        empty["status"] = "in_progress".into();
        let mut events = self.event("output_item.added", json!({ "output_index": index, "item": empty }));
        for (name, mut data) in filling {
            (data["output_index"], data["item_id"]) = (index.into(), item["id"].clone());
            events += &self.event(name, data);
        }
        events + &self.event("output_item.done", json!({ "output_index": index, "item": item }))
    }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [] })
}

fn response(head: &Head, status: &str) -> Value {
    json!({
        "id": format!("resp_{}", head.session_id),
        "object": "response",
        "created_at": head.created,
        "model": head.model,
        "status": status,
        "error": null,
        "output": [],
    })
}

impl Api for Responses {
    fn parse(body: &Field) -> Result<(Self, ModelRequest)> {
        for kept in ["previous_response_id", "conversation", "prompt"] {
            if let Some(field) = body.get(kept).given() {
                return Err(field.invalid("names what this server does not keep; send the whole history as `input`"));
            }
        }
        content::refuse(&body.get("top_logprobs"), |count| count != 0)?;
        let instructions = body.get("instructions").optional_text()?.filter(|text| !text.is_empty());
        let mut messages = Vec::from_iter(instructions.map(|text| Message::new(Role::System, text)));
        for item in content::parts(&body.get("input"))? {
            match item.value {
                Value::String(prompt) => messages.push(Message::new(Role::User, prompt)),
                _ => add_item(&mut messages, &item)?,
            }
        }
        let (mut api, mut tools) = (Self::default(), Vec::new());
        api.add_tools(&mut tools, &body.get("tools"), None)?;
        let request = ModelRequest {
            messages,
            tool_choice: content::tool_choice(&body.get("tool_choice"), &mut tools)?,
            tools,
            is_one_call_only: body.get("parallel_tool_calls").flag()? == Some(false),
            format: content::format(&body.get("text").get("format"))?,
            ..ModelRequest::default()
        };
        Ok((api, request))
    }

    fn reply(&self, head: &Head, completed: &Completed) -> Value {
        let (input, output) = (head.input_tokens, completed.message.estimated_tokens());
        let mut reply = response(head, "completed");
        reply["output"] = self.output(head, &completed.message).into();
        reply["usage"] = json!({
            "input_tokens": input,
            "input_tokens_details": { "cached_tokens": 0 },
            "output_tokens": output,
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": input + output,
        });
        with_warnings(reply, completed)
    }

    fn opening(&mut self, head: &Head) -> String {
        self.event("created", json!({ "response": response(head, "in_progress") }))
    }

    fn keep_alive(&mut self, head: &Head, _: &Progress) -> String {
        self.event("in_progress", json!({ "response": response(head, "in_progress") }))
    }

    fn closing(&mut self, head: &Head, completed: &Completed) -> String {
        let items = self.output(head, &completed.message);
        let events: String = items.iter().enumerate().map(|(index, item)| self.item_events(index, item)).collect();
        events + &self.event("completed", json!({ "response": self.reply(head, completed) }))
    }

    /// Codex goes by `code` to decide on a retry, so that is OpenAI's here and ours is `errorCode`.
    fn failure(&mut self, head: &Head, refusal: &Refusal) -> String {
        let mut error = refusal.body()["error"].take();
        error["errorCode"] = error["code"].take();
        error["code"] = match refusal.status {
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_exceeded".into(),
            _ if refusal.can_be_retried() => "server_error".into(),
            _ => "invalid_prompt".into(),
        };
        let mut failed = response(head, "failed");
        failed["error"] = error;
        self.event("failed", json!({ "response": failed }))
    }
}
