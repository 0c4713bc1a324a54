//! Every route of both ports, after ten million bets and after ten thousand.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::chain::compute_link;
use crate::environment::Environment;
use crate::history::{self, MILLION};
use crate::process::to_millis;
use crate::report::{Row, median};
use crate::round_driver::{RoundSetup, SECOND, ServerKind};

const PUBLIC: &[&str] = &[
    "GET /",
    "GET /healthz",
    "GET /readyz",
    "GET /api/chains",
    "GET /api/notices",
    "GET /api/rules",
    "GET /api/rounds?after=0&limit=1000",
    "GET /api/rounds?last=100",
    "GET /api/rounds/5",
    "GET /api/rounds/5/bets",
    "GET /api/rounds/1/bets/500",
    "GET /api/top-wins",
    "POST /api/verify",
    "POST /api/guests",
    "GET /api/me",
    "GET /api/me/bets",
    "PUT /api/me/name",
    "POST /api/me/refill",
];

const ADMIN: &[&str] = &[
    "GET /",
    "GET /metrics",
    "GET /api/status",
    "GET /api/live",
    "GET /api/chains",
    "GET /api/report",
    "GET /api/report.csv",
    "GET /api/accounts?search=guest",
    "GET /api/history?playerId=PLAYER&currency=PLAY",
    "GET /api/history.csv?playerId=PLAYER&currency=PLAY",
    "GET /api/bets/500",
    "GET /api/events",
    "GET /api/events.csv",
    "POST /api/pause",
    "POST /api/resume",
];

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let rows = measure_routes(env, 10 * MILLION)?.into_iter().zip(measure_routes(env, 10_000)?);
    let row =
        |((route, large), (_, small))| Row::new(route, large, " ms").with_baseline("small", small);
    Ok(rows.map(row).collect())
}

fn measure_routes(env: &Environment, past_bets: u64) -> Result<Vec<(String, f64)>> {
    let settings = "[admin]\nlisten = '127.0.0.1:0'\ntoken_file = 'admin.key'".into();
    let setup = RoundSetup {
        betting: SECOND * 600,
        past_bets,
        settings,
        ..RoundSetup::new(env, ServerKind::Product, 0)
    };
    let (deployment, admin_token) = (setup.create_deployment(env)?, compute_link("admin"));
    deployment.write_key("admin.key", &admin_token)?;
    let server = deployment.start_server()?;
    let admin_url = server.startup_message["adminUrl"].as_str().context("no admin port")?;
    let token = history::get_credentials(env, 0..1)
        .into_iter()
        .find_map(|guest| guest.token)
        .context("no token")?;
    let get =
        |path| env.http.get(server.build_url(path)).bearer_auth(&token).send()?.json::<Value>();
    let (record, me) = (get("/api/rounds/1")?, get("/api/me")?);
    let player = me["playerId"].as_str().context("no player")?;

    let measure_request = |base: &str, token: &str, route: &str| {
        let (method, path) = route.split_once(' ').context("a route starts with its method")?;
        let url = format!("{base}{}", path.replace("PLAYER", player));
        let request = env.http.request(method.parse()?, url).bearer_auth(token);
        let (request, status) = match path {
            "/api/verify" => (request.json(&record), 200),
            "/api/me/name" => (request.json(&json!({ "name": "Bench" })), 200),
            "/api/pause" => (request.json(&json!({ "reason": "A benchmark." })), 200),
            // The balance is too high for a refill.
            "/api/me/refill" => (request, 409),
            _ => (request, 200),
        };
        let started_at = Instant::now();
        let mut response = request.send()?;
        response.copy_to(&mut std::io::sink())?;
        ensure!(response.status() == status, "{route}: {}", response.status());
        Ok(to_millis(started_at.elapsed()))
    };
    let ports =
        [("", &*server.build_url(""), &token, PUBLIC), ("admin: ", admin_url, &admin_token, ADMIN)];
    let mut rows = Vec::new();
    for (port, base, token, routes) in ports {
        for route in routes {
            let times =
                (0..11).map(|_| measure_request(base, token, route)).collect::<Result<Vec<_>>>()?;
            rows.push((format!("{port}`{route}`"), median(times)));
        }
    }
    Ok(rows)
}
