-- Money and the public record. Nothing here tells a future outcome.

CREATE TABLE state (
    mode TEXT,                       -- 'play' or 'real', fixed by the first serve
    next_round INTEGER NOT NULL,
    folded_through INTEGER NOT NULL  -- the last entry that `accounts` and `books` include
);
INSERT INTO state VALUES (NULL, 1, 0);

CREATE TABLE chains (
    position INTEGER PRIMARY KEY,    -- the order of play
    id BLOB NOT NULL UNIQUE,
    commitment TEXT NOT NULL,
    length INTEGER NOT NULL,
    salt TEXT,
    beacon_signature BLOB,
    played INTEGER NOT NULL DEFAULT 0,
    first_round INTEGER,
    last_hash BLOB NOT NULL,         -- what the next game must hash to
    retirement TEXT
);
CREATE INDEX unfinished_chains ON chains (position) WHERE retirement IS NULL AND played < length;
CREATE TRIGGER chain_terms_are_fixed BEFORE UPDATE OF commitment, length, salt ON chains
WHEN new.commitment != old.commitment OR new.length != old.length OR old.salt IS NOT NULL
BEGIN SELECT raise(ABORT, 'the terms of a chain cannot change'); END;

CREATE TABLE notices (
    number INTEGER PRIMARY KEY,
    from_round INTEGER NOT NULL,
    notice TEXT NOT NULL
);

CREATE TABLE rounds (
    round INTEGER PRIMARY KEY,
    chain BLOB NOT NULL,
    game INTEGER NOT NULL,           -- the index on the chain
    stage INTEGER NOT NULL,          -- 0 waiting, 1 flying, 2 closed, 3 void
    first_bet INTEGER NOT NULL,      -- a round's bets are numbered from here, with no gap
    opened_at INTEGER NOT NULL,
    started_at INTEGER,
    progress_ms INTEGER NOT NULL DEFAULT 0,
    record TEXT                      -- sealed, once closed
);

CREATE TABLE pause (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    reason TEXT NOT NULL,
    since INTEGER NOT NULL
);

CREATE TABLE tallies (
    span INTEGER NOT NULL,           -- 0 day, 1 hour
    period TEXT NOT NULL,            -- in UTC: 2030-01-31, or 2030-01-31T23:00Z
    currency TEXT NOT NULL,
    game TEXT NOT NULL,
    sums TEXT NOT NULL,              -- JSON, as a sum may outgrow 64 bits
    PRIMARY KEY (span, period, currency, game)
) WITHOUT ROWID;
CREATE TABLE tallied_through (round INTEGER NOT NULL);
INSERT INTO tallied_through VALUES (0);

CREATE TABLE best_wins (
    round INTEGER PRIMARY KEY,
    payout INTEGER NOT NULL,
    win TEXT NOT NULL
);

CREATE TABLE accounts (
    id INTEGER PRIMARY KEY,
    player_id TEXT NOT NULL,
    currency TEXT NOT NULL,
    name TEXT,
    created_at INTEGER NOT NULL,
    refilled_at INTEGER,
    balance INTEGER NOT NULL DEFAULT 0 CHECK (balance >= 0),
    last_entry INTEGER,
    UNIQUE (player_id, currency)
);

