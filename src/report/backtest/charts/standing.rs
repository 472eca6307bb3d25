//! What a chart may say of a combo, and of the best among several.

use crate::report::units::several;
use crate::search::BacktestRecord;

#[derive(Clone, Copy)]
pub enum Standing {
    /// No combo is there, or none warmed up.
    Absent,
    /// It has too few trades, or its figure is undefined. Its PnL of zero must not pass for a good one.
    Unranked,
    /// The figure is infinite for the profit factor of winners alone.
    Ranked { row: usize, figure: f64, score: f64 },
}

impl Standing {
    pub fn of(record: &BacktestRecord, row: usize) -> Self {
        let Some(metrics) = record.combos.metrics(row) else { return Self::Absent };
        match record.ranking().rank(&metrics) {
            (false, _) | (_, f64::NEG_INFINITY) => Self::Unranked,
            (true, score) => Self::Ranked { row, figure: record.sort.of(&metrics).unwrap_or(score), score },
        }
    }

    /// The best in each of `count` places. Of equals, the first in the grid is, as in the table.
    pub fn best_by_place(
        record: &BacktestRecord,
        count: usize,
        place_of: impl Fn(usize) -> usize,
    ) -> Vec<Self> {
        let mut best = vec![Self::Absent; count];
        for row in 0..record.combos.len() {
            let (held, rival) = (&mut best[place_of(row)], Self::of(record, row));
            let (kind, score) = rival.order();
            if (kind, record.sort.least_equal(score)) > held.order() {
                *held = rival;
            }
        }
        best
    }

    fn order(self) -> (u8, f64) {
        match self {
            Self::Absent => (0, 0.0),
            Self::Unranked => (1, 0.0),
            Self::Ranked { score, .. } => (2, score),
        }
    }

    /// Its row and its figure.
    pub fn ranked(self) -> Option<(usize, f64)> {
        if let Self::Ranked { row, figure, .. } = self { Some((row, figure)) } else { None }
    }
}

/// The row and the figure of the grid's best combo, if any is ranked.
pub fn best(record: &BacktestRecord) -> Option<(usize, f64)> {
    Standing::of(record, *record.combos.best(record.ranking(), 1).first()?).ranked()
}

/// A line of a caption.
pub fn best_in_words(record: &BacktestRecord) -> String {
    let (name, unit) = record.style(record.sort);
    match best(record) {
        Some((row, figure)) => {
            let by = if record.plateau { " by its neighbours' median" } else { "" };
            format!("The best combo{by} is ({}), with {name} {}.", record.combos.describe(row), unit(figure))
        }
        None => format!("No combo is ranked: each has {}, or never warms up.", why_unranked(record)),
    }
}

/// What an unranked combo has.
pub fn why_unranked(record: &BacktestRecord) -> String {
    let results = &record.combos;
    let has_enough_but_no_figure = |row| {
        results
            .metrics(row)
            .is_some_and(|metrics| record.ranking().rank(&metrics) == (true, f64::NEG_INFINITY))
    };
    let too_few = match record.min_trades {
        0 => None,
        1 => Some("no trade".into()),
        least => Some(format!("fewer than {}", several(least as usize, "trade"))),
    };
    let undefined = (too_few.is_none() || (0..results.len()).any(has_enough_but_no_figure))
        .then(|| format!("no {}", record.style(record.sort).0));
    too_few.into_iter().chain(undefined).collect::<Vec<_>>().join(" or ")
}
