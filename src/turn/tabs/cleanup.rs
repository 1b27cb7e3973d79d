//! Closes web-ai's own tabs once nobody needs them, and forgets those that a person has taken.

use std::collections::HashMap;

use tokio::sync::oneshot;

use super::{blank_url, is_unmoved};
use crate::base::error::Result;
use crate::base::timing::IDLE_TAB_TIMEOUT;
use crate::browser::{Browser, Fault, Target};
use crate::page::{Page, PageError};
use crate::profile::Profile;
use crate::store::{Database, Session, Status, TabRecord};
use crate::turn::context::TurnContext;
use crate::turn::controls::composer::is_a_persons_draft;
use crate::turn::identity::has_later_prompt;

/// A tab that never answers may hold a person's draft, so it is left to them in the end.
const MOST_UNANSWERED_CHECKS: u8 = 3;

/// A tab that no turn and no active session is using.
struct Idle {
    record: TabRecord,
    /// `None` if it has been closed.
    target: Option<Target>,
    last_session: Option<Session>,
    holds_conversation: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum LastUse {
    None,
    Finished,
    Failed,
    /// On a site without addresses, and in a temporary chat, the tab is all there is of its chat.
    OnlyCopy,
    /// The same for the chat of a named conversation.
    Conversation,
    /// The same for a chat of `serve`, whose client may go on with it.
    Served,
}

impl LastUse {
    fn of(tab: &Idle, profile: &Profile) -> Self {
        match &tab.last_session {
            _ if tab.holds_conversation => Self::Conversation,
            None => Self::None,
            Some(session) if session.status == Status::Failed => Self::Failed,
            Some(session) if profile.has_chat_addresses() && !session.asked.is_temporary => Self::Finished,
            Some(session) if session.served.is_some() => Self::Served,
            Some(_) => Self::OnlyCopy,
        }
    }

