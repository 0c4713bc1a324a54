//! What the co-signers' logs show about a whole history.

use super::chain_log::{CLOCK_TOLERANCE_MS, ChainLog, Release, RoundCount};
use super::log::CosignerLog;
use crate::audit::findings::Findings;
use crate::audit::hash_chain::ChainSegment;
use crate::audit::key_trust::KeyTrust;
use crate::audit::signed_statements::SignedStatements;
use crate::audit::summary::HistorySummary;
use crate::audit::text::{format_count, format_time};
use crate::domain::chain::{Chain, ChainId, Retirement, RetirementReason};
use crate::domain::record::RoundStatus;

pub struct AuditedHistory<'a> {
    pub summary: &'a HistorySummary,
    pub segments: &'a [ChainSegment],
    pub statements: Option<&'a SignedStatements>,
    pub key_trust: &'a KeyTrust,
    /// When a live server was last asked for its rounds.
    pub requested_at: Option<u64>,
}

pub fn check_logs(logs: &[CosignerLog], history: &AuditedHistory, findings: &mut Findings) {
    for chain in history.statements.iter().flat_map(|statements| &statements.chains) {
        check_cosigner_key(chain, logs, findings);
    }
    for log in logs {
        let url = &log.url;
        if let Some(error) = &log.read_error {
            findings.add_missing(format!("The co-signer's log was not read to its end: {error}."));
        }
        for (&id, chain_log) in &log.chains {
            findings.append(&chain_log.findings);
            history.check_chain(id, chain_log, findings);
        }
        match log.build_summary().confirmed_count {
            0 => findings.add_missing(format!(
                "The log of {url} confirms no sealed record of this history."
            )),
            count => findings.add_proof(format!(
                "The log of {url} shows that the signature of {} was released only against the \
                 bets in its record.",
                format_count(count, "round")
            )),
        }
    }
}

/// Anybody can write a reputable co-signer's URL beside a key of their own.
fn check_cosigner_key(chain: &Chain, logs: &[CosignerLog], findings: &mut Findings) {
    let Some(cosigner) = &chain.commitment.cosigner else { return };
    let (id, url, key) = (chain.commitment.chain_id, &cosigner.url, cosigner.public_key);
    if logs.iter().any(|log| log.identity.public_key == key) {
        return;
    }
    if logs.iter().any(|log| log.url == *url) {
        let reason =
            format!("chain {id}: key swap: co-signer {url} does not have the committed key {key}");
        findings.add_fault(chain.first_round, reason);
    } else if logs.is_empty() {
        findings.add_assumption(format!(
            "That the committed key is that of {url}, and that the server asked for each signature \
             once, after sealing the bets, and played it. Pass the co-signer's URL as --cosigner."
        ));
    } else if chain.played > 0 || chain.retirement.is_some() {
        findings.add_missing(format!(
            "Chain {id} names a key that no co-signer of --cosigner has. Its commitment gives the \
             URL {url}."
        ));
    }
}

/// "2 rounds, first round 7". `None` if there is none.
fn describe_rounds(rounds: RoundCount) -> Option<String> {
    Some(format!("{}, first round {}", format_count(rounds.count, "round"), rounds.first_round?))
}

