//! Images, files and documents of an answer. Each case waits out a site's delays, so they are kept out of tests/cli.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

/// Two different images of one pixel, which the pages draw larger.
const RED: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const BLUE: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPj/HwADBwIAMCbHYQAAAABJRU5ErkJggg==";

fn png(base64: &str) -> Value {
    json!({ "base64": base64, "headers": { "content-type": "image/png" } })
}

fn text_file(content: &str) -> Value {
    json!({ "html": content, "headers": { "content-type": "text/csv" } })
}

fn image(src: &str) -> String {
    format!("<img src='{src}' alt='A dot' width=200 height=200>")
}

/// The name and the content of each file, which the answer must link to.
#[track_caller]
pub fn saved(ran: &Ran) -> Vec<(String, Vec<u8>)> {
    let read = |file: &Value| {
        let path = file["path"].as_str().unwrap();
        let content = std::fs::read(path).unwrap();
        assert!(
            file["bytes"] == content.len()
                && ran.text("answerText").contains(&format!("]({})", path.replace(' ', "%20"))),
            "{ran:?}"
        );
        (file["name"].as_str().unwrap().to_owned(), content)
    };
    ran.ok().list("files").iter().map(read).collect()
}

#[track_caller]
fn saved_images(ran: &Ran) -> Vec<String> {
    assert!(
        ran.ok().list("files").iter().all(|file| file["kind"] == "image") && ran.list("warnings").is_empty(),
        "{ran:?}"
    );
    saved(ran).iter().map(|(_, content)| BASE64_STANDARD.encode(content)).collect()
}

fn world_with_downloads_folder() -> World {
    let world = World::new();
    world
        .chrome
        .call("Browser.setDownloadBehavior", json!({ "behavior": "allow", "downloadPath": world.path("Downloads") }));
    world
}

fn assert_nothing_downloaded(world: &World) {
    let files: Vec<_> = world.path("Downloads").read_dir().into_iter().flatten().collect();
    assert!(files.is_empty(), "{files:?}");
}

#[test]
fn an_image_is_saved_only_in_its_final_form() {
    let world = world_with_downloads_folder();
    world.site.ask(
        "pages",
        json!({
            "https://assets.grok.com/generated/1-part-0/image.jpg": png(RED),
            "https://assets.grok.com/generated/1/image.jpg": png(BLUE),
            "https://chatgpt.com/backend-api/estuary/content": png(BLUE),
            "https://lh3.googleusercontent.com/rd-gg-dl/1": png(BLUE),
        }),
    );
    // The page makes an address for its own bytes, and revokes it once they are drawn.
    let as_blob = |base64: &str| {
        let swap = "if (this.src.startsWith('data:')) fetch(this.src).then((r) => r.blob()).then((b) => this.src = window.URL.createObjectURL(b)); else window.URL.revokeObjectURL(this.src)";
        format!("<img src='data:image/png;base64,{base64}' onload=\"{swap}\" alt='' width=200 height=200>")
    };
    let full_size = "Object.assign(document.createElement('a'), { href: 'https://lh3.googleusercontent.com/rd-gg-dl/1', download: '' }).click()";
    let cases = [
        (
            "grok",
            json!({ "fault": "noted", "notice": image("https://assets.grok.com/generated/1-part-0/image.jpg"), "later": image("https://assets.grok.com/generated/1/image.jpg") }),
        ),
        (
            "classic",
            json!({ "fault": "no-text", "notice": "<div id=image-1><canvas></canvas></div>", "later": format!("<div id=image-1>{}</div>", image("/backend-api/estuary/content?id=file_1")) }),
        ),
        (
            "shell",
            json!({ "fault": "no-text", "notice": format!("<div data-testid=generated-image-gallery><button data-testid=generated-image-preview>{}</button></div>", as_blob(BLUE)) }),
        ),
        (
            "gemini",
            json!({ "fault": "noted", "notice": format!("<generated-image>{}<download-generated-image-button><button aria-label=Download onclick=\"setTimeout(() => {full_size}, 500)\">↓</button></download-generated-image-button></generated-image>", as_blob(RED)) }),
        ),
    ];
    let [grok, classic, shell, gemini] = cases.map(|(skin, switches)| world.start_case(skin, switches));
    // These two take longer than the others' quiet time, in which their previews stand still.
    let (shell, gemini) = (shell.wait(), gemini.wait());
    assert_eq!(world.run(&["sessions", "list", "--status", "polling"]).list("sessions").len(), 2);
    world.site.release();
    let (grok, classic) = (grok.wait(), classic.wait());
    for ran in [&shell, &gemini, &grok, &classic] {
        assert_eq!(saved_images(ran), [BLUE]);
    }
    let path = classic["files"][0]["path"].as_str().unwrap();
    assert_eq!(classic.text("answerText"), format!("![image.png]({path})"));
    assert_eq!(std::path::Path::new(path), world.path("home/files").join(classic.text("sessionId")).join("image.png"));
    assert_nothing_downloaded(&world);

    let copied = world.run(&["poll", "--session", classic.text("sessionId"), "--output-dir", "my art"]);
    assert!(saved_images(&copied) == [BLUE] && world.path("my art/image.png").exists());
    world.run(&["sessions", "prune", "--older-than", "0s"]).ok();
    assert!(!std::path::Path::new(path).exists() && world.path("my art/image.png").exists());
}

