//! What every stage of a turn works with. It is complete from the start and never changes.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::OnceCell;

use crate::base::caller::Caller;
use crate::base::error::{Cause, Result};
use crate::base::home::Home;
use crate::browser::launch::{self, DefaultFolder, Launch};
use crate::browser::{Browser, BrowserId, Pool};
use crate::profile::Profile;
use crate::store::{Lease, Session, Store};

/// What a turn does about a part that its profile does not find.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Healing {
    #[default]
    On,
    Off,
    /// It mends nothing, but records the page as one that heals does.
    RecordOnly,
}

/// One turn's dealings with one vendor in one browser. Its lease ends when the last clone is dropped.
#[derive(Clone)]
pub struct TurnContext {
    pub caller: Caller,
    pub store: Store,
    pub profile: Arc<Profile>,
    pub browser_id: BrowserId,
    lease: Arc<Lease>,
    pub home: Home,
    pub began_at: Timestamp,
    pub healing: Healing,
    pool: Pool,
    /// Connected on first use, since a request that joins a finished session needs no browser.
    browser: Arc<OnceCell<Browser>>,
}

impl TurnContext {
    pub async fn begin(
        home: &Home,
        pool: &Pool,
        caller: &Caller,
        profile: Arc<Profile>,
        browser_id: BrowserId,
        healing: Healing,
    ) -> Result<Self> {
        let (store, lease) = Store::open(home, caller).await?;
        let (caller, home, pool) = (caller.clone(), home.clone(), pool.clone());
        Ok(Self {
            caller,
            store,
            profile,
            browser_id,
            lease: Arc::new(lease),
            home,
            began_at: crate::store::now(),
            healing,
            pool,
            browser: Arc::default(),
        })
    }

    pub fn lease_id(&self) -> String {
        self.lease.id().to_owned()
    }

    /// It goes when the turn's lease ends.
    pub fn upload_folder(&self) -> PathBuf {
        self.lease.upload_folder().to_owned()
    }

    pub async fn browser(&self) -> Result<&Browser> {
        self.browser.get_or_try_init(|| self.connect()).await
    }

    /// For a turn that waits behind others. If it came to the dialog only in its turn, one Cancel would raise the next.
    pub async fn share_approval(&self) -> Result<()> {
        if matches!(self.browser_id, BrowserId::Address { .. }) {
            return Ok(());
        }
        match self.connect().await {
            Err(error) if error.cause == Some(Cause::NotApproved) => Err(error),
            // Any other fault shows again if the turn comes to need the browser.
            _ => Ok(()),
        }
    }

    /// Starts web-ai's own Chrome if that is the one meant and it is not running.
    async fn connect(&self) -> Result<Browser> {
        match &self.browser_id {
            BrowserId::DataDir(folder) if folder.is_dir() && self.browser_id == BrowserId::own(&self.home)? => {
                let default_folder = DefaultFolder::Refuse;
                let launch = Launch { first_url: "about:blank", default_folder, window: None, debugging: None };
                launch::ensure_running(folder, launch, &self.pool, &self.caller).await.map(|(browser, _)| browser)
            }
            id => self.pool.connect(id, &self.caller).await,
        }
    }

    /// One browser can go by its folder, by its current debugging port, and by the address of a tunnel.
    pub async fn is_browser_of(&self, session: &Session) -> Result<bool> {
        let is_named_so = session.chat.browser.is_same(&self.browser_id);
        let Some(profile) = session.chat.chrome_profile.as_ref().filter(|_| !is_named_so) else {
            return Ok(is_named_so);
        };
        if matches!(&self.browser_id, BrowserId::DataDir(folder) if profile.is_in(folder)) {
            return Ok(true);
        }
        Ok(self.browser().await?.open_contexts().await?.contains(&profile.context))
    }

    pub fn connected_browser(&self) -> Option<&Browser> {
        self.browser.get()
    }
}
