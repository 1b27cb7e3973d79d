//! Random trees are written as Markdown and parsed again, and must come back as they were.

use proptest::prelude::*;

use super::atom::Mark;
use super::outline::assert_survives;
use super::{Node, convert};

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

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, ..crate::seeded() })]
    #[test]
    fn any_tree_survives_a_real_parser(nodes in blocks()) {
        assert_survives(&nodes);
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
