//! The report on the precision lab.

use std::collections::BTreeMap;

use super::chart::colour::{BLUE, GREEN, GREY, INK, ORANGE, PINK, PURPLE, RED, SKY};
use super::chart::{Chart, Colour, Mark, Plot, Scale, Stroke};
use super::context;
use super::document::{Cell, Document, Table};
use super::units::{count, number, percent, several, short};
use crate::engine::gpu::Formulation;
use crate::ledger::Divergence;
use crate::measure::precision::{Explanation, Findings, MovedFill, PrecisionRecord};

const MOST_EXPLAINED: usize = 200;

pub const COUNT_SHIFT: &str = "The count shift adds up each combo's trades more or fewer. 100 bp is 1% of the fills or trades, or one percentage point of PnL.";

/// A few words on each of these, and on the table's figures.
pub fn legend(formulations: impl IntoIterator<Item = Formulation>, document: &mut Document) {
    const MEANINGS: [&str; 9] = [
        "fp32 prefix sums",
        "fp32 prices",
        "fp32 price differences",
        "delta, with uncertain bars refined",
        "f16 price differences",
        "fp64 price differences",
        "fp64 prefix sums",
        "fp32 running sums",
        "integer prefix sums",
    ];
    let meanings = formulations.into_iter().map(|it| format!("{}: {}.", it.name(), MEANINGS[it as usize]));
    document.text(meanings.collect::<Vec<_>>().join(" "));
    document.text(COUNT_SHIFT);
}

pub fn colour_of(formulation: Formulation) -> Colour {
    [RED, ORANGE, BLUE, GREEN, PINK, GREY, SKY, INK, PURPLE][formulation as usize]
}

/// A column's name in CSV, its title, and its cell.
type Column<T> = (&'static str, &'static str, fn(&T) -> Cell);

const DIVERGENCE: [Column<Divergence>; 9] = [
    ("fills", "fp64 fills", |it| Cell::count(it.fills)),
    ("moved", "moved", |it| Cell::count(it.moved)),
    ("moved_bp", "bp of fills", |it| Cell::Number(it.moved_bp, number)),
    ("extra", "extra", |it| Cell::count(it.extra)),
    ("count_shift", "count shift", |it| Cell::count(it.count_shift)),
    ("count_shift_bp", "bp of trades", |it| Cell::Number(it.count_shift_bp, number)),
    ("worst_pnl_bp", "worst PnL change, bp", |it| Cell::Number(it.worst_pnl_bp, number)),
    ("median_pnl_bp", "median", |it| Cell::Number(it.median_pnl_bp, number)),
    ("rechecked", "bars rechecked", |it| Cell::Number(it.rechecked, percent)),
];

const FINDINGS: [Column<Findings>; 7] = [
    ("worst_relative_error", "worst relative error", |it| {
        Cell::Number(it.worst_relative_error, |error| format!("{error:.1e}"))
    }),
    ("mean_bars_moved", "mean bars moved", |it| Cell::Number(it.divergence.mean_bars_moved, number)),
    ("most_bars_moved", "most", |it| Cell::count(it.divergence.most_bars_moved)),
    ("worst_return_change", "worst return change, points", |it| {
        Cell::optional(it.divergence.worst_return_change, number)
    }),
    ("best_changed", "best changes", |it| Cell::flag(it.divergence.best_changed)),
    ("top_ten_changed", "top ten changes", |it| Cell::flag(it.divergence.top_ten_changed)),
    ("per_second", "backtests/s", |it| Cell::optional(it.per_second, number)),
];

