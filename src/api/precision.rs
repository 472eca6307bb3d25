//! What each number format does to the fills.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::job::Job;
use super::notes::Notes;
use super::report::Report;
use crate::engine::gpu::{Formulation, no_adapter};
use crate::error::{Error, Result};
use crate::market::read::{read_positions, short_name};
use crate::market::{GivenLine, LineValues, Series};
use crate::measure::Tolerance;
use crate::measure::precision::positions::compare;
use crate::measure::precision::{Explain, PrecisionOptions, precision};
use crate::report::Record;
use crate::search::Source;
use crate::setting::setting;
use crate::strategy::{Grid, GridText};

/// Compares each formulation's fills with fp64's, as `roofline precision` does.
pub type Precision = Job<Options>;

#[derive(Clone, Default)]
pub struct Options {
    only: Vec<Formulation>,
    fp32: Option<Formulation>,
    explain: Option<Option<String>>,
    budget: Option<Duration>,
    tolerance: Tolerance,
}

impl Precision {
    setters! {
        /// Runs only these formulations.
        only(formulations: &[Formulation]).options.only = formulations.into();
        /// The mode that the tolerance and [`Self::explain`] apply to, in place of those that run.
        fp32(mode: Formulation).options.fp32 = Some(mode);
        /// Lists the moved fills of a combo, such as `5m,20`, or of the one with the most.
        explain(combo: Option<&str>).options.explain = Some(combo.map(Into::into));
        /// Stops timing after about this long. The default is 5 seconds.
        budget(budget: Duration).options.budget = Some(budget);
        /// Past this, [`Report::gate`] fails.
        tolerance(tolerance: Tolerance).options.tolerance = tolerance;
    }

    /// It needs an adapter.
    pub fn run(&self) -> Result<Report> {
        let Options { only, fp32, explain, budget, tolerance } = &self.options;
        let held = match fp32 {
            Some(mode) => mode.check_mode().map(|()| vec![*mode])?,
            None if only.is_empty() => Formulation::FP32_MODES.into(),
            None => only.clone(),
        };
        let is_wanted = |it: &Formulation| only.is_empty() || only.contains(it) || held.contains(it);
        let options = &PrecisionOptions {
            formulations: Formulation::ALL.into_iter().filter(is_wanted).collect(),
            budget_seconds: budget.map_or(5.0, |budget| budget.as_secs_f64()),
            explain: explain.clone().map(|combo| Explain { formulation: held[0], combo }),
        };
        let gpu = self.lab.device().open()?.ok_or_else(no_adapter)?;
        let (record, notes) = self.measure(0, |it| precision(it.workload, &gpu, options, &*self.progress))?;
        let gate = record.verdict(tolerance, &held);
        Ok(Report { gate, ..Report::new(Record::Precision(record), notes) })
    }

    /// Reads any prices, to compare positions that another program made. The grid gives only their fee, delay, fill
    /// and stops.
    pub fn positions(&self) -> Result<Positions> {
        self.positions_with(&[])
    }

    /// The same, and also reads these columns where the data has them.
    pub fn positions_with(&self, columns: &[&str]) -> Result<Positions> {
        let signals = |text: &GridText| {
            let GridText { long_when, short_when, timeframes, lengths, constraint, side, from, to, .. } =
                text.clone();
            (long_when, short_when, timeframes, lengths, constraint, side, from, to)
        };
        let (Options { only, fp32, explain, tolerance, .. }, mut notes) = (&self.options, self.notes.clone());
        if signals(self.grid.text()) != signals(Grid::builder().build()?.text())
            || !only.is_empty()
            || fp32.is_some()
            || explain.is_some()
        {
            return Err(Error::usage(
                "positions are compared as they are given, so they take a fee, delay, fill and stops, but no rule, grid, period or format",
            ));
        }
        let columns =
            self.grid.columns().into_iter().chain(columns.iter().map(|&name| name.into())).collect();
        let series = match self
            .data
            .is_given()
            .then(|| self.data.source(columns, 0, &mut notes, &self.cancel))
            .transpose()?
        {
            Some(Source::One(series)) => Some(series),
            Some(_) => {
                return Err(Error::usage(format!(
                    "positions are of one series; choose one with {}",
                    setting("symbol")
                )));
            }
            None if tolerance.pnl_bp.is_none() => None,
            None => {
                return Err(Error::usage(format!(
                    "{} needs the prices to book the positions at",
                    setting("max_pnl_bp")
                )));
            }
        };
        Ok(Positions { series, grid: Arc::clone(&self.grid), tolerance: *tolerance, notes })
    }
}

/// Compares two sets of positions, the reference first, each with a member for every combo.
#[derive(Clone)]
pub struct Positions {
    series: Option<Arc<Series>>,
    grid: Arc<Grid>,
    tolerance: Tolerance,
    notes: Notes,
}

impl Positions {
    /// The prices that both sets are booked at. Without them, only the fills are compared.
    pub fn series(&self) -> Option<&Series> {
        self.series.as_deref()
    }

    /// `rounding_only` says that the candidate is what fp64 arithmetic makes of prices that were rounded to fp32.
    pub fn compare(&self, sets: &[GivenLine; 2], rounding_only: bool) -> Result<Report> {
        let sets = sets.each_ref().map(|set| (set.name.as_str(), &set.members[..]));
        let (mut record, divergence) = compare(sets, self.series(), &self.grid)?;
        record.rounding_only = rounding_only;
        let gate = self.tolerance.check(&record.sources[1], &divergence);
        Ok(Report { gate, ..Report::new(Record::Positions(record), self.notes.clone()) })
    }

    /// Each file has a row for every bar, and a column for every combo.
    pub fn compare_files(&self, [reference, candidate]: [&Path; 2]) -> Result<Report> {
        let read = |path: &Path| {
            let members = read_positions(path, self.series().map(Series::bars))?;
            Ok::<_, Error>(GivenLine {
                name: short_name(path),
                members: members.into_iter().map(LineValues::from).collect(),
            })
        };
        self.compare(&[read(reference)?, read(candidate)?], false)
    }
}
