-- What lists ask of a task. The bridge fills these in for older rows as it starts, which have no state until then.
ALTER TABLE tasks ADD COLUMN state TEXT NOT NULL DEFAULT '';
-- Empty when it is nobody's.
ALTER TABLE tasks ADD COLUMN owner TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN author TEXT NOT NULL DEFAULT '';
-- A hash of the title's words.
ALTER TABLE tasks ADD COLUMN title_key TEXT NOT NULL DEFAULT '';
-- 1 while a task that it depends on is not finished.
ALTER TABLE tasks ADD COLUMN is_blocked BIGINT NOT NULL DEFAULT 0;
DROP INDEX tasks_due;
ALTER TABLE tasks DROP COLUMN due_for;
CREATE INDEX tasks_to_upgrade ON tasks (id) WHERE state = '';
CREATE INDEX tasks_by_state ON tasks (team, state, position) WHERE completed_at IS NULL;
CREATE INDEX tasks_by_owner ON tasks (team, owner, state, is_blocked, position) WHERE completed_at IS NULL;
CREATE INDEX tasks_by_author ON tasks (team, author, position) WHERE completed_at IS NULL;
CREATE INDEX tasks_by_title ON tasks (team, title_key, position) WHERE completed_at IS NULL;
-- A task with no due time has the largest number there.
CREATE INDEX tasks_by_due ON tasks (team, due_at, position) WHERE completed_at IS NULL;
CREATE INDEX tasks_of_owner_by_due ON tasks (team, owner, due_at, position) WHERE completed_at IS NULL;

CREATE TABLE task_dependencies (
    task TEXT NOT NULL,
    needs TEXT NOT NULL,
    PRIMARY KEY (task, needs)
);
CREATE INDEX task_dependents ON task_dependencies (needs, task);

-- Eight hex digits for each part of the path, so that a folder's key is the start of its files' keys.
ALTER TABLE claims ADD COLUMN path_key TEXT NOT NULL DEFAULT '';
CREATE INDEX claims_by_path ON claims (team, path_key);

-- At each event, or other change that open web pages show, a team takes a number above all others and no
-- lower than the time in microseconds.
CREATE TABLE team_versions (
    team TEXT PRIMARY KEY,
    version BIGINT NOT NULL
);
CREATE INDEX team_versions_in_order ON team_versions (version, team);
INSERT INTO team_versions SELECT team, MAX(at) * 1000 FROM events GROUP BY team;
DELETE FROM facts WHERE id LIKE 'progress/%';

-- Set for a fact that may put a warning in the inboxes of this team's people.
ALTER TABLE facts ADD COLUMN warns TEXT;
UPDATE facts SET warns = SUBSTR(id, 6) WHERE id LIKE 'mode/%';
UPDATE facts SET warns = SUBSTR(id, 9) WHERE id LIKE 'dropped/%' AND data <> '[]';
UPDATE facts SET warns = SUBSTR(id, 11) WHERE id LIKE 'unreached/%' AND data <> '[]';
UPDATE facts SET warns = SUBSTR(id, 16) WHERE id LIKE 'urgent-notices/%' AND data <> '[]';
CREATE INDEX facts_that_warn ON facts (warns) WHERE warns IS NOT NULL;

INSERT INTO tallies SELECT 'saved_launches', checkin, SUM(saved_launches) FROM runs GROUP BY checkin;

-- An event about a request is found by that request's thread. These have none, and are looked at for any request.
UPDATE events SET thread = '' WHERE thread IS NULL AND data LIKE '%"request":"%';

-- The counts of what waits are now kept for each kind too.
DROP TABLE waiting_counts;
CREATE TABLE waiting_counts (
    team TEXT NOT NULL,
    target TEXT NOT NULL,
    audience BIGINT NOT NULL,
    author TEXT NOT NULL,
    kind TEXT NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (team, target, audience, author, kind)
);
INSERT INTO waiting_counts
    SELECT team, target, audience, author, kind, COUNT(*) FROM requests WHERE closed_at IS NULL
    GROUP BY team, target, audience, author, kind;
-- `created_at >= 0` always holds. It keeps the planner from using these for a team's lists.
CREATE INDEX requests_oldest_for_people ON requests (kind, created_at) WHERE closed_at IS NULL AND created_at >= 0 AND target = '';
CREATE INDEX requests_oldest_for_agents ON requests (kind, created_at) WHERE closed_at IS NULL AND created_at >= 0 AND target <> '';
CREATE INDEX callbacks_unsent ON callbacks (team) WHERE state <> 'sent';
CREATE INDEX outbox_depth ON outbox (platform, failed, team, queued_at);

-- The bridge fills these in for older rows too.
ALTER TABLE desk_sessions ADD COLUMN name TEXT NOT NULL DEFAULT '';
ALTER TABLE desk_sessions ADD COLUMN agent TEXT NOT NULL DEFAULT '';
CREATE INDEX desk_sessions_by_name ON desk_sessions (name, team);
CREATE INDEX desk_sessions_by_agent ON desk_sessions (agent, team, has_ended);
