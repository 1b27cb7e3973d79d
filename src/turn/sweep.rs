//! Closes web-ai's own tabs once nobody needs them, and gives up those that a person has taken.

use std::collections::HashMap;
use std::time::Duration;

use super::Driver;
use super::identity::UserTurn;
use super::seat::{blank_url, is_unmoved};
use super::typing::ComposerState;
use crate::chrome::{Browser, Fault, Target};
use crate::error::Result;
use crate::page::Page;
use crate::store::{OwnTab, Session, Status};

const SWEEP_TIMEOUT: Duration = Duration::from_millis(500);
/// Per vendor and Chrome profile, for `doctor` to look at and for the next turn to use.
const KEPT_FINISHED: usize = 1;
const KEPT_FAILED: usize = 2;
/// A tab that stays silent may hold a person's draft, so it is left to them in the end.
const MOST_SILENCES: u8 = 3;

impl Driver {
    /// Closes our tabs that no session needs, beyond the newest few.
    pub(super) async fn sweep(&mut self) -> Result<()> {
        let Some(browser) = self.browser.clone() else { return Ok(()) };
        // Read before the tabs are listed, so that a tab opened in between is not taken for one that was closed.
        let mut ours = self.store.own_tabs()?;
        ours.retain(|own| own.vendor == self.profile.name && own.browser.is_same(&self.browser_id));
        let tabs = browser.tabs().await?;
        let (mut counts, mut open) = (HashMap::new(), tabs.len());
        let active = self.store.active()?;
        for own in &ours {
            let is_tab =
                |tab: &&Target| own.target_id.as_ref().map_or(tab.url == blank_url(&own.token), |id| *id == tab.id);
            if self.store.is_busy(own)? {
                continue;
            }
            let Some(target) = tabs.iter().find(is_tab) else {
                self.store.forget_tab(&own.token)?;
                continue;
            };
            if active.iter().any(|session| session.tab_id.as_ref() == Some(&target.id)) {
                continue;
            }
            let session = self.store.newest_of(&target.id, None)?;
            let has_failed = session.as_ref().map(|session| session.status == Status::Failed);
            let kept = has_failed.map_or(0, |has_failed| if has_failed { KEPT_FAILED } else { KEPT_FINISHED });
            let count = counts.entry((&target.browser_context_id, has_failed)).or_insert(0);
            *count += 1;
            if !is_unmoved(&self.profile, &own.url, &target.url) {
                self.store.forget_tab(&own.token)?;
            } else if *count > kept && open > 1 && browser.in_front(&[target], &tabs).await?.is_empty() {
                let last = session.filter(|session| session.turn_id.is_some());
                let is_theirs = match self.shows_a_persons_work(&browser, target, last.as_ref()).await? {
                    None if own.silences < MOST_SILENCES => {
                        self.store.update_tab(&own.token, |tab| {
                            tab.silences += 1;
                            Ok(true)
                        })?;
                        continue;
                    }
                    seen => seen.unwrap_or(true),
                };
                let take = |tab: &mut OwnTab| Ok(!self.store.is_busy(tab)? && tab.users == own.users);
                if self.store.atomically(|| {
                    Ok(self.store.update_tab(&own.token, take)? && self.store.forget_tab(&own.token).map(|()| true)?)
                })? && !is_theirs
                {
                    browser.close_tab(&target.id).await?;
                    open -= 1;
                }
            }
        }
        Ok(())
    }

    /// Whether somebody has sent another prompt after the session's.
    pub(super) fn has_gone_on(&self, session: &Session, turns: &[UserTurn]) -> Result<bool> {
        let Some((last, earlier)) = turns.split_last() else { return Ok(false) };
        let prompt = self.store.text(&session.id, "prompt")?.unwrap_or_default();
        let is_above = earlier.iter().any(|turn| session.turn_id.as_ref() == Some(&turn.id));
        Ok(is_above || !last.is_of(session.turn_id.as_ref(), &prompt))
    }

    /// A person may have typed in a tab of ours, or gone on chatting there. `None` if the tab does not say.
    async fn shows_a_persons_work(
        &self,
        browser: &Browser,
        target: &Target,
        last_session: Option<&Session>,
    ) -> Result<Option<bool>> {
        let look = async {
            let mut page = Page::new(browser.attach(&target.id).await?, self.profile.clone(), &target.url);
            page.patience = SWEEP_TIMEOUT;
            page.tab.keep_awake()?;
            Ok((
                page.read::<ComposerState>("composerState", ()).await?,
                page.read::<Vec<UserTurn>>("userTurns", ()).await?,
            ))
        };
        let (state, turns) = match look.await {
            Ok(seen) => seen,
            Err(Fault::Disconnected) => return Err(Fault::Disconnected.into()),
            // Nobody is working in a tab that is dead.
            Err(Fault::Crashed | Fault::Closed) => return Ok(Some(false)),
            Err(_) => return Ok(None),
        };
        let has_gone_on = last_session.map_or(Ok(false), |session| self.has_gone_on(session, &turns))?;
        Ok(Some(has_gone_on || self.is_a_persons_draft(&state)?))
    }
}
