//! `stop`: presses the page's Stop button for one session.

use crate::base::error::{Code, Result};
use crate::base::part::Part;
use crate::base::timing::CONTROL_TIMEOUT;
use crate::base::warning::{Warning, WarningCode};
use crate::store::{Event, Status};
use crate::turn::answer::collect;
use crate::turn::controls::await_state;
use crate::turn::{Following, Until};

pub fn already_ended() -> Warning {
    WarningCode::AlreadyEnded.because("The session had already ended, so nothing was stopped.")
}

impl Following {
    /// A session that ends by itself first keeps its own ending.
    ///
    /// It obeys the caller's deadline by itself, so that no session is left `stopped` without a press.
    pub async fn stop(&mut self) -> Result<()> {
        let caller = self.context.caller.clone();
        while self.session.status.is_open() {
            match caller.bounded(self.follow(Until::Streaming)).await {
                _ if !self.session.status.is_open() => break,
                // The page cannot be stopped where it has no such turn, but the session can be given up.
                Err(error) if matches!(error.code, Code::Uncertain | Code::ChatMissing) => {
                    let message = "The turn was not found on the page, so only the session was ended.";
                    caller.warn(WarningCode::NotOnPage.because(message));
                    return self.session.end_stopped().await;
                }
                // It has ended on the page, in a way that only the person could have mended.
                Err(error) if error.code == Code::TurnFailed => return self.session.end_stopped().await,
                outcome => outcome?,
            }
            let Some(page) = self.tab.as_ref().map(|tab| &tab.page) else { continue };
            let status_before = self.session.status;
            // Recorded first: a turn that polls must not take the cut answer for a finished one.
            self.session.end_stopped().await?;
            if self.session.status != Status::Stopped {
                break;
            }
            let press = async { Ok(page.press(Part::StopButton).await?) };
            // If a press without a reply did happen, the page has noted it, and the next poll ends the session.
            let pressed = match caller.check() {
                Ok(()) => caller.bounded(press).await,
                Err(cut_short) => Err(cut_short),
            };
            if !matches!(pressed, Ok(true)) {
                self.session.apply([Event::StopTakenBack(status_before)]).await?;
                pressed?;
                continue;
            }
            let state =
                caller.bounded(await_state(page, CONTROL_TIMEOUT, |state| !state.signals.activity.stop)).await?;
            if state.signals.activity.stop {
                caller.warn(WarningCode::StillStreaming.because("Stop was pressed, but the page still shows it."));
            }
            return collect::partial_text(&mut self.session, Some(page), None).await.map(drop);
        }
        caller.warn(already_ended());
        Ok(())
    }
}
