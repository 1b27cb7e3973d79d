//! A chat page in a tab: the scripts in `js/`, and one typed function for each that Rust calls.
//!
//! The scripts gather facts and press controls. They run in an isolated world, where the site cannot see them.

#[macro_use]
mod call;
pub mod activity;
pub mod alerts;
pub mod click;
pub mod composer;
pub mod copy;
#[cfg(test)]
mod declarations;
pub mod document;
pub mod download;
pub mod experiment;
pub mod facts;
mod frame;
pub mod menu;
pub mod modes;
mod real_input;
mod scripts;
pub mod survey;
pub mod turn;
pub mod upload;
pub mod whole_chat;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::call::Agent;
use crate::base::error::Error;
use crate::base::timing::CALL_TIMEOUT;
use crate::browser::{Fault, Tab};
use crate::profile::{Layout, Profile};

pub use call::Element;

pub type PageResult<T> = Result<T, PageError>;

/// Why a call to a page gave no result. `interstitial` turns it into an [`Error`].
#[derive(Debug, Clone, strum::IntoStaticStr)]
pub enum PageError {
    Crashed {
        url: String,
    },
    Unresponsive {
        url: String,
    },
    /// The tab was closed or navigated, or the browser is gone.
    Chrome(Fault),
    /// Our own script threw, or the profile gave it a selector that Chrome refuses.
    Script(Error),
}

impl From<Fault> for PageError {
    fn from(fault: Fault) -> Self {
        Self::Chrome(fault)
    }
}

/// Its clones are the same page.
#[derive(Clone)]
pub struct Page {
    pub tab: Tab,
    pub profile: Arc<Profile>,
    /// The address that decides which layouts can appear.
    url: Arc<str>,
    layouts: Arc<[Layout]>,
    /// How long one call may take.
    timeout: Duration,
    keeps_drawing: bool,
    /// The frame that the scripts run in, if it is not the one that holds the chat.
    frame_id: Option<String>,
    agent: Arc<Mutex<Agent>>,
}

impl Page {
    pub fn new(tab: Tab, profile: Arc<Profile>, url: &str) -> Self {
        let layouts = profile.layouts_at(url).into();
        Self {
            tab,
            profile,
            url: url.into(),
            layouts,
            timeout: CALL_TIMEOUT,
            keeps_drawing: false,
            frame_id: None,
            agent: Arc::default(),
        }
    }

    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// For the last calls of a turn, which run after its deadline. `None` if `call` fails, or takes longer than
    /// three calls to this page may, as when the browser itself has stopped answering.
    pub async fn briefly<T>(&self, call: impl Future<Output = PageResult<T>>) -> Option<T> {
        tokio::time::timeout(3 * self.timeout, call).await.ok()?.ok()
    }

    /// For a tab of our own, which must draw at full speed in the background.
    pub fn drawing_in_background(self) -> Self {
        Self { keeps_drawing: true, ..self }
    }

    pub fn with_profile(&self, profile: &Arc<Profile>, url: &str) -> Self {
        if Arc::ptr_eq(&self.profile, profile) {
            return self.clone();
        }
        let layouts = profile.layouts_at(url).into();
        Self { profile: profile.clone(), url: url.into(), layouts, agent: Arc::default(), ..self.clone() }
    }

    /// The same page, read with a changed profile of the same site.
    pub fn with(&self, profile: &Arc<Profile>) -> Self {
        self.with_profile(profile, &self.url)
    }

    /// The layout that the page's facts name by index; the union of all for any other index.
    pub fn layout(&self, index: usize) -> &Layout {
        &self.layouts[index.min(self.layouts.len() - 1)]
    }

    pub fn any_layout(&self) -> &Layout {
        self.layout(usize::MAX)
    }

    /// Whether the site is writing an answer.
    pub fn is_streaming(&self, signals: &facts::Signals) -> bool {
        signals.activity.is_streaming(&self.layout(signals.layout).behaviour)
    }
}
