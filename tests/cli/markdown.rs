//! The Markdown says what the page shows, or the turn fails.

use crate::support::*;

/// Each is markup as a site draws it, and the Markdown that it must become.
const CASES: [(&str, &str); 40] = [
    ("<pre><code><span class='token header'>Title</span>&#10;=====</code></pre>", "```\nTitle\n=====\n```"),
    ("<div>Call <b><code style=white-space:pre>foo</code></b> now.</div>", "Call **`foo`** now."),
    (
        "<p><math><mtext>if&nbsp;</mtext><mn>1</mn><mspace width=1em></mspace><menclose notation=updiagonalstrike><mn>2</mn></menclose></math></p>",
        r"$\text{if }1\quad \cancel{2}$",
    ),
    (
        "<div><div>python<button>Copy</button></div><code style=white-space:pre>if a:&#10;    b</code></div>",
        "```python\nif a:\n    b\n```",
    ),
    ("<div><div>bash</div><code style=white-space:pre>ls  -l</code></div>", "```bash\nls  -l\n```"),
    (
        "<code class=language-js><span style=display:block>if (a)</span><span style=display:block></span><span style=display:block>  b</span></code>",
        "```js\nif (a)\n\n  b\n```",
    ),
    (
        "<pre><code style=display:grid><span class=line>bash</span>&#10;<span class=line>  exit</span></code></pre>",
        "```\nbash\n  exit\n```",
    ),
    ("<pre><code><span style=display:block>python</span>a = 1&#10;b = 2</code></pre>", "```python\na = 1\nb = 2\n```"),
    ("<pre><code><span class=code-lang>Haskell</span>main = a</code></pre>", "```haskell\nmain = a\n```"),
    ("<div style=white-space:pre;font-family:monospace>a:&#10;  b: *c*</div>", "```\na:\n  b: *c*\n```"),
    ("<div style=white-space:pre-wrap><code>alone</code></div>", "`alone`"),
    (
        "<p><span class=katex><span class=katex-mathml><math><mrow><msup><mi>x</mi><mn>2</mn></msup><mo>+</mo><mfrac><mn>1</mn><mi>y</mi></mfrac></mrow></math></span><span class=katex-html aria-hidden=true>x2+y1</span></span></p>",
        r"$x^2+\frac{1}{y}$",
    ),
    (
        "<p><span class=katex><span class=katex-mathml><math><mrow><mi>a</mi></mrow>\\alpha</math></span><span class=katex-html>a</span></span></p>",
        r"$\alpha$",
    ),
    ("<ol reversed><li>silver<li>gold</ol>", "2\\. silver\n\n1\\. gold"),
    ("<p>About ~5 or ~6, in ~/a</p>", "About ~5 or ~6, in ~/a"),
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
    ("<table><thead style=display:none><tr><th>a</thead><tr><td>1</table>", "| a   |\n| --- |\n| 1   |"),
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
    ] {
        let ran = world.start_case("grok", json!({ "answer": html })).wait();
        let evidence = &ran.fails(1, "provider.turn-failed")["evidence"];
        assert!(evidence["reason"] == "content-missing" && evidence["missing"].to_string().contains(word), "{ran:?}");
    }
}

#[test]
fn code_keeps_its_lines_and_language_after_a_redesign_and_its_repair() {
    let world = World::new();
    let (shell, answer) = (Layout::named("shell"), "Run:\n\n```python\nif a:\n    b  = 1\n\nc\n```");
    world.show(shell, json!({ "rename": "all", "draft": "x" }), json!([{ "prompt": "One" }, { "prompt": "Two" }]));
    world.run(&["repair", "--apply"]).ok();
    world.set(shell, json!({ "rename": "all", "answer": answer }));
    assert_eq!(world.query("chatgpt", "Hi", &[]).ok()["answerText"], answer);
}

#[test]
fn a_list_and_a_table_that_leave_the_page_in_pieces_are_joined_again() {
    let world = World::new();
    let words = "word ".repeat(99) + "end";
    let list: String = (1..=1200).map(|number| format!("{number}. {words}\n")).collect();
    let row = format!("| {words} |");
    let table = format!("{row}\n| {} |{}", "-".repeat(words.len()), format!("\n{row}").repeat(1200));
    let ran = world.start_case("grok", json!({ "answer": format!("{list}\n{table}") })).wait();
    assert!(ran.ok()["answerText"] == format!("{list}\n{table}"));
}

#[test]
fn deep_nesting_loses_no_text() {
    let world = World::new();
    let answer = format!("{}deep", "<blockquote><ul><li><table><tr><td>".repeat(40));
    assert!(world.start_case("grok", json!({ "answer": answer })).wait().ok().text("answerText").contains("deep"));
}

#[test]
fn githubs_parser_finds_the_same_text_and_addresses() {
    let link = |address: &str| format!("<a href=\"{address}\">{address}</a>");
    let cases = [
        "1~3 days or 5~7 days".to_owned(),
        "a~b <del>gone</del> ~c".to_owned(),
        format!("See {} now", link("https://a.example/_x_/y")),
        format!("请看{}。然后", link("https://a.example/x")),
        format!("At {}, or {}", link("https://a.example/~me/a_b"), link("https://a.example/x*")),
        format!("({}).", link("https://a.example/plain")),
        "Not a link: https://a.example/_x_/y".to_owned(),
    ];
    let html: String = cases.iter().map(|case| format!("<p>{case}</p>")).collect();
    let world = World::new();
    world.write("answer.md", world.start_case("grok", json!({ "answer": html })).wait().ok().text("answerText"));
    assert_eq!(world.shell("cmark-gfm -e autolink -e strikethrough answer.md").ok().stdout.replace('\n', ""), html);
}
