//! The page's tree, in which blocks and text nest freely, sorted into Markdown's blocks.

use schemars::JsonSchema;
use serde::Deserialize;

use super::atom::{Atom, Mark, Style};
use super::inline::Run;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Node {
    Text {
        text: String,
    },
    Code {
        text: String,
    },
    Math {
        tex: String,
        display: bool,
    },
    Image {
        url: String,
        alt: String,
    },
    Task {
        done: bool,
    },
    Break,
    Marked {
        mark: Mark,
        children: Vec<Node>,
    },
    Link {
        url: String,
        children: Vec<Node>,
    },

    /// A box that only keeps its content apart from what is around it.
    Box {
        children: Vec<Node>,
    },
    Paragraph {
        children: Vec<Node>,
    },
    Heading {
        level: usize,
        children: Vec<Node>,
    },
    Quote {
        children: Vec<Node>,
    },
    /// With `start`, the list is numbered.
    List {
        start: Option<u32>,
        items: Vec<Vec<Node>>,
    },
    Table {
        rows: Vec<Vec<Vec<Node>>>,
        align: Vec<Align>,
    },
    /// Further items of the list before it. A long list comes in pieces.
    MoreItems {
        items: Vec<Vec<Node>>,
    },
    /// The same for a table.
    MoreRows {
        rows: Vec<Vec<Vec<Node>>>,
    },
    CodeBlock {
        language: String,
        text: String,
    },
    Rule,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Align {
    None,
    Center,
    Right,
}

pub enum Block {
    /// A list whose items hold real paragraphs gets blank lines between them.
    Text {
        run: Run,
        is_paragraph: bool,
    },
    Heading(usize, Run),
    Quote(Vec<Block>),
    List(Option<u32>, Vec<Vec<Block>>),
    Table(Vec<Vec<Run>>, Vec<Align>),
    Code {
        language: String,
        text: String,
    },
    Rule,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TextKind {
    Paragraph,
    /// Text that stands in no paragraph element.
    Loose,
}

#[derive(Default)]
pub struct Sorter {
    blocks: Vec<Block>,
    /// The text since the last block.
    run: Run,
}

impl Sorter {
    /// The blocks that these nodes complete. The last one stays, since the next nodes may add to it.
    pub fn take_blocks(&mut self, nodes: &[Node]) -> Vec<Block> {
        self.add_all(nodes, &Style::default());
        self.blocks.drain(..self.blocks.len().saturating_sub(1)).collect()
    }

    pub fn finish(mut self) -> Vec<Block> {
        self.end_text(TextKind::Loose);
        self.blocks.shrink_to_fit();
        self.blocks
    }

    fn sort(nodes: &[Node], style: &Style) -> Vec<Block> {
        let mut sorter = Self::default();
        sorter.add_all(nodes, style);
        sorter.finish()
    }

    fn sort_row(row: &[Vec<Node>], style: &Style) -> Vec<Run> {
        row.iter().map(|cell| flatten(Self::sort(cell, style))).collect()
    }

    fn add_all(&mut self, nodes: &[Node], style: &Style) {
        nodes.iter().for_each(|node| self.add(node, style));
    }

    fn add(&mut self, node: &Node, style: &Style) {
        match node {
            Node::Text { text } => self.run.push_text(text, style),
            Node::Code { text } => self.run.push_code(text, style),
            Node::Math { tex, display } => self.run.push(Atom::math(tex, *display), style),
            Node::Image { url, alt } => self.run.push(Atom::image(url, alt), style),
            Node::Task { done } => self.run.push(Atom::Task(*done), &Style::default()),
            // Markdown has no empty line inside a paragraph.
            Node::Break if self.run.ends_with_break() => self.end_text(TextKind::Loose),
            Node::Break => self.run.push(Atom::Break, style),
            Node::Marked { mark, children } => self.add_all(children, &style.with(*mark)),
            Node::Link { url, children } if spells_out(children, url) => self.add_all(children, &style.as_address(url)),
            Node::Link { url, children } => self.add_all(children, &style.linked_to(url)),
            Node::Box { children } | Node::Paragraph { children } => {
                // A task's box stands before the paragraph that it belongs to.
                if !self.run.is_only_a_task() {
                    self.end_text(TextKind::Loose);
                }
                self.add_all(children, style);
                self.end_text(if matches!(node, Node::Paragraph { .. }) {
                    TextKind::Paragraph
                } else {
                    TextKind::Loose
                });
            }
            Node::Heading { level, children } => {
                let run = flatten(Self::sort(children, style));
                self.add_block((!run.is_empty()).then_some(Block::Heading(*level, run)));
            }
            Node::Quote { children } => {
                let blocks = Self::sort(children, style);
                self.add_block((!blocks.is_empty()).then_some(Block::Quote(blocks)));
            }
            Node::List { start, items } => {
                let items: Vec<Vec<Block>> = items.iter().map(|item| Self::sort(item, style)).collect();
                self.add_block(items.iter().any(|item| !item.is_empty()).then_some(Block::List(*start, items)));
            }
            Node::Table { rows, align } => {
                let rows: Vec<Vec<Run>> = rows.iter().map(|row| Self::sort_row(row, style)).collect();
                self.add_block(rows.iter().any(|row| !row.is_empty()).then(|| Block::Table(rows, align.clone())));
            }
            Node::MoreItems { items } => match self.blocks.last_mut() {
                Some(Block::List(_, all)) => all.extend(items.iter().map(|item| Self::sort(item, style))),
                _ => self.add(&Node::List { start: None, items: items.clone() }, style),
            },
            Node::MoreRows { rows } => match self.blocks.last_mut() {
                Some(Block::Table(all, _)) => all.extend(rows.iter().map(|row| Self::sort_row(row, style))),
                _ => self.add(&Node::Table { rows: rows.clone(), align: Vec::new() }, style),
            },
            Node::CodeBlock { language, text } => {
                self.add_block(Some(Block::Code { language: language.clone(), text: text.clone() }));
            }
            Node::Rule => self.add_block(Some(Block::Rule)),
        }
    }

    fn add_block(&mut self, block: Option<Block>) {
        self.end_text(TextKind::Loose);
        self.blocks.extend(block);
    }

    fn end_text(&mut self, kind: TextKind) {
        let is_paragraph = kind == TextKind::Paragraph;
        let run = std::mem::take(&mut self.run).trimmed();
        self.blocks.extend((!run.is_empty()).then_some(Block::Text { run, is_paragraph }));
    }
}

/// Whether the site made the link of a bare address.
fn spells_out(children: &[Node], url: &str) -> bool {
    let [Node::Text { text }] = children else { return false };
    let text = text.trim();
    let written = [text.to_owned(), format!("mailto:{text}"), format!("http://{text}")];
    let is_address = text.contains(['@', ':']) || text.starts_with("www.");
    is_address && written.iter().any(|written| url::Url::parse(written).is_ok_and(|parsed| parsed.as_str() == url))
}

/// A heading or a cell holds no blocks, so theirs become its lines.
fn flatten(blocks: Vec<Block>) -> Run {
    let labelled = |label: String, run: Run| {
        let mut line = Run::default();
        line.push_text(&label, &Style::default());
        line.append(run);
        line
    };
    let lines = blocks.into_iter().flat_map(|block| match block {
        Block::Text { run, .. } | Block::Heading(_, run) => vec![run],
        Block::Quote(blocks) => vec![flatten(blocks)],
        Block::List(start, items) => {
            let label = |index: u32| start.map_or("- ".into(), |start| format!("{}. ", start.saturating_add(index)));
            items.into_iter().zip(0..).map(|(item, index)| labelled(label(index), flatten(item))).collect()
        }
        Block::Table(rows, _) => rows.into_iter().flatten().collect(),
        Block::Code { text, .. } => {
            let code_line = |line: &str| {
                let mut run = Run::default();
                run.push_code(line, &Style::default());
                run
            };
            text.lines().map(code_line).collect()
        }
        Block::Rule => Vec::new(),
    });
    let mut joined = Run::default();
    for line in lines.filter(|line| !line.is_empty()) {
        joined.push(Atom::Break, &Style::default());
        joined.append(line);
    }
    joined.trimmed()
}
