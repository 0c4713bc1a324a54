//! `[secrets] key_file` on a single node, and `change-encryption-key`.

use std::collections::BTreeMap;
use std::fs;

use crash_server::fair::chain::walk_back;
use crash_server::fair::hash::sha256;
use serde_json::json;

use crate::support::chain::SALT;
use crate::support::client::assert_members;
use crate::support::dice::reveal_and_verify;
use crate::support::encryption::{ENCRYPTION_SECRET, contains_value};
use crate::support::environment::TestEnvironment;
use crate::support::settings::{INSTANT_FLIGHTS, NO_TAKE_OFF};
use crate::support::wait::wait_until;

/// A killed server's plaintext directory, with a chain of several pages and a live Dice seed.
/// Also returns the player's token.
fn create_plaintext_directory() -> (TestEnvironment, String) {
    let env = TestEnvironment::new(INSTANT_FLIGHTS);
    env.init_chain(200_000, sha256(b"first"));
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.get_dice_seeds();
    player.rotate_seed("live");
    player.roll_dice("first");
    env.run_json("rotate-key");
    (env, player.token)
}

/// Without the shared-memory index, which readers rebuild.
fn read_databases(env: &TestEnvironment) -> BTreeMap<String, Vec<u8>> {
    let mut files = env.read_data_files();
    files.retain(|name, bytes| !name.ends_with("-shm") && !bytes.is_empty());
    files
}

#[test]
fn the_first_start_with_a_key_leaves_no_plaintext_and_play_continues() {
    let (env, token) = create_plaintext_directory();
    let (secrets, identity) = (env.list_stored_secrets(), env.read_file_identity());
    assert_eq!(env.find_files_containing(&secrets[..1]), ["secrets.sqlite"]);
    env.enable_encryption();
    env.run_check();

    let server = env.start_server();
    assert_eq!(env.find_files_containing(&secrets), [""; 0]);
    assert_eq!(env.read_file_identity(), identity);
    let record = server.connect_viewer().wait_for_type("closed")["record"].take();
    let step_count = 200_000 - record["index"].as_u64().unwrap() as u32;
    assert_eq!(record["gameHash"], json!(walk_back(sha256(b"first"), step_count)));
    let mut player = server.sign_in(&token);
    let seeds = player.get_dice_seeds();
    assert_eq!(player.roll_dice("second")["record"]["nonce"], 1);
    reveal_and_verify(&env, &server, &mut player, &seeds);
    assert_eq!(env.find_files_containing(&[token.into()]), [""; 0]);
    server.run_audit();
}

#[test]
fn a_wrong_or_missing_key_stops_every_command_and_changes_nothing() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    env.enable_encryption();
    env.start_server().connect_guest();
    let files = read_databases(&env);
    let commands = "serve --listen 127.0.0.1:0,init-chain --length 5,check,rotate-key,retire-chain,\
        confirm-current,move request,change-encryption-key --remove";
    let assert_all_rejected = |cause| {
        commands.split(',').for_each(|command| env.run_command(command).assert_rejected(cause));
        assert!(read_databases(&env) == files, "a command changed a file: {cause}");
    };
    env.write_file("secrets.key", format!("other-{ENCRYPTION_SECRET}"));
    assert_all_rejected("is encrypted under another key");
    fs::remove_file(env.path("secrets.key")).unwrap();
    assert_all_rejected("secrets.key_file: cannot read");
    env.run_json(&format!("backup {}", env.path("backup").display()));
    env.configure(NO_TAKE_OFF);
    assert_all_rejected("is encrypted; pass --config");

    env.enable_encryption();
    env.write_file("secrets.key", format!("\u{feff}{ENCRYPTION_SECRET}\r\n"));
    assert_members(&env.run_check(), json!({ "chains": 1 }));
    env.open_database("secrets.sqlite")
        .execute("UPDATE checkpoints SET hashes = substr(hashes, 2)", [])
        .unwrap();
    let output = env.run_command("check");
    assert!(output.code == 1 && output.stdout.contains("secret is corrupt"), "{output:?}");
}

#[test]
fn a_spooled_command_has_no_plaintext_secret() {
    let (env, secret) = (TestEnvironment::new(NO_TAKE_OFF), sha256(b"spooled"));
    env.enable_encryption();
    let server = env.start_server();
    server.send_signal("STOP");
    std::thread::scope(|scope| {
        scope.spawn(|| env.init_chain(5, secret));
        let (_, request) = wait_until("the request", || {
            env.read_data_files().into_iter().find(|(name, _)| name.ends_with(".request"))
        });
        server.send_signal("CONT");
        assert!(!contains_value(&request, &secret.0) && !contains_value(&request, SALT.as_bytes()));
    });
    assert_eq!(server.get("/api/chains")["chains"].as_array().unwrap().len(), 2);
    assert_eq!(env.find_files_containing(&[secret.0.into()]), [""; 0]);
}

#[test]
fn the_key_can_be_changed_and_removed() {
    let (env, _) = create_plaintext_directory();
    let plaintexts = env.list_stored_secrets();
    env.enable_encryption();
    let server = env.start_server();
    let new_key = env.write_file("new.key", format!("new-{ENCRYPTION_SECRET}\n"));
    let change = format!("change-encryption-key --new-key-file {new_key}");
    env.run_command(&change).assert_rejected("already serving");
    drop(server);

    let ciphertexts = env.list_stored_secrets();
    env.run_json(&change);
    assert_eq!(env.find_files_containing(&[&plaintexts[..], &ciphertexts].concat()), [""; 0]);
    env.run_command("check").assert_rejected("another key");
    env.set_setting("secrets", "key_file", "new.key");
    env.run_json("change-encryption-key --remove");
    assert!(env.list_stored_secrets() == plaintexts);
    env.configure(NO_TAKE_OFF);
    assert_members(&env.run_check(), json!({ "chains": 1, "notes": [] }));
}

#[test]
fn erasing_the_plaintext_resumes_after_an_interruption() {
    let (env, _) = create_plaintext_directory();
    let secrets = env.list_stored_secrets();
    env.enable_encryption();
    // An open snapshot keeps the old pages in the file.
    let reader = env.open_database("secrets.sqlite");
    reader.execute_batch("BEGIN; SELECT count(*) FROM keys").unwrap();
    env.run_command("rotate-key").assert_rejected("not erased yet");
    reader.execute_batch("COMMIT").unwrap();
    assert!(!env.find_files_containing(&secrets).is_empty());
    env.run_json("rotate-key");
    assert_eq!(env.find_files_containing(&secrets), [""; 0]);
}
