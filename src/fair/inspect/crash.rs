//! GFS/1.0 Crash and Flight records: one chain link and one crash point.

use super::error::Error;
use super::fields::{self, Fields};
use super::finding::Finding;
use super::mistake::{self, Mistake};
use super::options::Options;
use super::report::{Kind, Report};
use super::{cosignature, lenient};
use crate::fair::chain;
use crate::fair::check::{CheckName, State};
use crate::fair::endpoint::{self, HouseEdge, MAX_SALT_UNITS};
use crate::fair::hash::{Hash, hmac_sha256, sha256};
use crate::fair::json::Json;
use crate::fair::record::SPEC;

struct Round<'a> {
    game_hash: Hash,
    salt: &'a str,
    edge: HouseEdge,
}

pub fn inspect_record(record: Fields, options: Options) -> Result<Report, Error> {
    let round = Round::parse(record)?;
    let commitment = record.get_optional("commitment", fields::parse_hash)?;
    let previous = record.get_optional("previousHash", fields::parse_hash)?;
    let is_flight = record.has_member("id");
    let mut report = Report::new(if is_flight { Kind::Flight } else { Kind::Crash }, None);

    let link = chain::compute_previous_hash(&round.game_hash);
    let check_link = |name, recorded: Option<Hash>| {
        Finding::compare_hash(name, recorded, link)
            .with_mistake(|| round.find_link_mistake(recorded?))
    };
    let committed = if is_flight && commitment.is_none() {
        Finding::missing("With an `id` this is a Flight record, which needs a commitment.")
    } else {
        check_link("commitment", commitment).optional_if(previous.is_some())
    };
    report.add_check(CheckName::Commitment, committed);
    let linked = if round.is_terminating_hash(record) {
        Finding::mismatch("gameHash: game 0 is the terminating hash, and never played.")
    } else {
        check_link("previousHash", previous).optional_if(commitment.is_some())
    };
    report.add_check(CheckName::ChainLink, linked);
    report.add_check(CheckName::Signature, check_signature(record)?);
    cosignature::add_checks(record, round.salt, options, &mut report)?;

    report.computed = round.compute_result();
    let recorded = record.get("result").map(lenient::convert_result);
    let outcome = Finding::compare_result(recorded.as_deref(), &report.computed);
    if outcome.state == State::Mismatch
        && round.salt.trim() != round.salt
        && !record.has_member("seal")
    {
        let trimmed = Round { salt: round.salt.trim(), ..round }.compute_result();
        if recorded.as_deref() == Some(&trimmed) {
            let reason = "has white space around it, and the result fits only without it; the \
                          exact text is hashed, so use it as it was published";
            return Err(Error::invalid_field("salt", reason));
        }
    }
    let outcome = outcome.with_mistake(|| round.find_result_mistake(recorded?.as_f64()?));
    report.add_check(CheckName::Outcome, outcome);
    if options.explain {
        round.add_explanation(&mut report);
    }
    Ok(report)
}

pub fn check_signature(record: Fields) -> Result<Finding, Error> {
    let finding = match record.get("seal") {
        Some(seal) => {
            let seal = Fields::new(seal).get_seal();
            let seal =
                seal.map_err(|error| Error::new(error.code, format!("seal.{}", error.message)));
            Finding::verify_signature(record, seal?, &["seal"])
        }
        None => Finding::unsigned(),
    };
    if record.has_signature() && finding.state != State::Mismatch {
        return Ok(Finding::unsupported("GFS/1.0 defines no `signature` on such a record."));
    }
    Ok(finding)
}

pub fn parse_salt<'a>(value: &'a Json<'a>) -> Result<&'a str, String> {
    let salt = fields::parse_text(value)?;
    if !endpoint::is_valid_salt(salt) {
        return Err(format!("must be 1 to {MAX_SALT_UNITS} UTF-16 code units long"));
    }
    Ok(salt)
}

