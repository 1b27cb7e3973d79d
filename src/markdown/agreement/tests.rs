//! Random answers are drawn by two renderers that share no code with our parser.

use std::io::{Seek, Write};
use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use regex::Regex;

use super::*;

const SAMPLES: usize = 150;
const MARKED: &str = "import { marked } from 'marked'; import { readFileSync } from 'node:fs';
    console.log(JSON.stringify(JSON.parse(readFileSync(0)).map((text) => marked(text))))";

fn line() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        6 => "[a-z]{3,8}|[0-9]{2}|日本語|Café",
        2 => r"__[a-z]{4}__\.py|\*\*[a-z]{4}\*\*|~~[a-z]{4}~~|`[a-z<>*_]{5}`|C:\\[a-z]{3}\\_[a-z]|2 \* 3",
        1 => r#"<(file|block) path="[a-z]{3}">[a-z]{4}</file>|Vec<[A-Z][a-z]{3}>|<!-- [a-z]{4} -->|&(amp|eacute); &"#,
        1 => r"\[[a-z]{4}\]\(https://a\.test/[a-z_]{4}\)|!\[[a-z]{4}\]\(b\.png\)|https://a\.test/_[a-z]{3}_",
        1 => r"\\\([a-z] < [a-z]\\\)|\$[a-z]\^2\$",
    ];
    ("[a-z]{6}", prop::collection::vec(piece, 1..6)).prop_map(|(word, pieces)| format!("{word} {}", pieces.join(" ")))
}

/// Each begins and ends with a word that is always shown, so that a cut at either end can be seen.
fn answers() -> Vec<String> {
    let block = (0..9, line(), line()).prop_map(|(kind, one, two)| match kind {
        0 => format!("## {one}"),
        1 => format!("- {one}\n  - {two}"),
        2 => format!("7. {one}\n8. {two}"),
        3 => format!("- [x] {one}"),
        4 => format!("> {one}\n> {two}"),
        5 => format!("```python\n{one}\n    {two}\n```"),
        6 => format!("| {one} |\n| --- |\n| {two} |"),
        7 => format!("{one}\n-----"),
        _ => format!("{one}\n{two}"),
    });
    let answer = ("[a-z]{9}", prop::collection::vec(block, 1..6), "[a-z]{9}")
        .prop_map(|(first, blocks, last)| format!("{first}\n\n{}\n\n{last}", blocks.join("\n\n")));
    let mut runner = TestRunner::new(crate::seeded());
    (0..SAMPLES).map(|_| answer.new_tree(&mut runner).unwrap().current()).collect()
}

