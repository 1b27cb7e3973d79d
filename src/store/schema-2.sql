-- Every command looks for temporary chats whose texts are due to be erased.
CREATE INDEX temporary_sessions ON sessions (deadline_ms) WHERE record ->> '$.isTemporary';

-- Format 1 kept temporary chats, and its users may count on that. Only its other fields say who began a session.
UPDATE sessions SET record = json_set(
    record,
    '$.isKept', json('true'),
    '$.source', CASE WHEN record ->> '$.served' IS NOT NULL THEN 'serve' WHEN request = 'test turn' THEN 'learn' ELSE 'cli' END
);

-- At first a failure had no cause, only the evidence that tells it.
UPDATE sessions SET record = json_set(
    record, '$.failure.cause', iif(record ->> '$.failure.evidence.reason' = 'reconnecting', 'reconnecting', 'notice')
)
WHERE record ->> '$.failure.cause' IS NULL
    AND (record ->> '$.failure.evidence.reason' = 'reconnecting' OR record ->> '$.failure.evidence.kind' IS NOT NULL);

-- Its message ended with the next command, which each front end now adds in its own words.
UPDATE sessions SET record = json_set(
    record, '$.failure.message', replace(record ->> '$.failure.message', '; run `' || (record ->> '$.failure.next') || '`', '')
)
WHERE record ->> '$.failure.next' IS NOT NULL;

-- A text from Copy was always taken as the answer.
UPDATE sessions SET record = json_set(record, '$.answerSource', 'copy') WHERE record ->> '$.copyCaptured';
