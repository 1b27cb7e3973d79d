//! Makes Markdown that was rebuilt from a drawing more like what a model types, for programs that parse it as text.

use pulldown_cmark::{Event, Tag, TagEnd};

use super::parse;

/// Drops the escapes that the writer has added, and the blank line between a lone file name and its fence.
pub fn as_typed(markdown: &str) -> String {
    let (mut dropped, mut text_end, mut is_in_table) = (Vec::new(), 0, false);
    for (event, range) in parse(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::Table(_)) => is_in_table = true,
            Event::End(TagEnd::Table) => is_in_table = false,
            Event::Start(Tag::CodeBlock(_)) if ends_with_file_name(&markdown[..range.start]) => {
                dropped.push(range.start - 1)
            }
            Event::Text(text) => {
                // The parser leaves the backslash of an escape between two texts.
                let is_escaped = range.start > text_end && markdown[..range.start].ends_with('\\');
                let separates_cells = is_in_table && text.starts_with('|');
                dropped.extend((is_escaped && !separates_cells).then(|| range.start - 1));
                text_end = range.end;
            }
            _ => {}
        }
    }
    markdown.char_indices().filter(|(at, _)| dropped.binary_search(at).is_err()).map(|(_, c)| c).collect()
}

fn ends_with_file_name(text: &str) -> bool {
    let line = text.strip_suffix("\n\n").and_then(|text| text.lines().next_back()).unwrap_or_default();
    !line.contains(' ')
        && line.contains(['.', '/'])
        && line.ends_with(|c: char| c.is_alphanumeric() || "`*".contains(c))
        && !line.contains("://")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_writers_escapes_go() {
        for (drawn, typed) in [
            (r"\<block>no\</block>", "<block>no</block>"),
            (r"C:\\\_x and a\b, 2 \* 3", r"C:\_x and a\b, 2 * 3"),
            ("`\\<a>`\n\n```\n\\_\n```", "`\\<a>`\n\n```\n\\_\n```"),
            ("| a\\|b |\n| --- |", "| a\\|b |\n| --- |"),
            ("Do this.\n\nsrc/a.py\n\n```py\nx\n```", "Do this.\n\nsrc/a.py\n```py\nx\n```"),
            ("Done.\n\n```\nx\n```", "Done.\n\n```\nx\n```"),
        ] {
            assert_eq!(as_typed(drawn), typed);
        }
    }
}
