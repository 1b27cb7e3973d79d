//! Gives a page that may only be slow the time to finish.

use std::time::{Duration, Instant};

use super::{Judged, Settled};
use crate::error::Result;

pub const DEFAULT_GRACE: Duration = Duration::from_secs(12);
const INTERVAL: Duration = Duration::from_millis(500);

pub trait Clock {
    fn now(&self) -> Instant;
    async fn sleep(&self, duration: Duration);
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Instant {
        Instant::now()
    }

    async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }
}

/// Looks until the verdict is one that waiting cannot change, or the grace is over.
pub async fn outlast<T>(
    clock: &impl Clock,
    grace: Duration,
    mut look: impl AsyncFnMut() -> Result<Judged<T>>,
) -> Result<Judged<T>> {
    let deadline = clock.now() + grace;
    loop {
        let judged = look().await?;
        let left = deadline.saturating_duration_since(clock.now());
        if judged.verdict.settled != Settled::No || left.is_zero() {
            return Ok(judged);
        }
        clock.sleep(left.min(INTERVAL)).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use futures_util::FutureExt;
    use serde_json::json;

    use super::*;
    use crate::interstitial::{Kind, Sight, Verdict, classify};
    use crate::page::facts::{Bare, Signals};

    struct FakeClock(Instant, RefCell<Vec<Duration>>);

    impl Clock for FakeClock {
        fn now(&self) -> Instant {
            self.0 + self.1.borrow().iter().sum::<Duration>()
        }

        async fn sleep(&self, duration: Duration) {
            self.1.borrow_mut().push(duration);
        }
    }

    fn bare(text: &str) -> Signals {
        let bare = Bare { text: text.into(), text_length: text.len(), ..Bare::default() };
        Signals { online: true, bare: Some(bare), ..Signals::default() }
    }

    /// Shows `pages` one per look, the last for good. Gives the verdict, the number of looks and the sleeps.
    fn watch(vendor: &str, url: &str, grace: Duration, pages: &[Signals]) -> (Verdict, usize, Vec<Duration>) {
        let profile = crate::profile::for_test(vendor, None);
        let behaviour = profile.layouts_at(url).pop().unwrap().behaviour;
        let clock = FakeClock(Instant::now(), RefCell::default());
        let mut looks = 0;
        let look = async || {
            let sight = Sight::Seen(&pages[looks.min(pages.len() - 1)]);
            looks += 1;
            Ok(Judged::<()> { verdict: classify(&profile, &behaviour, url, &sight), facts: None, url: url.into() })
        };
        let judged = outlast(&clock, grace, look).now_or_never().unwrap().unwrap();
        (judged.verdict, looks, clock.1.take())
    }

    #[test]
    fn a_lastingly_empty_page_is_an_empty_shell() {
        for (vendor, url) in [
            ("grok", "https://grok.com/"),
            ("grok", "https://www.grok.com/"),
            ("grok", "https://x.com/i/grok"),
            ("gemini", "https://gemini.google.com/app"),
        ] {
            let (verdict, looks, sleeps) = watch(vendor, url, DEFAULT_GRACE, &[bare("")]);
            let expected = json!({"kind": "empty-shell", "evidence": "no composer and no turns", "url": url, "retryHint": "wait-and-retry"});
            assert_eq!(json!(verdict), expected);
            assert_eq!((looks, sleeps), (25, vec![INTERVAL; 24]));
        }
    }

    #[test]
    fn a_composer_or_a_turn_during_the_grace_clears_it() {
        let online = Signals { online: true, ..Signals::default() };
        for loaded in [Signals { editor: true, ..online.clone() }, Signals { turns: true, ..online }] {
            let (verdict, looks, _) = watch("grok", "https://grok.com/", DEFAULT_GRACE, &[bare(""), bare(""), loaded]);
            assert_eq!((verdict.kind, looks), (Kind::None, 3));
        }
    }

    #[test]
    fn a_vendor_without_grace_is_judged_on_one_look() {
        let later = Signals { online: true, editor: true, ..Signals::default() };
        let (verdict, looks, sleeps) = watch("chatgpt", "https://chatgpt.com/", DEFAULT_GRACE, &[bare(""), later]);
        assert_eq!((verdict.kind, looks, sleeps.len()), (Kind::EmptyShell, 1, 0));
    }

    #[test]
    fn other_peoples_urls_give_none() {
        for url in [
            "https://a.test/",
            "https://notgrok.com/",
            "https://x.com/home",
            "https://x.com/i/groking",
            "https://a.test/?u=https://grok.com/",
            "ht!tp://[",
            "",
        ] {
            let (verdict, looks, _) = watch("grok", url, DEFAULT_GRACE, &[bare("")]);
            assert_eq!((verdict.kind, looks), (Kind::None, 1), "{url}");
        }
    }

    #[test]
    fn wording_beats_an_empty_shell() {
        for (text, kind) in [
            ("Verify you are human", Kind::CloudflareChallenge),
            ("Sign in to continue", Kind::LoginRequired),
            ("Design in colour", Kind::EmptyShell),
        ] {
            assert_eq!(watch("grok", "https://grok.com/", DEFAULT_GRACE, &[bare(text)]).0.kind, kind);
        }
    }

    #[test]
    fn the_last_sleep_ends_at_the_deadline() {
        let (_, looks, sleeps) = watch("grok", "https://grok.com/", Duration::from_millis(1200), &[bare("")]);
        assert_eq!((looks, sleeps), (4, vec![INTERVAL, INTERVAL, Duration::from_millis(200)]));
    }
}
