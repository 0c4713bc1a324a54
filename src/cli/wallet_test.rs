//! `wallet-test`: tells an integrator which rules their seamless wallet breaks.

use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use serde_json::json;

use super::data::{DataArgs, TestPlayer};
use super::output::{Output, to_exit_code};
use crate::clock;
use crate::fair::status::Status;
use crate::operator::wallet_client::WalletClient;
use crate::operator::wallet_conformance::{ConformanceTest, MIN_TEST_BALANCE, RuleResult};
use crate::protocol::wallet::AccountHolder;
use crate::service::generate_random_bytes;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    player: TestPlayer,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let (_, settings) = args.data.load_without_key()?;
    let section =
        settings.wallet.as_ref().context("name a settings file with [wallet] in --config")?;
    let wallet = WalletClient::new(&settings, section)?;
    let currency = args.player.select_currency(&settings)?;
    let holder = AccountHolder { player_id: args.player.player.as_str().into(), currency };
    let run_id = generate_random_bytes::<8>()?.to_string();
    let test = ConformanceTest { wallet: &wallet, holder, run_id, clock: clock::unix_ms };
    let balance =
        test.get_balance().await.map_err(|cause| anyhow!("{}: {cause}", section.url.0))?;
    ensure!(
        balance.get() >= MIN_TEST_BALANCE,
        "the test player needs {MIN_TEST_BALANCE} minor units and has {balance}"
    );

    let results = test.check_all_rules().await;
    let violation_count = results.iter().filter(|result| result.violation.is_some()).count();
    let status = if violation_count == 0 { Status::Matches } else { Status::Mismatch };
    output.print_result(&json!({ "status": status, "rules": results }), || {
        let lines: String = results.iter().map(format_result).collect();
        format!(
            "{lines}\nThe wallet keeps {} of {} rules.",
            results.len() - violation_count,
            results.len()
        )
    })?;
    Ok(to_exit_code(status))
}

fn format_result(RuleResult { rule, description, violation }: &RuleResult) -> String {
    match violation {
        None => format!("ok      {rule:<19} {description}\n"),
        Some(violation) => format!("BROKEN  {rule:<19} {description}\n{:28}But {violation}\n", ""),
    }
}
