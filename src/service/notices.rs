//! Which rules and which signing key apply to a round.

use serde_json::json;

use super::context::TransactionContext;
use super::error::{Result, ServiceError};
use crate::domain::event::Actor;
use crate::domain::record::Notice;
use crate::domain::rules::Rules;
use crate::domain::signed::{Document, Sealed};
use crate::fair::signing::{PublicKey, SigningKey};
use crate::storage::mutation::RoundMutation;
use crate::storage::tables::{accounts, notices, state};
use crate::storage::{Ledger, StorageError};

/// The private key of `key`, and its successor. After a restore `key` is missing, and the first
/// stored key takes its place.
pub fn get_key_and_successor(
    context: &TransactionContext,
    key: Option<PublicKey>,
) -> Result<(SigningKey, Option<SigningKey>)> {
    let keys = context.secrets().list_signing_keys()?;
    let index = keys.iter().position(|stored| Some(stored.public_key()) == key).unwrap_or(0);
    let mut keys = keys.into_iter().skip(index);
    Ok((keys.next().ok_or_else(|| StorageError::missing("the signing key"))?, keys.next()))
}

/// The key that was announced last, or that will be announced first.
pub fn get_newest_key(context: &TransactionContext) -> Result<SigningKey> {
    let notice = notices::find_newest_notice(context.ledger())?;
    Ok(get_key_and_successor(context, notice.map(|notice| notice.key))?.0)
}

/// Announces changed rules or a new key, from the next round that has not opened.
pub fn announce_changes(context: &mut TransactionContext, rules: &Document<Rules>) -> Result<()> {
    let last = notices::find_newest_notice(context.ledger())?;
    let (signer, successor) =
        get_key_and_successor(context, last.as_ref().map(|notice| notice.key))?;
    // A key announces its successor only after it has itself been announced.
    let is_announced = last.as_ref().is_some_and(|notice| notice.key == signer.public_key());
    let key = successor.filter(|_| is_announced).as_ref().unwrap_or(&signer).public_key();
    if last.as_ref().is_some_and(|notice| notice.key == key && notice.rules == *rules) {
        return Ok(());
    }
    reject_changed_decimals(context.ledger(), rules)?;
    let number = last.map_or(1, |notice| notice.number + 1);
    let from_round = state::get_next_round(context.ledger())?;
    tracing::info!(number, from_round, %key, "announced rules and key");
    let detail = json!({ "number": number, "fromRound": from_round, "key": key, "rules": rules });
    context.log_event(Actor::Server, "notice", detail)?;
    let notice =
        Notice { number, from_round, announced_at: context.now, key, rules: rules.clone() };
    context.apply(RoundMutation::InsertNotice(Box::new(Sealed::new(notice, &signer))))
}

/// Amounts are stored in minor units, so other decimals would revalue all of them.
pub fn reject_changed_decimals(db: &Ledger, rules: &Rules) -> Result<()> {
    for (currency, decimals) in notices::list_decimals(db)? {
        if rules.currencies.get(&currency).is_some_and(|limits| limits.decimals != decimals)
            && accounts::is_currency_in_use(db, currency)?
        {
            return Err(ServiceError::reject(format!(
                "currencies.{currency}.decimals must stay {decimals}: this directory has amounts in {currency}, and a change would revalue them"
            )));
        }
    }
    Ok(())
}
