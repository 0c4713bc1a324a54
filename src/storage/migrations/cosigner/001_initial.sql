CREATE TABLE keys (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    signing_seed BLOB NOT NULL,      -- BLS, for games
    log_seed BLOB NOT NULL           -- Ed25519, for log entries
);

-- Append-only. It is all the state that the co-signer's decisions depend on.
CREATE TABLE log (
    number INTEGER PRIMARY KEY,
    chain BLOB NOT NULL,
    game INTEGER NOT NULL,           -- the index on the chain
    kind TEXT NOT NULL,
    request_hash BLOB,               -- of a release: SHA-256 of its request key. Not public
    entry TEXT NOT NULL              -- sealed
);
CREATE INDEX log_by_chain ON log (chain);
CREATE INDEX log_by_game ON log (chain, kind, game);
