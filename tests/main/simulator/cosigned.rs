//! Co-signed rounds under random delays of the signature, stops, kills, failed commits and a
//! retirement. Every game that the co-signer was asked for must be settled by its signature.

use std::collections::BTreeMap;

use crash_server::domain::chain::{ChainCosigner, ChainId};
use crash_server::domain::crash::player_bet::CrashAction;
use crash_server::domain::record::RoundStatus;
use crash_server::engine::input::{Input, PlayerCommand, SecretCosignature};
use crash_server::fair::cosignature::{Cosignature, CosignerKey, build_message, derive_round_salt};
use crash_server::fair::endpoint::compute_crash_point;
use crash_server::protocol::cosigner::ReleaseRequest;
use crash_server::service::chains::CreateChain;
use crash_server::service::control::WithdrawChains;
use crash_server::service::options::CosignerOptions;
use crash_server::service::output::CosignerTask;
use crash_server::storage::integrity::check_directory;
use crash_server::storage::tables::{bets, chains, rounds};
use fastrand::Rng;
use serde_json::json;

use super::directory::{EPOCH_MS, TestDirectory, create_chain_command, query_value};
use super::random_rules::pick_one;
use super::scripted::{Script, create_bet, create_request, create_rules};

const SEED_COUNT: u64 = 24;
const STEP_COUNT: u64 = 250;
const PLAYER_COUNT: u64 = 4;
const TIMEOUT_MS: u64 = 800;

struct CosignedRun {
    script: Script,
    rng: Rng,
    key: CosignerKey,
    first_chain: ChainId,
    /// Each round's first request, and its signature.
    requests: BTreeMap<u64, (ReleaseRequest, Cosignature)>,
    /// When the signature of which round arrives.
    response: Option<(u64, u64)>,
}

impl CosignedRun {
    fn new(seed: u64) -> Self {
        let (mut rng, mut directory) = (Rng::with_seed(seed), TestDirectory::new());
        let (key, url) = (CosignerKey::from_seed(&[3; 32]), "https://cosigner.example");
        directory.cosigner = Some(CosignerOptions { url: url.into(), timeout_ms: TIMEOUT_MS });
        directory.mutation_log = Some(Vec::new());
        let [first_chain, _] = [(); 2].map(|()| {
            let chain = (std::array::from_fn(|_| rng.u8(..)), 500);
            let command = CreateChain {
                cosigner: Some(ChainCosigner { public_key: key.public_key(), url: url.into() }),
                ..create_chain_command(chain, 0.01, Some("salt".into()), EPOCH_MS)
            };
            directory.execute_command(command, EPOCH_MS).unwrap()[0].commitment.chain_id
        });
        let mut rules = create_rules();
        (rules["bettingMs"], rules["cooldownMs"]) = (json!(300), json!(20));
        (rules["growthPerSecond"], rules["maxMultiplier"]) = (json!(2), json!(5));
        let mut script = Script::with_directory(directory, rules, None);
        (0..PLAYER_COUNT).for_each(|_| _ = script.add_player(1_000_000));
        Self { script, rng, key, first_chain, requests: BTreeMap::new(), response: None }
    }

    /// Each request is responded to after one of `delays_ms`.
    fn advance_time(&mut self, duration_ms: u64, delays_ms: &[u64]) {
        for now in (self.script.now..=self.script.now + duration_ms).step_by(10) {
            self.script.run_until(now);
            for task in std::mem::take(&mut self.script.log.cosigner_tasks) {
                self.response = None;
                let CosignerTask::Release(mut request) = task else { continue };
                // Only the process that sealed the bets has it.
                request.owner_key = None;
                let round = request.started.round;
                let (first, _) = self.requests.entry(round).or_insert_with(|| {
                    let hash = &request.commitment.terminating_hash;
                    let message = build_message(hash, request.index, &request.salt);
                    (*request.clone(), self.key.sign_message(&message))
                });
                assert_eq!(*first, *request, "round {round} was requested in two ways");
                self.response = Some((now + pick_one(&mut self.rng, delays_ms), round));
            }
            if let Some((_, round)) = self.response.take_if(|(at, _)| *at <= now) {
                let signature = SecretCosignature(self.requests[&round].1);
                self.script.submit_input(Input::Cosignature { round, signature });
            }
        }
    }

    fn restart_server(&mut self) {
        self.response = None;
        self.script.log.directory.clear_faults();
        self.script.restart_server();
        for player in 1..=PLAYER_COUNT {
            self.script.submit_command(player, PlayerCommand::Connect { token: "token".into() });
        }
    }

