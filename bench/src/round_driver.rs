//! Drives one round on either server with a pool of clients: the steps that scenarios share.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::baselines;
use crate::chain::Chain;
use crate::deployment::Deployment;
use crate::environment::Environment;
use crate::history::{self, MILLION};
use crate::load::{Action, ClientPool, Credentials, RequestResults, schedule_requests};
use crate::process::Server;

/// The feed that the web client requests.
pub const BROWSER_FEED: &str = "/ws?tickMs=250";
pub const SECOND: Duration = Duration::from_secs(1);
const GROWTH: f64 = 0.06;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ServerKind {
    Product,
    Plain,
}

impl ServerKind {
    /// Runs `measure` on the product, and then on the plain server.
    pub fn measure_both<T>(measure: impl Fn(Self) -> Result<T>) -> Result<(T, T)> {
        Ok((measure(Self::Product)?, measure(Self::Plain).context("the plain server")?))
    }
}

/// The phases are long enough for the server to process the load, and no longer.
#[derive(Clone)]
pub struct RoundSetup {
    pub server_kind: ServerKind,
    pub player_count: usize,
    pub past_bets: u64,
    pub betting: Duration,
    /// The flight lasts at least this long, and at most a few tenths of a second longer.
    pub flight: Duration,
    pub slow_disk: bool,
    /// Additional TOML sections for the product's settings file.
    pub settings: String,
}

impl RoundSetup {
    /// Allows time for all players to connect, bet once and cash out.
    pub fn new(env: &Environment, server_kind: ServerKind, player_count: usize) -> Self {
        let (connect_ms, request_ms) =
            if server_kind == ServerKind::Product { (0.25, 0.05) } else { (0.4, 0.5) };
        Self {
            server_kind,
            player_count,
            past_bets: MILLION,
            betting: env.scale_duration(1600.0 + (connect_ms + request_ms) * player_count as f64),
            flight: env.scale_duration(2000.0 + request_ms * player_count as f64),
            slow_disk: false,
            settings: String::new(),
        }
    }

    /// A fresh copy of the prepared data. Copying retires its chain, so it gets a known one.
    pub fn create_deployment<'a>(&self, env: &'a Environment) -> Result<Deployment<'a>> {
        let settings = format!("betting_ms = {}\n{}", self.betting.as_millis(), self.settings);
        let deployment = Deployment::new(env, &settings)?;
        if self.server_kind == ServerKind::Plain {
            deployment.copy_from(&baselines::prepare_plain_history(env, self.past_bets)?)?;
            return Ok(deployment);
        }
        if let Some(guests) = &env.guests {
            deployment.copy_from(guests.directory.path())?;
        } else if self.past_bets > 0 {
            deployment.copy_from(&history::prepare_history(env, self.past_bets)?)?;
        }
        let expected_range = self.get_endpoint()..=self.get_endpoint() * 101 / 100;
        let chain = Chain::find(16, |chain| expected_range.contains(&chain.get_endpoint(1)));
        deployment.init_chain(chain.secret(), chain.length())?;
        Ok(deployment)
    }

    /// In hundredths.
    pub fn get_endpoint(&self) -> u64 {
        (100.0 * (GROWTH * self.flight.as_secs_f64()).exp()) as u64
    }

    /// Starts the server, whose first round opens at once.
    pub fn start_server<'a>(&self, env: &'a Environment) -> Result<(Server, Deployment<'a>)> {
        let deployment = self.create_deployment(env)?;
        let mut command = deployment.build_serve_command();
        if self.server_kind == ServerKind::Plain {
            command = env.command_on_server_cores("node");
            command
                .arg(baselines::get_installed_path("plain-server.mjs")?)
                .arg(deployment.data_directory());
            command.args([self.betting.as_millis().to_string(), self.get_endpoint().to_string()]);
        }
        if self.slow_disk {
            command.env("LD_PRELOAD", baselines::build_slow_disk_library(env)?);
        }
        Ok((deployment.spawn_server(&mut command)?, deployment))
    }

    /// Starts the server and signs all players in, on the browser's feed.
    pub fn start_round<'a>(&self, env: &'a Environment) -> Result<RoundDriver<'a>> {
        let (server, deployment) = self.start_server(env)?;
        RoundDriver::new(self, server, deployment, BROWSER_FEED)
    }
}

pub struct RoundDriver<'a> {
    pub server: Server,
    pub clients: ClientPool,
    pub round: u64,
    _deployment: Deployment<'a>,
    setup: RoundSetup,
    idle_kib: f64,
}

impl<'a> RoundDriver<'a> {
    /// Signs the players in to a server whose round has just opened.
    pub fn new(
        setup: &RoundSetup,
        server: Server,
        deployment: Deployment<'a>,
        feed: &str,
    ) -> Result<Self> {
        let credentials = history::get_credentials(deployment.env, 0..setup.player_count);
        Self::with_credentials(setup, server, deployment, feed, credentials)
    }

    pub fn with_credentials(
        setup: &RoundSetup,
        server: Server,
        deployment: Deployment<'a>,
        feed: &str,
        credentials: impl IntoIterator<Item = Credentials>,
    ) -> Result<Self> {
        let idle_kib = server.read_resident_kib()?;
        let clients = ClientPool::connect(server.address, feed, credentials)?;
        let first =
            clients.validator.rounds.iter().next().filter(|(_, round)| round.started.is_none());
        let (&round, _) = first.context("betting closed before all had connected; try --slack")?;
        Ok(Self { server, clients, round, _deployment: deployment, setup: setup.clone(), idle_kib })
    }

    /// Each player bets on `slot_count` slots within `window`. `target` receives the bet's index.
    pub fn place_bets(
        &mut self,
        slot_count: usize,
        window: Duration,
        target: impl Fn(usize) -> Option<u64>,
    ) -> Result<RequestResults> {
        let bet = |index| Action::Bet { stake: 100 + index as u64 % 900, target: target(index) };
        let results =
            self.send_to_all("bets", (Instant::now() + SECOND / 20, window), slot_count, bet)?;
        let is_in_time = !results.count_rejections().contains_key("betting_closed");
        ensure!(is_in_time, "betting closed before all had bet; try --slack");
        Ok(results)
    }

    /// Each player cashes out within one second, from 400 ms after take-off.
    pub fn cash_out_all(&mut self) -> Result<RequestResults> {
        let start = self.clients.wait_for_start(self.round)? + SECOND * 2 / 5;
        self.send_to_all("cash-outs", (start, SECOND), 1, |_| Action::CashOut)
    }

    fn send_to_all(
        &mut self,
        description: &str,
        schedule: (Instant, Duration),
        slot_count: usize,
        action: impl Fn(usize) -> Action,
    ) -> Result<RequestResults> {
        let plan = schedule_requests(schedule, (self.setup.player_count, slot_count), action);
        let results = self.clients.send_requests(self.round, plan)?;
        eprintln!("  {:?}, {description}: {results}", self.setup.server_kind);
        Ok(results)
    }

    /// Converts `elapsed_ms` of the flight to the generator's clock.
    pub fn get_flight_instant(&self, elapsed_ms: u64) -> Result<Instant> {
        let round = self.clients.get_round(self.round);
        // An overloaded server may send no tick at all.
        let take_off = round.take_off.or(round.started).context("the round has not started")?;
        Ok(take_off + Duration::from_millis(elapsed_ms))
    }

    /// Growth in resident memory since before the first connection.
    pub fn get_kib_per_connection(&self) -> Result<f64> {
        Ok((self.server.read_resident_kib()? - self.idle_kib) / self.setup.player_count as f64)
    }
}
