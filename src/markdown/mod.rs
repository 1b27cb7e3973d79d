//! From an answer's tree, as the page reports it, to Markdown that parses back to the same thing.

pub mod agreement;
mod atom;
mod blocks;
mod drawing;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod github;
mod inline;
#[cfg(any(test, fuzzing))]
mod outline;
mod plain;
mod read_back;
#[cfg(test)]
mod round_trip;
mod site_marks;
mod source_words;
mod table;
mod tree;

pub use blocks::fence_around;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

pub use plain::as_typed;
pub use site_marks::is_rewritten;
pub use source_words::{has_diagram, names_media};
pub use tree::Node;

const MOST_MISSING_WORDS: usize = 5;

pub fn convert(nodes: &[Node]) -> String {
    let mut converter = Converter::default();
    converter.add(nodes);
    converter.finish()
}

/// Converts a tree piece by piece, and keeps nothing of a piece but its Markdown.
#[derive(Default)]
pub struct Converter {
    sorter: tree::Sorter,
    written: blocks::Sequence,
    previous: Option<tree::Block>,
}

impl Converter {
    pub fn add(&mut self, nodes: &[Node]) {
        let blocks = self.sorter.take_blocks(nodes);
        self.write(blocks);
    }

    pub fn finish(mut self) -> String {
        let blocks = std::mem::take(&mut self.sorter).finish();
        self.write(blocks);
        self.written.text
    }

    fn write(&mut self, blocks: Vec<tree::Block>) {
        for block in blocks {
            self.written.push(self.previous.as_ref(), &block);
            self.previous = Some(block);
        }
    }
}

/// An answer links to its saved files by their paths, which no site may learn. Each becomes the file's name.
pub fn without_local_paths(markdown: &str) -> String {
    with_addresses(markdown, |address| {
        let is_local = address.starts_with('/') || address.get(1..3) == Some(":/");
        address.rsplit('/').next().filter(|_| is_local).map(str::to_owned)
    })
}

/// Replaces the address of each link and image for which `replacement` gives another.
pub fn with_addresses(markdown: &str, replacement: impl Fn(&str) -> Option<String>) -> String {
    let mut changes = Vec::new();
    for (event, range) in parse(markdown).into_offset_iter() {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            && let Some(new) = replacement(&dest_url)
            && let Some(start) = markdown[range.clone()].rfind(&*dest_url)
        {
            changes.push((range.start + start, dest_url.len(), new));
        }
    }
    // An image inside a link comes after it, and ends before it.
    changes.sort();
    let (mut text, mut copied) = (String::new(), 0);
    for (start, length, new) in changes {
        text += markdown.get(copied..start).unwrap_or_default();
        text += &new;
        copied = start + length;
    }
    text + &markdown[copied..]
}

/// CommonMark with GitHub's extensions. Formulas are left out, so that `$HOME/$USER` needs no escape.
fn parse(markdown: &str) -> Parser<'_> {
    let extensions = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(markdown, extensions | Options::ENABLE_FOOTNOTES)
}

/// Its text ends with a line break. A block that holds nothing does not count.
pub fn first_code_block(markdown: &str) -> Option<String> {
    let mut code = None;
    for event in parse(markdown) {
        match (event, &mut code) {
            (Event::Start(Tag::CodeBlock(_)), _) => code = Some(String::new()),
            (Event::Text(text), Some(code)) => *code += &text,
            (Event::End(TagEnd::CodeBlock), Some(code)) if !code.trim().is_empty() => {
                return Some(format!("{}\n", code.strip_suffix('\n').unwrap_or(code)));
            }
            (Event::End(_), _) => code = None,
            _ => {}
        }
    }
    None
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
    fn a_link_to_a_saved_file_keeps_only_its_name() {
        let answer = "[![a](/home/me/a%20b.png)](C:/me/c.csv) [web](https://a.test/x) `[code](/y/z)`";
        assert_eq!(without_local_paths(answer), "[![a](a%20b.png)](c.csv) [web](https://a.test/x) `[code](/y/z)`");
    }

    #[test]
    fn the_first_code_block_is_found_wherever_it_stands() {
        for (answer, code) in [
            ("Sure! Use `x`:\n\n```py\nif a:\n\tb\n\n```\n\n```\nsecond\n```", Some("if a:\n\tb\n\n")),
            ("1. Run:\n\n   ~~~sh\n   ls\n     -l\n   ~~~", Some("ls\n  -l\n")),
            ("```\n```\n\nThen\n\n> ````md\n> ```\n> a\n> ```\n> ````", Some("```\na\n```\n")),
            ("```\nunclosed", Some("unclosed\n")),
            ("Only `inline` code.", None),
        ] {
            assert_eq!(first_code_block(answer).as_deref(), code, "{answer}");
        }
    }

    #[test]
    fn words_are_missed_by_place_and_not_by_spelling() {
        assert_eq!(missing_words("un usual and a b", "**un**usual and `a_b`"), [""; 0]);
        assert_eq!(missing_words("Download report.csv and open it", "Download and open it"), ["report", "csv"]);
        assert_eq!(missing_words("one two one", "one two"), ["one"]);
        assert_eq!(missing_words("a Vec<String>", "a Vec<String>"), ["String"]);
    }
}
