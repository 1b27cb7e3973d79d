//! Puts the files of a request on disk, since Chrome uploads by path.

use std::collections::HashMap;

use super::request::{File, Message, ModelRequest};
use crate::base::error::{Code, Result};
use crate::base::home::Home;
use crate::store::Lease;
use crate::turn::controls::upload::{Attachment, MOST_FILES};

/// Dropping it deletes the files.
#[derive(Default)]
pub struct Files {
    /// Each stands under the digest of its content.
    attachments: HashMap<String, Attachment>,
    /// If the process is killed, the end of this lease tells the next command to delete the folder.
    _lease: Option<Lease>,
}

/// Newest first, and each once.
fn distinct<'a>(messages: impl DoubleEndedIterator<Item = &'a Message>) -> Vec<&'a File> {
    let mut seen = std::collections::HashSet::new();
    let files = messages.flat_map(|message| &message.files).rev();
    files.filter(|file| seen.insert(file.digest())).collect()
}

impl Files {
    /// Saves the newest files that one prompt can carry. It blocks.
    pub fn save(request: &ModelRequest, home: &Home) -> Result<Self> {
        if let count @ 1.. = distinct(request.unanswered().iter()).len().saturating_sub(MOST_FILES) {
            let message =
                format!("The new messages have {count} more files than the limit of {MOST_FILES}; send fewer.");
            return Err(Code::InputTooLarge.because(message));
        }
        let files = distinct(request.messages.iter());
        if files.is_empty() {
            return Ok(Self::default());
        }
        let lease = Lease::acquire(home)?;
        let mut attachments = HashMap::new();
        for (index, file) in files.into_iter().take(MOST_FILES).enumerate() {
            // Two files may have one name.
            let own_folder = lease.upload_folder().join(index.to_string());
            attachments.insert(file.digest().to_owned(), Attachment::write(&own_folder, file.name(), file.bytes())?);
        }
        Ok(Self { attachments, _lease: Some(lease) })
    }

    /// Those of `messages` that were saved, oldest first.
    pub fn of<'a>(&self, messages: impl DoubleEndedIterator<Item = &'a Message>) -> Vec<Attachment> {
        distinct(messages).into_iter().rev().filter_map(|file| self.attachments.get(file.digest()).cloned()).collect()
    }
}
