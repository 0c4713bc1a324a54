//! Published known answers and real operators' results, which are not ours to ship.

use crash_server::fair::canonical;
use crash_server::fair::games::{Game, Outcome};
use crash_server::fair::json::Json;
use crash_server::fair::seeds::ClientSeed;
use serde_json::{Value, json};

use crate::support::command::run_cli;
use crate::support::vectors::{self, check_each, get_member};

fn load_shared_vectors(name: &str) -> Value {
    vectors::load_json(&format!("../shared/vectors/{name}"))
}

#[test]
#[ignore = "needs ../shared"]
fn seed_pair_games() {
    let file = load_shared_vectors("gfs-1.0.json");
    assert_eq!(vectors::check_commitments(&file["commitments"]), 4);
    assert_eq!(vectors::check_digests(&file["digests"]), 24);
    assert_eq!(vectors::check_floats(&file["floats"]), 12);
    assert_eq!(vectors::check_games(&file["games"]), 2_240);
}

#[test]
#[ignore = "needs ../shared"]
fn crash_signing_and_kocase() {
    assert_eq!(vectors::check_crash_chain(&load_shared_vectors("gfs-1.0-crash.json")), 48);
    assert_eq!(vectors::check_signatures(&load_shared_vectors("gfs-1.0-sign.json")), 2);
    assert_eq!(vectors::check_kocase(&load_shared_vectors("kocase-dice-v1.json")["cases"]), 18);
}

#[test]
#[ignore = "needs ../shared"]
fn edge_cases() {
    let file = load_shared_vectors("edge-cases.json");
    assert_eq!(vectors::check_endpoint_stages(&file["endpoint"], "cents"), 75);
    let canonical = check_each(&file["canonical"], |case| {
        let input: String = get_member(case, "input");
        assert_eq!(canonical::to_string(&Json::parse(&input).unwrap()), case["canonical"]);
    });
    let client_seeds = check_each(&file["clientSeeds"], |case| {
        let valid = get_member::<String>(case, "clientSeed").parse::<ClientSeed>().is_ok();
        assert_eq!(valid, case["valid"], "{case}");
        if valid {
            let roll = Game::DICE.play(&vectors::seed_pair(case), get_member(case, "nonce"));
            assert_eq!(roll, Outcome::Number(get_member(case, "dice")));
        }
    });
    assert_eq!((canonical, client_seeds), (5, 8));
}

const BUSTABIT: &str = "bustabit --game 13303000 \
    --hash df5d54b8ca42cb40ea80e8ba74b3281f7b9d49bc27fecbe104847de1e91e4929";
const STAKE: &str = "stake --game 1126614 \
    --hash 5844bf329a6334074778ab8a5f0960e24f9eec43f83bbd98ac0a9f8bcd87184e";
const BCGAME: &str = "bcgame-2020 --game 5098240 \
    --hash bdbdf909aadd399c54b9c4abff1f9ec52a1e0d27be4121294b593ebe8bc7e376";

#[test]
#[ignore = "needs ../shared"]
fn real_operators_results() {
    for (start, file, commitment, status, matched, unchecked) in [
        (BUSTABIT, "bustabit-current.csv", "matches", "matches", 194, 0),
        (BUSTABIT, "bustabit-current.json", "matches", "incomplete", 194, 6),
        (STAKE, "stake.csv", "matches", "incomplete", 1, 3),
        (BCGAME, "bcgame.csv", "not-provided", "incomplete", 200, 0),
        (BCGAME, "bcgame-rounding.joined.csv", "not-provided", "incomplete", 6, 0),
    ] {
        let input = vectors::read_bytes(&format!("../shared/real-chains/{file}"));
        let report = run_cli(&format!("verify-chain --json --scheme {start} -"), input)
            .json_lines()
            .remove(0);
        let actual = ["status", "matched", "unchecked", "mismatched"].map(|name| &report[name]);
        assert_eq!(json!(actual), json!([status, matched, unchecked, 0]), "{file}");
        assert_eq!(vectors::get_check_states(&report)["Commitment"], commitment, "{file}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_operators_starting_hashes() {
    let bustabit_2015 = "bustabit-2015 --game 1023469 \
        --hash c7a6e51b81d78bc3f01996cf76cd64aea3cb5b7fcdea65d28f3d16c3f7622081";
    for (start, result) in [(bustabit_2015, 0.0), (BUSTABIT, 38.65), (STAKE, 2.3522275811778033)] {
        let output = run_cli(&format!("verify-chain --json --scheme {start}"), "");
        assert_eq!(
            (output.code, &output.json_lines()[0]["computed"]),
            (0, &json!(result)),
            "{start}"
        );
    }
}
