-- `data` is JSON's null until the upload is whole.
CREATE TABLE files (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    data TEXT NOT NULL
);

-- A file's bytes, in pieces that are read and written one at a time.
CREATE TABLE file_chunks (
    file TEXT NOT NULL,
    position BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (file, position)
);

-- What each file was sent with. `request` is empty for a notice outside any request's thread.
CREATE TABLE file_uses (
    file TEXT NOT NULL,
    request TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (file, request)
);

-- What people sent that waits for its next part, or for its files to be fetched.
CREATE TABLE incoming (
    id TEXT PRIMARY KEY,
    platform TEXT NOT NULL,
    -- The room and the person. What one sender sent is passed on in order.
    sender TEXT NOT NULL,
    position BIGINT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX incoming_by_sender ON incoming (platform, sender, position);
