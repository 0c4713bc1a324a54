//! A long reader keeps the write-ahead log from being checkpointed. `WAL_MEGABYTES=2000` is the long run.

use crate::support::bot::read_env_u64;
use crate::support::environment::TestEnvironment;
use crate::support::wait::wait_until;

/// The server truncates the log to this size.
const WAL_SIZE_LIMIT: f64 = (64 << 20) as f64;

#[test]
fn the_checkpoint_after_a_long_reader_interrupts_no_flight_and_shrinks_the_log() {
    let env = TestEnvironment::with_crash_points("[round]\nbetting_ms = 3000", &[400..=500]);
    let (reader, writer) = (env.open_database("ledger.sqlite"), env.open_database("ledger.sqlite"));
    reader.execute_batch("BEGIN; SELECT count(*) FROM ledger").unwrap();
    // Padding fills the log as minutes of Dice would.
    let megabytes = read_env_u64("WAL_MEGABYTES", 70);
    writer.execute_batch("PRAGMA synchronous = OFF; CREATE TABLE padding (bytes)").unwrap();
    for _ in 0..megabytes {
        writer.execute("INSERT INTO padding VALUES (zeroblob(1 << 20))", []).unwrap();
    }

    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, Some(4.0));
    let size_with_reader = server.admin_get_text("/metrics");
    player.wait_for_multiplier(1, 1.1);
    drop((reader, writer));
    assert_eq!(player.wait_for_round_close(1)["status"], "crashed");
    let reported = size_with_reader.lines().find_map(|line| line.strip_prefix("crash_wal_bytes "));
    assert!(
        reported.expect("no metric crash_wal_bytes").parse::<f64>().unwrap()
            >= (megabytes << 20) as f64
    );
    wait_until("the log to shrink", || {
        (server.get_metric("crash_wal_bytes") <= WAL_SIZE_LIMIT).then_some(())
    });
    assert_eq!(server.get_events("roundInterrupted").len(), 0);
}
