-- The post of one outcome to a request's `callback_url`.
CREATE TABLE callbacks (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    request TEXT NOT NULL,
    -- The receiver's scheme, host and port. Each has a queue of its own.
    origin TEXT NOT NULL,
    -- pending, sent or failed.
    state TEXT NOT NULL,
    -- The next try, while it is pending.
    due_at BIGINT,
    queued_at BIGINT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX callbacks_due ON callbacks (origin, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX callbacks_by_request ON callbacks (request, queued_at);
CREATE INDEX callbacks_by_state ON callbacks (team, state, queued_at);

-- Set for a task that has an owner and a due time, until it is finished.
ALTER TABLE tasks ADD COLUMN due_for TEXT;
ALTER TABLE tasks ADD COLUMN due_at BIGINT;
CREATE INDEX tasks_due ON tasks (team, due_for, due_at) WHERE due_for IS NOT NULL;
