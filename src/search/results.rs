//! Every combo's values and figures, on each symbol, held as columns.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::figures::{self, Figures, Rank};

use crate::ledger::{Metric, Metrics, Ranking};
use crate::strategy::{Grid, Role, Stop};

/// One combo of a grid, and how it traded.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ComboResult {
    /// Where there are several.
    pub symbol: Option<String>,
    /// As it was typed.
    pub timeframe: String,
    /// The first length in the rules, whatever it is called, or 0 if they have none.
    pub length: u32,
    /// The second, unless both sides take `n`.
    pub length2: Option<u32>,
    /// In percent.
    pub stop_loss: Option<f64>,
    /// In percent.
    pub take_profit: Option<f64>,
    /// In percent.
    pub trailing_stop: Option<f64>,
    /// Its value on every axis, by name, where the grid has an axis that the fields above do not name.
    pub parameters: Vec<(String, f64)>,
    /// Whether the series is long enough for all its lines to be defined.
    pub warmed_up: bool,
    /// `None` if it never warmed up.
    pub metrics: Option<Metrics>,
}

#[derive(Clone, Debug)]
pub struct AxisColumn {
    pub name: String,
    /// A length, a delay or a longest hold.
    pub is_whole: bool,
    /// One for each combo, or one for all. A stop of `none` is infinite.
    pub(super) values: Vec<f64>,
    /// Unless it is empty, each value is a place among these.
    pub texts: Vec<String>,
}

impl AxisColumn {
    /// `None` for a stop that is not set.
    pub fn value(&self, row: usize) -> Option<f64> {
        Some(self.values[row % self.values.len()]).filter(|value| value.is_finite())
    }

    /// Where its values are text.
    pub fn text(&self, row: usize) -> Option<&str> {
        self.texts.get(self.value(row)? as usize).map(String::as_str)
    }

    /// The value of a combo on an axis that varies. A stop that is not set lies past all others.
    pub(super) fn step(&self, combo: usize) -> f64 {
        self.values[combo].min(f64::INFINITY)
    }
}

/// For each axis that has steps, and each combo: the next one down that axis, and the next one up.
pub(super) type Neighbours = Vec<Vec<[u32; 2]>>;

#[derive(Clone, Debug, Default)]
pub struct Results {
    /// Where there are several. Each has a row for every combo.
    pub symbols: Vec<String>,
    /// As they were typed, and each combo's place among them.
    pub timeframes: Vec<String>,
    pub(super) timeframe: Vec<u8>,
    pub axes: Vec<AxisColumn>,
    pub figures: Figures,
    /// Listed when a ranking first asks, once for all copies.
    pub(super) neighbours: Arc<OnceLock<Neighbours>>,
}

impl Results {
    /// With no figures yet.
    pub fn new(grid: &Grid) -> Self {
        let combos = |count| (0..count).into_par_iter().with_min_len(4096).map(|combo| grid.combo(combo));
        let axes = grid.shown_axes().map(|(place, axis)| AxisColumn {
            name: axis.name.clone(),
            is_whole: matches!(axis.role, Role::Length | Role::Delay | Role::MaxHold),
            values: combos(if axis.varies() { grid.combos() } else { 1 })
                .map(|combo| axis.values[combo.position(place)])
                .collect(),
            texts: axis.texts.clone(),
        });
        Self {
            timeframes: grid.timeframes()[..grid.axes()[0].values.len()]
                .iter()
                .map(|it| it.text().into())
                .collect(),
            timeframe: combos(grid.combos()).map(|combo| combo.timeframe() as u8).collect(),
            axes: axes.collect(),
            figures: Figures::new(grid.combos()),
            symbols: Vec::new(),
            neighbours: Arc::default(),
        }
    }

    /// The same combos with other figures, and no symbols.
    pub(super) fn with_figures(&self, figures: Figures) -> Self {
        let (timeframes, timeframe, axes) =
            (self.timeframes.clone(), self.timeframe.clone(), self.axes.clone());
        Self {
            symbols: Vec::new(),
            timeframes,
            timeframe,
            axes,
            figures,
            neighbours: Arc::clone(&self.neighbours),
        }
    }

