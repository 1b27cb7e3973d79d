//! The options that the three APIs write alike. One that changes what is asked for is honoured or refused by name.

use serde_json::{Value, json};

use super::content;
use super::json::Field;
use crate::base::error::Result;
use crate::base::redact::shorten;
use crate::service::complete::{Format, Level, ModelRequest, Tool, ToolChoice};

const MOST_STOP_SEQUENCES: usize = 64;

/// OpenAI's `tool_choice`, in both of its APIs. A list of allowed tools narrows `tools`.
pub fn tool_choice(choice: &Field, tools: &mut Vec<Tool>) -> Result<ToolChoice> {
    let name_of = |named: &Field| -> Result<String> {
        let tool = named.get("function").given().or(named.get("custom").given()).unwrap_or(named.clone());
        // A tool that the API defines has no name but its type.
        let is_defined =
            tool.value["name"].is_null() && !["function", "custom"].iter().any(|kind| named.value["type"] == *kind);
        Ok(if is_defined { named.get("type") } else { tool.get("name") }.text()?.to_owned())
    };
    match choice.value {
        Value::Null => Ok(ToolChoice::Auto),
        Value::Object(_) if choice.value["type"] == "allowed_tools" => {
            let allowed = choice.get("allowed_tools").given().unwrap_or(choice.clone());
            let names: Vec<String> = allowed.get("tools").items()?.iter().map(name_of).collect::<Result<_>>()?;
            tools.retain(|tool| names.contains(&tool.name));
            tool_choice(&allowed.get("mode"), tools)
        }
        Value::Object(_) => name_of(choice).map(ToolChoice::Named),
        word => match word.as_str() {
            Some("auto") => Ok(ToolChoice::Auto),
            Some("none") => Ok(ToolChoice::None),
            Some("required") => Ok(ToolChoice::Required),
            _ => Err(choice.invalid("must be auto, none, required or a function")),
        },
    }
}

pub fn format(format: &Field) -> Result<Format> {
    let Some(format) = format.clone().given() else { return Ok(Format::Text) };
    match format.get("type").text()? {
        "text" => Ok(Format::Text),
        "json_object" => Ok(Format::Json(json!({ "type": "object" }))),
        "json_schema" => {
            let schema = format.get("json_schema").given().unwrap_or(format).get("schema");
            schema
                .clone()
                .given()
                .map(|given| Format::Json(given.value.clone()))
                .ok_or_else(|| schema.invalid("is missing"))
        }
        _ => Err(format.get("type").invalid("must be text, json_object or json_schema")),
    }
}

/// Fails if `field` asks for something, since ignoring it would pass for having done it.
pub fn refuse(field: &Field, is_asked_for: impl Fn(&Value) -> bool) -> Result<()> {
    match !field.value.is_null() && is_asked_for(field.value) {
        true => Err(field.invalid("asks for what a web chat cannot give; leave it out")),
        false => Ok(()),
    }
}

/// A cap is ignored, since a chat cannot be told one, but this one asks for no answer at all.
pub fn refuse_no_tokens(cap: &Field) -> Result<()> {
    refuse(cap, |tokens| tokens.as_f64().is_some_and(|tokens| tokens < 1.0))
}

pub fn stop(sequences: &Field) -> Result<Vec<String>> {
    let texts =
        content::parts(sequences)?.iter().map(|text| text.text().map(str::to_owned)).collect::<Result<Vec<_>>>()?;
    if texts.len() > MOST_STOP_SEQUENCES {
        return Err(sequences.invalid(&format!("may have {MOST_STOP_SEQUENCES} texts at most")));
    }
    Ok(texts.into_iter().filter(|text| !text.is_empty()).collect())
}

pub fn effort(level: &Field) -> Result<Option<Level>> {
    let unknown = |_| level.invalid("must be none, minimal, low, medium, high, xhigh or max");
    level.optional_text()?.map(|name| name.parse().map_err(unknown)).transpose()
}

pub fn verbosity(level: &Field) -> Result<Option<String>> {
    match level.optional_text()? {
        None | Some("medium") => Ok(None),
        Some(name @ ("low" | "high")) => Ok(Some(name.to_owned())),
        Some(_) => Err(level.invalid("must be low, medium or high")),
    }
}

/// Takes the tools that only an API's own servers could run, once the request has the client's tools and its choice.
///
/// A web search becomes the site's own if the request has no other tool, or demands it. Beside the client's tools the
/// others are left out, since the model need not use a tool.
pub fn add_hosted_tools(request: &mut ModelRequest, hosted: &[Field]) -> Result<()> {
    for tool in hosted {
        let kind = tool.get("type").text()?;
        let is_demanded =
            matches!(&request.tool_choice, ToolChoice::Named(name) if name == kind || tool.value["name"] == *name);
        if request.tool_choice == ToolChoice::None {
            continue;
        } else if !is_demanded && !request.tools.is_empty() {
            request.hosted_tools.push(kind.to_owned());
        } else if kind.starts_with("web_search") {
            let filters =
                [tool.get("allowed_domains"), tool.get("blocked_domains"), tool.get("filters").get("allowed_domains")];
            filters.iter().try_for_each(|domains| refuse(domains, |list| *list != json!([])))?;
            (request.wants_search, request.tool_choice) = (true, ToolChoice::Auto);
        } else {
            return Err(tool.invalid(&format!(
                "is the hosted tool `{}`, which a web chat cannot run; leave it out",
                shorten(kind, 40)
            )));
        }
    }
    Ok(())
}
