//! Tells Markdown from other texts that have the same words: plain text, HTML, and what a site has escaped.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Tag};

use super::Drawing;
use crate::markdown::parse;

pub fn is_markdown_of(text: &str, drawing: &Drawing) -> bool {
    !is_escaped(text, drawing)
        && has_citations(text, drawing)
        && has_markup_of(text, drawing.markdown)
        && has_links_of(text, drawing.markdown)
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
    if parse(text).any(|event| matches!(event, Event::Start(Tag::FootnoteDefinition(_)))) {
        own.extend(["heading", "list"]);
    }
    own.extend(KINDS_OF_TAGS.iter().filter(|(tag, _)| text.contains(tag)).map(|(_, kind)| kind));
    drawn.is_empty() || 2 * drawn.intersection(&own).count() > drawn.len()
}

/// Plain text has lost the addresses of its links.
fn has_links_of(text: &str, drawn_markdown: &str) -> bool {
    let is_kept = |event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => {
            dest_url.split_once("://").is_none_or(|(_, address)| text.contains(address.trim_end_matches('/')))
        }
        _ => true,
    };
    parse(text).any(|event| matches!(event, Event::Start(Tag::Link { .. }) | Event::FootnoteReference(_)))
        || parse(drawn_markdown).all(is_kept)
}

/// A stricter check, for an answer in ordinary Markdown. It sees a piece of markup that is lost or doubled.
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
