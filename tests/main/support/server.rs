//! A running server process and its public HTTP API.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use serde_json::Value;

use super::client::Client;
use super::command::run_cli;
use super::wait::wait_until;

pub fn send_signal(pid: u32, name: &str) {
    let kill = format!("kill -{name} {pid}");
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    if name == "STOP" {
        // `kill` returns before the signal is delivered, and until then the process answers requests.
        wait_until("all threads to stop", || are_all_threads_stopped(pid).then_some(()));
    }
}

/// Always true where there is no `/proc`.
fn are_all_threads_stopped(pid: u32) -> bool {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("status")).ok())
        .all(|status| status.contains("State:\tT"))
}

/// Dropping it is `kill -9`.
pub struct Server {
    child: Child,
    pub url: String,
    pub admin_url: Option<String>,
    pub http: reqwest::blocking::Client,
}

impl Server {
    /// `command` prints `{"url": ...}` once it listens.
    pub fn start(mut command: Command, log: &Path) -> Self {
        let log_file = std::fs::File::options().create(true).append(true).open(log).unwrap();
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log_file).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let started: Value = serde_json::from_str(&line).unwrap_or_default();
        assert!(
            started["url"].is_string(),
            "the server did not start: {}",
            std::fs::read_to_string(log).unwrap()
        );
        let http = reqwest::blocking::ClientBuilder::from(
            crash_server::https::client().tls_certs_only([]),
        );
        Self {
            child,
            url: started["url"].as_str().unwrap().into(),
            admin_url: started["adminUrl"].as_str().map(Into::into),
            http: http.no_proxy().build().unwrap(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal by name, such as `TERM`.
    pub fn send_signal(&self, name: &str) {
        send_signal(self.pid(), name);
    }

    /// Changes a soft limit of the running process.
    #[cfg(target_os = "linux")]
    pub fn set_resource_limit(&self, resource: rlimit::Resource, soft: u64) {
        let hard = resource.get_hard().unwrap();
        let limits = Some((soft.min(hard), hard));
        rlimit::prlimit(self.pid().cast_signed(), resource, limits, None).unwrap();
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until("the server to exit", || self.child.try_wait().unwrap())
    }

    /// The status and the JSON of a request, with a bearer token if there is one.
    pub fn request(
        &self,
        method: &str,
        path: &str,
        token: Option<&str>,
        body: Option<&Value>,
    ) -> (u16, Value) {
        self.request_url(method, &format!("{}{path}", self.url), token, body)
    }

    pub fn request_url(
        &self,
        method: &str,
        url: &str,
        token: Option<&str>,
        body: Option<&Value>,
    ) -> (u16, Value) {
        let mut request = self.http.request(method.parse().unwrap(), url);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().unwrap();
        (response.status().as_u16(), response.json().unwrap())
    }

    #[track_caller]
    fn expect_ok(&self, method: &str, path: &str, token: Option<&str>) -> Value {
        let (status, body) = self.request(method, path, token, None);
        assert_eq!(status, 200, "{method} {path}: {body}");
        body
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.expect_ok("GET", path, None)
    }

    #[track_caller]
    pub fn get_as(&self, token: &str, path: &str) -> Value {
        self.expect_ok("GET", path, Some(token))
    }

    #[track_caller]
    pub fn get_balance(&self, token: &str) -> u64 {
        self.get_as(token, "/api/me")["balance"].as_u64().unwrap()
    }

    /// A new guest's token.
    pub fn create_guest(&self) -> String {
        self.expect_ok("POST", "/api/guests", None)["token"].as_str().unwrap().into()
    }

    pub fn connect_viewer(&self) -> Client {
        Client::connect(&self.url, "")
    }

    pub fn sign_in(&self, token: &str) -> Client {
        let mut client = self.connect_viewer();
        client.sign_in(token);
        client
    }

    /// A new guest, signed in.
    pub fn connect_guest(&self) -> Client {
        self.sign_in(&self.create_guest())
    }

    /// Waits until a round is closed, and returns its record.
    pub fn wait_for_record(&self, round: u64) -> Value {
        wait_until("a round to close", || {
            Some(self.request("GET", &format!("/api/rounds/{round}"), None, None))
                .filter(|reply| reply.0 == 200)
        })
        .1
    }

    /// Like [`Self::run_audit`], with `--trust-key` for each key that a restore introduced.
    #[track_caller]
    pub fn run_audit_after_restore(&self) -> Value {
        let notices = self.get("/api/notices")["notices"].as_array().unwrap().clone();
        let options: String = (notices.array_windows())
            .filter(|[previous, notice]| notice["seal"]["signer"] != previous["key"])
            .map(|[_, notice]| format!(" --trust-key {}", notice["key"].as_str().unwrap()))
            .collect();
        let output = run_cli(&format!("audit {} --json{options}", self.url), "");
        assert_eq!(output.code, 0, "{output:?}");
        output.json_lines().remove(0)
    }

    /// The whole history passes `audit`. Returns the report.
    #[track_caller]
    pub fn run_audit(&self) -> Value {
        let output = run_cli(&format!("audit {} --json", self.url), "");
        assert_eq!(output.code, 0, "{output:?}");
        output.json_lines().remove(0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
