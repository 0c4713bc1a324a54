//! Random failovers under load, in both wallet modes. `FAILOVER_COUNT=100` is the long run.

mod deployment;
mod faults;
mod load;
mod verification;

use std::collections::BTreeMap;

use self::deployment::Deployment;
use self::faults::Fault;
use self::load::Load;
use self::verification::verify_history;
use crate::support::bot::read_env_u64;
use crate::support::wallet::MockWallet;

const PLAYERS: [&str; 4] = ["ann", "bob", "cyd", "dee"];
/// A longer run verifies its history and starts again, so that a failure has a short history.
const MAX_FAILOVERS_PER_DEPLOYMENT: u64 = 25;

/// Runs half of `FAILOVER_COUNT`. The modes go through one random order of the faults in opposite
/// directions, so that the default count covers every fault that causes a failover.
fn run_soak(is_seamless: bool) {
    let mut rng = fastrand::Rng::with_seed(read_env_u64("SEED", 1));
    let mut remaining_count = read_env_u64("FAILOVER_COUNT", 8).div_ceil(2);
    let mut queue = Vec::new();
    while remaining_count > 0 {
        let wallet = is_seamless.then(|| MockWallet::start(&PLAYERS));
        let mut deployment = Deployment::start(wallet.as_ref());
        let load = Load::new(&deployment, &PLAYERS, !is_seamless);
        let (mut fault_counts, mut failover_count) = (BTreeMap::<Fault, u64>::new(), 0);
        let history = load.run_while(rng.clone().fork(), |progress| {
            while failover_count < remaining_count.min(MAX_FAILOVERS_PER_DEPLOYMENT) {
                if queue.is_empty() {
                    queue = Fault::ALL.to_vec();
                    rng.shuffle(&mut queue);
                }
                let fault = queue.remove(if is_seamless { 0 } else { queue.len() - 1 });
                progress.wait_for_play();
                fault.inject(&mut deployment, &mut rng);
                *fault_counts.entry(fault).or_default() += 1;
                failover_count += u64::from(fault.causes_failover());
            }
            progress.wait_for_play();
        });
        let summary = verify_history(&deployment, wallet.as_ref(), &history);
        println!("seamless {is_seamless}: {failover_count} failovers, {fault_counts:?}\n{summary}");
        remaining_count -= failover_count;
    }
}

#[test]
#[ignore = "needs PostgreSQL and nats-server"]
fn failovers_lose_nothing_in_transfer_mode() {
    run_soak(false);
}

#[test]
#[ignore = "needs PostgreSQL and nats-server"]
fn failovers_lose_nothing_with_a_seamless_wallet() {
    run_soak(true);
}
