//! Splits Markdown into the words that every renderer shows, and those that one may hide or draw as something else.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Tag};
use regex::Regex;

use super::drawing::Drawing;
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
pub static REDRAWN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<!--(?:[^<]|<[^!])*?-->|:[a-z0-9_+-]+:|https?://[!-~]+").expect("it is valid"));
/// Renderers take more for a tag than CommonMark does.
pub static TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<(?<closes>/)?(?<name>[A-Za-z][A-Za-z0-9_:.-]*)(?<rest>[^<>]*)>").expect("it is valid")
});

/// Signs that one renderer or another takes for markup, also at the start of a line and around a citation.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [r"(?m:^[[:punct:] ]+)", r"[*_~`\\$|^#\[\]{}]", r"==\S[^=\n]*==", r"\+\+\S[^+\n]*\+\+", "::+"];
    Regex::new(&kinds.join("|")).expect("it is valid")
});
/// Before they render a text, some pages turn these into `$` or `$$`, and escape a `$`, even in code.
static FORMULA_BRACKET: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\[()\[\]]").expect("it is valid"));
/// White space, and characters that only steer how others are drawn.
static INVISIBLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\s\pC\p{Variation_Selector}]+").expect("it is valid"));

pub enum Word {
    /// Every renderer shows these characters.
    Shown(String),
    /// A renderer may show them or not.
    Optional(String),
    /// A formula has these letters in its source. It may be drawn in any order, in Greek, and more than once.
    Formula(String),
    /// This sign may be drawn as a typographic one, alone or with its neighbours: `"` as `“`, or `->` as `→`.
    Typed(String),
    /// A renderer may draw one sign of its own here, such as a bullet, an arrow or an emoji.
    Ornament,
}

pub fn letters_of(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The letters and the signs of a text.
pub fn written_of(text: &str) -> String {
    INVISIBLE.replace_all(text, "").chars().flat_map(char::to_lowercase).collect()
}

pub fn letters(markdown: &str, drawing: &Drawing) -> Vec<Word> {
    let Reading { is_shown, mut additions, .. } = read(markdown, drawing, letters_of);
    let mut words = Vec::new();
    for (at, c) in markdown.char_indices() {
        words.extend(additions.remove(&at));
        if c.is_alphanumeric() {
            add_letter(&mut words, c, is_shown[at], markdown[..at].ends_with(char::is_alphanumeric));
        }
    }
    words
}

pub fn letters_and_signs(markdown: &str, drawing: &Drawing) -> Vec<Word> {
    let Reading { mut is_shown, mut additions, prose } = read(markdown, drawing, written_of);
    fill(&mut is_shown, MARKUP.find_iter(&prose).map(|found| found.range()), false);
    fill(&mut is_shown, INVISIBLE.find_iter(markdown).map(|found| found.range()), false);
    for (at, _) in markdown.match_indices('$') {
        additions.entry(at).or_insert(Word::Optional("\\".into()));
    }
    for bracket in FORMULA_BRACKET.find_iter(markdown) {
        is_shown[bracket.range()].fill(false);
        for at in bracket.range() {
            additions.entry(at).or_insert(Word::Optional("$".into()));
        }
    }
    let drawn: HashSet<char> = drawing.visible.chars().collect();
    // A renderer that draws an emoji as a picture does so with each of that kind.
    let is_picture = |c| matches!(c, '\u{2600}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}') && !drawn.contains(&c);
    let mut words = Vec::new();
    for (at, c) in markdown.char_indices() {
        words.extend(additions.remove(&at));
        if c.is_alphanumeric() {
            add_letter(&mut words, c, is_shown[at], markdown[..at].ends_with(char::is_alphanumeric));
        } else if c == '\n' {
            words.push(Word::Ornament);
        } else if c.is_whitespace() {
            continue;
        } else if !is_shown[at] || is_picture(c) {
            words.extend([Word::Optional(c.into()), Word::Ornament]);
        } else if may_be_typeset(&prose, at) {
            words.push(Word::Typed(c.into()));
        } else {
            add_letter(&mut words, c, true, true);
        }
    }
    words.push(Word::Ornament);
    words
}

fn add_letter(words: &mut Vec<Word>, c: char, is_shown: bool, continues_word: bool) {
    match (words.last_mut(), is_shown) {
        (Some(Word::Shown(letters)), true) => letters.extend(c.to_lowercase()),
        (Some(Word::Optional(letters)), false) if continues_word => letters.extend(c.to_lowercase()),
        (_, true) => words.push(Word::Shown(c.to_lowercase().collect())),
        (_, false) => words.push(Word::Optional(c.to_lowercase().collect())),
    }
}

/// Typography replaces quotation marks, dashes, and signs that stand together. It leaves code alone.
fn may_be_typeset(prose: &str, at: usize) -> bool {
    let bytes = prose.as_bytes();
    let is_sign = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_punctuation);
    is_sign(at) && (b"\"'-".contains(&bytes[at]) || is_sign(at + 1) || is_sign(at.wrapping_sub(1)))
}

