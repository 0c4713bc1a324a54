//! Each transfer gets one response, and each transfer id is applied at most once.

use std::collections::{BTreeMap, HashMap};

use crash_server::domain::rejection::RejectionReason;
use crash_server::protocol::error::ErrorCode;
use crash_server::protocol::message::Response;

use super::counts::Counts;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TransferContent {
    pub account: u64,
    pub amount: i64,
}

#[derive(Clone)]
struct AppliedTransfer {
    content: TransferContent,
    balance: u64,
    has_response: bool,
}

#[derive(Clone, Default)]
pub struct Transfers {
    /// By reply address.
    pub pending: BTreeMap<u64, (String, TransferContent)>,
    /// In a cluster, a failed append may take effect later: the transfers without a definite response.
    pub in_doubt: Option<Vec<(String, TransferContent)>>,
    applied: HashMap<String, AppliedTransfer>,
}

impl Transfers {
    pub fn record_request(&mut self, address: u64, id: &str, content: TransferContent) {
        self.pending.insert(address, (id.into(), content));
    }

    pub fn handle_kill(&mut self) {
        let pending = std::mem::take(&mut self.pending).into_values();
        if let Some(in_doubt) = &mut self.in_doubt {
            in_doubt.extend(pending);
        }
    }

    pub fn record_entry(&mut self, id: String, content: TransferContent, balance: u64) {
        assert!(
            self.pending.values().chain(self.in_doubt.iter().flatten()).any(|request| (
                &request.0, request.1
            ) == (
                &id, content
            )),
            "nobody requested transfer {id}: {content:?}"
        );
        let previous =
            self.applied.insert(id, AppliedTransfer { content, balance, has_response: false });
        assert!(previous.is_none(), "a transfer was applied twice: {content:?}");
    }

    pub fn check_response(&mut self, address: u64, response: &Response, counts: &mut Counts) {
        let (id, content) =
            self.pending.remove(&address).expect("a transfer got a second response");
        match (response, self.applied.get_mut(&id)) {
            (Response::TransferApplied { balance }, Some(applied)) => {
                assert_eq!(
                    (content, balance.get()),
                    (applied.content, applied.balance),
                    "response to transfer {id}"
                );
                let is_repeat = std::mem::replace(&mut applied.has_response, true);
                counts.increment(if is_repeat { "transfer repeats" } else { "transfers" });
            }
            (Response::Error { error, .. }, _)
                if error.code == ErrorCode::Rejection(RejectionReason::Retry) =>
            {
                self.in_doubt.iter_mut().for_each(|list| list.push((id.clone(), content)))
            }
            (Response::Error { error, .. }, applied) => {
                let is_reused = error.code == ErrorCode::Rejection(RejectionReason::IdReused);
                assert_eq!(
                    applied.map(|applied| applied.content != content),
                    is_reused.then_some(true),
                    "transfer {id} got {error:?}"
                );
            }
            _ => panic!("transfer {id} is not stored, but got {response:?}"),
        }
    }
}
