use crate::doctor::{complete, streaming};
use crate::support::*;

const SYNTHETIC: &str = "<!doctype html><!-- Synthetic. -->";

#[track_caller]
fn assert_blocked(report: &Ran, kind: &str, hint: &str) {
    let verdict = report["interstitial"].as_object().unwrap_or_else(|| panic!("{report:?}"));
    assert_eq!(
        (report.exit, report.text("state"), &verdict["kind"], &verdict["retryHint"]),
        (Some(1), "blocked", &json!(kind), &json!(hint)),
        "{report:?}"
    );
    assert_eq!(verdict.keys().collect::<Vec<_>>(), ["kind", "evidence", "url", "retryHint"]);
}

#[test]
fn pages_without_a_chat_are_named() {
    let world = World::new();
    let (wait, returning) = ("wait-and-retry", "?continue=https%3A%2F%2Fgemini.google.com%2Fapp");
    for (vendor, url, html, kind, hint) in [
        ("grok", "https://grok.com/", "<div id=root></div><script>'Sign in'</script>", "empty-shell", wait),
        ("gemini", "https://gemini.google.com/app", "<chat-app></chat-app>", "empty-shell", wait),
        ("grok", "https://grok.com/", "<form data-composer><textarea></textarea></form>", "loading", wait),
        ("chatgpt", "https://chatgpt.com/", "<textarea id=pending-home-input></textarea>", "loading", wait),
        ("claude", "https://claude.ai/new", "<title>Just a moment...</title>", "cloudflare-challenge", wait),
        (
            "claude",
            "https://claude.ai/new",
            "<input type=hidden name=cf-turnstile-response>",
            "cloudflare-challenge",
            wait,
        ),
        (
            "claude",
            "https://claude.ai/new",
            "<input type=email><input type=hidden name=cf-turnstile-response>",
            "login-required",
            "login",
        ),
        ("gemini", &format!("https://www.google.com/sorry/index{returning}"), "<form></form>", "bot-check", "ask-user"),
        ("gemini", &format!("https://accounts.google.com/v3/signin{returning}"), "Bonjour", "login-required", "login"),
        ("grok", "https://accounts.x.ai/sign-in?redirect=grok-com", "", "login-required", "login"),
        ("muse", "https://muse.ai/", "<title>Muse</title>Log in or create an account", "login-required", "login"),
        (
            "muse",
            "https://muse.ai/",
            "<title>(2) Muse</title><button data-testid=hatch-nav-search></button>",
            "loading",
            wait,
        ),
        (
            "muse",
            "https://muse.ai/thread/new",
            "<title>Muse</title><button>Back to main chat</button>",
            "stripped-view",
            "navigate",
        ),
    ] {
        world.show_html(url, &format!("{SYNTHETIC}{html}"));
        let report = world.doctor(vendor);
        assert_blocked(&report, kind, hint);
        assert_eq!(report.each("state").replace("unsupported", "unknown"), ["unknown"; 7].join(" "));
        assert_blocked(&world.run(&["status", "--vendor", vendor]), kind, hint);
    }
    world.show_html("https://accounts.google.com/v3/signin?continue=https://mail.example/gemini.google.com", SYNTHETIC);
    world.doctor("gemini").fails(3, "cdp.no-tab");
}

#[test]
fn notices_on_a_chat_are_named() {
    let world = World::new();
    let in_turn = |notice: &str| json!([{ "prompt": "Hi", "fault": "refused", "notice": notice }]);
    let card = "<div data-testid=hatch-inline-approval-card role=group><button>Allow once</button></div>";
    for (skin, extra, turns, kind, hint) in [
        ("classic", "<div role=dialog id=modal-no-auth-login>Bienvenue</div>", json!([]), "login-required", "login"),
        ("shell", "<div role=dialog>Too many requests</div>", complete(), "rate-limited", "wait-and-retry"),
        (
            "grok",
            "",
            in_turn("<div data-testid=usage-limit-notice role=status>Limite</div>"),
            "rate-limited",
            "wait-and-retry",
        ),
        (
            "grok",
            "",
            in_turn("<p>Grok was unable to finish replying.</p><button>Retry</button>"),
            "error-banner",
            "reload",
        ),
        (
            "gemini",
            "<simple-snack-bar>Something went wrong (1076)</simple-snack-bar>",
            complete(),
            "error-banner",
            "reload",
        ),
        ("muse", "", in_turn(card), "approval-required", "ask-user"),
        ("muse", "<div role=status>Reconnecting…</div>", complete(), "offline", "wait-and-retry"),
    ] {
        let layout = Layout::named(skin);
        world.show(layout, json!({ "extra": extra }), turns);
        let report = world.doctor(layout.vendor);
        assert_blocked(&report, kind, hint);
        assert_eq!(
            report.feature("composer")["state"] == "ok",
            ["rate-limited", "error-banner"].contains(&kind),
            "{report:?}"
        );
        assert!(!report.each("state").contains("fail"), "{report:?}");
    }
    world.show(Layout::named("muse"), json!({}), complete());
    let offline = json!({ "offline": true, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1 });
    // The emulation lasts as long as this session.
    let session = world.chrome.attach(&world.chrome.first_tab);
    world.chrome.exchange(Some(&session), "Network.enable", json!({}), true);
    world.chrome.exchange(Some(&session), "Network.emulateNetworkConditions", offline, true);
    assert_blocked(&world.doctor("muse"), "offline", "wait-and-retry");
}

