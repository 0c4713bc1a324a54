//! `retire-chain`, and `move` to another data directory.

use serde_json::json;

use crate::support::chain::find_secret;
use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::settings::NO_TAKE_OFF;

fn get_move_code(env: &TestEnvironment, args: &str) -> String {
    env.run_json(args)["code"].as_str().unwrap().into()
}

fn play_one_round() -> TestEnvironment {
    let env = TestEnvironment::with_crash_points("", &[100..=120, 100..=120]);
    env.start_server().wait_for_record(1);
    env
}

#[test]
fn a_withdrawn_chain_refunds_stakes_and_publishes_its_secret() {
    for running in [true, false] {
        let (env, secret) = (
            TestEnvironment::new("[round]\nbetting_ms = 1500\ngrowth_per_second = 200.0"),
            find_secret(30, &[]),
        );
        env.init_chain(30, secret);
        let server = env.start_server();
        let mut player = server.connect_guest();
        player.place_bet(1, 0, 100, Some(1.01));
        let server = running.then_some(server);
        let output = env.run_command("retire-chain");
        assert!(output.code == 0 && output.stdout.contains("at its next start"), "{output:?}");
        let server = server.unwrap_or_else(|| env.start_server());
        assert_eq!(server.wait_for_record(2)["index"], 1);
        assert_members(
            &server.get("/api/chains")["chains"][0]["retirement"],
            json!({ "reason": "withdrawn", "secret": secret, "lostRounds": { "from": 1, "to": 1 } }),
        );
        assert_eq!(server.get_balance(&player.token), 1_000_000);
        server.run_audit();
        env.run_check();
    }
}

#[test]
fn a_copy_cannot_publish_the_chain_that_its_original_plays() {
    let env = play_one_round();
    env.copy_environment().run_command("retire-chain").assert_rejected("stays secret");
    env.run_json("init-chain --length 5");
    env.run_command("retire-chain").assert_rejected("--chain or --all");
    assert_eq!(env.run_json("retire-chain --all")["withdrawn"].as_array().unwrap().len(), 2);
}

#[test]
fn a_move_keeps_the_chain_for_one_copy_only() {
    let original = play_one_round();
    let (copy, second_copy) = (original.copy_environment(), original.copy_environment());
    for args in ["check", "rotate-key", "init-chain --length 5"] {
        copy.run_json(args);
    }
    original.run_command("move request").assert_rejected("not a copy");
    let (request, second_request) =
        (get_move_code(&copy, "move request"), get_move_code(&second_copy, "move request"));
    assert_eq!(get_move_code(&copy, "move request"), request);
    let clone = copy.copy_environment();
    copy.run_command("serve --listen 127.0.0.1:0").assert_rejected("move accept");
    copy.run_command(&format!("move accept {request}")).assert_rejected("mistyped");
    second_copy
        .run_command(&format!("move release {request}"))
        .assert_rejected("Nothing was released");

    let release = get_move_code(&original, &format!("move release {request}"));
    assert_eq!(get_move_code(&original, &format!("move release {request}")), release);
    original
        .run_command(&format!("move release {second_request}"))
        .assert_rejected("already released");
    for env in [&original, &original.copy_environment()] {
        env.run_command("serve --listen 127.0.0.1:0").assert_rejected("released");
        env.run_command("retire-chain").assert_rejected("released");
    }
    second_copy.run_command(&format!("move accept {release}")).assert_rejected("another copy");
    clone.run_command(&format!("move accept {release}")).assert_rejected("no move was requested");

    copy.run_json(&format!("move accept {release}"));
    let server = copy.start_server();
    assert_members(
        &server.wait_for_record(2),
        json!({ "index": 2, "chainId": server.wait_for_record(1)["chainId"] }),
    );
    server.run_audit();
    assert_eq!(copy.run_check()["notes"], json!([]));

    second_copy.run_json("move cancel");
    assert_eq!(
        second_copy.start_server().get("/api/chains")["chains"][0]["retirement"]["reason"],
        "copied"
    );
    second_copy.run_command("move request").assert_rejected("has been served");
}

#[test]
fn move_release_fails_if_the_original_changed_after_the_copy() {
    let changes: [fn(&TestEnvironment); 2] =
        [|env| drop(env.start_server().create_guest()), |env| drop(env.run_json("retire-chain"))];
    for change in changes {
        let original = play_one_round();
        let release =
            format!("move release {}", get_move_code(&original.copy_environment(), "move request"));
        change(&original);
        original.run_command(&release).assert_rejected("copy the stopped directory again");
        let _server = original.start_server();
        original.run_command(&release).assert_rejected("already serving");
    }
}

#[test]
fn retiring_all_chains_is_atomic() {
    for failing_write in ["UPDATE ON chains WHEN new.length = 5", "UPDATE ON seed_key"] {
        let env = TestEnvironment::with_crash_points(NO_TAKE_OFF, &[]);
        env.run_json("init-chain --length 5");
        let server = env.start_server();
        let mut player = server.connect_guest();
        player.rotate_seed("seed");
        drop(server);

        let secrets = env.open_database("secrets.sqlite");
        let trigger = format!(
            "CREATE TRIGGER fail BEFORE {failing_write} BEGIN SELECT raise(ABORT, 'bad sector'); END"
        );
        secrets.execute_batch(&trigger).unwrap();
        env.run_command("retire-chain --all").assert_rejected("bad sector");
        secrets.execute_batch("DROP TRIGGER fail").unwrap();

        let server = env.start_server();
        assert_eq!(server.sign_in(&player.token).roll_dice("bet")["record"]["nonce"], 0);
        assert_eq!(server.get_events("chainRetired").len(), 0, "{failing_write}");
    }
}
