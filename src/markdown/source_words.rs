//! Splits Markdown into the words that every renderer shows, and those that one may hide or draw as something else.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Tag};
use regex::Regex;

use super::parse;

const DIAGRAM_LANGUAGES: [&str; 12] =
    ["mermaid", "dot", "graphviz", "plantuml", "d2", "vega", "vega-lite", "echarts", "svg", "math", "latex", "tex"];
/// Without its closing tag, one of these swallows the rest of the text.
const SWALLOWING_TAGS: [&str; 8] = ["script", "style", "textarea", "title", "iframe", "noscript", "template", "select"];
const SUMMARY_BYTES: usize = 200;
const REASONING: [&str; 6] = ["think", "thought", "reason", "analysis", "scratchpad", "reflection"];

/// No pattern here reads past the next opening of its kind, so that unclosed ones cannot make a search quadratic.
static FORMULA: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"\\\((?:[^\\]|\\[^()])*\\\)",
        r"\\\[(?:[^\\]|\\[^\[\]])*\\\]",
        r"(?s:\$\$.*?\$\$)",
        r"\$[^$\n]*[^$\s]\$",
        r"\$ [^$\n]+ \$",
        r"\\begin\{.*(?:\n.+)*",
    ];
    Regex::new(&kinds.join("|")).expect("it is valid")
});
/// Comments, the names of emoji, and addresses.
static REDRAWN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<!--(?:[^<]|<[^!])*?-->|:[a-z0-9_+-]+:|https?://[!-~]+").expect("it is valid"));
/// Renderers take more for a tag than CommonMark does.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<(?<closes>/)?(?<name>[A-Za-z][A-Za-z0-9_:.-]*)(?<rest>[^<>]*)>").expect("it is valid")
});

pub enum Word {
    /// Every renderer shows these letters.
    Shown(String),
    /// A renderer may show them or not.
    Optional(String),
    /// A formula has these letters in its source. It may be drawn in any order, in Greek, and more than once.
    Formula(String),
}

pub fn letters_of(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn of(markdown: &str, may_hide_code: bool) -> Vec<Word> {
    let (is_shown, mut additions) = read(markdown, may_hide_code);
    let (mut words, mut is_in_word) = (Vec::new(), false);
    for (at, c) in markdown.char_indices() {
        words.extend(additions.remove(&at));
        let was_in_word = std::mem::replace(&mut is_in_word, c.is_alphanumeric());
        match (words.last_mut(), is_shown[at]) {
            _ if !is_in_word => {}
            (Some(Word::Shown(letters)), true) => letters.extend(c.to_lowercase()),
            (Some(Word::Optional(letters)), false) if was_in_word => letters.extend(c.to_lowercase()),
            (_, true) => words.push(Word::Shown(c.to_lowercase().collect())),
            (_, false) => words.push(Word::Optional(c.to_lowercase().collect())),
        }
    }
    words
}

/// Says for each byte whether every renderer shows it, and at which bytes one may draw something of its own.
fn read(markdown: &str, may_hide_code: bool) -> (Vec<bool>, HashMap<usize, Word>) {
    let (mut is_shown, mut hidden, mut additions) = (vec![false; markdown.len()], Vec::new(), HashMap::new());
    for (event, range) in parse(markdown).into_offset_iter() {
        match event {
            Event::Text(text) if *text == markdown[range.clone()] => is_shown[range].fill(true),
            // It is an entity.
            Event::Text(text) => drop(additions.insert(range.start, Word::Optional(letters_of(&text)))),
            Event::Code(_) => is_shown[range].fill(true),
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::FootnoteDefinition(_)) => hidden.push(range),
            Event::Start(Tag::CodeBlock(kind)) if may_hide_code || is_diagram(&kind) => hidden.push(range),
            _ => {}
        }
    }
    let prose = without_code(markdown);
    for formula in FORMULA.find_iter(&prose) {
        additions.insert(formula.start(), Word::Formula(letters_of(formula.as_str())));
        hidden.push(formula.range());
    }
    hidden.extend(REDRAWN.find_iter(&prose).map(|found| found.range()));
    let (reasoning, others): (Vec<_>, Vec<_>) =
        elements(&prose).into_iter().partition(|(_, is_reasoning)| *is_reasoning);
    fill(&mut is_shown, hidden.into_iter().chain(others.into_iter().map(|(content, _)| content)), false);
    // A page that hides reasoning must not pass for one that has dropped an unknown element.
    fill(&mut is_shown, reasoning.into_iter().map(|(content, _)| content), true);
    fill(&mut is_shown, TAG.find_iter(&prose).map(|tag| tag.range()), false);
    (is_shown, additions)
}

