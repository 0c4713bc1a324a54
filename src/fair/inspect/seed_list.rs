//! A seed's list: `{serverSeed, betCount, bets}`, with the seed beside unchanged records.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use rayon::prelude::*;
use serde_json::value::RawValue;

use super::dispatch::{self, LIST_MEMBERS};
use super::error::{Code, Error};
use super::fields::{self, Fields, INHERITED_MEMBERS};
use super::finding::Finding;
use super::lenient;
use super::mistake::Mistake;
use super::nonces::Nonces;
use super::options::{Defaults, Options};
use super::report::{Kind, Report};
use super::seed_identity::{IDENTITY_FIELDS, SeedIdentity};
use crate::fair::check::{Check, CheckName, State};
use crate::fair::field_names::find_field;
use crate::fair::json::{Json, JsonError};
use crate::fair::{json_scan, kocase, stake};

/// How many bets are inspected in parallel before their reports are passed on.
const BATCH_SIZE: usize = 1024;

/// How many distinct notes of its bets a list repeats.
const MAX_NOTES: usize = 10;

/// The JSON of a seed's list, with its bets still unparsed.
pub struct ListDocument<'a> {
    header: BTreeMap<&'static str, &'a RawValue>,
    bets: &'a RawValue,
}

impl<'a> ListDocument<'a> {
    /// `None` if `text` is not a list.
    pub fn parse(text: &'a str) -> Result<Option<Self>, Error> {
        let Ok(document) = serde_json::from_str(text) else { return Ok(None) };
        let (mut members, mut repeated_key) = (BTreeMap::new(), None);
        let Ok(()) = json_scan::for_each_member::<Infallible>(document, |key, value| {
            let name = find_field(key).unwrap_or(key);
            let mut known = INHERITED_MEMBERS.into_iter().chain(LIST_MEMBERS).chain(["gameHash"]);
            if let Some(name) = known.find(|known| *known == name)
                && members.insert(name, value).is_some_and(|other| other.get() != value.get())
            {
                repeated_key = Some(name);
            }
            Ok(())
        });
        let bets = match LIST_MEMBERS.map(|name| members.remove(name)) {
            [Some(bets), None] | [None, Some(bets)] => bets,
            _ => return Ok(None),
        };
        if !json_scan::is_array(bets) || members.contains_key("gameHash") {
            return Ok(None);
        }
        match repeated_key {
            Some(key) => Err(JsonError::RepeatedKey(key.into()).into()),
            None => Ok(Some(Self { header: members, bets })),
        }
    }

    pub fn count_bets(&self) -> usize {
        let mut count = 0;
        let Ok(()) = json_scan::for_each_item::<Infallible>(self.bets, |_| {
            count += 1;
            Ok(())
        });
        count
    }

    pub fn inspect_bets(
        self,
        options: Options,
        defaults: Defaults,
        on_bet: &mut dyn FnMut(Report),
    ) -> Result<Report, Error> {
        let header = serde_json::to_string(&self.header).map_err(JsonError::Syntax)?;
        let mut list = SeedList::new(&header, options, defaults)?;
        let mut batch = Vec::new();
        json_scan::for_each_item(self.bets, |bet| {
            batch.push(bet.get());
            if batch.len() < BATCH_SIZE {
                return Ok(());
            }
            list.add_bets(&std::mem::take(&mut batch), on_bet)
        })?;
        list.add_bets(&batch, on_bet)?;
        Ok(list.into_report())
    }
}

/// Inspects a seed's list incrementally. It keeps each bet's nonce, and nothing else of the bet.
pub struct SeedList<'a> {
    header: Json<'a>,
    options: Options,
    defaults: Defaults<'a>,
    bet_count: Option<u64>,
    bet_kind: Option<Kind>,
    nonces: Vec<u64>,
    identity: SeedIdentity,
    /// The fields in which two bets differ.
    conflicts: BTreeSet<(&'static str, CheckName)>,
    worst_checks: BTreeMap<CheckName, WorstCheck>,
    report: Report,
}

/// The first bet that has a check in the worst state seen.
struct WorstCheck {
    state: State,
    detail: Cow<'static, str>,
    nonce: u64,
    mistake: Option<Mistake>,
    /// How many bets have the same detail.
    count: usize,
}

impl<'a> SeedList<'a> {
    /// `header` is a JSON object with the members that the list states once for all its bets.
    pub fn new(header: &'a str, options: Options, defaults: Defaults<'a>) -> Result<Self, Error> {
        dispatch::check_size(header)?;
        let header = Json::parse(header)?;
        lenient::get_server_seed(Fields::new(&header))?;
        Ok(Self {
            bet_count: Fields::new(&header).get_optional("betCount", fields::parse_integer)?,
            header,
            options,
            defaults,
            bet_kind: None,
            nonces: Vec::new(),
            identity: SeedIdentity::default(),
            conflicts: BTreeSet::new(),
            worst_checks: BTreeMap::new(),
            report: Report::new(Kind::SeedList, None),
        })
    }

