//! `verify`: runs the inspector on a file of records.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use clap::builder::PossibleValuesParser;
use serde::Serialize;
use serde_json::json;
use tempfile::SpooledTempFile;

use super::input;
use super::output::{self, Output};
use crate::fair::inspect::{self, Code, Defaults, Options, Report, SeedList};
use crate::fair::status::Status;
use crate::import::records::{self, CsvSummary, Entry};
use crate::import::{self, ColumnMap, Position};

/// Output above this size is buffered in a temporary file. A report can be 100 times its record.
const MAX_BUFFER_BYTES: usize = 4 << 20;

/// A list keeps each bet's nonce in memory: 256 MiB at this limit.
const MAX_LIST_BETS: usize = 1 << 25;

/// How many distinct notes are printed for the records that get a one-line report.
const MAX_NOTES: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A record, a seed's list, an array, JSON Lines or CSV; `-` is standard input
    file: PathBuf,
    /// Show the derivation, step by step
    #[arg(long)]
    explain: bool,
    /// The formula for records that have no `spec` or `scheme` [default: GFS/1.0 is assumed]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(inspect::list_scheme_names()))]
    scheme: Option<String>,
    /// The game of records that name none, such as dice
    #[arg(long, value_name = "NAME")]
    game: Option<String>,
    /// The CSV columns of fields, by number or header, such as result=4,commitment=Hash
    #[arg(long, value_name = "FIELD=COLUMN,...")]
    columns: Option<ColumnMap>,
    /// Take the records as one seed's whole list, which should hold this many bets
    #[arg(long, value_name = "N")]
    bet_count: Option<u64>,
    /// Take the records as one seed's whole list, and this as its revealed seed
    #[arg(long, value_name = "SEED")]
    server_seed: Option<String>,
}

#[derive(Clone, Copy)]
struct Settings<'a> {
    options: Options,
    defaults: Defaults<'a>,
    is_json: bool,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let file = input::open(&args.file)?;
    let defaults = Defaults { scheme: args.scheme.as_deref(), game: args.game.as_deref() };
    let settings =
        Settings { options: Options { explain: args.explain }, defaults, is_json: output.json };
    let columns = args.columns.clone().unwrap_or_default();
    let mut totals = Totals::default();
    let progress = output::create_progress_bar("records", None);
    let mut print_batch = |batch: io::Result<Batch>| {
        let Batch { text, totals: batch_totals } = batch?;
        progress.inc(batch_totals.count_records());
        totals.merge(batch_totals);
        Ok(progress.suspend(|| text.drain(output::print))?)
    };
    let summary = if args.bet_count.is_some() || args.server_seed.is_some() {
        let header = json!({ "serverSeed": args.server_seed, "betCount": args.bet_count });
        inspect_as_list(file, &header.to_string(), &columns, settings)
            .and_then(|(batch, summary)| print_batch(Ok(batch)).map(|()| summary))
    } else {
        records::map_batches(
            file,
            &columns,
            |entries| inspect_batch(entries, settings),
            print_batch,
        )
    };
    progress.finish_and_clear();
    let summary = summary.map_err(input::convert_error)?;
    // A record that cannot be read has had its own line.
    output.mark_result_printed();
    print_footer(&totals, summary, output)?;
    Ok(output::to_exit_code(match totals {
        Totals { first_error: Some((position, error)), .. } => bail!("{position}: {error}"),
        Totals { mismatch: 1.., .. } => Status::Mismatch,
        Totals { incomplete: 0, matches: 1.., .. } => Status::Matches,
        _ => Status::Incomplete,
    }))
}

