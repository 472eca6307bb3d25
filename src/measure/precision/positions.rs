//! The divergence between two sets of positions that another program made.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::ledger::{
    ComboDivergence, Divergence, MovedFill, Position, Positions, Prices, Terms, moved_fills,
};
use crate::limits::MAX_FAMILY;
use crate::market::time::MINUTE;
use crate::market::{LineValues, Series, check_positions};
use crate::setting::setting;
use crate::strategy::{Fill, Grid, GridText, Stops};

/// Of the moved fills, and of the extra ones. Two unrelated sets would have as many as they have bars.
const MOST_LISTED: usize = 1_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PositionsRecord {
    /// What the reference and the candidate are called.
    pub sources: [String; 2],
    pub bars: usize,
    pub combos: usize,
    /// The series that both were booked on, if one was given. Without one there is no PnL.
    pub series: Option<String>,
    /// The fee, delay, fill and stops that they were booked with.
    pub terms: Option<GridText>,
    /// The candidate is what fp64 arithmetic makes of prices that were rounded to fp32.
    pub rounding_only: bool,
    pub fills: u64,
    pub moved: u64,
    pub moved_bp: f64,
    pub extra: u64,
    pub mean_bars_moved: f64,
    pub most_bars_moved: u64,
    pub count_shift: u64,
    pub count_shift_bp: f64,
    pub worst_pnl_bp: Option<f64>,
    pub median_pnl_bp: Option<f64>,
    pub best_changed: Option<bool>,
    pub top_ten_changed: Option<bool>,
    pub moved_fills: Vec<ListedFill>,
    pub extra_fills: Vec<ListedFill>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedFill {
    /// Its column, from 0.
    pub combo: usize,
    pub bar: usize,
    pub time: Option<String>,
    pub price: Option<f64>,
    pub side: String,
    /// To the other's nearest fill on the same side. Negative is earlier.
    pub moved_by: Option<i64>,
}

/// What a set of positions is called, and each combo's side at every bar.
pub type Sides<'a> = (&'a str, &'a [LineValues]);

/// Both sets are booked with the grid's fee, delay, fill and stops.
pub fn compare(
    sets: [Sides; 2],
    series: Option<&Series>,
    grid: &Grid,
) -> Result<(PositionsRecord, Divergence)> {
    let (bars, combos) = shape(&sets, series)?;
    let (lag, fee, stops, fill) =
        (grid.combo(0).lag(), grid.combo(0).fee(), grid.combo(0).stops(), grid.text().fill);
    if grid.combos_per_signal() > 1 {
        return Err(Error::usage(format!(
            "positions are booked with one {}, one {} and one value of each stop",
            setting("fee"),
            setting("delay")
        )));
    }
    if grid.books_singly() {
        return Err(Error::usage(format!(
            "positions are booked with stops in percent, and no expression, {} or {}",
            setting("max_hold"),
            setting("after_stop")
        )));
    }
    if series.is_none() && (stops != Stops::NONE || fill != Fill::Close) {
        return Err(Error::usage(format!(
            "stops and {} need the prices to book the positions at",
            setting("fill")
        )));
    }
    if lag >= bars {
        return Err(Error::input(format!("{} leaves none of the {bars} bars to trade", setting("delay"))));
    }
    let flat;
    let booked_on = match series {
        Some(series) => series,
        None => {
            flat = Series::new("", (0..bars as i64).map(|bar| bar * MINUTE).collect(), vec![1.0; bars])?;
            &flat
        }
    };
    let prices = Prices::new(booked_on, fill, grid.tests_intrabar())?;
    let pair = |combo: usize| {
        let first_value = |set: &Sides| Some(set.1[combo].start_and_gaps().0).filter(|&start| start < bars);
        let first_bar = sets.iter().filter_map(first_value).min().filter(|first| first + lag < bars)?;
        let terms = Terms {
            prices: &prices,
            first_bar,
            end: bars - lag,
            lag,
            fee,
            size: 1.0,
            stops,
            tables: None,
            rules: None,
        };
        Some((sets.each_ref().map(|set| Positions::of_sides(terms, &set.1[combo].to_vec())), terms))
    };
    let pairs: Vec<_> = (0..combos).into_par_iter().filter_map(|combo| Some((combo, pair(combo)?))).collect();
    // A first position is no change, and so no fill, unless the other set lacks it.
    let lone_opening = |combo: usize, set: usize, bar: usize| {
        let [own, other] = [set, 1 - set].map(|set| sets[set].1[combo].at(bar));
        (own.abs() > 0.0 && own != other).then_some(if own > 0.0 { Position::Long } else { Position::Short })
    };
    let found: Vec<_> = pairs
        .par_iter()
        .map(|(combo, ([ours, theirs], terms))| {
            let mut found = ComboDivergence::new(ours, theirs, *terms);
            let [moved, extra] =
                [0, 1].map(|set| u64::from(lone_opening(*combo, set, terms.first_bar).is_some()));
            (found.fills, found.moved, found.extra) =
                (found.fills + moved, found.moved + moved, found.extra + extra);
            found
        })
        .collect();
    let listed = |first: usize| {
        let fills = pairs.iter().flat_map(|(combo, (both, Terms { first_bar: bar, .. }))| {
            let opening = lone_opening(*combo, first, *bar).map(|position| MovedFill {
                bar: *bar,
                position,
                nearest: None,
            });
            opening.into_iter().chain(moved_fills(&both[first], &both[1 - first])).map(move |fill| {
                ListedFill {
                    combo: *combo,
                    bar: fill.bar,
                    time: series.map(|series| series.time_text(fill.bar)),
                    price: series.map(|series| series.closes()[fill.bar]),
                    side: fill.position.name().into(),
                    moved_by: fill.nearest.map(|nearest| nearest as i64 - fill.bar as i64),
                }
            })
        });
        fills.take(MOST_LISTED).collect()
    };
    let all = Divergence::new(&found, 0.0);
    let record = PositionsRecord {
        sources: sets.each_ref().map(|set| set.0.into()),
        bars,
        combos,
        series: series.map(|series| series.name().into()),
        terms: Some(grid.text().clone()),
        rounding_only: false,
        fills: all.fills,
        moved: all.moved,
        moved_bp: all.moved_bp,
        extra: all.extra,
        mean_bars_moved: all.mean_bars_moved,
        most_bars_moved: all.most_bars_moved,
        count_shift: all.count_shift,
        count_shift_bp: all.count_shift_bp,
        worst_pnl_bp: series.and(Some(all.worst_pnl_bp)),
        median_pnl_bp: series.and(Some(all.median_pnl_bp)),
        best_changed: series.and(Some(all.best_changed)),
        top_ten_changed: series.and(Some(all.top_ten_changed)),
        moved_fills: listed(0),
        extra_fills: listed(1),
    };
    Ok((record, all))
}

/// The bars and the combos, which both sets and the series must agree on.
fn shape(sets: &[Sides; 2], series: Option<&Series>) -> Result<(usize, usize)> {
    let [ours, theirs] =
        sets.each_ref().map(|set| (set.1.first().map_or(0, |sides| sides.len()), set.1.len()));
    let described =
        |name: &str, (bars, combos): (usize, usize)| format!("{name} has {bars} rows and {combos} columns");
    let wanted = series.map_or(ours.0.max(2), Series::bars);
    if ours != theirs {
        let [first, second] = [described(sets[0].0, ours), described(sets[1].0, theirs)];
        return Err(Error::input(format!(
            "{first}, but {second}; give both a row for each bar and a column for each combo"
        )));
    }
    if ours.0 != wanted || !(1..=MAX_FAMILY).contains(&ours.1) {
        let bars = series.map_or("each bar".into(), |_| format!("each of the {wanted} bars"));
        return Err(Error::input(format!(
            "{}; give it a row for {bars}, and a column for each of 1 to {MAX_FAMILY} combos",
            described(sets[0].0, ours)
        )));
    }
    let mut columns =
        sets.iter().flat_map(|(name, columns)| columns.iter().enumerate().map(move |column| (name, column)));
    columns
        .try_for_each(|(name, (column, sides))| check_positions(name, column, &sides.to_vec()).map(drop))
        .map(|()| ours)
}
