-- One-time codes from `crewline link`.
CREATE TABLE links (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    expires_at BIGINT NOT NULL,
    data TEXT NOT NULL
);

-- Running totals for /metrics, so that a scrape never reads history.
CREATE TABLE tallies (
    name TEXT NOT NULL,
    label TEXT NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (name, label)
);
