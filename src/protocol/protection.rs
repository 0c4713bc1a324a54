//! A change to a player's protection, from the player or from the operator.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::value::StringDeserializer;
use serde::{Deserialize, Deserializer, Serialize};

use crate::domain::money::{Amount, Currency};
use crate::domain::protection::limits::LimitKind;

/// The last millisecond of the year 9999.
const MAX_EXCLUSION_END: u64 = 253_402_300_799_999;
const MAX_TIME_OUT_MS: u64 = 43 * 86_400_000;
pub const MAX_REALITY_CHECK_MINUTES: u32 = 1440;

/// What is left out stays as it is.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ProtectionChange {
    /// `None` removes a limit.
    #[serde(deserialize_with = "deserialize_limits")]
    pub limits: BTreeMap<LimitKind, Option<Amount>>,
    pub time_out_until: Option<u64>,
    pub excluded_until: Option<u64>,
    /// 0 removes the sender's own interval. The player's and the operator's are separate.
    pub reality_check_minutes: Option<u32>,
}

/// The keys are read as text first, as only then can an error name the limit at fault.
fn deserialize_limits<'de, D: Deserializer<'de>>(
    reader: D,
) -> Result<BTreeMap<LimitKind, Option<Amount>>, D::Error> {
    let kind = |name| LimitKind::deserialize(StringDeserializer::<D::Error>::new(name));
    let named = BTreeMap::<String, Option<Amount>>::deserialize(reader)?;
    named.into_iter().map(|(name, amount)| Ok((kind(name)?, amount))).collect()
}

impl ProtectionChange {
    pub fn validate(&self, currency: Option<Currency>, now: u64) -> Result<(), &'static str> {
        let outside = |until: Option<u64>, last| until.is_some_and(|at| at <= now || at > last);
        if !self.limits.is_empty() && currency.is_none() {
            Err("limits belong to a currency; name it with ?currency=")
        } else if currency == Some(Currency::PLAY)
            && (!self.limits.is_empty() || self.reality_check_minutes.is_some())
        {
            Err("limits and reality checks are for real money")
        } else if outside(self.time_out_until, now + MAX_TIME_OUT_MS) {
            Err("timeOutUntil must be in the next six weeks, in Unix milliseconds")
        } else if outside(self.excluded_until, MAX_EXCLUSION_END) {
            Err("excludedUntil must be in the future, in Unix milliseconds up to 253402300799999")
        } else if self.reality_check_minutes > Some(MAX_REALITY_CHECK_MINUTES) {
            Err("realityCheckMinutes is at most 1440")
        } else {
            Ok(())
        }
    }
}
