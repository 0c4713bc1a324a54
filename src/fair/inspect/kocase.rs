//! KOCase dice bets.

use serde_json::json;

use super::error::Error;
use super::fields::{self, Fields};
use super::finding::{Finding, format_difference};
use super::mistake::{self, Mistake};
use super::options::Options;
use super::report::{Kind, Report};
use crate::fair::check::{CheckName, State};
use crate::fair::hash::{Hash, hmac_sha256};
use crate::fair::json::{Json, MAX_SAFE_INTEGER};
use crate::fair::kocase::{self, Bet, HashScheme, Roll};

/// KOCase states no limit, but a list's one client seed is hashed again for each of its bets.
const MAX_CLIENT_SEED_BYTES: usize = 1024;

/// The outcome that the record states.
struct RecordedOutcome {
    roll: Option<f64>,
    win: Option<bool>,
    multiplier: Option<f64>,
    payout: Option<u128>,
}

/// The outcome that the seeds give.
struct CalculatedOutcome {
    bet: Bet,
    server_seed: Hash,
    message: String,
    digest: Hash,
    roll: Roll,
}

pub fn inspect_record(record: Fields, options: Options) -> Result<Report, Error> {
    let server_seed = record.get_optional("serverSeed", fields::parse_hash_input)?;
    let published = record.get_optional("serverSeedHash", fields::parse_hash)?;
    let scheme: HashScheme =
        record.get_optional("hashScheme", fields::parse_enum)?.unwrap_or_default();
    let client_seed = record.get_required("clientSeed", fields::parse_text)?;
    if client_seed.len() > MAX_CLIENT_SEED_BYTES {
        return Err(Error::invalid_field(
            "clientSeed",
            format!("is over {MAX_CLIENT_SEED_BYTES} bytes"),
        ));
    }
    let nonce = record.get_required("nonce", parse_big_integer)?;
    if nonce == 0 {
        return Err(Error::invalid_field("nonce", "the first bet on a KOCase seed is nonce 1"));
    }
    let target = record.get_required("target", fields::parse_number)?;
    let direction = record.get_required("direction", fields::parse_enum)?;
    let bet = Bet::new(target, direction, record.get_required("wager", parse_big_integer)?)
        .map_err(|error| Error::invalid_field("target", error))?;
    let recorded = RecordedOutcome::from_fields(record)?;

    let mut report = Report::new(Kind::Kocase, Some(nonce));
    let (mut commitment_finding, mut outcome) = (Finding::unrevealed(), Finding::unrevealed());
    if let Some(server_seed) = server_seed {
        commitment_finding = check_commitment(&server_seed, published, scheme);
        let digest = kocase::compute_digest(&server_seed, client_seed, nonce);
        let roll = Roll::from_digest(&digest).ok_or_else(|| {
            Error::invalid_field("nonce", "has no roll: all eight windows are skipped")
        })?;
        let message = kocase::format_message(client_seed, nonce);
        let calculated = CalculatedOutcome { bet, server_seed, message, digest, roll };
        report.computed = calculated.to_json();
        outcome = calculated
            .compare_outcome(&recorded)
            .with_mistake(|| calculated.find_mistake(&recorded));
        if options.explain {
            calculated.add_explanation(&mut report);
        }
    }
    report.add_check(CheckName::Commitment, commitment_finding);
    if record.has_signature() {
        report
            .add_check(CheckName::Signature, Finding::unsupported("KOCase defines no signature."));
    }
    report.add_check(CheckName::Outcome, outcome);
    Ok(report)
}

/// KOCase counts in big integers, which JSON keeps exact only as strings.
fn parse_big_integer<T: TryFrom<u128>>(value: &Json) -> Result<T, String> {
    let digits = || value.as_str()?.parse().ok();
    let whole = value.as_u64().map(u128::from).or_else(digits);
    whole.and_then(|whole| whole.try_into().ok()).ok_or_else(|| {
        format!("must be a whole number, written as a string if over {MAX_SAFE_INTEGER}")
    })
}

fn check_commitment(server_seed: &Hash, published: Option<Hash>, scheme: HashScheme) -> Finding {
    Finding::compare_hash("serverSeedHash", published, scheme.hash_seed(server_seed)).with_mistake(
        || {
            let candidates = [
                (mistake::DECODED_SEED, HashScheme::Bytes.hash_seed(server_seed)),
                (mistake::SEED_AS_TEXT, HashScheme::Hex.hash_seed(server_seed)),
            ];
            mistake::find_matching(&published?, candidates)
        },
    )
}

fn to_decimal(roll_hundredths: u32) -> f64 {
    f64::from(roll_hundredths) / 100.0
}

