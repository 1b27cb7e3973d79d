//! Sends a prompt at most once: wait for our turn, prepare the page, record, and click.

use serde_json::json;
use tokio::time::sleep;

use super::identity;
use super::replay::{self, Plan};
use super::typing::{ComposerState, reads_as};
use super::{Destination, Driver, Request, Until, page_changed};
use crate::error::{Code, Result, Sent, Warning};
use crate::interstitial::{Sight, classify};
use crate::page::facts::Signals;
use crate::store::{self, Conversation, Session, Status};
use crate::vendor::Part;

/// Enough to find our place again in a list that keeps only the last few turns mounted.
const REMEMBERED_TURNS: usize = 20;

/// What the page must still show at the moment of the click. `picker` is its label when a choice was read back.
fn expectation(state: &ComposerState, picker: Option<String>) -> serde_json::Value {
    json!({ "url": state.signals.url, "text": state.text(), "attachments": state.attachments, "picker": picker })
}

impl Driver {
    /// Leaves `self.session` at the prompt's session, which may be an earlier one of the same request.
    pub async fn send(&mut self, request: &Request) -> Result<()> {
        let digest = request.digest(&self.browser_id.to_string(), &self.profile.name);
        self.unsent = Some(self.new_session(digest.clone(), request.lifetime));
        if !self.join(request, &digest)? {
            self.wait_in_line(request, &digest).await?;
            if !self.join(request, &digest)? {
                self.await_previous_turns(request).await?;
                self.submit(request).await?;
            }
        }
        // The next in line needs this turn's address, so we hold our place until the page has given one.
        let outcome = self.follow(Until::OnPage).await;
        self.store.leave_queues()?;
        outcome
    }

    /// Brings up the right chat, and says what to type into it.
    async fn open_chat(&mut self, request: &Request, stored: Option<&Conversation>) -> Result<(Plan, ComposerState)> {
        let mut plan = replay::plan(request, stored, true)?;
        if let (Some(stored), Some(url)) = (stored, &plan.url) {
            // Loaded anew even in our own tab, which would go on showing a chat that has been deleted.
            if self.resume_seat(None, Some(url), true).await? {
                match self.page()?.read::<ComposerState>("composerState", ()).await {
                    Ok(state) if self.is_a_persons_draft(&state)? => self.leave_seat(false).await?,
                    Ok(_) => {}
                    Err(_) => self.leave_seat(true).await?,
                }
            }
            self.open_seat(url).await?;
            let last_prompt = self.store.text(&stored.last_session, "prompt")?.unwrap_or_default();
            let why = match self.await_composer(Some(url)).await {
                Ok(state)
                    if self
                        .settled_turns()
                        .await?
                        .last()
                        .is_none_or(|last| identity::echoes(&last.text, &last_prompt)) =>
                {
                    return Ok((plan, state));
                }
                Ok(_) => "has turns that are not in the transcript",
                Err(error) if error.code == Code::ChatMissing => "was deleted",
                Err(error) => return Err(error),
            };
            self.warn(Warning::new(
                "chat-replaced",
                format!("The conversation's chat {why}, so its transcript goes into a fresh one."),
            ));
            plan = replay::plan(request, Some(stored), false)?;
        }
        let (url, tab) = if stored.is_some() { (None, None) } else { self.chat_of(request)? };
        let is_follow_up = url.is_some() || tab.is_some();
        if !is_follow_up || !self.resume_seat(tab.as_deref(), url.as_deref(), true).await? {
            if is_follow_up && url.is_none() {
                return Err(Code::ChatMissing
                    .because("That session's chat has no lasting address and its tab is gone; start a new chat."));
            }
            self.open_seat(&url.clone().unwrap_or_else(|| self.profile.new_chat.clone())).await?;
        }
        let state = self.await_composer(url.as_deref()).await?;
        let is_in_a_chat = state.signals.turns || self.profile.lasting_url(&state.signals.url).is_some();
        if !is_follow_up && is_in_a_chat {
            return Err(page_changed("The site opened an existing chat instead of a new one"));
        }
        Ok((plan, state))
    }

