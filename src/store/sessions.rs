//! Finding, changing and pruning sessions.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::{Params, params};
use serde_json::json;

use super::session::Record;
use super::{Database, Event, Session, Source, Status, Store, now};
use crate::base::error::{Code, Error, Result, Sent};
use crate::base::remedy::Command;
use crate::base::{redact, wire_name};

/// How many sessions are deleted under one lock.
const PRUNE_BATCH: i64 = 500;
/// An id begins with its millisecond, so no later session can come to have the same short id.
const SHORT_ID_CHARS: usize = 10;
const MOST_CANDIDATES: usize = 10;
const OWN_SEQ: &str = "(SELECT seq FROM sessions WHERE id = ?1)";

/// The texts that are kept beside a session.
#[derive(Debug, Clone, Copy, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Text {
    Prompt,
    Answer,
    /// What there was of the answer when a wait for it last ended.
    Partial,
    /// What a client of `serve` may refer to by the id of a reply.
    Exchange,
    /// The long messages that the next request to `serve` may renew.
    Versions,
}

#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub vendor: Option<String>,
    pub status: Option<Status>,
    pub source: Option<Source>,
    pub since: Option<Timestamp>,
    /// They were begun in this folder or below it.
    pub folder: Option<PathBuf>,
    pub hides_temporary: bool,
}

impl Filter {
    pub fn matches(&self, session: &Session) -> bool {
        let is_in =
            |folder: &PathBuf| session.asked.folder.as_ref().is_some_and(|its| Path::new(its).starts_with(folder));
        self.vendor.as_ref().is_none_or(|vendor| session.vendor == *vendor)
            && self.status.as_ref().is_none_or(|status| session.status == *status)
            && self.source.is_none_or(|source| session.asked.source == source)
            && self.since.is_none_or(|since| session.created_at >= since)
            && self.folder.as_ref().is_none_or(is_in)
            && !(self.hides_temporary && session.asked.is_temporary)
    }
}

/// The other sessions of a session's chat.
pub struct Neighbours {
    pub earlier: Vec<Session>,
    /// Newest first, with those of the same tab that have no address yet.
    pub later: Vec<Session>,
}

/// Whether a session's name means the newest one.
pub fn is_last(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case("last")
}

pub fn no_session(id: &str) -> Error {
    Code::SessionNotFound
        .because(format!("There is no session `{}`", redact::shorten(id, 40)))
        .then_run(Command::ListSessions)
}

impl Store {
    pub async fn session(&self, id: &str) -> Result<Session> {
        let id = id.to_owned();
        self.read(move |database| database.session(&id)).await
    }

    pub async fn named_session(&self, name: &str, vendor: Option<String>) -> Result<Session> {
        let name = name.to_owned();
        self.read(move |database| database.named_session(&name, vendor)).await
    }

    pub async fn apply(&self, id: &str, event: Event) -> Result<Session> {
        self.update_session(id, |_, session| {
            session.apply(event);
            Ok(())
        })
        .await
    }

    /// Changes the stored record, together with whatever else `work` writes, and gives the new one.
    pub async fn update_session(
        &self,
        id: &str,
        work: impl FnOnce(&Database, &mut Session) -> Result<()> + Send + 'static,
    ) -> Result<Session> {
        let id = id.to_owned();
        self.write(move |database| {
            let mut session = database.session(&id)?;
            work(database, &mut session)?;
            database.save(&session).map(|()| session)
        })
        .await
    }

    pub async fn text(&self, session_id: &str, kind: Text) -> Result<Option<String>> {
        let id = session_id.to_owned();
        self.read(move |database| database.text(&id, kind)).await
    }
}

impl Database {
    /// A send whose lease has ended may or may not have clicked.
    fn sessions(&self, clause: &str, params: impl Params) -> Result<Vec<Session>> {
        let mut sessions: Vec<Session> =
            self.records(&format!("SELECT record FROM sessions WHERE {clause}"), params)?;
        for session in sessions.iter_mut().filter(|session| session.status == Status::Sending) {
            if !self.is_held(&session.owner)? {
                session.0.status = Status::Uncertain;
            }
        }
        Ok(sessions)
    }

