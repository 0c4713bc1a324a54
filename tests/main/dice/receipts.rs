//! A Dice bet's receipt signs its stake, target, side and payout.

use serde_json::json;

use crate::support::command::run_cli;
use crate::support::dice::{build_dice_bet, reveal_and_verify};
use crate::support::environment::TestEnvironment;
use crate::support::settings::NO_TAKE_OFF;

#[test]
fn a_receipt_states_the_wager_and_is_the_same_everywhere() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let server = env.start_server();
    let mut player = server.connect_guest();
    let seeds = player.rotate_seed("seed");
    let wagers = [(25, 5000, "over"), (300, 219, "under"), (7000, 9500, "under")];
    let requests = wagers.map(|(stake, target, side)| {
        build_dice_bet(&stake.to_string(), stake, f64::from(target) / 100.0, side == "over")
    });
    // Pipelined, so that several bets can share one signature.
    requests.iter().for_each(|request| player.send(request));
    let responses = wagers.map(|_| player.wait_for_type("diceRolled"));

    for (nonce, (response, (stake, target, side))) in responses.iter().zip(wagers).enumerate() {
        let (receipt, commitment) = (&response["receipt"], seeds["commitment"].as_str().unwrap());
        let (bet_id, payout) = (&response["betId"], &response["payout"]);
        let expected = format!(
            "game=dice bet={bet_id} commitment={commitment} nonce={nonce} currency=PLAY stake={stake} target={target} side={side} payout={payout}"
        );
        assert_eq!(receipt["entry"], expected);
        assert_eq!(receipt["seal"]["signer"], response["record"]["signer"]);
        assert_eq!(run_cli("verify -", receipt.to_string()).code, 0, "{receipt}");
        assert_eq!(run_cli("verify -", receipt.to_string().replace("stake=", "stake=1")).code, 1);
    }

    drop(server);
    env.run_json("rotate-key");
    let server = env.start_server();
    let mut player = server.sign_in(&player.token);
    assert_eq!(requests.map(|request| player.request(request)), responses);
    let page = server.get_as(&player.token, "/api/me/dice/bets");
    let seed_bets = reveal_and_verify(&env, &server, &mut player, &seeds);
    for (index, response) in responses.iter().enumerate() {
        let admin_view = server.admin_get(&format!("/api/dice/bets/{}", response["betId"]));
        for listed in [&page["bets"][2 - index], &seed_bets[index], &admin_view] {
            assert_eq!(
                json!([listed["betId"], listed["receipt"]]),
                json!([response["betId"], response["receipt"]])
            );
        }
    }
}
