//! Every command, on 1,000 rounds with a million bets.

use std::fs::{self, File};
use std::process::Command;

use anyhow::Result;

use crate::environment::Environment;
use crate::process::{self, run_command_with};
use crate::report::Row;
use crate::round_driver::{RoundSetup, SECOND, ServerKind};

/// In order, with the file that takes the output. They run beside the server, in its directory.
const COMMANDS: &[(&str, &str)] = &[
    ("export --data data", "rounds.jsonl"),
    ("export --full --data data", "full.jsonl"),
    ("audit full.jsonl", "output"),
    ("audit URL", "output"),
    ("verify record.json", "output"),
    ("verify rounds.jsonl", "output"),
    ("check --data data", "output"),
    ("backup backup.sqlite --data data", "output"),
    ("restore backup.sqlite --data restored", "output"),
    ("check-config settings.toml", "output"),
    ("completions bash", "output"),
    ("rotate-key --data data", "output"),
    ("init-chain --salt-source lottery --data data", "output"),
    ("set-salt --value 7 --data data", "output"),
    ("confirm-current --data data", "output"),
    ("retire-chain --data data", "output"),
    ("declare-stale --data data", "output"),
    ("move request --data copy", "output"),
];
/// Other scenarios time the first three. The others read no stored data.
const EXCLUDED_COMMANDS: &[&str] =
    &["serve", "gateway", "verify-chain", "mint-token", "wallet-test", "help"];

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let setup =
        RoundSetup { betting: SECOND * 600, ..RoundSetup::new(env, ServerKind::Product, 0) };
    let (server, deployment) = setup.start_server(env)?;
    fs::write(
        deployment.path("record.json"),
        env.http.get(server.build_url("/api/rounds/1")).send()?.text()?,
    )?;
    process::run_command(
        Command::new("cp").arg("-a").arg(deployment.data_directory()).arg(deployment.path("copy")),
    )?;
    let help = process::run_command(Command::new(&env.server).arg("--help"))?.stdout;
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let available: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    for name in available.iter().filter(|name| !EXCLUDED_COMMANDS.contains(name)) {
        if !COMMANDS.iter().any(|(line, _)| line.split(' ').next() == Some(name)) {
            eprintln!("  `{name}` is not timed: add it to COMMANDS");
        }
    }
    let mut rows = Vec::new();
    for &(line, output_file) in COMMANDS {
        let mut command = env.command_on_all_cores(&env.server);
        command
            .args(line.replace("URL", &server.build_url("")).split(' '))
            .current_dir(deployment.path(""));
        let output = run_command_with(
            &mut command,
            File::create(deployment.path(output_file))?.into(),
            &[0],
        )?;
        let label = format!("`{}`", line.split(" --data").next().unwrap_or(line));
        rows.push(Row::new(label, output.seconds * 1000.0, " ms"));
    }
    Ok(rows)
}
