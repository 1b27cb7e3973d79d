//! `repair`'s test turn. It goes out like any other prompt, but the profile may not be able to follow it yet.

use std::time::Duration;

use tokio::time::timeout;

use super::change::{self, Change};
use super::submit::Composed;
use super::{FollowOptions, Following, Until, failure};
use crate::controls::composer::{self, Draft};
use crate::error::{Code, Result, Sent, Warning};
use crate::page::Page;
use crate::store::{Failure, Session, Status};
use crate::tabs::{self, OwnTab};
use crate::transcript::replay::Plan;

const LIFETIME: Duration = Duration::from_secs(10 * 60);
/// The turn has already ended on the page, so this is for its quiet time.
const COLLECT_TIMEOUT: Duration = Duration::from_secs(8);

pub struct TestTurn(Following);

impl TestTurn {
    /// Sends `draft`, which is `text` typed into a new chat in `tab`.
    pub async fn send(tab: OwnTab, draft: Draft, text: &str) -> Result<Self> {
        let context = &tab.context;
        let ready = context.caller.bounded(async {
            let chrome_profile = tab.chrome_profile(None).await?.clone();
            context.caller.warn_all(tabs::several_profiles_warning(context, &chrome_profile).await?);
            Ok((chrome_profile, composer::await_send_button(&tab.page).await?))
        });
        let (chrome_profile, state) = match ready.await {
            Ok(ready) => ready,
            Err(error) => return Err(failure::in_tab(&tab, error).await),
        };
        let mut session =
            Session::new(&context.profile.name, &context.browser_id, context.lease_id(), "test turn".into(), LIFETIME);
        session.chrome_profile = Some(chrome_profile);
        let plan = Plan { text: text.into(), ..Plan::default() };
        let composed = Composed { draft, state, picker: None, plan, conversation_before: None };
        composed.record_and_click(tab, session, FollowOptions::default()).await.map(Self)
    }

    /// Stores that the site has begun to answer at `url`, although the profile may not find the turn yet.
    pub async fn record_accepted(&mut self, url: &str) -> Result<()> {
        let Following { context, session, tab, .. } = &mut self.0;
        if session.status == Status::Sending {
            session.update(|session| (session.status, session.sent) = (Status::Polling, Sent::Yes)).await?;
        }
        match (context.profile.lasting_url(url), tab) {
            (Some(url), Some(tab)) if session.conversation_url.is_none() => {
                change::store(session, tab, vec![Change::Address(url)]).await
            }
            _ => Ok(()),
        }
    }

    /// Stores the answer if the repaired `page` can read it, and leaves no active session behind. If the turn had to
    /// be followed to a new tab, `page` becomes that tab's.
    pub async fn collect(&mut self, page: &mut Page) -> Result<()> {
        let following = &mut self.0;
        following.context.profile = page.profile.clone();
        following.tab.iter_mut().for_each(|tab| tab.page = page.clone());
        let followed = timeout(COLLECT_TIMEOUT, following.follow(Until::Answered)).await;
        following.tab.iter().for_each(|tab| *page = tab.page.clone());
        let mut error = match followed {
            Ok(Ok(())) => return following.session.mark_delivered().await,
            Ok(Err(error)) if !error.code.is_about_one_turn() => return Err(error),
            Ok(Err(error)) => error,
            Err(_) => Code::FeatureMissing.because("The profile could not follow the test turn to its end"),
        };
        let message = format!("{}.", error.message.trim_end_matches('.'));
        following.context.caller.warn(Warning::new("test-turn-unread", message));
        // `repair` reports what is broken by itself.
        error.broken = None;
        let failure = Some(Failure::of(&error));
        following.session.update(|session| (session.status, session.failure) = (Status::Failed, failure)).await
    }

    /// Closes the tab after a success. After a failure it stays, for `doctor --session`.
    pub async fn finish<T>(mut self, result: Result<T>) -> Result<T> {
        let value = match result {
            Ok(value) => value,
            Err(error) => return Err(self.0.fail(error).await),
        };
        let closed = match self.0.tab.take() {
            Some(tab) => self.0.context.caller.bounded(tab.close()).await,
            None => Ok(()),
        };
        self.0.finish(closed).await.map(|_| value)
    }
}
