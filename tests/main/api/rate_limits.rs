//! Rate limits follow the account and the address, across sockets and gateways.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::client::Client;
use crate::support::environment::TestEnvironment;
use crate::support::nats::NatsServer;
use crate::support::server::Server;

const NO_TAKE_OFF: &str = "[round]\nbetting_ms = 600000\n";
/// One socket's burst.
const BURST: usize = 200;

/// Sends `count` Dice bets at once, and returns how many were rolled.
fn roll_burst(player: &mut Client, count: usize) -> usize {
    let prefix = player.socket.get_ref().local_addr().unwrap().port();
    for index in 0..count {
        let id = format!("{prefix}-roll-{index}");
        player
            .send(&json!({ "type": "diceBet", "id": id, "stake": 10, "target": 50, "over": true }));
    }
    let is_response = |message: &serde_json::Value| message["id"].to_string().contains("-roll-");
    let responses = (0..count).map(|_| player.wait_for_message(is_response));
    responses.filter(|response| response["type"] == "diceRolled").count()
}

fn start_dice(mut player: Client) -> Client {
    player.request(json!({ "type": "diceShow" }));
    player.request(json!({ "type": "diceRotate", "clientSeed": "seed" }));
    player
}

fn check_account_limit(servers: &[Server]) {
    let started_at = Instant::now();
    let token = start_dice(servers[0].connect_guest()).token;
    let sockets = servers.iter().cycle().take(8).map(|server| server.sign_in(&token));
    let rolled: usize = sockets.map(|mut socket| roll_burst(&mut socket, BURST - 10)).sum();
    let limit = BURST + (50.0 * started_at.elapsed().as_secs_f64()) as usize;
    assert!((BURST - 10..=limit).contains(&rolled), "{rolled} rolls; the limit is {limit}");
}

#[test]
fn reconnecting_does_not_renew_an_accounts_burst() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    check_account_limit(&[env.start_server()]);
}

#[test]
#[ignore = "needs nats-server"]
fn changing_gateways_does_not_renew_an_accounts_burst() {
    let (nats, env) = (NatsServer::start_standalone(), TestEnvironment::new(NO_TAKE_OFF));
    let _engine = env.start_engine(&nats.url);
    check_account_limit(&[(); 2].map(|()| env.start_ready_gateway(&nats.url)));
}

#[test]
fn the_guests_of_one_address_store_under_100_kb_a_second() {
    let env = TestEnvironment::new(&format!("{NO_TAKE_OFF}[server]\nmax_connections_per_ip = 64"));
    let server = env.start_server();
    let tokens: Vec<_> = (0..16).map(|_| start_dice(server.connect_guest()).token).collect();
    let get_stored_bytes = || -> u64 {
        let query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        env.open_database("ledger.sqlite").query_row(query, [], |row| row.get(0)).unwrap()
    };
    let (initial_bytes, started_at) = (get_stored_bytes(), Instant::now());
    let reconnect_and_roll = |token: &str| -> usize {
        let attempts = (0..).take_while(|_| started_at.elapsed() < Duration::from_secs(5));
        attempts.map(|_| roll_burst(&mut server.sign_in(token), BURST - 10)).sum()
    };
    let rolled: usize = std::thread::scope(|scope| {
        let guests: Vec<_> =
            tokens.iter().map(|it| scope.spawn(|| reconnect_and_roll(it))).collect();
        guests.into_iter().map(|guest| guest.join().unwrap()).sum()
    });
    let bytes_per_second =
        (get_stored_bytes() - initial_bytes) as f64 / started_at.elapsed().as_secs_f64();
    println!("{rolled} rolls stored {bytes_per_second:.0} bytes a second");
    assert!(rolled >= BURST && bytes_per_second < 100_000.0);
}

#[test]
fn an_exhausted_address_can_still_cancel_and_cash_out() {
    let settings = "[round]\nbetting_ms = 4000\ngrowth_per_second = 0.1\n\
                    [server]\nmax_connections_per_ip = 4";
    let env = TestEnvironment::with_crash_points(settings, &[400..=450]);
    let server = env.start_server();
    let (mut player, mut flooder) = (server.connect_guest(), start_dice(server.connect_guest()));
    player.place_bet(1, 0, 100, None);
    player.place_bet(1, 1, 100, None);
    assert!(roll_burst(&mut flooder, 80) < 80);
    // Frees its connection well before the two below are opened.
    drop(flooder);
    assert_eq!(player.cancel_bet(1, 0)["type"], "betCancelled");
    player.wait_for_multiplier(1, 1.01);
    let token = player.token.clone();
    (0..2).for_each(|_| assert!(roll_burst(&mut server.sign_in(&token), BURST - 10) < BURST - 10));
    assert_eq!(player.cash_out(1, 1)["type"], "cashedOut");
}

#[test]
fn real_money_players_behind_one_address_do_not_share_a_bet_limit() {
    let settings = format!("{NO_TAKE_OFF}[server]\nmax_connections_per_ip = 4");
    let env = TestEnvironment::with_real_money(&settings, &[]);
    let server = env.start_server();
    for name in ["ann", "bob", "cleo"] {
        let mut player = start_dice(server.connect_funded_player(name, 10_000));
        assert_eq!(roll_burst(&mut player, 50), 50);
    }
}
