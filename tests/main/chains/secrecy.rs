//! No response, message or log line contains an outcome before its flight ends.

use crash_server::fair::chain::walk_back;
use crash_server::fair::endpoint::{self, HouseEdge};

use crate::support::chain::{SALT, find_secret};
use crate::support::environment::TestEnvironment;
use crate::support::server::Server;

#[test]
fn no_message_response_or_log_leaks_the_hash_or_the_crash_point() {
    // A crash point whose digits appear in no tick, port or balance.
    let secret = find_secret(30, &[10_001..=29_999]);
    let env = TestEnvironment::new(
        "[round]\nbetting_ms = 1500\ngrowth_per_second = 0.06\nmax_multiplier = 1000.0",
    );
    let mut observed = env.init_chain(30, secret).to_string();
    let mut command = env.serve_command();
    command.env("RUST_LOG", "trace");
    let server = Server::start(command, &env.path("log"));
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, None);
    player.place_bet(1, 1, 100, Some(900.0));
    player.wait_for_multiplier(1, 1.02);
    player.cash_out(1, 0);
    player.cash_out(1, 0);
    let mut second_socket = server.sign_in(&player.token);
    second_socket.wait_for_type("tick");
    for route in "chains notices rules rounds rounds?last=5 rounds/1 rounds/1/bets rounds/1/bets/1 top-wins me me/bets".split(' ') {
        observed += &server.request("GET", &format!("/api/{route}"), Some(&player.token), None).1.to_string();
    }
    observed.extend(player.received.iter().chain(&second_socket.received).map(ToString::to_string));
    observed.extend([
        env.run_command("export --full").stdout,
        env.run_check().to_string(),
        env.read_log(),
    ]);

    let hash = walk_back(secret, 29);
    let hundredths = endpoint::compute_crash_point(&hash, SALT, HouseEdge::DEFAULT);
    let find_leaks = |text: &str| {
        let forms = [hundredths.to_string(), endpoint::to_multiplier(hundredths).to_string()];
        let mut words =
            text.split(|character: char| !character.is_alphanumeric() && character != '.');
        let any_link = (0..30).any(|steps| text.contains(&walk_back(secret, steps).to_string()));
        (any_link, words.any(|word| forms.iter().any(|form| form == word)))
    };
    assert_eq!(find_leaks(&observed), (false, false), "{observed}");
    server.send_signal("TERM");
    server.send_signal("INT");
    assert_eq!(
        find_leaks(&player.wait_for_round_close(1).to_string()),
        (true, true),
        "the search itself works"
    );
}
