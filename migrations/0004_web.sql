-- Sign-in links and sessions of the web inbox, under the hash of their secret.
CREATE TABLE passes (
    hash TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX passes_by_person ON passes (person);
