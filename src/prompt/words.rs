//! Finds a person's search words in stored prompts and answers.

use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use regex::bytes::{Regex, RegexBuilder};

use crate::base::error::{Code, Result};

const MOST_WORDS: usize = 50;
const MOST_CHARS: usize = 500;
const CHARS_BEFORE: usize = 30;
const EXCERPT_CHARS: usize = 100;

/// Which of the words were found, as one bit for each.
pub type Found = u64;

/// Each matches as text, anywhere in a word and in any case.
#[derive(Clone)]
pub struct Words(Vec<Regex>);

impl Words {
    pub fn new(query: &str) -> Result<Self> {
        let mut words: Vec<&str> = query.split_whitespace().collect();
        if !(1..=MOST_WORDS).contains(&words.len()) || query.chars().count() > MOST_CHARS {
            let message = format!("Give 1 to {MOST_WORDS} words to search for, of {MOST_CHARS} characters at most.");
            return Err(Code::Usage.because(message));
        }
        // The longest is likely the rarest, and so gives the best excerpt.
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        let compiled = words.into_iter().map(|word| RegexBuilder::new(&pattern(word)).case_insensitive(true).build());
        let too_long = |_| Code::Usage.because("The words are too long to search for; give shorter ones.");
        compiled.collect::<Result<_, _>>().map(Self).map_err(too_long)
    }

    pub fn found_in(&self, text: &[u8]) -> Found {
        self.0.iter().fold(0, |found, word| found << 1 | Found::from(word.is_match(text)))
    }

    pub fn is_all(&self, found: Found) -> bool {
        found.count_ones() as usize == self.0.len()
    }

    /// One line from around the first word that is in `text`.
    pub fn excerpt(&self, text: &str) -> Option<String> {
        let found = self.0.iter().find_map(|word| word.find(text.as_bytes()))?.start();
        let start = text[..found].char_indices().rev().nth(CHARS_BEFORE).map_or(0, |(index, _)| index);
        let window: String = text[start..].chars().take(2 * EXCERPT_CHARS).collect();
        let line = window.split_whitespace().collect::<Vec<_>>().join(" ");
        Some(format!("{}{}", if start > 0 { "…" } else { "" }, crate::base::redact::shorten(&line, EXCERPT_CHARS)))
    }
}

/// An accent or a Korean syllable can be stored whole or in parts, and Markdown may escape any punctuation.
fn pattern(word: &str) -> String {
    let piece = |c: char| match regex::escape(&c.to_string()) {
        escaped if c.is_ascii_punctuation() => format!(r"\\?{escaped}"),
        letter => letter,
    };
    let mut forms =
        vec![ComposingNormalizer::new_nfc().normalize(word), DecomposingNormalizer::new_nfd().normalize(word)];
    forms.dedup();
    forms.iter().map(|form| form.chars().map(piece).collect::<String>()).collect::<Vec<_>>().join("|")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(query: &str, text: &str) -> bool {
        let words = Words::new(query).unwrap();
        words.is_all(words.found_in(text.as_bytes()))
    }

    #[test]
    fn words_are_text_in_any_script_case_and_form() {
        for (query, text) in [
            ("서울", "대한민국의 수도는 서울입니다"),
            ("서울", "\u{1109}\u{1165}\u{110b}\u{116e}\u{11af}"),
            ("北京", "首都是北京市"),
            ("ПРИВЕТ", "привет"),
            ("cafe\u{301}", "CAFÉ"),
            ("_private a*b", r"\_private and a\*b"),
            (r#"c++ "x" (100%) \d"#, r#"C++ "x" (100%) \d"#),
        ] {
            assert!(finds(query, text), "{query}");
        }
        for (query, text) in [("a.c", "abc"), ("%", "a"), ("a_c", "abc"), ("cat OR dog", "cat"), ("北京", "北 京")]
        {
            assert!(!finds(query, text), "{query}");
        }
    }

    #[test]
    fn an_excerpt_is_one_line_around_the_word() {
        let text = format!("{}\n\nthe Needle\nis here", "가".repeat(500));
        let excerpt = Words::new("needle").unwrap().excerpt(&text).unwrap();
        assert_eq!(excerpt, format!("…{} the Needle is here", "가".repeat(25)));
    }
}
