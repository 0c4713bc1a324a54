//! Records of the nine seed-pair games.
//!
//! A record with `spec` is parsed strictly. One without follows the rules in `lenient`.

use super::error::{Code, Error};
use super::fields::{self, Fields};
use super::finding::Finding;
use super::options::{Defaults, Options};
use super::report::{Kind, Report};
use super::seed_pair_bet::{Formula, SeedPairBet};
use super::{lenient, mistake};
use crate::fair::check::{CheckName, State};
use crate::fair::games::{Game, Name};
use crate::fair::hash::sha256;
use crate::fair::json::Json;
use crate::fair::record::{PROFILE, SIGNATURE_FIELDS, SPEC};
use crate::fair::seeds::{self, ClientSeed};
use crate::fair::stake;

const GFS_ASSUMED: &str = "The record names no specification, so GFS/1.0 was assumed.";

/// For a record that names no specification: GFS/1.0, unless only Stake's formula fits.
pub fn inspect_assuming_gfs(
    record: Fields,
    options: Options,
    defaults: Defaults,
) -> Result<Report, Error> {
    let mut report = inspect_record(record, Formula::Gfs, options, defaults)?;
    if report.get_state(CheckName::Outcome) == Some(State::Mismatch) {
        let alternative = inspect_record(record, Formula::Stake, options, defaults)?;
        if let Some(suggestion) = alternative.into_suggestion(stake::SCHEME) {
            return Ok(suggestion);
        }
    }
    report.notes.insert(0, GFS_ASSUMED.into());
    Ok(report)
}

pub fn inspect_record(
    record: Fields,
    formula: Formula,
    options: Options,
    defaults: Defaults,
) -> Result<Report, Error> {
    let is_strict = record.has_member("spec");
    if is_strict {
        record.require_identifier("spec", SPEC)?;
    }
    if is_strict || record.has_member("profile") {
        record.require_identifier("profile", PROFILE)?;
    }
    let roll = record.get("roll").filter(|_| !is_strict).map(lenient::convert_result);
    // Beside a `roll`, `result` is often a word such as "win".
    let recorded = record.get("result").map(lenient::convert_result);
    let recorded = recorded.filter(|result| roll.is_none() || result.as_str().is_none());
    let (recorded, roll) = if recorded.is_some() { (recorded, roll) } else { (roll, None) };
    let game = parse_game(record, recorded.as_deref(), defaults)?;
    let (server_seed, client_seed) = parse_seeds(record)?;
    let parse_integer = if is_strict { fields::parse_integer } else { lenient::parse_integer };
    let nonce = record.get_required("nonce", parse_integer)?;
    let cursor = record.get_optional("cursor", parse_integer)?;
    if is_strict {
        record.get_optional("at", parse_integer)?;
    }

    let mut report = Report::new(Kind::SinglePlayer, Some(nonce));
    let (mut commitment, mut outcome) = (Finding::unrevealed(), Finding::unrevealed());
    if let Some(server_seed) = server_seed {
        let bet = SeedPairBet { formula, game, server_seed, client_seed, nonce };
        commitment = lenient::check_commitments(record, server_seed)?.with_mistake(|| {
            let hash = sha256(&const_hex::decode(server_seed).ok()?);
            let mut commitments = lenient::get_commitments(record).ok()?;
            commitments.any(|(_, stated)| stated == hash).then_some(mistake::DECODED_SEED)
        });
        report.computed = bet.compute_outcome().unwrap_or(Json::Null);
        outcome = check_outcome(bet, recorded.as_deref(), &report.computed, is_strict)?;
        let roll_state = lenient::compare_result(roll.as_deref(), &report.computed).state;
        if let [State::Matches, State::Mismatch] | [State::Mismatch, State::Matches] =
            [outcome.state, roll_state]
        {
            outcome =
                Finding::unsupported("`result` and `roll` differ, and only one is as calculated.");
        }
        if options.explain {
            bet.add_explanation(&mut report);
        }
    }
    if options.explain && is_strict {
        let payload = record.own.to_canonical_without(&SIGNATURE_FIELDS);
        report.add_step("Record hash", sha256(payload.as_bytes()));
    }
    report.add_check(CheckName::Commitment, check_commitment_time(commitment, record));
    report
        .add_check(CheckName::Cursor, check_cursor(cursor, formula, game).optional_if(!is_strict));
    report.add_check(CheckName::Signature, check_signature(record)?);
    report.add_check(CheckName::Outcome, outcome);
    if !is_strict {
        report.notes.extend(lenient::describe_unread_hashes(record).map(Into::into));
    }
    Ok(report)
}

/// The server seed, if it is revealed, and the client seed. Also validates the commitments.
fn parse_seeds(record: Fields<'_>) -> Result<(Option<&str>, &str), Error> {
    let is_strict = record.has_member("spec");
    let server_seed = if is_strict {
        record.get_optional("serverSeed", fields::parse_hash_input)?;
        record.get_optional("serverSeed", fields::parse_text)?
    } else {
        lenient::get_server_seed(record)?
    };
    let _ = lenient::get_commitments(record)?;
    if !is_strict {
        return Ok((server_seed, record.get_required("clientSeed", lenient::parse_seed)?));
    }
    let client_seed = record.get_required("clientSeed", fields::parse_text)?;
    client_seed.parse::<ClientSeed>().map_err(|error| Error::invalid_field("clientSeed", error))?;
    Ok((server_seed, client_seed))
}

