//! Finds what a site, and not its model, has put into a text.

use std::sync::LazyLock;

use regex::Regex;

use super::source_words::{REDRAWN, TAG, without_code};

/// Whether the text holds a site's own code for a citation or a widget. What the page shows as it is, the model wrote.
pub fn has_private_marker(markdown: &str, visible: &str) -> bool {
    let is_private = |c: char| ('\u{e200}'..='\u{e202}').contains(&c);
    let is_component = |tag: regex::Captures| {
        let (name, rest) = (&tag["name"], &tag["rest"]);
        let has_properties = name.starts_with(char::is_uppercase) && rest.contains('=') && rest.ends_with('/');
        let is_of_site = has_properties
            || (name.contains(':') && rest.contains('='))
            || name == "Cite"
            || (name == "details" && rest.contains("type="));
        is_of_site && !visible.contains(&format!("<{name}"))
    };
    (markdown.contains(is_private) && !visible.contains(is_private))
        || TAG.captures_iter(&without_code(markdown)).any(is_component)
}

/// Whether the text was written anew from a drawing, by code that escapes signs wherever they stand. A model's own text
/// has no such escapes, or also has a backslash or an underscore that such code would have escaped.
pub fn is_rewritten(markdown: &str) -> bool {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\[\\_*\[\]<>#!.=+~&|`-]").expect("it is valid"));
    static UNESCAPED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\|\pL_\pL").expect("it is valid"));
    let prose = without_code(markdown);
    let prose = REDRAWN.replace_all(&prose, " ");
    // A formula may stand between `\[` and `\]`, and then these have a line or a space to themselves.
    let is_telling = |found: regex::Match| match found.as_str() {
        r"\[" => !prose[found.end()..].starts_with(char::is_whitespace),
        escape => [r"\_", r"\*", r"\<"].contains(&escape),
    };
    ESCAPE.find_iter(&prose).any(is_telling) && !UNESCAPED.is_match(&ESCAPE.replace_all(&prose, " "))
}
