//! The flags that choose the page for `doctor` and `repair`.

use std::path::PathBuf;
use std::time::Duration;

use crate::base::duration;
use crate::service::PageSource;

#[derive(clap::Args)]
#[group(id = "source")]
pub struct Args {
    /// Look at this tab instead of the vendor's active or first one
    #[arg(long, value_name = "ID", conflicts_with_all = ["session", "html"])]
    tab: Option<String>,
    /// Look at this session's tab, and report what the session failed on
    #[arg(long, value_name = "ID", conflicts_with = "html")]
    session: Option<String>,
    /// Look at a saved page (HTML or MHTML) in a throwaway Chrome with no scripts and no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The address of the saved page [default: the one noted in the file, else the vendor's new chat]
    #[arg(long, requires = "html")]
    url: Option<String>,
    /// How long an empty or loading page may take before it is reported [default: 12s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    grace: Option<Duration>,
}

impl From<Args> for PageSource {
    fn from(Args { tab, session, html, url, grace }: Args) -> Self {
        Self { tab, session, html, url, grace }
    }
}