    /// How many such tabs stay per vendor and Chrome profile, for `doctor` to look at and for the next turn to use.
    fn kept(self) -> usize {
        match self {
            Self::None => 0,
            Self::Finished => 1,
            Self::Failed => 2,
            Self::OnlyCopy => 3,
            Self::Served => 16,
            Self::Conversation => 20,
        }
    }
}

#[derive(PartialEq, Eq)]
enum Content {
    OnlyOurs,
    /// A person has typed there, or gone on chatting.
    APersons,
    Unknown,
}

/// Closes this vendor's idle tabs, beyond the newest few.
pub async fn close_unused(context: &TurnContext) -> Result<()> {
    let Some(browser) = context.connected_browser() else { return Ok(()) };
    // Read before the tabs are listed, so that a tab opened in between is not taken for one that was closed.
    let mut records = context.store.read(|database| database.own_tabs()).await?;
    records.retain(|record| record.vendor == context.profile.name && record.browser.is_same(&context.browser_id));
    let tabs = browser.tabs().await?;
    let (listed, lease_id) = (tabs.clone(), context.lease_id());
    let idle_tabs = context.store.read(move |database| find_idle(database, records, &listed, &lease_id)).await?;

    let (mut counts, mut open) = (HashMap::new(), tabs.len());
    for idle in idle_tabs {
        let last_use = LastUse::of(&idle, &context.profile);
        let Idle { record, target, last_session, .. } = idle;
        let Some(target) = target else {
            forget_if_idle(context, record).await?;
            continue;
        };
        let count = counts.entry((target.browser_context_id.clone(), last_use)).or_insert(0);
        *count += 1;
        if !is_unmoved(&context.profile, &record.url, &target.url) {
            forget_if_idle(context, record).await?;
        } else if *count > last_use.kept() && open > 1 && browser.in_front(&[&target], &tabs).await?.is_empty() {
            let content = content_of(context, browser, &target, last_session).await?;
            if content == Content::Unknown && record.unanswered_checks < MOST_UNANSWERED_CHECKS {
                count_unanswered_check(context, record.token).await?;
            } else if content != Content::OnlyOurs {
                forget_if_idle(context, record).await?;
            } else if close_if_idle(context, browser, record, target.id).await? {
                open -= 1;
            }
        }
    }
    Ok(())
}

fn find_idle(database: &Database, records: Vec<TabRecord>, tabs: &[Target], lease_id: &str) -> Result<Vec<Idle>> {
    let (active, mut idle) = (database.active()?, Vec::new());
    for record in records {
        let is_its =
            |tab: &&Target| record.target_id.as_ref().map_or(tab.url == blank_url(&record.token), |id| *id == tab.id);
        let target = tabs.iter().find(is_its).cloned();
        let last_session = target.as_ref().map(|target| database.newest_of(&target.id, None)).transpose()?.flatten();
        let is_needed = last_session.as_ref().is_some_and(Session::is_in_use)
            || target
                .as_ref()
                .is_some_and(|target| active.iter().any(|session| session.chat.tab_id.as_ref() == Some(&target.id)));
        if !is_needed && !database.is_busy(&record, lease_id)? {
            let conversation = last_session.as_ref().and_then(|session| session.asked.conversation.as_ref());
            let conversation = conversation.map(|name| database.conversation(name)).transpose()?.flatten();
            let holds_conversation =
                conversation.is_some_and(|stored| stored.ready && stored.tab_id == record.target_id);
            idle.push(Idle { record, target, last_session, holds_conversation });
        }
    }
    Ok(idle)
}

/// Gives false if another turn has changed or forgotten the tab since `seen` was read.
async fn forget_if_idle(context: &TurnContext, seen: TabRecord) -> Result<bool> {
    let is_unchanged =
        move |now: &TabRecord| (&now.users, &now.target_id, &now.url) == (&seen.users, &seen.target_id, &seen.url);
    context
        .store
        .write(move |database| match database.tab(&seen.token)?.filter(is_unchanged) {
            Some(record) => database.forget_tab(&record.token).map(|()| true),
            None => Ok(false),
        })
        .await
}

/// Runs as a cleanup task, since a tab that is forgotten and then not closed would stay open for good.
async fn close_if_idle(context: &TurnContext, browser: &Browser, seen: TabRecord, target_id: String) -> Result<bool> {
    let (its_context, browser) = (context.clone(), browser.clone());
    let close = async move {
        let is_idle = forget_if_idle(&its_context, seen).await?;
        if is_idle {
            browser.close_tab(&target_id).await?;
        }
        Ok(is_idle)
    };
    let (sender, closed) = oneshot::channel();
    context.caller.spawn_cleanup(async move { drop(sender.send(close.await)) });
    closed.await.map_err(|cause| Fault::Refused(cause.to_string()))?
}

async fn count_unanswered_check(context: &TurnContext, token: String) -> Result<()> {
    context
        .store
        .write(move |database| match database.tab(&token)? {
            Some(record) => database
                .save_tab(&TabRecord { unanswered_checks: record.unanswered_checks.saturating_add(1), ..record }),
            None => Ok(()),
        })
        .await
}

async fn content_of(
    context: &TurnContext,
    browser: &Browser,
    target: &Target,
    last_session: Option<Session>,
) -> Result<Content> {
    let read = async {
        let tab = browser.attach(&target.id).await?;
        tab.keep_awake()?;
        let page = Page::new(tab, context.profile.clone(), &target.url).with_timeout(IDLE_TAB_TIMEOUT);
        Ok((page.composer_state().await?, page.user_turns().await?))
    };
    let (state, turns) = match read.await {
        Ok(seen) => seen,
        Err(error @ PageError::Chrome(Fault::Disconnected(_))) => return Err(error.into()),
        // Nobody is working in a tab that has crashed.
        Err(PageError::Crashed { .. } | PageError::Chrome(Fault::Closed)) => return Ok(Content::OnlyOurs),
        Err(_) => return Ok(Content::Unknown),
    };
    if let Some((id, turn_id)) =
        last_session.and_then(|session| Some((session.id.clone(), session.chat.turn_id.clone()?)))
    {
        let prompt = context.store.read(move |database| database.prompt(&id)).await?;
        if has_later_prompt(&turns, Some(&turn_id), &prompt) {
            return Ok(Content::APersons);
        }
    }
    Ok(if is_a_persons_draft(context, &state).await? { Content::APersons } else { Content::OnlyOurs })
}
