//! The real engine and writer, connected as in the server's pipeline but on a virtual clock. Each
//! step is one iteration of one of their threads.

use crash_server::engine::Engine;
use crash_server::engine::effect::{Effect, Output};
use crash_server::engine::input::{Input, StorageEvent};
use crash_server::service::command::{Command, QueuedCommand};
use crash_server::service::output::{CommitOutput, Outbound};
use crash_server::service::writer::Writer;

/// Sees everything that passes between the engine, the database and the players.
pub trait Observer {
    fn handle_engine_output(&mut self, now: u64, output: &Output);
    /// It may add to `commands`.
    fn prepare_commit(&mut self, effects: &[Effect], commands: &mut Vec<QueuedCommand>);
    /// A commit has succeeded or failed, and nothing has been sent yet.
    fn handle_commit(&mut self, _now: u64, _effects: &[Effect], _output: &CommitOutput) {}
    /// Returns an input for the engine, if the item causes one.
    fn handle_outbound(&mut self, now: u64, item: Outbound) -> Option<Input>;
    fn handle_event(&mut self, now: u64, event: &mut StorageEvent);
}

enum WriterState {
    Idle,
    Committing { effects: Vec<Effect>, commands: Vec<QueuedCommand>, until: u64 },
    Sending { output: CommitOutput, until: u64 },
}

/// Dropping it is a `kill -9`.
pub struct VirtualServer {
    engine: Engine,
    writer: Writer,
    inbox: Vec<(u64, Input)>,
    effects: Vec<Effect>,
    commands: Vec<QueuedCommand>,
    writer_state: WriterState,
    /// From the start of a commit to its sync, and from there to sending its output.
    pub delays_ms: (u64, u64),
    /// Inputs still get their timestamps meanwhile.
    pub engine_stalled_until: u64,
    pub writer_stalled_until: u64,
}

impl VirtualServer {
    pub fn new(writer: Writer) -> Self {
        Self {
            engine: Engine::new(writer.options().to_engine_options()),
            writer,
            inbox: Vec::new(),
            effects: Vec::new(),
            commands: Vec::new(),
            writer_state: WriterState::Idle,
            delays_ms: (0, 0),
            engine_stalled_until: 0,
            writer_stalled_until: 0,
        }
    }

    pub fn into_writer(self) -> Writer {
        self.writer
    }

    pub fn submit_input(&mut self, now: u64, input: Input) {
        self.inbox.push((now, input));
    }

    /// The model reads the command's result from the database.
    pub fn submit_command(&mut self, command: impl Command) {
        self.commands.push(QueuedCommand::new(command, drop));
    }

    /// Whether a stop is complete, and all output has been sent.
    pub fn is_stopped(&self) -> bool {
        self.engine.is_stopped() && self.inbox.is_empty() && self.get_writer_time().is_none()
    }

    fn get_engine_time(&self) -> Option<u64> {
        let time = if self.inbox.is_empty() { self.engine.poll_timeout()? } else { 0 };
        Some(time.max(self.engine_stalled_until))
    }

    fn get_writer_time(&self) -> Option<u64> {
        let time = match self.writer_state {
            WriterState::Idle if self.effects.is_empty() && self.commands.is_empty() => {
                return None;
            }
            WriterState::Idle => 0,
            WriterState::Committing { until, .. } | WriterState::Sending { until, .. } => until,
        };
        Some(time.max(self.writer_stalled_until))
    }

    /// When the next step is due. It may be in the past.
    pub fn get_next_time(&self) -> u64 {
        self.get_engine_time().into_iter().chain(self.get_writer_time()).min().unwrap_or(u64::MAX)
    }

    /// Runs one step that is due by `now`.
    pub fn run_step(&mut self, now: u64, unix_ms: u64, observer: &mut impl Observer) {
        if self.get_engine_time().is_some_and(|time| time <= now) {
            self.step_engine(now, unix_ms, observer);
        } else {
            self.step_writer(now, unix_ms, observer);
        }
    }

    fn step_engine(&mut self, now: u64, unix_ms: u64, observer: &mut impl Observer) {
        let (timeout, was_idle) = (self.engine.poll_timeout(), self.inbox.is_empty());
        self.engine.set_wall_clock(unix_ms);
        for (received_at, input) in self.inbox.drain(..) {
            self.engine.handle_input(received_at, input);
        }
        self.engine.handle_timeout(now);
        let output = self.engine.poll_output();
        let is_spinning =
            was_idle && output.effects.is_empty() && self.engine.poll_timeout() == timeout;
        assert!(!is_spinning, "the engine woke for timeout {timeout:?} and did nothing");
        observer.handle_engine_output(now, &output);
        self.effects.extend(output.effects);
    }

    fn step_writer(&mut self, now: u64, unix_ms: u64, observer: &mut impl Observer) {
        self.writer_state = match std::mem::replace(&mut self.writer_state, WriterState::Idle) {
            WriterState::Idle => WriterState::Committing {
                effects: std::mem::take(&mut self.effects),
                commands: std::mem::take(&mut self.commands),
                until: now + self.delays_ms.0,
            },
            WriterState::Committing { effects, mut commands, .. } => {
                observer.prepare_commit(&effects, &mut commands);
                let output = self.writer.commit_batch(&effects, commands, unix_ms);
                observer.handle_commit(now, &effects, &output);
                WriterState::Sending { output, until: now + self.delays_ms.1 }
            }
            WriterState::Sending { output, .. } => {
                let inputs = output
                    .outbound
                    .into_iter()
                    .filter_map(|item| observer.handle_outbound(now, item));
                let inputs = Vec::from_iter(inputs);
                for mut event in output.events {
                    observer.handle_event(now, &mut event);
                    self.submit_input(now, Input::Storage(event));
                }
                inputs.into_iter().for_each(|input| self.submit_input(now, input));
                output.callbacks.into_iter().for_each(|callback| callback());
                self.writer.maintain_wal();
                WriterState::Idle
            }
        };
    }
}
