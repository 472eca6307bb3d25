//! The exits that make each trade's terms its own: stops and sizes that are expressions, a longest hold, and re-entry.

use crate::statistics::larger;
use crate::strategy::{AfterStop, Grid, Stop};

/// The place of the size after the three stops.
pub const SIZE: usize = Stop::ALL.len();

/// For all the combos of a grid.
pub struct ExitRules<'a> {
    grid: &'a Grid,
    /// For each stop and the size, the variants of its expression. Each has a value for every signal bar, which for a
    /// stop is a percentage, and the bar from which it is defined.
    pub rows: [Vec<(Vec<f64>, usize)>; 4],
    /// `None` unless the size is an expression.
    pub largest_size: Option<f64>,
}

/// One combo's.
#[derive(Clone, Copy)]
pub struct OwnExits<'a> {
    /// Each stop's percentage is this, times its row's value if it has a row.
    pub multiples: [f64; 3],
    pub rows: [Option<&'a [f64]>; 4],
    pub max_hold: Option<usize>,
    pub reenters: bool,
}

impl<'a> ExitRules<'a> {
    /// The stops' rows come as distances in price.
    pub fn new(grid: &'a Grid, mut rows: [Vec<(Vec<f64>, usize)>; 4], closes: &[f64]) -> Self {
        let (stops, sizes) = rows.split_at_mut(SIZE);
        for (distances, _) in stops.iter_mut().flatten() {
            distances
                .iter_mut()
                .zip(closes)
                .for_each(|(distance, close)| *distance = 100.0 * *distance / close);
        }
        for (sizes, start) in &mut sizes[0] {
            sizes.iter_mut().for_each(|size| *size = size.max(0.0));
            sizes[..*start].fill(0.0);
        }
        let largest_size =
            rows[SIZE].iter().map(|row| row.0.iter().copied().fold(0.0, larger)).reduce(larger);
        Self { grid, rows, largest_size }
    }

    /// A combo's place among the rows of each.
    pub fn variants(&self, combo: usize) -> [Option<usize>; 4] {
        let combo = self.grid.combo(combo);
        self.grid.amounts().each_ref().map(|amount| Some(combo.variant(&amount.as_ref()?.row.axes) as usize))
    }

    /// The bar from which a combo's expressions are defined.
    pub fn start(&self, combo: usize) -> usize {
        let starts = self
            .variants(combo)
            .into_iter()
            .zip(&self.rows)
            .filter_map(|(variant, rows)| Some(rows[variant?].1));
        starts.max().unwrap_or(0)
    }

    pub fn of(&self, number: usize) -> OwnExits<'_> {
        let (combo, variants) = (self.grid.combo(number), self.variants(number));
        let multiple = |stop: usize| match &self.grid.amounts()[stop] {
            Some(amount) => amount.multiple.map_or(1.0, |axis| combo.value(axis)),
            None => combo.stops().0[stop],
        };
        OwnExits {
            multiples: std::array::from_fn(multiple),
            rows: std::array::from_fn(|place| Some(&self.rows[place][variants[place]?].0[..])),
            max_hold: combo.max_hold(),
            reenters: self.grid.text().after_stop == AfterStop::Reenter,
        }
    }
}

impl OwnExits<'_> {
    /// Each stop's percentage for a signal at this bar. It is infinite at a gap, and never negative.
    #[inline(always)]
    pub fn percents(&self, bar: usize) -> [f64; 3] {
        std::array::from_fn(|stop| match self.multiples[stop] * self.rows[stop].map_or(1.0, |row| row[bar]) {
            percent if percent.is_finite() => larger(percent, 0.0),
            _ => f64::INFINITY,
        })
    }

    /// What the combo's size is multiplied by for a signal at this bar.
    #[inline(always)]
    pub fn scale(&self, bar: usize) -> f64 {
        self.rows[SIZE].map_or(1.0, |row| row[bar])
    }
}
