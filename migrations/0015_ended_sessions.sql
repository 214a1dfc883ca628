-- Sessions that have ended are listed apart, so that no number of them can push out one that is open.
ALTER TABLE desk_sessions ADD COLUMN has_ended BIGINT NOT NULL DEFAULT 0;
UPDATE desk_sessions SET has_ended = 1 WHERE data LIKE '%"reported":"offline"%';
DROP INDEX desk_sessions_by_activity;
CREATE INDEX desk_sessions_by_activity ON desk_sessions (team, has_ended, seen_at);
