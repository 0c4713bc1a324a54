//! Receipts for Dice bets. The public record has no Dice bets, so they are checked by themselves.

use std::collections::HashMap;

use crate::audit::findings::Findings;
use crate::audit::key_trust::KeyTrust;
use crate::audit::payout::compute_dice_win;
use crate::audit::text::format_count;
use crate::fair::hash::Hash;
use crate::fair::signing::PublicKey;

pub struct DiceReceipt {
    /// `None` if the signature is invalid.
    signer: Option<PublicKey>,
    entry: String,
    bet_id: u64,
    commitment: Hash,
    nonce: u64,
    stake: u64,
    /// In hundredths.
    target: u64,
    is_over: bool,
    payout: u64,
}

impl DiceReceipt {
    /// Parses `game=dice bet=B commitment=C nonce=N currency=C stake=S target=T side=S payout=P`.
    pub fn parse(entry: &str, signer: Option<PublicKey>) -> Option<Self> {
        let mut fields = entry.strip_prefix("game=dice ")?.split(' ');
        let mut read_field = |prefix| fields.next()?.strip_prefix(prefix);
        let bet_id = read_field("bet=")?.parse().ok()?;
        let commitment = read_field("commitment=")?.parse().ok()?;
        let nonce = read_field("nonce=")?.parse().ok()?;
        read_field("currency=")?;
        let stake = read_field("stake=")?.parse().ok()?;
        let target = read_field("target=")?.parse().ok()?;
        let is_over = match read_field("side=")? {
            "over" => true,
            "under" => false,
            _ => return None,
        };
        let payout = read_field("payout=")?.parse().ok()?;
        let entry = entry.to_owned();
        Some(Self { signer, entry, bet_id, commitment, nonce, stake, target, is_over, payout })
    }

    fn check_payout(&self) -> Result<(), String> {
        let Self { stake, target, payout, .. } = *self;
        match compute_dice_win(stake, target, self.is_over) {
            None => Err(format!("has target {target}, expected 200 to 9800")),
            Some(win) if payout != 0 && u128::from(payout) != win => {
                Err(format!("has payout {payout}, expected 0 for a loss or {win} for a win"))
            }
            Some(_) => Ok(()),
        }
    }
}

/// Checks each signature, signer and payout, and that no nonce of a seed is used by two bets.
pub fn check_dice_receipts(
    receipts: &[DiceReceipt],
    key_trust: &KeyTrust,
    findings: &mut Findings,
) {
    let mut receipts_by_nonce = HashMap::new();
    for receipt in receipts {
        let name = format!("the receipt for Dice bet {}", receipt.bet_id);
        match receipt.signer {
            None => {
                findings.add_fault(None, format!("{name} has a bad seal, so it proves nothing"))
            }
            Some(signer) if !key_trust.is_trusted(signer) => findings.add_missing(format!(
                "The signer of {name}, {signer}, is not a trusted key of this history."
            )),
            Some(_) => {
                if let Err(cause) = receipt.check_payout() {
                    findings.add_fault(None, format!("{name} {cause}"));
                }
                let key @ (commitment, nonce) = (receipt.commitment, receipt.nonce);
                let first = receipts_by_nonce.entry(key).or_insert(receipt);
                if first.entry != receipt.entry {
                    let reason = format!(
                        "{name} uses nonce {nonce} of seed {commitment}, as does a different \
                         receipt for Dice bet {}",
                        first.bet_id
                    );
                    findings.add_fault(None, reason);
                }
            }
        }
    }
    if !receipts_by_nonce.is_empty() {
        findings.add_proof(format!(
            "The operator's key signed the terms of {}, and each payout is 0 or the exact win.",
            format_count(receipts_by_nonce.len() as u64, "Dice bet")
        ));
        findings.add_assumption(
            "Which Dice bets won. Rolls are not in the public record: check the list of each \
             revealed seed with `verify`.",
        );
    }
}
