//! The methods that the holder forwards, which are those that web-ai uses.

/// Raise it when a method is added or a notice changes. A command replaces a holder with a lower revision, and uses
/// one with a higher, so a later revision must go on serving the earlier ones.
pub const REVISION: u32 = 1;

/// These address the browser as a whole.
const OF_BROWSER: [&str; 8] = [
    "Browser.close",
    "Target.activateTarget",
    "Target.attachToTarget",
    "Target.closeTarget",
    "Target.createTarget",
    "Target.detachFromTarget",
    "Target.getTargetInfo",
    "Target.getTargets",
];

/// These address one tab or frame that the caller is attached to.
const OF_TAB: [&str; 33] = [
    "DOM.describeNode",
    "DOM.resolveNode",
    "DOM.setFileInputFiles",
    "Emulation.setFocusEmulationEnabled",
    "Fetch.continueRequest",
    "Fetch.continueResponse",
    "Fetch.disable",
    "Fetch.enable",
    "Fetch.failRequest",
    "Fetch.fulfillRequest",
    "Input.dispatchKeyEvent",
    "Input.dispatchMouseEvent",
    "Input.insertText",
    "Inspector.enable",
    "Log.disable",
    "Log.enable",
    "Network.disable",
    "Network.enable",
    "Network.getResponseBody",
    "Network.streamResourceContent",
    "Page.addScriptToEvaluateOnNewDocument",
    "Page.createIsolatedWorld",
    "Page.disable",
    "Page.enable",
    "Page.getResourceContent",
    "Page.navigate",
    "Page.setInterceptFileChooserDialog",
    "Page.startScreencast",
    "Runtime.callFunctionOn",
    "Runtime.disable",
    "Runtime.enable",
    "Runtime.evaluate",
    "Target.setAutoAttach",
];

pub fn is_forwarded(method: &str, has_session: bool) -> bool {
    if has_session { OF_TAB.contains(&method) } else { OF_BROWSER.contains(&method) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_method_needs_a_new_revision() {
        assert_eq!((REVISION, OF_BROWSER.len(), OF_TAB.len()), (1, 8, 33));
    }
}
