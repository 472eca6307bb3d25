//! Finds the times: one column, or a date and a time of day in two.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::RangeInclusive;

use jiff::tz::TimeZone;

use super::cell::{Readings, digits_value, quoted};
use super::clock::{Clock, Time, in_zone, time_of_day};
use super::table::{Batch, SampleRow, Table};
use super::time_format::{COMPACT_MONTHS, TimeFormat};
use super::{calendar, epoch, names, number};
use crate::error::Result;
use crate::market::time::{DAY, SECOND, timestamp};
use crate::market::zone::parse_zone;
use crate::setting::setting;

/// What spreadsheets, databases and `strptime` put before a bare time of day.
const DUMMY_DATES: [&str; 3] = ["1899-12-30 ", "1899-12-31 ", "1900-01-01 "];
/// Epochs and compact dates have at least eight digits.
const SMALLEST_UNNAMED: f64 = 1e7;

pub struct TimeColumn {
    pub index: usize,
    pub format: TimeFormat,
    pub clock: Option<ClockColumn>,
    /// Where `index` holds only the year: the month, and any day, hour, minute and second.
    pub parts: Vec<usize>,
    /// Where the dates are the midnights of their type's zone, the clock is that zone's too.
    zone: Option<TimeZone>,
}

#[derive(Clone, Copy)]
pub struct ClockColumn {
    pub index: usize,
    /// What a bare number is multiplied by to end in milliseconds: `930` may be 09:30, 00:09:30 or less.
    scale: i64,
}

impl TimeColumn {
    /// Returns nothing for a table without times. The column `price` is not considered.
    pub fn choose(
        table: &Table,
        asked: Option<usize>,
        price: Option<usize>,
        format: &TimeFormat,
    ) -> Result<Option<Self>> {
        let free = || (0..table.width).filter(|&index| Some(index) != price);
        let clocks: Vec<ClockColumn> = free().filter_map(|index| ClockColumn::at(table, index)).collect();
        let at = |index: usize| Self::at(table, index, format, &clocks);
        let is_figure = |index: usize| {
            is_labelled(table, index)
                && names::time_rank(table.name(index)).is_none()
                && table.holds_numbers(index)
        };
        let mut candidates: Vec<Self> = free()
            .filter(|&index| asked.is_some() || !is_figure(index))
            .filter(|&index| clocks.iter().all(|clock| clock.index != index))
            .map(at)
            .filter(|column| match asked {
                Some(asked) => column.covers(asked),
                None => column.is_plausible(table),
            })
            .filter(|column| column.fits_most_rows(table))
            .collect();
        candidates
            .sort_by_cached_key(|column| (column.name_rank(table), Reverse(column.distinct_times(table))));
        let best = candidates.into_iter().next();
        // A column that should hold times but does not is still taken, so that its first fault is shown.
        let suspect = || {
            let looks_dated = |cell: &str| {
                cell.contains(|c: char| c.is_ascii_digit()) && number::rough_value(cell).is_none()
            };
            let named = free().find(|&index| names::time_rank(table.name(index)).is_some());
            named.or_else(|| {
                free().find(|&index| table.is_mostly(index, looks_dated) && !is_labelled(table, index))
            })
        };
        let in_parts =
            || Self::in_parts(table, &clocks).filter(|column| asked.is_none_or(|it| column.covers(it)));
        let column = best.or_else(in_parts).or_else(|| asked.or_else(suspect).map(at));
        column.map(|column| column.refuse_unclear_forms(table).map(|()| column)).transpose()
    }

    fn at(table: &Table, index: usize, format: &TimeFormat, clocks: &[ClockColumn]) -> Self {
        let cells: Vec<&str> = table.column(index).collect();
        let typed = table.typed_times.get(&index);
        // A format is for what is written, and one may be given for a folder of several kinds of file.
        let format = if typed.is_some() { TimeFormat::Calendar(None) } else { format.fitted_to(&cells) };
        let mut column = Self { index, format, clock: None, parts: Vec::new(), zone: None };
        let are_dates = |zone: &TimeZone| column.sample_times(table).all(|time| local(zone, time) % DAY == 0);
        let zone = typed.and_then(|zone| parse_zone(zone.as_deref()?).ok()).filter(are_dates);
        if zone.is_some() || are_dates(&TimeZone::UTC) {
            column.zone = zone;
            let others = clocks.iter().filter(|clock| clock.index != index);
            column.clock =
                others.min_by_key(|clock| (clock.index.abs_diff(index), clock.index < index)).copied();
        }
        column
    }

