//! Receives a history in order, one round at a time, and runs every check on it.

use super::bet_list::{BetList, MAX_BETS};
use super::bias_tests::{BiasTest, BiasTests};
use super::client_evidence::ClientEvidence;
use super::continuity;
use super::cosigner::{AuditedHistory, CosignerAudit};
use super::distribution::EndpointDistribution;
use super::error::AuditError;
use super::findings::Findings;
use super::hash_chain::HashChainChecker;
use super::key_trust::KeyTrust;
use super::missing_bets::MissingBets;
use super::parser::Item;
use super::replay::RoundReplay;
use super::report::AuditReport;
use super::returns::Returns;
use super::round::Round;
use super::signed_record::SignedRecord;
use super::signed_statements::{Listing, SignedStatements};
use super::summary::{Depth, HistorySummary};
use super::text::format_count;
use crate::domain::crash::bet::Bet;
use crate::domain::record::{Record, RoundStatus};
use crate::fair::hash::Hash;
use crate::fair::signing::PublicKey;
use crate::fair::status::Status;

const MAX_STATEMENTS: usize = 200_000;
const MAX_REFETCH_ROUNDS: usize = 100_000;

pub struct AuditOptions {
    /// A terminating hash or game hash that the links must reach.
    pub anchor: Option<Hash>,
    /// Keys that the user obtained from the operator.
    pub trusted_keys: Vec<PublicKey>,
    pub client_evidence: ClientEvidence,
    /// Whether to keep rounds whose bets are missing, so that a later poll can fetch them.
    pub refetch_missing_bets: bool,
}

#[derive(Default)]
pub struct Auditor {
    pub(super) findings: Findings,
    pub(super) client_evidence: ClientEvidence,
    pub(super) statements: Option<SignedStatements>,
    pub(super) summary: HistorySummary,
    pub(super) missing_bets: MissingBets,
    /// When a live server was last asked for its rounds.
    pub(super) requested_at: Option<u64>,
    cosigners: CosignerAudit,
    /// `None` at the start and after an invalid record.
    pub(super) latest_round: Option<Round>,
    /// Whether the bets of `latest_round` are still to be checked.
    is_awaiting_bets: bool,
    bet_list: Option<BetList>,
    /// The chains and notices at the start of a file.
    file_listing: Listing,
    /// Whether the source is a server or a full export, which must supply everything.
    expects_full_depth: bool,
    key_trust: KeyTrust,
    hash_chains: HashChainChecker,
    distribution: EndpointDistribution,
    bias_tests: BiasTests,
    returns: Returns,
}

impl Auditor {
    pub fn new(options: AuditOptions) -> Self {
        let queue_capacity = if options.refetch_missing_bets { MAX_REFETCH_ROUNDS } else { 0 };
        Self {
            hash_chains: HashChainChecker::new(options.anchor),
            key_trust: KeyTrust::new(options.trusted_keys),
            client_evidence: options.client_evidence,
            missing_bets: MissingBets::new(queue_capacity),
            ..Self::default()
        }
    }

    /// Reads the log of the co-signer at `url`. Call it before adding the first round.
    pub async fn add_cosigner(&mut self, url: &str) -> Result<(), AuditError> {
        self.cosigners.add_log(url).await
    }

    /// Reads the entries that the co-signers' logs gained while the rounds so far were read.
    pub async fn update_cosigner_logs(&mut self) {
        self.cosigners.update_logs().await;
    }

    pub fn has_unread_cosigner_log(&self) -> bool {
        self.cosigners.has_unread_log()
    }

    /// Verifies the co-signatures that do not fill a batch.
    pub(super) fn verify_cosignatures(&mut self) {
        self.cosigners.signatures.verify_queue(&mut self.findings);
    }

    pub fn count_rounds(&self) -> u64 {
        self.summary.round_count
    }

    pub fn count_rounds_without_bets(&self) -> u64 {
        self.missing_bets.count_rounds()
    }

    /// The keys that no earlier key announced and that `trusted_keys` does not name.
    pub fn get_untrusted_keys(&self) -> Vec<PublicKey> {
        self.key_trust.get_untrusted_keys()
    }

    pub(super) fn add_item(&mut self, item: Item) -> Result<(), AuditError> {
        match item {
            Item::Round(round) if round.errors.is_empty() => self.add_round(round)?,
            Item::Round(round) => self.add_invalid_record(Some(round.number), round.errors),
            Item::InvalidRecord { round, reason } => self.add_invalid_record(round, [reason]),
            Item::Bets(bet_list) => self.add_bets(bet_list)?,
            Item::Chain(chain) => self.get_file_listing()?.chains.push(chain),
            Item::Notice(notice) => self.get_file_listing()?.notices.push(notice),
        }
        Ok(())
    }

    fn get_file_listing(&mut self) -> Result<&mut Listing, AuditError> {
        if self.summary.round_count > 0 {
            Err(AuditError::Input("chains and notices must come before the first record".into()))
        } else if self.file_listing.count_statements() == MAX_STATEMENTS {
            Err(AuditError::Input(format!("the limit is {MAX_STATEMENTS} chains and notices")))
        } else {
            Ok(&mut self.file_listing)
        }
    }

