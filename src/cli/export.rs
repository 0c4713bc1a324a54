//! `export`: the public record as JSON Lines.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use serde::Serialize;

use super::data::DataArgs;
use super::output::{create_progress_bar, is_closed_pipe};
use crate::service::queries::public::find_bets_page;
use crate::storage::tables::{chains, notices, rounds};
use crate::storage::take_snapshot;

const PAGE_SIZE: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// Add the chains, the notices and every bet, so that `audit` can check everything
    #[arg(long)]
    full: bool,
}

fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match write_export(&args) {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => Err(error),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn write_export(args: &Args) -> anyhow::Result<()> {
    let db = args.data.load_without_key()?.0.read_ledger()?;
    // Closed rounds never change, so one moment's list of chains fixes what the export holds.
    // No snapshot is held while a slow reader takes the rest, which would make the WAL grow.
    let snapshot = take_snapshot(&db)?;
    let (chains, notices) = (chains::list_chains(&db)?, notices::list_notices(&db)?);
    drop(snapshot);
    let mut remaining_count: usize = chains.iter().map(|chain| chain.played as usize).sum();
    let bar = create_progress_bar("rounds", Some(remaining_count as u64));

    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    if args.full {
        chains.iter().try_for_each(|chain| write_line(&mut out, chain))?;
        notices.iter().try_for_each(|notice| write_line(&mut out, notice))?;
    }
    let mut after = 0;
    while let records @ [_, ..] =
        &rounds::list_records_after(&db, after, remaining_count.min(PAGE_SIZE))?[..]
    {
        for record in records {
            write_line(&mut out, &record.json)?;
            let mut next = args.full.then_some(0);
            while let Some(bet) = next {
                let page = find_bets_page(&db, record.round, bet, PAGE_SIZE)?
                    .filter(|page| !page.bets.is_empty());
                next = page.as_ref().and_then(|page| page.next);
                page.iter().try_for_each(|page| write_line(&mut out, page))?;
            }
            after = record.round;
        }
        remaining_count -= records.len();
        bar.inc(records.len() as u64);
    }
    Ok(out.flush()?)
}
