//! Prometheus metrics. No label names a player.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use prometheus::{IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, TEXT_FORMAT, TextEncoder};

use crate::api::state::App;
use crate::domain::chain::Chain;
use crate::domain::funding::WalletCallState;
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::seed_pair::RESPONSE_TYPES;
use crate::replication::member::Member;
use crate::replication::status::{ClusterStatus, Role};
use crate::storage::tables::{chains, insiders, wallet_calls};

const READY_HELP: &str = "Whether /readyz responds with 200.";

pub async fn get_metrics(State(app): State<Arc<App>>) -> Result<Response, ApiError> {
    // A database that cannot be read is when the other metrics matter most.
    let chains = app
        .admin_reads
        .read_without_barrier(|db| Ok(chains::list_unfinished_chains(db)?))
        .await
        .ok();
    let calls = app.admin_reads.read_without_barrier(|db| {
        let count_calls = |state| wallet_calls::count_unsettled_calls(db, state);
        Ok(vec![
            ("queued", count_calls(WalletCallState::Queued)?),
            ("review", count_calls(WalletCallState::Review)?),
        ])
    });
    let calls = calls.await.unwrap_or_default();
    let flagged_count = app.admin_reads.read_without_barrier(|db| Ok(insiders::count_flagged(db)?));
    create_response(encode_metrics(&app, chains, &calls, flagged_count.await.ok()))
}

pub async fn get_standby_metrics(State(member): State<Arc<Member>>) -> Result<Response, ApiError> {
    let registry = Registry::new();
    let registered = register_gauge(&registry, "crash_ready", READY_HELP, 0)
        .and_then(|()| register_cluster_metrics(&registry, &member.get_status()));
    create_response(
        registered.and_then(|()| TextEncoder::new().encode_to_string(&registry.gather())),
    )
}

fn create_response(text: prometheus::Result<String>) -> Result<Response, ApiError> {
    let text = text.map_err(|cause| RequestError::Overloaded.with_message(cause))?;
    Ok(([(header::CONTENT_TYPE, TEXT_FORMAT)], text).into_response())
}

fn register_gauge(
    registry: &Registry,
    name: &str,
    help: &str,
    value: u64,
) -> prometheus::Result<()> {
    let gauge = IntGauge::new(name, help)?;
    gauge.set(value.cast_signed());
    registry.register(Box::new(gauge))
}

fn register_cluster_metrics(registry: &Registry, status: &ClusterStatus) -> prometheus::Result<()> {
    let standby_count = status.list_ready_standbys().count() as u64;
    for (name, help, value) in [
        (
            "crash_cluster_leader",
            "Whether this node is the leader.",
            (status.role == Role::Leader).into(),
        ),
        ("crash_cluster_epoch", "It rises with each change of leader.", status.epoch),
        (
            "crash_cluster_ready_standbys",
            "Other nodes that could take over at once.",
            standby_count,
        ),
        (
            "crash_cluster_synchronous_standby",
            "Whether PostgreSQL has a synchronous standby.",
            status.has_synchronous_standby.into(),
        ),
    ] {
        register_gauge(registry, name, help, value)?;
    }
    let lag = Opts::new("crash_cluster_lag_entries", "Entries that a node has not applied.");
    let lag = IntGaugeVec::new(lag, &["node"])?;
    for node in &status.nodes {
        lag.with_label_values(&[&node.name]).set(node.lag_entries.cast_signed());
    }
    registry.register(Box::new(lag))
}