fn print_footer(totals: &Totals, summary: Option<CsvSummary>, output: Output) -> io::Result<()> {
    let mut lines = Vec::new();
    if let Some(CsvSummary { columns, skipped }) = summary {
        if !output.json || columns.ignored.iter().any(|column| column.holds.is_some()) {
            lines.push(columns.to_string());
        }
        lines.extend(
            skipped.iter().map(|position| format!("{position}: skipped as a comment or total")),
        );
    }
    if output.json {
        // Standard output has only reports.
        lines.iter().for_each(|line| output.print_warning(line));
        return Ok(());
    }
    lines.extend(totals.notes.iter().map(|note| format!("Note: {note}")));
    if totals.count_records() > 1 {
        let Totals { matches, mismatch, incomplete, unreadable, .. } = totals;
        let counts = format!("{matches} match, {mismatch} mismatch, {incomplete} incomplete");
        lines
            .push(format!("{} records: {counts}, {unreadable} unreadable", totals.count_records()));
    }
    lines.iter().try_for_each(|line| output::print(format!("{line}\n").as_bytes()))
}

/// Inspects all the file's records as the bets of one list, whose other members are `header`.
fn inspect_as_list(
    file: impl Read,
    header: &str,
    columns: &ColumnMap,
    settings: Settings,
) -> Result<(Batch, Option<CsvSummary>), import::Error> {
    let mut list = SeedList::new(header, settings.options, settings.defaults)?;
    let (mut bets, mut bet_count) = (BetOutput::new(settings), 0);
    let copy_entries = |entries: &[Entry]| -> Result<Vec<String>, inspect::Error> {
        let copy = |&Entry { position, json }: &Entry| {
            let json = json.map_err(|error| {
                inspect::Error::new(error.code, format!("{position}: {}", error.message))
            })?;
            String::from_utf8(json.into()).map_err(|_| {
                inspect::Error::new(Code::InvalidJson, format!("{position}: not UTF-8 text"))
            })
        };
        entries.iter().map(copy).collect()
    };
    let summary = records::map_batches(file, columns, copy_entries, |texts| {
        let texts = texts?;
        bet_count += texts.len();
        if bet_count > MAX_LIST_BETS {
            let message = format!("the list is over the limit of {MAX_LIST_BETS} bets");
            return Err(inspect::Error::new(Code::TooLarge, message).into());
        }
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        Ok(list.add_bets(&texts, &mut |bet| bets.add(&bet))?)
    })?;
    let mut batch = Batch::new();
    batch.add(Position::Record(1), Ok(list.into_report()), bets, true)?;
    Ok((batch, summary))
}

/// Runs on the worker threads, because formatting a report costs as much as making it.
fn inspect_batch(entries: &[Entry], settings: Settings) -> io::Result<Batch> {
    let mut batch = Batch::new();
    for &Entry { position, json } in entries {
        let mut bets = BetOutput::new(settings);
        let result = json.map_err(Clone::clone).and_then(|json| {
            inspect::inspect_streaming(json, settings.options, settings.defaults, &mut |bet| {
                bets.add(&bet)
            })
        });
        let is_only_record =
            entries.len() == 1 && matches!(position, Position::Record(1) | Position::Line(1..=2));
        batch.add(position, result, bets, is_only_record)?;
    }
    Ok(batch)
}

#[derive(Default)]
struct Totals {
    matches: u64,
    mismatch: u64,
    incomplete: u64,
    unreadable: u64,
    first_error: Option<(Position, inspect::Error)>,
    /// The notes that no report has printed.
    notes: BTreeSet<Cow<'static, str>>,
}

impl Totals {
    fn count_records(&self) -> u64 {
        self.matches + self.mismatch + self.incomplete + self.unreadable
    }

    fn merge(&mut self, other: Self) {
        self.matches += other.matches;
        self.mismatch += other.mismatch;
        self.incomplete += other.incomplete;
        self.unreadable += other.unreadable;
        self.first_error = self.first_error.take().or(other.first_error);
        self.add_notes(other.notes);
    }

    fn add_notes(&mut self, notes: impl IntoIterator<Item = Cow<'static, str>>) {
        for note in notes {
            if self.notes.len() < MAX_NOTES {
                self.notes.insert(note);
            }
        }
    }

