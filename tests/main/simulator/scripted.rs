//! The virtual server under a test's own script, with a crash point of the test's choice.

use std::sync::Arc;

use crash_server::domain::crash::player_bet::{CrashAction, CrashRequest};
use crash_server::domain::funding::WalletMode;
use crash_server::domain::ids::{AccountId, RequestId};
use crash_server::domain::money::{Amount, Multiplier};
use crash_server::domain::policy::Mode;
use crash_server::engine::effect::{Effect, Output, RoundEffect};
use crash_server::engine::input::{
    CrashPoint, Input, PlayerCommand, ReplyAddress, Sender, StorageEvent,
};
use crash_server::protocol::message::Broadcast;
use crash_server::service::command::QueuedCommand;
use crash_server::service::output::{CommitOutput, CosignerTask, Outbound};
use serde_json::{Value, json};

use super::directory::{EPOCH_MS, TestDirectory, create_chain_command};
use super::server::{Observer, VirtualServer};

/// When the first round's bets close, with [`create_rules`] and commits that take no time.
pub const TAKE_OFF: u64 = 6000;

pub fn create_rules() -> Value {
    json!({
        "bettingMs": TAKE_OFF, "cooldownMs": 2000, "tickMs": 100, "growthPerSecond": 0.06,
        "maxMultiplier": 10_000,
        "currencies": { "PLAY": {
            "decimals": 2, "minStake": 1, "maxStake": Amount::MAX, "maxPayout": Amount::MAX,
        } },
    })
}

pub fn create_bet(stake: u64, target: Option<u64>) -> CrashAction {
    CrashAction::Bet {
        stake: stake.try_into().unwrap(),
        target: target.map(Multiplier::from_hundredths),
    }
}

pub fn create_id(id: &str) -> RequestId {
    Arc::<str>::from(id).try_into().unwrap()
}

pub fn create_request(id: &str, round: u64, slot: u8, action: CrashAction) -> CrashRequest {
    CrashRequest { id: create_id(id), round, slot: slot.try_into().unwrap(), action }
}

/// Everything that is observable outside the engine, with its time.
pub struct Log {
    pub directory: TestDirectory,
    /// Replaces the crash point of each round that opens or is recovered.
    pub crash_point: Option<u64>,
    /// What was sent to sockets. A response has the member `to`.
    pub frames: Vec<(u64, Value)>,
    /// What was sent to the writer.
    pub effects: Vec<(u64, String)>,
    pub cosigner_tasks: Vec<CosignerTask>,
    pub took_off_at: Option<u64>,
    /// When the engine first decided to close a round.
    pub ended_at: Option<u64>,
}

impl Observer for Log {
    fn handle_engine_output(&mut self, now: u64, output: &Output) {
        self.frames.extend(output.tick.map(|tick| (now, json!(Broadcast::Tick(tick)))));
        for effect in &output.effects {
            self.effects.push((now, format!("{effect:?}")));
            if matches!(effect, Effect::Round(RoundEffect::Close(_))) {
                self.ended_at.get_or_insert(now);
            }
        }
    }

    fn prepare_commit(&mut self, _effects: &[Effect], _commands: &mut Vec<QueuedCommand>) {
        self.directory.reset_commit_size();
    }

    fn handle_commit(&mut self, _now: u64, _effects: &[Effect], output: &CommitOutput) {
        self.directory.record_batch(&output.batch);
    }

    fn handle_outbound(&mut self, now: u64, item: Outbound) -> Option<Input> {
        match item {
            Outbound::Broadcast(message) => self.frames.push((now, json!(message))),
            Outbound::Response(addresses, response) => {
                let mut frame = json!(response);
                frame["to"] = addresses.iter().map(|address| address.0).collect();
                self.frames.push((now, frame));
            }
            Outbound::Wallet(task) => panic!("play money has no wallet: {task:?}"),
            Outbound::Cosigner(task) => self.cosigner_tasks.push(task),
            Outbound::PastRequest(sender, request) => {
                return match self.directory.find_past_request(sender, request) {
                    Ok(input) => Some(input),
                    Err(error) => self
                        .handle_outbound(now, Outbound::Response([sender.address].into(), *error)),
                };
            }
        }
        None
    }

