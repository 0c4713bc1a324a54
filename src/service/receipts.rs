//! Signs the receipts of all games, in groups that share one signature.

use super::context::TransactionContext;
use super::error::Result;
use super::output::Outbound;
use crate::domain::crash::player_bet::PlayerBet;
use crate::domain::crash::rejected_request::RejectedRequest;
use crate::domain::rejection::RejectionReason;
use crate::domain::seed_pair::bet::SeedBet;
use crate::engine::effect::QueuedRequest;
use crate::engine::input::ReplyAddresses;
use crate::fair::merkle::{self, Tree};
use crate::fair::receipt::{self, Receipt};
use crate::fair::signing::{KeyedSignature, SigningKey};
use crate::protocol::error::{ApiError, ErrorCode};
use crate::protocol::message::Response;
use crate::storage::mutation::BetMutation;
use crate::storage::tables::receipts;

/// A signature costs as much as storing ten bets, and each doubling adds a hash to every receipt.
const GROUP_SIZE: usize = 64;

/// What a receipt is for.
pub enum ReceiptSubject {
    CrashBet(PlayerBet),
    SeedBet(Box<SeedBet>, KeyedSignature),
    Rejection { round: u64, bet: u64, rejected: RejectedRequest },
}

impl ReceiptSubject {
    pub fn format_entry(&self) -> String {
        match self {
            Self::CrashBet(own) => own.bet.format_entry(own.round),
            Self::SeedBet(bet, _) => bet.format_entry(),
            Self::Rejection { round, bet, rejected } => rejected.format_entry(*round, *bet),
        }
    }

    pub fn into_response(self, receipt: Receipt) -> Response {
        match self {
            Self::CrashBet(own) => Response::from_player_bet(&own, receipt),
            Self::SeedBet(bet, seal) => Response::from_seed_bet(*bet, seal, Some(receipt)),
            Self::Rejection { rejected, .. } => Response::Error {
                id: Some(rejected.request),
                error: rejected.code.into(),
                receipt: Some(Box::new(receipt)),
            },
        }
    }
}

/// The group that is being filled. Each subject has a placeholder in the commit's `outbound`, so
/// that responses keep their order.
pub struct ReceiptSigner {
    pub key: SigningKey,
    pub group: u64,
    unsigned: Vec<(usize, ReceiptSubject)>,
}

impl ReceiptSigner {
    pub fn new(context: &TransactionContext, key: SigningKey) -> Result<Self> {
        Ok(Self {
            key,
            group: receipts::get_next_group_id(context.ledger())?,
            unsigned: Vec::new(),
        })
    }

    /// Adds the subject to `self.group`.
    pub fn queue_response(
        &mut self,
        context: &mut TransactionContext,
        to: ReplyAddresses,
        subject: ReceiptSubject,
    ) -> Result<()> {
        self.unsigned.push((context.output.outbound.len(), subject));
        let placeholder = Response::Error {
            id: None,
            error: ApiError {
                code: ErrorCode::Rejection(RejectionReason::Retry),
                message: String::new(),
            },
            receipt: None,
        };
        context.output.outbound.push(Outbound::Response(to, placeholder));
        if self.unsigned.len() == GROUP_SIZE { self.sign_group(context) } else { Ok(()) }
    }

    /// Stores the open group if it is `group`, so that its receipts can be read.
    pub fn ensure_stored(&mut self, context: &mut TransactionContext, group: u64) -> Result<()> {
        if group == self.group { self.sign_group(context) } else { Ok(()) }
    }

    /// Whether the open group has the bet that `queued` repeats.
    pub fn has_seed_bet(&self, queued: &QueuedRequest) -> bool {
        self.unsigned.iter().any(|(_, subject)| {
            matches!(subject, ReceiptSubject::SeedBet(bet, _) if bet.account == queued.sender.account && bet.request == queued.request.id)
        })
    }

    pub fn sign_group(&mut self, context: &mut TransactionContext) -> Result<()> {
        let count = self.unsigned.len();
        if count == 0 {
            return Ok(());
        }
        let entries: Vec<_> =
            self.unsigned.iter().map(|(_, subject)| subject.format_entry()).collect();
        let leaves: Vec<_> =
            entries.iter().map(|entry| merkle::hash_leaf(entry.as_bytes())).collect();
        let tree = Tree::new(leaves.clone());
        let seal = self.key.sign(receipt::format_signed_root(&tree.root()).as_bytes());
        for (index, ((position, subject), entry)) in
            self.unsigned.drain(..).zip(entries).enumerate()
        {
            if let Outbound::Response(_, response) = &mut context.output.outbound[position] {
                *response = subject.into_response(Receipt {
                    entry,
                    index,
                    count,
                    path: tree.build_path(index),
                    seal,
                });
            }
        }
        self.group += 1;
        context.apply(BetMutation::InsertReceiptGroup { id: self.group - 1, seal, leaves })
    }
}
