//! `kill -9` at random moments under load. `KILLS=200` is the long run.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use crate::support::bot::{Bot, FAST_ROUNDS, read_env_u64, verify_bot_history};
use crate::support::environment::TestEnvironment;

#[test]
fn every_response_is_durable_across_kills() {
    let (kills, seed) = (read_env_u64("KILLS", 8), read_env_u64("SEED", 1));
    let mut rng = fastrand::Rng::with_seed(seed);
    // Short chains, so that kills also fall on the change from one to the next.
    let env = TestEnvironment::new(&format!("{FAST_ROUNDS}[chain]\nlength = 12"));
    let mut server = env.start_server();
    let mut bots: Vec<_> = (0..16).map(|_| Bot::new(server.create_guest(), rng.u64(..))).collect();
    for _ in 0..kills {
        let url = server.url.clone();
        std::thread::scope(|scope| {
            for bot in &mut bots {
                scope.spawn(|| bot.run_session(&url, usize::MAX));
            }
            std::thread::sleep(Duration::from_millis(rng.u64(50..900)));
            drop(server);
        });
        if rng.u8(..3) == 0 {
            // Another kill, during startup or recovery.
            let mut command = env.serve_command();
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(Duration::from_micros(rng.u64(..40_000)));
            child.kill().unwrap();
            child.wait().unwrap();
        }
        server = env.start_server();
    }
    let round = server.connect_viewer().wait_for_open_round();
    server.wait_for_record(round);

    let mut lists = HashMap::new();
    let response_count: usize =
        bots.iter().map(|bot| verify_bot_history(&server, bot, &mut lists)).sum();
    assert!(response_count > 0);
    let chains = server.get("/api/chains")["chains"].take();
    assert!(
        chains.as_array().unwrap().iter().all(|chain| chain["retirement"].is_null()),
        "{chains}"
    );
    let interrupted =
        lists.values().filter(|(record, _)| record["status"] == "interrupted").count();
    println!(
        "{kills} kills, {interrupted} in flight, {response_count} responses verified\n{}",
        env.run_check()
    );
    server.run_audit();
}
