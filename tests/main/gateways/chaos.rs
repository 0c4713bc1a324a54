//! An engine, two gateways and three NATS servers under load, with each killed in turn.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::support::bot::{Bot, FAST_ROUNDS, read_env_u64, verify_bot_history};
use crate::support::environment::TestEnvironment;
use crate::support::fault_proxy::FaultProxy;
use crate::support::nats::NatsServer;
use crate::support::server::Server;
use crate::support::wait::wait_until;

fn join_urls(cluster: &[NatsServer]) -> String {
    cluster.iter().map(|node| node.url.as_str()).collect::<Vec<_>>().join(",")
}

/// Waits until `gateway` broadcasts the close of a round that has bets.
fn wait_for_round_with_bets(gateway: &Server) {
    let mut viewer = gateway.connect_viewer();
    let round = viewer.wait_for_type("waiting")["round"].as_u64();
    viewer.wait_for_message(|message| {
        message["record"]["round"].as_u64() >= round
            && message["record"]["betCount"].as_u64() > Some(0)
    });
}

/// The bots alternate between `gateway_urls` while `inject_faults` runs.
fn run_under_load(
    bots: &mut [Bot],
    gateway_urls: &Mutex<[String; 2]>,
    inject_faults: impl FnOnce(),
) {
    let is_finished = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for (first, bot) in bots.iter_mut().enumerate() {
            let is_finished = &is_finished;
            scope.spawn(move || {
                for session_index in (first..).take_while(|_| !is_finished.load(Relaxed)) {
                    let url = gateway_urls.lock().unwrap()[session_index % 2].clone();
                    bot.run_session(&url, 100 + 10 * first);
                    std::thread::sleep(Duration::from_millis(20));
                }
            });
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(inject_faults));
        is_finished.store(true, Relaxed);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}

/// Every response that a bot received is in the public record, and `check` passes.
fn verify_history(env: &TestEnvironment, gateway: &Server, bots: &[Bot]) {
    let has_no_bets = |message: &serde_json::Value| message["record"]["betCount"] == 0;
    gateway.connect_viewer().wait_for_message(has_no_bets);
    let mut lists = HashMap::new();
    let response_count: usize =
        bots.iter().map(|bot| verify_bot_history(gateway, bot, &mut lists)).sum();
    assert!(
        bots.iter()
            .all(|bot| bot.durable_messages.iter().any(|message| message["type"] == "betAccepted"))
    );
    println!("{response_count} responses verified\n{}", env.run_check());
    gateway.run_audit();
}

#[test]
#[ignore = "needs nats-server"]
fn every_response_is_durable_when_each_process_is_killed() {
    let mut rng = fastrand::Rng::with_seed(read_env_u64("SEED", 1));
    let mut cluster = Vec::new();
    (0..3).for_each(|_| cluster.push(NatsServer::start_clustered(&cluster)));
    let env = TestEnvironment::new(FAST_ROUNDS);
    let mut engine = Some(env.start_engine(&join_urls(&cluster)));
    let mut gateways = [(); 2].map(|()| env.start_ready_gateway(&join_urls(&cluster)));
    let mut bots: Vec<_> =
        (0..16).map(|n| Bot::new(gateways[n % 2].create_guest(), rng.u64(..))).collect();
    let gateway_urls = Mutex::new(gateways.each_ref().map(|gateway| gateway.url.clone()));
    run_under_load(&mut bots, &gateway_urls, || {
        for target_index in (0..6).cycle().take(read_env_u64("KILLS", 6) as usize) {
            std::thread::sleep(Duration::from_millis(rng.u64(100..500)));
            match target_index {
                0 | 1 => {
                    gateways[target_index].send_signal("KILL");
                    wait_for_round_with_bets(&gateways[1 - target_index]);
                    gateways[target_index] = env.start_ready_gateway(&join_urls(&cluster));
                    gateway_urls.lock().unwrap()[target_index] = gateways[target_index].url.clone();
                }
                2 => {
                    drop(engine.take());
                    engine = Some(env.start_engine(&join_urls(&cluster)));
                }
                // After three replacements, none of the initial NATS servers remains.
                _ => {
                    cluster.remove(0);
                    cluster.push(NatsServer::start_clustered(&cluster));
                }
            }
            gateways.iter().for_each(wait_for_round_with_bets);
        }
    });
    verify_history(&env, &gateways[0], &bots);
}

#[test]
#[ignore = "needs nats-server"]
fn every_response_is_durable_under_message_loss_and_partitions() {
    let mut rng = fastrand::Rng::with_seed(read_env_u64("SEED", 1));
    let (nats, env) = (NatsServer::start_standalone(), TestEnvironment::new(FAST_ROUNDS));
    let proxies = [(); 3].map(|()| FaultProxy::start(&nats));
    let _engine = env.start_engine(&proxies[2].url);
    let gateways = [0, 1].map(|n| env.start_ready_gateway(&proxies[n].url));
    let mut bots: Vec<_> =
        (0..16).map(|n| Bot::new(gateways[n % 2].create_guest(), rng.u64(..))).collect();
    let gateway_urls = Mutex::new(gateways.each_ref().map(|gateway| gateway.url.clone()));
    run_under_load(&mut bots, &gateway_urls, || {
        for (proxy, outage_ms) in proxies.iter().zip([300, 2000, 3500]) {
            let mut loss_rng = rng.fork();
            proxy.drop_messages(move |_| loss_rng.u8(..20) == 0);
            std::thread::sleep(Duration::from_secs(1));
            gateways[0].connect_viewer().wait_for_type("tick");
            proxy.disconnect();
            std::thread::sleep(Duration::from_millis(outage_ms));
            proxy.clear_faults();
            gateways.iter().for_each(wait_for_round_with_bets);
        }
    });
    wait_until("readiness", || {
        (gateways[1].request("GET", "/readyz", None, None).0 == 200).then_some(())
    });
    verify_history(&env, &gateways[1], &bots);
}
