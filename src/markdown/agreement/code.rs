//! Whether a text has the lines and the white space of the code that the page has drawn.

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::Drawing;
use crate::markdown::parse;

/// A shorter line could be found across the ends of others by chance.
const RUN_CHARS: usize = 10;

pub fn is_laid_out_alike(text: &str, drawing: &Drawing) -> bool {
    if drawing.is_code_cut || text.contains("<pre") {
        return true;
    }
    // Without a fence, a model's code is indented.
    let is_fenced = text.contains("```") || text.contains("~~~");
    let least_margin = if is_fenced { 0 } else { 4 };
    let lines: Vec<String> = text.lines().map(shape).collect();
    let mut rest = lines.as_slice();
    blocks_of(drawing.markdown).iter().all(|block| {
        let found = rest.windows(block.len()).position(|lines| is_block(lines, block, least_margin));
        if let Some(start) = found {
            rest = &rest[start + block.len()..];
        }
        found.is_some() || (is_fenced && is_run_together(block, rest))
    })
}

/// A page may give each line an element and no line break, which only a profile's `code-line` would part again.
fn is_run_together(drawn: &[String], lines: &[String]) -> bool {
    let [drawn] = drawn else { return false };
    drawn.len() > RUN_CHARS && lines.concat().contains(drawn) && !lines.iter().any(|line| line.contains(drawn))
}

/// The signs are compared elsewhere. Leaving them out also leaves out the `>` of a quotation.
fn shape(line: &str) -> String {
    line.trim_end().replace('\u{a0}', " ").chars().filter(|c| c.is_alphanumeric() || c.is_whitespace()).collect()
}

/// Each block of code that has something in it, as the shapes of its lines.
fn blocks_of(drawn_markdown: &str) -> Vec<Vec<String>> {
    let (mut blocks, mut open) = (Vec::new(), None::<String>);
    for event in parse(drawn_markdown) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))), _) => open = Some(String::new()),
            (Event::Text(text), Some(code)) => *code += &text,
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    let shapes = |code: &String| code.trim_start_matches('\n').trim_end().lines().map(shape).collect::<Vec<_>>();
    blocks.iter().map(shapes).filter(|lines| !lines.is_empty()).collect()
}

/// In a list or a quotation, all lines have the same margin before them.
fn is_block(lines: &[String], drawn: &[String], least_margin: usize) -> bool {
    let mut margin = None;
    lines.iter().zip(drawn).all(|(line, drawn)| match line.strip_suffix(drawn.as_str()) {
        _ if drawn.is_empty() => line.trim().is_empty(),
        Some(before) if before.trim().is_empty() && before.replace('\t', "    ").len() >= least_margin => {
            *margin.get_or_insert(before) == before
        }
        // A renderer may draw a tab as any number of spaces.
        _ => line.contains('\t') && line.split_whitespace().eq(drawn.split_whitespace()),
    })
}
