//! A seamless wallet on loopback, written from the docs. It can inject faults and violate rules.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Json, Router};
use crash_server::clock::unix_ms;
use crash_server::fair::hash::hmac_sha256;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use super::platform::LAUNCH_SECRET;
use super::wait::wait_until;

pub const OPENING_BALANCE: i64 = 100_000;

/// The fault injected into one call.
#[derive(Clone, Copy, PartialEq)]
pub enum WalletFault {
    None,
    /// An error before it is applied.
    ErrorBeforeApply,
    /// Applied, but answered with an error.
    ErrorAfterApply,
    /// Applied only after this many milliseconds, even if the caller has given up.
    Delay(u64),
    /// Delivered twice.
    Duplicate,
    /// Not applied until the fault is changed.
    Hang,
    Reject(&'static str),
}

/// The wallet's persistent state, and the injected faults.
pub struct WalletState {
    pub balances: HashMap<String, i64>,
    /// The calls that were applied, oldest first.
    pub applied: Vec<Value>,
    pub received_calls: Vec<Value>,
    index: CallIndex,
    rolled_back_debits: HashSet<String>,
    /// The name of a `wallet-test` rule to violate.
    pub violated_rule: &'static str,
    /// Chooses the fault from the call's name and body.
    pub fault: FaultSelector,
}

/// Positions in `applied`, so that a long test's calls take constant time.
#[derive(Default)]
struct CallIndex {
    by_transaction_id: HashMap<String, usize>,
    by_debit_id: HashMap<String, Vec<usize>>,
    call_count: usize,
}

type FaultSelector = Box<dyn FnMut(&str, &Value) -> WalletFault + Send>;

pub struct MockWallet {
    state: Arc<Mutex<WalletState>>,
    /// Kept across a crash, so that no other test can take the port.
    port: std::net::TcpListener,
    runtime: Option<tokio::runtime::Runtime>,
}

impl MockWallet {
    pub fn start(players: &[&str]) -> Self {
        let state = WalletState {
            balances: players.iter().map(|&player| (player.into(), OPENING_BALANCE)).collect(),
            applied: Vec::new(),
            received_calls: Vec::new(),
            index: CallIndex::default(),
            rolled_back_debits: HashSet::new(),
            violated_rule: "",
            fault: Box::new(|_, _| WalletFault::None),
        };
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        port.set_nonblocking(true).unwrap();
        let mut wallet = Self { state: Arc::new(Mutex::new(state)), port, runtime: None };
        wallet.restart();
        wallet
    }

    /// Closes every connection and drops every call in progress, as `kill -9` does.
    pub fn crash(&mut self) {
        self.runtime = None;
    }

    pub fn restart(&mut self) {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let routes = Router::new().fallback(handle_call).with_state(self.state.clone());
        let port = self.port.try_clone().unwrap();
        runtime.spawn(async move {
            axum::serve(tokio::net::TcpListener::from_std(port).unwrap(), routes).await
        });
        self.runtime = Some(runtime);
    }

    pub fn settings(&self, timeout_ms: u64) -> String {
        let url = format!("http://{}/wallet/", self.port.local_addr().unwrap());
        format!("[wallet]\nurl = '{url}'\nsecret_file = 'token.key'\ntimeout_ms = {timeout_ms}\n")
    }

    pub fn state(&self) -> MutexGuard<'_, WalletState> {
        self.state.lock()
    }

    /// Sets the fault for one kind of call, and clears it for the others.
    pub fn set_fault(&self, call: &'static str, fault: WalletFault) {
        self.state().fault =
            Box::new(move |name, _| if name == call { fault } else { WalletFault::None });
    }

    /// Waits until `count` calls of this `kind` have arrived, whether or not they were applied.
    #[track_caller]
    pub fn wait_for_calls(&self, kind: &str, count: usize) {
        wait_until(&format!("{count} {kind} calls"), || {
            let state = self.state();
            (state.received_calls.iter().filter(|call| call["kind"] == kind).count() >= count)
                .then_some(())
        });
    }

    /// Each applied call, as `kind amount`.
    pub fn get_call_log(&self) -> Vec<String> {
        let format_call =
            |call: &Value| format!("{} {}", call["kind"].as_str().unwrap(), call["amount"]);
        self.state().applied.iter().map(format_call).collect()
    }
}