    /// Inspects the JSON of each bet, and passes the reports to `on_bet` in order.
    pub fn add_bets(&mut self, bets: &[&str], on_bet: &mut dyn FnMut(Report)) -> Result<(), Error> {
        let results = bets.par_iter().map(|bet| {
            dispatch::inspect_list_entry(bet, &self.header, self.options, self.defaults)
        });
        for result in results.collect::<Vec<_>>() {
            let number = self.nonces.len() + 1;
            let locate = |code, message: &str| Error::new(code, format!("bet {number}: {message}"));
            let (bet, identity) = result.map_err(|error| locate(error.code, &error.message))?;
            let is_same_kind = *self.bet_kind.get_or_insert(bet.kind) == bet.kind;
            let Some(nonce) = bet.nonce.filter(|_| is_same_kind) else {
                let message = "a seed's list holds only single-player records or only KOCase bets";
                return Err(locate(Code::UnknownRecord, message));
            };
            self.nonces.push(nonce);
            self.conflicts.extend(self.identity.merge_identity(identity));
            self.summarize_bet(&bet, nonce);
            on_bet(bet);
        }
        Ok(())
    }

    fn summarize_bet(&mut self, bet: &Report, nonce: u64) {
        self.report.status = self.report.status.max(bet.status);
        self.report.suggested_scheme = self.report.suggested_scheme.or(bet.suggested_scheme);
        for note in &bet.notes {
            if self.report.notes.len() < MAX_NOTES && !self.report.notes.contains(note) {
                self.report.notes.push(note.clone());
            }
        }
        for Check { name, state, detail } in &bet.checks {
            match self.worst_checks.get_mut(name) {
                Some(worst) if worst.state >= *state => {
                    worst.count += usize::from(worst.detail == *detail);
                }
                _ => {
                    let (state, detail, mistake) = (*state, detail.clone(), bet.mistake);
                    let worst = WorstCheck { state, detail, nonce, mistake, count: 1 };
                    self.worst_checks.insert(*name, worst);
                }
            }
        }
    }

    /// The list's report: each check in the worst state that any bet has. `bets` is empty.
    pub fn into_report(self) -> Report {
        let first_nonce = self.get_first_nonce();
        let (mut report, total) = (self.report, self.nonces.len());
        for (name, WorstCheck { state, detail, nonce, mistake, count }) in self.worst_checks {
            let detail = match state {
                State::Mismatch => format!("At nonce {nonce}, {detail}"),
                _ => format!("{count} of {total} bets: {detail}"),
            };
            let finding = Finding::new(state, detail).optional_if(true).with_mistake(|| mistake);
            report.add_check(name, finding);
        }
        if total == 0 {
            report.add_check(CheckName::Outcome, Finding::missing("The list holds no bets."));
        }
        // A page of a player's bets has the shape of a list, but does not claim one seed.
        let claims_one_seed = self.bet_count.is_some()
            || IDENTITY_FIELDS.iter().any(|(name, _)| self.header.get(name).is_some());
        if !claims_one_seed && !self.conflicts.is_empty() {
            let detail = "The list names no seed, and its bets belong to several.";
            report.add_check(CheckName::Commitment, Finding::unsupported(detail));
            report.add_check(CheckName::Nonces, Finding::missing("The list has no betCount."));
            return report;
        }
        // Otherwise bets of another seed pair could fill the gaps of this one.
        for (field, name) in self.conflicts {
            if name != CheckName::ClientSeed || self.bet_kind != Some(Kind::Kocase) {
                let detail = format!("{field}: the bets do not all name the same seed.");
                report.add_check(name, Finding::mismatch(detail));
            }
        }
        let nonces = Nonces::from_listed_nonces(self.nonces, first_nonce, self.bet_count);
        report.add_check(CheckName::Nonces, nonces.to_finding(self.bet_count));
        Report { nonces: Some(Box::new(nonces)), ..report }
    }

    /// 0 in GFS/1.0 and 1 in KOCase. Stake's is not specified, so either is accepted.
    fn get_first_nonce(&self) -> u64 {
        let scheme = self.header.get("scheme").and_then(Json::as_str).or(self.defaults.scheme);
        u64::from(match (self.bet_kind, scheme) {
            (Some(Kind::Kocase), _) | (None, Some(kocase::SCHEME)) => true,
            (_, Some(stake::SCHEME)) => !self.nonces.contains(&0),
            _ => false,
        })
    }
}
