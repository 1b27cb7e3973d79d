//! OpenAI's Responses API: `POST /v1/responses`.

mod items;
mod stored;

use axum::http::StatusCode;
use serde_json::{Value, json};

use self::items::Tools;
use super::api::{Api, Head, named_event, with_warnings};
use super::json::{self, Field};
use super::refusal::Refusal;
use super::{App, content, options};
use crate::base::error::Result;
use crate::service::complete::{Completed, Message, ModelRequest, Role};

pub struct Responses {
    tools: Tools,
    /// The keys of the request that a response repeats.
    repeated: Value,
    /// The request's own items, unless it asks that nothing be kept.
    kept_input: Option<Vec<Value>>,
    events_sent: usize,
}

impl Responses {
    fn output(&self, head: &Head, message: &Message) -> Vec<Value> {
        let text = (!message.text.is_empty() || message.calls.is_empty()).then(|| {
            let (id, part) = (format!("msg_{}", head.session_id), text_part(&message.text));
            json!({ "type": "message", "id": id, "role": "assistant", "status": "completed", "content": [part] })
        });
        let call = |(call, place)| self.tools.call_item(format!("fc_{}_{place}", head.session_id), call);
        text.into_iter().chain(message.calls.iter().zip(1..).map(call)).collect()
    }

    fn response(&self, head: &Head, status: &str) -> Value {
        let response = json!({
            "id": format!("resp_{}", head.session_id),
            "object": "response",
            "created_at": head.created,
            "model": head.model,
            "status": status,
            "error": null,
            "incomplete_details": null,
            "access_programs": null,
            "temperature": null,
            "top_p": null,
            "output": [],
        });
        json::merged(response, self.repeated.clone())
    }

    fn completed(&self, head: &Head, completed: &Completed) -> Value {
        let (input, output) = (head.input_tokens, completed.message.estimated_tokens());
        let mut reply = self.response(head, "completed");
        reply["output"] = self.output(head, &completed.message).into();
        reply["usage"] = json!({
            "input_tokens": input,
            "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
            "output_tokens": output,
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": input + output,
        });
        with_warnings(reply, completed)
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

fn repeated_of(body: &Field) -> Value {
    let or = |key: &str, default: Value| body.get(key).given().map_or(default, |given| given.value.clone());
    json!({
        "instructions": body.value["instructions"],
        "metadata": or("metadata", json!({})),
        "parallel_tool_calls": or("parallel_tool_calls", json!(true)),
        "previous_response_id": body.value["previous_response_id"],
        "tool_choice": or("tool_choice", json!("auto")),
        "tools": or("tools", json!([])),
    })
}

impl Api for Responses {
    const STREAMS_TOO_LONG: bool = true;

    async fn resolve(app: &App, _: &[u8], body: &mut Value) -> Result<()> {
        stored::resolve(app, body).await
    }

    fn parse(body: &Field) -> Result<(Self, ModelRequest)> {
        for kept in ["conversation", "prompt"] {
            if let Some(field) = body.get(kept).given() {
                return Err(field.invalid("names what this server does not keep; send the whole history as `input`"));
            }
        }
        options::refuse(&body.get("top_logprobs"), |count| count != 0)?;
        body.get("include")
            .items()?
            .iter()
            .try_for_each(|part| options::refuse(part, |name| name == "message.output_text.logprobs"))?;
        options::refuse(&body.get("background"), |wanted| wanted != false)?;
        options::refuse_no_tokens(&body.get("max_output_tokens"))?;
        let instructions = body.get("instructions").optional_text()?.filter(|text| !text.is_empty());
        let mut messages = Vec::from_iter(instructions.map(|text| Message::new(Role::System, text)));
        let (input, mut lists) = (content::parts(&body.get("input"))?, vec![body.get("tools")]);
        for item in body.get(stored::EARLIER).items()?.iter().chain(&input) {
            match item.value {
                Value::String(prompt) => messages.push(Message::new(Role::User, prompt)),
                _ if item.value["type"] == "additional_tools" => lists.push(item.get("tools")),
                _ => items::add_item(&mut messages, item)?,
            }
        }
        let (mut tools, mut described, mut hosted) = (Tools::default(), Vec::new(), Vec::new());
        lists.iter().try_for_each(|list| tools.add(list, None, &mut described, &mut hosted))?;
        let mut request = ModelRequest {
            messages,
            tool_choice: options::tool_choice(&body.get("tool_choice"), &mut described)?,
            tools: described,
            is_one_call_only: body.get("parallel_tool_calls").flag()? == Some(false),
            format: options::format(&body.get("text").get("format"))?,
            effort: options::effort(&body.get("reasoning").get("effort"))?,
            verbosity: options::verbosity(&body.get("text").get("verbosity"))?,
            ..ModelRequest::default()
        };
        options::add_hosted_tools(&mut request, &hosted)?;
        let is_kept = body.get("store").flag()? != Some(false);
        let kept_input = is_kept.then(|| input.iter().map(|item| item.value.clone()).collect());
        Ok((Self { tools, repeated: repeated_of(body), kept_input, events_sent: 0 }, request))
    }

    fn reply(&self, head: &Head, completed: &Completed) -> Result<String, serde_json::Error> {
        serde_json::to_string(&self.completed(head, completed))
    }

    fn exchange(&self, head: &Head, completed: &Completed) -> Option<Value> {
        let previous = self.repeated["previous_response_id"].as_str().map(str::to_owned);
        Some(json!(stored::Exchange {
            previous,
            input: self.kept_input.clone()?,
            output: self.output(head, &completed.message)
        }))
    }

    fn opening(&mut self, head: &Head) -> String {
        self.event("created", json!({ "response": self.response(head, "in_progress") }))
    }

    fn keep_alive(&mut self, head: &Head) -> String {
        self.event("in_progress", json!({ "response": self.response(head, "in_progress") }))
    }

    fn closing(&mut self, head: &Head, completed: &Completed) -> String {
        let items = self.output(head, &completed.message);
        let events: String = items.iter().enumerate().map(|(index, item)| self.item_events(index, item)).collect();
        events + &self.event("completed", json!({ "response": self.completed(head, completed) }))
    }

    /// Codex goes by `code` to decide on a retry, and by these words of the message to wait before it.
    fn failure(&mut self, head: &Head, refusal: &Refusal) -> String {
        let mut error = refusal.body()["error"].take();
        match refusal.status {
            _ if refusal.is_too_long => {}
            StatusCode::TOO_MANY_REQUESTS => error["code"] = "rate_limit_exceeded".into(),
            _ if refusal.can_be_retried() => error["code"] = "server_error".into(),
            _ => error["code"] = "invalid_prompt".into(),
        }
        if let (Some(pause), Value::String(message)) = (refusal.retry_after, &mut error["message"]) {
            *message = format!("Please try again in {}s. {message}", pause.as_secs());
        }
        let mut failed = self.response(head, "failed");
        failed["error"] = error;
        self.event("failed", json!({ "response": failed }))
    }
}
