//! Real NATS servers on loopback, and nodes that use them.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::environment::TestEnvironment;
use super::fault_proxy::{Framing, ProxyTarget};
use super::server::{Server, send_signal};
use super::wait::wait_until;

/// Dropping it is `kill -9`.
pub struct NatsServer {
    child: Child,
    pub url: String,
    pub route: String,
}

impl NatsServer {
    pub fn command() -> Command {
        let mut command = Command::new("nats-server");
        // Debian keeps it in /usr/sbin.
        command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
        command
    }

    pub fn start_standalone() -> Self {
        Self::start(Self::command().args(["--addr", "127.0.0.1", "--port", "-1"]))
    }

    /// One more node of a cluster.
    pub fn start_clustered(others: &[Self]) -> Self {
        let mut command = Self::command();
        command.args(["--addr", "127.0.0.1", "--port", "-1", "--cluster_name", "test"]);
        command.args(["--cluster", "nats://127.0.0.1:-1"]);
        if !others.is_empty() {
            let routes: Vec<_> = others.iter().map(|other| other.route.as_str()).collect();
            command.args(["--routes", &routes.join(",")]);
        }
        Self::start(&mut command)
    }

    pub fn start(command: &mut Command) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let log = tempfile::NamedTempFile::new().unwrap();
        command.arg("--ports_file_dir").arg(directory.path()).stdin(Stdio::null());
        let child =
            command.stderr(log.reopen().unwrap()).spawn().expect("nats-server is installed");
        let mut nats = Self { child, url: String::new(), route: String::new() };
        let ports: Value = wait_until("NATS to listen", || {
            let ended = nats.child.try_wait().unwrap().is_some();
            assert!(!ended, "{}", std::fs::read_to_string(log.path()).unwrap());
            let file = std::fs::read_dir(directory.path()).unwrap().next()?.unwrap().path();
            serde_json::from_slice(&std::fs::read(file).ok()?).ok()
        });
        let first = |kind: &str| ports[kind][0].as_str().unwrap_or_default().to_owned();
        (nats.url, nats.route) = (first("nats"), first("cluster").replace("tls:", "nats:"));
        nats
    }

    /// It says no more, and closes no connection.
    pub fn suspend(&self) {
        send_signal(self.child.id(), "STOP");
    }
}

impl Drop for NatsServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl From<&NatsServer> for ProxyTarget {
    fn from(nats: &NatsServer) -> Self {
        Self {
            address: nats.url.replace("nats://", ""),
            framing: Framing::Messages(read_frame),
            build_url: |address| format!("nats://{address}"),
        }
    }
}

/// A message is `PUB` or `MSG`, the subject, and the payload on the next lines.
fn read_frame(from: &mut BufReader<TcpStream>) -> Option<(Vec<u8>, bool)> {
    let mut line = String::new();
    from.read_line(&mut line).ok().filter(|&byte_count| byte_count > 0)?;
    let mut frame = line.clone().into_bytes();
    let is_message = ["PUB ", "MSG ", "HMSG "].iter().any(|verb| line.starts_with(verb));
    if is_message {
        let length: u64 = line.split_whitespace().last()?.parse().ok()?;
        from.by_ref().take(length + 2).read_to_end(&mut frame).ok()?;
    }
    Some((frame, is_message))
}

impl TestEnvironment {
    /// `options` start with the NATS URL.
    pub fn start_engine(&self, options: &str) -> Server {
        let mut command = self.serve_command();
        command.arg("--nats").args(options.split(' '));
        Server::start(command, &self.path("log"))
    }

    /// A gateway with no settings, in an empty folder. `options` start with the NATS URL.
    pub fn start_gateway(&self, options: &str) -> Server {
        std::fs::create_dir_all(self.path("gateway")).unwrap();
        let mut command = super::command::create_command();
        command.args(["gateway", "--json", "--listen", "127.0.0.1:0", "--nats"]);
        command.args(options.split(' ')).current_dir(self.path("gateway"));
        Server::start(command, &self.path("log"))
    }

    /// The same, once it has reached its engine.
    pub fn start_ready_gateway(&self, options: &str) -> Server {
        let gateway = self.start_gateway(options);
        wait_until("the gateway to take sockets", || gateway.try_handshake().ok());
        gateway
    }
}

impl Server {
    /// Opens a socket and closes it, or returns the status of the refusal.
    pub fn try_handshake(&self) -> Result<(), u16> {
        use tokio_tungstenite::tungstenite::{self, Error};
        match tungstenite::connect(format!("{}/ws", self.url.replace("http", "ws"))) {
            Ok(_) => Ok(()),
            Err(Error::Http(response)) => Err(response.status().as_u16()),
            Err(_) => Err(0),
        }
    }
}
