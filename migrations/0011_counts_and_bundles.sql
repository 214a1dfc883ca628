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
