-- How many rows of `requests` wait, for each set of these columns, so that a count doesn't visit them.
CREATE TABLE waiting_counts (
    team TEXT NOT NULL,
    target TEXT NOT NULL,
    audience BIGINT NOT NULL,
    author TEXT NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (team, target, audience, author)
);
INSERT INTO waiting_counts
SELECT team, target, audience, author, COUNT(*) FROM requests WHERE closed_at IS NULL GROUP BY team, target, audience, author;

-- What has reached a team's people silently, until one message rings for it.
CREATE TABLE bundle_entries (
    team TEXT NOT NULL,
    position BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (team, position)
);

-- 1 for what the web inbox lists as news.
ALTER TABLE events ADD COLUMN is_news BIGINT NOT NULL DEFAULT 0;
UPDATE events SET is_news = 1 WHERE data LIKE '%"kind":"notice"%' OR data LIKE '%"kind":"broadcast"%'
    OR data LIKE '%"kind":"signed_in"%' OR data LIKE '%"kind":"linked"%';
CREATE INDEX events_news ON events (team, is_news, seq) WHERE is_news = 1;
