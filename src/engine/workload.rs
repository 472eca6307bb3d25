//! A grid laid over a series.

use std::ops::Range;

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::ledger::Terms;
use crate::market::{Candles, Series};
use crate::strategy::{Average, Combo, Grid, Signal};

pub struct Workload<'a> {
    pub series: &'a Series,
    pub grid: &'a Grid,
    /// The combos that warm up. The rest have no result.
    pub warm: Vec<usize>,
    candles: Vec<Candles<'a>>,
    averages: Vec<Average>,
}

impl<'a> Workload<'a> {
    /// Fails where no combo warms up.
    pub fn new(series: &'a Series, grid: &'a Grid) -> Result<Self> {
        let candles = grid.timeframes().par_iter().map(|timeframe| Candles::new(series, timeframe)).collect();
        let mut workload = Self { series, grid, warm: Vec::new(), candles, averages: grid.averages() };
        let warms_up = |&combo: &usize| workload.first_bar(grid.combo(combo).signal).is_some();
        workload.warm = (0..grid.combos()).into_par_iter().filter(warms_up).collect();
        if workload.warm.is_empty() {
            return Err(workload.too_short());
        }
        Ok(workload)
    }

    fn too_short(&self) -> Error {
        let needs = |combo| {
            let signal = self.grid.combo(combo).signal;
            (signal.gap.window(), self.candles(signal.timeframe).count())
        };
        let nearest =
            (0..self.grid.combos()).min_by_key(|&combo| needs(combo).0.saturating_sub(needs(combo).1));
        let nearest = nearest.unwrap_or(0);
        let (needed, candles) = needs(nearest);
        let delay = match self.grid.text().delay {
            0 => String::new(),
            bars => format!(" and then a --delay of {bars} bars"),
        };
        Error::input(format!(
            "the series is too short for any combo to warm up: even ({}) needs {needed} candles{delay}, \
             and the series has {candles}; use more bars, shorter lengths or a finer timeframe",
            self.grid.describe(nearest),
        ))
    }

    pub fn bars(&self) -> usize {
        self.series.bars()
    }

    pub fn candles(&self, timeframe: usize) -> &Candles<'a> {
        &self.candles[timeframe]
    }

    pub fn all_candles(&self) -> &[Candles<'a>] {
        &self.candles
    }

    /// The distinct averages that have enough candles on a timeframe.
    pub fn averages(&self, timeframe: usize) -> impl Iterator<Item = Average> {
        let candles = self.candles[timeframe].count();
        self.averages.iter().copied().filter(move |average| average.window() <= candles)
    }

    /// The most candles that any average looks over.
    pub fn reach(&self, timeframe: usize) -> usize {
        self.averages(timeframe).map(Average::window).max().unwrap_or(1)
    }

    /// The first bar at which both averages are defined, if the series lasts long enough to act on it.
    pub fn first_bar(&self, signal: Signal) -> Option<usize> {
        let (candles, window) = (self.candles(signal.timeframe), signal.gap.window());
        let bar = (window <= candles.count()).then(|| candles.bars_of(window - 1).start)?;
        (bar.saturating_add(self.grid.text().delay) < self.bars()).then_some(bar)
    }

    /// Empty if the signal never warms up.
    pub fn defined(&self, signal: Signal) -> Range<usize> {
        self.first_bar(signal).unwrap_or(self.bars())..self.bars()
    }

    pub fn terms(&self, combo: &Combo) -> Terms<'a> {
        Terms {
            prices: &self.series.closes()[self.grid.text().delay..],
            first_bar: self.defined(combo.signal).start,
            fee: self.grid.text().fee,
            stops: combo.stops,
        }
    }

    /// How many signals' whole directions may be in memory together.
    pub fn signals_held_at_once(&self) -> usize {
        const HELD_BITS: usize = 1 << 28;
        (HELD_BITS / self.bars()).max(1)
    }

    pub fn signals(&self, combos: &[usize]) -> Vec<Signal> {
        combos.iter().map(|&combo| self.grid.combo(combo).signal).collect()
    }

    /// The multiply-adds of one collapsed convolution: every tap for each candle, the first for each bar.
    pub fn collapsed_multiply_adds(&self, signal: Signal) -> f64 {
        let (candles, window) = (self.candles(signal.timeframe), signal.gap.window());
        let defined_candles = (candles.count() + 1).saturating_sub(window);
        (self.defined(signal).len() + window.saturating_sub(2) * defined_candles) as f64
    }

    pub fn per_bar_multiply_adds(&self, signal: Signal) -> f64 {
        signal.gap.multiply_adds_by_definition() as f64 * self.defined(signal).len() as f64
    }
}
