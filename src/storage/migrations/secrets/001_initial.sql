-- What is secret. It never goes into a backup.

CREATE TABLE state (
    identity TEXT,                   -- this file's inode and birth time, which a copy does not share
    round INTEGER NOT NULL,          -- the mark: the furthest that play has come
    stage INTEGER NOT NULL,
    origin BLOB,                     -- in a copy: the digest of this file as it was copied
    request BLOB,                    -- in a copy that asked for a move: its own random number
    released_to BLOB                 -- in the original: the number of the copy that took over
);
INSERT INTO state (round, stage) VALUES (0, 0);

CREATE TABLE keys (
    id INTEGER PRIMARY KEY,
    seed BLOB NOT NULL
);

CREATE TABLE chains (
    position INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    length INTEGER NOT NULL,
    dealt INTEGER NOT NULL DEFAULT 0,
    retire_for TEXT,                 -- once set, the chain deals no more
    inherited INTEGER NOT NULL DEFAULT 0, -- stopped only by the last copying, which a move undoes
    commitment TEXT NOT NULL
);

-- The secret, then every 1,024th hash after it. Apart from `chains`, whose rows change each round.
CREATE TABLE checkpoints (
    chain BLOB PRIMARY KEY,
    hashes BLOB NOT NULL
);

CREATE TABLE dice (
    key BLOB,                        -- every live server seed follows from it
    mark INTEGER NOT NULL,           -- the furthest that Dice has come
    stale INTEGER NOT NULL           -- 1: only by the last copying, which a move undoes; 2: for good
);
INSERT INTO dice VALUES (NULL, 0, 0);