    fn handle_event(&mut self, now: u64, event: &mut StorageEvent) {
        let opened = match event {
            StorageEvent::RoundOpened(opened) => Some(opened),
            StorageEvent::Recovered(state) => state.round.as_mut().map(|round| &mut round.opened),
            StorageEvent::TookOff => {
                self.took_off_at.get_or_insert(now);
                None
            }
            _ => None,
        };
        if let Some((opened, crash_point)) = opened.zip(self.crash_point) {
            opened.crash_point = Some(CrashPoint::new(crash_point));
        }
    }
}

pub struct Script {
    server: Option<VirtualServer>,
    pub log: Log,
    pub now: u64,
    pub wall_step_ms: i64,
    /// For the next start.
    pub rules: Value,
    player_count: u64,
}

impl Script {
    /// The engine is given `crash_point` for every round, regardless of the chain and `salt`.
    pub fn new(rules: Value, crash_point: u64, salt: &str) -> Self {
        Self::with_chain(rules, Some(crash_point), salt, 100)
    }

    pub fn with_chain(
        rules: Value,
        crash_point: Option<u64>,
        salt: &str,
        chain_length: u32,
    ) -> Self {
        let mut directory = TestDirectory::new();
        directory.secrets.execute("INSERT INTO keys (seed) VALUES (zeroblob(32))", []).unwrap();
        let chain =
            create_chain_command(([7; 32], chain_length), 0.01, Some(salt.into()), EPOCH_MS);
        directory.execute_command(chain, EPOCH_MS).unwrap();
        Self::with_directory(directory, rules, crash_point)
    }

    pub fn with_directory(
        directory: TestDirectory,
        rules: Value,
        crash_point: Option<u64>,
    ) -> Self {
        let (frames, effects, cosigner_tasks) = Default::default();
        let log = Log {
            directory,
            crash_point,
            frames,
            effects,
            cosigner_tasks,
            took_off_at: None,
            ended_at: None,
        };
        let mut script =
            Self { server: None, log, now: 0, wall_step_ms: 0, rules, player_count: 0 };
        script.restart_server();
        script.run_until(0);
        script
    }

    pub fn server(&mut self) -> &mut VirtualServer {
        self.server.as_mut().unwrap()
    }

    pub fn restart_server(&mut self) {
        self.server = None;
        let modes = (Mode::Play, WalletMode::Transfer);
        self.server =
            Some(self.log.directory.start_server(modes, &self.rules, EPOCH_MS + self.now).unwrap());
    }

    /// Connects a new player, and returns the id of both the account and its socket.
    pub fn add_player(&mut self, balance: u64) -> u64 {
        self.player_count += 1;
        let player = self.player_count;
        let sql = "INSERT INTO accounts (id, player_id, currency, created_at) VALUES (?1, 'p' || ?1, 'PLAY', ?2)";
        self.log.directory.ledger.execute(sql, [player, EPOCH_MS]).unwrap();
        self.submit_command(player, PlayerCommand::Connect { token: "token".into() });
        self.submit_command(
            player,
            PlayerCommand::Refill { starting_balance: balance.try_into().unwrap() },
        );
        self.run_until(self.now);
        player
    }

    pub fn submit_input(&mut self, input: Input) {
        let now = self.now;
        self.server().submit_input(now, input);
    }

    pub fn submit_command(&mut self, player: u64, command: PlayerCommand) {
        let sender = Sender {
            address: ReplyAddress(player),
            account: AccountId(player),
            session_epoch: None,
        };
        self.submit_input(Input::Player(sender, command));
    }

    /// A request for the first round, received at `at` before anything else that is due then.
    pub fn send_request(&mut self, at: u64, player: u64, id: &str, action: CrashAction) {
        if at > self.now {
            self.run_until(at - 1);
            self.now = at;
        }
        self.submit_command(player, PlayerCommand::Crash(create_request(id, 1, 0, action)));
    }

    pub fn run_until(&mut self, end: u64) {
        let server = self.server.as_mut().unwrap();
        while server.get_next_time() <= end {
            self.now = self.now.max(server.get_next_time());
            let unix_ms = (EPOCH_MS + self.now).strict_add_signed(self.wall_step_ms);
            server.run_step(self.now, unix_ms, &mut self.log);
        }
        self.now = end;
    }

    pub fn find_frames(&self, predicate: impl Fn(&Value) -> bool) -> Vec<&(u64, Value)> {
        self.log.frames.iter().filter(|(_, frame)| predicate(frame)).collect()
    }
}
