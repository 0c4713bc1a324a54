//! A seed never rolls again once it may have rolled further, or been revealed, elsewhere.

use std::fs;

use crash_server::fair::hash::Hash;
use serde_json::{Value, json};

use crate::support::chain::find_secret;
use crate::support::client::Client;
use crate::support::client::assert_members;
use crate::support::dice::{
    build_even_bet, build_rotation, get_seed_list, reveal_and_verify, verify_seed_list,
};
use crate::support::environment::TestEnvironment;
use crate::support::rollback::RollbackMethod;
use crate::support::server::Server;
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;

/// The current and next seeds are permanently lost, and the player can rotate to new ones.
#[track_caller]
fn assert_lost(env: &TestEnvironment, server: &Server, token: &str, seeds: &Value, bet_count: u64) {
    let mut player = server.sign_in(token);
    assert_eq!(player.request(build_even_bet("after"))["code"], "no_seed");
    let shown = player.get_dice_seeds();
    assert_eq!(shown["commitment"], Value::Null);
    let new = player.rotate_seed("seed");
    assert_members(&new, json!({ "commitment": shown["nextCommitment"], "revealedSeed": null }));
    assert!(![&seeds["commitment"], &seeds["nextCommitment"]].contains(&&new["commitment"]));
    assert_eq!(player.roll_dice("after")["record"]["nonce"], 0);
    assert_eq!(reveal_and_verify(env, server, &mut player, &new).len(), 1);
    let list = get_seed_list(server, token, seeds);
    assert_members(&list, json!({ "status": "lost", "serverSeed": null, "betCount": bet_count }));
    let (code, report) = verify_seed_list(env, &list);
    assert_eq!(code, 3);
    assert_members(&report["checks"][2], json!({ "name": "Signature", "state": "matches" }));
    assert_eq!(server.get_events("diceSeedsLost").len(), 1);
}

/// Saves the data, calls `play` within the same round, and rolls back by `method`.
fn assert_rollback_loses_seeds(method: RollbackMethod, play: fn(&mut Client) -> Value) {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let server = env.start_server();
    let mut player = server.connect_guest();
    let (seeds, first) = (player.rotate_seed("seed"), player.roll_dice("first"));
    drop(server);
    let saved = env.save_data();
    play(&mut env.start_server().sign_in(&player.token));

    let env = env.roll_back(saved, method);
    let server = env.start_server();
    assert_eq!(server.sign_in(&player.token).roll_dice("first"), first, "{method:?}");
    assert_lost(&env, &server, &player.token, &seeds, 1);
    assert!(server.get("/api/chains")["chains"][0]["retirement"].is_object(), "{method:?}");
    drop(server);
    let server = env.start_server();
    server.sign_in(&player.token).roll_dice("a restart loses nothing more");
    assert_eq!(server.get_events("chainRetired").len(), 1, "{method:?}");
}

#[test]
fn a_ledger_from_before_the_first_seed_is_detected_once() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let token = env.start_server().create_guest();
    let old = env.copy_environment();
    env.start_server().sign_in(&token).rotate_seed("seed");
    env.replace_ledger(&old);
    for _ in 0..2 {
        assert_eq!(env.start_server().get_events("chainRetired").len(), 1);
        env.run_check();
    }
}

#[test]
fn seeds_lost_before_the_first_round_publish_one_retirement() {
    for old_file in ["ledger.sqlite", "secrets.sqlite"] {
        let env = TestEnvironment::new("");
        env.run_json("init-chain --length 100 --salt-source later");
        let token = env.start_server().create_guest();
        let old = env.copy_environment();
        let seeds = env.start_server().sign_in(&token).rotate_seed("seed");
        for name in ["", "-wal", "-shm"].map(|end| format!("{old_file}{end}")) {
            // In place, so that the inode is unchanged.
            fs::write(
                env.data_directory().join(&name),
                fs::read(old.data_directory().join(&name)).unwrap(),
            )
            .unwrap();
        }
        for _ in 0..2 {
            let server = env.start_server();
            let shown = server.sign_in(&token).get_dice_seeds();
            assert_eq!(shown["commitment"], Value::Null);
            assert_ne!(shown["nextCommitment"], seeds["nextCommitment"]);
            let chains = server.get("/api/chains");
            assert_eq!(chains["chains"][0]["retirement"]["reason"], "rolled-back", "{old_file}");
            assert_eq!(server.get_events("chainRetired").len(), 1, "{old_file}");
        }
    }
}

