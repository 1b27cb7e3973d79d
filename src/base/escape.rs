//! Keeps text as text on its way into a terminal, a JSON line or a suggested command.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::Serialize;

/// Replaces whatever could drive a terminal; line breaks and tabs stay.
pub fn for_terminal(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// One line of JSON. serde leaves DEL, the C1 controls and Unicode line separators raw, so they are escaped here.
pub fn json_line(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("output types have string keys");
    let mut line = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' => line.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => line.push(c),
        }
    }
    line.push('\n');
    line
}

/// Gives one word of a command for this system's shell, which on Windows is PowerShell.
pub fn shell_word(text: &str) -> String {
    if cfg!(windows) {
        return powershell_word(text);
    }
    shlex::try_quote(&text.replace('\0', "")).expect("it has no zero").into_owned()
}

fn powershell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:+".contains(c)) {
        return text.to_owned();
    }
    // cmd.exe and Git Bash read this form alike.
    if !text.contains(['"', '“', '”', '„', '%', '!', '$', '`']) && !text.ends_with('\\') {
        return format!("\"{text}\"");
    }
    // PowerShell takes typographic quotes for plain ones.
    let copies = |c: char| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
    format!("'{}'", text.chars().flat_map(copies).collect::<String>())
}

const NOT_IN_LINKS: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'&')
    .add(b'(')
    .add(b')')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'|')
    .add(b'`');

/// A path as the target of a Markdown link. Letters of any script stay as they are.
pub fn link_to(path: &str) -> String {
    let piece = |c: char| match c {
        std::path::MAIN_SEPARATOR => "/".to_owned(),
        _ if c.is_ascii() => utf8_percent_encode(&c.to_string(), NOT_IN_LINKS).to_string(),
        _ => c.to_string(),
    };
    path.chars().map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_never_pass() {
        assert_eq!(for_terminal("a\x1b[2J\u{9b}\n\tb\r"), "a\u{fffd}[2J\u{fffd}\n\tb\u{fffd}");
        assert_eq!(json_line(&"\x1b\u{9b}\u{2028}"), "\"\\u001b\\u009b\\u2028\"\n");
    }

    #[test]
    fn shell_words_are_quoted_only_when_needed() {
        assert_eq!(shell_word("pages/a.html"), "pages/a.html");
        assert_eq!(shlex::split(&shell_word("it's $(x)")).unwrap(), ["it's $(x)"]);
        assert_eq!(shell_word("$(x)"), "'$(x)'");
        assert_eq!(shell_word(""), "''");
    }

    #[test]
    fn windows_gets_its_own_quotes() {
        for (text, word) in [
            (r"C:\Users\Jo Ann\it's", r#""C:\Users\Jo Ann\it's""#),
            ("a&b,c", r#""a&b,c""#),
            (r"D:\", r"'D:\'"),
            (r"\%PATH%", r"'\%PATH%'"),
            (r#"$x" & ’"#, r#"'$x" & ’’'"#),
        ] {
            assert_eq!(powershell_word(text), word);
        }
    }
}
