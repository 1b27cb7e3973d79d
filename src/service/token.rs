//! The token that `serve` asks of its clients.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::Service;
use crate::base::error::{Code, Result};
use crate::base::home::{self, state_io};
use crate::base::text::{self, KIB};

pub struct Token {
    pub secret: String,
    /// A token from the environment has no file.
    pub file: Option<PathBuf>,
}

impl Service {
    /// `WEB_AI_TOKEN`, or else the one in the home folder, which is made on first use.
    pub fn token(&self) -> Result<Token> {
        if let Some(secret) = std::env::var_os("WEB_AI_TOKEN").filter(|secret| !secret.is_empty()) {
            return Ok(Token { secret: checked(&secret.to_string_lossy(), "WEB_AI_TOKEN")?, file: None });
        }
        let path = self.home.token();
        home::create_private_dir(self.home.root())?;
        create_if_missing(&path)
            .and_then(|()| home::refuse_special_file(&path))
            .map_err(|cause| state_io(&path, cause))?;
        let what = text::describe("token file", &path);
        Ok(Token { secret: checked(&text::read(&path, &what, 4 * KIB)?, &what)?, file: Some(path) })
    }
}

/// Two servers that start together end up with the same token.
fn create_if_missing(path: &Path) -> std::io::Result<()> {
    if path.try_exists()? {
        return Ok(());
    }
    let mut random = [0; 24];
    getrandom::fill(&mut random).map_err(std::io::Error::other)?;
    // Only its owner can read a temporary file.
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    writeln!(file, "{}", hex::encode(random))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}

fn checked(text: &str, what: &str) -> Result<String> {
    let secret = text.trim();
    if secret.is_empty() || !secret.chars().all(|c| c.is_ascii_graphic()) {
        let message =
            format!("{what} must hold one word of ASCII characters; correct it, or remove it to get a new token.");
        return Err(Code::InputInvalid.because(message));
    }
    Ok(secret.to_owned())
}
