//! Looks for a session's turn: it has not been seen yet, or its id has changed, or it is not mounted.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;

use super::Driver;
use super::follow::{LOOK_INTERVAL, Step, Watch};
use super::identity::{Sought, UserTurn};
use super::look::Look;
use super::typing::{Typed, reads_as};
use crate::error::{Code, Error, Result, Sent};
use crate::interstitial::{Kind, Verdict};
use crate::part::Part;
use crate::profile::Behaviour;
use crate::store::{Session, Status};

/// A site may take a moment to clear the composer of a prompt that it has accepted.
const REFUSAL_TIMEOUT: Duration = Duration::from_millis(1500);
/// History arrives in pieces, so a turn's place says something only once the list has stopped changing.
const LIST_QUIET: Duration = Duration::from_millis(700);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SinceClick {
    turns: Vec<UserTurn>,
    is_last_answered: bool,
    /// `None` in any other document than the one that took the session's click.
    click: Option<Click>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Click {
    /// The tab has gone to another chat since, without loading another document.
    has_left: bool,
    arrivals: usize,
}

impl SinceClick {
    fn is_where_we_clicked(&self) -> bool {
        self.click.as_ref().is_some_and(|click| !click.has_left)
    }

    /// Without an address to go by, the tab may show any chat of the person's.
    fn shows_our_chat(&self, session: &Session) -> bool {
        let is_untouched = self.is_where_we_clicked() && self.click.as_ref().is_some_and(|click| click.arrivals == 0);
        // Some sites load a new page for a new chat. We have watched since the click, and saw it unanswered.
        let is_under_way = session.status == Status::Sending && !self.is_last_answered;
        session.conversation_url.is_some() || is_untouched || is_under_way
    }
}

impl Driver {
    pub(super) async fn search(
        &mut self,
        session: &Session,
        look: &Look,
        verdict: &Verdict,
        rules: &Behaviour,
        watch: &mut Watch,
    ) -> Result<Step> {
        if std::mem::take(&mut watch.found) {
            (watch.since, watch.last) = (Instant::now(), None);
        }
        let page: SinceClick = self.read("turnsSinceClick", &session.id).await?;
        let ids: Vec<String> = page.turns.iter().map(|turn| turn.id.clone()).collect();
        if watch.user_turns.0 != ids {
            watch.user_turns = (ids, Instant::now());
        }
        let prompt = self.store.text(&session.id, "prompt")?.unwrap_or_default();
        let taken = self.turns_of_others(session, &look.signals.url, &page.turns)?;
        let sought = Sought { prompt: &prompt, preceding: &session.preceding_turns, taken: &taken };
        let still_typed = look.draft.as_ref().filter(|draft| reads_as(&draft.text, &prompt));
        let is_list_settled = watch.user_turns.1.elapsed() >= LIST_QUIET;
        let is_list_ours = page.shows_our_chat(session) && !(page.click.is_some() && still_typed.is_some());
        let ours = match &session.turn_id {
            Some(known) => sought.renamed(&page.turns, known),
            None => sought
                .witnessed(&page.turns)
                .or(sought.in_place(&page.turns).filter(|_| is_list_settled && is_list_ours)),
        };
        if let Some(turn) = ours.filter(|turn| session.turn_id.as_ref() != Some(&turn.id)) {
            self.update(|session| (session.turn_id, session.answer_id) = (Some(turn.id.clone()), None))?;
            return Ok(Step::Again(Duration::ZERO));
        }
        // A notice in a turn may be about that turn, so it ends nothing before ours has had its time.
        if verdict.kind != Kind::None && !verdict.in_turn {
            let is_refusal = matches!(verdict.kind, Kind::RateLimited | Kind::LoginRequired);
            let Some(draft) = still_typed.filter(|_| is_refusal && session.status == Status::Sending) else {
                return self.meet(verdict, false, watch);
            };
            if watch.blocked_since.get_or_insert_with(Instant::now).elapsed() < REFUSAL_TIMEOUT {
                return Ok(Step::Again(LOOK_INTERVAL));
            }
            self.typed = Some(Typed { url: look.signals.url.clone(), text: Some(draft.text.clone()) });
            self.record_unsent()?;
            return Err(verdict.to_error());
        }
        // Our turn can only be below those that came before it.
        let may_be_above =
            !page.turns.is_empty() && !page.turns.iter().any(|turn| session.preceding_turns.contains(&turn.id));
        let is_our_tab = session.conversation_url.is_some() || page.is_where_we_clicked();
        if session.status != Status::Sending && is_our_tab && may_be_above && self.act("scrollBack", ()).await? {
            (watch.since, watch.user_turns.1) = (Instant::now(), Instant::now());
        }
        if watch.since.elapsed() < rules.turn_wait {
            return Ok(Step::Again(LOOK_INTERVAL / 2));
        }
        if !verdict.kind.shows_the_chat() {
            return Err(verdict.to_error());
        }
        // The chat that this tab has become is ours, unless it shows a prompt that is not.
        if session.status == Status::Sending && page.is_where_we_clicked() && page.turns.is_empty() {
            self.note_address(&look.signals.url)?;
        }
        Err(self.not_found(&page, still_typed.is_some()).await?)
    }

    async fn not_found(&mut self, page: &SinceClick, is_still_typed: bool) -> Result<Error> {
        let session = self.current()?.clone();
        let has_left = session.conversation_url.is_none() && !page.is_where_we_clicked();
        let unseen = match page.turns.is_empty() && !is_still_typed && !has_left {
            true => Some(self.missing(Part::UserTurn, "The prompt's turn was not found").await),
            false => None,
        };
        Ok(match (session.sent, unseen) {
            (Sent::Yes, Some(error)) => error,
            (Sent::Yes, None) if has_left => Code::ChatMissing.because(
                "The tab has left the session's chat, which has no address; look for it on the site before sending it anew with --again",
            ),
            (Sent::Yes, None) => Code::TurnFailed.because("The prompt is no longer in the chat").hint("ask-user"),
            _ if is_still_typed => Code::Uncertain
                .because("Send was clicked, but the text is still in the composer and not in the chat; do not send it again blindly")
                .evidence(json!({ "stillInComposer": true })),
            _ => Code::Uncertain
                .because("Send was clicked, but the prompt has not appeared on the page; do not send it again blindly"),
        })
    }

    /// Stores the address that the session's chat has been given, if it is a lasting one and the first.
    pub fn note_address(&mut self, url: &str) -> Result<()> {
        let is_first = self.current()?.conversation_url.is_none();
        let Some(url) = self.profile.lasting_url(url).filter(|_| is_first) else { return Ok(()) };
        self.note_tab_url(&url)?;
        self.update(|session| session.conversation_url = Some(url))
    }

    /// The ids of the turns that other sessions have sent to the chat on show, whether or not they lived to note them.
    fn turns_of_others(&self, session: &Session, url: &str, turns: &[UserTurn]) -> Result<Vec<String>> {
        let url = session.conversation_url.clone().or_else(|| self.profile.lasting_url(url));
        let mut taken = Vec::new();
        for (other, is_later) in self.store.neighbours(session, url.as_deref())? {
            if other.turn_id.is_none() && other.sent != Sent::No && is_later {
                let prompt = self.store.text(&other.id, "prompt")?.unwrap_or_default();
                let its_turn =
                    Sought { prompt: &prompt, preceding: &other.preceding_turns, taken: &taken }.in_place(turns);
                taken.extend(its_turn.map(|turn| turn.id.clone()));
            }
            taken.extend(other.turn_id);
        }
        Ok(taken)
    }
}