    fn run_step(&mut self, step: u64) {
        if self.script.server().is_stopped() {
            self.restart_server();
        }
        let (script, rng) = (&mut self.script, &mut self.rng);
        let (player, slot) = (rng.u64(1..=PLAYER_COUNT), rng.u8(..2));
        let sql = "SELECT coalesce(max(round), 1) FROM rounds";
        let round = query_value(&script.log.directory.ledger, sql);
        let create_command =
            |action| PlayerCommand::Crash(create_request(&step.to_string(), round, slot, action));
        match rng.u8(..100) {
            0..60 => {
                let target = rng.bool().then(|| rng.u64(101..300));
                script.submit_command(player, create_command(create_bet(100, target)));
            }
            60..72 => script.submit_command(player, create_command(CrashAction::CashOut)),
            72..76 => script.submit_command(player, create_command(CrashAction::Cancel)),
            76..80 => {
                script.submit_command(player, PlayerCommand::Disconnect);
                script.submit_command(player, PlayerCommand::Connect { token: "token".into() });
            }
            80..85 => script.server().delays_ms = (pick_one(rng, &[0, 0, 30, 150]), rng.u64(..20)),
            85..87 => {
                let write = pick_one(rng, &["UPDATE ON rounds", "UPDATE OF record ON rounds"]);
                script.log.directory.inject_write_fault(write);
            }
            87..94 => script.log.directory.clear_faults(),
            94 => script.submit_input(Input::Stop),
            95 => script.submit_input(Input::StopNow),
            96 => {
                let command = WithdrawChains { chain: Some(self.first_chain), all: false };
                script.server().submit_command(command);
            }
            _ => self.restart_server(),
        }
        let duration_ms = self.rng.u64(..120);
        self.advance_time(duration_ms, &[0, 0, 0, 100, 600, TIMEOUT_MS - 10, TIMEOUT_MS, 2000]);
    }

    /// Returns how the round ended.
    fn check_round(&self, request: &ReleaseRequest, signature: &Cosignature) -> &'static str {
        let (log, round) = (&self.script.log, request.started.round);
        let db = &log.directory.ledger;
        let (secret, salt) = (signature.to_string(), derive_round_salt(signature));
        let is_secret = |text: &str| text.contains(&secret) || text.contains(&salt);
        let mut batches = log.directory.mutation_log.iter().flatten();
        assert!(batches.all(|batch| batch.contains(r#"{"Close":"#) || !is_secret(batch)));
        let ids = rounds::find_bet_ids(db, round).unwrap().unwrap().1;
        let bets = bets::list_bets(db, ids).unwrap();
        let Some(record) = rounds::find_sealed_record(db, round).unwrap() else {
            let retirement = chains::get_chain(db, request.commitment.chain_id).unwrap().retirement;
            assert_eq!(retirement.and_then(|retirement| retirement.sealed_round), Some(round));
            assert!(bets.iter().all(|bet| bet.get_payout() >= bet.stake), "round {round}");
            return "void";
        };
        assert_eq!(
            (record.cosignature, record.bet_count, record.accepted_root),
            (Some(*signature), request.started.bet_count, request.started.accepted_root)
        );
        let crash_point = compute_crash_point(&record.game_hash, &salt, record.house_edge);
        let is_interrupted = record.status == RoundStatus::Interrupted;
        for bet in bets.iter().filter(|bet| !bet.is_cancelled()) {
            // With a stake of 100, a payout is a multiplier in hundredths.
            let (payout, target) = (bet.get_payout().get(), bet.target.map(|it| it.hundredths()));
            let must_win = target.map_or(is_interrupted, |target| target <= crash_point);
            assert!(payout <= crash_point && (payout >= 100 || !must_win), "{bet:?} in {record:?}");
        }
        match (is_interrupted, record.flight_ms) {
            (true, 0) => "returned",
            (true, _) => "interrupted",
            (false, _) => "crashed",
        }
    }
}

#[test]
fn no_fault_skips_a_sealed_round_or_stores_its_signature_early() {
    let mut counts = BTreeMap::<_, u32>::new();
    for seed in 0..SEED_COUNT {
        println!("seed {seed}");
        let mut run = CosignedRun::new(seed);
        (0..STEP_COUNT).for_each(|step| run.run_step(step));
        run.restart_server();
        run.advance_time(100, &[0]);
        run.script.submit_input(Input::Stop);
        run.advance_time(3000, &[0]);
        assert!(run.script.server().is_stopped());
        run.script.restart_server();
        for (request, signature) in run.requests.values() {
            *counts.entry(run.check_round(request, signature)).or_default() += 1;
        }
        let report = check_directory(&run.script.log.directory.data).unwrap();
        assert_eq!(report.violation_count, 0, "{}", json!(report));
    }
    println!("{counts:?}");
    assert_eq!(Vec::from_iter(counts.into_keys()), ["crashed", "interrupted", "returned", "void"]);
}
