//! Many sockets on one thread: connecting them, sending on a schedule, and waiting for events.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mio::{Events, Poll};

use super::message_validator::{MessageValidator, Player, Round};
use super::requests::{Request, RequestResults};
use super::socket::Socket;
use crate::process::CpuMeter;

/// Only a failure reaches this timeout.
const TIMEOUT: Duration = Duration::from_secs(60);
/// The most consecutive reads before sending, and sends before reading.
const BATCH_SIZE: usize = 128;
/// The most concurrent handshakes, except in `reconnect`.
const MAX_HANDSHAKES: usize = 512;
const MILLISECOND: Duration = Duration::from_millis(1);

#[derive(Clone, Default)]
pub struct Credentials {
    /// `None` for a viewer.
    pub token: Option<String>,
    /// `None` accepts the balance in the first `welcome`.
    pub balance: Option<u64>,
}

pub struct ClientPool {
    path: String,
    poll: Poll,
    events: Events,
    read_buffer: Vec<u8>,
    sockets: Vec<Socket>,
    players: Vec<Player>,
    pub validator: MessageValidator,
}

impl ClientPool {
    /// Connects all clients to `path`, and signs in those who have a token.
    pub fn connect(
        server: SocketAddr,
        path: &str,
        credentials: impl IntoIterator<Item = Credentials>,
    ) -> Result<Self> {
        let create_player = |credential: Credentials| {
            let mut player = Player::default();
            (player.token, player.balance_model.balance) = (credential.token, credential.balance);
            player
        };
        let mut clients = Self {
            path: path.into(),
            poll: Poll::new()?,
            events: Events::with_capacity(BATCH_SIZE),
            read_buffer: vec![0; 1 << 16],
            sockets: Vec::new(),
            players: credentials.into_iter().map(create_player).collect(),
            validator: MessageValidator::default(),
        };
        clients.open_sockets(server, MAX_HANDSHAKES)?;
        Ok(clients)
    }

    /// Closes every connection and reopens all at once. Returns the start time.
    pub fn reconnect(&mut self, server: SocketAddr) -> Result<Instant> {
        self.sockets.clear();
        let started_at = Instant::now();
        self.open_sockets(server, self.players.len()).map(|()| started_at)
    }

    fn open_sockets(&mut self, server: SocketAddr, max_handshakes: usize) -> Result<()> {
        self.validator.ready.clear();
        let count = self.players.len();
        for index in 0..count {
            self.wait_until("connections", |validator| {
                index < validator.ready.len() + max_handshakes
            })?;
            self.sockets.push(Socket::open(server, &self.path, self.poll.registry(), index)?);
            if index % BATCH_SIZE == 0 {
                self.poll_sockets(Duration::ZERO)?;
            }
        }
        self.wait_until("connections", |validator| validator.ready.len() == count)
    }

    /// Requests every balance again. A wrong one is an error.
    pub fn verify_balances(&mut self) -> Result<()> {
        self.validator.ready.clear();
        self.sockets
            .iter_mut()
            .zip(&self.players)
            .try_for_each(|(socket, player)| sign_in(socket, player))?;
        let count = self.players.len();
        self.wait_until("balances", |validator| validator.ready.len() == count)
    }

    pub fn count_players(&self) -> usize {
        self.players.len()
    }

    /// The sum of the balances that the generator computed.
    pub fn get_total_balance(&self) -> u64 {
        self.players.iter().filter_map(|player| player.balance_model.balance).sum()
    }

    /// Waits for a round that accepts bets for at least `min_remaining` longer, and returns its number.
    pub fn wait_for_open_round(&mut self, min_remaining: Duration) -> Result<u64> {
        let find_open_round = |validator: &MessageValidator| {
            let (&number, round) = validator.rounds.last_key_value()?;
            (round.betting_closes_at? > Instant::now() + min_remaining).then_some(number)
        };
        let mut found = None;
        self.wait_until("bets to open", |validator| {
            found = find_open_round(validator);
            found.is_some()
        })?;
        found.context("no round opened")
    }

    pub fn get_round(&self, number: u64) -> &Round {
        &self.validator.rounds[&number]
    }

