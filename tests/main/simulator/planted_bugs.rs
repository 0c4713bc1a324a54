//! `tests/planted-bugs` is too slow for every run, but its patches must keep matching the sources.

use std::process::Command;

#[test]
fn every_planted_bug_applies_to_the_sources() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/planted-bugs");
    let output = Command::new(script).arg("--check").output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{stdout}{}", String::from_utf8_lossy(&output.stderr));
    assert!(stdout.lines().any(|line| line.starts_with("applies")), "{stdout}");
}
