//! `completions`: prints a shell's completion script.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "crash-server", &mut script);
    super::output::print(&script)?;
    Ok(ExitCode::SUCCESS)
}
