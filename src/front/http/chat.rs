//! OpenAI's Chat Completions API: `POST /v1/chat/completions`.

use serde_json::{Value, json};

use super::api::{Api, Head, event, named_event, with_warnings};
use super::content;
use super::json::Field;
use super::refusal::Refusal;
use crate::base::caller::Progress;
use crate::base::error::Result;
use crate::service::complete::{Completed, Message, ModelRequest, ToolCall};

pub struct Chat {
    is_usage_streamed: bool,
}

fn message(item: &Field) -> Result<Message> {
    let mut message = content::empty_message(item)?;
    content::add_content(&mut message, &item.get("content"))?;
    content::add_content(&mut message, &item.get("refusal"))?;
    message.call_id = item.get("tool_call_id").optional_text()?.map(str::to_owned);
    for call in item.get("tool_calls").items()? {
        message.calls.push(content::tool_call(&call.get("id"), &call.get("function"))?);
    }
    if let Some(older_form) = item.get("function_call").given() {
        message.calls.push(content::tool_call(&older_form.get("id"), &older_form)?);
    }
    Ok(message)
}

fn assistant(message: &Message) -> Value {
    let call = |ToolCall { id, name, arguments }: &ToolCall| json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
    let mut assistant = json!({ "role": "assistant", "content": Some(&message.text).filter(|text| !text.is_empty()) });
    if !message.calls.is_empty() {
        assistant["tool_calls"] = message.calls.iter().map(call).collect();
    }
    assistant
}

fn finish_reason(message: &Message) -> &'static str {
    if message.calls.is_empty() { "stop" } else { "tool_calls" }
}

fn usage(head: &Head, message: &Message) -> Value {
    let (input, output) = (head.input_tokens, message.estimated_tokens());
    json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output })
}

fn completion(head: &Head, object: &str, choices: Value) -> Value {
    let id = format!("chatcmpl-{}", head.session_id);
    json!({ "id": id, "object": object, "created": head.created, "model": head.model, "choices": choices })
}

fn chunk(head: &Head, delta: Value, finish_reason: Option<&str>) -> Value {
    completion(head, "chat.completion.chunk", json!([{ "index": 0, "delta": delta, "finish_reason": finish_reason }]))
}

impl Api for Chat {
    fn parse(body: &Field) -> Result<(Self, ModelRequest)> {
        if let Some(older_form) = body.get("functions").given() {
            return Err(older_form.invalid("is no longer the way to declare tools; send `tools`"));
        }
        content::refuse(&body.get("n"), |n| n != 1)?;
        content::refuse(&body.get("logprobs"), |wanted| wanted != false)?;
        content::refuse(&body.get("top_logprobs"), |count| count != 0)?;
        content::refuse(&body.get("audio"), |_| true)?;
        content::refuse(&body.get("modalities"), |kinds| {
            kinds.as_array().is_some_and(|all| all.contains(&json!("audio")))
        })?;
        let functions = body.get("tools").items()?.into_iter().filter(|tool| tool.value["type"] == "function");
        let mut tools =
            functions.map(|tool| content::tool(&tool.get("function"), "parameters")).collect::<Result<_>>()?;
        let request = ModelRequest {
            messages: body.get("messages").items()?.iter().map(message).collect::<Result<_>>()?,
            tool_choice: content::tool_choice(&body.get("tool_choice"), &mut tools)?,
            tools,
            is_one_call_only: body.get("parallel_tool_calls").flag()? == Some(false),
            format: content::format(&body.get("response_format"))?,
            ..ModelRequest::default()
        };
        let is_usage_streamed = body.get("stream_options").get("include_usage").flag()? == Some(true);
        Ok((Self { is_usage_streamed }, request))
    }

    fn reply(&self, head: &Head, completed: &Completed) -> Value {
        let message = &completed.message;
        let choice = json!({ "index": 0, "message": assistant(message), "logprobs": null, "finish_reason": finish_reason(message) });
        let mut reply = completion(head, "chat.completion", json!([choice]));
        reply["usage"] = usage(head, message);
        with_warnings(reply, completed)
    }

    fn opening(&mut self, head: &Head) -> String {
        let line = format!("web-ai: session {}\n", head.session_id);
        event(&chunk(head, json!({ "role": "assistant", "reasoning_content": line }), None))
    }

    /// Some clients count only text and reasoning as signs of life.
    fn keep_alive(&mut self, head: &Head, progress: &Progress) -> String {
        event(&chunk(head, json!({ "reasoning_content": format!("web-ai: {progress}\n") }), None))
    }

    fn closing(&mut self, head: &Head, completed: &Completed) -> String {
        let mut delta = assistant(&completed.message);
        let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
        calls.enumerate().for_each(|(index, call)| call["index"] = index.into());
        let finish = chunk(head, json!({}), Some(finish_reason(&completed.message)));
        let mut events = event(&chunk(head, delta, None)) + &event(&with_warnings(finish, completed));
        if self.is_usage_streamed {
            let mut last = completion(head, "chat.completion.chunk", json!([]));
            last["usage"] = usage(head, &completed.message);
            events += &event(&last);
        }
        events + "data: [DONE]\n\n"
    }

    fn failure(&mut self, _: &Head, refusal: &Refusal) -> String {
        named_event("error", refusal.body())
    }
}
