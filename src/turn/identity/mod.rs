//! Recognises our own turn: the one that appeared with our click. Its text only confirms it.

mod echo;

use crate::page::turn::UserTurn;

pub use echo::echoes;

/// Whether somebody has sent another prompt after the one with this id and text.
pub fn has_later_prompt(turns: &[UserTurn], turn_id: Option<&String>, prompt: &str) -> bool {
    let Some((last, earlier)) = turns.split_last() else { return false };
    let is_last = turn_id == Some(&last.id) || echoes(&last.lines, prompt);
    !is_last || earlier.iter().any(|turn| turn_id == Some(&turn.id))
}

/// Where the site gives no id, one is made from the text, and another chat may have the same.
pub fn is_made_from_text(turn_id: &str) -> bool {
    turn_id.starts_with("text:")
}

/// What is known of a session whose turn is sought.
pub struct Sought<'a> {
    pub prompt: &'a str,
    /// The turns that were on the page before the click, oldest first.
    pub preceding: &'a [String],
    /// The turns of other sessions.
    pub taken: &'a [String],
}

impl Sought<'_> {
    fn fits(&self, turn: &UserTurn) -> bool {
        !self.taken.contains(&turn.id) && !self.preceding.contains(&turn.id) && echoes(&turn.lines, self.prompt)
    }

    /// The turn that the page saw appear after our click.
    pub fn witnessed<'a>(&self, turns: &'a [UserTurn]) -> Option<&'a UserTurn> {
        let start = turns.iter().rposition(|turn| self.preceding.contains(&turn.id)).map_or(0, |known| known + 1);
        turns[start..].iter().find(|turn| !turn.ids_since_click.is_empty() && self.fits(turn))
    }

    /// The turn that a known one has become, when the site swapped a provisional id for a lasting one.
    pub fn renamed<'a>(&self, turns: &'a [UserTurn], known_id: &String) -> Option<&'a UserTurn> {
        turns.iter().find(|turn| turn.ids_since_click.contains(known_id) && self.fits(turn))
    }

    /// With no witness, the turn in the only place where ours can be: right after the last that came before the click.
    pub fn in_place<'a>(&self, turns: &'a [UserTurn]) -> Option<&'a UserTurn> {
        let place = match self.preceding.last() {
            Some(last) => turns.iter().position(|turn| turn.id == *last)? + 1,
            None => 0,
        };
        turns.get(place).filter(|turn| self.fits(turn))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An id that ends in `!` appeared with the click.
    fn found(turns: &[(&str, &str)], preceding: &[&str]) -> Option<String> {
        let turn = |&(id, text): &(&str, &str)| UserTurn {
            id: id.into(),
            lines: vec![text.into()],
            ids_since_click: id.ends_with('!').then(|| id.into()).into_iter().collect(),
        };
        let turns: Vec<UserTurn> = turns.iter().map(turn).collect();
        let preceding: Vec<String> = preceding.iter().map(|&id| id.into()).collect();
        let sought = Sought { prompt: "again", preceding: &preceding, taken: &[] };
        sought.witnessed(&turns).or(sought.in_place(&turns)).map(|turn| turn.id.clone())
    }

    #[test]
    fn an_earlier_or_foreign_turn_is_never_ours() {
        assert_eq!(found(&[("a", "again")], &["a"]), None);
        assert_eq!(found(&[("old", "again"), ("a", "x")], &["a"]), None);
        assert_eq!(found(&[("theirs", "x"), ("b", "again")], &[]), None);
        assert_eq!(found(&[("old", "again")], &["not mounted yet"]), None);
        assert_eq!(found(&[("a", "x"), ("theirs", "x"), ("b", "again")], &["a"]), None);
        assert_eq!(found(&[("a", "x"), ("theirs!", "x")], &["a"]), None);
    }

    #[test]
    fn our_turn_came_with_the_click_or_stands_in_its_place() {
        assert_eq!(found(&[("a", "again"), ("theirs!", "x"), ("b!", "again")], &["a"]).unwrap(), "b!");
        assert_eq!(found(&[("a", "x"), ("late history", "again"), ("b!", "again")], &["a"]).unwrap(), "b!");
        assert_eq!(found(&[("b!", "again")], &["unmounted"]).unwrap(), "b!");
        assert_eq!(found(&[("a", "again"), ("b", "again"), ("c", "again")], &["a"]).unwrap(), "b");
    }
}
