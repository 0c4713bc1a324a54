//! Renders the report as one HTML page with no scripts and no external files.

use indicatif::HumanCount;

use super::bias_tests::BiasTest;
use super::distribution::EndpointBin;
use super::page::{FULL_WIDTH, escape_html, render_document, render_section, render_table};
use super::plot::{self, Bar};
use super::report::AuditReport;
use crate::domain::chain::{Chain, SaltSource};
use crate::fair::status::Status;

const PANEL_WIDTH: f64 = 290.0;
const MAX_FAULTS: usize = 100;
const MAX_CHAINS: usize = 500;

/// `source` names the server or the file.
pub fn render_page(report: &AuditReport, source: &str) -> String {
    let (source, findings, summary) = (escape_html(source), &report.findings, &report.summary);
    let verdict = match report.status {
        Status::Matches => "The history matches",
        Status::Incomplete => "The evidence is incomplete",
        Status::Mismatch => "The history does not match",
    };
    let figures = [
        (summary.round_count, "rounds checked"),
        (summary.replayed_bet_count, "bets replayed"),
        (summary.interrupted_count, "rounds interrupted"),
        (findings.fault_count, "faults"),
    ];
    let figures =
        figures.map(|(count, name)| format!("<div><b>{}</b>{name}</div>", HumanCount(count)));
    let sections = [
        render_list("Faults", "mismatch", &report.describe_faults(MAX_FAULTS)),
        render_list("Missing evidence", "incomplete", &findings.missing),
        render_list("Proved", "matches", &findings.proved),
        render_list("Co-signers", "", &report.describe_cosigners()),
        render_endpoints(&report.endpoints, summary.round_count - summary.invalid_count),
        render_returns(report),
        render_bias_tests(&report.bias_tests),
        render_chains(report),
        render_list("Taken on trust", "", &findings.trusted),
    ];
    let body = format!(
        r#"<header class="{status}"><p class="source">Audit of {source}</p><h1>{verdict}</h1><p>{scope}</p>{period}</header>
<div class="figures">{figures}</div>
{sections}
<footer>Made by <code>crash-server audit</code> {version}. Run it yourself: this page is not signed.</footer>"#,
        status = report.status,
        scope = report.describe_scope(),
        period =
            report.describe_period().map_or(String::new(), |period| format!("<p>{period}</p>")),
        figures = figures.concat(),
        sections = sections.join("\n"),
        version = env!("CARGO_PKG_VERSION"),
    );
    render_document(&format!("Audit of {source}: {}", report.status), &body)
}

