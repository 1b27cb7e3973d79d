//! How a turn can end, and what `query` must then say. The cases run in a browser, and are replayed from recordings.

use serde_json::{Value, json};

use super::layouts::Layout;

pub const GERMAN_ERROR: &str = "<div role=alert>Etwas ist schiefgelaufen.<button>Erneut versuchen</button></div>";
pub const ERROR_CARD: &str = "<div class=text-token-text-error><div class=markdown><p>Zeit abgelaufen</p></div>\
                              <button data-testid=regenerate-thread-error-button>Nochmal</button></div>";
const LOST_CONNECTION: &str = "<div role=alert>Yhteys katkesi.</div>";
const FLOATING: &str = "style='position:fixed;top:0;right:0'";
const ANSWER: &str = "Answer so far.\n\nThat is all.";
/// As an expected value, it stands for any that is not null.
const PRESENT: &str = "*";

pub type Kind = (&'static str, fn() -> Vec<Case>);

pub const KINDS: [Kind; 8] = [
    ("error", errors_in_unlisted_words),
    ("cut-off", limits_offers_and_alerts),
    ("doubt", statements_toasts_and_cursors),
    ("harmless", what_fails_nothing),
    ("unreadable", what_cannot_be_read),
    ("belongs", what_belongs_to_the_answer),
    ("too-long", too_long),
    ("limit", limits_with_a_time),
];

pub struct Case {
    pub name: &'static str,
    pub layout: &'static Layout,
    pub switches: Value,
    /// By JSON pointer into the output. A key that ends in `~` expects words within the value.
    expected: Value,
}

impl Case {
    fn new(name: &'static str, skin: &str, mut switches: Value) -> Self {
        switches["layout"] = skin.into();
        switches.as_object_mut().unwrap().entry("answer").or_insert(ANSWER.into());
        Self { name, layout: Layout::named(skin), switches, expected: json!({}) }
    }

    fn expect(mut self, more: Value) -> Self {
        self.expected.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self
    }

    fn fails(self, code: &str) -> Self {
        self.expect(json!({ "/ok": false, "/error/errorCode": code, "/error/sent": "yes", "/answerText": null }))
    }

    fn breaks_off(self, code: &str, hint: &str) -> Self {
        self.fails(code).expect(json!({ "/partialText": "Answer so far.", "/error/retryHint": hint }))
    }

    fn leaves_doubt(self, reason: &str) -> Self {
        self.fails("provider.turn-failed")
            .expect(json!({ "/error/evidence/reason": reason, "/partialText~": "Answer so far" }))
    }

    fn gives(self, answer: &str) -> Self {
        self.expect(json!({ "/ok": true, "/status": "complete", "/answerText": answer }))
    }

    #[track_caller]
    pub fn check(&self, output: &Value) {
        for (key, expected) in self.expected.as_object().unwrap() {
            let found = output.pointer(key.trim_end_matches('~')).unwrap_or(&Value::Null);
            let fits = match expected.as_str() {
                Some(words) if key.ends_with('~') => found.to_string().contains(words),
                Some(PRESENT) => !found.is_null(),
                _ => found == expected,
            };
            assert!(fits, "{}: {key} should be {expected} in {output}", self.name);
        }
        if let Some(time) = output["error"]["evidence"]["retryAt"].as_str() {
            time.parse::<jiff::Timestamp>().unwrap();
        }
        if let Some(words) = output["error"]["evidence"]["siteText"].as_str() {
            assert!(output["error"]["message"].as_str().unwrap().contains(words), "{}: {output}", self.name);
        }
    }
}

/// The answer breaks off, with this under it.
fn cut_with(notice: &str) -> Value {
    json!({ "fault": "failed", "notice": notice })
}

/// The answer breaks off, and this appears elsewhere on the page.
fn cut_and_elsewhere(extra: &str) -> Value {
    json!({ "fault": "failed", "notice": "", "extraAtEnd": extra })
}

/// The answer is whole, with this under it.
fn whole_with(notice: &str) -> Value {
    json!({ "fault": "noted", "notice": notice })
}

/// This stands in place of an answer.
fn refused_with(notice: &str) -> Value {
    json!({ "fault": "refused", "notice": notice })
}

fn errors_in_unlisted_words() -> Vec<Case> {
    let cut = |name, skin, notice, status, hint| {
        Case::new(name, skin, cut_with(notice))
            .breaks_off("provider.turn-failed", hint)
            .expect(json!({ "/status": status }))
    };
    let refused = |name, notice| {
        let case = Case::new(name, "classic", refused_with(notice));
        case.fails("provider.turn-failed").expect(json!({ "/error/retryHint": "send-again" }))
    };
    vec![
        cut("german", "grok", GERMAN_ERROR, "failed", "send-again"),
        cut("card", "classic", ERROR_CARD, "failed", "send-again"),
        cut("russian", "gemini", "<p>Произошла ошибка</p><button>Повторить</button>", "failed", "send-again"),
        cut(
            "swahili",
            "claude",
            "<div role=alert>Hitilafu imetokea<button>Jaribu tena</button></div>",
            "failed",
            "send-again",
        ),
        cut("alert-alone", "shell", LOST_CONNECTION, "polling", "poll"),
        cut("class-alone", "guest", "<div class=chat-error>Hiba történt</div>", "polling", "poll"),
        refused("german-refusal", GERMAN_ERROR),
        refused("card-refusal", ERROR_CARD),
    ]
}

fn limits_offers_and_alerts() -> Vec<Case> {
    let limit = "<div>You've reached your usage limit</div>";
    let twice = json!({ "fault": "failed", "notice": limit, "extraAtEnd": format!("<div role=alert>{limit}</div>") });
    let limited =
        |name, skin, switches| Case::new(name, skin, switches).breaks_off("provider.interstitial", "wait-and-retry");
    let failed = |name, skin, switches, hint| Case::new(name, skin, switches).breaks_off("provider.turn-failed", hint);
    vec![
        limited("known-limit", "grok", cut_with("<div data-testid=usage-limit-notice role=status>Limit</div>")),
        limited("limit-twice", "claude", twice),
        failed(
            "finnish-limit",
            "gemini",
            cut_with("<div>Olet saavuttanut rajan.<button>Päivitä</button></div>"),
            "ask-user",
        ),
        failed("german-limit", "grok", cut_with("<div role=status>Du hast dein Limit erreicht.</div>"), "ask-user"),
        failed("continue", "classic", cut_with("<button>Continue generating</button>"), "ask-user"),
        failed("chinese-continue", "shell", cut_and_elsewhere("<button>继续生成</button>"), "ask-user"),
        failed("error-elsewhere", "grok", cut_and_elsewhere(GERMAN_ERROR), "poll"),
        failed("alert-elsewhere", "claude", cut_and_elsewhere(LOST_CONNECTION), "poll"),
    ]
}

fn statements_toasts_and_cursors() -> Vec<Case> {
    let case = |name, skin, switches, words: Option<&str>| {
        Case::new(name, skin, switches)
            .leaves_doubt("notice-at-end")
            .expect(json!({ "/error/evidence/siteText": words }))
    };
    let under = |name, skin, tag, words| case(name, skin, cut_with(&format!("<{tag}>{words}</{tag}>")), Some(words));
    let floating = |name, role, words| {
        case(name, "grok", cut_and_elsewhere(&format!("<div {FLOATING} role={role}><p>{words}</p></div>")), Some(words))
    };
    vec![
        case("remark", "shell", json!({ "fault": "remark" }), Some("The response was interrupted")),
        under("finnish-remark", "gemini", "div", "Vastaus jäi valitettavasti kesken"),
        under("one-word", "grok", "span", "Abgebrochen"),
        under("two-words", "grok", "span", "Session expired"),
        case("stopped-thinking", "classic", json!({ "fault": "stopped-thinking" }), Some("Stopped thinking")),
        case("toast", "claude", json!({ "fault": "toast" }), Some("Yhteys katkesi")),
        floating("modal", "dialog", "The connection to the model was lost: error 7"),
        floating("floating-limit", "alert", "Error 429: rate limit exceeded"),
        case("failed-state", "claude", json!({ "fault": "failed-state" }), None),
        case("typed-cursor", "gemini", json!({ "answer": "Answer so far ▌" }), None),
        case("drawn-cursor", "grok", json!({ "answer": "Answer so far <span class=blinking-cursor></span>" }), None),
    ]
}

fn what_fails_nothing() -> Vec<Case> {
    let case = |name, skin, switches| {
        let case = Case::new(name, skin, switches);
        let answer = case.switches["answer"].as_str().unwrap().to_owned();
        case.gives(&answer)
    };
    let quiet = |name, skin, switches| case(name, skin, switches).expect(json!({ "/warnings": [] }));
    let warns = |name, switches| {
        case(name, "shell", switches).expect(json!({ "/warnings/0/code": "limit-notice", "/warnings/1": null }))
    };
    let under = |name, skin, notice: &str| quiet(name, skin, whole_with(notice));
    let upsell = format!(
        "<div {FLOATING} role=dialog><p>Is your prompt too long for one message? Get Plus.</p><button>Later</button></div>"
    );
    let other_model = "<div role=alert>You've hit the Free plan limit for X. Responses will use another model.<button>Get Plus</button></div>";
    let disclaimer = "<a href=https://a.example>Claude can make mistakes.</a><div role=alert class=sr-only>Done</div>";
    let sign_in = "<div>Save your chats.<button>Continue with Google</button></div>";
    vec![
        under("timing", "grok", "<div>model · 6s</div>"),
        quiet("footer", "shell", json!({ "fault": "footer" })),
        under(
            "long-footer",
            "gemini",
            "<div>Answered by a large model in 2.4 s</div><button>Explain error handling</button>",
        ),
        under("suggestions", "grok", &"<button><div>Compare the two</div><div>in a table</div></button>".repeat(2)),
        under(
            "story",
            "grok",
            "<div><button>Continue the story in a darker tone</button><button>Latest news</button></div>",
        ),
        under(
            "survey",
            "classic",
            "<div>Is this conversation helpful so far?<button>Yes</button><button>No</button></div>",
        ),
        under("disclaimer", "claude", disclaimer),
        quiet("bar-chart", "grok", json!({ "answer": "A chart:\n\n```\nA ████\nB ██▌\n```" })),
        quiet("good-news", "claude", json!({ "fault": "saved-toast" })),
        quiet("upsell", "classic", json!({ "extraAtEnd": upsell })),
        quiet("sign-in", "gemini", json!({ "extraAtEnd": sign_in })),
        quiet("earlier-error", "grok", json!({ "extra": GERMAN_ERROR })),
        quiet("earlier-error-in-feed", "claude", json!({ "feedEnd": GERMAN_ERROR })),
        quiet("earlier-alert", "classic", json!({ "extra": "<div role=alert>Wartung am Sonntag</div>" })),
        // The prompt has its own Copy button, and there is neither an answer nor Stop for a while.
        quiet("long-start", "classic", json!({ "fault": "long-start" })),
        quiet("long-start-on-grok", "grok-earlier", json!({ "fault": "long-start" })),
        warns("other-model", whole_with(other_model)),
        warns("throttled", json!({ "fault": "throttled" })),
        case("throttled-in-unlisted-words", "grok", json!({ "fault": "throttled" })),
    ]
}

fn what_cannot_be_read() -> Vec<Case> {
    let case = |name, skin, switches, what: &str| {
        Case::new(name, skin, switches)
            .leaves_doubt("content-missing")
            .expect(json!({ "/error/evidence/missing~": what }))
    };
    let paragraph = "<p>A paragraph of a text that the model wrote beside its message.</p>";
    vec![
        case("rows", "grok", json!({ "fault": "few-rows" }), "rows of a table"),
        case("frame", "shell", whole_with("<iframe title='A map'></iframe>"), "iframe"),
        case(
            "known-card",
            "claude",
            whole_with("<div role=button><div class=artifact-block-cell>Report</div></div>"),
            "document",
        ),
        case(
            "card",
            "grok",
            whole_with("<div role=button><div>Quarterly report</div><div>Document</div></div>"),
            "document",
        ),
        case("text", "gemini", whole_with(&format!("<div><h2>Title</h2>{paragraph}{paragraph}</div>")), "text outside"),
    ]
}

fn what_belongs_to_the_answer() -> Vec<Case> {
    let beside =
        |name, skin, notice, more| Case::new(name, skin, whole_with(notice)).gives(&format!("{ANSWER}\n\n{more}"));
    let within = |name, skin, answer: &str, text| Case::new(name, skin, json!({ "answer": answer })).gives(text);
    let document = "<div id=textdoc-message-1><div><button>Edit</button></div><div><h1>Plan</h1><p>Go north for a while.</p></div></div>";
    let step = "<div data-timeline-text><div class=standard-markdown><p>Let me think.</p></div></div>\n\nHere.";
    let choices = "Which?\n\n<div data-copy-exclude><button>Tea</button><button>Coffee</button></div>";
    let components = "<div data-dil-response><p data-d-component=text>A <span data-d-default-strong>b</span> \
        <span data-d-font-style=italic>c</span><span data-d-component=popover-trigger role=button><span>Node.js</span><span>+1</span></span></p></div>";
    vec![
        beside("document", "classic", document, "# Plan\n\nGo north for a while."),
        beside("canvas", "gemini", "<canvas width=200 height=200></canvas>", "[embedded content (canvas): not saved]"),
        within("thinking", "claude", step, "Here."),
        within("choices", "muse", choices, "Which?\n\n- Tea\n- Coffee"),
        within("components", "shell", components, "A **b** *c* (Node.js+1)"),
    ]
}

fn too_long() -> Vec<Case> {
    let case = |name, skin, switches, words: &str| {
        let expected =
            json!({ "/error/evidence": { "limit": "site", "siteText": words }, "/error/retryHint": "fix-input" });
        Case::new(name, skin, switches).fails("input.too-large").expect(expected)
    };
    let long = "The message you submitted was too long, please reload the conversation and submit something shorter.";
    let paused = "Paused: This session is too long for this model";
    let refusal = json!({ "refuse": "<div role=alert>Your prompt is too long.</div>" });
    vec![
        case(
            "message",
            "classic",
            refused_with(&format!("<div class=text-token-text-error>{long}<button>Retry</button></div>")),
            long,
        ),
        case("chat", "claude", json!({ "fault": "no-text", "notice": format!("<div>{paused}</div>") }), paused),
        case("not-taken", "grok", refusal, "Your prompt is too long.").expect(json!({ "/error/sent": "no" })),
    ]
}

fn limits_with_a_time() -> Vec<Case> {
    let case = |name, skin, notice, retry_at: Option<&str>| {
        Case::new(name, skin, refused_with(notice)).fails("provider.interstitial").expect(json!({
            "/error/evidence/kind": "rate-limited",
            "/error/evidence/siteText": PRESENT,
            "/error/evidence/retryAt": retry_at,
            "/error/retryHint": "wait-and-retry",
        }))
    };
    vec![
        case(
            "after",
            "shell",
            "<div role=alert>You can try again after 3:40 PM.<button>Retry</button></div>",
            Some(PRESENT),
        ),
        case("until", "claude", "<div>You are out of free messages until 8:30 PM</div>", Some(PRESENT)),
        case(
            "no-time",
            "grok",
            "<div role=alert><b>High Demand</b> <p>Grok is under heavy usage right now.</p></div>",
            None,
        ),
    ]
}
