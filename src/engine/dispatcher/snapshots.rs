//! Sends an account's snapshot to its sockets.

use std::sync::Arc;

use crate::domain::ids::AccountId;
use crate::engine::effect::Effect;
use crate::engine::input::{ReplyAddress, Sender};

use super::state::Engine;

impl Engine {
    pub(super) fn send_changed_account(&mut self, sender: Sender) {
        self.send_snapshot(sender.address, sender.account, None);
        self.notify_other_sockets(Some(sender.address), sender.account);
    }

    pub(super) fn notify_other_sockets(
        &mut self,
        except: Option<ReplyAddress>,
        account: AccountId,
    ) {
        for index in 0..self.accounts.get_sockets(account).len() {
            let socket = self.accounts.get_sockets(account)[index];
            if Some(socket) != except {
                self.send_snapshot(socket, account, None);
            }
        }
    }

    pub(super) fn send_snapshot(
        &mut self,
        to: ReplyAddress,
        account: AccountId,
        token: Option<Arc<str>>,
    ) {
        let snapshot =
            self.accounts.create_snapshot(account, self.scheduler.list_own_bets(account));
        self.effects.push(Effect::SendSnapshot { to, snapshot, token });
    }
}
