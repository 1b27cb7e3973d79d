//! Reads a page as browsers save it: HTML, HTML with a folder of files, or MHTML.

use std::path::{Component, Path, PathBuf};

use mail_parser::{MessageParser, MessagePart, MimeHeaders};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::base::error::{Code, Result};
use crate::base::text::{self, MIB};
use crate::profile::web_url;

const LIMIT: u64 = 64 * MIB;
const HEAD_CHARS: usize = 4096;
/// Chrome fetches no `cid:` URL from a web page, so those parts are served under a reserved name.
const PARTS_ORIGIN: &str = "https://parts.invalid/";

pub struct PageFile {
    pub html: String,
    /// The address that the browser noted while saving.
    pub url: Option<String>,
    pub is_archive: bool,
    archived_styles: Vec<(String, Vec<u8>)>,
    folder: PathBuf,
}

impl PageFile {
    pub fn read(path: &Path) -> Result<Self> {
        let what = text::describe("saved page", path);
        let mut page = Self::parse(&text::read_bytes(path, &what, LIMIT)?, &what)?;
        page.folder = path.parent().map(Path::to_owned).unwrap_or_default();
        Ok(page)
    }

    fn parse(bytes: &[u8], what: &str) -> Result<Self> {
        let invalid =
            |why: &str| Code::InputInvalid.because(format!("{what} {why}; save the page again as HTML or MHTML."));
        // Browsers keep a page's own legacy encoding. Markup is ASCII in all of them, so only words can come out wrong.
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        if text.contains('\0') {
            return Err(invalid("is binary, not a web page"));
        }
        let text = text.trim_start();
        if text.is_empty() {
            return Err(invalid("is empty"));
        }
        let head: String = text.chars().take(HEAD_CHARS).collect();
        let headers = head.split('<').next().unwrap_or_default().to_lowercase();
        if headers.starts_with("from:") || headers.contains("mime-version:") || headers.contains("multipart/related") {
            let archive = if bytes.iter().take(HEAD_CHARS).all(|&byte| byte != 0) && bytes[0].is_ascii_alphabetic() {
                bytes
            } else {
                text.as_bytes()
            };
            return Self::from_archive(archive)
                .ok_or_else(|| invalid("is an MHTML archive without a whole page in it"));
        }
        if !text.as_bytes().windows(2).any(|pair| pair[0] == b'<' && pair[1].is_ascii_alphabetic()) {
            return Err(invalid("holds no HTML"));
        }
        Ok(Self {
            url: noted_url(&head),
            html: text.to_owned(),
            is_archive: false,
            archived_styles: Vec::new(),
            folder: PathBuf::new(),
        })
    }

    fn from_archive(bytes: &[u8]) -> Option<Self> {
        let archive = MessageParser::default().parse(bytes)?;
        let of_type = |subtype: &'static str| {
            archive
                .parts
                .iter()
                .filter(move |part| part.content_type().and_then(|kind| kind.subtype()) == Some(subtype))
        };
        let location = |part: &MessagePart| part.content_location().map(|url| url.replace("cid:", PARTS_ORIGIN));
        let page = of_type("html").next().filter(|page| !page.is_encoding_problem)?;
        Some(Self {
            html: page.text_contents()?.replace("href=\"cid:", &format!("href=\"{PARTS_ORIGIN}")),
            url: location(page).filter(|url| web_url(url).is_some()),
            is_archive: true,
            archived_styles: of_type("css")
                .filter_map(|part| Some((location(part)?, part.contents().to_vec())))
                .collect(),
            folder: PathBuf::new(),
        })
    }

    /// A style sheet that was saved with the page. Visibility depends on them.
    pub fn style_sheet(&self, page_url: &Url, requested: &str) -> Option<Vec<u8>> {
        if let Some((_, sheet)) = self.archived_styles.iter().find(|(url, _)| url == requested) {
            return Some(sheet.clone());
        }
        let relative = requested.strip_prefix(page_url.join("./").ok()?.as_str())?.split('?').next()?;
        let relative = PathBuf::from(percent_decode_str(relative).decode_utf8().ok()?.as_ref());
        let path = self.folder.join(&relative);
        let stays_inside = relative.components().all(|part| matches!(part, Component::Normal(_)));
        (stays_inside && path.is_file()).then(|| text::read_bytes(&path, "", LIMIT).ok())?
    }
}

/// Chrome writes `<!-- saved from url=(0020)https://… -->`, and SingleFile a line `url: https://…`.
fn noted_url(head: &str) -> Option<String> {
    let rest = match head.split_once("saved from url=(") {
        Some((_, rest)) => rest.split_once(')')?.1,
        None => head.split_once("SingleFile")?.1.split_once("url: ")?.1,
    };
    web_url(rest.split_whitespace().next()?).map(String::from)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const ARCHIVE: &str = "MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary=\"b\"\r\n\r\n--b\r\n\
        Content-Type: text/html\r\nContent-Transfer-Encoding: quoted-printable\r\n\
        Content-Location: https://chat.test/c/1\r\n\r\n<p id=3D\"a\">caf=C3=A9</p>\r\n--b--\r\n";

    #[test]
    fn reads_the_page_and_address_of_an_archive() {
        let page = PageFile::parse(ARCHIVE.as_bytes(), "It").unwrap();
        assert_eq!((page.html.trim(), page.url.as_deref()), ("<p id=\"a\">café</p>", Some("https://chat.test/c/1")));
    }

    #[test]
    fn a_page_in_a_legacy_charset_keeps_its_markup() {
        assert!(
            PageFile::parse(b"<meta charset=\"windows-1252\"><p>caf\xe9</p>", "It")
                .unwrap()
                .html
                .ends_with("<p>caf\u{fffd}</p>")
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_damaged_archive_is_a_page_or_bad_input(at in 0..ARCHIVE.len(), junk in prop::collection::vec(any::<u8>(), 0..4)) {
            let bytes = [&ARCHIVE.as_bytes()[..at], &junk].concat();
            prop_assert!(PageFile::parse(&bytes, "It").err().is_none_or(|error| error.code == Code::InputInvalid));
        }
    }
}
