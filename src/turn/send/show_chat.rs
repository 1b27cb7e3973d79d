//! Brings up the chat that a prompt goes into, or a fresh one if that no longer holds its transcript.

use super::prepare::{Opened, TargetChat, check_start_page};
use super::{modes, new_chat, ready};
use crate::base::error::{Code, Result};
use crate::base::part::Part;
use crate::base::warning::{Warning, WarningCode};
use crate::interstitial;
use crate::page::PageError;
use crate::page::composer::ComposerState;
use crate::prompt::replay::StoredChat;
use crate::turn::controls::composer::{self, OtherDraft};
use crate::turn::controls::temporary;
use crate::turn::failure::{existing_chat, page_changed};
use crate::turn::tabs::{self, ChatLocation, LoadState, OwnTab};
use crate::turn::{Destination, identity};

impl Opened<'_> {
    pub(super) async fn show_chat(&mut self) -> Result<ComposerState> {
        match self.chat.clone() {
            TargetChat::New => {
                if self.conversation.as_ref().is_some_and(|stored| stored.url.is_none() && stored.synced_count > 0) {
                    self.warn(replayed("no longer matches it"));
                }
                self.show_new_chat().await
            }
            TargetChat::InTab { last_session, .. } => self.show_conversation_in_tab(last_session).await,
            TargetChat::Named(location) => self.show_named_chat(location).await,
            TargetChat::OfConversation { url, last_session } => self.show_conversation(&url, last_session).await,
        }
    }

    async fn await_composer(&mut self, chat_url: Option<&str>) -> Result<ComposerState> {
        let state = ready::await_composer(&mut self.tab, chat_url, self.request.follow.grace).await?;
        for warning in interstitial::account_warnings(&self.context.profile, &state.signals) {
            self.warn(warning);
        }
        Ok(state)
    }

    async fn show_new_chat(&mut self) -> Result<ComposerState> {
        let (profile, send) = (&self.context.profile, &self.request.send);
        self.tab.load(&self.request.new_chat_url(profile)).await?;
        let mut state = self.await_composer(None).await?;
        if self.tab.page.any_layout().supports(Part::NewChatButton) && send.start_url.is_none() {
            state = new_chat::begin(&mut self.tab, self.request.follow.grace).await?;
        } else if state.signals.turns || profile.lasting_url(&state.signals.url).is_some() {
            return Err(existing_chat("The site opened an existing chat instead of a new one"));
        }
        check_start_page(send.start_url.as_deref(), &state)?;
        let is_asked_for = send.start_url.is_some() || send.as_is || profile.is_start_page(&profile.new_chat);
        if !is_asked_for && profile.is_start_page(&state.signals.url) {
            return Err(page_changed("The site moved the new chat into a project, an assistant or another account"));
        }
        if !send.is_temporary {
            return Ok(state);
        }
        let layout = self.tab.page.layout(state.signals.layout);
        modes::check_offered(profile, std::slice::from_ref(layout), send)?;
        temporary::enter(&self.tab.page, layout).await?;
        self.await_composer(None).await
    }

    async fn show_named_chat(&mut self, ChatLocation { url, .. }: ChatLocation) -> Result<ComposerState> {
        // Loaded anew even in our own tab, which would not show a turn that was added on another device.
        if let Some(url) = &url
            && !self.must_keep_draft().await?
        {
            self.tab.load(url).await?;
        }
        let state = self.await_composer(url.as_deref()).await?;
        if url.is_none() && !state.signals.turns && self.request.follows_newest {
            return Err(Code::ChatMissing.because("Your newest prompt is in no chat that can go on; start a new one."));
        }
        if let (Destination::Session(id), None) = (&self.request.destination, url) {
            self.check_tab_shows_session(id.clone()).await?;
        }
        Ok(state)
    }

    /// Loading would lose a draft, which is to be refused instead.
    async fn must_keep_draft(&self) -> Result<bool> {
        if self.tab.state != LoadState::Resumed || self.request.send.other_draft == OtherDraft::Replace {
            return Ok(false);
        }
        match self.tab.page.composer_state().await {
            Err(PageError::Crashed { .. }) => Ok(false),
            state => composer::is_draft_in_use(self.context, &state?).await,
        }
    }

    /// For a chat without an address, only its turns tell that the tab still shows it.
    async fn check_tab_shows_session(&mut self, session_id: String) -> Result<()> {
        let tab_id = self.tab.id();
        // Its own turn may be unmounted by now, and that of the tab's newest session then stands for it.
        let sessions = self
            .context
            .store
            .read(move |database| Ok([Some(database.session(&session_id)?), database.newest_of(&tab_id, None)?]));
        let known: Vec<String> =
            sessions.await?.into_iter().flatten().filter_map(|session| session.chat.turn_id.clone()).collect();
        if known.is_empty() || ready::settled_turns(&mut self.tab).await?.iter().any(|turn| known.contains(&turn.id)) {
            return Ok(());
        }
        Err(Code::ChatMissing
            .because("That session's chat has no lasting address and its tab has left it; start a new chat."))
    }

    async fn show_conversation(&mut self, url: &str, last_session: String) -> Result<ComposerState> {
        // Loaded anew even in our own tab, which would go on showing a chat that has been deleted or added to.
        self.tab.load(url).await?;
        let shown = self.await_composer(Some(url)).await;
        let why = match shown {
            Ok(state) if self.plan.is_last_resort => {
                let message = "The transcript is too large for a fresh chat, so it goes on in the old one, whose last turn has no whole answer.";
                self.warn(WarningCode::ChatKept.because(message));
                return Ok(state);
            }
            Ok(state) if self.ends_with_session(last_session).await? => return Ok(state),
            Ok(_) => "has turns that are not in the transcript",
            Err(error) if error.code == Code::ChatMissing => {
                // Where its Chrome profile is not known, a chat that seems deleted may be another account's.
                if self.bound_profile.is_none() && tabs::has_several_profiles(self.context).await? {
                    return Err(tabs::wrong_profile("has no chat in this Chrome profile"));
                }
                "was deleted"
            }
            Err(error) => return Err(error),
        };
        let message = format!("The conversation's chat {why}, so its transcript goes into a fresh one.");
        self.warn(WarningCode::ChatReplaced.because(message));
        self.plan = self.request.plan(self.conversation.as_ref(), StoredChat::Replaced)?;
        self.show_new_chat().await
    }

    async fn show_conversation_in_tab(&mut self, last_session: String) -> Result<ComposerState> {
        let why = match () {
            _ if self.tab.state == LoadState::Blank => "was closed or is in use",
            _ if self.tab.page.user_turns().await?.is_empty() => "has lost its turns",
            _ if self.plan.is_last_resort || self.ends_with_session(last_session).await? => {
                return self.await_composer(None).await;
            }
            _ => {
                // The tab is the only copy of what the person has added.
                let profile = self.bound_profile.as_ref();
                let mut fresh = OwnTab::open(self.context, &self.context.profile.new_chat, profile).await?;
                if self.tab.listener.is_some() {
                    fresh.listen().await;
                }
                std::mem::replace(&mut self.tab, fresh).leave_to_person().await?;
                "has turns that are not in it"
            }
        };
        self.warn(replayed(why));
        self.plan = self.request.plan(self.conversation.as_ref(), StoredChat::Replaced)?;
        self.show_new_chat().await
    }

    async fn ends_with_session(&mut self, id: String) -> Result<bool> {
        let turns = ready::settled_turns(&mut self.tab).await?;
        let (session, prompt) =
            self.context.store.read(move |database| Ok((database.session(&id)?, database.prompt(&id)?))).await?;
        Ok(!identity::has_later_prompt(&turns, session.chat.turn_id.as_ref(), &prompt))
    }
}

fn replayed(why: &str) -> Warning {
    WarningCode::Replayed.because(format!("The transcript goes into a fresh chat, since the tab that held it {why}."))
}
