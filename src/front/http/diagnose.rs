//! `GET /api/browser/web-ai/diagnose`: `doctor`'s report, with the keys that cli-jaw's callers read.

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::refusal::Refusal;
use super::{App, json};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::part::Part;
use crate::front::advice::Audience;
use crate::service::Selection;
use crate::service::doctor::{Diagnosis, DoctorRequest, Reason};

/// cli-jaw's own. They are given back, and change nothing.
const STAGES: &str = "status composer-focus composer-insert composer-verify send-click prompt-commit poll-timeout \
    attachment-preflight attachment-upload capability-preflight provider-select-model provider-select-mode \
    provider-interstitial session-reattach";

#[derive(Deserialize)]
pub struct Parameters {
    vendor: Option<String>,
    stage: Option<String>,
    port: Option<String>,
}

pub async fn diagnose(State(app): State<Arc<App>>, query: Result<Query<Parameters>, QueryRejection>) -> Response {
    match diagnostics(&app, query).await {
        Ok(diagnostics) => json::response(&json!({ "ok": true, "diagnostics": diagnostics })),
        Err(error) => {
            let (has_no_tab, refusal) = (error.code == Code::NoTab, Refusal::from(error));
            let mut body = refusal.body();
            body["ok"] = false.into();
            // cli-jaw answers 200 when there is no page to look at.
            if has_no_tab { json::response(&body) } else { refusal.with_body(&body) }
        }
    }
}

async fn diagnostics(app: &App, query: Result<Query<Parameters>, QueryRejection>) -> Result<Value> {
    let Query(Parameters { vendor, stage, port }) = query.map_err(|fault| Code::Usage.because(fault.body_text()))?;
    if port.is_some_and(|port| !port.is_empty()) {
        return Err(Code::Usage.because("A request cannot name a browser; leave `port` out."));
    }
    let options = &app.options;
    let vendor = vendor.map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty());
    let selection = Selection { vendor, ..options.selection.clone() };
    let feature = stage.as_deref().and_then(|stage| Part::parse_feature(stage).ok());
    let stage = stage.filter(|stage| feature.is_some() || STAGES.split(' ').any(|known| known == stage));
    let (caller, _) = Caller::new(options.timeout);
    let diagnosis = options
        .service
        .doctor(&caller, &selection, DoctorRequest { feature, include_counts: true, ..DoctorRequest::default() })
        .await?;
    let mut diagnostics = json!(Audience::Http.report(diagnosis.report.clone()).fitted());
    diagnostics["stage"] = stage.as_deref().unwrap_or("unknown").into();
    for (key, value) in older_keys(&diagnosis) {
        diagnostics[key] = value;
    }
    Ok(diagnostics)
}

fn older_keys(Diagnosis { report, counts, .. }: &Diagnosis) -> [(&'static str, Value); 9] {
    let features = &report.features;
    let mut selector_counts = Map::new();
    for feature in features {
        selector_counts.extend(feature.selectors_tried.iter().map(|selector| (selector.clone(), 0.into())));
        selector_counts
            .extend(feature.selector_matches.iter().map(|found| (found.selector.clone(), found.matched.into())));
    }
    let send_button = match counts.is_send_enabled {
        None => "absent",
        Some(false) => "disabled",
        Some(true) => "enabled",
    };
    let uploads = json!({
        "composerFileInputs": counts.file_inputs,
        "chipNodes": counts.attachments,
        "progressNodes": counts.uploads_under_way,
    });
    let fallbacks = features.iter().filter(|feature| feature.reason == Some(Reason::Fallback));
    [
        ("selectorCounts", selector_counts.into()),
        ("visibleComposerCandidates", counts.composers.into()),
        ("sendButtonStates", json!([send_button])),
        ("conversationTurnCount", (counts.prompts + counts.answers).into()),
        ("assistantTurnCount", counts.answers.into()),
        ("stopVisible", counts.is_stop_visible.into()),
        ("uploadSignals", uploads),
        ("usedFallbacks", fallbacks.map(|feature| feature.feature.to_string()).collect()),
        ("artifactRefs", json!([])),
    ]
}
