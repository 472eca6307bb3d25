//! The prices that a job runs on.

use super::notes::Notes;
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::market::read::{Input, ReadOptions, Universe};
use crate::market::time::MINUTE;
use crate::market::{Given, GivenLine, Series, Signals};
use crate::report::{Columns, Values};
use crate::search::Source;
use crate::setting::setting;

/// A job's prices: a [`Series`], files and tables of one symbol or more, or by default the synthetic series.
///
/// Nothing is read until the job runs, and then only the columns that its grid needs.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Data {
    series: Option<Series>,
    inputs: Vec<Input>,
    options: ReadOptions,
    bars: Option<usize>,
    given: Given,
    seed: Option<u64>,
}

impl From<&Series> for Data {
    fn from(series: &Series) -> Self {
        Self { series: Some(series.clone()), ..Self::default() }
    }
}

impl Data {
    /// Files, folders and tables, each of a symbol or several. None at all is the synthetic series.
    pub fn new(inputs: Vec<Input>, options: ReadOptions) -> Self {
        Self { inputs, options, ..Self::default() }
    }

    setters! {
        /// The length of the synthetic series. The default is 150,000.
        bars(bars: usize).bars = Some(bars);
        /// Seeds the synthetic series, and the shuffles of a test for luck. The default is 42.
        seed(seed: u64).seed = Some(seed);
        /// Columns for the rules, on a [`Series`] or the synthetic series. An [`Input`] takes its own.
        lines(lines: Vec<GivenLine>).given.lines = lines;
        /// Signals for a grid that [books them](crate::GridBuilder::signals), likewise.
        signals(signals: Signals).given.signals = Some(signals);
    }

    pub(super) fn seed_or_default(&self) -> u64 {
        self.seed.unwrap_or(42)
    }

    /// Whether anything says which series to take.
    pub(super) fn is_given(&self) -> bool {
        self.series.is_some() || !self.inputs.is_empty() || self.bars.is_some() || self.seed.is_some()
    }

    /// The bar interval, if it is known before anything is read.
    pub(super) fn interval(&self) -> Option<i64> {
        self.inputs.is_empty().then(|| self.series.as_ref().map_or(MINUTE, Series::interval))
    }

    pub(super) fn read_options(&self, columns: Vec<String>) -> ReadOptions {
        ReadOptions { columns, ..self.options.clone() }
    }

    /// Every line that a caller gave, which may lie in the caller's own memory.
    pub(super) fn given_lines(&self) -> Vec<GivenLine> {
        self.inputs.iter().flat_map(Input::lines).chain(&self.given.lines).cloned().collect()
    }

    /// One symbol is read now, with these columns. Several are only listed.
    pub(super) fn source(
        &self,
        columns: Vec<String>,
        shuffles: usize,
        notes: &mut Notes,
        cancel: &Cancel,
    ) -> Result<Source> {
        let [data, bars, seed, null] = ["data", "bars", "seed", "null"].map(setting);
        let (zone, day_start) = (self.options.zone.clone(), self.options.day_start.clone());
        if self.inputs.is_empty() {
            if self.options
                != (ReadOptions {
                    zone: zone.clone(),
                    day_start: day_start.clone(),
                    ..ReadOptions::default()
                })
            {
                return Err(Error::usage(format!("the settings that say how a file is read need {data}")));
            }
            let synthetic = || Series::synthetic(self.bars.unwrap_or(150_000), self.seed_or_default());
            let mut series = self.series.clone().map_or_else(synthetic, Ok)?;
            series = zone.iter().try_fold(series, |series, zone| series.with_zone(zone))?;
            series = day_start.iter().try_fold(series, |series, start| series.with_day_start(start))?;
            series.add_given(&self.given)?;
            return Ok(Source::One(series.into()));
        }
        if self.bars.is_some() {
            return Err(Error::usage(format!("{bars} cannot be used with {data}")));
        }
        if self.seed.is_some() && shuffles == 0 {
            return Err(Error::usage(format!(
                "{seed} cannot be used with {data}, unless {null} shuffles it"
            )));
        }
        let universe = Universe::open(self.inputs.clone(), self.read_options(columns), cancel)?;
        if universe.symbols().len() > 1 {
            return Ok(Source::Several(universe.into()));
        }
        let reading = universe.read(0, cancel)?;
        notes.note(&reading.note);
        reading.warnings.iter().for_each(|warning| notes.warn(warning));
        Ok(Source::One(reading.series.into()))
    }
}

impl Series {
    /// Its `time`, its other columns that were read, and its `close`. Without dates, the times are the bars' numbers.
    pub fn table(&self) -> Columns {
        let times = Values::times((0..self.bars()).map(|bar| self.shown_time(bar)).collect(), self.local());
        let others = self.own_columns().chain([("close", self.closes())]);
        [("time".into(), times)]
            .into_iter()
            .chain(others.map(|(name, values)| (name.into(), Values::Number(values.into()))))
            .collect()
    }
}
