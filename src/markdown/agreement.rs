//! Whether a text from the page's Copy button or its stream is the Markdown that the page has drawn.
//!
//! The letters tell whether it is the same text. The signs, the code and the form tell whether it is unchanged.

mod code;
mod form;
mod spelling;

use self::spelling::match_words;
use super::source_words::{self, Word, letters_of, written_of};

pub use super::drawing::Drawing;
pub use form::has_same_signs;

/// Enough letters to know a text by.
const KNOWN_BY: usize = 30;
/// Those letters stand within this much of a text's end, even in a padded table.
const ENDING_BYTES: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agreement {
    Same,
    /// The page shows only the beginning of the text.
    Longer,
    Other,
}

pub fn compare(text: &str, drawing: &Drawing) -> Agreement {
    if text.trim().is_empty() || super::site_marks::has_private_marker(text, drawing.visible) {
        return Agreement::Other;
    }
    // A page that has frozen may show a cursor or half of some markup, so the letters alone are asked first.
    match compare_letters(text, drawing) {
        Agreement::Same if !form::is_markdown_of(text, drawing) || !code::is_laid_out_alike(text, drawing) => {
            Agreement::Other
        }
        Agreement::Same => match_words(&source_words::letters_and_signs(text, drawing), &written_of(drawing.visible)),
        // The rest is drawn in a way that we do not follow, or is the site's own list of sources.
        Agreement::Longer if ends_alike(text, drawing.markdown) || ends_with_source(text, drawing) => Agreement::Other,
        agreement => agreement,
    }
}

/// Whether both have the same words, whatever has become of their signs and their form.
pub fn compare_letters(text: &str, drawing: &Drawing) -> Agreement {
    match_words(&source_words::letters(text, drawing), &letters_of(drawing.visible))
}

/// Whether the page shows at least a part of the text, which may be cut short.
pub fn is_shown(text: &str, drawing: &Drawing) -> bool {
    let (words, drawn) = (source_words::letters(text, drawing), letters_of(drawing.visible));
    let runs =
        words.iter().filter_map(|word| if let Word::Shown(letters) = word { Some(letters.as_str()) } else { None });
    let longest = runs.max_by_key(|letters| letters.len()).unwrap_or_default();
    let opening = &longest[..longest.floor_char_boundary(KNOWN_BY)];
    (!opening.is_empty() && drawn.contains(opening)) || match_words(&words, &drawn) != Agreement::Other
}

/// Whether both have the same last letters.
pub fn ends_alike(text: &str, drawn_markdown: &str) -> bool {
    let ending = |text: &str| letters_of(&text[text.floor_char_boundary(text.len().saturating_sub(ENDING_BYTES))..]);
    let own = ending(text);
    !own.is_empty()
        && ending(drawn_markdown).ends_with(&own[own.floor_char_boundary(own.len().saturating_sub(KNOWN_BY))..])
}

fn ends_with_source(text: &str, drawing: &Drawing) -> bool {
    let has_sources = !drawing.citations.is_empty() || drawing.markdown.contains("://");
    has_sources && text.lines().next_back().is_some_and(|line| line.contains("://"))
}

#[cfg(test)]
mod tests;
