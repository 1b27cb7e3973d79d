//! Saves an answer's images and files. One that cannot be had is named, and costs the answer nothing else.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use mail_parser::{MessageParser, MimeHeaders};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep};

use super::output_folder::{self, safe_name};
use crate::base::caller::{Caller, Progress};
use crate::base::error::Result;
use crate::base::escape::link_to;
use crate::base::redact::shorten;
use crate::base::text::{MIB, human_size};
use crate::base::timing::{DOWNLOAD_RESERVE, LONGEST_SILENCE, RETRY_PAUSES, SHORTEST_SILENCE};
use crate::base::warning::{Warning, WarningCode};
use crate::markdown::{self, Node};
use crate::page::Page;
use crate::page::download::{Asset, Download, DownloadError, broke_off, unavailable};
use crate::page::turn::TurnKey;
use crate::profile::web_url;
use crate::store::{FileKind, SavedFile, Session};

const LARGEST_FILE: u64 = 512 * MIB;
/// Those that `infer` knows, and that may begin as JSON or XML does.
const TEXT_FORMATS: [&str; 5] = ["html", "xml", "svg", "sh", "rtf"];
const ERROR_KEYS: [&str; 5] = ["error", "errors", "detail", "message", "msg"];
const ERROR_WORDS: [&str; 7] = ["error", "denied", "forbidden", "unauthorized", "not found", "expired", "unavailable"];
const MOST_FILES: usize = 100;
/// Enough to tell a file's type by.
const HEAD_BYTES: usize = 1024;

#[derive(Default)]
pub struct Saved {
    pub files: Vec<SavedFile>,
    /// Each stands under its asset's key.
    pub links: BTreeMap<String, Option<String>>,
    /// Each completes the sentence "The answer lacks …".
    pub lost: Vec<String>,
    pub warnings: Vec<Warning>,
    /// The path of each file, by the asset's key.
    pub paths: BTreeMap<String, String>,
    /// The address that each file was fetched from, by its path.
    pub addresses: BTreeMap<String, String>,
    /// One of the lost may come with another try.
    pub was_interrupted: bool,
}

/// What an earlier try has saved for the session is not fetched again.
pub async fn save_all(caller: &Caller, page: &Page, session: &Session, folder: &Path) -> Result<Saved> {
    let (mut saved, had_time) = (Saved::default(), caller.time_left() >= SHORTEST_SILENCE);
    let key = &TurnKey::of(session);
    for asset in page.answer_assets(key).await?.into_iter().take(MOST_FILES) {
        caller.report(Progress::Saving);
        let earlier_path = session.answer.fetched_so_far.as_ref().and_then(|paths| paths.get(&asset.key));
        let earlier = session.answer.files.iter().find(|file| Some(&file.path) == earlier_path);
        let mut pauses = RETRY_PAUSES.iter();
        let result = loop {
            if let Some(file) = earlier {
                break Ok(file.clone());
            }
            // A server that never answers must not use up every poll. One that has had no fair wait gets the next poll.
            let fitted =
                caller.time_left().saturating_sub(DOWNLOAD_RESERVE).clamp(DOWNLOAD_RESERVE / 10, LONGEST_SILENCE);
            let (page, began) = (page.with_timeout(if had_time { fitted } else { LONGEST_SILENCE }), Instant::now());
            let result = save(&page, key, &asset, folder, &mut saved.warnings).await;
            let is_worth_it = began.elapsed() < SHORTEST_SILENCE && caller.time_left() > SHORTEST_SILENCE;
            match pauses.next() {
                Some(pause) if is_worth_it && matches!(result, Err(DownloadError::Interrupted(_))) => {
                    sleep(*pause).await
                }
                _ => break result,
            }
        };
        saved.was_interrupted |= matches!(result, Err(DownloadError::Interrupted(_)));
        let link = match result {
            Ok(file) => {
                let link = link_to(&file.path);
                saved.paths.insert(asset.key.clone(), file.path.clone());
                saved.addresses.extend(asset.url.clone().map(|url| (file.path.clone(), url)));
                saved.files.extend((!saved.files.contains(&file)).then_some(file));
                Some(link)
            }
            Err(DownloadError::Unavailable(why) | DownloadError::Interrupted(why)) => {
                saved.lost.push(format!("{} ({why})", describe(&asset)));
                None
            }
            Err(DownloadError::Page(error)) => return Err(error.into()),
        };
        saved.links.insert(asset.key, link);
    }
    Ok(saved)
}

