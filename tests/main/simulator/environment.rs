//! The state that survives a restart of the server: the data directory and the model.

use crash_server::domain::crash::player_bet::CrashRequest;
use crash_server::domain::rejection::RejectionReason;
use crash_server::engine::effect::{Effect, Output, RoundEffect};
use crash_server::engine::input::{Input, Sender, StorageEvent};
use crash_server::protocol::error::ErrorCode;
use crash_server::protocol::message::Response;
use crash_server::service::chains::CreateChain;
use crash_server::service::command::QueuedCommand;
use crash_server::service::output::{CommitOutput, Outbound, WalletTask};
use fastrand::Rng;

use super::directory::{TestDirectory, create_chain_command, query_value};
use super::model::{Chains, Model, RevealedRolls};
use super::random_rules::pick_one;
use super::server::Observer;

/// With fewer unused chains the server might create one, which the seed would not determine.
const SPARE_CHAIN_COUNT: u64 = 3;

pub struct Environment {
    pub directory: TestDirectory,
    pub model: Model,
    pub chains: Chains,
    pub rolls: RevealedRolls,
    pub rng: Rng,
    pub unix_ms: u64,
    /// For the simulation to handle after the current step.
    pub signed_out_sockets: Vec<u64>,
    pub wallet_tasks: Vec<WalletTask>,
    pub commit_has_commands: bool,
}

impl Environment {
    pub fn create_spare_chains(&mut self) -> Vec<CreateChain> {
        let sql =
            "SELECT count(*) FROM chains WHERE dealt = 0 AND retire_for IS NULL AND length > 1";
        let (mut spare_count, mut commands) =
            (query_value::<u64>(&self.directory.secrets, sql), Vec::new());
        while spare_count < SPARE_CHAIN_COUNT {
            let rng = &mut self.rng;
            let chain = (std::array::from_fn(|_| rng.u8(..)), pick_one(rng, &[1, 2, 9, 40, 120]));
            let (edge, salt) = (pick_one(rng, &[0.0, 0.01, 0.01, 0.2]), rng.u32(..).to_string());
            self.chains.add_chain(chain, edge, &salt);
            commands.push(create_chain_command(
                chain,
                edge,
                (rng.u8(..5) > 0).then_some(salt),
                self.unix_ms,
            ));
            spare_count += u64::from(chain.1 > 1);
        }
        commands
    }

    fn handle_past_request(&mut self, sender: Sender, request: CrashRequest) -> Option<Input> {
        self.model.counts.increment("past requests");
        let result = self.directory.find_past_request(sender, request);
        result
            .map_err(|error| self.model.check_response(sender.address.0, &error, &mut self.rolls))
            .ok()
    }

    /// Without an injected fault, only a take-off that races its chain's retirement may fail.
    fn check_failure_cause(&self, effects: &[Effect], reason: &str) {
        let is_take_off = effects
            .iter()
            .any(|effect| matches!(effect, Effect::Round(RoundEffect::TakeOff { .. })));
        let is_retiring = || {
            let chain: String = query_value(
                &self.directory.ledger,
                "SELECT hex(chain) FROM rounds ORDER BY round DESC",
            );
            query_value(
                &self.directory.secrets,
                &format!("SELECT retire_for NOT NULL FROM chains WHERE id = x'{chain}'"),
            )
        };
        assert!(
            self.directory.has_fault || (is_take_off && is_retiring()),
            "a commit failed without a fault: {reason}\n{effects:?}"
        );
    }
}

impl Observer for Environment {
    fn handle_engine_output(&mut self, now: u64, output: &Output) {
        output.tick.into_iter().for_each(|tick| self.model.check_tick(now, tick));
        self.model.check_effects(&output.effects, self.unix_ms);
    }

    fn prepare_commit(&mut self, effects: &[Effect], commands: &mut Vec<QueuedCommand>) {
        self.directory.reset_commit_size();
        self.commit_has_commands = !commands.is_empty();
        if self.commit_has_commands
            || effects.iter().any(|effect| matches!(effect, Effect::Round(RoundEffect::Open)))
        {
            commands.extend(
                self.create_spare_chains()
                    .into_iter()
                    .map(|command| QueuedCommand::new(command, drop)),
            );
        }
    }

    fn handle_commit(&mut self, now: u64, effects: &[Effect], output: &CommitOutput) {
        if let [StorageEvent::CommitFailed(reason)] = &output.events[..] {
            self.check_failure_cause(effects, reason);
        }
        self.directory.record_batch(&output.batch);
        if let Some(cluster) = &mut self.directory.cluster
            && !self.directory.has_fault
            && self.rng.u8(..20) == 0
        {
            cluster.step_standby(&self.directory.data);
        }
        self.model.read_commit(now, &self.directory.ledger, &self.chains, &self.rolls);
        if self.commit_has_commands
            || effects.iter().any(|effect| matches!(effect, Effect::Recover))
        {
            self.model.access.read_accounts(&self.directory.ledger);
        }
    }

    fn handle_outbound(&mut self, _now: u64, item: Outbound) -> Option<Input> {
        match item {
            Outbound::Broadcast(message) => {
                self.model.check_broadcast(&message, &self.directory.secrets, &mut self.chains)
            }
            Outbound::Response(addresses, response) => {
                for address in &addresses {
                    self.model.check_response(address.0, &response, &mut self.rolls);
                    if let Response::Error { error, .. } = &response
                        && error.code == ErrorCode::Rejection(RejectionReason::SignedOut)
                    {
                        self.signed_out_sockets.push(address.0);
                    }
                }
            }
            Outbound::Wallet(task) => {
                assert!(self.model.is_seamless, "only seamless mode has a wallet: {task:?}");
                self.wallet_tasks.push(task);
            }
            Outbound::Cosigner(task) => panic!("no chain is co-signed: {task:?}"),
            Outbound::PastRequest(sender, request) => {
                return self.handle_past_request(sender, request);
            }
        }
        None
    }

    fn handle_event(&mut self, now: u64, event: &mut StorageEvent) {
        self.model.handle_event(now, event);
    }
}