impl AuditedHistory<'_> {
    fn check_chain(&self, id: ChainId, log: &ChainLog, findings: &mut Findings) {
        if let Some(rounds) = describe_rounds(log.count_unconfirmed()) {
            findings.add_missing(format!("The co-signer's log has no release for {rounds}."));
        }
        let Some((commitment, salt)) = &log.registration else { return };
        let chain = self.statements.and_then(|statements| statements.get_chain(id));
        let segment = self.segments.iter().find(|segment| segment.chain_id == id.to_hex().as_str());
        // A co-signer may also serve other operators.
        if chain.is_none()
            && segment.is_none()
            && !self.key_trust.is_trusted(commitment.seal.signer)
        {
            return;
        }
        let is_other_listing = chain.is_some_and(|chain| {
            chain.commitment != commitment.body
                || chain.salt.as_ref().is_some_and(|listed| listed != salt)
        });
        let terminating_hash = segment.and_then(|segment| segment.terminating_hash);
        if is_other_listing
            || terminating_hash.is_some_and(|hash| hash != commitment.terminating_hash)
        {
            let reason = format!("chain {id}: the co-signer was given another commitment or salt");
            findings.add_fault(segment.map(|segment| segment.first_round), reason);
        }
        let retirement = chain.and_then(|chain| chain.retirement.as_deref());
        let played =
            retirement.map_or(0, |retirement| retirement.played).max(log.last_recorded_index);
        self.check_requests(log, played, findings);
        let unplayed = log.releases.get(played as usize..).unwrap_or_default();
        match retirement {
            Some(retirement) => self.check_retirement(retirement, unplayed, findings),
            None => self.check_unplayed(id, chain.is_some(), unplayed, findings),
        }
    }

    /// Reports the unusual requests for the first `played` games.
    fn check_requests(&self, log: &ChainLog, played: u32, findings: &mut Findings) {
        for &(index, signer) in &log.conflicts {
            if index <= played && self.key_trust.is_trusted(signer) {
                let reason = format!(
                    "the server asked twice: the co-signer refused a second `started` for game \
                     {index}, which key {signer} sealed"
                );
                findings.add_fault(log.releases[index as usize - 1].round, reason);
            }
        }
        if let Some(rounds) = describe_rounds(log.released_early) {
            findings.add_missing(format!(
                "The co-signer dates the signature of {rounds}, over a minute before startedAt. \
                 The server asked early, or one of the two clocks is wrong."
            ));
        }
        if let Some(rounds) = describe_rounds(log.released_to_other_key) {
            findings.add_missing(format!(
                "The co-signer released the signature of {rounds}, against other bets, which the \
                 record's key did not seal. The server asked early, or the log is wrong."
            ));
        }
        if let Some(rounds) = describe_rounds(log.repeated_after_reveal) {
            findings.add_missing(format!(
                "The server asked again for the signature of {rounds}, after it had closed that \
                 round. It was rolled back, and the first record may have been another."
            ));
        }
        if let Some(rounds) = describe_rounds(log.refused) {
            findings.add_assumption(format!(
                "That a rollback or a copy, and not a stolen token, explains the second request \
                 that the co-signer refused for {rounds}."
            ));
        }
        if let Some(rounds) = describe_rounds(log.released_before_timeout) {
            findings.add_assumption(format!(
                "That a restart or a lost response prevented take-off in {rounds}: the co-signer \
                 had released the signature in time. The bias test of interruptions covers them."
            ));
        }
        let mut repeated = RoundCount::default();
        (log.releases.iter())
            .filter(|release| release.is_repeated && release.status == Some(RoundStatus::Crashed))
            .for_each(|release| repeated.add_round(release.round));
        if let Some(rounds) = describe_rounds(repeated) {
            findings.add_assumption(format!(
                "That a lost response, and not somebody with the server's disk, caused the repeated \
                 release in {rounds}, which no interruption explains."
            ));
        }
    }

    /// `unplayed` are the releases after the last record of a chain that has no retirement.
    fn check_unplayed(
        &self,
        id: ChainId,
        is_listed: bool,
        unplayed: &[Release],
        findings: &mut Findings,
    ) {
        let audited = self.summary.first_round.unwrap_or(0)..=self.summary.last_round.unwrap_or(0);
        let hidden = unplayed.iter().find(|release| audited.contains(&release.round));
        let later = unplayed.iter().find(|release| release.round > *audited.end());
        match (hidden, later) {
            (Some(release), _) if is_listed && self.is_operators_request(release) => findings.add_fault(
                release.round,
                format!("hidden signature: the server was given one for this round on chain {id}, and neither played it nor retired that chain"),
            ),
            (Some(Release { round, .. }), _) => findings.add_missing(format!(
                "The server was given a signature for round {round} on chain {id}. The history has \
                 neither its record nor that chain's retirement."
            )),
            (None, Some(release)) if self.is_overdue(release) => findings.add_missing(format!(
                "The server was given the signature of round {} at {}, and still serves no record \
                 of it.",
                release.round,
                format_time(release.released_at)
            )),
            (None, Some(Release { round, .. })) => findings.add_assumption(format!(
                "That the server plays the signatures that it was given from round {round} on. The \
                 history ends before them."
            )),
            (None, None) => {}
        }
    }

    fn is_operators_request(&self, release: &Release) -> bool {
        release.signer.is_some_and(|signer| self.key_trust.is_trusted(signer))
    }

    /// Whether even the longest flight would have ended when a live server was asked.
    fn is_overdue(&self, release: &Release) -> bool {
        let rules = self.statements.and_then(|statements| statements.get_rules(release.round));
        rules.zip(self.requested_at).is_some_and(|(rules, requested_at)| {
            let flight_ms = rules.curve.find_first_time_above(rules.notice.rules.max_multiplier);
            requested_at.saturating_sub(release.released_at)
                > flight_ms.saturating_add(CLOCK_TOLERANCE_MS)
        })
    }

    fn check_retirement(
        &self,
        retirement: &Retirement,
        unplayed: &[Release],
        findings: &mut Findings,
    ) {
        let Retirement { chain_id: id, reason, .. } = retirement;
        match unplayed.first() {
            None => findings.add_proof(format!(
                "The co-signer's log has no signature of retired chain {id} that was not played."
            )),
            // A request that was delayed on its way can arrive after the retirement.
            Some(release @ Release { round, released_at, .. })
                if *reason == RetirementReason::Withdrawn
                    && *released_at <= retirement.retired_at
                    && self.is_operators_request(release) =>
            {
                let reason = format!(
                    "voided with a known outcome: the co-signer released its signature at \
                 {released_at}, and chain {id} was withdrawn without playing it"
                );
                findings.add_fault(*round, reason);
            }
            // An operator can stage a loss of data, so the reason does not replace the records.
            Some(Release { round, .. }) => findings.add_missing(format!(
                "The signature of {}, first round {round}, was released but has no record, because \
             chain {id} was retired as {reason}. The operator may have known those outcomes.",
                format_count(unplayed.len() as u64, "round")
            )),
        }
    }
}
