//! Whether a text from the page's Copy button or its stream is the Markdown that the page has drawn.
//!
//! Renderers differ in what they make of signs, so only letters, digits and emoji are compared.

use std::collections::{BTreeMap, BTreeSet};

use pulldown_cmark::{Event, Tag};

use super::parse;
use super::source_words::{self, Word, letters_of};

/// How many ways of matching the words so far are followed at once.
const MOST_PLACES: usize = 256;
/// Enough letters to know a text by.
const KNOWN_BY: usize = 30;
/// Those letters stand within this much of a text's end, even in a padded table.
const ENDING_BYTES: usize = 2000;

/// What the page shows of an answer.
#[derive(Clone, Copy)]
pub struct Drawing<'a> {
    /// All that a reader sees, but for formulas, citations and the frames around code.
    pub visible: &'a str,
    /// The Markdown that we have made of it.
    pub markdown: &'a str,
    /// These are the addresses of its citations.
    pub citations: &'a [String],
    /// The page draws only some lines of its code.
    pub is_code_cut: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agreement {
    Same,
    /// The page shows only the beginning of the text.
    Longer,
    Other,
}

pub fn compare(text: &str, drawing: &Drawing) -> Agreement {
    if text.trim().is_empty() || source_words::has_private_marker(text, drawing.visible) || is_escaped(text, drawing) {
        return Agreement::Other;
    }
    match match_words(&source_words::of(text, drawing.is_code_cut), &letters_of(drawing.visible)) {
        Agreement::Same if !has_emoji_of(text, drawing.visible) => Agreement::Other,
        Agreement::Same if !has_citations(text, drawing) || !has_markup_of(text, drawing.markdown) => Agreement::Other,
        // The rest is drawn in a way that we do not follow, or is the site's own list of sources.
        Agreement::Longer if ends_alike(text, drawing.markdown) || ends_with_source(text, drawing) => Agreement::Other,
        agreement => agreement,
    }
}

