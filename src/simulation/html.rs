//! Renders a simulation's report as one HTML page with no scripts and no external files.

use super::distribution::Distribution;
use super::report::SimulationReport;
use crate::audit::page::{FULL_WIDTH, escape_html, render_document, render_section, render_table};
use crate::audit::plot::{self, Interval};
use crate::audit::returns::Z_SCORE_95_PERCENT;

/// `description` names the game and its parameters, and `command` repeats the run.
pub fn render_page(report: &SimulationReport, description: &str, command: &str) -> String {
    let description = escape_html(description);
    let body = format!(
        r#"<header class="{status}"><p class="source">Simulation of {description}</p><h1>{verdict}</h1><p>{threshold}</p><p><code>{command}</code></p></header>
{sections}
<footer>Made by <code>crash-server simulate</code> {version}. This is the software's own test of its calculations, and not a certification.</footer>"#,
        status = report.status,
        verdict = report.describe_status(),
        threshold = report.describe_threshold(),
        command = escape_html(command),
        sections = [render_returns, render_convergence, render_histogram, render_tests]
            .map(|render| render(report))
            .join("\n"),
        version = env!("CARGO_PKG_VERSION"),
    );
    render_document(&format!("Simulation of {description}: {}", report.status), &body)
}

fn render_returns(report: &SimulationReport) -> String {
    // The wide intervals of rare wins would compress the scale for the rest.
    let mut widths: Vec<_> =
        report.returns.iter().map(|it| it.interval[1] - it.interval[0]).collect();
    widths.sort_by(f64::total_cmp);
    let max_width = 6.0 * widths[widths.len() / 2];
    let intervals: Vec<_> = (report.returns.iter())
        .filter(|target| target.interval[1] - target.interval[0] <= max_width)
        .map(|target| Interval {
            label: target.bet.clone(),
            actual: 100.0 * target.actual_return,
            expected: 100.0 * target.theoretical_return,
            bounds: target.interval.map(|bound| 100.0 * bound),
        })
        .collect();
    let plot = plot::render_interval_chart("Return by target", "%", FULL_WIDTH, &intervals);
    render_section(
        "Return by target",
        "Dots are the simulated returns with their 95% confidence intervals, and markers are the exact \
         returns after caps and rounding. About one interval in 20 misses by chance. All targets share \
         the same rounds. Those with much wider intervals are only in the table.",
        &(plot + &render_table(&report.format_return_rows())),
    )
}

fn render_convergence(report: &SimulationReport) -> String {
    let (label, samples) = &report.convergence;
    render_section(
        &format!("Cumulative return at {label}"),
        "The shaded area is the 95% interval around the exact return at each round.",
        &plot::render_return_chart(FULL_WIDTH, samples),
    )
}

fn render_histogram(report: &SimulationReport) -> String {
    let (title, unit) = match report.distribution {
        Distribution::Crash(_) => ("Crash points", "x"),
        Distribution::Dice => ("Rolls", ""),
    };
    render_section(
        title,
        "Bars show the share of rounds in each range, and markers show the exact distribution.",
        &plot::render_histogram(title, unit, FULL_WIDTH, &report.histogram),
    )
}

fn render_tests(report: &SimulationReport) -> String {
    let margin = *Z_SCORE_95_PERCENT / (report.round_count as f64).sqrt();
    let build_interval = |(&actual, lag): (&f64, u32)| Interval {
        label: format!("lag {lag}"),
        actual: 100.0 * actual,
        expected: 0.0,
        bounds: [actual - margin, actual + margin].map(|bound| 100.0 * bound),
    };
    let intervals: Vec<_> = report.autocorrelations.iter().zip(1..).map(build_interval).collect();
    let plot = plot::render_interval_chart("Autocorrelation", "%", FULL_WIDTH, &intervals);
    render_section(
        "Tests of randomness",
        "Serial correlation is the Ljung-Box test of the outcomes' ranks at lags 1 to 10. The plot shows \
         each lag's correlation with its 95% interval.",
        &(render_table(&report.format_test_rows()) + &plot),
    )
}
