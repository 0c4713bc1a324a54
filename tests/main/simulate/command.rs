//! `simulate` as a test lab runs it.

use std::fs;

use crash_server::fair::cosignature::{CosignerKey, build_message, verify_signature};
use crash_server::fair::hash::{hmac_sha256, sha256};
use serde_json::{Value, json};

use crate::support::client::assert_members;
use crate::support::command::{create_command, run_cli};
use crate::support::environment::TestEnvironment;

/// The exit code and the report.
fn run_simulation(args: &str) -> (i32, Value) {
    let output = run_cli(&format!("simulate --json {args}"), "");
    (output.code, output.json_lines().remove(0))
}

/// SciPy and statsmodels computed the expected values from the dump of the same run.
#[test]
fn the_statistics_equal_an_independent_implementation_with_any_thread_count() {
    let run_with_threads = |thread_count: &str| {
        let args = "simulate --json --rounds 45678 --seed test --targets 2,1000".split(' ');
        let output = create_command().args(args).env("RAYON_NUM_THREADS", thread_count).output();
        serde_json::from_slice::<Value>(&output.unwrap().stdout).unwrap()
    };
    let report = run_with_threads("1");
    assert_eq!(report, run_with_threads("3"));
    assert_eq!(report["status"], "matches");
    for (pointer, expected) in [
        ("/tests/chiSquare/statistic", 78.65595388),
        ("/tests/chiSquare/pValue", 0.7518090135),
        ("/tests/chiSquareByValue/statistic", 797.660504),
        ("/tests/chiSquareByValue/pValue", 0.1796732126),
        ("/tests/runs/statistic", 0.9703238569),
        ("/tests/runs/pValue", 0.3318850893),
        ("/tests/serialCorrelation/statistic", 5.857665112),
        ("/tests/serialCorrelation/pValue", 0.8270764218),
        ("/autocorrelations/6", 0.002456659586),
        ("/returns/0/wins", 22430.0),
        ("/returns/0/interval/0", 0.972924865),
        ("/returns/0/interval/1", 0.9912622179),
        ("/returns/1/interval/0", 0.699000728),
        ("/returns/1/pValue", 0.8159504791),
    ] {
        let actual = report.pointer(pointer).unwrap().as_f64().unwrap();
        assert!(
            (actual / expected - 1.0).abs() < 1e-6,
            "{pointer} is {actual}, expected {expected}"
        );
    }
    // This one is approximated, and SciPy's is exact.
    assert!((report["returns"][0]["pValue"].as_f64().unwrap() - 0.09188).abs() < 1e-4);
}

#[test]
fn verify_accepts_the_dump_and_a_longer_run_extends_it() {
    let env = TestEnvironment::new("");
    let (dump, page) = (env.path("dump.csv"), env.path("report.html"));
    let files = format!("--dump {} --report {}", dump.display(), page.display());
    for options in ["--game dice", "--house-edge 0.03", "--cosigned"] {
        let write_dump = |round_count: usize| {
            let (code, report) =
                run_simulation(&format!("--seed a --rounds {round_count} {options} {files}"));
            assert_eq!(
                (code, &report["tests"]["runs"]),
                (3, &Value::Null),
                "too few rounds to test"
            );
            fs::read_to_string(&dump).unwrap()
        };
        let (short, long) = (write_dump(1), write_dump(30));
        assert!(long.starts_with(&short) && long.lines().count() == 31, "{long}");
        let verified = run_cli(&format!("verify {} --json", dump.display()), "");
        assert_eq!((verified.code, verified.json_lines().len()), (0, 30), "{verified:?}");
        let page = fs::read_to_string(&page).unwrap();
        assert!(page.contains(&format!("--rounds 30 --seed=a {options}")), "{page}");
        assert!(page.matches("<svg").count() == 3 && !page.contains("NaN"), "{page}");
    }

    // The co-signed salt follows from a valid signature, under the documented derivation of secrets.
    let text = fs::read_to_string(&dump).unwrap();
    let cells: Vec<_> = text.lines().nth(1).unwrap().split(',').collect();
    let (terminating_hash, signature) = (cells[2].parse().unwrap(), cells[6].parse().unwrap());
    let key = CosignerKey::from_seed(&hmac_sha256(b"a", b"cosigner").0).public_key();
    let chain_salt = hmac_sha256(b"a", b"salt 0").to_string();
    let message = build_message(&terminating_hash, 1, &chain_salt);
    assert!(verify_signature(&key, &message, &signature));
    assert_eq!(cells[3], sha256(&signature.0).to_string());
}

#[test]
fn returns_follow_the_caps_and_the_rounding_of_the_settings() {
    let env = TestEnvironment::new("[round]\nmax_multiplier = 5.0");
    let config = env.path("settings.toml");
    let args = format!(
        "--seed a --rounds 2000 --stake 7 --targets 1.01,1.5,10 --config {}",
        config.display()
    );
    let (code, report) = run_simulation(&args);
    // At 1.01x the stake wins nothing, so the server refuses it.
    let [rounded, capped] = &report["returns"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_members(rounded, json!({ "bet": "1.5x", "payout": 10, "expectedWins": 1320 }));
    assert!((rounded["theoreticalReturn"].as_f64().unwrap() - 0.66 * 10.0 / 7.0).abs() < 1e-12);
    assert_members(capped, json!({ "bet": "10x", "payout": 35, "expectedWins": 396 }));
    assert_eq!(code, 0);
}

#[test]
fn invalid_options_are_named() {
    for (args, cause) in [
        ("--rounds 0", "--rounds"),
        ("--targets 1", "target 1 is invalid"),
        ("--targets NaN", "target NaN is invalid"),
        ("--game dice --targets 99", "target 99 is invalid"),
        ("--game dice --cosigned", "only to --game crash"),
        ("--stake 0", "stake 0 is outside the limits"),
        ("--stake 1 --targets 1.5", "no target"),
        ("--currency EUR", "--currency"),
        ("--seed <b>", "a seed is"),
        ("--dump .", "cannot create ."),
    ] {
        run_cli(&format!("simulate {args}"), "").assert_rejected(cause);
    }
}