impl RecordedOutcome {
    fn from_fields(record: Fields) -> Result<Self, Error> {
        Ok(Self {
            roll: record.get_optional("roll", fields::parse_number)?,
            win: record.get_optional("win", |value| match value {
                Json::Bool(win) => Ok(*win),
                _ => Err("must be true or false".into()),
            })?,
            multiplier: record.get_optional("multiplier", |value| {
                let written = value.as_str().and_then(|text| text.parse().ok());
                written.map_or_else(|| fields::parse_number(value), Ok)
            })?,
            payout: record.get_optional("payout", parse_big_integer)?,
        })
    }
}

impl CalculatedOutcome {
    fn get_multiplier(&self) -> f64 {
        self.bet.multiplier_millionths() as f64 / 1e6
    }

    fn to_json(&self) -> Json<'static> {
        let payout = self.bet.compute_payout(self.roll.hundredths);
        let safe = u64::try_from(payout).ok().filter(|&payout| payout <= MAX_SAFE_INTEGER);
        Json::from_serializable(&json!({
            "roll": to_decimal(self.roll.hundredths),
            "skipped": self.roll.skipped,
            "win": self.bet.is_winning(self.roll.hundredths),
            "multiplier": format!("{:.6}", self.get_multiplier()),
            "payout": safe.map_or_else(|| json!(payout.to_string()), |payout| json!(payout)),
        }))
    }

    fn compare_outcome(&self, recorded: &RecordedOutcome) -> Finding {
        fn find_difference<T: PartialEq + std::fmt::Display>(
            name: &str,
            recorded: Option<T>,
            calculated: T,
        ) -> Option<String> {
            recorded
                .filter(|recorded| *recorded != calculated)
                .map(|recorded| format_difference(name, recorded, calculated))
        }
        let roll = self.roll.hundredths;
        let difference = find_difference("roll", recorded.roll, to_decimal(roll))
            .or_else(|| find_difference("win", recorded.win, self.bet.is_winning(roll)))
            .or_else(|| find_difference("multiplier", recorded.multiplier, self.get_multiplier()))
            .or_else(|| find_difference("payout", recorded.payout, self.bet.compute_payout(roll)));
        match difference {
            Some(difference) => Finding::new(State::Mismatch, difference),
            None if recorded.roll.is_none() => Finding::missing("The record has no roll."),
            None if recorded.payout.is_none() => Finding::missing("The record has no payout."),
            None => Finding::new(State::Matches, "Roll and payout are as calculated."),
        }
    }

    fn find_mistake(&self, recorded: &RecordedOutcome) -> Option<Mistake> {
        let roll = self.roll.hundredths;
        if recorded.roll? != to_decimal(roll) {
            let text_keyed =
                hmac_sha256(self.server_seed.to_hex().as_bytes(), self.message.as_bytes());
            let candidates = [
                (mistake::SEED_AS_TEXT, to_decimal(Roll::from_digest(&text_keyed)?.hundredths)),
                (mistake::NO_SKIP, to_decimal(self.digest.to_words()[0] % 10_000)),
            ];
            return mistake::find_matching(&recorded.roll?, candidates);
        }
        let payout = recorded.payout.filter(|&paid| paid != self.bet.compute_payout(roll))?;
        let candidates = [
            (
                mistake::EXACT_MULTIPLIER,
                self.bet.compute_win(self.bet.exact_multiplier_millionths()),
            ),
            // Half of the doubled payout, taken upward, is the payout rounded to nearest.
            (
                mistake::ROUNDING,
                self.bet.compute_win(2 * self.bet.multiplier_millionths()).div_ceil(2),
            ),
        ];
        mistake::find_matching(&payout, candidates).filter(|_| self.bet.is_winning(roll))
    }

    fn add_explanation(&self, report: &mut Report) {
        let Self { bet, server_seed, message, digest, roll } = self;
        report.add_step("SHA-256 of the seed's bytes", HashScheme::Bytes.hash_seed(server_seed));
        report.add_step("SHA-256 of the seed's text", HashScheme::Hex.hash_seed(server_seed));
        report.add_step(format!("HMAC-SHA256(key: seed as bytes, message: {message:?})"), digest);
        for (index, window) in digest.to_words().into_iter().enumerate().take(roll.skipped + 1) {
            let usage = if index < roll.skipped { "skipped" } else { "used" };
            report.add_step(format!("Bytes {} to {}, {usage}", 4 * index, 4 * index + 3), window);
        }
        report.add_step("Roll, that number mod 10000 / 100", to_decimal(roll.hundredths));
        report.add_step("Win chance in percent", bet.win_percentage());
        report.add_step("Multiplier, 95 / chance floored to six decimals", self.get_multiplier());
        report.add_step("Won (a tie loses)", bet.is_winning(roll.hundredths));
        report.add_step(
            "Payout, floor(wager * multiplier) if won",
            bet.compute_payout(roll.hundredths),
        );
    }
}