    pub fn session(&self, id: &str) -> Result<Session> {
        self.sessions("id = ?", [id.trim().to_uppercase()])?.pop().ok_or_else(|| no_session(id))
    }

    /// The session that a person means by an id, by the beginning of one, or by `last`, which is `vendor`'s newest.
    pub fn named_session(&self, name: &str, vendor: Option<String>) -> Result<Session> {
        if is_last(name) {
            return self.list(&Filter { vendor, ..Filter::default() }, 1)?.pop().ok_or_else(|| no_session(name));
        }
        let prefix = name.trim().to_uppercase();
        let clause = "id >= ?1 AND id < ?1 || '~' AND ?1 != '' ORDER BY id DESC LIMIT ?2 + 1";
        let mut found = self.sessions(clause, params![prefix, MOST_CANDIDATES as i64])?;
        if found.len() > 1 {
            return Err(self.ambiguous(&prefix, &found)?);
        }
        found.pop().ok_or_else(|| no_session(name))
    }

    fn ambiguous(&self, prefix: &str, found: &[Session]) -> Result<Error> {
        let (mut lines, mut candidates) = (Vec::new(), Vec::new());
        for session in found.iter().take(MOST_CANDIDATES) {
            let Record { id, vendor, status, created_at, .. } = &session.0;
            let time = created_at.strftime("%F %TZ");
            lines.push(format!("{} ({vendor}, {}, {time})", self.short_id(id)?, wire_name(status)));
            candidates.push(json!({ "sessionId": id, "vendor": vendor, "status": status, "createdAt": created_at }));
        }
        let older = if found.len() > MOST_CANDIDATES { ", and older ones" } else { "" };
        let message = format!("Several sessions begin with {prefix}; choose one of {}{older}.", lines.join(", "));
        Ok(Code::TargetAmbiguous.because(message).evidence(json!({ "candidates": candidates })))
    }

    /// A beginning of the id that no other session has. An id that is not stored stays whole.
    pub fn short_id(&self, id: &str) -> Result<String> {
        let start: String = id.chars().take(SHORT_ID_CHARS).collect();
        let alike: Vec<String> = self.column("SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || '~'", [start])?;
        let is_unique = |short: &&str| alike.iter().filter(|other| other.starts_with(short)).eq([id]);
        Ok((SHORT_ID_CHARS..id.len()).filter_map(|length| id.get(..length)).find(is_unique).unwrap_or(id).to_owned())
    }

    /// The newest session that a person began at the command line, and whose prompt may have gone out.
    pub fn newest_of_person(&self, vendor: Option<&str>, model: Option<&str>) -> Result<Option<Session>> {
        let clause = "(?1 IS NULL OR vendor = ?1) AND record ->> '$.sent' != 'no' AND record ->> '$.source' = 'cli' \
                      AND (?2 IS NULL OR record ->> '$.model' = ?2 COLLATE NOCASE) ORDER BY seq DESC LIMIT 1";
        Ok(self.sessions(clause, [vendor, model])?.pop())
    }

    /// The latest sessions of a vendor whose prompts went out, newest first.
    pub fn latest_sent(&self, vendor: &str) -> Result<Vec<Session>> {
        self.sessions("vendor = ? AND record ->> '$.sent' = 'yes' ORDER BY seq DESC LIMIT 50", [vendor])
    }

    pub fn save(&self, session: &Session) -> Result<()> {
        let Record { id, vendor, status, created_at, deadline_at, asked, chat, .. } = &session.0;
        let sql = "INSERT INTO sessions (id, vendor, status, created_ms, deadline_ms, request, tab_id, url, record) \
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) \
                   ON CONFLICT (id) DO UPDATE SET status = ?3, tab_id = ?7, url = ?8, record = ?9";
        let (created, deadline) = (created_at.as_millisecond(), deadline_at.as_millisecond());
        let status = wire_name(status);
        let record = json!(session).to_string();
        self.run(sql, params![id, vendor, status, created, deadline, asked.digest, chat.tab_id, chat.url, record])
            .map(drop)
    }

    pub fn text(&self, id: &str, kind: Text) -> Result<Option<String>> {
        Ok(self.column("SELECT text FROM texts WHERE session_id = ? AND kind = ?", [id, &wire_name(&kind)])?.pop())
    }

