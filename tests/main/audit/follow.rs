//! `audit --follow`.

use std::process::{Child, Stdio};

use crash_server::domain::crash::bet::EndReason;
use serde_json::{Value, json};

use crate::support::command::create_command;
use crate::support::history::{
    CosignerLog, History, assert_fault, assert_incomplete, assert_matches, assert_report_contains,
    create_key, to_json_lines,
};
use crate::support::history_server::{InjectedError, MockHistoryServer};
use crate::support::server::send_signal;
use crate::support::wait::wait_until;

struct FollowProcess {
    child: Child,
    stderr_file: tempfile::NamedTempFile,
}

impl FollowProcess {
    fn start(server: &MockHistoryServer) -> Self {
        Self::start_with_options(server, &[])
    }

    fn start_with_options(server: &MockHistoryServer, options: &[&str]) -> Self {
        let stderr_file = tempfile::NamedTempFile::new().unwrap();
        let mut command = create_command();
        command.args(["audit", "--json", "--follow", &server.url]).args(options);
        command.stdout(Stdio::piped()).stderr(stderr_file.reopen().unwrap());
        let process = Self { child: command.spawn().unwrap(), stderr_file };
        wait_until("a socket", || (server.state.lock().socket_count > 0).then_some(()));
        wait_for_poll(server);
        process
    }

    fn wait_for_status_line(&self, expected_suffix: &str) {
        wait_until(expected_suffix, || {
            let stderr = std::fs::read_to_string(&self.stderr_file).unwrap();
            stderr.trim_end().ends_with(expected_suffix).then_some(())
        });
    }

    fn stop(self) -> Value {
        send_signal(self.child.id(), "INT");
        self.wait_for_report()
    }

    fn wait_for_report(mut self) -> Value {
        wait_until("the audit to end", || self.child.try_wait().unwrap());
        serde_json::from_reader(self.child.stdout.take().unwrap()).unwrap()
    }
}

impl Drop for FollowProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Waits until one whole poll has begun and ended.
fn wait_for_poll(server: &MockHistoryServer) {
    let expected_count = server.state.lock().pages_served + 2;
    wait_until("two polls", || (server.state.lock().pages_served >= expected_count).then_some(()));
}

#[test]
fn follow_holds_each_new_round_against_the_cosigners_log() {
    let server = MockHistoryServer::start(Default::default());
    let mut history = History::cosigned(2, &server.url);
    let serve = |history: &History, log: CosignerLog| {
        let mut state = server.state.lock();
        (state.history, state.cosigner_log) = (history.publish(), log.publish());
    };
    serve(&history, history.build_cosigner_log());
    let process = FollowProcess::start_with_options(&server, &["--cosigner", &server.url]);
    history.play_rounds(0, 2);
    let log = history.build_cosigner_log();
    history.rounds[3].bets.pop();
    serve(&history, log);
    let report = process.wait_for_report();
    assert_fault(&report, 4, "before these bets were sealed");
    assert_eq!(report["cosignaturesVerified"], 4);
}

#[test]
fn follow_audits_new_rounds_until_it_is_stopped() {
    let mut history = History::honest(3);
    let server = MockHistoryServer::start(history.publish());
    history.play_rounds(0, 2);
    server.state.lock().initial_message = json!(history.rounds[4].sign_started());
    let process = FollowProcess::start(&server);
    server.state.lock().history = history.publish();
    wait_for_poll(&server);
    let report = process.stop();
    assert_matches(&report, "full");
    assert_eq!(report["rounds"], 5);
    assert_report_contains(&report, "proved", "received during play");
}

#[test]
fn follow_ends_at_a_rewritten_history() {
    let mut history = History::honest(3);
    let server = MockHistoryServer::start(history.publish());
    let process = FollowProcess::start(&server);
    history.rounds[0].bets.clear();
    server.state.lock().history = history.publish();
    assert_fault(&process.wait_for_report(), 3, "the history was rewritten");
}

#[test]
fn follow_detects_a_winner_added_after_take_off() {
    let mut history = History::honest(3);
    let server = MockHistoryServer::start(history.publish());
    history.play_rounds(0, 1);
    server.state.lock().initial_message = json!(history.rounds[3].sign_started());
    let process = FollowProcess::start(&server);
    history.rounds[3].add_bet(5_000, Some(101));
    history.rounds[3].cash_out_bet(5, EndReason::Auto, 101, 166);
    server.state.lock().history = history.publish();
    assert_fault(&process.wait_for_report(), 4, "added or dropped after take-off");
}

#[test]
fn follow_detects_a_link_recorded_under_another_number() {
    let mut history = History::honest(3);
    let server = MockHistoryServer::start(history.publish());
    history.play_rounds(0, 1);
    let mut observed_round = history.rounds[3].clone();
    observed_round.record.round = 1_000_000;
    server.state.lock().initial_message = json!(observed_round.sign_started());
    let process = FollowProcess::start(&server);
    server.state.lock().history = history.publish();
    assert_fault(&process.wait_for_report(), 1_000_000, "recorded again as round 4");
}

#[test]
fn follow_refetches_missing_bets_and_checks_their_receipts() {
    let mut history = History::honest(3);
    let server = MockHistoryServer::start(history.publish());
    history.play_rounds(0, 3);
    let receipts = history.rounds[3].sign_receipts();
    let receipts_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&receipts_file, to_json_lines(&receipts)).unwrap();
    server.state.lock().withheld_bets_round = Some(2);
    let options = ["--receipts", receipts_file.path().to_str().unwrap()];
    let process = FollowProcess::start_with_options(&server, &options);
    {
        let mut state = server.state.lock();
        let error = InjectedError { path: "/api/rounds/4/bets", status: 500, remaining_count: 3 };
        state.injected_errors.push(error);
        state.history = history.publish();
    }
    process.wait_for_status_line("6 rounds; incomplete: the bets of 1 of them are missing");
    server.state.lock().withheld_bets_round = None;
    process.wait_for_status_line("no fault in 6 rounds");
    let report = process.stop();
    assert_matches(&report, "full");
    assert_eq!(report["bets"], 30);
    assert_report_contains(&report, "proved", &format!("confirm {} receipts", receipts.len()));
}

#[test]
fn follow_detects_a_fault_in_refetched_bets() {
    let mut history = History::honest(3);
    history.rounds[1].add_bet(5, Some(1_000_000));
    let server = MockHistoryServer::start(history.publish());
    server.state.lock().withheld_bets_round = Some(2);
    let process = FollowProcess::start(&server);
    server.state.lock().withheld_bets_round = None;
    assert_fault(&process.wait_for_report(), 2, "outside the limits");
}

#[test]
fn follow_reports_a_forged_restore_as_incomplete() {
    let mut history = History::honest(3);
    let server = MockHistoryServer::start(history.publish());
    let process = FollowProcess::start(&server);
    history.restore_with_key(create_key(9), 0);
    history.play_rounds(1, 2);
    server.state.lock().next_history = Some(history.publish());
    let option = format!("--trust-key {}", create_key(9).public_key());
    process.wait_for_status_line(&option);
    assert_incomplete(&process.stop(), &option);
}
