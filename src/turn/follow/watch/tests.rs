use super::*;
use crate::page::alerts::{AlertArrival, AlertLog};
use crate::page::facts::{Notice, NoticePlace, Signals};
use crate::page::turn::StopPress;
use crate::store::Event;
use crate::turn::Until;

const CHAT: &str = "https://grok.com/c/1";

/// Plays polls to a watch as the loop would, on a clock of its own.
struct Script {
    watch: Watch,
    session: Session,
    is_tab_new: bool,
    now: Instant,
    wall_clock: Timestamp,
}

impl Script {
    fn new() -> Self {
        let session = Session::for_test();
        let now = Instant::now();
        Self {
            watch: Watch::new(Until::Answered, Duration::ZERO, now),
            session,
            is_tab_new: false,
            now,
            wall_clock: Timestamp::UNIX_EPOCH,
        }
    }

    fn poll(&mut self, state: &TurnState) -> Step {
        let (profile, url) = (crate::profile::for_test("grok", None), &state.signals.url);
        let rules = profile.layouts_at(url).remove(0).behaviour;
        let verdict = interstitial::classify(&profile, &rules, url, TabState::Responded(&state.signals));
        let Self { watch, session, is_tab_new, now, wall_clock } = self;
        let poll = Poll {
            stream: Default::default(),
            session,
            profile: &profile,
            rules: &rules,
            verdict: &verdict,
            url,
            is_tab_new: *is_tab_new,
            now: *now,
            wall_clock: *wall_clock,
        };
        let Transition { events, step } = watch.transition(&poll, state).unwrap();
        events.into_iter().for_each(|event| self.session.apply(event));
        (self.now, self.wall_clock) = (self.now + POLL_INTERVAL, self.wall_clock + POLL_INTERVAL);
        step
    }

    /// The first step other than waiting within `polls` polls of an unchanging page, and how many waits came before.
    fn run(&mut self, state: &TurnState, polls: usize) -> Option<(usize, Step)> {
        (0..polls).map(|waits| (waits, self.poll(state))).find(|(_, step)| !matches!(step, Step::Next(Next::Wait(_))))
    }
}

fn answer(text: &str, activity: Activity) -> TurnState {
    let activity = Activity { answers: 1, ..activity };
    let signals = Signals { url: CHAT.into(), online: true, editor: true, turns: true, activity, ..Signals::default() };
    TurnState {
        signals,
        found: true,
        signature: text.into(),
        chars: text.len(),
        has_drawn: true,
        ..TurnState::default()
    }
}

fn finished(text: &str) -> TurnState {
    answer(text, Activity { finished: true, ..Activity::default() })
}

#[test]
fn an_answer_is_collected_after_its_quiet_time_and_new_text_starts_that_again() {
    let mut script = Script::new();
    assert!(script.run(&answer("Half", Activity { stop: true, ..Activity::default() }), 20).is_none());
    assert_eq!((&script.session.status, script.session.chat.url.as_deref()), (&Status::Polling, Some(CHAT)));
    assert!(script.run(&finished("Half"), 7).is_none());
    assert!(matches!(script.run(&finished("Whole"), 20), Some((7, Step::Collect))));
}

#[test]
fn a_press_on_stop_is_remembered_after_the_page_has_forgotten_it() {
    let mut script = Script::new();
    let press = StopPress { ids: vec!["1".into()], activity: Activity::default() };
    script.poll(&TurnState { turn_id: Some("1".into()), stop_presses: vec![press], ..finished("Half") });
    script.watch = Watch::new(Until::Answered, Duration::ZERO, script.now);
    assert!(matches!(script.run(&finished("Half"), 20), Some((7, Step::EndStopped))));
}

#[test]
fn an_error_in_the_turn_ends_it_only_if_it_stays() {
    let mut failed = finished("Half");
    let (text, buttons) = ("Das ging schief.".into(), vec!["Erneut versuchen".into()]);
    failed.signals.notices.push(Notice {
        text,
        place: NoticePlace::Ending,
        buttons,
        is_alert: true,
        ..Notice::default()
    });
    assert!(matches!(Script::new().run(&failed, 50), Some((40, Step::EndFailed(_)))));
    let mut script = Script::new();
    assert!(script.run(&failed, 39).is_none());
    assert!(matches!(script.run(&finished("Whole"), 20), Some((7, Step::Collect))));
}

#[test]
fn short_waits_add_up_to_the_stall_limit() {
    let (mut script, unmarked) = (Script::new(), answer("Half", Activity::default()));
    assert!(script.run(&unmarked, 10).is_none());
    script.wall_clock += Duration::from_secs(60);
    script.watch = Watch::new(Until::Answered, Duration::ZERO, script.now);
    assert!(matches!(script.poll(&unmarked), Step::PartMissing(Part::Finished, _)));
}

#[test]
fn a_tab_that_the_person_takes_to_another_chat_is_left_to_them() {
    let (mut script, mut elsewhere) = (Script::new(), TurnState { found: false, ..finished("Theirs") });
    script.poll(&finished("Ours"));
    elsewhere.signals.url = "https://grok.com/c/2".into();
    assert!(matches!(script.poll(&elsewhere), Step::Next(Next::Reopen(OldTab::LeaveToPerson, _))));
}

#[test]
fn a_tab_that_moves_right_after_we_opened_it_means_a_lost_chat_only_if_it_stays_empty() {
    let opened = || {
        let mut script = Script::new();
        script.is_tab_new = true;
        script.session.apply(Event::Address(CHAT.into()));
        script
    };
    let page = |url: &str, turns| TurnState {
        signals: Signals { url: url.into(), online: true, editor: true, turns, ..Signals::default() },
        ..TurnState::default()
    };
    let waits_until_lost = |url| match opened().run(&page(url, false), 100) {
        Some((waits, Step::Fail(error))) if error.code == Code::ChatMissing => waits,
        _ => panic!("{url} did not fail"),
    };
    assert_eq!(waits_until_lost("https://grok.com/"), 0);
    assert_eq!(waits_until_lost("https://grok.com/c/2"), 30);

    let mut script = opened();
    assert!(script.run(&page("https://grok.com/c/2", false), 10).is_none());
    let drawn = script.poll(&page("https://grok.com/c/2", true));
    assert!(matches!(drawn, Step::Next(Next::Reopen(OldTab::LeaveToPerson, _))));
}

#[test]
fn on_a_site_that_marks_no_ending_a_toast_counts_and_a_progress_overlay_does_not() {
    let profile = crate::profile::for_test("grok", None);
    let rules =
        Behaviour { finished_by: crate::profile::FinishedBy::SignEnd, ..profile.layouts_at(CHAT).remove(0).behaviour };
    let is_in_doubt = |text: &str, shown_ms| {
        let notice = Notice { text: text.into(), place: NoticePlace::Page, ..Notice::default() };
        let gone =
            AlertArrival { notice, at: 0.0, gone_at: Some(shown_ms), activity: Activity::default(), still_ms: 0.0 };
        let alerts = AlertLog { arrivals: vec![gone], ..AlertLog::default() };
        doubt::find(&profile, &rules, &TurnState { alerts, ..finished("Text") }, true).is_some()
    };
    assert!(!is_in_doubt("processing | 0.0/0.0s", 20.0) && !is_in_doubt("processing | 3.0/0.0s", 3000.0));
    assert!(!is_in_doubt("Tallennetaan", 200.0));
    assert!(is_in_doubt("Yhteys katkesi", 3000.0) && is_in_doubt("Error | 0.0s", 20.0));
}
