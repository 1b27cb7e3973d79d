//! `--file`: checks files before the browser is touched, uploads them, and waits until every upload has ended.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::json;

use super::{CHECK_INTERVAL, CONTROL_TIMEOUT, missing, not_opened};
use crate::caller::{Caller, Progress};
use crate::error::{Code, Error, Result};
use crate::file_digest;
use crate::interstitial;
use crate::page::Page;
use crate::page::composer::FileInput;
use crate::part::Part;
use crate::poller::Poller;
use crate::profile::Layout;
use crate::text_file::{self, MIB};

pub const MOST_FILES: usize = 20;
const LARGEST: u64 = 512 * MIB;
const CHIP_TIMEOUT: Duration = Duration::from_secs(20);
const FINISHED_QUIET: Duration = Duration::from_millis(300);

#[derive(Debug, Clone)]
pub struct Attachment {
    path: String,
    /// Of the name and the content.
    pub digest: String,
}

impl Attachment {
    pub fn check_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        if paths.len() > MOST_FILES {
            return Err(Code::InputTooLarge
                .because(format!("There are {} attachments; give {MOST_FILES} at most.", paths.len())));
        }
        paths.iter().map(|path| Self::check(path)).collect()
    }

    pub fn check(path: &Path) -> Result<Self> {
        let what = format!("The attachment {}", path.display());
        let unreadable = |cause| text_file::unreadable(&what, &cause);
        let invalid = |why: &str| Code::InputInvalid.because(format!("{what} {why}; give another file."));
        match path.metadata().map_err(unreadable)? {
            metadata if !metadata.is_file() => return Err(invalid("is not a regular file")),
            metadata if metadata.len() == 0 => return Err(invalid("is empty")),
            metadata if metadata.len() > LARGEST => return Err(text_file::too_large(&what, LARGEST)),
            _ => {}
        }
        let digest =
            file_digest::of(path, path.file_name().unwrap_or_default().as_encoded_bytes()).map_err(unreadable)?;
        let absolute = std::path::absolute(path).map_err(unreadable)?.into_os_string().into_string();
        Ok(Self { path: absolute.map_err(|_| invalid("has a name that is not Unicode"))?, digest })
    }
}

fn failed(why: &str, expected: usize, shown: usize) -> Error {
    Code::AttachmentFailed
        .because(format!("{why}, so nothing was sent"))
        .evidence(json!({ "expected": expected, "shown": shown }))
}

pub async fn upload(
    caller: &Caller,
    page: &Page,
    layout: &Layout,
    files: &[Attachment],
    timeout: Duration,
) -> Result<()> {
    let expected = files.len();
    if !layout.supports(Part::Upload) {
        return Err(failed("This page's profile knows no way to attach files (use --context)", expected, 0));
    }
    let input = match page.file_input().await? {
        Some(input) => input,
        None => open_chooser(page).await?,
    };
    page.set_files(input, files.iter().map(|file| file.path.clone()).collect()).await?;

    caller.report(Progress::Uploading);
    let (poller, obstacle, started) = (Poller::every(2 * CHECK_INTERVAL), caller.obstacle(), Instant::now());
    let mut unfinished_at = started;
    loop {
        let state = page.composer_state().await?;
        interstitial::check_blockers(page, &state.signals)?;
        let shown = state.attachments;
        if shown != expected || state.uploading || state.send.is_some_and(|send| send.disabled) {
            unfinished_at = Instant::now();
        } else if started.elapsed() >= layout.behaviour.upload_settle && unfinished_at.elapsed() >= FINISHED_QUIET {
            return Ok(());
        }
        if shown != expected && !state.uploading && started.elapsed() > CHIP_TIMEOUT {
            return Err(failed("The page did not take every file", expected, shown));
        }
        let too_slow = failed("The upload did not finish in time", expected, shown);
        if started.elapsed() > timeout && unfinished_at.elapsed() < FINISHED_QUIET {
            return Err(too_slow);
        }
        obstacle.set(Some(too_slow));
        poller.wait().await;
    }
}

/// Goes through the upload menu with Chrome's file dialog held back, and gives the input that asked for it.
async fn open_chooser(page: &Page) -> Result<FileInput> {
    page.intercept_file_chooser()?;
    let before = page.signals().await?;
    if !page.press(Part::Upload).await? {
        if before.mark(Part::SignedOut).is_some() {
            let message = "The site takes no files from a guest: sign in, or use --context";
            return Err(Code::AttachmentFailed.because(message).hint("login"));
        }
        return Err(missing(page, Part::Upload, "The upload control was not found").await);
    }
    let poller = Poller::every(CHECK_INTERVAL).for_at_most(CONTROL_TIMEOUT);
    let mut has_pressed_item = false;
    while poller.wait().await {
        if let Some(input) = page.opened_file_chooser() {
            return Ok(input);
        }
        has_pressed_item = has_pressed_item || page.press(Part::UploadItem).await?;
    }
    match page.opened_file_chooser() {
        Some(input) => Ok(input),
        None => Err(not_opened(page, Part::UploadItem, "The upload menu opened no file chooser", &before).await),
    }
}
