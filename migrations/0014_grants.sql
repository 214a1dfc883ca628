-- What people have allowed for longer than one call.
CREATE TABLE grants (
    -- A hash of all that it covers.
    covers TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    team TEXT NOT NULL,
    -- A hash, since a scope is free text.
    scope TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    data TEXT NOT NULL
);
CREATE UNIQUE INDEX grants_by_id ON grants (id);
CREATE INDEX grants_by_team ON grants (team, expires_at, id);
CREATE INDEX grants_by_scope ON grants (scope);
CREATE INDEX grants_by_expiry ON grants (expires_at);
