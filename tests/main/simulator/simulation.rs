//! One seed's run: rounds with faults, rounds without, and then the final checks.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crash_server::domain::crash::player_bet::CrashRequest;
use crash_server::domain::funding::WalletMode;
use crash_server::domain::ids::WalletCallId;
use crash_server::domain::policy::Mode;
use crash_server::domain::seed_pair::bet::SeedRequest;
use crash_server::engine::input::{Input, Sender, WalletEvent};
use crash_server::protocol::wallet::WalletTransaction;
use crash_server::service::pause::ResumeGame;
use crash_server::service::sessions::{RedeemLaunchToken, authenticate_token};
use crash_server::service::wallet_calls::RecordAttempt;
use fastrand::Rng;
use serde_json::Value;

use super::directory::{EPOCH_MS, SEED_RNG, TestDirectory, create_player_key, query_value};
use super::environment::Environment;
use super::mock_wallet::MockWallet;
use super::model::{Counts, Model, Rules, TransferContent};
use super::random_rules::{generate_rules, pick_one};
use super::server::VirtualServer;
use crate::support::command;

/// No round takes this long, even the slowest with the longest run of faults.
const TIMEOUT_MS: u64 = 3_600_000;
/// The seed's remainder selects one.
const MODES: [(Mode, WalletMode); 3] = [
    (Mode::Play, WalletMode::Transfer),
    (Mode::Real, WalletMode::Transfer),
    (Mode::Real, WalletMode::Seamless),
];

#[derive(Clone)]
pub enum GameRequest {
    Crash(CrashRequest),
    Dice(SeedRequest),
}

pub enum Event {
    PlayerAction,
    OperatorAction,
    Request(u64, GameRequest),
    Reconnect(u64),
    DiceBet(u64),
    Fault,
    ClearFaults,
    Start,
    /// A debit reaches the wallet, which responds unless the call has timed out.
    DebitArrival(Box<WalletTransaction>, Option<(u64, WalletEvent)>),
    /// It is dropped unless the server still has this start count.
    Process(u64, ProcessEvent),
}

pub enum ProcessEvent {
    DebitResponse(WalletEvent),
    Attempt(WalletCallId),
    AttemptResponse(RecordAttempt),
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Stage {
    Faults,
    NoFaults,
    Stopping,
}

/// The state that a kill destroys.
pub struct Process {
    pub server: VirtualServer,
    pub sockets: Vec<Sender>,
    pub pending_debit_count: usize,
    pub scheduled_calls: BTreeSet<u64>,
}

pub struct Simulation {
    pub process: Option<Process>,
    pub start_count: u64,
    pub environment: Environment,
    pub wallet: MockWallet,
    pub mode: Mode,
    pub stage: Stage,
    pub rng: Rng,
    pub now: u64,
    pub wall_step_ms: i64,
    pub player_count: u64,
    /// The size of a small stake.
    pub unit: u64,
    /// The last number used for a reply address or a unique request id.
    pub last_id: u64,
    pub sent_requests: Vec<(u64, GameRequest)>,
    pub sent_transfers: Vec<(String, TransferContent)>,
    /// The model and the announced round at the time of the backup.
    pub backup: Option<(Model, (u64, String))>,
    /// Without Dice, only the round mark can reveal a rollback.
    pub is_dice_suspended: bool,
    wallet_mode: WalletMode,
    rules: Value,
    events: BTreeMap<(u64, u64), Event>,
    event_count: u64,
}

fn parse_rules(rules: &Value) -> Rc<Rules> {
    Rc::new(serde_json::from_value(rules.clone()).unwrap())
}

fn list_currencies(mode: Mode) -> [&'static str; 2] {
    [if mode == Mode::Play { "PLAY" } else { "USD" }, "EUR"]
}

impl Simulation {
    pub fn new(seed: u64) -> Self {
        let (mut rng, (mode, wallet_mode)) = (Rng::with_seed(seed), MODES[(seed % 3) as usize]);
        SEED_RNG.set(rng.fork());
        let (player_count, unit) =
            (rng.u64(1..=8), pick_one(&mut rng, &[100, 100, 77_777, 1 << 42]));
        let rules = generate_rules(&mut rng, unit, list_currencies(mode));
        let environment = Environment {
            directory: TestDirectory::new(),
            model: Model::new(parse_rules(&rules), wallet_mode == WalletMode::Seamless),
            chains: Default::default(),
            rolls: Default::default(),
            rng: rng.fork(),
            unix_ms: EPOCH_MS,
            signed_out_sockets: Vec::new(),
            wallet_tasks: Vec::new(),
            commit_has_commands: false,
        };
        Self {
            process: None,
            start_count: 0,
            environment,
            wallet: MockWallet::default(),
            mode,
            stage: Stage::Faults,
            rng,
            now: 0,
            wall_step_ms: 0,
            player_count,
            unit,
            last_id: 0,
            sent_requests: Vec::new(),
            sent_transfers: Vec::new(),
            backup: None,
            is_dice_suspended: false,
            wallet_mode,
            rules,
            events: BTreeMap::new(),
            event_count: 0,
        }
    }