    fn add_result(&mut self, position: Position, result: Result<Report, inspect::Error>) {
        match result.map(|report| report.status) {
            Ok(Status::Matches) => self.matches += 1,
            Ok(Status::Mismatch) => self.mismatch += 1,
            Ok(Status::Incomplete) => self.incomplete += 1,
            Err(error) => {
                self.unreadable += 1;
                self.first_error.get_or_insert((position, error));
            }
        }
    }
}

struct OutputBuffer(BufWriter<SpooledTempFile>);

impl OutputBuffer {
    fn new() -> Self {
        Self(BufWriter::new(SpooledTempFile::new(MAX_BUFFER_BYTES)))
    }

    fn drain(self, mut write: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut file = self.0.into_inner()?;
        file.rewind()?;
        let mut reader = BufReader::with_capacity(1 << 16, file);
        while let chunk @ [_, ..] = reader.fill_buf()? {
            let length = chunk.len();
            write(chunk)?;
            reader.consume(length);
        }
        Ok(())
    }
}

/// The formatted reports of a list's bets, which are printed after the list's own.
struct BetOutput<'a> {
    settings: Settings<'a>,
    /// `None` until a bet is written, as most records are not lists.
    text: Option<OutputBuffer>,
    result: io::Result<()>,
}

impl<'a> BetOutput<'a> {
    fn new(settings: Settings<'a>) -> Self {
        Self { settings, text: None, result: Ok(()) }
    }

    fn add(&mut self, bet: &Report) {
        if self.result.is_err() || !self.settings.is_json && !bet.is_printed_in_list() {
            return;
        }
        let separator = if self.text.is_some() { "," } else { "" };
        let text = &mut self.text.get_or_insert_with(OutputBuffer::new).0;
        self.result = if self.settings.is_json {
            write!(text, "{separator}").and_then(|()| Ok(serde_json::to_writer(text, bet)?))
        } else {
            write!(text, "bet: {bet}")
        };
    }
}

struct Batch {
    text: OutputBuffer,
    totals: Totals,
}

#[derive(Serialize)]
struct ErrorLine<'a> {
    #[serde(flatten)]
    position: Position,
    error: &'a inspect::Error,
}

impl Batch {
    fn new() -> Self {
        Self { text: OutputBuffer::new(), totals: Totals::default() }
    }

    fn add(
        &mut self,
        position: Position,
        result: Result<Report, inspect::Error>,
        BetOutput { settings, text: bets, result: bets_result }: BetOutput,
        is_only_record: bool,
    ) -> io::Result<()> {
        bets_result?;
        let (text, is_json) = (&mut self.text.0, settings.is_json);
        match (&result, bets) {
            (Ok(report), Some(bets)) if is_json => {
                // `bets` is the last member, so it replaces the closing brace.
                let json = serde_json::to_string(report)?;
                write!(text, "{},\"bets\":[", &json[..json.len() - 1])?;
                bets.drain(|chunk| text.write_all(chunk))?;
                writeln!(text, "]}}")?;
            }
            (Ok(report), _) if is_json => write_json_line(text, report)?,
            (Err(error), _) if is_json => write_json_line(text, &ErrorLine { position, error })?,
            (Ok(report), _)
                if report.status == Status::Matches
                    && !is_only_record
                    && !settings.options.explain =>
            {
                write!(text, "{position}: matches, calculated ")?;
                write_json_line(text, &report.computed)?;
                self.totals.add_notes(report.notes.iter().cloned());
            }
            (Ok(report), bets) => {
                if !is_only_record {
                    write!(text, "{position}: ")?;
                }
                write!(text, "{report}")?;
                bets.map_or(Ok(()), |bets| bets.drain(|chunk| text.write_all(chunk)))?;
            }
            (Err(_), _) if is_only_record => {}
            (Err(error), _) => writeln!(text, "{position}: unreadable: {error}")?,
        }
        self.totals.add_result(position, result);
        Ok(())
    }
}

fn write_json_line(text: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *text, value)?;
    text.write_all(b"\n")
}
