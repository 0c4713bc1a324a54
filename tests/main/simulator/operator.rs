//! A random operator: transfers, revocations and player protection, and the actions that let the
//! game continue.

use crash_server::domain::event::Actor;
use crash_server::domain::ids::WalletCallId;
use crash_server::domain::ledger::Transfer;
use crash_server::domain::policy::Mode;
use crash_server::domain::protection::limits::LimitKind;
use crash_server::engine::input::{Input, ReplyAddress, TransferRequest};
use crash_server::protocol::protection::ProtectionChange;
use crash_server::service::chains::SetSalt;
use crash_server::service::command::Command;
use crash_server::service::hold_release::ReleaseHold;
use crash_server::service::protection::{ChangeProtection, ProtectionAction};
use crash_server::service::sessions::RevokeTokens;
use crash_server::service::wallet_calls::ResolveWalletCall;
use crash_server::storage::tables::{chains, wallet_calls};

use super::directory::{EPOCH_MS, create_player_key, query_value};
use super::model::TransferContent;
use super::random_rules::pick_one;
use super::scripted::create_id;
use super::simulation::{Event, Simulation, Stage};

const LIMIT_KINDS: [LimitKind; 5] = [
    LimitKind::StakePerBet,
    LimitKind::StakePerDay,
    LimitKind::StakePerMonth,
    LimitKind::LossPerDay,
    LimitKind::LossPerWeek,
];

impl Simulation {
    /// Also schedules the next action.
    pub fn run_operator_action(&mut self) {
        let round_ms = self.environment.model.rules.betting_ms + 200;
        let gap_ms = self.rng.u64(..round_ms);
        self.schedule_event(gap_ms, Event::OperatorAction);
        if self.process.is_none() {
            return;
        }
        self.resume_game();
        let account = self.rng.u64(1..=self.player_count);
        let until = Some(EPOCH_MS + self.now + self.rng.u64(1..2 * round_ms));
        match self.rng.u8(..24) {
            _ if self.stage == Stage::Stopping => {}
            0..=15 if self.environment.model.access.is_restricted(account) => {
                self.remove_restrictions(account)
            }
            _ if self.stage == Stage::NoFaults => {}
            0 | 1 => self.submit_command(RevokeTokens { player: create_player_key(account) }),
            2 => self.set_blocked(account, true),
            3 => self.update_protection(
                account,
                ProtectionChange { excluded_until: until, ..Default::default() },
            ),
            4 => self.update_protection(
                account,
                ProtectionChange { time_out_until: until, ..Default::default() },
            ),
            5..=7 => self.set_random_limit(account),
            _ if self.environment.model.is_seamless => {}
            8..=11 => {
                let amount = self.rng.i64(-60..40) * self.unit.cast_signed() + 1;
                self.send_new_transfer(account, amount);
            }
            12..=15 => self.repeat_transfer(),
            _ => {}
        }
    }

    fn submit_command(&mut self, command: impl Command) {
        self.process.as_mut().unwrap().server.submit_command(command);
    }

    /// Releases a hold, sets a missing salt, and retries a call that the wallet refused.
    fn resume_game(&mut self) {
        let (server, db) =
            (&mut self.process.as_mut().unwrap().server, &self.environment.directory.ledger);
        if query_value(db, "SELECT hold NOT NULL FROM state") {
            server.submit_command(ReleaseHold { is_data_current: true });
        }
        if std::mem::take(&mut self.environment.model.is_waiting_for_salt) {
            let chain = chains::list_unfinished_chains(db).unwrap()[0].commitment.chain_id;
            let salt = self.environment.chains.get_salt(&chain.to_string()).into();
            server.submit_command(SetSalt { chain, salt, signature: None });
        }
        if let Some(id) = query_value(db, "SELECT min(id) FROM wallet_calls WHERE state = 'review'")
        {
            let transaction_id =
                wallet_calls::get_call(db, WalletCallId(id)).unwrap().get_transaction_id();
            server.submit_command(ResolveWalletCall { transaction_id, settlement_reason: None });
        }
    }

    fn change_protection(&mut self, account: u64, action: ProtectionAction) {
        let (player, currency) =
            (create_player_key(account), self.get_currency(account).parse().ok());
        self.submit_command(ChangeProtection { player, currency, action, server_minutes: None });
    }

    fn update_protection(&mut self, account: u64, change: ProtectionChange) {
        self.change_protection(account, ProtectionAction::Update { actor: Actor::Admin, change });
    }

    fn set_blocked(&mut self, account: u64, is_blocked: bool) {
        self.change_protection(
            account,
            ProtectionAction::SetBlocked { is_blocked, reason: "simulated".into() },
        );
    }

    /// The limit is a few stakes above the current usage, so that bets reach it.
    fn set_random_limit(&mut self, account: u64) {
        let (kind, usage) = (
            pick_one(&mut self.rng, &LIMIT_KINDS),
            self.environment.model.ledger.get_usage(account),
        );
        let used = match kind {
            LimitKind::StakePerBet => 0,
            LimitKind::LossPerDay | LimitKind::LossPerWeek => usage.lost,
            _ => usage.staked,
        };
        let amount = (used.max(0).cast_unsigned() + self.rng.u64(1..8 * self.unit)).try_into().ok();
        self.update_protection(
            account,
            ProtectionChange { limits: [(kind, amount)].into(), ..Default::default() },
        );
    }

    fn remove_restrictions(&mut self, account: u64) {
        self.set_blocked(account, false);
        let limits = LIMIT_KINDS.map(|kind| (kind, None)).into();
        self.update_protection(account, ProtectionChange { limits, ..Default::default() });
    }

    /// Sometimes it is sent twice at once, as by a client that retries too early.
    pub fn send_new_transfer(&mut self, account: u64, amount: i64) {
        let (id, content) = (self.generate_id().to_string(), TransferContent { account, amount });
        (0..pick_one(&mut self.rng, &[1, 1, 2])).for_each(|_| self.send_transfer(&id, content));
        self.sent_transfers.push((id, content));
    }

    fn repeat_transfer(&mut self) {
        let Some((id, mut content)) =
            self.rng.choice(self.sent_transfers.iter().rev().take(4)).cloned()
        else {
            return;
        };
        content.amount += i64::from(self.rng.u8(..4) == 0);
        self.send_transfer(&id, content);
    }

    fn send_transfer(&mut self, id: &str, content: TransferContent) {
        if self.process.is_none() {
            return;
        }
        let address = self.generate_id();
        self.environment.model.transfers.record_request(address, id, content);
        // Play money has only adjustments.
        let reason = (self.mode == Mode::Play).then(|| "simulated".into());
        self.submit_input(Input::Transfer(Box::new(TransferRequest {
            address: ReplyAddress(address),
            player: create_player_key(content.account),
            currency: self.get_currency(content.account).parse().unwrap(),
            transfer: Transfer {
                id: create_id(id),
                amount: content.amount,
                reason,
                is_reconciliation: false,
            },
        })));
    }
}
