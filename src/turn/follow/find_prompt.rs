//! Looks for a session's turn that the page does not show: it has not appeared yet, has a new id, or is not mounted.

use serde_json::json;
use tokio::time::Instant;

use super::step::{Next, Step, Transition};
use super::watch::{Poll, Watch};
use crate::base::error::{Code, Error, Result, Sent};
use crate::base::part::Part;
use crate::base::remedy::Remedy;
use crate::base::timing::{LIST_QUIET, POLL_INTERVAL, REFUSAL_DELAY};
use crate::interstitial::Kind;
use crate::locate;
use crate::page::Page;
use crate::page::click::PromptState;
use crate::page::composer::{PageDraft, Typed};
use crate::page::turn::{SinceClick, TurnState, UserTurn};
use crate::store::{Database, Event, Neighbours, Session, Status, Store};
use crate::turn::controls::composer::reads_as;
use crate::turn::identity::Sought;

/// Gathers what a [`PromptFinder`] needs, and scrolls back if the turn may be further up.
pub async fn run(
    store: &Store,
    page: &Page,
    watch: &mut Watch,
    poll: &Poll<'_>,
    state: &TurnState,
) -> Result<Transition> {
    let mut since_click = page.turns_since_click(&poll.session.id).await?;
    if let Some(click) = &since_click.click {
        since_click.turns.iter_mut().for_each(|turn| turn.ids_since_click = click.ids_of(&turn.id).to_vec());
    }
    // Reading a long list takes time, in which it has not been seen to stay the same.
    let poll = &Poll { now: Instant::now(), ..*poll };
    let chat_url = poll.session.chat.url.clone().or_else(|| poll.profile.lasting_url(&state.signals.url));
    let (session, turns) = (poll.session.clone(), since_click.turns.clone());
    let stored = store.read(move |database| {
        Ok((database.prompt(&session.id)?, turns_of_others(database, &session, chat_url.as_deref(), &turns)?))
    });
    let (prompt, taken) = stored.await?;
    let sought = Sought { prompt: &prompt, preceding: &poll.session.chat.preceding_turns, taken: &taken };
    let search = PromptFinder { poll, state, page: &since_click, sought };
    if let Some(transition) = search.find(watch) {
        return Ok(transition);
    }
    if search.may_be_above() && page.scroll_back().await? {
        (watch.since, watch.user_turns.1) = (Instant::now(), Instant::now());
    }
    Ok(search.wait_or_give_up(watch))
}

/// The ids of the turns that other sessions have sent to this chat, whether or not they lived to store them.
fn turns_of_others(
    database: &Database,
    session: &Session,
    url: Option<&str>,
    turns: &[UserTurn],
) -> Result<Vec<String>> {
    let Neighbours { earlier, later } = database.neighbours(session, url)?;
    let mut taken: Vec<String> = earlier.into_iter().filter_map(|other| other.chat.turn_id.clone()).collect();
    for other in later {
        if other.chat.turn_id.is_none() && other.sent != Sent::No {
            let prompt = database.prompt(&other.id)?;
            let its_turn =
                Sought { prompt: &prompt, preceding: &other.chat.preceding_turns, taken: &taken }.in_place(turns);
            taken.extend(its_turn.map(|turn| turn.id.clone()));
        }
        taken.extend(other.chat.turn_id.clone());
    }
    Ok(taken)
}

fn take_as_ours(turn: &UserTurn) -> Transition {
    Transition { events: vec![Event::TurnId(turn.id.clone())], step: Step::Next(Next::AT_ONCE) }
}

/// The facts of one search. Its methods are pure, like those of [`Watch`].
struct PromptFinder<'a> {
    poll: &'a Poll<'a>,
    state: &'a TurnState,
    page: &'a SinceClick,
    sought: Sought<'a>,
}

