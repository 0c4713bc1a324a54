//! `audit` on a server that grows, withholds or rewrites its history.

use std::time::SystemTime;

use crash_server::domain::chain::SaltSource;
use crash_server::fair::{beacon, canonical};
use serde_json::{Value, json};

use crate::support::command::run_cli;
use crate::support::history::{
    History, assert_fault, assert_incomplete, assert_matches, assert_report_contains,
    audit_history, create_key, run_audit,
};
use crate::support::history_server::{InjectedError, MockHistoryServer, MockHistoryState};

#[test]
fn a_server_gives_the_same_report_as_its_full_export() {
    let mut history = History::honest(30);
    (0..2_500).for_each(|_| history.rounds[6].add_bet(10, Some(400_000)));
    let server = MockHistoryServer::start(history.publish());
    let served = run_audit(&format!("{}/", server.url), "");
    assert_matches(&served, "full");
    assert_eq!(served, history.run_audit());
    run_cli(&format!("audit {}/elsewhere", server.url), "").assert_rejected("404 Not Found");
}

#[test]
fn a_server_may_add_chains_and_keys_while_it_is_read() {
    let mut history = History::honest(3);
    let server = MockHistoryServer::start(history.publish());
    history.commit_chain(9);
    history.announce_key(create_key(2));
    history.play_rounds(0, 10);
    history.play_rounds(1, 2);
    server.state.lock().next_history = Some(history.publish());
    let report = run_audit(&server.url, "");
    assert_matches(&report, "full");
    assert_eq!(report["rounds"], 15);
}

#[test]
fn withheld_evidence_does_not_match() {
    let audit_after = |change: fn(&mut MockHistoryState)| {
        let server = MockHistoryServer::start(History::honest(12).publish());
        change(&mut server.state.lock());
        run_audit(&server.url, "")
    };
    assert_incomplete(
        &audit_after(|state| state.withheld_bets_round = Some(4)),
        "those of round 4",
    );
    assert_incomplete(&audit_after(|state| state.history.rounds.truncate(10)), "lists 12 rounds");
    assert_incomplete(&audit_after(|state| state.history.notices.clear()), "notices are missing");
    assert_fault(&audit_after(|state| state.history.rounds[3].1.clear()), 4, "dropped");
}

#[test]
fn state_file_detects_changes_to_served_history() {
    let mut history = History::honest(5);
    history.commit_chain(9);
    let audit_after = |change: fn(&mut History)| {
        let (server, directory) =
            (MockHistoryServer::start(history.publish()), tempfile::tempdir().unwrap());
        let arguments = format!("{} --state {}/seen.json", server.url, directory.path().display());
        assert_matches(&run_audit(&arguments, ""), "full");
        let mut changed = history.clone();
        change(&mut changed);
        server.state.lock().history = changed.publish();
        assert_matches(&run_audit(&server.url, ""), "full");
        let first_report = run_audit(&arguments, "");
        assert_eq!(run_audit(&arguments, "")["status"], first_report["status"]);
        first_report
    };
    assert_matches(&audit_after(|history| history.play_rounds(0, 2)), "full");
    assert_fault(
        &audit_after(|history| history.rounds[1].bets.clear()),
        5,
        "the history was rewritten",
    );
    assert_fault(
        &audit_after(|history| drop(history.chains.pop())),
        Value::Null,
        "was changed or removed",
    );
    let commit_after_beacon = |history: &mut History| {
        history.commit_chain_with_salt(9, SaltSource::Drand { round: 42 }, None)
    };
    assert_fault(&audit_after(commit_after_beacon), Value::Null, "first seen after its beacon");
    let commit_before_beacon = |history: &mut History| {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
        let round = beacon::get_first_round_from(now + 3_600_000);
        history.commit_chain_with_salt(9, SaltSource::Drand { round }, None);
    };
    assert_report_contains(
        &audit_after(commit_before_beacon),
        "proved",
        "was seen before its beacon",
    );
}