    /// Sets the chains and notices that the following rounds are checked against.
    pub(super) fn update_statements(&mut self, listing: &Listing) {
        self.expects_full_depth = true;
        if !listing.chains.is_empty() && !listing.notices.is_empty() {
            let statements = self.statements.get_or_insert_default();
            statements.replace_from_listing(listing, &mut self.findings);
            self.key_trust.add_notices(&statements.notices);
        }
    }

    fn add_round(&mut self, round: Round) -> Result<(), AuditError> {
        self.finish_round();
        let previous = self.latest_round.as_ref();
        self.hash_chains.check_round(
            previous,
            &round,
            self.statements.as_ref(),
            &mut self.findings,
        )?;
        if previous.is_some_and(|previous| previous.signed.is_some() != round.signed.is_some()) {
            let reason = "sealed and unsealed records are mixed: seals were stripped";
            self.findings.add_fault(round.number, reason);
        }
        if let Some(signed) = &round.signed {
            self.check_signed_record(&round, signed);
            self.is_awaiting_bets = true;
        }
        self.cosigners.add_round(&round, self.statements.as_ref(), &mut self.findings);
        self.distribution.add_round(&round);
        self.bias_tests.add_round(&round);
        self.summary.add_round(&round);
        self.latest_round = Some(round);
        Ok(())
    }

    fn check_signed_record(&mut self, round: &Round, signed: &SignedRecord) {
        let (record, findings) = (&signed.record, &mut self.findings);
        let previous = self.latest_round.as_ref().and_then(|previous| previous.signed.as_deref());
        continuity::check_record(previous, record, findings);
        let previous = previous.map(|previous| &previous.record);
        let has_notices = self.statements.is_some();
        self.key_trust.add_record_signer(round.number, signed.seal.signer, has_notices);
        if let Some(statements) = &self.statements {
            if self.summary.round_count == 0 {
                continuity::check_first_record(record, statements, findings);
            }
            continuity::check_commitment(previous, record, statements, findings);
            continuity::check_notice(signed, round.endpoint, statements, findings);
            if round.status == RoundStatus::Interrupted
                && let Some(rules) = statements.get_rules(round.number)
            {
                self.bias_tests.add_interruption(round, record.flight_ms, rules);
            }
        } else if let Some(previous) = previous {
            continuity::check_unlisted_next_chain(previous, record, findings);
        }
    }

    /// An invalid record is not compared with its neighbours, so one change faults only one round.
    fn add_invalid_record(
        &mut self,
        stated_number: Option<u64>,
        reasons: impl IntoIterator<Item = String>,
    ) {
        self.finish_round();
        // The stated number may be the changed member, so it is used only after lost rounds.
        let expected_number = self.summary.last_round.map(|last| last.saturating_add(1));
        let number = if let (Some(expected), Some(stated)) = (expected_number, stated_number)
            && let Some(statements) = &self.statements
            && expected < stated
            && statements.are_rounds_lost(expected, stated - 1)
        {
            stated_number
        } else {
            expected_number.or(stated_number)
        };
        reasons.into_iter().for_each(|reason| self.findings.add_fault(number, reason));
        self.summary.add_invalid_record(number);
        self.latest_round = None;
    }

    fn add_bets(&mut self, page: BetList) -> Result<(), AuditError> {
        self.expects_full_depth = true;
        match (&self.latest_round, &mut self.bet_list) {
            (None, _) if self.summary.round_count > 0 => {}
            (Some(latest), _) if latest.number == page.round && !self.is_awaiting_bets => {}
            (Some(latest), None) if latest.number == page.round => self.bet_list = Some(page),
            (_, Some(list)) if list.round == page.round => list.append(page),
            _ => {
                self.findings.add_fault(page.round, "a list of its bets does not follow its record")
            }
        }
        match self.bet_list.as_ref().filter(|list| list.bets.len() > MAX_BETS) {
            Some(list) => {
                Err(AuditError::Input(format!("round {}: over {MAX_BETS} bets", list.round)))
            }
            None => Ok(()),
        }
    }

    /// Checks the bets of the latest round, of which no further page follows.
    pub(super) fn finish_round(&mut self) {
        if self.summary.round_count == 0 && self.file_listing.count_statements() > 0 {
            let listing = std::mem::take(&mut self.file_listing);
            self.update_statements(&listing);
        }
        if std::mem::take(&mut self.is_awaiting_bets)
            && let Some(round) = self.latest_round.take()
        {
            let bet_list = self.bet_list.take();
            self.check_bets(&round, bet_list);
            self.latest_round = Some(round);
        }
    }

    /// Adds `round` to `missing_bets` if `bet_list` is absent or truncated.
    pub(super) fn check_bets(&mut self, round: &Round, bet_list: Option<BetList>) {
        let Some(signed) = &round.signed else { return };
        let record = &signed.record;
        let bet_list = bet_list.or_else(|| (record.bet_count == 0).then(BetList::default));
        let bet_list = bet_list.filter(|list| !list.is_truncated(record));
        let mut verified_bets = None;
        match bet_list.map(|list| list.verify_roots(record)) {
            None => self.missing_bets.add_round(round),
            Some(Err(reason)) => self.findings.add_fault(record.round, reason),
            Some(Ok(bets)) => self.replay_bets(round, record, verified_bets.insert(bets)),
        }
        let (bets, findings) = (verified_bets.as_deref(), &mut self.findings);
        self.client_evidence.check_round(signed, bets, &self.key_trust, findings);
    }

