//! Crash records under another operator's chain scheme.

use super::error::{Code, Error};
use super::fields::{self, Fields};
use super::finding::{Finding, format_difference};
use super::options::Options;
use super::report::{Kind, Report};
use super::{crash, lenient};
use crate::fair::check::{CheckName, State};
use crate::fair::hash::Hash;
use crate::fair::json::Json;
use crate::fair::operators::{Comparison, SCHEMES, Scheme};

/// For a record that names no specification: `gfs_report`, unless only another formula fits.
pub fn suggest_scheme(
    record: Fields,
    gfs_report: Result<Report, Error>,
    options: Options,
) -> Result<Report, Error> {
    let has_failed = match &gfs_report {
        Ok(report) => report.get_state(CheckName::Outcome) == Some(State::Mismatch),
        Err(error) => error.code == Code::MissingField && !record.has_member("salt"),
    };
    // Only this server seals its records, and it uses GFS/1.0.
    if !has_failed || record.has_member("seal") {
        return gfs_report;
    }
    let salt = record.get("salt").and_then(Json::as_str);
    let salt_owners = SCHEMES.iter().filter(|scheme| salt.is_none_or(|salt| scheme.has_salt(salt)));
    let others = SCHEMES.iter().filter(|_| salt.is_some() && !record.has_member("houseEdge"));
    let mut candidates = salt_owners.chain(others);
    let suggestion = candidates.find_map(|scheme| {
        inspect_record(record, scheme, options).ok()?.into_suggestion(scheme.name)
    });
    suggestion.map_or(gfs_report, Ok)
}

pub fn inspect_record(record: Fields, scheme: &Scheme, options: Options) -> Result<Report, Error> {
    let hash = record.get_required("gameHash", fields::parse_hash_input)?;
    let game = record.get_optional("index", lenient::parse_integer)?;
    let scheme = &match record.get_optional("salt", crash::parse_salt)? {
        Some(salt) => scheme.clone().with_salt(salt.into()),
        None => scheme.clone(),
    };
    let commitment = record.get_optional("commitment", fields::parse_hash)?;
    let previous = record.get_optional("previousHash", fields::parse_hash)?;

    let mut report = Report::new(Kind::Crash, None);
    let link = scheme.compute_previous_hash(&hash);
    let committed = Finding::compare_hash("commitment", commitment, link);
    report.add_check(CheckName::Commitment, committed.optional_if(previous.is_some()));
    let linked = if scheme.terminating_hash == Some(hash) {
        Finding::mismatch("gameHash: this is the terminating hash, which is never played.")
    } else {
        Finding::compare_hash("previousHash", previous, link).optional_if(commitment.is_some())
    };
    report.add_check(CheckName::ChainLink, linked);
    report.add_check(CheckName::Signature, crash::check_signature(record)?);
    let recorded = record.get("result").map(lenient::convert_result);
    let published = recorded.as_deref().and_then(Json::as_f64);
    let (salt, result) = scheme.select_result(game, &hash, published).unzip();
    report.computed = result.map_or(Json::Null, Json::Number);
    let outcome = match published {
        Some(published) => check_result(scheme, game, &hash, published),
        None => lenient::compare_result(recorded.as_deref(), &report.computed),
    };
    report.add_check(CheckName::Outcome, outcome);
    if options.explain {
        report.add_step("SHA-256 of the game hash", link);
        if let Some(salt) = salt {
            report.add_step("Salt", format!("{salt:?}"));
            let (digest_step, formula) = scheme.describe_formula();
            report.add_step(digest_step, scheme.compute_digest(salt, &hash));
            report.add_step(formula, report.computed.to_string());
        }
    }
    Ok(report)
}

fn check_result(scheme: &Scheme, game: Option<u64>, hash: &Hash, published: f64) -> Finding {
    match scheme.compare_result(game, hash, published) {
        Comparison::Matches => Finding::new(State::Matches, "As calculated."),
        Comparison::Unknown(reason) => Finding::unsupported(format!("Not checked: {reason}.")),
        Comparison::Differs(result) => {
            Finding::mismatch(format_difference("result", published, result))
        }
    }
}
