//! Gives a page that may only be slow the time to finish.

use std::time::Duration;

use super::{Observation, Settled};
use crate::base::error::Result;
use crate::base::poller::Poller;
use crate::base::timing::GRACE_INTERVAL;

/// Observes until the verdict is one that waiting cannot change, or the grace is over.
pub async fn observe_with_grace<T, F: Future<Output = Result<Observation<T>>>>(
    grace: Duration,
    observe: impl FnMut() -> F,
) -> Result<Observation<T>> {
    Poller::every(GRACE_INTERVAL)
        .for_at_most(grace)
        .until(observe, |observed| observed.verdict.settled != Settled::No)
        .await
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::Instant;

    use super::*;
    use crate::base::timing::DEFAULT_GRACE;
    use crate::interstitial::{Kind, TabState, Verdict, classify};
    use crate::page::facts::{Bare, Signals};

    fn bare(text: &str) -> Signals {
        let bare = Bare { text: text.into(), text_length: text.len(), ..Bare::default() };
        Signals { online: true, bare: Some(bare), ..Signals::default() }
    }

    /// Shows `pages` one per look, the last for good. Gives the verdict, the number of looks and the sleeps.
    fn watch(vendor: &str, url: &str, grace: Duration, pages: &[Signals]) -> (Verdict, usize, Vec<Duration>) {
        let profile = crate::profile::for_test(vendor, None);
        let behaviour = profile.layouts_at(url).pop().unwrap().behaviour;
        let mut times = Vec::new();
        let observe = || {
            let state = TabState::Responded(&pages[times.len().min(pages.len() - 1)]);
            times.push(Instant::now());
            let verdict = classify(&profile, &behaviour, url, state);
            std::future::ready(Ok(Observation::<()> { verdict, facts: None, url: url.into() }))
        };
        // A paused clock jumps over each sleep.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let observed = runtime.block_on(observe_with_grace(grace, observe)).unwrap();
        (observed.verdict, times.len(), times.windows(2).map(|pair| pair[1] - pair[0]).collect())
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
            assert_eq!((looks, sleeps), (25, vec![GRACE_INTERVAL; 24]));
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
        assert_eq!((looks, sleeps), (4, vec![GRACE_INTERVAL, GRACE_INTERVAL, Duration::from_millis(200)]));
    }
}
