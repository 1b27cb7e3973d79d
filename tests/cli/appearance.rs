//! Finding the parts of an unknown site's page without a test turn.

use crate::support::appearance::{self, LabelledPage, proposal};
use crate::support::drift::Tally;
use crate::support::*;

const COMPOSER: &str = "<form><textarea></textarea><button type=submit>Send</button></form>";
const BAR: &str = "<div><button aria-label=Copy>⧉</button><button aria-label=Retry>↻</button></div>";
const PROSE: &str = "<p>The Nile is the longest river of Africa.</p><ul><li>Blue Nile</li><li>White Nile</li></ul>";
const QUESTION: &str = "Which river of Africa is the longest one?";

/// `data-is`, which marks the truth, is taken off before `repair` looks.
fn chat(name: &str, above: &str, turns: &str) -> LabelledPage {
    let html =
        format!("<!doctype html><meta charset=utf-8><main>{above}<div class=scroller>{turns}</div>{COMPOSER}</main>");
    let truth = json!({ "composer": "textarea", "response-feed": "[data-is=a]", "user-turn": "[data-is=u]" });
    LabelledPage { name: name.to_owned(), html, truth }
}

fn bubble() -> String {
    format!("<div class='entry near' data-is=u><div style='background:#eee'>{QUESTION}</div><button>✎</button></div>")
}

fn reply(inside: &str) -> String {
    format!("<div class='entry far' data-is=a>{inside}{BAR}</div>")
}

#[test]
fn what_stands_around_and_inside_turns_does_not_hide_them() {
    let plain = reply(&format!("<div class=words>{PROSE}</div>"));
    let title = "<div class=top><div>A long talk about the rivers of Africa</div><button>⋯</button></div>";
    let list = "<div class=left-pane><div>Which river is longest of all</div><div>Tune a piano by ear</div></div>";
    let thought = reply(&format!("<div class=card>Thinking completed</div><div class=words>{PROSE}</div>"));
    let heading = format!("<div class='entry near' data-is=u><h1>{QUESTION}</h1><button>✎</button></div>");
    let of_divs = format!(
        "<div data-role=user data-is=u><div>{QUESTION}</div></div>\
         <div data-role=assistant data-is=a><div class=words><div>The Nile.</div><div>It is long.</div></div></div>"
    );
    let items = format!(
        "<ul><li class='item sent' data-is=u><div><p>{QUESTION}</p></div></li>\
         <li class='item received' data-is=a><div>{PROSE}</div></li></ul>"
    );
    let pages = [
        chat("one turn under a title", title, &(bubble() + &plain)),
        chat("a list of chats that is no nav", list, &(bubble() + &plain)),
        chat("a note beside the turns", "", &format!("<p>Answers may be wrong.</p>{}{plain}", bubble())),
        chat("a thinking card in each answer", title, &(bubble() + &thought).repeat(2)),
        chat("a prompt in a heading", "", &(heading + &plain)),
        chat("paragraphs of div", title, &of_divs),
        chat("turns in a list", "", &items),
        chat("a list without items", "", &format!("<section><ul role=log>{}{plain}</ul></section>", bubble())),
        chat("a long chat", title, &(bubble() + &thought).repeat(300)),
    ];
    let (world, mut tally) = (World::new(), Tally::default());
    for page in &pages {
        appearance::measure(&world, page, "none", &mut tally);
    }
    assert_eq!(tally.right, 3 * pages.len(), "{tally:#?}");
}

#[test]
fn no_turn_is_offered_where_nothing_tells_the_sides_apart() {
    let message =
        |name, text| format!("<div class=entry><div class=by>{name}</div><div class=words>{text}</div>{BAR}</div>");
    let alike = (message("Ada", format!("<p>{QUESTION}</p>")) + &message("Helper", PROSE.to_owned())).repeat(2);
    let title = "<div class=top><div>A long talk about the rivers of Africa</div><button>⋯</button></div>";
    let article = format!("<h1>The rivers of Africa, by length</h1><div class=words>{PROSE}</div>");
    let world = World::new();
    for page in
        [chat("sides alike", "", &alike), chat("sides alike, titled", title, &alike), chat("an article", "", &article)]
    {
        appearance::show(&world, &page, "none");
        let repair = world.run(&["repair", "--vendor", "example", "--grace", "0"]);
        let offered = ["composer", "response-feed", "user-turn"].map(|part| proposal(&repair, part).is_some());
        assert_eq!(offered, [true, false, false], "{}: {repair:?}", page.name);
        let gaps = [repair.list("unresolved"), repair.list("unseen")].concat();
        let why = gaps.iter().find(|gap| gap["feature"] == "response-feed").map(|gap| gap["why"].as_str().unwrap());
        assert!(why.is_some_and(|why| why.contains("a selector of your own")), "{repair:?}");
    }
}

