//! Parses the `entry` of a receipt for a Dice bet or for a refused request.

use crate::fair::dice::{Prediction, Target};
use crate::fair::hash::Hash;
use crate::fair::json::Json;

/// `game=dice bet=3 commitment=HEX nonce=0 currency=EUR stake=25 target=5000 side=over payout=49`
pub struct DiceEntry {
    bet_id: u64,
    commitment: Hash,
    nonce: u64,
    currency: String,
    pub stake: u64,
    pub prediction: Prediction,
    pub payout: u64,
}

impl DiceEntry {
    pub fn parse(entry: &str) -> Option<Self> {
        let keys = ["bet", "commitment", "nonce", "currency", "stake", "target", "side", "payout"];
        let [bet_id, commitment, nonce, currency, stake, target, side, payout] =
            split_values(entry.strip_prefix("game=dice ")?, keys)?;
        let over = match side {
            "over" => true,
            "under" => false,
            _ => return None,
        };
        let target = Target::from_hundredths(parse_integer(target)?.try_into().ok()?)?;
        Some(Self {
            bet_id: parse_integer(bet_id)?,
            commitment: commitment.parse().ok()?,
            nonce: parse_integer(nonce)?,
            currency: currency.into(),
            stake: parse_integer(stake)?,
            prediction: Prediction { target, over },
            payout: parse_integer(payout)?,
        })
    }

    /// The signed value of a member of the bet, in the form that the bet's JSON has.
    pub fn get_member(&self, name: &str) -> Option<Json<'static>> {
        Some(match name {
            "betId" => Json::Number(self.bet_id as f64),
            "commitment" => Json::Text(self.commitment.to_string().into()),
            "nonce" => Json::Number(self.nonce as f64),
            "currency" => Json::Text(self.currency.clone().into()),
            "stake" => Json::Number(self.stake as f64),
            "target" => Json::Number(self.prediction.target.into()),
            "over" => Json::Bool(self.prediction.over),
            "payout" => Json::Number(self.payout as f64),
            _ => return None,
        })
    }
}

/// Parses `round=7 bet=12 refused=cashout code=too_late at=1800000000000` into the members that
/// the message around the receipt may repeat.
pub fn parse_refusal(entry: &str) -> Option<[(&'static str, Json<'_>); 3]> {
    let [round, bet_id, action, code, at] =
        split_values(entry, ["round", "bet", "refused", "code", "at"])?;
    parse_integer(round).and(parse_integer(bet_id))?;
    let at = Json::Number(parse_integer(at)? as f64);
    let members =
        [("action", Json::Text(action.into())), ("code", Json::Text(code.into())), ("at", at)];
    matches!(action, "cashout" | "cancel").then_some(members)
}

/// The values of `key=value` pairs, which must have exactly `keys`, in order.
fn split_values<'a, const N: usize>(entry: &'a str, keys: [&str; N]) -> Option<[&'a str; N]> {
    let pairs: [&str; N] = entry.split(' ').collect::<Vec<_>>().try_into().ok()?;
    let values = pairs.iter().zip(keys).map(|(pair, key)| {
        pair.strip_prefix(key)?.strip_prefix('=').filter(|value| !value.is_empty())
    });
    values.collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Plain digits, within the range that JSON keeps exact.
fn parse_integer(text: &str) -> Option<u64> {
    let integer: u64 = text.parse().ok().filter(|_| !text.starts_with('+'))?;
    Json::Number(integer as f64).as_u64()
}