CREATE TABLE tokens (
    hash BLOB PRIMARY KEY,
    account INTEGER NOT NULL,
    expires_at INTEGER,              -- a guest's never does
    launch INTEGER NOT NULL,
    revoked INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX tokens_by_account ON tokens (account);
CREATE INDEX tokens_by_expiry ON tokens (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE books (
    currency TEXT NOT NULL,
    book INTEGER NOT NULL,           -- 0 house, 1 cashier
    balance INTEGER NOT NULL,
    PRIMARY KEY (currency, book)
) STRICT, WITHOUT ROWID;

-- One row is both sides of a movement: the account gains `amount` and the book loses it.
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    kind INTEGER NOT NULL,           -- 0 grant, 1 stake, 2 refund, 3 payout, 4 transfer, 5 adjustment, 6 wallet,
                                     -- 7 Dice stake, 8 Dice payout
    account INTEGER NOT NULL,
    book INTEGER NOT NULL,
    amount INTEGER NOT NULL,
    balance INTEGER NOT NULL CHECK (balance >= 0),
    reference INTEGER,
    previous INTEGER                 -- the account's entry before: its history needs no index
);
CREATE TRIGGER ledger_is_never_changed BEFORE UPDATE ON ledger
BEGIN SELECT raise(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER ledger_is_never_cut BEFORE DELETE ON ledger
BEGIN SELECT raise(ABORT, 'the ledger is append-only'); END;

-- A losing bet is never written again. The `placed_` and `ended_` columns let answers be repeated.
CREATE TABLE bets (
    id INTEGER PRIMARY KEY,
    currency TEXT NOT NULL,
    stake INTEGER NOT NULL,
    target INTEGER,
    ended_by INTEGER,                -- 0 player, 1 auto, 2 cap, 3 disconnect, 4 interruption
    cashout_ms INTEGER,              -- NULL for a cancellation
    multiplier INTEGER,
    payout INTEGER NOT NULL DEFAULT 0,
    round INTEGER NOT NULL,
    account INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    placed_at INTEGER NOT NULL,
    placed_request TEXT,
    placed_balance INTEGER NOT NULL,
    placed_receipts INTEGER,
    ended_at INTEGER,
    ended_request TEXT,
    ended_balance INTEGER,
    ended_receipts INTEGER
);

CREATE TABLE receipt_groups (
    id INTEGER PRIMARY KEY,
    signer BLOB NOT NULL,
    signature BLOB NOT NULL,
    leaves BLOB NOT NULL
);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,             -- 'admin', 'player' or 'server'
    kind TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX events_by_kind ON events (kind);
CREATE INDEX events_by_actor ON events (actor);
CREATE TRIGGER events_are_never_changed BEFORE UPDATE ON events
BEGIN SELECT raise(ABORT, 'the event log is append-only'); END;
CREATE TRIGGER events_are_never_cut BEFORE DELETE ON events
BEGIN SELECT raise(ABORT, 'the event log is append-only'); END;

-- What an operator's platform adds: transfers, calls to its wallet, and player protection.

CREATE TABLE wallet_mode (mode TEXT NOT NULL);  -- fixed once money has moved

CREATE TABLE transfers (
    kind INTEGER NOT NULL,           -- as in the ledger: 4 transfer, 5 adjustment
    id TEXT NOT NULL,
    entry INTEGER NOT NULL,
    PRIMARY KEY (kind, id)
) WITHOUT ROWID;

-- A call is stored before it is sent. A debit's transaction id is `id-nonce`, so that a restored
-- ledger repeats none. The call that closes it is named after it.
CREATE TABLE wallet_calls (
    id INTEGER PRIMARY KEY,
    nonce TEXT,                      -- a debit's
    kind TEXT NOT NULL,              -- debit, credit, rollback
    state TEXT NOT NULL,             -- a debit: calling, done, undone; others: queued, review, done, settled
    account INTEGER NOT NULL,
    amount INTEGER NOT NULL,
    game INTEGER NOT NULL,
    round INTEGER,
    bet INTEGER,
    debit INTEGER UNIQUE,            -- the call that this one closes or undoes
    created_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    next_at INTEGER,
    last_error TEXT
);
CREATE UNIQUE INDEX debits_by_bet ON wallet_calls (game, bet) WHERE kind = 'debit' AND bet IS NOT NULL;
CREATE INDEX debits_in_flight ON wallet_calls (id) WHERE state = 'calling';
CREATE INDEX calls_due ON wallet_calls (next_at) WHERE state = 'queued';
CREATE INDEX calls_unsettled ON wallet_calls (id) WHERE state IN ('queued', 'review');

-- These two go by the player's id, so they can be set before the player has an account.
CREATE TABLE restrictions (
    player_id TEXT PRIMARY KEY,
    restrictions TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE limits (
    player_id TEXT NOT NULL,
    currency TEXT NOT NULL,
    limits TEXT NOT NULL,
    PRIMARY KEY (player_id, currency)
) WITHOUT ROWID;

-- How often a player has changed a measure on the last day that they did.
CREATE TABLE own_changes (
    player_id TEXT NOT NULL,
    measure TEXT NOT NULL,
    tightens INTEGER NOT NULL,
    day INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (player_id, measure, tightens)
) WITHOUT ROWID;

-- The sums that limits are checked against. They are folded with the balances.
CREATE TABLE usage (
    account INTEGER PRIMARY KEY,
    usage TEXT NOT NULL
);

CREATE TABLE revocations (
    player_id TEXT PRIMARY KEY,
    at INTEGER NOT NULL
) WITHOUT ROWID;

-- Dice. A live server seed is not here: it follows from `salt` and a key in the secret file.

-- Seeds that are not revealed when their epoch ends are lost.
CREATE TABLE dice_epochs (
    id INTEGER PRIMARY KEY,
    key_hash BLOB NOT NULL,
    first_mark INTEGER NOT NULL      -- past every mark of the epochs before
);

CREATE TABLE dice_seeds (
    id INTEGER PRIMARY KEY,
    account INTEGER NOT NULL,
    epoch INTEGER NOT NULL,
    salt BLOB NOT NULL,
    commitment BLOB NOT NULL UNIQUE,
    published_at INTEGER NOT NULL,
    client_seed TEXT,                -- NULL while it is the next seed
    started_at INTEGER,
    server_seed BLOB,                -- once revealed
    revealed_at INTEGER,
    bet_count INTEGER NOT NULL DEFAULT 0, -- these two may lag behind the bets that are not folded
    last_bet INTEGER
);
CREATE INDEX dice_seeds_by_account ON dice_seeds (account);

-- How many seeds with no bets an account has rotated, on the last day that it did so.
CREATE TABLE dice_idle_rotations (
    account INTEGER PRIMARY KEY,
    day INTEGER NOT NULL,
    count INTEGER NOT NULL
);

CREATE TABLE dice_bets (
    id INTEGER PRIMARY KEY,
    seed INTEGER NOT NULL,
    nonce INTEGER NOT NULL,
    previous INTEGER,                -- the seed's bet before: its list needs no index
    request TEXT NOT NULL,
    stake INTEGER NOT NULL,
    target INTEGER NOT NULL,
    is_over INTEGER NOT NULL,
    payout INTEGER NOT NULL,
    balance INTEGER NOT NULL,
    roll INTEGER NOT NULL,
    at INTEGER NOT NULL,
    signer BLOB NOT NULL,
    signature BLOB NOT NULL
);

-- What each request's id has done: placed a bet, or started a seed.
CREATE TABLE dice_requests (
    account INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    bet INTEGER,
    seed INTEGER,
    PRIMARY KEY (account, digest)
) WITHOUT ROWID;

-- The last bet that the seeds, the requests and the tallies include.
CREATE TABLE dice_folded_through (bet INTEGER NOT NULL);
INSERT INTO dice_folded_through VALUES (0);
