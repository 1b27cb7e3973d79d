//! Makes sure that a chat is new, on a site whose start address may resume the last one.

use tokio::time::Instant;

use super::Experiment;
use crate::base::error::{Class, Code, Result};
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::timing::{CONTROL_TIMEOUT, DEFAULT_GRACE, HISTORY_INTERVAL, LATE_TURNS_TIMEOUT, RELOAD_TIMEOUT};
use crate::locate::{ProfileDraft, Survey};
use crate::page::Page;
use crate::page::turn::UserTurn;
use crate::profile::web_url;
use crate::turn::send::{new_chat, ready};

/// Whether an address holds a long word of letters and digits, as the id of a chat is.
fn has_id(address: &str) -> bool {
    let rest = web_url(address).map(|url| url[url::Position::BeforePath..].to_owned()).unwrap_or_default();
    rest.split(['/', '?', '#', '&', '=']).any(|word| word.len() >= 12 && word.contains(|c: char| c.is_ascii_digit()))
}

async fn shows_chat(page: &Page) -> Result<bool> {
    if !page.user_turns().await?.is_empty() {
        return Ok(true);
    }
    if page.profile.is_built_in_new_chat(&page.profile.new_chat) {
        return Ok(false);
    }
    let mut survey = Survey::begin(page).await?;
    // Text that has no clear prompt above it is a greeting, unless the address names a chat.
    Ok(survey.shows_prompt().await?
        || (has_id(&page.tab.url().await?) && !survey.candidates(Part::ResponseFeed).await?.is_empty()))
}

impl Experiment {
    /// No test prompt may go into a chat that has begun, so this leaves one by the page's "New chat", or fails.
    pub async fn leave_existing_chat(&mut self, draft: &mut ProfileDraft) -> Result<()> {
        let start = draft.profile.new_chat.clone();
        let is_redirected = self.addresses.iter().any(|address| has_id(address));
        let is_in_chat = shows_chat(&self.tab.page).await?;
        // An address that names a chat is that chat's, and would open it again for every prompt.
        let may_leave = !has_id(&start) && !draft.profile.is_built_in_new_chat(&start);
        if may_leave && (is_in_chat || is_redirected) && self.press_new_chat(draft).await? {
            self.addresses = vec![start, self.tab.page.tab.url().await?];
            return Ok(());
        }
        let message = "The page shows an existing chat, so nothing was sent; give the address of a new, empty one.";
        if is_in_chat { Err(Code::PageChanged.because(message).hint("fix-input").before_sending()) } else { Ok(()) }
    }

    /// Learns "New chat", and how long the start address takes to draw the test chat, if it does. Gives false if the
    /// page has no such button that works.
    pub(super) async fn learn_new_chat(&mut self, draft: &mut ProfileDraft) -> Result<bool> {
        if Survey::begin(&self.tab.page).await?.button_to_try(Part::NewChatButton).await?.is_none() {
            return Ok(false);
        }
        self.tab.load(&draft.profile.new_chat).await?;
        ready::await_composer(&mut self.tab, None, DEFAULT_GRACE).await?;
        let (poller, loaded_at) = (Poller::every(HISTORY_INTERVAL).for_at_most(RELOAD_TIMEOUT), Instant::now());
        let turns = poller.until(|| self.tab.page.user_turns(), |turns: &Vec<UserTurn>| !turns.is_empty()).await?;
        let wait = 2 * loaded_at.elapsed();
        if !turns.is_empty() && wait > LATE_TURNS_TIMEOUT {
            draft.set("history-wait", format!("{}s", wait.as_secs() + 1))?;
        }
        self.press_new_chat(draft).await
    }

    /// The button is kept only if it leaves a chat that stays empty, with no dialog to answer.
    async fn press_new_chat(&mut self, draft: &mut ProfileDraft) -> Result<bool> {
        let mut trial = draft.clone();
        self.adopt(&trial);
        let is_known = self.tab.page.any_layout().supports(Part::NewChatButton);
        if !is_known && !self.mender(&mut trial).guess(Part::NewChatButton).await? {
            return Ok(false);
        }
        let is_new = match new_chat::press_and_await(&mut self.tab, CONTROL_TIMEOUT).await {
            Err(error) if error.code.class() == Class::Page => false,
            begun => {
                begun?;
                let (page, within) = (&self.tab.page, |time| Poller::every(HISTORY_INTERVAL).for_at_most(time));
                // A link to the start address empties the page too, until the last chat is drawn again.
                !within(CONTROL_TIMEOUT).until(|| shows_chat(page), |shows| !shows).await?
                    && !within(RELOAD_TIMEOUT).until(|| shows_chat(page), |shows| *shows).await?
            }
        };
        if is_new {
            *draft = trial;
        }
        self.adopt(draft);
        self.tab.record_url(&self.tab.page.tab.url().await?).await.map(|()| is_new)
    }
}
