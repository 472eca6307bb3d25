//! Puts bars in time order and drops exact repeats.

use rayon::slice::ParallelSliceMut;

use super::bars::Bars;
use super::table::{Batch, Body};
use super::time_format::TimeFormat;
use super::{epoch, names};
use crate::error::{Error, Result};
use crate::market::time::{DAY, time_text};
use crate::setting::setting;
use crate::text::printable;

const YEAR: i64 = 365 * DAY;

/// Gives the table's rows again, where that can be done.
pub type Reopen<'a> = &'a dyn Fn() -> Option<Body>;

/// With `are_ticks`, rows at one time all stay. Their order is the file's, or its reverse if the file runs newest first.
pub fn put_in_order(bars: &mut Bars, are_ticks: bool, reopen: Reopen) -> Result<()> {
    mend_mixed_units(bars)?;
    let may_repeat = are_ticks && bars.files.is_empty();
    if bars.times.is_sorted_by(|earlier, later| earlier < later || may_repeat && earlier == later) {
        return Ok(());
    }
    if bars.times.is_sorted_by(|earlier, later| earlier > later) {
        bars.times.reverse();
        bars.values_mut().for_each(|values| values.reverse());
        bars.findings.was_sorted = true;
        return Ok(());
    }
    let rises: i64 = bars.times.windows(2).map(|pair| pair[1].cmp(&pair[0]) as i64).sum();
    let is_reversed = are_ticks && rises < 0;
    let mut order: Vec<(i64, usize)> = bars.times.iter().copied().zip(0..).collect();
    order.par_sort_unstable_by_key(|&(time, bar)| (time, if is_reversed { !bar } else { bar }));
    // Ticks at one time repeat only those of another file. A file may also start with more at the last one's final time.
    let file = |bar: usize| bars.files.partition_point(|file| file.0 <= bar);
    let (mut kept, mut has_started) = (Vec::with_capacity(order.len()), vec![false; bars.files.len() + 1]);
    for at_once in order.chunk_by(|a, b| a.0 == b.0) {
        let mut groups = at_once.chunk_by(|a, b| are_ticks && file(a.1) == file(b.1));
        let first = groups.next().unwrap_or_default();
        let starts = !std::mem::replace(&mut has_started[file(first[0].1)], true);
        kept.extend_from_slice(first);
        for later in groups {
            let starts = starts | !std::mem::replace(&mut has_started[file(later[0].1)], true);
            let mut pairs = (0..first.len().max(later.len()))
                .map(|at| [first, later].map(|it| it[at.min(it.len() - 1)].1));
            match pairs.find_map(|pair| Some((pair, difference(pair, bars)?))) {
                Some(_) if are_ticks && starts => kept.extend_from_slice(later),
                Some((pair, found)) => return Err(clash(pair, found, bars, reopen)),
                None => {}
            }
        }
    }
    bars.findings.repeats = (bars.closes.len() - kept.len()) as u64;
    bars.findings.was_sorted = !kept.is_sorted_by_key(|(_, bar)| bar);
    for values in bars.values_mut() {
        *values = kept.iter().map(|&(_, bar)| values[bar]).collect();
    }
    bars.times = kept.iter().map(|&(time, _)| time).collect();
    Ok(())
}

/// A column that was read, and in which two bars differ.
fn difference([first, second]: [usize; 2], bars: &Bars) -> Option<(&str, &Vec<f64>)> {
    let extras = bars.columns.extras.iter().map(|extra| extra.name.as_str()).zip(&bars.extras);
    let differ = |a: f64, b: f64| a != b && !(a.is_nan() && b.is_nan());
    std::iter::once(("close", &bars.closes)).chain(extras).find(|(_, it)| differ(it[first], it[second]))
}

