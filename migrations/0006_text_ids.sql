-- A platform's ids become text. SQLite can't change a column's type, so each table is made anew.
CREATE TABLE new_outbox (
    id TEXT PRIMARY KEY,
    platform TEXT NOT NULL,
    room TEXT NOT NULL,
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
INSERT INTO new_outbox
SELECT id, platform, CAST(room AS TEXT), position, class, failed, team, thread, request, queued_at, data FROM outbox;
DROP TABLE outbox;
ALTER TABLE new_outbox RENAME TO outbox;
CREATE INDEX outbox_by_position ON outbox (platform, room, position);
CREATE INDEX outbox_by_class ON outbox (platform, room, failed, class, position);
CREATE INDEX outbox_by_team ON outbox (team, class, platform, room);
CREATE INDEX outbox_by_request ON outbox (request) WHERE request IS NOT NULL;

CREATE TABLE new_copies (
    platform TEXT NOT NULL,
    room TEXT NOT NULL,
    -- The id, after three digits that are 100 plus its length, so that message 10 sorts after message 9.
    message TEXT NOT NULL,
    request TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (platform, room, message)
);
INSERT INTO new_copies
SELECT platform, CAST(room AS TEXT), CAST(100 + LENGTH(CAST(message AS TEXT)) AS TEXT) || CAST(message AS TEXT), request, data
FROM copies;
DROP TABLE copies;
ALTER TABLE new_copies RENAME TO copies;
CREATE INDEX copies_by_request ON copies (request);

CREATE TABLE new_threads (
    id TEXT NOT NULL,
    platform TEXT NOT NULL,
    chat_room TEXT NOT NULL,
    -- '0' stands for no topic.
    chat_topic TEXT NOT NULL,
    -- Set when the thread is a place of its own.
    room TEXT,
    topic TEXT,
    data TEXT NOT NULL,
    PRIMARY KEY (id, platform, chat_room, chat_topic)
);
INSERT INTO new_threads
SELECT id, platform, CAST(chat_room AS TEXT), CAST(chat_topic AS TEXT), CAST(room AS TEXT), CAST(topic AS TEXT), data
FROM threads;
DROP TABLE threads;
ALTER TABLE new_threads RENAME TO threads;
CREATE INDEX threads_by_place ON threads (platform, room, topic) WHERE room IS NOT NULL;
