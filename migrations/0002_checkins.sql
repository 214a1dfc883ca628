-- An agent that the bridge is to start for a call or handoff, or has started. The row goes when the launch ends.
CREATE TABLE launches (
    request TEXT PRIMARY KEY,
    -- Orders the launches that wait.
    position BIGINT NOT NULL,
    -- The bridge process that has claimed it.
    process TEXT,
    -- The check-in run that it is part of.
    run TEXT,
    data TEXT NOT NULL
);
CREATE INDEX launches_by_position ON launches (position);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    checkin TEXT NOT NULL,
    -- Orders the runs of one check-in.
    position BIGINT NOT NULL,
    team TEXT NOT NULL,
    -- The scheduled instant. NULL for a run on demand.
    slot BIGINT,
    -- What is left to do: going, held, speaking or done.
    stage TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    saved_launches BIGINT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (checkin, position),
    UNIQUE (checkin, slot)
);
CREATE INDEX runs_by_stage ON runs (stage, created_at);

-- A digest's voice note, kept until it has been sent.
CREATE TABLE voices (
    run TEXT PRIMARY KEY,
    data TEXT NOT NULL
);
