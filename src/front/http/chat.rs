//! OpenAI's Chat Completions API: `POST /v1/chat/completions`.

use std::time::Duration;

use serde_json::{Value, json};

use super::api::{Api, Head, KEEP_ALIVE_INTERVAL, event, named_event, with_warnings};
use super::json::Field;
use super::refusal::Refusal;
use super::{client_tools, content, options};
use crate::base::error::Result;
use crate::service::complete::{Completed, Message, ModelRequest, ToolCall};

/// DeepSeek Harness gives up after five minutes without text or reasoning.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);

pub struct Chat {
    is_usage_streamed: bool,
    /// The names of the tools that take free text.
    custom_tools: Vec<String>,
    silent_for: Duration,
}

fn message(item: &Field) -> Result<Message> {
    let mut message = content::empty_message(item)?;
    content::add_content(&mut message, &item.get("content"))?;
    content::add_content(&mut message, &item.get("refusal"))?;
    message.call_id = item.get("tool_call_id").optional_text()?.map(str::to_owned);
    for call in item.get("tool_calls").items()? {
        message.calls.push(match call.get("custom").given() {
            Some(custom) => content::custom_call(&call.get("id"), &custom)?,
            None => content::tool_call(&call.get("id"), &call.get("function"))?,
        });
    }
    if let Some(older_form) = item.get("function_call").given() {
        message.calls.push(content::tool_call(&older_form.get("id"), &older_form)?);
    }
    Ok(message)
}

impl Chat {
    fn call(&self, call: &ToolCall) -> Value {
        let ToolCall { id, name, arguments } = call;
        match self.custom_tools.contains(name) {
            true => {
                json!({ "id": id, "type": "custom", "custom": { "name": name, "input": call.parsed_arguments()["input"] } })
            }
            false => json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } }),
        }
    }

    fn assistant(&self, message: &Message) -> Value {
        let text = Some(&message.text).filter(|text| !text.is_empty() || message.calls.is_empty());
        let mut assistant = json!({ "role": "assistant", "content": text, "refusal": null });
        if !message.calls.is_empty() {
            assistant["tool_calls"] = message.calls.iter().map(|call| self.call(call)).collect();
        }
        assistant
    }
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
        options::refuse(&body.get("n"), |n| n != 1)?;
        options::refuse(&body.get("logprobs"), |wanted| wanted != false)?;
        options::refuse(&body.get("top_logprobs"), |count| count != 0)?;
        options::refuse(&body.get("audio"), |_| true)?;
        options::refuse(&body.get("modalities"), |kinds| {
            kinds.as_array().is_some_and(|all| all.contains(&json!("audio")))
        })?;
        ["max_tokens", "max_completion_tokens"].iter().try_for_each(|cap| options::refuse_no_tokens(&body.get(cap)))?;
        let (mut tools, mut custom_tools, mut hosted) = (Vec::new(), Vec::new(), Vec::new());
        for tool in body.get("tools").items()? {
            match tool.get("type").text()? {
                "function" => tools.push(content::tool(&tool.get("function"), "parameters")?),
                "custom" => {
                    let custom = client_tools::custom(&tool.get("custom"))?;
                    custom_tools.push(custom.name.clone());
                    tools.push(custom);
                }
                _ => hosted.push(tool),
            }
        }
        let mut request = ModelRequest {
            messages: body.get("messages").items()?.iter().map(message).collect::<Result<_>>()?,
            tool_choice: options::tool_choice(&body.get("tool_choice"), &mut tools)?,
            tools,
            is_one_call_only: body.get("parallel_tool_calls").flag()? == Some(false),
            format: options::format(&body.get("response_format"))?,
            stop: options::stop(&body.get("stop"))?,
            effort: options::effort(&body.get("reasoning_effort"))?,
            verbosity: options::verbosity(&body.get("verbosity"))?,
            wants_search: body.get("web_search_options").given().is_some(),
            ..ModelRequest::default()
        };
        options::add_hosted_tools(&mut request, &hosted)?;
        let is_usage_streamed = body.get("stream_options").get("include_usage").flag()? == Some(true);
        Ok((Self { is_usage_streamed, custom_tools, silent_for: Duration::ZERO }, request))
    }

    fn reply(&self, head: &Head, completed: &Completed) -> Result<String, serde_json::Error> {
        let message = &completed.message;
        let choice = json!({ "index": 0, "message": self.assistant(message), "logprobs": null, "finish_reason": finish_reason(message) });
        let mut reply = completion(head, "chat.completion", json!([choice]));
        reply["usage"] = usage(head, message);
        serde_json::to_string(&with_warnings(reply, completed))
    }

    fn opening(&mut self, head: &Head) -> String {
        event(&chunk(head, json!({ "role": "assistant", "content": "" }), None))
    }

    /// Some clients show reasoning as the model's thinking, so a blank piece of it comes only when it must.
    fn keep_alive(&mut self, head: &Head) -> String {
        self.silent_for += KEEP_ALIVE_INTERVAL;
        if self.silent_for < LONGEST_SILENCE {
            return event(&chunk(head, json!({}), None));
        }
        self.silent_for = Duration::ZERO;
        event(&chunk(head, json!({ "reasoning_content": " " }), None))
    }

    fn closing(&mut self, head: &Head, completed: &Completed) -> String {
        let mut delta = self.assistant(&completed.message);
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
