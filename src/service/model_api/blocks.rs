//! Splits an answer into its blocks of Markdown.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// A block of an answer that is inside no other but a list.
pub struct Block {
    pub range: Range<usize>,
    pub is_code: bool,
    /// Markdown's escapes are taken out of it.
    pub text: String,
    /// It has emphasis or a link, so the page has dropped some of the characters that the model wrote.
    pub has_markup: bool,
}

pub fn of(answer: &str) -> Vec<Block> {
    // The text of a short item of a list is in no paragraph, so it takes several events to make its block.
    let (mut blocks, mut depth, mut is_in_item_text): (Vec<Block>, usize, bool) = (Vec::new(), 0, false);
    for (event, range) in Parser::new(answer).into_offset_iter() {
        if matches!(event, Event::Start(Tag::List(_) | Tag::Item) | Event::End(TagEnd::List(_) | TagEnd::Item)) {
            is_in_item_text = false;
            continue;
        }
        let is_code = matches!(event, Event::Start(Tag::CodeBlock(_)));
        if depth == 0 && (is_code || !is_in_item_text) {
            blocks.push(Block { range, is_code, text: String::new(), has_markup: false });
            is_in_item_text = !matches!(event, Event::Start(_));
        }
        let Some(block) = blocks.last_mut() else { continue };
        match &event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => block.text += text,
            Event::SoftBreak | Event::HardBreak => block.text.push('\n'),
            _ => {}
        }
        block.has_markup |= match event {
            Event::Text(_) | Event::SoftBreak | Event::HardBreak | Event::End(_) => false,
            _ => depth > 0,
        };
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    blocks
}
