//! An operator who has the signing key, changes the history, and signs it again.

use crash_server::domain::chain::{RetirementReason, SaltSource};
use crash_server::domain::crash::bet::{EndReason, Settlement};
use crash_server::domain::money::{Amount, Currency};
use crash_server::domain::rules::Rules;
use crash_server::domain::signed::Sealed;
use crash_server::fair::beacon;
use crash_server::fair::endpoint::{HouseEdge, compute_crash_point};
use serde_json::{Value, json};

use crate::support::command::run_cli;
use crate::support::history::{
    History, Round, assert_fault, assert_matches, assert_report_contains, audit_history,
    audit_with_evidence, create_key, to_json_lines, to_multiplier,
};

/// Changes a round that reached 5x, and expects a fault in it.
#[track_caller]
fn assert_detected(expected_text: &str, tamper: impl FnOnce(&mut Round, &Rules)) {
    let mut history = History::honest(60);
    let (round, rules) = history.find_round_reaching(500);
    tamper(round, rules);
    let number = round.record.round;
    assert_fault(&history.run_audit(), number, expected_text);
}

/// The same for a change that leaves a consistent record, which only client evidence detects.
#[track_caller]
fn assert_detected_by_evidence(
    expected_text: &str,
    collect_evidence: impl FnOnce(&Round) -> Vec<Value>,
    tamper: impl FnOnce(&mut Round),
) {
    let mut history = History::honest(60);
    let (round, _) = history.find_round_reaching(500);
    let (number, evidence) = (round.record.round, collect_evidence(round));
    tamper(round);
    assert_matches(&history.run_audit(), "full");
    assert_fault(
        &audit_with_evidence(&history.publish().full_export(), &evidence),
        number,
        expected_text,
    );
}

fn collect_started(round: &Round) -> Vec<Value> {
    vec![json!(round.sign_started())]
}

#[test]
fn detects_a_dropped_bet() {
    assert_detected_by_evidence("the bet was dropped", Round::sign_receipts, |round| {
        round.bets.truncate(4)
    });
    assert_detected_by_evidence("added or dropped after take-off", collect_started, |round| {
        round.bets.truncate(4)
    });
    let mut published = History::honest(5).publish();
    published.rounds[2].1.remove(1);
    assert_fault(&audit_history(&published.full_export(), ""), 3, "a bet was dropped or added");
}

#[test]
fn detects_a_winning_bet_added_after_take_off() {
    assert_detected_by_evidence("added or dropped after take-off", collect_started, |round| {
        round.add_bet(5_000, Some(200));
        round.cash_out_bet(5, EndReason::Auto, 200, 11_553);
    });
}

#[test]
fn detects_a_list_that_differs_from_its_roots() {
    let mut history = History::honest(60);
    let number = history.find_round_reaching(500).0.record.round;
    for (name, expected_text) in
        [("stake", "acceptedRoot"), ("payout", "betsRoot"), ("by", "cannot be read")]
    {
        let mut published = history.publish();
        published.rounds[number as usize - 1].1[0][name] = 77.into();
        assert_fault(&audit_history(&published.full_export(), ""), number, expected_text);
    }
}

#[test]
fn detects_a_reduced_payout() {
    assert_detected("wrong payout: 101 at 1.50x pays 151, not 150", |round, _| {
        let Some(Settlement::CashedOut(cash_out)) = &mut round.bets[0].settlement else { panic!() };
        cash_out.payout = Amount::from(150);
    });
    assert_detected("does not match cashoutMs", |round, _| {
        round.cash_out_bet(2, EndReason::Player, 111, 2_000)
    });
    assert_detected("not at its target", |round, rules| {
        round.cash_out_bet(
            0,
            EndReason::Auto,
            149,
            rules.growth_per_second.find_time_reaching(to_multiplier(149)),
        );
    });
    assert_detected_by_evidence("contradicts the record: it has", Round::sign_receipts, |round| {
        round.cash_out_bet(2, EndReason::Player, 106, 1_000)
    });
}

