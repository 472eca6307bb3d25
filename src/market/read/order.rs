//! Puts bars in time order and drops exact repeats.

use rayon::slice::ParallelSliceMut;

use super::bars::Bars;
use super::table::Table;
use crate::error::Result;
use crate::market::time::{DAY, time_text};

const YEAR: i64 = 365 * DAY;

pub fn put_in_order(bars: &mut Bars, table: &Table) -> Result<()> {
    refuse_mixed_units(bars, table)?;
    if bars.times.is_sorted_by(|earlier, later| earlier < later) {
        return Ok(());
    }
    if bars.times.is_sorted_by(|earlier, later| earlier > later) {
        bars.times.reverse();
        bars.closes.reverse();
        bars.findings.was_sorted = true;
        return Ok(());
    }
    let mut order: Vec<(i64, usize)> = std::mem::take(&mut bars.times).into_iter().zip(0..).collect();
    order.par_sort_unstable();
    let clash = order
        .windows(2)
        .find(|pair| pair[0].0 == pair[1].0 && bars.closes[pair[0].1] != bars.closes[pair[1].1]);
    if let Some(&[(time, first), (_, second)]) = clash {
        return Err(table.error(
            bars.origins.row(second),
            format!(
                "the close at {} is {}, but {} has {} at the same time; keep one symbol and one row \
                 per time, or choose finer times with --time-column",
                time_text(time),
                bars.closes[second],
                table.place(bars.origins.row(first)),
                bars.closes[first]
            ),
        ));
    }
    order.dedup_by_key(|(time, _)| *time);
    bars.findings.repeats = (bars.closes.len() - order.len()) as u64;
    bars.findings.was_sorted = !order.is_sorted_by_key(|(_, bar)| bar);
    bars.closes = order.iter().map(|&(_, bar)| bars.closes[bar]).collect();
    bars.times = order.iter().map(|&(time, _)| time).collect();
    Ok(())
}

/// Milliseconds read as microseconds, like a placeholder of zero, land in 1970, far from the other bars.
fn refuse_mixed_units(bars: &Bars, table: &Table) -> Result<()> {
    let Some(early) = bars.times.iter().position(|time| (0..YEAR / 6).contains(time)) else { return Ok(()) };
    let next = bars.times.iter().filter(|&&time| time >= YEAR / 6).min();
    if next.is_none_or(|&next| next < 20 * YEAR) {
        return Ok(());
    }
    Err(table.error(
        bars.origins.row(early),
        format!(
            "the time reads as {}, decades before the other bars; write every time in one unit, or \
             remove the row",
            time_text(bars.times[early])
        ),
    ))
}
