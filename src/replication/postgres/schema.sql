-- One row: the cluster and its lease.
CREATE TABLE crash_cluster (
    id bytea PRIMARY KEY,
    log_format integer NOT NULL,
    key_fingerprint bytea NOT NULL,
    epoch bigint NOT NULL DEFAULT 0,
    holder bigint,                   -- the process that holds the lease; NULL once it is released
    successor text,                  -- the node to which it was released
    lease_ms bigint NOT NULL DEFAULT 0,
    renewal_count bigint NOT NULL DEFAULT 0,
    lost_through bigint NOT NULL DEFAULT 0, -- a node has this entry, so none up to it may be appended
    closed_reason text,              -- once set, no node runs
    left_by text                     -- the file that `leave-cluster` has made the only original
);

CREATE TABLE crash_log (
    index bigint PRIMARY KEY,
    epoch bigint NOT NULL,
    hash bytea NOT NULL,
    previous_hash bytea NOT NULL,
    body bytea NOT NULL,
    total_bytes bigint NOT NULL,     -- of the log up to here, trimmed entries included
    starts_epoch boolean NOT NULL    -- never trimmed, so an old leader's next index stays taken
);

CREATE TABLE crash_snapshots (
    index bigint PRIMARY KEY,
    total_bytes bigint NOT NULL,     -- that of the entry at `index`
    ledger_bytes bigint NOT NULL,
    secrets_bytes bigint NOT NULL,
    stored_bytes bigint NOT NULL
);

CREATE TABLE crash_snapshot_parts (
    index bigint,
    part bigint,
    body bytea NOT NULL,
    PRIMARY KEY (index, part)
);

-- Ciphertext does not compress.
ALTER TABLE crash_log ALTER body SET STORAGE EXTERNAL;
ALTER TABLE crash_snapshot_parts ALTER body SET STORAGE EXTERNAL;

CREATE TABLE crash_nodes (
    name text PRIMARY KEY,
    process bigint NOT NULL,
    version text NOT NULL,
    is_leader boolean NOT NULL,
    is_caught_up boolean NOT NULL,
    applied_index bigint NOT NULL,
    seen_at timestamptz NOT NULL
);

-- Written only so that a commit has to wait for the synchronous standby.
CREATE TABLE crash_sync_points (
    slot bigint PRIMARY KEY,
    write_count bigint NOT NULL
);
