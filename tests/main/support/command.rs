//! Runs the binary under test to completion.

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

/// A command for the binary under test: the path in `CRASH_SERVER`, or else Cargo's build.
pub fn create_command() -> Command {
    let path = std::env::var_os("CRASH_SERVER");
    let mut command =
        Command::new(path.unwrap_or_else(|| env!("CARGO_BIN_EXE_crash-server").into()));
    // No test needs the system's CA certificates, and parsing them is most of a debug build's start.
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/unused-root.pem");
    command.env("SSL_CERT_FILE", root).env_remove("SSL_CERT_DIR");
    command
}

#[derive(Debug, PartialEq)]
pub struct CommandOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    /// Each line of standard output.
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn assert_rejected(&self, cause: &str) {
        assert!(self.code == 2 && self.stderr.contains(cause), "expected {cause:?} in {self:?}");
    }
}

/// `args` are split at spaces.
pub fn run_cli(args: &str, input: impl AsRef<[u8]>) -> CommandOutput {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).unwrap();
    stdin.rewind().unwrap();
    let mut command = create_command();
    let output = command.args(args.split_whitespace()).stdin(stdin).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let code = output.status.code().unwrap();
    CommandOutput { code, stdout: text(output.stdout), stderr: text(output.stderr) }
}