    pub fn get_currency(&self, account: u64) -> &'static str {
        list_currencies(self.mode)[usize::from(account.is_multiple_of(3))]
    }

    pub fn run_rounds(&mut self, round_count: u64) -> Counts {
        (1..=self.player_count).for_each(|account| self.create_account(account));
        for event in [Event::Start, Event::PlayerAction, Event::OperatorAction, Event::Fault] {
            self.schedule_event(0, event);
        }
        (0..round_count).for_each(|_| self.run_until_next("rounds"));

        self.stage = Stage::NoFaults;
        self.handle_event(Event::ClearFaults);
        // The first of these may have started during the faults.
        (0..3).for_each(|_| self.run_until_next("rounds crashed with bets"));

        self.stage = Stage::Stopping;
        self.submit_input(Input::Stop);
        self.run_until("the stop", |simulation| simulation.process.is_none());
        self.check_final_state();
        self.environment.model.counts.clone()
    }

    fn create_account(&mut self, account: u64) {
        let command = RedeemLaunchToken {
            token: format!("launch-{account}").into(),
            player: create_player_key(account),
            currency: self.get_currency(account).parse().unwrap(),
            issued_at: None,
            expires_at: EPOCH_MS + 86_400_000,
            session_lifetime_ms: None,
        };
        let (session, _) = self.environment.directory.execute_command(command, EPOCH_MS).unwrap();
        assert_eq!(session.account.0, account);
    }

    pub fn schedule_event(&mut self, delay_ms: u64, event: Event) {
        self.event_count += 1;
        self.events.insert((self.now + delay_ms, self.event_count), event);
    }

    pub fn generate_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn submit_input(&mut self, input: Input) {
        if let Some(process) = &mut self.process {
            process.server.submit_input(self.now, input);
        }
    }

    fn run_until_next(&mut self, case: &'static str) {
        let count = self.environment.model.counts.get(case);
        self.run_until(case, |simulation| simulation.environment.model.counts.get(case) > count);
    }

    fn run_until(&mut self, description: &str, is_done: impl Fn(&Self) -> bool) {
        let deadline = self.now + TIMEOUT_MS;
        while !is_done(self) {
            let event_at = self.events.first_key_value().map_or(u64::MAX, |(key, _)| key.0);
            let server_at =
                self.process.as_ref().map_or(u64::MAX, |process| process.server.get_next_time());
            self.now = self.now.max(event_at.min(server_at));
            assert!(self.now < deadline, "timed out waiting for {description}");
            self.environment.unix_ms = (EPOCH_MS + self.now).strict_add_signed(self.wall_step_ms);
            if event_at <= self.now && (server_at > self.now || self.rng.bool()) {
                let (_, event) = self.events.pop_first().unwrap();
                self.handle_event(event);
            } else {
                self.step_server();
            }
            if self.is_stop_complete() {
                assert!(
                    self.environment.model.has_all_responses(),
                    "a stop left a request without a response"
                );
                self.kill_server();
            }
        }
    }

    fn handle_event(&mut self, event: Event) {
        match event {
            Event::PlayerAction | Event::Request(..) | Event::Reconnect(_) | Event::DiceBet(_)
                if self.stage == Stage::Stopping => {}
            Event::PlayerAction => self.run_player_action(),
            Event::OperatorAction => self.run_operator_action(),
            Event::Request(account, request) => self.send_request(account, request),
            Event::Reconnect(account) => self.reconnect_player(account),
            Event::DiceBet(account) => {
                let action = self.generate_dice_bet();
                self.send_dice_request(account, action);
            }
            Event::Fault if self.stage > Stage::Faults => {}
            Event::Fault => self.inject_fault(),
            Event::ClearFaults => {
                self.wall_step_ms = 0;
                self.environment.directory.clear_faults();
            }
            Event::Start => self.start_server(),
            Event::DebitArrival(transaction, reply) => self.apply_debit(&transaction, reply),
            Event::Process(start_count, event) => {
                if start_count == self.start_count && self.process.is_some() {
                    self.handle_process_event(event);
                }
            }
        }
    }