    /// Empty for a session that failed before its click.
    pub fn prompt(&self, id: &str) -> Result<String> {
        Ok(self.text(id, Text::Prompt)?.unwrap_or_default())
    }

    pub fn set_text(&self, id: &str, kind: Text, text: &str) -> Result<()> {
        self.run("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", [id, &wire_name(&kind), text]).map(drop)
    }

    pub fn delete_text(&self, id: &str, kind: Text) -> Result<()> {
        self.run("DELETE FROM texts WHERE session_id = ? AND kind = ?", [id, &wire_name(&kind)]).map(drop)
    }

    /// Gives `visit` the prompts and answers in one of `shares` parts of the store, each with its session's id.
    pub fn scan_texts(&self, share: u8, shares: u8, visit: impl FnMut(&str, &[u8])) -> Result<()> {
        let sql = "WITH bounds AS (SELECT (SELECT min(rowid) FROM texts) AS low, (SELECT max(rowid) FROM texts) + 1 AS high) \
                   SELECT session_id, text FROM texts WHERE +kind IN ('prompt', 'answer') \
                   AND rowid >= (SELECT low + (high - low) * ?1 / ?2 FROM bounds) \
                   AND rowid < (SELECT low + (high - low) * (?1 + 1) / ?2 FROM bounds)";
        self.scan(sql, [share, shares], visit)
    }

    /// Newest first.
    pub fn list(&self, filter: &Filter, limit: usize) -> Result<Vec<Session>> {
        let clause = "(?1 IS NULL OR vendor = ?1) AND (?2 IS NULL OR status = ?2 OR (?2 = 'uncertain' AND status = 'sending')) \
                      AND NOT (?4 AND record ->> '$.isTemporary' IS 1) AND (?5 IS NULL OR record ->> '$.source' = ?5) \
                      AND (?6 IS NULL OR created_ms >= ?6) \
                      AND (?7 IS NULL OR instr((record ->> '$.folder') || ?8, rtrim(?7, ?8) || ?8) = 1) \
                      ORDER BY seq DESC LIMIT ?3";
        // Only its lease tells these two apart, so the limit has to come afterwards.
        let depends_on_lease = matches!(filter.status, Some(Status::Sending | Status::Uncertain));
        let rows = i64::try_from(limit).ok().filter(|_| !depends_on_lease).unwrap_or(-1);
        let (status, source) = (filter.status.as_ref().map(wire_name), filter.source.as_ref().map(wire_name));
        let since = filter.since.map(Timestamp::as_millisecond);
        let (folder, separator) = (filter.folder.as_deref().map(Path::to_string_lossy), std::path::MAIN_SEPARATOR_STR);
        let values = params![filter.vendor, status, rows, filter.hides_temporary, source, since, folder, separator];
        let sessions = self.sessions(clause, values)?;
        Ok(sessions.into_iter().filter(|session| filter.matches(session)).take(limit).collect())
    }

    /// Open sessions whose deadline has not passed, oldest first.
    pub fn active(&self) -> Result<Vec<Session>> {
        let clause = "status IN ('sending', 'polling', 'uncertain') AND deadline_ms > ? ORDER BY seq";
        let mut sessions = self.sessions(clause, [now().as_millisecond()])?;
        sessions.retain(|session| session.status.is_open());
        Ok(sessions)
    }

    /// The sessions whose prompts may have gone out, whose outcome nobody has been told, and whose deadline is after
    /// `since`. Oldest first.
    pub fn undelivered(&self, since: Timestamp) -> Result<Vec<Session>> {
        // Naming every status lets the index skip the sessions that are past their deadline.
        let clause = "status IN ('sending', 'polling', 'uncertain', 'complete', 'stopped', 'failed') AND deadline_ms > ? \
                      AND record ->> '$.sent' != 'no' AND NOT record ->> '$.delivered' ORDER BY +seq";
        self.sessions(clause, [since.as_millisecond()])
    }

    /// The sessions of a session's chat, and of its conversation in any chat. Oldest first.
    pub fn thread(&self, session: &Session) -> Result<Vec<Session>> {
        let clause = "id = ?1 OR (record ->> '$.sent' != 'no' AND (url = ?2 OR record ->> '$.conversation' = ?3 \
                      OR (?2 IS NULL AND url IS NULL AND tab_id = ?4))) ORDER BY seq";
        self.sessions(clause, params![session.id, session.chat.url, session.asked.conversation, session.chat.tab_id])
    }

