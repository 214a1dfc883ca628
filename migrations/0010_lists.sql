-- What lists ask of a request now stands before its text, so that they never read that. The bridge fills in the new
-- columns of older rows as it starts, since SQL that both databases take can't read JSON.
CREATE TABLE new_requests (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    kind TEXT NOT NULL,
    author TEXT NOT NULL,
    -- The agent that it is for. Empty when it is for people.
    target TEXT NOT NULL,
    -- The request that its thread is named after, which may be itself.
    root TEXT NOT NULL,
    fingerprint TEXT,
    created_at BIGINT NOT NULL,
    closed_at BIGINT,
    state TEXT NOT NULL DEFAULT '',
    urgent BIGINT NOT NULL DEFAULT 0,
    -- 0 when it is shown as part of a check-in's run or of a conversation.
    stands_alone BIGINT NOT NULL DEFAULT 1,
    -- The same for requests that the same people can act on.
    audience BIGINT NOT NULL DEFAULT 0,
    -- When it expires, if it is for people, or else when its work is due.
    due_at BIGINT,
    -- What else it is looked up by while it waits.
    reference TEXT,
    -- The request without its texts.
    summary TEXT NOT NULL DEFAULT '',
    data TEXT NOT NULL
);
INSERT INTO new_requests (id, team, kind, author, target, root, fingerprint, created_at, closed_at, data)
SELECT id, team, kind, author, COALESCE(target, ''), root, fingerprint, created_at, closed_at, data FROM requests;
DROP TABLE requests;
ALTER TABLE new_requests RENAME TO requests;

CREATE INDEX requests_by_age ON requests (team, created_at, id);
CREATE INDEX requests_by_root ON requests (root, created_at, id);
CREATE INDEX requests_by_fingerprint ON requests (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX requests_to_upgrade ON requests (id) WHERE summary = '';

CREATE INDEX requests_waiting ON requests (team, created_at, id) WHERE closed_at IS NULL;
CREATE INDEX requests_for_people ON requests (team, target, audience, created_at, id) WHERE closed_at IS NULL AND target = '';
CREATE INDEX requests_for_agent ON requests (team, target, created_at, id) WHERE closed_at IS NULL AND target <> '';
CREATE INDEX requests_from_agent ON requests (team, author, created_at, id) WHERE closed_at IS NULL;
CREATE INDEX requests_calls ON requests (team, kind, author, target) WHERE closed_at IS NULL AND kind = 'call';
CREATE INDEX requests_accepted ON requests (team, state, target, created_at, id) WHERE state = 'accepted';
CREATE INDEX requests_urgent ON requests (team, urgent, created_at, id) WHERE closed_at IS NULL AND urgent = 1;
CREATE INDEX requests_due ON requests (team, target, due_at, id) WHERE closed_at IS NULL AND due_at IS NOT NULL;
CREATE INDEX requests_by_reference ON requests (team, reference, created_at, id) WHERE reference IS NOT NULL;

CREATE INDEX requests_closed ON requests (closed_at) WHERE closed_at IS NOT NULL;
CREATE INDEX requests_closed_by_target ON requests (team, target, closed_at, id) WHERE closed_at IS NOT NULL;

-- The body of each revision that was replaced.
CREATE TABLE revisions (
    request TEXT NOT NULL,
    revision BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (request, revision)
);

-- The team and the agent.
ALTER TABLE launches ADD COLUMN queue TEXT NOT NULL DEFAULT '';
UPDATE launches SET queue = COALESCE((SELECT team || '/' || target FROM requests WHERE id = launches.request), '');
CREATE INDEX launches_waiting ON launches (queue, position) WHERE process IS NULL;
CREATE INDEX launches_running ON launches (position) WHERE process IS NOT NULL;

-- The team that it waits for, when that has left the config.
ALTER TABLE timers ADD COLUMN held_for TEXT;
DROP INDEX timers_by_time;
CREATE INDEX timers_by_time ON timers (due_at, id) WHERE held_for IS NULL;
CREATE INDEX timers_held ON timers (held_for) WHERE held_for IS NOT NULL;

DROP INDEX outbox_by_team;
CREATE INDEX outbox_by_team ON outbox (team, class, platform, room, position);
CREATE INDEX outbox_by_thread ON outbox (thread, platform, room, position) WHERE thread <> '';
CREATE INDEX outbox_failed ON outbox (team, failed, platform, room, position) WHERE failed = 1;

CREATE INDEX mail_by_request ON mail (request, team, agent) WHERE request IS NOT NULL;
CREATE INDEX events_by_time ON events (at);
CREATE INDEX files_by_time ON files (created_at);
CREATE INDEX file_uses_by_time ON file_uses (at);
CREATE INDEX runs_by_time ON runs (created_at);
CREATE INDEX tasks_by_end ON tasks (completed_at) WHERE completed_at IS NOT NULL;