async fn handle_call(
    State(state): State<Arc<Mutex<WalletState>>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, Json<Value>) {
    let name = uri.path().strip_prefix("/wallet/").unwrap().to_owned();
    let header = |name| headers[name].to_str().unwrap();
    let signature = hmac_sha256(
        LAUNCH_SECRET.as_bytes(),
        format!("{}\n{}\n{body}", header("x-timestamp"), uri.path()).as_bytes(),
    );
    let (violated_rule, age) =
        (state.lock().violated_rule, unix_ms().abs_diff(header("x-timestamp").parse().unwrap()));
    let is_authentic = (violated_rule == "signature"
        || signature.to_string() == header("x-signature"))
        && (violated_rule == "timestamp" || age < 300_000);
    let call: Value = serde_json::from_str(&body).unwrap();
    state.lock().received_calls.push(call.clone());
    let handled = tokio::spawn(async move {
        let get_fault = || (state.lock().fault)(&name, &call);
        let mut fault =
            if is_authentic { get_fault() } else { WalletFault::Reject("bad_signature") };
        while fault == WalletFault::Hang {
            tokio::time::sleep(Duration::from_millis(10)).await;
            fault = get_fault();
        }
        let is_new = state.lock().find_call(&call["transactionId"]).is_none();
        match fault {
            WalletFault::ErrorBeforeApply => return None,
            WalletFault::Reject(code) => return Some(Err(code)),
            WalletFault::Delay(ms) => tokio::time::sleep(Duration::from_millis(ms)).await,
            WalletFault::Duplicate => drop(state.lock().apply(&name, &call)),
            _ => {}
        }
        if violated_rule == "concurrent-repeat" && is_new {
            let mut state = state.lock();
            state.applied.retain(|other| *other != call);
            state.index = CallIndex::default();
        }
        let response = state.lock().apply(&name, &call);
        (fault != WalletFault::ErrorAfterApply).then_some(response)
    });
    match handled.await.ok().flatten() {
        Some(Ok(balance)) => (StatusCode::OK, Json(json!({ "balance": balance }))),
        Some(Err(code)) => (StatusCode::CONFLICT, Json(json!({ "code": code }))),
        None => (StatusCode::BAD_GATEWAY, Json(json!("try later"))),
    }
}

impl WalletState {
    /// First indexes the calls that were appended to `applied`, also by a test.
    fn find_call(&mut self, transaction_id: &Value) -> Option<&Value> {
        let CallIndex { by_transaction_id, by_debit_id, call_count } = &mut self.index;
        for (position, call) in self.applied.iter().enumerate().skip(*call_count) {
            by_transaction_id.entry(call["transactionId"].to_string()).or_insert(position);
            by_debit_id.entry(call["debitId"].to_string()).or_default().push(position);
        }
        *call_count = self.applied.len();
        by_transaction_id.get(&transaction_id.to_string()).map(|&position| &self.applied[position])
    }

    fn apply(&mut self, name: &str, call: &Value) -> Result<i64, &'static str> {
        let (player, violated_rule) = (call["playerId"].as_str().unwrap(), self.violated_rule);
        if violated_rule == "unknown-player" {
            self.balances.entry(player.into()).or_insert(OPENING_BALANCE);
        }
        let balance = *self.balances.get(player).ok_or("unknown_player")?;
        match self.find_call(&call["transactionId"]) {
            Some(first) if first != call && violated_rule != "id-reused" => {
                return Err("id_reused");
            }
            Some(_) if violated_rule != "repeat" || name != "credit" => return Ok(balance),
            _ if name == "balance" => return Ok(balance),
            _ => {}
        }
        let (amount, debit_known) =
            (call["amount"].as_i64().unwrap(), self.find_call(&call["debitId"]).is_some());
        let closings = self.index.by_debit_id.get(&call["debitId"].to_string());
        let is_closed_by_another_call = name != "debit"
            && closings.into_iter().flatten().any(|&position| self.applied[position] != *call);
        let change = match name {
            "credit" | "rollback"
                if violated_rule != "closed-once" && is_closed_by_another_call =>
            {
                return Err("refused");
            }
            "debit" if self.rolled_back_debits.contains(&call["transactionId"].to_string()) => {
                return Err("rolled_back");
            }
            "debit" if amount > balance && violated_rule == "insufficient-funds" => -balance,
            "debit" if amount > balance => return Err("insufficient_funds"),
            "debit" => -amount,
            "credit" if amount == 0 && violated_rule == "zero-credit" => return Err("refused"),
            "credit" if !debit_known => return Err("not_found"),
            "credit" => amount,
            _ if !debit_known && violated_rule == "early-rollback" => return Err("not_found"),
            _ if violated_rule == "rollback" && debit_known => 0,
            _ => {
                amount
                    * i64::from(
                        self.rolled_back_debits.insert(call["debitId"].to_string()) && debit_known,
                    )
            }
        };
        self.applied.push(call.clone());
        self.balances.insert(player.into(), balance + change);
        Ok(if violated_rule == "amounts" { balance } else { balance + change })
    }
}
