//! The files of `deploy/`, and the commands for running a server.

use std::collections::BTreeSet;

use crash_server::config::Settings;
use serde_json::{Value, json};

use crate::support::admin::ADMIN_TOKEN;
use crate::support::command::run_cli;
use crate::support::environment::TestEnvironment;
use crate::support::nats::NatsServer;
use crate::support::server::Server;
use crate::support::wait::wait_until;

const EXAMPLE: &str = include_str!("../../../deploy/crash-server.toml");
const SETTINGS_PAGE: &str = include_str!("../../../docs/settings.md");
const ADMIN_PAGE: &str = include_str!("../../../docs/admin.md");

/// The key files that the example names.
const KEY_FILES: [&str; 7] = [
    "admin.key",
    "cosigner.key",
    "metrics.key",
    "nats.key",
    "secrets.key",
    "token.key",
    "wallet.key",
];

fn uncomment_example() -> String {
    let uncommented =
        |line: &'static str| line.strip_prefix('#').filter(|rest| !rest.starts_with(' '));
    EXAMPLE.lines().map(|line| uncommented(line).unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

/// Returns the keys of `section`, from the error for an unknown key.
fn list_section_keys(section: &str) -> BTreeSet<String> {
    let header = if section.is_empty() { String::new() } else { format!("[{section}]") };
    let error = format!("{header}\nunknown = 1").parse::<Settings>().unwrap_err().to_string();
    error.split_once("expected").unwrap().1.split('`').skip(1).step_by(2).map(Into::into).collect()
}

#[test]
fn the_example_settings_show_the_defaults_and_name_every_key() {
    let example: Settings = EXAMPLE.parse().unwrap();
    assert_eq!(format!("{example:?}"), format!("{:?}", Settings::default()));
    let full_example = uncomment_example();
    for section in list_section_keys("") {
        let section = section.replace("currencies", "currencies.EUR");
        let (_, text) = full_example.split_once(&format!("\n[{section}]\n")).expect(&section);
        let text = text.split("\n[").next().unwrap();
        for key in list_section_keys(&section) {
            assert!(text.contains(&format!("{key} = ")), "the example lacks {section}.{key}");
            assert!(
                SETTINGS_PAGE.contains(&format!("`{section}.{key}`")),
                "docs/settings.md lacks {section}.{key}"
            );
        }
    }
}

#[test]
fn check_config_reads_the_settings_and_every_key() {
    let env = TestEnvironment::new("");
    let file = env.write_file("full.toml", uncomment_example());
    let check = || run_cli(&format!("check-config {file} --json"), "");
    let write = |key| drop(env.write_file(key, format!("{key}-{ADMIN_TOKEN}")));
    KEY_FILES.into_iter().for_each(write);
    env.write_file("postgres.url", "postgresql://crash@db1,db2/crash\n");
    let report = check().json_lines().remove(0);
    assert_eq!(report["mode"], json!("real"));
    assert!(report["warnings"][0].as_str().unwrap().contains("trusted_proxies"));
    for key in KEY_FILES {
        env.write_file(key, "weak");
        check().assert_rejected(key);
        write(key);
    }
    env.write_file("full.toml", "[round]\nbeting_ms = 1");
    check().assert_rejected("beting_ms");
}

#[test]
fn check_config_finds_a_shared_port_and_a_shared_key() {
    let env = TestEnvironment::new("");
    let check =
        || run_cli(&format!("check-config {} --json", env.path("settings.toml").display()), "");
    for (players, admin, code) in [
        ("127.0.0.1:8080", "127.0.0.1:8080", 2),
        ("0.0.0.0:8080", "127.0.0.1:8080", 2),
        ("127.0.0.1:8080", "[::]:8080", 2),
        ("127.0.0.2:8080", "127.0.0.1:8080", 0),
        ("127.0.0.1:0", "127.0.0.1:0", 0),
    ] {
        env.configure(&format!("[server]\nlisten = '{players}'\n[admin]\nlisten = '{admin}'"));
        assert_eq!(check().code, code, "{players} and {admin}");
    }

    env.write_file("settings.toml", uncomment_example());
    env.write_file("postgres.url", "postgresql://crash@db1,db2/crash\n");
    let shared_with = |copy: &str, original: &str| {
        KEY_FILES.iter().for_each(|key| drop(env.write_file(key, format!("{key}-{ADMIN_TOKEN}"))));
        env.write_file(copy, format!("{original}-{ADMIN_TOKEN}\n"));
        check().stdout
    };
    for (copy, original) in
        KEY_FILES.into_iter().flat_map(|copy| KEY_FILES.map(|other| (copy, other)))
    {
        assert_eq!(shared_with(copy, original).contains("the same key"), copy != original);
    }
}

#[test]
fn a_cap_must_let_the_minimum_stake_win() {
    let parse = |stake: u32, caps: &str| {
        let limits = format!("decimals = 2\nmin_stake = {stake}\nmax_stake = {stake}\n{caps}");
        format!("[currencies.PLAY]\n{limits}")
            .parse::<Settings>()
            .map_err(|error| error.to_string())
    };
    for (stake, profit) in [(1, 1), (199, 1), (200, 2), (5000, 50)] {
        let caps =
            |payout, loss| format!("max_payout = {}\nmax_round_loss = {loss}", stake + payout);
        parse(stake, &caps(profit, profit)).unwrap();
        for loss in [0, profit - 1] {
            let error = parse(stake, &caps(profit, loss)).unwrap_err();
            assert!(
                error.contains("PLAY.max_round_loss") && error.contains("leave it out"),
                "{error}"
            );
        }
        assert!(parse(stake, &caps(profit - 1, profit)).unwrap_err().contains("PLAY.max_payout"));
    }
}

#[test]
fn json_logs_have_one_object_a_line_and_the_manual_lists_every_metric() {
    let env = TestEnvironment::with_crash_points("", &[100..=150]);
    let mut command = env.serve_command();
    command.args(["--log-format", "json"]).env_remove("RUST_LOG");
    let mut server = Server::start(command, &env.path("log"));
    server.wait_for_record(1);
    for line in server.admin_get_text("/metrics").lines().filter(|line| line.starts_with("# TYPE"))
    {
        assert!(ADMIN_PAGE.contains(line.split(' ').nth(2).unwrap()), "{line}");
    }
    server.send_signal("TERM");
    server.wait_for_exit();
    let lines: Vec<Value> =
        env.read_log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"] == "round closed" && line["round"] == 1));
}

#[test]
fn completions_list_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            run_cli(&format!("completions {shell}"), "").stdout.contains("init-chain"),
            "{shell}"
        );
    }
}

