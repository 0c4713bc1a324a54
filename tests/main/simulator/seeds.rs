//! Runs the simulation for a range of seeds.

use std::panic;

use rayon::prelude::*;

use super::model::Counts;
use super::simulation::Simulation;

/// Each seed has its own data directory, and plays this many rounds with faults.
const ROUNDS_PER_SEED: u64 = 40;
const DEFAULT_SEED_COUNT: u64 = 10;

/// Each of these must occur in the default run.
const REQUIRED_CASES: &str = "ties,by player,by auto,by cap,by disconnect,by interruption,\
    bets lost,bets cancelled,rounds interrupted,rounds void,failed commits,size faults,repeats,\
    past requests,rollbacks,stale copies,waits for a salt,holds,dice bets,dice rolls verified,\
    transfers,transfer repeats,revocations,requests after a revocation,sign-ins after a revocation,\
    debits refused,debits lost,debit responses lost,debits after their rollback,\
    closing calls repeated,closing calls refused,blocked,excluded,timed out,stake limit,loss limit";

fn run_seed(seed: u64) -> Counts {
    panic::catch_unwind(|| Simulation::new(seed).run_rounds(ROUNDS_PER_SEED)).unwrap_or_else(|_| {
        panic!(
            "seed {seed} failed; reproduce it with\n  \
             SIM_SEED={seed} SIM_ROUNDS=1 cargo test --test main simulator::seeds -- --nocapture"
        )
    })
}

pub fn read_variable(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be an integer, got {text:?}")))
}

#[test]
fn every_seed_matches_the_model() {
    let (first, rounds) = (read_variable("SIM_SEED").unwrap_or(0), read_variable("SIM_ROUNDS"));
    let seed_count = rounds.map_or(DEFAULT_SEED_COUNT, |rounds| rounds.div_ceil(ROUNDS_PER_SEED));
    // In order, so that a long run can report its progress.
    let runs = (first..first + seed_count).par_bridge().panic_fuse().map(|seed| {
        if seed > first && (seed - first) % 100 == 0 {
            println!("seed {} of {seed_count}", seed - first);
        }
        run_seed(seed)
    });
    let counts = runs.reduce(Counts::default, Counts::merge);
    println!("{counts:#?}");
    if rounds.is_none() {
        let missing =
            Vec::from_iter(REQUIRED_CASES.split(',').filter(|case| counts.get(case) == 0));
        assert!(missing.is_empty(), "the default run no longer covers {missing:?}");
    }
}
