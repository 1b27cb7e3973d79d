//! web-ai's own tabs: opening them, finding them again and giving them up. A turn attaches to no other tab.

mod account;
mod cleanup;

use tokio::sync::OnceCell;

use crate::base::error::Result;
use crate::base::timing::{BRIEF_CLOSE_TIMEOUT, NAVIGATION_TIMEOUT, PAGE_TIMEOUT};
use crate::base::warning::WarningCode;
use crate::browser::{ChromeProfile, Fault, TabPosition};
use crate::locate::{Mender, ProfileDraft};
use crate::page::{Page, PageError};
use crate::profile::patch::Patch;
use crate::profile::{ChatKey, Place, Profile};
use crate::store::{Session, TabRecord};
use crate::stream::Listener;
use crate::turn::context::{Healing, TurnContext};
use crate::turn::controls::Controls;

pub use account::{has_several_profiles, several_profiles_warning, wrong_profile};
pub use cleanup::close_unused;

/// A tab that web-ai opened, in use by this turn. Dropping it leaves it open and on record, for a later turn.
#[derive(Clone)]
pub struct OwnTab {
    pub context: TurnContext,
    pub page: Page,
    /// The profile that the page uses, which is the context's with what this turn has mended.
    pub draft: ProfileDraft,
    /// The key of its [`TabRecord`].
    pub token: String,
    pub state: LoadState,
    /// What we last loaded into it in this turn.
    pub loaded_url: Option<String>,
    /// We have loaded its page, and more of the chat's turns may yet arrive.
    pub is_history_arriving: bool,
    /// It is there once we have begun to hear what the page receives.
    pub listener: Option<Listener>,
    chrome_profile: OnceCell<ChromeProfile>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoadState {
    /// Showing nothing yet.
    Blank,
    /// The tab is as an earlier turn left it.
    Resumed,
    /// We loaded its page, which may not be ready to be judged.
    Loaded,
}

/// What is known of a chat. Some have no lasting address, and can be found only by their tab.
#[derive(Debug, Clone, Default)]
pub struct ChatLocation {
    pub url: Option<String>,
    pub tab_id: Option<String>,
}

impl ChatLocation {
    pub fn key(&self, profile: &Profile) -> Option<ChatKey> {
        profile.chat_key(self.url.as_deref(), self.tab_id.as_deref())
    }

    pub fn of(session: &Session) -> Self {
        Self { url: session.chat.url.clone(), tab_id: session.chat.tab_id.clone() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Read,
    Type,
}

const BLANK_PREFIX: &str = "about:blank#web-ai-";

fn blank_url(token: &str) -> String {
    format!("{BLANK_PREFIX}{token}")
}

fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url)
}

/// Whether a tab at `now` is still where we left it at `then`, or where the site itself would take it.
fn is_unmoved(profile: &Profile, then: &str, now: &str) -> bool {
    let is_gate = profile.place(now).is_gate() && (profile.owns(now) || profile.is_return_target(now));
    match profile.chat_at(then) {
        _ if is_gate || now.is_empty() || now.starts_with(BLANK_PREFIX) => true,
        Some(chat) => profile.chat_at(now) == Some(chat),
        None => without_query(then) == without_query(now) || profile.place(now) == Place::Transient,
    }
}

impl OwnTab {
    /// Opens a blank background tab that is meant for `url`. It must be in the `bound` Chrome profile, if there is one.
    pub async fn open(context: &TurnContext, url: &str, bound: Option<&ChromeProfile>) -> Result<Self> {
        let browser = context.browser().await?;
        let mut record = TabRecord {
            token: ulid::Ulid::generate().to_string(),
            target_id: None,
            browser: context.browser_id.clone(),
            vendor: context.profile.name.clone(),
            url: url.into(),
            users: vec![context.lease_id()],
            unanswered_checks: 0,
        };
        let save = |record: TabRecord| context.store.write(move |database| database.save_tab(&record));
        save(record.clone()).await?;
        let target_id = browser.open_tab(&blank_url(&record.token), TabPosition::Background).await?;
        record.target_id = Some(target_id.clone());
        save(record.clone()).await?;
        let tab = Self::new(context, browser.attach(&target_id).await?, &record, LoadState::Blank);
        match tab.profile_mismatch(bound).await? {
            Some(error) => tab.close().await.and(Err(error)),
            None => Ok(tab),
        }
    }

