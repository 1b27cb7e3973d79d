//! Asks the second witnesses for the model's own text, and takes one only if the page agrees.

use crate::base::error::Result;
use crate::base::text::unix_newlines;
use crate::base::warning::WarningCode;
use crate::markdown;
use crate::markdown::agreement::{self, Agreement};
use crate::page::copy::{Copied, Diversion};
use crate::page::turn::{Answer, TurnKey};
use crate::page::{Page, PageError};
use crate::store::{AnswerSource, Event};
use crate::stream::{LONGEST_TEXT, StreamEnding};
use crate::turn::request::FollowOptions;
use crate::turn::stored::StoredSession;
use crate::turn::tabs::OwnTab;

/// Which witnesses a turn asks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Witnesses {
    /// A test turn's own ending is still being studied, and a press on Copy would disturb that.
    None,
    Checked,
    /// Copy's text is taken as it is.
    CopyUnchecked,
}

impl Witnesses {
    pub fn of(options: FollowOptions) -> Self {
        if options.copy_fallback { Self::CopyUnchecked } else { Self::Checked }
    }
}

pub enum Testimony {
    None,
    Text(String, AnswerSource),
    /// A witness has this text, of which the page shows only the beginning.
    Longer(String),
}

/// Takes out what the profile says that the site adds, and the blank lines at either end.
pub fn cleaned(page: &Page, text: &str) -> String {
    let patterns = &page.any_layout().behaviour.private_text;
    let text = patterns.iter().fold(unix_newlines(text), |text, pattern| pattern.replace_all(&text, "").into_owned());
    text.trim_start_matches('\n').trim_end().to_owned()
}

pub fn stream_ending(tab: &OwnTab) -> StreamEnding {
    tab.listener.as_ref().and_then(|listener| listener.with_tracks(|tracks| tracks.ending())).unwrap_or_default()
}

/// Forgets every text in the stream that is not `answer`, and says how that one has ended.
pub fn check_stream(tab: &OwnTab, answer: &Answer) -> StreamEnding {
    if let Some(listener) = &tab.listener {
        listener.with_tracks(|tracks| tracks.keep_shown(&answer.drawing(), |text| cleaned(&tab.page, text)));
    }
    stream_ending(tab)
}

pub async fn ask(
    session: &mut StoredSession,
    tab: &OwnTab,
    answer: &Answer,
    witnesses: Witnesses,
) -> Result<Testimony> {
    let page = &tab.page;
    if witnesses == Witnesses::CopyUnchecked
        && let Some(text) = copy_unchecked(session, page, answer).await?
    {
        return Ok(Testimony::Text(text, AnswerSource::Copy));
    }
    if witnesses == Witnesses::None || answer.letters > LONGEST_TEXT {
        return Ok(Testimony::None);
    }
    let heard =
        tab.listener.as_ref().and_then(|listener| listener.with_tracks(|tracks| tracks.text().map(str::to_owned)));
    let from_stream =
        heard.flatten().map_or(Testimony::None, |text| judge(session, page, answer, &text, AnswerSource::Stream));
    if matches!(from_stream, Testimony::Text(..)) || witnesses == Witnesses::CopyUnchecked {
        return Ok(from_stream);
    }
    let Some(copied) = copy(session, page, answer, Diversion::Early).await?.into_text() else { return Ok(from_stream) };
    Ok(match (judge(session, page, answer, &copied, AnswerSource::Copy), from_stream) {
        // A frozen page copies no more than it shows.
        (_, longer @ Testimony::Longer(_)) => longer,
        (from_copy, _) => from_copy,
    })
}

fn judge(session: &StoredSession, page: &Page, answer: &Answer, text: &str, source: AnswerSource) -> Testimony {
    let text = cleaned(page, text);
    // Only the drawing can name a lost picture or file at its place, unless the model has done so.
    let leaves_out_media = !answer.lost_media.is_empty() && !markdown::names_media(&text);
    let is_rewritten = source == AnswerSource::Copy && markdown::is_rewritten(&text);
    let agreement = if leaves_out_media || is_rewritten || text.len() > LONGEST_TEXT {
        Agreement::Other
    } else {
        agreement::compare(&text, &answer.drawing())
    };
    let (verdict, testimony) = match agreement {
        Agreement::Same => ("agrees", Testimony::Text(text, source)),
        Agreement::Longer => ("has more than the page", Testimony::Longer(text)),
        Agreement::Other => ("differs", Testimony::None),
    };
    session.caller.note(format!("{} {verdict}", crate::base::wire_name(&source)));
    testimony
}

async fn copy(session: &mut StoredSession, page: &Page, answer: &Answer, diversion: Diversion) -> Result<Copied> {
    let messages = answer.activity.as_ref().map_or(0, |activity| activity.answers);
    let copied = match page.copy_answer(&TurnKey::of(session), messages, diversion).await {
        // The answer has been read already, and is not given up for the sake of a second witness.
        Err(PageError::Unresponsive { .. } | PageError::Script(_)) => Copied::Missed,
        copied => copied?,
    };
    if matches!(copied, Copied::Missed) {
        session.apply([Event::CopyMissed]).await?;
    }
    Ok(copied)
}

/// The text that the page's Copy button gives. `None`, with a warning, if it gives none.
async fn copy_unchecked(session: &mut StoredSession, page: &Page, answer: &Answer) -> Result<Option<String>> {
    let warning = match copy(session, page, answer, Diversion::AnyTime).await? {
        Copied::Text(text) => return Ok(Some(unix_newlines(&text))),
        Copied::Unavailable => WarningCode::CopyUnavailable.because("This answer has no Copy button, so it was read from the page."),
        Copied::Missed => WarningCode::CopyMissed
            .because("Copy could not be intercepted and may have overwritten the system clipboard; the answer was read from the page."),
    };
    session.warn(warning).await.map(|()| None)
}
