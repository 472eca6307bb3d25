//! From the rows of a table to its series.

use super::bars::Bars;
use super::note::{self, Findings};
use super::options::ReadOptions;
use super::order::{self, Reopen};
use super::{resample, splits};
use crate::error::{Error, Result};
use crate::market::column::{Column, Role};
use crate::market::zone::{parse_day_start, parse_zone};
use crate::market::{Given, LocalTime, Series, Timing};
use crate::setting::setting;

pub struct Reading {
    pub series: Series,
    /// What was read, in a sentence.
    pub note: String,
    pub warnings: Vec<String>,
    /// The rows that were dropped for that.
    pub(super) without_price: u64,
    pub(super) was_sorted: bool,
}

/// What is `given` has a value for each of the table's rows.
pub fn series_of(
    name: &str,
    mut bars: Bars,
    options: &ReadOptions,
    given: &Given,
    reopen: Reopen,
) -> Result<Reading> {
    let (table, columns) = (bars.table.clone(), bars.columns.clone());
    let span = options.resampled_span()?;
    if !given.is_empty() {
        bars.rows = (0..bars.closes.len()).map(|bar| bars.origins.row(bar) as f64).collect();
    }
    order::put_in_order(&mut bars, span.is_some(), reopen)?;
    let local = match &columns.time {
        Some(time) => local_time(&mut bars, table.typed_times.get(&time.index).cloned().flatten(), options)?,
        None => space_out(&mut bars, options)?,
    };
    splits::adjust(&mut bars, options.price_column.is_some(), &local);
    let ranges = span.map(|span| resample::resample(&mut bars, span, &local));

    let mut series = Series::new(name, bars.times, bars.closes)?;
    series.local = local;
    series.columns.extend(columns.unread(&table).into_iter().map(Column::unread));
    series.columns.extend(
        columns.extras.iter().zip(bars.extras).map(|(extra, values)| Column::given(&extra.name, values)),
    );
    for (role, prices) in Role::ALL.into_iter().zip(ranges.into_iter().flatten()) {
        if series.place_of(role).is_none() {
            series.columns.push(Column::given(role.name(), prices));
        }
    }
    bars.findings.widened = series.enclose()?;
    let rows: Vec<usize> = bars.rows.iter().map(|&row| row as usize - 1).collect();
    series.add_given(&given.at_rows(&rows)?)?;
    let note = note::describe(&series, &table, &columns, &bars.findings);
    let warnings = bars.findings.warnings.iter().map(|warning| format!("{name}: {warning}")).collect();
    let Findings { unusable: [without_price, ..], was_sorted, .. } = bars.findings;
    Ok(Reading { series, note, warnings, without_price, was_sorted })
}

/// By the zone that was asked for, or else by the column's, or else by each row's own.
fn local_time(bars: &mut Bars, column_zone: Option<String>, options: &ReadOptions) -> Result<LocalTime> {
    if options.interval.is_some() {
        return Err(Error::input(format!(
            "it has times, and {} is for closes that have none; {} builds longer bars",
            setting("interval"),
            setting("resample")
        )));
    }
    let (mut local, offsets) = (LocalTime::default(), std::mem::take(&mut bars.offsets));
    match options.zone.as_ref().or(column_zone.as_ref()) {
        Some(zone) => {
            local.set_zone(&parse_zone(zone).map_err(|it| Error::input(it.message()))?, &bars.times)
        }
        None => {
            local.set_offsets(bars.times.iter().zip(offsets).map(|(&time, offset)| (time, offset as i32)))
        }
    }
    local.day_start = options.day_start.as_deref().map_or(Ok(0), parse_day_start)?;
    Ok(local)
}

/// Gives closes without times the interval that was asked for, if any was.
fn space_out(bars: &mut Bars, options: &ReadOptions) -> Result<LocalTime> {
    let interval = options.interval_span()?;
    let needs_times = [
        ("zone", options.zone.is_some()),
        ("day_start", options.day_start.is_some()),
        ("resample", options.resample.is_some() && interval.is_none()),
    ];
    if let Some((name, _)) = needs_times.into_iter().find(|it| it.1) {
        return Err(Error::input(format!("it has no times, which {} needs", setting(name))));
    }
    let Some(interval) = interval else { return Ok(LocalTime::undated(Timing::Unknown)) };
    let times = (0..bars.times.len()).map(|bar| i64::try_from(interval.start(bar as i128)));
    bars.times = times.collect::<Result<_, _>>().map_err(|_| {
        Error::input(format!(
            "at that {}, its bars would last past the limit of 292 years",
            setting("interval")
        ))
    })?;
    Ok(LocalTime::undated(Timing::Spaced))
}
