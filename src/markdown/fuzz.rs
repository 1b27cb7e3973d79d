//! Reads any text as a tree, which must then survive the trip through Markdown.
//!
//! A capital letter opens a node, and `Z` closes it. Every other character is text.

use std::iter::Peekable;
use std::str::Chars;

use super::Node;
use super::atom::Mark;
use super::outline::assert_survives;

const MOST_LEVELS: usize = 8;

pub fn check(text: &str) {
    // A page's text has neither.
    let text = text.replace(['\0', '\r'], "");
    assert_survives(&Reader(text.chars().peekable()).blocks(0));
}

struct Reader<'a>(Peekable<Chars<'a>>);

impl Reader<'_> {
    fn text(&mut self) -> String {
        std::iter::from_fn(|| self.0.next_if(|c| !c.is_ascii_uppercase())).collect()
    }

    fn has_ended(&mut self) -> bool {
        self.0.peek().is_none() || self.0.next_if_eq(&'Z').is_some()
    }

    fn inline(&mut self, level: usize) -> Vec<Node> {
        let mut nodes = Vec::new();
        while level < MOST_LEVELS && !self.has_ended() {
            let marked = |reader: &mut Self, mark| Node::Marked { mark, children: reader.inline(level + 1) };
            nodes.push(match self.0.next_if(char::is_ascii_uppercase) {
                Some('E') => marked(self, Mark::Em),
                Some('S') => marked(self, Mark::Strong),
                Some('D') => marked(self, Mark::Del),
                Some('U') => marked(self, Mark::Sup),
                Some('B') => Node::Break,
                Some('C') => Node::Code { text: self.text().replace('\n', " ") },
                Some('A') => match url::Url::parse(&format!("https://a.test/{}", self.text())) {
                    Ok(url) => Node::Link { url: url.into(), children: [self.inline(level + 1), word()].concat() },
                    Err(_) => Node::Break,
                },
                _ => Node::Text { text: self.text() },
            });
        }
        nodes
    }

    /// Empty blocks are dropped on purpose, so each gets a word unless it has a sign of its own.
    fn line(&mut self) -> Vec<Node> {
        let nodes = self.inline(0);
        let shows = |node: &Node| matches!(node, Node::Text { text } if !text.trim().is_empty());
        if nodes.iter().any(shows) { nodes } else { [nodes, word()].concat() }
    }

    fn blocks(&mut self, level: usize) -> Vec<Node> {
        let mut nodes = Vec::new();
        while level < MOST_LEVELS && !self.has_ended() {
            nodes.push(match self.0.next_if(char::is_ascii_uppercase) {
                Some('P') => Node::Paragraph { children: self.line() },
                Some('H') => Node::Heading { level: 2, children: self.line() },
                Some('Q') => Node::Quote { children: self.blocks(level + 1) },
                Some('R') => Node::Rule,
                Some('F') => Node::CodeBlock { language: "js".into(), text: self.text() },
                Some('T') => Node::Table { rows: vec![vec![self.line()], vec![self.line()]], align: Vec::new() },
                Some(kind @ ('L' | 'N' | 'O')) => {
                    let start = [('N', 1), ('O', 9)].into_iter().find(|(its, _)| *its == kind).map(|(_, start)| start);
                    let mut items = vec![self.blocks(level + 1)];
                    while self.0.next_if_eq(&'I').is_some() {
                        items.push(self.blocks(level + 1));
                    }
                    Node::List { start, items }
                }
                _ => Node::Box { children: self.line() },
            });
        }
        if nodes.is_empty() { word() } else { nodes }
    }
}

fn word() -> Vec<Node> {
    vec![Node::Text { text: "w".into() }]
}
