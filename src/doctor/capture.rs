//! `--capture`: saves a page's structure, with all text masked, for a bug report.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::base::error::{Code, Result};
use crate::base::timing::CAPTURE_TIMEOUT;
use crate::base::{home, text};
use crate::interstitial;
use crate::page::Page;

const CAPTURE_MARK: &str = "<!-- web-ai capture -->\n";

/// Only an earlier capture or an empty file is ever overwritten.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let what = text::describe("file", path);
    let mut opening = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(CAPTURE_MARK.len() as u64).read_to_end(&mut opening));
        read.map_err(|cause| text::unreadable(&what, &cause))?;
    }
    if !path.exists() || (path.is_file() && (opening.is_empty() || opening == CAPTURE_MARK.as_bytes())) {
        return Ok(());
    }
    Err(Code::InputInvalid.because(format!("{what} exists and is no capture; choose another path.")))
}

pub async fn write(page: &Page, url: &str, path: &Path) -> Result<()> {
    let html = page
        .with_timeout(CAPTURE_TIMEOUT)
        .capture(&interstitial::known_phrases(&page.profile), &page.profile.masked_url(url))
        .await?;
    home::write_atomically(path, &format!("{CAPTURE_MARK}{html}")).map_err(|cause| {
        let why = if cause.kind() == ErrorKind::NotFound { "no such folder".into() } else { cause.kind().to_string() };
        Code::InputInvalid.because(format!("Cannot write {} ({why}); choose another path.", path.display()))
    })
}