fn clash(pair: [usize; 2], (name, values): (&str, &Vec<f64>), bars: &Bars, reopen: Reopen) -> Error {
    let shown = |bar: usize| if values[bar].is_nan() { "blank".into() } else { values[bar].to_string() };
    let [resample, time_column, symbol_column] = ["resample", "time_column", "symbol_column"].map(setting);
    let (table, rows) = (&bars.table, pair.map(|bar| bars.origins.row(bar)));
    let remedy = match reopen().and_then(|body| label_between(rows, body, bars)) {
        Some((label, [one, other])) => format!(
            "{} is {one} in one and {other} in the other, so keep the rows with one value, as with {symbol_column} \
             '{}' {} {one}. If these are ticks, {resample} 1m builds bars from them",
            table.label(label),
            if table.name(label).is_empty() { (label + 1).to_string() } else { printable(table.name(label)) },
            setting("symbol")
        ),
        None if bars.files.iter().any(|file| (pair[0] < file.0) != (pair[1] < file.0)) => {
            "files that overlap must agree".into()
        }
        None => format!(
            "if these are ticks, {resample} 1m builds bars from them. Otherwise keep one row per time, choose finer \
             times with {time_column}, or name a column of symbols with {symbol_column}"
        ),
    };
    let ([there, here], time) = (pair.map(|bar| bars.place(bar)), time_text(bars.times[pair[0]]));
    let (name, [earlier, later]) = (printable(name), pair.map(shown));
    Error::input(format!(
        "{here}: the {name} at {time} is {later}, but {there} has {earlier} at the same time; {remedy}"
    ))
}

/// A column of words, or of a few whole numbers, that tells two rows apart, and its cells in them.
fn label_between(
    rows: [u64; 2],
    body: Body,
    Bars { table, columns, .. }: &Bars,
) -> Option<(usize, [String; 2])> {
    let is_label = |&index: &usize| {
        let distinct: std::collections::HashSet<&str> = table.column(index).collect();
        let is_code = 2 * distinct.len() <= table.sample.len()
            && !distinct.iter().any(|cell| cell.contains(['.', ',']));
        (is_code || !table.holds_numbers(index))
            && !names::is_other_figure(table.name(index))
            && columns.wanted().all(|read| read != index)
    };
    let (labels, mut found) = (Vec::from_iter((0..table.width).filter(is_label)), Vec::new());
    let keep = |batch: Batch| {
        for row in (0..batch.rows()).filter(|&row| rows.contains(&batch.numbers[row])) {
            found.push(Vec::from_iter(labels.iter().map(|&label| printable(&batch.text(label, row)))));
        }
        Ok(())
    };
    body.scan(labels.clone(), |batch| batch, keep).ok()?;
    let [one, other] = <[_; 2]>::try_from(found).ok()?;
    let place = (0..labels.len()).find(|&place| one[place] != other[place])?;
    Some((labels[place], [one[place].clone(), other[place].clone()]))
}

/// Milliseconds read as microseconds, like a placeholder of zero, land in 1970, far from the other bars.
fn mend_mixed_units(bars: &mut Bars) -> Result<()> {
    let is_early = |time: &i64| (0..YEAR / 6).contains(time);
    let next = || bars.times.iter().filter(|&&time| time >= YEAR / 6).min();
    if !bars.times.iter().any(is_early) || next().is_none_or(|&next| next < 20 * YEAR) {
        return Ok(());
    }
    let format = bars.columns.time.as_ref().map(|time| &time.format);
    let may_mix = matches!(format, Some(TimeFormat::Epoch(epoch)) if epoch.is_inferred);
    let problem = "decades before the other bars; write every time in one unit, or remove the row";
    for bar in Vec::from_iter((0..bars.times.len()).filter(|&bar| is_early(&bars.times[bar]))) {
        let (place, time) = (|| bars.place(bar), bars.times[bar]);
        let fault = || Error::input(format!("{}: the time reads as {}, {problem}", place(), time_text(time)));
        bars.times[bar] = epoch::in_coarser_unit(time).filter(|_| may_mix).ok_or_else(fault)?;
    }
    bars.findings.time_form = Some("epochs in more than one unit".into());
    Ok(())
}
