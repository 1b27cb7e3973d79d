//! Keeps a session or a conversation in the Chrome profile where it began, and so in its account.

use serde_json::json;

use super::Driver;
use crate::chrome::ChromeProfile;
use crate::error::{Code, Error, Result, Warning};
use crate::store::Filter;

/// How many sessions are searched for a profile's folder before the browser is asked.
const RECENT_SESSIONS: usize = 10;

fn wrong_profile(which: &str) -> Error {
    Code::OtherBrowser.because(format!(
        "That session or conversation {which}, and Chrome opens new tabs only in the profile used last; \
         click in a window of the right profile and run the command again."
    ))
}

impl Driver {
    async fn chrome_profile_of(&mut self, target_id: &str) -> Result<ChromeProfile> {
        let browser = self.browser().await?;
        let context = browser.context_of(target_id).await?;
        let recent = self.store.list(&Filter { vendor: None, status: None, limit: RECENT_SESSIONS })?;
        let mut known = self.chrome_profile.iter().chain(recent.iter().flat_map(|session| &session.chrome_profile));
        match known.find(|known| known.context == context) {
            Some(known) => Ok(known.clone()),
            None => Ok(ChromeProfile { folder: browser.profile_folder(&context).await?, context }),
        }
    }

    /// The error for a new tab that is not in the profile which the turn is bound to.
    pub(super) async fn objection_to_tab(&mut self, target_id: &str) -> Result<Option<Error>> {
        let bound = self.session.as_ref().map_or(&self.chrome_profile, |session| &session.chrome_profile);
        let Some(bound) = bound.clone() else { return Ok(None) };
        let found = self.chrome_profile_of(target_id).await?;
        let is_same = bound.is_same(&found, &self.browser().await?.open_contexts().await?);
        let evidence = json!({ "expected": bound.name(), "given": found.name() });
        let error = wrong_profile(&format!("belongs to the Chrome profile `{}`", bound.name())).evidence(evidence);
        if is_same && self.session.is_none() {
            self.chrome_profile = Some(found);
        }
        Ok((!is_same).then_some(error))
    }

    /// Binds the turn to the profile of its tab.
    pub(super) async fn note_chrome_profile(&mut self) -> Result<()> {
        let tab = self.page()?.tab.id.clone();
        let found = self.chrome_profile_of(&tab).await?;
        if self.chrome_profile.is_none() && self.has_several_profiles().await? {
            let message =
                format!("Chrome has several profiles open; this goes to `{}`, the one used last.", found.name());
            self.warn_about_turn(Warning::new("several-profiles", message))?;
        }
        self.chrome_profile = Some(found);
        Ok(())
    }

    /// The first release did not note the profile. A chat that seems deleted may then only be another account's.
    pub(super) async fn check_replay_is_safe(&mut self) -> Result<()> {
        let is_unsure = self.chrome_profile.is_none() && self.has_several_profiles().await?;
        if is_unsure { Err(wrong_profile("has no chat in this Chrome profile")) } else { Ok(()) }
    }

    async fn has_several_profiles(&mut self) -> Result<bool> {
        Ok(self.browser().await?.open_contexts().await?.len() > 1)
    }
}
