//! `--file`: checks files before the browser is touched, uploads them, and waits until every upload has ended.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, SetFileInputFilesParams};
use chromiumoxide::cdp::browser_protocol::page;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::time::sleep;

use super::typing::ComposerState;
use super::{CHECK_INTERVAL, CONTROL_TIMEOUT, Driver};
use crate::chrome::Fault;
use crate::error::{Code, Error, Result};
use crate::page::facts::Signals;
use crate::part::Part;
use crate::text_file::{self, MIB};

const MOST_FILES: usize = 20;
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

    fn check(path: &Path) -> Result<Self> {
        let what = format!("The attachment {}", path.display());
        let unreadable = |cause| text_file::unreadable(&what, &cause);
        let invalid = |why: &str| Code::InputInvalid.because(format!("{what} {why}; give another file."));
        match path.metadata().map_err(unreadable)? {
            metadata if !metadata.is_file() => return Err(invalid("is not a regular file")),
            metadata if metadata.len() == 0 => return Err(invalid("is empty")),
            metadata if metadata.len() > LARGEST => return Err(text_file::too_large(&what, LARGEST)),
            _ => {}
        }
        let mut hasher = Sha256::new_with_prefix(path.file_name().unwrap_or_default().as_encoded_bytes());
        let (mut file, mut buffer) = (File::open(path).map_err(unreadable)?, vec![0; 1 << 16]);
        while let read @ 1.. = file.read(&mut buffer).map_err(unreadable)? {
            hasher.update(&buffer[..read]);
        }
        let absolute = std::path::absolute(path).map_err(unreadable)?.into_os_string().into_string();
        Ok(Self {
            path: absolute.map_err(|_| invalid("has a name that is not Unicode"))?,
            digest: hex::encode(hasher.finalize()),
        })
    }
}

fn failed(why: &str, expected: usize, shown: usize) -> Error {
    Code::AttachmentFailed
        .because(format!("{why}, so nothing was sent"))
        .evidence(json!({ "expected": expected, "shown": shown }))
}

impl Driver {
    pub(super) async fn upload(&mut self, layout: usize, files: &[Attachment], limit: Duration) -> Result<()> {
        let expected = files.len();
        let layout = self.page()?.layout(layout).clone();
        if !layout.supports(Part::Upload) || !layout.supports(Part::Attachment) {
            return Err(failed("This page's profile knows no way to attach files (use --context)", expected, 0));
        }
        let files = files.iter().map(|file| file.path.clone()).collect();
        let command = match self.page()?.element("uploadInput", ()).await? {
            Some(input) => {
                SetFileInputFilesParams { object_id: Some(input.into()), ..SetFileInputFilesParams::new(files) }
            }
            None => SetFileInputFilesParams {
                backend_node_id: Some(self.open_chooser().await?),
                ..SetFileInputFilesParams::new(files)
            },
        };
        let page = self.page()?;
        page.tab.call(command, page.patience).await?;

        self.progress.set_message("uploading");
        let started = Instant::now();
        let mut unfinished_at = started;
        loop {
            self.progress.tick();
            let state: ComposerState = self.read("composerState", ()).await?;
            self.check_blockers(&state.signals)?;
            let shown = state.attachments;
            if shown != expected || state.uploading || state.send.is_some_and(|send| send.disabled) {
                unfinished_at = Instant::now();
            } else if started.elapsed() >= layout.behaviour.upload_settle && unfinished_at.elapsed() >= FINISHED_QUIET {
                self.obstacle = None;
                return Ok(());
            }
            let is_refused = shown != expected && !state.uploading && started.elapsed() > CHIP_TIMEOUT;
            let error = failed(
                if is_refused { "The page did not take every file" } else { "The upload did not finish in time" },
                expected,
                shown,
            );
            if is_refused || (started.elapsed() > limit && unfinished_at.elapsed() < FINISHED_QUIET) {
                return Err(error);
            }
            self.obstacle = Some(error);
            sleep(2 * CHECK_INTERVAL).await;
        }
    }

    /// Goes through the upload menu with Chrome's file dialog held back, and gives the input that asked for it.
    async fn open_chooser(&mut self) -> Result<BackendNodeId> {
        let tab = &self.page()?.tab;
        tab.submit(page::EnableParams::default())?;
        tab.submit(page::SetInterceptFileChooserDialogParams::new(true))?;
        let before: Signals = self.read("signals", ()).await?;
        if !self.act::<bool>("pressPart", Part::Upload).await? {
            if before.mark(Part::SignedOut).is_some() {
                let message = "The site takes no files from a guest: sign in, or use --context";
                return Err(Code::AttachmentFailed.because(message).hint("login"));
            }
            return Err(self.missing(Part::Upload, "The upload control was not found").await);
        }
        let (started, mut has_chosen) = (Instant::now(), false);
        while started.elapsed() < CONTROL_TIMEOUT {
            match self.page()?.tab.event(&["Page.fileChooserOpened"], CHECK_INTERVAL).await {
                Ok(opened) => {
                    return Ok(BackendNodeId::new(opened.params["backendNodeId"].as_i64().ok_or(Fault::Navigated)?));
                }
                Err(Fault::TimedOut) => has_chosen = has_chosen || self.act("pressPart", Part::UploadItem).await?,
                Err(fault) => return Err(fault.into()),
            }
        }
        Err(self.not_opened(Part::UploadItem, "The upload menu opened no file chooser", &before).await)
    }
}
