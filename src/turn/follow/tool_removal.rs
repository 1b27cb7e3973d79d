//! Switches off the tool that was chosen for a session.

use super::following::Following;
use crate::base::error::Result;
use crate::base::part::Tool;
use crate::base::warning::WarningCode;
use crate::store::{Event, Status};
use crate::turn::controls::tools;

impl Following {
    /// Switches off the tool that was chosen for the session, once its prompt needs it no longer.
    pub async fn remove_tool_if_due(&mut self) -> Result<()> {
        let session = &self.session;
        // A research plan may be started only later, and in the same mode.
        let is_due = session.status.has_ended()
            || (session.status == Status::Polling && session.asked.tool != Some(Tool::Research));
        if is_due { self.remove_tool().await } else { Ok(()) }
    }

    pub async fn remove_tool(&mut self) -> Result<()> {
        let session = &self.session;
        let (Some(tool), Some(sign), Some(tab)) = (session.asked.tool, session.seen.tool_left_on, &self.tab) else {
            return Ok(());
        };
        // Two turns that follow one session must not both press a switch.
        let id = session.id.clone();
        let is_ours = self.context.store.write(move |database| {
            let mut session = database.session(&id)?;
            let was_on = session.seen.tool_left_on.is_some();
            if was_on {
                session.apply(Event::ToolLeftOn(None));
                // The warning stays if we are killed before the tool is off.
                session.apply(Event::Warning(tools::left_on(tool)));
            }
            database.save(&session).map(|()| was_on)
        });
        if !is_ours.await? {
            return Ok(());
        }
        let warning = tools::remove(&tab.page, tool, sign).await;
        // While an answer is written, a site may disable its menu. There is another try at the end.
        let is_retried = warning.is_some() && self.session.status.is_open();
        let events = [Event::ToolLeftOn(is_retried.then_some(sign)), Event::WarningWithdrawn(WarningCode::ToolLeftOn)];
        self.session.apply(events.into_iter().chain(warning.map(Event::Warning))).await
    }
}
