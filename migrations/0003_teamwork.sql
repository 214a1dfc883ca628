CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    -- Orders a team's tasks as they were added.
    position BIGINT NOT NULL,
    -- The request whose launch added it.
    launch TEXT,
    completed_at BIGINT,
    data TEXT NOT NULL
);
CREATE INDEX tasks_by_position ON tasks (team, position);
CREATE INDEX tasks_unfinished ON tasks (team, position) WHERE completed_at IS NULL;
CREATE INDEX tasks_completed ON tasks (team, completed_at) WHERE completed_at IS NOT NULL;
CREATE INDEX tasks_by_launch ON tasks (launch) WHERE launch IS NOT NULL;

CREATE TABLE claims (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX claims_by_team ON claims (team, expires_at);
