//! `GET /v1/models`.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::Response;
use serde_json::{Value, json};

use super::refusal::Refusal;
use super::{App, json};
use crate::base::caller::Caller;

/// It has the keys of both OpenAI's and Anthropic's form.
fn model(id: &str) -> Value {
    json!({ "id": id, "object": "model", "created": 0, "owned_by": "web-ai", "type": "model", "display_name": id })
}

pub async fn list(State(app): State<Arc<App>>) -> Result<Response, Refusal> {
    let models: Vec<Value> = app.options.service.model_names()?.iter().map(|id| model(id)).collect();
    Ok(json::response(&json!({ "object": "list", "data": models, "has_more": false })))
}

pub async fn one(State(app): State<Arc<App>>, Path(id): Path<String>) -> Result<Response, Refusal> {
    let options = &app.options;
    options.service.check_model(&Caller::new(options.timeout).0, &options.selection, &id)?;
    Ok(json::response(&model(&id)))
}
