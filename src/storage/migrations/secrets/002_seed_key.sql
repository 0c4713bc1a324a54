ALTER TABLE dice RENAME TO seed_key;

CREATE TABLE membership (
    cluster_id BLOB,                 -- NULL on a single node
    position TEXT                    -- JSON: the last entry of the commit log that changed this file
);
INSERT INTO membership VALUES (NULL, NULL);

-- The file's birth time in nanoseconds, if `identity` was written by a build that could not read it.
ALTER TABLE state ADD COLUMN birth_time TEXT;

CREATE TABLE encryption (
    fingerprint BLOB,                -- of the key that encrypts the secret columns; NULL for plaintext
    needs_scrub INTEGER NOT NULL     -- free pages or the WAL may hold values from before the last key change
);
INSERT INTO encryption VALUES (NULL, 0);