#[test]
fn transient_statuses_are_retried_on_every_route() {
    let history = History::honest(12);
    let directory = tempfile::tempdir().unwrap();
    let server = MockHistoryServer::start(history.publish());
    let arguments = format!("{} --state {}/state.json", server.url, directory.path().display());
    // With a state, the next runs also request the last record.
    let expected = run_audit(&arguments, "");
    assert_matches(&expected, "full");
    for status in [429, 502, 503, 504] {
        let paths =
            ["/api/chains", "/api/notices", "/api/rounds", "/api/rounds/12", "/api/rounds/4/bets"];
        server.state.lock().injected_errors =
            paths.map(|path| InjectedError { path, status, remaining_count: 1 }).into();
        assert_eq!(run_audit(&arguments, ""), expected, "status {status}");
        assert!(server.state.lock().injected_errors.iter().all(|error| error.remaining_count == 0));
    }
}

#[test]
fn retries_are_bounded() {
    let audit_with_error = |path, status| {
        let server = MockHistoryServer::start(History::honest(40).publish());
        let error = InjectedError { path, status, remaining_count: 100 };
        server.state.lock().injected_errors.push(error);
        let output = run_cli(&format!("audit {}", server.url), "");
        let request_count = 100 - server.state.lock().injected_errors[0].remaining_count;
        (output.code, request_count)
    };
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(audit_with_error("/api/rounds", 503), (2, 8)));
        scope.spawn(|| assert_eq!(audit_with_error("/api/rounds/4/bets", 502), (3, 8)));
        assert_eq!(audit_with_error("/api/rounds", 500), (2, 1));
    });
}

#[test]
fn restore_between_the_requests_for_chains_and_notices_is_not_a_fault() {
    let mut history = History::honest(3);
    let server = MockHistoryServer::start(history.publish());
    history.restore_with_key(create_key(2), 5);
    server.state.lock().history_after_chains = Some(history.publish());
    let arguments = format!("{} --trust-key {}", server.url, create_key(2).public_key());
    assert_matches(&run_audit(&arguments, ""), "full");
}

#[test]
fn unknown_member_in_the_rules_of_a_notice_matches_and_is_stored_in_the_state() {
    let mut history = History::honest(5);
    let mut notice = json!(history.notices[0]);
    notice.as_object_mut().unwrap().remove("seal");
    notice["rules"]["futureRule"] = json!({ "limit": 7 });
    notice["seal"] = json!(history.key.sign(canonical::to_string(&notice).as_bytes()));
    let sign_with_notice = |history: &History| {
        let mut signed = history.publish();
        signed.notices[0] = notice.clone();
        signed
    };
    let with_stale_hash = audit_history(&sign_with_notice(&history).full_export(), "");
    assert_fault(&with_stale_hash, 1, "rulesHash");

    for round in &mut history.rounds {
        round.record.rules_hash = canonical::compute_hash(&notice["rules"]);
    }
    let signed = sign_with_notice(&history);
    assert_matches(&audit_history(&signed.full_export(), ""), "full");
    let (server, directory) = (MockHistoryServer::start(signed), tempfile::tempdir().unwrap());
    let state_path = directory.path().join("state.json");
    for _ in 0..2 {
        let arguments = format!("{} --state {}", server.url, state_path.display());
        assert_matches(&run_audit(&arguments, ""), "full");
    }
    let state: Value = serde_json::from_slice(&std::fs::read(state_path).unwrap()).unwrap();
    assert_eq!(state["notices"][0], notice);
}

#[test]
fn state_file_with_integers_written_as_floats_matches() {
    let server = MockHistoryServer::start(History::honest(3).publish());
    let directory = tempfile::tempdir().unwrap();
    let state_path = directory.path().join("state.json");
    let arguments = format!("{} --state {}", server.url, state_path.display());
    assert_matches(&run_audit(&arguments, ""), "full");
    // The first release wrote `maxMultiplier` this way.
    let mut state: Value = serde_json::from_slice(&std::fs::read(&state_path).unwrap()).unwrap();
    state["notices"][0]["rules"]["maxMultiplier"] = json!(10_000.0);
    std::fs::write(&state_path, state.to_string()).unwrap();
    assert_matches(&run_audit(&arguments, ""), "full");
}
