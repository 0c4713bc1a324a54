//! Reports by period, currency and game, and the flagged accounts.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Serialize;

use super::csv::{self, Columns};
use crate::api::extractors::QueryParams;
use crate::api::state::AdminReads;
use crate::clock;
use crate::protocol::error::ApiError;
use crate::service::queries::insiders::{self, FlaggedAccountList};
use crate::service::queries::reports::create_revenue_report;
use crate::service::queries::reports::{ReportLine, ReportQuery, RevenueReport};
use crate::storage::tables::notices;

const COLUMNS: Columns = &[
    "/period",
    "/currency",
    "/decimals",
    "/game",
    "/rounds",
    "/bets",
    "/turnover",
    "/paid",
    "/grossRevenue",
    "/actualReturn",
    "/theoreticalReturn",
    "/margin",
    "/outlier",
];

pub async fn get_report(
    State(reads): State<AdminReads>,
    QueryParams(query): QueryParams<ReportQuery>,
) -> Result<Json<RevenueReport>, ApiError> {
    reads.read(|db| create_revenue_report(db, query, clock::unix_ms())).await.map(Json)
}

#[derive(Serialize)]
struct ReportRow {
    #[serde(flatten)]
    line: ReportLine,
    decimals: Option<u8>,
}

pub async fn download_report(
    State(reads): State<AdminReads>,
    QueryParams(query): QueryParams<ReportQuery>,
) -> Result<Response, ApiError> {
    let stored = reads.read(|db| {
        Ok((create_revenue_report(db, query, clock::unix_ms())?, notices::list_decimals(db)?))
    });
    let (RevenueReport { from, to, lines, .. }, decimals) = stored.await?;
    let to_row =
        |line: ReportLine| ReportRow { decimals: decimals.get(&line.currency).copied(), line };
    let rows: Vec<_> = lines.into_iter().map(to_row).collect();
    Ok(csv::send_rows(&format!("report-{from}-{to}"), COLUMNS, &rows))
}

pub async fn list_flagged_accounts(
    State(reads): State<AdminReads>,
) -> Result<Json<FlaggedAccountList>, ApiError> {
    reads.read(insiders::list_flagged_accounts).await.map(Json)
}
