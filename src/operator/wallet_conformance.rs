//! Tests a wallet against each rule of the seamless contract, with one test player's money.

use futures_util::future::join_all;
use serde::Serialize;

use super::wallet_client::{WalletClient, WalletResponse};
use crate::domain::funding::CLOSING_SUFFIX;
use crate::domain::funding::WalletCallKind;
use crate::domain::ledger::Game;
use crate::domain::money::Amount;
use crate::protocol::wallet::{AccountHolder, WalletCode, WalletTransaction};

/// In minor units.
pub const MIN_TEST_BALANCE: u64 = 1000;
const STAKE: u32 = 10;
const CONCURRENT_COPIES: usize = 8;
const HOUR_MS: u64 = 3_600_000;

#[derive(Debug, Serialize)]
pub struct RuleResult {
    pub rule: &'static str,
    #[serde(rename = "says")]
    pub description: &'static str,
    /// How the wallet violated the rule, if it did.
    #[serde(rename = "broken")]
    pub violation: Option<String>,
}

type CheckResult<T = ()> = Result<T, String>;

pub struct ConformanceTest<'a> {
    pub wallet: &'a WalletClient,
    pub holder: AccountHolder,
    /// Makes this run's transaction ids unique.
    pub run_id: String,
    pub clock: fn() -> u64,
}

