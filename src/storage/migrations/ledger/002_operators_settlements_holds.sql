-- Holds --------------------------------------------------------------------------------------------

ALTER TABLE state RENAME COLUMN folded_through TO flushed_through;
ALTER TABLE state ADD COLUMN heartbeat_at INTEGER;      -- NULL until a chain is created or real money is served
ALTER TABLE state ADD COLUMN confirmed_at INTEGER;      -- an unused confirmation that the data is current
ALTER TABLE state ADD COLUMN sessions_ended_at INTEGER; -- when everybody's tokens were last revoked
ALTER TABLE state ADD COLUMN hold TEXT;
UPDATE state SET heartbeat_at = max(
    coalesce((SELECT at FROM events WHERE kind = 'started' ORDER BY id DESC LIMIT 1), 0),
    coalesce((SELECT at FROM events WHERE kind = 'stopped' ORDER BY id DESC LIMIT 1), 0),
    coalesce((SELECT at FROM ledger ORDER BY id DESC LIMIT 1), 0),
    coalesce((SELECT coalesce(started_at + progress_ms, opened_at) FROM rounds ORDER BY round DESC LIMIT 1), 0))
WHERE mode = 'real';

-- The secret file under which this chain's retirement has already caused a hold.
ALTER TABLE chains ADD COLUMN hold_store_id BLOB;

-- An operator for each account and player ----------------------------------------------------------

CREATE TABLE new_accounts (
    id INTEGER PRIMARY KEY,
    operator INTEGER NOT NULL DEFAULT 0,
    player_id TEXT NOT NULL,
    currency TEXT NOT NULL,
    name TEXT,
    created_at INTEGER NOT NULL,
    refilled_at INTEGER,
    session_epoch INTEGER NOT NULL DEFAULT 0,
    balance INTEGER NOT NULL DEFAULT 0 CHECK (balance >= 0),
    last_entry INTEGER,
    UNIQUE (operator, player_id, currency)
);
INSERT INTO new_accounts
SELECT id, 0, player_id, currency, name, created_at, refilled_at, 0, balance, last_entry FROM accounts;
DROP TABLE accounts;
ALTER TABLE new_accounts RENAME TO accounts;
CREATE INDEX accounts_by_player_id ON accounts (player_id COLLATE NOCASE);
CREATE INDEX accounts_by_name ON accounts (name COLLATE NOCASE) WHERE name IS NOT NULL;

CREATE TABLE new_transfers (
    operator INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    id TEXT NOT NULL,
    entry INTEGER NOT NULL,
    PRIMARY KEY (operator, kind, id)
) WITHOUT ROWID;
INSERT INTO new_transfers SELECT 0, kind, id, entry FROM transfers;
DROP TABLE transfers;
ALTER TABLE new_transfers RENAME TO transfers;

-- Version 1 had one reality check interval for the player and the operator. The event log tells
-- what each of them set last.
CREATE TEMP TABLE last_intervals AS
SELECT detail ->> 'playerId' AS player_id, actor, nullif(detail ->> 'realityCheckMinutes', 0) AS minutes, max(id)
FROM events WHERE kind = 'protectionChanged' AND detail ->> 'realityCheckMinutes' IS NOT NULL
GROUP BY 1, 2;
CREATE TABLE new_restrictions (
    operator INTEGER NOT NULL,
    player_id TEXT NOT NULL,
    restrictions TEXT NOT NULL,
    PRIMARY KEY (operator, player_id)
) WITHOUT ROWID;
INSERT INTO new_restrictions
SELECT 0, old.player_id, iif(admin.actor IS NULL, restrictions, json_set(restrictions,
           '$.operatorRealityCheckMinutes', admin.minutes, '$.realityCheckMinutes', own.minutes))
FROM restrictions AS old
LEFT JOIN last_intervals AS admin ON admin.player_id = old.player_id AND admin.actor = 'admin'
LEFT JOIN last_intervals AS own ON own.player_id = old.player_id AND own.actor = 'player';
DROP TABLE last_intervals;
DROP TABLE restrictions;
ALTER TABLE new_restrictions RENAME TO restrictions;

