//! Whether a user turn shows a given prompt, allowing for how sites draw it.
//!
//! They fold long prompts, render their Markdown, and add labels, file names and times in boxes of their own. They
//! never add words to a line of the prompt, so a line that merely contains it is another prompt.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Enough letters of a prompt's opening to know it by.
const COMPARED: usize = 120;
/// The fewest letters that a folded prompt shows.
const FOLDED: usize = 40;
/// Room for "… Show more" at the end of a folded line.
const WORDS_AFTER_FOLD: usize = 3;
const PROMPT_BYTES: usize = 16_000;
/// A prompt that opens with this many signs may be folded before its first letter.
const SIGNS_ONLY: usize = 100;

/// Characters of scripts without spaces count as words.
fn words(text: &str) -> Vec<String> {
    let runs = text.split(|c: char| !c.is_alphanumeric()).flat_map(|run| run.split_inclusive(|c| c >= '\u{2e80}'));
    runs.map(str::to_lowercase).collect()
}

fn letters(words: &[String]) -> usize {
    words.iter().map(|word| word.chars().count()).sum()
}

/// The text that is left of Markdown: without link targets, images, list numbers, fence languages, tags and formulas.
fn rendered(prompt: &str) -> String {
    let (mut text, mut is_in_image) = (String::new(), false);
    let extensions = Options::ENABLE_MATH | Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS;
    for event in Parser::new_ext(prompt, extensions | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(Tag::Image { .. }) => is_in_image = true,
            Event::End(TagEnd::Image) => {
                is_in_image = false;
                text.push(' ');
            }
            _ if is_in_image => {}
            Event::Text(piece) | Event::Code(piece) => text += &piece,
            Event::Start(tag) if is_inline(tag.to_end()) => {}
            Event::End(tag) if is_inline(tag) => {}
            _ => text.push(' '),
        }
    }
    text
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough)
}

pub fn echoes(lines: &[String], prompt: &str) -> bool {
    let prompt = &prompt[..prompt.floor_char_boundary(PROMPT_BYTES)];
    let (typed, drawn) = (words(prompt), words(&rendered(prompt)));
    if !prompt.chars().take(SIGNS_ONLY).any(char::is_alphanumeric)
        && (typed.is_empty() || prompt.chars().count() > SIGNS_ONLY)
    {
        // Emoji may be drawn as images, and a row of dashes as a rule.
        let is_signs =
            |line: &String| line.chars().all(|c| !c.is_alphanumeric() && (" …".contains(c) || prompt.contains(c)));
        if lines.is_empty() || lines.iter().any(is_signs) {
            return true;
        }
    }
    let unspaced =
        |text: &str| text.chars().filter(|&c| !c.is_whitespace() && c != '`').take(COMPARED).collect::<Vec<_>>();
    let opening = unspaced(prompt);
    // Few letters may show before the fold, when a long row of signs follows them.
    if opening.len() == COMPARED && (0..lines.len()).any(|first| unspaced(&lines[first..].concat()) == opening) {
        return true;
    }
    let shown: Vec<Vec<String>> = lines.iter().map(|line| words(line)).collect();
    // Each site renders a different share of Markdown, so any word that rendering can drop may be missing.
    let needed = letters(&drawn).min(letters(&typed));
    let gaps = if typed == drawn { Gaps::Refused } else { Gaps::Allowed };
    if needed == 0 {
        return !typed.is_empty() && (lines.is_empty() || matched_letters(&shown, &typed, Gaps::Allowed) > 0);
    }
    let matched = matched_letters(&shown, &typed, gaps).max(matched_letters(&shown, &drawn, Gaps::Refused));
    matched >= if needed > 2 * FOLDED { FOLDED } else { needed }
}

/// Whether words of the prompt may be missing between those that are shown.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gaps {
    Allowed,
    Refused,
}

/// The most letters of `prompt` that whole lines show, in order and from its start. Other lines are the site's own.
fn matched_letters(lines: &[Vec<String>], prompt: &[String], gaps: Gaps) -> usize {
    // Each way to read the lines so far: the words of the prompt that are used up, and the letters matched.
    let mut readings = std::collections::BTreeMap::from([(0, 0)]);
    for line in lines {
        for (start, letters_before) in readings.clone() {
            let (mut used, mut count) = (start, 0);
            for word in line {
                let reach = if gaps == Gaps::Allowed { prompt.len() } else { prompt.len().min(used + 1) };
                let Some(skipped) = prompt[used..reach].iter().position(|other| other == word) else { break };
                (used, count) = (used + skipped + 1, count + 1);
            }
            let matched = letters_before + letters(&line[..count]);
            let is_folded =
                matched >= FOLDED && line.len() - count <= WORDS_AFTER_FOLD && letters(&prompt[used..]) >= FOLDED;
            if count == line.len() || is_folded || matched >= COMPARED {
                readings.entry(used).and_modify(|most| *most = matched.max(*most)).or_insert(matched);
            }
        }
    }
    readings.into_values().max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    fn echoes(shown: &str, prompt: &str) -> bool {
        super::echoes(&shown.lines().map(str::to_owned).collect::<Vec<_>>(), prompt)
    }

    #[test]
    fn an_echo_may_be_rendered_folded_or_labelled() {
        let signs = format!("{}\nWhat is this?", "=-".repeat(200));
        for (shown, prompt) in [
            ("notes.txt\nFix main now\n10:42", "Fix `main` **now**"),
            ("See the docs for more", "See [the docs](https://a.test/x) for more"),
            ("unusual", "**un**usual"),
            ("unusual", "~~un~~usual"),
            ("What is this?", "What is this? ![a chart](https://a.test/i.png)"),
            ("a\nb\n1\n2\nfix & go", "| a | b |\n|---|---|\n| 1 | 2 |\n\n- [x] fix &amp; go"),
            ("Review\nFile: a.py\nplaintext\nprint(1)", "Review\n\nFile: a.py\n```\nprint(1)\n```"),
            ("Why?\nPython\nx = 1", "Why?\n```py\nx = 1\n```"),
            ("Solve\nnow", "Solve $x^2$ now"),
            (&format!("{}wo… Show more", "word ".repeat(12)), &"word ".repeat(900)),
            (&"=-".repeat(100), &signs),
            ("What is this?", &signs),
            (&format!("Explain: {}", "=-".repeat(100)), &format!("Explain:\n{signs}")),
            ("👍\n10:42", "👍"),
            ("", "👍"),
            ("日本語で", "**日本**語で"),
        ] {
            assert!(echoes(shown, prompt), "{shown:?} for {prompt:?}");
        }
    }

    #[test]
    fn containing_our_words_is_not_showing_our_prompt() {
        for (shown, prompt) in [
            ("Tune a piano", "no"),
            ("Say no", "no"),
            ("no thanks", "no"),
            ("prompt 1", "prompt 12"),
            ("prompt 12", "prompt 1"),
            ("Next", "Next part"),
            ("Anything else?", "?"),
            ("", "hello"),
            (
                "Tell me all about the long history of Rome and of its cats",
                "Tell me all about the long history of Rome and of its dogs",
            ),
        ] {
            assert!(!echoes(shown, prompt), "{shown:?} for {prompt:?}");
        }
    }
}
