//! The co-signer by itself, with requests that the tests make.

use crash_server::domain::chain::{ChainCosigner, Commitment, SaltSource, derive_chain_id};
use crash_server::domain::record::Started;
use crash_server::domain::signed::Sealed;
use crash_server::fair::chain::walk_back;
use crash_server::fair::cosignature::{CosignerKey, build_message, verify_signature};
use crash_server::fair::endpoint::HouseEdge;
use crash_server::fair::hash::{Hash, Hex, sha256};
use crash_server::fair::signing::SigningKey;
use crash_server::protocol::cosigner::{CosignerIdentity, LogPage};
use serde_json::{Value, json};

use crate::support::client::assert_members;
use crate::support::cosigner::{COSIGNER_TOKEN, TestCosigner};

const LENGTH: u32 = 5;

fn get_game_hash(index: u32) -> Hash {
    walk_back(Hex([7; 32]), LENGTH - index)
}

fn seal_object<T: serde::Serialize>(body: T) -> Value {
    json!(Sealed::new(body, &SigningKey::from_seed(&[1; 32])))
}

fn create_commitment(cosigner: ChainCosigner) -> Commitment {
    Commitment {
        chain_id: derive_chain_id(&get_game_hash(0)),
        terminating_hash: get_game_hash(0),
        length: LENGTH,
        house_edge: HouseEdge::DEFAULT,
        salt_source: SaltSource::External { description: "a block".into() },
        committed_at: 1,
        cosigner: Some(cosigner),
    }
}

fn create_started(index: u32, bet_count: u64) -> Value {
    let (round, previous_hash) = (u64::from(index) + 10, get_game_hash(index - 1));
    seal_object(Started { round, previous_hash, bet_count, accepted_root: Hex([0; 32]) })
}

fn replace_members(request: &Value, members: Value) -> Value {
    let mut request = request.clone();
    request.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    request
}

#[track_caller]
fn assert_refused(cosigner: &TestCosigner, request: &Value, status: u16, code: &str) {
    let response = cosigner.request_release(request);
    assert_eq!((response.0, response.1["code"].as_str()), (status, Some(code)), "{response:?}");
}

#[test]
fn each_game_is_released_once_and_in_order_also_after_a_kill() {
    let mut cosigner = TestCosigner::start();
    let identity: CosignerIdentity =
        serde_json::from_value(cosigner.server.get("/api/identity")).unwrap();
    let named = ChainCosigner { public_key: identity.public_key, url: "https://a.example".into() };
    let commitment = create_commitment(named.clone());
    let first = json!({
        "commitment": seal_object(commitment.clone()), "salt": "s", "index": 1,
        "started": create_started(1, 0), "requestKey": sha256(&[1; 32]), "ownerKey": Hex([1; 32]),
    });
    let change = |members| replace_members(&first, members);

    let other_key = CosignerKey::from_seed(&[2; 32]);
    let foreign = create_commitment(ChainCosigner { public_key: other_key.public_key(), ..named });
    let unknown_member = replace_members(&first["started"], json!({ "seal": null, "note": 1 }));
    let mut unknown_member = unknown_member.as_object().unwrap().clone();
    unknown_member.remove("seal");
    for invalid in [
        json!({ "commitment": seal_object(foreign) }),
        json!({ "commitment": replace_members(&first["commitment"], json!({ "length": 6 })) }),
        json!({ "started": replace_members(&first["started"], json!({ "betCount": 1 })) }),
        json!({ "started": seal_object(unknown_member) }),
        json!({ "started": create_started(2, 0) }),
        json!({ "ownerKey": Hex([2; 32]) }),
        json!({ "index": 0 }),
        json!({ "index": LENGTH + 1 }),
        json!({ "index": -1 }),
        json!({ "salt": "" }),
        json!({ "padding": "x".repeat(66_000) }),
    ] {
        assert_refused(&cosigner, &change(invalid), 400, "invalid_request");
    }
    assert_eq!(cosigner.read_log().len(), 0, "an invalid request registered the chain");

    let (status, released) = cosigner.request_release(&first);
    let signature = released["signature"].as_str().unwrap().parse().unwrap();
    let message = build_message(&get_game_hash(0), 1, "s");
    assert!(status == 200 && verify_signature(&identity.public_key, &message, &signature));
    let second = change(json!({ "index": 2, "started": create_started(2, 0) }));
    let reveal = json!({
        "chainId": commitment.chain_id, "index": 1, "gameHash": get_game_hash(1),
        "signature": other_key.sign_message(&message),
    });

    for should_restart in [true, false] {
        let server = &cosigner.server;
        for (path, token) in [("/api/releases", None), ("/api/reveals", Some("wrong"))] {
            assert_eq!(server.request("POST", path, token, Some(&first)).0, 401);
        }
        let revealed = server.request("POST", "/api/reveals", Some(COSIGNER_TOKEN), Some(&reveal));
        assert_eq!(revealed.0, 400, "the hash alone revealed the signature");
        assert_refused(&cosigner, &second, 400, "invalid_request");
        for (members, code) in [
            (json!({ "started": create_started(1, 1) }), "already_released"),
            (
                json!({ "requestKey": sha256(&[2; 32]), "ownerKey": Hex([2; 32]) }),
                "already_released",
            ),
            (json!({ "index": 3, "started": create_started(3, 0) }), "out_of_order"),
            (json!({ "salt": "t" }), "chain_conflict"),
        ] {
            assert_refused(&cosigner, &change(members), 409, code);
        }
        assert_eq!(cosigner.request_release(&first), (200, released.clone()));
        if should_restart {
            cosigner = cosigner.restart();
        }
    }
    assert!(!json!(cosigner.read_log()).to_string().contains(&signature.to_string()));

    let second = replace_members(&second, json!({ "previousSignature": signature }));
    assert_eq!(cosigner.request_release(&second).0, 200);
    let log = cosigner.read_log();
    let kinds: Vec<_> = log.iter().map(|entry| entry["kind"].as_str().unwrap()).collect();
    let expected = "chain release refusal refusal repeat refusal refusal repeat reveal release";
    assert_eq!(kinds.join(" "), expected);
    assert_members(&log[1], json!({ "number": 2, "index": 1, "started": first["started"] }));
    assert_members(&log[8], json!({ "gameHash": get_game_hash(1), "signature": signature }));

    let read_page = |query: &str| -> LogPage {
        serde_json::from_value(cosigner.server.get(&format!("/api/log?{query}"))).unwrap()
    };
    let page = read_page(&format!("chain={}&after=1&limit=3", commitment.chain_id));
    assert_eq!((json!(page.entries), page.next), (json!(log[1..4]), Some(4)));
    assert_eq!(read_page("after=7&limit=3").next, None);
    assert_eq!(read_page("chain=0000000000000000").entries.len(), 0);
    let entries = read_page("").entries;
    assert!(entries.iter().all(|entry| entry.is_signed() && entry.seal.signer == identity.log_key));
    assert_eq!(cosigner.server.request("GET", "/api/log?limit=0", None, None).0, 400);
    cosigner.server.get("/healthz");
}
