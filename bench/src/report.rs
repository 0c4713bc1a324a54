//! Measured rows, and the table of their medians against the targets.

use crate::load::{RequestResults, percentile};

#[derive(Clone, Copy)]
pub enum Target {
    /// In the row's unit.
    AtMost(f64),
    /// The measured value over the baseline's.
    RatioAtMost(f64),
    RatioAtLeast(f64),
    /// The minimum of the baseline's value over the measured one.
    SpeedupAtLeast(f64),
}

/// One figure of one run. Rows with the same label are aggregated across runs.
pub struct Row {
    pub label: String,
    unit: &'static str,
    pub value: f64,
    pub baseline: Option<(&'static str, f64)>,
    target: Option<Target>,
}

impl Row {
    pub fn new(label: impl Into<String>, value: f64, unit: &'static str) -> Self {
        Self { label: label.into(), unit, value, baseline: None, target: None }
    }

    pub fn with_baseline(self, name: &'static str, baseline: f64) -> Self {
        Self { baseline: Some((name, baseline)), ..self }
    }

    pub fn with_target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Latencies are comparable only if this count is zero.
    pub fn from_failures(
        description: &str,
        value: &RequestResults,
        plain: Option<&RequestResults>,
    ) -> Self {
        let row = Self::new(
            format!("{description}: rejected or timed out"),
            value.count_failed() as f64,
            "",
        );
        let baseline = plain.map(|plain| ("plain", plain.count_failed() as f64));
        Self { baseline, ..row }.with_target(Target::AtMost(0.0))
    }

    fn get_ratio(&self) -> Option<f64> {
        let (_, baseline) = self.baseline?;
        match self.target {
            Some(Target::SpeedupAtLeast(_)) => Some(baseline / self.value),
            _ => (baseline != 0.0).then(|| self.value / baseline),
        }
    }
}

pub const TABLE_HEADER: &str = "| Scenario | Measure | Value | Baseline | Ratio | Target | Result |\n\
                        | --- | --- | --- | --- | --- | --- | --- |";

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let values: Vec<_> = values.into_iter().collect();
    let upper = -percentile(values.iter().map(|value| -value), 0.5);
    percentile(values, 0.5).midpoint(upper)
}

/// The runs of each label, in the order of first appearance.
pub fn group_by_label(rows: &[Row]) -> Vec<Vec<&Row>> {
    let mut groups: Vec<Vec<&Row>> = Vec::new();
    for row in rows {
        match groups.iter_mut().find(|group| group[0].label == row.label) {
            Some(group) => group.push(row),
            None => groups.push(vec![row]),
        }
    }
    groups
}

/// One line of the table. The ratio is the median of each run's own, so that drift cancels out.
pub fn format_line(scenario: &str, runs: &[&Row]) -> String {
    let Row { label, unit, baseline, target, .. } = runs[0];
    let collect_values = |get_value: fn(&Row) -> Option<f64>| -> Vec<_> {
        runs.iter().filter_map(|&row| get_value(row)).collect()
    };
    let (value, baselines) =
        (collect_values(|row| Some(row.value)), collect_values(|row| Some(row.baseline?.1)));
    let ratios = collect_values(Row::get_ratio);
    let (median_value, ratio) = (median(value.clone()), median(ratios.clone()));
    let (target_text, is_met) = match *target {
        None => (String::new(), None),
        Some(Target::AtMost(limit)) => (format!("≤ {limit}{unit}"), Some(median_value <= limit)),
        Some(Target::RatioAtMost(limit)) => (format!("≤ {limit}x"), Some(ratio <= limit)),
        Some(Target::RatioAtLeast(limit)) => (format!("≥ {limit}x"), Some(ratio >= limit)),
        Some(Target::SpeedupAtLeast(limit)) => (format!("≥ {limit}x less"), Some(ratio >= limit)),
    };
    let baseline =
        baseline.map(|(name, _)| format!("{name}: {}", format_summary(&baselines, unit)));
    let ratio_unit = if matches!(target, Some(Target::SpeedupAtLeast(_))) { "x less" } else { "x" };
    format!(
        "| {scenario} | {label} | {} | {} | {} | {target_text} | {} |",
        format_summary(&value, unit),
        baseline.unwrap_or_default(),
        format_summary(&ratios, ratio_unit),
        is_met.map_or("", |is_met| if is_met { "met" } else { "**missed**" }),
    )
}

/// The median and, if the runs differ, the minimum and the maximum.
fn format_summary(values: &[f64], unit: &str) -> String {
    if values.is_empty() {
        return String::new();
    }
    let median_text = format_number(median(values.iter().copied()));
    let [min, max] =
        [0.0, 1.0].map(|fraction| format_number(percentile(values.iter().copied(), fraction)));
    if min == max {
        format!("{median_text}{unit}")
    } else {
        format!("{median_text}{unit} ({min}–{max})")
    }
}

/// Three significant digits, or the whole number.
fn format_number(value: f64) -> String {
    let decimals = if value.fract() == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn target_applies_to_the_median_of_each_runs_ratio() {
        let table = |limit| {
            let row = |(value, node)| {
                Row::new("walk", value, " s")
                    .with_baseline("Node", node)
                    .with_target(Target::SpeedupAtLeast(limit))
            };
            format_line(
                "chain",
                &group_by_label(&[(1.0, 9.0), (2.0, 8.0), (1.5, 12.0)].map(row))[0],
            )
        };
        assert_eq!(
            table(8.0),
            "| chain | walk | 1.50 s (1–2) | Node: 9 s (8–12) | 8x less (4–9) | ≥ 8x less | met |"
        );
        assert!(table(8.1).ends_with("**missed** |"));
    }
}
