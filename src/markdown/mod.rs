//! From an answer's tree, as the page reports it, to Markdown that parses back to the same thing.

mod blocks;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod inline;
#[cfg(any(test, fuzzing))]
mod outline;
#[cfg(test)]
mod round_trip;
mod table;
mod tree;

pub use blocks::fence_around;
use pulldown_cmark::{Event, Options, Parser};
pub use tree::Node;

const MOST_MISSING_WORDS: usize = 5;

pub fn convert(nodes: &[Node]) -> String {
    blocks::write(&tree::blocks_of(nodes))
}

/// CommonMark with GitHub's extensions. Formulas are left out, so that `$HOME/$USER` needs no escape.
fn parse(markdown: &str) -> Parser<'_> {
    let extensions = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(markdown, extensions | Options::ENABLE_FOOTNOTES)
}

/// The first few words of `visible` that a reader of the Markdown would not find, in their order.
pub fn missing_words<'a>(visible: &'a str, markdown: &str) -> Vec<&'a str> {
    let mut letters = String::new();
    for event in parse(markdown) {
        if let Event::Text(text) | Event::Code(text) = event {
            letters.extend(text.chars().filter(|c| c.is_alphanumeric()));
        }
    }
    let mut rest = letters.as_str();
    let is_missing = |word: &&str| rest.split_once(word).map(|(_, after)| rest = after).is_none();
    visible.split(|c: char| !c.is_alphanumeric()).filter(is_missing).take(MOST_MISSING_WORDS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_missed_by_place_and_not_by_spelling() {
        assert_eq!(missing_words("un usual and a b", "**un**usual and `a_b`"), [""; 0]);
        assert_eq!(missing_words("Download report.csv and open it", "Download and open it"), ["report", "csv"]);
        assert_eq!(missing_words("one two one", "one two"), ["one"]);
        assert_eq!(missing_words("a Vec<String>", "a Vec<String>"), ["String"]);
    }
}
