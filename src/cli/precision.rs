//! `roofline precision`

use std::path::PathBuf;
use std::sync::Arc;

use super::caller::Caller;
use super::console::Console;
use super::flags::{self, OutputFlags, ToleranceFlags};
use super::job::{Adapter, JobFlags};
use crate::engine::gpu::Formulation;
use crate::error::{Error, Result};
use crate::market::Series;
use crate::market::read::{read_positions, short_name};
use crate::measure::precision::positions::{Sides, compare};
use crate::measure::precision::{Explain, PrecisionOptions, precision};
use crate::report::Record;
use crate::search::Source;
use crate::strategy::Grid;

/// Show what each number format does to the fills
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  roofline precision --data prices.csv --explain 40\n  \
    roofline precision --only delta --max-moved-bp 1\n  \
    roofline precision --positions fp64.csv fp32.csv --data prices.csv")]
pub struct Args {
    /// Run only these formulations [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<Formulation>,
    /// The mode that the tolerances and --explain apply to [default: tolerances hold for those in --only or else
    /// for all three fp32 modes, and --explain takes the first of those]
    #[arg(long, value_name = "MODE", value_parser = flags::fp32_mode())]
    fp32: Option<Formulation>,
    /// List one combo's moved fills. Name it as LENGTH or TIMEFRAME,LENGTH,LENGTH2 [default: the one with the most]
    #[arg(long, value_name = "COMBO")]
    explain: Option<Option<String>>,
    /// Compare two tables of positions from any program instead: a reference and a candidate, each with a row for
    /// every bar and a column of -1, 0 or 1 for every combo. With --data, their PnL too
    #[arg(long, num_args = 2, value_names = ["A", "B"])]
    positions: Vec<PathBuf>,
    /// Stop timing after about this long
    #[arg(long, default_value_t = 5.0, value_parser = flags::at_least_zero)]
    seconds: f64,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    /// The series that given positions are booked on, if the flags name one.
    pub fn series(&self, caller: &Caller) -> Result<Option<Arc<Series>>> {
        if self.job.describes_signals()
            || !self.only.is_empty()
            || self.fp32.is_some()
            || self.explain.is_some()
        {
            return Err(Error::usage(
                "positions are compared as they are given, so they take a --fee, --delay, --fill and stops, but no rule, grid, period or format",
            ));
        }
        let columns = self.job.grid(Grid::builder(), caller)?.columns();
        match self.job.data.are_given().then(|| self.job.data.source(columns, 0, caller)).transpose()? {
            Some(Source::Several(_)) => {
                Err(Error::usage("positions are of one series; choose one with --symbol"))
            }
            Some(Source::One(series)) => Ok(Some(series)),
            None => Ok(None),
        }
    }

    /// Also tells whether the candidate is within the tolerance.
    pub fn compare(
        &self,
        (sets, rounding_only): ([Sides; 2], bool),
        series: Option<&Series>,
        caller: &Caller,
    ) -> Result<(Record, Result<()>)> {
        let tolerance = self.tolerance.tolerance();
        if tolerance.pnl_bp.is_some() && series.is_none() {
            return Err(Error::usage("--max-pnl-bp needs the prices to book the positions at"));
        }
        let (mut record, divergence) = compare(sets, series, &self.job.grid(Grid::builder(), caller)?)?;
        record.rounding_only = rounding_only;
        let verdict = tolerance.check(&record.sources[1], &divergence);
        Ok((Record::Positions(record), verdict))
    }

    fn compare_files(&self, paths: &[PathBuf; 2], console: &Console) -> Result<()> {
        let (caller, folder) = (console.caller(), self.output.folder()?);
        let series = self.series(&caller)?;
        let read = |path: &PathBuf| read_positions(path, series.as_deref().map(Series::bars));
        let (tables, names) =
            ([read(&paths[0])?, read(&paths[1])?], paths.each_ref().map(|path| short_name(path)));
        let sets = [0, 1].map(|set| (names[set].as_str(), tables[set].iter().map(Vec::as_slice).collect()));
        let (record, verdict) = self.compare((sets, false), series.as_deref(), &caller)?;
        console.show_and_save(&record, self.output.format, &folder).and(verdict)
    }

    pub fn run(self, console: &Console) -> Result<()> {
        if let Some(paths) = self.positions.first_chunk() {
            return self.compare_files(paths, console);
        }
        let held = match self.fp32 {
            Some(mode) => vec![mode],
            None if self.only.is_empty() => Formulation::FP32_MODES.into(),
            None => self.only.clone(),
        };
        let wanted = |it: &Formulation| self.only.is_empty() || self.only.contains(it) || held.contains(it);
        let options = PrecisionOptions {
            formulations: Formulation::ALL.into_iter().filter(wanted).collect(),
            budget_seconds: self.seconds,
            explain: self.explain.map(|combo| Explain { formulation: held[0], combo }),
        };
        let caller = console.caller();
        let (grid, folder) = (self.job.grid(Grid::builder(), &caller)?, self.output.folder()?);
        let record = self.job.measure(&grid, (Adapter::Required, 0), &caller, |it| {
            let gpu = it.gpu.expect("an adapter was required");
            precision(it.workload, gpu, &options, &|doing, share| caller.listener.progress(doing, share))
        })?;
        let verdict = record.verdict(&self.tolerance.tolerance(), &held);
        console.show_and_save(&Record::Precision(record), self.output.format, &folder).and(verdict)
    }
}
