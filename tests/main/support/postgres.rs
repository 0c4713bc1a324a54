//! Real PostgreSQL servers on loopback, each in a temporary directory.

use std::fs;
use std::io::Write;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use super::fault_proxy::{Framing, ProxyTarget};
use super::server::send_signal;
use super::wait::wait_until;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

/// The tests kill processes and not the kernel, so `fsync` would change nothing.
const SETTINGS: &str = "
    listen_addresses = '127.0.0.1'
    unix_socket_directories = ''
    fsync = off
    shared_buffers = 16MB
    dynamic_shared_memory_type = mmap
    wal_keep_size = 64MB
    wal_retrieve_retry_interval = 100ms
";

static BINARY_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Command::new("pg_config").arg("--bindir").output().ok();
    let configured = output.map(|output| String::from_utf8_lossy(&output.stdout).trim().into());
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut candidates =
        configured.into_iter().chain(versions.map(|entry| entry.path().join("bin")));
    candidates.find(|path: &PathBuf| path.join("initdb").exists()).expect("PostgreSQL is installed")
});

/// A URL that lists `addresses`. It has no query.
pub fn build_postgres_url(addresses: &[&str]) -> String {
    format!("postgresql://postgres@{}/postgres", addresses.join(","))
}

/// Dropping it stops the server and deletes its data.
pub struct PostgresServer {
    root: tempfile::TempDir,
    postmaster: Option<Child>,
    /// Keeps other tests from choosing the same port number while the server is stopped.
    reservation: UdpSocket,
    pub address: String,
}

impl PostgresServer {
    pub fn start_primary() -> Self {
        let mut server = Self::initialize("");
        server.start();
        server
    }

    /// A primary and its synchronous standby. After a promotion, commits wait for a new standby.
    pub fn start_with_standby() -> [Self; 2] {
        let mut primary = Self::initialize("synchronous_standby_names = '*'");
        primary.start();
        let mut standby = Self::allocate();
        standby.follow_primary(&primary);
        [primary, standby]
    }

    /// Refuses connections without TLS. Returns the PEM file of the authority that signed its
    /// certificate for 127.0.0.1.
    pub fn start_with_tls() -> (Self, PathBuf) {
        let mut server = Self::initialize("ssl = on");
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        for options in [
            "-subj /CN=authority -keyout ca.key -out ca.pem",
            "-subj /CN=postgres -keyout data/server.key -out data/server.crt -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        ] {
            server.run_program(Path::new("openssl"), &format!("{request} {options}"));
        }
        fs::write(server.path("data/pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust").unwrap();
        server.start();
        let ca_file = server.path("ca.pem");
        (server, ca_file)
    }

    fn allocate() -> Self {
        let root = tempfile::tempdir().unwrap();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(root.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        // Below the ephemeral range, so that no outgoing connection takes the port.
        let reserve_port = |port: u16| {
            let reservation = UdpSocket::bind(("127.0.0.1", port)).ok()?;
            TcpListener::bind(("127.0.0.1", port)).ok().map(|_| reservation)
        };
        let reservation = (fastrand::u16(20_000..30_000)..32_000).find_map(reserve_port).unwrap();
        let address = reservation.local_addr().unwrap().to_string();
        Self { root, postmaster: None, reservation, address }
    }

    fn initialize(extra_settings: &str) -> Self {
        let server = Self::allocate();
        let options = "-D data -U postgres -A trust -E UTF8 --no-locale --no-sync --wal-segsize 1";
        server.run_program(&BINARY_DIRECTORY.join("initdb"), options);
        let file = fs::File::options().append(true).open(server.path("data/postgresql.conf"));
        writeln!(file.unwrap(), "{SETTINGS}{extra_settings}").unwrap();
        server
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn url(&self) -> String {
        build_postgres_url(&[&self.address])
    }

    fn create_command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root.path()).env("HOME", self.root.path()).stdin(Stdio::null());
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    #[track_caller]
    fn run_program(&self, program: &Path, options: &str) {
        let output =
            self.create_command(program).args(options.split_whitespace()).output().unwrap();
        assert!(output.status.success(), "{program:?}: {output:?}");
    }

    /// Starts the stopped server on its old port, and waits until it accepts connections.
    pub fn start(&mut self) {
        assert!(self.postmaster.is_none(), "the server is running");
        let (log, pid_file) = (self.path("log"), self.path("data/postmaster.pid"));
        let port = self.reservation.local_addr().unwrap().port().to_string();
        let mut command = self.create_command(&BINARY_DIRECTORY.join("postgres"));
        command.args(["-D", "data", "-p", &port]).stdout(Stdio::null());
        command.stderr(fs::File::options().create(true).append(true).open(&log).unwrap());
        let postmaster = self.postmaster.insert(command.spawn().unwrap());
        wait_until("PostgreSQL to accept connections", || {
            let has_exited = postmaster.try_wait().unwrap().is_some();
            assert!(!has_exited, "{}", fs::read_to_string(&log).unwrap());
            fs::read_to_string(&pid_file).ok()?.contains("\nready").then_some(())
        });
    }

    /// An immediate shutdown: the next start recovers from the WAL.
    pub fn stop(&mut self) {
        if let Some(mut postmaster) = self.postmaster.take()
            && postmaster.try_wait().unwrap().is_none()
        {
            send_signal(postmaster.id(), "QUIT");
            postmaster.wait().unwrap();
        }
    }

    /// `kill -9` of every process that serves clients or writes data. The postmaster does neither,
    /// and exits by itself, because it would otherwise leak its shared memory segment.
    pub fn kill(&mut self) {
        let mut postmaster = self.postmaster.take().expect("the server is running");
        let pid = postmaster.id();
        send_signal(pid, "STOP");
        for child in list_child_processes(pid) {
            send_signal(child, "KILL");
        }
        send_signal(pid, "QUIT");
        send_signal(pid, "CONT");
        postmaster.wait().unwrap();
    }

    /// Makes a standby the primary.
    pub fn promote(&self) {
        assert_eq!(self.query("SELECT pg_promote()"), "t");
    }

    /// Replaces the stopped server's data with a copy of `primary`, and starts it as its standby.
    pub fn follow_primary(&mut self, primary: &Self) {
        let _ = fs::remove_dir_all(self.path("data"));
        let options = format!("-D data -R --checkpoint fast --no-sync -d {}", primary.url());
        self.run_program(&BINARY_DIRECTORY.join("pg_basebackup"), &options);
        self.start();
        wait_until("the standby to stream", || {
            let sql = "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming' AND sync_state = 'sync'";
            (primary.query(sql) == "1").then_some(())
        });
    }

    /// The rows as `psql` prints them: one a line, with `|` between the values.
    #[track_caller]
    pub fn query(&self, sql: &str) -> String {
        let mut psql = self.create_command(&BINARY_DIRECTORY.join("psql"));
        let output = psql.args(["-XAtq", "-d", &self.url(), "-c", sql]).output().unwrap();
        assert!(output.status.success(), "{sql}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }
}

fn list_child_processes(parent: u32) -> Vec<u32> {
    let read_child = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        status.contains(&format!("\nPPid:\t{parent}\n")).then_some(pid)
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(read_child).collect()
}

impl Drop for PostgresServer {
    fn drop(&mut self) {
        self.stop();
    }
}

impl From<&PostgresServer> for ProxyTarget {
    fn from(server: &PostgresServer) -> Self {
        Self {
            address: server.address.clone(),
            framing: Framing::Stream,
            build_url: |address| build_postgres_url(&[address]),
        }
    }
}
