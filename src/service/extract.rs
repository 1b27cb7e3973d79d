//! The part of an answer that a pipe wants: its first code block, or its JSON.

use std::path::Path;
use std::sync::Arc;

use jsonschema::Validator;
use serde_json::json;

use super::Reply;
use super::model_api::{checked_json, compile_schema, json_instruction};
use crate::base::error::{Code, Error, Result, SessionNote};
use crate::base::remedy::Command;
use crate::base::text::{self, TEXT_FILE_LIMIT};
use crate::base::wire_name;
use crate::markdown;

/// A JSON Schema that the answer must fit.
#[derive(Clone)]
pub(super) struct AnswerSchema {
    validator: Arc<Validator>,
    /// It is typed after the prompt.
    pub instruction: String,
}

impl AnswerSchema {
    /// It blocks.
    pub fn read(path: &Path) -> Result<Self> {
        if text::is_stdin(path) {
            return Err(Code::Usage.because("A schema cannot come from standard input; name its file."));
        }
        let what = text::describe("schema", path);
        let schema = serde_json::from_str(&text::read(path, &what, TEXT_FILE_LIMIT)?)
            .map_err(|cause| Code::InputInvalid.because(format!("{what} is not valid JSON ({cause}); correct it.")))?;
        Ok(Self { validator: Arc::new(compile_schema(&schema, &what)?), instruction: json_instruction(&schema) })
    }

    /// Gives what is wrong with the answer, if it has no such JSON.
    pub fn extract(&self, reply: &mut Reply) -> Result<(), String> {
        let json = checked_json(reply.session.text().unwrap_or_default(), &self.validator)?;
        reply.session.extracted_text = Some(json + "\n");
        Ok(())
    }
}

impl Reply {
    pub(super) fn with_code(mut self) -> Result<Self> {
        self.session.extracted_text = markdown::first_code_block(self.session.text().unwrap_or_default());
        if self.session.extracted_text.is_some() {
            return Ok(self);
        }
        Err(self.unusable("The answer has no code block".into(), "no-code-block"))
    }

    /// The answer is whole and stays stored. Once this failure is told, the same request asks anew.
    pub(super) fn unusable(self, message: String, reason: &str) -> Error {
        let Self { session, receipt } = self;
        let (id, error) = (session.session_id.clone(), Code::InvalidReply.because(message));
        // A temporary chat is erased once it counts as delivered, and its answer would then be lost unseen.
        let mut settles = receipt.map(|receipt| receipt.session_ids).unwrap_or_default();
        settles.retain(|settled| !session.temporary || *settled != id);
        let error = match session.temporary {
            true => error.hint("poll").then_run(Command::Poll(id)),
            false => error.then_run(Command::ShowSession(id)),
        };
        let mut error = error.evidence(json!({ "reason": reason }));
        error.sent = Some(session.sent);
        error.session = Some(SessionNote {
            settles,
            id: session.session_id,
            status: wire_name(&session.status),
            is_open: false,
            vendor: session.vendor,
            conversation_url: session.conversation_url,
        });
        error
    }
}