fn by_formulation<'a, T: 'a>(
    columns: &[Column<T>],
    rows: impl IntoIterator<Item = (Formulation, &'a T)>,
) -> Table {
    let row = |(formulation, found): (Formulation, &T)| {
        [Cell::text(formulation.name())]
            .into_iter()
            .chain(columns.iter().map(|column| column.2(found)))
            .collect()
    };
    Table::new(
        [("formulation", "mode")].into_iter().chain(columns.iter().map(|it| (it.0, it.1))),
        rows.into_iter().map(row),
    )
}

/// Of every fp32 mode.
pub fn divergence_table(modes: &BTreeMap<Formulation, Divergence>) -> Table {
    let untested = Formulation::FP32_MODES.into_iter().filter(|mode| !modes.contains_key(mode));
    with_untested(by_formulation(&DIVERGENCE, modes.iter().map(|(&mode, found)| (mode, found))), untested)
}

/// Adds a row for each, so that none is taken to have passed.
fn with_untested(mut table: Table, untested: impl Iterator<Item = Formulation>) -> Table {
    for formulation in untested {
        let mut row = vec![Cell::text(formulation.name()), Cell::EMPTY, Cell::text("not tested")];
        row.resize(table.columns.len(), Cell::EMPTY);
        table.rows.push(row);
    }
    table
}

fn untested(record: &PrecisionRecord) -> impl Iterator<Item = Formulation> {
    record.rows.iter().filter(|row| row.findings.is_none()).map(|row| row.formulation)
}

fn tables(record: &PrecisionRecord) -> [Table; 2] {
    let divergences = record.measured().map(|(formulation, findings)| (formulation, &findings.divergence));
    [by_formulation(&DIVERGENCE, divergences), by_formulation(&FINDINGS, record.measured())]
}

/// Both tables as one.
pub fn table(record: &PrecisionRecord) -> Table {
    let [mut table, more] = tables(record);
    table.columns.extend(more.columns.into_iter().skip(1));
    table.rows.iter_mut().zip(more.rows).for_each(|(row, more)| row.extend(more.into_iter().skip(1)));
    with_untested(table, untested(record))
}

/// Whether the host stood in for the device.
fn is_rounded(record: &PrecisionRecord) -> bool {
    record.measured().any(|row| row.1.per_second.is_none())
}

pub fn document(record: &PrecisionRecord) -> Document {
    let mut document = context::introduction(&record.context);
    let [fills, rest] = tables(record);
    document.heading("Fills, against fp64 on the CPU");
    document.table(with_untested(fills, untested(record)));
    legend(record.rows.iter().map(|row| row.formulation), &mut document);
    document.heading("Errors, ranking and speed");
    document.table(rest);
    let is_rounded = is_rounded(record);
    document.text(format!(
        "The relative error is the worst at any bar of {} {} spread over the grid.",
        record.averages,
        if is_rounded { "sides of comparisons" } else { "averages" }
    ));
    if is_rounded {
        describe_rounding(record.context.workload.measured_combos, &mut document);
    }
    let mut reasons = BTreeMap::<&str, Vec<&str>>::new();
    for (row, reason) in record.rows.iter().filter_map(|row| Some((row, row.absence.as_deref()?))) {
        reasons.entry(reason).or_default().push(row.formulation.name());
    }
    for (reason, names) in reasons {
        document.text(format!("Not tested ({}): {reason}.", names.join(", ")));
    }
    let findings =
        |wanted| record.measured().find(|&(formulation, _)| formulation == wanted).map(|row| row.1);
    if let Some((half, delta)) = findings(Formulation::F16).zip(findings(Formulation::Delta))
        && let Some((speed, usual)) = half.per_second.zip(delta.per_second)
    {
        document.text(format!(
            "f16 stores {} bytes a bar instead of {}. That buys {} times delta's speed, and moves {} bp of fills against its {}.",
            Formulation::F16.bytes_per_bar(),
            Formulation::Delta.bytes_per_bar(),
            number(speed / usual),
            number(half.divergence.moved_bp),
            number(delta.divergence.moved_bp),
        ));
    }
    if findings(Formulation::Running).is_some() && !is_rounded {
        document.text("Each step of running needs the one before, so the host takes them, and its speed is not a device's.");
    }
    if let Some(Explanation { formulation, combo, moved, extra }) = &record.explanation {
        let name = formulation.name();
        describe_fills(format!("Fills that {name} moves in ({combo})"), name, moved, &mut document);
        if !extra.is_empty() {
            describe_fills(format!("Extra fills that {name} makes there"), name, extra, &mut document);
        }
    }
    let moves = |formulation: Formulation| {
        let found = &findings(formulation)?.divergence;
        Some(format!(
            "{} moves {} ({} bp of them) and makes {} extra",
            formulation.name(),
            count(found.moved as f64),
            number(found.moved_bp),
            count(found.extra as f64)
        ))
    };
    let moved: Vec<_> = Formulation::FP32_MODES.into_iter().filter_map(moves).collect();
    let of_fills = |(_, any): (_, &Findings)| {
        format!("of {} fp64 fills, {}.", count(any.divergence.fills as f64), moved.join(", "))
    };
    let found = record.measured().next().filter(|_| !moved.is_empty()).map(of_fills);
    let names: Vec<&str> = untested(record).map(Formulation::name).collect();
    let lacking = (!names.is_empty()).then(|| format!("Not tested: {}.", names.join(", ")));
    found
        .into_iter()
        .chain(worst_usual(record))
        .chain(lacking)
        .reduce(|all, next| format!("{all} {next}"))
        .into_iter()
        .for_each(|it| document.verdict(it));
    document
}

/// Of the formats that people usually write, the one that moves the most fills, and what that does.
fn worst_usual(record: &PrecisionRecord) -> Option<String> {
    let usual = record
        .measured()
        .filter(|row| [Formulation::Running, Formulation::Level, Formulation::F16].contains(&row.0));
    let (worst, Findings { divergence: found, .. }) =
        usual.max_by_key(|row| row.1.divergence.moved + row.1.divergence.extra)?;
    if found.moved + found.extra == 0 {
        return Some("No usual format that was run moves a fill, a return or the winner.".into());
    }
    let change = found
        .worst_return_change
        .map(|change| format!(", and changes a return by up to {} points", number(change)));
    let best = found.best_return_pct.map(|[exact, own]| {
        format!("fp64's winner returns {}% there against {}%, and ", number(own), number(exact))
    });
    Some(format!(
        "The worst usual format is {}, which moves {} bp of fills{}: {}{}.",
        worst.name(),
        number(found.moved_bp),
        change.unwrap_or_default(),
        best.unwrap_or_default(),
        if found.best_changed { "another combo wins" } else { "the same combo wins" }
    ))
}

/// For results in which the host stood in for the device.
pub fn describe_rounding(combos: usize, document: &mut Document) {
    document.text(format!(
        "The device has inexact formats only for moving averages. So the host computed {} in each, as people write \
         these indicators, and that is not timed.",
        several(combos, "combo")
    ));
}

/// As it was in the file, or to ten digits if it is synthetic.
pub fn price(value: f64) -> String {
    format!("{value:.9e}").parse().unwrap_or(value).to_string()
}

fn describe_fills(heading: String, name: &str, moved: &[MovedFill], document: &mut Document) {
    document.heading(heading);
    if moved.is_empty() {
        return document.text("None.");
    }
    let gap = |value: Option<f64>| Cell::optional(value, |value| format!("{value:+.3e}"));
    let rows = moved.iter().take(MOST_EXPLAINED).map(|fill| {
        vec![
            Cell::text(&fill.time),
            Cell::Number(fill.price, price),
            Cell::text(&fill.side),
            Cell::optional(fill.moved_by.map(|bars| bars as f64), |bars| format!("{bars:+}")),
            Cell::text(if fill.deciding_bar == fill.bar { "this bar" } else { "the bar before" }),
            gap(fill.gap_fp64),
            gap(fill.gap_device),
        ]
    });
    let device_gap = format!("gap in {name}");
    document.table(Table::titled(
        ["time", "price", "side", "bars moved", "decided at", "gap in fp64", &device_gap],
        rows,
    ));
    if moved.len() > MOST_EXPLAINED {
        document.text(format!(
            "These are the first {MOST_EXPLAINED} of {}; precision.json has them all.",
            count(moved.len() as f64)
        ));
    }
}

pub fn charts(record: &PrecisionRecord) -> Vec<Chart> {
    /// A solid curve, and a dashed one.
    type Curve = fn(&Findings) -> [&[(f64, f64)]; 2];
    let chart =
        |file: &str, [title, method, y_title]: [&str; 3], curve: Curve, x: &dyn Fn(Vec<f64>) -> Scale| {
            let points = || record.measured().flat_map(|(_, findings)| curve(findings)).flatten();
            let y = Scale::log(y_title, points().map(|point| point.1), short);
            let mut plot = Plot::new(
                context::caption(&record.context, title, method),
                x(points().map(|point| point.0).collect()),
                y,
            );
            // Certified is drawn last, so that its zeros are not hidden under another's.
            let mut rows: Vec<_> = record.measured().collect();
            rows.sort_by_key(|row| row.0 == Formulation::Certified);
            for (formulation, findings) in rows {
                let ([solid, dashed], colour) = (curve(findings), colour_of(formulation));
                plot.marks.push(Mark::Line(dashed.into(), Stroke::dashed(colour)));
                plot.curve(formulation.name(), solid.into(), colour);
            }
            plot.draw(file)
        };
    let moved = "moved fills, and extra ones dashed, in bp of fp64's";
    let shifted =
        format!("The same price moves with a constant added, on {}.", several(record.level_combos, "combo"));
    vec![
        chart(
            "error-by-position.svg",
            [
                "Error along the series",
                if is_rounded(record) {
                    "Curves at zero lie on top of each other."
                } else {
                    "delta and certified have the same error; certified then rechecks."
                },
                if is_rounded(record) {
                    "worst error of a side, over its largest value"
                } else {
                    "worst relative error of an average"
                },
            ],
            |it| [&it.error_by_bar, &[]],
            &|bars| Scale::linear("bar", bars, count),
        ),
        chart(
            "moved-by-length.svg",
            ["Moved and extra fills by length", "Curves at zero lie on top of each other.", moved],
            |it| [&it.moved_bp_by_length, &it.extra_bp_by_length],
            &|lengths| Scale::linear("length", lengths, short),
        ),
        chart(
            "moved-by-level.svg",
            ["Moved and extra fills by price level", &shifted, moved],
            |it| [&it.moved_bp_by_level, &it.extra_bp_by_level],
            &|prices| Scale::log("median close", prices, short),
        ),
    ]
}
