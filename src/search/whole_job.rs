//! Times a sample of a job of many searches as it would really run, for `sweep` to judge the whole by.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::driver::Driver;
use super::job::SearchJob;
use super::options::SearchOptions;
use super::source::Source;
use crate::cancel::Cancel;
use crate::engine::{EngineKind, timed};
use crate::error::Result;
use crate::market::{Series, Shuffle};
use crate::measure::sample_run::{SampleRun, WholeJob};
use crate::plan::Workload;
use crate::statistics::spread;
use crate::statistics::{mean, median};
use crate::strategy::Grid;

const SAMPLED_SYMBOLS: usize = 16;
const MOST_TIMED: usize = 64;
const ROUNDS: usize = 3;

/// A few of a job's symbols, which stand for all.
pub struct Typical {
    /// The one whose length is nearest to their mean, and the seconds that it took to read.
    pub series: Arc<Series>,
    pub load_seconds: f64,
    /// Why any of the sample cannot be run.
    pub faults: Vec<String>,
    /// Those that can be run, and their share of the sample.
    usable: Vec<usize>,
    usable_share: f64,
}

pub fn typical(source: &Source, grid: &Grid, cancel: &Cancel) -> Result<Typical> {
    if let Source::One(series) = source {
        return Ok(Typical {
            series: Arc::clone(series),
            load_seconds: 0.0,
            faults: Vec::new(),
            usable: vec![0],
            usable_share: 1.0,
        });
    }
    let sample = spread(&(0..source.symbols().len()).collect::<Vec<_>>(), SAMPLED_SYMBOLS);
    let bars = |symbol: usize| {
        Ok(Workload::new(&*Workload::clip(&source.load(symbol, cancel)?.0, grid)?, grid)?.bars() as f64)
    };
    let lengths: Vec<(usize, Result<f64>)> = sample.iter().map(|&symbol| (symbol, bars(symbol))).collect();
    let usable: Vec<(usize, f64)> =
        lengths.iter().filter_map(|(symbol, bars)| Some((*symbol, *bars.as_ref().ok()?))).collect();
    let usual = mean(usable.iter().map(|it| it.1));
    let nearest = usable.iter().min_by(|a, b| (a.1 - usual).abs().total_cmp(&(b.1 - usual).abs()));
    let symbol = nearest.map_or_else(|| lengths[0].1.clone().map(|_| 0), |nearest| Ok(nearest.0))?;
    let (mut load_seconds, usable_share) = (0.0, usable.len() as f64 / sample.len() as f64);
    let series = timed(&mut load_seconds, || source.load(symbol, cancel))?.0;
    let fault = |(symbol, bars): &(usize, Result<f64>)| {
        Some(format!("{} would be skipped: {}", source.symbols()[*symbol], bars.as_ref().err()?.message()))
    };
    let faults = lengths.iter().filter_map(fault).collect();
    Ok(Typical { series, load_seconds, faults, usable: usable.iter().map(|it| it.0).collect(), usable_share })
}

impl SearchJob<'_> {
    /// An engine is left out where one search would overrun its share of the budget: so
    /// long a search fills the machine by itself, as it did in its sample run.
    pub fn time_sample(&self, typical: &Typical, sample_run: &SampleRun, budget: f64) -> Result<WholeJob> {
        let (symbols, shuffles) = (self.source.symbols().len(), self.options.shuffles);
        let searches = (typical.usable_share * symbols as f64).round() as usize * (1 + shuffles);
        let allowance = budget / sample_run.engines.len() as f64;
        // A few searches would be mostly the cost of the first, so there are further rounds only after a full one.
        let affordable = |(round, kind): (usize, EngineKind)| {
            let alone =
                median(&sample_run.engines.get(kind.name())?.samples) + sample_run.preparation_seconds;
            let all = (allowance / alone) as usize;
            let count = all.min(MOST_TIMED).min(searches);
            (count > 1 && (round + 1) * count <= all).then_some((kind, count))
        };
        let mut samples = BTreeMap::<String, Vec<f64>>::new();
        for (kind, count) in
            (0..ROUNDS).flat_map(|round| EngineKind::ALL.map(|kind| (round, kind))).filter_map(affordable)
        {
            let options = SearchOptions { engine: Some(kind), ..self.options.clone() };
            let options = if kind.description().on_device {
                options
            } else {
                SearchOptions { fp32: SearchOptions::default().fp32, ..options }
            };
            let mut driver = Driver::new(self.grid, &options, self.device, self.cancel, searches);
            let (some, mut seconds): (Vec<usize>, _) =
                (typical.usable.iter().copied().cycle().take(count).collect(), 0.0);
            let shuffled = |(number, &symbol): (usize, &usize)| {
                (symbol, Some(Shuffle { seed: options.seed, number, cuts: (symbols > 1).then(Vec::new) }))
            };
            timed(&mut seconds, || match shuffles {
                0 => self
                    .search_symbols(&some, &mut driver.into(), &mut Vec::new(), &|_, _| ())
                    .map(|record| drop(record.of_medians(Some(&[])))),
                _ => self.each(
                    (&mut driver, &mut None),
                    some.iter().enumerate().map(shuffled),
                    &mut |_, found| found.map(drop),
                ),
            })?;
            samples.entry(kind.name().into()).or_default().push(seconds / count as f64);
        }
        Ok(WholeJob { symbols, shuffles, searches, samples })
    }
}
