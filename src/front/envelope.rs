//! The JSON around every result and failure, which the command line and the MCP server share.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde_json::Value;

use super::advice::Audience;
use crate::base::error::{Error, Sent};
use crate::base::warning::Warning;

#[derive(Serialize, JsonSchema)]
pub struct Envelope<T> {
    /// True exactly when the exit status is 0.
    pub ok: bool,
    #[serde(flatten)]
    pub body: T,
    pub warnings: Vec<Warning>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Failed {
    /// `error`, or the session's status once there is one.
    status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    conversation_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partial_text: Option<String>,
    /// The command that the message names.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
    error: ErrorBody,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ErrorBody {
    error_code: String,
    stage: String,
    message: String,
    retry_hint: String,
    vendor: Option<String>,
    evidence: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    sent: Option<Sent>,
}

impl Failed {
    /// `vendor` is the one that the request was about, for an error without a session.
    pub fn of(error: &Error, vendor: Option<String>, audience: &Audience) -> Self {
        tracing::error!(session = error.session.as_ref().map(|session| &session.id), "{}", error.summary());
        let session = error.session.clone();
        let mut evidence = if error.evidence.is_null() { serde_json::json!({}) } else { error.evidence.clone() };
        if let (Some(evidence), Some(words)) = (evidence.as_object_mut(), &error.site_text) {
            evidence.insert("siteText".into(), words.as_str().into());
        }
        Self {
            status: session.as_ref().map_or_else(|| "error".into(), |session| session.status.clone()),
            session_id: session.as_ref().map(|session| session.id.clone()),
            conversation_url: session.as_ref().and_then(|session| session.conversation_url.clone()),
            partial_text: error.partial_text.clone(),
            next: audience.next(error),
            error: ErrorBody {
                error_code: error.code.to_string(),
                stage: error.stage.clone(),
                message: audience.error(error),
                retry_hint: error.retry_hint().to_owned(),
                vendor: session.map(|session| session.vendor).or(vendor),
                evidence,
                sent: error.sent,
            },
        }
    }
}

/// Kinds, reasons and states are open sets, so their present values are examples and not a constraint.
fn open_sets(schema: &mut Schema) {
    if let Some(values) = schema.remove("enum") {
        schema.insert("examples".into(), values);
    }
}

/// The schema of an output.
pub fn schema_of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().for_serialize().with_transform(RecursiveTransform(open_sets));
    settings.into_generator().into_root_schema_for::<T>()
}