    /// Waits for `started`, and returns when it first arrived.
    pub fn wait_for_start(&mut self, number: u64) -> Result<Instant> {
        self.wait_until("take-off", |validator| validator.rounds[&number].started.is_some())?;
        self.get_round(number).started.context("the round has not started")
    }

    /// Waits until every socket has received `closed`.
    pub fn wait_for_close(&mut self, number: u64) -> Result<&Round> {
        let count = self.players.len();
        self.wait_until("the close", |validator| validator.rounds[&number].closed.len() == count)?;
        Ok(self.get_round(number))
    }

    /// Sends each request when it is due, without waiting for responses, and then awaits all responses.
    pub fn send_requests(&mut self, round: u64, mut plan: Vec<Request>) -> Result<RequestResults> {
        plan.sort_by_key(|request| request.due_at);
        let (count, first_id) = (plan.len(), self.validator.first_id);
        let deadline = plan.last().map_or_else(Instant::now, |last| last.due_at) + TIMEOUT;
        self.idle_until(plan.first().map_or_else(Instant::now, |first| first.due_at))?;
        (self.validator.requests, self.validator.response_count) = (plan, 0);
        let (meter, mut next) = (CpuMeter::start(std::process::id())?, 0);
        while self.validator.response_count < count && Instant::now() < deadline {
            for request in self.validator.requests[next..].iter_mut().take(BATCH_SIZE) {
                let now = Instant::now();
                if request.due_at > now {
                    break;
                }
                request.sent_at = Some(now);
                self.sockets[request.player].send(&request.to_json(first_id + next, round))?;
                next += 1;
            }
            let wake_at =
                self.validator.requests.get(next).map_or(deadline, |request| request.due_at);
            self.poll_sockets(wake_at - Instant::now())?;
        }
        self.validator.first_id += count;
        let requests = std::mem::take(&mut self.validator.requests);
        Ok(RequestResults {
            requests,
            ended_at: Instant::now(),
            generator_load: meter.get_utilization()?,
        })
    }

    /// Processes incoming messages until `end`.
    pub fn idle_until(&mut self, end: Instant) -> Result<()> {
        while let Some(remaining) = end.checked_duration_since(Instant::now()) {
            self.poll_sockets(remaining)?;
        }
        Ok(())
    }

    pub fn wait_until(
        &mut self,
        description: &str,
        mut is_done: impl FnMut(&MessageValidator) -> bool,
    ) -> Result<()> {
        let deadline = Instant::now() + TIMEOUT;
        while !is_done(&self.validator) {
            ensure!(Instant::now() < deadline, "timed out waiting for {description}");
            self.poll_sockets(100 * MILLISECOND)?;
        }
        Ok(())
    }

    /// Reads what has arrived, waiting for at most `timeout`.
    fn poll_sockets(&mut self, timeout: Duration) -> Result<()> {
        // epoll waits in whole milliseconds, so shorter waits use sleeps.
        let whole_millis = Duration::from_millis(timeout.as_millis() as u64);
        match self.poll.poll(&mut self.events, Some(whole_millis)) {
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => return Ok(()),
            polled => polled?,
        }
        if self.events.is_empty() && whole_millis.is_zero() {
            std::thread::sleep(timeout.min(MILLISECOND / 20));
        }
        for event in &self.events {
            let index = event.token().0;
            let (socket, player) = (&mut self.sockets[index], &mut self.players[index]);
            let mut handle_event = || {
                let on_text =
                    |text: &[u8]| self.validator.handle_text(player, text, Instant::now());
                socket.receive(&mut self.read_buffer, on_text)?;
                if std::mem::take(&mut player.needs_auth) {
                    sign_in(socket, player)?;
                }
                socket.flush()
            };
            handle_event().with_context(|| format!("player {index}"))?;
        }
        Ok(())
    }
}

fn sign_in(socket: &mut Socket, player: &Player) -> Result<()> {
    let Some(token) = &player.token else { return Ok(()) };
    socket.send(&format!(r#"{{"type":"auth","token":"{token}"}}"#))
}
