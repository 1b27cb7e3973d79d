//! Erases the texts of temporary chats, once they have been delivered or are past their deadline.

use super::{Database, Event, Store, now};
use crate::base::error::Result;
use crate::base::warning::WarningCode;

const DUE: &str = "SELECT id FROM sessions WHERE record ->> '$.isTemporary' AND record ->> '$.isKept' IS NOT 1 \
                   AND EXISTS (SELECT 1 FROM texts WHERE session_id = sessions.id) \
                   AND (deadline_ms <= ? OR record ->> '$.delivered')";

impl Store {
    /// Any command does this as it opens the store. One that only reads must go on if it cannot write.
    pub(super) async fn erase_temporary_chats(&self) {
        let erased = match self.read(Database::due_to_be_erased).await {
            Ok(due) if !due.is_empty() => self.write(Database::erase_temporary_chats).await,
            // A store that cannot be read fails the command at its next use.
            _ => Ok(()),
        };
        if let Err(error) = erased {
            self.waiter
                .caller
                .warn(WarningCode::NotErased.because(format!("A temporary chat is still stored. {error}")));
        }
    }
}

impl Database {
    fn due_to_be_erased(&self) -> Result<Vec<String>> {
        self.column(DUE, [now().as_millisecond()])
    }

    pub fn erase_temporary_chats(&self) -> Result<()> {
        for id in self.due_to_be_erased()? {
            self.run("DELETE FROM texts WHERE session_id = ?", [&id])?;
            let mut session = self.session(&id)?;
            session.apply(Event::Erased);
            self.save(&session)?;
        }
        Ok(())
    }
}