    async fn submit(&mut self, request: &Request) -> Result<()> {
        let stored = self.stored_conversation(request)?;
        let (plan, opened) = self.open_chat(request, stored.as_ref()).await?;
        let layout = opened.signals.layout;
        self.note_tab_url(&opened.signals.url)?;
        let turns = self.settled_turns().await?;
        self.claim_composer(request.replace_draft).await?;
        if opened.signals.turns && turns.is_empty() {
            return Err(self.missing(Part::UserTurn, "The chat's prompts were not found").await);
        }
        self.type_text(&opened, &plan.text).await?;
        if !request.files.is_empty() {
            self.upload(layout, &request.files, request.upload_timeout).await?;
        }
        while let Some(wait) =
            self.profile.pace().map(|pace| self.store.take_slot(&self.profile.name, pace)).transpose()?.flatten()
        {
            self.progress.set_message("keeping the pace");
            sleep(wait).await;
        }
        // Chosen last, so that a picker has the least time to reset itself.
        let mut session = self.unsent.clone().ok_or_else(|| page_changed("The request was lost"))?;
        if let Some(wanted) = &request.model {
            session.model = Some(self.choose(layout, Part::ModelItem, wanted).await?);
        }
        if let Some(wanted) = &request.effort {
            session.effort = Some(self.choose(layout, Part::EffortItem, wanted).await?);
            if let Some(model) = &session.model {
                self.confirm_model(layout, model).await?;
            }
        }
        let picker = match request.model.as_ref().or(request.effort.as_ref()) {
            Some(_) => self.read::<ComposerState>("composerState", ()).await?.picker,
            None => None,
        };

        let state = self.await_send_button().await?;
        self.check_blockers(&state.signals)?;
        let url = self.profile.lasting_url(&opened.signals.url);
        if self.profile.lasting_url(&state.signals.url) != url || !self.profile.owns(&state.signals.url) {
            return Err(page_changed("The tab went to another page"));
        }
        if !reads_as(state.text(), &plan.text) || state.attachments != request.files.len() {
            return Err(page_changed("The composer's content changed"));
        }
        let turns = if turns.is_empty() { turns } else { self.read("userTurns", ()).await? };
        session.preceding_turns = turns.iter().rev().take(REMEMBERED_TURNS).rev().map(|turn| turn.id.clone()).collect();
        (session.conversation_url, session.tab_id) = (url, Some(self.page()?.tab.id.clone()));
        session.composer_before = state.draft.as_ref().map(|draft| draft.summary());
        self.record(request, &plan, session)?;
        self.click(&state, picker, stored).await
    }

    /// From here on a kill leaves a session that says the prompt may have gone out.
    fn record(&mut self, request: &Request, plan: &Plan, mut session: Session) -> Result<()> {
        self.store.atomically(|| {
            if let Destination::Conversation(name) = &request.destination {
                session.conversation = Some(name.clone());
                self.store.save_conversation(&Conversation {
                    name: name.clone(),
                    vendor: session.vendor.clone(),
                    browser: session.browser.clone(),
                    url: session.conversation_url.clone(),
                    ready: false,
                    system: plan.transcript.system.clone(),
                    system_digest: store::digest([&plan.transcript.system]),
                    messages: plan.transcript.messages.clone(),
                    synced_count: 0,
                    synced_digest: String::new(),
                    last_session: session.id.clone(),
                    updated_at: store::now(),
                })?;
            }
            self.store.set_text(&session.id, "prompt", &plan.text)?;
            self.store.save(&session)
        })?;
        self.session = Some(session);
        Ok(())
    }

    async fn click(
        &mut self,
        state: &ComposerState,
        picker: Option<String>,
        conversation_before: Option<Conversation>,
    ) -> Result<()> {
        let typed = self.typed.take();
        // Without a reply the outcome is unknown, and the search for our turn is what settles it.
        if self.page()?.act::<bool>("pressSend", expectation(state, picker)).await != Ok(false) {
            return Ok(());
        }
        self.typed = typed;
        self.update(|session| (session.status, session.sent) = (Status::Failed, Sent::No))?;
        match (conversation_before, &self.current()?.conversation) {
            (Some(before), _) => self.store.save_conversation(&before)?,
            (None, Some(name)) => self.store.forget_conversation(name).map(drop)?,
            (None, None) => {}
        }
        Err(page_changed("The composer or the model changed"))
    }

    /// Sends the draft with no session, for `repair`'s test turn, whose answer nobody wants.
    pub async fn press_send_unrecorded(&mut self) -> Result<bool> {
        let state = self.await_send_button().await?;
        let is_pressed = self.act("pressSend", expectation(&state, None)).await?;
        self.typed.take_if(|_| is_pressed);
        Ok(is_pressed)
    }

    /// Fails if something stands in the way that is not just about the previous turn.
    pub fn check_blockers(&mut self, signals: &Signals) -> Result<()> {
        let page = self.page()?;
        let verdict = classify(&page.profile, &page.any_layout().behaviour, &signals.url, &Sight::Seen(signals));
        if verdict.allows_sending() { Ok(()) } else { Err(verdict.to_error()) }
    }
}
