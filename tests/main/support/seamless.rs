//! A real-money server with a mock seamless wallet.

use super::client::Client;
use super::environment::TestEnvironment;
use super::platform::create_launch_token;
use super::server::Server;
use super::wallet::MockWallet;

/// A wallet timeout that no test reaches.
pub const LONG_TIMEOUT_MS: u64 = 60_000;

/// Starts a wallet that knows ann and bob, and a server whose first round reaches 4x. Signs ann in.
pub fn start_seamless_game(
    timeout_ms: u64,
    settings: &str,
) -> (MockWallet, TestEnvironment, Server, Client) {
    let wallet = MockWallet::start(&["ann", "bob"]);
    let env =
        TestEnvironment::with_real_money(&(wallet.settings(timeout_ms) + settings), &[400..=490]);
    let server = env.start_server();
    let ann = server.sign_in(&create_launch_token("ann"));
    (wallet, env, server, ann)
}
