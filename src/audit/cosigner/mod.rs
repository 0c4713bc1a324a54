//! Co-signed chains: their signatures, and the co-signer's public log.

mod batch;
mod chain_log;
mod cosigner_audit;
mod log;
mod log_checks;
mod signatures;

pub use cosigner_audit::CosignerAudit;
pub use log::LogSummary;
pub use log_checks::AuditedHistory;
