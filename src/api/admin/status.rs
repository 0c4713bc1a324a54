//! The state of the game, its pause and its hold.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::extractors::{JsonBody, RawBody};
use crate::api::health::Readiness;
use crate::api::state::{AdminReads, App};
use crate::domain::chain::Chain;
use crate::domain::funding::WalletMode;
use crate::domain::hold::Hold;
use crate::domain::money::Currency;
use crate::domain::policy::{Mode, Pause};
use crate::fair::cosignature::CosignerPublicKey;
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::message::Phase;
use crate::replication::status::ClusterStatus;
use crate::service::hold_release::ReleaseHold;
use crate::service::pause::{PauseGame, ResumeGame};
use crate::service::queries::reports;
use crate::service::queries::reports::LiveRound;
use crate::storage::tables::{chains, cosigning, insiders, notices, state};

const MAX_REASON_CHARACTERS: usize = 200;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GameStatus {
    version: &'static str,
    mode: Mode,
    wallet: WalletMode,
    started_at: u64,
    #[serde(flatten)]
    readiness: Readiness,
    phase: Phase,
    round: Option<u64>,
    /// An administrator's pause, from the moment that it is ordered.
    pause: Option<Pause>,
    /// The server's own, when its data may be stale.
    hold: Option<Hold>,
    /// `null` on a single node.
    cluster: Option<ClusterStatus>,
    /// `null` without `[cosigner]`.
    cosigner: Option<CosignerStatus>,
    sockets: u64,
    /// On all chains, with or without a salt.
    links_left: u64,
    /// By the insider test.
    flagged_accounts: u64,
    /// Of every currency that was ever offered.
    decimals: BTreeMap<Currency, u8>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CosignerStatus {
    url: String,
    /// The key that new chains name. `null` until the co-signer has responded once.
    public_key: Option<CosignerPublicKey>,
    /// Why the last request to it failed.
    error: Option<String>,
}

async fn get_cosigner_status(app: &App) -> Result<Option<CosignerStatus>, ApiError> {
    let Some(section) = &app.settings.cosigner else { return Ok(None) };
    let url = section.get_url();
    let stored =
        app.admin_reads.read_without_barrier(move |db| Ok(cosigning::find_cosigner(db, &url)?));
    Ok(Some(CosignerStatus {
        url: section.get_url(),
        public_key: stored.await?.map(|cosigner| cosigner.public_key),
        error: app.pipeline.monitor().get_health().get_cosigner_error(),
    }))
}

pub async fn get_status(State(app): State<Arc<App>>) -> Result<Json<GameStatus>, ApiError> {
    let stored = app.admin_reads.read_without_barrier(|db| {
        Ok((
            state::get_pause(db)?,
            state::get_hold(db)?,
            chains::list_unfinished_chains(db)?,
            notices::list_decimals(db)?,
            insiders::count_flagged(db)?,
        ))
    });
    let (pause, hold, chains, decimals, flagged_accounts) = stored.await?;
    let health = app.pipeline.monitor().get_health();
    Ok(Json(GameStatus {
        version: env!("CARGO_PKG_VERSION"),
        mode: app.settings.mode(),
        wallet: app.settings.policy().wallet,
        started_at: app.started_at,
        readiness: app.get_readiness(),
        phase: health.phase,
        round: health.round,
        pause,
        hold,
        cluster: app.member.as_ref().map(|member| member.get_status()),
        cosigner: get_cosigner_status(&app).await?,
        sockets: app.fanout.socket_count() + health.gateway_socket_count,
        links_left: chains.iter().map(|chain| u64::from(chain.count_remaining_links())).sum(),
        flagged_accounts,
        decimals,
    }))
}

pub async fn get_live_round(State(reads): State<AdminReads>) -> Result<Json<LiveRound>, ApiError> {
    reads.read(reports::get_live_round).await.map(Json)
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChainStatus {
    #[serde(flatten)]
    chain: Chain,
    links_left: u32,
}

#[derive(Serialize, JsonSchema)]
pub struct ChainStatusList {
    /// In the order of play.
    chains: Vec<ChainStatus>,
}

pub async fn list_chains(
    State(reads): State<AdminReads>,
) -> Result<Json<ChainStatusList>, ApiError> {
    let chains = reads.read(|db| Ok(chains::list_chains(db)?)).await?.into_iter();
    let chains =
        chains.map(|chain| ChainStatus { links_left: chain.count_remaining_links(), chain });
    Ok(Json(ChainStatusList { chains: chains.collect() }))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseBody {
    reason: Option<String>,
}

fn parse_reason(body: &RawBody) -> Result<Option<String>, ApiError> {
    let PauseBody { reason } =
        if body.0.is_empty() { PauseBody::default() } else { body.parse_json()? };
    let reason = reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
    if reason.is_some_and(|reason| {
        reason.chars().count() > MAX_REASON_CHARACTERS || reason.contains(char::is_control)
    }) {
        let cause = format!("a reason is one line of at most {MAX_REASON_CHARACTERS} characters");
        return Err(RequestError::BadRequest.with_message(cause));
    }
    Ok(reason.map(String::from))
}

pub async fn pause_game(app: State<Arc<App>>, body: RawBody) -> Result<Json<GameStatus>, ApiError> {
    let reason = parse_reason(&body)?
        .ok_or_else(|| RequestError::BadRequest.with_message("a pause needs a reason"))?;
    app.pipeline.execute_command(PauseGame { reason }).await?;
    get_status(app).await
}

pub async fn resume_game(
    app: State<Arc<App>>,
    body: RawBody,
) -> Result<Json<GameStatus>, ApiError> {
    app.pipeline.execute_command(ResumeGame { reason: parse_reason(&body)? }).await?;
    get_status(app).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HoldReleaseBody {
    /// `false` retires the chains and the Dice seeds, and ends all sessions.
    data_is_current: bool,
}

pub async fn release_hold(
    app: State<Arc<App>>,
    JsonBody(body): JsonBody<HoldReleaseBody>,
) -> Result<Json<GameStatus>, ApiError> {
    app.pipeline.execute_command(ReleaseHold { is_data_current: body.data_is_current }).await?;
    get_status(app).await
}
