//! The messages on the WebSocket.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use super::error::ApiError;
use super::seed_pair::{DiceSeeds, SeedBetRequest, SeedBetResponse};
use crate::domain::account::AccountSnapshot;
use crate::domain::chain::ChainId;
use crate::domain::crash::bet::{CashOut, EndReason, Settlement};
use crate::domain::crash::player_bet::{PlayerBet, Slot};
use crate::domain::crash::round::Tick;
use crate::domain::crash::table::TableSummary;
use crate::domain::funding::WalletMode;
use crate::domain::ids::RequestId;
use crate::domain::money::{Amount, Multiplier};
use crate::domain::policy::{Mode, Policy};
use crate::domain::record::{Record, Started};
use crate::domain::rules::Rules;
use crate::domain::seed_pair::bet::SeedBet;
use crate::domain::seed_pair::games::{self, with_seed_pair_games};
use crate::domain::seed_pair::selection::Selection;
use crate::domain::signed::{Document, Sealed};
use crate::fair::hash::Hash;
use crate::fair::receipt::Receipt;
use crate::fair::seeds::ClientSeed;
use crate::fair::signing::KeyedSignature;

/// Rises only when a client that follows the docs would break.
pub const PROTOCOL: u32 = 1;

macro_rules! define_client_message {
    ($($game:ident = $code:literal: $module:ident, $request:literal => $response:literal;)*) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
        pub enum ClientMessage {
            Auth {
                token: Arc<str>,
                #[serde(default, deserialize_with = "deserialize_optional_hash")]
                last_hash: Option<Hash>,
            },
            Bet {
                id: RequestId,
                round: u64,
                slot: Slot,
                stake: Amount,
                auto_cashout: Option<Multiplier>,
                /// Whether autoplay placed it.
                #[serde(default, skip_serializing_if = "std::ops::Not::not")]
                autoplay: bool,
            },
            Cancel {
                id: RequestId,
                round: u64,
                slot: Slot,
            },
            Cashout {
                id: RequestId,
                round: u64,
                slot: Slot,
            },
            DiceShow {
                id: RequestId,
            },
            DiceRotate {
                id: RequestId,
                client_seed: ClientSeed,
            },
            $(
                #[serde(rename = $request)]
                $game(SeedBetRequest<games::$module::Parameters>),
            )*
            Ping {
                id: RequestId,
            },
        }

        impl ClientMessage {
            /// `Some` for the bet of any seed-pair game.
            pub fn to_seed_bet(&self) -> Option<SeedBetRequest<Selection>> {
                match *self {
                    $(Self::$game(SeedBetRequest { ref id, stake, parameters, autoplay }) => {
                        let parameters = Selection::$game(parameters);
                        Some(SeedBetRequest { id: id.clone(), stake, parameters, autoplay })
                    })*
                    _ => None,
                }
            }

            pub fn is_seed_bet(&self) -> bool {
                matches!(self, $(Self::$game(_))|*)
            }

            pub fn get_id(&self) -> Option<&RequestId> {
                match self {
                    Self::Auth { .. } => None,
                    Self::Bet { id, .. }
                    | Self::Cancel { id, .. }
                    | Self::Cashout { id, .. }
                    | Self::DiceShow { id }
                    | Self::DiceRotate { id, .. }
                    $(| Self::$game(SeedBetRequest { id, .. }))*
                    | Self::Ping { id } => Some(id),
                }
            }
        }
    };
}

with_seed_pair_games!(define_client_message);

/// A client that has seen no round yet may well send an empty text.
fn deserialize_optional_hash<'de, D: Deserializer<'de>>(
    reader: D,
) -> Result<Option<Hash>, D::Error> {
    let text = Option::<String>::deserialize(reader)?.filter(|text| !text.is_empty());
    text.map(|text| text.parse().map_err(de::Error::custom)).transpose()
}

/// A message for one client.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Response {
    Hello(Box<Hello>),
    Welcome {
        #[serde(flatten)]
        account: AccountSnapshot,
        token: Arc<str>,
    },
    Account(AccountSnapshot),
    BetAccepted {
        #[serde(flatten)]
        bet: BetResponse,
        stake: Amount,
        auto_cashout: Option<Multiplier>,
    },
    BetCancelled {
        #[serde(flatten)]
        bet: BetResponse,
        by: EndReason,
    },
    CashedOut {
        #[serde(flatten)]
        bet: BetResponse,
        multiplier: Multiplier,
        payout: Amount,
        by: EndReason,
    },
    /// Follows the repeated `betAccepted` of a bet that has lost since.
    BetLost {
        bet_id: u64,
        round: u64,
        slot: Slot,
    },
    DiceSeeds(Box<DiceSeeds>),
    Pong {
        id: RequestId,
        server_time: u64,
    },
    Error {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<RequestId>,
        #[serde(flatten)]
        error: ApiError,
        /// For a bet's first refused cash-out or cancellation with this code.
        #[serde(skip_serializing_if = "Option::is_none")]
        receipt: Option<Box<Receipt>>,
    },
    /// For the admin API only.
    #[serde(skip)]
    TransferApplied {
        balance: Amount,
    },
    /// It carries its own `type`, which depends on the game.
    #[serde(untagged, skip_deserializing)]
    SeedBetPlayed(Box<SeedBetResponse>),
    /// A response that a gateway passes on without reading it.
    #[serde(untagged, skip_deserializing)]
    #[schemars(skip)]
    Opaque(OpaqueJson),
}

