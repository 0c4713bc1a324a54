//! Files in the shapes that players and auditors publish, which are not ours to ship.

use serde_json::json;

use super::chain_fixture::get_counts;
use crate::support::command::{CommandOutput, run_cli};
use crate::support::vectors::{get_check_states, read_bytes};

const BUSTABIT_2018: &str = "bustabit-2018 --game 2729956 \
    --hash 79f6bbae758befa1e06f0ecb3722458144610de4bb72fd548b9709120618e54f";
const BUSTABIT_2018_EARLY: &str = "bustabit-2018 --game 1000 \
    --hash 216f014579a1cff543b210d0b03967a107a81f6a6240bb39927b453cb9791fa6";
const BUSTABIT: &str = "bustabit --game 13303000 \
    --hash df5d54b8ca42cb40ea80e8ba74b3281f7b9d49bc27fecbe104847de1e91e4929";
const STAKE: &str = "stake --hash 5844bf329a6334074778ab8a5f0960e24f9eec43f83bbd98ac0a9f8bcd87184e";
const BCGAME_2020: &str = "bcgame-2020 --game 5098240 \
    --hash bdbdf909aadd399c54b9c4abff1f9ec52a1e0d27be4121294b593ebe8bc7e376";
const BCGAME: &str = "bcgame --game 5299178 \
    --hash fb2f1c902e237c0730f11ca25b625cecc094cc01563c0d1b4b43f2949103e108";
const ROOBET: &str = "roobet --game 876136 \
    --hash 7a84184379c740aaacba4a4ae6b248c85c8b4d1f381255f6ea9fc35da2ddcb2d";

fn run_case(args: &str, name: &str) -> CommandOutput {
    run_cli(&format!("{args} -"), read_bytes(&format!("../shared/cases/{name}")))
}

#[test]
#[ignore = "needs ../shared"]
fn files_of_chain_results() {
    let newest_first = format!("{BUSTABIT_2018} --newest-first");
    let old_salt = BCGAME.replace("bcgame", "bcgame-2020");
    for (name, args, expected) in [
        ("row-counter.csv", BUSTABIT_2018, [0, 6, 0, 0]),
        ("value-column.csv", BUSTABIT_2018, [0, 6, 0, 0]),
        ("total-row.csv", BUSTABIT_2018, [0, 6, 0, 0]),
        ("damaged-cell.csv", BUSTABIT_2018, [3, 5, 0, 1]),
        ("results-only.txt", &newest_first, [0, 6, 0, 0]),
        ("wrong-game-hash.csv", BUSTABIT_2018_EARLY, [1, 0, 1, 0]),
        ("two-result-columns.csv", BUSTABIT, [0, 4, 0, 0]),
        ("stake-history.json", STAKE, [0, 4, 0, 0]),
        ("bcgame-history.json", BCGAME_2020, [3, 3, 0, 0]),
        ("bcgame-second-salt.csv", BCGAME, [3, 6, 0, 0]),
        ("bcgame-second-salt.csv", &old_salt, [3, 0, 0, 6]),
        ("roobet.csv", ROOBET, [0, 7, 0, 0]),
    ] {
        let output = run_case(&format!("verify-chain --json --scheme {args}"), name);
        assert_eq!(get_counts(&output), json!(expected), "{name}: {output:?}");
        let report = output.json_lines().remove(0);
        assert_eq!(report["unreadable"][0]["line"] == 4, name == "damaged-cell.csv");
        assert_eq!(report["game"] == 1_126_614, name == "stake-history.json");
    }
    run_case(&format!("verify-chain --scheme {BUSTABIT_2018}"), "results-only.txt")
        .assert_rejected("--newest-first");
}

#[test]
#[ignore = "needs ../shared"]
fn files_of_records() {
    for (name, args, expected_code, expected_text) in [
        ("result-as-string.json", "", 0, "Calculated: 25.07"),
        ("stake-limbo.csv", "", 3, "--scheme stake"),
        ("stake-limbo.csv", "--scheme stake", 0, "2 match"),
        ("stake-mines.csv", "", 3, "--scheme stake"),
        ("stake-mines.csv", "--scheme stake", 0, "Calculated: [6,16,19]"),
        ("swapped-client-seed.json", "", 1, "Client seed: mismatch - At nonce 1"),
        ("wrong-seed-hash.csv", "", 1, "Commitment: mismatch - serverSeedHash"),
        ("short-seed.csv", "", 3, "3 incomplete"),
        ("no-spec.json", "", 0, "GFS/1.0 was assumed"),
        ("aviator.json", "--scheme aviator", 3, "Calculated: 1.24"),
    ] {
        let output = run_case(&format!("verify {args}"), name);
        assert!(
            output.code == expected_code && output.stdout.contains(expected_text),
            "{name}: {output:?}"
        );
    }
    let reports = run_case("verify --json", "short-seed.csv").json_lines();
    let outcomes: Vec<_> =
        reports.iter().map(|report| get_check_states(report)["Outcome"].clone()).collect();
    assert_eq!(outcomes, ["matches"; 3]);
}
