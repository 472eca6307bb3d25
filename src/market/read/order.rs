//! Puts bars in time order and drops exact repeats.

use rayon::slice::ParallelSliceMut;

use super::bars::Bars;
use super::columns::Columns;
use super::epoch;
use super::table::Table;
use super::time_format::TimeFormat;
use crate::error::Result;
use crate::market::time::{DAY, time_text};
use crate::setting::setting;
use crate::text::printable;

const YEAR: i64 = 365 * DAY;

/// With `are_ticks`, rows at one time all stay. Their order is the file's, or its reverse if the file runs newest first.
pub fn put_in_order(bars: &mut Bars, are_ticks: bool, table: &Table, columns: &Columns) -> Result<()> {
    mend_mixed_units(bars, table, columns)?;
    if bars.times.is_sorted_by(|earlier, later| earlier < later || are_ticks && earlier == later) {
        return Ok(());
    }
    if bars.times.is_sorted_by(|earlier, later| earlier > later) {
        bars.times.reverse();
        bars.columns_mut().for_each(|values| values.reverse());
        bars.findings.was_sorted = true;
        return Ok(());
    }
    let rises: i64 = bars.times.windows(2).map(|pair| pair[1].cmp(&pair[0]) as i64).sum();
    let is_reversed = are_ticks && rises < 0;
    let mut order: Vec<(i64, usize)> = std::mem::take(&mut bars.times).into_iter().zip(0..).collect();
    order.par_sort_unstable_by_key(|&(time, bar)| (time, if is_reversed { !bar } else { bar }));
    if !are_ticks {
        for pair in order.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            refuse_clash(pair[0].0, [pair[0].1, pair[1].1], bars, table, columns)?;
        }
        order.dedup_by_key(|(time, _)| *time);
    }
    bars.findings.repeats = (bars.closes.len() - order.len()) as u64;
    bars.findings.was_sorted = !order.is_sorted_by_key(|(_, bar)| bar);
    for values in bars.columns_mut() {
        *values = order.iter().map(|&(_, bar)| values[bar]).collect();
    }
    bars.times = order.iter().map(|&(time, _)| time).collect();
    Ok(())
}

/// Two bars at one time must agree in every column that was read.
fn refuse_clash(
    time: i64,
    [first, second]: [usize; 2],
    bars: &Bars,
    table: &Table,
    columns: &Columns,
) -> Result<()> {
    let extras = columns.extras.iter().map(|extra| extra.name.as_str()).zip(&bars.extras);
    let differ = |a: f64, b: f64| a != b && !(a.is_nan() && b.is_nan());
    let mut named = std::iter::once(("close", &bars.closes)).chain(extras);
    let Some((name, values)) = named.find(|(_, values)| differ(values[first], values[second])) else {
        return Ok(());
    };
    let shown = |bar: usize| if values[bar].is_nan() { "blank".into() } else { values[bar].to_string() };
    Err(table.error(
        bars.origins.row(second),
        format!(
            "the {} at {} is {}, but {} has {} at the same time; if these are ticks, {} 1m \
             builds bars from them. Otherwise keep one row per time, choose finer times with {}, or name a column \
             of symbols with {}",
            printable(name),
            time_text(time),
            shown(second),
            table.place(bars.origins.row(first)),
            shown(first),
            setting("resample"),
            setting("time_column"),
            setting("symbol_column")
        ),
    ))
}

/// Milliseconds read as microseconds, like a placeholder of zero, land in 1970, far from the other bars.
fn mend_mixed_units(bars: &mut Bars, table: &Table, columns: &Columns) -> Result<()> {
    let is_early = |time: &i64| (0..YEAR / 6).contains(time);
    let next = || bars.times.iter().filter(|&&time| time >= YEAR / 6).min();
    if !bars.times.iter().any(is_early) || next().is_none_or(|&next| next < 20 * YEAR) {
        return Ok(());
    }
    let format = columns.time.as_ref().map(|time| &time.format);
    let may_mix = matches!(format, Some(TimeFormat::Epoch { is_inferred: true, .. }));
    for (bar, time) in bars.times.iter_mut().enumerate().filter(|(_, time)| is_early(time)) {
        *time = epoch::in_coarser_unit(*time).filter(|_| may_mix).ok_or_else(|| {
            let problem = "decades before the other bars; write every time in one unit, or remove the row";
            table.error(bars.origins.row(bar), format!("the time reads as {}, {problem}", time_text(*time)))
        })?;
    }
    bars.findings.time_form = Some("epochs in more than one unit".into());
    Ok(())
}