#[test]
fn a_preview_that_never_ends_is_named_and_not_saved() {
    let world = World::new();
    world.tune("grok", "stall = '1s'");
    world.site.ask("pages", json!({ "https://assets.grok.com/generated/1-part-0/image.jpg": png(RED) }));
    let ran = world
        .start_case(
            "grok",
            json!({ "fault": "noted", "notice": image("https://assets.grok.com/generated/1-part-0/image.jpg") }),
        )
        .wait();
    assert!(
        ran.ok().text("answerText").ends_with("all.\n\n[an image of which the page shows only a preview: not saved]")
    );
    assert!(ran.list("files").is_empty() && ran["warnings"].to_string().contains("only a preview"), "{ran:?}");
}

#[test]
fn a_file_is_taken_however_the_page_hands_it_over() {
    let world = world_with_downloads_folder();
    let attachment = |name: &str| json!({ "html": name, "headers": { "content-type": "text/csv", "content-disposition": format!("attachment; filename={name}") } });
    world.site.ask(
        "pages",
        json!({
            "https://chatgpt.com/moved": { "status": 302, "html": "", "headers": { "location": "https://files.test/far" } },
            "https://files.test/far": { "html": "far", "headers": { "content-disposition": "attachment; filename*=UTF-8''%EB%B3%B4%EA%B3%A0.txt" } },
            "https://chatgpt.com/own": { "html": "own", "needsCookie": true },
            "https://chatgpt.com/opened": attachment("opened.csv"),
            "https://chatgpt.com/assigned": attachment("assigned.csv"),
            "https://chatgpt.com/framed": attachment("framed.csv"),
        }),
    );
    let button = |script: &str| format!("<button class=behavior-btn onclick=\"{script}\">Get it</button>");
    let blob = "const a = Object.assign(document.createElement('a'), { href: window.URL.createObjectURL(new Blob(['made'])), download: 'made.txt' }); a.click(); window.URL.revokeObjectURL(a.href)";
    let answer = [
        "<a href=/moved download>far</a>".to_owned(),
        "<a href=/own download=own.txt>own</a>".to_owned(),
        format!("<a href=sandbox:/mnt/data/made.txt onclick=\"{blob}\">made</a>"),
        button("setTimeout(() => window.open('/opened'), 200)"),
        button("location.href = '/assigned'"),
        button(
            "document.body.append(Object.assign(document.createElement('iframe'), { src: '/framed', hidden: true }))",
        ),
    ];
    let sets_cookie = "<img src=data:, hidden onerror=\"document.cookie = 'a=b'\">";
    let ran = world
        .start_case("classic", json!({ "answer": format!("Here: {}.", answer.join(", ")), "extra": sets_cookie }))
        .wait();
    assert!(ran.text("answerText").starts_with("Here: [far](/") && ran.list("warnings").is_empty(), "{ran:?}");
    let expected = [("보고.txt", "far"), ("own.txt", "own"), ("made.txt", "made")]
        .into_iter()
        .chain(["opened.csv", "assigned.csv", "framed.csv"].map(|name| (name, name)));
    assert_eq!(saved(&ran), expected.map(|(name, content)| (name.to_owned(), content.into())).collect::<Vec<_>>());
    assert_eq!(world.chrome.tabs().len(), 2);
    assert_nothing_downloaded(&world);
}