#[test]
fn serve_logs_the_warnings_of_check_config() {
    let env = TestEnvironment::new("[server]\ntrusted_proxies = ['0.0.0.0/0']");
    drop(env.start_server());
    assert!(env.read_log().contains("trusts every address"), "{}", env.read_log());
}

#[test]
fn check_config_warns_of_risky_real_money_settings() {
    let env = TestEnvironment::with_real_money("", &[]);
    let base = "[operator]\ntoken_secret_file = 'token.key'\n\
                [currencies.EUR]\ndecimals = 2\nmin_stake = 1\nmax_stake = 5\nmax_payout = 50\n";
    let wallet = "[wallet]\nurl = 'https://wallet.example'\nsecret_file = 'admin.key'\ntimeout_ms";
    let topics = ["EUR.max_round_loss", "wallet.timeout_ms", "[guests]"];
    for (settings, expected) in [
        (String::new(), [true, false, false]),
        (format!("max_round_loss = 100\n{wallet} = 6000"), [false, false, false]),
        (format!("max_round_loss = 100\n{wallet} = 6001"), [false, true, false]),
        ("max_round_loss = 100\n[guests]".into(), [false, false, true]),
    ] {
        let file = env.write_file("real.toml", format!("{base}{settings}"));
        let report = run_cli(&format!("check-config {file} --json"), "").json_lines().remove(0);
        let warnings = report["warnings"].to_string();
        assert_eq!(topics.map(|topic| warnings.contains(topic)), expected, "{warnings}");
    }
}

#[test]
fn sighup_does_not_stop_the_server() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    server.send_signal("HUP");
    wait_until("the log entry", || env.read_log().contains("SIGHUP").then_some(()));
    server.connect_viewer().wait_for_type("waiting");
}

#[test]
#[ignore = "needs nats-server"]
fn sighup_does_not_stop_a_gateway() {
    let (nats, env) = (NatsServer::start_standalone(), TestEnvironment::new(""));
    let _engine = env.start_engine(&nats.url);
    let gateway = env.start_ready_gateway(&nats.url);
    gateway.send_signal("HUP");
    wait_until("the log entry", || env.read_log().contains("SIGHUP").then_some(()));
    gateway.connect_viewer().wait_for_type("waiting");
}

#[test]
fn the_server_runs_with_the_systems_ca_bundle() {
    let env = TestEnvironment::new("");
    let mut command = env.serve_command();
    command.env_remove("SSL_CERT_FILE");
    Server::start(command, &env.path("log")).wait_for_record(1);
}

#[test]
fn the_server_runs_without_a_ca_bundle() {
    let env = TestEnvironment::new("");
    let mut command = env.serve_command();
    command.env("SSL_CERT_FILE", env.path("absent.pem")).env("SSL_CERT_DIR", env.path("absent"));
    let server = Server::start(command, &env.path("log"));
    server.wait_for_record(1);
    assert!(env.read_log().contains("no CA certificates"), "{}", env.read_log());
}

#[test]
fn the_nginx_example_logs_no_query_string() {
    let lines = include_str!("../../../deploy/nginx.conf").lines().map(str::trim);
    let directives: Vec<_> = lines.filter(|line| !line.starts_with('#')).collect();
    let error_logs: Vec<_> = directives.iter().filter(|it| it.starts_with("error_log")).collect();
    assert_eq!(error_logs, [&"error_log /dev/null emerg;"]);
    for variable in ["$request ", "$request_uri", "$args", "$query_string", "$http_referer"] {
        assert!(!directives.iter().any(|line| line.contains(variable)), "{variable}");
    }
}

#[test]
fn the_cluster_example_settings_pass_check_config() {
    let env = TestEnvironment::new("");
    env.enable_cluster("postgresql://crash:password@postgres-primary,postgres-standby/crash");
    let settings = include_str!("../../../deploy/cluster/crash-server.toml");
    let output = run_cli(&format!("check-config {}", env.write_file("cluster.toml", settings)), "");
    assert_eq!(output.code, 0, "{output:?}");
}
