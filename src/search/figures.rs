//! The figures of many rows, as columns.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::memory;
use crate::engine::{Bare, Booked};
use crate::ledger::{BareFigures, Metric, Metrics, Ranking};
use crate::statistics::larger;

const THREAD_ROWS: usize = 8192;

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

    /// With the other's columns in place of its empty ones.
    pub fn or(mut self, other: &Self) -> Self {
        let empty = self.columns.iter_mut().zip(&other.columns).filter(|(own, _)| own.is_empty());
        empty.for_each(|(own, other)| own.clone_from(other));
        self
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

    /// Takes the figures of a call for these rows, which are in order.
    pub fn set_all(&mut self, rows: &[usize], found: &Bare) {
        if let Some(booked) = &found.on_device {
            self.set_booked(rows, booked);
        }
        found.on_host(rows).for_each(|(row, figures)| self.set_bare(row, figures));
    }

    /// On all cores, since a device may give millions in less time than one core takes to copy them.
    fn set_booked(&mut self, rows: &[usize], booked: &Booked) {
        let columns = &mut self.columns[..size_of::<BareFigures>() / size_of::<f64>()];
        columns.par_iter_mut().with_min_len(if rows.len() > THREAD_ROWS { 1 } else { usize::MAX }).for_each(
            |column| {
                memory::reserve_large(column, self.rows);
                column.resize(self.rows, f64::NAN);
            },
        );
        let (mut rest, mut start): (Vec<&mut [f64]>, _) =
            (columns.iter_mut().map(|it| &mut it[..]).collect(), 0);
        let part = |rows: &[usize]| {
            let (first, end) = (start, rows[rows.len() - 1] + 1);
            start = end;
            (
                first,
                rest.iter_mut().filter_map(|cells| cells.split_off_mut(..end - first)).collect::<Vec<_>>(),
            )
        };
        let parts: Vec<_> = rows.chunks(THREAD_ROWS).map(part).collect();
        parts.into_par_iter().zip(rows.par_chunks(THREAD_ROWS)).enumerate().for_each(
            |(part, ((first, mut cells), rows))| {
                for (found, row) in rows
                    .iter()
                    .zip(part * THREAD_ROWS..)
                    .filter_map(|(row, slot)| Some((booked.row(slot)?, row)))
                {
                    for (&metric, &figure) in Metric::ALL.iter().zip(found.figures) {
                        cells[metric as usize][row - first] = figure;
                    }
                }
            },
        );
        columns.iter_mut().filter(|column| column.iter().all(|it| it.is_nan())).for_each(Vec::clear);
    }

    #[inline(always)]
    fn set_bare(&mut self, row: usize, figures: &BareFigures) {
        for (&metric, &figure) in Metric::ALL.iter().zip(figures) {
            match self.columns[metric as usize].get_mut(row) {
                Some(cell) => *cell = figure,
                None if figure.is_nan() => {}
                None => self.put(metric, row, figure),
            }
        }
    }

    /// Adds further rows. `room` is how many there will be in the end.
    pub fn append(&mut self, parts: &[Self], room: usize) {
        self.columns.par_iter_mut().enumerate().with_max_len(1).for_each(|(place, column)| {
            let mut rows = self.rows;
            for part in parts {
                if !part.columns[place].is_empty() {
                    memory::reserve_large(column, room);
                    column.resize(rows, f64::NAN);
                    column.extend(&part.columns[place]);
                }
                rows += part.rows;
            }
        });
        self.grow_to(self.rows + parts.iter().map(Self::rows).sum::<usize>());
    }

    /// With no more figures than it takes to rank the rows.
    pub fn for_ranking(&self, ranking: Ranking) -> Self {
        Self::from_columns(self.rows, ranking.metrics().map(|metric| (metric, self.column(metric).to_vec())))
    }

    /// `None` for a combo that never warmed up.
    #[inline]
    pub fn rank(&self, ranking: Ranking, row: usize) -> Option<Rank> {
        let trades = self.get(Metric::Trades, row)?;
        Some((trades >= ranking.min_trades as f64, ranking.sort.score_of(|metric| self.get(metric, row))))
    }

    /// `None` too for one with too few trades.
    pub fn score(&self, ranking: Ranking, row: usize) -> Option<f64> {
        self.rank(ranking, row).and_then(|(has_enough, score)| has_enough.then_some(score))
    }
}

