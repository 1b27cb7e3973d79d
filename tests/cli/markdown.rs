//! The Markdown says what the page shows, or a warning says that it does not.

use crate::support::*;

/// Each is markup as a site draws it, and the Markdown that it must become.
const CASES: [(&str, &str); 24] = [
    ("<ol><!--[--><li>a</li><li>b</li><!--]--></ol>", "1. a\n2. b"),
    ("<pre class=line-numbers><code class=line-numbers>42</code></pre>", "```\n42\n```"),
    ("<p>Download <button>report.csv</button> and open it.</p>", "Download report.csv and open it."),
    ("<div>Get <span role=button>a.zip</span></div>", "Get a.zip"),
    (
        "<table><tr><th>a<th align=right>b<tr><th>row<td>1|2<tr><td colspan=2>wide</table>",
        "| a    | b    |\n| ---- | ---: |\n| row  | 1\\|2 |\n| wide |      |",
    ),
    ("<table><tr><td rowspan=2>a<td>b<tr><td>c<br>d</table>", "| a   | b      |\n| --- | ------ |\n|     | c<br>d |"),
    ("<div><div><button>Copy table</button></div><table><tr><th>a</table></div>", "| a   |\n| --- |"),
    ("<ol start=0><li>zero<li>one</ol>", "0. zero\n1. one"),
    ("<ul><li>run<pre><code>a  &#10;&#10;  b </code></pre></ul>", "- run\n  ```\n  a  \n\n    b \n  ```"),
    ("<ul><li><input type=checkbox checked> done</li><ul><li>inner</ul></ul>", "- [x] done\n  - inner"),
    ("<div><div>python</div><pre><code>x = 1</code></pre></div>", "```python\nx = 1\n```"),
    ("<div><span>Zig</span><button>Copy</button></div><div><pre>x</pre></div>", "```zig\nx\n```"),
    ("<pre><code><div><pre><code>x&#10;</code></pre></div>&#10;</code></pre>", "```\nx\n```"),
    ("<pre>$ <code>ls</code>&#10;a.txt</pre>", "```\n$ ls\na.txt\n```"),
    ("<pre><code>a = 1</code>&#10;<code>b = 2</code></pre>", "```\na = 1\nb = 2\n```"),
    ("<pre>$ <kbd>ls</kbd> <code>-l</code>&#10;<samp>a.txt</samp></pre>", "```\n$ ls -l\na.txt\n```"),
    ("<pre><b>$</b> <code>ls</code><br><samp>a.txt</samp></pre>", "```\n$ ls\na.txt\n```"),
    ("<div>Output</div><pre>x</pre>", "Output\n\n```\nx\n```"),
    (
        "<div class=cm-editor><div class=cm-gutters><div>1</div><div>2</div></div><div class=cm-content data-language=python>\
         <div class=cm-line>if a:</div><div class=cm-line>    b</div></div></div>",
        "```python\nif a:\n    b\n```",
    ),
    ("<pre><code><div><span style=user-select:none>1</span>a = <span>2</span></div></code></pre>", "```\na = 2\n```"),
    ("<p>{\"user_id\": [1, 2]}</p>", "{\"user_id\": [1, 2]}"),
    (
        "<p>See https://a.example/?a=1&amp;b=2 or <a href='https://b.example/x_y?c=1&amp;d=2'>https://b.example/x_y?c=1&amp;d=2</a></p>",
        "See https://a.example/?a=1&b=2 or https://b.example/x_y?c=1&d=2",
    ),
    ("<p>1. <b>not </b>a list, nor *this*</p>", "1\\. **not** a list, nor \\*this*"),
    ("<details><summary>More</summary><p>Inside</p></details>", "More\n\nInside"),
];

#[test]
fn markup_of_every_kind_keeps_its_text() {
    let world = World::new();
    let html: Vec<String> = CASES.iter().map(|(html, _)| format!("<section>{html}</section>")).collect();
    let ran = world.start_case("guest", json!({ "answer": html.join("<hr>") })).wait();
    let converted: Vec<&str> = ran.ok().text("answerText").split("\n\n---\n\n").collect();
    assert_eq!(converted, CASES.map(|(_, markdown)| markdown));
    assert!(!ran.warns("content-missing"), "{ran:?}");
}

#[test]
fn visible_words_that_do_not_reach_the_markdown_are_named() {
    let world = World::new();
    for (html, word) in [
        ("<p>Here.</p><div><button>Quarterly figures</button></div>", "Quarterly"),
        ("<div data-markdown-code><div>js</div><pre><code>a</code></pre><div>Prints seven</div></div>", "seven"),
        ("<ol reversed><li>silver<li>gold</ol>", "counts down"),
    ] {
        let ran = world.start_case("grok", json!({ "answer": html })).wait();
        assert!(ran.ok().warns("content-missing") && ran["warnings"].to_string().contains(word), "{ran:?}");
    }
}

#[test]
fn deep_nesting_loses_no_text() {
    let world = World::new();
    let answer = format!("{}deep", "<blockquote><ul><li><table><tr><td>".repeat(40));
    assert!(world.start_case("grok", json!({ "answer": answer })).wait().ok().text("answerText").contains("deep"));
}
