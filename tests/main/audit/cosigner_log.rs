//! `audit --cosigner`: a history against its co-signer's log.

use crash_server::domain::chain::{Retirement, RetirementReason};
use crash_server::domain::record::Started;
use crash_server::domain::signed::Sealed;
use crash_server::fair::hash::{Hash, Hex, sha256};
use crash_server::fair::signing::SigningKey;
use crash_server::protocol::cosigner::{LogEntry, LogEvent};
use serde_json::{Value, json};

use crate::support::command::run_cli;
use crate::support::cosigner::TestCosigner;
use crate::support::history::{
    CosignerLog, History, assert_fault, assert_incomplete, assert_matches, assert_report_contains,
    audit_history, create_key, run_audit,
};
use crate::support::history_server::MockHistoryServer;
use crate::support::settings::{INSTANT_ROUNDS, NO_TAKE_OFF};
use crate::support::vectors::get_member;
use crate::support::wait::wait_until;

/// One mock serves both the history and the log.
struct Fixture {
    server: MockHistoryServer,
    history: History,
    log: CosignerLog,
}

impl Fixture {
    fn new(round_count: u32) -> Self {
        let server = MockHistoryServer::start(Default::default());
        let history = History::cosigned(round_count, &server.url);
        Self { server, log: history.build_cosigner_log(), history }
    }

    /// Returns the option that names the co-signer.
    fn serve_log(&self) -> String {
        self.server.state.lock().cosigner_log = self.log.publish();
        format!("--cosigner {}", self.server.url)
    }

    fn audit_export(&self) -> Value {
        audit_history(&self.history.publish().full_export(), &self.serve_log())
    }

    fn audit_server(&self) -> Value {
        self.server.state.lock().history = self.history.publish();
        run_audit(&format!("{} {}", self.server.url, self.serve_log()), "")
    }

    /// Removes the last round from the history, although its signature was released.
    fn hide_last_round(&mut self) {
        self.history.rounds.pop();
        self.history.next_round -= 1;
        self.history.chains[0].played -= 1;
    }
}

#[test]
fn an_honest_history_matches_from_each_source() {
    let fixture = Fixture::new(9);
    let plain = audit_history(&fixture.history.publish().sealed_records(), &fixture.serve_log());
    for (report, depth) in
        [(fixture.audit_export(), "full"), (fixture.audit_server(), "full"), (plain, "seals")]
    {
        assert_matches(&report, depth);
        assert_eq!(report["cosignaturesVerified"], 9);
        assert_eq!(report["cosignerLogs"][0]["roundsConfirmed"], 9);
    }
    run_cli(&format!("audit - --cosigner {}/other", fixture.server.url), "")
        .assert_rejected("needs a co-signer's URL");
}

#[test]
fn detects_an_early_request() {
    let mut fixture = Fixture::new(4);
    let release = fixture.log.entries.iter_mut().find(|entry| entry.index == 2).unwrap();
    release.at -= 200_000;
    assert_incomplete(&fixture.audit_export(), "first round 2, over a minute before startedAt");

    fixture.history.rounds[2].add_bet(100, Some(100_000));
    fixture.history.rounds[2].bets[5].settlement = fixture.history.rounds[2].bets[3].settlement;
    assert_matches(&fixture.history.run_audit(), "full");
    assert_fault(&fixture.audit_export(), 3, "before these bets were sealed");
}

#[test]
fn a_second_started_is_a_fault_only_under_the_operators_key() {
    let mut fixture = Fixture::new(3);
    // These requests come while the game is still secret.
    fixture.log.entries.truncate(6);
    let mut second = fixture.history.rounds[2].clone();
    second.add_bet(100, None);
    second.key = create_key(9);
    fixture.log.add_entry(&second, LogEvent::Refusal { started: second.sign_started() });
    fixture.log.add_entry(&second, LogEvent::Repeat);
    let report = fixture.audit_export();
    assert_matches(&report, "full");
    assert_report_contains(&report, "trusted", "refused for 1 round, first round 3");
    assert_report_contains(&report, "trusted", "repeated release in 1 round, first round 3");

    second.key = create_key(1);
    fixture.log.add_entry(&second, LogEvent::Refusal { started: second.sign_started() });
    assert_fault(&fixture.audit_export(), 3, "asked twice");
}

#[test]
fn a_repeat_after_the_close_shows_that_a_round_may_have_been_rewritten() {
    let mut fixture = Fixture::new(4);
    let round = fixture.history.rounds[3].clone();
    let (game_hash, signature) = (round.record.game_hash, round.record.cosignature.unwrap());
    fixture.log.add_entry(&round, LogEvent::Reveal { game_hash, signature });
    fixture.log.add_entry(&round, LogEvent::Repeat);
    assert_incomplete(&fixture.audit_export(), "first round 4, after it had closed that round");
}

