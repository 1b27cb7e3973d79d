//! The smallest pieces of a paragraph, and how each is styled.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

/// Stands for a formula while the text around it is checked.
pub(super) const FORMULA: &str = "$x$";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    Em,
    Strong,
    Del,
    Sub,
    Sup,
}

impl Mark {
    /// With each one's HTML tag, and its Markdown signs if it has any.
    pub(super) const ALL: [(Self, &str, Option<&str>); 5] = [
        (Self::Em, "em", Some("*")),
        (Self::Strong, "strong", Some("**")),
        (Self::Del, "del", Some("~~")),
        (Self::Sub, "sub", None),
        (Self::Sup, "sup", None),
    ];
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Style {
    pub(super) marks: [bool; Mark::ALL.len()],
    pub(super) link: Option<Arc<str>>,
    /// The link's text is its address.
    pub(super) is_address: bool,
}

impl Style {
    pub fn with(&self, mark: Mark) -> Self {
        let mut style = self.clone();
        style.marks[mark as usize] = true;
        style
    }

    pub fn linked_to(&self, url: &str) -> Self {
        Self { link: Some(destination(url).into()), is_address: false, ..self.clone() }
    }

    pub fn as_address(&self, url: &str) -> Self {
        Self { is_address: true, ..self.linked_to(url) }
    }

    pub(super) fn shared_with(&self, other: &Self) -> Self {
        let marks = std::array::from_fn(|index| self.marks[index] && other.marks[index]);
        let link = self.link.clone().filter(|_| self.link == other.link);
        Self { marks, is_address: self.is_address && link.is_some(), link }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Atom {
    Char(char),
    /// Characters that no escape concerns, with no space at either end. They take far less room this way.
    Words(String),
    Code(String),
    /// Already Markdown.
    Math(String),
    /// Already Markdown.
    Image(String),
    Task(bool),
    Break,
}

impl Atom {
    pub fn math(tex: &str, is_display: bool) -> Self {
        let lines: Vec<&str> = tex.lines().filter(|line| !line.trim().is_empty()).collect();
        Self::Math(format!("{0}{1}{0}", if is_display { "$$" } else { "$" }, lines.join("\n")))
    }

    pub fn image(url: &str, alt: &str) -> Self {
        let escaped = |c: char| if "\\[]*_`<&~".contains(c) { format!("\\{c}") } else { c.to_string() };
        let alt: String = alt.split_whitespace().collect::<Vec<_>>().join(" ").chars().map(escaped).collect();
        Self::Image(format!("![{alt}]({})", destination(url)))
    }

    /// The characters of a text. Other atoms have none.
    pub(super) fn chars(&self) -> impl DoubleEndedIterator<Item = char> {
        let (one, many) = match self {
            Self::Char(c) => (Some(*c), ""),
            Self::Words(words) => (None, words.as_str()),
            _ => (None, ""),
        };
        one.into_iter().chain(many.chars())
    }

    pub(super) fn is_blank(&self) -> bool {
        matches!(self, Self::Break) || matches!(self, Self::Char(c) if c.is_whitespace())
    }
}

/// Parentheses may stay in a link's address only in pairs.
pub(super) fn destination(url: &str) -> String {
    let step = |depth: usize, c| if c == ')' { depth.checked_sub(1) } else { Some(depth + usize::from(c == '(')) };
    let url = url.replace('\\', "%5C").replace(' ', "%20");
    if url.chars().try_fold(0, step) == Some(0) { url } else { url.replace('(', "%28").replace(')', "%29") }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Paragraph,
    /// The first paragraph of a list item.
    Item,
    Heading,
    Cell,
}

pub fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