fn output_of(program: &str, arguments: &[&str], input: &str) -> String {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let output = Command::new(program).args(arguments).stdin(file).output().expect("run scripts/test");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Each answer with what a reader sees of it. `cmark-gfm` leaves raw HTML out, and `marked` passes it on.
fn drawn(answers: &[String]) -> Vec<(&str, String)> {
    let by_marked = output_of("node", &["--input-type=module", "-e", MARKED], &serde_json::to_string(answers).unwrap());
    let by_marked: Vec<String> = serde_json::from_str(&by_marked).unwrap();
    let extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough", "-e", "tasklist"];
    let by_cmark = answers.iter().map(|answer| output_of("cmark-gfm", &extensions, answer));
    let markup = Regex::new("<[^>]*>").unwrap();
    let visible = |html: String| {
        let entities =
            [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&eacute;", "é"), ("&amp;", "&")];
        entities.iter().fold(markup.replace_all(&html, "").into_owned(), |text, (name, sign)| text.replace(name, sign))
    };
    answers.iter().map(String::as_str).cycle().zip(by_marked.into_iter().chain(by_cmark).map(visible)).collect()
}

fn drawing<'a>(visible: &'a str, markdown: &'a str) -> Drawing<'a> {
    Drawing { visible, markdown, citations: &[], is_code_cut: false }
}

#[test]
fn a_text_agrees_with_its_own_drawing() {
    for (answer, visible) in drawn(&answers()) {
        assert_eq!(
            compare(answer, &drawing(&visible, answer)),
            Agreement::Same,
            "{answer}\n\nis drawn as\n\n{visible}"
        );
    }
}

#[test]
fn a_text_that_is_cut_or_is_another_turns_or_holds_reasoning_does_not_agree() {
    let answers = answers();
    for (index, (answer, visible)) in drawn(&answers).into_iter().enumerate() {
        let other = &answers[(index + 1) % SAMPLES];
        let cuts = (1..8).map(|eighths| answer.floor_char_boundary(answer.len() * eighths / 8));
        let cut = cuts.flat_map(|at| [answer[..at].to_owned(), answer[at..].to_owned()]);
        let others = [
            answer[..answer.len() - 1].to_owned(),
            other.clone(),
            format!("{other}\n\n{answer}"),
            format!("The user wants a river.\n\n{answer}"),
            format!("<think>The user wants a river.</think>\n\n{answer}"),
            format!("<details type=\"reasoning\">\n<summary>Thought</summary>\n> A river.\n</details>\n\n{answer}"),
            format!("{answer}\u{e200}\u{e201}"),
            format!("{answer} <Cite ref=\"1\"/>"),
        ];
        for wrong in cut.chain(others) {
            let agreement = compare(&wrong, &drawing(&visible, answer));
            assert_eq!(agreement, Agreement::Other, "{wrong}\n\nis taken for\n\n{answer}");
        }
    }
}

#[test]
fn a_text_is_longer_than_a_page_that_froze() {
    let answers = answers();
    let beginnings: Vec<String> = answers.iter().map(|answer| answer.rsplit_once("\n\n").unwrap().0.into()).collect();
    for ((beginning, visible), answer) in drawn(&beginnings).into_iter().zip(answers.iter().cycle()) {
        assert_eq!(compare(answer, &drawing(&visible, beginning)), Agreement::Longer, "{answer}");
    }
}

#[test]
fn the_right_words_in_another_form_are_not_the_markdown() {
    let page = drawing("Plan if a < b run", "## Plan\n\n- if a < b\n- `run`");
    assert_eq!(compare(page.markdown, &page), Agreement::Same);
    for other in
        ["Plan\n\nif a < b\nrun", "## Plan\n\n- if a &lt; b\n- `run`", "<h2>Plan</h2><li>if a < b</li><li>run</li>"]
    {
        assert_eq!(compare(other, &page), Agreement::Other, "{other}");
    }
    assert_eq!(compare("Write `&lt;`.", &drawing("Write &lt;.", "Write `&lt;`.")), Agreement::Same);
}

#[test]
fn a_renderer_may_redraw_formulas_and_diagrams() {
    for (text, visible) in [
        (r"So $\frac{a}{b} \le \alpha$ holds.", "So ba≤α holds."),
        (r"So \(x^2\) holds.", "So holds."),
        ("See:\n\n```mermaid\ngraph TD\n  A --> B\n```\n\nDone :smile:", "See: Done 😄"),
    ] {
        assert_eq!(compare(text, &drawing(visible, visible)), Agreement::Same, "{text}");
    }
    assert_eq!(compare("See:\n\n```sh\nrm x\n```\n\nDone", &drawing("See: Done", "See: Done")), Agreement::Other);
}

#[test]
fn a_text_must_keep_the_addresses_of_the_citations() {
    let citations = ["https://a.test/nile?utm_source=chat".to_owned()];
    let page = Drawing { citations: &citations, ..drawing("It is long.", "It is long.") };
    assert_eq!(compare("It is long. [1](https://a.test/nile)", &page), Agreement::Same);
    assert_eq!(compare("It is long.", &page), Agreement::Other);
}

#[test]
fn a_lost_or_doubled_piece_of_signs_shows() {
    let drawn = "## Reply\n\n- a\n- b";
    assert!(has_same_signs("Reply\n-----\n* a\n* b", drawn));
    for wrong in ["Reply\n\n- a\n- b", "## ## Reply\n\n- a\n- b", "## Reply\n\n- a b", "## Reply\n\n- - a\n- b"] {
        assert!(!has_same_signs(wrong, drawn), "{wrong}");
    }
}

#[test]
fn escapes_that_a_site_has_added_are_told_from_the_models_own() {
    for rewritten in [r#"{"user\_id": 1}"#, r"\[1, 2\]", r"\<block\>no\</block\>", r"C:\\Users\\me\_x and `a_b`"] {
        assert!(crate::markdown::is_rewritten(rewritten), "{rewritten}");
    }
    for own in [r"C:\Users\me\_x", r"\(a\_1\)", "\\[\nx = 1\n\\]", r"2 \* user_id", r#"{"path": "C:\\a"}"#, r"`\_`"] {
        assert!(!crate::markdown::is_rewritten(own), "{own}");
    }
}

#[test]
fn plain_text_and_a_sites_own_blocks_are_not_the_markdown() {
    for (text, visible, markdown) in [
        ("See the docs.", "See the docs.", "See [the docs](https://a.test/x)."),
        ("Said so", "Said so", "> Said so"),
        ("if a:\n\n    b", "if a: b", "```\nif a:\n\n    b\n```"),
        ("<details><summary>Thinking</summary>A plan.</details>\n\nYes", "Yes", "Yes"),
        ("<details type=\"tool_calls\" result=\"1\"></details>\n\nYes", "Yes", "Yes"),
    ] {
        assert_eq!(compare(text, &drawing(visible, markdown)), Agreement::Other, "{text}");
    }
    assert_eq!(compare("Run:\n\n    ls", &drawing("Run: ls", "Run:\n\n```\nls\n```")), Agreement::Same);
}

#[test]
fn an_ending_that_is_drawn_otherwise_or_lists_sources_is_no_sign_of_a_frozen_page() {
    for (text, visible, markdown, expected) in [
        ("So:\n\n\\begin{align}\nx &= y\n\\end{align}", "So:", "So:\n\n$$x = y$$", Agreement::Same),
        ("It costs $5, so $x+y$", "It costs $5, so", "It costs $5, so $x+y$", Agreement::Same),
        ("Yes.\n\n[^1]: A note", "Yes.", "Yes.", Agreement::Same),
        ("So %x plus y%", "So", "So $x plus y$", Agreement::Other),
        (
            "[Yes](https://a.test)\n\nSources:\n1. Nile, https://a.test",
            "Yes",
            "[Yes](https://a.test)",
            Agreement::Other,
        ),
    ] {
        assert_eq!(compare(text, &drawing(visible, markdown)), expected, "{text}");
    }
}

#[test]
fn doubled_emoji_and_punctuation_show() {
    let page = drawing("🌸 ¡Hola!", "🌸 ¡Hola!");
    assert_eq!(compare("🌸 ¡Hola!", &page), Agreement::Same);
    assert_eq!(compare("🌸 🌸 ¡Hola!", &page), Agreement::Other);
    assert!(!has_same_signs("🌸 ¡¡Hola!", page.markdown));
}

#[test]
fn other_signs_are_another_text() {
    let page = drawing("x = -5 and a < b, or a ≠ b", "x = -5 and a < b, or a ≠ b");
    assert_eq!(compare(page.markdown, &page), Agreement::Same);
    for (right, wrong) in [("-5", "5"), ("<", ">"), ("x =", "x !="), ("≠", "="), ("≠ ", ""), ("x", "-x + "), (",", "")]
    {
        assert_eq!(compare(&page.markdown.replace(right, wrong), &page), Agreement::Other, "{wrong}");
    }
    assert_eq!(compare(r"Use `a\_b`", &drawing("Use a_b", "Use `a_b`")), Agreement::Other);
    assert_eq!(compare("```\nf(g(1));\n```", &drawing("f(g(1", "```\nf(g(1\n```")), Agreement::Longer);
}

#[test]
fn a_renderer_may_typeset_signs_and_add_ornaments() {
    for (text, visible) in [
        ("\"It's a -> b\" -- or not... — no", "“It’s a → b” – or not… — no"),
        ("## Title\n\n- [x] ==Done== ✅\n\n> [!NOTE]\n> Fine.", "Title¶ ☑ Done Note Fine."),
        ("It is long ([Nile](https://a.test), [Map](https://b.test)). Yes.", "It is long. Yes."),
        ("```sh\nsed 's/\\(a\\)/b/'\n```", "sed 's/$a$/b/'"),
        ("```\necho $1\n```", "echo \\$1"),
        ("|a|\n|-|\n|`x\\|y`|", "a x|y"),
    ] {
        assert_eq!(compare(text, &drawing(visible, "")), Agreement::Same, "{text}");
    }
}

#[test]
fn code_must_have_the_white_space_that_is_drawn() {
    let page = drawing("if a: b() c = \"x  y\"", "```py\nif a:\n    b()\n\nc = \"x  y\"\n```");
    for same in [
        page.markdown.to_owned(),
        page.markdown.replace("    ", "\t"),
        format!("> {}", page.markdown.replace('\n', "\n> ")),
    ] {
        assert_eq!(compare(&same, &page), Agreement::Same, "{same}");
    }
    for (right, wrong) in
        [("    b", "b"), ("    b", "  b"), ("\nc", "\n    c"), ("\n\n", "\n"), (":\n   ", ":"), ("x  y", "x y")]
    {
        assert_eq!(compare(&page.markdown.replace(right, wrong), &page), Agreement::Other, "{wrong}");
    }
    assert_eq!(compare("```\na:\n    b\n```", &drawing("a: b", "```\na:\n\tb\n```")), Agreement::Other);
}

#[test]
fn a_hidden_opening_is_reasoning_whatever_its_tag() {
    let wrapped = "<answer>\n\n1. See [it](https://a.test/x)\n\n</answer>";
    assert_eq!(compare(wrapped, &drawing("See it", "1. See [it](https://a.test/x)")), Agreement::Same);
    for text in ["<scratch>maybe not</scratch>\n\nYes it is.", "<pad>\nmaybe not\n</pad>\n\nYes it is."] {
        assert_eq!(compare(text, &drawing("Yes it is.", "Yes it is.")), Agreement::Other, "{text}");
        assert_eq!(compare(text, &drawing("maybe not Yes it is.", "maybe not\n\nYes it is.")), Agreement::Same);
    }
}

#[test]
fn footnotes_are_drawn_with_numbers_and_a_heading() {
    let markdown = "Long<sup>[1](https://a.test/#fn)</sup>.\n\n## Footnotes\n\n1. Very. [↩](https://a.test/#ref)";
    assert_eq!(
        compare("Long[^nile].\n\n[^nile]: Very.", &drawing("Long1. Footnotes Very. ↩", markdown)),
        Agreement::Same
    );
}
