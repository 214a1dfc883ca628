-- When something last happened to it, or in the thread that it opened.
ALTER TABLE requests ADD COLUMN active_at BIGINT NOT NULL DEFAULT 0;
UPDATE requests SET active_at =
    COALESCE((SELECT at FROM events WHERE thread = requests.id ORDER BY seq DESC LIMIT 1), closed_at, created_at);
-- `active_at >= 0` always holds. It keeps the planner from using these for any list in another order.
CREATE INDEX requests_by_activity ON requests (team, active_at, id) WHERE active_at >= 0;
CREATE INDEX requests_waiting_by_activity ON requests (team, active_at, id) WHERE active_at >= 0 AND closed_at IS NULL;

ALTER TABLE events ADD COLUMN is_comment BIGINT NOT NULL DEFAULT 0;
UPDATE events SET is_comment = 1 WHERE data LIKE '%"kind":"comment"%';
CREATE INDEX events_comments ON events (team, is_comment, seq) WHERE is_comment = 1;
CREATE INDEX events_comments_by_thread ON events (thread, is_comment, seq) WHERE is_comment = 1;
CREATE INDEX events_by_team_and_time ON events (team, at, seq);