fn parse_game(record: Fields, result: Option<&Json>, defaults: Defaults) -> Result<Game, Error> {
    let is_strict = record.has_member("spec");
    let name = match (record.get("game"), defaults.game) {
        (Some(Json::Text(name)), _) if !is_strict => &Json::Text(name.to_ascii_lowercase().into()),
        (None, Some(name)) if !is_strict => &Json::Text(name.into()),
        (None, None) if !is_strict => {
            let reason = "missing; add it to the record, or pass --game";
            return Err(Error::for_field(Code::MissingField, "game", reason));
        }
        _ => record.get_required("game", Ok)?,
    };
    let name: Name = fields::parse_enum(name)
        .map_err(|reason| Error::for_field(Code::UnknownGame, "game", reason))?;
    let params = record.get_optional("params", |params| match params {
        Json::Object(members) => Ok(members.as_slice()),
        _ => Err("must be an object".into()),
    })?;
    let parse_number = if is_strict { fields::parse_number } else { lenient::parse_number };
    let (mut path, mut value) = (String::new(), None);
    for (key, given) in params.unwrap_or_default() {
        path = format!("params.{key}");
        if name.parameter().is_none_or(|rule| rule.name != key) {
            let reason = format!("{name} does not use it");
            return Err(Error::for_field(Code::UnusedParameter, &path, reason));
        }
        if *given != Json::Null {
            value =
                Some(parse_number(given).map_err(|reason| Error::invalid_field(&path, reason))?);
        }
    }
    if let Some(rule) = name.parameter().filter(|_| !is_strict && value.is_none()) {
        (path, value) = (rule.name.into(), record.get_optional(rule.name, parse_number)?);
        if let (None, Name::Mines | Name::Keno, Some(Json::List(items))) = (value, name, result) {
            (path, value) = ("result: its length".into(), Some(items.len() as f64));
        }
    }
    Game::new(name, value).map_err(|error| Error::invalid_field(&path, error))
}

fn check_outcome(
    bet: SeedPairBet,
    recorded: Option<&Json>,
    calculated: &Json,
    is_strict: bool,
) -> Result<Finding, Error> {
    if *calculated == Json::Null {
        return Ok(Finding::unsupported("Stake's formula for card games is not implemented."));
    }
    let compare = if is_strict { Finding::compare_result } else { lenient::compare_result };
    let finding = compare(recorded, calculated);
    let client_seed = bet.client_seed.trim();
    if !is_strict && finding.state == State::Mismatch && client_seed != bet.client_seed {
        let trimmed = SeedPairBet { client_seed, ..bet }.compute_outcome();
        if trimmed.is_some_and(|outcome| compare(recorded, &outcome).state == State::Matches) {
            let reason = "has white space around it, and the result fits only without it; the \
                          exact text is hashed, so use it as it was published";
            return Err(Error::invalid_field("clientSeed", reason));
        }
    }
    Ok(finding.with_mistake(|| bet.find_mistake(recorded?)))
}

fn check_cursor(recorded: Option<u64>, formula: Formula, game: Game) -> Finding {
    let last_digest = formula.count_floats(game).map(seeds::compute_cursor).unwrap_or_default();
    let to_json = |cursor: u64| Json::Number(cursor as f64);
    match (formula, recorded) {
        (Formula::Stake, Some(0)) => Finding::new(State::Matches, "The first digest is used."),
        (Formula::Stake, Some(cursor)) if cursor != last_digest => {
            Finding::unsupported(format!("cursor: is {cursor}, expected 0 or {last_digest}."))
        }
        _ => {
            Finding::compare_value("cursor", recorded.map(to_json).as_ref(), &to_json(last_digest))
        }
    }
}

/// Compares `publishedAt`, if it is given, with the times of the bet and of the client seed.
fn check_commitment_time(mut commitment: Finding, record: Fields) -> Finding {
    let get_time = |name| record.get(name).and_then(Json::as_u64);
    let published = get_time("publishedAt").filter(|_| commitment.state != State::Mismatch);
    let Some(published) = published else { return commitment };
    if let Some(at) = get_time("at").filter(|&at| at < published) {
        return Finding::mismatch(format!("publishedAt: {published} is after the bet, at {at}."));
    }
    if get_time("startedAt").is_some_and(|started| started <= published) {
        *commitment.detail.to_mut() += " The commitment was not published before the client seed \
            was chosen, so the server could have picked its seed to suit.";
    }
    commitment
}

fn check_signature(record: Fields) -> Result<Finding, Error> {
    if !record.has_signature() {
        return Ok(Finding::unsigned());
    }
    let seal = record.get_seal()?;
    Ok(Finding::verify_signature(record, seal, &SIGNATURE_FIELDS).with_mistake(|| {
        let unrevealed = record.own.to_canonical_without(&["signature", "signer", "serverSeed"]);
        seal.verify(unrevealed.as_bytes()).then_some(mistake::SEED_ATTACHED)
    }))
}
