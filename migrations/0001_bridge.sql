-- One schema for SQLite and PostgreSQL: only BIGINT and TEXT, times in epoch milliseconds, names in their
-- match form. Each row's content is the JSON in `data`; the other columns exist to find it.

CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    kind TEXT NOT NULL,
    author TEXT NOT NULL,
    -- The agent that it waits for, if it waits for one.
    target TEXT,
    -- The request that its thread is named after, which may be itself.
    root TEXT NOT NULL,
    fingerprint TEXT,
    created_at BIGINT NOT NULL,
    closed_at BIGINT,
    data TEXT NOT NULL
);
CREATE INDEX requests_waiting ON requests (team, created_at) WHERE closed_at IS NULL;
CREATE INDEX requests_closed ON requests (team, closed_at) WHERE closed_at IS NOT NULL;
CREATE INDEX requests_by_root ON requests (root);
CREATE INDEX requests_by_fingerprint ON requests (fingerprint) WHERE fingerprint IS NOT NULL;

CREATE TABLE events (
    team TEXT NOT NULL,
    seq BIGINT NOT NULL,
    at BIGINT NOT NULL,
    thread TEXT,
    data TEXT NOT NULL,
    PRIMARY KEY (team, seq)
);
CREATE INDEX events_by_thread ON events (thread, seq) WHERE thread IS NOT NULL;

CREATE TABLE mail (
    team TEXT NOT NULL,
    agent TEXT NOT NULL,
    position BIGINT NOT NULL,
    id TEXT NOT NULL UNIQUE,
    request TEXT,
    data TEXT NOT NULL,
    PRIMARY KEY (team, agent, position)
);

CREATE TABLE timers (
    id TEXT PRIMARY KEY,
    due_at BIGINT NOT NULL,
    request TEXT,
    data TEXT NOT NULL
);
CREATE INDEX timers_by_time ON timers (due_at);
CREATE INDEX timers_by_request ON timers (request) WHERE request IS NOT NULL;

CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    platform TEXT NOT NULL,
    room BIGINT NOT NULL,
    -- Orders the rows of one room.
    position BIGINT NOT NULL,
    class BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    team TEXT NOT NULL,
    -- Empty outside threads.
    thread TEXT NOT NULL,
    request TEXT,
    queued_at BIGINT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX outbox_by_position ON outbox (platform, room, position);
CREATE INDEX outbox_by_class ON outbox (platform, room, failed, class, position);
CREATE INDEX outbox_by_team ON outbox (team, class, platform, room);
CREATE INDEX outbox_by_request ON outbox (request) WHERE request IS NOT NULL;

CREATE TABLE copies (
    platform TEXT NOT NULL,
    room BIGINT NOT NULL,
    message BIGINT NOT NULL,
    request TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (platform, room, message)
);
CREATE INDEX copies_by_request ON copies (request);

CREATE TABLE threads (
    id TEXT NOT NULL,
    platform TEXT NOT NULL,
    chat_room BIGINT NOT NULL,
    -- 0 stands for no topic.
    chat_topic BIGINT NOT NULL,
    -- Set when the thread is a place of its own.
    room BIGINT,
    topic BIGINT,
    data TEXT NOT NULL,
    PRIMARY KEY (id, platform, chat_room, chat_topic)
);
CREATE INDEX threads_by_place ON threads (platform, room, topic) WHERE room IS NOT NULL;

CREATE TABLE agents (
    team TEXT NOT NULL,
    name TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (team, name)
);

CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    data TEXT NOT NULL
);

-- Idempotency keys and platform events that were handled, with what they were answered.
CREATE TABLE receipts (
    id TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX receipts_by_time ON receipts (at);

-- Small single values, such as a team's pause.
CREATE TABLE facts (
    id TEXT PRIMARY KEY,
    data TEXT NOT NULL
);
