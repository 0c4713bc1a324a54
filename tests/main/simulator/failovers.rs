//! The simulation on a cluster, with the log's faults.

use rayon::prelude::*;

use super::memory_log::LogFault;
use super::model::Counts;
use super::random_rules::pick_one;
use super::replay::assert_identical_tables;
use super::seeds::read_variable;
use super::simulation::{Event, Simulation};

const REQUIRED_CASES: [&str; 10] = [
    "failovers",
    "log outages",
    "lost append responses",
    "delayed appends",
    "unreplicated appends",
    "shortened logs",
    "repaired entries",
    "trimmed logs",
    "lost disks",
    "dice bets",
];

impl Simulation {
    /// Returns the fault's name.
    pub fn apply_log_fault(&mut self, duration_ms: u64) -> &'static str {
        let directory = &mut self.environment.directory;
        // A snapshot would copy the triggers of an injected write fault.
        directory.clear_faults();
        let (cluster, leader) = (directory.cluster.as_mut().unwrap(), &directory.data);
        let log = cluster.log.clone();
        let (fault, name) = match self.rng.u8(..8) {
            0 => {
                cluster.install_snapshot(leader);
                return "lost disks";
            }
            1 => {
                let index = directory.get_applied_index();
                log.0.lock().trim_entries(index);
                directory.cluster.as_mut().unwrap().step_standby(&directory.data);
                return "trimmed logs";
            }
            // Only what the standby has just read, so that it can repair the log if the leader dies.
            2 | 3 => {
                let entry_count = cluster.step_standby(leader).unwrap() as u64;
                let later_count = cluster.catch_up(leader) as u64;
                let max_count = (entry_count + later_count).min(3);
                log.0.lock().lose_newest_entries(self.rng.u64(max_count.min(1)..=max_count));
                cluster.catch_up(leader);
                return "shortened logs";
            }
            _ => pick_one(
                &mut self.rng,
                &[
                    (LogFault::Outage, "log outages"),
                    (LogFault::LostResponse, "lost append responses"),
                    (LogFault::DelayedAppend, "delayed appends"),
                    (LogFault::UnreplicatedAppend, "unreplicated appends"),
                ],
            ),
        };
        (log.0.lock().fault, directory.has_fault) = (Some(fault), true);
        self.schedule_event(duration_ms, Event::ClearFaults);
        name
    }
}

fn run_seed(seed: u64) -> Counts {
    let mut simulation = Simulation::new(seed);
    simulation.environment.directory.is_clustered = true;
    simulation.environment.model.transfers.in_doubt = Some(Vec::new());
    let mut counts = simulation.run_rounds(20);
    let directory = &mut simulation.environment.directory;
    let cluster = directory.cluster.as_mut().unwrap();
    cluster.catch_up(&directory.data);
    assert_identical_tables(&directory.data, &cluster.standby_directory, seed);
    let log = cluster.log.0.lock();
    assert_eq!(log.closed_reason, None, "seed {seed}");
    (1..log.epoch).for_each(|_| counts.increment("failovers"));
    (0..log.repair_count).for_each(|_| counts.increment("repaired entries"));
    counts
}

#[test]
fn a_cluster_matches_the_model_and_its_nodes_have_identical_tables() {
    let (first, seed_count) = (read_variable("SIM_SEED"), read_variable("SIM_CLUSTER_SEEDS"));
    let first = first.unwrap_or(200);
    let runs = (first..first + seed_count.unwrap_or(3)).into_par_iter().map(|seed| {
        std::panic::catch_unwind(|| run_seed(seed)).unwrap_or_else(|_| panic!("seed {seed} failed"))
    });
    let counts = runs.reduce(Counts::default, Counts::merge);
    println!("{counts:#?}");
    let missing = Vec::from_iter(REQUIRED_CASES.iter().filter(|case| counts.get(case) == 0));
    assert!(seed_count.is_some() || missing.is_empty(), "the run no longer covers {missing:?}");
}