/// The best of the rows that have a rank, best first. Of those that are equal but for rounding, the first is.
pub fn best(
    all_rows: usize,
    sort: Metric,
    count: usize,
    rank: impl Fn(usize) -> Option<Rank> + Sync,
) -> Vec<usize> {
    let mut rows = Vec::new();
    for has_enough in [true, false] {
        let score = |row: usize| rank(row).filter(|rank| rank.0 == has_enough).map(|rank| (rank.1, row));
        let (wanted, all) = (count - rows.len(), (0..all_rows).into_par_iter().with_min_len(1 << 14));
        if wanted == 0 {
            break;
        }
        if wanted == 1 {
            let Some(top) = all.clone().filter_map(score).map(|it| it.0).reduce_with(larger) else {
                continue;
            };
            let least = sort.least_equal(top);
            rows.extend(all.filter_map(score).find_first(|it| it.0 >= least).map(|it| it.1));
            continue;
        }
        let mut scores: Vec<(f64, usize)> = all.filter_map(score).collect();
        let best_first = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
        if wanted < scores.len() {
            let least = sort.least_equal(scores.select_nth_unstable_by(wanted - 1, best_first).1.0);
            scores.retain(|it| it.0 >= least);
        }
        scores.par_sort_unstable_by(best_first);
        sort.order_ties(&mut scores);
        rows.extend(scores.into_iter().take(wanted).map(|it| it.1));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::market::random::Random;

    impl Figures {
        fn best(&self, ranking: Ranking, count: usize) -> Vec<usize> {
            best(self.rows, ranking.sort, count, |row| self.rank(ranking, row))
        }
    }

    #[test]
    fn a_figure_that_some_parts_lack_keeps_its_rows() {
        let sharpe =
            |values: &[f64]| Figures::from_columns(values.len(), [(Metric::Sharpe, values.to_vec())]);
        let mut all = Figures::default();
        all.append(&[Figures::new(1)], 7);
        all.append(&[sharpe(&[1.0, 2.0]), Figures::new(2), sharpe(&[3.0]), Figures::new(1)], 7);
        let found: Vec<_> = (0..all.rows()).map(|row| all.get(Metric::Sharpe, row)).collect();
        assert_eq!(found, [None, Some(1.0), Some(2.0), None, None, Some(3.0), None]);
    }

    #[test]
    fn rounding_decides_no_rank() {
        let pnl = vec![1.0, 5.0 - 2e-12, 5.0, 5.0 + 1e-11, 5.1, 1.0 + 1e-13];
        let figures = Figures::from_columns(6, [(Metric::Trades, vec![1.0; 6]), (Metric::PnlPct, pnl)]);
        for count in 1..=6 {
            assert_eq!(
                figures.best(Ranking { sort: Metric::PnlPct, ..Ranking::default() }, count),
                [4, 1, 2, 3, 0, 5][..count]
            );
        }
    }

    #[test]
    fn the_one_best_is_the_first_of_all() {
        let mut random = Random::new(1);
        for sort in Metric::ALL.repeat(50) {
            let mut column = || (0..9).map(|_| [f64::NAN, -1.0, 0.0, 1.0, 2.0][random.below(5)]).collect();
            let figures = Figures::from_columns(9, Metric::ALL.map(|metric| (metric, column())));
            let ranking = Ranking { sort, min_trades: 2, plateau: false };
            assert_eq!(figures.best(ranking, 1).first(), figures.best(ranking, 9).first(), "{figures:?}");
        }
    }
}
