//! Holds the library and the binary to files of known answers. Each check returns how many cases
//! it ran, so that an empty file cannot pass.

use crash_server::fair::hash::{Hash, Hex};
use crash_server::fair::seeds::{self, SeedPair};
use crash_server::fair::signing::SigningKey;
use crash_server::fair::{canonical, chain, endpoint, record};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::command::run_cli;

/// `path` starts at the project's root.
pub fn read_bytes(path: &str) -> Vec<u8> {
    let path = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

pub fn load_json(path: &str) -> Value {
    serde_json::from_slice(&read_bytes(path)).unwrap()
}

pub fn get_member<T: DeserializeOwned>(case: &Value, name: &str) -> T {
    T::deserialize(&case[name]).unwrap_or_else(|error| panic!("{name}: {error}"))
}

pub fn check_each(cases: &Value, check: impl FnMut(&Value)) -> usize {
    let cases = cases.as_array().unwrap();
    cases.iter().for_each(check);
    cases.len()
}

/// `base` with the members of `changes`.
pub fn merge_members(base: &Value, changes: Value) -> Value {
    let mut merged = base.clone();
    merged.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    merged
}

pub fn seed_pair(case: &Value) -> SeedPair {
    SeedPair {
        server_seed: get_member(case, "serverSeed"),
        client_seed: get_member(case, "clientSeed"),
    }
}

pub fn check_commitments(cases: &Value) -> usize {
    check_each(cases, |case| {
        assert_eq!(
            seeds::compute_commitment(&get_member(case, "serverSeed")),
            get_member(case, "commitment")
        )
    })
}

pub fn check_digests(cases: &Value) -> usize {
    check_each(cases, |case| {
        let digest =
            seed_pair(case).compute_digest(get_member(case, "nonce"), get_member(case, "cursor"));
        assert_eq!(digest, get_member(case, "digest"));
    })
}

pub fn check_floats(cases: &Value) -> usize {
    check_each(cases, |case| {
        let expected: Vec<f64> = get_member(case, "floats");
        assert_eq!(
            seed_pair(case).generate_floats(get_member(case, "nonce"), expected.len()),
            expected
        );
        assert_eq!(seeds::compute_cursor(expected.len()), case["cursor"]);
    })
}

/// Every case, made a record by `fields`, passes `verify` and is given the `expected` result.
fn check_with_verify(
    cases: &Value,
    fields: impl Fn(&Value) -> Value,
    expected: impl Fn(&Value) -> Value,
) -> usize {
    let mut file = String::new();
    check_each(cases, |case| file += &format!("{}\n", merge_members(case, fields(case))));
    let output = run_cli("verify - --json", file);
    assert_eq!(output.code, 0, "{}", output.stderr);
    let mut reports = output.json_lines().into_iter();
    check_each(cases, |case| {
        let computed = &reports.next().unwrap()["computed"];
        assert_eq!(canonical::to_string(computed), canonical::to_string(&expected(case)), "{case}");
    })
}

pub fn check_games(cases: &Value) -> usize {
    let fields = |case: &Value| {
        let commitment = seed_pair(case).compute_commitment();
        json!({ "spec": "GFS/1.0", "profile": "single-player", "commitment": commitment })
    };
    check_with_verify(cases, fields, |case| case["result"].clone())
}

pub fn check_kocase(cases: &Value) -> usize {
    let expected = |case: &Value| {
        let names = ["roll", "skipped", "win", "multiplier", "payout"];
        names.into_iter().map(|name| (name, case[name].clone())).collect()
    };
    check_with_verify(cases, |_| json!({ "scheme": "kocase-dice-v1" }), expected)
}

pub fn check_crash_chain(file: &Value) -> usize {
    let (secret, length): (Hash, u32) = (get_member(file, "secret"), get_member(file, "length"));
    assert_eq!(chain::walk_back(secret, length), get_member(file, "terminatingHash"));
    check_each(&file["games"], |game| {
        assert_eq!(
            chain::walk_back(secret, length - get_member::<u32>(game, "index")),
            get_member(game, "gameHash")
        );
    });
    check_with_verify(&file["games"], |_| json!({}), |game| game["result"].clone())
}

/// `result` names the member that holds the hundredths.
pub fn check_endpoint_stages(cases: &Value, result: &str) -> usize {
    check_each(cases, |case| {
        let hundredths = endpoint::compute_crash_point_from_bits(
            get_member(case, "h"),
            get_member(case, "houseEdge"),
        );
        assert_eq!(hundredths.to_string(), case[result], "{case}");
    })
}

pub fn check_signatures(file: &Value) -> usize {
    let secret: Hex<64> = get_member(file, "testSecretKey");
    let key = SigningKey::from_seed(secret.0.first_chunk().unwrap());
    assert_eq!(key.public_key(), get_member(file, "publicKey"));
    check_each(&file["items"], |item| {
        let seal = json!({ "signer": item["signer"], "signature": item["signature"] });
        let signed = merge_members(&item["record"], seal.clone());
        let payload = record::build_payload(&signed);
        assert_eq!(payload, item["payload"]);
        assert_eq!(json!(key.sign(payload.as_bytes())), seal);
        let report = run_cli("verify - --json", signed.to_string()).json_lines().remove(0);
        assert_eq!(get_check_states(&report)["Signature"], "matches");
    })
}

/// A report's checks as `{name: state}`.
pub fn get_check_states(report: &Value) -> Value {
    let checks = report["checks"].as_array().unwrap().iter();
    checks.map(|check| (get_member::<String>(check, "name"), check["state"].clone())).collect()
}

/// The record of one case in `vectors/inspector.json`.
pub fn load_named_record(name: &str) -> Value {
    let cases = load_json("vectors/inspector.json");
    cases.as_array().unwrap().iter().find(|case| case["name"] == name).unwrap()["record"].clone()
}
