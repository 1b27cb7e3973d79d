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

/// One word of a command for the shell that we seem to be run from.
pub fn shell_word(text: &str) -> String {
    let is_set = |name| std::env::var_os(name).is_some();
    // Git Bash sets the first two variables, and cmd.exe the third.
    let shell = match () {
        _ if !cfg!(windows) || is_set("MSYSTEM") || is_set("SHELL") => Shell::Posix,
        _ if is_set("PROMPT") => Shell::Cmd,
        _ => Shell::Power,
    };
    shell.quote(text)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shell {
    Posix,
    Cmd,
    Power,
}

impl Shell {
    fn quote(self, text: &str) -> String {
        let marks = if self == Self::Posix { "-_./:=@+," } else { "-_./:+" };
        if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c)) {
            return text.to_owned();
        }
        match self {
            Self::Posix => format!("'{}'", text.replace('\'', r"'\''")),
            // Both Windows shells read this alike, so a wrong guess at the shell does no harm.
            _ if !text.contains(['"', '“', '”', '„', '%', '!', '$', '`']) && !text.ends_with('\\') => {
                format!("\"{text}\"")
            }
            Self::Cmd => quote_for_cmd(text),
            Self::Power => {
                // PowerShell takes typographic quotes for plain ones.
                let copies = |c: char| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
                format!("'{}'", text.chars().flat_map(copies).collect::<String>())
            }
        }
    }
}

/// cmd.exe expands `%NAME%` inside quotes too, so the quotes end around each such sign, which `^` then escapes.
fn quote_for_cmd(text: &str) -> String {
    let mut word = String::from('"');
    // Backslashes count double before a quote.
    let end_quote = |word: &mut String| *word += &("\\".repeat(word.len() - word.trim_end_matches('\\').len()) + "\"");
    for c in text.chars() {
        match c {
            '"' => {
                end_quote(&mut word);
                word.push('"');
            }
            '%' | '!' => {
                end_quote(&mut word);
                word.extend(['^', c, '"']);
            }
            _ => word.push(c),
        }
    }
    end_quote(&mut word);
    word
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

    #[test]
    fn windows_shells_get_their_own_quotes() {
        for (text, cmd, power) in [
            (r"C:\Users\Jo Ann\it's", r#""C:\Users\Jo Ann\it's""#, r#""C:\Users\Jo Ann\it's""#),
            ("a&b,c", r#""a&b,c""#, r#""a&b,c""#),
            (r"D:\", r#""D:\\""#, r"'D:\'"),
            (r"\%PATH%", r#""\\"^%"PATH"^%"""#, r"'\%PATH%'"),
            (r#"$x" & ’"#, r#""$x"" & ’""#, r#"'$x" & ’’'"#),
        ] {
            assert_eq!([Shell::Cmd.quote(text), Shell::Power.quote(text)], [cmd, power]);
        }
    }
}