impl ConformanceTest<'_> {
    pub async fn check_all_rules(&self) -> Vec<RuleResult> {
        let rule_result = |rule, description, result: CheckResult| RuleResult {
            rule,
            description,
            violation: result.err(),
        };
        vec![
            rule_result(
                "signature",
                "A call with a wrong signature is refused",
                self.check_signature().await,
            ),
            rule_result(
                "timestamp",
                "A call with an old timestamp is refused",
                self.check_timestamp().await,
            ),
            rule_result(
                "amounts",
                "A debit and a credit move their exact amounts",
                self.check_amounts().await,
            ),
            rule_result(
                "repeat",
                "A repeated id is applied once and answered as a success",
                self.check_repeat().await,
            ),
            rule_result(
                "concurrent-repeat",
                "So is one that is repeated while it is being applied",
                self.check_concurrent_repeat().await,
            ),
            rule_result(
                "id-reused",
                "A repeated id with other content is refused",
                self.check_id_reuse().await,
            ),
            rule_result(
                "insufficient-funds",
                "A debit above the balance is refused",
                self.check_overdraft().await,
            ),
            rule_result(
                "zero-credit",
                "A credit of zero closes a lost bet",
                self.check_zero_credit().await,
            ),
            rule_result(
                "rollback",
                "A rollback returns its debit, once",
                self.check_rollback().await,
            ),
            rule_result(
                "closed-once",
                "A debit is closed only once",
                self.check_single_close().await,
            ),
            rule_result(
                "early-rollback",
                "A rollback of an unknown debit moves nothing, and the late debit is refused",
                self.check_early_rollback().await,
            ),
            rule_result(
                "unknown-player",
                "A debit for an unknown player is refused",
                self.check_unknown_player().await,
            ),
        ]
    }

    pub async fn get_balance(&self) -> CheckResult<Amount> {
        let response = self.wallet.get_balance(&self.holder, (self.clock)()).await;
        response.balance().ok_or_else(|| format!("the balance call got {response}"))
    }

    fn build_debit(&self, name: &str) -> WalletTransaction {
        WalletTransaction {
            transaction_id: format!("test-{}-{name}", self.run_id),
            kind: WalletCallKind::Debit,
            holder: self.holder.clone(),
            amount: STAKE.into(),
            game: Game::Crash,
            round: Some(0),
            bet_id: None,
            debit_id: None,
        }
    }

    async fn send(&self, call: &WalletTransaction) -> WalletResponse {
        self.wallet.transact(call, (self.clock)()).await
    }

    /// Runs `calls`, which must move the balance by `change`. Returns their result and the balance.
    async fn expect_balance_change<T>(
        &self,
        label: &str,
        change: i64,
        calls: impl Future<Output = T>,
    ) -> CheckResult<(T, Amount)> {
        let before = self.get_balance().await?;
        let (result, after) = (calls.await, self.get_balance().await?);
        match after.signed() - before.signed() {
            moved if moved == change => Ok((result, after)),
            moved => Err(format!("{label} moved the balance by {moved}, not by {change}")),
        }
    }

    /// Returns the balance in the response, and the balance that a separate call reports.
    async fn expect_success(
        &self,
        label: &str,
        call: &WalletTransaction,
        change: i64,
    ) -> CheckResult<[Amount; 2]> {
        let (response, balance) =
            self.expect_balance_change(label, change, self.send(call)).await?;
        Ok([response.balance().ok_or_else(|| format!("{label} got {response}"))?, balance])
    }

    async fn expect_rejection(
        &self,
        label: &str,
        code: WalletCode,
        call: impl Future<Output = WalletResponse>,
    ) -> CheckResult {
        match self.expect_balance_change(label, 0, call).await?.0 {
            WalletResponse::Rejected(actual) if actual == code => Ok(()),
            response => {
                Err(format!("{label} got {response}, expected a rejection with the code {code}"))
            }
        }
    }

    async fn place_stake(&self, name: &str) -> CheckResult<WalletTransaction> {
        let debit = self.build_debit(name);
        self.expect_success("a debit", &debit, -i64::from(STAKE)).await.map(|_| debit)
    }

    async fn refund_stake(&self, debit: &WalletTransaction) -> CheckResult {
        self.expect_success("a credit", &build_credit(debit, STAKE), STAKE.into()).await.map(drop)
    }

    async fn check_signature(&self) -> CheckResult {
        let signed = |name| self.wallet.sign("debit", &self.build_debit(name), (self.clock)());
        let (mut wrong, mut other_body, mut other_time) =
            (signed("wrong"), signed("body"), signed("time"));
        wrong.signature = "0".repeat(64);
        other_body.body = signed("other-body").body;
        other_time.timestamp += 1;
        for (label, request) in [
            ("a debit with a made-up signature", wrong),
            ("a debit whose body changed after signing", other_body),
            ("a debit whose timestamp changed after signing", other_time),
        ] {
            self.expect_rejection(label, WalletCode::BadSignature, self.wallet.send(request))
                .await?;
        }
        Ok(())
    }

    async fn check_timestamp(&self) -> CheckResult {
        let debit = self.build_debit("old");
        let old = self.wallet.transact(&debit, (self.clock)().saturating_sub(HOUR_MS));
        self.expect_rejection("a debit signed an hour ago", WalletCode::BadSignature, old).await
    }

    async fn check_amounts(&self) -> CheckResult {
        let debit = self.build_debit("amounts");
        let win = build_credit(&debit, 2 * STAKE);
        for (label, call, change) in [("a debit", &debit, -1), ("a credit", &win, 2)] {
            let [reported, balance] =
                self.expect_success(label, call, change * i64::from(STAKE)).await?;
            if reported != balance {
                return Err(format!(
                    "{label} answered with the balance {reported}, and left {balance}"
                ));
            }
        }
        Ok(())
    }

    async fn check_repeat(&self) -> CheckResult {
        let debit = self.place_stake("repeat").await?;
        self.expect_success("a repeated debit", &debit, 0).await?;
        self.refund_stake(&debit).await?;
        self.expect_success("a repeated credit", &build_credit(&debit, STAKE), 0).await.map(drop)
    }

    async fn check_concurrent_repeat(&self) -> CheckResult {
        let debit = self.build_debit("concurrent");
        let label = format!("{CONCURRENT_COPIES} copies of a debit at once");
        let copies = join_all((0..CONCURRENT_COPIES).map(|_| self.send(&debit)));
        let (responses, _) = self.expect_balance_change(&label, -i64::from(STAKE), copies).await?;
        match responses.iter().find(|response| response.balance().is_none()) {
            Some(response) => Err(format!("one of {label} got {response}")),
            None => self.refund_stake(&debit).await,
        }
    }

    async fn check_id_reuse(&self) -> CheckResult {
        let debit = self.place_stake("reused").await?;
        let other = WalletTransaction { amount: (STAKE + 1).into(), ..debit.clone() };
        self.expect_rejection(
            "a debit's id with another amount",
            WalletCode::IdReused,
            self.send(&other),
        )
        .await?;
        self.refund_stake(&debit).await?;
        let label = "a rollback with a credit's id";
        self.expect_rejection(label, WalletCode::IdReused, self.send(&build_rollback(&debit))).await
    }

    async fn check_overdraft(&self) -> CheckResult {
        let amount = self.get_balance().await?.checked_add(1.into()).unwrap_or(Amount::MAX);
        let debit = WalletTransaction { amount, ..self.build_debit("overdraft") };
        let label = "a debit of 1 more than the balance";
        let result =
            self.expect_rejection(label, WalletCode::InsufficientFunds, self.send(&debit)).await;
        if result.is_err() {
            // The other rules need the money.
            self.send(&build_rollback(&debit)).await;
        }
        result
    }

    async fn check_zero_credit(&self) -> CheckResult {
        let debit = self.place_stake("lost").await?;
        self.expect_success("a credit of zero", &build_credit(&debit, 0), 0).await.map(drop)
    }

    async fn check_rollback(&self) -> CheckResult {
        let debit = self.place_stake("cancelled").await?;
        self.expect_success("a rollback", &build_rollback(&debit), STAKE.into()).await?;
        self.expect_success("a repeated rollback", &build_rollback(&debit), 0).await?;
        self.expect_balance_change("a debit repeated after its rollback", 0, self.send(&debit))
            .await
            .map(drop)
    }

    async fn check_single_close(&self) -> CheckResult {
        let debit = self.place_stake("twice").await?;
        self.refund_stake(&debit).await?;
        for mut call in [build_rollback(&debit), build_credit(&debit, STAKE)] {
            call.transaction_id += &call.kind.to_string();
            let label = format!("a {} of a closed debit, with a new id,", call.kind);
            self.expect_rejection(&label, WalletCode::Refused, self.send(&call)).await?;
        }
        Ok(())
    }

    async fn check_early_rollback(&self) -> CheckResult {
        let debit = self.build_debit("late");
        self.expect_success("a rollback of an unknown debit", &build_rollback(&debit), 0).await?;
        self.expect_rejection(
            "a debit after its rollback",
            WalletCode::RolledBack,
            self.send(&debit),
        )
        .await
    }

    async fn check_unknown_player(&self) -> CheckResult {
        let holder =
            AccountHolder { player_id: format!("nobody-{}", self.run_id), ..self.holder.clone() };
        let debit = WalletTransaction { holder, ..self.build_debit("nobody") };
        self.expect_rejection("a debit for nobody", WalletCode::UnknownPlayer, self.send(&debit))
            .await
    }
}

fn build_closing_call(debit: &WalletTransaction, kind: WalletCallKind) -> WalletTransaction {
    let transaction_id = format!("{}{CLOSING_SUFFIX}", debit.transaction_id);
    WalletTransaction {
        transaction_id,
        kind,
        debit_id: Some(debit.transaction_id.clone()),
        ..debit.clone()
    }
}

fn build_credit(debit: &WalletTransaction, amount: u32) -> WalletTransaction {
    WalletTransaction {
        amount: amount.into(),
        bet_id: Some(0),
        ..build_closing_call(debit, WalletCallKind::Credit)
    }
}

fn build_rollback(debit: &WalletTransaction) -> WalletTransaction {
    build_closing_call(debit, WalletCallKind::Rollback)
}
