//! Drives the engine and the writer in this process, on a virtual clock.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow, bail, ensure};
use crash_server::config::Settings;
use crash_server::domain::crash::player_bet::{CrashAction, CrashRequest};
use crash_server::domain::ids::AccountId;
use crash_server::domain::money::Multiplier;
use crash_server::engine::Engine;
use crash_server::engine::input::{Input, PlayerCommand, ReplyAddress, Sender, StorageEvent};
use crash_server::operator::launch_token::LaunchTokenSigner;
use crash_server::protocol::message::{Broadcast, Response};
use crash_server::server::get_writer_options;
use crash_server::service::command::QueuedCommand;
use crash_server::service::output::Outbound;
use crash_server::service::sessions::CreateGuest;
use crash_server::service::writer::Writer;
use crash_server::storage::data_directory::DataDirectory;
use rusqlite::Connection;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::deployment::Deployment;

const STARTING_BALANCE: u32 = 1_000_000;

pub struct InProcessGame {
    engine: Engine,
    writer: Writer,
    /// The wall-clock time at which the virtual clock is 0.
    epoch_ms: u64,
    now_ms: u64,
    round: u64,
    /// The number of `cashedOut` responses that the writer has committed.
    pub cash_out_count: usize,
}

impl InProcessGame {
    /// Opens a round. The wall clock starts `clock_offset` in the past.
    pub fn open(deployment: &Deployment, clock_offset: Duration) -> Result<Self> {
        let settings = Settings::load(&deployment.settings_path())?;
        let options = get_writer_options(&settings);
        let epoch_ms = (SystemTime::UNIX_EPOCH.elapsed()? - clock_offset).as_millis() as u64;
        let engine = Engine::new(options.to_engine_options());
        let directory = DataDirectory::new(deployment.data_directory());
        let (writer, _) = Writer::open(&directory, options, epoch_ms)?;
        let mut game = Self { engine, writer, epoch_ms, now_ms: 0, round: 0, cash_out_count: 0 };
        game.advance_clock(0)?;
        Ok(game)
    }

    /// Creates a guest account for each token. In a new directory their ids start at 1.
    pub fn add_guests(&mut self, tokens: Vec<String>) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        let create_command = |_| {
            let sender = sender.clone();
            let command = CreateGuest { starting_balance: STARTING_BALANCE.into() };
            QueuedCommand::new(command, move |result| drop(sender.send(result)))
        };
        self.commit_output((0..tokens.len()).map(create_command).collect())?;
        // The server draws random tokens, and the load generator needs predictable ones.
        let mut ledger = Connection::open(self.writer.database().directory().get_ledger_path())?;
        let transaction = ledger.transaction()?;
        for token in tokens {
            let guest = receiver.try_recv()?.map_err(|error| anyhow!("CreateGuest: {error:?}"))?;
            let hashes = [&token, &guest.token].map(|token| Sha256::digest(token).to_vec());
            let sql = "UPDATE tokens SET hash = ? WHERE hash = ?";
            let row_count = transaction.prepare_cached(sql)?.execute(hashes)?;
            ensure!(row_count == 1, "the token of {} is not stored", guest.player_id);
        }
        Ok(transaction.commit()?)
    }

    /// Connects a socket to accounts 1 to `account_count`, so that their cash-outs get receipts.
    pub fn sign_in(&mut self, account_count: u64) -> Result<()> {
        for account in 1..=account_count {
            self.submit_command(account, PlayerCommand::Connect { token: "".into() });
        }
        self.advance_clock(0)
    }

    /// `target` is in hundredths.
    pub fn place_bet(&mut self, account: u64, stake: u32, target: u64) -> Result<()> {
        let target = Some(Multiplier::from_hundredths(target));
        let request = CrashRequest {
            id: serde_json::from_str(r#""past""#)?,
            round: self.round,
            slot: 0.try_into().map_err(anyhow::Error::msg)?,
            action: CrashAction::Bet { stake: stake.into(), target },
        };
        self.submit_command(account, PlayerCommand::Crash(request));
        Ok(())
    }

    fn submit_command(&mut self, account: u64, command: PlayerCommand) {
        let (address, account) = (ReplyAddress(account), AccountId(account));
        let sender = Sender { address, account, session_epoch: None };
        self.engine.handle_input(self.now_ms, Input::Player(sender, command));
    }

    pub fn stop_after_this_round(&mut self) {
        self.engine.handle_input(self.now_ms, Input::Stop);
    }

    /// Returns once everything that is due by the new time is committed.
    pub fn advance_clock(&mut self, milliseconds: u64) -> Result<()> {
        self.now_ms += milliseconds;
        self.engine.set_wall_clock(self.epoch_ms + self.now_ms);
        self.engine.handle_timeout(self.now_ms);
        while self.commit_output(Vec::new())? {
            self.engine.handle_timeout(self.now_ms);
        }
        Ok(())
    }

    /// Commits the engine's effects and `commands`. Returns `false` if there were none.
    fn commit_output(&mut self, commands: Vec<QueuedCommand>) -> Result<bool> {
        let effects = self.engine.poll_output().effects;
        if effects.is_empty() && commands.is_empty() {
            return Ok(false);
        }
        let output = self.writer.commit_batch(&effects, commands, self.epoch_ms + self.now_ms);
        for outbound in output.outbound {
            match outbound {
                Outbound::Broadcast(Broadcast::Waiting(waiting)) => self.round = waiting.round,
                Outbound::Response(_, Response::CashedOut { .. }) => self.cash_out_count += 1,
                Outbound::Response(_, Response::Error { error, .. }) => {
                    bail!("a request was rejected in round {}: {error:?}", self.round);
                }
                _ => {}
            }
        }
        for event in output.events {
            if let StorageEvent::CommitFailed(reason) | StorageEvent::RoundNotOpened(reason) =
                &event
            {
                bail!("the game paused: {reason}");
            }
            self.engine.handle_input(self.now_ms, Input::Storage(event));
        }
        output.callbacks.into_iter().for_each(|callback| callback());
        self.writer.maintain_wal();
        Ok(true)
    }
}

/// A launch token in EUR for each player, valid for an hour.
pub fn create_launch_tokens(deployment: &Deployment, player_count: usize) -> Result<Vec<String>> {
    let settings = Settings::load(&deployment.settings_path())?;
    let secret = settings.read_secret("operator.token_secret_file", "token.key".as_ref())?;
    let signer = LaunchTokenSigner::with_secret(&secret)?;
    let expires_at = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() + 3600;
    let sign_token = |index| {
        let claims =
            json!({ "sub": format!("player-{index}"), "currency": "EUR", "exp": expires_at });
        Ok(signer.sign(&serde_json::from_value(claims)?)?)
    };
    (0..player_count).map(sign_token).collect()
}

pub fn get_ledger_path(data_directory: &Path) -> PathBuf {
    DataDirectory::new(data_directory).get_ledger_path()
}

/// Initializes the data directory of `deployment`, and returns the SQL of its tables.
pub fn read_schema(deployment: &Deployment) -> Result<String> {
    drop(InProcessGame::open(deployment, Duration::ZERO)?);
    let read_file_schema = |path| {
        let sql = "SELECT group_concat(sql) FROM sqlite_schema";
        Connection::open(path)?.query_row(sql, [], |row| row.get::<_, String>(0))
    };
    let directory = DataDirectory::new(deployment.data_directory());
    Ok(read_file_schema(directory.get_ledger_path())?
        + &read_file_schema(directory.get_secrets_path())?)
}
