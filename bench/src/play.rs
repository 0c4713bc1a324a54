//! `play`: real rounds with every kind of bet, and a check of every result.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use crate::chain::{Chain, to_hundredths};
use crate::deployment::Deployment;
use crate::environment::Environment;
use crate::guests::create_guests;
use crate::load::{Action, ClientPool, Request, RequestResults};
use crate::process::{CpuMeter, run_command};

const GROWTH: f64 = 0.5;
/// In hundredths. It ends a flight by 3.2 s.
const CAP: u64 = 500;
/// The errors of a request that arrives at the wrong time, or after one that did.
const TIMING_ERRORS: [&str; 7] = [
    "betting_closed",
    "wrong_round",
    "slot_taken",
    "no_bet",
    "too_early",
    "too_late",
    "already_settled",
];

#[derive(clap::Args)]
pub struct Args {
    #[arg(long = "players", value_name = "N", default_value_t = 5000, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    player_count: u32,
    #[arg(long = "rounds", value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1000))]
    round_count: u32,
}

pub fn run(env: &Environment, args: &Args) -> Result<()> {
    let (player_count, round_count) = (args.player_count as usize, args.round_count as usize);
    let meter = CpuMeter::start(std::process::id())?;
    let betting = env.scale_duration(1500.0 + 0.4 * player_count as f64);
    let (betting_ms, cap) = (betting.as_millis(), CAP as f64 / 100.0);
    let settings = format!(
        "betting_ms = {betting_ms}\ncooldown_ms = 200\n\
         growth_per_second = {GROWTH}\nmax_multiplier = {cap:?}"
    );
    let deployment = Deployment::new(env, &settings)?;
    // Even a short game then has winners.
    let chain =
        Chain::find(round_count + 100, |chain| (1..=3).all(|game| chain.get_endpoint(game) >= 200));
    deployment.init_chain(chain.secret(), chain.length())?;
    let server = deployment.start_server()?;
    let mut clients =
        ClientPool::connect(server.address, "/ws", create_guests(env, &server, player_count)?)?;

    let mut rng = Rng::with_seed(1);
    for _ in 0..round_count {
        let round = clients.wait_for_open_round(betting.mul_f64(0.8))?;
        ensure!(
            round as usize <= chain.length(),
            "round {round} is past the end of the known chain"
        );
        let endpoint = chain.get_endpoint(round as usize);
        let (plan, manual_slots) = plan_bets(&mut rng, player_count, betting / 2);
        let bets = clients.send_requests(round, plan)?;
        let take_off = clients.wait_for_start(round)?;
        let plan = plan_cash_outs(&mut rng, &manual_slots, take_off, endpoint.min(CAP));
        let cash_outs = clients.send_requests(round, plan)?;
        let result =
            clients.wait_for_close(round)?.record.context("`closed` has no record")?.result;
        println!("round {round}, {result:.2}x\n  betting:   {bets}\n  cash-outs: {cash_outs}");
        ensure!(to_hundredths(result) == endpoint, "the endpoint should be {endpoint} hundredths");
        ensure!(
            bets.count_failed() * 10 <= bets.count_requests(),
            "over a tenth missed the round; try --slack"
        );
        [bets, cash_outs].iter().try_for_each(check_responses)?;
    }
    println!("bets ended by: {:?}", clients.validator.endings);

    // Every response must be durable, so the balances are checked again after a kill.
    drop(server);
    let server = deployment.start_server()?;
    clients.reconnect(server.address)?;
    println!("all {player_count} balances match, also after a kill and a restart");
    let audit = run_command(env.command_on_all_cores(&env.server).args([
        "audit",
        "--json",
        &server.build_url(""),
    ]))?;
    let audited_count = audit.parse_json()?["rounds"].as_u64().unwrap_or_default();
    ensure!(audited_count >= round_count as u64, "audit saw only {audited_count} rounds");
    println!("audit passes {audited_count} rounds");
    run_command(&mut deployment.build_command(&["check"]))?;
    println!("check passes");
    println!("the generator used {:.0}% of a core", meter.get_utilization()? * 100.0);
    Ok(())
}

fn check_responses(results: &RequestResults) -> Result<()> {
    ensure!(
        results.count_timed_out() == 0,
        "{} requests got no response",
        results.count_timed_out()
    );
    let rejections = results.count_rejections();
    ensure!(
        rejections.keys().all(|code| TIMING_ERRORS.contains(code)),
        "unexpected errors: {rejections:?}"
    );
    Ok(())
}

/// The requests before take-off, and the players and slots that will cash out manually.
fn plan_bets(
    rng: &mut Rng,
    player_count: usize,
    window: Duration,
) -> (Vec<Request>, Vec<(usize, usize)>) {
    let (start, mut plan, mut manual_slots) = (Instant::now(), Vec::new(), Vec::new());
    for (player, slot) in (0..player_count).flat_map(|player| [(player, 0), (player, 1)]) {
        let due_at = start + window.mul_f64(rng.f64());
        let (stake, target) = (rng.u64(100..400), Some(rng.u64(101..CAP + 100)));
        let (automatic_bet, manual_bet) =
            (Action::Bet { stake, target }, Action::Bet { stake, target: None });
        let (actions, cashes_out): (&[_], _) = match rng.u8(..10) {
            0..=2 => (&[manual_bet], true),
            3..=4 => (&[automatic_bet], false),
            5 => (&[automatic_bet], true),
            6 => (&[manual_bet, Action::Cancel], false),
            7 => (&[automatic_bet, Action::Cancel, manual_bet], true),
            8 => (&[manual_bet], false),
            _ => (&[], false),
        };
        plan.extend(actions.iter().map(|&action| Request::new(due_at, player, slot, action)));
        manual_slots.extend(cashes_out.then_some((player, slot)));
    }
    (plan, manual_slots)
}

/// Spread over the flight and a little past its end, so that some race the crash.
fn plan_cash_outs(
    rng: &mut Rng,
    manual_slots: &[(usize, usize)],
    take_off: Instant,
    final_hundredths: u64,
) -> Vec<Request> {
    let window = Duration::from_secs_f64((final_hundredths as f64 / 100.0).ln() / GROWTH + 0.1);
    let request = |&(player, slot)| {
        Request::new(take_off + window.mul_f64(rng.f64()), player, slot, Action::CashOut)
    };
    manual_slots.iter().map(request).collect()
}
