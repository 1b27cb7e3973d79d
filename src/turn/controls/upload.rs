//! `--file`: checks files before the browser is touched, uploads them, and waits until every upload has ended.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use tokio::time::Instant;

use super::{Controls, missing, not_opened};
use crate::base::caller::{Caller, Progress};
use crate::base::error::{Code, Error, Result};
use crate::base::file_digest;
use crate::base::home::{create_private_dir, state_io};
use crate::base::part::Part;
use crate::base::poller::Poller;
use crate::base::remedy::Remedy;
use crate::base::text::{self, MIB};
use crate::base::timing::{CHIP_TIMEOUT, CONTROL_INTERVAL, CONTROL_TIMEOUT, KNOWN_PART_TIMEOUT, UPLOAD_QUIET};
use crate::interstitial;
use crate::page::survey::ChipSelectors;
use crate::page::upload::ProbedFile;
use crate::page::{Element, Page};

pub const MOST_FILES: usize = 20;
const LARGEST: u64 = 512 * MIB;
/// A holder keeps buffers of several times this size for as long as it runs.
const PIECE_BYTES: usize = 256 << 10;
/// Some file systems keep times to two seconds.
const TIME_TOLERANCE_MS: f64 = 2000.0;

#[derive(Debug, Clone)]
pub struct Attachment {
    pub path: String,
    size: u64,
    modified: SystemTime,
    /// It covers the name and the content.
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
        let unreadable = |cause| text::unreadable(&what, &cause);
        let invalid = |why: &str| Code::InputInvalid.because(format!("{what} {why}; give another file."));
        let metadata = path.metadata().map_err(unreadable)?;
        let (size, modified) = (metadata.len(), metadata.modified().map_err(unreadable)?);
        match size {
            _ if !metadata.is_file() => return Err(invalid("is not a regular file")),
            0 => return Err(invalid("is empty")),
            _ if size > LARGEST => return Err(text::too_large(&what, LARGEST)),
            _ => {}
        }
        let digest =
            file_digest::of(path, path.file_name().unwrap_or_default().as_encoded_bytes()).map_err(unreadable)?;
        let absolute = std::path::absolute(path).map_err(unreadable)?.into_os_string().into_string();
        Ok(Self { path: absolute.map_err(|_| invalid("has a name that is not Unicode"))?, size, modified, digest })
    }

    /// Makes the file, in a folder that only its owner can enter. It blocks.
    pub fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<Self> {
        let path = folder.join(name);
        create_private_dir(folder)?;
        std::fs::write(&path, bytes).map_err(|cause| state_io(&path, cause))?;
        Self::check(&path)
    }

    fn name(&self) -> String {
        Path::new(&self.path).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// On another machine, the same path may hold another file.
    fn is_same(&self, probed: &ProbedFile) -> bool {
        let age = self.modified.duration_since(SystemTime::UNIX_EPOCH);
        let is_as_old = age.is_ok_and(|age| (age.as_secs_f64() * 1e3 - probed.modified_ms).abs() <= TIME_TOLERANCE_MS);
        probed.is_readable && probed.size == self.size && is_as_old
    }

    /// Copies the file into the page. False if it did not arrive whole.
    async fn hand_over(&self, page: &Page) -> Result<bool> {
        let unreadable = |cause| text::unreadable(&format!("The attachment {}", self.path), &cause);
        let (mut file, mut piece) = (File::open(&self.path).map_err(unreadable)?, vec![0; PIECE_BYTES]);
        while let length @ 1.. = file.read(&mut piece).map_err(unreadable)? {
            page.add_file_piece(&BASE64_STANDARD.encode(&piece[..length])).await?;
        }
        let media_type = mime_guess::from_path(&self.path).first_raw().unwrap_or_default();
        Ok(page.end_file(&self.name(), media_type).await? == self.size)
    }
}

fn failed(why: &str, expected: usize, shown: usize) -> Error {
    Code::AttachmentFailed
        .because(format!("{why}, so nothing was sent"))
        .evidence(json!({ "expected": expected, "shown": shown }))
}

/// `layout` is the index of the page's.
pub async fn upload(
    caller: &Caller,
    controls: Controls<'_>,
    layout: usize,
    files: &[Attachment],
    timeout: Duration,
) -> Result<()> {
    if !controls.mender.page.layout(layout).supports(Part::Upload) {
        return Err(
            failed("This page's profile knows no way to attach files", files.len(), 0).remedy(Remedy::InlineFile)
        );
    }
    attach(caller, controls, layout, files, timeout).await
}

