-- Files that nothing has been sent with yet, whole or not.
CREATE TABLE unused_files (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    bytes BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX unused_files_by_team ON unused_files (team, bytes);
CREATE INDEX unused_files_by_expiry ON unused_files (expires_at);
INSERT INTO unused_files
    SELECT id, team, (SELECT COUNT(*) FROM file_chunks WHERE file = files.id) * 196608, created_at + 86400000
    FROM files WHERE NOT EXISTS (SELECT 1 FROM file_uses WHERE file = files.id);

-- 1 for a row that names a file, which is kept for as long.
ALTER TABLE outbox ADD COLUMN has_files BIGINT NOT NULL DEFAULT 0;
UPDATE outbox SET has_files = 1 WHERE data LIKE '%"media_type":%';
CREATE INDEX outbox_with_files ON outbox (has_files) WHERE has_files = 1;
ALTER TABLE mail ADD COLUMN has_files BIGINT NOT NULL DEFAULT 0;
UPDATE mail SET has_files = 1 WHERE data LIKE '%"media_type":%';
CREATE INDEX mail_with_files ON mail (has_files) WHERE has_files = 1;
