//! Checks an answer against its schema, and asks once more in the same chat if it does not fit.

use super::extract::AnswerSchema;
use super::send::{Destination, Input, SendOptions, SendRequest};
use super::{FollowOptions, Receipt, Reply, Selection, Service, Until};
use crate::base::caller::Caller;
use crate::base::error::{Error, Result, Sent};
use crate::base::remedy::{Command, Remedy};

impl Service {
    /// Neither answer counts as delivered before the end, so a request that is repeated joins both turns.
    pub(super) async fn with_json(
        &self,
        caller: &Caller,
        selection: &Selection,
        first: Result<Reply>,
        schema: &AnswerSchema,
        send: SendOptions,
        follow: FollowOptions,
    ) -> Result<Reply> {
        let mut first = first.map_err(repeat_instead_of_poll)?;
        let Err(problem) = schema.extract(&mut first) else { return Ok(first) };
        let SendOptions { output_dir, as_is, lifetime, .. } = send;
        let request = SendRequest {
            input: Input { text: Some(correction(&problem)), ..Input::default() },
            files: Vec::new(),
            schema: None,
            destination: Some(Destination::Session(first.session.session_id.clone())),
            send: SendOptions { output_dir, as_is, lifetime, ..SendOptions::default() },
            follow,
        };
        let corrected = async {
            let checked = self.check(caller, selection, request).await?;
            self.take_turn(caller, selection, checked, Until::Answered).await
        };
        let mut second = corrected.await.map_err(|mut error| {
            // The caller's own prompt has gone out, whatever became of the correction.
            error.sent = Some(Sent::Yes);
            repeat_instead_of_poll(error)
        })?;
        let receipts = first.receipt.into_iter().chain(second.receipt.take());
        second.receipt = Some(Receipt { session_ids: receipts.flat_map(|receipt| receipt.session_ids).collect() });
        second.session.context = first.session.context;
        match schema.extract(&mut second) {
            Ok(()) => Ok(second),
            Err(problem) => {
                Err(second.unusable(format!("Even the corrected answer cannot be used: {problem}"), "no-fitting-json"))
            }
        }
    }
}

fn correction(problem: &str) -> String {
    format!("Your last message could not be used: {problem}. Write it again, as one code block that holds only JSON.")
}

/// `poll` would give an answer that no schema has checked.
fn repeat_instead_of_poll(mut error: Error) -> Error {
    match error.next.take_if(|next| matches!(next, Command::Poll(_))) {
        Some(_) => error.remedy(Remedy::Repeat).hint("rerun"),
        None => error,
    }
}