#[test]
fn detects_a_signature_that_was_released_and_not_played() {
    let mut fixture = Fixture::new(4);
    fixture.hide_last_round();
    // A file may simply be older than the log, which a live server cannot be.
    let report = fixture.audit_export();
    assert_matches(&report, "full");
    assert_report_contains(&report, "trusted", "from round 4 on");
    assert_incomplete(&fixture.audit_server(), "still serves no record");

    let open_history = fixture.history.clone();
    fixture.history.void_sealed_round(0, RetirementReason::RolledBack);
    assert_incomplete(&fixture.audit_export(), "first round 4, was released but has no record");
    fixture.history = open_history;
    fixture.history.void_sealed_round(0, RetirementReason::Withdrawn);
    let sealed = fixture.history.chains[0].retirement.as_mut().unwrap();
    let retired_at = fixture.log.entries.last().unwrap().at + 1000;
    *sealed = Sealed::new(Retirement { retired_at, ..Retirement::clone(sealed) }, &create_key(1));
    assert_fault(&fixture.audit_export(), 4, "voided with a known outcome");
    // The log proves neither that the request came from the operator, nor that it came in time.
    let original = fixture.log.clone();
    let is_last_release = |entry: &&mut LogEntry| matches!(entry.event, LogEvent::Release { .. });
    fixture.log.entries.iter_mut().rfind(is_last_release).unwrap().at += 2000;
    assert_incomplete(&fixture.audit_export(), "first round 4, was released but has no record");
    fixture.log = original;
    if let LogEvent::Release { started } =
        &mut fixture.log.entries.iter_mut().rfind(is_last_release).unwrap().event
    {
        *started = Sealed::new(Started::clone(started), &create_key(9));
    }
    assert_incomplete(&fixture.audit_export(), "first round 4, was released but has no record");

    fixture.log = fixture.history.build_cosigner_log();
    assert_matches(&fixture.audit_export(), "full");
}

#[test]
fn detects_a_request_for_the_same_round_on_a_second_chain() {
    let mut fixture = Fixture::new(3);
    fixture.history.commit_chain(9);
    let mut alternative = fixture.history.clone();
    alternative.next_round = 3;
    alternative.play_rounds(1, 1);
    fixture.log = alternative.build_cosigner_log();
    assert_fault(&fixture.audit_export(), 3, "hidden signature");
    fixture.history.chains.pop();
    assert_incomplete(&fixture.audit_export(), "neither its record nor that chain's retirement");
}

#[test]
fn detects_a_swapped_key_or_commitment() {
    let mut fixture = Fixture::new(2);
    let LogEvent::Chain { salt, .. } = &mut fixture.log.entries[0].event else { panic!() };
    *salt = "another salt".into();
    assert_fault(&fixture.audit_export(), 1, "another commitment or salt");

    fixture.log.entries.clear();
    fixture.history = History::new();
    fixture.history.set_cosigner(2, &fixture.server.url);
    fixture.history.commit_chain(9);
    fixture.history.play_rounds(0, 2);
    assert_matches(&fixture.history.run_audit(), "full");
    assert_fault(&fixture.audit_export(), 1, "key swap");
}

#[test]
fn a_defective_log_is_missing_evidence() {
    let mut fixture = Fixture::new(3);
    let (export, option) = (fixture.history.publish().full_export(), fixture.serve_log());
    fixture.server.state.lock().cosigner_log[3]["at"] = json!(0);
    assert_incomplete(&audit_history(&export, &option), "entry 4 is not sealed by the log's key");
    fixture.log.entries.remove(4);
    assert_incomplete(&fixture.audit_export(), "entry 6 is served in place of entry 5");
    fixture.log.entries.truncate(3);
    assert_incomplete(&fixture.audit_export(), "no release for 2 rounds, first round 2");
}

#[test]
fn a_real_server_matches_until_it_withdraws_from_a_known_outcome() {
    let cosigner = TestCosigner::start();
    let env = cosigner.create_environment(INSTANT_ROUNDS);
    env.run_json("init-chain --length 100000");
    env.start_server().wait_for_record(3);
    let waiting = cosigner.create_environment(NO_TAKE_OFF);
    std::fs::copy(waiting.path("settings.toml"), env.path("settings.toml")).unwrap();
    let server = env.start_server();
    // A round that was open at the kill keeps its short betting time.
    let round = wait_until("a round that stays open", || {
        let hello = server.connect_viewer().received.remove(0);
        let is_open = hello["phase"] == "waiting" && hello["startsInMs"].as_u64() > Some(60_000);
        hello["round"].as_u64().filter(|_| is_open)
    });
    let option = format!("--cosigner {}", cosigner.server.url);
    let report = run_audit(&format!("{} {option}", server.url), "");
    assert_matches(&report, "full");
    assert_eq!(report["cosignerLogs"][0]["roundsConfirmed"], round - 1);
    assert_eq!(report["cosignaturesVerified"], round - 1);

    // The operator asks while bets are open, and does not like the outcome.
    let previous = server.wait_for_record(round - 1);
    let (previous_hash, accepted_root) = (get_member(&previous, "gameHash"), Hex([0; 32]));
    let started = Started { round, previous_hash, bet_count: 0, accepted_root };
    let seed: Hash = (env.open_database("secrets.sqlite"))
        .query_row("SELECT seed FROM keys", [], |row| row.get(0))
        .unwrap();
    let registration = &cosigner.read_log()[0];
    let request = json!({
        "commitment": registration["commitment"], "salt": registration["salt"], "index": round,
        "started": Sealed::new(started, &SigningKey::from_seed(&seed.0)),
        "requestKey": sha256(&[0; 32]), "ownerKey": Hex([0; 32]),
        "previousSignature": previous["cosignature"],
    });
    assert_eq!(cosigner.request_release(&request).0, 200);
    env.run_json("retire-chain");
    server.wait_for_retirement();
    let export = env.run_command("export --full").json_lines();
    assert_matches(&audit_history(&export, ""), "full");
    assert_fault(&audit_history(&export, &option), round, "voided with a known outcome");
}
