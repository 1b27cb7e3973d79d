//! The rules that reading an answer keeps, whatever the model wrote.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::reply;
use super::request::{Format, ModelRequest, Tool};
use super::schemas::Schemas;
use crate::markdown::fence_around;

fn compiled(request: ModelRequest) -> (ModelRequest, Schemas) {
    let schemas = Schemas::of(&request).expect("these schemas are valid");
    (request, schemas)
}

static WITH_TOOL: LazyLock<(ModelRequest, Schemas)> = LazyLock::new(|| {
    let parameters = json!({ "properties": { "path": { "type": "string" } }, "required": ["path"] });
    let tool = Tool { name: "read".into(), description: String::new(), parameters };
    compiled(ModelRequest { tools: vec![tool], ..ModelRequest::default() })
});
static WITH_FORMAT: LazyLock<(ModelRequest, Schemas)> = LazyLock::new(|| {
    compiled(ModelRequest { format: Format::Json(json!({ "type": "object" })), ..ModelRequest::default() })
});

pub fn check(answer: &str) {
    let read = |answer: &str, (request, schemas): &(ModelRequest, Schemas)| reply::read(answer, "S", request, schemas);
    if let Ok(message) = read(answer, &WITH_TOOL) {
        assert!(message.text.split_whitespace().all(|word| answer.contains(word)));
        assert!(message.calls.iter().all(|call| call.name == "read" && call.parsed_arguments()["path"].is_string()));
        assert!(
            message.text == answer.trim_start_matches('\n') || answer.contains("tool_calls") || answer.contains('\\'),
            "text was dropped"
        );
    }
    if let Ok(message) = read(answer, &WITH_FORMAT) {
        assert!(serde_json::from_str::<Value>(&message.text).is_ok_and(|value| value.is_object()));
    }
    // Any text arrives unchanged as an argument.
    let block = json!({ "tool_calls": [{ "name": "read", "arguments": { "path": answer } }] }).to_string();
    let message = read(&format!("Wait.\n\n{0}json\n{block}\n{0}", fence_around(&block)), &WITH_TOOL);
    assert_eq!(message.map(|message| message.calls[0].parsed_arguments()["path"].clone()), Ok(answer.into()));
}
