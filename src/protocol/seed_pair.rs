//! The requests, records, responses and pages of seed-pair games. The schemas keep the names that
//! they were released with.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::ids::RequestId;
use crate::domain::ledger::Game;
use crate::domain::money::{Amount, Currency};
use crate::domain::seed_pair::bet::SeedBet;
use crate::domain::seed_pair::games::with_seed_pair_games;
use crate::domain::seed_pair::seed::PairedSeed;
use crate::domain::seed_pair::selection::{Selection, SelectionMembers};
use crate::fair::games::{self, Outcome};
use crate::fair::hash::Hash;
use crate::fair::receipt::Receipt;
use crate::fair::record::{PROFILE, SPEC};
use crate::fair::seeds::ClientSeed;
use crate::fair::signing::{KeyedSignature, PublicKey, Signature};

macro_rules! define_response_types {
    ($($game:ident = $code:literal: $module:ident, $request:literal => $response:literal;)*) => {
        /// Each seed-pair game, with the `type` of the response to its bets.
        pub const RESPONSE_TYPES: &[(Game, &str)] = &[$((Game::$game, $response)),*];

        fn get_response_type(selection: &Selection) -> &'static str {
            match selection {
                $(Selection::$game(_) => $response,)*
            }
        }
    };
}

with_seed_pair_games!(define_response_types);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SeedBetRequest<Parameters> {
    pub id: RequestId,
    pub stake: Amount,
    #[serde(flatten)]
    pub parameters: Parameters,
    /// Whether autoplay placed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub autoplay: bool,
}

/// A signed GFS/1.0 single-player record. The server seed travels beside it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "DiceRecord")]
pub struct SeedRecord {
    spec: &'static str,
    profile: &'static str,
    #[serde(flatten)]
    #[schemars(with = "CalculationSchema")]
    calculation: games::Game,
    pub commitment: Hash,
    pub client_seed: ClientSeed,
    pub nonce: u64,
    cursor: u64,
    pub result: Outcome,
    pub at: u64,
    pub signer: PublicKey,
    pub signature: Signature,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it describes how `games::Game` serializes")]
struct CalculationSchema {
    game: String,
    params: BTreeMap<String, f64>,
}

/// A record with its wager and payout.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "DiceBet")]
pub struct SignedBet {
    pub bet_id: u64,
    pub record: SeedRecord,
    pub stake: Amount,
    #[serde(flatten)]
    pub parameters: SelectionMembers,
    /// What a win pays.
    pub multiplier: f64,
    pub payout: Amount,
    /// Signs the stake, parameters and payout. Bets stored in format version 1 have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
}

impl SignedBet {
    pub fn new(bet: SeedBet, seal: KeyedSignature, receipt: Option<Receipt>) -> Self {
        let SeedBet { id, stake, selection, payout, draw, .. } = bet;
        let rules = selection.get_rules();
        let calculation = rules.get_calculation();
        let record = SeedRecord {
            spec: SPEC,
            profile: PROFILE,
            calculation,
            commitment: draw.commitment,
            client_seed: draw.client_seed,
            nonce: draw.nonce,
            cursor: calculation.compute_cursor(),
            result: draw.outcome,
            at: draw.at,
            signer: seal.signer,
            signature: seal.signature,
        };
        let (parameters, multiplier) = (selection.to_members(), rules.get_multiplier());
        Self { bet_id: id, record, stake, parameters, multiplier, payout, receipt }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "DiceRolled")]
pub struct SeedBetResponse {
    #[serde(rename = "type")]
    #[schemars(extend("enum" = Vec::from_iter(RESPONSE_TYPES.iter().map(|&(_, name)| name))))]
    response_type: &'static str,
    #[serde(skip)]
    pub game: Game,
    pub id: RequestId,
    #[serde(flatten)]
    pub bet: SignedBet,
    /// `None` with a seamless wallet: `account` follows once the wallet has responded.
    pub balance: Option<Amount>,
}

impl SeedBetResponse {
    pub fn new(bet: SeedBet, seal: KeyedSignature, receipt: Option<Receipt>) -> Self {
        Self {
            response_type: get_response_type(&bet.selection),
            game: bet.selection.get_game(),
            id: bet.request.clone(),
            balance: Some(bet.balance),
            bet: SignedBet::new(bet, seal, receipt),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiceSeeds {
    pub id: RequestId,
    /// `None`, like the next two, while there is no current seed.
    pub commitment: Option<Hash>,
    pub published_at: Option<u64>,
    pub client_seed: Option<ClientSeed>,
    /// The next bet's.
    pub nonce: u64,
    pub next_commitment: Hash,
    pub next_published_at: u64,
    /// The server seed that this rotation replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revealed_seed: Option<Hash>,
}

/// `GET /api/me/GAME/bets`
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "DiceBetsPage")]
pub struct SeedBetsPage {
    pub bets: Vec<SignedBet>,
    pub next: Option<u64>,
}

/// `GET /api/me/dice/seeds`
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SeedsPage {
    pub seeds: Vec<PairedSeed>,
    pub next: Option<u64>,
}

/// `GET /api/me/dice/seeds/COMMITMENT`
#[derive(Debug, Serialize, JsonSchema)]
pub struct SeedList {
    #[serde(flatten)]
    pub seed: PairedSeed,
    pub currency: Currency,
    /// Of all seed-pair games, from nonce 0.
    pub bets: Vec<SignedBet>,
}
