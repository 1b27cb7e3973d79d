-- Every command looks for temporary chats whose texts are due to be erased.
CREATE INDEX temporary_sessions ON sessions (deadline_ms) WHERE record ->> '$.isTemporary';