    /// Takes up the tab of ours that shows this chat, unless a person has taken it.
    pub async fn resume(context: &TurnContext, chat: &ChatLocation, purpose: Purpose) -> Result<Option<Self>> {
        let (browser, profile) = (context.browser().await?, &context.profile);
        let tabs = browser.tabs().await?;
        let chat_id = chat.url.as_ref().and_then(|url| profile.chat_at(url));
        let mut records = context.store.read(|database| database.own_tabs()).await?;
        records.retain(|record| record.vendor == profile.name);
        for record in &records {
            let Some(target) = tabs.iter().find(|tab| record.target_id.as_ref() == Some(&tab.id)) else { continue };
            let is_unmoved = is_unmoved(profile, &record.url, &target.url);
            let is_named_tab = chat.tab_id.as_ref() == Some(&target.id) && profile.place(&target.url) != Place::Foreign;
            let shows_chat = is_unmoved && profile.chat_at(&record.url) == chat_id;
            let is_wanted = match (&chat_id, purpose) {
                (Some(_), Purpose::Read) => shows_chat,
                // Whoever has brought our tab to the front is reading it.
                (Some(_), Purpose::Type) => shows_chat && browser.in_front(&[target], &tabs).await?.is_empty(),
                // The chat that we began there may have moved it.
                (None, Purpose::Read) => is_named_tab,
                (None, Purpose::Type) => is_named_tab && is_unmoved,
            };
            if !is_wanted {
                continue;
            }
            let Some(users) = add_user(context, record.token.clone()).await? else { continue };
            let tab = match browser.attach(&target.id).await {
                Err(Fault::Closed) => continue,
                tab => tab?,
            };
            tab.keep_awake()?;
            // A process can be killed between opening a tab and loading its chat.
            let is_never_loaded = chat_id.is_some() && target.url.starts_with(BLANK_PREFIX) && users == Users::OnlyUs;
            let state = if is_never_loaded { LoadState::Blank } else { LoadState::Resumed };
            return Ok(Some(Self::new(context, tab, record, state)));
        }
        Ok(None)
    }

    fn new(context: &TurnContext, tab: crate::browser::Tab, record: &TabRecord, state: LoadState) -> Self {
        let page =
            Page::new(tab, context.profile.clone(), &record.url).with_timeout(PAGE_TIMEOUT).drawing_in_background();
        Self {
            context: context.clone(),
            page,
            draft: ProfileDraft::new(&context.home, context.profile.clone(), Vec::new()),
            token: record.token.clone(),
            state,
            loaded_url: None,
            is_history_arriving: false,
            listener: None,
            chrome_profile: OnceCell::new(),
        }
    }

    pub fn id(&self) -> String {
        self.page.tab.id.clone()
    }

    /// `None` unless the turn may heal.
    pub fn mender(&mut self) -> Option<Mender<'_>> {
        (self.context.healing == Healing::On).then_some(Mender { page: &mut self.page, draft: &mut self.draft })
    }

