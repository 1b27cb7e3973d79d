//! Which browser is meant: a debugging address or a data folder.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::error::{Code, Result};
use crate::base::home::{self, Home};
use crate::base::remedy::Remedy;

pub const PORT_FILE: &str = "DevToolsActivePort";
const LOOPBACK: &str = "127.0.0.1";

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum BrowserId {
    Address { host: String, port: u16, socket_path: Option<String> },
    DataDir(PathBuf),
}

impl BrowserId {
    /// The error for a session or conversation of this browser that is asked to go on in another.
    pub fn refuse(&self, given: &Self) -> crate::base::error::Error {
        let remedy = Remedy::UseBrowser { is_folder: matches!(self, Self::DataDir(_)), name: self.as_given() };
        Code::OtherBrowser
            .because(format!("That session or conversation belongs to the browser at {self}, not {given}"))
            .remedy(remedy)
            .evidence(serde_json::json!({ "expected": self.to_string(), "given": given.to_string() }))
    }

    /// Reads `PORT`, `HOST:PORT`, `http://…` or `ws://…`.
    pub fn from_address(text: &str) -> Result<Self> {
        let text = text.trim();
        let invalid = |why: &str| {
            Code::Usage.because(format!(
                "The browser address `{text}` {why}; give PORT, HOST:PORT, http://HOST:PORT or ws://HOST:PORT/PATH."
            ))
        };
        let full = match text {
            _ if text.bytes().all(|byte| byte.is_ascii_digit()) => format!("http://{LOOPBACK}:{text}"),
            _ if text.contains("://") => text.to_owned(),
            _ => format!("http://{text}"),
        };
        let url = Url::parse(&full).map_err(|cause| invalid(&format!("is malformed ({cause})")))?;
        if !matches!(url.scheme(), "http" | "ws") {
            return Err(invalid("is not plain http or ws, so reach it through a tunnel"));
        }
        let port = if text.contains("://") || text.ends_with(":80") { url.port_or_known_default() } else { url.port() };
        let (Some(host), Some(port @ 1..)) = (url.host_str(), port) else { return Err(invalid("has no port")) };
        let socket_path =
            (url.scheme() == "ws" && url.path() != "/").then(|| url[url::Position::BeforePath..].to_owned());
        Ok(Self::Address { host: if host == "localhost" { LOOPBACK } else { host }.to_owned(), port, socket_path })
    }

    pub fn from_data_dir(path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path).ok().filter(|path| path.to_str().is_some());
        let invalid = || Code::Usage.because("The data folder's path is empty or not Unicode; give another.");
        absolute.map(|path| Self::DataDir(resolve_links(&path))).ok_or_else(invalid)
    }

    pub fn own(home: &Home) -> Result<Self> {
        Self::from_data_dir(&home.chrome())
    }

    /// Gives the name by which a request selects this browser.
    pub fn as_given(&self) -> String {
        match self {
            Self::Address { socket_path: Some(path), .. } => format!("ws://{self}{path}"),
            _ => self.to_string(),
        }
    }

    /// Whether both name one browser, perhaps one by its folder and one by its present port.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::DataDir(folder), Self::Address { host, port, .. })
            | (Self::Address { host, port, .. }, Self::DataDir(folder)) => {
                host == LOOPBACK && read_port_file(folder).is_ok_and(|(found, _)| found == *port)
            }
            _ => self.to_string() == other.to_string(),
        }
    }
}

impl fmt::Display for BrowserId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address { host, port, .. } => write!(f, "{host}:{port}"),
            Self::DataDir(path) => path.display().fmt(f),
        }
    }
}

/// Gives one spelling to a folder, before and after it is created.
pub fn resolve_links(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        // Windows spells canonical paths in a form that Chrome does not take.
        _ if cfg!(windows) => path.to_owned(),
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => resolve_links(parent).join(name),
        _ => path.to_owned(),
    }
}

/// The port and, once Chrome has started, the socket's path.
pub fn read_port_file(folder: &Path) -> std::io::Result<(u16, Option<String>)> {
    let path = folder.join(PORT_FILE);
    home::refuse_special_file(&path)?;
    let text = std::fs::read_to_string(path)?;
    let mut lines = text.lines().map(str::trim);
    let port =
        lines.next().and_then(|port| port.parse().ok()).ok_or_else(|| std::io::Error::other("it holds no port"))?;
    Ok((port, lines.next().filter(|path| path.starts_with('/')).map(str::to_owned)))
}

pub fn write_port_file(folder: &Path, port: u16, socket_path: Option<&str>) -> std::io::Result<()> {
    home::write_atomically(&folder.join(PORT_FILE), &format!("{port}\n{}", socket_path.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn refuses_what_is_no_address() {
        for text in ["", "0", "70000", "chrome", "wss://a.test/x", "host:port"] {
            assert_eq!(BrowserId::from_address(text).unwrap_err().code, Code::Usage, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_spelling_names_the_same_browser(port in 81u16..) {
            let short = BrowserId::from_address(&port.to_string()).unwrap();
            for text in [format!("localhost:{port}"), format!("http://127.0.0.1:{port}/"), format!("ws://localhost:{port}/x")] {
                prop_assert!(short.is_same(&BrowserId::from_address(&text).unwrap()));
            }
            let elsewhere = BrowserId::from_address(&format!("[::1]:{port}")).unwrap();
            prop_assert!(!short.is_same(&elsewhere));
        }
    }
}
