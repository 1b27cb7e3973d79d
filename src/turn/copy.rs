//! `--allow-copy-markdown-fallback`: takes the answer from the page's Copy button instead of the clipboard.

use super::Driver;
use crate::error::{Result, Warning};
use crate::text_file::unix_newlines;

impl Driver {
    /// `None`, with a warning, means that the text has to come from the page itself.
    pub(super) async fn copy_answer(&mut self) -> Result<Option<String>> {
        let key = self.key()?;
        let Some(button) = self.page()?.main_world_element("copyButton", key).await? else {
            self.warn_about_turn(Warning::new(
                "copy-unavailable",
                "No single Copy button covers this answer, so it was read from the page.",
            ))?;
            return Ok(None);
        };
        let copied = self.page()?.intercept_copy(button).await?.filter(|text| !text.trim().is_empty());
        self.update(|session| session.copy_captured = Some(copied.is_some()))?;
        if copied.is_none() {
            let message = "Copy could not be intercepted and may have overwritten the system clipboard; the answer was read from the page.";
            self.warn_about_turn(Warning::new("copy-missed", message))?;
        }
        Ok(copied.as_deref().map(unix_newlines))
    }
}