CREATE TABLE new_limits (
    operator INTEGER NOT NULL,
    player_id TEXT NOT NULL,
    currency TEXT NOT NULL,
    limits TEXT NOT NULL,
    PRIMARY KEY (operator, player_id, currency)
) WITHOUT ROWID;
INSERT INTO new_limits SELECT 0, player_id, currency, limits FROM limits;
DROP TABLE limits;
ALTER TABLE new_limits RENAME TO limits;

-- How often a player used each quota, on the last UTC day that they did.
CREATE TABLE daily_counters (
    operator INTEGER NOT NULL,
    player_id TEXT NOT NULL,
    counter TEXT NOT NULL,
    day INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (operator, player_id, counter)
) WITHOUT ROWID;
INSERT INTO daily_counters
SELECT 0, player_id, iif(tightens, 'tighten:', 'change:') || measure, day, count FROM own_changes
UNION ALL
SELECT 0, player_id, 'unusedSeed:' || currency, day, count FROM dice_idle_rotations JOIN accounts ON id = account;
DROP TABLE own_changes;
DROP TABLE dice_idle_rotations;

CREATE TABLE new_revocations (
    operator INTEGER NOT NULL,
    player_id TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (operator, player_id)
) WITHOUT ROWID;
INSERT INTO new_revocations SELECT 0, player_id, at FROM revocations;
DROP TABLE revocations;
ALTER TABLE new_revocations RENAME TO revocations;

CREATE INDEX events_by_player ON events (detail ->> 'playerId') WHERE detail ->> 'playerId' IS NOT NULL;

-- Tokens -------------------------------------------------------------------------------------------

-- A token is valid while this equals its account's epoch.
ALTER TABLE tokens RENAME COLUMN revoked TO session_epoch;
UPDATE tokens SET session_epoch = -1 WHERE session_epoch;
-- Of a launch token: its session token is derived from it and `salt`.
ALTER TABLE tokens ADD COLUMN first_used_at INTEGER;
ALTER TABLE tokens ADD COLUMN salt BLOB;

-- Crash bets: a funding source, and any number of settlements --------------------------------------

CREATE TABLE new_best_wins (
    round INTEGER NOT NULL,
    currency TEXT NOT NULL,
    bet INTEGER NOT NULL,
    multiplier INTEGER NOT NULL,
    payout INTEGER NOT NULL,
    PRIMARY KEY (round, currency)
) WITHOUT ROWID;
INSERT INTO new_best_wins
SELECT round, currency, id, multiplier, max(payout) FROM bets
WHERE payout > stake AND round IN (SELECT round FROM best_wins) GROUP BY round, currency;
DROP TABLE best_wins;
ALTER TABLE new_best_wins RENAME TO best_wins;

-- A lost bet has no row. `request`, `balance` and `receipt_group` let a response be repeated.
CREATE TABLE settlements (
    bet INTEGER NOT NULL,
    sequence INTEGER NOT NULL,       -- from 0 for each bet
    stake INTEGER NOT NULL,          -- the part of the bet's stake that this settles
    reason INTEGER NOT NULL,         -- 0 player, 1 auto, 2 cap, 3 disconnect, 4 interruption
    cashout_ms INTEGER,              -- NULL for a cancellation
    multiplier INTEGER,
    payout INTEGER NOT NULL,
    settled_at INTEGER NOT NULL,
    request TEXT,
    balance INTEGER NOT NULL,
    receipt_group INTEGER,
    PRIMARY KEY (bet, sequence)
) WITHOUT ROWID;
INSERT INTO settlements
SELECT id, 0, stake, ended_by, cashout_ms, multiplier, payout, ended_at, ended_request, ended_balance, ended_receipts
FROM bets WHERE ended_by IS NOT NULL OR ended_balance IS NOT NULL OR cashout_ms IS NOT NULL OR payout != 0;

