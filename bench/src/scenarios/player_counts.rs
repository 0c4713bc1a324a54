//! The cash-out burst with few and with many players, and the plot of it.

use std::fmt::Write;

use anyhow::Result;

use super::cash_out_burst::CashOutBurst;
use crate::environment::{Environment, get_repository_path};
use crate::report::{Row, Target, group_by_label, median};
use crate::round_driver::{RoundSetup, ServerKind};

const SIZES: [(usize, &str); 5] =
    [(10, "10"), (1000, "1,000"), (5000, "5,000"), (10_000, "10,000"), (19_000, "19,000")];

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let (mut rows, mut failed) = (Vec::new(), (0, 0));
    for (players, name) in SIZES {
        let (product, plain) = ServerKind::measure_both(|server_kind| {
            CashOutBurst::measure(env, &RoundSetup::new(env, server_kind, players))
        })?;
        let label = format!("{name} players: cash-out, p99");
        rows.push(
            Row::new(label, product.get_p99_ms(), " ms").with_baseline("plain", plain.get_p99_ms()),
        );
        failed = (
            failed.0 + product.cash_outs.count_failed(),
            failed.1 + plain.cash_outs.count_failed(),
        );
    }
    let failures = Row::new("cash-outs: rejected or timed out", failed.0 as f64, "");
    rows.push(failures.with_baseline("plain", failed.1 as f64).with_target(Target::AtMost(0.0)));
    Ok(rows)
}

/// Writes `docs/latency.svg`.
pub fn write_plot(rows: &[Row]) -> Result<()> {
    let map_x = |players: usize| 80.0 + players as f64 / 19_000.0 * 520.0;
    let map_y = |ms: f64| 310.0 - (ms.clamp(0.1, 10_000.0).log10() + 1.0) * 52.0;
    let mut svg = String::from(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 365" font-family="sans-serif" font-size="13" fill="#222">
<title>Cash-out latency against players</title>
<rect width="720" height="365" fill="#fff"/>
<text x="80" y="26" font-size="15">All players cash out within one second: p99 to a durable response</text>
<text x="340" y="353" text-anchor="middle">players</text>
"##,
    );
    for ms in [0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0] {
        writeln!(svg, r##"<path d="M80 {:.0}H600" stroke="#ddd"/>"##, map_y(ms))?;
        writeln!(
            svg,
            r#"<text x="72" y="{:.0}" text-anchor="end">{ms} ms</text>"#,
            map_y(ms) + 4.0
        )?;
    }
    for (players, name) in SIZES {
        let anchor = if players == 10 { "end" } else { "middle" };
        writeln!(
            svg,
            r#"<text x="{:.0}" y="330" text-anchor="{anchor}">{name}</text>"#,
            map_x(players)
        )?;
    }
    for (name, colour, is_ours) in
        [("crash-server", "#0b6bcb", true), ("plain server", "#b45309", false)]
    {
        let get_value = |row: &&Row| if is_ours { Some(row.value) } else { Some(row.baseline?.1) };
        let (mut points, mut height) = (Vec::new(), 0.0);
        for ((players, _), runs) in SIZES.into_iter().zip(group_by_label(rows)) {
            height = map_y(median(runs.iter().filter_map(get_value)));
            points.push(format!("{:.0},{height:.0}", map_x(players)));
            writeln!(
                svg,
                r#"<circle cx="{:.0}" cy="{height:.0}" r="4" fill="{colour}"/>"#,
                map_x(players)
            )?;
        }
        let points = points.join(" ");
        writeln!(
            svg,
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>"#
        )?;
        writeln!(svg, r#"<text x="612" y="{:.0}" fill="{colour}">{name}</text>"#, height + 4.0)?;
    }
    Ok(std::fs::write(get_repository_path("docs/latency.svg"), svg + "</svg>\n")?)
}
