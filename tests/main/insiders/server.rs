//! An insider on the real server, and the scan of the data that it leaves.

use crash_server::domain::ids::AccountId;
use crash_server::domain::ledger::Game;
use crash_server::fair::chain::walk_back;
use crash_server::fair::endpoint::{HouseEdge, compute_crash_point, to_multiplier};
use crash_server::fair::hash::{Hash, hmac_sha256, sha256};
use crash_server::service::control::execute_directly;
use crash_server::service::insider_detection::{InsiderScanner, ScanLimits};
use crash_server::storage::data_directory::DataDirectory;
use crash_server::storage::database::Database;
use crash_server::storage::tables::insiders;
use serde_json::{Value, json};

use crate::support::chain::SALT;
use crate::support::client::{Client, assert_members};
use crate::support::dice::{build_dice_bet, compute_roll};
use crate::support::environment::TestEnvironment;
use crate::support::server::Server;
use crate::support::wait::wait_until;

const CHAIN_LENGTH: u32 = 1000;
const SETTINGS: &str = "[round]\nbetting_ms = 150\ncooldown_ms = 10\ngrowth_per_second = 50.0";

fn get_chain_secret() -> Hash {
    sha256(b"a secret that the insider knows")
}

/// The insider bets on the exact crash point, and the honest player on 2x and 1.5x. Returns the
/// round of the insider's last bet. A bet that comes too late is repeated in a later round.
fn play_rounds(insider: &mut Client, honest: &mut Client, bet_count: u64) -> u64 {
    let mut play_round = || {
        let round = insider.wait_for_open_round();
        let hash = walk_back(get_chain_secret(), CHAIN_LENGTH - round as u32);
        let crash_point = compute_crash_point(&hash, SALT, HouseEdge::DEFAULT);
        let place_bet = |client: &mut Client, slot: u8, target: f64| {
            let request = json!({ "type": "bet", "round": round, "slot": slot, "stake": 100, "autoCashout": target });
            client.request(request)["type"] == "betAccepted"
        };
        let is_accepted =
            (101..=500).contains(&crash_point) && place_bet(insider, 0, to_multiplier(crash_point));
        place_bet(honest, 0, 2.0);
        place_bet(honest, 1, 1.5);
        insider.wait_for_round_close(round);
        is_accepted.then_some(round)
    };
    (0..bet_count).map(|_| wait_until("an accepted bet", &mut play_round)).max().unwrap()
}

/// Reads the account's server seed from the test's data directory, and wins six bets at high odds.
fn win_dice_bets(env: &TestEnvironment, insider: &mut Client) {
    let commitment: Hash =
        serde_json::from_value(insider.rotate_seed("insider")["commitment"].take()).unwrap();
    let secrets = env.open_database("secrets.sqlite");
    let key: Hash = secrets.query_row("SELECT key FROM seed_key", [], |row| row.get(0)).unwrap();
    let sql = "SELECT salt FROM seeds WHERE commitment = ?";
    let salt: Hash =
        env.open_database("ledger.sqlite").query_row(sql, [commitment], |row| row.get(0)).unwrap();
    let server_seed = json!(hmac_sha256(&key.0, &salt.0));
    let mut product = 1.0;
    for nonce in 0.. {
        let roll = compute_roll(&server_seed, "insider", nonce);
        let is_over = roll > 5000;
        let target = if is_over { roll - 1 } else { roll + 1 }.clamp(200, 9800);
        let request = build_dice_bet(&format!("d{nonce}"), 100, target as f64 / 100.0, is_over);
        let rolled = wait_until("a roll within the rate limit", || {
            Some(insider.request(request.clone()))
                .filter(|response| response["type"] == "diceRolled")
        });
        product *= 0.2 + 0.8 * rolled["payout"].as_f64().unwrap() / 100.0;
        if product > 1e8 {
            return;
        }
    }
}

