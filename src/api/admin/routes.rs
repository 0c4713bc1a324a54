//! The route table of the admin port.

use std::sync::{Arc, LazyLock};

use axum::extract::State;
use schemars::JsonSchema;
use serde_json::Value;

use super::{cluster, events, lookups, metrics, outbox, protection, reports, status, transfers};
use crate::api::health::Readiness;
use crate::api::openapi::EncodedJson;
use crate::api::route_table::{Route, build_openapi, get, post, put};
use crate::api::state::App;
use crate::protocol::admin::{ReasonBody, TransferBody};

#[derive(JsonSchema)]
#[expect(dead_code, reason = "the handler parses the two parts separately")]
struct Adjustment {
    #[serde(flatten)]
    transfer: TransferBody,
    #[serde(flatten)]
    reason: ReasonBody,
}

/// Each of these requires the admin token.
#[rustfmt::skip]
pub fn list_api_routes() -> Vec<Route<Arc<App>>> {
    vec![
        get("/api/openapi.json", get_openapi, "This document").with_response_schema::<Value>(200),
        get("/api/status", status::get_status, "The state of the game"),
        get("/api/live", status::get_live_round, "The latest round's players and exposure"),
        get("/api/chains", status::list_chains, "The chains and their remaining links"),
        post("/api/pause", status::pause_game, "Pauses after this round; it needs a reason").with_request_schema::<status::PauseBody>(),
        post("/api/resume", status::resume_game, "Ends the pause").with_request_schema::<status::PauseBody>(),
        post("/api/hold/release", status::release_hold, "Releases a hold, with whether the data is current"),
        post("/api/switchover", cluster::switch_over, "Hands the game to a standby between two rounds"),
        get("/api/report", reports::get_report, "Turnover, gross revenue and return"),
        get("/api/report.csv", reports::download_report, "The report as CSV").text_response("text/csv"),
        get("/api/flagged-accounts", reports::list_flagged_accounts, "Accounts that play as if they knew outcomes"),
        get("/api/accounts", lookups::search_accounts, "Searches for accounts"),
        get("/api/history", lookups::get_history, "An account's ledger entries"),
        get("/api/history.csv", lookups::download_history, "All of an account's ledger entries").text_response("text/csv"),
        get("/api/bets/{bet}", lookups::get_bet, "A bet, with its times and what ended it"),
        get("/api/dice/bets/{bet}", lookups::get_seed_bet, "A Dice bet, with its seeds"),
        get("/api/events", events::list_events, "The event log, newest first"),
        get("/api/events.csv", events::download_events, "The whole event log").text_response("text/csv"),
        post("/api/transfers", transfers::create_transfer, "Deposits or withdraws, once per id"),
        post("/api/adjustments", transfers::create_adjustment, "Corrects a balance, once per id").with_request_schema::<Adjustment>(),
        get("/api/outbox", outbox::list_calls, "Unsettled wallet calls"),
        post("/api/outbox/{transaction}/retry", outbox::retry_call, "Sends a call again"),
        post("/api/outbox/{transaction}/settle", outbox::settle_call, "Marks a call as settled"),
        get("/api/players/{player}/balances/{currency}", transfers::get_balance, "A balance, in transfer mode"),
        get("/api/players/{player}/wallet-balances/{currency}", transfers::get_wallet_balance, "The seamless wallet's balance"),
        post("/api/players/{player}/block", protection::set_blocked::<true>, "Rejects new bets"),
        post("/api/players/{player}/unblock", protection::set_blocked::<false>, "Ends a block"),
        get("/api/players/{player}/protection", protection::get_protection, "A player's limits and breaks"),
        put("/api/players/{player}/protection", protection::change_protection, "Changes limits and breaks"),
        post("/api/players/{player}/revoke-tokens", protection::revoke_tokens, "Ends the player's sessions"),
    ]
}

/// These accept the metrics token too.
pub fn list_metrics_routes() -> Vec<Route<Arc<App>>> {
    vec![get("/metrics", metrics::get_metrics, "Prometheus metrics").text_response("text/plain")]
}

/// These require no token.
#[rustfmt::skip]
pub fn list_health_routes() -> Vec<Route<Arc<App>>> {
    vec![
        get("/healthz", async || "ok", "Responds once the server accepts connections").text_response("text/plain"),
        get("/leaderz", async || "ok", "Responds with 200 unless the node is a standby").text_response("text/plain"),
        get("/readyz", async |app: State<Arc<App>>| app.get_readiness(), "Whether rounds are being played")
            .with_response_schema::<Readiness>(200).with_response_schema::<Readiness>(503),
    ]
}

async fn get_openapi() -> EncodedJson {
    static DOCUMENT: LazyLock<EncodedJson> = LazyLock::new(|| {
        let secured = list_metrics_routes().into_iter().chain(list_api_routes());
        let routes = list_health_routes().into_iter().chain(secured.map(Route::bearer_token));
        build_openapi("crash-server admin", routes)
    });
    DOCUMENT.clone()
}