#[test]
fn detects_bets_that_violate_the_rules() {
    assert_detected("reached its exit of 1.50x", |round, _| round.bets[0].settlement = None);
    assert_detected("reached its exit of 5.00x", |round, _| round.bets[4].settlement = None);
    assert_detected("the server cancelled it", |round, _| {
        round.bets[0].settlement = Some(Settlement::Cancelled(EndReason::Disconnect))
    });
    assert_detected("it has a target", |round, _| {
        round.cash_out_bet(0, EndReason::Disconnect, 112, 2_000)
    });
    assert_detected("was not interrupted", |round, _| {
        round.cash_out_bet(4, EndReason::Interruption, 112, 2_000)
    });
    assert_detected("where no cap applies", |round, _| {
        round.cash_out_bet(4, EndReason::Cap, 200, 11_553)
    });
    assert_detected("above its exit", |round, _| {
        round.cash_out_bet(0, EndReason::Player, 200, 11_553)
    });
    assert_detected("under 1.01x", |round, _| round.cash_out_bet(2, EndReason::Player, 100, 10));
    assert_detected("outside the limits", |round, _| round.add_bet(5, Some(1_000_000)));
    assert_detected("currency EUR is not in the rules", |round, _| {
        round.bets[3].currency = "EUR".parse().unwrap()
    });
    assert_detected("after the crash", |round, _| {
        round.cash_out_bet(2, EndReason::Player, round.compute_endpoint().hundredths() + 1, 0)
    });
    assert_detected("lost in an interrupted round", |round, rules| {
        round.interrupt(rules, 500);
        round.bets[2].settlement = None;
    });
}

#[test]
fn detects_an_unpaid_tie() {
    assert_detected("it was not paid", |round, _| {
        round.add_bet(10, Some(round.compute_endpoint().hundredths()))
    });
}

#[test]
fn detects_a_wrong_round_cap() {
    let mut history = History::new();
    history.rules.currencies.get_mut(&Currency::PLAY).unwrap().max_round_loss = Some(1_000.into());
    history.announce_key(create_key(1));
    history.commit_chain(99);
    history.play_rounds(0, 60);
    history.rounds.iter_mut().for_each(|round| round.bets.clear());
    let number = history.find_round_reaching(500).0.record.round;
    let audit_capped_at = |hundredths: Option<u64>| {
        let mut history = history.clone();
        let (round, rules) = history.find_round_reaching(500);
        let get_first_time =
            |hundredths| rules.growth_per_second.find_time_reaching(to_multiplier(hundredths));
        round.add_bet(1_000, Some(120));
        round.add_bet(1_000, Some(4_000));
        round.cash_out_bet(0, EndReason::Auto, 120, get_first_time(120));
        hundredths
            .into_iter()
            .for_each(|cap| round.cash_out_bet(1, EndReason::Cap, cap, get_first_time(cap)));
        history.run_audit()
    };
    // 2,000 staked and 1,000 to lose, less 1,200 paid, leave 1,800 for the open 1,000.
    assert_matches(&audit_capped_at(Some(180)), "full");
    assert_fault(&audit_capped_at(Some(179)), number, "below the round cap");
    assert_fault(&audit_capped_at(Some(181)), number, "past the round cap");
    assert_fault(&audit_capped_at(None), number, "reached the round cap");
}

#[test]
fn detects_a_skipped_round() {
    let mut history = History::honest(9);
    history.rounds.remove(4);
    assert_fault(&history.run_audit(), 5, "round 5 is missing");
    history.rounds[4..].iter_mut().for_each(|round| round.record.round -= 1);
    assert_fault(&history.run_audit(), 5, "game 6 of the chain follows game 4");
    history.rounds[4..].iter_mut().for_each(|round| round.record.index -= 1);
    assert_fault(&history.run_audit(), 5, "broken link");
}

#[test]
fn detects_a_changed_salt_or_house_edge() {
    let change_salt = |round: &mut Round| round.record.salt = "a better salt".into();
    let change_edge = |round: &mut Round| round.record.house_edge = 0.02.try_into().unwrap();
    for (tamper, name) in
        [(&change_salt as &dyn Fn(&mut Round), "salt"), (&change_edge, "house edge")]
    {
        let tamper_from = |first_index: usize| {
            let mut history = History::honest(9);
            for round in &mut history.rounds[first_index..] {
                tamper(round);
                round.simulate_flight(&history.rules);
            }
            history.publish()
        };
        let expected_text = format!("the {name} is not the one that the chain committed to");
        assert_fault(&audit_history(&tamper_from(0).full_export(), ""), 1, &expected_text);
        for export in [
            tamper_from(4).full_export(),
            tamper_from(4).sealed_records(),
            tamper_from(4).unsealed_records(),
        ] {
            assert_fault(
                &audit_history(&export, ""),
                5,
                &format!("the {name} changes within a chain"),
            );
        }
    }
}

