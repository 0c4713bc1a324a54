//! Results go to standard output; progress and errors go to standard error.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use crate::fair::inspect;
use crate::fair::status::Status;

/// Whether standard output has its JSON, so that a later failure must add no second document.
static IS_RESULT_PRINTED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as one line of JSON with `--json`, and the text without.
    pub fn print_result(
        self,
        value: &impl Serialize,
        format_text: impl FnOnce() -> String,
    ) -> io::Result<()> {
        let text = if self.json { serde_json::to_string(value)? } else { format_text() };
        self.mark_result_printed();
        print(format!("{}\n", text.trim_end()).as_bytes())
    }

    pub fn mark_result_printed(self) {
        IS_RESULT_PRINTED.store(true, Relaxed);
    }

    pub fn print_warning(self, text: &str) {
        let _ = writeln!(io::stderr(), "warning: {text}");
    }

    pub fn print_failure(self, error: &anyhow::Error) {
        let _ = writeln!(io::stderr(), "error: {error:#}");
        match error.downcast_ref::<inspect::Error>() {
            Some(error) => self.print_json_failure(&error.code.to_string(), &error.message),
            None => self.print_json_failure("failed", &format!("{error:#}")),
        }
    }

    pub fn print_json_failure(self, code: &str, message: &str) {
        if self.json && !IS_RESULT_PRINTED.load(Relaxed) {
            let _ = self.print_result(
                &json!({ "error": { "code": code, "message": message } }),
                String::new,
            );
        }
    }
}

/// A reader such as `head` has closed its input, which is not a failure.
pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// Writes to standard output. If the reader has closed it, the command still ends with its own exit code.
pub fn print(text: &[u8]) -> io::Result<()> {
    io::stdout()
        .write_all(text)
        .or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}

pub fn to_exit_code(status: Status) -> ExitCode {
    ExitCode::from(match status {
        Status::Matches => 0,
        Status::Mismatch => 1,
        Status::Incomplete => 3,
    })
}

/// A bar that counts `unit`s, or a counter if the total is unknown. Only a terminal shows it.
pub fn create_progress_bar(unit: &'static str, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => {
            (ProgressBar::new(total), "{wide_bar} {human_pos}/{human_len} {msg}, {eta} left")
        }
        None => (ProgressBar::new_spinner(), "{spinner} {human_pos} {msg}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_message(unit).with_finish(ProgressFinish::AndClear)
}