    fn replay_bets(&mut self, round: &Round, record: &Record, bets: &[Bet]) {
        let statements = self.statements.as_ref();
        let Some(rules) = statements.and_then(|statements| statements.get_rules(round.number))
        else {
            return;
        };
        let replay = RoundReplay::new(record, rules, round.endpoint);
        let previous_fault_count = self.findings.fault_count;
        replay.check_bets(bets, &mut self.findings);
        self.summary.replayed_bet_count += bets.len() as u64;
        if self.findings.fault_count == previous_fault_count {
            self.bias_tests.add_bets(round, bets);
            self.returns.add_round(round.number, bets, replay.final_multiplier, record.house_edge);
        }
    }

    /// Whether a fault has been found, including a failed bias test.
    pub(super) fn has_fault(&self) -> bool {
        let mut log_findings = Findings::default();
        self.add_cosigner_conclusions(&mut log_findings);
        self.findings.fault_count + log_findings.fault_count > 0
            || self.get_bias_tests().iter().any(BiasTest::is_significant)
    }

    fn add_cosigner_conclusions(&self, findings: &mut Findings) {
        let history = AuditedHistory {
            summary: &self.summary,
            segments: &self.hash_chains.segments,
            statements: self.statements.as_ref(),
            key_trust: &self.key_trust,
            requested_at: self.requested_at,
        };
        self.cosigners.add_conclusions(&history, findings);
    }

    fn get_bias_tests(&self) -> Vec<BiasTest> {
        let mut chains = self.statements.iter().flat_map(|statements| &statements.chains);
        let has_retirement = chains.any(|chain| chain.retirement.is_some());
        let could_select_chains = has_retirement || self.hash_chains.segments.len() > 1;
        self.bias_tests.get_applicable_tests(self.statements.is_some(), could_select_chains)
    }

    /// The report on all items added so far.
    pub fn build_report(&self) -> AuditReport {
        let (summary, statements) = (&self.summary, self.statements.as_ref());
        let depth = match (summary.signed_count, statements, self.missing_bets.count_rounds()) {
            (0, ..) => Depth::Links,
            (_, Some(_), 0) => Depth::Full,
            _ => Depth::Seals,
        };
        // Conclusions about the whole history come first.
        let mut findings = Findings::default();
        self.key_trust.add_conclusions(&mut findings);
        summary.add_conclusions(depth, self.hash_chains.salts.has_constant_salts(), &mut findings);
        findings.append(&self.findings);
        if self.expects_full_depth {
            self.add_missing_evidence(&mut findings);
        }
        // An invalid record leaves a gap, which these checks would report as further faults.
        if summary.invalid_count == 0 {
            self.hash_chains.add_conclusions(statements.is_some(), &mut findings);
            if let Some(statements) = statements {
                continuity::check_chain_order(
                    &self.hash_chains.segments,
                    statements,
                    &mut findings,
                );
            }
            self.add_cosigner_conclusions(&mut findings);
            self.client_evidence.add_conclusions(statements, &self.key_trust, &mut findings);
        }
        if let Some(statements) = statements {
            statements.add_conclusions(&mut findings);
        }
        let bias_tests = self.get_bias_tests();
        bias_tests.iter().for_each(|test| test.add_conclusions(&mut findings));
        let status = findings.get_status();
        // One fault can mask others, so a history with a fault proves nothing.
        if status == Status::Mismatch {
            findings.proved = Default::default();
        }
        let mut segments = self.hash_chains.segments.clone();
        for segment in &mut segments {
            segment.cosigner = self.cosigners.find_cosigner(&segment.chain_id, statements);
        }
        AuditReport {
            status,
            depth,
            summary: summary.clone(),
            untrusted_keys: self.get_untrusted_keys(),
            findings,
            segments,
            cosignatures_verified: self.cosigners.signatures.verified_count,
            cosigner_logs: self.cosigners.summarize_logs(),
            listed_chains: statements.map(|listed| listed.chains.clone()).unwrap_or_default(),
            endpoints: self.distribution.get_bins(),
            returns: self.returns.clone(),
            bias_tests,
        }
    }

    fn add_missing_evidence(&self, findings: &mut Findings) {
        if self.statements.is_none() {
            findings
                .add_missing("The chains or the notices are missing, so no bet could be replayed.");
        }
        if self.summary.signed_count + self.summary.invalid_count < self.summary.round_count {
            findings
                .add_missing("Records have no seal, which a server or a full export must have.");
        }
        if let Some(first_round) = self.missing_bets.get_first_round() {
            findings.add_missing(format!(
                "The bets of {} are missing, first those of round {first_round}.",
                format_count(self.missing_bets.count_rounds(), "round")
            ));
        }
    }
}