#[test]
fn detects_a_salt_that_is_not_the_beacon() {
    let signature = "95a9f9f5b231b7714de1553105d8ffdf3dcda24cfdb1e689319bccf79a9c8ce4\
                     30a91b811fbfaf763900bc998b5d686a";
    let randomness =
        beacon::verify_randomness(42, &signature.parse().unwrap()).unwrap().to_string();
    let audit_with_salt = |round, salt: &str| {
        let mut history = History::new();
        history.commit_chain_with_salt(9, SaltSource::Drand { round }, Some(salt));
        history.chains[0].beacon_signature = signature.parse().ok();
        history.play_rounds(0, 3);
        history.run_audit()
    };
    assert_matches(&audit_with_salt(42, &randomness), "full");
    assert_report_contains(&audit_with_salt(42, &randomness), "proved", "randomness for round 42");
    assert_fault(&audit_with_salt(42, "chosen"), 1, "not the beacon's randomness");
    assert_fault(&audit_with_salt(43, &randomness), 1, "not drand's for the committed round");
    assert_fault(&audit_with_salt(2, &randomness), 1, "after its beacon was known");
}

#[test]
fn detects_two_signed_histories() {
    let (mut history, mut other) = (History::honest(9), History::honest(9));
    other.rounds[3].bets.clear();
    let (published, other_published) = (history.publish(), other.publish());
    assert_fault(
        &audit_with_evidence(&published.full_export(), &other_published.sealed_records()[7..]),
        8,
        "two histories",
    );
    let spliced =
        [&published.sealed_records()[..5], &other_published.sealed_records()[5..]].concat();
    assert_fault(&audit_history(&spliced, ""), 6, "previousRecord");
    history.rounds[5].key = create_key(9);
    assert_fault(&history.run_audit(), 6, "not by the key in force");
}

#[test]
fn detects_selection_between_chains() {
    let audit_after = |round_count: u32, change: fn(&mut History)| {
        let mut history = History::new();
        [4, 9, 9].into_iter().for_each(|length| history.commit_chain(length));
        history.play_rounds(0, round_count);
        change(&mut history);
        history.run_audit()
    };
    assert_fault(&audit_after(3, |history| history.play_rounds(1, 2)), 4, "left early");
    assert_fault(
        &audit_after(4, |history| history.play_rounds(2, 2)),
        5,
        "was dropped, and not retired",
    );
    assert_fault(
        &audit_after(0, |history| history.play_rounds(1, 2)),
        1,
        "was skipped, and not retired",
    );
    assert_fault(
        &audit_after(4, |history| history.rounds[3].record.next_chain = None),
        4,
        "names no next chain",
    );
    let play_after_retirement = |history: &mut History| {
        history.retire_chain(0, RetirementReason::Copied, 0);
        history.play_rounds(0, 1);
    };
    assert_fault(&audit_after(2, play_after_retirement), 3, "after its chain had ended");
    let publish_wrong_secret = |history: &mut History| {
        history.retire_chain(0, RetirementReason::Withdrawn, 0);
        let mut retirement = history.chains[0].retirement.as_deref().unwrap().clone();
        retirement.secret = Some(History::derive_secret(1));
        history.chains[0].retirement = Some(Sealed::new(retirement, &history.key));
    };
    assert_fault(&audit_after(2, publish_wrong_secret), 1, "does not lead to its terminating hash");
    let skip_undeclared_round = |history: &mut History| {
        history.retire_chain(0, RetirementReason::RolledBack, 2);
        history.next_round += 1;
        history.play_rounds(1, 1);
    };
    assert_fault(&audit_after(2, skip_undeclared_round), 3, "rounds 3 to 5 are missing");
}

#[test]
fn detects_unannounced_rules_and_keys() {
    let mut history = History::honest(3);
    history.rules.max_multiplier = to_multiplier(200);
    history.play_rounds(0, 1);
    assert_fault(&history.run_audit(), 4, "not that of the rules in force");

    let mut history = History::honest(3);
    history.key = create_key(2);
    history.announce_key(create_key(2));
    assert_fault(&history.run_audit(), Value::Null, "retired no chain as restored");

    let (mut chain, mut notice) = (History::honest(3).publish(), History::honest(3).publish());
    chain.chains[0]["length"] = 99.into();
    notice.notices[0]["added"] = true.into();
    assert_fault(&audit_history(&chain.full_export(), ""), 1, "bad seal");
    assert_fault(&audit_history(&notice.full_export(), ""), Value::Null, "bad seal");
    assert_detected("flightMs", |round, _| round.record.flight_ms -= 1);
}

/// Applies `tamper` to 400 rounds. Expects a bias in `biased_events`, or no fault if it is `None`.
#[track_caller]
fn assert_bias(biased_events: Option<&str>, mut tamper: impl FnMut(&mut Round, &Rules)) {
    let mut history = History::honest(400);
    let with_bets = history.rounds.iter_mut().filter(|round| !round.bets.is_empty());
    with_bets.for_each(|round| tamper(round, &history.rules));
    let output = run_cli("audit -", to_json_lines(&history.publish().full_export()));
    let is_named =
        |events| output.stdout.contains(&format!("{events} are biased towards high endpoints"));
    assert!(
        biased_events.map_or(output.code == 0, |events| output.code == 1 && is_named(events)),
        "{}",
        output.stdout
    );
}

