//! Restarts, storage faults, backups and stale data.

mod backups;
mod failed_close;
mod hold;
mod kills;
mod rollback_detection;
mod shutdown;
mod stale_data;
mod storage_faults;
mod write_ahead_log;