#[test]
fn a_bad_name_or_a_bad_download_costs_the_answer_nothing_else() {
    let world = World::new();
    world.site.ask(
        "pages",
        json!({
            "https://grok.com/1": text_file("1"),
            "https://grok.com/2": text_file("2"),
            "https://grok.com/3": text_file("3"),
            "https://grok.com/reset": { "reset": true },
            "https://grok.com/sign-in-page": { "html": "<!DOCTYPE html><p>Sign in" },
            "https://grok.com/announced": { "zeros": 600, "headers": { "content-length": 600 << 20 } },
            "https://grok.com/chunked": { "breaksOff": "a,b" },
            "https://grok.com/pdf": { "html": r#"{"detail":"Expired"}"#, "headers": { "content-type": "application/pdf" } },
            "https://grok.com/csv": { "html": r#"{"error":"Expired"}"#, "headers": { "content-type": "application/json" } },
            "https://grok.com/short": { "html": "abc", "headers": { "content-length": 99, "connection": "close" } },
        }),
    );
    world.write("out/mine.csv", "mine");
    world.run(&["ask", "Hi", "--output-dir", "out/mine.csv"]).says(2, "input.invalid", "is not a folder");
    let names = [
        ("1", "../../x"),
        ("2", "CON"),
        ("3", "mine.csv"),
        ("gone", "a.zip"),
        ("reset", "b.zip"),
        ("sign-in-page", "c.zip"),
        ("announced", "d.zip"),
        ("chunked", "f.csv"),
        ("pdf", "report.pdf"),
        ("csv", "g.csv"),
        ("short", "e.zip"),
    ];
    let links = names.map(|(path, name)| format!("<a href=/{path} download={name}>{path}</a>")).join(" ");
    world.site.set(json!({ "answer": format!("Before {links} {} after.", image("/no-image.png")) }));
    let ran = world.query("grok", "Files", &["--output-dir", "out"]);

    assert_eq!(
        saved(&ran),
        [("x", "1"), ("_CON", "2"), ("mine-2.csv", "3")].map(|(name, content)| (name.to_owned(), content.into()))
    );
    assert_eq!((world.read("out/mine.csv"), world.path("out").read_dir().unwrap().count()), ("mine".into(), 4));
    assert!(
        ran.text("answerText")
            .ends_with("[short](https://grok.com/short) ![A dot](https://grok.com/no-image.png) after.")
            && ran.warns("file-renamed"),
        "{ran:?}"
    );
    for why in [
        "an image (its server answered 404)",
        "a.zip (its server answered 404)",
        "b.zip (its server cannot be reached)",
        "c.zip (its address gives a web page",
        "d.zip (it is over the limit of 512 MiB)",
        "e.zip (its download broke off)",
        "f.csv (its download broke off)",
        "report.pdf (its address gives an error instead)",
        "g.csv (its address gives an error instead)",
    ] {
        assert!(ran["warnings"].to_string().contains(why), "no `{why}` in {}", ran["warnings"]);
    }
}

#[test]
fn a_file_that_comes_late_or_slowly_is_saved_at_the_latest_by_poll() {
    let world = World::new();
    let pages = |failures| {
        let file = |failures| json!({ "html": "a,b", "failures": failures, "headers": { "content-type": "text/csv" } });
        json!({ "https://grok.com/once": file(1), "https://files.test/later": file(failures), "https://grok.com/slow": { "slowKibibytes": 240 } })
    };
    world.site.ask("pages", pages(99));
    let links = "<a href=/once download=once.csv>1</a> <a href=https://files.test/later download=later.csv>2</a>";
    world.site.set(json!({ "answer": links }));
    let first = world.query("grok", "Files", &[]);
    assert!(saved(&first).len() == 1 && first["warnings"].to_string().contains("later.csv (its server answered 503)"));
    world.site.ask("pages", pages(0));
    let polled = world.run(&["poll", "--session", first.text("sessionId")]);
    assert_eq!((saved(&polled).len(), polled.list("warnings")), (2, &[][..]));

    // At 20 KB/s, a reader that waits for a whole megabyte would take this for silence.
    world.site.set(json!({ "answer": "<a href=/slow download=slow.bin>3</a>" }));
    let running = world.start(&["ask", "Slow", "--vendor", "grok", "--output-dir", "out"]);
    eventually(|| world.path("out").exists().then_some(()));
    running.kill();
    assert_eq!(world.path("out").read_dir().unwrap().count(), 0);
    assert_eq!(saved(&world.run(&["poll"]))[0].1.len(), 240 << 10);
}

#[test]
fn a_download_that_outgrows_the_limit_or_the_disk_is_given_up() {
    let world = World::new();
    world.site.ask(
        "pages",
        json!({ "https://grok.com/endless": { "zeros": 9999 }, "https://grok.com/large": { "zeros": 3 } }),
    );
    let answer = |path: &str| json!({ "answer": format!("Take <a href=/{path} download=big.bin>this</a>.") });
    world.site.set(answer("endless"));
    let endless = world.query("grok", "One", &["--output-dir", "out", "--timeout", "5m"]);
    // A limit on the size of files fails a write as a full disk does.
    world.site.set(answer("large"));
    let full = world.shell("trap '' XFSZ; ulimit -f 1024; web-ai ask Two --vendor grok --output-dir out --json");
    for (ran, path, why) in [(endless, "endless", "over the limit"), (full, "large", "could not be written")] {
        assert!(
            ran.ok()["answerText"] == format!("Take [this](https://grok.com/{path}).")
                && ran["warnings"].to_string().contains(why),
            "{ran:?}"
        );
    }
    assert_eq!(world.path("out").read_dir().unwrap().count(), 0);
}

/// A card that opens a panel with this markup a moment later, or closes it if it shows that already.
pub fn card(attributes: &str, title: &str, panel: &str) -> String {
    let script = format!(
        "const old = document.querySelector('#panel'); old?.remove(); if (old?.title !== this.textContent) setTimeout(() => document.body.append(\
         Object.assign(site.build({}, 'aside'), {{ id: 'panel', title: this.textContent }})), 400)",
        json!(panel)
    );
    let tag = attributes.split(' ').next().unwrap();
    format!(
        "<{attributes} onclick=\"{}\"><div>{title}</div></{tag}>",
        script.replace('&', "&amp;").replace('"', "&quot;")
    )
}

#[test]
fn each_artifact_of_a_turn_is_part_of_its_answer() {
    let world = world_with_downloads_folder();
    world.site.ask(
        "pages",
        json!({
            "https://claude.ai/code/artifact/1": { "html": "<iframe src='https://sandbox.test/app'></iframe>" },
            "https://sandbox.test/app": { "html": "<h1>Framed</h1><p>In <b>another</b> process.</p>" },
        }),
    );
    let region = "<div role=region aria-label='Artifact panel: Notes'><button>Copy</button><div class=standard-markdown><h1>Notes</h1><pre><code>a = 1</code></pre></div></div>";
    let cards = [
        card("div data-sheet-kind=md", "Notes", region),
        card("button data-testid=frame-card-open", "App", "<iframe src=/code/artifact/1></iframe>"),
        "<div data-sheet-kind=zip onclick=\"Object.assign(document.createElement('a'), { href: 'data:,x', download: 'x' }).click()\">Only downloads</div>".to_owned(),
    ];
    let ran =
        world.start_case("claude", json!({ "answer": "See them.", "fault": "noted", "notice": cards.concat() })).wait();
    assert_eq!(ran["partialText"], "See them.\n\n# Notes\n\n```\na = 1\n```\n\n# Framed\n\nIn **another** process.");
    assert_eq!(
        ran.fails(1, "provider.turn-failed")["evidence"]["missing"],
        json!(["a document that opens from a card"])
    );

    // The panel of the turn before is still open, and is not this turn's.
    world.site.set(json!({ "answer": "Again.", "fault": "noted", "notice": cards[2] }));
    let next = world.run(&["ask", "-c", "More", "--allow-partial"]);
    assert!(next.ok()["partialText"] == "Again." && next["partial"] == true, "{next:?}");
    assert_nothing_downloaded(&world);
}

#[test]
fn a_server_that_never_answers_does_not_use_up_the_timeout() {
    let world = World::new();
    world.site.ask("pages", json!({ "https://grok.com/1": { "hang": true }, "https://grok.com/2": { "hang": true } }));
    world.site.set(json!({ "answer": "Take <a href=/1 download>one</a> or <a href=/2 download>two</a>." }));
    world.run(&["send", "Files", "--vendor", "grok"]).ok();
    let ran = world.run(&["poll", "--timeout", "25s"]);
    assert_eq!(ran.ok()["answerText"], "Take [one](https://grok.com/1) or [two](https://grok.com/2).");
    assert!(ran["warnings"].to_string().contains("stopped answering"), "{ran:?}");
}
