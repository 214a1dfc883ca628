-- How far each platform has been heard, and the chats whose history is yet to be read.
CREATE TABLE listening (
    platform TEXT PRIMARY KEY,
    data TEXT NOT NULL
);
INSERT INTO listening
SELECT SUBSTR(id, 7), '{"heard_until":' || data || '}' FROM facts WHERE id LIKE 'heard/%';
DELETE FROM facts WHERE id LIKE 'read/%';

-- What people have written to the bot. A row stays for as long as reading history could bring its message again.
CREATE TABLE heard_messages (
    platform TEXT NOT NULL,
    -- The room and the message.
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (platform, id)
);
CREATE INDEX heard_messages_by_time ON heard_messages (platform, at, id);
-- Such a receipt was named message/PLATFORM/ROOM/MESSAGE/DIGEST, and a digest has 64 characters.
INSERT INTO heard_messages
SELECT platform, SUBSTR(id, 10 + LENGTH(platform), LENGTH(id) - LENGTH(platform) - 74), at,
    '{"digests":["' || SUBSTR(id, LENGTH(id) - 63) || '"]}'
FROM receipts, listening WHERE id LIKE 'message/' || platform || '/%' ORDER BY at DESC
ON CONFLICT (platform, id) DO NOTHING;
