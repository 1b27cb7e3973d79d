//! Checks with a real parser that the Markdown of one paragraph, heading or cell means what it should.

use pulldown_cmark::{Event, Tag, TagEnd};

use super::atom::{Atom, FORMULA, Mark, Place, Style};

/// What a reader gets of one character or other atom: that, its marks, and whether it is a link.
type Reading = (Atom, [bool; Mark::ALL.len()], bool);

fn reading_of(atom: Atom, style: &Style) -> Reading {
    if atom.is_blank() { (atom, Default::default(), false) } else { (atom, style.marks, style.link.is_some()) }
}

fn readings_of((atom, style): &(Atom, Style)) -> impl Iterator<Item = Reading> {
    let (whole, text) = match atom {
        Atom::Words(words) => (None, words.as_str()),
        Atom::Math(_) => (None, FORMULA),
        Atom::Image(_) => (Some(Atom::Image(String::new())), ""),
        other => (Some(other.clone()), ""),
    };
    whole.into_iter().chain(text.chars().map(Atom::Char)).map(move |atom| reading_of(atom, style))
}

/// False also if the text holds something that we never write. Any other unwanted meaning swallows a sign.
pub fn reads_back(text: &str, place: Place, atoms: &[(Atom, Style)]) -> bool {
    let document = match place {
        // It may stand in a quote, where a parser can take the next line's `>` for the end of a tag.
        Place::Paragraph => format!("> {}", text.replace('\n', "\n> ")),
        // A lone `[x]` is a task's box only when a line end follows.
        Place::Item => format!("> - {}\n", text.replace('\n', "\n>   ")),
        Place::Heading => format!("# {text}"),
        Place::Cell => format!("| |\n|-|\n| {text} |"),
    };
    let mut expected = atoms.iter().flat_map(readings_of);
    let mut is_next = |atom: Atom, style: &Style| expected.next() == Some(reading_of(atom, style));
    let (mut style, mut events) = (Style::default(), super::parse(&document));
    while let Some(event) = events.next() {
        let is_right = match event {
            Event::Text(text) => text.chars().all(|c| is_next(Atom::Char(c), &style)),
            Event::Code(code) => is_next(Atom::Code(code.into_string()), &style),
            Event::TaskListMarker(done) => is_next(Atom::Task(done), &Style::default()),
            Event::HardBreak => is_next(Atom::Break, &style),
            Event::InlineHtml(tag) if &*tag == "<br>" => is_next(Atom::Break, &style),
            Event::Start(Tag::Image { .. }) => {
                events.any(|event| event == Event::End(TagEnd::Image)) && is_next(Atom::Image(String::new()), &style)
            }
            event => restyle(&event, &mut style),
        };
        if !is_right {
            return false;
        }
    }
    expected.next().is_none()
}

/// False for an event that we never write.
fn restyle(event: &Event, style: &mut Style) -> bool {
    let mut set = |mark: Mark, is_on: bool| style.marks[mark as usize] = is_on;
    let is_start = matches!(event, Event::Start(_));
    match event {
        Event::InlineHtml(tag) => {
            let Some((mark, ..)) = Mark::ALL.iter().find(|(_, name, _)| tag.trim_matches(['<', '/', '>']) == *name)
            else {
                return false;
            };
            set(*mark, !tag.starts_with("</"));
        }
        Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => set(Mark::Em, is_start),
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => set(Mark::Strong, is_start),
        Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) => set(Mark::Del, is_start),
        Event::Start(Tag::Link { .. }) | Event::End(TagEnd::Link) => style.link = is_start.then(|| "".into()),
        Event::Start(_) | Event::End(_) => {}
        _ => return false,
    }
    true
}
