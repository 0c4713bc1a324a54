//! Fast rounds and churn. `SOAK_SECONDS=1200` is the long run.

use std::time::{Duration, Instant};

use crate::support::bot::{Bot, FAST_ROUNDS, read_env_u64};
use crate::support::environment::TestEnvironment;
use crate::support::wait::wait_until;

const PLAYERS: u64 = 24;

fn read_resident_kib(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn memory_and_file_descriptors_do_not_grow() {
    let duration = Duration::from_secs(read_env_u64("SOAK_SECONDS", 4));
    let env = TestEnvironment::new(&format!("{FAST_ROUNDS}[chain]\nlength = 500"));
    let server = env.start_server();
    let count_descriptors =
        || std::fs::read_dir(format!("/proc/{}/fd", server.pid())).unwrap().count();
    let (idle_count, end) = (count_descriptors(), Instant::now() + duration);
    let samples: Vec<u64> = std::thread::scope(|scope| {
        for seed in 0..PLAYERS {
            let server = &server;
            scope.spawn(move || {
                let mut rng = fastrand::Rng::with_seed(seed);
                while Instant::now() < end {
                    let mut bot = Bot::new(server.create_guest(), rng.u64(..));
                    for _ in 0..2 {
                        bot.run_session(&server.url, rng.usize(1..120)).expect("the socket lasts");
                    }
                    server.get_as(&bot.token, "/api/me/bets");
                    server.get("/api/rounds?last=20");
                }
            });
        }
        let sample = |_| {
            std::thread::sleep(duration / 20);
            read_resident_kib(server.pid())
        };
        (0..20).map(sample).collect()
    });
    println!("resident KiB, at each twentieth of the run: {samples:?}\n{}", env.run_check());
    // SQLite's page caches fill during the first half.
    assert!(samples[19] <= samples[9] + 4096, "{samples:?}");
    // What may remain is the test's own pool of HTTP connections.
    wait_until("the sockets to be freed", || {
        (count_descriptors() <= idle_count + PLAYERS as usize + 8).then_some(())
    });
    server.run_audit();
}