fn wait_for_scan(server: &Server, round: u64) -> Value {
    let is_scanned = || server.get_metric("crash_insider_scan_round") >= round as f64;
    wait_until("the scan to reach the round", || is_scanned().then_some(()));
    server.admin_get("/api/flagged-accounts")
}

#[test]
fn an_insider_is_flagged_once_across_restarts_and_checkpoints() {
    let env = TestEnvironment::new(SETTINGS);
    env.init_chain(CHAIN_LENGTH, get_chain_secret());
    let server = env.start_server();
    let (mut insider, mut honest) = (server.connect_guest(), server.connect_guest());
    let player_id = server.get_as(&insider.token, "/api/me")["playerId"].take();
    let round = play_rounds(&mut insider, &mut honest, 3);
    assert_eq!(
        wait_for_scan(&server, round),
        json!({ "falseAlarmRate": 1e-6, "count": 0, "accounts": [] })
    );
    assert_eq!(server.get_metric("crash_flagged_accounts"), 0.0);

    drop(server);
    let server = env.start_server();
    (insider, honest) = (server.sign_in(&insider.token), server.sign_in(&honest.token));
    let round = play_rounds(&mut insider, &mut honest, 6);
    let list = wait_for_scan(&server, round);
    let flagged = &list["accounts"][0];
    let expected = json!({ "playerId": player_id, "game": "crash", "signal": "cashOutTiming" });
    assert_members(flagged, expected.clone());
    assert_members(flagged, json!({ "bets": 9, "staked": 900 }));
    assert!(list["count"] == 1 && flagged["probability"].as_f64().unwrap() <= 1e-6, "{list}");
    assert_members(&server.get_events("accountFlagged")[0], expected);

    win_dice_bets(&env, &mut insider);
    let are_both_flagged = || server.get_metric("crash_flagged_accounts") == 2.0;
    wait_until("the Dice flag", || are_both_flagged().then_some(()));
    drop(server);
    let server = env.start_server();
    assert_eq!(wait_for_scan(&server, round)["accounts"][1], *flagged);
    let events = server.get_events("accountFlagged");
    assert_eq!(events.len(), 2, "{events:?}");
    assert_members(
        &events[0],
        json!({ "playerId": player_id, "game": "dice", "signal": "returns" }),
    );
    drop(server);

    assert_interrupted_checkpoints_change_nothing(&env);
    env.run_check();
}

/// Scans the history in one pass, and again with tiny limits and a restart within each checkpoint.
fn assert_interrupted_checkpoints_change_nothing(env: &TestEnvironment) {
    let scan_history = |limits: ScanLimits, is_interrupted: bool| {
        let reset =
            "DELETE FROM insider_evidence; UPDATE insider_cursor SET round = 0, seed_bet = 0";
        env.open_database("ledger.sqlite").execute_batch(reset).unwrap();
        let mut database =
            Database::open(&DataDirectory::new(env.data_directory()), false).unwrap();
        let mut has_more = true;
        while has_more {
            for max_commands in [usize::from(is_interrupted), usize::MAX] {
                let mut scanner = InsiderScanner::load(database.ledger(), limits).unwrap();
                has_more = scanner.scan_page(database.ledger()).unwrap();
                for command in scanner.take_checkpoint_commands().into_iter().take(max_commands) {
                    execute_directly(&mut database, command, 1).unwrap();
                }
            }
        }
        [(1, Game::Crash), (1, Game::Dice), (2, Game::Crash)].map(|(account, game)| {
            insiders::find_evidence(database.ledger(), AccountId(account), game).unwrap()
        })
    };
    let limits = ScanLimits { max_unsaved_bets: 0, rows_per_command: 1, ..ScanLimits::default() };
    let expected = scan_history(limits, false);
    assert_eq!(expected[0].as_ref().unwrap().evidence.bet_count, 9);
    assert_eq!(scan_history(ScanLimits { page_size: 2, ..limits }, true), expected);
}