impl<'a> Round<'a> {
    fn parse(record: Fields<'a>) -> Result<Self, Error> {
        if record.has_member("spec") {
            record.require_identifier("spec", SPEC)?;
        }
        let game_hash = record.get_required("gameHash", fields::parse_hash_input)?;
        let salt = record.get_required("salt", parse_salt)?;
        let edge = record.get_optional("houseEdge", fields::parse_number)?;
        let edge = edge.map_or(Ok(HouseEdge::DEFAULT), HouseEdge::try_from);
        let edge = edge.map_err(|error| Error::invalid_field("houseEdge", error))?;
        Ok(Self { game_hash, salt, edge })
    }

    fn is_terminating_hash(&self, record: Fields) -> bool {
        let stated = record.get("terminatingHash").and_then(|hash| fields::parse_hash(hash).ok());
        record.get("index") == Some(&Json::Number(0.0)) || stated == Some(self.game_hash)
    }

    fn compute_digest(&self) -> Hash {
        endpoint::compute_digest(&self.game_hash, self.salt)
    }

    fn compute_result(&self) -> Json<'static> {
        Json::Number(endpoint::to_multiplier(endpoint::compute_crash_point(
            &self.game_hash,
            self.salt,
            self.edge,
        )))
    }

    fn find_link_mistake(&self, recorded: Hash) -> Option<Mistake> {
        if chain::compute_previous_hash(&recorded) == self.game_hash {
            return Some(mistake::REVERSED_CHAIN);
        }
        mistake::find_matching(&recorded, [(mistake::DECODED_SEED, sha256(&self.game_hash.0))])
    }

    fn find_result_mistake(&self, recorded: f64) -> Option<Mistake> {
        let (text, salt) = (self.game_hash.to_hex(), self.salt.as_bytes());
        let compute = |key: &[u8], message: &[u8]| {
            let bits = endpoint::get_top_52_bits(&hmac_sha256(key, message));
            endpoint::compute_crash_point_from_bits(bits, self.edge) as f64
        };
        let bits = endpoint::get_top_52_bits(&self.compute_digest());
        let (raw, return_rate) = (endpoint::compute_raw_hundredths(bits), 1.0 - self.edge.get());
        let one_line = 100.0 * 2f64.powi(52) / (bits + 1) as f64 * return_rate;
        let decoded_salt = const_hex::decode(salt).ok();
        let candidates = [
            (mistake::SHORT_FORMULA, one_line.floor()),
            (mistake::ROUNDING, (raw * return_rate).round()),
            (mistake::NO_EDGE, raw.floor()),
            (mistake::DECODED_SEED, compute(&self.game_hash.0, salt)),
            (mistake::SWAPPED_HMAC, compute(salt, text.as_bytes())),
        ];
        let with_decoded_salt =
            decoded_salt.map(|salt| (mistake::DECODED_SALT, compute(text.as_bytes(), &salt)));
        let candidates = candidates.into_iter().chain(with_decoded_salt);
        let results = candidates.map(|(mistake, value)| (mistake, value.max(100.0) / 100.0));
        mistake::find_matching(&recorded, results)
    }

    fn add_explanation(&self, report: &mut Report) {
        let digest = self.compute_digest();
        let bits = endpoint::get_top_52_bits(&digest);
        report.add_step(
            "SHA-256 of the game hash's text",
            chain::compute_previous_hash(&self.game_hash),
        );
        report.add_step("Salt", format!("{:?}", self.salt));
        report.add_step("HMAC-SHA256(key: game hash as text, message: salt)", digest);
        report.add_step("h, its first 13 hex digits", bits);
        let raw = endpoint::compute_raw_hundredths(bits);
        report.add_step("raw = floor(100 * 2^52 * 1e6 / (h + 1)) / 1e6", raw);
        let formula = format!("max(100, floor(raw * (1 - {}))) / 100", self.edge.get());
        report.add_step(formula, report.computed.to_string());
    }
}
