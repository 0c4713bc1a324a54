//! The random faults.

use crash_server::engine::input::Input;
use crash_server::service::control::{ControlCommand, WithdrawChains};
use crash_server::storage::tables::chains;

use super::directory::LEDGER_WRITES;
use super::random_rules::pick_one;
use super::simulation::{Event, Simulation};

impl Simulation {
    /// Also schedules the next fault: often at once, so that it hits a recovery.
    pub fn inject_fault(&mut self) {
        // On both sides of the second that interrupts a flight.
        let max_duration_ms = pick_one(&mut self.rng, &[20, 300, 1100, 2500]);
        let duration_ms = self.rng.u64(..max_duration_ms);
        let case = self.apply_random_fault(duration_ms);
        self.environment.model.counts.increment(case);
        let round_ms = self.environment.model.rules.betting_ms + 400;
        let max_gap_ms = pick_one(&mut self.rng, &[10, 600, round_ms, 5 * round_ms]);
        let gap_ms = self.rng.u64(..max_gap_ms);
        self.schedule_event(gap_ms, Event::Fault);
    }

    /// Returns the fault's name.
    fn apply_random_fault(&mut self, duration_ms: u64) -> &'static str {
        if self.process.is_some() && self.environment.directory.is_clustered && self.rng.bool() {
            return self.apply_log_fault(duration_ms);
        }
        let Some(process) = &mut self.process else { return "faults while stopped" };
        let (server, directory) = (&mut process.server, &mut self.environment.directory);
        // A failed mark loses its commit's batch, and a restore is no mutation.
        let is_recording = directory.mutation_log.is_some() || directory.is_clustered;
        match self.rng.u8(..48) {
            0..=7 => {
                self.kill_server();
                "kills"
            }
            8..=14 => {
                directory.inject_write_fault(pick_one(&mut self.rng, &LEDGER_WRITES));
                self.schedule_event(duration_ms, Event::ClearFaults);
                "write faults"
            }
            15..=18 if !is_recording => {
                directory.inject_mark_fault(self.rng.u8(..3) == 0);
                self.schedule_event(duration_ms, Event::ClearFaults);
                "mark faults"
            }
            19..=21 => {
                server.engine_stalled_until = self.now + duration_ms;
                "engine stalls"
            }
            22..=25 => {
                server.writer_stalled_until = self.now + duration_ms;
                "writer stalls"
            }
            26..=28 => {
                self.now += duration_ms;
                "process freezes"
            }
            29..=31 => {
                self.wall_step_ms = self.rng.i64(-7_200_000..7_200_000);
                self.schedule_event(4 * duration_ms, Event::ClearFaults);
                "clock steps"
            }
            32 | 33 => {
                server.submit_input(self.now, Input::Stop);
                "stops"
            }
            34 => {
                server.submit_input(self.now, Input::StopNow);
                self.environment.model.record_failure();
                "immediate stops"
            }
            35 | 36 => {
                let first = chains::list_unfinished_chains(&directory.ledger).unwrap().remove(0);
                server.submit_command(WithdrawChains {
                    chain: Some(first.commitment.chain_id),
                    all: false,
                });
                "withdrawn chains"
            }
            37 => {
                server.submit_command(ControlCommand::RotateKey);
                "new keys"
            }
            // A wallet is not rolled back with the ledger, so the balances could not be compared.
            38..=43 if !is_recording && !self.environment.model.is_seamless => {
                self.save_or_restore_backup()
            }
            _ => {
                directory.limit_commit_size(self.rng.u64(100..1200));
                self.schedule_event(duration_ms, Event::ClearFaults);
                "size faults"
            }
        }
    }

    fn save_or_restore_backup(&mut self) -> &'static str {
        self.is_dice_suspended = self.backup.is_none() && self.rng.bool();
        // The same seeds are then played both after the backup and after its restore.
        for account in 1..=self.player_count {
            for delay_ms in [10, 300, 1500] {
                self.schedule_event(delay_ms, Event::DiceBet(account));
            }
        }
        let environment = &mut self.environment;
        environment.directory.clear_faults();
        let Some((mut model, announced)) = self.backup.take() else {
            environment.directory.save_backup();
            self.backup = Some((environment.model.clone(), environment.chains.announced.clone()));
            return "backups";
        };
        self.kill_server();
        let (environment, includes_secrets) = (&mut self.environment, self.rng.u8(..3) == 0);
        environment.directory.restore_backup(includes_secrets);
        model.handle_kill();
        model.counts = std::mem::take(&mut environment.model.counts);
        environment.model = model;
        if !includes_secrets {
            return "rollbacks";
        }
        // A copy can only estimate how far the original's round numbers have advanced.
        environment.chains.announced = announced;
        self.identify_secret_file();
        "stale copies"
    }
}
