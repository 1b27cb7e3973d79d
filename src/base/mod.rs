//! The lowest floor: what any other module may use.

pub mod caller;
pub mod duration;
pub mod error;
pub mod escape;
pub mod file_digest;
pub mod home;
pub mod part;
pub mod poller;
pub mod redact;
pub mod remedy;
pub mod sandbox;
pub mod text;
pub mod timeline;
pub mod timing;
pub mod toml_file;
pub mod warning;

/// The name that a plain enum value has in JSON and TOML.
pub fn wire_name(value: &impl serde::Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(name)) => name,
        _ => unreachable!("only unit variants have names"),
    }
}
