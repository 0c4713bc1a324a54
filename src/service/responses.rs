//! Stores bets and rejections with their receipts, and repeats their responses.

use super::context::TransactionContext;
use super::error::Result;
use super::receipts::{ReceiptSigner, ReceiptSubject};
use crate::domain::crash::player_bet::{PlayerBet, StoredResponse};
use crate::domain::crash::rejected_request::RejectedRequest;
use crate::domain::ids::RequestId;
use crate::domain::rejection::RejectionReason;
use crate::domain::seed_pair::bet::SeedBet;
use crate::engine::input::{ReplyAddress, ReplyAddresses};
use crate::protocol::message::Response;
use crate::storage::mutation::{BetMutation, SeedMutation};
use crate::storage::tables::{bets, receipts};

impl ReceiptSigner {
    /// A settlement that nobody is connected to receive gets its receipt only on a repeat.
    pub fn store_crash_bet(
        &mut self,
        context: &mut TransactionContext,
        to: &ReplyAddresses,
        own: &PlayerBet,
    ) -> Result<()> {
        let (bet, at, receipt_group) =
            (own.clone(), context.now, (!to.is_empty()).then_some(self.group));
        context.apply(match own.settled {
            None => BetMutation::Place { bet, at, receipt_group },
            Some(_) => BetMutation::Settle { bet, at, receipt_group },
        })?;
        if to.is_empty() {
            return Ok(());
        }
        self.queue_response(context, to.clone(), ReceiptSubject::CrashBet(own.clone()))
    }

    pub fn store_seed_bet(
        &mut self,
        context: &mut TransactionContext,
        to: ReplyAddress,
        bet: &SeedBet,
    ) -> Result<()> {
        let (bet, seal) =
            (Box::new(bet.clone()), self.key.sign(bet.format_record_payload().as_bytes()));
        context.apply(SeedMutation::InsertBet {
            bet: bet.clone(),
            seal,
            receipt_group: self.group,
        })?;
        self.queue_response(context, [to].into(), ReceiptSubject::SeedBet(bet, seal))
    }

    /// Only a bet's first rejection with each action and code is stored, which bounds the table.
    pub fn store_rejection(
        &mut self,
        context: &mut TransactionContext,
        to: ReplyAddress,
        (round, bet): (u64, u64),
        rejected: &RejectedRequest,
    ) -> Result<()> {
        // A repeat that arrives in the next round gets its first error, not `wrong_round`.
        let is_past_round = rejected.code == RejectionReason::WrongRound;
        let mut stored = bets::list_rejected_requests(context.ledger(), bet)?;
        stored.retain(|(first, _)| {
            let is_repeat = is_past_round && first.request == rejected.request;
            first.action == rejected.action && (first.code == rejected.code || is_repeat)
        });
        let index =
            stored.iter().position(|(first, _)| first.request == rejected.request).unwrap_or(0);
        match stored.into_iter().nth(index) {
            None => {
                context.apply(BetMutation::InsertRejection {
                    bet,
                    rejected: rejected.clone(),
                    receipt_group: self.group,
                })?;
                self.queue_response(
                    context,
                    [to].into(),
                    ReceiptSubject::Rejection { round, bet, rejected: rejected.clone() },
                )
            }
            Some((first, group)) if first.request == rejected.request => self.resend_response(
                context,
                to,
                Some(group),
                ReceiptSubject::Rejection { round, bet, rejected: first },
            ),
            Some(_) => {
                context.respond(to, Response::error(Some(rejected.request.clone()), rejected.code));
                Ok(())
            }
        }
    }

    /// Sends the first response to `request` and, if the bet has ended since, how it ended.
    pub fn repeat_response(
        &mut self,
        context: &mut TransactionContext,
        to: ReplyAddress,
        request: &RequestId,
        own: &PlayerBet,
        is_round_open: bool,
    ) -> Result<()> {
        let metadata = bets::get_bet_metadata(context.ledger(), own.bet.id)?;
        let mut settled = own.clone();
        if own.placed.request.as_ref() == Some(request) {
            let placed = ReceiptSubject::CrashBet(own.get_state_at_placement());
            self.resend_response(context, to, metadata.placed_receipt_group, placed)?;
            // It is no response to this request, so it has no id.
            settled.settled =
                settled.settled.map(|response| StoredResponse { request: None, ..response });
        }
        if settled.settled.is_some() {
            return self.resend_response(
                context,
                to,
                metadata.settled_receipt_group,
                ReceiptSubject::CrashBet(settled),
            );
        }
        if !is_round_open {
            context.respond(
                to,
                Response::BetLost { bet_id: own.bet.id, round: own.round, slot: own.slot },
            );
        }
        Ok(())
    }

    fn resend_response(
        &mut self,
        context: &mut TransactionContext,
        to: ReplyAddress,
        group: Option<u64>,
        subject: ReceiptSubject,
    ) -> Result<()> {
        let Some(group) = group else {
            if let ReceiptSubject::CrashBet(own) = &subject {
                context.apply(BetMutation::SetSettlementReceipt {
                    bet: own.bet.id,
                    receipt_group: self.group,
                })?;
            }
            return self.queue_response(context, [to].into(), subject);
        };
        self.ensure_stored(context, group)?;
        let receipt = receipts::get_receipt(context.ledger(), group, subject.format_entry())?;
        context.respond(to, subject.into_response(receipt));
        Ok(())
    }
}
