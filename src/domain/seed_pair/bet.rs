//! A seed-pair request, and the bet that is staked, drawn and settled in one step.

use serde::{Deserialize, Serialize};

use super::selection::Selection;
use crate::domain::funding::FundingSource;
use crate::domain::ids::{AccountId, RequestId};
use crate::domain::money::{Amount, Currency};
use crate::fair::games::Outcome;
use crate::fair::hash::Hash;
use crate::fair::record;
use crate::fair::seeds::ClientSeed;

#[derive(Debug, Clone, PartialEq)]
pub struct SeedRequest {
    pub id: RequestId,
    pub action: SeedAction,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SeedAction {
    Show,
    Rotate(ClientSeed),
    Bet { stake: Amount, selection: Selection },
}

/// A seed's outcome at one nonce.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Draw {
    pub seed: u64,
    pub commitment: Hash,
    pub client_seed: ClientSeed,
    pub nonce: u64,
    pub outcome: Outcome,
    pub at: u64,
}

impl std::fmt::Debug for Draw {
    /// Omits the outcome, which is secret until the bet is committed.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "nonce {} of {}", self.nonce, self.commitment)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SeedBet {
    pub id: u64,
    pub account: AccountId,
    pub currency: Currency,
    pub funding: FundingSource,
    pub request: RequestId,
    pub stake: Amount,
    pub selection: Selection,
    pub payout: Amount,
    /// After the payout.
    pub balance: Amount,
    pub draw: Draw,
}

impl SeedBet {
    /// The line that its receipt signs.
    pub fn format_entry(&self) -> String {
        let Self { id, currency, stake, payout, draw: Draw { commitment, nonce, .. }, .. } = self;
        let game = self.selection.get_game();
        let parameters = self.selection.get_rules().format_parameters();
        format!(
            "game={game} bet={id} commitment={commitment} nonce={nonce} currency={currency} \
             stake={stake} {parameters} payout={payout}"
        )
    }

    /// The text that the signature of its GFS/1.0 record covers.
    pub fn format_record_payload(&self) -> String {
        let Draw { commitment, ref client_seed, nonce, ref outcome, at, .. } = self.draw;
        let game = self.selection.get_rules().get_calculation();
        record::format_payload(game, (commitment, client_seed), nonce, outcome, at)
    }
}