/// Sets each byte once, however deeply the ranges are nested.
fn fill(is_shown: &mut [bool], ranges: impl Iterator<Item = Range<usize>>, value: bool) {
    let (mut ranges, mut done) = (Vec::from_iter(ranges), 0);
    ranges.sort_by_key(|range| range.start);
    for range in ranges {
        is_shown[range.start.max(done)..range.end.max(done)].fill(value);
        done = range.end.max(done);
    }
}

fn is_diagram(kind: &CodeBlockKind) -> bool {
    matches!(kind, CodeBlockKind::Fenced(name) if DIAGRAM_LANGUAGES.contains(&name.trim().to_lowercase().as_str()))
}

pub fn has_diagram(markdown: &str) -> bool {
    parse(markdown).any(|event| matches!(event, Event::Start(Tag::CodeBlock(kind)) if is_diagram(&kind)))
}

/// Whether the text has the source of a diagram, a picture or a link.
pub fn names_media(markdown: &str) -> bool {
    has_diagram(markdown)
        || parse(markdown).any(|event| matches!(event, Event::Start(Tag::Link { .. } | Tag::Image { .. })))
}

/// Code becomes spaces, so that everything else keeps its place.
fn without_code(markdown: &str) -> String {
    let mut prose = String::new();
    for (event, range) in parse(markdown).into_offset_iter() {
        if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) {
            prose += &markdown[prose.len()..range.start];
            prose += &" ".repeat(range.len());
        }
    }
    let rest = &markdown[prose.len()..];
    prose + rest
}

/// The content of each HTML element, and whether that is the model's reasoning.
fn elements(prose: &str) -> Vec<(Range<usize>, bool)> {
    let (mut open, mut elements) = (HashMap::<String, Vec<(usize, bool)>>::new(), Vec::new());
    for tag in TAG.captures_iter(prose) {
        let (name, whole) = (tag["name"].to_lowercase(), tag.get_match());
        let label = if name == "details" { with_summary(&prose[whole.start()..]) } else { name.clone() };
        let starts = open.entry(name).or_default();
        match tag.name("closes") {
            Some(_) => elements.extend(starts.pop().map(|(start, is_reasoning)| (start..whole.start(), is_reasoning))),
            None => starts.push((whole.end(), REASONING.iter().any(|word| label.contains(word)))),
        }
    }
    let unclosed = SWALLOWING_TAGS.iter().filter_map(|name| open.get(*name)?.first());
    elements.extend(unclosed.map(|(start, _)| (*start..prose.len(), false)));
    elements
}

/// The opening tag of a `details` element and its summary, in lower case.
fn with_summary(element: &str) -> String {
    let opening = &element[..element.floor_char_boundary(SUMMARY_BYTES)];
    opening.split_once("</summary>").or(opening.split_once('>')).map_or(opening, |(label, _)| label).to_lowercase()
}

/// Whether the text holds a site's own code for a citation or a widget. What the page shows as it is, the model wrote.
pub fn has_private_marker(markdown: &str, visible: &str) -> bool {
    let is_private = |c: char| ('\u{e200}'..='\u{e202}').contains(&c);
    let is_component = |tag: regex::Captures| {
        let (name, rest) = (&tag["name"], &tag["rest"]);
        let has_properties = name.starts_with(char::is_uppercase) && rest.contains('=') && rest.ends_with('/');
        let is_of_site = has_properties
            || (name.contains(':') && rest.contains('='))
            || name == "Cite"
            || (name == "details" && rest.contains("type="));
        is_of_site && !visible.contains(&format!("<{name}"))
    };
    (markdown.contains(is_private) && !visible.contains(is_private))
        || TAG.captures_iter(&without_code(markdown)).any(is_component)
}

/// Whether the text was written anew from a drawing, by code that escapes signs wherever they stand. A model's own text
/// has no such escapes, or also has a backslash or an underscore that such code would have escaped.
pub fn is_rewritten(markdown: &str) -> bool {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\[\\_*\[\]<>#!.=+~&|`-]").expect("it is valid"));
    static UNESCAPED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\|\pL_\pL").expect("it is valid"));
    let prose = without_code(markdown);
    let prose = REDRAWN.replace_all(&prose, " ");
    // A formula may stand between `\[` and `\]`, and then these have a line or a space to themselves.
    let is_telling = |found: regex::Match| match found.as_str() {
        r"\[" => !prose[found.end()..].starts_with(char::is_whitespace),
        escape => [r"\_", r"\*", r"\<"].contains(&escape),
    };
    ESCAPE.find_iter(&prose).any(is_telling) && !UNESCAPED.is_match(&ESCAPE.replace_all(&prose, " "))
}
