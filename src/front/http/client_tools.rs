//! Describes the tools that an API defines and its client runs. Their requests have no schema, since the API's own
//! models know them.

use serde_json::{Value, json};

use super::content;
use super::json::Field;
use crate::base::error::Result;
use crate::service::complete::Tool;

fn object(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required })
}

fn text(about: &str) -> Value {
    json!({ "type": "string", "description": about })
}

/// OpenAI's tool that takes free text, which the model passes as the argument `input`.
pub fn custom(declared: &Field) -> Result<Tool> {
    let format = declared.get("format");
    let grammar =
        format.get("grammar").given().unwrap_or(format).get("definition").optional_text()?.unwrap_or("Free text");
    Ok(Tool {
        parameters: object(json!({ "input": text(grammar) }), &["input"]),
        ..content::tool(declared, "parameters")?
    })
}

/// `kind` is the type of a tool of the Responses API. The arguments are the `action` or the `operation` of its item.
pub fn of_openai(kind: &str) -> Option<Tool> {
    let (texts, count) = (json!({ "type": "array", "items": { "type": "string" } }), json!({ "type": "integer" }));
    let (description, parameters) = match kind {
        "shell" => (
            "Runs shell commands in order on the user's machine.",
            object(json!({ "commands": texts, "timeout_ms": count, "max_output_length": count }), &["commands"]),
        ),
        "local_shell" => (
            "Runs one program on the user's machine. `command` is its name and its arguments.",
            object(json!({ "command": texts, "working_directory": text("A path"), "timeout_ms": count }), &["command"]),
        ),
        "apply_patch" => {
            let diff = "For a new file, each of its lines after `+`. For a change, parts that each begin with a line `@@` \
                        and have unchanged lines after a space, removed ones after `-` and added ones after `+`.";
            let kinds = json!({ "enum": ["create_file", "update_file", "delete_file"] });
            let mut schema =
                object(json!({ "type": kinds, "path": text("A path"), "diff": text(diff) }), &["type", "path"]);
            schema["anyOf"] =
                json!([{ "required": ["diff"] }, { "properties": { "type": { "const": "delete_file" } } }]);
            ("Creates, changes or deletes one file.", schema)
        }
        _ => return None,
    };
    Some(Tool { name: kind.to_owned(), description: description.to_owned(), parameters })
}

/// `None` if Anthropic's servers would run it.
pub fn of_anthropic(declared: &Field) -> Result<Option<Tool>> {
    let kind = declared.get("type").optional_text()?.unwrap_or("custom");
    let editing = |commands: &[&str]| {
        json!({
            "command": { "enum": commands },
            "path": text("A file, or for `view` also a folder"),
            "view_range": { "type": "array", "items": { "type": "integer" }, "description": "The first and last line, from 1" },
            "file_text": text("For `create`"),
            "old_str": text("For `str_replace`: a text that the file has exactly once"),
            "new_str": text("What takes its place"),
            "insert_line": { "type": "integer", "description": "For `insert`: the line after which, or 0" },
            "insert_text": text("For `insert`"),
        })
    };
    let (description, parameters) = match kind.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_') {
        _ if kind == "custom" || !declared.value["input_schema"].is_null() => {
            return content::tool(declared, "input_schema").map(Some);
        }
        "bash" => (
            "Runs a command in a Bash session that keeps its state.",
            object(json!({ "command": text("The command"), "restart": { "type": "boolean" } }), &[]),
        ),
        "text_editor" => (
            "Shows, creates and edits text files.",
            object(editing(&["view", "create", "str_replace", "insert"]), &["command", "path"]),
        ),
        "memory" => {
            let mut properties = editing(&["view", "create", "str_replace", "insert", "delete", "rename"]);
            (properties["old_path"], properties["new_path"]) = (text("For `rename`"), text("For `rename`"));
            (
                "Keeps your notes as files under /memories, from one conversation to the next.",
                object(properties, &["command"]),
            )
        }
        _ => return Ok(None),
    };
    Ok(Some(Tool { name: declared.get("name").text()?.to_owned(), description: description.to_owned(), parameters }))
}
