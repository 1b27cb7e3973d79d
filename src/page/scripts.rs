//! Puts the files in `js/` together as one function, which takes the layouts as JSON.

/// Source files, and the functions in them that Rust may call.
struct Scripts {
    sources: &'static [&'static str],
    exports: &'static str,
}

/// All that a healthy page's `doctor` needs.
const BASIC: Scripts = Scripts {
    sources: &[
        include_str!("js/dom.js"),
        include_str!("js/search.js"),
        include_str!("js/scene.js"),
        include_str!("js/signals.js"),
        include_str!("js/notices.js"),
        include_str!("js/markup.js"),
        include_str!("js/probe.js"),
    ],
    exports: "signals,probe,resourceTypes",
};

const EXTRA: Scripts = Scripts {
    sources: &[
        include_str!("js/composer.js"),
        include_str!("js/menus.js"),
        include_str!("js/watch.js"),
        include_str!("js/witness.js"),
        include_str!("js/alerts.js"),
        include_str!("js/code.js"),
        include_str!("js/elsewhere.js"),
        include_str!("js/answer.js"),
        include_str!("js/constants.js"),
        include_str!("js/hooks.js"),
        include_str!("js/find-turns.js"),
        include_str!("js/find-controls.js"),
        include_str!("js/survey.js"),
        include_str!("js/capture.js"),
    ],
    exports: "composerState,writeDraft,focusComposer,pressSend,pressPart,uploadInput,removeAttachments,takeBack,\
        menuState,pressItem,closeMenus,stepSlider,userTurns,look,scrollBack,answerTree,copyButton,\
        turnsSinceClick,windowedEditor,releasePage,\
        beginSurvey,contenders,adopt,rememberButtons,verifySelector,capture",
};

pub fn is_basic(function: &str) -> bool {
    BASIC.exports.split(',').any(|name| name == function)
}

/// Runs one basic function and returns its reply, leaving nothing behind.
pub fn single_call() -> String {
    let body = body(&[BASIC]);
    format!("function (json, name, input) {{ {body} return respond({{ {} }}[name], input, null); }}", BASIC.exports)
}

/// Returns an object with every function, whose scope keeps state between calls.
pub fn agent() -> String {
    format!(
        "function (json) {{ {} return {{ respond, {}, {} }}; }}",
        body(&[BASIC, EXTRA]),
        BASIC.exports,
        EXTRA.exports
    )
}

/// Comment lines and indentation are a third of what Chrome would have to receive and parse.
fn body(groups: &[Scripts]) -> String {
    let is_comment = |line: &str| {
        line.starts_with("//")
            || line.starts_with('*')
            || (line.starts_with("/**") && line.find("*/").is_none_or(|end| end + 2 == line.len()))
    };
    let lines = groups.iter().flat_map(|group| group.sources).flat_map(|source| source.lines()).map(str::trim);
    let code: String = lines.filter(|line| !is_comment(line)).flat_map(|line| [line, "\n"]).collect();
    format!("'use strict'; const plan = JSON.parse(json);\n{code}")
}
