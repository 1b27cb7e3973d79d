//! An error as a session keeps it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Cause, Code, Error, Failure};
use crate::base::part::Broken;
use crate::base::remedy::Remedy;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredFailure {
    pub code: Code,
    cause: Option<Cause>,
    #[serde(default)]
    needs_person: bool,
    stage: String,
    message: String,
    hint: String,
    evidence: Value,
    remedy: Option<Remedy>,
    pub broken: Option<Broken>,
    site_text: Option<String>,
}

impl StoredFailure {
    pub fn of(error: &Error) -> Self {
        let Failure { code, cause, needs_person, stage, message, evidence, remedy, broken, site_text, .. } =
            (**error).clone();
        let hint = error.retry_hint().to_owned();
        Self { code, cause, needs_person, stage, message, hint, evidence, remedy, broken, site_text }
    }

    pub fn to_error(&self) -> Error {
        let Self { code, cause, needs_person, stage, message, hint, evidence, remedy, site_text, .. } = self.clone();
        let mut error = code.because(message).stage(stage).hint(hint).evidence(evidence);
        (error.cause, error.needs_person, error.remedy, error.site_text) = (cause, needs_person, remedy, site_text);
        error
    }

    pub(super) fn without_quotes(mut self) -> Self {
        if self.evidence.as_object_mut().and_then(|evidence| evidence.remove("missing")).is_some() {
            self.message = "A part of the answer could not be read.".into();
        }
        Self { site_text: None, ..self }
    }
}