/// Like [`upload`], also for a profile that has yet to learn how.
pub async fn attach(
    caller: &Caller,
    mut controls: Controls<'_>,
    layout: usize,
    files: &[Attachment],
    timeout: Duration,
) -> Result<()> {
    let expected = files.len();
    caller.report(Progress::Uploading);
    choose(&mut controls, files).await?;

    let names: Vec<String> = files.iter().map(Attachment::name).collect();
    let (poller, obstacle, started) = (Poller::every(2 * CONTROL_INTERVAL), caller.obstacle(), Instant::now());
    let mut unfinished_at = started;
    loop {
        let page = controls.mender.page.clone();
        let state = page.composer_state().await?;
        interstitial::check_blockers(&page, &state.signals)?;
        let (shown, settle) = (state.attachments, page.layout(layout).behaviour.upload_settle);
        if shown == 0
            && controls.may_mend
            && started.elapsed() > KNOWN_PART_TIMEOUT
            && !controls.mender.draft.is_proposed(Part::Attachment)
            && let Some(ChipSelectors { chip, remove }) = page.file_chips(&names).await?
        {
            controls.mender.add(Part::Attachment, Some(chip), "came with the file, and names it")?;
            controls.mender.add(Part::AttachmentRemove, remove, "the last button of a file's chip")?;
        }
        if shown != expected || state.uploading || state.send.is_some_and(|send| send.disabled) {
            unfinished_at = Instant::now();
        } else if started.elapsed() >= settle && unfinished_at.elapsed() >= UPLOAD_QUIET {
            return if controls.may_mend { controls.mender.proved(Part::Upload) } else { Ok(()) };
        }
        if shown != expected && !state.uploading && started.elapsed() > CHIP_TIMEOUT {
            return Err(failed("The page did not take every file", expected, shown));
        }
        let too_slow = failed("The upload did not finish in time", expected, shown);
        if started.elapsed() > timeout && unfinished_at.elapsed() < UPLOAD_QUIET {
            return Err(too_slow);
        }
        obstacle.set(Some(too_slow));
        poller.wait().await;
    }
}

/// Chrome reads the files itself if it can, which is faster and looks to the site like a person's choice.
async fn choose(controls: &mut Controls<'_>, files: &[Attachment]) -> Result<()> {
    if controls.may_mend {
        if !controls.mender.page.probe(false).await?.facts_of(Part::Upload).usable {
            controls.mender.guess(Part::Upload).await?;
        }
        controls.mender.page.remember_shown().await?;
    }
    // It holds the pieces of the files, whatever is mended meanwhile.
    let page = &controls.mender.page.clone();
    let paths: Vec<String> = files.iter().map(|file| file.path.clone()).collect();
    let probed = page.probe_files(paths.clone()).await?;
    if probed.len() == files.len() && files.iter().zip(&probed).all(|(file, probed)| file.is_same(probed)) {
        return Ok(page.choose_paths(find_input(controls).await?, paths).await?);
    }
    for file in files {
        if !file.hand_over(page).await? {
            let why = format!("{} has changed, or Chrome can neither read it nor hold a copy", file.path);
            return Err(failed(&why, files.len(), 0));
        }
    }
    Ok(page.choose_handed_files(find_input(controls).await?).await?)
}

async fn find_input(controls: &mut Controls<'_>) -> Result<Element> {
    match controls.mender.page.file_input().await? {
        Some(input) => Ok(input),
        None => open_chooser(controls).await,
    }
}

/// Goes through the upload menu with Chrome's file dialog held back, and gives the input that asked for it.
async fn open_chooser(controls: &mut Controls<'_>) -> Result<Element> {
    let page = &controls.mender.page.clone();
    let mut choosers = page.intercept_file_chooser().await?;
    let before = page.signals().await?;
    if !page.press(Part::Upload).await? {
        if before.mark(Part::SignedOut).is_some() {
            let message = "The site takes no files from a guest, so sign in";
            return Err(Code::AttachmentFailed.because(message).remedy(Remedy::InlineFile).hint("login"));
        }
        return Err(missing(page, Part::Upload, "The upload control was not found").await);
    }
    let poller = Poller::every(CONTROL_INTERVAL).for_at_most(CONTROL_TIMEOUT);
    let (mut has_pressed_item, opened_at) = (false, Instant::now());
    while poller.wait().await {
        if let Some(input) = page.opened_file_chooser(&mut choosers).await? {
            return Ok(input);
        }
        has_pressed_item = has_pressed_item || controls.mender.page.press(Part::UploadItem).await?;
        if !has_pressed_item && controls.may_mend && opened_at.elapsed() > KNOWN_PART_TIMEOUT {
            let row = page.upload_row().await?.filter(|_| !controls.mender.draft.is_proposed(Part::UploadItem));
            controls.mender.add(
                Part::UploadItem,
                row,
                "came with a press on the upload button, and is labelled as such",
            )?;
        }
    }
    match page.opened_file_chooser(&mut choosers).await? {
        Some(input) => Ok(input),
        None => Err(not_opened(page, Part::UploadItem, "The upload menu opened no file chooser", &before).await),
    }
}
