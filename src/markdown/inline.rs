//! Writes the text of one paragraph, heading or cell. A Markdown parser decides what has to be escaped.

use super::atom::{Atom, FORMULA, Mark, Place, Style, longest_backtick_run};
use super::github;
use super::read_back::reads_back;

/// The signs that can mean something, in the order in which their escapes are dropped: what closes goes first.
const SIGNS: &str = ":!|=+-.)#>&]~<[_*`\\";
/// Those that still can once a line has begun.
const INLINE_SIGNS: &str = ":!|#&]~<[_*`\\";
/// No marker of a block is longer.
const LINE_OPENING: usize = 12;
/// Each further try parses the whole text again, so beyond these a sign is escaped everywhere or nowhere.
const MOST_SINGLE_TRIES: usize = 64;
const LONGEST_TRIED_SINGLY: usize = 20_000;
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
        for c in text.chars() {
            if c.is_whitespace() || INLINE_SIGNS.contains(c) || !self.add_to_words(c, style) {
                self.push(Atom::Char(if c.is_ascii_whitespace() { ' ' } else { c }), style);
            }
        }
    }

    /// False where `c` could be part of what opens a line, or of what makes an address.
    fn add_to_words(&mut self, c: char, style: &Style) -> bool {
        match &mut self.0[..] {
            [.., (Atom::Words(words), _)] if c == '.' && words.ends_with("www") => return false,
            [.., (Atom::Words(words), same)] if same == style => words.push(c),
            [.., (Atom::Words(words), same), (Atom::Char(' '), also)] if same == style && also == style => {
                words.extend([' ', c]);
                self.0.pop();
            }
            atoms => {
                let line = atoms.iter().rev().take(LINE_OPENING).take_while(|(atom, _)| *atom != Atom::Break);
                if !c.is_alphabetic() && line.count() < LINE_OPENING {
                    return false;
                }
                self.0.push((Atom::Words(c.into()), style.clone()));
            }
        }
        true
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
        kept.shrink_to_fit();
        Self(kept)
    }

    pub fn write(&self, place: Place) -> String {
        let mut atoms = self.fitted_to(place);
        github::unlink_safe_addresses(&mut atoms);
        let mut writer = Writer { escaped: vec![false; atoms.len()], atoms, place, uses_tags: false };
        let is_right = |writer: &Writer| reads_back(&writer.write(Formulas::Hidden), place, &writer.atoms);
        if is_right(&writer) {
            return writer.finish();
        }
        let mut positions: Vec<Vec<usize>> = SIGNS.chars().map(|sign| writer.positions_of(sign)).collect();
        positions.retain(|positions| !positions.is_empty());
        positions.iter().for_each(|positions| writer.set_signs(positions, Delimiter::Escaped));
        // Delimiters cannot mark everything: `**"a"**b` is not bold.
        writer.uses_tags = !is_right(&writer);
        let length = writer.atoms.iter().flat_map(|(atom, _)| atom.chars()).count();
        let mut try_without = |positions: &[usize]| {
            writer.set_signs(positions, Delimiter::Plain);
            let is_needed = !is_right(&writer);
            writer.set_signs(positions, if is_needed { Delimiter::Escaped } else { Delimiter::Plain });
            is_needed
        };
        positions.retain(|positions| try_without(positions));
        if length <= LONGEST_TRIED_SINGLY {
            for position in positions.iter().flat_map(|positions| positions.iter().rev()).take(MOST_SINGLE_TRIES) {
                try_without(&[*position]);
            }
        }
        writer.finish()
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
enum Delimiter {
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
        let beside = |index: usize, style: &Style| {
            self.atoms.get(index).filter(|(_, own)| own == style).map(|(atom, _)| atom.chars())
        };
        let is_in_word = |index: usize, style: &Style| {
            let before = beside(index.wrapping_sub(1), style).and_then(|mut chars| chars.next_back());
            let after = beside(index + 1, style).and_then(|mut chars| chars.next());
            [before, after].iter().all(|c| c.is_some_and(char::is_alphanumeric))
        };
        let can_matter = |(index, (atom, style)): &(usize, &(Atom, Style))| match sign {
            _ if *atom != Atom::Char(sign) => false,
            '|' => self.place != Place::Cell,
            '_' => !is_in_word(*index, style),
            _ => true,
        };
        self.atoms.iter().enumerate().filter(can_matter).map(|(index, _)| index).collect()
    }

    fn set_signs(&mut self, positions: &[usize], sign: Delimiter) {
        let is_escaped = sign == Delimiter::Escaped;
        positions.iter().for_each(|&position| self.escaped[position] = is_escaped);
    }

    fn finish(mut self) -> String {
        github::add_escapes(&self.atoms, &mut self.escaped);
        self.write(Formulas::Written)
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
                    let inside = range.start..range.start + length;
                    match github::autolink(&self.atoms[inside.clone()])
                        .filter(|_| inner.marks == style.marks && inner.link != open.link)
                    {
                        Some(autolink) => text.push_str(&autolink),
                        None => {
                            text.push_str(&before);
                            self.write_range(inside, &inner, formulas, text);
                            text.push_str(&after);
                        }
                    }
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
            Atom::Words(written) | Atom::Math(written) | Atom::Image(written) => text.push_str(written),
            Atom::Task(done) => text.push_str(task_box(*done)),
            Atom::Break => text.push_str(if self.place == Place::Cell { "<br>" } else { "  \n" }),
        }
    }
}