impl PromptFinder<'_> {
    /// Our turn's id if it can be told, or what an interstitial calls for.
    fn find(&self, watch: &mut Watch) -> Option<Transition> {
        let Poll { session, verdict, now, .. } = *self.poll;
        if std::mem::take(&mut watch.is_found) {
            watch.restart(now);
        }
        let turns = &self.page.turns;
        if !watch.user_turns.0.iter().eq(turns.iter().map(|turn| &turn.id)) {
            watch.user_turns = (turns.iter().map(|turn| turn.id.clone()).collect(), now);
        }
        let is_list_settled = now - watch.user_turns.1 >= LIST_QUIET;
        let is_list_ours = self.shows_our_chat() && !(self.page.click.is_some() && self.unsent_draft().is_some());
        let ours = match &session.chat.turn_id {
            Some(known) => self.sought.renamed(turns, known),
            None => {
                self.sought.witnessed(turns).or(self.sought.in_place(turns).filter(|_| is_list_settled && is_list_ours))
            }
        };
        if let Some(turn) = ours.filter(|turn| session.chat.turn_id.as_ref() != Some(&turn.id)) {
            return Some(take_as_ours(turn));
        }
        // A notice in a turn may be about that turn, so it ends nothing before ours has had its time.
        (verdict.kind != Kind::None && !verdict.in_turn).then(|| self.on_interstitial(watch).into())
    }

    fn on_interstitial(&self, watch: &mut Watch) -> Step {
        let Poll { session, verdict, now, .. } = *self.poll;
        let is_refusal = matches!(verdict.kind, Kind::RateLimited | Kind::LoginRequired) || verdict.is_too_long;
        let Some(draft) = self.unsent_draft().filter(|_| is_refusal && session.status == Status::Sending) else {
            return watch.on_interstitial(self.poll).into();
        };
        if now - *watch.blocked_since.get_or_insert(now) < REFUSAL_DELAY {
            return Step::Next(Next::Wait(POLL_INTERVAL));
        }
        Step::Refused(Typed { url: self.state.signals.url.clone(), text: Some(draft.text.clone()) }, verdict.to_error())
    }

    /// Our turn can only be below those that came before it, so if one of those shows, it is not further up.
    fn may_be_above(&self) -> bool {
        let (session, turns) = (self.poll.session, &self.page.turns);
        let is_our_tab = session.chat.url.is_some() || self.is_where_we_clicked();
        let shows_earlier = turns.iter().any(|turn| session.chat.preceding_turns.contains(&turn.id));
        session.status != Status::Sending && is_our_tab && !turns.is_empty() && !shows_earlier
    }

    fn wait_or_give_up(&self, watch: &Watch) -> Transition {
        let Poll { session, profile, rules, verdict, now, .. } = *self.poll;
        if now - watch.since < rules.turn_wait {
            return Step::Next(Next::Wait(POLL_INTERVAL / 2)).into();
        }
        if !verdict.kind.shows_the_chat() {
            return Step::Fail(verdict.to_error()).into();
        }
        if let Some(turn) = self.renamed_unseen() {
            return take_as_ours(turn);
        }
        // The chat that this tab has become is ours, unless it shows a prompt that is not.
        let is_our_chat = session.status == Status::Sending && self.is_where_we_clicked() && self.page.turns.is_empty();
        let address =
            profile.lasting_url(&self.state.signals.url).filter(|_| is_our_chat && session.chat.url.is_none());
        Transition { events: address.map(Event::Address).into_iter().collect(), step: self.not_found() }
    }

    /// The site may have swapped a provisional id while no tab showed the chat. This is tried last, because in a list
    /// that is not scrolled back yet, another turn can stand in our place.
    fn renamed_unseen(&self) -> Option<&UserTurn> {
        let session = self.poll.session;
        let known = session.chat.turn_id.as_ref().filter(|_| session.chat.url.is_some())?;
        self.sought.in_place(&self.page.turns).filter(|turn| turn.id != *known && !self.is_where_we_clicked())
    }

    fn not_found(&self) -> Step {
        let is_still_typed = self.unsent_draft().is_some();
        let has_left = self.poll.session.chat.url.is_none() && !self.is_where_we_clicked();
        // With no prompt at all on the page, it may be the profile that cannot find them.
        let suspects_profile = self.page.turns.is_empty() && !is_still_typed && !has_left;
        let error: Error = match self.poll.session.sent {
            Sent::Yes if suspects_profile => locate::not_found(Part::UserTurn, "The prompt's turn was not found"),
            Sent::Yes if has_left => Code::ChatMissing.because(
                "The tab has left the session's chat, which has no address").remedy(Remedy::LookBeforeSendingAnew),
            Sent::Yes => Code::TurnFailed.because("The prompt is no longer in the chat").ask_user(),
            _ if is_still_typed => Code::Uncertain
                .because("Send was clicked, but the text is still in the composer and not in the chat; do not send it again blindly")
                .evidence(json!({ "stillInComposer": true })),
            _ => Code::Uncertain
                .because("Send was clicked, but the prompt has not appeared on the page; do not send it again blindly"),
        };
        if suspects_profile { Step::PartMissing(Part::UserTurn, error) } else { Step::Fail(error) }
    }

    /// The composer's text, if it is still our prompt.
    fn unsent_draft(&self) -> Option<&PageDraft> {
        self.state.draft.as_ref().filter(|draft| reads_as(&draft.text, self.sought.prompt))
    }

    fn is_where_we_clicked(&self) -> bool {
        self.page.click.as_ref().is_some_and(|click| !click.has_left)
    }

    /// Without an address to go by, the tab may show any chat of the person's.
    fn shows_our_chat(&self) -> bool {
        let session = self.poll.session;
        let is_untouched = self.page.click.as_ref().is_some_and(|click| !click.has_left && click.arrivals.is_empty());
        // Some sites load a new page for a new chat. We have watched since the click, and saw it unanswered.
        let is_under_way =
            session.status == Status::Sending && !self.page.last.as_ref().is_some_and(PromptState::is_answered);
        session.chat.url.is_some() || is_untouched || is_under_way
    }
}