fn describe(asset: &Asset) -> String {
    match asset.kind {
        FileKind::Image => "an image".into(),
        FileKind::File if asset.name.is_empty() => "a file".into(),
        FileKind::File => format!("the file {}", shorten(&asset.name, 60)),
    }
}

fn not_written(cause: io::Error) -> DownloadError {
    unavailable(format!("it could not be written: {}", cause.kind()))
}

async fn save(
    page: &Page,
    key: &TurnKey<'_>,
    asset: &Asset,
    folder: &Path,
    warnings: &mut Vec<Warning>,
) -> Result<SavedFile, DownloadError> {
    let too_large = || unavailable(format!("it is over the limit of {}", human_size(LARGEST_FILE)));
    let mut download = page.download(key, asset).await?;
    let announced: Option<u64> = download.header("content-length").and_then(|length| length.parse().ok());
    if announced > Some(LARGEST_FILE) {
        return Err(too_large());
    }
    let (mut file, mut head, mut bytes) = (output_folder::begin(folder).map_err(not_written)?, Vec::new(), 0);
    while let Some(piece) = download.next_piece().await? {
        bytes += piece.len() as u64;
        if bytes > LARGEST_FILE {
            return Err(too_large());
        }
        head.extend(piece.iter().take(HEAD_BYTES - head.len()));
        file.write_all(&piece).map_err(not_written)?;
    }
    if announced > Some(bytes) && download.header("content-encoding").is_none() {
        return Err(broke_off());
    }
    let wanted = wanted_name(asset, &download);
    let name = full_name(asset.kind, &wanted, &head, download.header("content-type"))?;
    // Some apps give the whole path that the file has on their server.
    if wanted.contains("../") || wanted.rsplit('/').next() != Some(&safe_name(&wanted)) {
        let message = format!("The name {:?} is not safe for a file, so {name} was used.", shorten(&wanted, 60));
        warnings.push(WarningCode::FileRenamed.because(message));
    }
    if asset.is_reduced {
        let message = "An image was saved as the page shows it, since the button for its full size was not found.";
        warnings.push(WarningCode::ImageReduced.because(message));
    }
    let folder = folder.to_owned();
    let kept = tokio::task::spawn_blocking(move || output_folder::keep(file, &folder, &name)).await;
    let path = kept.map_err(io::Error::other).and_then(|kept| kept).map_err(not_written)?;
    Ok(saved_file(if infer::is_image(&head) { FileKind::Image } else { asset.kind }, &path, bytes))
}

fn saved_file(kind: FileKind, path: &Path, bytes: u64) -> SavedFile {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    SavedFile { kind, name, path: path.to_string_lossy().into_owned(), bytes }
}

/// What the page or its server calls it. It may be empty.
fn wanted_name(asset: &Asset, download: &Download) -> String {
    let from_header = || {
        let header = format!("Content-Disposition: {}\n\n", download.header("content-disposition")?);
        MessageParser::default().parse(header.as_bytes())?.attachment_name().map(str::to_owned)
    };
    let from_address = || {
        let last = web_url(&download.url)?.path_segments()?.next_back()?.to_owned();
        Some(percent_decode_str(&last).decode_utf8_lossy().into_owned()).filter(|name| name.contains('.'))
    };
    let from_page = [&download.name, &asset.name].into_iter().find(|name| !name.is_empty()).cloned();
    from_page.or_else(from_header).or_else(from_address).unwrap_or_default()
}

/// A safe name with an extension. Fails if the content is not what was asked for, such as a sign-in page.
fn full_name(kind: FileKind, wanted: &str, head: &[u8], content_type: Option<&str>) -> Result<String, DownloadError> {
    let name = Some(safe_name(wanted)).filter(|name| !name.is_empty()).unwrap_or_else(|| crate::base::wire_name(&kind));
    let (stem, extension) = output_folder::split(&name);
    let is_web_page = content_type.is_some_and(|kind| kind.starts_with("text/html"));
    let is_svg = !is_web_page && String::from_utf8_lossy(head).contains("<svg");
    let found = infer::get(head).filter(|_| !is_svg).map(|found| found.extension()).or(is_svg.then_some("svg"));
    match (kind, found) {
        (FileKind::Image, _) if !is_svg && !infer::is_image(head) => Err(unavailable("its address gives no image")),
        // An address may end in anything, and a site may serve another format than it names.
        (FileKind::Image, Some(found)) if !(found == "jpg" && extension == ".jpeg") => Ok(format!("{stem}.{found}")),
        (_, _)
            if is_web_page
                && !extension.is_empty()
                && !extension.to_lowercase().contains("htm")
                && found == Some("html") =>
        {
            Err(unavailable("its address gives a web page instead"))
        }
        _ if is_error_in_place_of(extension, head, content_type) => {
            Err(unavailable("its address gives an error instead"))
        }
        (_, Some(found)) if extension.is_empty() => Ok(format!("{name}.{found}")),
        _ => Ok(name),
    }
}