fn encode_metrics(
    app: &App,
    chains: Option<Vec<Chain>>,
    calls: &[(&str, u64)],
    flagged_count: Option<u64>,
) -> prometheus::Result<String> {
    let (registry, monitor) = (Registry::new(), app.pipeline.monitor());
    let add_gauge = |name, help, value| register_gauge(&registry, name, help, value);
    let add_counters = |name: &str, help: &str, label, values: &[(&str, u64)]| {
        let counters = IntCounterVec::new(Opts::new(name, help), &[label])?;
        values.iter().for_each(|&(kind, count)| counters.with_label_values(&[kind]).inc_by(count));
        registry.register(Box::new(counters))
    };
    let health = monitor.get_health();
    let counts = health.counters;
    add_gauge("crash_ready", READY_HELP, app.get_readiness().ready.into())?;
    add_gauge("crash_round", "The latest round.", health.round.unwrap_or(0))?;
    add_gauge("crash_sockets", "Open WebSockets.", app.fanout.socket_count())?;
    add_gauge("crash_gateways", "Gateways that are linked.", health.gateway_count)?;
    add_gauge(
        "crash_gateway_sockets",
        "Open WebSockets on gateways.",
        health.gateway_socket_count,
    )?;
    add_gauge(
        "crash_backlog",
        "Work that waits for the engine or the writer.",
        app.pipeline.get_backlog() as u64,
    )?;
    add_gauge("crash_start_time_seconds", "When the server started.", app.started_at / 1000)?;
    add_gauge("crash_hold", "Whether the game is on hold.", health.hold.is_some().into())?;
    add_gauge(
        "crash_wal_bytes",
        "The size of the ledger's write-ahead log.",
        app.directory.get_wal_bytes(),
    )?;
    add_gauge(
        "crash_insider_scan_round",
        "The last round that the insider test has included.",
        monitor.insider_scan_round.load(Relaxed),
    )?;
    if let Some(count) = flagged_count {
        add_gauge("crash_flagged_accounts", "Accounts that the insider test has flagged.", count)?;
    }
    if let Some(chains) = chains {
        let salted = chains.iter().take_while(|chain| chain.salt.is_some());
        let links = salted.map(|chain| u64::from(chain.count_remaining_links())).sum();
        add_gauge("crash_links_left", "Rounds that can be played without another salt.", links)?;
        let unsalted = chains.iter().filter(|chain| chain.salt.is_none()).count();
        add_gauge(
            "crash_chains_without_salt",
            "Chains that wait for their salt.",
            unsalted as u64,
        )?;
    }
    let unsettled = Opts::new("crash_wallet_calls", "Credits and rollbacks that are not settled.");
    let unsettled = IntGaugeVec::new(unsettled, &["state"])?;
    for &(state, count) in calls {
        unsettled.with_label_values(&[state]).set(count.cast_signed());
    }
    registry.register(Box::new(unsettled))?;
    let rounds = [("crashed", counts.crashed_rounds), ("interrupted", counts.interrupted_rounds)];
    add_counters("crash_rounds_total", "Closed rounds.", "status", &rounds)?;
    let mut responses = vec![
        ("betAccepted", counts.bets),
        ("betCancelled", counts.cancellations),
        ("cashedOut", counts.cash_outs),
        ("error", counts.errors),
    ];
    responses
        .extend(RESPONSE_TYPES.iter().map(|&(game, name)| (name, counts.seed_bets[game as usize])));
    add_counters(
        "crash_answers_total",
        "The game's responses, repeats included.",
        "type",
        &responses,
    )?;
    if let Some(member) = &app.member {
        register_cluster_metrics(&registry, &member.get_status())?;
    }
    if app.settings.cosigner.is_some() {
        let is_up = health.get_cosigner_error().is_none();
        add_gauge("crash_cosigner_up", "Whether its last requests succeeded.", is_up.into())?;
        let results =
            [("signed", counts.cosignatures), ("failed", counts.failed_cosignature_requests)];
        add_counters(
            "crash_cosignature_requests_total",
            "Requests for a co-signature.",
            "result",
            &results,
        )?;
        registry.register(Box::new(monitor.cosignature_seconds.clone()))?;
    }
    let pauses = prometheus::IntCounter::new("crash_pauses_total", "Pauses, for any reason.")?;
    pauses.inc_by(counts.pauses);
    registry.register(Box::new(pauses))?;
    registry.register(Box::new(monitor.commit_seconds.clone()))?;
    registry.register(Box::new(monitor.commit_size.clone()))?;
    TextEncoder::new().encode_to_string(&registry.gather())
}