#[test]
fn healthy_pages_raise_no_alarm() {
    let world = World::new();
    let phrases = "Something went wrong. Too many requests. Verify you are human. Sign in. No response. Offline. \
                   Free tier limit reached. Claude's response was interrupted. Usage limit reached.";
    let harmless = "<script src=/cdn-cgi/challenge-platform/scripts/jsd/main.js></script><span class=animate-pulse-light></span>\
                    <div role=alert hidden>Something went wrong</div><a href=/sign-in>Sign in</a>\
                    <div data-testid=hatch-inline-approval-card><button disabled>Allow once</button></div>";
    let old_error =
        json!({ "prompt": "retry", "fault": "failed", "notice": format!("<div role=alert>{phrases}</div>") });
    for layout in Layout::writable() {
        let turns = json!([old_error, { "prompt": phrases, "answer": phrases, "thinking": phrases }]);
        for rename in [json!([]), json!(["answer", "body"])] {
            world.show(
                layout,
                json!({ "extra": harmless, "title": "(3) Chat — retry", "rename": rename }),
                turns.clone(),
            );
            world.chrome.in_front("document.querySelector('[data-testid=hatch-chat-switcher-trigger]')?.remove()");
            let report = world.doctor(layout.vendor);
            assert_eq!(report["interstitial"]["kind"], "none", "{} {rename}: {report:?}", layout.skin);
            assert_eq!(report.warns("signed-out"), layout.vendor == "grok" || layout.skin == "guest");
        }
    }
    world.show_html("https://grok.com/", &format!("{SYNTHETIC}<main><div contenteditable><p><br></p></div></main>"));
    let redesigned = world.doctor("grok");
    assert_eq!(
        (&redesigned["interstitial"]["kind"], &redesigned.feature("composer")["state"]),
        (&json!("none"), &json!("fail"))
    );
}

#[test]
fn a_slow_page_is_waited_for() {
    let world = World::new();
    for layout in ["grok", "gemini"].map(Layout::named) {
        world.set(layout, json!({ "loadAfter": 1500 }));
        world.chrome.visit(&world.chrome.first_tab, layout.home);
        assert_eq!(world.run(&["doctor", "--vendor", layout.vendor]).ok()["state"], "ok");
    }
    world.show(Layout::named("gemini"), json!({}), streaming());
    assert_eq!(world.run(&["status", "--vendor", "gemini"]).ok()["state"], "busy");
}

#[test]
fn bad_tabs_get_a_verdict_and_are_left_as_they_were() {
    let world = World::new();
    let chrome = &world.chrome;
    let judge = |tab: &str, vendor: &str, kind: &str, hint: &str| {
        let before = chrome.tabs();
        assert_blocked(&world.run(&["doctor", "--vendor", vendor, "--tab", tab, "--timeout", "2s"]), kind, hint);
        assert_eq!(chrome.tabs(), before);
        chrome.close(tab);
    };
    for (url, vendor, script) in
        [("https://grok.com/", "grok", "for (;;);"), ("https://claude.ai/new", "claude", "alert(1)")]
    {
        let tab = chrome.open(url);
        chrome.block(&tab, script);
        judge(&tab, vendor, "unresponsive", "ask-user");
    }
    let crashed = chrome.open("https://chatgpt.com/");
    chrome.crash(&crashed);
    judge(&crashed, "chatgpt", "crashed", "reload");

    world.site.ask(
        "pages",
        json!({ "https://muse.ai/": { "reset": true }, "https://gemini.google.com/slow": { "hang": true } }),
    );
    judge(&chrome.open("https://muse.ai/"), "muse", "network-error", "reload");
    let waiting = chrome.open("https://gemini.google.com/app");
    chrome.fire(&waiting, "Page.navigate", json!({ "url": "https://gemini.google.com/slow" }));
    world.site.await_log("events", 1);
    judge(&waiting, "gemini", "loading", "wait-and-retry");

    let frozen = chrome.open("https://gemini.google.com/app");
    chrome.until(&frozen, "window.site");
    chrome.eval(&frozen, "document.addEventListener('resume', () => window.thawed = true)");
    chrome.call_in(&frozen, "Page.setWebLifecycleState", json!({ "state": "frozen" }));
    assert_eq!(world.doctor("gemini").ok()["tabId"], frozen);
    assert_eq!(chrome.eval(&frozen, "window.thawed"), Value::Null);
}

#[test]
fn a_tab_that_navigates_or_closes_during_the_probe_ends_clearly() {
    let world = World::new();
    for closes in [false, true] {
        world.site.set(json!({ "loadAfter": null }));
        let tab = world.chrome.open("https://grok.com/");
        let doctor = world.start(&["doctor", "--vendor", "grok", "--tab", &tab]);
        eventually(|| world.chrome.is_attached(&tab).then_some(()));
        world.site.set(json!({}));
        if closes {
            world.chrome.close(&tab);
            doctor.wait().fails(3, "cdp.no-tab");
        } else {
            world.chrome.visit(&tab, "https://grok.com/?again");
            assert_eq!(doctor.wait().ok()["state"], "ok");
        }
    }
}