    fn step_server(&mut self) {
        let server = &mut self.process.as_mut().unwrap().server;
        let max_delay_ms =
            if self.stage > Stage::Faults || self.rng.u8(..40) > 0 { 3 } else { 400 };
        server.delays_ms = (self.rng.u64(..max_delay_ms), self.rng.u64(..2));
        server.run_step(self.now, self.environment.unix_ms, &mut self.environment);
        for socket in std::mem::take(&mut self.environment.signed_out_sockets) {
            self.close_sockets(|sender| sender.address.0 == socket);
        }
        for task in std::mem::take(&mut self.environment.wallet_tasks) {
            self.start_wallet_task(task);
        }
    }

    /// The last stop also waits for the outbox, so that the wallet's balances are final.
    fn is_stop_complete(&self) -> bool {
        let sql =
            "SELECT count(*) = 0 FROM wallet_calls WHERE state IN ('calling', 'queued', 'review')";
        self.process
            .as_ref()
            .is_some_and(|process| process.server.is_stopped() && process.pending_debit_count == 0)
            && (self.stage < Stage::Stopping
                || query_value(&self.environment.directory.ledger, sql))
    }

    fn start_server(&mut self) {
        if self.rng.u8(..3) == 0 {
            self.rules = generate_rules(&mut self.rng, self.unit, list_currencies(self.mode));
        }
        self.environment.model.rules = parse_rules(&self.rules);
        match self.open_directory() {
            Ok(server) => {
                self.start_count += 1;
                self.process = Some(Process {
                    server,
                    sockets: Vec::new(),
                    pending_debit_count: 0,
                    scheduled_calls: BTreeSet::new(),
                });
            }
            Err(error) => {
                assert!(
                    self.environment.directory.has_fault,
                    "a start failed without a fault: {error}"
                );
                self.schedule_event(200, Event::Start);
            }
        }
        self.environment.model.access.read_accounts(&self.environment.directory.ledger);
    }

    fn open_directory(&mut self) -> crash_server::service::Result<VirtualServer> {
        let (environment, unix_ms) =
            (&mut self.environment, (EPOCH_MS + self.now).strict_add_signed(self.wall_step_ms));
        environment.directory.fail_over();
        for command in environment.create_spare_chains() {
            environment.directory.execute_command(command, unix_ms)?;
        }
        environment.directory.start_server((self.mode, self.wallet_mode), &self.rules, unix_ms)
    }

    /// A command marks a copied secret file's chains, so that they no longer count as spare.
    pub fn identify_secret_file(&mut self) {
        let Environment { directory, unix_ms, .. } = &mut self.environment;
        directory.execute_command(ResumeGame { reason: None }, *unix_ms).unwrap();
    }

    pub fn kill_server(&mut self) {
        if let Some(process) = self.process.take() {
            self.environment.directory.freeze_leader(process.server);
        }
        self.environment.model.handle_kill();
        let downtime_ms = self.rng.u64(..200);
        self.schedule_event(downtime_ms, Event::Start);
    }

    /// The model's last checks, and then the product's own tools.
    fn check_final_state(&self) {
        let Environment { directory, model, .. } = &self.environment;
        model.check_final_state(&directory.ledger);
        for account in 1..=self.player_count {
            let session =
                authenticate_token(&directory.ledger, format!("launch-{account}").into(), EPOCH_MS);
            assert_eq!(
                session.is_err(),
                model.access.get_stored_epoch(account) > 0,
                "validity of the first token of account {account}"
            );
        }
        if model.is_seamless {
            self.wallet.check_against(&model.ledger, self.player_count);
        }
        let data = directory.data.path().display();
        let check = command::run_cli(&format!("check --data {data}"), "");
        assert_eq!(check.code, 0, "{check:?}");
        let export = command::run_cli(&format!("export --full --data {data}"), "");
        assert_eq!(export.code, 0, "{}", export.stderr);
        let report = command::run_cli("audit - --json", export.stdout).json_lines().remove(0);
        assert_eq!(report["status"], "matches", "{}\n{}", report["faults"], report["missing"]);
    }
}
