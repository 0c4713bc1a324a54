//! The route table of the players' port.

use std::sync::{Arc, LazyLock};

use axum::extract::{FromRef, State};
use serde_json::Value;

use super::{account, protection, public, seed_pair, verify};
use crate::api::backend::Backend;
use crate::api::extractors::Client;
use crate::api::health::Readiness;
use crate::api::openapi::{self, EncodedJson};
use crate::api::route_table::Caching::{Brief, Constant, CurrentRules, Final};
use crate::api::route_table::RateClass::{PlayerDownload, Read};
use crate::api::route_table::{Route, build_openapi, get, post, put};
use crate::api::state::{App, PlayerReads, PublicRecord};
use crate::api::websocket;
use crate::domain::record::Record;
use crate::domain::seed_pair::games::with_seed_pair_games;
use crate::domain::signed::Sealed;
use crate::fair::inspect;
use crate::protocol::record::{BetsPage, RoundsPage};
use crate::protocol::seed_pair::SeedList;

macro_rules! list_history_routes {
    ($($game:ident = $code:literal: $module:ident, $request:literal => $response:literal;)*) => {
        [$(get(
            concat!("/api/me/", stringify!($module), "/bets"),
            seed_pair::list_bets::<$code>,
            concat!("The player's ", stringify!($game), " bets, newest first"),
        )),*]
    };
}

/// The routes that the engine serves and gateways forward. The default policy is
/// `RateClass::Player` and `Caching::NoStore`.
#[rustfmt::skip]
pub fn list_api_routes() -> Vec<Route<Arc<App>>> {
    let mut routes = list_record_routes();
    routes.extend([
        get("/api/rules", public::get_rules, "The rules in force").rate_class(Read).with_caching(CurrentRules),
        post("/api/guests", account::create_guest, "Opens a play-money account"),
        get("/api/me", account::get_account, "The account and its bets in this round"),
        get("/api/me/bets", account::list_bets, "The player's bets, newest first"),
        get("/api/me/dice/seeds", seed_pair::list_seeds, "The player's seeds, newest first"),
        get("/api/me/dice/seeds/{commitment}", seed_pair::get_seed_list, "A seed with all its bets")
            .rate_class(PlayerDownload).with_response_schema::<SeedList>(200),
        put("/api/me/name", account::set_name, "Sets the name at the table"),
        post("/api/me/refill", account::refill_balance, "Refills a guest's balance"),
        get("/api/me/protection", protection::get_protection, "The player's limits and breaks"),
        put("/api/me/protection", protection::change_protection, "Changes limits and breaks"),
        post("/api/me/reality-check", protection::confirm_reality_check, "Confirms a reality check"),
    ]);
    routes.extend(with_seed_pair_games!(list_history_routes));
    routes
}

/// The public record, which a standby serves too.
#[rustfmt::skip]
pub fn list_record_routes<S: Clone + Send + Sync + 'static>() -> Vec<Route<S>>
where
    PlayerReads: FromRef<S>,
    PublicRecord: FromRef<S>,
{
    vec![
        serve_constant("/api/openapi.json", get_openapi, "This document"),
        serve_constant("/api/socket-schema.json", get_socket_schema, "The JSON Schema of the socket's messages"),
        get("/api/chains", public::list_chains, "The chains, in the order of play").rate_class(Read),
        get("/api/notices", public::list_notices, "Every change of rules or key").rate_class(Read),
        get("/api/rounds", public::list_rounds, "Closed rounds, oldest first")
            .rate_class(Read).with_caching(Final).with_response_schema::<RoundsPage>(200),
        get("/api/rounds/{round}", public::get_round, "A closed round")
            .rate_class(Read).with_caching(Final).with_response_schema::<Sealed<Record>>(200),
        get("/api/rounds/{round}/bets", public::list_bets, "A closed round's bets")
            .rate_class(Read).with_caching(Final).with_response_schema::<BetsPage>(200),
        get("/api/rounds/{round}/bets/{bet}", public::get_bet_proof, "A bet with its Merkle proof")
            .rate_class(Read).with_caching(Final),
        get("/api/top-wins", public::list_top_wins, "The largest recent wins")
            .rate_class(Read).with_caching(Brief),
        post("/api/verify", verify::inspect_record, "Inspects a record")
            .rate_class(Read).with_request_schema::<Value>().with_response_schema::<inspect::Report>(200).with_response_schema::<inspect::Error>(400),
    ]
}

/// The routes that each process serves itself, with no rate limit.
#[rustfmt::skip]
pub fn list_local_routes<B: Backend>() -> Vec<Route<Arc<B>>> {
    vec![
        get("/healthz", async || "ok", "Responds once the server accepts connections").text_response("text/plain"),
        get("/leaderz", async || "ok", "Responds with 200 unless the node is a standby").text_response("text/plain"),
        get("/readyz", async |backend: State<Arc<B>>| backend.get_readiness(), "Whether rounds are being played")
            .with_response_schema::<Readiness>(200).with_response_schema::<Readiness>(503),
        get("/ws", websocket::upgrade_connection::<B>, "The game; /api/socket-schema.json has its messages").upgrade_response(),
    ]
}

fn serve_constant<S: Clone + Send + Sync + 'static>(
    path: &'static str,
    get_document: fn() -> EncodedJson,
    summary: &'static str,
) -> Route<S> {
    let handler = move |client: Client| async move {
        let document = get_document();
        client.charge_bytes(document.0.len());
        document
    };
    get(path, handler, summary)
        .rate_class(Read)
        .with_caching(Constant(get_document))
        .with_response_schema::<Value>(200)
}

fn get_openapi() -> EncodedJson {
    static DOCUMENT: LazyLock<EncodedJson> = LazyLock::new(|| {
        build_openapi("crash-server", list_local_routes().into_iter().chain(list_api_routes()))
    });
    DOCUMENT.clone()
}

fn get_socket_schema() -> EncodedJson {
    static SCHEMA: LazyLock<EncodedJson> =
        LazyLock::new(|| EncodedJson::new(&openapi::build_socket_schema()));
    SCHEMA.clone()
}
