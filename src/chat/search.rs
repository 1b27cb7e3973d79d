//! Looks for a session's turn: it has not been seen yet, or its id has changed, or it is not mounted.

use std::time::{Duration, Instant};

use super::Driver;
use super::follow::{LOOK_INTERVAL, Look, Step, Watch};
use super::identity::{self, UserTurn};
use super::typing::{Typed, reads_as};
use crate::error::{Code, Result, Sent};
use crate::interstitial::{Kind, Verdict};
use crate::store::{Session, Status};
use crate::vendor::{Behaviour, Part};

/// A site may take a moment to clear the composer of a prompt that it has accepted.
const REFUSAL_PATIENCE: Duration = Duration::from_millis(1500);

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
        let turns: Vec<UserTurn> = self.read("userTurns", ()).await?;
        let prompt = self.store.text(&session.id, "prompt")?.unwrap_or_default();
        let taken = self.turns_of_others(session, &look.signals.url, &turns)?;
        // Without an address, and unwatched since the click, the tab may show any chat of the person's.
        let is_unplaced = session.conversation_url.is_none() && session.status != Status::Sending;
        let may_be_ours = !is_unplaced || turns.iter().filter(|turn| !taken.contains(&turn.id)).count() == 1;
        if let Some(turn) = identity::find(&turns, &prompt, &session.preceding_turns, &taken)
            .filter(|turn| may_be_ours && session.turn_id.as_ref() != Some(&turn.id))
        {
            self.update(|session| session.turn_id = Some(turn.id.clone()))?;
            return Ok(Step::Again(Duration::ZERO));
        }
        let still_typed = look.draft.as_ref().filter(|draft| reads_as(&draft.text, &prompt));
        // A notice in a turn may be about that turn, so it ends nothing before ours has had its time.
        if verdict.kind != Kind::None && !verdict.in_turn {
            let is_refusal = matches!(verdict.kind, Kind::RateLimited | Kind::LoginRequired);
            let Some(draft) = still_typed.filter(|_| is_refusal && session.status == Status::Sending) else {
                return self.meet(verdict, false, watch);
            };
            if watch.blocked_since.get_or_insert_with(Instant::now).elapsed() < REFUSAL_PATIENCE {
                return Ok(Step::Again(LOOK_INTERVAL));
            }
            self.typed = Some(Typed { url: look.signals.url.clone(), text: Some(draft.text.clone()) });
            self.update(|session| session.sent = Sent::No)?;
            return Err(self.end(Status::Failed, verdict.to_error())?);
        }
        // Our turn can only be below those that came before it.
        let may_be_above = !turns.is_empty() && !turns.iter().any(|turn| session.preceding_turns.contains(&turn.id));
        if session.status != Status::Sending && !is_unplaced && may_be_above && self.act("scrollBack", ()).await? {
            watch.since = Instant::now();
        }
        if watch.since.elapsed() < rules.turn_wait {
            return Ok(Step::Again(LOOK_INTERVAL / 2));
        }
        if !verdict.kind.shows_the_chat() {
            return Err(verdict.to_error());
        }
        // We watched this tab from the click on, so the chat that it has become is ours.
        if let Some(url) = self.profile.lasting_url(&look.signals.url).filter(|_| session.status == Status::Sending) {
            self.note_tab_url(&url)?;
            self.update(|session| session.conversation_url = Some(url))?;
        }
        let lost = if turns.is_empty() && still_typed.is_none() {
            Some(self.missing(Part::UserTurn, "The prompt's turn was not found").await)
        } else {
            None
        };
        Err(match (session.sent, lost) {
            (Sent::Yes, lost) => {
                lost.unwrap_or_else(|| Code::TurnFailed.because("The prompt is no longer in the chat"))
            }
            _ => Code::Uncertain
                .because("Send was clicked, but the prompt has not appeared on the page; do not send it again blindly"),
        })
    }

    /// The ids of the turns that other sessions have sent to the chat on show, whether or not they lived to note them.
    fn turns_of_others(&self, session: &Session, url: &str, turns: &[UserTurn]) -> Result<Vec<String>> {
        let url = session.conversation_url.clone().or_else(|| self.profile.lasting_url(url));
        let mut taken = Vec::new();
        for (other, is_later) in self.store.neighbours(session, url.as_deref())? {
            if other.turn_id.is_none() && other.sent != Sent::No && is_later {
                let prompt = self.store.text(&other.id, "prompt")?.unwrap_or_default();
                let its_turn = identity::find(turns, &prompt, &other.preceding_turns, &taken);
                taken.extend(its_turn.map(|turn| turn.id.clone()));
            }
            taken.extend(other.turn_id);
        }
        Ok(taken)
    }
}
