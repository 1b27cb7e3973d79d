//! Random trees are written as Markdown and parsed again, and must come back as they were.

use proptest::prelude::*;
use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::inline::Mark;
use super::{Node, convert, parse};

fn text(text: impl Into<String>) -> Node {
    Node::Text { text: text.into() }
}

fn inline() -> impl Strategy<Value = Vec<Node>> {
    let pieces = "(a|bc|日|1|1\\. |- |[-+*_`~#>=|!:()\\[\\]<\"]|\\\\|&amp;|<b>|\\[x\\] | |  |https://a\\.test/x_y\\?a=1&b=2){1,6}";
    let leaf = prop_oneof![
        6 => pieces.prop_map(text),
        1 => "[a`* ]{0,4}".prop_map(|code| Node::Code { text: format!("{code}c") }),
        1 => Just(Node::Break),
    ];
    let node = leaf.prop_recursive(2, 8, 3, |inner| {
        let marks = prop::sample::select(vec![Mark::Em, Mark::Strong, Mark::Del, Mark::Sup]);
        let children = prop::collection::vec(inner, 1..3);
        prop_oneof![
            3 => (marks, children.clone()).prop_map(|(mark, children)| Node::Marked { mark, children }),
            1 => children.prop_map(|children| Node::Link { url: "https://b.test/(a)".into(), children }),
        ]
    });
    // Every block has a word, since empty ones are dropped.
    prop::collection::vec(node, 0..4).prop_flat_map(|nodes| Just([nodes, vec![text("w")]].concat()).prop_shuffle())
}

fn blocks() -> impl Strategy<Value = Vec<Node>> {
    let leaf = prop_oneof![
        3 => inline().prop_map(|children| Node::Paragraph { children }),
        3 => inline().prop_map(|children| Node::Box { children }),
        1 => (1..7usize, inline()).prop_map(|(level, children)| Node::Heading { level, children }),
        2 => "(a|  |\t|\n|```|- |>){0,8}".prop_map(|text| Node::CodeBlock { language: "js".into(), text }),
        1 => prop::collection::vec(prop::collection::vec(inline(), 2), 1..3).prop_map(|rows| Node::Table { rows, align: Vec::new() }),
        1 => Just(Node::Rule),
    ];
    let node = leaf.prop_recursive(3, 12, 3, |inner| {
        let children = prop::collection::vec(inner, 1..3);
        prop_oneof![
            children.clone().prop_map(|children| Node::Quote { children }),
            (prop::option::of(0..12u32), prop::collection::vec(children, 1..3))
                .prop_map(|(start, items)| Node::List { start, items }),
        ]
    });
    prop::collection::vec(node, 1..4)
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
        text.chars().filter(|c| *c != ' ').for_each(|c| self.add(c));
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

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, ..crate::seeded() })]
    #[test]
    fn any_tree_survives_a_real_parser(nodes in blocks()) {
        let markdown = convert(&nodes);
        let (mut written, mut read) = (Outline::default(), Outline::default());
        written.add_nodes(&nodes);
        read.add_markdown(&markdown);
        prop_assert_eq!(read.entries, written.entries, "{}", markdown);
    }
}

#[test]
fn only_what_would_parse_differently_is_escaped() {
    for plain in
        [r#"{"user_id": [1, 2]}"#, "https://a.test/x_y?a=1&b=2#c", r"2 * 3 < 7 > 5, C:\Users\a, ~5%, $HOME/$USER"]
    {
        assert_eq!(convert(&[text(plain)]), plain);
    }
    for (shown, written) in [
        ("1. user_id [1]", r"1\. user_id [1]"),
        ("*a* and 2 * 3", r"\*a* and 2 * 3"),
        ("[a](b) &amp; Vec<T>", r"\[a](b) \&amp; Vec\<T>"),
    ] {
        assert_eq!(convert(&[text(shown)]), written);
    }
}

#[test]
fn one_long_cell_does_not_pad_every_row() {
    let mut rows = vec![vec![vec![text("a")], vec![text("b")]]; 500];
    rows[1][1] = vec![text("c".repeat(70_000))];
    assert!(convert(&[Node::Table { rows, align: Vec::new() }]).len() < 80_000);
}
