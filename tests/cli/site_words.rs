//! A turn that the site refuses fails in the site's own words, with the code and the hint that fit them.

use crate::support::*;

#[test]
fn too_long_is_bad_input_and_is_not_to_be_sent_again() {
    let world = World::new();
    let long = "The message you submitted was too long, please reload the conversation and submit something shorter.";
    let paused = "Paused: This session is too long for this model";
    let cases = [
        (
            "classic",
            json!({ "fault": "refused", "notice": format!("<div class=text-token-text-error>{long}<button>Retry</button></div>") }),
            long,
        ),
        ("claude", json!({ "fault": "no-text", "notice": format!("<div>{paused}</div>") }), paused),
    ];
    let mut ran = Vec::from(cases.map(|(skin, switches, words)| (world.start_case(skin, switches), words, "yes")));
    world.site.set(json!({ "refuse": "<div role=alert>Your prompt is too long.</div>" }));
    ran.push((world.start(&["ask", "Hi", "--vendor", "grok"]), "Your prompt is too long.", "no"));
    for (running, words, sent) in ran {
        let ran = running.wait();
        let error = ran.fails(2, "input.too-large");
        assert_eq!(error["evidence"], json!({ "limit": "site", "siteText": words }));
        assert_eq!((&error["retryHint"], &error["sent"]), (&json!("fix-input"), &json!(sent)));
    }
}

#[test]
fn a_limit_has_the_time_that_the_site_names() {
    let world = World::new();
    let refused = |notice: &str| json!({ "fault": "refused", "notice": notice });
    let cases = [
        ("shell", refused("<div role=alert>You can try again after 3:40 PM.<button>Retry</button></div>"), true),
        ("claude", refused("<div>You are out of free messages until 8:30 PM</div>"), true),
        (
            "grok",
            refused("<div role=alert><b>High Demand</b> <p>Grok is under heavy usage right now.</p></div>"),
            false,
        ),
    ];
    for (running, has_time) in cases.map(|(skin, switches, has_time)| (world.start_case(skin, switches), has_time)) {
        let ran = running.wait();
        let error = ran.fails(1, "provider.interstitial");
        assert_eq!(
            (&error["evidence"]["kind"], &error["retryHint"]),
            (&json!("rate-limited"), &json!("wait-and-retry"))
        );
        let retry_at = error["evidence"]["retryAt"].as_str().map(|time| time.parse::<jiff::Timestamp>().unwrap());
        assert_eq!(retry_at.is_some(), has_time, "{ran:?}");
        assert!(error["message"].as_str().unwrap().contains(error["evidence"]["siteText"].as_str().unwrap()));
    }
}
