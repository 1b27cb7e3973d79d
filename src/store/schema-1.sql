-- A `record` is a JSON object. The columns beside it repeat the fields that are searched.
CREATE TABLE sessions (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    vendor TEXT NOT NULL,
    status TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    deadline_ms INTEGER NOT NULL,
    request TEXT NOT NULL,
    tab_id TEXT,
    url TEXT,
    record TEXT NOT NULL
);
CREATE INDEX sessions_by_status ON sessions (status, deadline_ms);
CREATE INDEX sessions_by_request ON sessions (request);
CREATE INDEX sessions_by_tab ON sessions (tab_id);
CREATE INDEX sessions_by_url ON sessions (url);

-- Kept apart so that listing sessions never reads a prompt or an answer.
CREATE TABLE texts (
    session_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (session_id, kind)
);

CREATE TABLE conversations (name TEXT PRIMARY KEY, last_session TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE tabs (token TEXT PRIMARY KEY, target_id TEXT, vendor TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE queue (seq INTEGER PRIMARY KEY AUTOINCREMENT, line TEXT NOT NULL, owner TEXT NOT NULL);
CREATE TABLE sends (vendor TEXT NOT NULL, at_ms INTEGER NOT NULL);
CREATE TABLE drafts (digest TEXT PRIMARY KEY, at_ms INTEGER NOT NULL);