#[test]
fn detects_interruptions_biased_to_high_endpoints() {
    assert_bias(Some("interruptions"), |round, rules| {
        if round.compute_endpoint() >= to_multiplier(1_000) {
            round.interrupt(rules, 500);
        }
    });
    // Outages interrupt long flights more often, so honest interruptions also favour high endpoints.
    let mut random = fastrand::Rng::with_seed(1);
    assert_bias(None, |round, rules| round.interrupt(rules, random.u64(0..40_000)));
    assert_bias(None, |round, rules| round.interrupt(rules, 30_000));
}

#[test]
fn detects_disconnects_biased_to_high_endpoints() {
    let cancel = |round: &mut Round| {
        round.bets[4].settlement = Some(Settlement::Cancelled(EndReason::Disconnect))
    };
    assert_bias(None, |round, _| cancel(round));
    assert_bias(Some("cancellations by the server"), |round, _| {
        if round.compute_endpoint() >= to_multiplier(500) {
            cancel(round);
        }
    });
    for (min_endpoint, biased_events) in [(112, None), (500, Some("cash-outs on disconnect"))] {
        assert_bias(biased_events, |round, _| {
            if round.compute_endpoint() >= to_multiplier(min_endpoint) {
                round.cash_out_bet(4, EndReason::Disconnect, 112, 2_000);
            }
        });
    }
}

#[test]
fn detects_an_erased_round_whose_link_is_recorded_again() {
    // Within a chain the gap is a fault by itself. Before game 1, only client evidence detects it.
    for erased in [4, 0] {
        let mut history = History::new();
        [9, 9].into_iter().for_each(|length| history.commit_chain(length));
        let mut real = history.clone();
        real.play_rounds(0, erased + 1);
        history.play_rounds(0, erased);
        history.retire_chain(1, RetirementReason::Copied, 1);
        // Statements by the previous key remain valid after a rotation.
        history.announce_key(create_key(2));
        history.play_rounds(0, 2);
        let (number, forged) = (erased + 1, history.publish().full_export());
        match erased {
            0 => assert_matches(&audit_history(&forged, ""), "full"),
            _ => assert_fault(&audit_history(&forged, ""), number, "within a chain"),
        }
        let closed = json!({ "type": "closed", "record": real.publish().sealed_records().pop() });
        for evidence in [collect_started(real.rounds.last().unwrap()), vec![closed]] {
            assert_fault(
                &audit_with_evidence(&forged, &evidence),
                number,
                "is recorded again as round",
            );
        }
    }
}

/// Commits to 130 chains of one round, and retires those whose endpoint satisfies `should_retire`.
fn build_selected_history(should_retire: impl Fn(u64) -> bool) -> History {
    let mut history = History::honest(0);
    history.retire_chain(0, RetirementReason::Withdrawn, 0);
    (0..=130).for_each(|_| history.commit_chain(1));
    let get_endpoint = |chain_index| {
        compute_crash_point(&History::derive_secret(chain_index), "salt", HouseEdge::DEFAULT)
    };
    let (dropped, kept): (Vec<_>, _) =
        (1..=130).partition(|&chain_index| should_retire(get_endpoint(chain_index)));
    dropped
        .into_iter()
        .for_each(|chain_index| history.retire_chain(chain_index, RetirementReason::Withdrawn, 0));
    kept.into_iter().for_each(|chain_index| history.play_rounds(chain_index, 1));
    history
}

#[test]
fn detects_retirements_that_avoid_high_endpoints() {
    let biased = build_selected_history(|endpoint| endpoint >= 200).publish();
    for export in [biased.full_export(), biased.sealed_records(), biased.unsealed_records()] {
        assert_report_contains(
            &audit_history(&export, ""),
            "faults",
            "first rounds of chains are biased towards low endpoints",
        );
    }
    let unbiased = build_selected_history(|endpoint| endpoint % 2 == 1).run_audit();
    assert_matches(&unbiased, "full");
    assert_report_contains(&unbiased, "trusted", "Further messages of this kind");
    assert_report_contains(&unbiased, "trusted", "operator-chosen");
    assert_matches(&build_selected_history(|endpoint| endpoint < 200).run_audit(), "full");
}

#[test]
fn one_chain_is_not_tested_for_low_endpoints() {
    let mut history = History::new();
    history.commit_chain(30);
    history.play_rounds(0, 20);
    let report = audit_history(&history.publish().unsealed_records(), "");
    assert_matches(&report, "links");
    assert_eq!(report["chance"], json!([]));
    assert_eq!(history.run_audit()["chance"].as_array().unwrap().len(), 3);
}
