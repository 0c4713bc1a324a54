//! The one function that changes stored data.

use super::{account, bet, round, secret, seed, state, wallet};
use crate::storage::error::Result;
use crate::storage::mutation::Mutation;
use crate::storage::secret_store::SecretStore;
use crate::storage::sql::Ledger;
use crate::storage::write_buffer::WriteBuffer;

pub fn apply_mutation(
    db: &Ledger,
    secrets: &SecretStore,
    buffer: &mut WriteBuffer,
    mutation: &Mutation,
) -> Result<()> {
    match mutation {
        Mutation::State(mutation) => state::apply_mutation(db, buffer, mutation),
        Mutation::Account(mutation) => account::apply_mutation(db, buffer, mutation),
        Mutation::Round(mutation) => round::apply_mutation(db, mutation),
        Mutation::Bet(mutation) => bet::apply_mutation(db, mutation),
        Mutation::Seed(mutation) => seed::apply_mutation(db, buffer, mutation),
        Mutation::Wallet(mutation) => wallet::apply_mutation(db, mutation),
        Mutation::Secret(mutation) => secret::apply_mutation(secrets, mutation),
        // `write_marks` applies it after the ledger's commit.
        Mutation::Mark(_) => Ok(()),
    }
}
