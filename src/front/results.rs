//! The JSON of a request that has a result for each of several vendors or sessions.

use schemars::JsonSchema;
use serde::Serialize;

use super::advice::Audience;
use super::envelope::{Envelope, Failed};
use crate::base::error::Error;
use crate::base::warning::Warning;
use crate::service::sessions::SessionView;

#[derive(Serialize, JsonSchema)]
pub struct Results {
    /// What each would give alone, in the order in which the vendors were named or the sessions began.
    pub results: Vec<Envelope<OneResult>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum OneResult {
    Session(Box<SessionView>),
    Failed(Box<Failed>),
}

impl OneResult {
    /// The warnings must already be worded for the audience.
    pub fn of(
        result: Result<&SessionView, &Error>,
        vendor: Option<String>,
        warnings: Vec<Warning>,
        audience: &Audience,
    ) -> Envelope<Self> {
        let body = match result {
            Ok(session) => Self::Session(Box::new(session.clone())),
            Err(error) => Self::Failed(Box::new(Failed::of(error, vendor, audience))),
        };
        Envelope { ok: result.is_ok(), body, warnings }
    }
}