    /// The latest sessions whose request has one of these digests, newest first.
    pub fn of_request(&self, digests: &[String]) -> Result<Vec<Session>> {
        let clause = "request IN (SELECT value FROM json_each(?)) ORDER BY seq DESC LIMIT 500";
        self.sessions(clause, [json!(digests).to_string()])
    }

    /// The sessions that have one of these ids, and the recent ones that gave one of these replies, newest first.
    pub fn of_reply(&self, ids: &[String], replies: &[String]) -> Result<Vec<Session>> {
        let clause = "seq IN (SELECT seq FROM sessions WHERE id IN (SELECT value FROM json_each(?1)) \
                      UNION SELECT seq FROM sessions WHERE seq > (SELECT max(seq) FROM sessions) - 500 \
                      AND record ->> '$.served.reply' IN (SELECT value FROM json_each(?2))) ORDER BY seq DESC";
        self.sessions(clause, [ids, replies].map(|list| json!(list).to_string()))
    }

    /// The sessions that `serve` sent for this identity and whose deadline is after `since`, newest first.
    pub fn served_as(&self, identity: &str, since: Timestamp) -> Result<Vec<Session>> {
        // Naming every status lets the index skip the sessions that are past their deadline.
        let clause = "status IN ('sending', 'polling', 'uncertain', 'complete', 'stopped', 'failed') \
                      AND deadline_ms > ? AND record ->> '$.served.identity' = ? ORDER BY +seq DESC";
        self.sessions(clause, params![since.as_millisecond(), identity])
    }

    /// Whether another prompt has gone, or may have gone, into the session's chat after it.
    pub fn is_followed_up(&self, session: &Session) -> Result<bool> {
        let later = self.later_in_chat(session, session.chat.url.as_deref())?;
        Ok(later.iter().any(|later| later.sent != Sent::No))
    }

    pub fn newest_of(&self, tab_id: &str, url: Option<&str>) -> Result<Option<Session>> {
        let clause = "seq = (SELECT max(seq) FROM (SELECT max(seq) AS seq FROM sessions WHERE tab_id = ? \
                      UNION ALL SELECT max(seq) FROM sessions WHERE url = ?))";
        Ok(self.sessions(clause, params![tab_id, url])?.pop())
    }

    /// `url` is the address of the session's chat, if one is known.
    pub fn neighbours(&self, session: &Session, url: Option<&str>) -> Result<Neighbours> {
        let earlier = self.sessions(&format!("seq < {OWN_SEQ} AND url = ?2"), params![session.id, url])?;
        Ok(Neighbours { earlier, later: self.later_in_chat(session, url)? })
    }

    fn later_in_chat(&self, session: &Session, url: Option<&str>) -> Result<Vec<Session>> {
        let clause = format!("seq > {OWN_SEQ} AND (url = ?2 OR (tab_id = ?3 AND url IS NULL)) ORDER BY seq DESC");
        self.sessions(&clause, params![session.id, url, session.chat.tab_id])
    }

    /// The next few sessions after the id `after` that were created before `cutoff`.
    pub fn created_before(&self, cutoff: Timestamp, after: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM sessions WHERE id > ? AND created_ms <= ? ORDER BY id LIMIT ?";
        self.column(sql, params![after, cutoff.as_millisecond(), PRUNE_BATCH])
    }

    /// Deletes those of `ids` that fit the filter, except those in use and those that a conversation ends on.
    /// Gives their ids.
    pub fn prune(&self, ids: &[String], filter: &Filter) -> Result<Vec<String>> {
        let clause = "id IN (SELECT value FROM json_each(?)) AND id NOT IN (SELECT last_session FROM conversations)";
        let mut old = self.sessions(clause, [json!(ids).to_string()])?;
        old.retain(|session| filter.matches(session) && !session.is_in_use());
        for session in &old {
            self.run("DELETE FROM texts WHERE session_id = ?", [&session.id])?;
            self.run("DELETE FROM sessions WHERE id = ?", [&session.id])?;
        }
        Ok(old.into_iter().map(|session| session.id.clone()).collect())
    }
}
