//! Matches a text's words with what the page shows.

use super::Agreement;
use crate::markdown::source_words::Word;

/// How many ways of matching the words so far are followed at once.
const MOST_PLACES: usize = 256;

/// The words must spell `drawn`, but for what a renderer may leave out or add.
pub fn match_words(words: &[Word], drawn: &str) -> Agreement {
    // Each is how far into `drawn` the words so far can reach, in ascending order.
    let mut places = vec![0];
    for word in words {
        let after = |letters: &str| -> Vec<usize> {
            places
                .iter()
                .filter(|&&place| drawn[place..].starts_with(letters))
                .map(|place| place + letters.len())
                .collect()
        };
        let in_formula = |letters: &str, place: usize| -> Vec<usize> {
            let passed = drawn[place..]
                .char_indices()
                .take_while(|&(_, c)| !c.is_alphanumeric() || letters.contains(c) || is_math_letter(c));
            passed.take(MOST_PLACES / 2).map(|(at, c)| place + at + c.len_utf8()).collect()
        };
        let after_typography = || {
            let next = places.iter().filter_map(|&place| Some((place, drawn[place..].chars().next()?)));
            next.filter(|&(_, c)| is_typographic(c)).map(|(place, c)| place + c.len_utf8())
        };
        let further = match word {
            Word::Ornament => after_typography().collect(),
            Word::Typed(sign) => {
                let is_absorbed = |&place: &usize| drawn[..place].ends_with(is_typographic);
                let absorbed = places.iter().copied().filter(is_absorbed);
                after(sign).into_iter().chain(after_typography()).chain(absorbed).collect()
            }
            Word::Shown(letters) | Word::Optional(letters) => after(letters),
            Word::Formula(letters) => {
                places.first().into_iter().chain(places.last()).flat_map(|&place| in_formula(letters, place)).collect()
            }
        };
        match word {
            Word::Shown(letters) | Word::Typed(letters) if further.is_empty() => {
                let has_run_out = !drawn.is_empty() && places.iter().any(|&place| letters.starts_with(&drawn[place..]));
                return if has_run_out { Agreement::Longer } else { Agreement::Other };
            }
            Word::Shown(_) | Word::Typed(_) => places = further,
            _ => places.extend(further),
        }
        places.sort();
        places.dedup();
        // A renderer hides a stretch or shows it, so the places in between are the least likely.
        if places.len() > MOST_PLACES {
            places.drain(MOST_PLACES / 2..places.len() - MOST_PLACES / 2);
        }
    }
    if places.contains(&drawn.len()) { Agreement::Same } else { Agreement::Other }
}

fn is_math_letter(c: char) -> bool {
    matches!(c, '\u{2b0}'..='\u{3ff}' | '\u{2070}'..='\u{214f}' | '\u{1d400}'..='\u{1d7ff}')
}

fn is_typographic(c: char) -> bool {
    !c.is_ascii() && !c.is_alphanumeric()
}
