//! `audit`: checks the history of a server, or an export of it.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use super::input::{self, Identity};
use super::output::{Output, create_progress_bar, to_exit_code};
use crate::audit::server_source::ServerSource;
use crate::audit::{
    AuditOptions, AuditReport, Auditor, ClientEvidence, ObservationState, file_source, follow, html,
};
use crate::fair::hash::Hash;
use crate::fair::signing::PublicKey;
use crate::fair::status::Status;

#[derive(clap::Args)]
pub struct Args {
    /// A server's URL, a file from `export`, or - for standard input
    #[arg(value_name = "URL|FILE")]
    source: String,
    /// A terminating hash or a game hash from another source; the links must reach it
    #[arg(long, value_name = "HASH")]
    anchor: Option<Hash>,
    /// A public key that you obtained from the operator; required for a signing key that no earlier
    /// key announced, as after a restore. Repeatable
    #[arg(long = "trust-key", value_name = "KEY")]
    trusted_keys: Vec<PublicKey>,
    /// Receipts, or a log of the server's messages, to check against the record
    #[arg(long, value_name = "FILE")]
    receipts: Option<PathBuf>,
    /// A co-signer's URL; the history must agree with its key and its public log. Repeatable
    #[arg(long = "cosigner", value_name = "URL")]
    cosigners: Vec<String>,
    /// Keep polling the server, until a fault or Ctrl-C
    #[arg(long)]
    follow: bool,
    /// Store what the server served and when, and compare it on later runs
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Also write the report as one HTML page with plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    args.check_distinct_files()?;
    let mut auditor = Auditor::new(AuditOptions {
        anchor: args.anchor,
        trusted_keys: args.trusted_keys.clone(),
        client_evidence: args.read_client_evidence()?,
        refetch_missing_bets: args.follow,
    });
    let scheme = args.source.split_once("://").map(|(scheme, _)| scheme.to_lowercase());
    if matches!(scheme.as_deref(), Some("http" | "https")) {
        tokio::runtime::Runtime::new()?.block_on(args.audit_server(&mut auditor))?;
    } else {
        ensure!(!args.follow && args.state.is_none(), "--follow and --state need a server's URL");
        match args.cosigners.is_empty() {
            true => args.audit_file(&mut auditor)?,
            false => tokio::runtime::Runtime::new()?.block_on(async {
                args.add_cosigners(&mut auditor).await?;
                args.audit_file(&mut auditor)?;
                auditor.update_cosigner_logs().await;
                anyhow::Ok(())
            })?,
        }
    }
    let report = auditor.build_report();
    // A failure to write one form of the report must not suppress the other.
    let html_result = args.write_html_report(&report);
    output.print_result(&report, || report.to_string())?;
    html_result?;
    Ok(to_exit_code(report.status))
}

impl Args {
    fn check_distinct_files(&self) -> Result<()> {
        let mut used_files = vec![
            ("the history", Identity::of_input(self.source.as_ref())),
            ("--receipts", self.receipts.as_deref().and_then(Identity::of_input)),
        ];
        for (option, path) in [("--state", &self.state), ("--report", &self.report)] {
            let output_file = path.as_deref().and_then(Identity::of);
            if let Some((other, _)) =
                used_files.iter().find(|(_, file)| file.is_some() && *file == output_file)
            {
                bail!("{option} names the same file as {other}, and would overwrite it");
            }
            used_files.push((option, output_file));
        }
        Ok(())
    }

    fn read_client_evidence(&self) -> Result<ClientEvidence> {
        let Some(path) = &self.receipts else { return Ok(ClientEvidence::default()) };
        ClientEvidence::from_reader(input::open(path)?)
            .with_context(|| format!("cannot read {}", path.display()))
    }

    async fn add_cosigners(&self, auditor: &mut Auditor) -> Result<()> {
        for url in &self.cosigners {
            auditor.add_cosigner(url).await.context("cannot read the co-signer of --cosigner")?;
        }
        Ok(())
    }

    fn audit_file(&self, auditor: &mut Auditor) -> Result<()> {
        let progress_bar = create_progress_bar("rounds", None);
        let input = input::open(self.source.as_ref())
            .context("expected a file, or an address that starts with http:// or https://")?;
        file_source::audit_file(input, auditor, |round_count| {
            progress_bar.set_position(round_count)
        })
        .with_context(|| format!("cannot read {}", self.source))
    }

    async fn audit_server(&self, auditor: &mut Auditor) -> Result<()> {
        let source = ServerSource::new(&self.source)?;
        let mut state = self.load_state()?;
        self.add_cosigners(auditor).await?;
        let progress_bar = create_progress_bar("rounds", None);
        let on_progress = |round_count| progress_bar.set_position(round_count);
        match self.follow {
            true => source.audit_new_rounds(auditor, &mut state, on_progress).await?,
            false => source.audit_history(auditor, &mut state, on_progress).await?,
        }
        drop(progress_bar);
        // After a fault the state file is evidence, so it is not overwritten.
        if auditor.build_report().status == Status::Mismatch {
            return Ok(());
        }
        match self.follow {
            true => self.follow_server(&source, auditor, &mut state).await,
            false => self.save_state(auditor, &state),
        }
    }

    async fn follow_server(
        &self,
        source: &ServerSource,
        auditor: &mut Auditor,
        state: &mut ObservationState,
    ) -> Result<()> {
        let mut shutdown_requests = super::signals::subscribe_to_stop_signals()?;
        let shutdown = async { shutdown_requests.recv().await.unwrap_or_default() };
        let mut previous_line = String::new();
        let mut on_poll = |auditor: &Auditor, state: &ObservationState, result: Result<(), _>| {
            let line = match result {
                Ok(()) => format_follow_status(auditor),
                Err(error) => format!("retrying: {error}"),
            };
            self.save_state(auditor, state)?;
            if line != previous_line {
                self.write_html_report(&auditor.build_report())?;
                writeln!(io::stderr(), "{line}")?;
                previous_line = line;
            }
            Ok(())
        };
        on_poll(auditor, state, Ok(()))?;
        follow::follow_server(source, auditor, state, shutdown, on_poll).await
    }

    fn load_state(&self) -> Result<ObservationState> {
        let Some(path) = &self.state else { return Ok(ObservationState::default()) };
        ObservationState::load_file(path)
            .with_context(|| format!("cannot read the state in {}", path.display()))
    }

    /// Saves nothing while a key is untrusted. A stored forgery would make the real server's history
    /// look rewritten.
    fn save_state(&self, auditor: &Auditor, state: &ObservationState) -> Result<()> {
        match &self.state {
            Some(path) if auditor.get_untrusted_keys().is_empty() => {
                state.save_file(path).with_context(|| format!("cannot write {}", path.display()))
            }
            _ => Ok(()),
        }
    }

    fn write_html_report(&self, report: &AuditReport) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        fs::write(path, html::render_page(report, &self.source))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

fn format_follow_status(auditor: &Auditor) -> String {
    let mut line = format!("following: no fault in {} rounds", auditor.count_rounds());
    if let missing_count @ 1.. = auditor.count_rounds_without_bets() {
        line += &format!("; incomplete: the bets of {missing_count} of them are missing");
    }
    if auditor.has_unread_cosigner_log() {
        line += "; incomplete: a co-signer's log cannot be read";
    }
    for key in auditor.get_untrusted_keys() {
        line += &format!(
            "; incomplete: no earlier key announced a signing key, so confirm it with the operator \
             and pass --trust-key {key}"
        );
    }
    line
}
