//! Passes each co-signed round to the signature check and to its co-signer's log.

use super::log::{CosignerLog, LogSummary};
use super::log_checks::{AuditedHistory, check_logs};
use super::signatures::CosignatureChecker;
use crate::audit::error::AuditError;
use crate::audit::findings::Findings;
use crate::audit::round::Round;
use crate::audit::signed_statements::SignedStatements;
use crate::domain::chain::{ChainCosigner, Commitment};
use crate::domain::signed::Document;

#[derive(Default)]
pub struct CosignerAudit {
    pub signatures: CosignatureChecker,
    logs: Vec<CosignerLog>,
}

impl CosignerAudit {
    pub async fn add_log(&mut self, url: &str) -> Result<(), AuditError> {
        self.logs.push(CosignerLog::fetch(url).await?);
        Ok(())
    }

    pub async fn update_logs(&mut self) {
        for log in &mut self.logs {
            log.fetch_new_entries().await;
        }
    }

    pub fn has_unread_log(&self) -> bool {
        self.logs.iter().any(|log| log.read_error.is_some())
    }

    pub fn add_round(
        &mut self,
        round: &Round,
        statements: Option<&SignedStatements>,
        findings: &mut Findings,
    ) {
        if round.cosignature.is_none() {
            return;
        }
        let chain = self.find_chain(&round.chain.chain_id, statements);
        let chain = chain.as_ref().map(|(commitment, salt)| (&**commitment, salt.as_str()));
        self.signatures.add_round(round, chain, findings);
        if let Some((commitment, _)) = chain {
            let chain_logs = self.logs.iter_mut().filter_map(|log| log.get_chain_log(commitment));
            chain_logs.for_each(|chain_log| chain_log.add_round(round));
        }
    }

    /// A chain's commitment and salt. A plain export has neither, so a log can supply them.
    fn find_chain(
        &self,
        id: &str,
        statements: Option<&SignedStatements>,
    ) -> Option<(Document<Commitment>, String)> {
        let id = id.parse().ok()?;
        let Some(statements) = statements else {
            return self.logs.iter().find_map(|log| log.get_registration(id));
        };
        let chain = statements.get_chain(id)?;
        Some((chain.commitment.clone(), chain.salt.clone()?))
    }

    pub fn find_cosigner(
        &self,
        chain_id: &str,
        statements: Option<&SignedStatements>,
    ) -> Option<ChainCosigner> {
        self.find_chain(chain_id, statements)?.0.cosigner.clone()
    }

    pub fn summarize_logs(&self) -> Vec<LogSummary> {
        self.logs.iter().map(CosignerLog::build_summary).collect()
    }

    pub fn add_conclusions(&self, history: &AuditedHistory, findings: &mut Findings) {
        self.signatures.add_conclusions(findings);
        check_logs(&self.logs, history, findings);
    }
}
