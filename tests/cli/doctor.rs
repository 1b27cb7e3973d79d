use crate::support::*;

const FEATURES: [(&str, &str); 7] = [
    ("composer", "composer"),
    ("send-button", "send"),
    ("model-picker", "picker"),
    ("upload", "upload"),
    ("response-feed", "answer"),
    ("copy-fallback", "copy"),
    ("streaming-indicator", "stop"),
];

pub fn complete() -> Value {
    json!([{ "prompt": "First question" }, { "prompt": "Second question" }])
}

pub fn streaming() -> Value {
    json!([{ "prompt": "First question" }, { "prompt": "Second question", "hold": true }])
}

#[test]
fn no_healthy_page_has_a_failing_feature() {
    let world = World::new();
    for (layout, language) in LAYOUTS.iter().flat_map(|layout| [(layout, "en"), (layout, "fr")]) {
        for (turns, phase, expected) in [
            (json!([]), "new-chat", "ok idle ok ok idle idle idle"),
            (streaming(), "streaming", "ok idle ok ok ok idle ok"),
            (complete(), "complete", "ok idle ok ok ok ok idle"),
        ] {
            world.show(layout, json!({ "language": language }), turns);
            let report = world.doctor(layout.vendor);
            let case = format!("{} {language} {phase}: {report:?}", layout.skin);
            assert!(!report.ok().each("state").contains("fail") && report["layout"] == layout.name, "{case}");
            // These two are known only by English labels, or have no sign of streaming at all.
            if layout.skin != "x" && (layout.skin, language, phase) != ("grok-earlier", "fr", "streaming") {
                assert_eq!(
                    (report.text("phase"), report.each("state").replace("unsupported", "ok").as_str()),
                    (phase, expected),
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn a_broken_feature_is_flagged_alone_and_moves_only_its_own_hash() {
    let world = World::new();
    for layout in &LAYOUTS {
        for (feature, part) in FEATURES {
            let turns = if part == "stop" { streaming() } else { complete() };
            let draft = if part == "stop" { "" } else { "A draft" };
            world.show(layout, json!({ "draft": draft }), turns.clone());
            let healthy = world.doctor(layout.vendor);
            if healthy.feature(feature)["state"] == "unsupported" {
                continue;
            }
            match (part, layout.skin) {
                ("answer", "x") => drop(
                    world.chrome.in_front("document.querySelectorAll('[aria-label=Share]').forEach((b) => b.remove())"),
                ),
                ("answer", _) => {
                    drop(world.show(layout, json!({ "draft": draft, "rename": [part] }), turns));
                }
                _ => drop(world.show(layout, json!({ "draft": draft, "remove": [part] }), turns)),
            }
            let broken = world.doctor(layout.vendor);
            for (other, _) in FEATURES {
                let (before, after) = (healthy.feature(other), broken.feature(other));
                let case = format!("{} without {feature}: {before} became {after}", layout.skin);
                assert_eq!(before["domHash"] != after["domHash"], other == feature, "{case}");
                assert!(if other == feature { after["next"].is_string() } else { after["state"] != "fail" }, "{case}");
            }
        }
    }
}

#[test]
fn decoys_and_overlays_are_told_from_the_real_thing() {
    let (world, shell) = (World::new(), Layout::named("shell"));
    world.show(shell, json!({ "extra": "<div role=dialog style='position:fixed;inset:0'>News</div>" }), json!([]));
    let covered = world.doctor("chatgpt");
    let composer = covered.ok().feature("composer");
    assert_eq!(
        (&covered["state"], &composer["state"], &composer["reason"]),
        (&json!("warn"), &json!("warn"), &json!("covered"))
    );
    assert_eq!(composer["selectorMatches"][0]["selector"], composer["selectorsTried"][0]);

    world.show(shell, json!({}), streaming());
    let stale = world.chrome.in_front("document.querySelector('main').innerHTML");
    for wrapper in ["data-app-shell-active-page=false", "hidden"] {
        world.show(shell, json!({ "extra": format!("<div {wrapper}>{}</div>", stale.as_str().unwrap()) }), json!([]));
        let report = world.doctor("chatgpt");
        assert_eq!(
            (report.text("phase"), report.each("state").as_str()),
            ("new-chat", "ok idle ok ok idle idle idle"),
            "{wrapper}"
        );
    }

    for layout in Layout::writable() {
        world.show(layout, json!({ "rename": ["all"] }), complete());
        let report = world.doctor(layout.vendor);
        assert_eq!((report.exit, &report.feature("response-feed")["state"]), (Some(1), &json!("fail")), "{report:?}");
    }
}

#[test]
fn hashes_hold_across_typing_cosmetics_and_conversations() {
    let world = World::new();
    for layout in Layout::writable() {
        let hashes = || {
            let report = world.doctor(layout.vendor);
            (report.each("domHash"), report["dom"]["interactiveHash"].clone())
        };
        world.show(layout, json!({ "draft": "a" }), json!([{ "prompt": "Hi" }]));
        let before = hashes();
        let rich = json!({ "prompt": "Other", "answer": "# T\n\n- [a](https://a.example)\n\n```js\nx\n```", "thinking": "Hm" });
        world.show(layout, json!({ "draft": "b\n\nc", "language": "fr" }), json!([rich, rich, rich]));
        world.chrome.in_front("document.querySelectorAll('main button').forEach((b) => { b.style.color = 'red'; b.dataset.state = 'open' })");
        if layout.skin != "guest" {
            assert_eq!(hashes(), before, "{}", layout.skin);
        }
        world
            .chrome
            .in_front("document.querySelector('header').insertAdjacentHTML('beforeend', '<button data-testid=new>')");
        assert_ne!(hashes().1, before.1, "{}", layout.skin);
    }
}

#[test]
fn nothing_private_leaves_the_page() {
    let world = World::new();
    let text = "Zebrafish diary 日本語の秘密 ada@private.example sk-a1b2c3d4e5f6g7h8 ".repeat(200);
    for rename in [json!([]), json!(["all"])] {
        let url = world.show(
            Layout::named("grok"),
            json!({ "draft": text, "title": text, "rename": rename }),
            json!([{ "prompt": text, "answer": text }]),
        );
        world.chrome.in_front(
            "history.replaceState(null, '', '?token=a1b2c3d4e5f6#Zebrafish'); document.title += '\\ud83d';
             for (const e of document.querySelectorAll('main *')) {
               Object.assign(e.dataset, { token: 'sk-a1b2c3d4e5f6g7h8', topic: 'Zebrafish', qa: 'row-Zebrafish-diary', kind: 'send-Zebrafish-diary' });
               e.setAttribute('aria-label', `${e.getAttribute('aria-label')} ada@private.example \\ud83d`);
             }
             document.querySelectorAll('p').forEach((p) => p.prepend('\\ud83d'));
             console.error('Zebrafish diary \\ud83d'); console.error(new TypeError('Failed to fetch /Zebrafish'));
             Promise.all(Array.from({ length: 40 }, (_, n) => fetch(`/Zebrafish/${n}?key=a1b2c3d4e5f6`)))",
        );
        let report = world.run(&[
            "doctor",
            "--vendor",
            "grok",
            "--include-console",
            "--include-network",
            "--capture",
            "page.html",
        ]);
        let capture = String::from_utf8(world.read("page.html")).unwrap();
        let text_form = world.run_text(&["doctor", "--vendor", "grok"]).stdout;
        assert!(report.stdout.len() < 4096 && text_form.lines().count() <= 30, "{report:?}");
        for private in ["Zebrafish", "秘密", "private.example", "a1b2c3", &url[url.len() - 12..]] {
            assert!(
                [&report.stdout, &capture, &text_form].iter().all(|output| !output.contains(private)),
                "{private} in {report:?} {capture:.3000}"
            );
        }
        assert_eq!(
            report["debug"]["consoleErrors"].as_array().unwrap().last().unwrap()["text"],
            "TypeError: Failed to fetch …"
        );
        let failure = json!({ "host": "grok.com", "status": 404, "resourceType": "fetch", "text": "HTTP 404" });
        assert!(report["debug"]["networkFailures"].as_array().unwrap().contains(&failure), "{report:?}");

        let full = world.run(&["doctor", "--vendor", "grok", "--full"]);
        assert!(
            full.stdout.len() < 16_384 && !full.stdout.contains("private.example") && !full.stdout.contains("a1b2c3"),
            "{full:?}"
        );
        assert_eq!((full.stdout.contains("Zebrafish diary"), full.json.get("debug")), (rename == json!([]), None));
    }
}

#[test]
fn doctor_changes_nothing_and_ignores_bad_neighbours() {
    let world = World::new();
    world.show(Layout::named("grok"), json!({ "draft": "Mine", "rename": ["picker"] }), complete());
    world.site.ask("pages", json!({ "https://a.example/": { "html": "a" }, "https://b.example/": { "html": "b" }, "https://c.example/": { "html": "c" } }));
    world.chrome.block(&world.chrome.open("https://a.example/"), "for (;;);");
    world.chrome.block(&world.chrome.open("https://b.example/"), "alert(1)");
    world.chrome.crash(&world.chrome.open("https://c.example/"));
    let state =
        || (world.chrome.tabs(), world.chrome.in_front("[document.body.outerHTML, disturbances, Object.keys(window)]"));
    let before = state();

    let report = world.doctor("GROK");
    assert_eq!(
        (report.each("state").as_str(), report.text("next")),
        ("ok ok fail ok ok ok idle", "web-ai repair --vendor grok")
    );
    let alias = world.run(&["diagnose", "--vendor", "grok"]);
    assert_eq!(
        alias.stdout.replace(alias.text("capturedAt"), ""),
        report.stdout.replace(report.text("capturedAt"), "")
    );
    assert_eq!(world.run(&["doctor", "--vendor", "grok", "--stage", "upload"]).ok().each("feature"), "upload");
    assert_eq!(world.run(&["status", "--vendor", "grok"]).ok()["state"], "ready");
    assert_eq!(state(), before);
    assert!(!world.path("home").exists());
}

#[test]
fn the_active_tab_is_chosen_even_among_twins() {
    let world = World::new();
    let url = world.show(Layout::named("grok"), json!({}), json!([]));
    for tab in [world.chrome.open(&url), world.chrome.open(&url), world.chrome.first_tab.clone()] {
        world.chrome.call("Target.activateTarget", json!({ "targetId": tab }));
        assert_eq!(world.doctor("grok")["tabId"], tab);
    }
    world.doctor("claude").says(3, "cdp.no-tab", "tabs for grok");
    world.run(&["doctor", "--tab", "nope"]).says(3, "cdp.no-tab", "no tab nope");
}

#[test]
fn saved_pages_are_read_as_browsers_save_them() {
    let world = World::new();
    world.show(
        Layout::named("claude"),
        json!({ "extra": "<style>[data-testid=model-selector-dropdown]{display:none}</style>" }),
        complete(),
    );
    let live = world.doctor("claude");
    assert_eq!(live.feature("model-picker")["reason"], "hidden");
    let archive = world.chrome.call_in(&world.chrome.first_tab, "Page.captureSnapshot", json!({}));
    let html =
        world.chrome.in_front("`<!-- saved from url=(0000)${location.href} -->${document.documentElement.outerHTML}`");
    let html = html.as_str().unwrap();
    let (before, style) = html.rsplit_once("<style>").unwrap();
    let traps = "<script>document.body.remove()</script><meta http-equiv=refresh content='0;url=/gone'>";
    world.write("Été – chat_files/a b.css", style.split_once("</style>").unwrap().0);
    for (name, bytes) in [
        ("a page.mhtml", archive["data"].as_str().unwrap().into()),
        (
            "Été – chat.html",
            format!("\u{feff}{before}<link rel=stylesheet href='./Été – chat_files/a b.css'>{traps}").into_bytes(),
        ),
        ("wide.htm", format!("\u{feff}{html}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()),
    ] {
        world.write(name, bytes);
        let saved = world.run(&["doctor", "--html", name]);
        assert_eq!(
            (saved.each("state"), &saved["url"], &saved["vendor"]),
            (live.each("state"), &live["url"], &live["vendor"]),
            "{name}: {saved:?}"
        );
    }
}

#[test]
fn a_capture_gives_the_same_states() {
    let world = World::new();
    let overlay = json!({ "draft": "x", "extra": "<div style='position:fixed;inset:0'>News</div>" });
    let limit = json!({ "extra": "<div role=alert>You have reached your usage limit, Ada</div>" });
    let special = [
        ("shell", overlay, streaming()),
        ("claude", limit, complete()),
        ("grok", json!({ "rename": ["all"] }), complete()),
    ];
    let plain = ["classic", "guest", "gemini", "grok-earlier", "muse", "x"]
        .map(|skin| (skin, json!({ "draft": "x" }), complete()));
    for (skin, switches, turns) in special.into_iter().chain(plain) {
        let layout = Layout::named(skin);
        world.show(layout, switches, turns);
        let live = world.run(&["doctor", "--vendor", layout.vendor, "--capture", "page.html"]);
        let saved = world.run(&["doctor", "--html", "page.html"]);
        let summary = |report: &Ran| {
            (report.each("state"), report["state"].clone(), report["phase"].clone(), report["layout"].clone())
        };
        assert_eq!(summary(&saved), summary(&live), "{skin}");
    }
}

#[test]
fn shared_searches_find_exactly_what_the_browser_does() {
    let world = World::new();
    let page = r#"<div role=a data-testid="x,y"><p class="a,b"><i role=b title="] ,("></i></p><b data-testid=z></b></div><u role=a></u>"#;
    world.show_html("https://grok.com/", page);
    let selectors = [
        r#"[data-testid="x,y"]"#,
        r".a\,b",
        r#"[title="] ,("]"#,
        "[role] p",
        "[role=a]>b",
        "[role=a] ~ u",
        "i[role]",
        "[ role ~= 'a' i ]",
        "[role|=b]",
        ":not([role], [data-testid])",
        "p:has([role=b])",
        ":is(b, u)[role^=a]",
        "[role=none]",
    ];
    let mut esbuild = std::process::Command::new(repository().join("node_modules/.bin/esbuild"));
    esbuild.arg(repository().join("src/page/js/core/search.js")).args(["--bundle", "--global-name=search"]);
    let script = Running::start(esbuild).wait().ok().stdout.clone();
    let compare = "(list) => String(new search.Search().all(list).map((found) => found.localName)) === String([...document.querySelectorAll(list)].map((found) => found.localName))";
    let lists: Vec<String> = selectors.iter().flat_map(|a| selectors.map(|b| format!("{a} , {b}"))).collect();
    let differing =
        world.chrome.in_front(&format!("{{ {script} {}.filter((list) => !({compare})(list)) }}", json!(lists)));
    assert_eq!(differing, json!([]));
}

#[test]
fn saved_pages_load_on_a_busy_machine_and_a_timeout_says_what_to_do() {
    let sandbox = Sandbox::new();
    let page = repository().join("fixtures/pages/grok.html");
    let within = |timeout| sandbox.start(&["doctor", "--html", page.to_str().unwrap(), "--timeout", timeout]);
    for running in ["2m"; 6].map(within) {
        assert_eq!(running.wait().ok()["state"], "ok");
    }
    let late = within("1ms").wait();
    assert_eq!((late.exit, &late["error"]["retryHint"]), (Some(4), &json!("rerun")), "{late:?}");
}

#[test]
fn a_saved_page_of_no_known_site_is_not_sent_to_repair() {
    let sandbox = Sandbox::new();
    sandbox.write("page.html", "<html><body><main><textarea></textarea><button>Go</button></main></body></html>");
    for _ in 0..2 {
        let report = sandbox.run(&["doctor", "--html", "page.html", "--capture", "capture.html"]);
        assert!(report.warns("vendor-assumed") && report.text("next").contains("add --vendor"), "{report:?}");
    }
}

#[test]
fn a_failure_on_a_sound_page_still_has_a_next_step() {
    let world = World::new();
    let failed = world.query("grok", "Hi", &["--model", "None such"]);
    let report = world.shell(&format!("{} --json", failed.text("next")));
    assert!(report.ok().text("next").contains("web-ai models"), "{report:?}");
    world.site.set(json!({ "rename": ["picker"] }));
    let unlisted = world.query("grok", "Hi", &["--model", "Fast", "--no-heal"]);
    let report = world.shell(&format!("{} --json", unlisted.text("next")));
    let proposed = world.shell(&format!("{} --json", report.text("next")));
    assert_eq!(proposed.ok()["proposals"][0]["feature"], "model-picker", "{proposed:?}");
}

#[test]
fn the_name_of_a_saved_page_stays_out_of_the_report() {
    let sandbox = Sandbox::new();
    let page = std::fs::read_to_string(repository().join("fixtures/pages/grok.html")).unwrap();
    sandbox.write("Zebrafish diary - Grok.html", page.replace("model-select-trigger", "mode-chooser"));
    for command in ["doctor", "repair"] {
        let ran = sandbox.run(&[command, "--html", "Zebrafish diary - Grok.html"]);
        assert!(!ran.stdout.contains("Zebrafish") && ran.text("next").contains("--html FILE"), "{ran:?}");
    }
}

#[test]
fn a_killed_doctor_leaves_no_chrome_and_no_folder() {
    let sandbox = Sandbox::new();
    // The wrapper stops the command at the moment when Chrome has started and the command has yet to use it.
    let wrapper = format!("#!/bin/sh\nkill -STOP $PPID\nexec {} \"$@\"", chrome::program());
    sandbox.write("chrome", wrapper);
    sandbox.shell("chmod +x chrome; mkdir temp").ok();
    let page = repository().join("fixtures/pages/grok.html");
    let mut command = sandbox.command(&["doctor", "--html", page.to_str().unwrap()]);
    command.env("WEB_AI_CHROME", sandbox.path("chrome")).env("TMPDIR", sandbox.path("temp"));
    let running = Running::start(command);
    let folders = || std::fs::read_dir(sandbox.path("temp")).unwrap().map(|entry| entry.unwrap().path());
    let (folder, chrome) =
        eventually(|| folders().find_map(|folder| Some((folder.clone(), desktop::chrome_of(&folder)?))));
    running.kill();
    // A process that nobody has reaped yet has no command line.
    let is_running = || sandbox.shell(&format!("ps -o args= -p {chrome}")).stdout.contains("--headless");
    eventually(|| (!is_running() && !folder.exists()).then_some(()));
}

#[test]
fn what_stands_in_an_early_turn_counts_the_same_in_a_long_chat() {
    let world = World::new();
    let planted = [
        ("grok", "", "ok"),
        ("grok", "<div role=alert>Free tier limit reached</div><a href=/sign-in>Sign in</a>", "ok"),
        ("grok", "<div role=dialog>Free tier limit reached</div>", "rate-limited"),
        ("grok", "<dialog open><p data-testid=anon-paywall-sign-up-card>Join</dialog>", "login-required"),
        ("grok", "<button id=model-select-trigger>Other</button>", "ambiguous"),
        ("grok", "<form><button aria-label=Stop>Stop</button></form>", "streaming"),
        ("classic", "<div data-testid=tool-approval-card><button>Allow</button></div>", "approval"),
    ];
    for (skin, markup, word) in planted {
        let layout = Layout::named(skin);
        let [short, long] = [3, 40].map(|exchanges| {
            world.show(layout, json!({}), json!(vec![json!({ "prompt": "Hi" }); exchanges]));
            let second_row = "document.querySelector('main > header + div').children[2]";
            world.chrome.in_front(&format!("{second_row}.insertAdjacentHTML('afterend', {})", json!(markup)));
            let report = world.doctor(layout.vendor);
            assert_eq!(report.feature("response-feed")["selectorMatches"][0]["matched"], exchanges);
            let verdict = json!([report["state"], report["phase"], report["interstitial"]["kind"], report["warnings"]]);
            format!("{verdict} {} {} {}", report.each("state"), report.each("reason"), report.each("domHash"))
        });
        assert!(short == long && long.contains(word), "{markup}\n{short}\n{long}");
    }
}
