//! `stop`: presses the page's Stop button for one session.

use std::time::Duration;

use tokio::time::timeout;

use super::{CONTROL_TIMEOUT, Driver, Until};
use crate::error::{Code, Result, Warning};
use crate::part::Part;
use crate::store::{Failure, Status};

/// The test turn has already ended on the page, so this is for its quiet time.
const TEST_TURN_TIMEOUT: Duration = Duration::from_secs(8);

impl Driver {
    /// Stores the answer to `repair`'s test turn if the profile can read it, and leaves no active session behind.
    pub async fn end_test_turn(&mut self) -> Result<()> {
        let error = match timeout(TEST_TURN_TIMEOUT, self.follow(Until::Answered)).await {
            Ok(Ok(())) => return self.update(|session| session.delivered = true),
            Ok(Err(error)) if !matches!(error.code.exit_status(), 1 | 5) => return Err(error),
            Ok(Err(error)) => error,
            Err(_) => Code::FeatureMissing.because("The profile could not follow the test turn to its end"),
        };
        self.warn(Warning::new("test-turn-unread", format!("{}.", error.message.trim_end_matches('.'))));
        self.update(|session| (session.status, session.failure) = (Status::Failed, Some(Failure::of(&error, None))))
    }

    /// A session that ends by itself first keeps its own ending.
    pub async fn stop(&mut self) -> Result<()> {
        while self.current()?.status.is_open() {
            let before = match self.follow(Until::Streaming).await {
                _ if !self.current()?.status.is_open() => break,
                // The page cannot be stopped where it has no such turn, but the session can be given up.
                Err(error) if matches!(error.code, Code::Uncertain | Code::ChatMissing) => {
                    self.warn(Warning::new(
                        "not-on-page",
                        "The turn was not found on the page, so only the session was ended.",
                    ));
                    return self.end(Status::Stopped, error).map(drop);
                }
                // It has ended on the page, in a way that only the person could have mended.
                Err(error) if error.code == Code::TurnFailed => return self.end(Status::Stopped, error).map(drop),
                outcome => outcome.and_then(|()| Ok(self.current()?.status))?,
            };
            // Recorded first: a process that polls must not take the cut answer for a finished one.
            self.end(Status::Stopped, Code::TurnFailed.because(""))?;
            if self.current()?.status != Status::Stopped {
                break;
            }
            if !self.act::<bool>("pressPart", Part::StreamingIndicator).await? {
                self.update(|session| session.status = before)?;
                continue;
            }
            if self.await_state(CONTROL_TIMEOUT, |state| !state.signals.activity.stop).await?.signals.activity.stop {
                self.warn(Warning::new("still-streaming", "Stop was pressed, but the page still shows it."));
            }
            return self.partial_text().await.map(drop);
        }
        self.warn(Warning::new("already-ended", "The session had already ended, so nothing was stopped."));
        Ok(())
    }
}
