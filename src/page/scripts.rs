//! The bundles of `js/`, each wrapped in the function that Chrome is asked to call.

/// The bundle's exports are `scripts` in `body`.
macro_rules! function_with {
    ($bundle:literal, $parameters:literal, $body:literal) => {
        concat!(
            "function (",
            $parameters,
            ") {\n",
            include_str!(concat!("bundles/", $bundle, ".bundle.js")),
            $body,
            "}"
        )
    };
}

/// Runs one function of `js/inspect.js`, and keeps them all for `CALL_KEPT`.
pub const KEEP_AND_CALL: &str = function_with!(
    "inspect",
    "digest, name, input, layouts",
    "return scripts.keepInspector(digest, layouts).call(name, input);"
);
/// Gives nothing if the page has no such scripts, or those of another release or profile.
pub const CALL_KEPT: &str = "function (digest, name, input) { const kept = globalThis.webAiInspector; \
    if (kept?.digest === digest) return kept.call(name, input); }";
/// Gives the object of `js/agent.js`, on which the next three are called.
pub const CREATE_AGENT: &str = function_with!("agent", "layouts", "return scripts.createAgent(layouts);");
pub const CALL_AGENT: &str = "function (name, input, notAfter) { return this.call(name, input, notAfter); }";
pub const FIND_ELEMENT: &str = "function (name, input) { return this.element(name, input); }";
pub const CHOOSE_FILES: &str = "function (input) { this.chooseFiles(input); }";

/// These five are called on an element in the page's own world.
pub const CATCH_DOWNLOAD: &str = function_with!("download", "", "return scripts.catchDownload(this);");
pub const DROP_DOWNLOADS: &str = function_with!("download", "", "scripts.dropDownloads(this);");
pub const PRESS_COPY: &str = function_with!("copy", "", "return scripts.pressCopyIfEarly(this);");
pub const DIVERT_AND_PRESS_COPY: &str =
    function_with!("copy", "", "scripts.divertClipboard(); return scripts.pressCopy(this);");
pub const EDITOR_TEXT: &str = function_with!("editor-text", "", "return scripts.editorText(this);");

/// This one is a whole script, and runs before the page's own.
pub const DIVERT_CLIPBOARD: &str = concat!("(", function_with!("copy", "", "scripts.divertClipboard();"), ")()");

/// Gives a frame of the same origin that has begun to load.
pub const FIND_FRAME: &str = "function (selector) { return Array.from(document.querySelectorAll(selector)).find((frame) => \
    frame.contentDocument?.body?.firstElementChild); }";

/// These two are called on what `CATCH_DOWNLOAD` gives.
pub const CAUGHT_FACTS: &str = "function () { return { url: this.url, name: this.name.toWellFormed() }; }";
pub const CAUGHT_READER: &str = "function () { return this.blob?.stream().getReader(); }";

/// Gives a reader of the body, or nothing if the page may not have it.
pub const FETCH_READER: &str = "function (url) { return fetch(url, { credentials: 'include' })\
    .then((response) => (response.ok ? response.body?.getReader() : undefined), () => undefined); }";
/// These two are called on such a reader. The first gives Base64, true at the end, or false if the body broke off.
pub const READ_PIECE: &str = "function () { return this.read().then(({ done, value }) => done || new Promise((resolve) => { \
    const file = new FileReader(); file.onloadend = () => resolve(file.result?.split(',')[1] ?? false); \
    file.readAsDataURL(new Blob([value], { type: 'application/octet-stream' })); }), () => false); }";
pub const CANCEL_READING: &str = "function () { this.cancel().catch(() => {}); }";
