//! Writes blocks: paragraphs, headings, quotes, lists and code.

use super::atom::{Place, longest_backtick_run};
use super::table;
use super::tree::Block;

/// Markdown takes a list number of nine digits at most.
const HIGHEST_NUMBER: u32 = 999_999_999;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Parent {
    #[default]
    Other,
    TightItem,
    LooseItem,
}

/// Blocks that follow one another.
#[derive(Default)]
pub struct Sequence {
    pub text: String,
    parent: Parent,
    is_other_marker: bool,
}

fn write_in(blocks: &[Block], parent: Parent) -> String {
    let mut sequence = Sequence { parent, ..Sequence::default() };
    for (index, block) in blocks.iter().enumerate() {
        sequence.push(index.checked_sub(1).map(|index| &blocks[index]), block);
    }
    sequence.text
}

impl Sequence {
    pub fn push(&mut self, previous: Option<&Block>, block: &Block) {
        let (text, parent, is_other_marker) = (&mut self.text, self.parent, &mut self.is_other_marker);
        let opens_item = previous.is_none() && parent != Parent::Other;
        if let Some(previous) = previous {
            *text += if parent == Parent::TightItem && may_touch(previous, block) { "\n" } else { "\n\n" };
        }
        // Two lists in a row would merge if they had the same marker.
        *is_other_marker = match (previous, block) {
            (Some(Block::List(before, _)), Block::List(start, _)) => {
                before.is_some() == start.is_some() && !*is_other_marker
            }
            _ => false,
        };
        *text += &match block {
            Block::Text { run, .. } => run.write(if opens_item { Place::Item } else { Place::Paragraph }),
            Block::Heading(level, run) => format!("{} {}", "#".repeat((*level).clamp(1, 6)), run.write(Place::Heading)),
            Block::Quote(blocks) => indent(&write_in(blocks, Parent::Other), "> ", "> "),
            Block::List(start, items) => list(*start, items, if *is_other_marker { ['*', ')'] } else { ['-', '.'] }),
            Block::Table(rows, align) => table::write(rows, align),
            Block::Code { language, text } => {
                let fence = fence_around(text);
                format!("{fence}{language}\n{text}\n{fence}")
            }
            // After a bullet, dashes would turn the item itself into a rule.
            Block::Rule => if opens_item { "___" } else { "---" }.into(),
        };
    }
}

/// A fence that no line of the code can close.
pub fn fence_around(code: &str) -> String {
    "`".repeat(longest_backtick_run(code).max(2) + 1)
}

/// Whether `next` is still a block of its own with no blank line before it.
fn may_touch(previous: &Block, next: &Block) -> bool {
    match (previous, next) {
        (Block::Code { .. } | Block::Heading(..), _) | (_, Block::Code { .. }) => true,
        (Block::Text { .. }, Block::List(None | Some(1), items)) => items.first().is_some_and(|item| !item.is_empty()),
        _ => false,
    }
}

fn list(start: Option<u32>, items: &[Vec<Block>], [bullet, delimiter]: [char; 2]) -> String {
    let is_loose = items.iter().flatten().any(|block| matches!(block, Block::Text { is_paragraph: true, .. }));
    let write_item = |(item, index): (&Vec<Block>, u32)| {
        let number = start.map(|start| start.saturating_add(index).min(HIGHEST_NUMBER));
        let marker = number.map_or(format!("{bullet} "), |number| format!("{number}{delimiter} "));
        let content = write_in(item, if is_loose { Parent::LooseItem } else { Parent::TightItem });
        indent(&content, &marker, &" ".repeat(marker.len()))
    };
    let gap = if is_loose { "\n\n" } else { "\n" };
    items.iter().zip(0..).map(write_item).reduce(|text, item| text + gap + &item).unwrap_or_default()
}

/// Only the prefix of an empty line is trimmed: the spaces that end a line of code are part of it.
fn indent(text: &str, first: &str, others: &str) -> String {
    let prefixes = std::iter::once(first).chain(std::iter::repeat(others));
    let line = |(line, prefix): (&str, &str)| {
        if line.is_empty() { prefix.trim_end().into() } else { format!("{prefix}{line}") }
    };
    text.split('\n').zip(prefixes).map(line).collect::<Vec<String>>().join("\n")
}
