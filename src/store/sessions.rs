//! Sessions: one per prompt, from just before the click to the stored answer.

use jiff::Timestamp;
use rusqlite::{Params, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Store, now};
use crate::chrome::{BrowserId, ChromeProfile};
use crate::error::{Code, Error, Result, Sent, SessionNote, Warning};
use crate::part::Broken;
use crate::redact;

const OPEN: &str = "status IN ('sending', 'polling', 'uncertain')";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Sending,
    Polling,
    Complete,
    Stopped,
    Failed,
    Uncertain,
}

impl Status {
    /// An answer may still come.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Sending | Self::Polling | Self::Uncertain)
    }
}

/// The stored record. Later releases must read it: add optional fields only.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    pub vendor: String,
    pub browser: BrowserId,
    pub chrome_profile: Option<ChromeProfile>,
    pub status: Status,
    pub sent: Sent,
    /// The process that is sending it.
    pub owner: String,
    pub created_at: Timestamp,
    pub deadline_at: Timestamp,
    /// A digest of the request's content.
    pub request: String,
    pub conversation: Option<String>,
    pub conversation_url: Option<String>,
    pub tab_id: Option<String>,
    /// The user turns that were on the page before the click, oldest first.
    pub preceding_turns: Vec<String>,
    pub turn_id: Option<String>,
    pub answer_id: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub composer_before: Option<Draft>,
    pub composer_after: Option<Draft>,
    pub copy_captured: Option<bool>,
    /// What the answer last looked like with no marker on it, and since when.
    pub stalled: Option<(String, Timestamp)>,
    /// It was last seen finished, in a document that had shown it unfinished.
    #[serde(default)]
    pub is_end_seen: bool,
    /// Somebody pressed Stop in its tab. The page forgets that with a reload.
    #[serde(default)]
    pub is_stop_pressed: bool,
    /// It failed although the site answered, so sending it again would not help.
    #[serde(default)]
    pub is_answered_on_page: bool,
    /// Its answer, or the failure that ended it, has been printed.
    pub delivered: bool,
    pub warnings: Vec<Warning>,
    pub failure: Option<Failure>,
}

impl Session {
    /// It has an outcome, or may get an answer, that no caller has received.
    pub fn awaits_delivery(&self) -> bool {
        self.status.is_open() || self.is_answered_on_page || !self.delivered
    }

