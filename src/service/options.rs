//! The settings that the writer needs.

use crate::domain::policy::{Mode, Policy};
use crate::domain::rules::Rules;
use crate::domain::signed::Document;
use crate::engine::EngineOptions;

#[derive(Debug, Clone)]
pub struct WriterOptions {
    pub mode: Mode,
    pub policy: Policy,
    /// For the rounds that have not opened yet.
    pub rules: Document<Rules>,
    /// Of the chains that the server creates by itself.
    pub chain_length: u32,
    pub beacon_delay_ms: u64,
    /// For real money, a longer forward gap in the wall clock starts a hold.
    pub max_clock_gap_ms: u64,
    pub cosigner: Option<CosignerOptions>,
}

#[derive(Debug, Clone)]
pub struct CosignerOptions {
    pub url: String,
    pub timeout_ms: u64,
}

impl WriterOptions {
    pub fn to_engine_options(&self) -> EngineOptions {
        let max_clock_gap_ms = (self.mode == Mode::Real).then_some(self.max_clock_gap_ms);
        let cosignature_timeout_ms = self.cosigner.as_ref().map(|cosigner| cosigner.timeout_ms);
        EngineOptions { policy: self.policy, max_clock_gap_ms, cosignature_timeout_ms }
    }
}
