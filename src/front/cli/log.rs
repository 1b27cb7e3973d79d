//! `WEB_AI_LOG`: a log on standard error.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::base::error::{Code, Result};

pub fn begin() -> Result<()> {
    let Some(level) = std::env::var_os("WEB_AI_LOG").filter(|level| !level.is_empty()) else { return Ok(()) };
    let unknown = |_| Code::Usage.because("WEB_AI_LOG must be off, error, warn, info, debug or trace.");
    let level: LevelFilter = level.to_string_lossy().trim().parse().map_err(unknown)?;
    // The libraries log whole messages, with prompts and tokens in them.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(lines).with(only_ours).init();
    Ok(())
}