#[test]
fn only_the_copy_button_of_an_answer_marks_its_end() {
    let copy = "<button aria-label=Copy class='undefined no-label'>⧉</button>";
    let prompt = format!("<div data-role=user>{QUESTION}{copy}</div>");
    let code = format!("<div class=snippet><div>python{copy}</div><pre>flow(1)</pre></div>");
    let answer = |bar: &str| format!("<div data-role=assistant><div class=markdown>{PROSE}{code}</div>{bar}</div>");
    let world = World::new();
    let marker_for = |turns: String| {
        appearance::show(&world, &chat("", "", &turns), "none");
        let repair = world.run(&["repair", "--vendor", "example", "--grace", "0"]);
        assert_eq!(proposal(&repair, "response-feed"), Some(r#"[data-role="assistant"]"#));
        proposal(&repair, "finished").map(String::from)
    };
    assert_eq!(marker_for(format!("{prompt}{}{prompt}", answer(""))), None);
    let bar =
        format!("<div class=actions>{}<button>↻</button></div>", copy.replace("class", "data-testid=copy-turn class"));
    assert_eq!(marker_for(prompt.clone() + &answer(&bar)).as_deref(), Some(r#"[data-testid="copy-turn"]"#));
}

#[test]
fn a_right_selector_by_hand_replaces_a_wrong_one() {
    let world = World::new();
    let page = chat("", "", &(bubble() + &reply(&format!("<div class=words>{PROSE}</div>"))));
    appearance::show(&world, &page, "none");
    let bare = String::from_utf8(world.read("home/vendors/example.toml")).unwrap();
    let wrong = "[selectors]\nresponse-feed = ['.scroller']\nuser-turn = ['.words']\n";
    world.write("home/vendors/example.toml", format!("{bare}{wrong}"));
    let repair = |set| world.run(&["repair", "--vendor", "example", "--grace", "0", "--set", set]);
    repair("user-turn=.entry").says(2, "input.invalid", "more than one side");
    assert_eq!(proposal(&repair("response-feed=.far"), "response-feed"), Some(".far"));
    let sets = ["--set", "response-feed=.far", "--set", "user-turn=.near", "--set", "composer=textarea"];
    world.run(&[&["repair", "--vendor", "example", "--grace", "0", "--apply"], &sets[..]].concat());
    let report = world.run(&["doctor", "--vendor", "example", "--grace", "0", "--full"]);
    let matches = &report.feature("response-feed")["selectorMatches"];
    assert_eq!((&matches[0]["selector"], matches.as_array().unwrap().len()), (&json!(".far"), 1), "{report:?}");
    assert!(!String::from_utf8(world.read("home/vendors/example.toml")).unwrap().contains("user-turn = ['.words']"));
}

#[test]
fn a_capture_of_an_unknown_site_keeps_its_vocabulary_and_nothing_private() {
    let turns = format!(
        "<div id=message-4f1c9 data-message-role=user data-topic=nile-delta class=group/query>{QUESTION}</div>\
         <div id=message-77ab0 data-message-role=assistant data-content=ai-message data-owner=ada>{PROSE}</div>"
    );
    let world = World::new();
    appearance::show(&world, &chat("", "", &turns), "none");
    world.run(&["doctor", "--vendor", "example", "--grace", "0", "--capture", "page.html"]);
    let saved = String::from_utf8(world.read("page.html")).unwrap();
    let kept = [r#"role="assistant""#, r#"content="ai-message""#, r#"id="message-"#, "group/query"];
    assert!(kept.iter().all(|hook| saved.contains(hook)), "{saved}");
    assert!(
        !["ile", "ada", "4f1c9", "77ab0"].iter().any(|private| saved.replace("visibility", "").contains(private)),
        "{saved}"
    );
    let repair = world.run(&["repair", "--vendor", "example", "--html", "page.html"]);
    assert_eq!(proposal(&repair, "response-feed"), Some(r#"[data-message-role="assistant"]"#), "{repair:?}");
}

#[test]
#[cfg_attr(not(captures), ignore = "needs WEB_AI_CAPTURES")]
fn the_parts_of_other_sites_are_found_on_their_saved_pages() {
    let (world, mut tally) = (World::new(), Tally::default());
    for page in appearance::other_sites() {
        let repair = appearance::measure(&world, &page, "none", &mut tally);
        let is_proposed = |gap: &Value| proposal(&repair, gap["feature"].as_str().unwrap()).is_some();
        assert!(!repair.list("unresolved").iter().any(is_proposed), "{repair:?}");
        assert!(["answer-body", "finished"].iter().all(|part| proposal(&repair, part).is_some()), "{repair:?}");
    }
    assert!(tally.wrong == 0 && tally.right >= 9 * tally.abstained && tally.right >= 18, "{tally:#?}");
}
