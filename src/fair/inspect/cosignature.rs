//! A co-signed Crash record's salt and, if its chain's commitment stands beside it, its signature.

use super::error::Error;
use super::fields::{self, Fields};
use super::finding::Finding;
use super::options::Options;
use super::report::Report;
use crate::fair::check::{CheckName, State};
use crate::fair::cosignature::{Cosignature, build_message, derive_round_salt, verify_signature};
use crate::fair::hash::Hash;
use crate::fair::json::Json;

const NO_KEY: &str = "The co-signer's key is in the chain's commitment.";
const NO_KEY_NOTE: &str = "The co-signature was not verified. Run `audit`, or pass {\"record\": ..., \
    \"chain\": ...} with the chain's entry of /api/chains.";

/// Adds nothing for a record of a chain that has no co-signer.
pub fn add_checks(
    record: Fields,
    salt: &str,
    options: Options,
    report: &mut Report,
) -> Result<(), Error> {
    let signature: Option<Cosignature> = record.get_optional("cosignature", fields::parse_hex)?;
    if let Some(signature) = &signature {
        let derived = derive_round_salt(signature);
        if options.explain {
            report.add_step("Salt: SHA-256 of the co-signature's bytes", &derived);
        }
        let (recorded, derived) = (Json::Text(salt.into()), Json::Text(derived.into()));
        report
            .add_check(CheckName::Salt, Finding::compare_value("salt", Some(&recorded), &derived));
    }
    let chain = Fields::new(record.entry.get("chain").unwrap_or(&Json::Null));
    let Some(cosigner) = chain.get("cosigner") else {
        if signature.is_some() {
            report.add_check(CheckName::Cosignature, Finding::missing(NO_KEY).optional_if(true));
            report.notes.push(NO_KEY_NOTE.into());
        }
        return Ok(());
    };
    let key = Fields::new(cosigner).get_required("publicKey", fields::parse_hex)?;
    let terminating_hash: Hash = chain.get_required("terminatingHash", fields::parse_hash)?;
    let chain_salt = chain.get_required("salt", fields::parse_text)?;
    let index = record.get_required("index", fields::parse_integer)?;
    let chain_id = &terminating_hash.to_string()[..16];
    if record.get("chainId").is_some_and(|stated| stated.as_str() != Some(chain_id)) {
        return Err(Error::invalid_field(
            "chain",
            "is not the chain that the record's chainId names",
        ));
    }
    let message =
        u32::try_from(index).map(|index| build_message(&terminating_hash, index, chain_salt));
    if options.explain
        && let Ok(message) = &message
    {
        report.add_step("The co-signed message", format!("{message:?}"));
    }
    let finding = match (signature, message) {
        (None, _) => Finding::missing("The record has no cosignature."),
        (Some(signature), Ok(message)) if verify_signature(&key, &message, &signature) => {
            Finding::new(State::Matches, format!("Signed by {key}."))
        }
        _ => Finding::mismatch(format!(
            "cosignature: {key} did not sign game {index} of this chain."
        )),
    };
    report.add_check(CheckName::Cosignature, finding);
    Ok(())
}
