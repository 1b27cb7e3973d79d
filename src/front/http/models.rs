//! `GET /v1/models`.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::Response;
use serde_json::{Value, json};

use super::refusal::Refusal;
use super::{App, json};
use crate::base::caller::Caller;
use crate::base::error::Result;

/// It has the keys of both OpenAI's and Anthropic's form.
fn model(app: &App, id: &str) -> Result<Value> {
    let options = &app.options;
    let window = options.service.check_model(&Caller::new(options.timeout).0, &options.selection, id)?.context_window;
    Ok(json!({
        "id": id,
        "object": "model",
        "created": 0,
        "owned_by": "web-ai",
        "context_window": window,
        "type": "model",
        "display_name": id,
        "created_at": "1970-01-01T00:00:00Z",
        "max_input_tokens": window,
        "max_tokens": null,
        "capabilities": null,
        "lifecycle": "active",
        "line": null,
        "deprecated_at": null,
        "retires_at": null,
    }))
}

pub async fn list(State(app): State<Arc<App>>) -> Result<Response, Refusal> {
    let ids = app.options.service.model_names()?;
    let models: Vec<Value> = ids.iter().map(|id| model(&app, id)).collect::<Result<_>>()?;
    let (first, last) = (ids.first(), ids.last());
    Ok(json::response(
        &json!({ "object": "list", "data": models, "has_more": false, "first_id": first, "last_id": last }),
    ))
}

pub async fn one(State(app): State<Arc<App>>, Path(id): Path<String>) -> Result<Response, Refusal> {
    Ok(json::response(&model(&app, &id)?))
}
