// Generated from the Rust types by `WEB_AI_UPDATE_DOCS=1 cargo test`.

/** @type {import('./rust.js').Part[]} */
export const FEATURES = ["composer","send-button","model-picker","upload","response-feed","copy-fallback","streaming-indicator"];
/** @type {import('./rust.js').Part[]} */
export const STATE_PARTS = ["sign-in-modal","signed-out","stand-in","loading","history-loading","full-shell","offline","approval","rate-limit","downgrade","error","interrupted","work-mode","active-tool"];