    pub fn add_warning(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn note(&self) -> SessionNote {
        let (id, vendor, conversation_url) = (self.id.clone(), self.vendor.clone(), self.conversation_url.clone());
        let has_failed = matches!(self.status, Status::Failed | Status::Stopped);
        SessionNote { id, has_failed, status: crate::wire_name(&self.status), vendor, conversation_url }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Draft {
    pub element: String,
    pub chars: usize,
    /// Its opening, already masked.
    pub snippet: String,
}

impl Draft {
    pub fn describe(&self, with_text: bool) -> String {
        let size = format!("{} {} chars", self.element, self.chars);
        if with_text && self.chars > 0 { format!("{size}: {}", self.snippet) } else { size }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub code: Code,
    pub stage: String,
    pub message: String,
    pub hint: String,
    pub evidence: Value,
    pub next: Option<String>,
    pub broken: Option<Broken>,
}

impl Failure {
    pub fn of(error: &Error, broken: Option<Broken>) -> Self {
        let crate::error::Failure { code, stage, message, hint, evidence, next, .. } = (**error).clone();
        Self { code, stage, message, hint, evidence, next, broken }
    }

    pub fn to_error(&self) -> Error {
        let mut error =
            self.code.because(&self.message).stage(&self.stage).hint(&self.hint).evidence(self.evidence.clone());
        error.next.clone_from(&self.next);
        error
    }
}

pub struct Filter<'a> {
    pub vendor: Option<&'a str>,
    pub status: Option<Status>,
    pub limit: usize,
}

impl Store {
    /// A send whose process has died may or may not have clicked.
    fn sessions(&self, clause: &str, params: impl Params) -> Result<Vec<Session>> {
        let mut sessions: Vec<Session> =
            self.records(&format!("SELECT record FROM sessions WHERE {clause}"), params)?;
        for session in sessions.iter_mut().filter(|session| session.status == Status::Sending) {
            if !self.is_alive(&session.owner)? {
                session.status = Status::Uncertain;
            }
        }
        Ok(sessions)
    }

    pub fn session(&self, id: &str) -> Result<Session> {
        self.sessions("id = ?", [id.trim().to_uppercase()])?.pop().ok_or_else(|| Self::no_session(id))
    }

    pub fn no_session(id: &str) -> Error {
        Code::SessionNotFound
            .because(format!("There is no session `{}`", redact::shorten(id, 40)))
            .then_run("web-ai sessions list")
    }

    pub fn save(&self, session: &Session) -> Result<()> {
        let Session { id, vendor, status, created_at, deadline_at, request, tab_id, conversation_url, .. } = session;
        let sql = "INSERT INTO sessions (id, vendor, status, created_ms, deadline_ms, request, tab_id, url, record) \
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) \
                   ON CONFLICT (id) DO UPDATE SET status = ?3, tab_id = ?7, url = ?8, record = ?9";
        let (created, deadline) = (created_at.as_millisecond(), deadline_at.as_millisecond());
        let (status, record) = (crate::wire_name(status), json!(session).to_string());
        self.run(sql, params![id, vendor, status, created, deadline, request, tab_id, conversation_url, record])
            .map(drop)
    }

    /// Changes the session as it is stored now, which another process may have done since we read it.
    pub fn update(&self, id: &str, change: impl FnOnce(&mut Session)) -> Result<Session> {
        self.atomically(|| {
            let mut session = self.session(id)?;
            change(&mut session);
            self.save(&session).map(|()| session)
        })
    }

    pub fn mark_delivered(&self, id: &str) -> Result<()> {
        self.update(id, |session| session.delivered = true).map(drop)
    }

    /// `kind` is `prompt`, `answer` or `partial`.
    pub fn text(&self, id: &str, kind: &str) -> Result<Option<String>> {
        Ok(self.column("SELECT text FROM texts WHERE session_id = ? AND kind = ?", [id, kind])?.pop())
    }

    pub fn set_text(&self, id: &str, kind: &str, text: &str) -> Result<()> {
        self.run("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", [id, kind, text]).map(drop)
    }

    /// Newest first.
    pub fn list(&self, &Filter { vendor, status, limit }: &Filter) -> Result<Vec<Session>> {
        let clause = "(?1 IS NULL OR vendor = ?1) AND (?2 IS NULL OR status = ?2 OR (?2 = 'uncertain' AND status = 'sending')) \
                      ORDER BY seq DESC LIMIT ?3";
        // Only a look at its owner tells these two apart, so the limit has to come afterwards.
        let depends_on_owner = matches!(status, Some(Status::Sending | Status::Uncertain));
        let rows = i64::try_from(limit).ok().filter(|_| !depends_on_owner).unwrap_or(-1);
        let sessions = self.sessions(clause, params![vendor, status.as_ref().map(crate::wire_name), rows])?;
        Ok(sessions
            .into_iter()
            .filter(|session| status.is_none_or(|status| session.status == status))
            .take(limit)
            .collect())
    }

    /// Open sessions whose deadline has not passed, oldest first.
    pub fn active(&self) -> Result<Vec<Session>> {
        self.sessions(&format!("{OPEN} AND deadline_ms > ? ORDER BY seq"), [now().as_millisecond()])
    }

    /// The latest sessions whose request has one of these digests, newest first.
    pub fn of_request(&self, [one, other]: &[String; 2]) -> Result<Vec<Session>> {
        self.sessions("request IN (?, ?) ORDER BY seq DESC LIMIT 500", [one, other])
    }

    pub fn newest_of(&self, tab_id: &str, url: Option<&str>) -> Result<Option<Session>> {
        let clause = "seq = (SELECT max(seq) FROM (SELECT max(seq) AS seq FROM sessions WHERE tab_id = ? \
                      UNION ALL SELECT max(seq) FROM sessions WHERE url = ?))";
        Ok(self.sessions(clause, params![tab_id, url])?.pop())
    }

    /// The other sessions of the chat at `url`, and the later ones of this session's tab. True marks a later one.
    pub fn neighbours(&self, session: &Session, url: Option<&str>) -> Result<Vec<(Session, bool)>> {
        let own = "(SELECT seq FROM sessions WHERE id = ?1)";
        let earlier = self.sessions(&format!("seq < {own} AND url = ?2"), params![session.id, url])?;
        let clause = format!("seq > {own} AND (url = ?2 OR (tab_id = ?3 AND url IS NULL)) ORDER BY seq DESC");
        let later = self.sessions(&clause, params![session.id, url, session.tab_id])?;
        Ok(earlier
            .into_iter()
            .map(|other| (other, false))
            .chain(later.into_iter().map(|other| (other, true)))
            .collect())
    }

    /// Deletes sessions created before `cutoff`, except active ones and those that a conversation ends on.
    pub fn prune(&self, cutoff: Timestamp, &Filter { vendor, status, .. }: &Filter) -> Result<usize> {
        self.atomically(|| {
            let clause = format!(
                "created_ms <= ? AND NOT ({OPEN} AND deadline_ms > ?) AND id NOT IN (SELECT last_session FROM conversations)"
            );
            let mut old = self.sessions(&clause, [cutoff.as_millisecond(), now().as_millisecond()])?;
            old.retain(|session| vendor.is_none_or(|vendor| session.vendor == vendor) && status.is_none_or(|status| session.status == status));
            for session in &old {
                self.run("DELETE FROM texts WHERE session_id = ?", [&session.id])?;
                self.run("DELETE FROM sessions WHERE id = ?", [&session.id])?;
            }
            Ok(old.len())
        })
    }
}
