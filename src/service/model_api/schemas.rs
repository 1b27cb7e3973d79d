//! The JSON Schemas that a request gives for its tools and its answer.

use jsonschema::Validator;
use serde_json::Value;

use super::request::{Format, ModelRequest};
use crate::base::error::{Code, Result};
use crate::base::redact::shorten;

/// One schema may have this many. A longer chain of `$ref`s could overflow the validator's stack.
pub const MOST_OBJECTS: usize = 5000;

/// The compiled schemas of a request.
pub struct Schemas {
    /// They stand in the order of the request's tools. One that cannot be compiled is `None`, and checks nothing.
    pub tools: Vec<Option<Validator>>,
    pub format: Option<Validator>,
}

impl Schemas {
    pub fn of(request: &ModelRequest) -> Result<Self> {
        let tools = request.tools.iter().map(|tool| {
            match compile_schema(&tool.parameters, &format!("The schema of the tool `{}`", shorten(&tool.name, 64))) {
                Err(error) if error.code == Code::InputInvalid => Ok(None),
                compiled => compiled.map(Some),
            }
        });
        let format = match &request.format {
            Format::Text => None,
            Format::Json(schema) => Some(compile_schema(schema, "The schema of the response format")?),
        };
        Ok(Self { tools: tools.collect::<Result<_>>()?, format })
    }
}

/// A `$ref` to a file or an address cannot be compiled here, and is never fetched.
pub fn compile_schema(schema: &Value, what: &str) -> Result<Validator> {
    if objects_in(schema) > MOST_OBJECTS {
        return Err(Code::InputTooLarge.because(format!("{what} has over {MOST_OBJECTS} objects; give a smaller one.")));
    }
    jsonschema::validator_for(schema).map_err(|cause| {
        let cause = shorten(&cause.to_string(), 200);
        Code::InputInvalid.because(format!("{what} cannot be used ({cause}); correct it."))
    })
}

fn objects_in(value: &Value) -> usize {
    match value {
        Value::Object(object) => 1 + object.values().map(objects_in).sum::<usize>(),
        Value::Array(items) => items.iter().map(objects_in).sum(),
        _ => 0,
    }
}

/// What is wrong with `value`, without its content.
pub fn misfit(schema: &Validator, value: &Value) -> Option<String> {
    let describe = |fault: jsonschema::ValidationError| match fault.instance_path().to_string() {
        path if path.is_empty() => shorten(&fault.masked().to_string(), 200),
        path => shorten(&format!("at {path}: {}", fault.masked()), 200),
    };
    let faults: Vec<String> = schema.iter_errors(value).take(5).map(describe).collect();
    (!faults.is_empty()).then(|| faults.join("; "))
}
