//! Placing and settling a stake, the same for every game and in both wallet modes.
//!
//! A game validates its bet, calls `place_stake` before it changes anything, and propagates a
//! rejection. In seamless mode the first call only requests a debit; the engine keeps the request
//! and executes it again once the debit is confirmed. Each stake ends with `settle_stake`.

use super::cache::{AccountCache, DebitState};
use crate::domain::funding::{Debit, FundingSource};
use crate::domain::ids::AccountId;
use crate::domain::ledger::{EntryKind, Game};
use crate::domain::money::Amount;
use crate::domain::rejection::RejectionReason;
use crate::engine::effect::{Effect, WalletOperation};

/// The part of a bet that concerns money.
#[derive(Debug, Clone, Copy)]
pub struct Wager {
    pub account: AccountId,
    pub game: Game,
    pub round: Option<u64>,
    pub bet: u64,
    pub stake: Amount,
    pub max_payout: Amount,
}

#[derive(Debug, Clone, Copy)]
pub enum StakeResult {
    /// Zero for a loss.
    Paid(Amount),
    Refunded,
}

/// What a game needs in order to move money and to emit effects.
pub struct GameContext<'a> {
    pub accounts: &'a mut AccountCache,
    pub effects: &'a mut Vec<Effect>,
}

impl GameContext<'_> {
    /// Posts the stake and reserves its payout, or changes nothing. Returns the new balance.
    pub fn place_stake(
        &mut self,
        wager: &Wager,
    ) -> Result<(Amount, FundingSource), RejectionReason> {
        self.check_stake(wager)?;
        let Wager { account, game, bet, stake, max_payout, .. } = *wager;
        let now = self.accounts.wall_clock;
        let funding = if self.accounts.is_seamless() {
            self.consume_debit(wager)?;
            FundingSource::Wallet
        } else {
            FundingSource::Cash
        };
        let cached = self.accounts.get_cached_mut(account);
        cached.reserve_payout(max_payout);
        let mut post_entry =
            |kind, amount| cached.post_entry(account, (kind, amount, Some(bet)), now, self.effects);
        if funding == FundingSource::Wallet {
            post_entry(EntryKind::Wallet, stake.signed());
        }
        Ok((post_entry(game.get_stake_kind(), -stake.signed()), funding))
    }

    /// In seamless mode the wallet checks the funds.
    fn check_stake(&mut self, wager: &Wager) -> Result<(), RejectionReason> {
        let AccountCache { policy, wall_clock, .. } = *self.accounts;
        let is_seamless = self.accounts.is_seamless();
        let cached = self.accounts.get_cached_mut(wager.account);
        if let Some(protection) = &cached.account.protection {
            protection.check_stake(wager.stake, policy.reality_check_minutes, wall_clock)?;
        }
        let funds = if is_seamless { wager.stake } else { cached.account.balance };
        let remainder = funds.checked_sub(wager.stake).ok_or(RejectionReason::InsufficientFunds)?;
        let reserved = remainder.checked_add(cached.reserved_payout);
        let max_balance = reserved.and_then(|sum| sum.checked_add(wager.max_payout));
        max_balance.map(drop).ok_or(RejectionReason::BalanceLimit)
    }

    fn consume_debit(&mut self, wager: &Wager) -> Result<(), RejectionReason> {
        let Wager { account, game, round, bet, stake, .. } = *wager;
        let accounts = &mut *self.accounts;
        if let DebitState::Confirmed(debit) = std::mem::take(&mut accounts.debit_state) {
            self.effects.push(Effect::Wallet(WalletOperation::AssignDebit { debit, bet }));
            return Ok(());
        }
        if accounts.unused_debit_limiter.is_exhausted(account, accounts.wall_clock) {
            return Err(RejectionReason::TooManyBets);
        }
        accounts.debit_state = DebitState::Required(Debit { account, amount: stake, game, round });
        Err(RejectionReason::WalletUnavailable)
    }

    /// Returns the balance after the payout or refund. It never waits for a wallet.
    pub fn settle_stake(
        &mut self,
        wager: &Wager,
        funding: FundingSource,
        result: StakeResult,
    ) -> Amount {
        let Wager { account, game, bet, stake, max_payout, .. } = *wager;
        let (kind, amount, operation) = match result {
            StakeResult::Paid(amount) => {
                (game.get_payout_kind(), amount, WalletOperation::Credit { game, bet, amount })
            }
            StakeResult::Refunded => {
                (EntryKind::Refund, stake, WalletOperation::Refund { game, bet })
            }
        };
        let (uses_wallet, now) = (funding == FundingSource::Wallet, self.accounts.wall_clock);
        self.accounts.schedule_eviction(account);
        let cached = self.accounts.get_cached_mut(account);
        cached.reserved_payout = cached.reserved_payout.checked_sub(max_payout).unwrap_or_default();
        let mut balance = cached.account.balance;
        if amount > Amount::ZERO {
            let mut post_entry = |kind, amount| {
                cached.post_entry(account, (kind, amount, Some(bet)), now, self.effects)
            };
            balance = post_entry(kind, amount.signed());
            if uses_wallet {
                post_entry(EntryKind::Wallet, -amount.signed());
            }
        }
        if uses_wallet {
            self.effects.push(Effect::Wallet(operation));
        }
        balance
    }
}