    pub fn len(&self) -> usize {
        self.figures.rows()
    }

    /// The rows of each symbol.
    pub fn combos(&self) -> usize {
        self.timeframe.len()
    }

    pub fn symbol(&self, row: usize) -> Option<&str> {
        self.symbols.get(row / self.combos()).map(String::as_str)
    }

    /// A place among [`Self::timeframes`].
    pub fn timeframe(&self, row: usize) -> usize {
        self.timeframe[row % self.combos()].into()
    }

    pub fn figure(&self, metric: Metric, row: usize) -> Option<f64> {
        self.figures.get(metric, row)
    }

    /// Whether the figure was worked out for any combo.
    pub fn has(&self, metric: Metric) -> bool {
        !self.figures.column(if metric.is_marked() { Metric::Exposure } else { metric }).is_empty()
    }

    /// `None` for a combo that never warmed up.
    pub fn metrics(&self, row: usize) -> Option<Metrics> {
        Metrics::from_figures(|metric| self.figure(metric, row))
    }

    /// The best of those that warmed up, best first. Of equals, the first in the grid is.
    pub fn best(&self, ranking: Ranking, count: usize) -> Vec<usize> {
        self.best_of(&self.figures, ranking, count)
    }

    /// The same by other figures of the same combos.
    pub(super) fn best_of(&self, figures: &Figures, ranking: Ranking, count: usize) -> Vec<usize> {
        figures::best(figures.rows(), ranking.sort, count, |row| self.rank_in(figures, ranking, row))
    }

    /// `None` for a combo that never warmed up.
    pub fn rank(&self, ranking: Ranking, row: usize) -> Option<Rank> {
        self.rank_in(&self.figures, ranking, row)
    }

    #[inline]
    pub(super) fn rank_in(&self, figures: &Figures, ranking: Ranking, row: usize) -> Option<Rank> {
        let own = figures.rank(ranking, row)?;
        if !ranking.plateau {
            return Some(own);
        }
        let combo = row % self.combos();
        Some((own.0, self.plateau_score(combo, |other| figures.score(ranking, row - combo + other))))
    }

    /// The figure that says what a combo made. Sums are all that some stored results have.
    pub fn gain(&self) -> Metric {
        if self.has(Metric::ReturnPct) { Metric::ReturnPct } else { Metric::PnlPct }
    }

    /// In words, such as `5m, length 20, stop_loss 1`.
    pub fn describe(&self, row: usize) -> String {
        let part = |axis: &AxisColumn| {
            let number = || axis.value(row).map_or("none".into(), |it| it.to_string());
            format!(", {} {}", axis.name, axis.text(row).map_or_else(number, Into::into))
        };
        self.timeframes[self.timeframe(row)].clone() + &self.axes.iter().map(part).collect::<String>()
    }

    pub fn row(&self, row: usize) -> ComboResult {
        let mut lengths = self
            .axes
            .iter()
            .filter(|axis| axis.is_whole && axis.name != "delay" && axis.name != "max_hold")
            .filter_map(|axis| axis.value(row));
        let [stop_loss, take_profit, trailing_stop] = Stop::ALL.map(|stop| {
            self.axes.iter().find(|axis| axis.name == stop.name()).and_then(|axis| axis.value(row))
        });
        let has_field = |name: &str| {
            ["length", "length2"].into_iter().chain(Stop::ALL.map(Stop::name)).any(|field| field == name)
        };
        let is_plain = self.axes.iter().all(|axis| has_field(&axis.name));
        let others = self
            .axes
            .iter()
            .filter(|_| !is_plain)
            .filter_map(|axis| Some((axis.name.clone(), axis.value(row)?)));
        let metrics = self.metrics(row);
        ComboResult {
            symbol: self.symbol(row).map(Into::into),
            timeframe: self.timeframes[self.timeframe(row)].clone(),
            length: lengths.next().unwrap_or(0.0) as u32,
            length2: lengths.next().map(|length| length as u32),
            stop_loss,
            take_profit,
            trailing_stop,
            parameters: others.collect(),
            warmed_up: metrics.is_some(),
            metrics,
        }
    }
}
