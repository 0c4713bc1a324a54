//! Stakes and settles one seed-pair bet.

use crate::domain::money::Amount;
use crate::domain::rejection::RejectionReason;
use crate::domain::seed_pair::bet::{SeedAction, SeedBet};
use crate::engine::accounts::stakes::{GameContext, StakeResult, Wager};
use crate::engine::effect::{Effect, QueuedRequest};
use crate::engine::input::{PreparedBet, Sender};

/// Plays the bet under `id`, or changes nothing. No rejection depends on the outcome.
pub fn play_bet(
    queued: &QueuedRequest,
    prepared: &PreparedBet,
    id: u64,
    context: &mut GameContext,
) -> Result<(), RejectionReason> {
    let QueuedRequest { sender: Sender { address, account, .. }, currency, ref request } = *queued;
    let SeedAction::Bet { stake, selection } = request.action else {
        return Err(RejectionReason::Retry);
    };
    prepared.limits.check_stake(stake)?;
    let rules = selection.get_rules();
    let max_payout = Amount::new(rules.get_max_payout(stake.get()))
        .filter(|&payout| payout <= prepared.limits.max_payout)
        .ok_or(RejectionReason::PayoutTooHigh)?;
    if max_payout <= stake {
        return Err(RejectionReason::NoProfit);
    }
    let wager =
        Wager { account, game: selection.get_game(), round: None, bet: id, stake, max_payout };
    let (_, funding) = context.place_stake(&wager)?;
    let payout = rules.calculate_payout(stake.get(), &prepared.draw.outcome);
    let payout = Amount::new(payout).map_or(max_payout, |payout| payout.min(max_payout));
    let balance = context.settle_stake(&wager, funding, StakeResult::Paid(payout));
    let (request, draw) = (request.id.clone(), prepared.draw.clone());
    let bet = SeedBet {
        id,
        account,
        currency,
        funding,
        request,
        stake,
        selection,
        payout,
        balance,
        draw,
    };
    context.effects.push(Effect::SeedBetPlayed { to: address, bet: Box::new(bet) });
    Ok(())
}
