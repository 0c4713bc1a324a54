//! Reports, histories and the lookup of a bet.

use crash_server::domain::ledger::Game;
use crash_server::domain::money::Currency;
use crash_server::domain::statistics::ReturnStatistics;
use crash_server::storage::data_directory::DataDirectory;
use crash_server::storage::database::Database;
use crash_server::storage::mutation::StateMutation;
use serde_json::{Value, json};

use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::server::Server;
use crate::support::wait::wait_until;

fn wait_for_totals(server: &Server, round: u64) -> Value {
    let report = || {
        Some(server.admin_get("/api/report"))
            .filter(|it| it["throughRound"].as_u64() >= Some(round))
    };
    wait_until("the round to be counted", report)["totals"][0].take()
}

#[test]
fn a_report_counts_each_bet_once_across_kills_and_excludes_cancelled_bets() {
    let env = TestEnvironment::with_crash_points(
        "[round]\nbetting_ms = 1500\ncooldown_ms = 1000",
        &[200..=250, 400..=499],
    );
    let server = env.start_server();
    let (mut player, mut other) = (server.connect_guest(), server.connect_guest());
    player.place_bet(1, 0, 101, Some(1.5));
    player.place_bet(1, 1, 300, Some(4.0));
    other.place_bet(1, 0, 7000, None);
    other.cancel_bet(1, 0);
    player.wait_for_round_close(1);
    drop(server);

    let server = env.start_server();
    let first = wait_for_totals(&server, 1);
    let expected = json!({ "game": "crash", "bets": 2, "turnover": 401, "paid": 151, "grossRevenue": 250, "outlier": false });
    assert_members(&first, expected);
    let theoretical = (0.99 * 401.0 - 0.5) / 401.0;
    assert!((first["theoreticalReturn"].as_f64().unwrap() - theoretical).abs() < 1e-12);
    let mut player = server.sign_in(&player.token);
    player.place_bet(2, 0, 1000, Some(3.0));
    player.wait_for_type("started");
    drop(server);

    for _ in 0..2 {
        let server = env.start_server();
        assert_members(
            &wait_for_totals(&server, 2),
            json!({ "rounds": 2, "turnover": 1401, "grossRevenue": -1750 }),
        );
        assert_eq!(server.admin_get("/api/report?by=hour")["totals"][0]["paid"], 3151);
    }
}

#[test]
fn reports_group_by_utc_day_and_flag_outliers() {
    const MARCH_1_2024: u64 = 1_709_251_200_000;
    let env = TestEnvironment::with_crash_points("", &[]);
    let mut database = Database::open(&DataDirectory::new(env.data_directory()), false).unwrap();
    let mut add = |at, rounds, paid| {
        let statistics = Box::new(ReturnStatistics {
            rounds,
            bets: 500,
            staked: 10_000,
            paid,
            expected: 9900.0,
            variance: 1e4,
        });
        let mutation = StateMutation::AddStatistics {
            game: Game::Crash,
            currency: Currency::PLAY,
            at,
            statistics,
        };
        database.begin_transaction().unwrap();
        database.apply_mutation(mutation.into()).unwrap();
        database.commit_transaction().unwrap();
    };
    add(MARCH_1_2024 - 1, 500, 10_200);
    add(MARCH_1_2024, 500, 10_300);
    add(MARCH_1_2024 + 86_400_000, 5, 0);
    drop(database);
    let server = env.start_server();
    let csv = server.admin_get_text("/api/report.csv?from=2024-02-29&to=2024-03-02");
    let lines: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    let actual: Vec<_> =
        lines.iter().map(|cells| [0, 2, 8, 12].map(|at| cells[at]).join(" ")).collect();
    let expected = [
        "period decimals grossRevenue outlier",
        "2024-02-29 2 -200 false",
        "2024-03-01 2 -300 true",
        "2024-03-02 2 10000 false",
    ];
    assert_eq!(actual, expected);
    let hours = server.admin_get("/api/report?by=hour&from=2024-02-29&to=2024-02-29");
    assert_eq!(hours["lines"][0]["period"], "2024-02-29T23:00Z");
    assert_eq!(hours["totals"][0]["bets"], 500);
    assert_eq!(server.admin_get("/api/report?to=2024-03-02&currency=EUR")["lines"], json!([]));
    for query in [
        "from=2023-02-29",
        "to=now",
        "from=2024-03-02&to=2024-03-01",
        "from=1970-01-01",
        "by=week",
        "form=2024-01-01",
    ] {
        assert_eq!(
            server.admin_request("GET", &format!("/api/report?{query}"), None).0,
            400,
            "{query}"
        );
    }
}

#[test]
fn history_and_bet_lookup_show_actors_requests_and_times() {
    let env = TestEnvironment::with_crash_points(
        "[round]\nbetting_ms = 1500\ngrowth_per_second = 1.0",
        &[400..=499],
    );
    let server = env.start_server();
    let mut player = server.connect_guest();
    let id = server.get_as(&player.token, "/api/me")["playerId"].as_str().unwrap().to_owned();
    player.request(json!({ "type": "bet", "id": "=1+1", "round": 1, "slot": 0, "stake": 100 }));
    player.place_bet(1, 1, 200, Some(5.0));
    let history = format!("playerId={id}&currency=PLAY");
    let newest = server.admin_get(&format!("/api/history?{history}&limit=1"));
    assert_members(
        &newest["movements"][0],
        json!({ "kind": "stake", "amount": -200, "balance": 999_700 }),
    );
    let older = server.admin_get(&format!("/api/history?{history}&before={}", newest["next"]));
    assert_eq!((&older["movements"][1]["kind"], &older["next"]), (&json!("grant"), &Value::Null));
    player.wait_for_multiplier(1, 1.1);
    let paid = player.cash_out(1, 0);
    let record = player.wait_for_round_close(1);

    let bet = server.admin_get("/api/bets/1");
    assert_members(
        &bet,
        json!({ "playerId": id, "outcome": "cashedOut", "by": "player", "payout": paid["payout"], "endedRequest": paid["id"], "record": record }),
    );
    let times =
        ["openedAt", "placedAt", "startedAt", "endedAt"].map(|name| bet[name].as_u64().unwrap());
    assert!(times.is_sorted(), "{bet}");
    assert_members(&server.admin_get("/api/bets/2"), json!({ "outcome": "lost", "by": null }));
    let csv = server.admin_get_text(&format!("/api/history.csv?{history}"));
    assert!(csv.lines().count() == 5 && csv.contains(",'=1+1,") && csv.contains(",-100,"), "{csv}");
    assert_eq!(
        server.admin_get(&format!("/api/accounts?search={}", &id[..9]))["accounts"][0]["playerId"],
        id
    );
    assert_eq!(server.admin_get("/api/accounts?search=%25")["accounts"], json!([]));
    for missing in ["/api/bets/18446744073709551615", "/api/history?playerId=nobody&currency=PLAY"]
    {
        assert_eq!(server.admin_request("GET", missing, None).0, 404);
    }
}