CREATE TABLE new_bets (
    id INTEGER PRIMARY KEY,
    currency TEXT NOT NULL,
    stake INTEGER NOT NULL,
    target INTEGER,
    funding INTEGER NOT NULL,        -- 0 cash, 1 wallet
    round INTEGER NOT NULL,
    account INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    placed_at INTEGER NOT NULL,
    request TEXT,
    balance INTEGER NOT NULL,
    receipt_group INTEGER
);
INSERT INTO new_bets
SELECT id, currency, stake, target, (SELECT mode FROM wallet_mode) IS 'seamless', round, account, slot,
       placed_at, placed_request, placed_balance, placed_receipts
FROM bets;
DROP TABLE bets;
ALTER TABLE new_bets RENAME TO bets;

-- A bet's first rejected cash-out and cancellation with each error code.
CREATE TABLE rejected_requests (
    bet INTEGER NOT NULL,
    action TEXT NOT NULL,
    code TEXT NOT NULL,
    request TEXT NOT NULL,
    at INTEGER NOT NULL,
    receipt_group INTEGER NOT NULL,
    PRIMARY KEY (bet, action, code)
) WITHOUT ROWID;

-- Seed-pair games share Dice's tables --------------------------------------------------------------

ALTER TABLE dice_epochs RENAME TO seed_epochs;
ALTER TABLE dice_seeds RENAME TO seeds;
ALTER TABLE dice_requests RENAME TO seed_requests;
ALTER TABLE dice_folded_through RENAME TO seed_bets_flushed_through;

CREATE TABLE seed_bets (
    id INTEGER PRIMARY KEY,
    seed INTEGER NOT NULL,
    nonce INTEGER NOT NULL,
    previous INTEGER,                -- the seed's previous bet, so that its list needs no index
    request TEXT NOT NULL,
    funding INTEGER NOT NULL,
    stake INTEGER NOT NULL,
    selection TEXT NOT NULL,         -- JSON: the game and its parameters
    outcome TEXT NOT NULL,           -- JSON: the record's result
    payout INTEGER NOT NULL,
    balance INTEGER NOT NULL,
    at INTEGER NOT NULL,
    signer BLOB NOT NULL,
    signature BLOB NOT NULL,
    receipt_group INTEGER            -- NULL for bets of version 1
);
INSERT INTO seed_bets
SELECT id, seed, nonce, previous, request, (SELECT mode FROM wallet_mode) IS 'seamless', stake,
       printf('{"dice":{"target":%d.%02d,"over":%s}}', target / 100, target % 100, iif(is_over, 'true', 'false')),
       printf('%d.%02d', roll / 100, roll % 100), payout, balance, at, signer, signature, NULL
FROM dice_bets;
DROP TABLE dice_bets;

-- In a cluster: the last entry of the commit log that this file has applied, as JSON.
CREATE TABLE log_position (position TEXT);
INSERT INTO log_position VALUES (NULL);

-- The key that the co-signer of the settings reported last. New chains name it.
CREATE TABLE cosigner (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    url TEXT NOT NULL,
    public_key BLOB NOT NULL
);

-- The last co-signed round whose bets were sealed, so that a recovery can repeat its request.
CREATE TABLE sealed_round (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    round INTEGER NOT NULL,
    started TEXT NOT NULL,           -- sealed
    request_key BLOB NOT NULL
);

-- The insider test ---------------------------------------------------------------------------------

CREATE TABLE insider_evidence (
    account INTEGER NOT NULL,
    game INTEGER NOT NULL,
    flagged_at INTEGER,
    evidence TEXT NOT NULL,
    PRIMARY KEY (account, game)
) WITHOUT ROWID;
CREATE INDEX flagged_accounts ON insider_evidence (flagged_at) WHERE flagged_at NOT NULL;

-- The last round and seed-pair bet that all of the evidence includes.
CREATE TABLE insider_cursor (round INTEGER NOT NULL, seed_bet INTEGER NOT NULL);
INSERT INTO insider_cursor VALUES (0, 0);