    /// By their names, or without a header by coming first.
    fn in_parts(table: &Table, clocks: &[ClockColumn]) -> Option<Self> {
        let mut parts: Vec<usize> = if table.header.is_empty() {
            let holds = |(index, range): (usize, RangeInclusive<i64>)| {
                table.is_mostly(index, |cell| {
                    digits_value(cell.as_bytes()).is_some_and(|it| range.contains(&it))
                })
            };
            [1700..=2261, 1..=12, 1..=31].into_iter().enumerate().all(holds).then(|| vec![0, 1, 2])?
        } else {
            let find =
                |part| (0..table.width).find(|&index| names::time_part(table.name(index)) == Some(part));
            (0..).map_while(find).collect()
        };
        let index = (parts.len() >= 2).then(|| parts.remove(0))?;
        let clock = clocks.first().copied().filter(|_| parts.len() == 2);
        Some(Self { index, format: TimeFormat::Calendar(None), clock, parts, zone: None })
    }

    /// That of the date first.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        [self.index].into_iter().chain(self.parts.iter().copied()).chain(self.clock.map(|clock| clock.index))
    }

    pub fn covers(&self, index: usize) -> bool {
        self.indices().any(|own| own == index)
    }

    /// A row's date, with any of [`Self::parts`] joined to it.
    pub fn date(&self, batch: &Batch, row: usize) -> String {
        let part = |place: usize, absent: &str| {
            self.parts.get(place).map_or(absent.into(), |&it| batch.text(it, row))
        };
        let clock = || format!(" {}:{:0>2}:{:0>2}", part(2, "0"), part(3, "0"), part(4, "0"));
        match batch.text(self.index, row) {
            date if date.is_empty() || self.parts.is_empty() => date,
            year if self.parts.len() > 2 => format!("{year}-{}-{}{}", part(0, "1"), part(1, "1"), clock()),
            year => format!("{year}-{}-{}", part(0, "1"), part(1, "1")),
        }
    }

    /// A row's time, read day first and month first.
    #[inline(always)]
    pub fn readings(&self, date: &[u8], clock: &[u8]) -> Readings<Time> {
        let readings = self.format.readings(date);
        if self.clock.is_none() {
            return readings;
        } else if readings == [None; 2] && matches!(self.format, TimeFormat::Pattern(_)) {
            return self.format.readings(&[date, b" ", clock].concat());
        }
        self.with_clock(readings.map(|date| Some(date?.instant)), clock)
    }

    #[inline(always)]
    pub fn with_clock(&self, midnights: Readings<i64>, clock: &[u8]) -> Readings<Time> {
        let Some(clock) = self.clock.and_then(|column| column.read(clock)) else { return [None; 2] };
        let Some(zone) = &self.zone else { return clock.on_each(midnights) };
        let [time, _] = clock.on_each([midnights[0].map(|midnight| local(zone, midnight)); 2]);
        [time.filter(|time| time.offset.is_some()).or_else(|| in_zone(zone, time?.instant)); 2]
    }

    /// As far as the sample shows.
    pub fn is_newest_first(&self, table: &Table) -> bool {
        self.sample_times(table).next() > self.sample_times(table).last()
    }

    fn sample_time(&self, row: &SampleRow) -> Option<i64> {
        let clock = self.clock.map_or("", |clock| row.cell(clock.index));
        let [first, second] = self.readings(row.cell(self.index).as_bytes(), clock.as_bytes());
        Some(first.or(second)?.instant)
    }

    fn sample_times(&self, table: &Table) -> impl Iterator<Item = i64> {
        table.sample.iter().filter_map(|row| self.sample_time(row))
    }

    fn fits_most_rows(&self, table: &Table) -> bool {
        self.sample_times(table).nth(table.column(self.index).count().saturating_sub(1) / 2).is_some()
    }

    fn distinct_times(&self, table: &Table) -> usize {
        self.sample_times(table).collect::<HashSet<_>>().len()
    }

    fn name_rank(&self, table: &Table) -> u8 {
        let name = table.name(self.index);
        // A data frame's index may well hold the times, but large numbers under `id` only look like them.
        let is_dated_index = names::is_index(name) && !matches!(self.format, TimeFormat::Epoch(_));
        names::time_rank(name).unwrap_or(if is_dated_index { 0 } else { 2 })
    }

    /// Volumes pass for epochs, so a number is a time only by its name or by coming first.
    fn is_plausible(&self, table: &Table) -> bool {
        let name = table.name(self.index);
        let are_months = matches!(&self.format, TimeFormat::Pattern(pattern) if pattern == COMPACT_MONTHS);
        if !table.holds_numbers(self.index) || names::time_rank(name).is_some() || are_months {
            return true;
        }
        if table.header.is_empty()
            && let Some(times) = times_beside_serial_numbers(table)
        {
            return self.index == times;
        }
        let is_first = (0..self.index).all(|index| table.is_index(index) || !table.holds_numbers(index));
        let is_large =
            |cell: &str| number::rough_value(cell).is_some_and(|value| value.abs() >= SMALLEST_UNNAMED);
        let counts_from_zero = table.header.is_empty() && table.sample[0].cell(self.index) == "0";
        let has_company = (0..table.width).any(|index| index != self.index && table.holds_numbers(index));
        (is_first || names::is_index(name))
            && (table.is_mostly(self.index, is_large) || counts_from_zero)
            && has_company
            && !table.is_index(self.index)
            && !is_labelled(table, self.index)
    }

    fn refuse_unclear_forms(&self, table: &Table) -> Result<()> {
        let first = table.sample.iter().find(|row| self.sample_time(row).is_some());
        let Some(row) = first else { return Ok(()) };
        let problem = match self.format {
            TimeFormat::Epoch(_) if table.column(self.index).all(epoch::is_rounded_by_spreadsheet) => {
                "is a time that a spreadsheet has rounded; export the data again, without saving it \
                 from a spreadsheet"
                    .into()
            }
            TimeFormat::Calendar(None) if calendar::may_be_year_first(table.column(self.index)) => format!(
                "may start or end with its year; give {} day-first, month-first or a pattern such as '%y-%m-%d'",
                setting("time_format")
            ),
            _ => return Ok(()),
        };
        Err(table.error(row.number, format!("{} {problem}", quoted(row.cell(self.index)))))
    }
}

