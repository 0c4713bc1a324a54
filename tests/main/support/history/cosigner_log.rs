//! The public log of a synthetic history's co-signer.

use crash_server::domain::signed::Sealed;
use crash_server::fair::cosignature::CosignerKey;
use crash_server::fair::signing::SigningKey;
use crash_server::protocol::cosigner::{CosignerIdentity, LogEntry, LogEvent};
use serde_json::{Value, json};

use super::round::Round;

pub fn create_cosigner_key(number: u8) -> CosignerKey {
    CosignerKey::from_seed(&[number; 32])
}

fn create_log_key() -> SigningKey {
    SigningKey::from_seed(&[3; 32])
}

/// The log of the co-signer with key 1.
#[derive(Clone, Default)]
pub struct CosignerLog {
    pub entries: Vec<LogEntry>,
}

impl CosignerLog {
    pub fn get_identity() -> CosignerIdentity {
        let public_key = create_cosigner_key(1).public_key();
        CosignerIdentity { public_key, log_key: create_log_key().public_key() }
    }

    /// Appends an entry about the game of `round`, dated when its bets were sealed.
    pub fn add_entry(&mut self, round: &Round, event: LogEvent) {
        let (number, record) = (self.entries.len() as u64 + 1, &round.record);
        let (at, chain_id, index) = (record.started_at, record.chain_id, record.index);
        self.entries.push(LogEntry { number, at, chain_id, index, event });
    }

    pub fn publish(&self) -> Vec<Value> {
        self.entries
            .iter()
            .map(|entry| json!(Sealed::new(entry.clone(), &create_log_key())))
            .collect()
    }
}