#[derive(Debug, Clone, Serialize)]
pub struct OpaqueJson(pub Box<RawValue>);

impl PartialEq for OpaqueJson {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

/// What every response about a bet contains.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BetResponse {
    /// Absent when the server acted by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<RequestId>,
    pub bet_id: u64,
    pub round: u64,
    pub slot: Slot,
    /// `None` with a seamless wallet: `account` follows once the wallet has responded.
    pub balance: Option<Amount>,
    pub receipt: Receipt,
}

impl Response {
    /// The response to the bet's latest change.
    pub fn from_player_bet(player_bet: &PlayerBet, receipt: Receipt) -> Self {
        let &PlayerBet { bet: public, round, slot, .. } = player_bet;
        let stored = player_bet.get_latest_response();
        let (id, balance) = (stored.request.clone(), Some(stored.balance));
        let bet = BetResponse { id, bet_id: public.id, round, slot, balance, receipt };
        match public.settlement {
            None => Self::BetAccepted { bet, stake: public.stake, auto_cashout: public.target },
            Some(Settlement::Cancelled(by)) => Self::BetCancelled { bet, by },
            Some(Settlement::CashedOut(CashOut { by, multiplier, payout, .. })) => {
                Self::CashedOut { bet, multiplier, payout, by }
            }
        }
    }

    pub fn from_seed_bet(bet: SeedBet, seal: KeyedSignature, receipt: Option<Receipt>) -> Self {
        Self::SeedBetPlayed(Box::new(SeedBetResponse::new(bet, seal, receipt)))
    }

    /// Removes the ledger's balance in seamless mode, where the wallet has the player's.
    pub fn adapt_to_wallet(mut self, mode: WalletMode) -> Self {
        let balance = match &mut self {
            Self::BetAccepted { bet, .. }
            | Self::BetCancelled { bet, .. }
            | Self::CashedOut { bet, .. } => &mut bet.balance,
            Self::SeedBetPlayed(played) => &mut played.balance,
            _ => return self,
        };
        balance.take_if(|_| mode == WalletMode::Seamless);
        self
    }

    pub fn error(id: Option<RequestId>, error: impl Into<ApiError>) -> Self {
        Self::Error { id, error: error.into(), receipt: None }
    }
}

/// A message for everybody.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Broadcast {
    Waiting(Waiting),
    Tick(Tick),
    Table(Box<TableSummary>),
    Closed {
        record: Box<Sealed<Record>>,
    },
    Paused {
        reason: String,
    },
    /// The bets are sealed, and the co-signer's signature is late.
    Delayed {
        round: u64,
        started: Box<Sealed<Started>>,
        /// Until the bets without a target are returned.
        timeout_in_ms: u64,
    },
    /// It carries its own `type`, which its seal covers.
    #[serde(untagged)]
    Started(Box<Sealed<Started>>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Waiting {
    pub round: u64,
    pub chain_id: ChainId,
    pub index: u32,
    pub previous_hash: Hash,
    pub starts_in_ms: u64,
    pub rules_hash: Hash,
    /// Left out while they stay the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Document<Rules>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Waiting,
    Delayed,
    Flying,
    Closed,
    Paused,
}

/// The rules in force.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActiveRules {
    pub mode: Mode,
    #[serde(flatten)]
    pub policy: Policy,
    pub rules: Document<Rules>,
    pub rules_hash: Hash,
}

/// All that a client needs in order to draw the table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hello {
    pub protocol: u32,
    pub server_time: u64,
    pub phase: Phase,
    pub round: Option<u64>,
    #[serde(flatten)]
    pub active_rules: ActiveRules,
    pub chain_id: Option<ChainId>,
    pub previous_hash: Option<Hash>,
    pub starts_in_ms: Option<u64>,
    pub elapsed_ms: Option<u64>,
    pub multiplier: Option<Multiplier>,
    pub started: Option<Sealed<Started>>,
    pub record: Option<Sealed<Record>>,
    pub reason: Option<String>,
    pub table: Option<TableSummary>,
}
