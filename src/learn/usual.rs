//! Notes what the healthy endings of a site have, such as a disclaimer, so that it fails no later turn.

use crate::base::error::Result;
use crate::interstitial;
use crate::locate::ProfileDraft;
use crate::page::facts::Notice;
use crate::profile::Wording;
use crate::profile::edit::Edit;

/// `endings` has the notices of each test turn.
pub fn note(draft: &mut ProfileDraft, endings: &[Vec<Notice>]) -> Result<()> {
    for notice in endings.iter().flatten() {
        if let Some(phrase) = phrase_for(notice, endings).filter(|_| !interstitial::is_harmless(&draft.profile, notice))
        {
            draft.edit(Edit::Wording(Wording::Usual, phrase))?;
        }
    }
    Ok(())
}

/// What looks like an error is usual only if several turns in a row have it.
fn phrase_for(notice: &Notice, endings: &[Vec<Notice>]) -> Option<String> {
    let is_in_all = |key: fn(&Notice) -> String| {
        endings.len() > 1 && endings.iter().all(|ending| ending.iter().any(|other| key(other) == key(notice)))
    };
    let phrase = match () {
        () if is_in_all(Notice::wording) => notice.wording(),
        () if notice.looks_like_error() => return None,
        () if is_in_all(Notice::markup) && !notice.tag.is_empty() => notice.markup(),
        () => notice.wording(),
    };
    Some(phrase).filter(|phrase| !phrase.is_empty())
}
