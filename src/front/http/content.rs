//! What the three APIs write alike: roles, the parts of a message, and tools.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use serde_json::{Value, json};

use super::json::Field;
use crate::base::error::Result;
use crate::base::redact::shorten;
use crate::service::complete::{File, Message, Role, Tool, ToolCall};

/// A message with the role and the `source.kind` of `item`, and no content yet.
pub fn empty_message(item: &Field) -> Result<Message> {
    let role = match item.get("role").text()? {
        "system" | "developer" => Role::System,
        "user" => Role::User,
        "assistant" => Role::Assistant,
        "tool" | "function" => Role::Tool,
        _ => return Err(item.get("role").invalid("must be system, developer, user, assistant or tool")),
    };
    let source = item.get("source").get("kind").optional_text()?.filter(|kind| role == Role::User && *kind != "user");
    let name = item.get("name").optional_text()?.filter(|name| !name.is_empty());
    Ok(Message { source: source.map(str::to_owned), name: name.map(str::to_owned), ..Message::new(role, "") })
}

pub fn add_text(message: &mut Message, text: &str) {
    if !message.text.is_empty() && !text.is_empty() {
        message.text += "\n\n";
    }
    message.text += text;
}

/// A string counts as a list of one part.
pub fn parts<'a>(content: &Field<'a>) -> Result<Vec<Field<'a>>> {
    match content.value {
        Value::String(_) => Ok(vec![content.clone()]),
        _ => content.items().map_err(|_| content.invalid("must be a string or a list of parts")),
    }
}

pub fn add_content(message: &mut Message, content: &Field) -> Result<()> {
    parts(content)?.iter().try_for_each(|part| add_part(message, part))
}

pub fn add_part(message: &mut Message, part: &Field) -> Result<()> {
    if let Value::String(text) = part.value {
        add_text(message, text);
        return Ok(());
    }
    match part.get("type").text()? {
        "text" | "input_text" | "output_text" => add_text(message, part.get("text").text()?),
        "refusal" => add_text(message, part.get("refusal").text()?),
        "thinking" | "redacted_thinking" | "reasoning" => {}
        "image_url" | "input_image" => {
            let image = part.get("image_url");
            message.files.push(data_url(&image.get("url").given().unwrap_or(image), None)?);
        }
        "file" | "input_file" => {
            let file = part.get("file").given().unwrap_or(part.clone());
            message.files.push(data_url(&file.get("file_data"), file.get("filename").optional_text()?)?);
        }
        // What a vendor's own tool did in an earlier answer.
        kind if kind.contains("tool_") || kind.ends_with("_result") => add_text(message, &part.value.to_string()),
        kind => {
            return Err(part.invalid(&format!("is of the type `{}`, which a web chat cannot take", shorten(kind, 40))));
        }
    }
    Ok(())
}

fn data_url(url: &Field, name: Option<&str>) -> Result<File> {
    let inline = url.value.as_str().and_then(|url| url.strip_prefix("data:")?.split_once(','));
    let (kind, data) = inline.ok_or_else(|| url.invalid("must be a `data:` URL, since no address or id is fetched"))?;
    let media_type = kind.split(';').next().unwrap_or(kind);
    match kind.ends_with(";base64") {
        true => base64_file(url, data, media_type, name),
        false => file(url, percent_encoding::percent_decode_str(data).collect(), media_type, name),
    }
}

pub fn base64_file(field: &Field, data: &str, media_type: &str, name: Option<&str>) -> Result<File> {
    let bytes = BASE64.decode(data.split_ascii_whitespace().collect::<String>());
    file(field, bytes.map_err(|_| field.invalid("is not valid base64"))?, media_type, name)
}

fn file(field: &Field, bytes: Vec<u8>, media_type: &str, name: Option<&str>) -> Result<File> {
    if bytes.is_empty() { Err(field.invalid("holds no data")) } else { Ok(File::new(name, media_type, bytes)) }
}

/// An earlier call, with its arguments in a string or not.
pub fn tool_call(id: &Field, function: &Field) -> Result<ToolCall> {
    let arguments = match function.get("arguments").value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let id = id.optional_text()?.unwrap_or_default().to_owned();
    Ok(ToolCall { id, name: function.get("name").text()?.to_owned(), arguments })
}

/// An earlier call of a tool that takes free text.
pub fn custom_call(id: &Field, call: &Field) -> Result<ToolCall> {
    Ok(ToolCall { arguments: json!({ "input": call.get("input").text()? }).to_string(), ..tool_call(id, call)? })
}

/// `schema_key` is what the API calls the schema of the arguments.
pub fn tool(function: &Field, schema_key: &str) -> Result<Tool> {
    let parameters = function.get(schema_key).given().map_or(json!({ "type": "object" }), |given| given.value.clone());
    let description = function.get("description").optional_text()?.unwrap_or_default().to_owned();
    Ok(Tool { name: function.get("name").text()?.to_owned(), description, parameters })
}
