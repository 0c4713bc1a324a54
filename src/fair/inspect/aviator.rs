//! Aviator rounds.

use super::error::{Code, Error};
use super::fields::{self, Fields};
use super::finding::Finding;
use super::lenient;
use super::options::Options;
use super::report::{Kind, Report};
use crate::fair::aviator::{self, SCHEME};
use crate::fair::check::CheckName;
use crate::fair::endpoint;
use crate::fair::hash::sha256;
use crate::fair::json::Json;

/// An alternative to `playerSeeds`, for the columns of a CSV file.
const SEED_FIELDS: [&str; 3] = ["playerSeed1", "playerSeed2", "playerSeed3"];

const UNCONFIRMED_STEP: &str =
    "Aviator's step from the seeds to the digest has not been confirmed on a real round.";

pub fn has_player_seeds(record: Fields) -> bool {
    record.has_member("playerSeeds") || record.has_member(SEED_FIELDS[0])
}

/// For a record with player seeds that names no scheme.
pub fn suggest_scheme(record: Fields, options: Options) -> Result<Report, Error> {
    inspect_record(record, options)?.into_suggestion(SCHEME).ok_or_else(|| {
        let message = "the record has `playerSeeds` and names no scheme; for Aviator, pass \
                       --scheme aviator";
        Error::new(Code::UnknownRecord, message)
    })
}

pub fn inspect_record(record: Fields, options: Options) -> Result<Report, Error> {
    lenient::get_server_seed(record)?;
    let server_seed = record.get_required("serverSeed", fields::parse_text)?;
    let player_seeds = get_player_seeds(record)?;
    let recorded_digest = record.get_optional("seedSHA256", fields::parse_hash)?;

    let digest = aviator::compute_digest(server_seed, player_seeds);
    let mut report = Report::new(Kind::Aviator, None);
    report.computed = Json::Number(endpoint::to_multiplier(aviator::compute_hundredths(&digest)));
    report.add_check(CheckName::Commitment, lenient::check_commitments(record, server_seed)?);
    if record.has_signature() {
        let finding = Finding::unsupported("Aviator defines no signature.");
        report.add_check(CheckName::Signature, finding);
    }
    if recorded_digest.is_some() {
        let finding = Finding::compare_hash("seedSHA256", recorded_digest, digest);
        report.add_check(CheckName::Digest, finding);
    }
    let recorded = record.get("result").map(lenient::convert_result);
    let outcome = lenient::compare_result(recorded.as_deref(), &report.computed);
    report.add_check(CheckName::Outcome, outcome);
    if recorded_digest != Some(digest) {
        report.notes.push(UNCONFIRMED_STEP.into());
    }
    report.notes.extend(lenient::describe_unread_hashes(record).map(Into::into));
    if options.explain {
        report.add_step("SHA-256 of the server seed's text", sha256(server_seed.as_bytes()));
        report.add_step("SHA-512 of the server seed and the three player seeds", digest);
        report.add_step("r, its first 13 hex digits", aviator::get_top_52_bits(&digest));
        let formula = "max(100, floor(97 * 2^52 / (2^52 - r))) / 100";
        report.add_step(formula, report.computed.to_string());
    }
    Ok(report)
}

fn get_player_seeds(record: Fields<'_>) -> Result<[&str; 3], Error> {
    if !record.has_member("playerSeeds") && record.has_member(SEED_FIELDS[0]) {
        let [first, second, third] =
            SEED_FIELDS.map(|name| record.get_required(name, lenient::parse_seed));
        return Ok([first?, second?, third?]);
    }
    record.get_required("playerSeeds", |value| {
        let items = if let Json::List(items) = value { items.as_slice() } else { &[] };
        let seeds = items.iter().map(|item| lenient::parse_seed(item.get("seed").unwrap_or(item)));
        let seeds = seeds.collect::<Result<Vec<_>, _>>()?;
        seeds.try_into().map_err(|_| "must be an array of 3 seeds".into())
    })
}
