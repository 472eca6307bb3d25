//! The figures of many rows, as columns.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::ledger::{BareFigures, Metric, Metrics, Ranking};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    rows: usize,
    /// By [`Metric`]. An absent figure is NaN, and a column is empty until it has one that is not.
    columns: [Vec<f64>; Metric::ALL.len()],
}

/// Whether a row has enough trades, and its score. Higher is better.
pub type Rank = (bool, f64);

impl Figures {
    /// With no figure yet.
    pub fn new(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    pub fn from_columns(rows: usize, columns: impl IntoIterator<Item = (Metric, Vec<f64>)>) -> Self {
        let mut figures = Self::new(rows);
        columns.into_iter().for_each(|(metric, column)| figures.columns[metric as usize] = column);
        figures
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn column(&self, metric: Metric) -> &[f64] {
        &self.columns[metric as usize]
    }

    pub fn get(&self, metric: Metric, row: usize) -> Option<f64> {
        self.column(metric).get(row).copied().filter(|value| !value.is_nan())
    }

    /// The row may be past the last, until [`Self::grow_to`] makes the columns even.
    #[inline(never)]
    pub fn put(&mut self, metric: Metric, row: usize, value: f64) {
        let column = &mut self.columns[metric as usize];
        if row >= column.len() {
            column.resize(self.rows.max(row + 1), f64::NAN);
        }
        column[row] = value;
    }

    pub fn grow_to(&mut self, rows: usize) {
        self.rows = rows;
        self.columns
            .iter_mut()
            .filter(|column| !column.is_empty())
            .for_each(|column| column.resize(rows, f64::NAN));
    }

    pub fn set<'a>(&mut self, rows: &[usize], metrics: impl Iterator<Item = &'a Metrics>) {
        for (&row, metrics) in rows.iter().zip(metrics) {
            for metric in Metric::ALL {
                match (metric.of(metrics), self.columns[metric as usize].get_mut(row)) {
                    (Some(value), Some(cell)) => *cell = value,
                    (Some(value), None) => self.put(metric, row, value),
                    (None, _) => {}
                }
            }
        }
    }

    pub fn set_bare(&mut self, rows: &[usize], figures: &[BareFigures]) {
        for (place, metric) in Metric::ALL.into_iter().enumerate().filter(|(_, metric)| !metric.is_marked()) {
            let column = &mut self.columns[metric as usize];
            if column.is_empty() && figures.iter().all(|figures| figures[place].is_nan()) {
                continue;
            }
            column.resize(self.rows, f64::NAN);
            rows.iter().zip(figures).for_each(|(&row, figures)| column[row] = figures[place]);
        }
    }

    /// Adds further rows. `room` is how many there will be in the end.
    pub fn append(&mut self, more: &Self, room: usize) {
        let columns = self.columns.par_iter_mut().zip(&more.columns);
        columns.filter(|(_, more)| !more.is_empty()).for_each(|(column, more)| {
            column.reserve_exact(room.saturating_sub(column.len()));
            column.resize(self.rows, f64::NAN);
            column.extend(more);
        });
        self.grow_to(self.rows + more.rows);
    }

    /// With no more figures than it takes to rank the rows.
    pub fn for_ranking(&self, ranking: Ranking) -> Self {
        let kept = [Metric::Trades, Metric::PnlPct, ranking.sort];
        Self::from_columns(self.rows, kept.map(|metric| (metric, self.column(metric).to_vec())))
    }

    /// `None` for a combo that never warmed up.
    #[inline]
    pub fn rank(&self, ranking: Ranking, row: usize) -> Option<Rank> {
        let (trades, pnl_pct) = (self.get(Metric::Trades, row)?, self.get(Metric::PnlPct, row)?);
        Some((
            trades >= ranking.min_trades as f64,
            ranking.sort.score_of(self.get(ranking.sort, row), pnl_pct),
        ))
    }

    /// The best of those that warmed up, best first. Of equals, the first is.
    pub fn best(&self, ranking: Ranking, count: usize) -> Vec<usize> {
        // One whole number, least for the best, is far quicker to compare than its three parts.
        let key = |row: usize| {
            let (has_enough, score) = self.rank(ranking, row)?;
            let ordered = score.to_bits() ^ ((score.to_bits() as i64 >> 63) as u64 | 1 << 63);
            Some(u128::from(!has_enough) << 127 | u128::from(!ordered) << 63 | row as u128)
        };
        let row = |key: u128| (key as u64 & u64::MAX >> 1) as usize;
        let keys = (0..self.rows).into_par_iter().with_min_len(1 << 14).filter_map(key);
        if count == 1 {
            return keys.min().map(row).into_iter().collect();
        }
        let mut keys: Vec<_> = keys.collect();
        if count < keys.len() {
            keys.select_nth_unstable(count);
            keys.truncate(count);
        }
        keys.par_sort_unstable();
        keys.into_iter().map(row).collect()
    }
}
