//! `deploy/nats.conf` as it stands, with TLS and a user for each node.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use async_nats::{ConnectOptions, Event};
use tokio::sync::mpsc;

use crate::support::admin::ADMIN_TOKEN;
use crate::support::command::{create_command, run_cli};
use crate::support::environment::TestEnvironment;
use crate::support::nats::NatsServer;
use crate::support::wait::TIMEOUT;

const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/nats.conf");
const USERS: [&str; 3] = ["engine", "gateway-1", "gateway-2"];

fn get_password(user: &str) -> String {
    format!("{user}-{ADMIN_TOKEN}")
}

/// Writes the certificates that the example names.
fn generate_certificates(env: &TestEnvironment) {
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let authority = "-subj /CN=authority -keyout ca-key.pem -out ca.pem";
    let server = "-subj /CN=nats -keyout nats-key.pem -out nats.pem -CA ca.pem -CAkey ca-key.pem \
                  -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    for rest in [authority, server] {
        let mut openssl = Command::new("openssl");
        openssl.args(new.split(' ')).args(rest.split_whitespace()).current_dir(env.path(""));
        let output = openssl.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

fn start_nats(env: &TestEnvironment, routes: &[&str]) -> NatsServer {
    let mut command = NatsServer::command();
    command.args(["--config", CONFIG]).current_dir(env.path(""));
    command.envs(["CLIENT_LISTEN", "CLUSTER_LISTEN"].map(|name| (name, "\"127.0.0.1:-1\"")));
    command.env("CLUSTER_ROUTES", format!("{routes:?}"));
    for user in USERS {
        let name = format!("{}_PASSWORD", user.to_uppercase().replace('-', "_"));
        command.env(name, format!("{:?}", get_password(user)));
    }
    NatsServer::start(&mut command)
}

fn build_nats_section(env: &TestEnvironment, user: &str) -> String {
    env.write_file(&format!("{user}.key"), get_password(user));
    format!("[nats]\nuser = '{user}'\npassword_file = '{user}.key'\nca_file = 'ca.pem'\n")
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn the_example_runs_a_game_and_isolates_each_gateway() {
    let env = TestEnvironment::new("");
    generate_certificates(&env);
    let first = start_nats(&env, &[]);
    let second = start_nats(&env, &[&first.route]);
    env.configure(&build_nats_section(&env, "engine"));
    let _engine = env.start_engine(&first.url);
    let options =
        |settings| format!("{} --config {}", second.url, env.write_file("gateway.toml", settings));
    for user in &USERS[1..] {
        let gateway = env.start_ready_gateway(&options(build_nats_section(&env, user)));
        gateway.connect_guest().wait_for_type("closed");
    }

    let run_gateway = |settings| {
        run_cli(&format!("gateway --listen 127.0.0.1:0 --nats {}", options(settings)), "")
    };
    run_gateway(build_nats_section(&env, "stranger")).assert_rejected("authorization");
    run_gateway(build_nats_section(&env, "gateway-1").replace("ca_file", "#"))
        .assert_rejected("certificate");
    let plain = NatsServer::start_standalone();
    let without_tls =
        options(build_nats_section(&env, "gateway-1")).replace(&second.url, &plain.url);
    run_cli(&format!("gateway --listen 127.0.0.1:0 --nats {without_tls}"), "")
        .assert_rejected("cannot connect");

    assert_gateway_is_denied(&env, &second);
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn a_client_certificate_is_presented() {
    let env = TestEnvironment::new("");
    generate_certificates(&env);
    let tls = "--addr 127.0.0.1 --port -1 --tlsverify --tlscacert ca.pem --tlscert nats.pem --tlskey nats-key.pem";
    let nats =
        NatsServer::start(NatsServer::command().args(tls.split(' ')).current_dir(env.path("")));
    let ca_settings = "[nats]\nca_file = 'ca.pem'\n";
    env.configure(ca_settings);
    env.run_command(&format!("serve --listen 127.0.0.1:0 --nats {}", nats.url))
        .assert_rejected("cannot connect");
    env.configure(&format!("{ca_settings}cert_file = 'nats.pem'\nkey_file = 'nats-key.pem'"));
    let _engine = env.start_engine(&nats.url);
    let options = format!("{} --config {}", nats.url, env.path("settings.toml").display());
    env.start_ready_gateway(&options).connect_guest();
}

#[test]
#[ignore = "needs nats-server"]
fn a_node_without_its_permissions_does_not_start() {
    let env = TestEnvironment::new("");
    let section = build_nats_section(&env, "node").replace("ca_file", "#");
    env.configure(&section);
    let settings = env.path("settings.toml");
    for (command, operation, subject) in [
        ("serve", "publish", "engine"),
        ("serve", "subscribe", "engine"),
        ("serve", "publish", "inbox.>"),
        ("serve", "subscribe", "inbox.>"),
        ("serve", "publish", "feed"),
        ("serve", "subscribe", "in.>"),
        ("gateway", "publish", "in.>"),
        ("gateway", "subscribe", "feed"),
    ] {
        let permissions = format!("{{ {operation}: {{ deny: ['crash.main.{subject}'] }} }}");
        let user =
            format!("user: node, password: '{}', permissions: {permissions}", get_password("node"));
        let config =
            env.write_file("nats.conf", format!("authorization {{ users: [{{ {user} }}] }}"));
        let args = ["--addr", "127.0.0.1", "--port", "-1", "--config", &config];
        let nats = NatsServer::start(NatsServer::command().args(args));
        let mut node = env.serve_command();
        if command == "gateway" {
            node = create_command();
            node.args(["gateway", "--listen", "127.0.0.1:0", "--config"]).arg(&settings);
        }
        node.args(["--nats", &nats.url]).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = node.spawn().unwrap();
        // The first line is the URL if it starts, and a JSON error or nothing if it does not.
        let first_line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
        if first_line.is_some_and(|line| line.unwrap().contains("http://")) {
            child.kill().unwrap();
        }
        let output = child.wait_with_output().unwrap();
        let is_named = String::from_utf8_lossy(&output.stderr).contains("NATS denied access");
        assert!(output.status.code() == Some(2) && is_named, "{operation} {subject}: {output:?}");
    }
}

#[tokio::main(flavor = "current_thread")]
async fn assert_gateway_is_denied(env: &TestEnvironment, nats: &NatsServer) {
    crash_server::https::choose_tls_provider();
    let (sender, mut errors) = mpsc::unbounded_channel();
    let options =
        ConnectOptions::with_user_and_password("gateway-1".into(), get_password("gateway-1"))
            .add_root_certificates(env.path("ca.pem"))
            .event_callback(move |event| {
                if let Event::ServerError(error) = event {
                    let _ = sender.send(error.to_string().to_lowercase());
                }
                async {}
            });
    let client = options.connect(&nats.url).await.unwrap();
    let mut expect_denial = async |subject: &str| {
        let error = tokio::time::timeout(TIMEOUT, errors.recv()).await.expect(subject).unwrap();
        assert!(error.contains("permissions violation") && error.contains(subject), "{error}");
    };
    let forbidden =
        ["out.gateway-2.link.1", "in.gateway-2.link.1", "in.gateway-2.http.1", "engine", "inbox.1"];
    for rest in forbidden.into_iter().chain(["feed", "out.gateway-1.link.1"]) {
        let subject = format!("crash.main.{rest}");
        client.publish(subject.clone(), "{}\n".into()).await.unwrap();
        expect_denial(&subject).await;
    }
    for rest in forbidden.into_iter().chain([">", "in.>", "out.*.link.*"]) {
        let subject = format!("crash.main.{rest}");
        let _subscription = client.subscribe(subject.clone()).await.unwrap();
        expect_denial(&subject).await;
    }

    // The engine responds on the sender's own subject, and ignores the reply subject.
    let mut own = client.subscribe("crash.main.out.gateway-1.http.1").await.unwrap();
    let request = "crash.main.in.gateway-1.http.1";
    client.publish_with_reply(request, "crash.main.feed", "nonsense".into()).await.unwrap();
    let response = tokio::time::timeout(TIMEOUT, futures_util::StreamExt::next(&mut own)).await;
    assert!(String::from_utf8_lossy(&response.unwrap().unwrap().payload).contains("bad_request"));
}