fn local(zone: &TimeZone, time: i64) -> i64 {
    time.saturating_add(i64::from(zone.to_offset(timestamp(time)).seconds()) * SECOND)
}

/// Trades come with a rising serial number first, which passes for an epoch, and their real times further on.
fn times_beside_serial_numbers(table: &Table) -> Option<usize> {
    let rising = |index: usize| {
        let counts: Vec<i64> =
            table.column(index).map(|cell| digits_value(cell.as_bytes())).collect::<Option<_>>()?;
        (counts.len() > 1 && counts.is_sorted()).then_some(counts)
    };
    let serials = rising(0).filter(|counts| counts.windows(2).all(|pair| pair[1] == pair[0] + 1))?;
    (1..table.width).find(|&index| {
        let time = rising(index).filter(|counts| counts[0] >= 100_000_000_000);
        let time = time.and_then(|counts| epoch::recent(|unit| counts[0].checked_mul(unit)));
        // Bars of one second count by ones too, and have a closing time beside their own.
        time.is_some_and(|time| (time / SECOND).abs_diff(serials[0]) > (DAY / SECOND) as u64)
    })
}

/// Whether a column's name explains its odd contents, such as `1.2K` under `Volume`.
fn is_labelled(table: &Table, index: usize) -> bool {
    let name = table.name(index);
    names::is_other_figure(name) || names::symbol_rank(name).is_some() || names::close_rank(name).is_some()
}

impl ClockColumn {
    fn at(table: &Table, index: usize) -> Option<Self> {
        let is_named = names::is_time_of_day(table.name(index));
        if is_labelled(table, index) && !is_named && table.holds_numbers(index) {
            return None;
        }
        let bare_numbers = table.column(index).filter(|cell| digits_value(cell.as_bytes()).is_some());
        let has_dates =
            |index: usize| table.is_mostly(index, |cell| calendar::is_date_alone(cell.as_bytes()));
        let scale = match bare_numbers.map(str::len).max() {
            Some(8 | 9) if is_named && !has_dates(index) && (0..table.width).any(has_dates) => 1,
            Some(5..) => 1000,
            _ => 100_000,
        };
        let column = Self { index, scale };
        // Without a name or a colon, only `093000` or `0930` between a date and more columns is a time of day.
        let is_wedged = table.header.is_empty() && index > 0 && index + 1 < table.width;
        // A whole price may look like `1030`, but its date would not come again.
        let repeats_dates =
            || table.sample.windows(2).any(|rows| rows[0].cell(index - 1) == rows[1].cell(index - 1));
        let is_short = is_wedged && has_dates(index - 1) && repeats_dates();
        let is_clock = |cell: &str| {
            (is_named
                || cell.contains(':')
                || (is_short && cell.len() <= 6 && !cell.contains('.'))
                || (is_wedged && cell.len() == 6 && cell.ends_with("00") && !cell.contains('.')))
                && column.read(cell.as_bytes()).is_some()
        };
        table.is_mostly(index, is_clock).then_some(column)
    }

    fn read(self, text: &[u8]) -> Option<Clock<'_>> {
        let text = DUMMY_DATES.iter().find_map(|date| text.strip_prefix(date.as_bytes())).unwrap_or(text);
        let Some(bare) = digits_value(text) else { return Clock::parse(text) };
        let value = bare.checked_mul(self.scale)?;
        let (whole, fraction) = (value / 1000, value % 1000 * (SECOND / 1000));
        Some(Clock::utc(time_of_day(whole / 10_000, whole / 100 % 100, whole % 100)? + fraction))
    }
}
