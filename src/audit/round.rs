//! One record, with the checks that need no other record.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::signed_record::SignedRecord;
use crate::domain::money::Multiplier;
use crate::domain::record::RoundStatus;
use crate::fair::chain::{MAX_LENGTH, compute_previous_hash};
use crate::fair::cosignature::{Cosignature, derive_round_salt};
use crate::fair::endpoint::{self, HouseEdge};
use crate::fair::hash::Hash;

/// A record with none of the sealed members: enough for links and endpoints.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BareRecord<'a> {
    round: u64,
    #[serde(borrow)]
    chain_id: &'a RawValue,
    index: u32,
    status: RoundStatus,
    game_hash: Hash,
    previous_hash: Hash,
    #[serde(borrow)]
    salt: Cow<'a, str>,
    house_edge: HouseEdge,
    result: f64,
    cosignature: Option<Cosignature>,
}

impl BareRecord<'_> {
    pub const MEMBERS: [&'static str; 10] = [
        "round",
        "chainId",
        "index",
        "status",
        "gameHash",
        "previousHash",
        "salt",
        "houseEdge",
        "result",
        "cosignature",
    ];
}

/// The values that all rounds of a chain share. Only a co-signed chain has a salt per round.
#[derive(Debug, PartialEq)]
pub struct ChainParameters {
    pub chain_id: String,
    pub salt: String,
    pub house_edge: HouseEdge,
}

/// Returns the same [`ChainParameters`] while they repeat, so that a record needs no allocation.
#[derive(Default)]
pub struct ChainParameterCache(Option<Arc<ChainParameters>>);

impl ChainParameterCache {
    fn intern_parameters(
        &mut self,
        chain_id: &str,
        salt: &str,
        house_edge: HouseEdge,
    ) -> Arc<ChainParameters> {
        self.0.take_if(|last| {
            last.chain_id != chain_id || last.salt != salt || last.house_edge != house_edge
        });
        let create = || {
            Arc::new(ChainParameters { chain_id: chain_id.into(), salt: salt.into(), house_edge })
        };
        self.0.get_or_insert_with(create).clone()
    }
}

#[derive(Clone)]
pub struct Round {
    pub number: u64,
    pub index: u32,
    pub status: RoundStatus,
    pub game_hash: Hash,
    pub previous_hash: Hash,
    pub chain: Arc<ChainParameters>,
    pub cosignature: Option<Cosignature>,
    /// Recomputed from the hash, the salt and the house edge.
    pub endpoint: Multiplier,
    pub signed: Option<Box<SignedRecord>>,
    /// Inconsistencies within the record. If there is one, none of its members is reliable.
    pub errors: Vec<String>,
}

impl Round {
    pub fn from_bare(bare: &BareRecord, cache: &mut ChainParameterCache) -> Result<Self, String> {
        let id_json = bare.chain_id.get();
        let chain_id: Cow<str> = match id_json.as_bytes().first() {
            Some(b'"') if !id_json.contains('\\') => id_json.trim_matches('"').into(),
            Some(b'"') => {
                serde_json::from_str(id_json).map_err(|error| format!("chainId: {error}"))?
            }
            Some(b'-' | b'0'..=b'9') => id_json.into(),
            _ => return Err("chainId must be a string or a number".into()),
        };
        let round = Self {
            number: bare.round,
            index: bare.index,
            status: bare.status,
            game_hash: bare.game_hash,
            previous_hash: bare.previous_hash,
            chain: cache.intern_parameters(&chain_id, &bare.salt, bare.house_edge),
            cosignature: bare.cosignature,
            endpoint: Multiplier::ONE,
            signed: None,
            errors: Vec::new(),
        };
        Ok(round.check_result(bare.result))
    }

    /// Does not verify the signature.
    pub fn from_signed(signed: SignedRecord, cache: &mut ChainParameterCache) -> Self {
        let record = &signed.record;
        let result = record.result;
        let round = Self {
            number: record.round,
            index: record.index,
            status: record.status,
            game_hash: record.game_hash,
            previous_hash: record.previous_hash,
            chain: cache.intern_parameters(
                record.chain_id.to_hex().as_str(),
                &record.salt,
                record.house_edge,
            ),
            cosignature: record.cosignature,
            endpoint: Multiplier::ONE,
            errors: Vec::new(),
            signed: Some(Box::new(signed)),
        };
        round.check_result(result)
    }

    /// `1 - houseEdge`
    pub fn get_return_rate(&self) -> f64 {
        1.0 - self.chain.house_edge.get()
    }

    fn check_result(mut self, result: f64) -> Self {
        let ChainParameters { salt, house_edge, .. } = &*self.chain;
        let hundredths = endpoint::compute_crash_point(&self.game_hash, salt, *house_edge);
        self.endpoint = Multiplier::from_hundredths(hundredths);
        if compute_previous_hash(&self.game_hash) != self.previous_hash {
            self.errors.push("broken link: gameHash does not hash to previousHash".into());
        }
        let computed = endpoint::to_multiplier(hundredths);
        if computed != result {
            self.errors.push(format!(
                "wrong endpoint: result is {result}, but the hash, salt and house edge give {computed}"
            ));
        }
        if self.cosignature.is_some_and(|signature| derive_round_salt(&signature) != *salt) {
            self.errors.push("wrong salt: it is not the SHA-256 of cosignature".into());
        }
        if !(1..=MAX_LENGTH).contains(&self.index) {
            self.errors.push(format!("index {} is not from 1 to {MAX_LENGTH}", self.index));
        }
        // A string has no more UTF-16 code units than bytes, so a short salt needs no counting.
        if !(1..=endpoint::MAX_SALT_UNITS).contains(&salt.len()) && !endpoint::is_valid_salt(salt) {
            self.errors
                .push(format!("the salt is not 1 to {} characters", endpoint::MAX_SALT_UNITS));
        }
        self
    }
}