/// Whether a server has answered with the status 200 and an error, where a file of another kind was meant.
fn is_error_in_place_of(extension: &str, head: &[u8], content_type: Option<&str>) -> bool {
    let extension = extension.trim_start_matches('.').to_lowercase();
    let text = String::from_utf8_lossy(head).trim().to_lowercase();
    if infer::is_supported(&extension) && !TEXT_FORMATS.contains(&extension.as_str()) {
        // Word and Excel also open RTF and their own XML under these names.
        let is_office = text.starts_with("{\\rtf") || text.contains("schemas-microsoft-com:office");
        let is_message = infer::get(head).is_none() && ERROR_WORDS.iter().any(|word| text.contains(word));
        return head.is_empty() || (!is_office && (text.starts_with(['{', '<']) || is_message));
    }
    let may_be_an_error_in = |format| {
        !extension.contains(format)
            && (extension.ends_with("sv") || content_type.is_some_and(|kind| kind.contains(format)))
    };
    let names_an_error = |object: Map<String, Value>| ERROR_KEYS.iter().any(|key| object.contains_key(*key));
    (may_be_an_error_in("json") && serde_json::from_slice(head).is_ok_and(names_an_error))
        || (may_be_an_error_in("xml") && text.starts_with('<') && text.ends_with("</error>"))
}

/// A model links to a file that it has made by a path that works only on the site, such as `sandbox:/mnt/data/a.csv`.
pub fn relink(text: &str, files: &[SavedFile]) -> String {
    markdown::with_addresses(text, |address| {
        let name = percent_decode_str(address.rsplit(['/', ':']).next()?).decode_utf8_lossy();
        files.iter().find(|file| file.name == name && web_url(address).is_none()).map(|file| link_to(&file.path))
    })
}

/// Adds a link to each file that `text` does not link to yet.
pub fn link_all(text: &mut String, files: &[SavedFile]) {
    for file in files {
        let (url, name) = (link_to(&file.path), file.name.clone());
        if text.contains(&format!("]({url})")) {
            continue;
        }
        let link = match file.kind {
            FileKind::Image => Node::Image { url, alt: name },
            FileKind::File => Node::Link { url, children: vec![Node::Text { text: name }] },
        };
        *text = format!(
            "{}{}{}",
            text.trim_end(),
            if text.trim().is_empty() { "" } else { "\n\n" },
            markdown::convert(&[link])
        );
    }
}

/// For an answer that was collected before this folder was named: copies its files there, and links to the copies.
pub fn copy_into(folder: &Path, files: &mut [SavedFile], text: &mut String) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for file in files.iter_mut().filter(|file| Path::new(&file.path).parent() != Some(folder)) {
        match std::fs::File::open(&file.path).and_then(|content| output_folder::keep(content, folder, &file.name)) {
            Ok(path) => {
                let copy = saved_file(file.kind, &path, file.bytes);
                *text = text.replace(&format!("]({})", link_to(&file.path)), &format!("]({})", link_to(&copy.path)));
                *file = copy;
            }
            Err(cause) => {
                warnings.push(WarningCode::ContentMissing.because(format!("{} was not copied ({cause}).", file.path)))
            }
        }
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_told_from_a_file_of_the_kind_that_was_named() {
        for (extension, body, content_type, is_error) in [
            (".pdf", "Access denied", "text/plain", true),
            (".pdf", "", "application/pdf", true),
            (".csv", "<?xml version='1.0'?><Error><Code>AccessDenied</Code></Error>", "application/xml", true),
            (".csv", r#"{"status":403,"msg":"expired"}"#, "text/plain", true),
            (".pdf", "%PDF-1.7 Error rates", "text/plain", false),
            (".doc", r"{\rtf1 Hello}", "application/msword", false),
            (".xls", "<Workbook xmlns='urn:schemas-microsoft-com:office:spreadsheet'>", "text/xml", false),
            (".json", r#"{"error":"a sample"}"#, "application/json", false),
            (".csv", "error,count", "text/csv", false),
        ] {
            assert_eq!(is_error_in_place_of(extension, body.as_bytes(), Some(content_type)), is_error, "{body}");
        }
    }
}
