//! Recognises our own turn among a page's user turns: by id and text, never by count or by being last.

use serde::Deserialize;

/// How much of a prompt's opening is compared.
const COMPARED: usize = 120;

#[derive(Debug, Clone, Deserialize)]
pub struct UserTurn {
    pub id: String,
    /// Its opening only.
    pub text: String,
}

fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// Pages fold long prompts, render their Markdown and put file names and times around it, so the echo is never verbatim.
pub fn echoes(shown: &str, prompt: &str) -> bool {
    let opening: String = letters(prompt).take(COMPARED).collect();
    if opening.is_empty() {
        // Emoji may be drawn as images.
        return letters(shown).next().is_none() || prompt.split_whitespace().take(1).any(|signs| shown.contains(signs));
    }
    let is_whole = opening.chars().count() < COMPARED;
    let mut words = shown.split(|c: char| !c.is_alphanumeric());
    let mut shown = String::new();
    // A short prompt must end where a word does, or "item 1" would be found in "item 12".
    let is_there = words.any(|word| {
        shown.extend(letters(word));
        if is_whole { shown.ends_with(&opening) } else { shown.contains(&opening) }
    });
    if is_there {
        return true;
    }
    // Rendering drops link targets, list numbers and fence languages, and adds nothing.
    let may_be_cut =
        !is_whole || prompt.contains("](") || prompt.contains('\n') || prompt.contains('<') || prompt.starts_with("1.");
    let mut source = letters(prompt).take(4 * COMPARED);
    let length = shown.chars().take(COMPARED).count();
    may_be_cut
        && length * 4 >= opening.chars().count()
        && shown.chars().take(COMPARED).all(|c| source.any(|other| other == c))
}

/// `preceding` are the turns that were on the page before the click; `taken` belong to later sessions.
pub fn find<'a>(turns: &'a [UserTurn], prompt: &str, preceding: &[String], taken: &[String]) -> Option<&'a UserTurn> {
    let is_ours = |turn: &&UserTurn| !taken.contains(&turn.id) && echoes(&turn.text, prompt);
    match turns.iter().rposition(|turn| preceding.contains(&turn.id)) {
        Some(last_known) => turns[last_known + 1..].iter().find(is_ours),
        // We began this chat, so a page that starts with anything else is another chat.
        None if preceding.is_empty() => turns.first().filter(is_ours),
        // The earlier turns are unmounted, and only a single match leaves no doubt.
        None => {
            let mut matches = turns.iter().filter(is_ours);
            matches
                .next()
                .filter(|only| matches.next().is_none() && turns.last().is_some_and(|last| last.id == only.id))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(turns: &[(&str, &str)], preceding: &[&str]) -> Option<String> {
        let turns: Vec<UserTurn> =
            turns.iter().map(|&(id, text)| UserTurn { id: id.into(), text: text.into() }).collect();
        let preceding: Vec<String> = preceding.iter().map(|&id| id.into()).collect();
        find(&turns, "again", &preceding, &[]).map(|turn| turn.id.clone())
    }

    #[test]
    fn an_earlier_or_foreign_turn_is_never_ours() {
        assert_eq!(found(&[("a", "again")], &["a"]), None);
        assert_eq!(found(&[("old", "again"), ("a", "x")], &["a"]), None);
        assert_eq!(found(&[("a", "again"), ("theirs", "x"), ("b", "again")], &["a"]).unwrap(), "b");
        assert_eq!(found(&[("theirs", "x"), ("b", "again")], &[]), None);
        assert_eq!(found(&[("b", "again")], &["unmounted"]).unwrap(), "b");
    }

    #[test]
    fn an_echo_may_be_rendered_or_folded_but_not_different() {
        assert!(echoes("notes.txt Fix main now 10:42", "Fix `main` **now**"));
        assert!(echoes("See the docs for more", "See [the docs](https://a.test/x) for more"));
        assert!(echoes(&"word ".repeat(10), &"word ".repeat(900)));
        assert!(echoes("👍 10:42", "👍") && echoes("", "👍") && !echoes("Anything else", "?"));
        assert!(!echoes("prompt 1", "prompt 12") && !echoes("prompt 12", "prompt 1") && !echoes("", "hello"));
    }
}
