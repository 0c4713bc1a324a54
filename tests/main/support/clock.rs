//! A server whose wall clock a test can step, through libfaketime.

use std::process::Command;

use super::environment::TestEnvironment;
use super::server::Server;

impl TestEnvironment {
    /// Starts a server whose wall clock is `offset_seconds` ahead. Its monotonic clock is real.
    pub fn start_server_with_clock_offset(&self, offset_seconds: i64) -> Server {
        let mut faketime = Command::new("faketime");
        let library = faketime.args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output().unwrap();
        self.set_clock_offset(offset_seconds);
        let mut command = self.serve_command();
        command.env("LD_PRELOAD", String::from_utf8(library.stdout).unwrap().trim());
        command.env("FAKETIME_TIMESTAMP_FILE", self.path("clock"));
        command.envs([("FAKETIME_NO_CACHE", "1"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]);
        Server::start(command, &self.path("log"))
    }

    /// Steps the wall clock of a server from [`Self::start_server_with_clock_offset`].
    pub fn set_clock_offset(&self, offset_seconds: i64) {
        // A rename is atomic, so the server never reads an empty file.
        let next = self.write_file("clock.next", format!("{offset_seconds:+}"));
        std::fs::rename(next, self.path("clock")).unwrap();
    }
}
