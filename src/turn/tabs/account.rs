//! Keeps a session or a conversation in the Chrome profile where it began, and so in its account.

use serde_json::json;

use super::OwnTab;
use crate::base::error::{Code, Error, Result};
use crate::base::warning::{Warning, WarningCode};
use crate::browser::ChromeProfile;
use crate::store::Filter;
use crate::turn::context::TurnContext;

/// How many sessions are searched for a profile's folder before the browser is asked.
const RECENT_SESSIONS: usize = 10;

pub fn wrong_profile(which: &str) -> Error {
    Code::OtherBrowser.because(format!(
        "That session or conversation {which}, and Chrome opens new tabs only in the profile used last; \
        click in a window of the right profile and try again."
    ))
}

pub async fn has_several_profiles(context: &TurnContext) -> Result<bool> {
    Ok(context.browser().await?.open_contexts().await?.len() > 1)
}

/// For a turn that is bound to no profile yet, and goes to `chosen`.
pub async fn several_profiles_warning(context: &TurnContext, chosen: &ChromeProfile) -> Result<Option<Warning>> {
    let message = format!("Chrome has several profiles open; this goes to `{}`, the one used last.", chosen.name());
    Ok(has_several_profiles(context).await?.then(|| WarningCode::SeveralProfiles.because(message)))
}

impl OwnTab {
    /// The Chrome profile that the tab is in. `likely` saves asking the browser if it is the one.
    pub async fn chrome_profile(&self, likely: Option<&ChromeProfile>) -> Result<&ChromeProfile> {
        let find = || async {
            let browser = self.context.browser().await?;
            let context = browser.context_of(&self.page.tab.id).await?;
            let recent = self.context.store.read(|database| database.list(&Filter::default(), RECENT_SESSIONS)).await?;
            let recent = recent.into_iter().filter_map(|session| session.chat.chrome_profile.clone());
            let known = likely.cloned().into_iter().chain(recent).find(|known| known.context == context);
            match known {
                Some(known) => Ok(known),
                None => Ok(ChromeProfile { folder: browser.profile_folder(&context).await?, context }),
            }
        };
        self.chrome_profile.get_or_try_init(find).await
    }

    /// The error for a tab that is not in the profile to which the turn is bound.
    pub(super) async fn profile_mismatch(&self, bound: Option<&ChromeProfile>) -> Result<Option<Error>> {
        let Some(bound) = bound else { return Ok(None) };
        let found = self.chrome_profile(Some(bound)).await?;
        let is_same = bound.is_same(found, &self.context.browser().await?.open_contexts().await?);
        let evidence = json!({ "expected": bound.name(), "given": found.name() });
        let error = wrong_profile(&format!("belongs to the Chrome profile `{}`", bound.name())).evidence(evidence);
        Ok((!is_same).then_some(error))
    }
}
