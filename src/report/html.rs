//! One self-contained page: no script, and nothing fetched.

use html_escape::encode_text;

use super::chart::Chart;
use super::document::{Document, Part, Table};
use super::files::{File, text_file};
use super::overlay::{Run, overlay};
use crate::text::printable;

const METHOD: &str = "Every engine is gated before it is timed: each combo must have the fp64 trade count, and its PnL within \
    0.000001 percentage points. A search is forecast by timing its own calls, on bar ranges of the series where the whole would take \
    too long. A call takes B combos and returns their trades and PnL, with taps, transfers, waiting, rechecks \
    and the ledger inside it. The grid is timed at each batch size in shuffled, interleaved rounds, and a line is fitted to the \
    medians on relative error. Intervals are 95%, from a studentised parametric bootstrap. The ceiling is a/b, the ridge is O/b, \
    and the break-even is where the fitted lines cross. Figures labelled as published are from marketmaker.cc's series \
    \"Backtests Without Illusions\", and were not measured here.";

/// The page, and every chart on it as a file of its own. With several runs, a chart's name starts with its run's number.
pub fn page(runs: &[Run]) -> Vec<File<'static>> {
    let (mut body, mut files) = (String::new(), Vec::<File>::new());
    let mut section = |title: &str, prefix: String, kind: &str, document: Document, charts: Vec<Chart>| {
        body += &format!("<section>\n{}", element("h2", title));
        body += &section_body(&document, &charts);
        body += "</section>\n";
        for chart in charts {
            let name = format!("{prefix}{}", chart.file);
            let taken = files.iter().any(|file| file.0 == name);
            files.push(text_file(
                if taken { format!("{prefix}{kind}-{}", chart.file) } else { name },
                chart.svg,
            ));
        }
    };
    if let Some((document, chart)) = overlay(runs) {
        section("The runs compared", String::new(), "", document, chart.into_iter().collect());
    }
    for (run, number) in runs.iter().zip(1..) {
        for record in &run.records {
            let prefix = if runs.len() > 1 { format!("{number}-") } else { String::new() };
            section(
                &format!("{}: {}", run.name, record.kind()),
                prefix,
                record.kind(),
                record.document(),
                record.charts(),
            );
        }
    }
    let html = format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>roofline report</title>\n\
         <style>\n{}</style>\n</head>\n<body>\n<h1>roofline report</h1>\n{body}<section>\n<h2>Method</h2>\n{}</section>\n</body>\n</html>\n",
        include_str!("page.css"),
        element("p", METHOD),
    );
    files.push(text_file("report.html", html));
    files
}

/// The verdict, then what comes before the first heading, then the charts, then the rest.
pub fn section_body(document: &Document, charts: &[Chart]) -> String {
    let (verdicts, rest): (Vec<_>, Vec<_>) =
        document.parts.iter().partition(|part| matches!(part, Part::Verdict(_)));
    let (opening, rest) =
        rest.split_at(rest.iter().position(|part| matches!(part, Part::Heading(_))).unwrap_or(rest.len()));
    let figures = charts.iter().map(|chart| format!("<figure>{}</figure>\n", chart.svg));
    verdicts
        .iter()
        .chain(opening)
        .map(|it| part(it))
        .chain(figures)
        .chain(rest.iter().map(|it| part(it)))
        .collect()
}

fn element(tag: &str, text: &str) -> String {
    let name = tag.split(' ').next().unwrap_or(tag);
    format!("<{tag}>{}</{name}>\n", encode_text(&printable(text)))
}

fn part(part: &Part) -> String {
    match part {
        Part::Heading(text) => element("h3", text),
        Part::Text(text) => element("p", text),
        Part::Warning(text) => element("p class=\"warning\"", &format!("Warning: {text}")),
        Part::Verdict(text) => element("p class=\"verdict\"", &format!("Verdict: {text}")),
        Part::Table(it) => table(it),
        Part::Fold => String::new(),
    }
}

fn table(table: &Table) -> String {
    let columns: Vec<_> =
        table.filled_columns().into_iter().map(|column| (column, table.is_numeric(column))).collect();
    let row = |tag: &str, text: &dyn Fn(usize) -> String| {
        let cell = |&(column, numeric): &(usize, bool)| {
            element(&format!("{tag}{}", if numeric { " class=\"number\"" } else { "" }), &text(column))
        };
        format!("<tr>\n{}</tr>\n", columns.iter().map(cell).collect::<String>())
    };
    let body: String = table.rows.iter().map(|cells| row("td", &|column| cells[column].shown())).collect();
    format!(
        "<div class=\"table\"><table>\n{}{body}</table></div>\n",
        row("th", &|column| table.columns[column].1.clone())
    )
}
