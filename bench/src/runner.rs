//! Repeats scenarios, and prints the table of their results.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::report::{self, Row};

pub struct Runner {
    run_count: u32,
    started_at: Instant,
    lines: Vec<String>,
    failure_count: u32,
}

impl Runner {
    pub fn new(run_count: u32) -> Self {
        Self { run_count, started_at: Instant::now(), lines: Vec::new(), failure_count: 0 }
    }

    /// Calls `measure` with each run number from 1. Returns the rows of the successful runs.
    pub fn run_scenario(
        &mut self,
        name: &str,
        measure: impl Fn(u32) -> Result<Vec<Row>>,
    ) -> Vec<Row> {
        let mut rows = Vec::new();
        for number in 1..=self.run_count {
            let seconds = self.started_at.elapsed().as_secs();
            eprintln!("[{seconds:4} s] {name}, run {number} of {}", self.run_count);
            match measure(number) {
                Ok(run_rows) => rows.extend(run_rows),
                Err(error) => {
                    eprintln!("  failed: {error:#}");
                    self.lines.push(format!("| {name} | run {number} | | | | | **failed** |"));
                    self.failure_count += 1;
                }
            }
        }
        let groups = report::group_by_label(&rows);
        self.lines.extend(groups.iter().map(|runs| report::format_line(name, runs)));
        rows
    }

    /// A missed target is a result, and a failed run is an error.
    pub fn print_table(self) -> Result<()> {
        println!("{}\n{}\n", report::TABLE_HEADER, self.lines.join("\n"));
        println!(
            "Medians, with the minimum and maximum in parentheses. Runs: {}, in {} s.",
            self.run_count,
            self.started_at.elapsed().as_secs()
        );
        if cfg!(debug_assertions) {
            println!(
                "This is a debug build of the generator, so the figures are not representative."
            );
        }
        ensure!(self.failure_count == 0, "{} runs failed", self.failure_count);
        Ok(())
    }
}
