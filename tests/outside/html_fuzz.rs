//! Random markup goes through the page's scripts to Markdown, and every word that Chrome shows must arrive.
//! `WEB_AI_FUZZ_ANSWERS` and `WEB_AI_FUZZ_SEED` choose the run.

use pulldown_cmark::{Event, Options, Parser};

use crate::soak::{Dice, setting};
use crate::support::*;

const PIECES_PER_ANSWER: usize = 60;
/// No tag of the site's own frame is among them, which a stray end tag would close.
const TAGS: &str = "p p p ul ol li li li table tr tr td td th thead caption pre pre code code blockquote h2 h3 b i em del sup \
                    span span a figure figure dl dt dd details summary kbd label x-part";
const ATTRIBUTES: [&str; 12] = [
    "style=display:block",
    "style=display:contents",
    "style=display:inline",
    "style=display:flex",
    "style=white-space:pre-wrap",
    "style=font-weight:700",
    "href=https://a.example/x_(y",
    "hidden",
    "colspan=2",
    "rowspan=2",
    "start=0",
    "open",
];
const SIGNS: [&str; 14] = [" ", " ", " ", "&#10;", "<br>", "<hr>", "*", "`", "|", "\\", "1. ", "&lt;b", "[", "]("];

struct Markup {
    dice: Dice,
    words: usize,
}

impl Markup {
    fn element(&mut self, level: u64) -> String {
        let tag = *self.dice.pick(&TAGS.split_whitespace().collect::<Vec<_>>());
        let attribute = if self.dice.roll(4) == 0 { self.dice.pick(&ATTRIBUTES) } else { "" };
        let children: String = (0..=self.dice.roll(4)).map(|_| self.child(level + 1)).collect();
        format!("<{tag} {attribute}>{children}</{tag}>")
    }

    fn child(&mut self, level: u64) -> String {
        match self.dice.roll(6) {
            roll if roll >= level => self.element(level),
            0 => self.dice.pick(&SIGNS).to_string(),
            _ => {
                self.words += 1;
                format!("w{}w", self.words)
            }
        }
    }
}

fn text_of(markdown: &str) -> String {
    let texts = Parser::new_ext(markdown, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        _ => None,
    });
    texts.collect()
}

#[test]
fn every_word_of_random_markup_arrives_or_is_named_as_missing() {
    let world = World::new();
    let (mut shown_words, mut refused) = (0, 0);
    let (answers, seed) = (setting("WEB_AI_FUZZ_ANSWERS", 3), setting("WEB_AI_FUZZ_SEED", 1));
    for number in 0..answers {
        let mut markup = Markup { dice: Dice::new(seed, number), words: 0 };
        let pieces: Vec<String> = (0..PIECES_PER_ANSWER).map(|_| markup.element(2)).collect();
        world.site.set(json!({ "answer": format!("<figure>{}</figure><p>The end.</p>", pieces.concat()) }));
        let ran = world.query("grok", &format!("Case {number}"), &["--allow-partial"]);
        let is_partial = ran["partial"] == true;
        let tab = world.chrome.tab_at(&ran.ok()["conversationUrl"]);
        let shown = world.chrome.eval(&tab, r"document.querySelector('main').innerText.match(/w\d+w/g)");
        let (shown, text) =
            (shown.as_array().unwrap(), text_of(ran.text(if is_partial { "partialText" } else { "answerText" })));
        let source = |word: &str| pieces.iter().find(|piece| piece.contains(word)).unwrap().clone();
        let words = shown.iter().map(|word| word.as_str().unwrap());
        let missing: Vec<_> = words.filter(|word| !text.contains(word)).map(|word| (word, source(word))).collect();
        if is_partial {
            println!("answer {number}: {} {missing:?}", ran["warnings"]);
            refused += 1;
        } else {
            assert_eq!(missing, [], "answer {number}");
        }
        shown_words += shown.len();
    }
    println!("{answers} answers with {shown_words} words; {refused} failed as not whole");
    assert!(shown_words > 100);
}
