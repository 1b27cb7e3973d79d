//! Keeps text as text on its way into a terminal, a JSON line or a suggested command.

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

/// One word of a POSIX shell command.
pub fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=@+,".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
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
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
        assert_eq!(shell_word(""), "''");
    }
}
