//! The plots of `audit` and `simulate`, as inline SVG. Colours come from the page's style sheet.

use super::distribution::EndpointBin;
use super::returns::ReturnSample;

const HEIGHT: f64 = 230.0;
const LEFT: f64 = 56.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 26.0;
const RIGHT_MARGIN: f64 = 12.0;

pub struct Bar {
    pub label: String,
    pub actual: f64,
    pub expected: f64,
}

pub struct Interval {
    pub label: String,
    pub actual: f64,
    pub expected: f64,
    pub bounds: [f64; 2],
}

/// Maps values from `low` to `high` to SVG coordinates.
struct Axes {
    width: f64,
    low: f64,
    high: f64,
}

impl Axes {
    fn map_y(&self, value: f64) -> f64 {
        let fraction = (value.clamp(self.low, self.high) - self.low) / (self.high - self.low);
        BOTTOM - fraction * (BOTTOM - TOP)
    }

    fn map_x(&self, fraction: f64) -> f64 {
        LEFT + fraction * (self.width - LEFT - RIGHT_MARGIN)
    }

    /// Grid lines at round values, with the SVG `marks` over them.
    fn render_svg(&self, title: &str, unit: &str, marks: &str) -> String {
        let min_step = (self.high - self.low) / 5.0;
        let power = 10f64.powf(min_step.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|step| step * power);
        let step = steps.into_iter().find(|&step| step >= min_step).unwrap_or(10.0 * power);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let (width, right) = (self.width, self.map_x(1.0));
        let mut svg =
            format!(r#"<svg viewBox="0 0 {width} {HEIGHT}" role="img" aria-label="{title}">"#);
        let values = (0..6).map(|line| ((self.low / step).ceil() + f64::from(line)) * step);
        for value in values.filter(|&value| value <= self.high) {
            let (x, y) = (LEFT - 6.0, self.map_y(value));
            svg += &format!(
                r#"<path class="grid" d="M{LEFT} {y:.1}H{right}"/><text x="{x}" y="{y:.1}" dy="4" text-anchor="end">{value:.decimals$}{unit}</text>"#
            );
        }
        svg + marks + "</svg>"
    }
}

fn render_label(x: f64, anchor: &str, text: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{}" text-anchor="{anchor}">{text}</text>"#, HEIGHT - 8.0)
}

/// Percentages as bars, each with a marker at its expected value. Labels must not need escaping.
pub fn render_bar_chart(title: &str, width: f64, bars: &[Bar]) -> String {
    let max_value = bars.iter().map(|bar| bar.actual.max(bar.expected)).fold(1.0, f64::max);
    let axes = Axes { width, low: 0.0, high: max_value * 1.08 };
    let column_width = (axes.map_x(1.0) - LEFT) / bars.len() as f64;
    let mut marks = String::new();
    for (index, Bar { label: text, actual, expected }) in bars.iter().enumerate() {
        let left = LEFT + column_width * index as f64;
        let (x, y, bar_width) =
            (left + 0.18 * column_width, axes.map_y(*actual), 0.64 * column_width);
        marks += &format!(
            r#"<rect class="bar" x="{x:.1}" y="{y:.1}" width="{bar_width:.1}" height="{:.1}" rx="2"><title>{actual:.2}%, expected {expected:.2}%</title></rect><path class="expected" d="M{:.1} {:.1}h{:.1}"/>"#,
            BOTTOM - y,
            left + 0.08 * column_width,
            axes.map_y(*expected),
            0.84 * column_width,
        );
        marks += &render_label(left + column_width / 2.0, "middle", text);
    }
    axes.render_svg(title, "%", &marks)
}

/// The share of the rounds in each bin. `bins` must contain at least one round.
pub fn render_histogram(title: &str, unit: &str, width: f64, bins: &[EndpointBin]) -> String {
    let round_count = bins.iter().map(|bin| bin.round_count).sum::<u64>() as f64;
    let build_bar = |(index, bin): (usize, &EndpointBin)| Bar {
        label: match bins.get(index + 1) {
            // The bin has one value.
            Some(next) if next.from - bin.from < 0.015 => format!("{:.2}{unit}", bin.from),
            Some(next) => format!("{}–{}{unit}", bin.from, next.from),
            None => format!("{}{unit} +", bin.from),
        },
        actual: 100.0 * bin.round_count as f64 / round_count,
        expected: 100.0 * bin.expected / round_count,
    };
    render_bar_chart(title, width, &bins.iter().enumerate().map(build_bar).collect::<Vec<_>>())
}

/// Values with their intervals, each with a marker at its expected value. Labels must not need escaping.
pub fn render_interval_chart(
    title: &str,
    unit: &str,
    width: f64,
    intervals: &[Interval],
) -> String {
    let values = intervals.iter().flat_map(|it| [it.bounds[0], it.bounds[1], it.expected]);
    let (Some(low), Some(high)) = (values.clone().reduce(f64::min), values.reduce(f64::max)) else {
        return String::new();
    };
    let padding = 0.08 * (high - low);
    let axes = Axes { width, low: low - padding, high: high + padding };
    let column_width = (axes.map_x(1.0) - LEFT) / intervals.len() as f64;
    // Labels need about this many pixels each.
    let label_step = (60.0 / column_width).ceil() as usize;
    let mut marks = String::new();
    for (index, Interval { label, actual, expected, bounds }) in intervals.iter().enumerate() {
        let x = LEFT + column_width * (index as f64 + 0.5);
        let [bottom, top] = bounds.map(|bound| axes.map_y(bound));
        marks += &format!(
            r#"<path class="expected" d="M{:.1} {:.1}h{:.1}"/><path class="actual" d="M{x:.1} {top:.1}V{bottom:.1}"/><circle class="bar" cx="{x:.1}" cy="{:.1}" r="4"><title>{actual:.4}{unit}, expected {expected:.4}{unit}</title></circle>"#,
            x - 0.25 * column_width,
            axes.map_y(*expected),
            0.5 * column_width,
            axes.map_y(*actual),
        );
        if index % label_step == 0 {
            marks += &render_label(x, "middle", label);
        }
    }
    axes.render_svg(title, unit, &marks)
}

/// The cumulative return by round, over its 95% interval.
pub fn render_return_chart(width: f64, samples: &[ReturnSample]) -> String {
    let (Some(first), Some(last)) = (samples.first(), samples.last()) else { return String::new() };
    // The first samples have a high variance, and would compress the scale for the rest.
    let later_samples = samples.iter().skip(samples.len() / 8);
    let get_deviation =
        |sample: &ReturnSample| sample.margin.max((sample.actual - last.theoretical).abs());
    let max_deviation = later_samples.map(get_deviation).fold(0.0002, f64::max) * 1.15;
    let (low, high) =
        ((last.theoretical - max_deviation).max(0.0), last.theoretical + max_deviation);
    let axes = Axes { width, low: low * 100.0, high: high * 100.0 };
    let span = last.round.saturating_sub(first.round).max(1) as f64;
    let map_series = |value: fn(&ReturnSample) -> f64| -> Vec<String> {
        let map_sample = |sample: &ReturnSample| {
            let x = axes.map_x(sample.round.saturating_sub(first.round) as f64 / span);
            format!("{x:.1},{:.1}", axes.map_y(value(sample) * 100.0))
        };
        samples.iter().map(map_sample).collect()
    };
    let mut band = map_series(|sample| sample.theoretical + sample.margin);
    band.extend(map_series(|sample| sample.theoretical - sample.margin).into_iter().rev());
    let marks = format!(
        r#"<polygon class="band" points="{}"/><polyline class="expected" points="{}"/><polyline class="actual" points="{}"/>{}{}"#,
        band.join(" "),
        map_series(|sample| sample.theoretical).join(" "),
        map_series(|sample| sample.actual).join(" "),
        render_label(LEFT, "start", &format!("round {}", first.round)),
        render_label(axes.map_x(1.0), "end", &format!("round {}", last.round)),
    );
    axes.render_svg("Return to players", "%", &marks)
}
