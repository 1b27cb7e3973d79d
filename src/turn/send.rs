//! Sends a prompt at most once: wait for our turn, prepare the page, record, and click.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use super::replay::{self, Plan};
use super::typing::{ComposerState, reads_as};
use super::{Destination, Driver, Request, Until, page_changed};
use crate::error::{Code, Result, Sent, Warning};
use crate::interstitial::{Sight, Verdict, classify};
use crate::page::facts::Signals;
use crate::part::Part;
use crate::store::{Conversation, Session, Status};

/// Enough to find our place again in a list that keeps only the last few turns mounted.
const REMEMBERED_TURNS: usize = 20;

const TEST_TURN_LIFETIME: Duration = Duration::from_secs(10 * 60);

impl Driver {
    /// Leaves `self.session` at the prompt's session, which may be an earlier one of the same request.
    pub async fn send(&mut self, request: &Request) -> Result<()> {
        let digest = request.digest(&self.profile.name);
        self.unsent = Some(self.new_session(digest.clone(), request.lifetime));
        if !self.join(request).await? {
            self.wait_in_line(request, &digest).await?;
            if !self.join(request).await? {
                self.await_previous_turns(request).await?;
                // A transcript that was sent before has its answer by now.
                if !(request.is_whole && self.sent_before.is_some() && self.join(request).await?) {
                    self.submit(request).await?;
                }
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
            let last = self.store.session(&stored.last_session)?;
            let why = match self.await_composer(Some(url)).await {
                Ok(state) if plan.is_last_resort => {
                    let message = "The transcript is too large for a fresh chat, so it goes on in the old one, whose last turn has no whole answer.";
                    self.warn_about_turn(Warning::new("chat-kept", message))?;
                    return Ok((plan, state));
                }
                Ok(state) => {
                    let turns = self.settled_turns().await?;
                    if !self.has_gone_on(&last, &turns)? {
                        return Ok((plan, state));
                    }
                    "has turns that are not in the transcript"
                }
                Err(error) if error.code == Code::ChatMissing => {
                    self.check_replay_is_safe().await?;
                    "was deleted"
                }
                Err(error) => return Err(error),
            };
            self.warn_about_turn(Warning::new(
                "chat-replaced",
                format!("The conversation's chat {why}, so its transcript goes into a fresh one."),
            ))?;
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
        if let (Destination::Session(id), None) = (&request.destination, &url) {
            // Its own turn may be unmounted by now, and that of the tab's newest session then stands for it.
            let newest = tab.map(|tab| self.store.newest_of(&tab, None)).transpose()?.flatten();
            let known: Vec<String> = [Some(self.store.session(id)?), newest]
                .into_iter()
                .flatten()
                .filter_map(|session| session.turn_id)
                .collect();
            if !known.is_empty() && !self.settled_turns().await?.iter().any(|turn| known.contains(&turn.id)) {
                return Err(Code::ChatMissing
                    .because("That session's chat has no lasting address and its tab has left it; start a new chat."));
            }
        }
        Ok((plan, state))
    }

    async fn submit(&mut self, request: &Request) -> Result<()> {
        let stored = self.stored_conversation(request)?;
        self.chrome_profile = match &request.destination {
            Destination::Session(id) => self.store.session(id)?.chrome_profile,
            _ => stored.as_ref().and_then(|stored| stored.chrome_profile.clone()),
        };
        let (plan, opened) = self.open_chat(request, stored.as_ref()).await?;
        self.note_chrome_profile().await?;
        if let Some(id) = self.sent_before.take() {
            let message =
                format!("The same request went out as session {id}, which is past its deadline, so it is sent anew.");
            self.warn_about_turn(Warning::new("sent-before", message))?;
        }
        let layout = opened.signals.layout;
        self.note_tab_url(&opened.signals.url)?;
        let turns = self.settled_turns().await?;
        self.claim_composer(&plan.text, request.replace_draft).await?;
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
        session.conversation_url = url;
        if let Destination::Conversation(name) = &request.destination {
            (session.conversation, self.conversation_before) = (Some(name.clone()), stored);
        }
        self.record_and_click(session, &plan, &state, picker).await
    }

    /// Sends the draft as `repair`'s test turn, in a new chat.
    pub async fn send_test_turn(&mut self, text: &str) -> Result<()> {
        self.note_chrome_profile().await?;
        let state = self.await_send_button().await?;
        let plan = Plan { text: text.into(), ..Plan::default() };
        self.record_and_click(self.new_session("test turn".into(), TEST_TURN_LIFETIME), &plan, &state, None).await
    }

    /// The site has begun to answer, although the profile may not find the turn yet.
    pub fn note_accepted(&mut self) -> Result<()> {
        if self.current()?.status != Status::Sending {
            return Ok(());
        }
        self.update(|session| (session.status, session.sent) = (Status::Polling, Sent::Yes))
    }

    /// The one way that a prompt goes out. `picker` is the picker's label when a choice was read back.
    async fn record_and_click(
        &mut self,
        mut session: Session,
        plan: &Plan,
        state: &ComposerState,
        picker: Option<String>,
    ) -> Result<()> {
        (session.tab_id, session.chrome_profile) = (Some(self.page()?.tab.id.clone()), self.chrome_profile.clone());
        session.composer_before = state.draft.as_ref().map(|draft| draft.summary());
        // From here on a kill leaves a session that says the prompt may have gone out.
        self.store.atomically(|| {
            session.conversation.as_ref().map_or(Ok(()), |name| self.add_question(name, plan, &session))?;
            self.store.set_text(&session.id, "prompt", &plan.text)?;
            self.store.save(&session)
        })?;
        let expected = json!({
            "sessionId": session.id, "url": state.signals.url, "text": state.text(), "attachments": state.attachments, "picker": picker,
        });
        self.session = Some(session);
        let typed = self.typed.take();
        // Without a reply the outcome is unknown, and the search for our turn is what settles it.
        if self.page()?.act::<bool>("pressSend", expected).await != Ok(false) {
            return Ok(());
        }
        self.typed = typed;
        self.record_unsent()?;
        Err(page_changed("The composer or the model changed"))
    }

    pub(super) fn verdict_on(&mut self, signals: &Signals) -> Result<Verdict> {
        let page = self.page()?;
        Ok(classify(&page.profile, &page.any_layout().behaviour, &signals.url, &Sight::Seen(signals)))
    }

    /// Fails if something stands in the way that is not just about the previous turn.
    pub fn check_blockers(&mut self, signals: &Signals) -> Result<()> {
        let verdict = self.verdict_on(signals)?;
        if verdict.allows_sending() { Ok(()) } else { Err(verdict.to_error()) }
    }
}