/// Whether the page shows at least a part of the text, which may be cut short.
pub fn is_shown(text: &str, drawing: &Drawing) -> bool {
    let (words, drawn) = (source_words::of(text, drawing.is_code_cut), letters_of(drawing.visible));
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

/// The words must spell `drawn`, but for what a renderer may leave out or add.
fn match_words(words: &[Word], drawn: &str) -> Agreement {
    // Each is how far into `drawn` the words so far can reach, in ascending order.
    let mut places = vec![0];
    for word in words {
        let after = |letters: &str| -> Vec<usize> {
            places
                .iter()
                .filter(|&&place| drawn[place..].starts_with(letters))
                .map(|place| place + letters.len())
                .collect()
        };
        let in_formula = |letters: &str, place: usize| -> Vec<usize> {
            let passed = drawn[place..].char_indices().take_while(|&(_, c)| letters.contains(c) || is_math_letter(c));
            passed.take(MOST_PLACES / 2).map(|(at, c)| place + at + c.len_utf8()).collect()
        };
        let further = match word {
            Word::Shown(letters) | Word::Optional(letters) => after(letters),
            Word::Formula(letters) => {
                places.first().into_iter().chain(places.last()).flat_map(|&place| in_formula(letters, place)).collect()
            }
        };
        match word {
            Word::Shown(letters) if further.is_empty() => {
                let has_run_out = !drawn.is_empty() && places.iter().any(|&place| letters.starts_with(&drawn[place..]));
                return if has_run_out { Agreement::Longer } else { Agreement::Other };
            }
            Word::Shown(_) => places = further,
            _ => places.extend(further),
        }
        places.sort();
        places.dedup();
        // A renderer hides a stretch or shows it, so the places in between are the least likely.
        if places.len() > MOST_PLACES {
            places.drain(MOST_PLACES / 2..places.len() - MOST_PLACES / 2);
        }
    }
    if places.contains(&drawn.len()) { Agreement::Same } else { Agreement::Other }
}

fn is_math_letter(c: char) -> bool {
    matches!(c, '\u{2b0}'..='\u{3ff}' | '\u{2070}'..='\u{214f}' | '\u{1d400}'..='\u{1d7ff}')
}

/// A renderer may draw an emoji as a picture, or make one of a name, but then it does so with each of that kind.
fn has_emoji_of(text: &str, visible: &str) -> bool {
    let counts = |text: &str| {
        let mut counts = BTreeMap::<char, usize>::new();
        let emoji = text.chars().filter(|c| matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f000}'..='\u{1faff}'));
        emoji.for_each(|c| *counts.entry(c).or_default() += 1);
        counts
    };
    let drawn = counts(visible);
    counts(text).iter().all(|(emoji, count)| drawn.get(emoji).is_none_or(|shown| shown == count))
}

/// Some sites pass a text through an HTML sanitiser, which turns each of these signs into an entity and drops tags.
fn is_escaped(text: &str, drawing: &Drawing) -> bool {
    let entities = ["&lt;", "&gt;", "&amp;"].into_iter().filter(|entity| !drawing.visible.contains(entity));
    let escaped: usize = entities.map(|entity| text.matches(entity).count()).sum();
    escaped > 0 && !text.contains(['<', '>']) && !text.contains("& ")
}

/// A page may add a query to an address, to say where a visit comes from.
fn has_citations(text: &str, drawing: &Drawing) -> bool {
    let is_kept = |address: &String| {
        address.split(['?', '#']).next().is_some_and(|page| text.contains(page.trim_end_matches('/')))
    };
    drawing.citations.iter().all(is_kept)
}

/// Some sites copy the drawn words as plain text, or send HTML. Either has the right words and is not the Markdown.
fn has_markup_of(text: &str, drawn_markdown: &str) -> bool {
    let (drawn, mut own) = (kinds_in(drawn_markdown), kinds_in(text));
    let start = text.trim_start();
    if own.is_empty() && start.starts_with('<') && (start.contains("</p>") || start.contains("</li>")) {
        return false;
    }
    own.extend(KINDS_OF_TAGS.iter().filter(|(tag, _)| text.contains(tag)).map(|(_, kind)| kind));
    (drawn.is_empty() || 2 * drawn.intersection(&own).count() > drawn.len())
        && has_links_and_code_of(text, drawn_markdown)
}

/// Plain text has lost the addresses of its links and the fences of its code.
fn has_links_and_code_of(text: &str, drawn_markdown: &str) -> bool {
    let has_links = parse(text).any(|event| matches!(event, Event::Start(Tag::Link { .. })));
    let has_fences = ["```", "~~~", "<pre"].iter().any(|fence| text.contains(fence));
    let mut begins_block = false;
    parse(drawn_markdown).all(|event| {
        let is_code = std::mem::replace(&mut begins_block, matches!(event, Event::Start(Tag::CodeBlock(_))));
        match event {
            Event::Start(Tag::Link { dest_url, .. }) if !has_links => {
                dest_url.split_once("://").is_none_or(|(_, address)| text.contains(address.trim_end_matches('/')))
            }
            // Without a fence, a model's code is indented.
            Event::Text(code) if is_code && !has_fences => {
                text.contains(&format!("    {}", code.trim_start().lines().next().unwrap_or_default()))
            }
            _ => true,
        }
    })
}

/// A stricter check, for an answer in ordinary Markdown. Letters do not show that a piece of signs is lost or doubled.
pub fn has_same_signs(text: &str, drawn_markdown: &str) -> bool {
    let signs_in = |markdown| {
        let mut signs = String::new();
        for event in parse(markdown) {
            match event {
                Event::Start(Tag::Heading { .. }) => signs.push('H'),
                Event::Start(Tag::Item) => signs.push('I'),
                Event::Start(Tag::CodeBlock(_)) => signs.push('C'),
                Event::Start(Tag::Table(_)) => signs.push('T'),
                Event::Start(Tag::BlockQuote(_)) => signs.push('Q'),
                Event::Text(text) | Event::Code(text) => {
                    // A renderer may draw one quotation mark as another, so only the number of signs counts.
                    signs.extend(text.chars().filter(|c| !c.is_alphanumeric() && !c.is_whitespace()).map(|_| '.'))
                }
                _ => {}
            }
        }
        signs
    };
    signs_in(text) == signs_in(drawn_markdown)
}

/// A model may write these as HTML.
const KINDS_OF_TAGS: [(&str, &str); 9] = [
    ("</h", "heading"),
    ("</pre>", "block"),
    ("</table>", "table"),
    ("</li>", "list"),
    ("</code>", "code"),
    ("</b>", "emphasis"),
    ("</i>", "emphasis"),
    ("</strong>", "emphasis"),
    ("</em>", "emphasis"),
];

fn kinds_in(markdown: &str) -> BTreeSet<&'static str> {
    let kind = |event| match event {
        Event::Start(Tag::Heading { .. }) => Some("heading"),
        Event::Start(Tag::CodeBlock(_)) => Some("block"),
        Event::Start(Tag::Table(_)) => Some("table"),
        Event::Start(Tag::List(_)) => Some("list"),
        Event::Start(Tag::BlockQuote(_)) => Some("quote"),
        Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough) => Some("emphasis"),
        Event::Code(_) => Some("code"),
        _ => None,
    };
    parse(markdown).filter_map(kind).collect()
}

#[cfg(test)]
mod tests;
