//! The parts of a report page, which `audit` and `simulate` share.

/// Of a plot that fills a section.
pub const FULL_WIDTH: f64 = 860.0;

/// A page with no scripts and no external files. `title` and `body` are HTML.
pub fn render_document(title: &str, body: &str) -> String {
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
<main>
{body}
</main>
</html>
"#,
        style = include_str!("report.css"),
    )
}

pub fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Empty if `body` is empty.
pub fn render_section(title: &str, introduction: &str, body: &str) -> String {
    match body {
        "" => String::new(),
        _ => format!(
            r#"<section><h2>{title}</h2><p class="note">{introduction}</p>{body}</section>"#
        ),
    }
}

/// The first row is the header. Cells are text.
pub fn render_table(rows: &[Vec<String>]) -> String {
    let render_row = |(index, cells): (usize, &Vec<String>)| {
        let tag = if index == 0 { "th" } else { "td" };
        let cells = cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape_html(cell)));
        format!("<tr>{}</tr>", cells.collect::<String>())
    };
    let rows: String = rows.iter().enumerate().map(render_row).collect();
    format!(r#"<div class="table"><table>{rows}</table></div>"#)
}
