//! Where GitHub's parser reads more than ours: it makes links of bare addresses, and strikes out between single tildes.

use super::atom::{Atom, Mark, Style};

type Atoms = [(Atom, Style)];

/// GitHub leaves these out of an address that they end.
const CLOSING_SIGNS: &str = ".,:!?)";

fn text_of(atoms: &Atoms) -> String {
    atoms.iter().flat_map(|(atom, _)| atom.chars()).collect()
}

/// An address stays bare where every parser finds the same one in it.
pub fn unlink_safe_addresses(atoms: &mut Atoms) {
    let mut start = 0;
    while let Some((_, style)) = atoms.get(start).cloned() {
        let end = start + atoms[start..].iter().take_while(|(_, same)| *same == style).count();
        if style.is_address && is_safe_bare(&text_of(&atoms[start..end]), &atoms[..start], &atoms[end..]) {
            atoms[start..end].iter_mut().for_each(|(_, style)| (style.link, style.is_address) = (None, false));
        }
        start = end;
    }
}

fn is_safe_bare(address: &str, before: &Atoms, after: &Atoms) -> bool {
    let is_in_word = |at: usize| {
        address[..at].ends_with(char::is_alphanumeric) && address[at + 1..].starts_with(char::is_alphanumeric)
    };
    let is_plain = address.match_indices('_').all(|(at, _)| is_in_word(at))
        && !address.contains(['*', '~', '\\', '[', ']', '<', '>', '(', ')', '`', '|', ';'])
        && address.ends_with(|c: char| c.is_alphanumeric() || c == '/');
    let is_apart = |c: char| c.is_ascii_whitespace();
    let opens_word = before.last().is_none_or(|(atom, _)| {
        *atom == Atom::Break || atom.chars().next_back().is_some_and(|c| is_apart(c) || c == '(')
    });
    // An atom that is no text stands for a letter here, but for a line break.
    let letters = |(atom, _): &(Atom, Style)| match atom {
        Atom::Char(_) | Atom::Words(_) => atom.chars().take(10).collect(),
        Atom::Break => vec![' '],
        _ => vec!['x'],
    };
    let ends_word = after.iter().flat_map(letters).find(|&c| !CLOSING_SIGNS.contains(c)).is_none_or(is_apart);
    is_plain && opens_word && ends_word
}

/// `<address>`, if these atoms are one that can be written so.
pub fn autolink(atoms: &Atoms) -> Option<String> {
    let (_, style) = atoms.first().filter(|(_, style)| style.is_address)?;
    let address = text_of(atoms);
    let is_one_text = atoms.iter().all(|(atom, same)| same == style && matches!(atom, Atom::Char(_) | Atom::Words(_)));
    let is_writable = address.contains("://") && !address.contains(|c: char| c.is_whitespace() || "<>\\|&".contains(c));
    (is_one_text && is_writable).then(|| format!("<{address}>"))
}

/// Adds the escapes that only GitHub needs. They change nothing for any other parser.
pub fn add_escapes(atoms: &Atoms, escaped: &mut [bool]) {
    let is_tilde = |index: usize| atoms[index].0 == Atom::Char('~');
    let is_solid = |index: usize| atoms.get(index).is_some_and(|(atom, _)| !atom.is_blank());
    let closes =
        |index: usize| (is_tilde(index) && is_solid(index.wrapping_sub(1))) || atoms[index].1.marks[Mark::Del as usize];
    let last_closing = (0..atoms.len()).rfind(|&index| closes(index)).unwrap_or(0);
    for index in (0..last_closing).filter(|&index| is_tilde(index) && is_solid(index + 1)) {
        escaped[index] = true;
    }
    // A backslash would become part of an address, so one that has an escape in it must not be taken for an address.
    let mut has_escape = false;
    for (index, (atom, style)) in atoms.iter().enumerate().rev() {
        let follows = |ends: &[&str]| matches!(atoms.get(index.wrapping_sub(1)), Some((Atom::Words(words), _)) if ends.iter().any(|end| words.ends_with(end)));
        let makes_address = match atom {
            Atom::Char(':') => follows(&["http", "https", "ftp"]),
            Atom::Char('.') => follows(&["www"]),
            _ => false,
        };
        escaped[index] |= makes_address && has_escape && style.link.is_none();
        has_escape = (has_escape || escaped[index]) && !atom.is_blank() && !atom.chars().any(|c| c == ' ');
    }
}