#[test]
fn nothing_is_rolled_or_shown_while_the_high_water_mark_cannot_be_written() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let server = env.start_server();
    let mut player = server.connect_guest();
    let (seeds, first) = (player.rotate_seed("seed"), player.roll_dice("first"));
    let secrets = env.open_database("secrets.sqlite");
    let fail = "CREATE TRIGGER fail BEFORE UPDATE ON seed_key BEGIN SELECT raise(ABORT, 'no'); END";
    secrets.execute_batch(fail).unwrap();
    assert_eq!(player.request(build_rotation("turn", "next"))["code"], "retry");
    assert_eq!(player.request(build_even_bet("second"))["code"], "retry");
    assert_eq!(server.request("GET", "/api/me", Some(&player.token), None).0, 503);
    let list = format!("seeds/{}", seeds["commitment"].as_str().unwrap());
    for route in ["bets", "seeds", &list] {
        let path = format!("/api/me/dice/{route}");
        assert_eq!(server.request("GET", &path, Some(&player.token), None).0, 503, "{route}");
    }
    assert_eq!(server.admin_request("GET", "/api/dice/bets/1", None).0, 503);
    let bets = "SELECT count(*) FROM seed_bets";
    assert_eq!(env.open_database("ledger.sqlite").query_row(bets, [], |row| row.get(0)), Ok(1));

    secrets.execute_batch("DROP TRIGGER fail").unwrap();
    let account = wait_until("the recovery", || {
        Some(server.request("GET", "/api/me", Some(&player.token), None))
            .filter(|response| response.0 == 200)
    });
    assert_eq!(account.1["balance"], first["balance"]);
    assert_eq!(player.roll_dice("second")["record"]["nonce"], 0);
    let revealed = player.request(build_rotation("turn", "next"))["revealedSeed"].take();
    assert!(revealed.is_string());
    assert_eq!(get_seed_list(&server, &player.token, &seeds)["serverSeed"], revealed);
}

#[test]
fn data_from_before_a_roll_loses_its_seeds() {
    RollbackMethod::run_each(|method| {
        assert_rollback_loses_seeds(method, |player| player.roll_dice("second"))
    });
}

#[test]
fn data_from_before_a_reveal_loses_its_seeds() {
    RollbackMethod::run_each(|method| {
        assert_rollback_loses_seeds(method, |player| player.rotate_seed("next"))
    });
}

#[test]
fn an_exposed_chain_or_a_leaked_secret_file_loses_the_seeds_of_a_running_server() {
    for exposed in [true, false] {
        let (env, secret) = (TestEnvironment::new(NO_TAKE_OFF), find_secret(30, &[]));
        env.init_chain(30, secret);
        let server = env.start_server();
        let mut player = server.connect_guest();
        let seeds = player.rotate_seed("seed");
        player.roll_dice("first");
        if exposed {
            player.send(&json!({ "type": "auth", "token": player.token, "lastHash": secret }));
            wait_until("the report", || player.get_dice_seeds()["commitment"].as_null());
        } else {
            env.run_json("retire-chain --all");
        }
        assert_lost(&env, &server, &player.token, &seeds, 1);
    }
}

#[test]
fn a_move_keeps_the_seeds() {
    let original = TestEnvironment::new(NO_TAKE_OFF);
    let server = original.start_server();
    let mut player = server.connect_guest();
    let seeds = player.rotate_seed("seed");
    player.roll_dice("first");
    drop(server);
    let copy = original.copy_environment();
    let code =
        |env: &TestEnvironment, args: &str| env.run_json(args)["code"].as_str().unwrap().to_owned();
    let release = code(&original, &format!("move release {}", code(&copy, "move request")));
    copy.run_json(&format!("move accept {release}"));
    let server = copy.start_server();
    let mut player = server.sign_in(&player.token);
    assert_eq!(player.roll_dice("second")["record"]["nonce"], 1);
    assert_eq!(reveal_and_verify(&copy, &server, &mut player, &seeds).len(), 2);
}

#[test]
fn no_backup_ledger_log_or_response_contains_a_live_seed_or_its_key() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let mut player = server.connect_guest();
    let seeds = player.rotate_seed("seed");
    player.roll_dice("first");
    env.run_json(&format!("backup {}", env.path("backup").display()));
    let files = ["backup", "log", "data/ledger.sqlite", "data/ledger.sqlite-wal"];
    let mut observed = files.map(|name| fs::read(env.path(name)).unwrap()).concat();
    observed.extend(
        json!([player.received, get_seed_list(&server, &player.token, &seeds)]).to_string().bytes(),
    );
    let contains = |hash: Hash| {
        [&hash.0[..], hash.to_string().as_bytes()]
            .iter()
            .any(|needle| memchr::memmem::find(&observed, needle).is_some())
    };
    let hash = |value: &Value| value.as_str().unwrap().parse().unwrap();
    assert!(contains(hash(&seeds["commitment"])));
    let key =
        env.open_database("secrets.sqlite")
            .query_row("SELECT key FROM seed_key", [], |row| row.get(0));
    let [current, next] = ["a", "b"].map(|seed| hash(&player.rotate_seed(seed)["revealedSeed"]));
    assert_eq!([current, next, key.unwrap()].map(contains), [false; 3]);
}
