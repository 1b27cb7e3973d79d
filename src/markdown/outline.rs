//! Compares a tree with what a real parser reads in its Markdown.

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::{Node, convert, parse};

/// Every block must have something in it, and a heading or a cell no block.
pub fn assert_survives(nodes: &[Node]) {
    let markdown = convert(nodes);
    let (mut written, mut read) = (Outline::default(), Outline::default());
    written.add_nodes(nodes);
    read.add_markdown(&markdown);
    assert_eq!(read.entries, written.entries, "{markdown:?} from {nodes:?}");
}

/// The document as a flat list: its structure, its code verbatim, and each visible character with its styles.
#[derive(Default)]
struct Outline {
    entries: Vec<String>,
    styles: Vec<String>,
}

impl Outline {
    fn add(&mut self, entry: impl std::fmt::Debug) {
        let styles: std::collections::BTreeSet<&String> = self.styles.iter().collect();
        self.entries.push(format!("{entry:?} {styles:?}"));
    }

    fn add_text(&mut self, text: &str) {
        text.chars().filter(|c| !c.is_whitespace()).for_each(|c| self.add(c));
    }

    fn add_code(&mut self, code: &str) {
        code.chars().for_each(|c| self.add(("code", c)));
    }

    fn enclose(&mut self, name: impl std::fmt::Debug, children: &[Node]) {
        self.add(name);
        self.add_nodes(children);
        self.add("end");
    }

    fn add_nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Text { text } => self.add_text(text),
                Node::Code { text } => self.add_code(text),
                Node::Marked { children, .. } | Node::Link { children, .. } => {
                    self.styles.push(if let Node::Marked { mark, .. } = node {
                        format!("{mark:?}").to_lowercase()
                    } else {
                        "link".into()
                    });
                    self.add_nodes(children);
                    self.styles.pop();
                }
                Node::Paragraph { children } | Node::Box { children } => self.add_nodes(children),
                Node::Heading { level, children } => self.enclose(("heading", level), children),
                Node::Quote { children } => self.enclose("quote", children),
                Node::List { start, items } => {
                    self.add(("list", start));
                    items.iter().for_each(|item| self.enclose("item", item));
                }
                Node::Table { rows, .. } => rows.iter().flatten().for_each(|cell| self.enclose("cell", cell)),
                Node::CodeBlock { language, text } => self.add((language, format!("{text}\n"))),
                Node::MoreItems { .. } | Node::MoreRows { .. } => unreachable!("a test tree comes in one piece"),
                Node::Rule => self.add("rule"),
                Node::Break | Node::Math { .. } | Node::Image { .. } | Node::Task { .. } => {}
            }
        }
    }

    fn add_markdown(&mut self, markdown: &str) {
        let mut events = parse(markdown);
        while let Some(event) = events.next() {
            match event {
                Event::Text(text) => self.add_text(&text),
                Event::Code(code) => self.add_code(&code),
                Event::Start(Tag::Emphasis) => self.styles.push("em".into()),
                Event::Start(Tag::Strong) => self.styles.push("strong".into()),
                Event::Start(Tag::Strikethrough) => self.styles.push("del".into()),
                Event::Start(Tag::Link { .. }) => self.styles.push("link".into()),
                Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link) => {
                    drop(self.styles.pop())
                }
                Event::InlineHtml(tag) if tag.starts_with("</") => drop(self.styles.pop()),
                Event::InlineHtml(tag) if &*tag != "<br>" => self.styles.push(tag.trim_matches(['<', '>']).into()),
                Event::Start(Tag::Heading { level, .. }) => self.add(("heading", level as usize)),
                Event::Start(Tag::BlockQuote(_)) => self.add("quote"),
                Event::Start(Tag::List(start)) => self.add(("list", start)),
                Event::Start(Tag::Item) => self.add("item"),
                Event::Start(Tag::TableCell) => self.add("cell"),
                Event::End(TagEnd::Heading(_) | TagEnd::BlockQuote(_) | TagEnd::Item | TagEnd::TableCell) => {
                    self.add("end")
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                    let lines = events
                        .by_ref()
                        .map_while(|event| if let Event::Text(line) = event { Some(line.into_string()) } else { None });
                    self.add((&*language, lines.collect::<String>()));
                }
                Event::Rule => self.add("rule"),
                _ => {}
            }
        }
    }
}