struct Reading {
    /// For each byte, whether every renderer shows it.
    is_shown: Vec<bool>,
    /// What a renderer may draw of its own, by the byte before which it would stand.
    additions: HashMap<usize, Word>,
    /// See [`without_code`].
    prose: String,
}

fn read(markdown: &str, drawing: &Drawing, spell: fn(&str) -> String) -> Reading {
    let (mut is_shown, mut hidden, mut additions) = (vec![false; markdown.len()], Vec::new(), HashMap::new());
    let mut html = Vec::new();
    for (event, range) in parse(markdown).into_offset_iter() {
        match event {
            Event::Html(_) => html.push(range),
            Event::Text(text) if *text == markdown[range.clone()] => is_shown[range].fill(true),
            // It is an entity.
            Event::Text(text) => drop(additions.insert(range.start, Word::Optional(spell(&text)))),
            Event::Code(_) => {
                // The backticks around it are not drawn, nor is the backslash that keeps `|` within a table's cell.
                for (at, c) in markdown[range.clone()].char_indices() {
                    let is_markup = c == '`' || (c == '\\' && markdown[range.start + at..].starts_with("\\|"));
                    is_shown[range.start + at] = !is_markup;
                }
            }
            Event::Start(Tag::Link { .. }) => hidden.push(with_signs_around(markdown, range)),
            Event::Start(Tag::Image { .. }) => hidden.push(range),
            // Footnotes are drawn with numbers for their names, and under a heading of the renderer's.
            Event::FootnoteReference(_) => drop(additions.insert(range.start, Word::Formula("0123456789".into()))),
            Event::Start(Tag::FootnoteDefinition(_)) => {
                additions.insert(range.start, Word::Optional("footnotes".into()));
                hidden.push(range);
            }
            Event::Start(Tag::CodeBlock(kind)) if drawing.is_code_cut || is_diagram(&kind) => hidden.push(range),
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
    let mut is_text = is_shown.clone();
    fill(&mut is_text, html.into_iter(), true);
    fill(&mut is_shown, others.into_iter().map(|(content, _)| content), false);
    // A page that hides reasoning must not pass for one that has dropped an unknown element.
    let mut is_reasoning = vec![false; markdown.len()];
    fill(&mut is_reasoning, reasoning.into_iter().map(|(content, _)| content), true);
    for (at, _) in markdown.match_indices(char::is_alphanumeric) {
        is_shown[at] |= is_reasoning[at] && is_text[at];
    }
    fill(&mut is_shown, hidden.into_iter(), false);
    fill(&mut is_shown, TAG.find_iter(&prose).map(|tag| tag.range()), false);
    Reading { is_shown, additions, prose }
}

/// A link may be drawn as a citation, without the brackets and commas that stand around it.
fn with_signs_around(markdown: &str, link: Range<usize>) -> Range<usize> {
    let is_around = |c: char| "()（）【】,，; ".contains(c);
    markdown[..link.start].trim_end_matches(is_around).len()
        ..markdown.len() - markdown[link.end..].trim_start_matches(is_around).len()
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

/// Code becomes null characters, so that everything else keeps its place.
pub fn without_code(markdown: &str) -> String {
    let mut prose = String::new();
    for (event, range) in parse(markdown).into_offset_iter() {
        if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) {
            prose += &markdown[prose.len()..range.start];
            prose += &"\0".repeat(range.len());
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
            None => {
                // Whatever its name, a bare tag at the very start is where a model reasons.
                let is_opening = whole.start() == 0 && tag["rest"].is_empty();
                starts.push((whole.end(), is_opening || REASONING.iter().any(|word| label.contains(word))))
            }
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
