//! Writes the text of one paragraph, heading or cell. A Markdown parser decides what has to be escaped.

use std::rc::Rc;

use pulldown_cmark::{Event, Tag, TagEnd};
use serde::Deserialize;

use super::blocks::longest_backtick_run;

/// The signs that can mean something, in the order in which their escapes are dropped: what closes goes first.
const SIGNS: &str = ":!|=+-.)#>&]~<[_*`\\";
/// Each further try parses the whole text again, so beyond these a sign is escaped everywhere or nowhere.
const MOST_SINGLE_TRIES: usize = 64;
const LONGEST_TRIED_SINGLY: usize = 20_000;
/// Stands for a formula while the text around it is checked.
const FORMULA: &str = "$x$";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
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
    const ALL: [(Self, &str, Option<&str>); 5] = [
        (Self::Em, "em", Some("*")),
        (Self::Strong, "strong", Some("**")),
        (Self::Del, "del", Some("~~")),
        (Self::Sub, "sub", None),
        (Self::Sup, "sup", None),
    ];
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Style {
    marks: [bool; Mark::ALL.len()],
    link: Option<Rc<str>>,
}

impl Style {
    pub fn with(&self, mark: Mark) -> Self {
        let mut style = self.clone();
        style.marks[mark as usize] = true;
        style
    }

    pub fn linked_to(&self, url: &str) -> Self {
        Self { link: Some(destination(url).into()), ..self.clone() }
    }