fn render_list(title: &str, class: &str, lines: &[String]) -> String {
    let items: String =
        lines.iter().map(|line| format!("<li>{}</li>", escape_html(line))).collect();
    let list = (!lines.is_empty()).then(|| format!(r#"<ul class="{class}">{items}</ul>"#));
    render_section(title, "", &list.unwrap_or_default())
}

fn render_endpoints(bins: &[EndpointBin], round_count: u64) -> String {
    let plot =
        (round_count > 0).then(|| plot::render_histogram("Endpoints", "x", FULL_WIDTH, bins));
    render_section(
        "Endpoints",
        "Bars show the share of rounds that ended in each range, and markers show the exact distribution.",
        &plot.unwrap_or_default(),
    )
}

fn render_returns(report: &AuditReport) -> String {
    let plots = report.returns.0.iter().map(|(currency, statistics)| {
        let samples = [statistics.samples.as_slice(), &[statistics.latest]].concat();
        format!(
            "<h3>{currency}</h3><p>{}</p>{}",
            statistics.format_summary(),
            plot::render_return_chart(FULL_WIDTH, &samples)
        )
    });
    render_section(
        "Return to players",
        "The coloured line is all payouts as a share of all stakes so far. The shaded area is the 95% \
         interval around the theoretical return, which allows for rounding down. It is \
         approximate: a few high targets make returns very uneven.",
        &plots.collect::<String>(),
    )
}

fn render_bias_tests(tests: &[BiasTest]) -> String {
    let render_panel = |test: &BiasTest| {
        let build_bar = |(count, label): (&u64, &str)| Bar {
            label: label.into(),
            actual: 100.0 * *count as f64 / test.round_count as f64,
            expected: 20.0,
        };
        let bars: Vec<_> =
            test.quintile_counts.iter().zip(["low", "", "", "", "high"]).map(build_bar).collect();
        format!(
            r#"<div class="{}"><h3>{}</h3>{}<p>{}</p></div>"#,
            if test.is_significant() { "mismatch" } else { "" },
            test.events,
            if test.round_count > 0 {
                plot::render_bar_chart(test.events, PANEL_WIDTH, &bars)
            } else {
                String::new()
            },
            test.format_summary(),
        )
    };
    let panels: String = tests.iter().map(render_panel).collect();
    let panels = (!tests.is_empty()).then(|| format!(r#"<div class="panels">{panels}</div>"#));
    render_section(
        "Does the server avoid high endpoints?",
        "The bars are quintiles of the endpoint, given the multiplier that the flight had reached. \
         Without bias they are equally high. A skew to the right, or to the left for the first \
         rounds of chains, is a fault if p is under one in a million.",
        &panels.unwrap_or_default(),
    )
}

fn render_chains(report: &AuditReport) -> String {
    let unlisted =
        report.segments.iter().filter(|_| report.listed_chains.is_empty()).map(|segment| {
            let games = format!("{} to {}", segment.first_index, segment.last_index);
            [
                segment.chain_id.clone(),
                games,
                format_percent(segment.house_edge),
                "not shown".into(),
                "not shown".into(),
            ]
        });
    let header = ["Chain", "Games", "House edge", "Salt", "State"].map(String::from);
    let chains =
        report.listed_chains.iter().map(format_chain_cells).chain(unlisted).take(MAX_CHAINS);
    let rows: Vec<_> = [header].into_iter().chain(chains).map(Vec::from).collect();
    let table = (rows.len() > 1).then(|| render_table(&rows));
    let is_truncated = report.listed_chains.len().max(report.segments.len()) > MAX_CHAINS;
    render_section(
        "Chains",
        if is_truncated { "Only the first are shown." } else { "" },
        &table.unwrap_or_default(),
    )
}

fn format_percent(fraction: f64) -> String {
    format!("{}%", (fraction * 1e8).round() / 1e6)
}

fn format_chain_cells(chain: &Chain) -> [String; 5] {
    let commitment = &chain.commitment;
    let salt = match &commitment.salt_source {
        SaltSource::OperatorChosen { .. } => "operator-chosen".into(),
        SaltSource::Drand { round } => format!("drand round {round}"),
        SaltSource::External { description } => format!("external: {description}"),
    };
    let salt = match &commitment.cosigner {
        Some(cosigner) => format!("{salt}; co-signed by {}", cosigner.url),
        None => salt,
    };
    let state = match &chain.retirement {
        Some(retirement) => {
            let lost = retirement
                .lost_rounds
                .map(|range| format!("; rounds {} to {} lost", range.from, range.to));
            let voided =
                retirement.sealed_round.map(|round| format!("; sealed round {round} voided"));
            format!(
                "retired: {}{}{}",
                retirement.reason,
                lost.unwrap_or_default(),
                voided.unwrap_or_default()
            )
        }
        None if chain.count_remaining_links() == 0 => "played out".into(),
        None if chain.played == 0 => "queued".into(),
        None => "in play".into(),
    };
    let games =
        format!("{} of {}", HumanCount(chain.played.into()), HumanCount(commitment.length.into()));
    [
        commitment.chain_id.to_string(),
        games,
        format_percent(commitment.house_edge.get()),
        salt,
        state,
    ]
}
