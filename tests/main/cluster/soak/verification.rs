//! Compares what the clients were told with what the cluster has stored.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::deployment::Deployment;
use super::load::{History, PlayerHistory, repeat_until_accepted};
use crate::support::bot::{sum_crash_results, verify_bot_messages};
use crate::support::client::assert_members;
use crate::support::cluster::assert_identical_tables;
use crate::support::dice::{compute_roll, get_seed_list, to_u64};
use crate::support::server::Server;
use crate::support::wait::wait_until;
use crate::support::wallet::{MockWallet, OPENING_BALANCE};

/// Returns a summary of what it has verified.
pub fn verify_history(
    deployment: &Deployment,
    wallet: Option<&MockWallet>,
    history: &History,
) -> String {
    let gateway = &deployment.gateways[1];
    gateway.connect_viewer().wait_for_message(|message| message["record"]["betCount"] == 0);
    let leader = &deployment.nodes[deployment.wait_for_redundancy()].server;
    wait_until("an empty outbox", || leader.get_outbox().is_empty().then_some(()));

    let (mut lists, mut message_count) = (HashMap::new(), 0);
    for player in &history.players {
        message_count += verify_bot_messages(gateway, &player.bot, &mut lists);
        let game_result =
            sum_crash_results(gateway, &player.bot.token) + verify_dice_history(gateway, player);
        let transfers =
            history.transfers.iter().filter(|(body, _)| body["playerId"] == player.player_id);
        let transferred: i64 = transfers.map(|(body, _)| body["amount"].as_i64().unwrap()).sum();
        let (balance, expected) = match wallet {
            Some(wallet) => (wallet.state().balances[player.player_id], OPENING_BALANCE),
            None => (gateway.get_balance(&player.bot.token).cast_signed(), transferred),
        };
        assert_eq!(balance, expected + game_result, "the balance of {}", player.player_id);
    }
    for (body, response) in &history.transfers {
        assert_eq!(
            leader.admin_request("POST", "/api/transfers", Some(body)),
            (200, response.clone())
        );
    }
    let wallet_call_count = wallet.map_or(0, verify_wallet_calls);
    let round_count = verify_broadcasts(gateway, &history.broadcasts);

    assert_eq!(
        leader.admin_request("POST", "/api/pause", Some(&json!({ "reason": "test" }))).0,
        200
    );
    wait_until("the pause", || {
        (leader.admin_get("/api/status")["phase"] == "paused").then_some(())
    });
    assert_members(&leader.admin_get("/api/status"), json!({ "hold": null }));
    assert_identical_tables(&deployment.nodes[0].env, &deployment.nodes[1].env);
    deployment.nodes.iter().for_each(|node| drop(node.env.run_check()));
    gateway.run_audit();

    let dice_count: usize = history.players.iter().map(|player| player.dice_exchanges.len()).sum();
    format!(
        "verified {round_count} rounds, {message_count} Crash messages, {dice_count} Dice responses, {} transfers and {wallet_call_count} wallet calls",
        history.transfers.len()
    )
}

/// Each seed has exactly the bets that the player saw, at consecutive nonces. Returns their net result.
fn verify_dice_history(gateway: &Server, player: &PlayerHistory) -> i64 {
    let (token, mut net_result) = (&player.bot.token, 0);
    let mut socket = gateway.sign_in(token);
    for exchanges in player.dice_exchanges.chunk_by(|_, (next, _)| next["type"] == "diceBet") {
        let ((_, seeds), rolls) = exchanges.split_first().unwrap();
        let list = get_seed_list(gateway, token, seeds);
        let bets = list["bets"].as_array().unwrap();
        assert_ne!(list["status"], "lost");
        assert_eq!(bets.len(), rolls.len(), "the bet count of seed {}", seeds["commitment"]);
        for ((bet, (_, rolled)), nonce) in bets.iter().zip(rolls).zip(0..) {
            assert_members(rolled, bet.clone());
            assert_eq!(bet["record"]["nonce"], nonce);
            if list["status"] == "revealed" {
                let roll =
                    compute_roll(&list["serverSeed"], seeds["clientSeed"].as_str().unwrap(), nonce);
                assert_members(&bet["record"], json!({ "result": roll as f64 / 100.0 }));
            }
            net_result +=
                to_u64(&bet["payout"]).cast_signed() - to_u64(&bet["stake"]).cast_signed();
        }
        let (request, response) = exchanges.last().unwrap();
        assert_eq!(repeat_until_accepted(&mut socket, request), *response);
    }
    net_result
}

/// Each debit is closed once. Returns the number of applied calls.
fn verify_wallet_calls(wallet: &MockWallet) -> usize {
    let state = wallet.state();
    let (debits, closings): (Vec<_>, Vec<_>) =
        state.applied.iter().partition(|call| call["kind"] == "debit");
    let closed_ids: HashSet<_> = closings.iter().map(|call| &call["debitId"]).collect();
    assert_eq!(closed_ids.len(), closings.len(), "a debit was closed twice");
    for debit in debits {
        assert!(closed_ids.contains(&debit["transactionId"]), "{debit} was never closed");
    }
    state.applied.len()
}

/// No chain was retired, no link started two rounds, and no tick passed its round's crash point.
/// Returns the number of rounds that the viewer saw start.
fn verify_broadcasts(gateway: &Server, broadcasts: &[Value]) -> usize {
    let chains = gateway.get("/api/chains")["chains"].take();
    assert!(chains.as_array().unwrap().len() == 1 && chains[0]["retirement"].is_null(), "{chains}");
    let (mut records, mut rounds_by_link) = (HashMap::new(), HashMap::new());
    for message in broadcasts {
        let Some(round) = message["round"].as_u64().or(message["record"]["round"].as_u64()) else {
            continue;
        };
        let record = records.entry(round).or_insert_with(|| gateway.wait_for_record(round));
        match message["type"].as_str().unwrap() {
            "started" => {
                assert_eq!(message["previousHash"], record["previousHash"]);
                assert_eq!(*rounds_by_link.entry(&message["previousHash"]).or_insert(round), round);
            }
            "tick" => assert!(
                message["multiplier"].as_f64() <= record["result"].as_f64(),
                "{message} {record}"
            ),
            "closed" => assert_members(record, message["record"].clone()),
            _ => {}
        }
    }
    rounds_by_link.len()
}