    fn shared_with(&self, other: &Self) -> Self {
        let marks = std::array::from_fn(|index| self.marks[index] && other.marks[index]);
        Self { marks, link: self.link.clone().filter(|_| self.link == other.link) }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Atom {
    Char(char),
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

    fn is_blank(&self) -> bool {
        matches!(self, Self::Break) || matches!(self, Self::Char(c) if c.is_whitespace())
    }
}

/// Parentheses may stay in a link's address only in pairs.
fn destination(url: &str) -> String {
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

/// Text as a browser lays it out: spaces collapse, and none stands beside a line break.
#[derive(Debug, Clone, Default)]
pub struct Run(Vec<(Atom, Style)>);

impl Run {
    pub fn push(&mut self, atom: Atom, style: &Style) {
        let last = self.0.last().map(|(last, _)| last);
        match (last, &atom) {
            (None | Some(Atom::Char(' ') | Atom::Break | Atom::Task(_)), Atom::Char(' ')) => return,
            (Some(Atom::Char(' ')), Atom::Break) => drop(self.0.pop()),
            _ => {}
        }
        self.0.push((atom, style.clone()));
    }

    pub fn push_text(&mut self, text: &str, style: &Style) {
        text.chars().for_each(|c| self.push(Atom::Char(if c.is_ascii_whitespace() { ' ' } else { c }), style));
    }

    /// Markdown cannot write two pieces of code with nothing between them, so they become one.
    pub fn push_code(&mut self, text: &str, style: &Style) {
        let text = text.replace(['\n', '\r'], " ");
        match self.0.last_mut() {
            Some((Atom::Code(before), same)) if same == style => before.push_str(&text),
            _ if text.is_empty() => {}
            _ => self.push(Atom::Code(text), style),
        }
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn ends_with_break(&self) -> bool {
        matches!(self.0.last(), Some((Atom::Break, _)))
    }

    pub fn is_only_a_task(&self) -> bool {
        matches!(self.0[..], [(Atom::Task(_), _)])
    }

    /// Without blanks at either end, and with none at the edge of a style, where Markdown allows none.
    pub fn trimmed(self) -> Self {
        let mut kept: Vec<(Atom, Style)> = Vec::new();
        let mut blanks: Vec<(Atom, Style)> = Vec::new();
        for (atom, style) in self.0 {
            if atom.is_blank() {
                blanks.push((atom, style));
                continue;
            }
            if let Some(around) = kept.last().map(|(_, before)| before.shared_with(&style)) {
                kept.extend(blanks.iter().map(|(blank, own)| (blank.clone(), own.shared_with(&around))));
            }
            blanks.clear();
            kept.push((atom, style));
        }
        Self(kept)
    }

    pub fn write(&self, place: Place) -> String {
        let atoms = self.fitted_to(place);
        let expected = reading_of(&atoms);
        let mut writer = Writer { escaped: vec![false; atoms.len()], atoms, place, uses_tags: false };
        let is_right = |writer: &Writer| read_back(&writer.write(Formulas::Hidden), place).as_ref() == Some(&expected);
        if is_right(&writer) {
            return writer.write(Formulas::Written);
        }
        let mut positions: Vec<Vec<usize>> = SIGNS.chars().map(|sign| writer.positions_of(sign)).collect();
        positions.retain(|positions| !positions.is_empty());
        positions.iter().for_each(|positions| writer.set_signs(positions, Sign::Escaped));
        // Signs cannot mark everything: `**"a"**b` is not bold.
        writer.uses_tags = !is_right(&writer);
        let mut try_without = |positions: &[usize]| {
            writer.set_signs(positions, Sign::Plain);
            let is_needed = !is_right(&writer);
            writer.set_signs(positions, if is_needed { Sign::Escaped } else { Sign::Plain });
            is_needed
        };
        positions.retain(|positions| try_without(positions));
        if expected.len() <= LONGEST_TRIED_SINGLY {
            for position in positions.iter().flat_map(|positions| positions.iter().rev()).take(MOST_SINGLE_TRIES) {
                try_without(&[*position]);
            }
        }
        writer.write(Formulas::Written)
    }

    /// Replaces what Markdown does not have in this place.
    fn fitted_to(&self, place: Place) -> Vec<(Atom, Style)> {
        let mut run = Self::default();
        for (index, (atom, style)) in self.0.iter().enumerate() {
            match atom {
                Atom::Task(done) if index > 0 || place != Place::Item || self.is_only_a_task() => {
                    run.push_text(task_box(*done), style);
                }
                Atom::Break if place == Place::Heading => run.push_text(" ", style),
                _ => run.push(atom.clone(), style),
            }
        }
        run.trimmed().0
    }
}

fn task_box(is_done: bool) -> &'static str {
    if is_done { "[x] " } else { "[ ] " }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Formulas {
    Written,
    Hidden,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    Escaped,
    Plain,
}

struct Writer {
    atoms: Vec<(Atom, Style)>,
    escaped: Vec<bool>,
    place: Place,
    uses_tags: bool,
}

impl Writer {
    fn positions_of(&self, sign: char) -> Vec<usize> {
        let is_letter = |index: usize, style: &Style| matches!(self.atoms.get(index), Some((Atom::Char(c), own)) if c.is_alphanumeric() && own == style);
        let can_matter = |(index, (atom, style)): &(usize, &(Atom, Style))| match sign {
            _ if *atom != Atom::Char(sign) => false,
            '|' => self.place != Place::Cell,
            '_' => !(is_letter(index.wrapping_sub(1), style) && is_letter(index + 1, style)),
            _ => true,
        };
        self.atoms.iter().enumerate().filter(can_matter).map(|(index, _)| index).collect()
    }

    fn set_signs(&mut self, positions: &[usize], sign: Sign) {
        let is_escaped = sign == Sign::Escaped;
        positions.iter().for_each(|&position| self.escaped[position] = is_escaped);
    }

    fn write(&self, formulas: Formulas) -> String {
        let mut text = String::new();
        self.write_range(0..self.atoms.len(), &Style::default(), formulas, &mut text);
        match self.place {
            Place::Cell => text.replace('|', "\\|").replace('\n', " "),
            Place::Heading => text.replace('\n', " "),
            Place::Paragraph | Place::Item => text,
        }
    }

    /// `open` is the style that is already written around this range. The style that reaches furthest opens first.
    fn write_range(&self, mut range: std::ops::Range<usize>, open: &Style, formulas: Formulas, text: &mut String) {
        while !range.is_empty() {
            let (atom, style) = &self.atoms[range.start];
            let reach =
                |has: &dyn Fn(&Style) -> bool| self.atoms[range.clone()].iter().take_while(|(_, own)| has(own)).count();
            let link = style.link.iter().filter(|_| open.link.is_none()).map(|url| {
                let inner = Style { link: style.link.clone(), ..open.clone() };
                (reach(&|own| own.link == style.link), inner, "[".to_owned(), format!("]({url})"))
            });
            let is_new = |(mark, ..): &&(Mark, _, _)| style.marks[*mark as usize] && !open.marks[*mark as usize];
            let marks = Mark::ALL.iter().filter(is_new).map(|&(mark, tag, signs)| {
                let (before, after) = match signs.filter(|_| !self.uses_tags) {
                    Some(signs) => (signs.to_owned(), signs.to_owned()),
                    None => (format!("<{tag}>"), format!("</{tag}>")),
                };
                (reach(&|own| own.marks[mark as usize]), open.with(mark), before, after)
            });
            match link.chain(marks).max_by_key(|(length, ..)| *length) {
                Some((length, inner, before, after)) => {
                    text.push_str(&before);
                    self.write_range(range.start..range.start + length, &inner, formulas, text);
                    text.push_str(&after);
                    range.start += length;
                }
                None => {
                    text.extend(self.escaped[range.start].then_some('\\'));
                    self.write_atom(atom, formulas, text);
                    range.start += 1;
                }
            }
        }
    }

    fn write_atom(&self, atom: &Atom, formulas: Formulas, text: &mut String) {
        match atom {
            Atom::Char(c) => text.push(*c),
            Atom::Code(code) => {
                let ticks = "`".repeat(longest_backtick_run(code) + 1);
                let loses_spaces = code.starts_with(' ') && code.ends_with(' ') && code.contains(|c| c != ' ');
                let pad = if code.starts_with('`') || code.ends_with('`') || loses_spaces { " " } else { "" };
                text.push_str(&format!("{ticks}{pad}{code}{pad}{ticks}"));
            }
            Atom::Math(_) if formulas == Formulas::Hidden => text.push_str(FORMULA),
            Atom::Math(written) | Atom::Image(written) => text.push_str(written),
            Atom::Task(done) => text.push_str(task_box(*done)),
            Atom::Break => text.push_str(if self.place == Place::Cell { "<br>" } else { "  \n" }),
        }
    }
}

/// What a reader gets of one atom: the atom, its marks, and whether it is a link.
type Reading = (Atom, [bool; Mark::ALL.len()], bool);

fn reading_of(atoms: &[(Atom, Style)]) -> Vec<Reading> {
    let mut reading = Vec::new();
    for (atom, style) in atoms {
        let seen = |atom: Atom| (atom, style.marks, style.link.is_some());
        match atom {
            _ if atom.is_blank() => reading.push((atom.clone(), Default::default(), false)),
            Atom::Math(_) => reading.extend(FORMULA.chars().map(Atom::Char).map(seen)),
            Atom::Image(_) => reading.push(seen(Atom::Image(String::new()))),
            _ => reading.push(seen(atom.clone())),
        }
    }
    reading
}

/// `None` if the text holds something that we never write. Any other unwanted meaning swallows a sign.
fn read_back(text: &str, place: Place) -> Option<Vec<Reading>> {
    let document = match place {
        // It may stand in a quote, where a parser can take the next line's `>` for the end of a tag.
        Place::Paragraph => format!("> {}", text.replace('\n', "\n> ")),
        // A lone `[x]` is a task's box only when a line end follows.
        Place::Item => format!("> - {}\n", text.replace('\n', "\n>   ")),
        Place::Heading => format!("# {text}"),
        Place::Cell => format!("| |\n|-|\n| {text} |"),
    };
    let (mut atoms, mut style, mut events) = (Vec::new(), Style::default(), super::parse(&document));
    while let Some(event) = events.next() {
        let mut set = |mark: Mark, is_on: bool| style.marks[mark as usize] = is_on;
        let is_start = matches!(event, Event::Start(_));
        match event {
            Event::Text(text) => atoms.extend(text.chars().map(|c| (Atom::Char(c), style.clone()))),
            Event::Code(code) => atoms.push((Atom::Code(code.into_string()), style.clone())),
            Event::TaskListMarker(done) => atoms.push((Atom::Task(done), Style::default())),
            Event::HardBreak => atoms.push((Atom::Break, Style::default())),
            Event::InlineHtml(tag) if &*tag == "<br>" => atoms.push((Atom::Break, Style::default())),
            Event::InlineHtml(tag) => {
                let (mark, ..) = Mark::ALL.iter().find(|(_, name, _)| tag.trim_matches(['<', '/', '>']) == *name)?;
                set(*mark, !tag.starts_with("</"));
            }
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => set(Mark::Em, is_start),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => set(Mark::Strong, is_start),
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) => set(Mark::Del, is_start),
            Event::Start(Tag::Link { .. }) | Event::End(TagEnd::Link) => style.link = is_start.then(|| "".into()),
            Event::Start(Tag::Image { .. }) => {
                events.find(|event| *event == Event::End(TagEnd::Image))?;
                atoms.push((Atom::Image(String::new()), style.clone()));
            }
            Event::Start(_) | Event::End(_) => {}
            _ => return None,
        }
    }
    Some(reading_of(&atoms))
}