    pub fn controls(&mut self) -> Controls<'_> {
        let may_mend = self.context.healing == Healing::On;
        Controls { mender: Mender { page: &mut self.page, draft: &mut self.draft }, may_mend }
    }

    /// What this turn has mended so far.
    pub fn patch(&self) -> Option<Patch> {
        self.draft.is_changed().then(|| Patch::new(&self.context.profile, self.draft.edits.clone()))
    }

    /// Reads the page with these changes to the profile, and no others.
    pub fn use_patch(&mut self, patch: Option<&Patch>) -> Result<()> {
        self.draft = ProfileDraft::new(&self.context.home, self.context.profile.clone(), Vec::new());
        let mut edits = patch.into_iter().flat_map(|patch| patch.edits.clone());
        Mender { page: &mut self.page, draft: &mut self.draft }
            .change(|draft| edits.try_for_each(|edit| draft.edit(edit)))
    }

    pub async fn load(&mut self, url: &str) -> Result<()> {
        if self.state != LoadState::Blank {
            // Any other fault is of a page that is about to be replaced.
            if let Err(error @ PageError::Chrome(Fault::Disconnected(_))) = self.page.release().await {
                return Err(error.into());
            }
            self.record_url(url).await?;
            // Going to a fragment of the present address would load nothing.
            if url.contains('#') {
                self.page.check(self.page.tab.navigate(&blank_url(&self.token), NAVIGATION_TIMEOUT).await).await?;
            }
        }
        // A tab that does not take it is not asked for Copy.
        if let Err(error @ PageError::Chrome(Fault::Disconnected(_))) = self.page.divert_clipboard().await {
            return Err(error.into());
        }
        (self.state, self.loaded_url, self.is_history_arriving) = (LoadState::Loaded, Some(url.to_owned()), true);
        let navigated = self.page.tab.navigate(url, NAVIGATION_TIMEOUT).await;
        Ok(self.page.check(navigated.and(self.page.tab.keep_awake())).await?)
    }

    /// Begins to hear what the page receives. If the tab does not allow that, a turn goes on without its stream.
    pub async fn listen(&mut self) {
        if self.listener.is_none() {
            self.listener = Listener::attach(&self.page.tab).await.ok();
        }
    }

    /// Loads the chat, if it has an address and the tab shows nothing yet.
    pub async fn load_if_blank(&mut self, chat_url: Option<&str>) -> Result<()> {
        match (chat_url, self.state) {
            (Some(url), LoadState::Blank) => self.load(url).await,
            _ => Ok(()),
        }
    }

    /// Stores where we have left the tab. Found anywhere else later, it counts as the person's.
    pub async fn record_url(&self, url: &str) -> Result<()> {
        let (token, url) = (self.token.clone(), url.to_owned());
        self.context.store.write(move |database| database.set_tab_url(&token, &url)).await
    }

    /// If the site itself took our tab to another host's sign-in or bot-check page, the tab is still ours there.
    pub async fn record_gate(&self) -> Result<()> {
        let (url, profile) = (self.page.tab.url().await?, &self.context.profile);
        let was_redirected = self.state == LoadState::Loaded && profile.place(&url).is_gate() && !profile.owns(&url);
        if was_redirected { self.record_url(without_query(&url)).await } else { Ok(()) }
    }

    pub async fn close(self) -> Result<()> {
        self.context.browser().await?.close_tab(&self.page.tab.id).await?;
        self.leave_to_person().await
    }

    /// Closes the tab even if the turn's own time is up. A tab that stays is closed after a later turn.
    pub async fn close_briefly(self) {
        let caller = self.context.caller.clone();
        if let Ok(Err(error)) = tokio::time::timeout(BRIEF_CLOSE_TIMEOUT, self.close()).await {
            caller.warn(WarningCode::TabsNotClosed.because(&error.message));
        }
    }

    /// Forgets the tab, so that web-ai never touches it again.
    pub async fn leave_to_person(self) -> Result<()> {
        self.context.store.write(move |database| database.forget_tab(&self.token)).await
    }
}

/// The live turns that are using a tab.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Users {
    OnlyUs,
    OthersToo,
}

/// Marks a tab as in use by this turn. `None` if it has been forgotten meanwhile.
async fn add_user(context: &TurnContext, token: String) -> Result<Option<Users>> {
    let lease_id = context.lease_id();
    context
        .store
        .write(move |database| {
            let Some(mut record) = database.tab(&token)? else { return Ok(None) };
            let users = if database.is_busy(&record, &lease_id)? { Users::OthersToo } else { Users::OnlyUs };
            if users == Users::OnlyUs {
                record.users.clear();
            }
            record.users.push(lease_id);
            database.save_tab(&record).map(|()| Some(users))
        })
        .await
}
