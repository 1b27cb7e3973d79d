//! The items of a history, and the tools whose calls are such items.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::base::error::Result;
use crate::front::http::json::{self, Field};
use crate::front::http::{client_tools, content};
use crate::service::complete::{Message, Role, Tool, ToolCall};

/// How the client declared each tool, by the name that the model knows it by.
#[derive(Default)]
pub struct Tools(HashMap<String, Declared>);

struct Declared {
    kind: String,
    namespace: Option<String>,
    name: String,
}

fn full_name(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}.{name}"))
}

pub fn add_item(messages: &mut Vec<Message>, item: &Field) -> Result<()> {
    let mut message = Message::new(Role::Assistant, "");
    match item.get("type").optional_text()?.unwrap_or("message") {
        "message" => {
            message = content::empty_message(item)?;
            content::add_content(&mut message, &item.get("content"))?;
        }
        kind @ ("function_call" | "custom_tool_call") => {
            let read = if kind == "function_call" { content::tool_call } else { content::custom_call };
            let call = read(&item.get("call_id"), item)?;
            message
                .calls
                .push(ToolCall { name: full_name(item.get("namespace").optional_text()?, &call.name), ..call });
        }
        kind @ ("shell_call" | "local_shell_call" | "apply_patch_call") => {
            let arguments = item.get("action").given().unwrap_or(item.get("operation")).value.to_string();
            let (id, name) = (item.get("call_id").text()?.to_owned(), kind.trim_end_matches("_call").to_owned());
            message.calls.push(ToolCall { id, name, arguments });
        }
        "function_call_output" | "custom_tool_call_output" => {
            (message.role, message.call_id) = (Role::Tool, Some(item.get("call_id").text()?.to_owned()));
            content::add_content(&mut message, &item.get("output"))?;
        }
        "shell_call_output" | "local_shell_call_output" | "apply_patch_call_output" => {
            let output = item.get("output").given().unwrap_or(item.get("status")).value;
            message = Message::new(Role::Tool, output.as_str().map_or_else(|| output.to_string(), str::to_owned));
            message.call_id = Some(item.get("call_id").given().unwrap_or(item.get("id")).text()?.to_owned());
            message.is_error = item.value["status"] == "failed";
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

impl Tools {
    /// Sorts `list` into the tools that are `described` to the model, and the `hosted` ones.
    pub fn add<'a>(
        &mut self,
        list: &Field<'a>,
        namespace: Option<&str>,
        described: &mut Vec<Tool>,
        hosted: &mut Vec<Field<'a>>,
    ) -> Result<()> {
        for item in list.items()? {
            let kind = item.get("type").text()?;
            let runs_in_container = item.value["environment"]["type"].as_str().is_some_and(|place| place != "local");
            let tool = match kind {
                "namespace" => {
                    self.add(&item.get("tools"), Some(item.get("name").text()?), described, hosted)?;
                    continue;
                }
                "function" => Some(content::tool(&item, "parameters")?),
                "custom" => Some(client_tools::custom(&item)?),
                _ => client_tools::of_openai(kind).filter(|_| !runs_in_container),
            };
            let Some(tool) = tool else {
                hosted.push(item);
                continue;
            };
            let name = full_name(namespace, &tool.name);
            let declared =
                Declared { kind: kind.to_owned(), namespace: namespace.map(str::to_owned), name: tool.name.clone() };
            // A later list may declare a tool anew.
            if self.0.insert(name.clone(), declared).is_some() {
                described.retain(|earlier| earlier.name != name);
            }
            described.push(Tool { name, ..tool });
        }
        Ok(())
    }

    pub fn call_item(&self, id: String, call: &ToolCall) -> Value {
        let declared = self.0.get(&call.name);
        let (name, arguments) = (declared.map_or(&call.name, |its| &its.name), call.parsed_arguments());
        let mut item = match declared.map(|declared| declared.kind.as_str()) {
            Some("custom") => json!({ "type": "custom_tool_call", "name": name, "input": arguments["input"] }),
            Some("shell") => {
                let action = json::merged(json!({ "timeout_ms": null, "max_output_length": null }), arguments);
                json!({ "type": "shell_call", "action": action, "environment": null })
            }
            Some("local_shell") => {
                json!({ "type": "local_shell_call", "action": json::merged(arguments, json!({ "type": "exec", "env": {} })) })
            }
            Some("apply_patch") => json!({ "type": "apply_patch_call", "operation": arguments }),
            _ => json!({ "type": "function_call", "name": name, "arguments": call.arguments }),
        };
        if let Some(namespace) = declared.and_then(|declared| declared.namespace.as_deref()) {
            item["namespace"] = namespace.into();
        }
        json::merged(item, json!({ "id": id, "call_id": call.id, "status": "completed" }))
    }
}
