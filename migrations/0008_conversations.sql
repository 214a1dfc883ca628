-- A thread of calls from people to one agent. `id` is that of the thread's first request.
CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    active_at BIGINT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX conversations_by_activity ON conversations (active_at);

-- The interactive sessions of coding agents at people's desks.
CREATE TABLE desk_sessions (
    team TEXT NOT NULL,
    id TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (team, id)
);
CREATE INDEX desk_sessions_by_activity ON desk_sessions (team, seen_at);

-- What a person wrote outside any conversation goes into a prompt: 1 into any, and 2 only into a check-in's.
ALTER TABLE mail ADD COLUMN for_prompt BIGINT NOT NULL DEFAULT 0;
CREATE INDEX mail_for_prompt ON mail (team, agent, position) WHERE for_prompt > 0;
